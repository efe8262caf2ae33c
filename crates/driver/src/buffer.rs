//! The caller's own memory, seen through any strides, and whether two such views share a byte.
#![allow(unsafe_code)]

use std::ops::Range;

use tensure_ir::{DType, Result, Type, error};
use tensure_runtime::Tensor;

/// A strided view of memory that the caller owns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    start: *mut u8,
    dtype: DType,
    shape: Vec<usize>,
    strides: Vec<isize>,
    writable: bool,
}

impl Buffer {
    /// # Safety
    /// There is a stride, in bytes, for each axis. While the buffer lives, every element that they
    /// reach may be read, and written if it is `writable`.
    pub unsafe fn new(
        start: *mut u8,
        dtype: DType,
        shape: &[usize],
        strides: &[isize],
        writable: bool,
    ) -> Self {
        // The stride of an axis with one element means nothing, and must not tell views apart.
        let strides =
            shape.iter().zip(strides).map(|(&size, &stride)| if size > 1 { stride } else { 0 });
        Self { start, dtype, shape: shape.into(), strides: strides.collect(), writable }
    }

    pub(crate) fn ty(&self) -> Type {
        Type::concrete(self.dtype, &self.shape)
    }

    /// Refuses a buffer, called `name`, that cannot take a value for each element.
    pub(crate) fn ensure_writable(&self, name: &str) -> Result<()> {
        let refusal = match (self.writable, self.overlaps_itself()) {
            (false, _) => error!(ReadOnly, "{name} must be written, but is read-only"),
            (_, true) => error!(Aliased, "{name} must be written, but its elements overlap"),
            _ => return Ok(()),
        };
        Err(refusal.with_help("pass a writable copy"))
    }

    /// A dense copy of the elements.
    pub fn read(&self) -> Result<Tensor> {
        // SAFETY: the buffer's maker vouched that its elements may be read.
        unsafe { Tensor::from_strided(self.dtype, &self.shape, self.start, &self.strides) }
    }

    /// Overwrites the elements with `contents`, which is no view of this buffer.
    pub(crate) fn write(&self, contents: &Tensor) -> Result<()> {
        assert!(self.writable && contents.ty() == self.ty(), "checked before anything runs");
        let mut contents = contents.clone();
        if self.dtype == DType::Bool {
            // A tensor's `bool` may be any byte, but not the caller's.
            contents.make_mut::<u8>()?.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
        // SAFETY: the elements may be written, and tensors here are copies of buffers, not views.
        unsafe { contents.write_strided(self.start, &self.strides) };
        Ok(())
    }

    /// The axes that move, as `(distance between elements, size)`, nearest first.
    fn moving_axes(&self) -> Vec<(usize, usize)> {
        let axes = self.strides.iter().map(|stride| stride.unsigned_abs()).zip(self.shape.clone());
        let mut axes: Vec<_> = axes.filter(|&(stride, _)| stride > 0).collect();
        axes.sort_unstable();
        axes
    }

    /// From the first byte to past the last, unless there is none.
    fn extent(&self) -> Option<Range<usize>> {
        let mut extent = self.start.addr()..self.start.addr() + self.dtype.bytes();
        for (&size, &stride) in self.shape.iter().zip(&self.strides) {
            let reach = size.checked_sub(1)? * stride.unsigned_abs();
            if stride < 0 { extent.start -= reach } else { extent.end += reach }
        }
        Some(extent)
    }

    /// The address of each element, in increasing order; a broadcast axis counts once.
    fn addresses(&self, lowest: usize) -> Vec<usize> {
        let mut addresses = vec![lowest];
        for (stride, size) in self.moving_axes() {
            let shifted = (0..size).flat_map(|i| addresses.iter().map(move |a| a + i * stride));
            addresses = shifted.collect();
        }
        addresses.sort_unstable();
        addresses
    }

    /// Whether some byte is in both. Interleaved views, such as two columns of a matrix, share
    /// none.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let Some((mine, theirs)) = self.extent().zip(other.extent()) else { return false };
        if mine.end <= theirs.start || theirs.end <= mine.start {
            return false;
        }
        let theirs = other.addresses(theirs.start);
        self.addresses(mine.start).into_iter().any(|address| {
            let next = theirs.partition_point(|&start| start + other.dtype.bytes() <= address);
            theirs.get(next).is_some_and(|&start| start < address + self.dtype.bytes())
        })
    }

    /// Whether two of its own elements share a byte.
    fn overlaps_itself(&self) -> bool {
        let Some(extent) = self.extent() else { return false };
        if self.shape.iter().zip(&self.strides).any(|(&size, &stride)| size > 1 && stride == 0) {
            return true;
        }
        let nest = |span, (stride, size): (usize, usize)| {
            (stride >= span).then(|| span + stride * (size - 1))
        };
        let nested = self.moving_axes().into_iter().try_fold(self.dtype.bytes(), nest).is_some();
        !nested && self.addresses(extent.start).windows(2).any(|w| w[1] - w[0] < self.dtype.bytes())
    }
}
