//! Finds the line of the user's own source that is running: the innermost frame that belongs
//! to none of this package, NumPy, SciPy and PyTorch.

use std::path::{MAIN_SEPARATOR, Path};
use std::sync::Arc;

use pyo3::ffi;
use pyo3::prelude::*;
use tensure_ir::Location;

use crate::fork::{Kept, intern};
use crate::memo::Memo;

/// The name of a source file, unless it is a library's.
fn users_file(name: &Bound<'_, PyAny>) -> PyResult<Option<Arc<str>>> {
    static FOLDERS: Kept<Vec<String>> = Kept::new();
    static FILES: Memo<Option<Arc<str>>> = Memo::new();
    let py = name.py();
    // SciPy and PyTorch are optional and slow to import, so they are looked for beside NumPy.
    let folder = |(neighbor, package): (&str, &str)| {
        let file = py.import(neighbor)?.getattr("__file__")?.str()?.to_string_lossy().into_owned();
        let folder = Path::new(&file).parent().unwrap_or(Path::new(&file)).with_file_name(package);
        PyResult::Ok(format!("{}{MAIN_SEPARATOR}", folder.display()))
    };
    FILES.get(name, || {
        let packages =
            [("tensure", "tensure"), ("numpy", "numpy"), ("numpy", "scipy"), ("numpy", "torch")];
        let folders = FOLDERS.get(|| packages.into_iter().map(folder).collect())?;
        let name = name.str()?.to_string_lossy().into_owned();
        Ok((!folders.iter().any(|folder| name.starts_with(folder))).then(|| name.into()))
    })
}

pub fn caller(py: Python<'_>) -> Option<Location> {
    // SAFETY: the thread is attached, and the call gives a borrowed frame or null.
    let mut frame = unsafe { Bound::from_borrowed_ptr_or_opt(py, ffi::PyEval_GetFrame().cast()) }?;
    while !frame.is_none() {
        // SAFETY: it is a frame, as is any `f_back` but `None`; a frame's code is a new reference.
        let code = unsafe {
            Bound::from_owned_ptr(py, ffi::PyFrame_GetCode(frame.as_ptr().cast()).cast())
        };
        if let Some(file) = users_file(&code.getattr(intern!(py, "co_filename")).ok()?).ok()? {
            // SAFETY: as above.
            let line = unsafe { ffi::PyFrame_GetLineNumber(frame.as_ptr().cast()) };
            return Some(Location::new(file, line.try_into().unwrap_or(0), 0));
        }
        frame = frame.getattr(intern!(py, "f_back")).ok()?;
    }
    None
}

/// Points this thread's next ops at the caller.
pub fn locate(py: Python<'_>) {
    tensure_driver::locate(caller(py));
}

/// The file, line and column of the caller.
#[pyfunction]
pub fn place(py: Python<'_>) -> Option<(String, u32, u32)> {
    caller(py).map(|at| (at.file.to_string(), at.line, at.column))
}
