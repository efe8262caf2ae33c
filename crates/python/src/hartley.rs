//! Hartley plans.

use numpy::PyArrayDescr;
use pyo3::prelude::*;

use crate::failure::Fallible;
use crate::leaf::{Hold, Leaf, export_one};
use crate::{dtype, source};

#[pyclass(frozen, module = "tensure._native")]
pub struct Plan(tensure_driver::hartley::Plan);

#[pymethods]
impl Plan {
    #[new]
    fn new(
        shape: Vec<usize>,
        dtype: &Bound<'_, PyArrayDescr>,
        axes: Option<Vec<i64>>,
    ) -> Fallible<Self> {
        source::locate(dtype.py());
        let dtype = dtype::from_numpy(dtype)?;
        Ok(Self(tensure_driver::hartley::Plan::new(&shape, dtype, axes.as_deref())?))
    }

    #[getter]
    fn axes(&self) -> &[usize] {
        self.0.axes()
    }

    #[getter]
    fn scale(&self) -> f64 {
        self.0.scale()
    }

    fn scaled(&self, factor: f64) -> Fallible<Self> {
        Ok(Self(self.0.scaled(factor)?))
    }

    fn inverse(&self, py: Python<'_>) -> Fallible<Self> {
        source::locate(py);
        Ok(Self(self.0.inverse()?))
    }

    fn __call__<'py>(&self, x: &Bound<'py, PyAny>) -> Fallible<Bound<'py, PyAny>> {
        let (py, x) = (x.py(), Leaf::read(x)?.array(Hold::for_operands())?);
        source::locate(py);
        export_one(py, tensure_ir::contain(|| self.0.apply(&x))?, false)
    }
}
