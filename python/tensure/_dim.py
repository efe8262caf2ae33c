"""Symbolic sizes."""

from typing import Any, NoReturn

import numpy as np

from tensure import _native
from tensure._errors import fail
from tensure._operators import Operators


def _is_size(x: object) -> bool:
    return isinstance(x, Dim | np.integer) or (isinstance(x, int) and abs(x) < 2**62)


class Dim(Operators):
    """A size that is known only when the program is called.

    With integers and other sizes, `+ - * // %` give a size. With anything else it is a weak
    integer. A comparison gives a `bool` if one answer holds for all sizes, and else a traced value.
    """

    __slots__ = ("_size",)
    __module__ = "tensure"

    def __init__(self, size: _native.Size) -> None:
        self._size = size

    @staticmethod
    def _apply(name: str, *args: Any) -> Any:
        size = _native.combine_sizes(name, *args) if all(map(_is_size, args)) else None
        return _native.apply(name, *args) if size is None else size

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        if method == "__call__" and len(inputs) == 2 and not keywords:
            are_sizes = all(map(_is_size, inputs))
            if are_sizes and (size := _native.combine_sizes(ufunc.__name__, *inputs)) is not None:
                return size
        return super().__array_ufunc__(ufunc, method, *inputs, **keywords)

    def __neg__(self) -> Any:
        return 0 - self

    def __pos__(self) -> Any:
        return self

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __index__(self) -> NoReturn:
        raise fail(
            "NOT_SPECIALIZABLE",
            f"the size {self} is symbolic, so it has no value while tracing",
            "compute with tensure.numpy, loop with fori_loop or scan, or trace with a fixed size",
        )

    __int__ = __float__ = __index__

    def __hash__(self) -> int:
        return hash(self._size)

    def __repr__(self) -> str:
        return str(self._size)
