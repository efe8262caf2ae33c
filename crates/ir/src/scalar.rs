//! One element of any dtype, held as its bit pattern, and the definition of every cast.

use crate::{DType, Kind};

/// One element. Equality is by dtype and bits, so `0.0 != -0.0` and a NaN equals itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    dtype: DType,
    bits: u64,
}

/// A float format narrower than `f32`.
#[derive(Clone, Copy)]
struct Format {
    exponent: u32,
    mantissa: u32,
    /// Without infinities, the top exponent holds finite values and one NaN.
    infinite: bool,
}

impl Format {
    fn of(dtype: DType) -> Option<Self> {
        let (exponent, mantissa) = match dtype {
            DType::F8E4M3FN => (4, 3),
            DType::F8E5M2 => (5, 2),
            DType::F16 => (5, 10),
            DType::BF16 => (8, 7),
            _ => return None,
        };
        Some(Self { exponent, mantissa, infinite: dtype != DType::F8E4M3FN })
    }

    fn sign(self) -> u64 {
        1 << (self.exponent + self.mantissa)
    }

    fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent - 1))
    }

    /// The first magnitude that is not finite.
    fn overflow(self) -> u64 {
        self.sign() - if self.infinite { 1 << self.mantissa } else { 1 }
    }

    fn decode(self, bits: u64) -> f64 {
        let magnitude = bits & (self.sign() - 1);
        let value = if magnitude < self.overflow() {
            let binade = (magnitude >> self.mantissa).saturating_sub(1);
            let units = magnitude - (binade << self.mantissa);
            units as f64
                * power_of_two(binade as i32 + self.least_exponent() - self.mantissa as i32)
        } else if self.infinite && magnitude == self.overflow() {
            f64::INFINITY
        } else {
            f64::NAN
        };
        if bits & self.sign() == 0 { value } else { -value }
    }

    fn encode(self, value: f64) -> u64 {
        let sign = if value.is_sign_negative() { self.sign() } else { 0 };
        if value.is_nan() {
            return sign | self.overflow() | 1 << (self.mantissa - 1);
        }
        let exponent =
            ((value.abs().to_bits() >> 52) as i32 - 1023).clamp(self.least_exponent(), 256);
        let units = (value.abs() * power_of_two(self.mantissa as i32 - exponent)).round_ties_even();
        let binade = ((exponent - self.least_exponent()) as u64) << self.mantissa;
        sign | binade.saturating_add(units as u64).min(self.overflow())
    }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

impl Scalar {
    /// Reads an element as it is stored; bits beyond the dtype's own are ignored.
    pub fn from_bits(dtype: DType, bits: u64) -> Self {
        let bits = match dtype.kind() {
            Kind::Bool => u64::from(bits & 0xff != 0),
            _ => bits & (u64::MAX >> (64 - dtype.bits())),
        };
        Self { dtype, bits }
    }

    /// Rounds to nearest-even for a float (through `f32`, for the narrower ones); truncates and
    /// saturates for an integer, where NaN gives 0; compares with zero for `bool`.
    pub fn from_f64(dtype: DType, value: f64) -> Self {
        let bits = match (dtype, Format::of(dtype), dtype.integer_range()) {
            (DType::Bool, ..) => u64::from(value != 0.0),
            (_, _, Some((least, greatest))) => (value as i128).clamp(least, greatest) as u64,
            (_, Some(format), _) => format.encode(f64::from(value as f32)),
            (DType::F32, ..) => u64::from((value as f32).to_bits()),
            _ => value.to_bits(),
        };
        Self::from_bits(dtype, bits)
    }

    /// Wraps for an integer, rounds to nearest-even for a float, compares with zero for `bool`.
    pub fn from_int(dtype: DType, value: i128) -> Self {
        match dtype.kind() {
            Kind::Bool => Self::from_bits(dtype, u64::from(value != 0)),
            Kind::Signed | Kind::Unsigned => Self::from_bits(dtype, value as u64),
            Kind::Float if dtype == DType::F64 => Self::from_f64(dtype, value as f64),
            Kind::Float => Self::from_f64(dtype, f64::from(value as f32)),
        }
    }

    /// The least value: negative infinity where the dtype has one.
    pub fn least(dtype: DType) -> Self {
        Self::extreme(dtype, -1.0)
    }

    /// The greatest value: infinity where the dtype has one.
    pub fn greatest(dtype: DType) -> Self {
        Self::extreme(dtype, 1.0)
    }

    /// The greatest value that is not infinite.
    pub fn greatest_finite(dtype: DType) -> Self {
        let greatest = Self::greatest(dtype);
        Self::from_bits(dtype, greatest.bits - u64::from(greatest.to_f64().is_infinite()))
    }

    fn extreme(dtype: DType, sign: f64) -> Self {
        match dtype {
            DType::Bool => Self::from_int(dtype, i128::from(sign > 0.0)),
            DType::F8E4M3FN => Self::from_f64(dtype, sign * 448.0),
            _ => Self::from_f64(dtype, sign * f64::INFINITY),
        }
    }

    pub fn dtype(self) -> DType {
        self.dtype
    }

    /// The stored bits, zero-extended.
    pub fn bits(self) -> u64 {
        self.bits
    }

    /// The exact value of a `bool` or an integer.
    pub fn to_int(self) -> Option<i128> {
        let (_, greatest) = self.dtype.integer_range()?;
        let value = i128::from(self.bits);
        Some(if value > greatest { value - (1 << self.dtype.bits()) } else { value })
    }

    /// The value, which is exact for every float.
    pub fn to_f64(self) -> f64 {
        match (self.to_int(), Format::of(self.dtype)) {
            (Some(value), _) => value as f64,
            (_, Some(format)) => format.decode(self.bits),
            _ if self.dtype == DType::F32 => f64::from(f32::from_bits(self.bits as u32)),
            _ => f64::from_bits(self.bits),
        }
    }

    /// The meaning of the `cast` op.
    pub fn cast(self, to: DType) -> Self {
        match self.to_int() {
            Some(value) => Self::from_int(to, value),
            None => Self::from_f64(to, self.to_f64()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_floats_agree_with_the_half_crate() {
        for bits in (0..=u32::MAX).step_by(40_009) {
            let x = f32::from_bits(bits);
            if !x.is_nan() {
                let ours = |dtype| Scalar::from_f64(dtype, f64::from(x));
                assert_eq!(ours(DType::F16).to_f64(), half::f16::from_f32(x).to_f64(), "{x}");
                assert_eq!(ours(DType::BF16).to_f64(), half::bf16::from_f32(x).to_f64(), "{x}");
            }
        }
    }

    #[test]
    fn float8_without_infinity_overflows_to_nan() {
        let through = |x| Scalar::from_f64(DType::F8E4M3FN, x).to_f64();
        assert_eq!(through(464.0), 448.0);
        assert!(through(480.0).is_nan() && through(f64::INFINITY).is_nan());
    }

    #[test]
    fn floats_saturate_and_integers_wrap() {
        assert_eq!(Scalar::from_f64(DType::I4, -9.5).to_int(), Some(-8));
        assert_eq!(Scalar::from_f64(DType::U8, f64::NAN).to_int(), Some(0));
        assert_eq!(Scalar::from_int(DType::I8, 200).to_int(), Some(-56));
    }
}
