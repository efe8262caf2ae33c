"""Activations as in `jax.nn`, and layers with the arguments of `torch.nn.functional`."""

from collections.abc import Sequence

from tensure._tracing import apply
from tensure.numpy._arguments import Array, ArrayLike, Axes, DTypeLike, Shape, Size, as_dtype

__all__ = [
    "avg_pool",
    "conv",
    "elu",
    "gelu",
    "layer_norm",
    "leaky_relu",
    "log_sigmoid",
    "log_softmax",
    "logsumexp",
    "max_pool",
    "one_hot",
    "relu",
    "relu6",
    "sigmoid",
    "silu",
    "softmax",
    "softplus",
]

_PerAxis = int | Sequence[int]


def relu(x: ArrayLike) -> Array:
    """`max(x, 0)`, with slope 0 at 0."""
    return apply("relu", x)


def relu6(x: ArrayLike) -> Array:
    """`min(max(x, 0), 6)`, with slope 0 at both kinks."""
    return apply("relu6", x)


def leaky_relu(x: ArrayLike, negative_slope: ArrayLike = 0.01) -> Array:
    return apply("leaky_relu", x, negative_slope)


def elu(x: ArrayLike, alpha: ArrayLike = 1.0) -> Array:
    """`x` above 0, else `alpha * expm1(x)`."""
    return apply("elu", x, alpha)


def sigmoid(x: ArrayLike) -> Array:
    return apply("sigmoid", x)


def log_sigmoid(x: ArrayLike) -> Array:
    return apply("log_sigmoid", x)


def silu(x: ArrayLike) -> Array:
    """`x * sigmoid(x)`."""
    return apply("silu", x)


def gelu(x: ArrayLike, approximate: bool = True) -> Array:
    """`x` times the normal distribution function, or its approximation by `tanh`."""
    return apply("gelu", x, approximate)


def softplus(x: ArrayLike) -> Array:
    """`log(1 + exp(x))`, without overflow."""
    return apply("softplus", x)


def softmax(x: ArrayLike, axis: Axes = -1, where: ArrayLike = None) -> Array:
    """A logit that is `-inf`, or not in `where`, has weight 0, even if its whole row is so."""
    return apply("softmax", x, axis, where)


def log_softmax(x: ArrayLike, axis: Axes = -1, where: ArrayLike = None) -> Array:
    return apply("log_softmax", x, axis, where)


def logsumexp(
    a: ArrayLike,
    axis: Axes = None,
    b: ArrayLike = None,
    keepdims: bool = False,
    return_sign: bool = False,
    where: ArrayLike = None,
) -> Array:
    """`log(sum(b * exp(a)))`, without overflow."""
    return apply("logsumexp", a, axis, keepdims, b, where, return_sign)


def one_hot(x: ArrayLike, num_classes: Size, *, dtype: DTypeLike = None, axis: int = -1) -> Array:
    """Indicators of the labels `x`, in float64 by default. A label out of range gives zeros."""
    return apply("one_hot", x, num_classes, as_dtype(dtype), axis)


def conv(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike = None,
    stride: _PerAxis = 1,
    padding: _PerAxis | str = 0,
    dilation: _PerAxis = 1,
    groups: int = 1,
) -> Array:
    """Cross-correlates `input[N, C, ...]` with `weight[O, C // groups, ...]`."""
    return apply("conv", input, weight, bias, stride, padding, dilation, groups)


def max_pool(
    input: ArrayLike,
    kernel_size: _PerAxis,
    stride: _PerAxis | None = None,
    padding: _PerAxis = 0,
    dilation: _PerAxis = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Array:
    """The maximum of each window of `input[N, C, ...]`. A tie shares the gradient evenly."""
    return apply(
        "max_pool", input, kernel_size, stride, padding, dilation, ceil_mode, return_indices
    )


def avg_pool(
    input: ArrayLike,
    kernel_size: _PerAxis,
    stride: _PerAxis | None = None,
    padding: _PerAxis = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Array:
    """The mean of each window of `input[N, C, ...]`."""
    return apply(
        "avg_pool",
        input,
        kernel_size,
        stride,
        padding,
        ceil_mode,
        count_include_pad,
        divisor_override,
    )


def layer_norm(
    input: ArrayLike,
    normalized_shape: Shape,
    weight: ArrayLike = None,
    bias: ArrayLike = None,
    eps: float = 1e-5,
) -> Array:
    """Standardizes over the last axes, which have `normalized_shape`, then scales and shifts."""
    return apply("layer_norm", input, normalized_shape, weight, bias, eps)
