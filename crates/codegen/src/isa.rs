//! The instruction sets that kernels compile to, and the choice among them.

use std::ffi::OsStr;

use tensure_ir::{Result, error};
use tensure_lower::kernel::Target;

/// An instruction set. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Isa {
    /// x86-64 with AVX2, FMA and F16C.
    Avx2,
    /// x86-64 with AVX-512 F, VL, DQ and BW.
    Avx512,
}

impl Isa {
    pub const ALL: [Isa; 2] = [Isa::Avx2, Isa::Avx512];

    /// The widest set that this processor runs and `TENSURE_ISA` allows, if there is one.
    pub fn detect() -> Result<Option<Isa>> {
        let cap = cap(&std::env::var_os("TENSURE_ISA").unwrap_or_default())?;
        Ok(Self::available().into_iter().filter(|&isa| Some(isa) <= cap).max())
    }

    /// The sets that this processor runs, narrowest first, whatever `TENSURE_ISA` says.
    pub fn available() -> Vec<Isa> {
        Self::ALL.into_iter().take_while(|isa| isa.runs_here()).collect()
    }

    /// Its spelling in `TENSURE_ISA`.
    pub fn name(self) -> &'static str {
        match self {
            Isa::Avx2 => "avx2",
            Isa::Avx512 => "avx512",
        }
    }

    pub fn target(self) -> Target {
        let (vector_bytes, vector_registers) = match self {
            Isa::Avx2 => (32, 16),
            Isa::Avx512 => (64, 32),
        };
        let splits_floats = self == Isa::Avx512;
        Target { vector_bytes, vector_registers, splits_floats, converts_f16: true }
    }

    #[cfg(all(target_arch = "x86_64", unix))]
    fn runs_here(self) -> bool {
        use std::arch::is_x86_feature_detected as has;
        match self {
            Isa::Avx2 => has!("avx2") && has!("fma") && has!("f16c"),
            Isa::Avx512 => {
                has!("avx512f") && has!("avx512vl") && has!("avx512dq") && has!("avx512bw")
            }
        }
    }

    /// Generated code follows the System V calling convention, so it needs Unix as well as x86.
    #[cfg(not(all(target_arch = "x86_64", unix)))]
    fn runs_here(self) -> bool {
        false
    }
}

/// The widest set that a value of `TENSURE_ISA` allows.
fn cap(setting: &OsStr) -> Result<Option<Isa>> {
    if setting.is_empty() {
        return Ok(Isa::ALL.last().copied());
    }
    match Isa::ALL.into_iter().find(|isa| setting == isa.name()) {
        None if setting != "portable" => {
            Err(error!(InvalidArgument, "TENSURE_ISA={setting:?} names no instruction set")
                .with_help("set it to avx512, avx2 or portable, or leave it unset"))
        }
        named => Ok(named),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_setting_caps_the_instruction_set() {
        let cap = |setting| cap(OsStr::new(setting));
        assert_eq!(cap(""), Ok(Some(Isa::Avx512)));
        assert_eq!(cap("avx512"), Ok(Some(Isa::Avx512)));
        assert_eq!(cap("avx2"), Ok(Some(Isa::Avx2)));
        assert_eq!(cap("portable"), Ok(None));
        assert_eq!(cap("sse2").unwrap_err().code(), tensure_ir::Code::InvalidArgument);
    }
}
