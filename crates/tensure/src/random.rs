//! Random numbers as pure functions of a key, as in `jax.random`: the same key gives the same
//! numbers, here and in Python.
//!
//! ```
//! use tensure::{DType, random};
//!
//! let keys = random::split(random::key(0), 2);
//! let noise = random::normal(keys.get(0), [3, 4], DType::F32);
//! assert_eq!(noise.shape()?, [3, 4]);
//! # Ok::<(), tensure::Error>(())
//! ```

use crate::argument::{Argument, library};
use crate::{DType, Dim, Tensor};

/// The key of an integer seed.
#[track_caller]
pub fn key(seed: impl Into<Tensor>) -> Tensor {
    library!("random_key", seed.into())
}

/// `count` independent keys, along the first axis.
#[track_caller]
pub fn split(key: impl Into<Tensor>, count: impl Into<Dim>) -> Tensor {
    library!("random_split", key.into(), count.into())
}

/// The key that goes with `key` and an integer, such as the number of a step.
#[track_caller]
pub fn fold_in(key: impl Into<Tensor>, data: impl Into<Tensor>) -> Tensor {
    library!("random_fold_in", key.into(), data.into())
}

/// Floats from 0 up to but without 1.
#[track_caller]
pub fn uniform(
    key: impl Into<Tensor>,
    shape: impl IntoIterator<Item: Into<Dim>>,
    dtype: DType,
) -> Tensor {
    library!("random_uniform", key.into(), Argument::shape(shape), dtype)
}

/// Floats from the standard normal distribution.
#[track_caller]
pub fn normal(
    key: impl Into<Tensor>,
    shape: impl IntoIterator<Item: Into<Dim>>,
    dtype: DType,
) -> Tensor {
    library!("random_normal", key.into(), Argument::shape(shape), dtype)
}

/// Integers from `low` up to but without `high`.
#[track_caller]
pub fn randint(
    key: impl Into<Tensor>,
    shape: impl IntoIterator<Item: Into<Dim>>,
    low: impl Into<Tensor>,
    high: impl Into<Tensor>,
    dtype: DType,
) -> Tensor {
    library!("random_randint", key.into(), Argument::shape(shape), low.into(), high.into(), dtype)
}

/// Booleans that are true with probability `p`.
#[track_caller]
pub fn bernoulli(
    key: impl Into<Tensor>,
    p: impl Into<Tensor>,
    shape: impl IntoIterator<Item: Into<Dim>>,
) -> Tensor {
    library!("random_bernoulli", key.into(), p.into(), Argument::shape(shape))
}

/// Positions along `axis`, drawn with the probabilities `softmax(logits)`.
#[track_caller]
pub fn categorical(key: impl Into<Tensor>, logits: impl Into<Tensor>, axis: isize) -> Tensor {
    library!("random_categorical", key.into(), logits.into(), axis)
}

/// `x`, shuffled along its first axis.
#[track_caller]
pub fn permutation(key: impl Into<Tensor>, x: impl Into<Tensor>) -> Tensor {
    library!("random_permutation", key.into(), x.into())
}
