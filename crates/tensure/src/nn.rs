//! Parts of neural networks: activations as in `jax.nn`, and windows as in `torch.nn.functional`.

use crate::argument::{Argument, library, tensor_functions};
use crate::{DType, Dim, Over, Tensor};

tensor_functions! {
    /// `max(x, 0)`, with slope 0 at 0.
    relu(x);
    /// `x` where it is not negative, else `slope * x`.
    leaky_relu(x, slope);
    /// `x` where it is positive, else `alpha * (e^x - 1)`.
    elu(x, alpha);
    /// `1 / (1 + e^-x)`.
    sigmoid(x);
    /// `log(sigmoid(x))`, without underflow.
    log_sigmoid(x);
    /// `x * sigmoid(x)`.
    silu(x);
    /// `log(1 + e^x)`, without overflow.
    softplus(x);
}

/// `x` times the normal distribution function of `x`; through `tanh` if `approximate`.
#[track_caller]
pub fn gelu(x: impl Into<Tensor>, approximate: bool) -> Tensor {
    library!("gelu", x.into(), approximate)
}

/// `e^x`, scaled to sum to 1 along `axis`. Elements of `-inf` are safe.
#[track_caller]
pub fn softmax(x: impl Into<Tensor>, axis: isize) -> Tensor {
    library!("softmax", x.into(), axis)
}

/// The logarithm of [`softmax`], without underflow.
#[track_caller]
pub fn log_softmax(x: impl Into<Tensor>, axis: isize) -> Tensor {
    library!("log_softmax", x.into(), axis)
}

/// `log(sum(e^x))`, without overflow.
#[track_caller]
pub fn logsumexp(x: impl Into<Tensor>, over: impl Into<Over>) -> Tensor {
    let over = over.into();
    let keep = over.keep;
    library!("logsumexp", x.into(), over, keep)
}

/// A new last axis of size `classes`, which is 1 at each label and 0 elsewhere.
#[track_caller]
pub fn one_hot(labels: impl Into<Tensor>, classes: impl Into<Dim>, dtype: DType) -> Tensor {
    library!("one_hot", labels.into(), classes.into(), dtype)
}

/// Standardizes the last axes, which have the sizes `shape`, and then scales and shifts them.
#[track_caller]
pub fn layer_norm(
    x: impl Into<Tensor>,
    shape: impl IntoIterator<Item: Into<Dim>>,
    weight: Option<&Tensor>,
    bias: Option<&Tensor>,
    eps: f64,
) -> Tensor {
    library!("layer_norm", x.into(), Argument::shape(shape), weight, bias, Tensor::from(eps))
}

/// Cross-correlates `x: [batch, inputs, …]` with `weight: [outputs, inputs / groups, …]` over one
/// to three spatial axes. Each list has a number for each of those axes, or one for all.
#[track_caller]
pub fn conv(
    x: impl Into<Tensor>,
    weight: impl Into<Tensor>,
    bias: Option<&Tensor>,
    stride: &[usize],
    padding: &[usize],
    dilation: &[usize],
    groups: usize,
) -> Tensor {
    library!("conv", x.into(), weight.into(), bias, stride, padding, dilation, groups)
}

/// The greatest element of each window of `x: [batch, channels, …]`; lists as in [`conv`].
#[track_caller]
pub fn max_pool(
    x: impl Into<Tensor>,
    kernel: &[usize],
    stride: &[usize],
    padding: &[usize],
) -> Tensor {
    library!("max_pool", x.into(), kernel, stride, padding)
}

/// The mean of each window, in which padding counts as zeros; otherwise as [`max_pool`].
#[track_caller]
pub fn avg_pool(
    x: impl Into<Tensor>,
    kernel: &[usize],
    stride: &[usize],
    padding: &[usize],
) -> Tensor {
    library!("avg_pool", x.into(), kernel, stride, padding)
}
