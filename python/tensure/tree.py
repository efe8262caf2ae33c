"""Nested tuples, lists, dicts, named tuples, dataclasses and `None`, with anything else as leaves.

A dict's entries are visited in the order of their sorted keys. `is_leaf` can stop the descent.
"""

from collections.abc import Callable, Iterable
from typing import Any

from tensure import _native
from tensure._native import Structure

__all__ = ["Structure", "flatten", "leaves", "map", "structure", "unflatten"]

_IsLeaf = Callable[[Any], bool] | None


def flatten(tree: Any, is_leaf: _IsLeaf = None) -> tuple[list[Any], Structure]:
    """The leaves of `tree`, and the structure that puts them together again."""
    return _native.flatten(tree, is_leaf)


def unflatten(treedef: Structure, leaves: Iterable[Any]) -> Any:
    """The tree with this structure and these leaves."""
    return treedef.unflatten(leaves)


def leaves(tree: Any, is_leaf: _IsLeaf = None) -> list[Any]:
    """The leaves of `tree`."""
    return flatten(tree, is_leaf)[0]


def structure(tree: Any, is_leaf: _IsLeaf = None) -> Structure:
    """The shape of `tree`, without its leaves."""
    return flatten(tree, is_leaf)[1]


def map(f: Callable[..., Any], tree: Any, *rest: Any, is_leaf: _IsLeaf = None) -> Any:
    """The tree of `f` of each leaf of `tree`, and of what stands in its place in the `rest`."""
    first, shape = flatten(tree, is_leaf)
    others = [shape.flatten_up_to(other) for other in rest]
    return shape.unflatten(f(*args) for args in zip(first, *others, strict=True))
