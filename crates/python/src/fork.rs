//! A child of `fork` inherits the locks of other threads, and waits for ever on any that it needs.
//! PyO3 holds one through each first use of a static, and lets go of the interpreter meanwhile,
//! which invites that very fork. So this crate's statics take none, and those of its libraries are
//! settled before a fork.

use numpy::PyArrayDescrMethods;
use once_cell::race::OnceBox;
use pyo3::PyTypeCheck;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

/// A value that is made at its first use. Threads that race each make it, and one of them wins.
pub struct Kept<T>(OnceBox<T>);

impl<T> Kept<T> {
    pub const fn new() -> Self {
        Self(OnceBox::new())
    }

    pub fn get(&self, make: impl FnOnce() -> PyResult<T>) -> PyResult<&T> {
        self.0.get_or_try_init(|| make().map(Box::new))
    }
}

impl<T: PyTypeCheck> Kept<Py<T>> {
    pub fn import<'py>(&self, py: Python<'py>, from: &str, name: &str) -> PyResult<&Bound<'py, T>> {
        Ok(self.get(|| Ok(py.import(from)?.getattr(name)?.cast_into()?.unbind()))?.bind(py))
    }
}

impl Kept<Py<PyString>> {
    pub fn intern<'py>(&self, py: Python<'py>, text: &str) -> &Bound<'py, PyString> {
        self.0.get_or_init(|| Box::new(PyString::intern(py, text).unbind())).bind(py)
    }
}

/// A Python string that is made once.
macro_rules! intern {
    ($py:expr, $text:literal) => {{
        use $crate::fork::Kept;
        static STRING: Kept<pyo3::Py<pyo3::types::PyString>> = Kept::new();
        STRING.intern($py, $text)
    }};
}
pub(crate) use intern;

/// Makes the first use of each static of PyO3 and `numpy` that a call may meet, and the compiler's.
#[pyfunction]
pub fn before_fork(py: Python<'_>) -> PyResult<()> {
    tensure_driver::before_fork();
    py.detach(|| Python::attach(|_| ()));
    PyTuple::empty(py).try_iter()?.size_hint();
    numpy::dtype::<f64>(py).itemsize();
    Ok(())
}
