//! Logarithms of sums of exponentials. The standard asks for relative accuracy where a probability
//! is nearly 1, which the library's `log_softmax` does not give. So the greatest term, which is 1,
//! stays out of the sum.

use tensure_ir::composite::{Array, Operand, in_floats};
use tensure_ir::op::{Binary, Elementwise, Layout, Monoid, Unary};
use tensure_ir::{Builder, Op, Result, Value};

use super::reduce::Over;

pub(super) fn log_softmax(x: Array, axis: usize) -> Result<Array> {
    let over = Over { axes: vec![axis], keepdims: true };
    let shifted = (x - over.fold(Monoid::Max, x.stop_gradient()?))?;
    shifted - log_total(&over, shifted)?
}

/// `log(sum(exp(shifted)))`, where the greatest element of each sum is 0.
fn log_total<'s>(over: &Over, shifted: Array<'s>) -> Result<Array<'s>> {
    let tops = shifted.eq(0)?.cast(shifted.dtype())?;
    let others = over.fold(Monoid::Sum, (shifted.exp()? - tops)?)?;
    (others + (over.fold(Monoid::Sum, tops)? - 1.0))?.log1p()
}

/// The logarithm of `total`, if that is `sum(exp(x - max(x)))`. The standard defines `LogSoftmax`
/// by these steps, so a model is as accurate with its functions inlined as it is without.
pub(super) fn spelled_out(total: Array) -> Result<Option<Array>> {
    let Some((values, axes)) = total.scope.build(|builder| steps(builder, total.value)) else {
        return Ok(None);
    };
    let [x, shifted] = values.map(|value| total.scope.wrap(Operand::strong(value)));
    let over = Over { axes, keepdims: true };
    // The builder shares equal ops, so only a shift by this maximum is the same value.
    if x.binary(Binary::Sub, over.fold(Monoid::Max, x)?)?.value != shifted.value {
        return Ok(None);
    }
    in_floats([shifted], |[shifted]| log_total(&over, shifted))?.reshape(&total.shape()).map(Some)
}

/// For a `total` that is `sum(exp(x - y))`: `x`, the difference, and the axes of the sum.
fn steps(builder: &Builder, total: Value) -> Option<([Value; 2], Vec<usize>)> {
    let operand = |value, op| {
        let node = builder.producer(value);
        (node.op == Op::Elementwise(op)).then(|| node.args[0])
    };
    let mut sum = builder.producer(total);
    while matches!(sum.op, Op::Layout(Layout::Reshape(_))) {
        sum = builder.producer(sum.args[0]);
    }
    let Op::Reduce { monoid: Monoid::Sum, axes } = &sum.op else { return None };
    let shifted = operand(sum.args[0], Elementwise::Unary(Unary::Exp))?;
    Some(([operand(shifted, Elementwise::Binary(Binary::Sub))?, shifted], axes.clone()))
}
