//! The correspondence between Tensure's dtypes and those of NumPy and `ml_dtypes`.

use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::prelude::*;
use tensure_ir::{DType, Kind, error};

use crate::failure::{Failure, Fallible};
use crate::fork::Kept;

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

/// NumPy's letter for the kind of the dtype, which `ml_dtypes` does not keep to.
pub fn kind(dtype: DType) -> u8 {
    match dtype.kind() {
        Kind::Bool => b'b',
        Kind::Unsigned => b'u',
        Kind::Signed => b'i',
        Kind::Float => b'f',
    }
}

/// `ml_dtypes` can take a second to import, so each descriptor is loaded when it is first needed.
pub fn to_numpy(py: Python<'_>, dtype: DType) -> PyResult<Bound<'_, PyArrayDescr>> {
    static DESCRIPTORS: [Kept<Py<PyArrayDescr>>; DType::ALL.len()] =
        [const { Kept::new() }; DType::ALL.len()];
    let load = || {
        let (module, name) = spelling(dtype);
        PyResult::Ok(PyArrayDescr::new(py, py.import(module)?.getattr(name)?)?.unbind())
    };
    Ok(DESCRIPTORS[dtype as usize].get(load)?.bind(py).clone())
}

/// The dtype of the elements, whatever their byte order.
pub fn from_numpy(descriptor: &Bound<'_, PyArrayDescr>) -> Fallible<DType> {
    /// NumPy numbers the dtypes of other packages from here on.
    const FIRST_FOREIGN: i32 = 256;
    let is_own = |dtype: DType| spelling(dtype).0 == "numpy";
    // Several of NumPy's numbers stand for one dtype, as `long` and `long long` do.
    if descriptor.num() < FIRST_FOREIGN {
        let form = (descriptor.kind(), descriptor.itemsize());
        let fits = |&dtype: &DType| (kind(dtype), dtype.bytes()) == form && is_own(dtype);
        return DType::ALL.iter().copied().find(fits).ok_or_else(|| unsupported(descriptor));
    }
    for &dtype in DType::ALL.iter().filter(|&&dtype| !is_own(dtype)) {
        if to_numpy(descriptor.py(), dtype)?.num() == descriptor.num() {
            return Ok(dtype);
        }
    }
    Err(unsupported(descriptor))
}

fn unsupported(descriptor: &Bound<'_, PyArrayDescr>) -> Failure {
    error!(DType, "arrays of {descriptor} are not supported")
        .with_help("convert the array to a float, integer or bool dtype")
        .into()
}
