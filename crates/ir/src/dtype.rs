//! Element types.

crate::named_enum! {
    /// The type of a tensor's elements. In memory `bool` and `i4` take a byte each; `i4` keeps
    /// its value in the low four bits, as `ml_dtypes` does, and any nonzero `bool` is true.
    pub enum DType {
        Bool = "bool",
        I4 = "i4",
        I8 = "i8",
        I16 = "i16",
        I32 = "i32",
        I64 = "i64",
        U8 = "u8",
        U16 = "u16",
        U32 = "u32",
        U64 = "u64",
        F8E4M3FN = "f8e4m3fn",
        F8E5M2 = "f8e5m2",
        F16 = "f16",
        BF16 = "bf16",
        F32 = "f32",
        F64 = "f64",
    }
}

/// The family of a [`DType`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
}

impl DType {
    pub fn kind(self) -> Kind {
        use DType::*;
        match self {
            Bool => Kind::Bool,
            I4 | I8 | I16 | I32 | I64 => Kind::Signed,
            U8 | U16 | U32 | U64 => Kind::Unsigned,
            F8E4M3FN | F8E5M2 | F16 | BF16 | F32 | F64 => Kind::Float,
        }
    }

    /// The number of bits that carry the value.
    pub fn bits(self) -> u32 {
        use DType::*;
        match self {
            Bool => 1,
            I4 => 4,
            I8 | U8 | F8E4M3FN | F8E5M2 => 8,
            I16 | U16 | F16 | BF16 => 16,
            I32 | U32 | F32 => 32,
            I64 | U64 | F64 => 64,
        }
    }

    /// The size of one element in memory.
    pub fn bytes(self) -> usize {
        self.bits().div_ceil(8) as usize
    }

    pub fn is_float(self) -> bool {
        self.kind() == Kind::Float
    }

    pub fn is_integer(self) -> bool {
        matches!(self.kind(), Kind::Signed | Kind::Unsigned)
    }

    /// The type that reductions, cumulative ops and contractions accumulate in, before they
    /// round once: `f32` for the narrower floats, otherwise the type itself.
    pub fn accumulator(self) -> DType {
        if self.is_float() && self.bits() < 32 { DType::F32 } else { self }
    }

    /// The least and greatest value of `bool` or an integer type.
    pub fn integer_range(self) -> Option<(i128, i128)> {
        let count = 1i128 << self.bits();
        match self.kind() {
            Kind::Bool | Kind::Unsigned => Some((0, count - 1)),
            Kind::Signed => Some((-count / 2, count / 2 - 1)),
            Kind::Float => None,
        }
    }
}
