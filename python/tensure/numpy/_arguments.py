"""How arguments and results are spelled, where Python allows more than the library reads."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from tensure._dtypes import to_dtype
from tensure._tape import Var
from tensure._tracing import Dim, Tracer, fail

# Whether a result is traced depends on the caller, so no narrower type would be true.
Array: TypeAlias = Any
ArrayLike: TypeAlias = Any
DTypeLike: TypeAlias = Any
Size: TypeAlias = int | Dim
Shape: TypeAlias = Size | Sequence[Size]
Axes: TypeAlias = int | Sequence[int] | None

_Function = TypeVar("_Function", bound=Callable[..., Any])


def named(name: str, function: _Function) -> _Function:
    """Makes a generated function `tensure.numpy.name`, by which it also pickles."""
    function.__name__ = function.__qualname__ = name
    function.__module__, function.__doc__ = "tensure.numpy", f"As `numpy.{name}`."
    return function


def as_dtype(dtype: DTypeLike, device: str | None = None) -> np.dtype[Any] | None:
    if device not in (None, "cpu"):
        raise fail("UNSUPPORTED", f"there is no device {device!r}", 'use "cpu"')
    return None if dtype is None else to_dtype(dtype)


def rows(arrays: Any) -> Any:
    """A sequence of arrays as a list. One array stands for the sequence of its rows."""
    return arrays if isinstance(arrays, list | tuple) else list(arrays)


def several(results: Any) -> tuple[Array, ...]:
    """The results of a function that may have just one."""
    return results if isinstance(results, tuple) else (results,)


def is_traced(x: Any) -> bool:
    return isinstance(x, Tracer) or (isinstance(x, list | tuple) and any(map(is_traced, x)))


def settled(x: Any) -> Any:
    """`x`, or its elements if it is a mask or integers on a tape, which have no derivative."""
    return x.value if isinstance(x, Var) and x._node.kind != "f" else x


def demand_row_major(order: str | None) -> None:
    if order not in (None, "C", "K", "A"):
        raise fail("UNSUPPORTED", f"order={order!r} is not supported", "leave the order out")
