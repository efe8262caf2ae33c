//! In what sense two terms are equal, and which senses the user accepts.

use std::fmt;

/// From the strongest sense to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Arithmetic {
    /// The same bits, NaN payloads aside.
    Exact,
    /// Sums and products along axes are regrouped.
    Reorder,
    /// Equal over the reals only.
    Real,
    /// Approximate, with a stated error.
    Bounded,
}

impl Arithmetic {
    pub fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Reorder => "reorder",
            Self::Real => "real",
            Self::Bounded => "bounded",
        }
    }

    /// Reads a value of `math`, which `bounded` is not.
    pub fn from_name(name: &str) -> Option<Self> {
        [Self::Exact, Self::Reorder, Self::Real].into_iter().find(|each| each.name() == name)
    }
}

impl fmt::Display for Arithmetic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The user's `math` and `tolerance`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Policy {
    pub math: Arithmetic,
    /// The relative Frobenius error allowed in each replaced constant.
    pub tolerance: Option<f64>,
}

impl Policy {
    pub fn allows(self, arithmetic: Arithmetic) -> bool {
        match arithmetic {
            Arithmetic::Bounded => self.tolerance.is_some(),
            Arithmetic::Exact | Arithmetic::Reorder | Arithmetic::Real => arithmetic <= self.math,
        }
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self { math: Arithmetic::Reorder, tolerance: None }
    }
}
