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

/// In the order of [`DType::ALL`].
pub fn descriptors(py: Python<'_>) -> PyResult<&[Py<PyArrayDescr>]> {
    static DESCRIPTORS: PyOnceLock<Vec<Py<PyArrayDescr>>> = PyOnceLock::new();
    let load = |&dtype: &DType| {
        let (module, name) = spelling(dtype);
        Ok(PyArrayDescr::new(py, py.import(module)?.getattr(name)?)?.unbind())
    };
    DESCRIPTORS.get_or_try_init(py, || DType::ALL.iter().map(load).collect()).map(Vec::as_slice)
}

pub fn to_numpy(py: Python<'_>, dtype: DType) -> PyResult<Bound<'_, PyArrayDescr>> {
    Ok(descriptors(py)?[dtype as usize].bind(py).clone())
}

/// The dtype of the elements, whatever their byte order.
pub fn from_numpy(descriptor: &Bound<'_, PyArrayDescr>) -> Fallible<DType> {
    let py = descriptor.py();
    let known = || PyResult::Ok(DType::ALL.iter().zip(descriptors(py)?).rev());
    if let Some((&dtype, _)) = known()?.find(|(_, known)| descriptor.is(*known)) {
        return Ok(dtype);
    }
    // C has two names for one integer type, and any descriptor may be a copy.
    let is_like = |known: &Bound<'_, PyArrayDescr>| {
        let layout = |of: &Bound<'_, PyArrayDescr>| (of.kind(), of.itemsize());
        descriptor.num() == known.num()
            || b"iu".contains(&known.kind()) && layout(descriptor) == layout(known)
    };
    match known()?.find(|(_, known)| is_like(known.bind(py))) {
        Some((&dtype, _)) => Ok(dtype),
        None => Err(error!(DType, "arrays of {descriptor} are not supported")
            .with_help("convert the array to a float, integer or bool dtype")
            .into()),
    }
}
