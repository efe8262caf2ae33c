//! Gives each value of a program its wire. A wire need only broadcast to its value's shape, so an
//! elementwise op never sees the copies that a broadcast stands for.

use tensure_ir::op::{Layout, Monoid, Source};
use tensure_ir::{Dim, Node, Op, Program, Value};

use super::cast::carrier;
use super::graph::Graph;
use super::views::{is_empty, pick};
use super::wire::Wire;
use super::{
    constants, control, fold, idioms, indexing, layout, overlap, product, routine, scalar, sliding,
};

/// A constant of fewer bytes may be stored in several layouts.
const LARGE: usize = 4096;

/// The wires of the values that have been met.
pub(super) struct Walk<'g, 'p> {
    pub graph: &'g Graph,
    pub program: &'p Program,
    wires: Vec<Wire<'g>>,
    uses: Vec<usize>,
}

/// The results of `program` on `args`, all in their full shapes.
pub(super) fn inline<'g>(graph: &'g Graph, program: &Program, args: &[Wire<'g>]) -> Vec<Wire<'g>> {
    let program = &graph.attempt(constants::fold(program)).unwrap_or_else(|| program.clone());
    let mut uses = vec![0; program.value_count()];
    program.nodes().iter().flat_map(|node| &node.args).for_each(|arg| uses[arg.index()] += 1);
    let mut walk = Walk { graph, program, wires: args.to_vec(), uses };
    for node in &program.nodes()[args.len()..] {
        let wires = walk.node(node);
        walk.wires.extend(wires.into_iter().take(node.results().len()));
    }
    walk.all(program.results())
}

impl<'g, 'p> Walk<'g, 'p> {
    pub fn parts(&self, value: Value) -> (&'p Op, &'p [Value]) {
        let node = self.program.producer(value);
        (&node.op, &node.args)
    }

    /// The value of every element, if that is plainly one constant.
    pub fn number(&self, value: Value) -> Option<f64> {
        Some(self.compact(value).uniform()?.to_f64())
    }

    pub fn compact(&self, value: Value) -> Wire<'g> {
        self.wires[value.index()]
    }

    pub fn full(&self, value: Value) -> Wire<'g> {
        self.compact(value).expand(&self.program.ty(value).shape)
    }

    fn all(&self, values: &[Value]) -> Vec<Wire<'g>> {
        values.iter().map(|&value| self.full(value)).collect()
    }

    fn node(&self, node: &Node) -> Vec<Wire<'g>> {
        let (graph, args) = (self.graph, &node.args[..]);
        let types = || node.results().map(|value| self.program.ty(value));
        if !node.op.can_fail() && types().all(|ty| is_empty(&ty.shape)) {
            return types().map(|ty| graph.number(carrier(ty.dtype), 0.0)).collect();
        }
        let (x, dtype) = (|| self.full(args[0]), || self.program.ty(node.result()).dtype);
        vec![match &node.op {
            Op::Source(source) => self.source(source, node.result()),
            Op::Elementwise(op) => {
                let wires: Vec<_> = args.iter().map(|&arg| self.compact(arg)).collect();
                let from = self.program.ty(args[args.len() - 1]).dtype;
                let general = || idioms::condense(scalar::apply(*op, from, &wires));
                idioms::gelu(self, node.result()).unwrap_or_else(general)
            }
            Op::Layout(op) => self.layout(op, node),
            Op::Reduce { monoid, axes } => self.reduce(*monoid, args[0], axes).narrow(dtype()),
            Op::Cumulative { monoid, axis, reverse } => {
                fold::cumulative(*monoid, x(), *axis, *reverse).narrow(dtype())
            }
            Op::Contract(op) => sliding::convolution(self, op, args[0], args[1])
                .unwrap_or_else(|| product::contract(op, x(), self.full(args[1])))
                .narrow(dtype()),
            Op::Gather { batch } => indexing::gather(x(), &self.all(&args[1..]), *batch),
            Op::Scatter { batch, combine } => {
                let (updates, indices) = (self.full(args[1]), self.all(&args[2..]));
                let updated = indexing::scatter(x(), updates, &indices, *batch, *combine);
                if combine.is_some() { updated.narrow(dtype()) } else { updated }
            }
            Op::Argsort => indexing::argsort(x()),
            Op::Factor(op) => return routine::factor(*op, &self.all(args)),
            Op::Hartley { axes } => routine::hartley(x(), axes),
            Op::Region(region) => return control::region(graph, region, &self.all(args)),
            Op::StopGradient => self.compact(args[0]),
            Op::Check { code, message } => {
                graph.demand(x(), *code, message);
                return vec![];
            }
        }]
    }

    fn reduce(&self, monoid: Monoid, x: Value, axes: &[usize]) -> Wire<'g> {
        let ty = self.program.ty(x);
        let general = || fold::reduce(monoid, ty.dtype, self.full(x), axes);
        match sliding::pool(self, monoid, x, axes, &general) {
            Some(mean) if monoid == Monoid::Sum => {
                mean * self.graph.scalar(&Dim::product(&pick(&ty.shape, axes))).cast(mean.dtype())
            }
            pooled => pooled.unwrap_or_else(general),
        }
    }

    fn source(&self, source: &Source, value: Value) -> Wire<'g> {
        let graph = self.graph;
        match source {
            Source::Param(position) => self.wires[*position],
            Source::Constant(literal) => {
                let is_shared = self.uses[value.index()] > 1 && literal.bytes().len() >= LARGE;
                let stored = if is_shared {
                    graph.shared_constant(literal)
                } else {
                    graph.constant(literal.clone())
                };
                stored.cast(carrier(literal.dtype()))
            }
            Source::Iota(length) => graph.range(length, 1),
            Source::Size(dim) => graph.scalar(dim),
        }
    }

    fn layout(&self, op: &Layout, node: &Node) -> Wire<'g> {
        let (compact, x) = (self.compact(node.args[0]), || self.full(node.args[0]));
        let ty = self.program.ty(node.result());
        let is_empty = is_empty(&self.program.ty(node.args[0]).shape);
        match op {
            Layout::Broadcast { shape, axes } => compact.align(axes, shape.len()),
            Layout::Reshape(_)
            | Layout::Transpose(_)
            | Layout::Reverse(_)
            | Layout::Slice { .. }
            | Layout::Windows { .. }
                if compact.rank() == 0 =>
            {
                compact
            }
            Layout::Pad { .. } | Layout::Overlap { .. } if is_empty => {
                self.graph.number(compact.dtype(), 0.0)
            }
            Layout::Reshape(shape) => x().reshape(shape),
            Layout::Transpose(permutation) => {
                let units = vec![Dim::ONE; ty.rank() - compact.rank()];
                compact.reshape(&[units, compact.shape()].concat()).transpose(permutation)
            }
            Layout::Reverse(axis) => x().reverse(*axis),
            Layout::Slice { axis, start, length, step } => x().slice(*axis, start, length, *step),
            Layout::Pad { axis, start, length, step } => {
                layout::pad(x(), *axis, start, length, *step)
            }
            Layout::Concat(axis) => self.graph.concat(&self.all(&node.args), *axis),
            Layout::Windows { window, count, size } => layout::windows(x(), *window, count, size),
            Layout::Overlap { window, length } => {
                overlap::transposed_convolution(self, node.result())
                    .unwrap_or_else(|| layout::overlap(x(), *window, length))
                    .narrow(ty.dtype)
            }
        }
    }
}
