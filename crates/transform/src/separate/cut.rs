//! Cuts a separated program in two, and chooses the residuals: the known values that cross the cut.
//!
//! A value is stored unless a few cheap ops can compute it again from others that together cost
//! no more to store. So a slice of a large carry is stored, and never the carry in its place.

use tensure_ir::op::{Binary, Elementwise, Layout, Source, Unary};
use tensure_ir::{Node, Op, Program, Result, Value, ensure};

use super::Stage;
use crate::Vjp;
use crate::subprogram::{extract, flagged, footprint, param_values};

/// The most nodes that are computed again to save storing one value.
const RECOMPUTED_NODES: usize = 24;

/// Where the program runs, which decides what can be had without storing it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Site {
    /// An invariant is computed again from the operands, since an enclosing loop would stack it.
    Branch,
    /// An invariant is computed once, outside, and the parameters from this one on are stacked.
    Loop { first_input: usize },
}

pub(super) struct Cut<'a> {
    program: &'a Program,
    site: Site,
    /// For each value.
    pub stages: Vec<Stage>,
    /// For each result, whether the second half gives it.
    late: &'a [bool],
    pub residuals: Vec<Value>,
}

impl<'a> Cut<'a> {
    pub fn new(program: &'a Program, params: &[Stage], late: &'a [bool], site: Site) -> Self {
        let stages = params.to_vec();
        let mut cut = Self { program, site, stages, late, residuals: vec![] };
        for node in &program.nodes()[params.len()..] {
            let stage = cut.stage(node);
            cut.stages.extend(node.results().map(|_| stage));
        }
        let mut available = vec![false; program.value_count()];
        for value in cut.crossing() {
            if !available[value.index()] {
                cut.provide(value, &mut available);
            }
        }
        cut
    }

    /// `known parameters… → (early results…, extra…)`, with the checks that need no more.
    pub fn early(&self, extra: &[Value]) -> Result<Program> {
        let mut params = param_values(self.program);
        params.retain(|param| !self.is_unknown(*param));
        let results = [&flagged(self.program.results(), self.late, false), extra].concat();
        ensure!(
            !results.iter().any(|&result| self.is_unknown(result)),
            NotDifferentiable,
            "a custom rule computes its function's result from tangents or cotangents"
        );
        extract(self.program, &params, &results, |node| self.stage(node) != Stage::Unknown)
    }

    /// `inputs… → late results…`. The inputs must cover the residuals and unknown parameters.
    pub fn late(&self, inputs: &[Value]) -> Result<Program> {
        let results = flagged(self.program.results(), self.late, true);
        extract(self.program, inputs, &results, |node| self.stage(node) == Stage::Unknown)
    }

    /// The residuals that are not parameters.
    pub fn computed_residuals(&self) -> Vec<Value> {
        self.residuals.iter().copied().filter(|&value| !self.is_param(value)).collect()
    }

    pub fn is_unknown(&self, value: Value) -> bool {
        self.stages[value.index()] == Stage::Unknown
    }

    fn is_param(&self, value: Value) -> bool {
        value.index() < self.program.params().len()
    }

    fn stage(&self, node: &Node) -> Stage {
        node.args.iter().map(|arg| self.stages[arg.index()]).max().unwrap_or(Stage::Invariant)
    }

    /// The known values that the second half reads, beneath any views, in order of definition.
    fn crossing(&self) -> Vec<Value> {
        let mut read = vec![false; self.program.value_count()];
        let results = flagged(self.program.results(), self.late, true);
        results.iter().for_each(|value| read[value.index()] = true);
        let mut crossing = vec![];
        for node in self.program.nodes().iter().rev() {
            let is_read = node.results().any(|value| read[value.index()]);
            let is_view = matches!(
                node.op,
                Op::Layout(
                    Layout::Broadcast { .. }
                        | Layout::Reshape(_)
                        | Layout::Transpose(_)
                        | Layout::Windows { .. }
                )
            );
            if self.stage(node) == Stage::Unknown && (is_read || node.op.can_fail())
                || is_view && is_read
            {
                node.args.iter().for_each(|arg| read[arg.index()] = true);
            } else {
                let known = |value: &Value| read[value.index()] && !self.is_unknown(*value);
                crossing.extend(node.results().rev().filter(known));
            }
        }
        crossing.reverse();
        crossing
    }

    /// Makes `value` available to the second half, by storing it or what it is computed from.
    fn provide(&mut self, value: Value, available: &mut [bool]) {
        let (mut inner, mut leaves, mut pending) = (vec![], vec![], vec![value]);
        while let Some(next) = pending.pop() {
            if available[next.index()] || inner.contains(&next) || leaves.contains(&next) {
                continue;
            }
            let node = self.program.producer(next);
            if self.recomputes(next) && (inner.len() < RECOMPUTED_NODES || node.args.is_empty()) {
                inner.push(next);
                pending.extend(&node.args);
            } else {
                leaves.push(next);
            }
        }
        let price = leaves.iter().map(|&leaf| self.price(leaf)).fold(0, u64::saturating_add);
        if price > footprint(self.program.ty(value)) {
            (inner, leaves) = (vec![], vec![value]);
        }
        inner.iter().for_each(|value| available[value.index()] = true);
        while let Some(leaf) = leaves.pop() {
            if std::mem::replace(&mut available[leaf.index()], true) {
                continue;
            }
            let node = self.program.producer(leaf);
            let is_derived = !self.is_param(leaf) && !node.op.can_fail();
            match (self.stages[leaf.index()], self.site) {
                (Stage::Invariant, Site::Branch) if is_derived => leaves.extend(&node.args),
                _ => self.residuals.push(leaf),
            }
        }
    }

    /// The bytes that storing `value` adds.
    fn price(&self, value: Value) -> u64 {
        let stacked = matches!(self.site, Site::Loop { first_input }
            if self.is_param(value) && value.index() >= first_input);
        let free = stacked || self.stages[value.index()] == Stage::Invariant;
        if free { 0 } else { footprint(self.program.ty(value)) }
    }

    fn recomputes(&self, value: Value) -> bool {
        let node = self.program.producer(value);
        match &node.op {
            Op::Source(source) => !matches!(source, Source::Param(_)),
            Op::Layout(Layout::Broadcast { .. }) => true,
            _ if self.stages[value.index()] == Stage::Invariant => false,
            // A second computation may fuse a multiply-add that the first did not, and an element
            // would then no longer equal the stored maximum.
            Op::Elementwise(Elementwise::Compare(_)) => {
                !self.program.ty(node.args[0]).dtype.is_float()
            }
            op => is_cheap(op) && node.args.len() <= RECOMPUTED_NODES,
        }
    }
}

/// Whether the op costs about as little as loading its result would.
fn is_cheap(op: &Op) -> bool {
    use Binary::{Add, And, Copysign, Div, Max, Min, Mul, Or, Sub, Xor};
    match op {
        Op::Elementwise(Elementwise::Unary(op)) => {
            matches!(op, Unary::Neg | Unary::Abs | Unary::Sign | Unary::Not)
        }
        Op::Elementwise(Elementwise::Binary(op)) => {
            matches!(op, Add | Sub | Mul | Div | Max | Min | Copysign | And | Or | Xor)
        }
        Op::Layout(layout) => !matches!(layout, Layout::Overlap { .. }),
        other => matches!(other, Op::Elementwise(_) | Op::StopGradient),
    }
}

/// Cuts `(primals…, cotangents…) → (results…, cotangents…)`, of which the first `primals`
/// parameters and `results` results belong to the forward half.
pub(crate) fn cut_at_cotangents(program: &Program, primals: usize, results: usize) -> Result<Vjp> {
    let mut stages = vec![Stage::Known; primals];
    stages.resize(program.params().len(), Stage::Unknown);
    let late: Vec<_> = (0..program.results().len()).map(|position| position >= results).collect();
    let cut = Cut::new(program, &stages, &late, Site::Branch);
    let inputs = [&cut.residuals, &param_values(program)[primals..]].concat();
    Ok(Vjp { forward: cut.early(&cut.residuals)?, backward: cut.late(&inputs)? })
}
