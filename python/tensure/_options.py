"""Options, paths and sizes as users give them, checked for their Python types."""

import numbers
import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from tensure import _native
from tensure._errors import Error, fail

Path: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = Path | Iterable[Path]

_DEFAULTS: dict[str, Any] = {
    "math": "reorder",
    "tolerance": None,
    "laws": (),
    "measure": False,
    "backend": "native",
    "device": None,
    "debug_nans": False,
}


def _must_be(name: str, kind: str, value: object) -> Error:
    return fail("INVALID_ARGUMENT", f"{name} must be {kind}, not {value!r:.80}")


def read_strings(given: Any, name: str, kind: str = "a list of paths") -> list[str]:
    """One string or path, or several."""
    is_many = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    try:
        return [os.fsdecode(each) for each in (given if is_many else [given])]
    except TypeError:
        raise _must_be(name, kind, given) from None


def read_laws(laws: Any) -> list[str]:
    return read_strings(laws, "laws")


def read_path(path: Any) -> str:
    try:
        return os.fsdecode(path)
    except TypeError:
        raise _must_be("path", "a string or a Path", path) from None


def read_options(given: dict[str, Any], *, fuse: bool = False) -> _native.Options:
    """Also settles `given["laws"]` as a list, since an iterator cannot be read again."""
    for name in given:
        if name not in _DEFAULTS:
            names = ", ".join(_DEFAULTS)
            raise fail("INVALID_ARGUMENT", f"there is no option {name}", f"choose from {names}")
    if "laws" in given:
        given["laws"] = read_laws(given["laws"])
    math, tolerance, laws, measure, backend, device, debug_nans = (_DEFAULTS | given).values()
    if isinstance(tolerance, bool) or not isinstance(tolerance, numbers.Real | None):
        raise _must_be("tolerance", "a number or None", tolerance)
    for name, flag in (("measure", measure), ("debug_nans", debug_nans)):
        if not isinstance(flag, bool | np.bool_):
            raise _must_be(name, "True or False", flag)
    flags = (bool(measure), bool(debug_nans))
    error = None if tolerance is None else float(tolerance)
    place = (str(backend), "cpu" if device is None else str(device))
    return _native.Options(str(math), place, fuse, error, laws, flags)


def read_sizes(sizes: Mapping[str, Any] | None) -> list[tuple[str, int]]:
    if not isinstance(sizes, Mapping | None):
        raise _must_be("sizes", 'a dict such as {"n": 1000}', sizes)
    for name, size in (sizes or {}).items():
        if not (isinstance(size, numbers.Integral) and 1 <= int(size) < 2**63):
            raise _must_be(f"size {name}", "an integer of at least 1", size)
    return [(str(name), int(size)) for name, size in (sizes or {}).items()]
