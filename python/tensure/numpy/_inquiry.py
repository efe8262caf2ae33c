"""Questions about the shape and the dtype of an array, which never need its elements."""

import math
from typing import Any

import numpy as np

from tensure._calls import integers
from tensure._dtypes import to_dtype
from tensure._tracing import Dim, Tracer
from tensure.numpy._arguments import ArrayLike, Axes, DTypeLike, is_traced
from tensure.numpy._creation import asarray


def shape(a: ArrayLike) -> tuple[Any, ...]:
    return tuple(a.shape if hasattr(a, "shape") else asarray(a).shape)


def ndim(a: ArrayLike) -> int:
    return len(shape(a))


def size(a: ArrayLike, axis: Axes = None) -> Any:
    sizes = shape(a)
    return math.prod(sizes if axis is None else (sizes[each] for each in integers(axis, "axis")))


def _typed(x: Any) -> Any:
    """What stands for `x` in NumPy's questions about types."""
    if isinstance(x, str):
        return to_dtype(x)
    if not isinstance(x, Tracer):
        return 0 if isinstance(x, Dim) else x
    return x.dtype.type(0).item() if x._weak else x.dtype


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:
    return np.result_type(*map(_typed, arrays_and_dtypes))


def can_cast(from_: Any, to: DTypeLike, casting: Any = "safe") -> bool:
    return np.can_cast(
        from_.dtype if isinstance(from_, Tracer) else _typed(from_), _typed(to), casting
    )


def iscomplexobj(x: Any) -> bool:
    return not is_traced(x) and np.iscomplexobj(x)


def isrealobj(x: Any) -> bool:
    return not iscomplexobj(x)
