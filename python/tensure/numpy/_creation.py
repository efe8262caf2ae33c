"""Functions that make arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tensure._tracing import Dim, Tracer, allocates, apply, fail, is_tracing
from tensure.numpy._arguments import (
    Array,
    ArrayLike,
    DTypeLike,
    Shape,
    Size,
    as_dtype,
    is_traced,
    named,
    several,
)


@allocates
def asarray(
    a: ArrayLike, dtype: DTypeLike = None, *, device: str | None = None, copy: bool | None = None
) -> Array:
    """`a` as an array. Inside a trace it is traced, so that a traced value can index it."""
    dtype = as_dtype(dtype, device)
    is_array = not a._weak if isinstance(a, Tracer) else type(a) is np.ndarray and not is_tracing()
    if is_array and not copy and (dtype is None or dtype == a.dtype):
        return a
    if is_array and copy is False:
        raise fail("INVALID_ARGUMENT", f"a cast to {dtype} needs a copy", "leave `copy` out")
    return apply("asarray", a, dtype)


@allocates
def array(
    object: ArrayLike, dtype: DTypeLike = None, *, copy: bool | None = True, ndmin: int = 0
) -> Array:
    result = asarray(object, dtype, copy=copy)
    return result if result.ndim >= ndmin else apply("with_rank", result, ndmin)


def ascontiguousarray(a: ArrayLike, dtype: DTypeLike = None) -> Array:
    return array(a, dtype, ndmin=1)


def from_dlpack(x: Any, /, *, device: str | None = None, copy: bool | None = None) -> Array:
    return asarray(x if isinstance(x, Tracer) else np.from_dlpack(x), device=device, copy=copy)


@allocates
def copy(a: ArrayLike, order: str = "K") -> Array:
    """A new array. Its `order` is no part of its value, and is always row-major."""
    return apply("copy", a)


def astype(
    x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: str | None = None
) -> Array:
    """Floats saturate on the way to an integer dtype, and NaN gives 0."""
    if not copy and getattr(x, "dtype", None) is as_dtype(dtype, device):
        return asarray(x)
    return apply("astype", x, as_dtype(dtype or float, device))


@allocates
def zeros(shape: Shape, dtype: DTypeLike = None, *, device: str | None = None) -> Array:
    return apply("zeros", shape, as_dtype(dtype, device))


@allocates
def ones(shape: Shape, dtype: DTypeLike = None, *, device: str | None = None) -> Array:
    return apply("ones", shape, as_dtype(dtype, device))


@allocates
def full(
    shape: Shape, fill_value: ArrayLike, dtype: DTypeLike = None, *, device: str | None = None
) -> Array:
    return apply("full", shape, fill_value, as_dtype(dtype, device))


@allocates
def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike = None,
    *,
    shape: Shape | None = None,
    device: str | None = None,
) -> Array:
    return apply("full_like", a, fill_value, as_dtype(dtype, device), shape)


def zeros_like(
    a: ArrayLike, dtype: DTypeLike = None, *, shape: Shape | None = None, device: str | None = None
) -> Array:
    return full_like(a, 0, dtype, shape=shape, device=device)


def ones_like(
    a: ArrayLike, dtype: DTypeLike = None, *, shape: Shape | None = None, device: str | None = None
) -> Array:
    return full_like(a, 1, dtype, shape=shape, device=device)


empty, empty_like = zeros, zeros_like


def arange(
    start: float | Dim = 0,
    stop: float | Dim | None = None,
    step: float | None = None,
    dtype: DTypeLike = None,
    *,
    device: str | None = None,
) -> Array:
    return apply("arange", start, stop, step, as_dtype(dtype, device))


def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: Size = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike = None,
    axis: int = 0,
    *,
    device: str | None = None,
) -> Array:
    samples = apply("linspace", start, stop, num, endpoint, as_dtype(dtype, device), axis)
    if not retstep:
        return samples
    return samples, apply("divide", apply("subtract", stop, start), num - int(endpoint))


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: Size = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike = None,
    axis: int = 0,
) -> Array:
    return apply("logspace", start, stop, num, endpoint, base, as_dtype(dtype), axis)


def geomspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: Size = 50,
    endpoint: bool = True,
    dtype: DTypeLike = None,
    axis: int = 0,
) -> Array:
    return apply("geomspace", start, stop, num, endpoint, as_dtype(dtype), axis)


def eye(
    N: Size,
    M: Size | None = None,
    k: int = 0,
    dtype: DTypeLike = None,
    *,
    device: str | None = None,
) -> Array:
    return apply("eye", N, M, k, as_dtype(dtype, device))


def identity(n: Size, dtype: DTypeLike = None) -> Array:
    return eye(n, dtype=dtype)


def tri(N: Size, M: Size | None = None, k: int = 0, dtype: DTypeLike = None) -> Array:
    return apply("tri", N, M, k, as_dtype(dtype))


def meshgrid(
    *xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[Array, ...]:
    if indexing not in ("xy", "ij"):
        raise fail("INVALID_ARGUMENT", f'indexing must be "xy" or "ij", not {indexing!r}')
    return several(apply("meshgrid", xi, indexing == "xy", sparse))


def ix_(*args: ArrayLike) -> tuple[Array, ...]:
    return meshgrid(*args, sparse=True, indexing="ij") if is_traced(args) else np.ix_(*args)


def indices(dimensions: Shape, dtype: DTypeLike = None) -> Array:
    return apply("indices", dimensions, as_dtype(dtype))


def vander(x: ArrayLike, N: Size | None = None, increasing: bool = False) -> Array:
    return apply("vander", x, N, increasing)


def _window(name: str) -> Callable[[Size], Array]:
    return named(name, lambda M: apply(name, M))


bartlett, blackman = _window("bartlett"), _window("blackman")
hamming, hanning = _window("hamming"), _window("hanning")
