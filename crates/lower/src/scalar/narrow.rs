//! Floats narrower than `f32`. A register holds one as the `f32` of the same value.
//!
//! Encoding what was just decoded gives back the same bits, a NaN's payload included.

use tensure_ir::{DType, Scalar};

use super::value::Value;

#[derive(Clone, Copy)]
pub struct Format {
    exponent: i64,
    mantissa: i64,
    /// Without infinities, the top exponent holds finite values and one NaN.
    infinite: bool,
}

impl Format {
    pub fn of(dtype: DType) -> Option<Self> {
        (dtype.is_float() && dtype.bits() < 32).then(|| {
            // The bits of 1 are the bias, which is odd, above a mantissa of zeros.
            let mantissa = Scalar::from_int(dtype, 1).bits().trailing_zeros();
            Self {
                exponent: (dtype.bits() - 1 - mantissa).into(),
                mantissa: mantissa.into(),
                infinite: Scalar::greatest(dtype).to_f64().is_infinite(),
            }
        })
    }

    /// Whether the format is the upper bits of an `f32`.
    fn is_prefix(self) -> bool {
        self.exponent == 8
    }

    /// How many low bits an `f16` has beyond the format, if the target converts those and the
    /// format is their upper bits.
    fn short_of_f16(self, x: Value) -> Option<i64> {
        (self.exponent == 5 && x.target().converts_f16).then_some(10 - self.mantissa)
    }

    fn bias(self) -> i32 {
        (1 << (self.exponent - 1)) - 1
    }

    /// The factor between a value and the `f32` that has the same exponent field.
    fn rebias(self) -> f64 {
        2f64.powi(127 - self.bias())
    }

    /// The mantissa bits of an `f32` that the format lacks.
    fn dropped(self) -> i64 {
        23 - self.mantissa
    }

    /// The stored bits but for the sign.
    fn magnitude(self) -> i64 {
        (1 << (self.exponent + self.mantissa)) - 1
    }

    /// How far the stored sign lies below that of an `f32`.
    fn sign_distance(self) -> i64 {
        31 - self.exponent - self.mantissa
    }

    /// What the first bit pattern that is not finite would be worth if it were.
    fn overflow(self) -> f64 {
        let last_binade = if self.infinite { 1.0 } else { 2.0 - 0.5f64.powi(self.mantissa as i32) };
        last_binade * 2f64.powi(self.bias() + 1)
    }

    pub fn decode(self, raw: Value) -> Value {
        if let Some(missing) = self.short_of_f16(raw) {
            return if missing == 0 { raw } else { raw << missing }.widen_f16();
        }
        let top = raw << self.sign_distance();
        if self.is_prefix() {
            return top.to_float();
        }
        let fields = top.shr_signed(8 - self.exponent);
        let fields = fields & (self.magnitude() << self.dropped() | raw.top_bit());
        let x = fields.to_float() * self.rebias();
        x.unless(x.abs().ge(self.overflow()), x | f64::INFINITY)
    }

    /// The stored bits of a value that the format holds exactly.
    pub fn encode(self, x: Value) -> Value {
        if let Some(missing) = self.short_of_f16(x) {
            return if missing == 0 { x.narrow_f16() } else { x.narrow_f16() >> missing };
        }
        if self.is_prefix() {
            return x.to_bits() >> self.dropped();
        }
        let nan = if self.infinite { x } else { x | !x.top_bit() };
        let fields = (x * self.rebias().recip()).unless(x.is_nan(), nan).to_bits();
        (fields >> self.dropped()) & self.magnitude() | fields.sign_bit() >> self.sign_distance()
    }

    /// Rounds to nearest-even. A NaN must have a payload that fits, as it does if one instruction
    /// made it from values of this format.
    pub fn round(self, x: Value) -> Value {
        if self.short_of_f16(x) == Some(0) {
            return x.narrow_f16().widen_f16();
        }
        let dropped = self.dropped();
        if self.is_prefix() {
            let bits = x.to_bits();
            let half = ((bits >> dropped) & 1) + ((1 << (dropped - 1)) - 1);
            return ((bits + half) & (-1 << dropped)).to_float();
        }
        // Adding a number whose last place is the format's last place makes the adder round.
        let binade =
            (x & f64::INFINITY).max(2f64.powi(1 - self.bias())).min(2f64.powi(self.bias() + 1));
        let shifter = 1.5 * 2f64.powi(dropped as i32);
        let rounded = binade.mul_add(shifter, x).sub_mul(binade, shifter);
        let rounded = if self.infinite {
            rounded * self.rebias() * self.rebias().recip()
        } else {
            rounded.unless(rounded.abs().ge(self.overflow()), f64::NAN)
        };
        rounded | x.sign_bit()
    }
}

/// Rounds any float in register form to `dtype`, if that is a narrow one.
pub fn round(x: Value, dtype: DType) -> Value {
    let Some(format) = Format::of(dtype) else { return x };
    let rounded = format.round(x);
    // Rounding by integer addition could carry a NaN's payload away.
    if format.is_prefix() { rounded.unless(x.is_nan(), f64::NAN) } else { rounded }
}
