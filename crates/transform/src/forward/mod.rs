//! Forward mode: one rule for each primitive. Every rule is linear in the tangents, and uses only
//! ops on them that have a transpose rule.

mod custom;
mod elementwise;
mod factor;
mod fold;
mod region;
mod scatter;

use tensure_ir::op::{Binary, Elementwise, Monoid};
use tensure_ir::{Builder, DType, Error, Op, Pass, Program, Result, Value, error};

use crate::lean::Lean;
pub(crate) use factor::mirrored;

/// What the tangents are for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    /// They will be computed.
    Forward,
    /// They will be transposed, so a linear map may be known by its transpose alone.
    Reverse,
}

#[derive(Clone)]
pub(crate) enum Tangent<T = Value> {
    Zero,
    Live(T),
    /// No derivative worth having exists. It is this error if it reaches a result.
    Poisoned(Error),
}

impl Tangent {
    pub fn live(&self) -> Option<Value> {
        if let Self::Live(value) = self { Some(*value) } else { None }
    }
}

impl From<Option<Value>> for Tangent {
    fn from(value: Option<Value>) -> Self {
        value.map_or(Self::Zero, Self::Live)
    }
}

#[derive(Clone)]
pub(crate) struct Dual {
    pub primal: Value,
    pub tangent: Tangent,
}

impl Dual {
    pub fn constant(primal: Value) -> Self {
        Self { primal, tangent: Tangent::Zero }
    }

    /// The tangent as a tensor, even if it is zero.
    fn dense(&self, b: &mut Builder) -> Result<Value> {
        self.tangent.live().map_or_else(|| b.full_like(self.primal, 0.0), Ok)
    }
}

/// Builds `program` and its derivative in `b`.
pub(crate) fn push_forward(
    b: &mut Builder,
    program: &Program,
    args: &[Dual],
    mode: Mode,
) -> Result<Vec<Dual>> {
    b.inherit(program);
    b.rewrite(program, args, |b, node, args| apply(b, &node.op, args, mode))
}

fn apply(b: &mut Builder, op: &Op, args: &[Dual], mode: Mode) -> Result<Vec<Dual>> {
    let x = primals(args);
    let varying = varying_operands(op, args);
    if varying.iter().all(|arg| matches!(arg.tangent, Tangent::Zero)) {
        return Ok(b.apply_all(op.clone(), &x)?.into_iter().map(Dual::constant).collect());
    }
    if let Op::Region(region) = op {
        return region::apply(b, region, args, mode);
    }
    let y = b.apply_all(op.clone(), &x)?;
    let tangent = match poison(varying) {
        Some(error) => Tangent::Poisoned(error),
        None => {
            let pass = if mode == Mode::Forward { Pass::Tangent } else { Pass::Backward };
            b.in_pass(pass, |b| rule(b, op, args, y[y.len() - 1], mode))?
        }
    };
    // Only `slogdet` has two results, and its first, a sign, is a constant like a comparison.
    let mut results: Vec<_> = y.into_iter().map(Dual::constant).collect();
    results.last_mut().into_iter().for_each(|last| last.tangent = tangent.clone());
    Ok(results)
}

/// The operands whose tangents matter. Comparisons and indices are constants.
fn varying_operands<'a>(op: &Op, args: &'a [Dual]) -> &'a [Dual] {
    match op {
        Op::Elementwise(Elementwise::Compare(_) | Elementwise::Cast(DType::Bool))
        | Op::Source(_)
        | Op::Argsort
        | Op::StopGradient
        | Op::Check { .. } => &[],
        Op::Gather { .. } | Op::Elementwise(Elementwise::Binary(Binary::Copysign)) => &args[..1],
        Op::Scatter { .. } => &args[..2],
        Op::Elementwise(_)
        | Op::Layout(_)
        | Op::Reduce { .. }
        | Op::Cumulative { .. }
        | Op::Contract(_)
        | Op::Factor(_)
        | Op::Hartley { .. }
        | Op::Region(_) => args,
    }
}

fn primals(duals: &[Dual]) -> Vec<Value> {
    duals.iter().map(|dual| dual.primal).collect()
}

fn poison<'a>(args: impl IntoIterator<Item = &'a Dual>) -> Option<Error> {
    args.into_iter().find_map(|arg| match &arg.tangent {
        Tangent::Poisoned(error) => Some(error.clone()),
        Tangent::Zero | Tangent::Live(_) => None,
    })
}

/// The tangent of `y = op(args)`, where some operand is live and none is poisoned.
fn rule(b: &mut Builder, op: &Op, args: &[Dual], y: Value, mode: Mode) -> Result<Tangent> {
    let mut linear_in = |count: usize| {
        let mut operands = primals(args);
        for (operand, arg) in operands.iter_mut().zip(&args[..count]) {
            *operand = arg.dense(b)?;
        }
        b.apply(op.clone(), &operands)
    };
    Ok(Tangent::Live(match op {
        Op::Elementwise(op) => return elementwise::rule(b, *op, args, y),
        Op::Layout(_)
        | Op::Reduce { monoid: Monoid::Sum, .. }
        | Op::Cumulative { monoid: Monoid::Sum, .. }
        | Op::Hartley { .. } => linear_in(args.len())?,
        Op::Gather { .. } => linear_in(1)?,
        Op::Scatter { combine: None | Some(Monoid::Sum), .. } => linear_in(2)?,
        Op::Scatter { batch, combine: Some(monoid) } => {
            return scatter::rule(b, *batch, *monoid, args, y, mode);
        }
        Op::Reduce { monoid: Monoid::Prod, axes } => fold::product(b, &args[0], axes)?,
        Op::Reduce { monoid: monoid @ (Monoid::Max | Monoid::Min), axes } => {
            fold::extremum(b, *monoid, &args[0], y, axes)?
        }
        Op::Cumulative { monoid: Monoid::Prod, axis, reverse } => {
            fold::Walk { axis: *axis, reverse: *reverse }.product(b, &args[0], y)?
        }
        Op::Cumulative { monoid: monoid @ (Monoid::Max | Monoid::Min), axis, reverse } => {
            fold::Walk { axis: *axis, reverse: *reverse }.extremum(b, *monoid, &args[0], y)?
        }
        Op::Contract(_) => {
            let mut product = |operands: [Value; 2]| b.apply(op.clone(), &operands);
            let left = args[0].tangent.live().map(|t| product([t, args[1].primal])).transpose()?;
            let right = args[1].tangent.live().map(|t| product([args[0].primal, t])).transpose()?;
            return Ok(b.total([left, right])?.into());
        }
        Op::Factor(factor) => factor::rule(b, *factor, args, y)?,
        Op::Source(_) | Op::Argsort | Op::StopGradient | Op::Check { .. } | Op::Region(_) => {
            return Err(error!(Internal, "{} has no plain tangent", op.name()));
        }
    }))
}
