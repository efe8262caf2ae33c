//! The correspondence between Tensure's dtypes and those of NumPy and `ml_dtypes`.

use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use tensure_ir::{DType, error};

use crate::failure::Fallible;

fn spelling(dtype: DType) -> (&'static str, &'static str) {
    match dtype {
        DType::Bool => ("numpy", "bool"),
        DType::I4 => ("ml_dtypes", "int4"),
        DType::I8 => ("numpy", "int8"),
        DType::I16 => ("numpy", "int16"),
        DType::I32 => ("numpy", "int32"),
        DType::I64 => ("numpy", "int64"),
        DType::U8 => ("numpy", "uint8"),
        DType::U16 => ("numpy", "uint16"),
        DType::U32 => ("numpy", "uint32"),
        DType::U64 => ("numpy", "uint64"),
        DType::F8E4M3FN => ("ml_dtypes", "float8_e4m3fn"),
        DType::F8E5M2 => ("ml_dtypes", "float8_e5m2"),
        DType::F16 => ("numpy", "float16"),
        DType::BF16 => ("ml_dtypes", "bfloat16"),
        DType::F32 => ("numpy", "float32"),
        DType::F64 => ("numpy", "float64"),
    }
}

/// `ml_dtypes` can take a second to import, so each descriptor is loaded when it is first needed.
pub fn to_numpy(py: Python<'_>, dtype: DType) -> PyResult<Bound<'_, PyArrayDescr>> {
    static DESCRIPTORS: [PyOnceLock<Py<PyArrayDescr>>; DType::ALL.len()] =
        [const { PyOnceLock::new() }; DType::ALL.len()];
    let load = || {
        let (module, name) = spelling(dtype);
        PyResult::Ok(PyArrayDescr::new(py, py.import(module)?.getattr(name)?)?.unbind())
    };
    Ok(DESCRIPTORS[dtype as usize].get_or_try_init(py, load)?.bind(py).clone())
}

/// The dtype of the elements, whatever their byte order.
pub fn from_numpy(descriptor: &Bound<'_, PyArrayDescr>) -> Fallible<DType> {
    /// NumPy numbers the dtypes of other packages from here on.
    const FIRST_FOREIGN: i32 = 256;
    let own = match (descriptor.kind(), descriptor.itemsize()) {
        _ if descriptor.num() >= FIRST_FOREIGN => None,
        (b'b', 1) => Some(DType::Bool),
        (b'i', 1) => Some(DType::I8),
        (b'i', 2) => Some(DType::I16),
        (b'i', 4) => Some(DType::I32),
        (b'i', 8) => Some(DType::I64),
        (b'u', 1) => Some(DType::U8),
        (b'u', 2) => Some(DType::U16),
        (b'u', 4) => Some(DType::U32),
        (b'u', 8) => Some(DType::U64),
        (b'f', 2) => Some(DType::F16),
        (b'f', 4) => Some(DType::F32),
        (b'f', 8) => Some(DType::F64),
        _ => None,
    };
    if let Some(dtype) = own {
        return Ok(dtype);
    }
    for &dtype in DType::ALL.iter().filter(|&&dtype| spelling(dtype).0 != "numpy") {
        if to_numpy(descriptor.py(), dtype)?.num() == descriptor.num() {
            return Ok(dtype);
        }
    }
    Err(error!(DType, "arrays of {descriptor} are not supported")
        .with_help("convert the array to a float, integer or bool dtype")
        .into())
}
