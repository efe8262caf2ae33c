//! The same ops on other sizes or dtypes. The builder types each variant again, so one that makes
//! no sense is simply not made.

use std::collections::{BTreeMap, BTreeSet};

use tensure_ir::op::{Elementwise, Layout, Source};
use tensure_ir::{Builder, DType, Dim, Literal, Node, Op, Program, Scalar, Type};

/// A size up to this may be a window or a pad, and is small enough already.
const SMALL: usize = 3;

/// `program` with another dtype for each of its own.
pub(crate) fn recast(program: &Program, new: impl Fn(DType) -> DType) -> Option<Program> {
    recast_with(program, new, |number| number)
}

/// The same, with `restore` of each element of a constant.
pub(crate) fn recast_with(
    program: &Program,
    new: impl Fn(DType) -> DType,
    restore: impl Fn(Scalar) -> Scalar,
) -> Option<Program> {
    let mut builder = Builder::new();
    let params = builder.params_of(program, |ty| ty.with_dtype(new(ty.dtype)));
    let results = builder.rewrite(program, &params, |builder, node, args| match &node.op {
        Op::Elementwise(Elementwise::Cast(to)) => {
            builder.apply_all(Op::Elementwise(Elementwise::Cast(new(*to))), args)
        }
        Op::Source(Source::Constant(old)) => {
            let literal =
                Literal::from_scalars(new(old.dtype()), old.shape(), old.elements().map(&restore))?;
            Ok(vec![builder.constant(literal)?])
        }
        op => builder.apply_all(op.clone(), args),
    });
    results.ok().map(|results| builder.finish(&results))
}

/// The distinct sizes of the program's axes.
pub(crate) fn sizes(program: &Program) -> BTreeSet<usize> {
    let values = program.nodes().iter().flat_map(Node::results);
    values.flat_map(|value| &program.ty(value).shape).filter_map(Dim::as_usize).collect()
}

/// How many elements the program computes and multiplies, roughly.
pub(crate) fn work(program: &Program) -> usize {
    let volume = |ty: &Type| ty.bytes().unwrap_or(usize::MAX) / ty.dtype.bytes();
    let of_node = |node: &Node| {
        let made = node.results().map(|value| volume(program.ty(value))).sum::<usize>();
        let Op::Contract(contract) = &node.op else { return made };
        let summed = contract.summed.iter().map(|pair| &program.ty(node.args[0]).shape[pair.0]);
        made.saturating_mul(Dim::product(summed).as_usize().unwrap_or(usize::MAX))
    };
    program.nodes().iter().map(of_node).fold(0, usize::saturating_add)
}

/// A likeness of `program` that is quick to interpret, if there is one within `budget`. Sizes
/// that were equal stay equal, and most that differed still differ.
pub(crate) fn shrink(program: &Program, budget: usize) -> Option<Program> {
    let large: Vec<_> = sizes(program).into_iter().filter(|&size| size > SMALL).collect();
    let turn = |size: usize| large.iter().position(|&each| each == size).unwrap_or(0);
    let varied = resize(program, |size| if size > SMALL { 2 + turn(size) % 3 } else { size });
    let least = || resize(program, |size| size.min(2));
    let fits = |program: &Program| work(program) <= budget;
    varied
        .filter(fits)
        .or_else(|| least().filter(fits))
        .or_else(|| Some(program.clone()).filter(fits))
}

/// `program` with `new` of each size, unless the ops make that size from smaller ones.
pub(crate) fn resize(program: &Program, new: impl Fn(usize) -> usize) -> Option<Program> {
    let mut map = SizeMap { made: BTreeMap::new(), new: &new };
    program.nodes().iter().try_for_each(|node| map.note(program, node))?;
    let dim = |dim: &Dim| dim.as_usize().map_or_else(|| dim.clone(), |size| map.size(size).into());
    let shape = |shape: &[Dim]| shape.iter().map(dim).collect::<Vec<_>>();
    let mut builder = Builder::new();
    let params = builder.params_of(program, |ty| Type::new(ty.dtype, shape(&ty.shape)));
    let results = builder.rewrite(program, &params, |builder, node, args| {
        let mut op = node.op.clone();
        match &mut op {
            Op::Layout(Layout::Broadcast { shape: to, .. } | Layout::Reshape(to)) => {
                *to = shape(to)
            }
            Op::Layout(Layout::Slice { start, length, .. } | Layout::Pad { start, length, .. }) => {
                // A start of 0 is no size.
                let moved = if *start == Dim::ZERO { Dim::ZERO } else { dim(start) };
                (*start, *length) = (moved, dim(length));
            }
            Op::Layout(Layout::Windows { count, size, .. }) => {
                (*count, *size) = (dim(count), dim(size))
            }
            Op::Layout(Layout::Overlap { length, .. }) => *length = dim(length),
            Op::Source(Source::Constant(literal)) => {
                let sizes: Vec<_> = literal.shape().iter().map(|&size| map.size(size)).collect();
                let old: Vec<_> = literal.elements().collect();
                let count = sizes.iter().product::<usize>().min(1 << 16);
                let elements = old.into_iter().cycle().take(count);
                *literal = Literal::from_scalars(literal.dtype(), &sizes, elements)?;
            }
            _ => {}
        }
        builder.apply_all(op, args)
    });
    results.ok().map(|results| builder.finish(&results))
}

/// How a size follows from smaller ones.
enum Made {
    Product(Vec<usize>),
    Sum(Vec<usize>),
    /// `start`, then `count` elements `step` apart, each `size` wide, then `spare` more.
    Span {
        start: usize,
        count: usize,
        step: usize,
        size: usize,
        dilation: usize,
        spare: usize,
    },
}

struct SizeMap<'a> {
    made: BTreeMap<usize, Made>,
    new: &'a dyn Fn(usize) -> usize,
}

impl SizeMap<'_> {
    /// It recurses only to smaller sizes, of which a site has few.
    fn size(&self, size: usize) -> usize {
        let each = |parts: &[usize]| parts.iter().map(|&part| self.size(part)).collect::<Vec<_>>();
        let offset = |old: usize| if old == 0 { 0 } else { self.size(old) };
        match self.made.get(&size) {
            None => (self.new)(size),
            Some(Made::Product(parts)) => each(parts).into_iter().fold(1, usize::saturating_mul),
            Some(Made::Sum(parts)) => each(parts).into_iter().fold(0, usize::saturating_add),
            Some(&Made::Span { start, count, step, size, dilation, spare }) => {
                let reach =
                    |count, step: usize| self.size(count).saturating_sub(1).saturating_mul(step);
                let size = if size > 1 { reach(size, dilation) } else { 0 };
                [offset(start), reach(count, step), size, offset(spare)]
                    .into_iter()
                    .fold(1, usize::saturating_add)
            }
        }
    }

    fn make(&mut self, size: usize, made: Made) {
        let is_larger = match &made {
            Made::Product(parts) | Made::Sum(parts) => parts.iter().all(|&part| part < size),
            Made::Span { count, size: width, .. } => *count < size && *width < size,
        };
        if is_larger {
            self.made.entry(size).or_insert(made);
        }
    }

    fn span(&mut self, whole: usize, start: usize, [count, step, size, dilation]: [usize; 4]) {
        let covered = count.checked_sub(1).zip(size.checked_sub(1));
        let end = covered.map(|(count, size)| start + count * step + size * dilation + 1);
        if let Some(spare) = end.and_then(|end| whole.checked_sub(end)) {
            self.make(whole, Made::Span { start, count, step, size, dilation, spare });
        }
    }

    fn note(&mut self, program: &Program, node: &Node) -> Option<()> {
        let Op::Layout(layout) = &node.op else { return Some(()) };
        let (from, to) = (program.ty(node.args[0]).sizes()?, program.ty(node.result()).sizes()?);
        match layout {
            Layout::Reshape(_) => self.regrouped(&from, &to),
            Layout::Slice { axis, start, step, .. } => {
                self.span(from[*axis], start.as_usize()?, [to[*axis], *step, 1, 1]);
            }
            Layout::Pad { axis, start, step, .. } => {
                self.span(to[*axis], start.as_usize()?, [from[*axis], *step, 1, 1]);
            }
            Layout::Windows { window, .. } | Layout::Overlap { window, .. } => {
                let (whole, cut) = if to.len() > from.len() { (from, to) } else { (to, from) };
                let parts = [cut[window.axis], window.stride, *cut.last()?, window.dilation];
                self.span(whole[window.axis], 0, parts);
            }
            Layout::Concat(axis) => {
                let parts = node.args.iter().map(|&arg| program.ty(arg).shape[*axis].as_usize());
                self.make(to[*axis], Made::Sum(parts.collect::<Option<_>>()?));
            }
            Layout::Broadcast { .. } | Layout::Transpose(_) | Layout::Reverse(_) => {}
        }
        Some(())
    }

    /// Notes each axis that is several axes on the other side of a reshape.
    fn regrouped(&mut self, from: &[usize], to: &[usize]) {
        let mut rests = [from, to].map(|shape| shape.iter().copied().filter(|&size| size > 1));
        let mut groups = [vec![], vec![]];
        loop {
            let [a, b] = groups.each_ref().map(|group| group.iter().product::<usize>());
            if a == b && a > 1 {
                match std::mem::take(&mut groups) {
                    [whole, parts] | [parts, whole] if whole.len() == 1 => {
                        self.make(a, Made::Product(parts))
                    }
                    _ => {}
                }
            } else if let Some(size) = rests[usize::from(b < a)].next() {
                groups[usize::from(b < a)].push(size);
            } else {
                return;
            }
        }
    }
}
