//! Floats narrower than `f32`. A register holds one as the `f32` of the same value.
//!
//! Decoding and then encoding gives back the same bits, a NaN's payload included.

use tensure_ir::DType;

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
        let (exponent, mantissa) = match dtype {
            DType::F8E4M3FN => (4, 3),
            DType::F8E5M2 => (5, 2),
            DType::F16 => (5, 10),
            DType::BF16 => (8, 7),
            _ => return None,
        };
        Some(Self { exponent, mantissa, infinite: dtype != DType::F8E4M3FN })
    }

    /// Whether the format is the upper bits of an `f32`.
    fn is_prefix(self) -> bool {
        self.exponent == 8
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
        let dropped = self.dropped();
        if self.is_prefix() {
            let bits = x.to_bits();
            let half = ((bits >> dropped) & 1) + ((1 << (dropped - 1)) - 1);
            return ((bits + half) & (-1 << dropped)).to_float();
        }
        // Adding a number whose last place is the format's last place makes the adder round.
        let binade = (x & f64::INFINITY).max(2f64.powi(1 - self.bias())).min(self.overflow());
        let shifter = 1.5 * 2f64.powi(dropped as i32);
        let binade = if self.infinite { binade } else { binade & f64::INFINITY };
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
