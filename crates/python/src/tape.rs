//! The eager tape.

use std::sync::atomic::{AtomicUsize, Ordering};

use pyo3::prelude::*;

use crate::failure::Fallible;
use crate::leaf::{Hold, Leaf, export_one};
use crate::memory::forget_snapshots;
use crate::transforms::detached;

static OPEN: AtomicUsize = AtomicUsize::new(0);

/// Whether some tape may yet read what it has recorded.
pub fn any_is_open() -> bool {
    OPEN.load(Ordering::Relaxed) > 0
}

#[pyclass(frozen, module = "tensure._native")]
pub struct Tape(tensure_driver::Tape);

#[pymethods]
impl Tape {
    #[new]
    fn new() -> Self {
        OPEN.fetch_add(1, Ordering::Relaxed);
        Self(tensure_driver::Tape::new())
    }

    fn var<'py>(&self, x: &Bound<'py, PyAny>) -> Fallible<Bound<'py, PyAny>> {
        let (py, x) = (x.py(), Leaf::read(x)?.array(Hold::Copy)?);
        export_one(py, detached(py, || Ok(self.0.var(&x)?))?, false)
    }

    fn backward(&self, output: &Bound<'_, PyAny>) -> Fallible<()> {
        let (py, output) = (output.py(), Leaf::read(output)?.array(Hold::Borrow)?);
        forget_snapshots();
        detached(py, || Ok(self.0.backward(&output)?))
    }

    fn grad<'py>(&self, x: &Bound<'py, PyAny>) -> Fallible<Bound<'py, PyAny>> {
        let (py, x) = (x.py(), Leaf::read(x)?.array(Hold::Borrow)?);
        export_one(py, detached(py, || Ok(self.0.grad(&x)?))?, false)
    }
}

impl Drop for Tape {
    fn drop(&mut self) {
        OPEN.fetch_sub(1, Ordering::Relaxed);
        forget_snapshots();
    }
}
