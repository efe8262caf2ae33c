//! The ops on `bool` and the integers. Where `arith` leaves a case undefined, such as a division by
//! zero or a shift past the width, the op never sees it.

use tensure_ir::op::{Binary, Compare, Unary};
use tensure_ir::{DType, Kind};

use crate::print::var::Var;

/// Only `i4` is narrower than its register.
pub fn wrap(dtype: DType, x: Var) -> Var {
    if dtype == DType::I4 { (x << 4).binary("arith.shrsi", 4) } else { x }
}

pub fn unary(op: Unary, dtype: DType, x: Var) -> Var {
    use Unary::*;
    let is_signed = dtype.kind() == Kind::Signed;
    match op {
        Neg => wrap(dtype, -x),
        Abs if is_signed => wrap(dtype, x.max(-x)),
        Abs => x,
        Sign if is_signed => x.max(-1).min(1),
        Sign => x.binary("arith.minui", 1),
        Not => !x,
        Floor | Ceil | Trunc | Round | Sqrt | Rsqrt | Cbrt | Exp | Exp2 | Expm1 | Log | Log2
        | Log10 | Log1p | Sigmoid | Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Tanh
        | Asinh | Acosh | Atanh | Erf | Erfc | Erfinv | Lgamma => unreachable!("{op} of {dtype}"),
    }
}

pub fn binary<'w>(op: Binary, dtype: DType, a: Var<'w>, b: Var<'w>) -> Var<'w> {
    use Binary::*;
    let (is_signed, bits) = (dtype.kind() == Kind::Signed, i64::from(dtype.bits()));
    let is_far = || b.compare(Compare::Ge, bits, false);
    let count = || b.binary("arith.minui", bits - 1);
    let divisor = || b.unless(if is_signed { b.eq(0) | b.eq(-1) } else { b.eq(0) }, 1);
    match op {
        Add => wrap(dtype, a + b),
        Sub => wrap(dtype, a - b),
        Mul => wrap(dtype, a * b),
        Div if is_signed => wrap(dtype, (a / divisor()).unless(b.eq(-1), -a).unless(b.eq(0), 0)),
        Div => a.binary("arith.divui", divisor()).unless(b.eq(0), 0),
        Rem if is_signed => a % divisor(),
        Rem => a.binary("arith.remui", divisor()),
        Pow if is_signed => wrap(dtype, power(a, b).unless(b.lt(0) & a.ne(1) & a.ne(-1), 0)),
        Pow => power(a, b),
        Max if dtype == DType::Bool => a | b,
        Min if dtype == DType::Bool => a & b,
        Max => a.binary(if is_signed { "arith.maxsi" } else { "arith.maxui" }, b),
        Min => a.binary(if is_signed { "arith.minsi" } else { "arith.minui" }, b),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl => wrap(dtype, (a << count()).unless(is_far(), 0)),
        Shr if is_signed => a.binary("arith.shrsi", count()),
        Shr => (a >> count()).unless(is_far(), 0),
        Atan2 | Hypot | Copysign | Polygamma => unreachable!("{op} of {dtype}"),
    }
}

/// By repeated squaring, with the exponent unsigned.
fn power<'w>(base: Var<'w>, exponent: Var<'w>) -> Var<'w> {
    let [power, ..] = base.w.iterate(
        [base.like(1), base, exponent],
        |[.., bits]| bits.ne(0),
        |[power, square, bits]| {
            [power.unless((bits & 1).ne(0), power * square), square * square, bits >> 1]
        },
    );
    power
}
