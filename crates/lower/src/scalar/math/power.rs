//! Powers and roots. A result that the dtype can hold is exact.

use super::coefficients::{CBRT, EXPM1};
use super::exponential::{exp2, limit, reduce_pair};
use super::logarithm::Parts;
use super::{Pair, Whole, odd};
use crate::kernel::UnaryOp;
use crate::scalar::value::Value;

/// Up to this constant whole exponent, multiplying is faster than a logarithm.
const MULTIPLIED: f64 = 64.0;

pub fn pow<'a>(x: Value<'a>, y: Value<'a>) -> Value<'a> {
    if let Some(power) = y.known().and_then(|y| to_known_power(x, y)) {
        return power;
    }
    match x.known() {
        Some(2.0) => exp2(y),
        Some(base) if base > 0.0 && base != 1.0 && base.is_finite() => {
            exp_of_product(Parts::of(x).extended_log(), y)
        }
        _ => general_pow(x, y),
    }
}

fn general_pow<'a>(x: Value<'a>, y: Value<'a>) -> Value<'a> {
    let a = x.abs();
    let finite = a.lt(f64::INFINITY);
    let log = Parts::of(a).extended_log();
    let high = a.unless(finite, log.high).unless(a.eq(0.0), f64::NEG_INFINITY);
    let magnitude = exp_of_product(Pair { high, ..log }, y);

    let is_whole = |y: Value<'a>| y.unary(UnaryOp::Trunc).eq(y);
    let odd_sign = y.like(0.0).unless(is_whole(y).and_not(is_whole(y * 0.5)), -0.0);
    let power = magnitude.unless(y.eq(0.0) | a.eq(1.0), 1.0) | x & odd_sign;
    power.unless((x.lt(0.0) & finite).and_not(is_whole(y)), f64::NAN)
}

/// `exp(log y)`. All errors before the last rounding come to well under half a unit.
fn exp_of_product<'a>(log: Pair<'a>, y: Value<'a>) -> Value<'a> {
    let (product, limit) = (log.scaled(y), limit(y));
    let high = product.high.at_least(-limit).at_most(limit);
    let low = product.low.unless(high.ne(product.high), 0.0);
    let (scale, r) = reduce_pair(Pair { high, low });
    let (head, rounded) = (Pair::sum(y.like(1.0), r.high), r.high + r.low);
    let rest = (rounded * rounded).mul_add(EXPM1.at(rounded), r.low + head.low);
    scale.apply(head.high + rest)
}

fn to_known_power(x: Value, y: f64) -> Option<Value> {
    // Unlike `sqrt`, `pow` takes -0 and -∞ for their magnitudes.
    let base = || (x + 0.0).unless(x.eq(f64::NEG_INFINITY), f64::INFINITY);
    let (square, reciprocal) = (|| x * x, || 1.0 / x);
    // Few enough roundings need no compensation. A reciprocal comes first, lest a power overflow
    // whose reciprocal is subnormal.
    Some(match y {
        0.0 => x.like(1.0),
        1.0 => x,
        2.0 => square(),
        3.0 => square() * x,
        4.0 => square() * square(),
        -1.0 => reciprocal(),
        -2.0 => reciprocal() * reciprocal(),
        0.5 => base().sqrt(),
        1.5 => base().sqrt() * base(),
        2.5 => base().sqrt() * square(),
        -0.5 => 1.0 / base().sqrt(),
        -1.5 => 1.0 / base().sqrt() / base(),
        _ if y.fract() == 0.0 && y.abs() <= MULTIPLIED => whole_power(x, y as i32),
        _ => return None,
    })
}

/// Squares and multiplies, carrying the rounding errors along.
fn whole_power(x: Value, exponent: i32) -> Value {
    let high = if exponent < 0 { 1.0 / x } else { x };
    let low = (exponent < 0).then(|| x.like(1.0).sub_mul(x, high) * high);
    let count = exponent.unsigned_abs();
    let mut power = low.map(|low| Pair { high, low });
    for bit in (0..count.ilog2()).rev() {
        let square = power.map_or_else(|| Pair::product(high, high), |power| power.times(power));
        power = Some(match (count >> bit & 1, low) {
            (0, _) => square,
            (_, None) => square.scaled(high),
            (_, Some(low)) => square.times(Pair { high, low }),
        });
    }
    // Beside a zero or an infinity, the correction means nothing.
    power.map_or(x, |Pair { high, low }| high.unless(low.abs().lt(high.abs()), high + low))
}

pub fn cbrt(x: Value) -> Value {
    let a = x.abs();
    let parts = Parts::of(a);
    let third = Whole::exponent(parts.k, 1.0 / 3.0, 0);
    let left_over = Whole::exponent(parts.k.sub_mul(third.value(), 3.0), 1.0, 0);
    let m = parts.m * left_over.power();
    // Each of Halley's steps triples the correct digits.
    let root = (0..x.by_width(1, 2)).fold(CBRT.at(m), |y, _| {
        let excess = (y * y).mul_sub(y, m);
        y.sub_mul(y, excess / excess.mul_add(2.0, m * 3.0))
    });
    x.unless(a.gt(0.0) & a.lt(f64::INFINITY), odd(root * third.power(), x))
}

pub fn hypot<'a>(x: Value<'a>, y: Value<'a>) -> Value<'a> {
    let (a, b) = (x.abs(), y.abs());
    // Scales the greater to near 1, by a power of two whose reciprocal is normal too.
    let bound = 2f64.powi(x.by_width(126, 1022));
    let binade = a.max(b).max(bound.recip()).min(bound) & f64::INFINITY;
    let bits = binade.to_bits();
    let inverse = (bits.like(2 * x.pattern(1.0)) - bits).to_float();
    let (u, v) = (a * inverse, b * inverse);
    let length = u.mul_add(u, v * v).sqrt() * binade;
    length.unless(a.eq(f64::INFINITY) | b.eq(f64::INFINITY), f64::INFINITY)
}
