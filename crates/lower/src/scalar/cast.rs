//! Conversions between dtypes in register form, as [`tensure_ir::Scalar::cast`] defines them.

use tensure_ir::{DType, Kind};

use super::integer::{fills_lane_unsigned, wrap};
use super::value::Value;
use super::{lane, narrow};
use crate::kernel::Lane;

pub fn cast(x: Value, from: DType, to: DType) -> Value {
    let rounded = |x| narrow::round(x, to);
    match (from.kind(), to.kind()) {
        _ if from == to => x,
        (_, Kind::Bool) => x.ne(0),
        (Kind::Bool, _) => {
            let zero = x.literal(lane(to), 0);
            if to.is_float() { zero.unless(x, 1.0) } else { zero.unless(x, 1) }
        }
        (Kind::Float, Kind::Float) => rounded(x.convert(lane(to))),
        (Kind::Float, _) => saturate(x, to),
        (_, Kind::Float) => rounded(integer_to_float(x, from, lane(to))),
        _ => resize(x, from, to),
    }
}

fn resize(x: Value, from: DType, to: DType) -> Value {
    let x = x.convert(lane(to));
    let fits =
        from.bits() < to.bits() && (from.kind(), to.kind()) != (Kind::Signed, Kind::Unsigned);
    match from {
        DType::U32 if to.bits() == 64 => x & 0xffff_ffff,
        _ if fits => x,
        _ => wrap(x, to),
    }
}

/// Rounds to nearest-even, once.
pub fn integer_to_float(x: Value, from: DType, to: Lane) -> Value {
    match (from, to) {
        (DType::U32, Lane::F32) => (x >> 16).convert(to).mul_add(65536.0, (x & 0xffff).convert(to)),
        (DType::U32, _) => (x ^ x.top_bit()).convert(to) + 2f64.powi(31),
        (DType::U64, Lane::F32) => {
            // Halving keeps the lost bit as a sticky one, so that ties break as they would have.
            let large = x.lt(0);
            let y = x.unless(large, x >> 1 | x & 1).convert(to);
            y.unless(large, y + y)
        }
        (DType::U64, _) => {
            // Each half becomes the mantissa of a float, exactly.
            let (high, low) = (2f64.powi(84), 2f64.powi(52));
            (((x >> 32).to_float() | high) - (high + low)) + ((x & 0xffff_ffff).to_float() | low)
        }
        _ => x.convert(to),
    }
}

/// Truncates and saturates; NaN gives 0.
fn saturate(x: Value, to: DType) -> Value {
    let (least, greatest) = to.integer_range().expect("the target is an integer type");
    let limit = (greatest + 1) as f64;
    // `max` turns NaN into its bound, which is right if that is 0.
    let x = if least == 0 { x } else { x.unless(x.is_nan(), 0.0) }.max(least as f64);
    if to.bits() < 32 {
        return x.min(greatest as f64).convert(lane(to));
    }
    let truncated = if fills_lane_unsigned(to) {
        let large = x.ge(limit / 2.0);
        let low = x.unless(large, x - limit / 2.0).convert(lane(to));
        low.unless(large, low | low.top_bit())
    } else {
        x.convert(lane(to))
    };
    truncated.unless(x.ge(limit), greatest as i64)
}
