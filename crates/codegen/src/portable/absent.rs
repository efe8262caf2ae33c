//! Stands in for the Cranelift back end in a build for x86-64 that leaves it out.

use tensure_ir::{Result, error};
use tensure_lower::kernel::Function;

use crate::code::Assembly;

pub fn runs_here() -> bool {
    false
}

pub fn compile(_: &[Function]) -> Result<Assembly> {
    Err(error!(Unsupported, "this build has no portable back end"))
}
