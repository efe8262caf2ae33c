//! The floats that are narrower than `f32`. Where the target lacks one, it is bridged through the
//! integer of its bits, by integer ops that no mode of the processor can disturb.

use tensure_ir::{DType, Scalar};

use crate::print::var::{Ty, Var};

const SINGLE_MANTISSA: i64 = 23;
const SINGLE_INFINITY: i64 = 0x7f80_0000;

struct Format {
    bits: i64,
    mantissa: i64,
    /// The exponent field, in an `f32`, of the least normal number.
    least: i64,
    /// The first magnitude that is not finite.
    overflow: i64,
    has_infinity: bool,
}

impl Format {
    fn of(dtype: DType) -> Option<Self> {
        if dtype.accumulator() == dtype {
            return None;
        }
        let bits_of = |value| Scalar::from_f64(dtype, value).bits() as i64;
        let mantissa = (bits_of(2.0) - bits_of(1.0)).ilog2().into();
        Some(Self {
            bits: dtype.bits().into(),
            mantissa,
            least: 128 - (bits_of(1.0) >> mantissa),
            overflow: Scalar::greatest_finite(dtype).bits() as i64 + 1,
            has_infinity: Scalar::greatest(dtype).to_f64().is_infinite(),
        })
    }

    /// The bits of an `f32`'s mantissa that the format drops.
    fn dropped(&self) -> i64 {
        SINGLE_MANTISSA - self.mantissa
    }

    fn is_short_single(&self) -> bool {
        self.least == 1
    }

    fn decode<'w>(&self, raw: Var<'w>) -> Var<'w> {
        let raw = raw.to_unsigned(Ty::I32);
        if self.is_short_single() {
            return (raw << self.dropped()).reinterpret(Ty::F32);
        }
        let magnitude = raw & ((1 << (self.bits - 1)) - 1);
        let moved = magnitude << self.dropped();
        let unit = 2f64.powi((self.least - 127 - self.mantissa) as i32);
        let special =
            if self.has_infinity { moved | SINGLE_INFINITY } else { raw.like(0x7fc0_0000) };
        let value = (moved + ((self.least - 1) << SINGLE_MANTISSA))
            .unless(magnitude.lt(1 << self.mantissa), (magnitude.to(Ty::F32) * unit).bits())
            .unless(magnitude.ge(self.overflow), special);
        (value | (raw ^ magnitude) << (32 - self.bits)).reinterpret(Ty::F32)
    }

    fn encode<'w>(&self, x: Var<'w>) -> Var<'w> {
        let magnitude = x.bits() & 0x7fff_ffff;
        let rounded = if self.is_short_single() {
            nearest(magnitude, magnitude.like(self.dropped()))
        } else {
            let excess = (magnitude >> SINGLE_MANTISSA) - self.least;
            let significand = magnitude & ((1 << SINGLE_MANTISSA) - 1) | 1 << SINGLE_MANTISSA;
            let units = nearest(significand, ((-excess).max(0) + self.dropped()).min(30));
            ((excess.max(0) << self.mantissa) + units).min(self.overflow)
        };
        let nan = self.overflow | 1 << (self.mantissa - 1);
        let sign = (x.bits() ^ magnitude) >> (32 - self.bits);
        (rounded.unless(magnitude.gt(SINGLE_INFINITY), nan) | sign).to(Ty::Int(self.bits as u32))
    }
}

/// `x / 2^shift`, with ties to even.
fn nearest<'w>(x: Var<'w>, shift: Var<'w>) -> Var<'w> {
    (x + (x.like(1) << (shift - 1)) - 1 + (x >> shift & 1)) >> shift
}

/// The `f32` of a narrow float. Any other value stays as it is.
pub fn widen(dtype: DType, x: Var) -> Var {
    match (Format::of(dtype), x.known()) {
        (None, _) => x,
        (Some(_), Some(bits)) => x.w.float(Ty::F32, Scalar::from_bits(dtype, bits as u64).to_f64()),
        (Some(_), None) if x.ty.is_float() => x.to(Ty::F32),
        (Some(format), None) => format.decode(x),
    }
}

/// Undoes [`widen`], to the nearest value.
pub fn round(dtype: DType, x: Var) -> Var {
    match (Format::of(dtype), x.w.register(dtype)) {
        (None, _) => x,
        (Some(_), ty) if ty.is_float() => x.to(ty),
        (Some(format), _) => format.encode(x),
    }
}
