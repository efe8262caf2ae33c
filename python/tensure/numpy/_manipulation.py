"""Functions that rearrange, join, split, pad and pick the elements of arrays."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import tensure
from tensure._calls import is_several
from tensure._tracing import apply, fail, read_only_view, reshaping_view, view
from tensure.numpy._arguments import (
    Array,
    ArrayLike,
    Axes,
    DTypeLike,
    Shape,
    as_dtype,
    demand_row_major,
    is_traced,
    named,
    rows,
    settled,
    several,
)
from tensure.numpy._inquiry import ndim


@reshaping_view
def _reshape(a: ArrayLike, shape: Shape) -> Array:
    return apply("reshape", a, shape)


def reshape(a: ArrayLike, /, shape: Shape, order: str = "C", *, copy: bool | None = None) -> Array:
    if order == "F":
        backward = [*shape][::-1] if is_several(shape) else shape
        result = transpose(_reshape(transpose(a), backward))
    elif order == "C":
        result = _reshape(a, shape)
    else:
        raise fail("UNSUPPORTED", f"order={order!r} depends on memory", 'use "C" or "F"')
    return apply("copy", result) if copy else result


def ravel(a: ArrayLike, order: str = "C") -> Array:
    return reshape(a, -1, order)


@view
def transpose(a: ArrayLike, axes: Axes = None) -> Array:
    return apply("transpose", a, axes)


permute_dims = transpose


@view
def matrix_transpose(x: ArrayLike, /) -> Array:
    return apply("matrix_transpose", x)


@view
def swapaxes(a: ArrayLike, axis1: int, axis2: int) -> Array:
    return apply("swapaxes", a, axis1, axis2)


@view
def moveaxis(a: ArrayLike, source: Axes, destination: Axes) -> Array:
    return apply("moveaxis", a, source, destination)


@view
def expand_dims(a: ArrayLike, axis: Axes = 0) -> Array:
    return apply("expand_dims", a, axis)


@view
def squeeze(a: ArrayLike, axis: Axes = None) -> Array:
    return apply("squeeze", a, axis)


@view
def _atleast(a: ArrayLike, rank: int) -> Array:
    return apply("atleast", a, rank)


def _each_atleast(arrays: tuple[ArrayLike, ...], rank: int) -> Array:
    results = tuple(_atleast(a, rank) for a in arrays)
    return results[0] if len(results) == 1 else results


def atleast_1d(*arys: ArrayLike) -> Array:
    return _each_atleast(arys, 1)


def atleast_2d(*arys: ArrayLike) -> Array:
    return _each_atleast(arys, 2)


def atleast_3d(*arys: ArrayLike) -> Array:
    return _each_atleast(arys, 3)


@read_only_view
def broadcast_to(array: ArrayLike, shape: Shape) -> Array:
    return apply("broadcast_to", array, shape)


def broadcast_arrays(*args: ArrayLike) -> tuple[Array, ...]:
    results = several(apply("broadcast_arrays", args))
    if not is_traced(results):
        return results
    return tuple(broadcast_to(a, results[0].shape) for a in args)


@read_only_view
def sliding_window_view(x: ArrayLike, window_shape: Shape, axis: Axes = None) -> Array:
    return apply("sliding_window_view", x, window_shape, axis)


@view
def flip(m: ArrayLike, axis: Axes = None) -> Array:
    return apply("flip", m, axis)


def flipud(m: ArrayLike) -> Array:
    return flip(m, 0)


def fliplr(m: ArrayLike) -> Array:
    return flip(m, 1)


@view
def rot90(m: ArrayLike, k: int = 1, axes: Sequence[int] = (0, 1)) -> Array:
    return apply("rot90", m, k, axes)


def tril(m: ArrayLike, k: int = 0) -> Array:
    return apply("tril", m, k)


def triu(m: ArrayLike, k: int = 0) -> Array:
    return apply("triu", m, k)


@read_only_view
def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    return apply("diagonal", a, offset, axis1, axis2)


def diag(v: ArrayLike, k: int = 0) -> Array:
    return diagonal(v, k) if ndim(v) == 2 else apply("diag", v, k)


def diagflat(v: ArrayLike, k: int = 0) -> Array:
    return apply("diag", apply("ravel", v), k)


def roll(a: ArrayLike, shift: ArrayLike, axis: Axes = None) -> Array:
    return apply("roll", a, rows(shift) if getattr(shift, "ndim", 0) else shift, axis)


def tile(A: ArrayLike, reps: Shape) -> Array:
    return apply("tile", A, reps)


def repeat(a: ArrayLike, repeats: ArrayLike, axis: int | None = None) -> Array:
    return apply("repeat", a, repeats, axis)


def resize(a: ArrayLike, new_shape: Shape) -> Array:
    return apply("resize", a, new_shape)


def pad(
    array: ArrayLike,
    pad_width: ArrayLike,
    mode: str = "constant",
    *,
    constant_values: ArrayLike = 0,
    end_values: ArrayLike = 0,
) -> Array:
    values = end_values if mode == "linear_ramp" else constant_values
    return apply("pad", array, pad_width, mode, values)


def _cast(arrays: Any, dtype: DTypeLike) -> Any:
    if dtype is None:
        return rows(arrays)
    return [apply("asarray", a, as_dtype(dtype)) for a in arrays]


def concatenate(arrays: Any, /, axis: int | None = 0, *, dtype: DTypeLike = None) -> Array:
    return apply("concatenate", _cast(arrays, dtype), axis)


concat = concatenate


def stack(arrays: Any, axis: int = 0, *, dtype: DTypeLike = None) -> Array:
    return apply("stack", _cast(arrays, dtype), axis)


def hstack(tup: Any, *, dtype: DTypeLike = None) -> Array:
    return apply("hstack", _cast(tup, dtype))


def vstack(tup: Any, *, dtype: DTypeLike = None) -> Array:
    return apply("vstack", _cast(tup, dtype))


def dstack(tup: Any) -> Array:
    return apply("dstack", rows(tup))


def column_stack(tup: Any) -> Array:
    return apply("column_stack", rows(tup))


def block(arrays: Any) -> Array:
    return apply("block", arrays)


def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> Array:
    return concatenate([apply("asarray", arr), apply("asarray", values)], axis)


def insert(arr: ArrayLike, obj: Any, values: ArrayLike, axis: int | None = None) -> Array:
    return apply("insert", arr, obj, values, axis)


def delete(arr: ArrayLike, obj: Any, axis: int | None = None) -> Array:
    return apply("delete", arr, obj, axis)


def _unstack(x: ArrayLike, axis: int) -> tuple[Array, ...]:
    return several(apply("unstack", x, axis))


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[Array, ...]:
    """Views of the rows along `axis`; those of a vector are scalars, and so copies."""
    return (view(_unstack) if ndim(x) > 1 else _unstack)(x, axis)


@view
def split(ary: ArrayLike, indices_or_sections: Shape, axis: int = 0) -> list[Array]:
    return list(several(apply("split", ary, indices_or_sections, axis)))


@view
def array_split(ary: ArrayLike, indices_or_sections: Shape, axis: int = 0) -> list[Array]:
    return list(several(apply("array_split", ary, indices_or_sections, axis)))


def vsplit(ary: ArrayLike, indices_or_sections: Shape) -> list[Array]:
    return split(ary, indices_or_sections, 0)


def hsplit(ary: ArrayLike, indices_or_sections: Shape) -> list[Array]:
    return split(ary, indices_or_sections, 1 if ndim(ary) > 1 else 0)


def dsplit(ary: ArrayLike, indices_or_sections: Shape) -> list[Array]:
    return split(ary, indices_or_sections, 2)


def take(
    a: ArrayLike, indices: ArrayLike, axis: int | None = None, *, mode: str = "raise"
) -> Array:
    """Unlike `a[indices]`, this works for a plain array and traced indices."""
    return apply("take", a, indices, axis, mode)


def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: int | None = -1) -> Array:
    return apply("take_along_axis", arr, indices, axis)


def choose(a: ArrayLike, choices: Any, *, mode: str = "raise") -> Array:
    return apply("choose", a, rows(choices), mode)


def select(condlist: Any, choicelist: Any, default: ArrayLike = 0) -> Array:
    return apply("select", rows(condlist), rows(choicelist), default)


def piecewise(x: ArrayLike, condlist: Any, funclist: Sequence[Any], *args: Any, **kw: Any) -> Array:
    """Each function is applied to all of `x`, so it must work elementwise."""
    x = apply("asarray", x)
    is_list = isinstance(condlist, list | tuple) or ndim(condlist) > x.ndim
    conditions = list(condlist) if is_list else [condlist]
    pieces = [f(x, *args, **kw) if callable(f) else f for f in funclist]
    default = pieces.pop() if len(pieces) == len(conditions) + 1 else 0
    return apply("full_like", x, select(conditions[::-1], pieces[::-1], default))


def apply_along_axis(
    func1d: Callable[..., Any], axis: int, arr: ArrayLike, *args: Any, **kwargs: Any
) -> Array:
    """Maps `func1d` with `vmap`, so it is traced once."""

    def mapped(vector: Array) -> Array:
        return func1d(vector, *args, **kwargs)

    vectors = apply("moveaxis", arr, axis, -1)
    others, axis = vectors.ndim - 1, axis % vectors.ndim
    function: Callable[..., Any] = mapped
    for _ in range(others):
        function = tensure.vmap(function)
    results = apply("asarray", function(vectors))
    return apply(
        "moveaxis", results, range(others, results.ndim), range(axis, axis + results.ndim - others)
    )


def unravel_index(indices: ArrayLike, shape: Shape, order: str = "C") -> tuple[Array, ...]:
    demand_row_major(order)
    return several(apply("unravel_index", indices, shape))


def ravel_multi_index(
    multi_index: Any, dims: Shape, mode: str = "raise", order: str = "C"
) -> Array:
    demand_row_major(order)
    return apply("ravel_multi_index", rows(multi_index), dims, mode)


def _shaped_by_data(name: str) -> Callable[..., Any]:
    """NumPy's own function, for arrays whose elements are known."""

    def function(*args: Any, **options: Any) -> Any:
        args = tuple(map(settled, args))
        if is_traced([*args, *options.values()]):
            message = f"the shape of {name}'s result depends on the values of a traced array"
            raise fail("NOT_SPECIALIZABLE", message, "mask with tnp.where, or pick with tnp.take")
        return getattr(np, name)(*args, **options)

    return named(name, function)


argwhere = _shaped_by_data("argwhere")
compress = _shaped_by_data("compress")
extract = _shaped_by_data("extract")
flatnonzero = _shaped_by_data("flatnonzero")
nonzero = _shaped_by_data("nonzero")
unique = _shaped_by_data("unique")
unique_all = _shaped_by_data("unique_all")
unique_counts = _shaped_by_data("unique_counts")
unique_inverse = _shaped_by_data("unique_inverse")
unique_values = _shaped_by_data("unique_values")
