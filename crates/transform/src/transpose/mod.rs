//! Transposition: runs the linear part of a separated program backwards, with one rule for each
//! linear primitive. The known part is copied as it is.

mod cotangent;
mod region;
mod scan;
mod scatter;

use tensure_ir::op::{Binary, Elementwise, Factor, Layout, Monoid, Source, Unary, inverse};
use tensure_ir::{Builder, Dim, Error, Node, Op, Program, Result, Value, error};

use crate::contraction::Labels;
use crate::forward::mirrored;
use crate::lean::{Lean, addition};
use crate::subprogram::{is_small_part, located};
pub(crate) use cotangent::Cotangent;
use cotangent::{Place, Total};
use scan::Trip;

/// What stands for a parameter of the program.
#[derive(Clone, Copy)]
pub(crate) enum Operand {
    Known(Value),
    /// The program is linear in it, and adds to this cotangent of it, if there is one already.
    Linear(Option<Cotangent>),
}

pub(crate) struct Transposed {
    /// For each result, its value if it is known.
    pub results: Vec<Option<Value>>,
    /// For each parameter, its cotangent if it is linear and that is not zero.
    pub cotangents: Vec<Option<Cotangent>>,
}

/// Builds the transpose of `program` in `b`, with `seeds` as the cotangents of its results.
/// `trip` is given if the code will run in a loop.
pub(crate) fn transpose(
    b: &mut Builder,
    program: &Program,
    operands: &[Operand],
    seeds: &[Option<Cotangent>],
    trip: Option<&mut Trip>,
) -> Result<Transposed> {
    b.inherit(program);
    let totals = (0..program.value_count()).map(|_| Total::default()).collect();
    let mut pass = Pass { program, known: vec![], totals, trip };
    for (position, operand) in operands.iter().enumerate() {
        pass.known.push(if let Operand::Known(value) = operand { Some(*value) } else { None });
        if let Operand::Linear(Some(running)) = operand {
            pass.totals[position].add(b, *running)?;
        }
    }
    let mut linear = vec![];
    for node in &program.nodes()[operands.len()..] {
        match node.args.iter().map(|&arg| pass.known(arg)).collect::<Option<Vec<_>>>() {
            Some(args) => {
                let results = located(b, node, |b| b.apply_all(node.op.clone(), &args))?;
                pass.known.extend(results.into_iter().map(Some));
            }
            None => {
                pass.known.extend(node.results().map(|_| None));
                linear.push(node);
            }
        }
    }
    for (&result, seed) in program.results().iter().zip(seeds) {
        seed.map(|seed| pass.add(b, result, seed)).transpose()?;
    }
    for node in linear.into_iter().rev() {
        located(b, node, |b| b.in_pass(tensure_ir::Pass::Backward, |b| pass.step(b, node)))?;
    }
    let cotangents = program.params().iter().map(|param| pass.take(b, param.value));
    Ok(Transposed {
        cotangents: cotangents.collect::<Result<_>>()?,
        results: program.results().iter().map(|&result| pass.known(result)).collect(),
    })
}

/// Both tables are indexed by the values of `program`, and hold values of the new builder.
struct Pass<'a> {
    program: &'a Program,
    known: Vec<Option<Value>>,
    totals: Vec<Total>,
    trip: Option<&'a mut Trip>,
}

/// Only a user's rule can apply to a tangent an op that is not linear.
fn not_linear(node: &Node) -> Error {
    let name = node.op.name();
    error!(NotDifferentiable, "a custom_jvp rule must be linear in its tangents, but {name} is not")
        .with_help("use custom_vjp to change a cotangent in some other way")
}

impl Pass<'_> {
    fn known(&self, value: Value) -> Option<Value> {
        self.known[value.index()]
    }

    /// The values of operands in which `node` cannot be linear.
    fn coefficients(&self, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
        operands.iter().map(|&value| self.known(value).ok_or_else(|| not_linear(node))).collect()
    }

    /// Adds to the cotangent of `value`. A known term of a linear map is zero, and takes none.
    fn add(&mut self, b: &mut Builder, value: Value, cotangent: Cotangent) -> Result<()> {
        match self.known(value) {
            Some(_) => Ok(()),
            None => self.totals[value.index()].add(b, cotangent),
        }
    }

    fn take(&mut self, b: &mut Builder, value: Value) -> Result<Option<Cotangent>> {
        std::mem::take(&mut self.totals[value.index()]).settle(b, self.program.ty(value))
    }

    fn step(&mut self, b: &mut Builder, node: &Node) -> Result<()> {
        if let Op::Layout(view @ (Layout::Reshape(_) | Layout::Transpose(_))) = &node.op
            && self.totals[node.result().index()].is_sparse()
        {
            let viewed = std::mem::take(&mut self.totals[node.result().index()]);
            self.totals[node.args[0].index()].absorb(view, viewed);
            return Ok(());
        }
        let seeds =
            node.results().map(|result| self.take(b, result)).collect::<Result<Vec<_>>>()?;
        let Some(&ct) = seeds.iter().flatten().next() else { return Ok(()) };
        let x = node.args[0];
        let cotangent = match &node.op {
            Op::Elementwise(op) => return self.elementwise(b, node, *op, ct),
            Op::Layout(layout) => return self.layout(b, node, layout, ct),
            Op::Region(region) => return self.region(b, node, region, &seeds),
            Op::Reduce { monoid: Monoid::Sum, axes } => {
                let shape = self.program.ty(x).shape.clone();
                let axes = (0..shape.len()).filter(|axis| !axes.contains(axis)).collect();
                let spread = Layout::Broadcast { shape, axes };
                ct.moved(b, |b, value| b.view(spread.clone(), value))?
            }
            &Op::Cumulative { monoid: Monoid::Sum, axis, reverse } => {
                ct.merged(b, |b, value| {
                    let monoid = addition(b.dtype(value));
                    b.apply(Op::Cumulative { monoid, axis, reverse: !reverse }, &[value])
                })?
            }
            Op::Contract(contract) => {
                let side = usize::from(self.known(x).is_some());
                let (linear, other) = (node.args[side], node.args[1 - side]);
                let [left, right] = [0, 1].map(|at| self.program.ty(node.args[at]).rank());
                let labels = Labels::new(contract, left, right).transposed(side);
                let operands = [ct.dense(b)?, self.coefficients(node, &[other])?[0]];
                if let Some(trip) = &mut self.trip
                    && trip.defer(b, linear, &labels, operands)
                {
                    return Ok(());
                }
                let product = labels.apply(b, operands)?;
                return self.add(b, linear, Cotangent::new(product));
            }
            &Op::Gather { batch } => {
                let indices = self.coefficients(node, &node.args[1..])?;
                self.totals[x.index()].add_at(Place::Indexed { batch, indices, views: vec![] }, ct);
                return Ok(());
            }
            &Op::Scatter { batch, combine: combine @ (None | Some(Monoid::Sum)) } => {
                return self.scatter(b, node, batch, combine.is_none(), ct);
            }
            Op::Factor(solve @ (Factor::Solve | Factor::SolveLower | Factor::SolveUpper)) => {
                let matrix = self.coefficients(node, &[x])?[0];
                let adjoint = match solve {
                    Factor::SolveLower => Factor::SolveUpper,
                    Factor::SolveUpper => Factor::SolveLower,
                    general => *general,
                };
                let operands = [mirrored(b, matrix)?, ct.dense(b)?];
                let solution = b.apply(Op::Factor(adjoint), &operands)?;
                return self.add(b, node.args[1], Cotangent::new(solution));
            }
            // The matrix of the transform is symmetric.
            Op::Hartley { .. } => {
                Cotangent::new(ct.dense(b).and_then(|ct| b.apply(node.op.clone(), &[ct]))?)
            }
            Op::StopGradient => ct,
            Op::Source(_)
            | Op::Reduce { .. }
            | Op::Cumulative { .. }
            | Op::Scatter { .. }
            | Op::Argsort
            | Op::Factor(Factor::Cholesky | Factor::Det | Factor::SlogDet)
            | Op::Check { .. } => return Err(not_linear(node)),
        };
        self.add(b, x, cotangent)
    }

    fn elementwise(
        &mut self,
        b: &mut Builder,
        node: &Node,
        op: Elementwise,
        ct: Cotangent,
    ) -> Result<()> {
        let args = &node.args;
        match op {
            Elementwise::Unary(Unary::Neg) => {
                let negative = b.negated(ct.value)?;
                self.add(b, args[0], ct.with(negative))
            }
            Elementwise::Binary(op @ (Binary::Add | Binary::Sub)) => {
                let second = if op == Binary::Add { ct.value } else { b.negated(ct.value)? };
                self.add(b, args[0], ct)?;
                self.add(b, args[1], ct.with(second))
            }
            Elementwise::Binary(op @ (Binary::Mul | Binary::Div)) => {
                let side = usize::from(op == Binary::Mul && self.known(args[0]).is_some());
                let slope = self.coefficients(node, &[args[1 - side]])?[0];
                let scale = if op == Binary::Mul { Builder::times } else { Builder::over };
                let value = scale(b, ct.value, slope)?;
                let harmless = b.uniform(slope).is_some_and(f64::is_normal);
                let cotangent = if harmless { ct.with(value) } else { ct.sloped(b, value)? };
                self.add(b, args[side], cotangent)
            }
            Elementwise::Select => {
                let condition = self.coefficients(node, &args[..1])?[0];
                let opposite = b.inverted(condition)?;
                [(args[1], condition), (args[2], opposite)].into_iter().try_for_each(
                    |(side, mask)| ct.restricted(b, mask).and_then(|ct| self.add(b, side, ct)),
                )
            }
            Elementwise::Cast(to) if to.is_float() && self.program.ty(args[0]).dtype.is_float() => {
                let value = b.cast(ct.value, self.program.ty(args[0]).dtype)?;
                self.add(b, args[0], ct.with(value))
            }
            Elementwise::Unary(_)
            | Elementwise::Binary(_)
            | Elementwise::Compare(_)
            | Elementwise::Cast(_)
            | Elementwise::Bitcast(_) => Err(not_linear(node)),
        }
    }

    fn layout(
        &mut self,
        b: &mut Builder,
        node: &Node,
        layout: &Layout,
        ct: Cotangent,
    ) -> Result<()> {
        let x = node.args[0];
        let shape = &self.program.ty(x).shape;
        let adjoint = match layout.clone() {
            Layout::Broadcast { shape, axes } => {
                let added: Vec<_> = (0..shape.len()).filter(|axis| !axes.contains(axis)).collect();
                let sum = ct.merged(b, |b, value| b.summed(value, &added))?;
                return self.add(b, x, sum);
            }
            Layout::Reshape(_) => Layout::Reshape(shape.clone()),
            Layout::Transpose(permutation) => Layout::Transpose(inverse(&permutation)),
            Layout::Reverse(axis) => Layout::Reverse(axis),
            Layout::Slice { axis, start, length, step } => {
                let place = match self.is_sliver(node) {
                    true => strided_indices(b, &shape[..axis], &start, &length, step)?,
                    false => Place::Slice { axis, start, step },
                };
                self.totals[x.index()].add_at(place, ct);
                return Ok(());
            }
            Layout::Pad { axis, start, step, .. } => {
                Layout::Slice { axis, start, length: shape[axis].clone(), step }
            }
            Layout::Concat(axis) => {
                let mut start = Dim::ZERO;
                for &part in &node.args {
                    let length = self.program.ty(part).shape[axis].clone();
                    let end = &start + &length;
                    let slice = Layout::Slice { axis, start, length, step: 1 };
                    let own = ct.moved(b, |b, value| b.view(slice.clone(), value))?;
                    self.add(b, part, own)?;
                    start = end;
                }
                return Ok(());
            }
            Layout::Windows { window, .. } => {
                let overlap = Layout::Overlap { window, length: shape[window.axis].clone() };
                let sum = ct.merged(b, |b, value| b.view(overlap.clone(), value))?;
                return self.add(b, x, sum);
            }
            Layout::Overlap { window, .. } => {
                let (count, size) = (shape[window.axis].clone(), shape[shape.len() - 1].clone());
                Layout::Windows { window, count, size }
            }
        };
        let moved = ct.moved(b, |b, value| b.view(adjoint.clone(), value))?;
        self.add(b, x, moved)
    }

    /// Whether `slice`, in a loop, reads so little of a tensor that outlives the trip that its
    /// cotangent must be added in place.
    fn is_sliver(&self, slice: &Node) -> bool {
        let mut source = self.program.producer(slice.args[0]);
        while let Op::Layout(Layout::Reshape(_) | Layout::Transpose(_)) = source.op {
            source = self.program.producer(source.args[0]);
        }
        let (whole, part) = (self.program.ty(slice.args[0]), self.program.ty(slice.result()));
        self.trip.is_some()
            && matches!(
                source.op,
                Op::Source(Source::Param(_)) | Op::Scatter { .. } | Op::Region(_)
            )
            && is_small_part(part, whole)
    }
}

/// A slice as a gather, whose batch axes have the sizes `leading`.
fn strided_indices(
    b: &mut Builder,
    leading: &[Dim],
    start: &Dim,
    length: &Dim,
    step: usize,
) -> Result<Place> {
    let run = std::slice::from_ref(length);
    let offsets = b.iota(run, 0).and_then(|counts| b.scaled(counts, step as f64))?;
    let first = b.size(start).and_then(|start| b.broadcast(start, run, &[]))?;
    let positions = b.plus(first, offsets)?;
    let indices = vec![b.broadcast(positions, &[leading, run].concat(), &[leading.len()])?];
    Ok(Place::Indexed { batch: leading.len(), indices, views: vec![] })
}
