//! The transcendental functions on `F32` and `F64` lanes, each within 4 ulp.
//!
//! One formula serves both widths, with a polynomial for each. Special values take the same path
//! as any other; only the ranges that `docs/numerics.md` lists are patched by the host.

mod coefficients;
pub mod exponential;
pub mod logarithm;
mod polynomial;
pub mod power;
pub mod special;
pub mod trigonometric;

use super::value::Value;

/// The stored bits of a float's significand.
fn mantissa_bits(x: Value) -> i64 {
    x.by_width(23, 52)
}

/// A constant as the nearest float of `x`'s width, and what that leaves over. `rest` is the
/// constant less `nearest`.
fn split(x: Value, nearest: f64, rest: f64) -> (f64, f64) {
    let high = x.by_width(f64::from(nearest as f32), nearest);
    (high, nearest - high + rest)
}

fn ln_2(x: Value) -> (f64, f64) {
    split(x, std::f64::consts::LN_2, 2.3190468138462996e-17)
}

/// A product, rounded to a whole number that is held in the low bits of a float's mantissa.
#[derive(Clone, Copy)]
struct Whole<'a> {
    shifted: Value<'a>,
    shifter: f64,
}

impl<'a> Whole<'a> {
    /// Rounds `x * factor` to the number `n`. The low bits hold `n + offset`.
    fn nearest(x: Value<'a>, factor: f64, offset: i64) -> Self {
        let shifter = ((3 << (mantissa_bits(x) - 1)) + offset) as f64;
        Self { shifted: x.mul_add(factor, shifter), shifter }
    }

    /// As [`Whole::nearest`], made ready for [`Whole::power`] to give `2^(n + scale)`.
    fn exponent(x: Value<'a>, factor: f64, scale: i64) -> Self {
        Self::nearest(x, factor, x.by_width(127, 1023) + scale)
    }

    fn value(self) -> Value<'a> {
        self.shifted - self.shifter
    }

    fn bits(self) -> Value<'a> {
        self.shifted.to_bits()
    }

    /// The float whose exponent field is the low bits.
    fn power(self) -> Value<'a> {
        (self.bits() << mantissa_bits(self.shifted)).to_float()
    }
}

/// A number held as the unevaluated sum of two floats, for about twice the precision.
#[derive(Clone, Copy)]
struct Pair<'a> {
    high: Value<'a>,
    low: Value<'a>,
}

impl<'a> Pair<'a> {
    /// The exact sum, where `large` is 0 or has an exponent no less than that of `small`.
    fn sum(large: Value<'a>, small: Value<'a>) -> Self {
        let high = large + small;
        Self { high, low: (large - high) + small }
    }

    /// The exact product.
    fn product(a: Value<'a>, b: Value<'a>) -> Self {
        let high = a * b;
        Self { high, low: a.mul_sub(b, high) }
    }

    fn scaled(self, factor: Value<'a>) -> Self {
        let Self { high, low } = Self::product(self.high, factor);
        Self { high, low: self.low.mul_add(factor, low) }
    }

    fn times(self, other: Self) -> Self {
        let Self { high, low } = self.scaled(other.high);
        Self { high, low: self.high.mul_add(other.low, low) }
    }
}

/// Gives an odd function's value at `|x|` the sign of `x`.
fn odd<'a>(at_magnitude: Value<'a>, x: Value<'a>) -> Value<'a> {
    at_magnitude | x.sign_bit()
}
