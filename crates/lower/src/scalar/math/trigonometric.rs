//! The circular functions and their inverses.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, PI};

use super::coefficients::{ASIN, ATAN, COS, COT, SIN};
use super::{Whole, odd};
use crate::scalar::host;
use crate::scalar::value::Value;

/// π / 2 in three parts. All are positive, so that subtracting no multiple of them keeps -0.
const QUARTER_TURN_SINGLE: [f64; 3] =
    [1.570796251296997, 7.549789415861596e-08, 5.390302953474238e-15];
const QUARTER_TURN_DOUBLE: [f64; 3] = [FRAC_PI_2, 6.123233995736765e-17, 1.082856673921914e-32];

/// An angle as `n π / 2 + r`. The sine and cosine of one angle share all but their last steps.
#[derive(Clone, Copy)]
struct Angle<'a> {
    x: Value<'a>,
    n: Whole<'a>,
    r: Value<'a>,
    square: Value<'a>,
}

impl<'a> Angle<'a> {
    fn of(x: Value<'a>) -> Self {
        let n = Whole::nearest(x, FRAC_2_PI, 0);
        let [first, second, third] = x.by_width(QUARTER_TURN_SINGLE, QUARTER_TURN_DOUBLE);
        let rough = x.sub_mul(n.value(), first).sub_mul(n.value(), second);
        // The third part counts only when `r` is tiny, so the square need not wait for it.
        Self { x, n, r: rough.sub_mul(n.value(), third), square: rough * rough }
    }

    fn is_odd(self) -> Value<'a> {
        (self.n.bits() & 1).ne(0)
    }

    fn reduced_sin(self) -> Value<'a> {
        self.r * SIN.promptly_at(self.square).mul_add(self.square, 1.0)
    }

    fn reduced_cos(self) -> Value<'a> {
        COS.promptly_at(self.square).mul_add(self.square, 1.0)
    }

    /// Leaves to the host the angles for which three parts of π / 2 are too few.
    fn or_host(self, result: Value<'a>, function: extern "C" fn(f64, f64) -> f64) -> Value<'a> {
        let huge = self.x.abs().gt(2f64.powi(self.x.by_width(18, 40)));
        result.patch(huge, function, [self.x, self.x])
    }
}

/// Negates `x` where the second bit of `quarter_turns` is set.
fn flipped<'a>(x: Value<'a>, quarter_turns: Value<'a>) -> Value<'a> {
    x ^ (quarter_turns << (x.width() - 2)).sign_bit().to_float()
}

pub fn sin(x: Value) -> Value {
    let angle = Angle::of(x);
    let magnitude = angle.reduced_sin().unless(angle.is_odd(), angle.reduced_cos());
    angle.or_host(flipped(magnitude, angle.n.bits()), host::sin)
}

pub fn cos(x: Value) -> Value {
    let angle = Angle::of(x);
    let magnitude = angle.reduced_cos().unless(angle.is_odd(), angle.reduced_sin());
    angle.or_host(flipped(magnitude, angle.n.bits() + 1), host::cos)
}

pub fn tan(x: Value) -> Value {
    let angle = Angle::of(x);
    let (r, w) = (angle.r, COT.at(angle.square).mul_add(angle.square, 1.0));
    angle.or_host(r.unless(angle.is_odd(), -w) / w.unless(angle.is_odd(), r), host::tan)
}

/// A mask of where `|x| > ½`, and an angle: there `acos |x| / 2`, elsewhere `asin |x|`.
fn reduced_asin(x: Value) -> (Value, Value) {
    let a = x.abs();
    let steep = a.gt(0.5);
    let square = (a * a).unless(steep, a.mul_add(-0.5, 0.5));
    let root = a.unless(steep, square.sqrt());
    (steep, (root * square).mul_add(ASIN.at(square), root))
}

pub fn asin(x: Value) -> Value {
    let (steep, angle) = reduced_asin(x);
    odd(angle.unless(steep, angle.mul_add(-2.0, FRAC_PI_2)), x)
}

pub fn acos(x: Value) -> Value {
    let (steep, angle) = reduced_asin(x);
    let angle = odd(angle, x);
    let start = x.like(0.0).unless(x.lt(0.0), PI);
    (FRAC_PI_2 - angle).unless(steep, angle.mul_add(2.0, start))
}

/// The arctangent of `ratio`, which is from 0 to 1, or where `steep` is set that of its inverse.
fn first_quadrant<'a>(ratio: Value<'a>, steep: Value<'a>) -> Value<'a> {
    let square = ratio * ratio;
    let angle = (ratio * square).mul_add(ATAN.at(square), ratio);
    angle.unless(steep, FRAC_PI_2 - angle)
}

pub fn atan(x: Value) -> Value {
    let a = x.abs();
    odd(first_quadrant(a.min(1.0 / a), a.gt(1.0)), x)
}

pub fn atan2<'a>(y: Value<'a>, x: Value<'a>) -> Value<'a> {
    let (rise, run) = (y.abs(), x.abs());
    // Each order lets through the NaN of one operand.
    let (lesser, greater) = (run.min(rise), rise.max(run));
    // The quotient of two zeros is to be 0, and that of two infinities 1.
    let tie = x.like(1.0).unless(run.eq(0.0), 0.0);
    let angle = first_quadrant((lesser / greater).unless(rise.eq(run), tie), rise.gt(run));
    odd(angle.unless(x.to_bits().lt(0), PI - angle), y)
}
