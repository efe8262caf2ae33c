//! Derivatives of code that overwrites the caller's buffers.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use ndarray::{ArrayBase, ArrayView, ArrayViewMut, Data, DataMut, Dimension};
use tensure_driver as driver;
use tensure_ir::{self as ir, ensure};

use crate::error::here;
use crate::function::run;
use crate::tree::flat::{Template, flatten};
use crate::{Element, Result, Returned, Tensor};

/// Memory lent for `'a`: a slice, array, `Vec` or `ndarray` array or view of any strides. It can be
/// written if it is lent mutably.
#[derive(Debug)]
pub struct Buffer<'a>(pub(crate) driver::Buffer, PhantomData<&'a mut ()>);

impl Buffer<'_> {
    /// # Safety
    /// The elements are valid for the buffer's lifetime, and borrowed mutably if `writable`.
    unsafe fn new<T: Element>(
        start: *mut T,
        shape: &[usize],
        strides: &[isize],
        writable: bool,
    ) -> Self {
        // An axis of one element, or of an empty array, may have any stride.
        let bytes: Vec<_> =
            strides.iter().map(|s| s.wrapping_mul(size_of::<T>() as isize)).collect();
        // SAFETY: the caller's promise is the same, and the lifetime stays with the buffer.
        let buffer = unsafe {
            driver::Buffer::new(start.cast(), T::DTYPE.internal(), shape, &bytes, writable)
        };
        Self(buffer, PhantomData)
    }
}

impl<'a, T: Element, D: Dimension> From<ArrayView<'a, T, D>> for Buffer<'a> {
    fn from(view: ArrayView<'a, T, D>) -> Self {
        // SAFETY: the view lends these elements for reading.
        unsafe { Self::new(view.as_ptr().cast_mut(), view.shape(), view.strides(), false) }
    }
}

impl<'a, T: Element, D: Dimension> From<ArrayViewMut<'a, T, D>> for Buffer<'a> {
    fn from(mut view: ArrayViewMut<'a, T, D>) -> Self {
        // SAFETY: the view lends these elements for writing, and is given up.
        unsafe { Self::new(view.as_mut_ptr(), view.shape(), view.strides(), true) }
    }
}

impl<'a, T: Element, S: Data<Elem = T>, D: Dimension> From<&'a ArrayBase<S, D>> for Buffer<'a> {
    fn from(array: &'a ArrayBase<S, D>) -> Self {
        array.view().into()
    }
}

impl<'a, T: Element, S: DataMut<Elem = T>, D: Dimension> From<&'a mut ArrayBase<S, D>>
    for Buffer<'a>
{
    fn from(array: &'a mut ArrayBase<S, D>) -> Self {
        array.view_mut().into()
    }
}

macro_rules! vectors {
    ($($vector:ty $(, $length:ident)?;)*) => {$(
        impl<'a, T: Element $(, const $length: usize)?> From<&'a $vector> for Buffer<'a> {
            fn from(vector: &'a $vector) -> Self {
                ArrayView::from(&vector[..]).into()
            }
        }

        impl<'a, T: Element $(, const $length: usize)?> From<&'a mut $vector> for Buffer<'a> {
            fn from(vector: &'a mut $vector) -> Self {
                ArrayViewMut::from(&mut vector[..]).into()
            }
        }
    )*};
}
vectors!([T]; Vec<T>; [T; N], N;);

/// The direction of [`autodiff`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// A shadow holds the tangent of its buffer, before and after.
    Forward,
    /// A shadow enters as the cotangent of its buffer's final contents, and leaves as that of its
    /// initial contents. So a buffer that is only read accumulates, and one that is overwritten is
    /// replaced. The result is seeded with 1.
    Reverse,
}

pub use Mode::{Forward, Reverse};

/// An argument of [`autodiff`]: a [`Const`] or a [`Duplicated`].
#[derive(Debug)]
pub struct Activity<'a>(driver::Activity, PhantomData<Buffer<'a>>);

/// A buffer without a derivative.
#[expect(non_snake_case, reason = "it reads as a constructor, as in Python")]
pub fn Const<'a>(buffer: impl Into<Buffer<'a>>) -> Activity<'a> {
    Activity(driver::Activity { primal: buffer.into().0, shadow: None }, PhantomData)
}

/// A buffer of floats, and the shadow of the same type that holds its derivative.
#[expect(non_snake_case, reason = "it reads as a constructor, as in Python")]
pub fn Duplicated<'a>(
    buffer: impl Into<Buffer<'a>>,
    shadow: impl Into<Buffer<'a>>,
) -> Activity<'a> {
    Activity(
        driver::Activity { primal: buffer.into().0, shadow: Some(shadow.into().0) },
        PhantomData,
    )
}

/// Runs and differentiates `f`, which gets a tensor for each buffer, overwrites a buffer by
/// assigning to its tensor, and returns a scalar or `()`. On an error nothing is written.
///
/// Gives what `f` returned and, in forward mode, the tangent of that.
///
/// ```
/// # use tensure::{Duplicated, Reverse, autodiff};
/// let (mut y, mut dy) = ([0.0, 0.0], [1.0, 10.0]);
/// let (x, mut dx) = ([3.0, 4.0], [0.5, 0.5]);
/// let buffers = [Duplicated(&mut y, &mut dy), Duplicated(&x, &mut dx)];
/// autodiff(Reverse, |[y, x]| *y = x.square(), buffers)?;
/// assert_eq!((y, dy, dx), ([9.0, 16.0], [0.0, 0.0], [6.5, 80.5]));
/// # Ok::<(), tensure::Error>(())
/// ```
#[track_caller]
pub fn autodiff<R: Returned, const N: usize>(
    mode: Mode,
    f: impl FnOnce(&mut [Tensor; N]) -> R,
    args: [Activity; N],
) -> Result<(R::Tree, Option<Tensor>)> {
    here(|| {
        let mode = match mode {
            Forward => driver::Mode::Forward,
            Reverse => driver::Mode::Reverse,
        };
        let mut returned = Template::new();
        let outcome = driver::autodiff(mode, &args.map(|arg| arg.0), |initial, positions| {
            let mut tensors = std::array::from_fn(|i| Tensor::wrap(initial[positions[i]].clone()));
            let mut result = returned.keep(run(|| f(&mut tensors))?)?;
            ensure!(result.len() <= 1, NotScalar, "autodiff needs one scalar result or none");
            let mut contents = initial.to_vec();
            // A pair that is passed twice is lent only for reading, so no write to it may be lost.
            for (after, &position) in flatten(&tensors)?.into_iter().zip(positions) {
                if !after.is(&initial[position]) {
                    contents[position] = after;
                }
            }
            Ok::<_, ir::Error>(driver::Mutation { contents, result: result.pop() })
        })?;
        let result = Vec::from_iter(outcome.result.map(Into::into));
        Ok((returned.refill(&result), outcome.tangent.map(|tangent| Tensor::wrap(tangent.into()))))
    })
}
