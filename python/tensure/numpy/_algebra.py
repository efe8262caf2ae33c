"""Products of arrays."""

import string
from collections.abc import Sequence
from typing import Any

from tensure._calls import is_several
from tensure._tracing import apply, fail, view
from tensure.numpy._arguments import Array, ArrayLike, DTypeLike, as_dtype
from tensure.numpy._inquiry import ndim


def dot(a: ArrayLike, b: ArrayLike) -> Array:
    return apply("dot", a, b)


def vdot(a: ArrayLike, b: ArrayLike, /) -> Array:
    return apply("vdot", a, b)


def inner(a: ArrayLike, b: ArrayLike, /) -> Array:
    return apply("inner", a, b)


def outer(a: ArrayLike, b: ArrayLike) -> Array:
    return apply("outer", a, b)


def kron(a: ArrayLike, b: ArrayLike) -> Array:
    return apply("kron", a, b)


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    return apply("vecdot", x1, x2, axis)


def tensordot(a: ArrayLike, b: ArrayLike, axes: Any = 2) -> Array:
    left, right = axes if is_several(axes) else (range(-axes, 0), range(axes))
    return apply("tensordot", a, b, left, right)


def cross(
    a: ArrayLike,
    b: ArrayLike,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> Array:
    return apply("cross", a, b, *((axisa, axisb, axisc) if axis is None else [axis] * 3))


def trace(
    a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike = None
) -> Array:
    return apply("trace", a, offset, axis1, axis2, as_dtype(dtype))


def _letters(labels: Sequence[Any]) -> str:
    letters = dict(enumerate(string.ascii_uppercase + string.ascii_lowercase)) | {...: "..."}
    if not all(label in letters for label in labels):
        raise fail("INVALID_ARGUMENT", f"the subscripts {labels} must be 0 to 51, or an ellipsis")
    return "".join(letters[label] for label in labels)


@view
def _rearrange(x: ArrayLike, subscripts: str) -> Array:
    return apply("einsum", subscripts, x)


def einsum(*operands: Any, dtype: DTypeLike = None, optimize: Any = None) -> Array:
    """Takes subscripts as one string or as a list after each operand. The order of the products
    is always chosen by their cost, whatever `optimize` says."""
    if operands and isinstance(operands[0], str):
        subscripts, arrays = operands[0], operands[1:]
    else:
        arrays, subscripts = operands[:-1:2], ",".join(map(_letters, operands[1::2]))
        subscripts += "->" + _letters(operands[-1]) if len(operands) % 2 else ""
    if dtype is not None:
        arrays = tuple(apply("astype", a, as_dtype(dtype)) for a in arrays)
    result = apply("einsum", subscripts, *arrays)
    if len(arrays) == 1:
        labels = [letter for letter in subscripts.partition("->")[0] if letter.isalpha()]
        if 0 < result.ndim == ndim(arrays[0]) - len(labels) + len(set(labels)):
            return _rearrange(arrays[0], subscripts)
    return result
