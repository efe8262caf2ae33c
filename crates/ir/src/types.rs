//! Tensor types.

use std::fmt;

use crate::dim::OVERFLOW;
use crate::{DType, Dim, Result, Sizes, ensure};

pub type Shape = Vec<Dim>;

/// A dtype and a shape.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub dtype: DType,
    pub shape: Shape,
}

impl Type {
    /// The most axes that a tensor may have.
    pub const MAX_RANK: usize = 64;
    /// The most bytes that one tensor may span, stored or not.
    pub const MAX_BYTES: usize = 1 << 46;

    pub fn new(dtype: DType, shape: impl Into<Shape>) -> Self {
        Self { dtype, shape: shape.into() }
    }

    pub fn scalar(dtype: DType) -> Self {
        Self { dtype, shape: vec![] }
    }

    pub fn concrete(dtype: DType, shape: &[usize]) -> Self {
        Self { dtype, shape: shape.iter().map(|&size| size.into()).collect() }
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn volume(&self) -> Dim {
        Dim::product(&self.shape)
    }

    /// The shape, if it has no symbols.
    pub fn sizes(&self) -> Option<Vec<usize>> {
        self.shape.iter().map(Dim::as_usize).collect()
    }

    /// The size in memory, if the shape has no symbols. It saturates.
    pub fn bytes(&self) -> Option<usize> {
        let grow = |bytes: usize, dim: &Dim| Some(bytes.saturating_mul(dim.as_usize()?));
        self.shape.iter().try_fold(self.dtype.bytes(), grow)
    }

    /// Refuses a type that is past a limit. `origin` begins the message, as in "reshape gives".
    pub fn within_limits(&self, origin: impl fmt::Display) -> Result<()> {
        let (rank, most) = (self.rank(), Self::MAX_RANK);
        ensure!(rank <= most, Limit, "{origin} {rank} axes, and the limit is {most}");
        // Empty axes count as 1, so that strides cannot overflow either.
        let sizes = self.shape.iter().filter_map(Dim::as_usize);
        let span = sizes.fold(self.dtype.bytes(), |span, size| span.saturating_mul(size.max(1)));
        ensure!(span <= Self::MAX_BYTES, Limit, "{origin} {self}, past the limit of 64 TiB");
        ensure!(!self.shape.iter().any(Dim::overflowed), Limit, "{origin} {self}: {OVERFLOW}");
        Ok(())
    }

    pub fn with_dtype(&self, dtype: DType) -> Self {
        Self::new(dtype, self.shape.clone())
    }

    pub fn substitute(&self, sizes: &Sizes) -> Self {
        Self::new(self.dtype, self.shape.iter().map(|d| d.substitute(sizes)).collect::<Shape>())
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dims: Vec<_> = self.shape.iter().map(Dim::to_string).collect();
        write!(f, "{}[{}]", self.dtype, dims.join(", "))
    }
}
