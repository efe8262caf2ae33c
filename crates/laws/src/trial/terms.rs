//! Generates a left side for a law, from its result's type down to its variables.

use fastrand::Rng;
use tensure_ir::op::{Contract, Elementwise, Layout, Window};
use tensure_ir::{Builder, DType, Dim, Op, Program, Type, Value};

use crate::Law;
use crate::law::{Family, Site, SiteForm, element};

/// The most elements in a generated tensor.
const MOST_ELEMENTS: usize = 200;
/// The most bytes in a tensor on a right side, which may hold an outer product.
const MOST_BYTES: usize = 16 << 10;
/// The most matches of one left side that are tried.
const MOST_MATCHES: usize = 4;

/// One attempt at a term that has the form of a left side. It gives the term at each site.
pub fn generate(sites: &[Site], rng: &mut Rng) -> Option<(Builder, Vec<Value>)> {
    // Equal sizes let a law that confuses two axes be well typed, and repeated variables fit.
    let sizes: &[usize] = match rng.usize(..8) {
        0 | 1 => &[2],
        2 => &[3],
        3 => &[0, 1, 2, 3],
        4 => &[1, 2, 5, 8, 17],
        _ => &[1, 2, 3, 4],
    };
    let made = vec![None; sites.len()];
    let mut generator = Generator { sites, rng, sizes, terms: Builder::new(), made, ops: vec![] };
    let (dtype, rank) = (generator.dtype(), generator.rng.usize(..4));
    let shape: Vec<_> = (0..rank).map(|_| generator.size()).collect();
    generator.term(0, dtype, &shape)?;
    Some((generator.terms, generator.made.into_iter().collect::<Option<_>>()?))
}

/// A program whose results are a left side and then its right sides, if this attempt gave a
/// term to which the law applies.
pub(super) fn sides(law: &Law, rng: &mut Rng) -> Option<Program> {
    let (mut terms, made) = generate(&law.sites, rng)?;
    let left = made[0];
    let mut matches = law.matches(&terms, left);
    rng.shuffle(&mut matches);
    let rights = matches.iter().filter_map(|each| law.right_side(&mut terms, each));
    let sides: Vec<_> = [left].into_iter().chain(rights.take(MOST_MATCHES)).collect();
    let program = (sides.len() > 1).then(|| terms.finish(&sides))?;
    let is_small = |value| program.ty(value).bytes() <= Some(MOST_BYTES);
    program.nodes().iter().all(|node| is_small(node.result())).then_some(program)
}

/// An op, and the shape of each operand.
type Application = (Op, Vec<Vec<usize>>);

struct Generator<'a> {
    sites: &'a [Site],
    rng: &'a mut Rng,
    sizes: &'a [usize],
    terms: Builder,
    /// The term of each variable's site.
    made: Vec<Option<Value>>,
    /// Each op so far, with its site and its result's shape.
    ops: Vec<(usize, Vec<usize>, Application)>,
}

impl Generator<'_> {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn size(&mut self) -> usize {
        self.pick(self.sizes)
    }

    fn dtype(&mut self) -> DType {
        let common = [DType::F32, DType::F64, DType::I32, DType::Bool];
        if self.rng.usize(..3) == 0 { self.pick(&common) } else { self.pick(DType::ALL) }
    }

    fn permutation(&mut self, rank: usize) -> Vec<usize> {
        let mut permutation: Vec<_> = (0..rank).collect();
        self.rng.shuffle(&mut permutation);
        permutation
    }

    fn subset(&mut self, rank: usize) -> Vec<usize> {
        (0..rank).filter(|_| self.rng.bool()).collect()
    }

    fn term(&mut self, at: usize, dtype: DType, shape: &[usize]) -> Option<Value> {
        let (site, ty) = (&self.sites[at], Type::concrete(dtype, shape));
        if shape.len() > 6
            || shape.iter().map(|&size| size.max(1)).product::<usize>() > MOST_ELEMENTS
        {
            return None;
        }
        let term = match (&site.form, site.repeats) {
            (SiteForm::Term, Some(first)) => self.made[first]?,
            (SiteForm::Term, None) => self.terms.param(site.name.as_str(), ty.clone()),
            (SiteForm::Number(number), _) => {
                self.terms.fill(element(*number, dtype)?, &ty.shape).ok()?
            }
            (SiteForm::Op { families, .. }, _)
                if families[..] == [Family::Contract] && at > 0 && self.rng.usize(..4) == 0 =>
            {
                let (transpose, from) = self.application(Family::Transpose, dtype, shape, 1)?;
                let product = self.node(at, dtype, &from[0])?;
                self.terms.apply(transpose, &[product]).ok()?
            }
            (SiteForm::Op { .. }, _) => self.node(at, dtype, shape)?,
        };
        self.made[at] = Some(term);
        (*self.terms.ty(term) == ty).then_some(term)
    }

    fn node(&mut self, at: usize, dtype: DType, shape: &[usize]) -> Option<Value> {
        let site = &self.sites[at];
        let SiteForm::Op { families, operands } = &site.form else { return None };
        let family = self.pick(families);
        // A variable that two ops share seldom fits both unless the ops are alike.
        let again = self.rng.bool();
        let earlier = self.ops.iter().find(|(site_before, result, (op, _))| {
            let alike = again && site.repeats.is_none() && family.contains(op);
            result == shape && (site.repeats == Some(*site_before) || alike)
        });
        let (op, shapes) = match earlier.map(|earlier| earlier.2.clone()) {
            Some(application) => application,
            None => self.application(family, dtype, shape, operands.len())?,
        };
        self.ops.push((at, shape.into(), (op.clone(), shapes.clone())));

        let mut slots: Vec<_> = (0..shapes.len()).collect();
        if family == Family::Piece
            || family.commutes() && family.contains(&op) && self.rng.usize(..4) == 0
        {
            self.rng.shuffle(&mut slots);
        }
        let converts =
            matches!(op, Op::Elementwise(Elementwise::Cast(_) | Elementwise::Compare(_)));
        let from = if converts { self.dtype() } else { dtype };
        let mut args = vec![None; shapes.len()];
        for (operand, slot) in slots.into_iter().enumerate() {
            let is_condition = op == Op::Elementwise(Elementwise::Select) && slot == 0;
            let dtype = if is_condition { DType::Bool } else { from };
            args[slot] = match operands.get(operand) {
                Some(&site) => Some(self.term(site, dtype, &shapes[slot])?),
                None => Some(
                    self.terms.param(format!("piece{slot}"), Type::concrete(dtype, &shapes[slot])),
                ),
            };
        }
        self.terms.apply(op, &args.into_iter().collect::<Option<Vec<_>>>()?).ok()
    }

    /// An op of `family` that gives `shape`.
    fn application(
        &mut self,
        family: Family,
        dtype: DType,
        shape: &[usize],
        operands: usize,
    ) -> Option<Application> {
        let (rank, mut from) = (shape.len(), shape.to_vec());
        let dims = || shape.iter().map(|&size| Dim::from(size)).collect();
        let op = match family {
            Family::Scalar(op) => return Some((Op::Elementwise(op), vec![from; operands])),
            Family::Contract => return Some(self.contraction(shape)),
            Family::Cast => Op::Elementwise(Elementwise::Cast(dtype)),
            Family::Hartley => Op::Hartley { axes: self.subset(rank) },
            Family::Reduce(monoid) => {
                let total = rank + self.pick(&[0, 1, 1, 1, 2, 2]);
                let mut axes = self.permutation(total).split_off(rank);
                axes.sort_unstable();
                axes.iter().for_each(|&axis| from.insert(axis, self.size()));
                Op::Reduce { monoid, axes }
            }
            Family::Broadcast => {
                let axes = self.subset(rank);
                from = axes.iter().map(|&axis| shape[axis]).collect();
                Op::Layout(Layout::Broadcast { shape: dims(), axes })
            }
            Family::Transpose => {
                let permutation = self.permutation(rank);
                permutation.iter().zip(shape).for_each(|(&axis, &size)| from[axis] = size);
                Op::Layout(Layout::Transpose(permutation))
            }
            Family::Reshape => {
                (0..self.rng.usize(..3)).for_each(|_| self.regroup(&mut from));
                Op::Layout(Layout::Reshape(dims()))
            }
            Family::Cumulative(_)
            | Family::Reverse
            | Family::Slice
            | Family::Pad
            | Family::Windows
            | Family::Overlap
            | Family::Concat
            | Family::Piece => return self.along_an_axis(family, shape, operands),
        };
        Some((op, vec![from]))
    }

    fn along_an_axis(
        &mut self,
        family: Family,
        shape: &[usize],
        operands: usize,
    ) -> Option<Application> {
        let axis =
            self.rng.choice(0..shape.len().checked_sub(usize::from(family == Family::Windows))?)?;
        let (mut from, length) = (shape.to_vec(), shape[axis]);
        let (start, step, spare) =
            (self.pick(&[0, 0, 1, 2]), self.pick(&[1, 1, 1, 2]), self.pick(&[0, 0, 1, 2]));
        let window = Window { axis, stride: step, dilation: self.pick(&[1, 1, 2]) };
        let span = |count: usize, step: usize| count.saturating_sub(1) * step;
        let layout = match family {
            Family::Cumulative(monoid) => {
                return Some((
                    Op::Cumulative { monoid, axis, reverse: self.rng.bool() },
                    vec![from],
                ));
            }
            Family::Reverse => Layout::Reverse(axis),
            Family::Slice => {
                from[axis] = start + span(length, step) + length.min(1) + spare;
                Layout::Slice { axis, start: start.into(), length: length.into(), step }
            }
            Family::Pad => {
                from[axis] = length.checked_sub(start + spare)?.div_ceil(step);
                Layout::Pad { axis, start: start.into(), length: length.into(), step }
            }
            Family::Windows => {
                let size = from.pop()?;
                from[axis] = span(length, step) + span(size, window.dilation) + 1 + spare;
                Layout::Windows { window, count: length.into(), size: size.into() }
            }
            Family::Overlap => {
                let size = self.size();
                from[axis] = length.checked_sub(span(size, window.dilation))?.div_ceil(step);
                from.push(size);
                Layout::Overlap { window, length: length.into() }
            }
            _ => {
                let count = if family == Family::Piece { self.rng.usize(1..5) } else { operands };
                let mut cuts: Vec<_> =
                    (1..count).map(|_| self.rng.usize(..=length)).chain([0, length]).collect();
                cuts.sort_unstable();
                let piece = |cut: &[usize]| {
                    [&shape[..axis], &[cut[1] - cut[0]], &shape[axis + 1..]].concat()
                };
                return Some((
                    Op::Layout(Layout::Concat(axis)),
                    cuts.windows(2).map(piece).collect(),
                ));
            }
        };
        Some((Op::Layout(layout), vec![from]))
    }

    /// Merges two axes, exchanges their sizes, splits one, or adds one of size 1.
    fn regroup(&mut self, shape: &mut Vec<usize>) {
        let at = self.rng.usize(..=shape.len());
        match (self.rng.usize(..4), &shape[at..]) {
            (0, &[a, b, ..]) => drop(shape.splice(at..at + 2, [a * b])),
            (1, &[_, _, ..]) => shape.swap(at, at + 1),
            (2, &[a, ..]) if a % 2 == 0 => drop(shape.splice(at..=at, [2, a / 2])),
            _ => shape.insert(at, 1),
        }
    }

    fn contraction(&mut self, shape: &[usize]) -> Application {
        let batch = if self.rng.bool() { 0 } else { self.rng.usize(..=shape.len()) };
        let split = self.rng.usize(batch..=shape.len());
        let summed: Vec<_> = (0..self.pick(&[0, 1, 1, 1, 2])).map(|_| self.size()).collect();
        let paired = [&shape[..batch], &summed].concat();
        // The paired axes go anywhere, and the free ones keep their order around them.
        let mut operand = |free: &[usize]| {
            let mut positions = self.permutation(paired.len() + free.len());
            positions[paired.len()..].sort_unstable();
            let mut shape = vec![0; positions.len()];
            positions
                .iter()
                .zip(paired.iter().chain(free))
                .for_each(|(&at, &size)| shape[at] = size);
            (positions, shape)
        };
        let (left, right) = (operand(&shape[batch..split]), operand(&shape[split..]));
        let mut pairs: Vec<_> = left.0.into_iter().zip(right.0).take(paired.len()).collect();
        let summed = pairs.split_off(batch);
        (Op::Contract(Contract { batch: pairs, summed }), vec![left.1, right.1])
    }
}
