//! Element types, and the Rust types that hold them.

use std::fmt;

use half::{bf16, f16};
use tensure_ir as ir;

macro_rules! dtypes {
    ($($name:ident $doc:literal,)*) => {
        /// The type of a tensor's elements.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType { $(#[doc = $doc] $name,)* }

        impl DType {
            pub(crate) fn internal(self) -> ir::DType {
                match self { $(Self::$name => ir::DType::$name,)* }
            }

            pub(crate) fn public(dtype: ir::DType) -> Self {
                match dtype { $(ir::DType::$name => Self::$name,)* }
            }
        }
    };
}

dtypes! {
    Bool "`bool`.",
    I4 "A signed integer of four bits.",
    I8 "`i8`.",
    I16 "`i16`.",
    I32 "`i32`.",
    I64 "`i64`.",
    U8 "`u8`.",
    U16 "`u16`.",
    U32 "`u32`.",
    U64 "`u64`.",
    F8E4M3FN "A float of eight bits, four of them exponent, with no infinity.",
    F8E5M2 "A float of eight bits, five of them exponent.",
    F16 "IEEE half precision.",
    BF16 "The upper half of an `f32`.",
    F32 "`f32`.",
    F64 "`f64`.",
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.internal().fmt(f)
    }
}

/// A Rust type that is a [`DType`]. The dtypes that have none, `i4` and the eight-bit floats, are
/// reached through [`Tensor::astype`](crate::Tensor::astype).
pub trait Element: Copy + Send + Sync + 'static + sealed::Stored {
    /// The dtype of this type.
    const DTYPE: DType;
}

pub(crate) mod sealed {
    /// How an element is laid out in a tensor.
    pub trait Stored {
        fn store(self, bytes: &mut [u8]);
        fn load(bytes: &[u8]) -> Self;
    }
}

macro_rules! elements {
    ($($ty:ty => $dtype:ident),*) => {$(
        impl Element for $ty {
            const DTYPE: DType = DType::$dtype;
        }

        impl sealed::Stored for $ty {
            #[inline]
            fn store(self, bytes: &mut [u8]) {
                bytes.copy_from_slice(&self.to_ne_bytes());
            }

            #[inline]
            fn load(bytes: &[u8]) -> Self {
                Self::from_ne_bytes(std::array::from_fn(|position| bytes[position]))
            }
        }
    )*};
}

elements! {
    i8 => I8, i16 => I16, i32 => I32, i64 => I64, u8 => U8, u16 => U16, u32 => U32, u64 => U64,
    f16 => F16, bf16 => BF16, f32 => F32, f64 => F64
}

impl Element for bool {
    const DTYPE: DType = DType::Bool;
}

impl sealed::Stored for bool {
    #[inline]
    fn store(self, bytes: &mut [u8]) {
        bytes[0] = self.into();
    }

    #[inline]
    fn load(bytes: &[u8]) -> Self {
        bytes[0] != 0
    }
}
