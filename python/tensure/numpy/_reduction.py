"""Reductions and running folds."""

from tensure._tracing import apply, fail
from tensure.numpy._arguments import Array, ArrayLike, Axes, DTypeLike, as_dtype
from tensure.numpy._inquiry import ndim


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


def nansum(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike = None, *, keepdims: bool = False
) -> Array:
    return apply("nansum", a, axis, keepdims, as_dtype(dtype))


def nanprod(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike = None, *, keepdims: bool = False
) -> Array:
    return apply("nanprod", a, axis, keepdims, as_dtype(dtype))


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


def allclose(
    a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Array:
    return all(apply("isclose", a, b, rtol, atol, equal_nan))


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> Array:
    return apply("array_equal", a1, a2, equal_nan)
