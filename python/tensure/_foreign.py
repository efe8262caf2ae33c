"""Arguments that are neither plain NumPy arrays nor plain Python numbers."""

import numbers
from typing import Any

import numpy as np

from tensure._errors import fail


def coerce(value: Any) -> Any:
    """`value` as an array or a number, sharing its memory where it can."""
    name = type(value).__name__
    if isinstance(value, np.ndarray):
        if hasattr(value, "mask") and hasattr(value, "filled"):
            raise fail("UNSUPPORTED", f"a {name} would lose its mask", "pass its filled() array")
        return np.asarray(value)
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    if isinstance(value, numbers.Number):
        raise fail("DTYPE", f"a {name} is not supported", "use floats, integers or bools")
    if isinstance(value, list | tuple | range):
        return np.asarray(value)
    # DLPack comes first, but NumPy reads neither a narrow float nor another device through it.
    readers = [np.from_dlpack] * hasattr(value, "__dlpack__")
    protocols = ("__array__", "__array_interface__", "__array_struct__")
    readers += [np.asarray] * any(hasattr(value, protocol) for protocol in protocols)
    cause = None
    for read in readers if not isinstance(value, type) else ():
        try:
            return read(value)
        except (BufferError, RuntimeError, TypeError, ValueError) as error:
            cause = error
    if cause is not None:
        message = f"cannot read this {name}: {cause}"
        raise fail("DTYPE", message, "convert it to a NumPy array") from cause
    raise fail(
        "DTYPE",
        f"a {name} is not an array, a number or a container of them",
        "close over it, or name the argument in jit's static_argnums",
    )
