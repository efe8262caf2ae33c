//! Compiled kernels in memory that is first writable and then executable, never both.

use memmap2::{Mmap, MmapMut};
use tensure_ir::{Result, error};
use tensure_lower::kernel::Function;

use crate::Isa;
use crate::x86::{self, Extent};

/// The machine code of some functions, in one mapping that is released on drop.
#[derive(Debug)]
pub struct Code {
    mapping: Mmap,
    extents: Vec<Extent>,
}

impl Code {
    /// Compiles functions that were built for `isa.target()`. The processor need not have `isa`.
    pub fn compile(functions: &[Function], isa: Isa) -> Result<Code> {
        let (bytes, extents) = x86::compile(functions, isa)?;
        let map = || {
            let mut mapping = MmapMut::map_anon(bytes.len())?;
            mapping.copy_from_slice(&bytes);
            mapping.make_exec()
        };
        let mapping = map().map_err(|cause| {
            error!(Limit, "cannot map {} bytes of machine code: {cause}", bytes.len())
                .with_help("where executable memory is forbidden, set TENSURE_ISA=portable")
        })?;
        Ok(Code { mapping, extents })
    }

    /// The address of a function, valid while `self` lives. It is an `extern "C"` function from
    /// its parameters to one result, all 64-bit integers.
    pub fn entry(&self, function: usize) -> *const u8 {
        self.mapping[self.extents[function].instructions.start..].as_ptr()
    }

    /// The bytes of instructions and constants.
    pub fn size(&self) -> usize {
        self.mapping.len()
    }

    /// A listing of every function, in Intel syntax, with offsets into the mapping.
    pub fn disassemble(&self) -> String {
        x86::disassemble(&self.mapping, &self.extents)
    }
}
