//! Sizes that may be symbolic.

use std::fmt;
use std::ops::{Add, Div, Mul, Rem, Sub};

use tensure_ir as ir;

use crate::Result;

/// The size of an axis: a number, or within [`trace`](crate::trace) a formula over symbols.
///
/// `/` and `%` floor. The size of a poisoned tensor is poisoned too.
///
/// ```
/// # use tensure::{Tensor, spec, trace_with};
/// let quads = |x: Tensor| x.reshape([x.dim(0) / 4, 4.into()]);
/// let program = trace_with(quads, spec("f32[n]"), &["n % 4 == 0"], false)?;
/// assert_eq!(program.result_types(), ["f32[n//4, 4]"]);
/// # Ok::<(), tensure::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Dim(pub(crate) Result<ir::Dim>);

impl Dim {
    /// The size, if it is a known number.
    pub fn get(&self) -> Option<usize> {
        self.0.as_ref().ok()?.as_usize()
    }
}

macro_rules! from_integers {
    ($($ty:ty),*) => {$(
        impl From<$ty> for Dim {
            fn from(size: $ty) -> Self {
                Self(Ok(size.into()))
            }
        }

        impl From<&$ty> for Dim {
            fn from(size: &$ty) -> Self {
                Self::from(*size)
            }
        }
    )*};
}
from_integers!(i32, i64, usize);

impl From<&Dim> for Dim {
    fn from(dim: &Dim) -> Self {
        dim.clone()
    }
}

macro_rules! arithmetic {
    ($($operator:ident $method:ident $meaning:expr;)*) => {$(
        impl<T: Into<Dim>> $operator<T> for Dim {
            type Output = Dim;

            fn $method(self, other: T) -> Dim {
                let meaning: fn(&ir::Dim, &ir::Dim) -> ir::Dim = $meaning;
                Dim(self.0.and_then(|a| Ok(meaning(&a, &other.into().0?))))
            }
        }

        impl<T: Into<Dim>> $operator<T> for &Dim {
            type Output = Dim;

            fn $method(self, other: T) -> Dim {
                self.clone().$method(other)
            }
        }
    )*};
}

arithmetic! {
    Add add |a, b| a + b;
    Sub sub |a, b| a - b;
    Mul mul |a, b| a * b;
    Div div ir::Dim::floor_div;
    Rem rem ir::Dim::modulo;
}

impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Ok(dim) => dim.fmt(f),
            Err(error) => write!(f, "poisoned by {}", error.code()),
        }
    }
}

impl fmt::Debug for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
