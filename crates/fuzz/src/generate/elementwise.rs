//! Steps that apply elementwise ops.

use tensure_ir::op::{Binary, Compare, Elementwise, Unary};
use tensure_ir::{DType, Op, Result, Value};

use super::{Data, Generator};

pub(super) fn unary(g: &mut Generator, x: Value) -> Result<Value> {
    use Unary::*;
    let exact = [Neg, Abs, Sign, Not, Floor, Ceil, Trunc, Round];
    let ops = if g.style.data == Data::Dyadic && !g.one_in(4) { &exact } else { Unary::ALL };
    let ops: Vec<_> = ops.iter().copied().filter(|op| op.admits(g.b.dtype(x))).collect();
    let op = g.pick(&ops);
    if !g.b.dtype(x).is_float() || (!g.smooth() && g.one_in(4)) {
        return g.b.unary(op, x);
    }
    let x = match op {
        Sign | Floor | Ceil | Trunc | Round if g.smooth() => return Ok(x),
        Sqrt | Rsqrt | Cbrt | Log | Log2 | Log10 | Log1p | Acosh | Lgamma => above_one(g, x)?,
        Asin | Acos | Atanh | Erfinv | Tan | Exp | Exp2 | Expm1 | Sinh | Cosh => within_one(g, x)?,
        Neg | Abs | Sign | Not | Floor | Ceil | Trunc | Round | Sigmoid | Sin | Cos | Atan
        | Tanh | Asinh | Erf | Erfc => x,
    };
    g.b.unary(op, x)
}

/// `x² + 1.5`.
fn above_one(g: &mut Generator, x: Value) -> Result<Value> {
    let (square, offset) = (g.b.mul(x, x)?, g.b.full_like(x, 1.5)?);
    g.b.add(square, offset)
}

/// `x / (x² + 1.5)`.
pub(super) fn within_one(g: &mut Generator, x: Value) -> Result<Value> {
    let divisor = above_one(g, x)?;
    g.b.div(x, divisor)
}

pub(super) fn binary(g: &mut Generator, x: Value) -> Result<Value> {
    use Binary::*;
    let (dtype, y) = (g.b.dtype(x), g.operand_like(x)?);
    let (x, y) = if g.one_in(2) { (x, y) } else { (y, x) };
    let ops = if g.one_in(4) { Binary::ALL } else { &[Add, Add, Sub, Mul, Mul, Max, Min] };
    let ops: Vec<_> = ops.iter().copied().filter(|op| op.admits(dtype)).collect();
    let op = g.pick(&ops);
    if !dtype.is_float() || (!g.smooth() && g.one_in(4)) {
        return g.b.binary(op, x, y);
    }
    let (x, y) = match op {
        Div | Rem | Atan2 | Hypot => (x, above_one(g, y)?),
        Pow => (above_one(g, x)?, within_one(g, y)?),
        Polygamma => (g.b.full_like(x, g.rng.u8(..3).into())?, above_one(g, y)?),
        Add | Sub | Mul | Max | Min | Copysign | And | Or | Xor | Shl | Shr => (x, y),
    };
    g.b.binary(op, x, y)
}

/// A mask of the shape of `x`.
pub(super) fn mask(g: &mut Generator, x: Value) -> Result<Value> {
    let y = g.operand_like(x)?;
    let op = g.pick(Compare::ALL);
    g.b.compare(op, x, y)
}

pub(super) fn select(g: &mut Generator, x: Value) -> Result<Value> {
    let dtype = g.dtype();
    let tested = g.operand(dtype, &g.sizes(x))?;
    let (condition, y) = (mask(g, tested)?, g.operand_like(x)?);
    if g.one_in(2) { g.b.select(condition, x, y) } else { g.b.select(condition, y, x) }
}

pub(super) fn convert(g: &mut Generator, x: Value) -> Result<Value> {
    let (from, to) = (g.b.dtype(x), g.dtype());
    match g.rng.usize(..8) {
        _ if g.smooth() => mask(g, x).and_then(|mask| g.b.cast(mask, to)),
        0 => mask(g, x),
        1 => g.b.apply(Op::StopGradient, &[x]),
        2 if from.bits() >= 8 => {
            let alike: Vec<_> =
                DType::ALL.iter().copied().filter(|to| to.bits() == from.bits()).collect();
            let op = Elementwise::Bitcast(g.pick(&alike));
            g.b.apply(Op::Elementwise(op), &[x])
        }
        _ => g.b.cast(x, to),
    }
}
