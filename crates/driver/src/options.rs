//! What a user may choose about compilation.

use std::str::FromStr;

use tensure_ir::{Error, Result, error};
use tensure_laws::{Arithmetic, Policy};
use tensure_mlir::Device;

use crate::Laws;

/// Which equalities of arithmetic the compiler may use, strictest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Math {
    /// Every elementwise op rounds as written: no product is contracted into an FMA.
    Exact,
    /// Sums and products along axes may be regrouped.
    #[default]
    Reorder,
    /// Anything that is true over the reals.
    Real,
}

/// What runs the program. Where functions that chose differently meet, the earlier one here wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Backend {
    /// The interpreter, on the program as written.
    Reference,
    /// A shared library from the MLIR and LLVM tools.
    Mlir,
    /// IREE, on this device.
    Iree(Device),
    /// Generated machine code.
    #[default]
    Native,
}

impl Backend {
    /// The same back end on `device`. Only IREE has any but the CPU.
    pub fn on(self, device: Device) -> Result<Self> {
        match self {
            Self::Iree(_) => Ok(Self::Iree(device)),
            _ if device == Device::Cpu => Ok(self),
            _ => Err(error!(InvalidArgument, "only the iree backend runs on the {device} device")
                .with_help(r#"choose the backend "iree", or leave the device out"#)),
        }
    }
}

/// The relative Frobenius error allowed in each replaced constant. It is kept as its bits, which
/// are ordered as the numbers are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Tolerance(u64);

impl Tolerance {
    pub fn new(error: f64) -> Result<Self> {
        if !(0.0..f64::INFINITY).contains(&error) {
            return Err(error!(
                InvalidArgument,
                "the tolerance {error} is not a finite number of at least 0"
            )
            .with_help("give the relative error that each constant may take, such as 1e-3"));
        }
        Ok(Self(error.abs().to_bits()))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub math: Math,
    pub backend: Backend,
    /// Promises staged reductions and one loop, with no tensor temporary. The promise is about the
    /// program as written, so that is what runs.
    pub fuse: bool,
    pub tolerance: Option<Tolerance>,
    pub laws: Laws,
    /// Whether the clock, and not the estimate, chooses among the best few programs.
    pub measure: bool,
    /// Whether a NaN in a result is an error, which says where it was made.
    pub debug_nans: bool,
}

impl Options {
    /// Keeps the guarantees of a function that is inlined into this one.
    pub(crate) fn absorb(&mut self, inner: &Options) {
        if inner.math == Math::Exact {
            self.math = Math::Exact;
            self.tolerance = self.tolerance.min(inner.tolerance);
        }
        self.backend = self.backend.min(inner.backend);
        self.debug_nans |= inner.debug_nans;
    }

    pub(crate) fn policy(&self) -> Policy {
        let math = match self.math {
            Math::Exact => Arithmetic::Exact,
            Math::Reorder => Arithmetic::Reorder,
            Math::Real => Arithmetic::Real,
        };
        Policy { math, tolerance: self.tolerance.map(|Tolerance(bits)| f64::from_bits(bits)) }
    }
}

impl FromStr for Math {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "exact" => Ok(Self::Exact),
            "reorder" => Ok(Self::Reorder),
            "real" => Ok(Self::Real),
            _ => Err(error!(InvalidArgument, "{name:?} is not a kind of math")
                .with_help(r#"choose "exact", "reorder" or "real""#)),
        }
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "native" => Ok(Self::Native),
            "reference" => Ok(Self::Reference),
            "mlir" => Ok(Self::Mlir),
            "iree" => Ok(Self::Iree(Device::Cpu)),
            _ => Err(error!(InvalidArgument, "{name:?} is not a backend")
                .with_help(r#"choose "native", "reference", "mlir" or "iree""#)),
        }
    }
}
