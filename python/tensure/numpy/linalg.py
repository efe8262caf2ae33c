"""`numpy.linalg` on stacks of matrices. A matrix that cannot be factored gives NaN."""

from collections.abc import Sequence
from typing import NamedTuple

from tensure._tracing import apply
from tensure.numpy import _algebra, _manipulation
from tensure.numpy._algebra import outer, tensordot, vecdot
from tensure.numpy._arguments import Array, ArrayLike, Axes, DTypeLike, rows
from tensure.numpy._elementwise import matmul
from tensure.numpy._manipulation import matrix_transpose

__all__ = [
    "SlogdetResult",
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "inv",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_transpose",
    "multi_dot",
    "norm",
    "outer",
    "slogdet",
    "solve",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def cholesky(a: ArrayLike, /, *, upper: bool = False) -> Array:
    """Reads only the lower triangle of `a`, or the upper one if `upper`."""
    return apply("cholesky", a, upper)


def solve(a: ArrayLike, b: ArrayLike) -> Array:
    return apply("solve", a, b)


def inv(a: ArrayLike) -> Array:
    return apply("inv", a)


def det(a: ArrayLike) -> Array:
    return apply("det", a)


def slogdet(a: ArrayLike) -> SlogdetResult:
    return SlogdetResult(*apply("slogdet", a))


def matrix_power(a: ArrayLike, n: int) -> Array:
    return apply("matrix_power", a, n)


def multi_dot(arrays: Sequence[ArrayLike]) -> Array:
    return apply("multi_dot", rows(arrays))


def norm(
    x: ArrayLike, ord: float | str | None = None, axis: Axes = None, keepdims: bool = False
) -> Array:
    """Any vector norm, and the matrix norms that need no singular values."""
    return apply("norm", x, ord, axis, keepdims)


def vector_norm(
    x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> Array:
    return apply("vector_norm", x, ord, axis, keepdims)


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: float | str = "fro") -> Array:
    return apply("matrix_norm", x, ord, keepdims)


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    return _algebra.cross(x1, x2, axis=axis)


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Array:
    return _manipulation.diagonal(x, offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike = None) -> Array:
    return _algebra.trace(x, offset, -2, -1, dtype)
