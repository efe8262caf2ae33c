//! Run-time values: dense, row-major, aligned to their element, and immutable once shared.

use std::fmt;
use std::ptr::NonNull;
use std::sync::Arc;

use bytemuck::Pod;
use smallvec::SmallVec;
use tensure_ir::{DType, Literal, Result, Scalar, Type, ensure, error};

use crate::strided::{self, dense_strides};
use crate::{Block, Heap};

/// A dense row-major array. Clones share their memory.
#[derive(Clone)]
pub struct Tensor {
    dtype: DType,
    shape: SmallVec<[usize; 4]>,
    start: NonNull<u8>,
    storage: Arc<Storage>,
}

enum Storage {
    Heap {
        _block: Block,
    },
    /// Never written through a tensor.
    Foreign {
        _owner: Box<dyn Send + Sync>,
    },
}

// SAFETY: the storage is `Send + Sync`, and safe code writes only to memory that it alone holds.
unsafe impl Send for Tensor {}
// SAFETY: as above.
unsafe impl Sync for Tensor {}

/// The bytes that an array takes. Empty axes count as 1 against the limit, as they do in a
/// [`Type`], so that no stride overflows.
fn size_in_bytes(dtype: DType, shape: &[usize]) -> Result<usize> {
    let span = shape.iter().fold(dtype.bytes(), |span, &size| span.saturating_mul(size.max(1)));
    ensure!(span <= Type::MAX_BYTES, Limit, "{dtype}{shape:?} is past the limit of 64 TiB");
    Ok(if shape.contains(&0) { 0 } else { span })
}

impl Tensor {
    /// A tensor from the [`Heap`], to be filled through [`Tensor::as_mut_ptr`].
    ///
    /// # Safety
    /// Every element is written before any is read.
    pub unsafe fn uninit(dtype: DType, shape: &[usize]) -> Result<Self> {
        let block = Heap::allocate(size_in_bytes(dtype, shape)?)?;
        let start = NonNull::new(block.as_ptr()).expect("a block is never null");
        let storage = Arc::new(Storage::Heap { _block: block });
        Ok(Self { dtype, shape: SmallVec::from_slice(shape), start, storage })
    }

    pub fn zeros(dtype: DType, shape: &[usize]) -> Result<Self> {
        // SAFETY: the whole tensor is written at once.
        unsafe {
            let tensor = Self::uninit(dtype, shape)?;
            tensor.as_mut_ptr().write_bytes(0, tensor.byte_len());
            Ok(tensor)
        }
    }

    /// Borrows memory without copying it; `owner` is dropped with the last clone.
    ///
    /// # Safety
    /// Unless the shape is empty, `start` is aligned to the element and points to a dense
    /// row-major array that stays valid while `owner` lives, and unchanged while it is read.
    pub unsafe fn foreign(
        dtype: DType,
        shape: &[usize],
        start: *const u8,
        owner: impl Send + Sync + 'static,
    ) -> Self {
        let start = NonNull::new(start.cast_mut()).filter(|_| !shape.contains(&0));
        Self {
            dtype,
            shape: SmallVec::from_slice(shape),
            start: start.unwrap_or(NonNull::<u64>::dangling().cast()),
            storage: Arc::new(Storage::Foreign { _owner: Box::new(owner) }),
        }
    }

    /// Copies a view whose `strides`, in bytes, may be negative, zero or unaligned.
    ///
    /// # Safety
    /// There is a stride for each axis, and every element that they reach is readable.
    pub unsafe fn from_strided(
        dtype: DType,
        shape: &[usize],
        start: *const u8,
        strides: &[isize],
    ) -> Result<Self> {
        // SAFETY: the copy fills the fresh tensor, and the caller vouches for the source.
        unsafe {
            let tensor = Self::uninit(dtype, shape)?;
            let dense = dense_strides(shape, dtype.bytes());
            strided::copy(shape, dtype.bytes(), (start, strides), (tensor.as_mut_ptr(), &dense));
            Ok(tensor)
        }
    }

    /// Copies the elements into a view of the same shape, with `strides` in bytes.
    ///
    /// # Safety
    /// There is a stride for each axis, and every element that they reach is writable and outside
    /// this tensor.
    pub unsafe fn write_strided(&self, start: *mut u8, strides: &[isize]) {
        let (element, dense) = (self.dtype.bytes(), dense_strides(&self.shape, self.dtype.bytes()));
        // SAFETY: the source is this tensor, and the caller vouches for the target.
        unsafe { strided::copy(&self.shape, element, (self.as_ptr(), &dense), (start, strides)) };
    }

    /// Copies dense row-major bytes.
    pub fn from_bytes(dtype: DType, shape: &[usize], bytes: &[u8]) -> Result<Self> {
        let (given, needed) = (bytes.len(), size_in_bytes(dtype, shape)?);
        ensure!(given == needed, ShapeMismatch, "{given} bytes are not a {dtype}{shape:?}");
        // SAFETY: the bytes fill the fresh tensor exactly.
        unsafe {
            let tensor = Self::uninit(dtype, shape)?;
            bytes.as_ptr().copy_to_nonoverlapping(tensor.as_mut_ptr(), given);
            Ok(tensor)
        }
    }

    /// Copies dense row-major elements, as they are stored.
    pub fn from_slice<T: Pod>(dtype: DType, shape: &[usize], elements: &[T]) -> Result<Self> {
        Self::from_bytes(dtype, shape, bytemuck::cast_slice(elements))
    }

    /// Casts `elements` to `dtype` and lays them out in `shape`.
    pub fn from_scalars(
        dtype: DType,
        shape: &[usize],
        elements: impl IntoIterator<Item = Scalar>,
    ) -> Result<Self> {
        let (mut tensor, mut elements) = (Self::zeros(dtype, shape)?, elements.into_iter());
        let miscounted = |how| error!(ShapeMismatch, "too {how} elements for a {dtype}{shape:?}");
        for stored in tensor.make_mut::<u8>()?.chunks_exact_mut(dtype.bytes()) {
            let element = elements.next().ok_or_else(|| miscounted("few"))?;
            let element = if element.dtype() == dtype { element } else { element.cast(dtype) };
            stored.copy_from_slice(&element.bits().to_le_bytes()[..stored.len()]);
        }
        elements.next().map_or(Ok(tensor), |_| Err(miscounted("many")))
    }

    /// A tensor without axes.
    pub fn scalar(value: Scalar) -> Self {
        Self::from_scalars(value.dtype(), &[], [value]).expect("there is room for one element")
    }

    /// Shares the literal's bytes if they happen to be aligned.
    pub fn from_literal(literal: &Literal) -> Result<Self> {
        let (dtype, shape, bytes) = (literal.dtype(), literal.shape(), literal.bytes());
        if !bytes.as_ptr().addr().is_multiple_of(dtype.bytes()) {
            return Self::from_bytes(dtype, shape, bytes);
        }
        // SAFETY: a literal is dense and immutable, and its clones share their bytes.
        Ok(unsafe { Self::foreign(dtype, shape, bytes.as_ptr(), literal.clone()) })
    }

    /// A copy, which fails only if memory is exhausted.
    pub fn to_literal(&self) -> Result<Literal> {
        let mut bytes = Heap::vector(self.byte_len())?;
        bytes.extend_from_slice(self.bytes());
        Literal::new(self.dtype, &self.shape, bytes)
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn ty(&self) -> Type {
        Type::concrete(self.dtype, &self.shape)
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    pub fn byte_len(&self) -> usize {
        self.len() * self.dtype.bytes()
    }

    pub fn as_ptr(&self) -> *const u8 {
        self.start.as_ptr()
    }

    /// Writing through it is sound while nothing else reads the memory, as when the tensor
    /// [is unique](Tensor::is_unique).
    pub fn as_mut_ptr(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    /// Whether the memory is from the [`Heap`] and has no other handle.
    pub fn is_unique(&self) -> bool {
        let alone = Arc::strong_count(&self.storage) == 1;
        // Orders later writes after the reads of a clone that another thread has just dropped.
        std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
        alone && matches!(*self.storage, Storage::Heap { .. })
    }

    /// The same elements in memory that [is unique](Tensor::is_unique), copied only if need be.
    pub fn into_unique(mut self) -> Result<Self> {
        self.make_mut::<u8>()?;
        Ok(self)
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the storage holds this many initialised bytes for as long as `self` lives.
        unsafe { std::slice::from_raw_parts(self.as_ptr(), self.byte_len()) }
    }

    /// The stored elements. `T` must be no wider than one.
    pub fn as_slice<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(self.bytes())
    }

    /// The stored elements for writing, copied first if they are shared.
    pub fn make_mut<T: Pod>(&mut self) -> Result<&mut [T]> {
        if !self.is_unique() {
            *self = Self::from_bytes(self.dtype, &self.shape, self.bytes())?;
        }
        // SAFETY: this is the only handle to the memory, and it is borrowed exclusively.
        let bytes = unsafe { std::slice::from_raw_parts_mut(self.as_mut_ptr(), self.byte_len()) };
        Ok(bytemuck::cast_slice_mut(bytes))
    }

    /// The element at a row-major position.
    pub fn get(&self, position: usize) -> Scalar {
        let bits = match self.dtype.bytes() {
            1 => self.as_slice::<u8>()[position].into(),
            2 => self.as_slice::<u16>()[position].into(),
            4 => self.as_slice::<u32>()[position].into(),
            _ => self.as_slice::<u64>()[position],
        };
        Scalar::from_bits(self.dtype, bits)
    }

    pub fn elements(&self) -> impl ExactSizeIterator<Item = Scalar> + '_ {
        (0..self.len()).map(|position| self.get(position))
    }

    /// The same memory under another shape of as many elements.
    pub fn reshape(mut self, shape: &[usize]) -> Result<Self> {
        let fits = size_in_bytes(self.dtype, shape)? == self.byte_len();
        ensure!(fits, ShapeMismatch, "cannot reshape {} to {shape:?}", self.ty());
        self.shape = SmallVec::from_slice(shape);
        Ok(self)
    }
}

/// Equality is by type and by the bits of each element, as for [`Scalar`].
impl PartialEq for Tensor {
    fn eq(&self, other: &Self) -> bool {
        (self.dtype, &self.shape) == (other.dtype, &other.shape)
            && (self.bytes() == other.bytes() || self.elements().eq(other.elements()))
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 32;
        let show = |element: Scalar| match element.to_int() {
            Some(value) => value.to_string(),
            None => format!("{:?}", element.to_f64()),
        };
        let mut shown: Vec<_> = self.elements().take(SHOWN).map(show).collect();
        shown.extend((self.len() > SHOWN).then(|| "…".into()));
        write!(f, "{} ({})", self.ty(), shown.join(" "))
    }
}
