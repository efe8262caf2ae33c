//! The exponential and its relatives. Each writes its argument as `n ln 2 + r`, with
//! `|r| ≤ ln 2 / 2`, and builds `2^n` from the bits of `n`.

use std::f64::consts::{LN_2, LOG2_E};

use super::coefficients::{COSH, COTH, COTH_OF_HALF, EXP, EXP2, EXPM1, SINH};
use super::{Pair, Whole, ln_2, mantissa_bits, odd};
use crate::kernel::BinaryOp;
use crate::scalar::value::Value;

/// Beyond this, `exp(-x)` vanishes beside 1.
const SATURATED: f64 = 40.0;

/// From here on `exp(-x)` is 0, and `exp(x)` infinite.
pub(super) fn limit(x: Value) -> f64 {
    x.by_width(104.0, 746.0)
}

/// `x - n ln 2`.
fn remainder<'a>(x: Value<'a>, n: Whole<'a>) -> Value<'a> {
    let (high, low) = ln_2(x);
    x.sub_mul(n.value(), high).sub_mul(n.value(), low)
}

/// An exponent that may lie beyond those of normal floats.
#[derive(Clone, Copy)]
pub(super) struct Scale<'a>(Whole<'a>);

impl<'a> Scale<'a> {
    fn nearest(x: Value<'a>, factor: f64) -> Self {
        Self(Whole::exponent(x, factor, x.by_width(127, 1023)))
    }

    /// `x 2^n`, rounded once, for an `x` near 1.
    pub(super) fn apply(self, x: Value<'a>) -> Value<'a> {
        if x.target().splits_floats {
            return x.binary(BinaryOp::Scale, self.0.value());
        }
        // Half of `n` lands in the exponent, and if `n` is odd the mantissa becomes 1.5.
        let halved = (self.0.bits() << (mantissa_bits(x) - 1)).to_float();
        let rounded_down = halved & f64::INFINITY;
        x * rounded_down * halved.mul_sub(2.0, rounded_down)
    }
}

/// Writes `x`, whose magnitude is within [`limit`], as `n ln 2 + r`. The upper part of `r` is exact.
pub(super) fn reduce_pair(x: Pair) -> (Scale, Pair) {
    let scale = Scale::nearest(x.high, LOG2_E);
    let (n, (high, low)) = (scale.0.value(), ln_2(x.high));
    (scale, Pair { high: x.high.sub_mul(n, high), low: x.low.sub_mul(n, low) })
}

/// `exp r - 1` for a reduced argument.
pub(super) fn reduced_expm1(r: Value) -> Value {
    (r * r).mul_add(EXPM1.at(r), r)
}

pub fn exp(x: Value) -> Value {
    let x = x.at_least(-limit(x)).at_most(limit(x));
    let scale = Scale::nearest(x, LOG2_E);
    let r = remainder(x, scale.0);
    scale.apply(EXP.at(r).mul_add(r, 1.0))
}

pub fn exp2(x: Value) -> Value {
    let bound = limit(x) * LOG2_E;
    let x = x.at_least(-bound).at_most(bound);
    let scale = Scale::nearest(x, 1.0);
    let r = x - scale.0.value();
    scale.apply(EXP2.at(r).mul_add(r, 1.0))
}

/// `result`, or `x` itself where that is so small that scaling it down would lose bits.
fn unless_tiny<'a>(result: Value<'a>, x: Value<'a>) -> Value<'a> {
    result.unless(x.abs().lt(0.5f64.powi(60)), x)
}

pub fn expm1(x: Value) -> Value {
    let bounded = x.at_least(-SATURATED).at_most(x.by_width(89.0, 710.0));
    // Half of the result, since `2^n` overflows before the result does.
    let n = Whole::exponent(bounded, LOG2_E, -1);
    let half = n.power().mul_add(reduced_expm1(remainder(bounded, n)), n.power() - 0.5);
    unless_tiny(half + half, x)
}

/// With `w = r coth(r / 2)`, `exp r = (w + r) / (w - r)`: the division that is due anyway halves
/// the polynomial.
pub fn sigmoid(x: Value) -> Value {
    /// Both terms of the fraction are scaled up, so that only the division can underflow.
    const LIFT: i32 = 64;
    let x = x.at_least(-limit(x)).at_most(SATURATED);
    let n = Whole::exponent(x, LOG2_E, LIFT.into());
    let r = remainder(x, n);
    let w = COTH_OF_HALF.promptly_at(r * r).mul_add(r * r, 2.0);
    let numerator = n.power() * (w + r);
    numerator / (w - r).mul_add(2f64.powi(LIFT), numerator)
}

/// The addition theorem at `|x| = n ln 2 / 2 + r`, with `tanh r = r / w`.
pub fn tanh(x: Value) -> Value {
    let magnitude = x.abs().at_most(SATURATED / 2.0);
    let n = Whole::exponent(magnitude, 2.0 * LOG2_E, -1);
    // The error of a rounded ln 2 grows with `n`, but the slope falls much faster.
    let r = magnitude.sub_mul(n.value(), LN_2 / 2.0);
    let w = COTH.promptly_at(r * r).mul_add(r * r, 1.0);
    let (growth, sum) = (n.power() - 0.5, w + r);
    odd(growth.mul_add(sum, r), x) / growth.mul_add(sum, w)
}

/// The addition theorem for `sinh` or `cosh` at `|x| = n ln 2 + r`. `at_whole` takes the halves of
/// `2^n` and `2^-n` to the function and its slope at `n ln 2`.
fn hyperbolic<'a>(
    x: Value<'a>,
    at_whole: impl Fn(Value<'a>, Value<'a>) -> (Value<'a>, Value<'a>),
) -> Value<'a> {
    let magnitude = x.abs().at_most(x.by_width(90.0, 711.0));
    // A quarter of everything, since `2^n` overflows before the result does.
    let n = Whole::exponent(magnitude, LOG2_E, -3);
    let exponent_sum = 2 * x.pattern(0.125);
    let falling = (n.bits().like(exponent_sum) - n.power().to_bits()).max(0).to_float();
    let (value, slope) = at_whole(n.power(), falling);
    let r = remainder(magnitude, n);
    let square = r * r;
    let sinh = (r * square).mul_add(SINH.at(square), r);
    (value + slope.mul_add(sinh, value * (square * COSH.at(square)))) * 4.0
}

pub fn sinh(x: Value) -> Value {
    unless_tiny(odd(hyperbolic(x, |up, down| (up - down, up + down)), x), x)
}

pub fn cosh(x: Value) -> Value {
    hyperbolic(x, |up, down| (up + down, up - down))
}
