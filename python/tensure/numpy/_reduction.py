"""Reductions, running folds, sorting, searching and statistics."""

import builtins
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensure._tracing import apply, fail
from tensure.numpy._arguments import (
    Array,
    ArrayLike,
    Axes,
    DTypeLike,
    Size,
    as_dtype,
    is_traced,
    rows,
)
from tensure.numpy._creation import ndim


def sum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    *,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = None,
) -> Array:
    return apply("sum", a, axis, keepdims, as_dtype(dtype), initial, where)


def prod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    *,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = None,
) -> Array:
    return apply("prod", a, axis, keepdims, as_dtype(dtype), initial, where)


def max(
    a: ArrayLike,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = None,
) -> Array:
    return apply("max", a, axis, keepdims, initial, where)


def min(
    a: ArrayLike,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = None,
) -> Array:
    return apply("min", a, axis, keepdims, initial, where)


amax, amin = max, min


def any(
    a: ArrayLike, axis: Axes = None, *, keepdims: bool = False, where: ArrayLike = None
) -> Array:
    return apply("any", a, axis, keepdims, where)


def all(
    a: ArrayLike, axis: Axes = None, *, keepdims: bool = False, where: ArrayLike = None
) -> Array:
    return apply("all", a, axis, keepdims, where)


def argmax(a: ArrayLike, axis: int | None = None, *, keepdims: bool = False) -> Array:
    return apply("argmax", a, axis, keepdims)


def argmin(a: ArrayLike, axis: int | None = None, *, keepdims: bool = False) -> Array:
    return apply("argmin", a, axis, keepdims)


def nanargmax(a: ArrayLike, axis: int | None = None, *, keepdims: bool = False) -> Array:
    return apply("nanargmax", a, axis, keepdims)


def nanargmin(a: ArrayLike, axis: int | None = None, *, keepdims: bool = False) -> Array:
    return apply("nanargmin", a, axis, keepdims)


def count_nonzero(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return apply("count_nonzero", a, axis, keepdims)


def ptp(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return apply("ptp", a, axis, keepdims)


def nanmax(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return apply("nanmax", a, axis, keepdims)


def nanmin(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return apply("nanmin", a, axis, keepdims)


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


def nansum(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike = None, *, keepdims: bool = False
) -> Array:
    return apply("nansum", a, axis, keepdims, as_dtype(dtype))


def nanprod(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike = None, *, keepdims: bool = False
) -> Array:
    return apply("nanprod", a, axis, keepdims, as_dtype(dtype))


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


def cumsum(a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None) -> Array:
    return apply("cumsum", a, axis, as_dtype(dtype))


def cumprod(a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None) -> Array:
    return apply("cumprod", a, axis, as_dtype(dtype))


def nancumsum(a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None) -> Array:
    return apply("nancumsum", a, axis, as_dtype(dtype))


def nancumprod(a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None) -> Array:
    return apply("nancumprod", a, axis, as_dtype(dtype))


def _only_axis(x: ArrayLike, axis: int | None) -> int | None:
    if axis is None and ndim(x) > 1:
        raise fail("INVALID_ARGUMENT", f"an array of {ndim(x)} axes needs `axis`")
    return axis


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike = None,
    include_initial: bool = False,
) -> Array:
    return apply("cumsum", x, _only_axis(x, axis), as_dtype(dtype), include_initial)


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike = None,
    include_initial: bool = False,
) -> Array:
    return apply("cumprod", x, _only_axis(x, axis), as_dtype(dtype), include_initial)


def sort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Array:
    """Always stable, whatever the `kind`. NaN counts as the greatest value."""
    return apply("sort", a, axis, descending)


def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Array:
    """Always stable, whatever the `kind`. NaN counts as the greatest value."""
    return apply("argsort", a, axis, descending)


def partition(a: ArrayLike, kth: int | Sequence[int], axis: int | None = -1) -> Array:
    """A full sort, which partitions at every `kth`."""
    return apply("sort", a, axis)


def argpartition(a: ArrayLike, kth: int | Sequence[int], axis: int | None = -1) -> Array:
    """A full sort, which partitions at every `kth`."""
    return apply("argsort", a, axis)


def top_k(a: ArrayLike, k: Size, /, *, axis: int = -1) -> tuple[Array, Array]:
    """The `k` greatest elements along `axis`, greatest first, and their positions."""
    values, positions = apply("top_k", a, k, axis)
    return values, positions


def lexsort(keys: Any) -> Array:
    return apply("lexsort", rows(keys))


def searchsorted(a: ArrayLike, v: ArrayLike, side: str = "left", sorter: ArrayLike = None) -> Array:
    return apply("searchsorted", a if sorter is None else apply("take", a, sorter), v, side)


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Array:
    return apply("digitize", x, bins, right)


def isin(element: ArrayLike, test_elements: ArrayLike, *, invert: bool = False) -> Array:
    return apply("isin", element, test_elements, invert)


def allclose(
    a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Array:
    return all(apply("isclose", a, b, rtol, atol, equal_nan))


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> Array:
    return apply("array_equal", a1, a2, equal_nan)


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
        minlength = builtins.max(minlength, int(np.max(x, initial=-1)) + 1)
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
