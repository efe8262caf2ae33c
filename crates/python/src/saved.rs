//! Programs to and from files and pickles.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use tensure_driver::{Calling, Loaded, ProgramFile};
use tensure_ir::error;

use crate::failure::Fallible;
use crate::onnx::Model;
use crate::program::Program;
use crate::transforms::detached;

#[derive(IntoPyObject)]
pub enum Found {
    Model(Model),
    /// A program; the outline of its arguments and results, if Python saved it; and else whether a
    /// lone result comes in a tuple.
    Program((Program, Option<String>, bool)),
}

#[pyfunction]
pub fn load(py: Python<'_>, path: PathBuf, strict: bool, laws: Vec<PathBuf>) -> Fallible<Found> {
    detached(py, || {
        let file = ProgramFile::open(&path)?.with_laws(&laws)?;
        if let Some(model) = file.model()? {
            return Ok(Found::Model(Model(model.into())));
        }
        let Loaded { checked, calling, .. } = file.load(strict)?;
        Ok(Found::Program(match calling {
            Calling::Python(outline) => (Program(checked), Some(outline), false),
            Calling::Flat | Calling::Tuple => (Program(checked), None, calling == Calling::Tuple),
        }))
    })
}

#[pyfunction]
pub fn save(py: Python<'_>, program: &Program, path: PathBuf, outline: String) -> Fallible<()> {
    detached(py, || Ok(program.0.save(&path, &Calling::Python(outline))?))
}

/// What [`unpickle_program`] reads.
pub fn pickle<'py>(py: Python<'py>, program: &Program) -> Fallible<Bound<'py, PyBytes>> {
    let image = detached(py, || Ok(program.0.image(&Calling::Flat)?))?;
    let size = image.size().try_into().map_err(|_| error!(Limit, "the program is too large"))?;
    Ok(PyBytes::new_with(py, size, |mut bytes| Ok(image.write(&mut bytes)?))?)
}

#[pyfunction]
pub fn unpickle_program(py: Python<'_>, bytes: &[u8]) -> Fallible<Program> {
    detached(py, || Ok(Program(Loaded::from_bytes(bytes, "a pickled program", false)?.checked)))
}
