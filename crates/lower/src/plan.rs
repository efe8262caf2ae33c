//! A lowered program, and the conventions by which its functions are called.

use std::mem::offset_of;

use tensure_ir::Literal;

use crate::buffer::Home;
use crate::kernel::Function;
use crate::step::{Failure, HostCall};

/// Everything that running a program takes, short of machine code.
///
/// Each function takes a [`Frame`] and its scratch. A function of a [`Phase`] then takes a
/// context and a C function `host(context, job)`; it returns at once if that gives nonzero. The
/// function of a [`Kernel`] then takes the number of its tile.
pub struct Plan {
    pub functions: Vec<Function>,
    pub jobs: Vec<Job>,
    pub literals: Vec<Literal>,
    /// Runs once, and fills the persistent memory.
    pub prologue: Phase,
    pub call: Phase,
    pub persistent_bytes: usize,
    /// How many loops over data a call runs; those that share their tiles count as one.
    pub kernels: usize,
}

/// Functions to run in order.
pub struct Phase {
    pub functions: Vec<usize>,
    pub arena_bytes: usize,
    pub scratch_bytes: usize,
}

/// Where the buffers are. Each table has one pointer for each buffer of its kind.
#[repr(C)]
pub struct Frame {
    pub inputs: *const *const u8,
    pub outputs: *const *mut u8,
    pub literals: *const *const u8,
    pub persistent: *mut u8,
    pub arena: *mut u8,
}

impl Frame {
    pub(crate) const INPUTS: usize = offset_of!(Frame, inputs);
    pub(crate) const OUTPUTS: usize = offset_of!(Frame, outputs);
    pub(crate) const LITERALS: usize = offset_of!(Frame, literals);
    pub(crate) const PERSISTENT: usize = offset_of!(Frame, persistent);
    pub(crate) const ARENA: usize = offset_of!(Frame, arena);
}

/// What generated code may ask of the host.
pub enum Job {
    /// Run every tile of every kernel, in any order and on any threads.
    Tiles(Vec<Kernel>),
    Call {
        call: HostCall,
        operands: Vec<Home>,
        results: Vec<Home>,
    },
    /// Stop. The caller's scratch starts with this many `i64` witnesses.
    Fail {
        failure: Failure,
        witnesses: usize,
    },
}

pub struct Kernel {
    pub function: usize,
    pub tiles: usize,
    pub scratch_bytes: usize,
}
