//! Every elementwise op, for every dtype that admits it, as straight-line kernel expressions.
//!
//! Values are in *register form*: `bool` is a mask of either width, an integer of up to 32 bits
//! is extended to `I32`, and a narrow float is the `F32` of the same value. A lane's result
//! depends on that lane's operands alone, whatever the number of lanes, and nothing traps.

mod boolean;
mod cast;
mod cost;
mod float;
mod host;
mod integer;
mod math;
mod narrow;
mod value;

pub use cost::cost;
use tensure_ir::op::{Binary, Elementwise, Unary};
use tensure_ir::{DType, Kind, Scalar};

use self::integer::wrap;
use self::math::{exponential, logarithm, power, special, trigonometric};
use self::narrow::Format;
use self::value::{Value, emit};
use crate::kernel::{Builder, Lane, UnaryOp, Var};

/// The lane of a dtype's register form.
pub fn lane(dtype: DType) -> Lane {
    match (dtype.kind(), dtype.bits()) {
        (Kind::Bool, _) => Lane::M32,
        (Kind::Float, 64) => Lane::F64,
        (Kind::Float, _) => Lane::F32,
        (Kind::Signed | Kind::Unsigned, 64) => Lane::I64,
        (Kind::Signed | Kind::Unsigned, _) => Lane::I32,
    }
}

/// The lane that loads and stores of a dtype use.
pub fn stored_lane(dtype: DType) -> Lane {
    if dtype.bytes() < 4 { Lane::I32 } else { lane(dtype) }
}

/// Brings what was loaded into register form.
pub fn decode(b: &mut Builder, dtype: DType, raw: Var) -> Var {
    emit(b, &[raw], |raw| decoded(raw[0], dtype))
}

/// Turns register form into what is stored.
pub fn encode(b: &mut Builder, dtype: DType, x: Var) -> Var {
    emit(b, &[x], |x| encoded(x[0], dtype))
}

fn decoded(raw: Value, dtype: DType) -> Value {
    match dtype.kind() {
        Kind::Bool => raw.ne(0),
        Kind::Signed => wrap(raw, dtype),
        Kind::Unsigned => raw,
        Kind::Float => Format::of(dtype).map_or(raw, |format| format.decode(raw)),
    }
}

fn encoded(x: Value, dtype: DType) -> Value {
    match dtype {
        DType::Bool => cast::cast(x, dtype, DType::U8),
        DType::I4 => x & 0xf,
        _ => Format::of(dtype).map_or(x, |format| format.encode(x)),
    }
}

/// One lane, in register form.
pub fn constant(b: &mut Builder, value: Scalar) -> Var {
    let (dtype, lane) = (value.dtype(), lane(value.dtype()));
    match (value.to_int(), Format::of(dtype)) {
        (Some(truth), _) if dtype == DType::Bool => b.bits(lane, -truth as u64),
        (Some(integer), _) => b.bits(lane, integer as u64),
        (None, Some(_)) if value.to_f64().is_nan() => {
            let raw = b.bits(Lane::I32, value.bits());
            decode(b, dtype, raw)
        }
        (None, Some(_)) => b.float(lane, value.to_f64()),
        (None, None) => b.bits(lane, value.bits()),
    }
}

/// Applies `op` to operands in register form. `dtype` is that of the last, and `op` admits it.
///
/// Each operand has one lane, or a number at which the widest operand or result fits a register.
/// The result may have one lane where constant operands decide it.
pub fn apply(b: &mut Builder, op: Elementwise, dtype: DType, args: &[Var]) -> Var {
    debug_assert!(op.result(dtype).is_some() && args.len() == op.arity());
    emit(b, args, |args| match op {
        Elementwise::Unary(op) => unary(op, dtype, args[0]),
        Elementwise::Binary(op) => binary(op, dtype, args[0], args[1]),
        Elementwise::Compare(op) => match dtype.kind() {
            Kind::Bool => boolean::compare(op, args[0], args[1]),
            Kind::Signed | Kind::Unsigned => integer::compare(op, dtype, args[0], args[1]),
            Kind::Float => args[0].compare(op, args[1]),
        },
        Elementwise::Select => args[2].unless(args[0], args[1]),
        Elementwise::Cast(to) => cast::cast(args[0], dtype, to),
        Elementwise::Bitcast(to) => bitcast(args[0], dtype, to),
    })
}

fn bitcast(x: Value, from: DType, to: DType) -> Value {
    let raw = encoded(x, from).to_bits();
    match (stored_lane(to).is_float(), to.kind()) {
        (true, _) => raw.to_float(),
        // A store would have cut off the extended sign.
        (_, Kind::Unsigned) => wrap(raw, to),
        _ => decoded(raw, to),
    }
}

/// Brings the result of an instruction, on operands of `dtype`, back into that dtype.
fn fit(x: Value, dtype: DType) -> Value {
    match dtype.kind() {
        Kind::Bool => x,
        Kind::Signed | Kind::Unsigned => wrap(x, dtype),
        Kind::Float => Format::of(dtype).map_or(x, |format| format.round(x)),
    }
}

fn unary(op: Unary, dtype: DType, x: Value) -> Value {
    let is_float = dtype.is_float();
    let round = |result| narrow::round(result, dtype);
    match op {
        Unary::Neg if is_float => -x,
        Unary::Neg => wrap(-x, dtype),
        Unary::Abs if is_float => x.abs(),
        Unary::Abs => integer::abs(x, dtype),
        Unary::Sign if is_float => float::sign(x),
        Unary::Sign => integer::sign(x, dtype),
        Unary::Not if dtype.kind() == Kind::Unsigned => wrap(!x, dtype),
        Unary::Not => !x,
        Unary::Floor => x.unary(UnaryOp::Floor),
        Unary::Ceil => x.unary(UnaryOp::Ceil),
        Unary::Trunc => x.unary(UnaryOp::Trunc),
        Unary::Round => x.unary(UnaryOp::Round),
        Unary::Sqrt => fit(x.sqrt(), dtype),
        Unary::Rsqrt => fit(1.0 / x.sqrt(), dtype),
        Unary::Cbrt => round(power::cbrt(x)),
        Unary::Exp => round(exponential::exp(x)),
        Unary::Exp2 => round(exponential::exp2(x)),
        Unary::Expm1 => round(exponential::expm1(x)),
        Unary::Log => round(logarithm::log(x)),
        Unary::Log2 => round(logarithm::log2(x)),
        Unary::Log10 => round(logarithm::log10(x)),
        Unary::Log1p => round(logarithm::log1p(x)),
        Unary::Sigmoid => round(exponential::sigmoid(x)),
        Unary::Sin => round(trigonometric::sin(x)),
        Unary::Cos => round(trigonometric::cos(x)),
        Unary::Tan => round(trigonometric::tan(x)),
        Unary::Asin => round(trigonometric::asin(x)),
        Unary::Acos => round(trigonometric::acos(x)),
        Unary::Atan => round(trigonometric::atan(x)),
        Unary::Sinh => round(exponential::sinh(x)),
        Unary::Cosh => round(exponential::cosh(x)),
        Unary::Tanh => round(exponential::tanh(x)),
        Unary::Asinh => round(logarithm::asinh(x)),
        Unary::Acosh => round(logarithm::acosh(x)),
        Unary::Atanh => round(logarithm::atanh(x)),
        Unary::Erf => round(special::erf(x)),
        Unary::Erfc => round(special::erfc(x)),
        Unary::Erfinv => round(special::erfinv(x)),
        Unary::Lgamma => round(special::lgamma(x)),
    }
}

fn binary<'a>(op: Binary, dtype: DType, a: Value<'a>, b: Value<'a>) -> Value<'a> {
    let (is_float, is_bool) = (dtype.is_float(), dtype == DType::Bool);
    let round = |result| narrow::round(result, dtype);
    match op {
        Binary::Add => fit(a + b, dtype),
        Binary::Sub => fit(a - b, dtype),
        Binary::Mul => fit(a * b, dtype),
        Binary::Div if is_float => fit(float::div(a, b), dtype),
        Binary::Div => integer::div(dtype, a, b),
        Binary::Rem if is_float => float::rem(a, b),
        Binary::Rem => integer::rem(dtype, a, b),
        Binary::Pow if is_float => round(power::pow(a, b)),
        Binary::Pow => integer::pow(dtype, a, b),
        Binary::Max if is_float => float::max(a, b),
        Binary::Max if is_bool => a | b,
        Binary::Max => integer::max(dtype, a, b),
        Binary::Min if is_float => float::min(a, b),
        Binary::Min if is_bool => a & b,
        Binary::Min => integer::min(dtype, a, b),
        Binary::Atan2 => round(trigonometric::atan2(a, b)),
        Binary::Hypot => round(power::hypot(a, b)),
        Binary::Copysign => float::copysign(a, b),
        Binary::Polygamma => round(special::polygamma(a, b)),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => integer::shl(dtype, a, b),
        Binary::Shr => integer::shr(dtype, a, b),
    }
}
