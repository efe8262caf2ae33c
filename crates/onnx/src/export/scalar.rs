//! Elementwise ops. An op that ONNX Runtime has no kernel for, in the carrier, is computed from a
//! formula in `f64`.

use std::f64::consts::{LN_2, LN_10};

use tensure_ir::DType;
use tensure_ir::op::{Binary, Compare, Elementwise, Unary};

use super::graph::Attribute;
use super::wire::Wire;
use super::{elementary, integer, special};

/// `op` on `args`, the last of which carries `dtype`.
pub(super) fn apply<'g>(op: Elementwise, dtype: DType, args: &[Wire<'g>]) -> Wire<'g> {
    match op {
        Elementwise::Unary(op @ (Unary::Abs | Unary::Neg | Unary::Sign)) if dtype.is_float() => {
            unary(op, args[0])
        }
        Elementwise::Unary(op) => unary(op, args[0]).narrow(dtype),
        Elementwise::Binary(op) => binary(op, dtype, args[0], args[1]),
        Elementwise::Compare(op) => compare(op, args[0], args[1]),
        Elementwise::Select => args[0].select(args[1], args[2]),
        Elementwise::Cast(to) => args[0].convert(dtype, to),
        Elementwise::Bitcast(to) => args[0].reinterpret(dtype, to),
    }
}

pub(super) fn compare<'g>(op: Compare, a: Wire<'g>, b: Wire<'g>) -> Wire<'g> {
    if a.dtype() == DType::Bool {
        return compare(op, a.ordered(), b.ordered());
    }
    match op {
        Compare::Ne if a.id == b.id && a.dtype().is_float() => a.is_nan(),
        Compare::Eq => a.eq(b),
        Compare::Ne => !a.eq(b),
        Compare::Lt => a.lt(b),
        Compare::Le => a.le(b),
        Compare::Gt => a.gt(b),
        Compare::Ge => a.ge(b),
    }
}

fn unary<'g>(op: Unary, x: Wire<'g>) -> Wire<'g> {
    use Unary::*;
    let double = |formula: fn(Wire<'g>) -> Wire<'g>| x.via(DType::F64, formula);
    let single = |name, formula: fn(Wire<'g>) -> Wire<'g>| match x.dtype() {
        DType::F32 => x.unary(name),
        _ => formula(x),
    };
    match op {
        Neg => -x,
        Abs => x.abs(),
        Sign => x.sign(),
        Not => !x,
        Floor => x.floor(),
        Ceil => x.unary("Ceil"),
        Trunc => x.abs().floor() * elementary::unit_sign(x),
        Round => x.round(),
        Sqrt => x.sqrt(),
        Rsqrt => x.sqrt().unary("Reciprocal"),
        Cbrt => double(elementary::cbrt),
        Exp => x.exp(),
        Exp2 => x.graph.number(x.dtype(), 2.0).binary("Pow", x),
        Expm1 => elementary::expm1(x),
        Log => x.log(),
        Log2 => double(|x| elementary::logarithm(x, 2.0, LN_2)),
        Log10 => double(|x| elementary::logarithm(x, 10.0, LN_10)),
        Log1p => elementary::log1p(x),
        Sigmoid => single("Sigmoid", |x| x.min(0.0).exp() / (1.0 + (-x.abs()).exp())),
        Sin => x.sin(),
        Cos => x.cos(),
        Tan => single("Tan", |x| x.sin() / x.cos()),
        Asin => single("Asin", |x| elementary::atan2(x, ((1.0 - x) * (1.0 + x)).sqrt())),
        Acos => single("Acos", |x| elementary::atan2(((1.0 - x) * (1.0 + x)).sqrt(), x)),
        Atan => elementary::atan(x),
        Sinh => single("Sinh", elementary::sinh),
        Cosh => single("Cosh", elementary::cosh),
        Tanh => x.tanh(),
        Asinh => single("Asinh", elementary::asinh),
        Acosh => single("Acosh", elementary::acosh),
        Atanh => single("Atanh", elementary::atanh),
        Erf => single("Erf", special::erf),
        Erfc => special::erfc(x),
        Erfinv => double(special::erfinv),
        Lgamma => double(special::lgamma),
    }
}

pub(super) fn binary<'g>(op: Binary, dtype: DType, a: Wire<'g>, b: Wire<'g>) -> Wire<'g> {
    use Binary::*;
    if !dtype.is_float() {
        return integer::binary(op, dtype, a, b).narrow(dtype);
    }
    let result = match op {
        Max => return a.max(b),
        Min => return a.min(b),
        Add => a + b,
        Sub => a - b,
        Mul => a * b,
        Div => a / b,
        Rem => a.binary_with("Mod", b, [("fmod", Attribute::Int(1))]),
        Pow => a.binary("Pow", b),
        Atan2 => elementary::atan2(a, b),
        Hypot => elementary::hypot(a, b),
        Copysign => a.abs() * elementary::unit_sign(b),
        Polygamma => b.via(DType::F64, |x| special::polygamma(a.cast(DType::F64), x)),
        And | Or | Xor | Shl | Shr => unreachable!("{op} of {dtype}"),
    };
    result.narrow(dtype)
}
