//! The transforms, on flat lists of leaves. Each lets go of the interpreter, but for the time that
//! the user's function is traced.

use std::cell::RefCell;

use pyo3::prelude::*;
use tensure_driver::{self as driver, Array, Derived};
use tensure_ir::{Error, contain, error};

use crate::failure::{Failure, Fallible};
use crate::leaf::{self, Hold, Leaf, export};
use crate::node::{call_back, returned, returned_pair};
use crate::source;

pub type Leaves<'py> = Vec<Bound<'py, PyAny>>;

/// Runs a transform, located at its caller. A panic in it becomes an error.
pub fn detached<T: Send>(py: Python<'_>, run: impl FnOnce() -> Fallible<T> + Send) -> Fallible<T> {
    source::locate(py);
    py.detach(|| contain(run))
}

pub fn operands(leaves: &Bound<'_, PyAny>) -> Fallible<Vec<Array>> {
    leaf::import(leaves, Hold::for_operands())
}

pub fn export_pair(
    py: Python<'_>,
    (first, second): (Vec<Array>, Vec<Array>),
) -> Fallible<(Leaves<'_>, Leaves<'_>)> {
    Ok((export(py, first)?, export(py, second)?))
}

/// A Python function from a list of leaves to another.
pub fn flat(function: &Py<PyAny>) -> impl Fn(&[Array]) -> Fallible<Vec<Array>> + Send {
    |args| call_back(function, &[args], returned)
}

#[pyfunction]
pub fn value_and_grad<'py>(
    function: Py<PyAny>,
    args: &Bound<'py, PyAny>,
) -> Fallible<(Leaves<'py>, Leaves<'py>)> {
    let (py, args) = (args.py(), operands(args)?);
    export_pair(py, detached(py, || driver::value_and_grad(&args, flat(&function)))?)
}

#[pyfunction]
pub fn jvp<'py>(
    function: Py<PyAny>,
    primals: &Bound<'py, PyAny>,
    tangents: &Bound<'py, PyAny>,
) -> Fallible<(Leaves<'py>, Leaves<'py>)> {
    let (py, primals, tangents) = (primals.py(), operands(primals)?, operands(tangents)?);
    export_pair(py, detached(py, || driver::jvp(&primals, &tangents, flat(&function)))?)
}

#[pyclass(frozen, module = "tensure._native")]
pub struct Pullback(driver::Pullback);

#[pymethods]
impl Pullback {
    fn __call__<'py>(&self, cotangents: &Bound<'py, PyAny>) -> Fallible<Leaves<'py>> {
        let (py, cotangents) = (cotangents.py(), operands(cotangents)?);
        export(py, detached(py, || Ok(self.0.call(&cotangents)?))?)
    }
}

/// `function` returns its outputs and its auxiliary results.
#[pyfunction]
pub fn vjp<'py>(
    function: Py<PyAny>,
    primals: &Bound<'py, PyAny>,
) -> Fallible<(Leaves<'py>, Pullback)> {
    // The pullback may keep the primals.
    let (py, primals) = (primals.py(), leaf::import(primals, Hold::Copy)?);
    let trace = |args: &[Array]| call_back(&function, &[args], returned_pair);
    let (results, pullback) = detached(py, || driver::vjp(&primals, trace))?;
    Ok((export(py, results)?, Pullback(pullback)))
}

/// `function` returns its outputs and its auxiliary results.
#[pyfunction]
pub fn jacobian<'py>(
    function: Py<PyAny>,
    args: &Bound<'py, PyAny>,
    reverse: bool,
) -> Fallible<(Leaves<'py>, Leaves<'py>)> {
    let (py, args) = (args.py(), operands(args)?);
    let trace = |args: &[Array]| call_back(&function, &[args], returned_pair);
    let mode = if reverse { driver::jacrev } else { driver::jacfwd };
    export_pair(py, detached(py, || mode(&args, trace))?)
}

/// `function` returns its results and the axis of each.
#[pyfunction]
pub fn vmap<'py>(
    function: Py<PyAny>,
    args: &Bound<'py, PyAny>,
    axes: Vec<Option<i64>>,
) -> Fallible<Leaves<'py>> {
    let (py, args) = (args.py(), operands(args)?);
    let read =
        |pair: &Bound<'_, PyAny>| Ok((returned(&pair.get_item(0)?)?, pair.get_item(1)?.extract()?));
    let trace = |args: &[Array]| call_back(&function, &[args], read);
    export(py, detached(py, || driver::vmap(&args, &axes, trace))?)
}

#[pyfunction]
pub fn checkpoint<'py>(function: Py<PyAny>, args: &Bound<'py, PyAny>) -> Fallible<Leaves<'py>> {
    let (py, args) = (args.py(), operands(args)?);
    export(py, detached(py, || driver::checkpoint(&args, flat(&function)))?)
}

thread_local! {
    /// The last exception from a user's rule, and the error that stands for it within the compiler.
    static RAISED: RefCell<Option<(Error, PyErr)>> = const { RefCell::new(None) };
}

fn disguise(failure: Failure) -> Error {
    match failure {
        Failure::Tensure(error) => error,
        Failure::Python(exception) => {
            let error = error!(InvalidArgument, "a custom derivative rule raised {exception}");
            RAISED.replace(Some((error.clone(), exception)));
            error
        }
    }
}

/// The exception from a user's rule that `error` stands for, if it does.
pub fn undisguise(error: &Error) -> Option<PyErr> {
    let is_it = |(disguise, _): &mut (Error, PyErr)| disguise.message() == error.message();
    RAISED.with_borrow_mut(|raised| raised.take_if(is_it)).map(|(_, exception)| exception)
}

/// `rule(args, given)` returns the results and the derivatives, where `None` is zero. `held` are the
/// traced values that it needs besides.
#[pyfunction]
pub fn custom<'py>(
    function: Py<PyAny>,
    rule: Py<PyAny>,
    args: &Bound<'py, PyAny>,
    held: &Bound<'py, PyAny>,
    reverse: bool,
) -> Fallible<Leaves<'py>> {
    fn read(pair: &Bound<'_, PyAny>) -> Fallible<Derived> {
        let derivative = |leaf: PyResult<Bound<'_, PyAny>>| {
            let leaf = Some(leaf?).filter(|leaf| !leaf.is_none());
            leaf.map(|leaf| Leaf::read(&leaf)?.array(Hold::Snapshot)).transpose()
        };
        let derivatives = pair.get_item(1)?.try_iter()?.map(derivative);
        Ok((returned(&pair.get_item(0)?)?, derivatives.collect::<Fallible<_>>()?))
    }
    let (py, args, held) = (args.py(), operands(args)?, operands(held)?);
    let rule = move |args: &[Array], given: &[Array]| {
        call_back(&rule, &[args, given], read).map_err(disguise)
    };
    let mode = if reverse { driver::custom_vjp } else { driver::custom_jvp };
    export(py, detached(py, || mode(&args, &held, flat(&function), rule))?)
}
