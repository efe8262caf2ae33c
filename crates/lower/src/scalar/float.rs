//! The float ops that have one right answer, on `F32` or `F64` lanes.

use super::host;
use super::value::Value;
use crate::kernel::UnaryOp;

pub fn sign(x: Value) -> Value {
    // Adding 0 keeps NaN, and makes either zero positive.
    (x + 0.0).unless(x.abs().gt(0.0), x.sign_bit() | 1.0)
}

pub fn copysign<'a>(magnitude: Value<'a>, sign: Value<'a>) -> Value<'a> {
    magnitude.abs() | sign.sign_bit()
}

pub fn div<'a>(a: Value<'a>, b: Value<'a>) -> Value<'a> {
    let has_exact_reciprocal = |divisor: &f64| {
        let normal = a.by_width((divisor.recip() as f32).is_normal(), divisor.recip().is_normal());
        normal && divisor.is_normal() && divisor.to_bits() << 12 == 0
    };
    match b.known().filter(has_exact_reciprocal) {
        Some(divisor) => a * divisor.recip(),
        None => a / b,
    }
}

pub fn rem<'a>(a: Value<'a>, b: Value<'a>) -> Value<'a> {
    let (dividend, divisor) = (a.abs(), b.abs());
    // While whole numbers are exact, the quotient is right or one too large, and the rest exact.
    let quotient = div(dividend, b).abs().unary(UnaryOp::Trunc);
    let rest = dividend.sub_mul(quotient, divisor);
    let rest = rest.unless(rest.lt(0.0), rest + divisor) | a.sign_bit();
    let rare = quotient.ge(2f64.powi(a.by_width(24, 53))) | divisor.eq(f64::INFINITY);
    rest.patch(rare, host::rem, [a, b])
}

/// The operand that is a constant other than NaN, if one is, and the other operand.
fn known_bound<'a>(a: Value<'a>, b: Value<'a>) -> Option<(f64, Value<'a>)> {
    let known = |bound: Value, x| Some((bound.known().filter(|bound| !bound.is_nan())?, x));
    known(b, a).or_else(|| known(a, b))
}

/// In a reduction, pass the accumulator as `a`: it has the shorter path to the result.
pub fn max<'a>(a: Value<'a>, b: Value<'a>) -> Value<'a> {
    match known_bound(a, b) {
        Some((bound, x)) if bound.to_bits() == 0 => x.at_least(0.0) + 0.0,
        Some((bound, x)) => x.at_least(bound),
        // The instruction overlooks a NaN in `b`, and +0 in `b` against -0. The addend is NaN or
        // a zero of `b`'s sign, which mends both and changes nothing else.
        None => a.at_least(b) + b.at_most(0.0).at_least(-0.0),
    }
}

pub fn min<'a>(a: Value<'a>, b: Value<'a>) -> Value<'a> {
    match known_bound(a, b) {
        Some((bound, x)) if bound.to_bits() != (-0.0f64).to_bits() => x.at_most(bound),
        // The two orders differ only on NaN and on zeros, where the union of bits is the answer.
        _ => a.min(b) | b.min(a),
    }
}
