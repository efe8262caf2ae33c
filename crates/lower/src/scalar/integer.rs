//! Integer arithmetic. A type narrower than its lane is kept sign- or zero-extended.

use tensure_ir::{DType, Kind};

use super::cast::integer_to_float;
use super::value::{Value, with_room_to_widen};
use crate::kernel::{Compare, Lane, UnaryOp};

fn is_signed(dtype: DType) -> bool {
    dtype.kind() == Kind::Signed
}

/// Whether the lanes' own, signed, arithmetic misreads the type's upper half.
pub fn fills_lane_unsigned(dtype: DType) -> bool {
    matches!(dtype, DType::U32 | DType::U64)
}

/// Brings a result back into the range of `dtype`.
pub fn wrap(x: Value, dtype: DType) -> Value {
    let bits = i64::from(dtype.bits());
    match x.width() - bits {
        0 => x,
        spare if is_signed(dtype) => (x << spare).shr_signed(spare),
        _ => x & ((1 << bits) - 1),
    }
}

/// Maps the order of `dtype` to that of signed lanes, and back.
fn signed_order(x: Value, dtype: DType) -> Value {
    match x.known_bits() {
        _ if !fills_lane_unsigned(dtype) => x,
        Some(bits) => x.like(bits ^ x.top_bit()),
        None => x ^ x.top_bit(),
    }
}

pub fn compare<'a>(op: Compare, dtype: DType, a: Value<'a>, b: Value<'a>) -> Value<'a> {
    if matches!(op, Compare::Eq | Compare::Ne) {
        return a.compare(op, b);
    }
    signed_order(a, dtype).compare(op, signed_order(b, dtype))
}

pub fn max<'a>(dtype: DType, a: Value<'a>, b: Value<'a>) -> Value<'a> {
    signed_order(signed_order(a, dtype).max(signed_order(b, dtype)), dtype)
}

pub fn min<'a>(dtype: DType, a: Value<'a>, b: Value<'a>) -> Value<'a> {
    signed_order(signed_order(a, dtype).min(signed_order(b, dtype)), dtype)
}

pub fn abs(x: Value, dtype: DType) -> Value {
    if is_signed(dtype) { wrap(x.abs(), dtype) } else { x }
}

pub fn sign(x: Value, dtype: DType) -> Value {
    if is_signed(dtype) { x.max(-1).min(1) } else { x.unless(x.ne(0), 1) }
}

/// A shift count that is safe to use, and a mask of the lanes where the real one is out of range.
fn shift_count(count: Value, dtype: DType) -> (Value, Value) {
    let last = i64::from(dtype.bits()) - 1;
    match count.known_bits() {
        Some(bits) => {
            let beyond = count.literal(count.lane().mask(), -i64::from(bits & !last != 0));
            (count.like(bits & last), beyond)
        }
        None => (count & last, (count & !last).ne(0)),
    }
}

pub fn shl<'a>(dtype: DType, x: Value<'a>, count: Value<'a>) -> Value<'a> {
    let (count, beyond) = shift_count(count, dtype);
    wrap(x << count, dtype).unless(beyond, 0)
}

pub fn shr<'a>(dtype: DType, x: Value<'a>, count: Value<'a>) -> Value<'a> {
    let (count, beyond) = shift_count(count, dtype);
    if is_signed(dtype) {
        x.shr_signed(count.unless(beyond, x.width() - 1))
    } else {
        (x >> count).unless(beyond, 0)
    }
}

/// The exponent of a constant that is a positive power of two.
fn known_log2(x: Value) -> Option<i64> {
    x.known_bits()
        .filter(|&bits| bits > 0 && bits.count_ones() == 1)
        .map(|bits| bits.ilog2().into())
}

/// `result`, or 0 where `divisor` is.
fn unless_by_zero<'a>(result: Value<'a>, divisor: Value<'a>) -> Value<'a> {
    match divisor.known_bits() {
        Some(bits) if bits != 0 => result,
        _ => result.unless(divisor.eq(0), 0),
    }
}

pub fn div<'a>(dtype: DType, a: Value<'a>, b: Value<'a>) -> Value<'a> {
    unless_by_zero(wrap(quotient(dtype, a, b), dtype), b)
}

pub fn rem<'a>(dtype: DType, a: Value<'a>, b: Value<'a>) -> Value<'a> {
    match known_log2(b) {
        Some(shift) if is_signed(dtype) => a - (quotient(dtype, a, b) << shift),
        Some(shift) => a & ((1 << shift) - 1),
        None => unless_by_zero(a - quotient(dtype, a, b) * b, b),
    }
}

/// The truncated quotient, unspecified for a divisor of 0. No vector unit divides integers, so
/// it goes through floats that are wide enough to tell every quotient from the next.
fn quotient<'a>(dtype: DType, a: Value<'a>, b: Value<'a>) -> Value<'a> {
    let in_floats = |a: Value<'a>, b: Value<'a>, lane| {
        let dividend = integer_to_float(a, dtype, lane);
        let divisor = integer_to_float(b, dtype, lane);
        // The excess lifts a whole quotient over any rounding, and no other to the next integer.
        let excess = 1.0 + 0.5f64.powi(dtype.bits() as i32 + 4);
        if b.known_bits().is_some() { dividend * (excess / divisor) } else { dividend / divisor }
    };
    match (known_log2(b), dtype) {
        (Some(0), _) => a,
        (Some(shift), _) if is_signed(dtype) => {
            let toward_zero = a.shr_signed(a.width() - 1) >> (a.width() - shift);
            (a + toward_zero).shr_signed(shift)
        }
        (Some(shift), _) => a >> shift,
        (_, DType::U64) => long_quotient(a, b),
        (_, DType::I64) => {
            let negative = (a ^ b).shr_signed(63);
            (long_quotient(a.abs(), b.abs()) ^ negative) - negative
        }
        (_, DType::I32 | DType::U32) => with_room_to_widen([a, b], |[a, b]| {
            // The low bits of this sum are the quotient, wrapped.
            let whole = in_floats(a, b, Lane::F64).unary(UnaryOp::Trunc) + 1.5 * 2f64.powi(52);
            whole.to_bits().convert(Lane::I32)
        }),
        _ => in_floats(a, b, Lane::F32).convert(Lane::I32),
    }
}

/// Divides 64-bit unsigned integers by two estimates, each of which falls short, and a last step.
fn long_quotient<'a>(a: Value<'a>, b: Value<'a>) -> Value<'a> {
    let float = |x| integer_to_float(x, DType::U64, Lane::F64);
    let reciprocal = (1.0 - 0.5f64.powi(50)) / float(b);
    let coarse = ((a >> 1).convert(Lane::F64) * reciprocal).convert(Lane::I64) << 1;
    let rest = a - coarse * b;
    let fine = (float(rest) * reciprocal).convert(Lane::I64);
    let quotient = coarse + fine;
    quotient.unless(compare(Compare::Ge, DType::U64, rest - fine * b, b), quotient + 1)
}

pub fn pow<'a>(dtype: DType, base: Value<'a>, exponent: Value<'a>) -> Value<'a> {
    if let Some(exponent) = exponent.known_bits().filter(|&bits| bits >= 0) {
        let power = if exponent == 0 { base.like(1) } else { repeated_product(base, exponent) };
        return wrap(power, dtype);
    }
    let low_bits = i64::from(dtype.bits()) / 2;
    let (mut power, mut square) = (base.like(1), base);
    for bit in 0..low_bits {
        power = power.unless((exponent & 1 << bit).ne(0), power * square);
        square = square * square;
    }
    // By now the square is 0 for an even base. For an odd one it is 1 + d, where d² wraps to 0,
    // so its nth power is 1 + n d.
    let high = exponent >> low_bits;
    let rest = (high * (square - 1) + 1).unless((base & 1).eq(0) & high.ne(0), 0);
    let power = wrap(power * rest, dtype);
    if is_signed(dtype) { power.unless(exponent.lt(0) & base.abs().ne(1), 0) } else { power }
}

/// `base` to a positive power, by squaring.
fn repeated_product(base: Value, exponent: i64) -> Value {
    (0..exponent.ilog2()).rev().fold(base, |power, bit| {
        if exponent >> bit & 1 == 1 { power * power * base } else { power * power }
    })
}
