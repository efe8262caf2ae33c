//! Runs Python's signal handlers in the midst of long work. An exception from one, such as
//! `KeyboardInterrupt`, stops the work and comes out of the call.

use std::cell::RefCell;
use std::ffi::{c_int, c_ulong, c_void};
use std::sync::atomic::{AtomicU64, Ordering};

use pyo3::ffi;
use pyo3::prelude::*;
use tensure_ir::{Result, error};

unsafe extern "C" {
    /// In the stable ABI, and callable without the interpreter.
    safe fn PyThread_get_thread_ident() -> c_ulong;
}

/// The only thread on which Python runs handlers. No other need wait for the interpreter to ask.
static MAIN_THREAD: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// What a handler raised, until Python has it.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// Has long work on the thread with this `threading.get_ident()` run the signal handlers.
#[pyfunction]
pub fn set_main_thread(ident: u64) {
    MAIN_THREAD.store(ident, Ordering::Relaxed);
    tensure_runtime::interrupt::set_host(run_handlers);
}

fn run_handlers() -> Result<()> {
    #[allow(clippy::useless_conversion, reason = "a C long is narrower on some systems")]
    if u64::from(PyThread_get_thread_ident()) != MAIN_THREAD.load(Ordering::Relaxed) {
        return Ok(());
    }
    if RAISED.with_borrow(Option::is_none) {
        let Some(Err(exception)) = Python::try_attach(|py| py.check_signals()) else {
            return Ok(());
        };
        RAISED.set(Some(exception));
        // SAFETY: any thread may ask for a call, and this one takes no argument.
        unsafe { ffi::Py_AddPendingCall(Some(raise_if_unclaimed), std::ptr::null_mut()) };
    }
    Err(error!(Internal, "a signal stopped the work"))
}

/// The exception that stopped this thread's work, if one did.
pub fn take() -> Option<PyErr> {
    RAISED.take()
}

/// The optimizer gives up a rewrite that fails, and with it the error. The exception is then raised
/// from the next line of Python, as if the signal had only just come.
extern "C" fn raise_if_unclaimed(_: *mut c_void) -> c_int {
    take().map_or(0, |exception| {
        Python::attach(|py| exception.restore(py));
        -1
    })
}
