//! ONNX's element type codes. Every [`DType`] has one, but not every code has a [`DType`].

use tensure_ir::{DType, Result, error};

/// The name of each code, at its index.
#[rustfmt::skip]
const NAMES: &[&str] = &[
    "undefined", "float", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool",
    "float16", "double", "uint32", "uint64", "complex64", "complex128", "bfloat16", "float8e4m3fn",
    "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4", "int4", "float4e2m1", "float8e8m0",
    "uint2", "int2", "float6e2m3", "float6e3m2",
];

pub fn code(dtype: DType) -> i32 {
    match dtype {
        DType::F32 => 1,
        DType::U8 => 2,
        DType::I8 => 3,
        DType::U16 => 4,
        DType::I16 => 5,
        DType::I32 => 6,
        DType::I64 => 7,
        DType::Bool => 9,
        DType::F16 => 10,
        DType::F64 => 11,
        DType::U32 => 12,
        DType::U64 => 13,
        DType::BF16 => 16,
        DType::F8E4M3FN => 17,
        DType::F8E5M2 => 19,
        DType::I4 => 22,
    }
}

/// ONNX's own name for an element type, if the standard defines the code.
pub fn name(code: i64) -> Option<&'static str> {
    NAMES.get(usize::try_from(code).ok().filter(|&code| code > 0)?).copied()
}

pub fn from_code(wanted: i64) -> Result<DType> {
    let found = DType::ALL.iter().copied().find(|&dtype| i64::from(code(dtype)) == wanted);
    found.ok_or_else(|| match name(wanted) {
        Some(name) => error!(Unsupported, "the element type {name} is not supported"),
        None => error!(BadFile, "{wanted} is not an element type"),
    })
}
