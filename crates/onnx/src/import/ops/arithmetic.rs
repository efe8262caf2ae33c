//! Elementwise arithmetic, logic and casts.

use tensure_ir::composite::Array;
use tensure_ir::op::{Binary, Compare, Unary};
use tensure_ir::{DType, Result, Scalar, error};

use super::{logits, rules};
use crate::import::known::Known;
use crate::import::node::{Node, alike, call};

rules! {
    Abs(_, x) => x.abs();
    Neg(_, x) => -x;
    Sign(_, x) => unary(x, Unary::Sign);
    Floor(_, x) => unary(x, Unary::Floor);
    Ceil(_, x) => unary(x, Unary::Ceil);
    Round(_, x) => unary(x, Unary::Round);
    Reciprocal(_, x) => 1.0 / x;
    Sqrt(_, x) => unary(x, Unary::Sqrt);
    Exp(_, x) => unary(x, Unary::Exp);
    Expm1(_, x) => unary(x, Unary::Expm1);
    Log(_, x) => logits::spelled_out(x)?.map_or_else(|| unary(x, Unary::Log), Ok);
    Log1p(_, x) => unary(x, Unary::Log1p);
    Erf(_, x) => unary(x, Unary::Erf);
    Sin(_, x) => unary(x, Unary::Sin);
    Cos(_, x) => unary(x, Unary::Cos);
    Tan(_, x) => unary(x, Unary::Tan);
    Asin(_, x) => unary(x, Unary::Asin);
    Acos(_, x) => unary(x, Unary::Acos);
    Atan(_, x) => unary(x, Unary::Atan);
    Sinh(_, x) => unary(x, Unary::Sinh);
    Cosh(_, x) => unary(x, Unary::Cosh);
    Tanh(_, x) => unary(x, Unary::Tanh);
    Asinh(_, x) => unary(x, Unary::Asinh);
    Acosh(_, x) => unary(x, Unary::Acosh);
    Atanh(_, x) => unary(x, Unary::Atanh);

    Add(_, a, b) => binary(a, Binary::Add, b);
    Sub(_, a, b) => binary(a, Binary::Sub, b);
    Mul(_, a, b) => binary(a, Binary::Mul, b);
    Div(_, a, b) => binary(a, Binary::Div, b);
    Mod(n, a, b) => modulo(n, a, b);
    Pow(n, a, b) => power(n, a, b);
    Max(n) => variadic(n, Binary::Max);
    Min(n) => variadic(n, Binary::Min);
    Sum(n) => variadic(n, Binary::Add);
    Mean(n) => variadic(n, Binary::Add)? / n.items.len() as i64;
    Clip(n, x) => clip(n, x);

    Equal(_, a, b) => compare(a, Compare::Eq, b);
    Less(_, a, b) => compare(a, Compare::Lt, b);
    LessOrEqual(_, a, b) => compare(a, Compare::Le, b);
    Greater(_, a, b) => compare(a, Compare::Gt, b);
    GreaterOrEqual(_, a, b) => compare(a, Compare::Ge, b);
    IsNaN(_, x) => x.is_nan();
    IsInf(n, x) => match (n.or("detect_negative", true)?, n.or("detect_positive", true)?) {
        (true, true) => call!(n, "isinf", x),
        (true, false) => call!(n, "isneginf", x),
        (false, true) => call!(n, "isposinf", x),
        (false, false) => n.scope.full(DType::Bool, &x.shape(), 0.0),
    };
    Where(_, condition, a, b) => alike(a, b).and_then(|()| condition.select(a, b));

    Not(_, x) => !x;
    And(_, a, b) => binary(a, Binary::And, b);
    Or(_, a, b) => binary(a, Binary::Or, b);
    Xor(_, a, b) => binary(a, Binary::Xor, b);
    BitwiseNot(_, x) => !x;
    BitwiseAnd(_, a, b) => binary(a, Binary::And, b);
    BitwiseOr(_, a, b) => binary(a, Binary::Or, b);
    BitwiseXor(_, a, b) => binary(a, Binary::Xor, b);
    BitShift(n, a, b) => match n.required::<&str>("direction").and(n.choice("direction", &["LEFT", "RIGHT"]))? {
        "LEFT" => binary(a, Binary::Shl, b),
        _ => binary(a, Binary::Shr, b),
    };

    Cast(n, x) => cast(n, x, target(n)?);
    CastLike(n, x, like) => cast(n, x, like.dtype());
    BitCast(n, x) => match (x.dtype(), target(n)?) {
        (DType::Bool, to) if to.bits() == 8 => x.cast(DType::U8)?.bitcast(to),
        (from, DType::Bool) if from.bits() == 8 => x.bitcast(DType::U8)?.truth(),
        (from, to) if from == to => Ok(x),
        (_, to) => x.bitcast(to),
    };
}

fn unary(x: Array, op: Unary) -> Result<Array> {
    x.unary(op)?.cast(x.dtype())
}

fn binary<'s>(a: Array<'s>, op: Binary, b: Array<'s>) -> Result<Array<'s>> {
    alike(a, b)?;
    a.binary(op, b)
}

fn compare<'s>(a: Array<'s>, op: Compare, b: Array<'s>) -> Result<Array<'s>> {
    alike(a, b)?;
    a.compare(op, b)
}

fn variadic(n: Node, op: Binary) -> Result<Array> {
    let inputs = n.inputs()?;
    inputs[1..].iter().try_fold(inputs[0], |total, &x| total.binary(op, x))
}

fn modulo<'s>(n: Node<'s>, a: Array<'s>, b: Array<'s>) -> Result<Array<'s>> {
    alike(a, b)?;
    // For a count and a positive divisor the two kinds agree, and this one is size arithmetic.
    let at_least = |x: Array, least| {
        let known = n.scope.build(|builder| n.knowledge.evaluate(builder, x.value));
        let dims = known.ok().as_ref().and_then(Known::dims);
        dims.is_some_and(|dims| dims.iter().all(|dim| dim.at_least(least)))
    };
    if n.or("fmod", false)? || a.dtype().is_integer() && at_least(a, 0) && at_least(b, 1) {
        a.rem(b)
    } else {
        call!(n, "remainder", a, b)
    }
}

/// The result has the base's dtype, whatever the exponent's is.
fn power<'s>(n: Node<'s>, base: Array<'s>, exponent: Array<'s>) -> Result<Array<'s>> {
    let dtype = base.dtype();
    let is_whole = !dtype.is_float() && !exponent.dtype().is_float();
    if is_whole {
        return base.binary(Binary::Pow, exponent.cast(dtype)?);
    }
    let wide = match () {
        () if dtype == exponent.dtype() => dtype,
        () if dtype.is_float() => dtype.accumulator(),
        () => DType::F64,
    };
    call!(n, "power", base.cast(wide)?, exponent.cast(wide)?)?.cast(dtype)
}

fn clip<'s>(n: Node<'s>, x: Array<'s>) -> Result<Array<'s>> {
    let bound = |x: Array<'s>, name, position, op| {
        let bound = match n.opset {
            11.. => n.optional(position)?.map(|bound| bound.reshape(&[])),
            _ => n.attribute::<f64>(name)?.map(|bound| x.lift(bound)?.cast(x.dtype())),
        };
        bound.map_or(Ok(x), |bound| binary(x, op, bound?))
    };
    bound(bound(x, "min", 1, Binary::Max)?, "max", 2, Binary::Min)
}

fn target(n: Node) -> Result<DType> {
    n.dtype("to")?.ok_or_else(|| error!(BadFile, "the attribute `to` is missing"))
}

/// A cast that takes what a float8 cannot hold to its largest value, unless the node says not to.
pub(super) fn cast<'s>(n: Node<'s>, x: Array<'s>, dtype: DType) -> Result<Array<'s>> {
    if !dtype.is_float() || dtype.bits() > 8 || !n.or("saturate", true)? {
        return x.cast(dtype);
    }
    let most = Scalar::greatest_finite(dtype).to_f64();
    let wide = if x.dtype() == DType::F64 { DType::F64 } else { DType::F32 };
    x.cast(wide)?.max(-most)?.min(most)?.cast(dtype)
}
