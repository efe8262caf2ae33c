//! What a user may choose about compilation.

use std::str::FromStr;

use tensure_ir::{Error, Result, error};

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

/// What runs the program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Backend {
    /// The interpreter, on the program as written.
    Reference,
    /// Generated machine code.
    #[default]
    Native,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub math: Math,
    pub backend: Backend,
    /// Promises staged reductions and one loop, with no tensor temporary.
    pub fuse: bool,
}

impl Options {
    /// Keeps the guarantees of a function that is inlined into this one.
    pub(crate) fn absorb(&mut self, inner: &Options) {
        if inner.math == Math::Exact {
            self.math = Math::Exact;
        }
        self.backend = self.backend.min(inner.backend);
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
            _ => Err(error!(InvalidArgument, "{name:?} is not a backend")
                .with_help(r#"choose "native" or "reference""#)),
        }
    }
}
