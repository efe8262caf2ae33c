"""Derivatives of code that overwrites its buffers."""

import enum
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tensure import _native
from tensure._calls import Chosen, Function, Leaves, demand_functions, leaves_like
from tensure._errors import fail
from tensure._foreign import coerce
from tensure._native import flatten
from tensure._tracing import Tracer


class Mode(enum.Enum):
    Forward = enum.auto()
    Reverse = enum.auto()


Forward, Reverse = Mode.Forward, Mode.Reverse


@dataclass(frozen=True, eq=False)
class Const:
    """An argument of `autodiff` that has no derivative. It may be anything."""

    __module__ = "tensure"

    value: Any


@dataclass(frozen=True, eq=False)
class Duplicated:
    """An array argument of `autodiff`, and the array of the same type that holds its derivative."""

    __module__ = "tensure"

    value: Any
    shadow: Any


def _is_buffer(leaf: Any) -> bool:
    return isinstance(leaf, np.ndarray | Tracer) or hasattr(leaf, "__dlpack__")


def _buffer(leaf: Any) -> np.ndarray[Any, Any]:
    if isinstance(leaf, Tracer):
        message = f"autodiff writes to memory, which a traced {leaf._node} does not have"
        raise fail("NOT_SPECIALIZABLE", message, "use jvp or vjp inside a traced function")
    if not _is_buffer(leaf):
        message = f"Duplicated needs arrays to write to, not a {type(leaf).__name__}"
        raise fail("INVALID_ARGUMENT", message, "put a number in an array: np.array(x)")
    buffer: np.ndarray[Any, Any] = coerce(leaf)
    return buffer


def _shadows(argument: Any) -> Leaves:
    """For each leaf of the argument, its shadow or `None`."""
    if not isinstance(argument, Const | Duplicated):
        message = f"autodiff does not know whether to differentiate in a {type(argument).__name__}"
        raise fail("INVALID_ARGUMENT", message, "wrap each argument in Const or Duplicated")
    leaves, structure = flatten(argument.value)
    if isinstance(argument, Const):
        return [None] * len(leaves)
    return [_buffer(leaf) for leaf in leaves_like(argument.shadow, structure, "a shadow")]


def autodiff(mode: Mode, f: Function, *args: Const | Duplicated) -> Any:
    """Runs `f`, which may overwrite its arrays and returns a scalar or `None`, with its derivative.

    `Forward`: a shadow holds the tangent of its buffer, before and after, and the call returns
    `(result, tangent)`. `Reverse`: a shadow enters as the cotangent of its buffer's final contents
    and leaves as that of its initial contents, and the call returns the result, seeded with 1.
    """
    if not isinstance(mode, Mode):
        raise fail("INVALID_ARGUMENT", f"{mode!r} is not a mode", "choose Forward or Reverse")
    demand_functions(f)
    shadows = [shadow for argument in args for shadow in _shadows(argument)]
    leaves, arguments = flatten([argument.value for argument in args])
    positions = [i for i, leaf in enumerate(leaves) if shadows[i] is not None or _is_buffer(leaf)]
    pairs = [(_buffer(leaves[position]), shadows[position]) for position in positions]

    def bind(distinct: list[int]) -> Callable[[Leaves], tuple[Leaves, Leaves]]:
        def run(tracers: Leaves) -> tuple[Leaves, Leaves]:
            buffers = [tracers[position] for position in distinct]
            for tracer, (array, _) in zip(buffers, pairs, strict=True):
                tracer._node = tracer._node.stored(not array.flags.c_contiguous)
                tracer._is_scalar = False
            result = f(*arguments.unflatten(Chosen(leaves, positions, "").replaced(buffers)))
            if isinstance(result, tuple | list | dict):
                message = f"autodiff needs a scalar result or None, but got {flatten(result)[1]}"
                raise fail("NOT_SCALAR", message, "write other results into Duplicated buffers")
            return tracers, [] if result is None else [result]

        return run

    result, tangent = _native.autodiff(bind, pairs, mode is Reverse)
    return result if mode is Reverse else (result, tangent)
