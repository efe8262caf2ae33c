//! Derivatives of code that overwrites NumPy arrays.

use numpy::PyUntypedArray;
use pyo3::prelude::*;
use tensure_driver::{Activity, Array, Mode, Mutation};
use tensure_runtime::Tensor;

use crate::failure::Fallible;
use crate::memory::Ndarray;
use crate::node::{call_back, returned_pair};
use crate::transforms::detached;

type Pair<'py> = (Bound<'py, PyUntypedArray>, Option<Bound<'py, PyUntypedArray>>);
type Maybe<'py> = Option<Bound<'py, PyAny>>;

/// Each of `pairs` is a buffer and its shadow, if it has one. `bind(positions)` gives the function
/// from the distinct buffers' contents to their final contents and a list of at most one result.
/// Gives that result and its tangent.
#[pyfunction]
pub fn autodiff<'py>(
    py: Python<'py>,
    bind: Py<PyAny>,
    pairs: Vec<Pair<'py>>,
    reverse: bool,
) -> Fallible<(Maybe<'py>, Maybe<'py>)> {
    struct Activities(Vec<Activity>);
    // SAFETY: they stay on this thread; `detach` only asks for `Send` to keep Python objects out.
    unsafe impl Sync for Activities {}

    // SAFETY: `pairs` holds each array until the buffers are gone.
    let buffer = |array| unsafe { Ndarray::buffer(array) };
    let activities = pairs.iter().map(|(primal, shadow)| {
        Ok(Activity { primal: buffer(primal)?, shadow: shadow.as_ref().map(buffer).transpose()? })
    });
    let activities = &Activities(activities.collect::<Fallible<_>>()?);
    let trace = |initial: &[Array], positions: &[usize]| {
        let function = Python::attach(|py| bind.call1(py, (positions,)))?;
        let (contents, mut result) = call_back(&function, &[initial], returned_pair)?;
        Ok(Mutation { contents, result: result.pop() })
    };
    let mode = if reverse { Mode::Reverse } else { Mode::Forward };
    let outcome = detached(py, move || tensure_driver::autodiff(mode, &activities.0, trace))?;
    let export = |tensor: Option<Tensor>| {
        tensor.map(|tensor| Ndarray::from_tensor(py, tensor).map(Ndarray::into_any)).transpose()
    };
    Ok((export(outcome.result)?, export(outcome.tangent)?))
}
