"""Python's operators and NumPy's protocols, for everything that stands for an array."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tensure import _dispatch
from tensure._native import apply

Operator = Callable[[Any, Any], Any]


def is_operand(x: object) -> bool:
    plain = (Operators, float, int, np.ndarray, np.generic, list, tuple, complex)
    return isinstance(x, plain) or hasattr(x, "__array__") or hasattr(x, "__dlpack__")


def _unary(name: str) -> Callable[[Any], Any]:
    return lambda self: apply(name, self)


def _binary(name: str) -> tuple[Operator, Operator]:
    """An operator, and its reflection."""
    return (
        lambda self, other: self._apply(name, self, other) if is_operand(other) else NotImplemented,
        lambda self, other: self._apply(name, other, self) if is_operand(other) else NotImplemented,
    )


class Operators:
    __slots__ = ()

    _apply = staticmethod(apply)

    __add__, __radd__ = _binary("add")
    __sub__, __rsub__ = _binary("subtract")
    __mul__, __rmul__ = _binary("multiply")
    __truediv__, __rtruediv__ = _binary("divide")
    __floordiv__, __rfloordiv__ = _binary("floor_divide")
    __mod__, __rmod__ = _binary("remainder")
    __divmod__, __rdivmod__ = _binary("divmod")
    __pow__, __rpow__ = _binary("power")
    __matmul__, __rmatmul__ = _binary("matmul")
    __and__, __rand__ = _binary("bitwise_and")
    __or__, __ror__ = _binary("bitwise_or")
    __xor__, __rxor__ = _binary("bitwise_xor")
    __lshift__, __rlshift__ = _binary("left_shift")
    __rshift__, __rrshift__ = _binary("right_shift")
    __lt__, __gt__ = _binary("less")
    __le__, __ge__ = _binary("less_equal")
    __eq__ = _binary("equal")[0]
    __ne__ = _binary("not_equal")[0]

    __neg__ = _unary("negative")
    __pos__ = _unary("positive")
    __abs__ = _unary("abs")
    __invert__ = _unary("invert")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        return _dispatch.call_ufunc(ufunc, method, inputs, keywords)

    def __array_function__(
        self, function: Any, types: Any, args: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any:
        return _dispatch.call_function(function, args, keywords)
