//! Envelopes of elementwise ops: the op is tried at the corners of its operands' envelopes.

use tensure_interp::elementwise;
use tensure_ir::op::{Binary, Elementwise, Unary};
use tensure_ir::{DType, Scalar};
use tensure_runtime::Tensor;

use super::{Envelope, Format, Math};

const UNKNOWN: f64 = f64::INFINITY;

pub(super) fn envelope(op: Elementwise, args: &[Envelope], value: Tensor, math: Math) -> Envelope {
    let (from, result) = (args[args.len() - 1].value.dtype(), value.clone());
    if op == Elementwise::Select {
        return Envelope::new(value, |i| {
            let chosen = if args[0].value.get(i).bits() != 0 { 1 } else { 2 };
            args[0].radii()[i] + args[chosen].radii()[i]
        });
    }
    if !from.is_float() {
        return Envelope::new(value, |i| args.iter().map(|arg| arg.radii()[i]).sum());
    }
    let fuses = matches!(math, Math::Contracted | Math::Foreign)
        && op == Elementwise::Binary(Binary::Mul)
        && from.bits() >= 32;
    let (ulps, floor) = (ulps(op) * if math == Math::Foreign { 8.0 } else { 1.0 }, floor(op, math));
    let rule = Rule { op, ulps, floor, fuses, format: Format::of(from.accumulator()) };
    let radii: Vec<_> = args.iter().map(Envelope::radii).collect();
    Envelope::new(value, |i| {
        let [a, b] = [0, args.len() - 1].map(|k| (args[k].value.get(i).to_f64(), radii[k][i]));
        rule.radius(a, b, result.get(i))
    })
}

/// How far from the true value an implementation may be, the interpreter's own error included.
fn ulps(op: Elementwise) -> f64 {
    use {Binary::*, Unary::*};
    match op {
        Elementwise::Unary(op) => match op {
            Neg | Abs | Sign | Not | Floor | Ceil | Trunc | Round | Sqrt => 0.0,
            Rsqrt | Cbrt | Exp | Exp2 | Expm1 | Log | Log2 | Log10 | Log1p | Sigmoid | Sin
            | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh | Erf
            | Erfc | Erfinv | Lgamma => 6.0,
        },
        Elementwise::Binary(op) => match op {
            Add | Sub | Mul | Div | Rem | Max | Min | Copysign | And | Or | Xor | Shl | Shr => 0.0,
            Pow | Atan2 | Hypot | Polygamma => 6.0,
        },
        Elementwise::Compare(_)
        | Elementwise::Select
        | Elementwise::Cast(_)
        | Elementwise::Bitcast(_) => 0.0,
    }
}

/// Below this magnitude a result is accurate only in absolute terms.
fn floor(op: Elementwise, math: Math) -> f64 {
    use {Binary::*, Unary::*};
    match op {
        Elementwise::Unary(Lgamma) | Elementwise::Binary(Polygamma) => 4.0,
        Elementwise::Unary(Sigmoid | Sin | Cos | Tan) if math == Math::Foreign => 0.125,
        _ => 0.0,
    }
}

/// An element and its radius.
type Interval = (f64, f64);

struct Rule {
    op: Elementwise,
    ulps: f64,
    floor: f64,
    /// Whether the result may stay unrounded.
    fuses: bool,
    /// What the op computes in.
    format: Format,
}

impl Rule {
    /// Whether the corners bound the op over the whole box: no pole or jump lies inside, and no
    /// untracked sign matters.
    fn is_tame(&self, (a, da): Interval, (b, db): Interval) -> bool {
        use {Binary::*, Elementwise as E, Unary::*};
        let off_zero = |x: f64, radius: f64| x.abs() > 2.0 * radius;
        let off_integers = |x: f64, radius: f64| radius == 0.0 || off_zero(x - x.round(), radius);
        match self.op {
            _ if da + db == UNKNOWN => false,
            E::Compare(_) => da + db == 0.0 || off_zero(a - b, da + db),
            E::Cast(DType::Bool) => da == 0.0 || off_zero(a, da),
            E::Bitcast(_) => da == 0.0 && off_zero(a, 0.0),
            E::Unary(Rsqrt) => off_zero(a, da),
            E::Unary(Sin | Cos) => da < 0.1,
            E::Unary(Tan) => off_zero(a.cos(), da),
            E::Unary(Lgamma) => off_zero(a.max(0.0), da) || off_integers(a, da),
            E::Binary(Div | Copysign) => off_zero(b, db),
            E::Binary(Rem) => {
                da + db == 0.0 || off_integers(a / b, (da + (a / b).abs() * db) / b.abs())
            }
            E::Binary(Pow) => off_zero(a, da) && (a > 0.0 || db == 0.0),
            E::Binary(Atan2) => off_zero(a, da) || off_zero(b.max(0.0), db),
            E::Binary(Polygamma) => da == 0.0 && off_zero(b.max(0.0), db),
            E::Unary(_) | E::Binary(_) | E::Cast(_) | E::Select => true,
        }
    }

    /// A unary op has `a` equal to `b`.
    fn radius(&self, (a, da): Interval, (b, db): Interval, result: Scalar) -> f64 {
        if !self.is_tame((a, da), (b, db)) {
            return UNKNOWN;
        }
        let (dtype, y) = (result.dtype(), result.to_f64());
        let unrounded = self.fuses
            && (da + db > 0.0 || a.is_finite() && b.is_finite() && a.mul_add(b, -y) != 0.0);
        if (da + db + self.ulps == 0.0 && !unrounded) || matches!(self.op, Elementwise::Compare(_))
        {
            return 0.0;
        }
        let binary = self.op.arity() == 2;
        let mut farthest = 0.0_f64;
        for &x in &[a - da, a + da][..if da > 0.0 { 2 } else { 1 }] {
            for &other in &[b - db, b + db][..if db > 0.0 && binary { 2 } else { 1 }] {
                let z = elementwise(self.op, &[x, other].map(|x| Scalar::from_f64(DType::F64, x)))
                    .to_f64();
                let slack = if z.is_finite() {
                    self.ulps * self.format.ulp(z.abs().max(self.floor))
                } else {
                    0.0
                };
                for end in [z - slack, z + slack].map(|end| Scalar::from_f64(dtype, end).to_f64()) {
                    if end != y && !(end.is_nan() && y.is_nan()) {
                        let measurable = dtype.is_float() && (end - y).is_finite();
                        farthest = farthest.max(if measurable { (end - y).abs() } else { UNKNOWN });
                    }
                }
            }
        }
        farthest + if unrounded { self.format.ulp(y.abs() + farthest) } else { 0.0 }
    }
}
