"""What a traced array holds, and how an update of it follows NumPy.

A program is pure, so an update replaces the node that its tracer holds. A view remembers how it was
derived from its base: it is derived anew once the base has changed, and an update of it becomes one
of the base. Where NumPy's behaviour would depend on a memory layout that a traced array does not
have, the array is spoiled: it can no longer be read, so that no answer differs from NumPy's.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

from tensure._errors import Error, fail
from tensure._native import Node, Subscriptable, apply

P = ParamSpec("P")
R = TypeVar("R")

COPY_IT = "update a copy(), or use the pure form x.at[i].set(v)"

# Replaced at each update of any array, so that until then no view needs to look at its base.
_epoch = object()


def _advance() -> None:
    global _epoch
    _epoch = object()


class Contents(Subscriptable):
    """The mutable part of a tracer."""

    __slots__ = ("_is_scalar", "_link", "_lock", "_node")

    def __init__(self, node: Node) -> None:
        self._node = node
        self._link: View | Spoiled | None = None
        # Why it may not be updated, as a phrase that names it.
        self._lock: str | None = None
        # Whether NumPy would give a scalar rather than an array, if it has no axes.
        self._is_scalar = True

    def _read(self) -> Node:
        """The node that holds the elements now."""
        array, epoch, behind = self, _epoch, []
        while isinstance(tie := array._link, View) and tie.epoch is not epoch:
            behind.append((array, tie))
            array = tie.base
        if isinstance(tie, Spoiled):
            raise tie.error(array._node)
        node = array._node
        for array, tie in reversed(behind):
            if node is tie.seen:
                node, tie.epoch = array._node, epoch
                continue
            if not tie.is_certain:
                raise UNCERTAIN.error(array._node)
            base = node
            node = tie.derive(type(tie.base)(base))._node.stored(array._node.scrambled)
            # A node of an inner function must not outlive it in an array of an outer one.
            if array._node.is_local:
                array._node, tie.seen, tie.epoch = node, base, epoch
        return node

    def _discard(self, value: Any) -> None:
        """Prepares to assign `value` to every element, after which lost ones no longer matter."""
        if isinstance(self._link, Spoiled) and self._link.is_curable:
            apply("ravel", value)  # Fails if the value is itself among what was lost.
            self._link = None

    def _root(self) -> "Contents":
        while isinstance(self._link, View):
            self = self._link.base
        return self

    def _why_read_only(self) -> str | None:
        array = self
        while array._lock is None and isinstance(array._link, View):
            array = array._link.base
        if array._lock is None and array._node.is_local:
            return None
        reason = array._lock or "an array of an enclosing function, which would not see the change"
        return f"it is {reason}" if array is self else f"it is a view of {reason}"

    def _write(self, value: "Contents") -> None:
        """Makes `value`, which has this array's type, its contents."""
        self._read()
        if reason := self._why_read_only():
            raise fail("READ_ONLY", f"cannot update this {self._node}: {reason}", COPY_IT)
        array = self
        while isinstance(tie := array._link, View) and tie.is_certain:
            array, value = tie.base, tie.embed(value)
        array._node, array._link = value._read().stored(array._node.scrambled), None
        if isinstance(tie, View):
            spoil(tie.base, UNCERTAIN)
        _advance()


@dataclass(slots=True)
class View:
    """Ties an array to the one whose elements it shares."""

    base: Any
    seen: Node
    derive: Callable[[Any], Contents]
    # False if NumPy might have made a copy instead.
    is_certain: bool = True
    # The index that it was derived by, if it was.
    index: tuple[Any, ...] | None = None
    # When it was last found to agree with its base.
    epoch: object = None

    def is_at(self, base: Contents, index: tuple[Any, ...]) -> bool:
        own = self.index
        return base is self.base and own is not None and [*map(id, own)] == [*map(id, index)]

    def embed(self, value: Contents) -> Any:
        """The base with `value` in the places of the view."""
        if self.index is not None:
            return apply("setitem", self.base, value, *self.index)
        # The view of an array of positions tells where each of its elements came from.
        shape, flat = self.base.shape, apply("ravel", self.base)
        positions = apply("reshape", apply("arange", 0, flat.size, 1), shape)
        return apply("reshape", apply("setitem", flat, value, self.derive(positions)), shape)


@dataclass(slots=True, frozen=True)
class Spoiled:
    """Why an array can no longer be read, and a way out."""

    reason: str
    help: str
    # Whether assigning every element makes it readable again.
    is_curable: bool = False

    def error(self, node: Node) -> Error:
        return fail("READ_ONLY", f"cannot read this {node}: {self.reason}", self.help)


UNCERTAIN = Spoiled(
    "whether an update reached it through a reshape depends on the memory layout",
    "copy() the array before reshaping it to get a view, or after to get a copy",
)


def spoil(array: Contents, why: Spoiled) -> None:
    """Refuses later reads of everything that shares elements with `array`."""
    array._root()._link = why
    _advance()


def link(result: Contents, view: View, scrambled: bool, lock: str | None = None) -> None:
    view.epoch = _epoch
    result._link, result._lock, result._is_scalar = view, lock, False
    if scrambled != result._node.scrambled:
        result._node = result._node.stored(scrambled)


def _viewing(function: Callable[P, R], *, reshapes: bool, lock: str | None) -> Callable[P, R]:
    @functools.wraps(function)
    def viewing(*args: P.args, **keywords: P.kwargs) -> R:
        results = function(*args, **keywords)
        base = next((x for x in (*args, *keywords.values()) if isinstance(x, Contents)), None)
        if base is None or results is base:
            return results

        def derive(part: int | None, x: Any) -> Any:
            again: Any = function
            views = again(
                *(x if arg is base else arg for arg in args),
                **{name: x if arg is base else arg for name, arg in keywords.items()},
            )
            return views if part is None else views[part]

        seen = base._read()
        parts = enumerate(results) if isinstance(results, list | tuple) else [(None, results)]
        for part, result in parts:
            if isinstance(result, Contents) and result is not base:
                is_certain = not (reshapes and seen.scrambled)
                tie = View(base, seen, functools.partial(derive, part), is_certain)
                link(result, tie, seen.scrambled or not reshapes, lock)
        return results

    return viewing


def view(function: Callable[P, R]) -> Callable[P, R]:
    """Marks a function whose results share the elements of its first traced argument."""
    return _viewing(function, reshapes=False, lock=None)


def reshaping_view(function: Callable[P, R]) -> Callable[P, R]:
    """As `view`, for a function that copies instead if the memory layout demands it."""
    return _viewing(function, reshapes=True, lock=None)


def read_only_view(function: Callable[P, R]) -> Callable[P, R]:
    """As `view`, for a function whose results cannot be updated."""
    return _viewing(function, reshapes=False, lock=f"the read-only result of {function.__name__}")


def allocates(function: Callable[P, R]) -> Callable[P, R]:
    """Marks a function that gives an array even without axes, which `+=` then updates in place."""

    @functools.wraps(function)
    def allocating(*args: P.args, **keywords: P.kwargs) -> R:
        result = function(*args, **keywords)
        if isinstance(result, Contents) and all(result is not arg for arg in args):
            result._is_scalar = False
        return result

    return allocating
