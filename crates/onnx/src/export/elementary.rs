//! Elementary functions from those that ONNX Runtime has in both `f32` and `f64`. No formula
//! cancels or overflows before the function itself does.

use std::f64::consts::{LN_2, PI};

use tensure_ir::DType;

use super::wire::Wire;

/// Past this, `x * x + 1` is `x * x`.
const HUGE: f64 = 1e9;

/// Whether the sign bit is set, also in a zero.
fn is_negative(x: Wire) -> Wire {
    (x + 1.0 / x).lt(0.0)
}

/// -1 if the sign bit is set, else 1.
pub(super) fn unit_sign(x: Wire) -> Wire {
    is_negative(x).choose(x.dtype(), -1.0, 1.0)
}

/// One step of Newton's method mends the rounding of the exponent.
pub(super) fn cbrt(x: Wire) -> Wire {
    let root = x.abs().binary("Pow", 1.0 / 3.0);
    let step = (root - x.abs() / (root * root)) / 3.0;
    (root - step.is_nan().select(0.0, step)) * unit_sign(x)
}

pub(super) fn expm1(x: Wire) -> Wire {
    let half = (x * 0.5).tanh();
    let near = x.abs().lt(1e-18).select(x, (half + half) / (1.0 - half));
    x.abs().gt(0.5).select(x.exp() - 1.0, near)
}

/// The quotient undoes the rounding of `1 + x`.
pub(super) fn log1p(x: Wire) -> Wire {
    let sum = x + 1.0;
    (sum.eq(1.0) | sum.eq(f64::INFINITY)).select(x, sum.log() * (x / (sum - 1.0)))
}

/// Exact at the powers of `base`, whose natural logarithm is `ln`.
pub(super) fn logarithm(x: Wire, base: f64, ln: f64) -> Wire {
    let rough = x.log() / ln;
    let power = x.graph.number(x.dtype(), base).binary("Pow", rough.round());
    power.eq(x).select(rough.round(), rough)
}

/// In `f64`, the `f32` angle is corrected by the tangent of its error.
pub(super) fn atan(x: Wire) -> Wire {
    if x.dtype() == DType::F32 {
        return x.unary("Atan");
    }
    let (x, rough) = (x.max(-1e30).min(1e30), x.via(DType::F32, atan));
    let (sin, cos) = (rough.sin(), rough.cos());
    rough + (x * cos - sin) / (cos + x * sin)
}

pub(super) fn atan2<'g>(y: Wire<'g>, x: Wire<'g>) -> Wire<'g> {
    let (rise, run) = (y.abs(), x.abs());
    // Two zeros or two infinities have no quotient.
    let angle = atan(rise.eq(run).select(rise.sign(), rise / run));
    is_negative(x).select(PI - angle, angle) * unit_sign(y)
}

pub(super) fn hypot<'g>(a: Wire<'g>, b: Wire<'g>) -> Wire<'g> {
    let (a, b) = (a.abs(), b.abs());
    let length = a.via(DType::F64, |x| {
        // Scaling by a power of two is exact.
        let (y, shrink) = (b.cast(DType::F64), f64::from_bits((1023 - 600) << 52));
        let tiny = x.max(y).lt(1e-100).choose(DType::F64, 1.0 / shrink, 1.0);
        let scale = x.max(y).gt(1e100).select(shrink, tiny);
        let (x, y) = (x * scale, y * scale);
        (x * x + y * y).sqrt() / scale
    });
    (a.eq(f64::INFINITY) | b.eq(f64::INFINITY)).select(f64::INFINITY, length)
}

/// `exp(|x|) / 2`, also where the power itself overflows.
fn half_exp(x: Wire) -> Wire {
    let root = (x.abs() * 0.5).exp();
    root * 0.5 * root
}

pub(super) fn sinh(x: Wire) -> Wire {
    let excess = expm1(x.abs());
    x.abs().gt(40.0).select(half_exp(x), (excess + excess / (excess + 1.0)) * 0.5) * unit_sign(x)
}

pub(super) fn cosh(x: Wire) -> Wire {
    half_exp(x) + 0.25 / half_exp(x)
}

pub(super) fn asinh(x: Wire) -> Wire {
    let (size, square) = (x.abs(), x * x);
    let near = log1p(size + square / (1.0 + (1.0 + square).sqrt()));
    size.gt(HUGE).select(size.log() + LN_2, near) * unit_sign(x)
}

pub(super) fn acosh(x: Wire) -> Wire {
    let near = log1p((x - 1.0) + (x - 1.0).sqrt() * (x + 1.0).sqrt());
    x.gt(HUGE).select(x.log() + LN_2, near)
}

pub(super) fn atanh(x: Wire) -> Wire {
    let size = x.abs();
    log1p((size + size) / (1.0 - size)) * 0.5 * unit_sign(x)
}
