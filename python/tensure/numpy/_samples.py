"""Calculus on samples: differences, integrals, interpolation and filters."""

import math

from tensure._tracing import Tracer, apply
from tensure.numpy._arguments import Array, ArrayLike, Axes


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
