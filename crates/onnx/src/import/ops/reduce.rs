//! Reductions and running folds. Each result has its operand's dtype, and may fold no elements.

use tensure_ir::composite::{Array, in_floats};
use tensure_ir::op::Monoid;
use tensure_ir::{Dim, Op, Result};

use super::recurrent::Steps;
use super::rules;
use crate::import::node::{Node, call, positions};

rules! {
    ReduceSum(n, x) => Over::read(n, x, 13)?.fold(Monoid::Sum, x);
    ReduceProd(n, x) => Over::read(n, x, 18)?.fold(Monoid::Prod, x);
    ReduceMax(n, x) => Over::read(n, x, 18)?.fold(Monoid::Max, x);
    ReduceMin(n, x) => Over::read(n, x, 18)?.fold(Monoid::Min, x);
    ReduceL1(n, x) => Over::read(n, x, 18)?.fold(Monoid::Sum, x.abs()?);
    ReduceSumSquare(n, x) => Over::read(n, x, 18)?.fold(Monoid::Sum, (x * x)?);
    ReduceL2(n, x) => real(n, x, |over, x| over.fold(Monoid::Sum, (x * x)?)?.sqrt());
    ReduceLogSum(n, x) => real(n, x, |over, x| over.fold(Monoid::Sum, x)?.log());
    ReduceLogSumExp(n, x) => real(n, x, |over, x| call!(n, "logsumexp", x, over.axes, over.keepdims));
    ReduceMean(n, x) => real(n, x, |over, x| call!(n, "mean", x, over.axes, over.keepdims));
    ArgMax(n, x) => position(n, x, "argmax");
    ArgMin(n, x) => position(n, x, "argmin");
    CumSum(n, x, axis) => running(n, x, x.axis(n.integer(axis)?)?, Monoid::Sum);
    CumProd(n, x, axis) => running(n, x, x.axis(n.integer(axis)?)?, Monoid::Prod);
    LogCumSumExp(n, x) => in_floats([x], |[x]| running_log_sum(x, n.axis(x, 0)?));
}

/// The axes of a reduction, in order, and whether they stay with size 1.
pub(super) struct Over {
    pub axes: Vec<usize>,
    pub keepdims: bool,
}

impl Over {
    /// The axes are an input from opset `since` on.
    fn read(n: Node, x: Array, since: i64) -> Result<Self> {
        let mut axes = positions(x, &n.moved_axes(since, 1)?.unwrap_or_default())?;
        if axes.is_empty() && !n.or("noop_with_empty_axes", false)? {
            axes.extend(0..x.rank());
        }
        axes.sort_unstable();
        Ok(Self { axes, keepdims: n.or("keepdims", true)? })
    }

    pub fn fold<'s>(&self, monoid: Monoid, x: Array<'s>) -> Result<Array<'s>> {
        let (folded, mut shape) = (x.fold(monoid, &self.axes)?, x.shape());
        self.axes.iter().for_each(|&axis| shape[axis] = Dim::ONE);
        if self.keepdims { folded.reshape(&shape) } else { Ok(folded) }
    }
}

/// A reduction that computes in floats, even for integers.
fn real<'s>(
    n: Node<'s>,
    x: Array<'s>,
    formula: impl FnOnce(Over, Array<'s>) -> Result<Array<'s>>,
) -> Result<Array<'s>> {
    let over = Over::read(n, x, 18)?;
    in_floats([x], |[x]| formula(over, x))?.cast(x.dtype())
}

fn position<'s>(n: Node<'s>, x: Array<'s>, function: &str) -> Result<Array<'s>> {
    let (axis, keepdims) = (n.axis(x, 0)?, n.or("keepdims", true)?);
    match n.or("select_last_index", false)? {
        true => x.lift(x.size(axis) - 1) - call!(n, function, x.reverse(axis)?, axis, keepdims)?,
        false => call!(n, function, x, axis, keepdims),
    }
}

fn running<'s>(n: Node<'s>, x: Array<'s>, axis: usize, monoid: Monoid) -> Result<Array<'s>> {
    let reverse = n.or("reverse", false)?;
    let folds = x.apply(Op::Cumulative { monoid, axis, reverse }, &[])?;
    if !n.or("exclusive", false)? {
        return Ok(folds);
    }
    let widths = [!reverse, reverse].map(|is_start| i64::from(is_start).into());
    let padded = folds.pad_with(axis, &widths, [x.identity(monoid)?; 2])?;
    padded.slice(axis, i64::from(reverse), x.size(axis))
}

/// A scan, since no one shift keeps every prefix from underflowing.
fn running_log_sum(x: Array, axis: usize) -> Result<Array> {
    let rows = x.move_axis(axis, 0)?;
    let none = x.scope.full(x.dtype(), &rows.shape()[1..], f64::NEG_INFINITY)?;
    let steps = Steps { captures: &[], carries: &[none], inputs: &[rows], reverse: false };
    let results =
        steps.scan(|[_, sum, row]| Ok(vec![call!(row[0], "logaddexp", sum[0], row[0])?; 2]))?;
    results[1].move_axis(0, axis)
}
