"""Means, spreads, quantiles and counts."""

import numpy as np

from tensure._tracing import apply, fail
from tensure.numpy._arguments import Array, ArrayLike, Axes, DTypeLike, Size, as_dtype, is_traced


def mean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = None,
) -> Array:
    return apply("mean", a, axis, keepdims, as_dtype(dtype), where)


def var(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    *,
    ddof: float = 0,
    correction: float | None = None,
    keepdims: bool = False,
    where: ArrayLike = None,
) -> Array:
    return apply("var", a, axis, keepdims, correction or ddof, as_dtype(dtype), where)


def std(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    *,
    ddof: float = 0,
    correction: float | None = None,
    keepdims: bool = False,
    where: ArrayLike = None,
) -> Array:
    return apply("std", a, axis, keepdims, correction or ddof, as_dtype(dtype), where)


def nanmean(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike = None, *, keepdims: bool = False
) -> Array:
    return apply("nanmean", a, axis, keepdims, as_dtype(dtype))


def nanvar(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    *,
    ddof: float = 0,
    correction: float | None = None,
    keepdims: bool = False,
) -> Array:
    return apply("nanvar", a, axis, keepdims, correction or ddof, as_dtype(dtype))


def nanstd(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    *,
    ddof: float = 0,
    correction: float | None = None,
    keepdims: bool = False,
) -> Array:
    return apply("nanstd", a, axis, keepdims, correction or ddof, as_dtype(dtype))


def median(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return apply("median", a, axis, keepdims, False)


def quantile(
    a: ArrayLike, q: ArrayLike, axis: Axes = None, *, method: str = "linear", keepdims: bool = False
) -> Array:
    return apply("quantile", a, q, axis, keepdims, method, False)


def percentile(
    a: ArrayLike, q: ArrayLike, axis: Axes = None, *, method: str = "linear", keepdims: bool = False
) -> Array:
    return apply("percentile", a, q, axis, keepdims, method, False)


def nanmedian(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return apply("median", a, axis, keepdims, True)


def nanquantile(
    a: ArrayLike, q: ArrayLike, axis: Axes = None, *, method: str = "linear", keepdims: bool = False
) -> Array:
    return apply("quantile", a, q, axis, keepdims, method, True)


def nanpercentile(
    a: ArrayLike, q: ArrayLike, axis: Axes = None, *, method: str = "linear", keepdims: bool = False
) -> Array:
    return apply("percentile", a, q, axis, keepdims, method, True)


def average(
    a: ArrayLike,
    axis: Axes = None,
    weights: ArrayLike = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Array:
    results = apply("average", a, axis, keepdims, weights)
    return results if returned else results[0]


def cov(
    m: ArrayLike,
    y: ArrayLike = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
) -> Array:
    return apply("cov", m, y, rowvar, int(not bias) if ddof is None else ddof)


def corrcoef(x: ArrayLike, y: ArrayLike = None, rowvar: bool = True) -> Array:
    return apply("corrcoef", x, y, rowvar)


def bincount(x: ArrayLike, /, weights: ArrayLike = None, minlength: Size = 0) -> Array:
    """For a traced `x`, there are exactly `minlength` bins, and every element must fall in one."""
    if not is_traced(x):
        minlength = max(minlength, int(np.max(x, initial=-1)) + 1)
    elif minlength == 0:
        message = "the number of bins depends on the values of a traced array"
        raise fail("NOT_SPECIALIZABLE", message, "pass `minlength`, or use tnp.zeros(n).at[x].add")
    return apply("bincount", x, weights, minlength)


def histogram(
    a: ArrayLike,
    bins: ArrayLike = 10,
    range: ArrayLike = None,
    density: bool = False,
    weights: ArrayLike = None,
) -> tuple[Array, Array]:
    counts, edges = apply("histogram", a, bins, range, density, weights)
    return counts, edges
