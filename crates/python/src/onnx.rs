//! Imported ONNX models.

use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use tensure_driver::Checked;
use tensure_ir::Type;

use crate::failure::Fallible;
use crate::function::Options;
use crate::leaf::export;
use crate::program::Program;
use crate::transforms::{Leaves, detached, operands};

#[pyclass(frozen, module = "tensure._native")]
pub struct Model(pub Box<tensure_driver::Model>);

#[pymethods]
impl Model {
    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf) -> Fallible<Self> {
        detached(py, || Ok(Self(tensure_driver::Model::open(&path)?.into())))
    }

    #[staticmethod]
    fn decode(py: Python<'_>, bytes: &[u8]) -> Fallible<Self> {
        detached(py, || Ok(Self(tensure_driver::Model::decode(bytes)?.into())))
    }

    /// The names of the required inputs.
    #[getter]
    fn inputs(&self) -> Vec<&str> {
        self.0.input_names()
    }

    #[getter]
    fn outputs(&self) -> Vec<&str> {
        self.0.output_names()
    }

    fn program(&self) -> Fallible<Program> {
        Ok(Program(self.0.program()?.clone()))
    }
}

/// A model with its options.
#[pyclass(frozen, module = "tensure._native")]
pub struct Runner {
    model: Py<Model>,
    options: tensure_driver::Options,
    /// The program and the argument types of the latest call on plain arrays.
    latest: Mutex<Option<(Checked, Vec<Type>)>>,
}

#[pymethods]
impl Runner {
    #[new]
    fn new(model: Py<Model>, options: &Options) -> Self {
        Self { model, options: options.0.clone(), latest: Mutex::default() }
    }

    fn __call__<'py>(
        &self,
        args: &Bound<'py, PyAny>,
        keywords: &Bound<'py, PyDict>,
    ) -> Fallible<Leaves<'py>> {
        let (py, model) = (args.py(), &self.model.get().0);
        let names: Vec<String> = keywords.keys().extract()?;
        let named = names.into_iter().zip(operands(&keywords.values())?).collect();
        let positional = operands(args)?;
        let (results, call) = detached(py, || {
            let (program, args) = model.prepare(model.bind(positional, named)?)?;
            let types = args.iter().map(|arg| Some(arg.as_tensor()?.ty())).collect::<Option<_>>();
            Ok((program.call(&args, &self.options)?, types.map(|types| (program, types))))
        })?;
        if let (Some(call), Ok(mut latest)) = (call, self.latest.lock()) {
            *latest = Some(call);
        }
        export(py, results)
    }

    /// The number of kernels and the bytes of temporaries in the latest call.
    fn stats(&self, py: Python<'_>) -> Fallible<Option<(usize, usize)>> {
        let Some((program, types)) = self.latest.lock().ok().and_then(|call| call.clone()) else {
            return Ok(None);
        };
        let stats = detached(py, || Ok(program.compile_for(&types, &self.options)?))?.stats();
        Ok(Some((stats.kernels, stats.temporary_bytes)))
    }
}

#[pyfunction]
pub fn onnx_operators() -> Vec<&'static str> {
    tensure_onnx::import::operators().collect()
}
