//! The instruction sets that kernels compile to, and the choice among them.

use std::ffi::OsStr;

use tensure_ir::{Result, error};
use tensure_lower::kernel::Target;

use crate::portable;

/// An instruction set, the narrowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Isa {
    /// Whatever this processor has for vectors of 128 bits, through Cranelift.
    Portable,
    /// x86-64 with AVX2, FMA and F16C.
    Avx2,
    /// x86-64 with AVX-512 F, VL, DQ and BW.
    Avx512,
}

impl Isa {
    pub const ALL: [Isa; 3] = [Isa::Portable, Isa::Avx2, Isa::Avx512];
    /// The sets that have a back end of their own.
    pub const X86: [Isa; 2] = [Isa::Avx2, Isa::Avx512];

    /// The widest set that this processor runs and `TENSURE_ISA` allows.
    pub fn detect() -> Result<Isa> {
        let cap = cap(&std::env::var_os("TENSURE_ISA").unwrap_or_default())?;
        let widest = Self::ALL.into_iter().rev().find(|&isa| isa <= cap && isa.runs_here());
        widest.ok_or_else(|| {
            error!(
                Unsupported,
                "this build has no machine code for this processor, up to {}",
                cap.name()
            )
            .with_help(
                "on x86-64 without AVX2, build with `--features portable`; \
                     backend=\"reference\" runs anywhere",
            )
        })
    }

    /// The sets that this processor runs, narrowest first, whatever `TENSURE_ISA` says.
    pub fn available() -> Vec<Isa> {
        Self::ALL.into_iter().filter(|isa| isa.runs_here()).collect()
    }

    /// The sets that this build can generate code for, though the processor may lack them.
    pub fn generated() -> Vec<Isa> {
        Self::ALL.into_iter().filter(|isa| Self::X86.contains(isa) || isa.runs_here()).collect()
    }

    /// Its spelling in `TENSURE_ISA`.
    pub fn name(self) -> &'static str {
        match self {
            Isa::Portable => "portable",
            Isa::Avx2 => "avx2",
            Isa::Avx512 => "avx512",
        }
    }

    pub fn target(self) -> Target {
        let (vector_bytes, vector_registers) = match self {
            Isa::Portable => (16, if cfg!(target_arch = "aarch64") { 32 } else { 16 }),
            Isa::Avx2 => (32, 16),
            Isa::Avx512 => (64, 32),
        };
        let splits_floats = self == Isa::Avx512;
        Target {
            vector_bytes,
            vector_registers,
            splits_floats,
            converts_f16: self != Isa::Portable,
            dots_bytes: self == Isa::Avx512 && has_vnni(),
        }
    }

    #[cfg(all(target_arch = "x86_64", unix))]
    pub(crate) fn runs_here(self) -> bool {
        use std::arch::is_x86_feature_detected as has;
        match self {
            Isa::Portable => portable::runs_here(),
            Isa::Avx2 => has!("avx2") && has!("fma") && has!("f16c"),
            Isa::Avx512 => {
                Isa::Avx2.runs_here()
                    && has!("avx512f")
                    && has!("avx512vl")
                    && has!("avx512dq")
                    && has!("avx512bw")
            }
        }
    }

    /// The x86 back end follows the System V calling convention, so it needs Unix too.
    #[cfg(not(all(target_arch = "x86_64", unix)))]
    pub(crate) fn runs_here(self) -> bool {
        self == Isa::Portable && portable::runs_here()
    }
}

/// Whether this processor has AVX-512's dot products of small integers. Their results are exact,
/// but they make a product cheaper, so its tiles, and the order of a float sum over them, may differ.
fn has_vnni() -> bool {
    #[cfg(target_arch = "x86_64")]
    return std::arch::is_x86_feature_detected!("avx512vnni");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// The widest set that a value of `TENSURE_ISA` allows.
fn cap(setting: &OsStr) -> Result<Isa> {
    let named = Isa::ALL.into_iter().rev().find(|isa| setting.is_empty() || setting == isa.name());
    named.ok_or_else(|| {
        error!(InvalidArgument, "TENSURE_ISA={setting:?} names no instruction set")
            .with_help("set it to avx512, avx2 or portable, or leave it unset")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_setting_caps_the_instruction_set() {
        let cap = |setting| cap(OsStr::new(setting));
        assert_eq!(cap(""), Ok(Isa::Avx512));
        assert_eq!(cap("avx512"), Ok(Isa::Avx512));
        assert_eq!(cap("avx2"), Ok(Isa::Avx2));
        assert_eq!(cap("portable"), Ok(Isa::Portable));
        assert_eq!(cap("sse2").unwrap_err().code(), tensure_ir::Code::InvalidArgument);
    }
}
