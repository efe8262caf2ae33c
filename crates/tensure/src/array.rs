//! The array functions that make a tensor from nothing, or from several.

use crate::argument::{Argument, call, library};
use crate::{DType, Dim, Tensor};

/// A tensor of zeros.
#[track_caller]
pub fn zeros(shape: impl IntoIterator<Item: Into<Dim>>, dtype: DType) -> Tensor {
    full(shape, 0, dtype)
}

/// A tensor of ones.
#[track_caller]
pub fn ones(shape: impl IntoIterator<Item: Into<Dim>>, dtype: DType) -> Tensor {
    full(shape, 1, dtype)
}

/// A tensor filled with `value`.
#[track_caller]
pub fn full(
    shape: impl IntoIterator<Item: Into<Dim>>,
    value: impl Into<Tensor>,
    dtype: DType,
) -> Tensor {
    library!("full", Argument::shape(shape), value.into(), dtype)
}

/// Zeros of the type of `like`.
#[track_caller]
pub fn zeros_like(like: &Tensor) -> Tensor {
    full_like(like, 0)
}

/// Ones of the type of `like`.
#[track_caller]
pub fn ones_like(like: &Tensor) -> Tensor {
    full_like(like, 1)
}

/// A tensor of the type of `like`, filled with `value`.
#[track_caller]
pub fn full_like(like: &Tensor, value: impl Into<Tensor>) -> Tensor {
    library!("full_like", like, value.into())
}

/// `0, 1, …` up to but without `count`.
#[track_caller]
pub fn arange(count: impl Into<Dim>, dtype: DType) -> Tensor {
    library!("arange", count.into(), Argument::NONE, Argument::NONE, dtype)
}

/// `count` evenly spaced values from `start` to `stop`, both included.
#[track_caller]
pub fn linspace(
    start: impl Into<Tensor>,
    stop: impl Into<Tensor>,
    count: impl Into<Dim>,
) -> Tensor {
    library!("linspace", start.into(), stop.into(), count.into(), true)
}

/// The identity matrix.
#[track_caller]
pub fn eye(size: impl Into<Dim>, dtype: DType) -> Tensor {
    library!("eye", size.into(), Argument::NONE, Argument::NONE, dtype)
}

/// Joins tensors along an axis that they have.
#[track_caller]
pub fn concatenate(tensors: impl IntoIterator<Item: Into<Tensor>>, axis: isize) -> Tensor {
    library!("concatenate", Argument::tensors(tensors), axis)
}

/// Joins tensors along a new axis.
#[track_caller]
pub fn stack(tensors: impl IntoIterator<Item: Into<Tensor>>, axis: isize) -> Tensor {
    library!("stack", Argument::tensors(tensors), axis)
}

/// NumPy's `where`. The side that is not chosen gets a gradient of exactly 0, even where its own
/// slope is infinite.
#[track_caller]
pub fn where_(
    condition: impl Into<Tensor>,
    then: impl Into<Tensor>,
    otherwise: impl Into<Tensor>,
) -> Tensor {
    library!("where", condition.into(), then.into(), otherwise.into())
}

/// A sum of products in Einstein's notation, such as `"bij,bjk->bik"`.
#[track_caller]
pub fn einsum(subscripts: &str, operands: impl IntoIterator<Item: Into<Tensor>>) -> Tensor {
    let operands = operands.into_iter().map(|operand| Argument::Tensor(operand.into()));
    call("einsum", &[subscripts.into()].into_iter().chain(operands).collect::<Vec<_>>())
}
