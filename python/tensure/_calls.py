"""What all transforms share: a function on trees, as the compiler's function on lists of leaves."""

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeGuard, TypeVar

import numpy as np

from tensure._contents import Contents
from tensure._errors import fail
from tensure._native import Structure, flatten

Function = Callable[..., Any]
Leaves = list[Any]
W = TypeVar("W", bound=Function)


def demand_functions(*functions: Any) -> None:
    for f in functions:
        if not callable(f):
            raise fail("INVALID_ARGUMENT", f"expected a function, but found a {type(f).__name__}")


def wraps(f: Function) -> Callable[[W], W]:
    """Gives a transformed function the name, documentation and signature of `f`."""
    demand_functions(f)

    def decorate(wrapper: W) -> W:
        functools.update_wrapper(wrapper, f, updated=())
        return wrapper

    return decorate


def name_of(f: Function) -> str:
    return getattr(f, "__qualname__", None) or repr(f)


def read_only(tracers: Leaves, originals: Iterable[Any] = ()) -> Leaves:
    """Locks the arguments of a traced function, since its caller would not see an update.

    One that stands for a scalar among the `originals` is still rebound by `+=`.
    """
    for tracer in tracers:
        if isinstance(tracer, Contents):
            tracer._lock = "an argument of a transformed function, which is read-only"
    for tracer, original in zip(tracers, originals, strict=False):
        if isinstance(original, Contents):
            tracer._is_scalar = original._is_scalar
        elif isinstance(original, np.ndarray) and isinstance(tracer, Contents):
            tracer._is_scalar = False
    return tracers


class Flat:
    """`f`, from the leaves of its `arguments` to those of its result.

    Once it has been called, `results` is the structure of that result.
    """

    results: Structure

    def __init__(self, f: Function, arguments: Structure, originals: Iterable[Any] = ()) -> None:
        self._f, self._arguments, self._originals = f, arguments, originals

    def __call__(self, tracers: Leaves) -> Leaves:
        args = self._arguments.unflatten(read_only(tracers, self._originals))
        leaves, self.results = flatten(self._f(*args))
        return leaves


def with_keywords(f: Function) -> Function:
    """`f`, for arguments that were flattened as `(args, keywords)`."""
    return lambda args, keywords: f(*args, **keywords)


def is_several(given: Any) -> TypeGuard[Iterable[Any]]:
    """Whether something that may be one integer is a sequence, or an array with an axis."""
    return isinstance(given, Iterable) and getattr(given, "ndim", 1) > 0


def integers(given: Any, name: str) -> tuple[int, ...]:
    """One integer, or several."""
    try:
        return tuple(map(operator.index, given if is_several(given) else [given]))
    except TypeError:
        message = f"{name} must be an integer or a sequence of integers, not {given!r}"
        raise fail("INVALID_ARGUMENT", message) from None


class Chosen:
    """Some of a call's positional arguments, set apart from the rest."""

    def __init__(self, args: Sequence[Any], numbers: Sequence[int], name: str) -> None:
        count = len(args)
        if any(not -count <= number < count for number in numbers):
            message = f"{name} is {numbers}, but the call has {count} positional arguments"
            raise fail("INVALID_ARGUMENT", message, "pass those arguments by position")
        self._args, self.positions = args, [number % count for number in numbers]
        if len(set(self.positions)) < len(numbers):
            raise fail("INVALID_ARGUMENT", f"{name} is {numbers}, which names an argument twice")
        self.values = tuple(args[position] for position in self.positions)

    def others(self) -> "Chosen":
        rest = [position for position in range(len(self._args)) if position not in self.positions]
        return Chosen(self._args, rest, "the rest")

    def replaced(self, values: Iterable[Any]) -> list[Any]:
        """All the arguments, with `values` in place of the chosen ones."""
        args = list(self._args)
        for position, value in zip(self.positions, values, strict=True):
            args[position] = value
        return args


def pair(result: Any, what: str) -> tuple[Any, Any]:
    """The two parts of a result; `what` says who must return which."""
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise fail("INVALID_ARGUMENT", f"{what}, but it returned {flatten(result)[1]}")
    return result[0], result[1]


def leaves_like(tree: Any, expected: Structure, what: str) -> Leaves:
    """The leaves of `tree`, which must have the `expected` structure; `what` names it."""
    leaves, found = flatten(tree)
    if found != expected:
        message = f"{what} is shaped as {found}, but must be shaped as {expected}"
        raise fail("INVALID_ARGUMENT", message, "use the same containers, with the same keys")
    return leaves


def spread(prefix: Any, tree: Any, what: str) -> Leaves:
    """For each leaf of `tree`, the leaf of `prefix` above it, which may be `None`."""
    labels, shape = flatten(prefix, lambda x: x is None)
    try:
        subtrees = shape.flatten_up_to(tree)
    except ValueError:
        message = f"{what} is shaped as {shape}, which does not fit {flatten(tree)[1]}"
        raise fail("INVALID_ARGUMENT", message) from None
    pairs = zip(labels, subtrees, strict=True)
    return [label for label, subtree in pairs for _ in flatten(subtree)[0]]
