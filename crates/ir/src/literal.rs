//! Constant tensors, compared by bit pattern.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::{DType, Result, Scalar, Type, ensure};

/// A dense, row-major, little-endian constant. Clones share their bytes.
///
/// The second field names a weight, and its address is that weight's identity.
#[derive(Clone, Debug)]
pub struct Literal(Arc<Contents>, Option<Arc<str>>);

#[derive(Debug, PartialEq)]
struct Contents {
    digest: u64,
    dtype: DType,
    shape: Vec<usize>,
    bytes: Vec<u8>,
}

impl Literal {
    pub fn new(dtype: DType, shape: &[usize], mut bytes: Vec<u8>) -> Result<Self> {
        // Equal elements must be equal bytes, whatever the unused bits held.
        if dtype.bits() < 8 {
            let clean = |byte: u8| Scalar::from_bits(dtype, byte.into()).bits() as u8;
            bytes.iter_mut().for_each(|byte| *byte = clean(*byte));
        }
        let ty = Type::concrete(dtype, shape);
        let (size, given) = (ty.bytes(), bytes.len());
        ensure!(size == Some(given), ShapeMismatch, "{given} bytes are not a constant of {ty}");
        let mut hasher = rustc_hash::FxHasher::default();
        (dtype, shape, &bytes).hash(&mut hasher);
        let contents = Contents { digest: hasher.finish(), dtype, shape: shape.into(), bytes };
        Ok(Self(Arc::new(contents), None))
    }

    /// Casts `elements` to `dtype` and lays them out in `shape`.
    pub fn from_scalars(
        dtype: DType,
        shape: &[usize],
        elements: impl IntoIterator<Item = Scalar>,
    ) -> Result<Self> {
        let stored = |element: Scalar| {
            let element = if element.dtype() == dtype { element } else { element.cast(dtype) };
            element.bits().to_le_bytes().into_iter().take(dtype.bytes())
        };
        Self::new(dtype, shape, elements.into_iter().flat_map(stored).collect())
    }

    /// A new weight with these elements, which equals only its own clones. The name may be empty,
    /// and need not be unique. See [`Program::open_weights`](crate::Program::open_weights).
    #[must_use]
    pub fn into_weight(self, name: &str) -> Self {
        Self(self.0, Some(name.into()))
    }

    /// The name, if this is a weight.
    pub fn weight(&self) -> Option<&str> {
        self.1.as_deref()
    }

    /// Whether it is neither a table of integers nor a lone number.
    pub fn could_be_weight(&self) -> bool {
        self.dtype().is_float() && !self.shape().is_empty()
    }

    /// The same elements, as an ordinary constant.
    #[must_use]
    pub fn plain(&self) -> Self {
        Self(self.0.clone(), None)
    }

    pub fn dtype(&self) -> DType {
        self.0.dtype
    }

    pub fn shape(&self) -> &[usize] {
        &self.0.shape
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    pub fn ty(&self) -> Type {
        Type::concrete(self.dtype(), self.shape())
    }

    pub fn elements(&self) -> impl ExactSizeIterator<Item = Scalar> + '_ {
        self.bytes().chunks_exact(self.dtype().bytes()).map(|stored| {
            let mut word = [0; 8];
            word[..stored.len()].copy_from_slice(stored);
            Scalar::from_bits(self.dtype(), u64::from_le_bytes(word))
        })
    }

    /// The value of every element, if there is at least one and all have the same bits.
    pub fn uniform(&self) -> Option<Scalar> {
        let mut elements = self.elements();
        elements.next().filter(|&first| elements.all(|element| element == first))
    }
}

impl From<Scalar> for Literal {
    fn from(value: Scalar) -> Self {
        Self::from_scalars(value.dtype(), &[], [value]).expect("one element fills a scalar")
    }
}

impl PartialEq for Literal {
    fn eq(&self, other: &Self) -> bool {
        let identity = |literal: &Self| literal.1.as_ref().map(|name| Arc::as_ptr(name).addr());
        identity(self) == identity(other) && (Arc::ptr_eq(&self.0, &other.0) || self.0 == other.0)
    }
}

impl Eq for Literal {}

impl Hash for Literal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.digest.hash(state);
    }
}
