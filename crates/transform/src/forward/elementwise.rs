//! The slopes of the scalar ops, written in terms of the primal result wherever that is cheaper.
//!
//! A constant factor is applied last, so that reverse mode applies it first, while the cotangent
//! may still be a broadcast scalar.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LN_10};

use tensure_ir::op::{Binary, Compare, Elementwise, Layout, Unary};
use tensure_ir::{Builder, Op, Result, Value, error};

use super::{Dual, Tangent};
use crate::lean::Lean;

pub(super) fn rule(b: &mut Builder, op: Elementwise, args: &[Dual], y: Value) -> Result<Tangent> {
    let x = args[0].primal;
    match op {
        Elementwise::Unary(op) => {
            let t = args[0].dense(b)?;
            unary(b, op, x, y, t)
        }
        Elementwise::Binary(op) => binary(b, op, &args[0], &args[1], y),
        Elementwise::Compare(_) => Ok(Tangent::Zero),
        Elementwise::Select => {
            let (then, otherwise) = (args[1].dense(b)?, args[2].dense(b)?);
            b.select(x, then, otherwise).map(Tangent::Live)
        }
        Elementwise::Cast(dtype) if dtype.is_float() => {
            let t = args[0].dense(b)?;
            b.cast(t, dtype).map(Tangent::Live)
        }
        Elementwise::Bitcast(dtype) if dtype == b.dtype(x) => Ok(args[0].tangent.clone()),
        Elementwise::Cast(dtype) | Elementwise::Bitcast(dtype) => {
            Ok(step(b, &format!("a {} to {dtype}", op.name()), x))
        }
    }
}

/// The tangent of a function of `x` that is flat between its jumps.
fn step(b: &Builder, name: &str, x: Value) -> Tangent {
    let error = error!(
        NotDifferentiable,
        "the derivative passes through {name} of {}, which is a step function",
        b.ty(x)
    );
    let help =
        "apply stop_gradient to its operand for a slope of zero, or give it a custom_jvp rule";
    Tangent::Poisoned(error.with_help(help).at(b.location()))
}

fn unary(b: &mut Builder, op: Unary, x: Value, y: Value, t: Value) -> Result<Tangent> {
    use Slope::{Over, Times};
    let (slope, factor) = match op {
        Unary::Sign | Unary::Not | Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::Round => {
            return Ok(step(b, op.name(), x));
        }
        Unary::Neg => return b.negated(t).map(Tangent::Live),
        Unary::Abs => (Times(sign(b, x)?), 1.0),
        Unary::Sqrt => (Over(y), 0.5),
        Unary::Rsqrt => (Times(b.mul(y, y).and_then(|square| b.mul(square, y))?), -0.5),
        Unary::Cbrt => (Over(b.mul(y, y)?), 1.0 / 3.0),
        Unary::Exp => (Times(y), 1.0),
        Unary::Exp2 => (Times(y), LN_2),
        Unary::Expm1 => (Times(b.shifted(y, 1.0)?), 1.0),
        Unary::Log => (Over(x), 1.0),
        Unary::Log2 => (Over(x), 1.0 / LN_2),
        Unary::Log10 => (Over(x), 1.0 / LN_10),
        Unary::Log1p => (Over(b.shifted(x, 1.0)?), 1.0),
        Unary::Sigmoid => (Times(one_minus(b, y).and_then(|rest| b.mul(y, rest))?), 1.0),
        Unary::Sin => (Times(b.unary(Unary::Cos, x)?), 1.0),
        Unary::Cos => (Times(b.unary(Unary::Sin, x)?), -1.0),
        Unary::Tan => (Times(b.mul(y, y).and_then(|square| b.shifted(square, 1.0))?), 1.0),
        Unary::Asin | Unary::Acos => {
            let gap = one_minus_square(b, x)?;
            (Times(b.unary(Unary::Rsqrt, gap)?), if op == Unary::Asin { 1.0 } else { -1.0 })
        }
        Unary::Atan => (Over(b.mul(x, x).and_then(|square| b.shifted(square, 1.0))?), 1.0),
        Unary::Sinh => (Times(b.unary(Unary::Cosh, x)?), 1.0),
        Unary::Cosh => (Times(b.unary(Unary::Sinh, x)?), 1.0),
        Unary::Tanh => (Times(b.mul(y, y).and_then(|square| one_minus(b, square))?), 1.0),
        Unary::Asinh => {
            let one = b.full_like(x, 1.0)?;
            (Over(b.binary(Binary::Hypot, x, one)?), 1.0)
        }
        Unary::Acosh => {
            let mut root = |offset| b.shifted(x, offset).and_then(|z| b.unary(Unary::Sqrt, z));
            let (below, above) = (root(-1.0)?, root(1.0)?);
            (Over(b.mul(below, above)?), 1.0)
        }
        Unary::Atanh => (Over(one_minus_square(b, x)?), 1.0),
        Unary::Erf | Unary::Erfc => {
            let exponent = b.mul(x, x).and_then(|square| b.negated(square))?;
            let factor = if op == Unary::Erf { FRAC_2_SQRT_PI } else { -FRAC_2_SQRT_PI };
            (Times(b.unary(Unary::Exp, exponent)?), factor)
        }
        Unary::Erfinv => {
            let square = b.mul(y, y)?;
            (Times(b.unary(Unary::Exp, square)?), 1.0 / FRAC_2_SQRT_PI)
        }
        Unary::Lgamma => {
            let order = b.full_like(x, 0.0)?;
            (Times(b.binary(Binary::Polygamma, order, x)?), 1.0)
        }
    };
    let sloped = match slope {
        Times(slope) => b.times(t, slope)?,
        Over(inverse) => divide(b, t, inverse)?,
    };
    b.scaled(sloped, factor).map(Tangent::Live)
}

enum Slope {
    Times(Value),
    Over(Value),
}

fn binary(b: &mut Builder, op: Binary, left: &Dual, right: &Dual, y: Value) -> Result<Tangent> {
    let (u, v) = (left.primal, right.primal);
    let (du, dv) = (left.tangent.live(), right.tangent.live());
    let tangent = match op {
        Binary::Add => b.total([du, dv])?,
        Binary::Sub => {
            let dv = dv.map(|dv| b.negated(dv)).transpose()?;
            b.total([du, dv])?
        }
        Binary::Mul if u == v && du == dv => {
            du.map(|du| b.times(du, u).and_then(|half| b.scaled(half, 2.0))).transpose()?
        }
        Binary::Mul => combine(b, [(du, v), (dv, u)])?,
        Binary::Div if du.is_none() && b.uniform(u) == Some(1.0) => {
            let slope = b.mul(y, y).and_then(|square| b.negated(square))?;
            combine(b, [(dv, slope)])?
        }
        Binary::Div => {
            let minus_y = b.negated(y)?;
            let through_divisor = combine(b, [(dv, minus_y)])?;
            b.total([du, through_divisor])?.map(|top| divide(b, top, v)).transpose()?
        }
        Binary::Rem => {
            // `u / v` can round up to the next whole number; the multiple that was taken cannot.
            let quotient = b.sub(y, u).and_then(|multiple| b.div(multiple, v))?;
            let quotient = b.detached(quotient).and_then(|q| b.unary(Unary::Round, q))?;
            let through_divisor = combine(b, [(dv, quotient)])?;
            b.total([du, through_divisor])?
        }
        Binary::Pow => {
            let through_base = du.map(|du| power_of_base(b, u, v, du)).transpose()?.flatten();
            let log = one_where_zero(b, u).and_then(|base| b.unary(Unary::Log, base))?;
            let slope = b.mul(y, log)?;
            let through_exponent = combine(b, [(dv, slope)])?;
            b.total([through_base, through_exponent])?
        }
        Binary::Max | Binary::Min => {
            let wins = if op == Binary::Max { Compare::Ge } else { Compare::Le };
            let (half, whole) = (b.full_like(y, 0.5)?, b.full_like(y, 1.0)?);
            let share = b.compare(Compare::Eq, u, v).and_then(|tie| b.select(tie, half, whole))?;
            let mut side = |own, other, t| {
                let (chosen, part) = (b.compare(wins, own, other)?, b.times(t, share)?);
                b.masked(chosen, part)
            };
            let first = du.map(|du| side(u, v, du)).transpose()?;
            let second = dv.map(|dv| side(v, u, dv)).transpose()?;
            b.total([first, second])?
        }
        Binary::Atan2 => {
            // Dividing twice by the radius, since its square can overflow.
            let radius = b.binary(Binary::Hypot, u, v)?;
            let (sine, cosine) = (b.div(u, radius)?, b.div(v, radius)?);
            let minus_sine = b.negated(sine)?;
            combine(b, [(du, cosine), (dv, minus_sine)])?.map(|t| b.over(t, radius)).transpose()?
        }
        Binary::Hypot => {
            // At the origin both slopes are zero, like that of `abs`.
            let radius = one_where_zero(b, y)?;
            let slopes = (b.div(u, radius)?, b.div(v, radius)?);
            combine(b, [(du, slopes.0), (dv, slopes.1)])?
        }
        Binary::Copysign => {
            let (before, after) = (sign(b, u)?, sign(b, y)?);
            let slope = b.mul(before, after)?;
            combine(b, [(du, slope)])?
        }
        Binary::Polygamma if du.is_some() => return Ok(step(b, "the order of polygamma", u)),
        Binary::Polygamma => {
            let slope = b.shifted(u, 1.0).and_then(|next| b.binary(op, next, v))?;
            combine(b, [(dv, slope)])?
        }
        Binary::And | Binary::Or | Binary::Xor | Binary::Shl | Binary::Shr => {
            return Ok(step(b, op.name(), u));
        }
    };
    Ok(tangent.into())
}

/// The sum of the live tangents, each times its slope.
fn combine<const N: usize>(
    b: &mut Builder,
    terms: [(Option<Value>, Value); N],
) -> Result<Option<Value>> {
    let mut sum = None;
    for (tangent, slope) in terms {
        let term = tangent.map(|tangent| b.times(tangent, slope)).transpose()?;
        sum = b.total([sum, term])?;
    }
    Ok(sum)
}

/// `t / divisor`. A square root is too close to 1 for its reciprocal to overflow, so the tangents
/// that it divides, its own included, share one division, made before any broadcast.
fn divide(b: &mut Builder, t: Value, divisor: Value) -> Result<Value> {
    let mut source = b.producer(divisor);
    while let Op::Layout(Layout::Broadcast { .. } | Layout::Reshape(_)) = source.op {
        source = b.producer(source.args[0]);
    }
    if source.op != Op::Elementwise(Elementwise::Unary(Unary::Sqrt)) {
        return b.over(t, divisor);
    }
    let reciprocal = b.full_like(divisor, 1.0).and_then(|one| b.over(one, divisor))?;
    b.times(t, reciprocal)
}

/// The tangent of `base ** exponent` through the base. `x ** 0` is flat, at `x = 0` too.
fn power_of_base(b: &mut Builder, base: Value, exponent: Value, t: Value) -> Result<Option<Value>> {
    let lowered = match b.uniform(exponent) {
        Some(0.0) => return Ok(None),
        Some(1.0) => return Ok(Some(t)),
        Some(2.0) => base,
        Some(3.0) => b.mul(base, base)?,
        Some(power) => {
            b.full_like(base, power - 1.0).and_then(|less| b.binary(Binary::Pow, base, less))?
        }
        None => {
            let (zero, one) = (b.full_like(base, 0.0)?, b.full_like(base, 1.0)?);
            let at_zero = b.compare(Compare::Eq, base, zero)?;
            let flat = b.pointwise(Elementwise::Compare(Compare::Eq), &[exponent, zero])?;
            let base = b.both(at_zero, flat).and_then(|both| b.select(both, one, base))?;
            b.shifted(exponent, -1.0).and_then(|less| b.binary(Binary::Pow, base, less))?
        }
    };
    let sloped = b.times(t, lowered)?;
    b.times(sloped, exponent).map(Some)
}

/// The sign as a constant, so that a second derivative does not meet a step function.
fn sign(b: &mut Builder, x: Value) -> Result<Value> {
    b.detached(x).and_then(|x| b.unary(Unary::Sign, x))
}

fn one_minus(b: &mut Builder, x: Value) -> Result<Value> {
    b.full_like(x, 1.0).and_then(|one| b.sub(one, x))
}

/// `1 - x²`, factored so that it stays accurate near ±1.
fn one_minus_square(b: &mut Builder, x: Value) -> Result<Value> {
    let (below, above) = (one_minus(b, x)?, b.shifted(x, 1.0)?);
    b.mul(below, above)
}

fn one_where_zero(b: &mut Builder, x: Value) -> Result<Value> {
    let (zero, one) = (b.full_like(x, 0.0)?, b.full_like(x, 1.0)?);
    let is_zero = b.pointwise(Elementwise::Compare(Compare::Eq), &[x, zero])?;
    b.pointwise(Elementwise::Select, &[is_zero, one, x])
}
