//! Symbolic sizes. Python sees a constant one as an `int`, and any other as a `Dim` around a [`Size`].

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyTuple, PyType};
use tensure_ir::op::Compare;
use tensure_ir::{Condition, Dim, Shape, error};

use crate::failure::{Fallible, type_name};
use crate::fork::Kept;
use crate::leaf::Leaf;

pub fn dim_class(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static CLASS: Kept<Py<PyType>> = Kept::new();
    CLASS.import(py, "tensure._dim", "Dim")
}

#[pyclass(frozen, eq, hash, module = "tensure._native")]
#[derive(PartialEq, Hash)]
pub struct Size(pub Dim);

#[pymethods]
impl Size {
    fn __str__(&self) -> String {
        self.0.to_string()
    }
}

fn export(py: Python<'_>, dim: Dim) -> PyResult<Bound<'_, PyAny>> {
    match dim.as_constant() {
        Some(size) => size.into_bound_py_any(py),
        None => dim_class(py)?.call1((Size(dim),)),
    }
}

pub fn export_shape(py: Python<'_>, shape: Shape) -> PyResult<Bound<'_, PyTuple>> {
    PyTuple::new(py, shape.into_iter().map(|dim| export(py, dim)).collect::<PyResult<Vec<_>>>()?)
}

pub fn import(size: &Bound<'_, PyAny>) -> Fallible<Dim> {
    match Leaf::recognize(size)? {
        Some(Leaf::Size(dim)) => Ok(dim),
        Some(Leaf::Node(_)) => Ok(size.extract::<i64>()?.into()),
        _ => Ok(size.extract::<i64>().map(Dim::from).map_err(|_| {
            error!(InvalidArgument, "a size must be an integer, not this {}", type_name(size))
        })?),
    }
}

/// Applies NumPy's function `name` to two sizes; `None` if the result would not be one.
#[pyfunction]
pub fn combine_sizes<'py>(
    name: &str,
    a: &Bound<'py, PyAny>,
    b: &Bound<'py, PyAny>,
) -> Fallible<Option<Bound<'py, PyAny>>> {
    const HIGHEST_POWER: usize = 16;
    let (py, a, b) = (a.py(), import(a)?, import(b)?);
    let relation = match name {
        "equal" => Compare::Eq,
        "not_equal" => Compare::Ne,
        "less" => Compare::Lt,
        "less_equal" => Compare::Le,
        "greater" => Compare::Gt,
        "greater_equal" => Compare::Ge,
        _ => {
            let power = b.as_usize().filter(|&power| power <= HIGHEST_POWER);
            let dim = match (name, power) {
                ("add", _) => a + b,
                ("subtract", _) => a - b,
                ("multiply", _) => a * b,
                ("floor_divide", _) => a.floor_div(&b),
                ("remainder", _) => a.modulo(&b),
                ("maximum", _) => a.greater(&b),
                ("minimum", _) => a.lesser(&b),
                ("power", Some(power)) => Dim::product(std::iter::repeat_n(&a, power)),
                _ => return Ok(None),
            };
            return Ok(Some(export(py, dim)?));
        }
    };
    let verdict = Condition::Compare(relation, a, b).decide();
    Ok(verdict.map(|holds| holds.into_bound_py_any(py)).transpose()?)
}
