//! The ops on `f32` and `f64`.
//!
//! On the host, a function is an op of `math` or a call of the C library. IREE has no C library,
//! and expands `math` into approximations that lose digits and special values, so it is given
//! [formulas](super::formula) in arithmetic, `sqrt` and `floor` alone.

use tensure_ir::op::{Binary, Elementwise, Unary};

use super::formula::formula;
use super::{angle, special};
use crate::print::var::{Ty, Var};
use crate::print::writer::list;

pub fn function(op: Unary, x: Var) -> Var {
    use Unary::*;
    let is_host = x.w.target.is_host();
    match op {
        Neg => -x,
        Abs => x.abs(),
        Sign => x.unless(x.gt(0.0), 1.0).unless(x.lt(0.0), -1.0).unless(x.eq(0.0), 0.0),
        Floor => x.floor(),
        Sqrt => x.unary("math.sqrt"),
        Rsqrt => 1.0 / function(Sqrt, x),
        Erfinv => special::erfinv(x.to(Ty::F64)).to(x.ty),
        Round if is_host => x.unary("math.roundeven"),
        Sigmoid if is_host => {
            let small = function(Exp, -x.abs());
            x.like(1.0).unless(x.lt(0.0), small) / (small + 1.0)
        }
        Erfc | Lgamma if is_host => call(op.name(), &[x]),
        Ceil | Trunc | Cbrt | Exp | Exp2 | Expm1 | Log | Log2 | Log10 | Log1p | Sin | Cos | Tan
        | Asin | Acos | Atan | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh | Erf
            if is_host =>
        {
            x.unary(&format!("math.{op}"))
        }
        Ceil => -(-x).floor(),
        Trunc => x.abs().floor().with_sign(x),
        Round => {
            let (below, magnitude) = (x.abs().floor(), x.abs());
            let (excess, is_odd) = (magnitude - below, (below * 0.5).floor().ne(below * 0.5));
            below.unless(excess.gt(0.5) | excess.eq(0.5) & is_odd, below + 1.0).with_sign(x)
        }
        Sin | Cos | Tan => angle::circular(op, x),
        Lgamma => special::lgamma(x),
        Cbrt | Exp | Exp2 | Expm1 | Log | Log2 | Log10 | Log1p | Sigmoid | Asin | Acos | Atan
        | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh | Erf | Erfc => {
            formula(Elementwise::Unary(op), &[x])
        }
        Not => unreachable!("{op} of a float"),
    }
}

pub fn binary<'w>(op: Binary, a: Var<'w>, b: Var<'w>) -> Var<'w> {
    use Binary::*;
    let is_host = a.w.target.is_host();
    match op {
        Add => a + b,
        Sub => a - b,
        Mul => a * b,
        Div => a / b,
        Copysign => a.with_sign(b),
        Max | Min => {
            let extreme = a.binary(if op == Max { "arith.maximumf" } else { "arith.minimumf" }, b);
            if a.w.target.is_cpu() {
                return extreme;
            }
            // A GPU need not tell the two zeros apart.
            let tie = if op == Max { a.bits() & b.bits() } else { a.bits() | b.bits() };
            extreme.unless(a.eq(b), tie.reinterpret(a.ty))
        }
        Polygamma => special::polygamma(a.to(Ty::F64), b.to(Ty::F64)).to(a.ty),
        Rem if is_host => a % b,
        Pow if is_host => a.binary("math.powf", b),
        Atan2 if is_host => a.binary("math.atan2", b),
        Hypot if is_host => call("hypot", &[a, b]),
        Rem => remainder(a, b),
        Pow | Atan2 | Hypot => formula(Elementwise::Binary(op), &[a, b]),
        And | Or | Xor | Shl | Shr => unreachable!("{op} of floats"),
    }
}

/// A function of the C library that `math` lacks.
fn call<'w>(name: &str, args: &[Var<'w>]) -> Var<'w> {
    let (w, ty) = (args[0].w, args[0].ty);
    let name = format!("@{name}{}", if ty == Ty::F32 { "f" } else { "" });
    let signature = format!("({}) -> {ty}", list(args.iter().map(|_| ty)));
    w.externals.borrow_mut().insert(format!("func.func private {name}{signature}"));
    w.scalar(ty, format!("func.call {name}({}) : {signature}", list(args)))
}

/// How many bits of the significand a float stores, and the bias of its exponent.
pub fn layout(ty: Ty) -> (i64, i64) {
    if ty == Ty::F32 { (23, 127) } else { (52, 1023) }
}

/// A finite `|x|` as an `i64` significand, and the exponent field that scales it.
pub fn split(x: Var) -> (Var, Var) {
    let (mantissa, bits) = (layout(x.ty).0, x.abs().bits().to_unsigned(Ty::I64));
    let field = (bits >> mantissa).max(1);
    (bits - ((field - 1) << mantissa), field)
}

/// C's `fmod`, by long division of the significands.
fn remainder<'w>(a: Var<'w>, b: Var<'w>) -> Var<'w> {
    let (w, ty, (mantissa, _)) = (a.w, a.ty, layout(a.ty));
    let is_defined = a.abs().lt(f64::INFINITY) & b.abs().gt(0.0);
    a.unless(!is_defined, f64::NAN).except(is_defined & a.abs().ge(b.abs()), || {
        let ((dividend, high), (divisor, low)) = (split(a), split(b));
        let [rest, _] = w.iterate(
            [dividend % divisor, high - low],
            |[_, gap]| gap.gt(0),
            |[rest, gap]| {
                let step = gap.min(62 - mantissa);
                [(rest << step) % divisor, gap - step]
            },
        );
        let scale = (low << mantissa).to(Ty::Int(ty.bits())).reinterpret(ty);
        (rest.to(ty) * 0.5f64.powi(mantissa as i32) * scale).with_sign(a)
    })
}
