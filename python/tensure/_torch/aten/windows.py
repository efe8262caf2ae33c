"""Convolution and pooling. A backward op is the pullback of its forward op."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tensure._torch.aten.indexing import scatter
from tensure._torch.aten.table import WHOLE, Operands, cast, pulled_back, rule
from tensure._torch.tensors import is_float
from tensure._tracing import apply


def _each(setting: Any, rank: int) -> list[Any]:
    return list(setting) * rank if len(setting) == 1 else list(setting)


@rule("convolution", Operands.PROMOTED)
def convolution(
    x: Any,
    weight: Any,
    bias: Any,
    stride: Any,
    padding: Any,
    dilation: Any,
    transposed: bool,
    extra: Any,
    groups: int,
) -> Any:
    if not transposed:
        return apply("conv", x, weight, bias, stride, padding, dilation, groups)
    if not is_float(x.dtype):
        # Integers have no pullback. Their sums are exact in float64 up to 2**53.
        x, weight = (cast(each, np.dtype(np.float64)) for each in (x, weight))
    rank = weight.ndim - 2
    settings = [_each(setting, rank) for setting in (stride, padding, dilation, extra)]
    axes = zip(x.shape[2:], weight.shape[2:], *settings, strict=True)
    sizes = [(n - 1) * s - 2 * p + d * (k - 1) + e + 1 for n, k, s, p, d, e in axes]
    # Extra padding of a stride or more makes room for windows that nothing feeds.
    spans = [slice(-(e // s) or None) for s, e in zip(settings[0], settings[3], strict=True)]

    def forward(y: Any) -> Any:
        windows = apply("conv", y, weight, None, stride, padding, dilation, groups)
        return apply("getitem", windows, WHOLE, WHOLE, *spans)

    zeros = apply("zeros", [x.shape[0], weight.shape[1] * groups, *sizes], x.dtype)
    (y,) = pulled_back(forward, x, zeros)
    return y if bias is None else y + apply("expand_dims", bias, list(range(1, 1 + rank)))


@rule("convolution_backward")
def convolution_backward(grad: Any, x: Any, weight: Any, *rest: Any) -> list[Any]:
    _bias_sizes, *settings, wanted = rest
    grads = pulled_back(lambda x, w: convolution(x, w, None, *settings), grad, x, weight)
    grads += (apply("sum", grad, [0, *range(2, grad.ndim)]),)
    return [each if is_wanted else None for each, is_wanted in zip(grads, wanted, strict=True)]


def _pool(name: str, rank: int, x: Any, *settings: Any) -> Any:
    if x.ndim == rank + 2:
        return apply(name, x, *settings)
    results = apply(name, apply("expand_dims", x, 0), *settings)
    if isinstance(results, tuple):
        return [apply("squeeze", result, 0) for result in results]
    return apply("squeeze", results, 0)


def _adaptive_windows(n: Any, m: Any) -> tuple[Any, Any]:
    """The positions in each of `m` windows over `n` elements, and which of them are inside it.

    Window `i` runs from `⌊i n / m⌋` to `⌈(i + 1) n / m⌉`.
    """
    i = apply("expand_dims", apply("arange", m), 1)
    places = i * n // m + apply("arange", (n + 2 * m - 2) // m)
    return places, places * m < (i + 1) * n


def adaptive_mean(x: Any, sizes: list[Any]) -> Any:
    for axis, m in enumerate(sizes, x.ndim - len(sizes)):
        x = apply("moveaxis", x, axis, -1)
        *others, n = x.shape
        if (n % m == 0) is True:
            x = apply("mean", apply("reshape", x, [*others, m, n // m]), -1)
        else:
            places, inside = _adaptive_windows(n, m)
            x = apply("mean", apply("take", x, places, -1, "clip"), -1, False, None, inside)
        x = apply("moveaxis", x, -1, axis)
    return x


def adaptive_max(x: Any, sizes: list[Any]) -> tuple[Any, Any]:
    """The last axis goes first, so that a tie goes to the first place in row-major order."""
    plane = x.shape[-len(sizes) :]
    flat = apply(
        "broadcast_to", apply("reshape", apply("arange", math.prod(plane)), plane), x.shape
    )
    for axis, m in reversed(list(enumerate(sizes, x.ndim - len(sizes)))):
        places, inside = _adaptive_windows(x.shape[axis], m)
        places = apply("where", inside, places, apply("getitem", places, WHOLE, slice(1)))
        windows = [apply("take", each, places, axis, "clip") for each in (x, flat)]
        best = apply("argmax", windows[0], axis + 1, True)
        picked = (apply("take_along_axis", each, best, axis + 1) for each in windows)
        x, flat = (apply("squeeze", each, axis + 1) for each in picked)
    return x, flat


def _max_pool_backward(rank: int, grad: Any, x: Any, places: Any) -> Any:
    """The whole gradient goes to the place that won, even in a tie."""

    def flat(each: Any) -> Any:
        return apply("reshape", each, [*each.shape[:-rank], -1])

    zeros = apply("zeros", flat(x).shape, grad.dtype)
    return apply("reshape", scatter("at_add", zeros, -1, flat(places), flat(grad)), x.shape)


def _with_backward(name: str, forward: Callable[..., Any]) -> None:
    rule(name, Operands.WIDENED)(forward)
    rule(f"{name}_backward", Operands.WIDENED)(
        lambda grad, x, *settings: pulled_back(lambda x: forward(x, *settings), grad, x)[0]
    )


def _pools(rank: int) -> None:
    _with_backward(f"avg_pool{rank}d", lambda *args: _pool("avg_pool", rank, *args))
    rule(f"max_pool{rank}d_with_indices")(lambda *args: _pool("max_pool", rank, *args, True))
    rule(f"adaptive_max_pool{rank}d")(adaptive_max)
    rule(f"max_pool{rank}d_with_indices_backward adaptive_max_pool{rank}d_backward")(
        lambda grad, x, *rest: _max_pool_backward(rank, grad, x, rest[-1])
    )
    rule(f"_adaptive_avg_pool{rank}d", Operands.WIDENED)(adaptive_mean)
    rule(f"_adaptive_avg_pool{rank}d_backward", Operands.WIDENED)(
        lambda grad, x: pulled_back(lambda x: adaptive_mean(x, grad.shape[-rank:]), grad, x)[0]
    )


_pools(2)
_pools(3)
