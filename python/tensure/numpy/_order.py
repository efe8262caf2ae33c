"""Sorting and searching."""

from collections.abc import Sequence
from typing import Any

from tensure._tracing import apply
from tensure.numpy._arguments import Array, ArrayLike, Size, rows


def sort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Array:
    """Always stable, whatever the `kind`. NaN counts as the greatest value."""
    return apply("sort", a, axis, descending)


def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Array:
    """Always stable, whatever the `kind`. NaN counts as the greatest value."""
    return apply("argsort", a, axis, descending)


def partition(a: ArrayLike, kth: int | Sequence[int], axis: int | None = -1) -> Array:
    """A full sort, which partitions at every `kth`."""
    return apply("sort", a, axis)


def argpartition(a: ArrayLike, kth: int | Sequence[int], axis: int | None = -1) -> Array:
    """A full sort, which partitions at every `kth`."""
    return apply("argsort", a, axis)


def top_k(a: ArrayLike, k: Size, /, *, axis: int = -1) -> tuple[Array, Array]:
    """The `k` greatest elements along `axis`, greatest first, and their positions."""
    values, positions = apply("top_k", a, k, axis)
    return values, positions


def lexsort(keys: Any) -> Array:
    return apply("lexsort", rows(keys))


def searchsorted(a: ArrayLike, v: ArrayLike, side: str = "left", sorter: ArrayLike = None) -> Array:
    return apply("searchsorted", a if sorter is None else apply("take", a, sorter), v, side)


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Array:
    return apply("digitize", x, bins, right)


def isin(element: ArrayLike, test_elements: ArrayLike, *, invert: bool = False) -> Array:
    return apply("isin", element, test_elements, invert)
