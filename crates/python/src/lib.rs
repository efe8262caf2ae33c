//! `tensure._native`: what the Python package needs of the compiler, and the parts of the package
//! that have to be fast. It works on flat lists of leaves; the package gives them their trees.
#![allow(unsafe_code)]

mod autodiff;
mod control;
mod discover;
mod dispatch;
mod dtype;
mod failure;
mod fork;
mod function;
mod hartley;
mod interrupt;
mod leaf;
mod library;
mod memo;
mod memory;
mod node;
mod onnx;
mod program;
mod saved;
mod size;
mod source;
mod statics;
mod tape;
mod transforms;
mod tree;

// The snapshots and the views of NumPy's memory count on one thread running Python at a time.
#[pyo3::pymodule(gil_used = true)]
mod _native {
    use std::ffi::OsString;
    use std::path::PathBuf;

    use pyo3::prelude::*;

    use crate::failure::Fallible;
    #[pymodule_export]
    use crate::{
        autodiff::autodiff,
        control::{associative_scan, cond, fori_loop, scan, switch, while_loop},
        discover::{Arena, discover, perform},
        dispatch::Dispatcher,
        fork::before_fork,
        function::{Function, Options},
        hartley::Plan,
        interrupt::set_main_thread,
        library::{apply, lift},
        node::{Node, Subscriptable, describe},
        onnx::{Model, Runner, onnx_operators},
        program::{Program, Spec, constant},
        saved::{load, save, unpickle_program},
        size::{Size, combine_sizes},
        source::place,
        tape::Tape,
        transforms::{Pullback, checkpoint, custom, jacobian, jvp, value_and_grad, vjp, vmap},
        tree::{Static, Structure, flatten},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    const NEWEST_OPSET: i64 = *tensure_onnx::import::OPSETS.end();

    /// Whether this thread is tracing a function.
    #[pyfunction]
    fn is_tracing() -> bool {
        tensure_driver::is_tracing()
    }

    /// Sets how many threads compiled code may use. Results do not depend on it.
    #[pyfunction]
    fn set_threads(py: Python<'_>, count: i64) -> Fallible<()> {
        let count = count.try_into().unwrap_or(0);
        Ok(py.detach(|| tensure_runtime::set_threads(count))?)
    }

    /// Names the solver to use if there is none on the search path.
    #[pyfunction]
    fn set_solver(path: PathBuf) {
        tensure_smt::set_fallback(path);
    }

    /// Runs the command line, whose first word is the program's name, and gives its exit status.
    #[pyfunction]
    fn main(py: Python<'_>, words: Vec<OsString>) -> PyResult<u8> {
        crate::function::offer_packages(py)?;
        Ok(py.detach(|| tensure_cli::main(words)))
    }

    /// Loads now what the first call would otherwise wait for.
    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        crate::dtype::to_numpy(module.py(), tensure_ir::DType::F64).map(drop)
    }
}
