//! Wires with their elements moved. Chains of views are merged, and a view of a constant is stored
//! as a constant.

use tensure_ir::op::Layout;
use tensure_ir::{DType, Dim, Op, Shape, Type};

use super::constants;
use super::graph::{Attribute, Graph};
use super::wire::{Wire, common};

pub(super) fn is_empty(shape: &[Dim]) -> bool {
    shape.contains(&Dim::ZERO)
}

pub(super) fn pick(shape: &[Dim], axes: &[usize]) -> Shape {
    axes.iter().map(|&axis| shape[axis].clone()).collect()
}

/// The axes of size 1 that `long` has beyond `short`, if they differ in nothing else.
fn unit_axes(long: &[Dim], short: &[Dim]) -> Option<Vec<usize>> {
    let mut kept = short.iter().peekable();
    let extra: Vec<_> =
        (0..long.len()).filter(|&axis| kept.next_if_eq(&&long[axis]).is_none()).collect();
    (kept.peek().is_none() && extra.iter().all(|&axis| long[axis] == Dim::ONE)).then_some(extra)
}

impl Graph {
    pub fn zeros(&self, dtype: DType, shape: &[Dim]) -> Wire<'_> {
        self.number(dtype, 0.0).expand(shape)
    }

    /// `0, step, 2 * step, …`, as `count` of `i64`.
    pub fn range(&self, count: &Dim, step: usize) -> Wire<'_> {
        let [start, limit, step] =
            [Dim::ZERO, count * step, step.into()].map(|dim| self.scalar(&dim));
        start.apply("Range", &[limit, step], [], [count.clone()])
    }

    pub fn concat<'g>(&'g self, parts: &[Wire<'g>], axis: usize) -> Wire<'g> {
        let filled: Vec<_> =
            parts.iter().copied().filter(|part| part.size(axis) != Dim::ZERO).collect();
        match &filled[..] {
            [] => parts[0],
            [only] => *only,
            [first, rest @ ..] => {
                let length = filled.iter().fold(Dim::ZERO, |sum, part| sum + part.size(axis));
                let along = [("axis", Attribute::Int(axis as i64))];
                first.apply("Concat", rest, along, first.shape_with(axis, length))
            }
        }
    }
}

impl<'g> Wire<'g> {
    /// Repeats the elements to fill `shape`, which they broadcast to.
    pub fn expand(self, shape: &[Dim]) -> Self {
        let own = self.shape();
        let is_full = |(own, size): (&Dim, &Dim)| *own != Dim::ONE || *size == Dim::ONE;
        let (added, kept) = shape.split_at(shape.len() - own.len());
        if own.iter().zip(kept).all(is_full) && added.iter().all(|size| *size == Dim::ONE) {
            return self.reshape(&[added, &own].concat());
        }
        self.apply("Expand", &[self.graph.sizes(shape)], [], shape)
    }

    /// Puts axis `i` at `axes[i]` of `rank`, so that the wire broadcasts along the others.
    pub fn align(self, axes: &[usize], rank: usize) -> Self {
        let axes = &axes[axes.len() - self.rank()..];
        let first = axes.first().copied().unwrap_or(rank);
        let mut shape = vec![Dim::ONE; rank - first];
        axes.iter().zip(self.shape()).for_each(|(&axis, size)| shape[axis - first] = size);
        self.reshape(&shape)
    }

    /// A constant in another layout. A narrow one stays narrow.
    fn relaid(self, layout: &Layout) -> Option<Self> {
        if let Some(narrow) = self.behind(&["Cast"]).filter(|narrow| narrow.literal().is_some()) {
            return Some(narrow.relaid(layout)?.cast(self.dtype()));
        }
        let source = self.literal()?;
        let literal = constants::apply(Op::Layout(layout.clone()), source.clone());
        let literal = literal.map(|new| match source.weight() {
            Some(name) => new.into_weight(name),
            None => new,
        });
        self.graph.attempt(literal).map(|literal| self.graph.constant(literal))
    }

    pub fn reshape(self, shape: &[Dim]) -> Self {
        let (graph, own) = (self.graph, self.shape());
        if own == shape {
            return self;
        }
        if let Some(source) = self.behind(&["Reshape", "Squeeze", "Unsqueeze"]) {
            return source.reshape(shape);
        }
        let is_concrete = shape.iter().all(|size| size.as_usize().is_some());
        if let Some(constant) =
            is_concrete.then(|| self.relaid(&Layout::Reshape(shape.into()))).flatten()
        {
            return constant;
        }
        if let Some(axes) = unit_axes(shape, &own) {
            return self.apply("Unsqueeze", &[graph.axes(axes)], [], shape);
        }
        if let Some(axes) = unit_axes(&own, shape) {
            return self.apply("Squeeze", &[graph.axes(axes)], [], shape);
        }
        // `Reshape` reads 0 as the operand's own size, and finds one size that is given as -1.
        let entry = |(axis, size): (usize, &Dim)| {
            size.as_constant().unwrap_or(if own.get(axis) == Some(size) { 0 } else { -1 })
        };
        let entries: Vec<_> = shape.iter().enumerate().map(entry).collect();
        let is_sure = |(size, &entry): (&Dim, &i64)| entry == -1 || size.at_least(1);
        if entries.iter().filter(|&&entry| entry == -1).count() <= 1
            && shape.iter().zip(&entries).all(is_sure)
        {
            return self.apply("Reshape", &[graph.integers(entries)], [], shape);
        }
        self.reshape_exactly(shape)
    }

    /// Reshapes a wire whose recorded shape may be wrong while it is empty.
    pub fn reshape_exactly(self, shape: &[Dim]) -> Self {
        self.apply("Reshape", &[self.graph.sizes(shape)], [("allowzero", Attribute::Int(1))], shape)
    }

    pub fn insert_axis(self, axis: usize) -> Self {
        let mut shape = self.shape();
        shape.insert(axis, Dim::ONE);
        self.reshape(&shape)
    }

    /// The operand and the permutation, if this is a `Transpose`.
    fn untransposed(self) -> Option<(Self, Vec<usize>)> {
        let call = self.graph.producer(self.id, |op| op == "Transpose")?;
        let [(_, Attribute::Ints(order))] = &call.attributes[..] else { return None };
        Some((self.graph.wire(call.inputs[0]?), order.iter().map(|&axis| axis as usize).collect()))
    }

    pub fn transpose(self, permutation: &[usize]) -> Self {
        let (own, shape) = (self.shape(), pick(&self.shape(), permutation));
        if permutation.iter().filter(|&&axis| own[axis] != Dim::ONE).is_sorted() {
            return self.reshape(&shape);
        }
        if let Some((source, first)) = self.untransposed() {
            return source
                .transpose(&permutation.iter().map(|&axis| first[axis]).collect::<Vec<_>>());
        }
        self.relaid(&Layout::Transpose(permutation.into())).unwrap_or_else(|| {
            self.apply(
                "Transpose",
                &[],
                [("perm", Attribute::ints(permutation.iter().copied()))],
                shape,
            )
        })
    }

    pub fn move_axis(self, from: usize, to: usize) -> Self {
        let mut permutation: Vec<_> = (0..self.rank()).filter(|&axis| axis != from).collect();
        permutation.insert(to, from);
        self.transpose(&permutation)
    }

    /// Makes one axis of each group of axes.
    pub fn group(self, groups: &[&[usize]]) -> Self {
        let own = self.shape();
        let shape: Shape = groups.iter().map(|axes| Dim::product(&pick(&own, axes))).collect();
        self.transpose(&groups.concat()).reshape(&shape)
    }

    /// The `length` elements `start, start + step, …` of `axis`.
    pub fn slice(self, axis: usize, start: &Dim, length: &Dim, step: usize) -> Self {
        if *length == self.size(axis) && *start == Dim::ZERO && step == 1 {
            return self;
        }
        // The transposes before and after a slice often cancel.
        if let Some((source, order)) = self.untransposed() {
            return source.slice(order[axis], start, length, step).transpose(&order);
        }
        let graph = self.graph;
        let bounds = [graph.size(start), graph.size(&(start + length * step))];
        let mut inputs = [&bounds[..], &[graph.axes([axis])]].concat();
        inputs.extend((step > 1).then(|| graph.axes([step])));
        self.apply("Slice", &inputs, [], self.shape_with(axis, length))
    }

    pub fn reverse(self, axis: usize) -> Self {
        let inputs = [-1, i64::MIN, axis as i64, -1].map(|value| self.graph.integers([value]));
        self.apply("Slice", &inputs, [], self.shape())
    }

    /// Adds zeros before and after the elements along `axis`.
    pub fn pad(self, axis: usize, before: &Dim, after: &Dim) -> Self {
        if *before == Dim::ZERO && *after == Dim::ZERO {
            return self;
        }
        let mut pads = vec![Dim::ZERO; 2 * self.rank()];
        (pads[axis], pads[self.rank() + axis]) = (before.clone(), after.clone());
        let shape = self.shape_with(axis, self.size(axis) + before + after);
        self.via(common(self.dtype()), |x| x.apply("Pad", &[x.graph.sizes(&pads)], [], shape))
    }

    /// Indexes `axis` with `positions`, which are in range.
    pub fn take(self, axis: usize, positions: Self) -> Self {
        let mut shape = self.shape();
        shape.splice(axis..=axis, positions.shape());
        self.apply("Gather", &[positions], [("axis", Attribute::Int(axis as i64))], shape)
    }

    /// Indexes `axis` with `positions`, which have the rank of `self`, element by element.
    pub fn take_along(self, axis: usize, positions: Self) -> Self {
        let along = [("axis", Attribute::Int(axis as i64))];
        self.apply("GatherElements", &[positions], along, positions.shape())
    }

    /// The size of `axis`, as an `i64[1]`.
    pub fn measure(self, axis: usize) -> Self {
        let span = [("start", axis), ("end", axis + 1)]
            .map(|(name, at)| (name, Attribute::Int(at as i64)));
        self.graph.apply(self.call("Shape", &[], span, Type::concrete(DType::I64, &[1])))[0]
    }
}
