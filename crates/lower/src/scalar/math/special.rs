//! The error function, its relatives, and the logarithm of the gamma function with its derivatives.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2};

use super::coefficients::{DIGAMMA, DIGAMMA_FAR, ERF, ERFC, ERFINV, LGAMMA, STIRLING};
use super::exponential::{limit, reduce_pair, reduced_expm1};
use super::logarithm::{Parts, log};
use super::{Pair, odd, split};
use crate::kernel::Lane;
use crate::scalar::host;
use crate::scalar::value::Value;

/// The eighth root of `erfc` is tame enough for one short polynomial, and raising it to that power
/// damps its rounding errors. This needs no division, exponential or choice of range.
pub fn erf(x: Value) -> Value {
    let a = x.abs().at_most(x.by_width(4.0, 6.0));
    // Each step squares `1 - v / k` into `1 - v' / (k / 2)`, so a small `v` stays precise.
    let square = |v: _, k: f64| Value::sub_mul(v, v * (0.5 / k), v);
    odd([8.0, 4.0, 2.0].into_iter().fold(a.mul_add(ERF.at(a), a), square), x)
}

pub fn erfc(x: Value) -> Value {
    let a = x.abs().at_most(limit(x).sqrt());
    let (scale, r) = reduce_pair(Pair::product(-a, a));
    let gaussian = reduced_expm1(r.high + r.low);
    let v = a / (a + 2.0);
    let factor = v * ERFC.at(v - 0.375);
    // Both are 1 plus a little, and the littles combine with little rounding.
    let product = gaussian.mul_add(factor, factor) + gaussian;
    let reciprocal = 1.0 / a.mul_add(2.0, 1.0);
    let error = reciprocal.mul_sub(a + a, 1.0 - reciprocal);
    let upper = scale.apply(reciprocal.mul_add(product - error, reciprocal));
    upper.unless(x.lt(0.0), 2.0 - upper)
}

pub fn erfinv(x: Value) -> Value {
    let a = x.abs();
    let w = -Parts::of_normal(x.like(1.0).sub_mul(a, a)).log();
    let (high, low) = split(x, FRAC_2_SQRT_PI.recip(), -3.8332932499128993e-17);
    let central = x.mul_add(high, x * w.mul_add(ERFINV.at(w - 4.0), low));
    let beyond = (x * f64::INFINITY).unless(a.gt(1.0), f64::NAN);
    let result = odd(central.abs(), x).unless(a.ge(1.0), beyond);
    result.patch(w.gt(9.0) & a.lt(1.0), host::erfinv, [x, x])
}

/// Near its zeros at 1 and 2, a polynomial with those factors; one step of the recurrence on
/// either side of that; and Stirling's series from 4 on. All share one logarithm.
pub fn lgamma(x: Value) -> Value {
    let (below, above, far) = (x.lt(0.75), x.gt(3.0), x.ge(4.0));
    let shift = x.like(0.0).unless(below, 1.0).unless(above, -1.0);
    let offset = |from: f64| x + (shift - from);
    let zeros = offset(1.0).mul_sub(offset(1.0), offset(1.0));

    let argument = x.unless(above.and_not(far), x - 1.0);
    let parts = Parts::of(argument);
    let step = x.like(0.0).sub_mul(parts.log(), shift);
    let near = zeros.mul_add(LGAMMA.at(offset(1.75)), step);
    let log_less_one = parts.k.mul_sub(LN_2, 1.0) + parts.log_mantissa();
    let stirling = (x - 0.5).mul_add(log_less_one, STIRLING.at(1.0 / x));
    let result = near.unless(far, stirling).unless(x.eq(0.0), f64::INFINITY);
    result.patch(x.lt(0.0), host::lgamma, [x, x])
}

pub fn polygamma<'a>(order: Value<'a>, x: Value<'a>) -> Value<'a> {
    if order.known() == Some(0.0) {
        return digamma(x).patch(x.lt(0.0), host::polygamma, [order, x]);
    }
    x.patch(x.literal(Lane::M32, -1), host::polygamma, [order, x])
}

/// From 1 to 3, a polynomial with the factor of the zero there; below, one step of the
/// recurrence; above, the asymptotic series.
fn digamma(x: Value) -> Value {
    let (below, reciprocal) = (x.lt(1.0), 1.0 / x);
    let shifted = x.unless(below, x + 1.0);
    let (high, low) = split(x, 1.4616321449683622, 9.549995429965697e-17);
    let step = x.like(0.0).unless(below, reciprocal);
    let near = (shifted - high - low).mul_sub(DIGAMMA.at(shifted - 1.875), step);
    near.unless(x.gt(3.0), reciprocal.mul_add(DIGAMMA_FAR.at(reciprocal), log(x)))
}
