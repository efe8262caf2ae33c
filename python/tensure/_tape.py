"""Eager reverse mode: values are computed as they are recorded, so Python may branch on them."""

from typing import Any

import numpy as np

from tensure import _native, tree
from tensure._derivatives import stop_gradient
from tensure._errors import fail
from tensure._tracing import Tracer


class Var(Tracer):
    """An array that has a value now, and a place on a tape."""

    __slots__ = ()
    __module__ = "tensure"

    @property
    def value(self) -> np.ndarray[Any, Any]:
        """A copy of the elements, through which no derivative flows."""
        value = self._read().value()
        if value is None:
            message = f"this view of a {self._node} has changed, and is read while tracing"
            raise fail("NOT_SPECIALIZABLE", message, "read its value before the traced function")
        return value

    def _elements(self, use: str, help: str, *, is_explicit: bool = False) -> Any:
        if is_explicit or self._node.kind != "f":
            return self.value
        raise fail(
            "NOT_SPECIALIZABLE",
            f"cannot {use} a {self._node} on a tape: its derivative would be lost",
            "compute with tensure.numpy, assign into tnp.zeros_like(var), or read var.value",
        )

    def __repr__(self) -> str:
        return f"Var({np.array2string(self.value, prefix='Var(')}, {self._node})"


class Tape:
    """Records what is computed from its variables, for one backward pass."""

    __module__ = "tensure"

    def __init__(self) -> None:
        self._tape = _native.Tape()

    def var(self, value: Any) -> Any:
        """A `Var` that holds a copy of `value`; for a tree of values, a tree of them."""
        return tree.map(self._variable, value)

    def _variable(self, value: Any) -> Var:
        variable: Var = self._tape.var(value)
        variable._lock = "an input of its tape, which is read-only"
        return variable

    def backward(self, output: Var) -> None:
        """Differentiates the scalar `output`, and ends the recording."""
        self._tape.backward(output)

    def grad(self, variable: Any) -> Any:
        """After `backward`, the gradient in a `Var`, or in each of a tree of them."""
        return tree.map(self._tape.grad, variable)

    def stop_grad(self, value: Any) -> Any:
        """The same value, through which no derivative flows."""
        return stop_gradient(value)
