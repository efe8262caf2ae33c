"""Dtypes by name. NumPy knows those of `ml_dtypes` only after its import, which is slow."""

import importlib
from typing import Any

import numpy as np

from tensure._errors import fail


def to_dtype(dtype: Any) -> np.dtype[Any]:
    if isinstance(dtype, str) and dtype.startswith(("bfloat16", "float8_", "int4")):
        importlib.import_module("ml_dtypes")
    try:
        found: np.dtype[Any] = np.dtype(dtype)
    except TypeError as error:
        raise fail("DTYPE", f"{dtype!r} is not a dtype", "use one such as tnp.float32") from error
    return found
