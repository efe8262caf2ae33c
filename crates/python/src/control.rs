//! Loops and branches, on flat lists of leaves.

use pyo3::prelude::*;
use tensure_driver::{self as driver, Array};

use crate::failure::Fallible;
use crate::leaf::{Hold, Leaf, export};
use crate::node::{call_back, returned, returned_pair};
use crate::size;
use crate::transforms::{Leaves, detached, export_pair, flat, operands};

fn operand(leaf: &Bound<'_, PyAny>) -> Fallible<Array> {
    Leaf::read(leaf)?.array(Hold::for_operands())
}

/// `body(carries, slices)` returns the next carries and the outputs.
#[pyfunction]
pub fn scan<'py>(
    body: Py<PyAny>,
    initial: &Bound<'py, PyAny>,
    inputs: &Bound<'py, PyAny>,
    length: Option<&Bound<'py, PyAny>>,
    reverse: bool,
) -> Fallible<(Leaves<'py>, Leaves<'py>)> {
    let (py, initial, inputs) = (initial.py(), operands(initial)?, operands(inputs)?);
    let length = length.map(size::import).transpose()?;
    let step = |carries: &[_], slices: &[_]| call_back(&body, &[carries, slices], returned_pair);
    export_pair(py, detached(py, || driver::scan(&initial, &inputs, length, reverse, step))?)
}

#[pyfunction]
pub fn while_loop<'py>(
    test: Py<PyAny>,
    body: Py<PyAny>,
    initial: &Bound<'py, PyAny>,
) -> Fallible<Leaves<'py>> {
    let (py, initial) = (initial.py(), operands(initial)?);
    let test = |carries: &[_]| call_back(&test, &[carries], operand);
    export(py, detached(py, || driver::while_loop(&initial, test, flat(&body)))?)
}

/// `body([i], carries)` returns the next carries.
#[pyfunction]
pub fn fori_loop<'py>(
    lower: &Bound<'py, PyAny>,
    upper: &Bound<'py, PyAny>,
    body: Py<PyAny>,
    initial: &Bound<'py, PyAny>,
) -> Fallible<Leaves<'py>> {
    let py = initial.py();
    let (lower, upper, initial) = (operand(lower)?, operand(upper)?, operands(initial)?);
    let step =
        |i: &Array, carries: &[_]| call_back(&body, &[std::slice::from_ref(i), carries], returned);
    export(py, detached(py, || driver::fori_loop(&lower, &upper, &initial, step))?)
}

#[pyfunction]
pub fn cond<'py>(
    predicate: &Bound<'py, PyAny>,
    then: Py<PyAny>,
    otherwise: Py<PyAny>,
    args: &Bound<'py, PyAny>,
) -> Fallible<Leaves<'py>> {
    let (py, predicate, args) = (args.py(), operand(predicate)?, operands(args)?);
    let branch = |holds, args: &[_]| flat(if holds { &then } else { &otherwise })(args);
    export(py, detached(py, || driver::cond(&predicate, &args, branch))?)
}

#[pyfunction]
pub fn switch<'py>(
    index: &Bound<'py, PyAny>,
    branches: Vec<Py<PyAny>>,
    args: &Bound<'py, PyAny>,
) -> Fallible<Leaves<'py>> {
    let (py, index, args) = (args.py(), operand(index)?, operands(args)?);
    let branch = |position: usize, args: &[_]| flat(&branches[position])(args);
    export(py, detached(py, || driver::switch(&index, branches.len(), &args, branch))?)
}

/// `combine(earlier, later)` returns the leaves of one element.
#[pyfunction]
pub fn associative_scan<'py>(
    combine: Py<PyAny>,
    elements: &Bound<'py, PyAny>,
    axis: i64,
    reverse: bool,
) -> Fallible<Leaves<'py>> {
    let (py, elements) = (elements.py(), operands(elements)?);
    let combine = |earlier: &[_], later: &[_]| call_back(&combine, &[earlier, later], returned);
    export(py, detached(py, || driver::associative_scan(&elements, axis, reverse, combine))?)
}
