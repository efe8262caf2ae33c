//! Checked programs, from a function or from text.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use tensure_driver::{Array, Certified, Checked, Input};
use tensure_ir::Result;

use crate::failure::Fallible;
use crate::function::Options;
use crate::leaf::{Leaf, export, export_one};
use crate::memory::Ndarray;
use crate::size;
use crate::transforms::{Leaves, detached, flat, operands};

/// The type of an argument, whose sizes may be symbols and whose values may be constrained.
#[pyclass(frozen, module = "tensure")]

pub struct Spec(tensure_ir::Spec);

#[pymethods]
impl Spec {
    #[new]
    fn new(text: &str) -> Fallible<Self> {
        Ok(Self(tensure_syntax::parse_spec(text)?))
    }

    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, pyo3::types::PyTuple>> {
        size::export_shape(py, self.0.ty.shape.clone())
    }

    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, numpy::PyArrayDescr>> {
        crate::dtype::to_numpy(py, self.0.ty.dtype)
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("spec({:?})", self.0.to_string())
    }
}

#[pyclass(frozen, module = "tensure._native")]
pub struct Program(pub Checked);

/// The program, its certificate, the laws used, the flops and bytes before and after, and the
/// seconds before and after with the difference.
type Optimized = (Program, String, Vec<String>, [(f64, f64); 2], Option<(f64, f64, f64)>);

#[pymethods]
impl Program {
    /// Traces `function` on a list of tracers like the named examples or specs.
    #[staticmethod]
    fn trace(
        py: Python<'_>,
        function: Py<PyAny>,
        examples: Vec<(String, Bound<'_, PyAny>)>,
        requires: Vec<String>,
        strict: bool,
    ) -> Fallible<Self> {
        let input = |(name, example): (String, Bound<'_, PyAny>)| match example.cast::<Spec>() {
            Ok(spec) => Ok(Input::refined(name, spec.get().0.clone())),
            Err(_) => Leaf::read(&example).map(|leaf| Input::new(name, leaf.ty(), leaf.is_weak())),
        };
        let inputs = examples.into_iter().map(input).collect::<Fallible<Vec<_>>>()?;
        let requires = requires.iter().map(|text| tensure_syntax::parse_condition(text));
        let requires = requires.collect::<Result<Vec<_>>>()?;
        detached(py, || tensure_driver::trace(&inputs, &requires, strict, flat(&function)))
            .map(Self)
    }

    #[staticmethod]
    fn parse(
        py: Python<'_>,
        text: &str,
        file: &str,
        strict: bool,
        laws: Vec<PathBuf>,
    ) -> Fallible<Self> {
        detached(py, || {
            let main = tensure_driver::Laws::default().with_files(laws)?.parse(text, file)?;
            Ok(Self(Checked::new(&main.program, strict)?))
        })
    }

    #[getter]
    fn names(&self) -> Vec<&str> {
        self.0.program().params().iter().map(|param| &*param.name).collect()
    }

    #[getter]
    fn argument_types(&self) -> Vec<String> {
        self.0.program().param_types().iter().map(ToString::to_string).collect()
    }

    #[getter]
    fn result_types(&self) -> Vec<String> {
        self.0.program().result_types().iter().map(ToString::to_string).collect()
    }

    /// The number of kernels and the bytes of temporaries, unless the sizes are symbolic.
    fn stats(&self, py: Python<'_>, options: &Options) -> Fallible<Option<(usize, usize)>> {
        let types = self.0.program().param_types();
        if types.iter().any(|ty| ty.sizes().is_none()) {
            return Ok(None);
        }
        let stats = detached(py, || Ok(self.0.compile_for(&types, &options.0)?))?.stats();
        Ok(Some((stats.kernels, stats.temporary_bytes)))
    }

    fn optimize(
        &self,
        py: Python<'_>,
        sizes: Vec<(String, i64)>,
        options: &Options,
    ) -> Fallible<Optimized> {
        let Certified { program, certificate, report } =
            detached(py, || Ok(self.0.optimize(&sizes, &options.0)?))?;
        let laws = report.laws.into_iter().map(|(name, _)| name).collect();
        let costs = [report.before, report.after].map(|cost| (cost.flops, cost.bytes));
        let measurement = report
            .measurement
            .map(|m| (m.before.as_secs_f64(), m.after.as_secs_f64(), m.difference));
        Ok((Self(program), certificate, laws, costs, measurement))
    }

    /// Replays the certificate that `optimized` equals this program.
    fn verify(
        &self,
        py: Python<'_>,
        certificate: &str,
        optimized: &Self,
        options: &Options,
    ) -> Fallible<()> {
        detached(py, || Ok(tensure_driver::verify(certificate, &self.0, &optimized.0, &options.0)?))
    }

    /// The program that takes the weights first, their keys, and a copy of each.
    fn open_weights<'py>(&self, py: Python<'py>) -> Fallible<(Self, Vec<String>, Leaves<'py>)> {
        let (program, weights) = detached(py, || Ok(self.0.open_weights()?))?;
        let (keys, arrays) =
            weights.into_iter().map(|(key, each)| (key, Array::from(each))).unzip();
        Ok((Self(program), keys, export(py, arrays)?))
    }

    fn __call__<'py>(&self, args: &Bound<'py, PyAny>, options: &Options) -> Fallible<Leaves<'py>> {
        let (py, args) = (args.py(), operands(args)?);
        export(py, detached(py, || Ok(self.0.call(&args, &options.0)?))?)
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> Fallible<(Bound<'py, PyAny>, (Bound<'py, PyBytes>,))> {
        let restore = py.import("tensure._native")?.getattr("unpickle_program")?;
        Ok((restore, (crate::saved::pickle(py, self)?,)))
    }

    fn to_mlir(&self, py: Python<'_>) -> Fallible<String> {
        detached(py, || Ok(self.0.to_mlir()?))
    }

    fn build(
        &self,
        py: Python<'_>,
        path: PathBuf,
        sizes: Vec<(String, i64)>,
        options: &Options,
    ) -> Fallible<()> {
        detached(py, || Ok(self.0.build(&path, &sizes, &options.0).map(drop)?))
    }

    fn to_onnx<'py>(&self, py: Python<'py>) -> Fallible<Bound<'py, pyo3::types::PyBytes>> {
        Ok(pyo3::types::PyBytes::new(py, &detached(py, || Ok(self.0.to_onnx()?))?))
    }

    fn __str__(&self, py: Python<'_>) -> Fallible<String> {
        detached(py, || Ok(tensure_syntax::print(self.0.program())?))
    }
}

/// A copy of `array` in the trace: the weight `name`, or without one a fixed constant.
#[pyfunction]
pub fn constant<'py>(
    array: Bound<'py, numpy::PyUntypedArray>,
    name: Option<&str>,
) -> Fallible<Bound<'py, PyAny>> {
    let (py, tensor) = (array.py(), Ndarray::new(array)?.borrow()?);
    export_one(py, tensure_driver::constant(&tensor, name)?, false)
}
