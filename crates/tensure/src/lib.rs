//! Tensure differentiates and batches array programs, and compiles them to vector machine code.
//!
//! Write a function over [`Tensor`]s, with NumPy's meaning for every op, and transform it:
//!
//! ```
//! use tensure::{Tensor, jit, value_and_grad, vmap};
//!
//! let square = jit(vmap(value_and_grad(|x: Tensor| &x * &x)));
//! let result = square.call(Tensor::from([1.0f32, 2.0, 3.0]))?;
//! assert_eq!(result.value.to_vec::<f32>()?, [1.0, 4.0, 9.0]);
//! assert_eq!(result.grads.to_vec::<f32>()?, [2.0, 4.0, 6.0]);
//! # Ok::<(), tensure::Error>(())
//! ```
//!
//! The same transforms are attributes, of which the nearest applies first:
//!
//! ```
//! use tensure::{Tensor, grad, jit, vmap};
//!
//! #[jit]
//! #[vmap]
//! #[grad]
//! fn slope(x: Tensor) -> Tensor {
//!     x.pow(3)
//! }
//!
//! assert_eq!(slope([1.0, 2.0].into())?.to_vec::<f64>()?, [3.0, 12.0]);
//! # Ok::<(), tensure::Error>(())
//! ```
//!
//! A function takes one [`Tree`] of tensors and returns one. A transform gives a [`Function`],
//! whose [`call`](Function::call) returns a [`Result`]. Nothing panics: an op that fails *poisons*
//! its tensor, and the [`Error`] comes out where the tensor is read or the trace ends, with the
//! line of that op.
#![warn(missing_docs)]

mod argument;
mod array;
mod autodiff;
mod axes;
mod control;
mod custom;
mod derivative;
mod dim;
mod dtype;
mod error;
mod function;
pub mod hartley;
pub mod index;
mod jit;
pub mod linalg;
mod methods;
pub mod nn;
pub mod onnx;
mod operators;
mod optimize;
mod program;
pub mod random;
pub mod special;
mod tape;
mod tensor;
pub mod tree;
mod weights;

pub use array::{
    arange, concatenate, einsum, eye, full, full_like, linspace, ones, ones_like, stack, where_,
    zeros, zeros_like,
};
pub use autodiff::{Activity, Buffer, Const, Duplicated, Forward, Mode, Reverse, autodiff};
pub use axes::{Axes, Over, keep, vmap, vmap_with};
pub use control::{associative_scan, cond, fori_loop, scan, scan_with, switch, while_loop};
pub use custom::{checkpoint, custom_jvp, custom_vjp};
pub use derivative::{
    GradResult, grad, hessian, jacfwd, jacrev, jvp, no_grad, stop_gradient, value_and_grad,
    value_and_grad_with_aux, vjp,
};
pub use dim::Dim;
pub use dtype::{DType, Element};
pub use error::{Code, Error, Result};
pub use function::{Callable, Function, Returned};
pub use jit::{Backend, Device, Math, Options, fuse, jit, jit_with};
pub use optimize::{Cost, Measurement, Optimized, verify};
pub use program::{Compiled, Program, Stats, load, parse, parse_with, spec, trace, trace_with};
pub use tape::Tape;
pub use tensor::Tensor;
pub use tensure_macros::{Tree, fuse, grad, jit, no_grad, value_and_grad, vmap};
pub use tree::Tree;
pub use {half, ndarray};

/// Sets how many threads run each later call. The default is `TENSURE_THREADS`, or else the number
/// of CPUs that the process may use. Results have the same bits at any count.
#[track_caller]
pub fn set_threads(count: usize) -> Result<()> {
    error::here(|| tensure_runtime::set_threads(count))
}

/// What the macros expand to. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use tensure_macros::transformed;

    pub use crate::tree::flat::Flat;
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;
