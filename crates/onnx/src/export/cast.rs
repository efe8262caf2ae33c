//! Dtypes and casts. ONNX Runtime computes in few dtypes, so the others travel in a wider
//! *carrier*, whose elements are always values of the narrow dtype.

use tensure_ir::{DType, Literal, Scalar};

use super::graph::Attribute;
use super::wire::Wire;
use crate::dtype::code;

pub(super) fn carrier(dtype: DType) -> DType {
    if dtype == DType::I4 { DType::I8 } else { dtype.accumulator() }
}

impl Wire<'_> {
    /// Rounds or wraps the elements of a carrier to values of `dtype`.
    pub fn narrow(self, dtype: DType) -> Self {
        let round = |x: Self| x.cast(dtype).cast(x.dtype());
        // ONNX Runtime misplaces the point at which each 8-bit float overflows.
        match dtype {
            DType::I4 => ((self & 15) ^ 8) - 8,
            DType::F8E4M3FN => self.abs().gt(464.0).select(f64::NAN, round(self)),
            DType::F8E5M2 => self.abs().ge(61440.0).select(self * f64::INFINITY, round(self)),
            _ => round(self),
        }
    }

    /// The `cast` op.
    pub fn convert(self, from: DType, to: DType) -> Self {
        match to.integer_range() {
            _ if from == to => self,
            Some((least, greatest)) if from.is_float() && (4..=16).contains(&to.bits()) => {
                let bounds =
                    [least, greatest].map(|bound| self.graph.number(self.dtype(), bound as f64));
                self.is_nan()
                    .select(0.0, self.apply("Clip", &bounds, [], self.shape()))
                    .cast(carrier(to))
            }
            Some((least, greatest)) if from.is_float() && to != DType::Bool => {
                // Both bounds are powers of two, so every carrier has them.
                let (limit, least) = ((greatest + 1) as f64, least as f64);
                let inside =
                    self.lt(limit).select(self.max(least), self.graph.number(self.dtype(), 0.0));
                self.ge(limit).select(greatest, inside.cast(carrier(to)))
            }
            _ => self.cast(carrier(to)).narrow(to),
        }
    }

    /// The `bitcast` op.
    pub fn reinterpret(self, from: DType, to: DType) -> Self {
        let is_float8 = |dtype: DType| dtype.is_float() && dtype.bits() == 8;
        if from == to {
            self
        } else if is_float8(from) {
            self.float8_bits(from).reinterpret(DType::U8, to)
        } else if is_float8(to) {
            let values = (0..256).map(|bits| Scalar::from_bits(to, bits));
            let table = Literal::from_scalars(DType::F32, &[256], values).expect("256 elements");
            self.graph.constant(table).take(0, self.cast(DType::U8).cast(DType::I64))
        } else if from.is_integer() && to.is_integer() {
            self.cast(to)
        } else {
            self.cast(from).bitcast(to).cast(carrier(to))
        }
    }

    fn bitcast(self, to: DType) -> Self {
        let target = [("to", Attribute::Int(code(to).into()))];
        self.graph.apply(self.call("BitCast", &[], target, self.ty().with_dtype(to)))[0]
    }

    /// Both 8-bit floats are `f16` less some bits, once their exponents have one bias.
    fn float8_bits(self, dtype: DType) -> Self {
        let half = |x: Self| x.cast(DType::F16).bitcast(DType::U16).cast(DType::I32);
        if dtype == DType::F8E5M2 {
            return (half(self) / 256).cast(DType::U8);
        }
        let bits = half(self / 256.0);
        (((bits / 256) & 128) | self.is_nan().select(127, (bits / 128) & 127)).cast(DType::U8)
    }
}
