//! Failures on their way to Python: Tensure's own become `tensure.Error`s, and an exception from
//! the user's code or from a signal handler passes through unchanged.

use pyo3::prelude::*;
use tensure_ir::Error;

use crate::fork::Kept;
use crate::{interrupt, source, transforms};

#[derive(Debug)]
pub enum Failure {
    Tensure(Error),
    Python(PyErr),
}

pub type Fallible<T> = Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Tensure(error)
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<pyo3::CastError<'_, '_>> for Failure {
    fn from(error: pyo3::CastError<'_, '_>) -> Self {
        Self::Python(error.into())
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Python(error) => error,
            Failure::Tensure(error) => {
                interrupt::take().or_else(|| transforms::undisguise(&error)).unwrap_or_else(|| {
                    Python::attach(|py| exception(py, error).map_or_else(|e| e, PyErr::from_value))
                })
            }
        }
    }
}

fn exception(py: Python<'_>, error: Error) -> PyResult<Bound<'_, PyAny>> {
    static CREATE: Kept<Py<PyAny>> = Kept::new();
    let error = error.at(source::caller(py).as_ref());
    let place = error.location().map(|at| (&*at.file, at.line, at.column));
    let fields = (error.code().name(), error.message(), error.help(), place);
    CREATE.import(py, "tensure._errors", "create")?.call1(fields)
}

/// The name of an object's type, for messages.
pub fn type_name(object: &Bound<'_, PyAny>) -> String {
    object.get_type().name().map_or_else(|_| "object".into(), |name| name.to_string())
}
