//! Compiled kernels in memory that is first writable and then executable, never both.

use std::fmt::Write;
use std::ops::Range;

use memmap2::{Mmap, MmapMut};
use tensure_ir::{Result, error};
use tensure_lower::kernel::Function;

use crate::{Isa, portable, x86};

/// Where one function lies among the bytes.
#[derive(Clone, Debug)]
pub(crate) struct Extent {
    pub instructions: Range<usize>,
}

/// What a back end makes of some functions.
pub(crate) type Assembly = (Vec<u8>, Vec<Extent>);

/// The machine code of some functions, in one mapping that is released on drop.
#[derive(Debug)]
pub struct Code {
    mapping: Mmap,
    extents: Vec<Extent>,
    isa: Isa,
}

impl Code {
    /// Compiles functions that were built for `isa.target()`. The processor need not have `isa`.
    pub fn compile(functions: &[Function], isa: Isa) -> Result<Code> {
        let (bytes, extents) = match isa {
            Isa::Portable => portable::compile(functions)?,
            Isa::Avx2 | Isa::Avx512 => x86::compile(functions, isa)?,
        };
        let map = || {
            let mut mapping = MmapMut::map_anon(bytes.len())?;
            mapping.copy_from_slice(&bytes);
            mapping.make_exec()
        };
        let mapping = map().map_err(|cause| {
            error!(Limit, "cannot map {} bytes of machine code: {cause}", bytes.len())
                .with_help(r#"where executable memory is forbidden, use backend="reference""#)
        })?;
        #[cfg(all(target_arch = "aarch64", unix))]
        forget_old_instructions(&mapping);
        Ok(Code { mapping, extents, isa })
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

    /// A listing of every function, with offsets into the mapping: in Intel syntax for x86, and
    /// for Arm as words that an assembler takes.
    pub fn disassemble(&self) -> String {
        if self.isa != Isa::Portable || cfg!(target_arch = "x86_64") {
            return x86::disassemble(&self.mapping, &self.extents);
        }
        let mut listing = String::new();
        for (number, Extent { instructions }) in self.extents.iter().enumerate() {
            let _ = writeln!(listing, "kernel{number}:");
            for &word in self.mapping[instructions.clone()].as_chunks().0 {
                let _ = writeln!(listing, "  .inst {:#010x}", u32::from_le_bytes(word));
            }
        }
        listing
    }
}

/// Arm's instruction cache does not follow stores by itself.
#[cfg(all(target_arch = "aarch64", unix))]
#[allow(unsafe_code)]
fn forget_old_instructions(code: &[u8]) {
    unsafe extern "C" {
        #[cfg(not(target_vendor = "apple"))]
        fn __clear_cache(start: *const u8, end: *const u8);
        #[cfg(target_vendor = "apple")]
        fn sys_icache_invalidate(start: *const u8, length: usize);
    }
    // SAFETY: the range is mapped, and its contents do not change.
    unsafe {
        #[cfg(not(target_vendor = "apple"))]
        __clear_cache(code.as_ptr(), code.as_ptr_range().end);
        #[cfg(target_vendor = "apple")]
        sys_icache_invalidate(code.as_ptr(), code.len());
    }
}
