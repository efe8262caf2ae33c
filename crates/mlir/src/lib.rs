//! Prints programs as MLIR, and runs them through the MLIR tools and IREE.
//!
//! The tools are child processes, found when they are needed. Printing needs none.

mod iree;
mod library;
mod print;
mod tools;

pub use iree::{Device, Iree};
pub use library::{Built, Library, build};
use tensure_ir::{Program, Result};
pub use tools::{Tool, add_python_folders, is_testable};

/// The program as a module with one function, `@main`, for any sizes that it admits.
pub fn to_mlir(program: &Program) -> Result<String> {
    Ok(print::print(program, print::Target::Text)?.text)
}

/// What the printed program holds. The outside compiler may fuse further.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    pub kernels: usize,
    pub temporary_bytes: usize,
    /// The size of the compiled code and its constants.
    pub held_bytes: usize,
}
