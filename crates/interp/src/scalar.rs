//! The meaning of each elementwise op. Integers compute exactly and wrap. Floats compute in `f64`
//! and round to their dtype; for the basic operations that equals rounding once.

use tensure_ir::op::{Binary, Elementwise, Unary};
use tensure_ir::{DType, Result, Scalar};
use tensure_runtime::Tensor;

use crate::special;

/// Applies `op` to one element of each operand.
///
/// # Panics
/// If the operands are not well typed for the op.
pub fn elementwise(op: Elementwise, args: &[Scalar]) -> Scalar {
    let x = args[0];
    match op {
        Elementwise::Unary(op) => match x.to_int() {
            Some(value) => integer_unary(op, x.dtype(), value),
            None => Scalar::from_f64(x.dtype(), float_unary(op, x.dtype())(x.to_f64())),
        },
        Elementwise::Binary(op) => binary(op, x, args[1]),
        Elementwise::Compare(op) => {
            let holds = match x.to_int().zip(args[1].to_int()) {
                Some((a, b)) => op.holds(a, b),
                None => op.holds(x.to_f64(), args[1].to_f64()),
            };
            Scalar::from_bits(DType::Bool, holds.into())
        }
        Elementwise::Select => args[if x.bits() != 0 { 1 } else { 2 }],
        Elementwise::Cast(dtype) => x.cast(dtype),
        Elementwise::Bitcast(dtype) => Scalar::from_bits(dtype, x.bits()),
    }
}

/// Applies `op` throughout tensors of one shape.
pub(crate) fn map(op: Elementwise, args: &[Tensor]) -> Result<Tensor> {
    let (first, last) = (&args[0], &args[args.len() - 1]);
    let dtype = op.result(last.dtype()).expect("the op admits its operands");
    match (op, dtype) {
        (Elementwise::Unary(op), DType::F32 | DType::F64) => {
            let function = float_unary(op, dtype);
            map_floats(first, first, |x, _| function(x))
        }
        (Elementwise::Binary(op), DType::F32 | DType::F64) => {
            map_floats(first, last, float_binary(op))
        }
        _ => {
            let results = (0..first.len()).map(|position| {
                let mut operands = [first.get(position); 3];
                (1..args.len()).for_each(|i| operands[i] = args[i].get(position));
                elementwise(op, &operands[..args.len()])
            });
            Tensor::from_scalars(dtype, first.shape(), results)
        }
    }
}

/// The common dtypes skip the trip through [`Scalar`], which costs more than their arithmetic.
fn map_floats(a: &Tensor, b: &Tensor, function: impl Fn(f64, f64) -> f64) -> Result<Tensor> {
    let mut result = Tensor::zeros(a.dtype(), a.shape())?;
    if a.dtype() == DType::F32 {
        let (a, b, y) = (a.as_slice::<f32>(), b.as_slice::<f32>(), result.make_mut::<f32>()?);
        (0..y.len()).for_each(|i| y[i] = function(a[i].into(), b[i].into()) as f32);
    } else {
        let (a, b, y) = (a.as_slice(), b.as_slice(), result.make_mut()?);
        (0..y.len()).for_each(|i| y[i] = function(a[i], b[i]));
    }
    Ok(result)
}

pub(crate) fn binary(op: Binary, a: Scalar, b: Scalar) -> Scalar {
    let dtype = a.dtype();
    match a.to_int().zip(b.to_int()) {
        Some((a, b)) => Scalar::from_int(dtype, integer_binary(op, dtype, a, b)),
        None => Scalar::from_f64(dtype, float_binary(op)(a.to_f64(), b.to_f64())),
    }
}

fn integer_unary(op: Unary, dtype: DType, x: i128) -> Scalar {
    use Unary::*;
    let value = match op {
        Neg => -x,
        Abs => x.abs(),
        Sign => x.signum(),
        Not if dtype == DType::Bool => 1 - x,
        Not => !x,
        Floor | Ceil | Trunc | Round | Sqrt | Rsqrt | Cbrt | Exp | Exp2 | Expm1 | Log | Log2
        | Log10 | Log1p | Sigmoid | Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Tanh
        | Asinh | Acosh | Atanh | Erf | Erfc | Erfinv | Lgamma => unreachable!("{op} of {dtype}"),
    };
    Scalar::from_int(dtype, value)
}

fn integer_binary(op: Binary, dtype: DType, a: i128, b: i128) -> i128 {
    use Binary::*;
    // Shifting by the whole width shifts every bit out.
    let count = || u32::try_from(b).map_or(dtype.bits(), |count| count.min(dtype.bits()));
    match op {
        Add => a + b,
        Sub => a - b,
        Mul => a.wrapping_mul(b),
        Div => a.checked_div(b).unwrap_or(0),
        Rem => a.checked_rem(b).unwrap_or(0),
        Pow if b < 0 && a.abs() != 1 => 0,
        Pow => (0..64).rev().fold(1_i128, |power, bit| {
            power.wrapping_mul(power).wrapping_mul(if b.abs() >> bit & 1 == 1 { a } else { 1 })
        }),
        Max => a.max(b),
        Min => a.min(b),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl => a << count(),
        Shr => a >> count(),
        Atan2 | Hypot | Copysign | Polygamma => unreachable!("{op} of {dtype}"),
    }
}

fn float_unary(op: Unary, dtype: DType) -> fn(f64) -> f64 {
    use Unary::*;
    match op {
        Neg => |x| -x,
        Abs => f64::abs,
        Sign => |x| if x == 0.0 { 0.0 } else { x.signum() },
        Floor => f64::floor,
        Ceil => f64::ceil,
        Trunc => f64::trunc,
        Round => f64::round_ties_even,
        Sqrt => f64::sqrt,
        Rsqrt if dtype == DType::F64 => |x| 1.0 / x.sqrt(),
        Rsqrt => |x| f64::from(1.0 / (x as f32).sqrt()),
        Cbrt => libm::cbrt,
        Exp => libm::exp,
        Exp2 => libm::exp2,
        Expm1 => libm::expm1,
        Log => libm::log,
        Log2 => libm::log2,
        Log10 => libm::log10,
        Log1p => libm::log1p,
        Sigmoid => |x| libm::exp(x.min(0.0)) / (1.0 + libm::exp(-x.abs())),
        Sin => libm::sin,
        Cos => libm::cos,
        Tan => libm::tan,
        Asin => libm::asin,
        Acos => libm::acos,
        Atan => libm::atan,
        Sinh => libm::sinh,
        Cosh => libm::cosh,
        Tanh => libm::tanh,
        Asinh => libm::asinh,
        // libm's formula cancels to a finite value for some negative arguments.
        Acosh => |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) },
        Atanh => libm::atanh,
        Erf => libm::erf,
        Erfc => libm::erfc,
        Erfinv => special::erfinv,
        Lgamma => libm::lgamma,
        Not => unreachable!("{op} of {dtype}"),
    }
}

fn float_binary(op: Binary) -> fn(f64, f64) -> f64 {
    use Binary::*;
    match op {
        Add => |a, b| a + b,
        Sub => |a, b| a - b,
        Mul => |a, b| a * b,
        Div => |a, b| a / b,
        Rem => libm::fmod,
        Pow => libm::pow,
        Max => maximum,
        Min => |a, b| -maximum(-a, -b),
        Atan2 => libm::atan2,
        Hypot => libm::hypot,
        Copysign => f64::copysign,
        Polygamma => special::polygamma,
        And | Or | Xor | Shl | Shr => unreachable!("{op} of floats"),
    }
}

fn maximum(a: f64, b: f64) -> f64 {
    if a.is_nan() || (!b.is_nan() && a.total_cmp(&b).is_gt()) { a } else { b }
}
