//! Tensor types.

use std::fmt;

use crate::{DType, Dim, Sizes};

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

    /// The size in memory, if the shape has no symbols.
    pub fn bytes(&self) -> Option<usize> {
        (self.volume() * self.dtype.bytes()).as_usize()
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
