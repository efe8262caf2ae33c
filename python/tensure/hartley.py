"""The discrete Hartley transform: Re F - Im F, where F is the n-dimensional Fourier transform.

It is real, linear, symmetric, and its own inverse up to a scale. `axes` are the transformed axes,
by default all; the others are independent samples.
"""

import numbers
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from tensure import _native
from tensure._calls import integers
from tensure._errors import fail
from tensure._jit import Jitted
from tensure._tracing import Tracer, apply, describe, is_tracing
from tensure._updates import store
from tensure.numpy._arguments import as_dtype

__all__ = ["Plan", "convolve", "fht", "ifht", "plan"]

_Axes = int | Iterable[int] | None

# A plain array finds its compiled transform by signature, which is quicker than staging the op.
_compiled = Jitted(lambda name, axes, x: apply(name, x, axes), static_argnums=(0, 1))


def _read_axes(axes: _Axes) -> tuple[int, ...] | None:
    return None if axes is None else integers(axes, "axes")


def _read_factor(factor: Any) -> float:
    if isinstance(factor, np.ndarray) and factor.ndim == 0:
        factor = factor[()]
    if not isinstance(factor, numbers.Real):
        message = f"a plan is a constant, so only a number can scale it, not {factor!r}"
        raise fail("INVALID_ARGUMENT", message, "multiply the plan's result instead")
    return float(factor)


def _transform(name: str, x: Any, axes: _Axes) -> Any:
    if type(x) is np.ndarray and not is_tracing():
        return _compiled(name, _read_axes(axes), x)
    return apply(name, x, _read_axes(axes))


def fht(x: Any, axes: _Axes = None) -> Any:
    """The Hartley transform of `x`, unscaled."""
    return _transform("fht", x, axes)


def ifht(x: Any, axes: _Axes = None) -> Any:
    """The inverse of `fht`: the same transform, divided by the transformed size."""
    return _transform("ifht", x, axes)


def convolve(x: Any, kernel: Any, axes: _Axes = None) -> Any:
    """The circular convolution of `x` with any real `kernel`."""
    return apply("hartley_convolve", x, kernel, _read_axes(axes))


class Plan(_native.Static):
    """A scaled Hartley transform for arrays of one shape and dtype; see `plan`.

    A plan is a constant: it may be closed over, or passed to any transformed function.
    """

    # Lets a NumPy scalar scale a plan, rather than treat it as an element.
    __array_ufunc__ = None

    def __init__(
        self, core: _native.Plan, shape: tuple[int, ...], dtype: np.dtype[Any], inplace: bool
    ) -> None:
        self._core, self._compiled = core, Jitted(lambda x: core(x))
        self.shape, self.dtype, self.inplace = shape, dtype, inplace
        self.axes: tuple[int, ...] = tuple(core.axes)
        self.scale: float = core.scale
        self._inverse: Self | None = None

    def __call__(self, x: Any, out: Any = None) -> Any:
        """Transforms `x`: into `out` if given, and else into `x` if the plan is in place."""
        is_plain = type(x) is np.ndarray and not is_tracing()
        result = self._compiled(x) if is_plain else self._core(x)
        if out is None and not self.inplace:
            return result
        return self._deliver(result, x if out is None else out)

    def _deliver(self, result: Any, out: Any) -> Any:
        if not isinstance(out, np.ndarray | Tracer):
            message = f"a plan cannot write into a {type(out).__name__}"
            raise fail("INVALID_ARGUMENT", message, "pass a NumPy array")
        if out.shape != self.shape or out.dtype.type is not self.dtype.type:
            code = "DTYPE" if out.shape == self.shape else "SHAPE_MISMATCH"
            message = f"this plan gives {describe(result)}, but is to write into {describe(out)}"
            raise fail(code, message, "give out the plan's shape and dtype")
        if isinstance(out, Tracer) or isinstance(result, Tracer):
            return store(out, result)
        if not out.flags.writeable:
            raise fail("READ_ONLY", "a plan cannot write into a read-only array", "pass a copy")
        out[...] = result
        return out

    def __matmul__(self, x: Any) -> Any:
        return self(x)

    def _with(self, core: _native.Plan) -> Self:
        return type(self)(core, self.shape, self.dtype, self.inplace)

    @property
    def inverse(self) -> Self:
        """The plan that undoes this one, its scale included."""
        if self._inverse is None:
            self._inverse = self._with(self._core.inverse())
        return self._inverse

    def __mul__(self, factor: Any) -> Self:
        return self._with(self._core.scaled(_read_factor(factor)))

    __rmul__ = __mul__

    def __truediv__(self, divisor: Any) -> Self:
        if (number := _read_factor(divisor)) == 0:
            raise fail("INVALID_ARGUMENT", "a plan cannot be divided by 0")
        return self * (1 / number)

    def __neg__(self) -> Self:
        return self * -1

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.scale, self.shape, self.dtype, self.axes, self.inplace)

    def _key(self) -> tuple[Any, ...]:
        return self.shape, self.dtype, self.axes, self.inplace, self.scale.hex()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Plan) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        call = f"plan({self.shape}, {self.dtype}, axes={self.axes}, inplace={self.inplace})"
        return call if self.scale == 1 else f"{self.scale} * {call}"


def plan(shape: int | Iterable[int], dtype: Any, axes: _Axes = None, inplace: bool = False) -> Plan:
    """The transform of `float32` or `float64` arrays of `shape`, which may have any sizes.

    For a plan `p`, `p(x)` and `p @ x` transform `x`, and `p(x, out=y)` does so into `y`.
    `p.inverse` and `2.0 * p` are plans too. An `inplace` plan overwrites its argument.
    """
    sizes, dtype = integers(shape, "shape"), np.dtype(as_dtype(dtype))
    if not all(0 <= size < 2**62 for size in sizes):
        raise fail("INVALID_ARGUMENT", f"{sizes} is not a shape")
    return Plan(_native.Plan(sizes, dtype, _read_axes(axes)), sizes, dtype, bool(inplace))


def _restore(scale: float, *arguments: Any) -> Plan:
    return plan(*arguments) * scale
