//! Logarithms, and the inverse hyperbolic functions. Each writes its argument as `2^k m`, with
//! `m` from ¾ up to 1½.

use std::f64::consts::{LN_2, LOG2_E, LOG10_2, LOG10_E};

use super::coefficients::{LOG, LOG_EXTENDED};
use super::{Pair, ln_2, mantissa_bits, odd, split};
use crate::kernel::{Lane, UnaryOp};
use crate::scalar::value::Value;

/// Beyond this, 1 vanishes beside `x`, while `x²` is still finite.
const LARGE: f64 = (1u64 << 60) as f64;

/// The least mantissa.
const LEAST: f64 = 0.75;

/// A positive finite float as `2^k m`.
#[derive(Clone, Copy)]
pub(super) struct Parts<'a> {
    pub(super) k: Value<'a>,
    pub(super) m: Value<'a>,
}

/// The bits of a float, lowered by `lift` binades, less those of [`LEAST`]. That leaves `k` in the
/// sign and exponent fields.
fn distance(x: Value, lift: i64) -> Value {
    x.to_bits() - (x.pattern(LEAST) + (lift << mantissa_bits(x)))
}

fn fraction_mask(x: Value) -> i64 {
    (1 << mantissa_bits(x)) - 1
}

impl<'a> Parts<'a> {
    fn at(distance: Value<'a>) -> Self {
        let k = if distance.width() == 32 {
            distance.shr_signed(23).convert(Lane::F32)
        } else {
            // Few instruction sets convert 64-bit integers, so `k + 2048` is made a mantissa.
            let zero = 2f64.powi(52) + 2048.0;
            ((distance >> 52).to_float() ^ zero) - zero
        };
        Self { k, m: ((distance & fraction_mask(k)) + k.pattern(LEAST)).to_float() }
    }

    /// For an `x` that is not subnormal.
    pub(super) fn of_normal(x: Value<'a>) -> Self {
        Self::at(distance(x, 0))
    }

    pub(super) fn of(x: Value<'a>) -> Self {
        const LIFT: i32 = 60;
        if x.target().splits_floats {
            let m = x.unary(UnaryOp::Mantissa);
            return Self { k: x.unary(UnaryOp::Exponent) - m.unary(UnaryOp::Exponent), m };
        }
        let subnormal = x.lt(x.by_width(f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE));
        Self::at(distance(x, 0).unless(subnormal, distance(x * 2f64.powi(LIFT), LIFT.into())))
    }

    pub(super) fn log_mantissa(self) -> Value<'a> {
        reduced_log1p(self.m - 1.0)
    }

    pub(super) fn log(self) -> Value<'a> {
        self.k.mul_add(LN_2, self.log_mantissa())
    }

    /// The logarithm with ten bits to spare, which a power's exponent may multiply away. With
    /// `s = (m - 1) / (m + 1)`, it is `k ln 2 + 2 s + s³ (2/3 + s² P(s²))`.
    pub(super) fn extended_log(self) -> Pair<'a> {
        let Self { k, m } = self;
        let (f, reciprocal) = (m - 1.0, 1.0 / (m + 1.0));
        let s = f * reciprocal;
        let s_low = f.sub_mul(s, 2.0).sub_mul(s, f) * reciprocal;

        let square = Pair::product(s, s);
        let (z, series) = (square.high, LOG_EXTENDED.at(square.high));
        let (third_high, third_low) = split(m, 2.0 / 3.0, 3.700743415417188e-17);
        let high = z.mul_add(series, third_high);
        let factor = Pair { high, low: z.mul_add(series, third_high - high) + third_low };
        let cubic = square.scaled(s).times(factor);
        let slope = z.mul_add(2.0, 2.0).mul_add(z, 2.0);

        let (ln_2_high, ln_2_low) = ln_2(m);
        let whole = Pair::product(k, k.like(ln_2_high));
        let fraction = Pair::sum(s + s, cubic.high);
        let sum = Pair::sum(whole.high, fraction.high);
        let low = k.mul_add(ln_2_low, whole.low) + s_low.mul_add(slope, cubic.low);
        Pair { high: sum.high, low: low + fraction.low + sum.low }
    }
}

/// `log(1 + f)` for `1 + f` from ¾ up to 1½.
fn reduced_log1p(f: Value) -> Value {
    if f.width() == 32 {
        return (f * f).mul_add(LOG.at(f), f);
    }
    // Here the series in `f` would be longer than a division takes. `2 s` is `f - s f`.
    let s = f / (f + 2.0);
    f.sub_mul(s, f.sub_mul(s * s, LOG.promptly_at(s * s)))
}

/// `log` where `x` is positive and finite, and elsewhere what every logarithm of `x` is.
fn or_special<'a>(log: Value<'a>, x: Value<'a>) -> Value<'a> {
    // As unsigned integers, the bits of infinity, NaN and negative numbers come last.
    let unit = 1 << mantissa_bits(x);
    let beyond = (x.to_bits() + unit).lt(unit);
    let special = x.mul_add(f64::INFINITY, f64::INFINITY);
    log.unless(beyond, special).unless(x.eq(0.0), f64::NEG_INFINITY)
}

/// Where the hardware splits floats, special values reach a linear formula through `k` and `m`.
fn by_parts<'a>(x: Value<'a>, formula: impl Fn(Parts<'a>) -> Value<'a>) -> Value<'a> {
    let log = formula(Parts::of(x));
    if x.target().splits_floats { log } else { or_special(log, x) }
}

pub fn log(x: Value) -> Value {
    by_parts(x, Parts::log)
}

pub fn log2(x: Value) -> Value {
    by_parts(x, |parts| parts.log_mantissa().mul_add(LOG2_E, parts.k))
}

/// Precise enough to be exact at the powers of ten.
pub fn log10(x: Value) -> Value {
    let parts = Parts::of(x);
    let (k, (high, low)) = (parts.k, split(x, LOG10_2, -2.8037281277851704e-18));
    or_special(k.mul_add(high, parts.log_mantissa().mul_add(LOG10_E, k * low)), x)
}

/// As `log1p`, but for the sign of a zero.
fn unsigned_log1p(x: Value) -> Value {
    let sum = x + 1.0;
    let parts = Parts::of_normal(sum);
    let lost = x - (sum - 1.0);
    // `2^-k`, or 0 where that is not a normal float.
    let whole = distance(sum, 0) & !fraction_mask(x);
    let inverse_scale = (whole.like(x.pattern(1.0)) - whole).max(0).to_float();
    let f = lost.mul_add(inverse_scale, parts.m - 1.0);
    or_special(parts.k.mul_add(LN_2, reduced_log1p(f)), sum)
}

pub fn log1p(x: Value) -> Value {
    unsigned_log1p(x) | x.sign_bit()
}

/// `log(1 + excess)`, where `1 + excess` tends to `2 x` but overflows sooner.
fn log_near_twice<'a>(x: Value<'a>, excess: Value<'a>) -> Value<'a> {
    let large = x.gt(LARGE);
    let log = unsigned_log1p(excess.unless(large, x));
    log.unless(large, log + LN_2)
}

pub fn asinh(x: Value) -> Value {
    let a = x.abs();
    odd(log_near_twice(a, a.mul_add(a / (a.mul_add(a, 1.0).sqrt() + 1.0), a)), x)
}

pub fn acosh(x: Value) -> Value {
    let t = x - 1.0;
    log_near_twice(x, t + t.mul_add(t, t + t).sqrt()).unless(x.lt(1.0), f64::NAN)
}

pub fn atanh(x: Value) -> Value {
    let a = x.abs();
    // 2 a / (1 - a), with most of it kept clear of the division's error.
    let excess = (a + a).mul_add(a / (1.0 - a), a + a);
    odd(unsigned_log1p(excess).unless(a.gt(1.0), f64::NAN) * 0.5, x)
}
