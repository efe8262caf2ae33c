"""Products of arrays, and calculus on samples."""

import math
import string
from collections.abc import Sequence
from typing import Any

from tensure._tracing import Tracer, apply, fail, view
from tensure.numpy._arguments import Array, ArrayLike, Axes, DTypeLike, as_dtype
from tensure.numpy._creation import ndim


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


def tensordot(a: ArrayLike, b: ArrayLike, axes: int | Sequence[Axes] = 2) -> Array:
    left, right = axes if isinstance(axes, Sequence) else (range(-axes, 0), range(axes))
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


def diff(
    a: ArrayLike, n: int = 1, axis: int = -1, prepend: ArrayLike = None, append: ArrayLike = None
) -> Array:
    differences = apply("diff", a, n, axis, prepend, append)
    # As in NumPy, no differences are the array itself, so an update of either reaches both.
    return a if n == 0 and isinstance(a, Tracer) else differences


def ediff1d(ary: ArrayLike, to_end: ArrayLike = None, to_begin: ArrayLike = None) -> Array:
    parts = (to_begin, diff(apply("ravel", ary)), to_end)
    return apply("concatenate", [part for part in parts if part is not None], None)


def gradient(f: ArrayLike, *varargs: ArrayLike, axis: Axes = None, edge_order: int = 1) -> Array:
    return apply("gradient", f, varargs, axis, edge_order)


def trapezoid(y: ArrayLike, x: ArrayLike = None, dx: ArrayLike = 1.0, axis: int = -1) -> Array:
    return apply("trapezoid", y, x, dx, axis)


def unwrap(
    p: ArrayLike, discont: float | None = None, axis: int = -1, *, period: float = math.tau
) -> Array:
    return apply("unwrap", p, discont, axis, period)


def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike = None,
    right: ArrayLike = None,
    period: ArrayLike = None,
) -> Array:
    return apply("interp", x, xp, fp, left, right, period)


def polyval(p: ArrayLike, x: ArrayLike) -> Array:
    return apply("polyval", p, x)


def convolve(a: ArrayLike, v: ArrayLike, mode: str = "full") -> Array:
    return apply("convolve", a, v, mode)


def correlate(a: ArrayLike, v: ArrayLike, mode: str = "valid") -> Array:
    return apply("correlate", a, v, mode)
