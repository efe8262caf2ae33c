//! Turns "this value at this place" into a term of a nest. Views become index arithmetic here.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use tensure_ir::op::{Binary, Elementwise, Layout, Monoid, Source};
use tensure_ir::{DType, Dim, Node, Op, Scalar, Value};

use super::{Scope, size};
use crate::index::{Index, whole};
use crate::nest::{Access, Nest, Term, TermId};

/// An element of a value. It stays flat for as long as it can, which spares divisions.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Spot {
    Flat(Index),
    Coordinates(Vec<Index>),
}

impl Spot {
    fn flat(&self, shape: &[i64]) -> Index {
        match self {
            Spot::Flat(index) => index.clone(),
            Spot::Coordinates(coordinates) => Index::flatten(coordinates.iter().cloned(), shape),
        }
    }

    /// The coordinates in `to`, if each of its axes is a run of axes of `from`. Going through the
    /// flat position would take divisions wherever a pad lets coordinates stray.
    fn reshaped(&self, from: &[i64], to: &[i64]) -> Option<Spot> {
        let Spot::Coordinates(coordinates) = self else { return None };
        let mut axes = coordinates.iter().zip(from).filter(|axis| *axis.1 != 1);
        let join = |&size: &i64| {
            let (mut coordinate, mut span) = (Index::default(), 1);
            while span < size {
                let (inner, &extent) = axes.next()?;
                (coordinate, span) = (coordinate * extent + inner.clone(), span * extent);
            }
            (span == size).then_some(coordinate)
        };
        to.iter().map(join).collect::<Option<_>>().map(Spot::Coordinates)
    }
}

/// A nest that is being filled with terms.
pub struct Terms<'s, 'p> {
    scope: &'s mut Scope<'p>,
    pub nest: Nest,
    known: FxHashMap<(Value, Spot), TermId>,
}

impl<'s, 'p> Terms<'s, 'p> {
    /// Starts a nest over `shape`, and gives the coordinates of its points.
    pub fn over(scope: &'s mut Scope<'p>, shape: &[i64]) -> (Self, Vec<Index>) {
        let (nest, coordinates) = Nest::over(shape);
        (Self { scope, nest, known: FxHashMap::default() }, coordinates)
    }

    pub fn at(&mut self, value: Value, coordinates: &[Index]) -> TermId {
        self.term(value, &Spot::Coordinates(coordinates.into()))
    }

    fn term(&mut self, value: Value, spot: &Spot) -> TermId {
        if let Some(place) = self.scope.place(value) {
            let at = place.start.clone() + spot.flat(&self.scope.shape(value));
            return self
                .nest
                .add(Term::Load(Access { buffer: place.buffer, at }), self.scope.dtype(value));
        }
        let key = (value, spot.clone());
        if let Some(&term) = self.known.get(&key) {
            return term;
        }
        let term = self.compute(value, spot);
        self.known.insert(key, term);
        term
    }

    fn coordinates(&self, value: Value, spot: &Spot) -> Vec<Index> {
        match spot {
            Spot::Flat(index) => index.unflatten(&self.scope.shape(value), &self.nest.extents),
            Spot::Coordinates(coordinates) => coordinates.clone(),
        }
    }

    fn compute(&mut self, value: Value, spot: &Spot) -> TermId {
        let (node, dtype) = (self.scope.program.producer(value), self.scope.dtype(value));
        match &node.op {
            Op::Source(Source::Constant(literal)) => {
                self.constant(literal.uniform().expect("a constant without a buffer is a scalar"))
            }
            Op::Source(Source::Iota(length)) => {
                self.nest.add(Term::Position(spot.flat(&[size(length)])), dtype)
            }
            Op::Elementwise(op) => self.elementwise(*op, node, spot),
            Op::Layout(Layout::Reshape(_)) => {
                let (x, shape) = (node.args[0], self.scope.shape(value));
                let source = spot.reshaped(&shape, &self.scope.shape(x));
                self.term(x, &source.unwrap_or_else(|| Spot::Flat(spot.flat(&shape))))
            }
            Op::Layout(layout) => self.layout(layout, node, self.coordinates(value, spot)),
            Op::Reduce { monoid, axes } => {
                self.short_fold(*monoid, axes, node.args[0], self.coordinates(value, spot))
            }
            Op::Gather { batch } => {
                let source = self.gathered(
                    *batch,
                    node.args[0],
                    &node.args[1..],
                    &self.coordinates(value, spot),
                );
                self.at(node.args[0], &source)
            }
            Op::Source(Source::Param(_) | Source::Size(_))
            | Op::Cumulative { .. }
            | Op::Contract(_)
            | Op::Scatter { .. }
            | Op::Argsort
            | Op::Factor(_)
            | Op::Hartley { .. }
            | Op::Region(_)
            | Op::StopGradient
            | Op::Check { .. } => unreachable!("{} is stored or prepared away", node.op.name()),
        }
    }

    fn constant(&mut self, value: Scalar) -> TermId {
        self.nest.add(Term::Constant(value), value.dtype())
    }

    /// The factors of `value`, if it is a product that only one sum will ever see. This depends
    /// on the graph alone, so every nest that computes the sum rounds it alike.
    pub fn factors(&self, value: Value) -> Option<[Value; 2]> {
        let node = self.scope.program.producer(value);
        let fusible = node.op == Op::Elementwise(Elementwise::Binary(Binary::Mul))
            && self.scope.options().contract_fma
            && matches!(self.scope.dtype(value), DType::F32 | DType::F64)
            && self.scope.is_private(value);
        fusible.then(|| [node.args[0], node.args[1]])
    }

    fn elementwise(&mut self, op: Elementwise, node: &Node, spot: &Spot) -> TermId {
        let dtype = self.scope.dtype(node.result());
        if let Elementwise::Binary(sum @ (Binary::Add | Binary::Sub)) = op
            && let Some((side, [a, b])) =
                (0..2).rev().find_map(|side| Some((side, self.factors(node.args[side])?)))
        {
            let args = [a, b, node.args[1 - side]].map(|arg| self.term(arg, spot));
            let negated = |operand| sum == Binary::Sub && side == operand;
            return self.nest.add(
                Term::Fma { args, negate_product: negated(1), negate_addend: negated(0) },
                dtype,
            );
        }
        let args: SmallVec<_> = node.args.iter().map(|&arg| self.term(arg, spot)).collect();
        self.on_positions(op, &args, dtype)
            .unwrap_or_else(|| self.nest.add(Term::Apply(op, args), dtype))
    }

    /// Keeps arithmetic on small positions out of 64-bit lanes, which would halve a kernel's width.
    fn on_positions(&mut self, op: Elementwise, args: &[TermId], dtype: DType) -> Option<TermId> {
        let small = |&arg: &TermId| {
            let index = match self.nest.term(arg) {
                _ if self.nest.dtype(arg) != DType::I64 => return None,
                Term::Position(index) => index.clone(),
                Term::Constant(value) => Index::from(value.bits() as i64),
                Term::Within(..) | Term::Load(_) | Term::Apply(..) | Term::Fma { .. } => {
                    return None;
                }
            };
            let (least, greatest) = index.range(&whole(&self.nest.extents));
            (-(1 << 30) < least && greatest < 1 << 30).then_some(index)
        };
        let indices: Vec<_> = args.iter().map(small).collect::<Option<_>>()?;
        let term = match (op, &indices[..]) {
            (Elementwise::Binary(Binary::Add), [a, b]) => Term::Position(a.clone() + b.clone()),
            (Elementwise::Binary(Binary::Sub), [a, b]) => {
                Term::Position(a.clone() + b.clone() * -1)
            }
            (Elementwise::Cast(DType::I32), [a]) => Term::Position(a.clone()),
            (Elementwise::Cast(_) | Elementwise::Compare(_), _) => Term::Apply(
                op,
                indices
                    .into_iter()
                    .map(|index| self.nest.add(Term::Position(index), DType::I32))
                    .collect(),
            ),
            _ => return None,
        };
        Some(self.nest.add(term, dtype))
    }

    fn layout(&mut self, layout: &Layout, node: &Node, mut at: Vec<Index>) -> TermId {
        let x = node.args[0];
        let shape = self.scope.shape(x);
        // A step is meaningless, and may be absurd, where there is one element.
        let step_of = |count: &Dim, step: usize| if size(count) > 1 { step as i64 } else { 1 };
        match layout {
            Layout::Broadcast { axes, .. } => {
                at = axes.iter().map(|&axis| at[axis].clone()).collect()
            }
            Layout::Transpose(permutation) => {
                let transposed = at.clone();
                permutation
                    .iter()
                    .zip(transposed)
                    .for_each(|(&axis, coordinate)| at[axis] = coordinate);
            }
            Layout::Reverse(axis) => at[*axis] = at[*axis].clone() * -1 + (shape[*axis] - 1),
            Layout::Slice { axis, start, length, step } => {
                at[*axis] = at[*axis].clone() * step_of(length, *step) + size(start);
            }
            Layout::Windows { window, count, size } => {
                let within =
                    at.pop().expect("windows add an axis") * step_of(size, window.dilation);
                at[window.axis] = at[window.axis].clone() * step_of(count, window.stride) + within;
            }
            Layout::Pad { axis, start, step, .. } => {
                let zero = self.constant(Scalar::from_int(self.scope.dtype(x), 0));
                let step = step_of(&shape[*axis].into(), *step);
                let shifted = at[*axis].clone() + -size(start);
                let (position, gap) = shifted.divide(step, &self.nest.extents);
                at[*axis] = position;
                return self.guarded(shifted, (shape[*axis] - 1) * step + 1, zero, |terms| {
                    terms.guarded(gap, 1, zero, |terms| terms.at(x, &at))
                });
            }
            Layout::Concat(axis) => {
                let mut joined = self.constant(Scalar::from_int(self.scope.dtype(x), 0));
                for &part in &node.args {
                    let length = self.scope.shape(part)[*axis];
                    joined = self
                        .guarded(at[*axis].clone(), length, joined, |terms| terms.at(part, &at));
                    at[*axis] = at[*axis].clone() + -length;
                }
                return joined;
            }
            Layout::Reshape(_) | Layout::Overlap { .. } => unreachable!("handled by the caller"),
        }
        self.at(x, &at)
    }

    /// `inside` where `index` lies in `0..len`, and `outside` elsewhere.
    fn guarded(
        &mut self,
        index: Index,
        len: i64,
        outside: TermId,
        inside: impl FnOnce(&mut Self) -> TermId,
    ) -> TermId {
        let (least, greatest) = index.range(&whole(&self.nest.extents));
        if greatest < 0 || least >= len {
            return outside;
        }
        let inside = inside(self);
        if least >= 0 && greatest < len {
            return inside;
        }
        let within = self.nest.add(Term::Within(index, len), DType::Bool);
        self.nest.add(
            Term::Apply(Elementwise::Select, smallvec![within, inside, outside]),
            self.nest.dtype(inside),
        )
    }

    fn short_fold(&mut self, monoid: Monoid, axes: &[usize], x: Value, kept: Vec<Index>) -> TermId {
        let (shape, dtype) = (self.scope.shape(x), self.scope.dtype(x));
        let folded: Vec<_> = axes.iter().map(|&axis| shape[axis]).collect();
        // A float sum starts from +0, so that it agrees with a long one on the sign of zero.
        let mut total = (monoid == Monoid::Sum && dtype.is_float())
            .then(|| self.constant(monoid.identity(dtype)));
        for position in 0..folded.iter().product() {
            let mut at = kept.clone();
            axes.iter()
                .zip(Index::from(position).unflatten(&folded, &[]))
                .for_each(|(&axis, i)| at.insert(axis, i));
            let term = match (total, self.factors(x).filter(|_| monoid == Monoid::Sum)) {
                (Some(total), Some([a, b])) => Term::Fma {
                    args: [self.at(a, &at), self.at(b, &at), total],
                    negate_product: false,
                    negate_addend: false,
                },
                (Some(total), None) => Term::Apply(
                    Elementwise::Binary(monoid.binary()),
                    smallvec![total, self.at(x, &at)],
                ),
                (None, _) => {
                    total = Some(self.at(x, &at));
                    continue;
                }
            };
            total = Some(self.nest.add(term, dtype));
        }
        total.expect("an empty fold is prepared away")
    }

    /// The coordinates in `x` of the element `at` of a gather's result or a scatter's updates.
    pub fn gathered(
        &mut self,
        batch: usize,
        x: Value,
        indices: &[Value],
        at: &[Index],
    ) -> Vec<Index> {
        let shape = self.scope.shape(x);
        let (leading, trailing) = at.split_at(self.scope.shape(indices[0]).len());
        let mut source = at[..batch].to_vec();
        for (&index, &limit) in indices.iter().zip(&shape[batch..]) {
            source.push(self.index(index, leading, limit));
        }
        source.extend_from_slice(trailing);
        source
    }

    /// An element of `value` as an index, clamped into `0..limit`.
    fn index(&mut self, value: Value, at: &[Index], limit: i64) -> Index {
        let term = self.at(value, at);
        let in_range = |(least, greatest)| least >= 0 && greatest < limit;
        match self.nest.term(term).clone() {
            Term::Constant(index) => (index.bits() as i64).clamp(0, limit - 1).into(),
            Term::Position(index) if in_range(index.range(&whole(&self.nest.extents))) => index,
            Term::Load(from) => Index::lookup(from.buffer, from.at, limit),
            Term::Position(_) | Term::Within(..) | Term::Apply(..) | Term::Fma { .. } => {
                let flat = Index::flatten(at.iter().cloned(), &self.scope.shape(value));
                Index::lookup(self.scope.buffer(value), flat, limit)
            }
        }
    }
}
