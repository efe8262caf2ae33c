"""Embeddings, and bags of them."""

from typing import Any

import numpy as np

from tensure._errors import fail
from tensure._torch.aten.indexing import scatter, take
from tensure._torch.aten.table import cast, fixed, pulled_back, rule
from tensure._tracing import apply


@rule("embedding")
def embedding(table: Any, index: Any, padding: Any, by_frequency: bool) -> Any:
    """The padding row has no gradient, and `by_frequency` divides a row's by its count."""
    rows = take(table, index, 0)
    if by_frequency:
        counts = apply("at_add", apply("broadcast_to", 0, table.shape[:1]), 1, index)
        share = 1 / cast(apply("getitem", counts, index, None), rows.dtype)
        rows = fixed(rows) + (rows - fixed(rows)) * share
    if isinstance(padding, int) and padding < 0:
        return rows
    return apply("where", apply("expand_dims", index == padding, -1), fixed(rows), rows)


class _Bags:
    """Which bag each index belongs to. A padding index goes to one more bag, which is dropped."""

    def __init__(self, index: Any, offsets: Any, count: Any, padding: int) -> None:
        own = apply("searchsorted", offsets, apply("arange", index.shape[0]), "right") - 1
        self.index, self.count = index, count
        self.own = apply("where", (index == padding) | (own < 0), count, own)
        self.sizes = self.fold("at_add", 0, apply("broadcast_to", 1, index.shape))

    def fold(self, update: str, start: Any, rows: Any) -> Any:
        starts = apply("broadcast_to", cast(start, rows.dtype), [self.count + 1, *rows.shape[1:]])
        return apply("getitem", apply(update, starts, rows, self.own), slice(-1))

    def add(self, table: Any, weights: Any, is_mean: bool) -> Any:
        rows = take(table, self.index, 0)
        sums = self.fold("at_add", 0, rows if weights is None else rows * _column(weights))
        return (
            sums / cast(_column(apply("maximum", self.sizes, 1)), sums.dtype) if is_mean else sums
        )

    def maximum(self, table: Any) -> tuple[Any, Any]:
        """The greatest element of each bag's column, and the first row of `table` that has it."""
        rows, length = take(table, self.index, 0), self.index.shape[0]
        tops = self.fold("at_max", -np.inf, rows)
        is_top = rows == apply("take", tops, self.own, 0, "clip")
        places = apply("where", is_top, _column(apply("arange", length)), length)
        winners = apply("take", self.index, self.fold("at_min", length, places), 0, "clip")
        is_full = _column(self.sizes > 0)
        return apply("where", is_full, tops, 0), apply("where", is_full, winners, 0)


def _column(x: Any) -> Any:
    return apply("expand_dims", x, 1)


_MEAN, _MAX = 1, 2


@rule("_embedding_bag _embedding_bag_forward_only")
def embedding_bag(
    table: Any,
    index: Any,
    offsets: Any,
    _by_frequency: bool,
    mode: int,
    _sparse: bool,
    weights: Any,
    ends_with_last: bool,
    padding: int,
    *,
    node: Any,
    walk: Any,
) -> list[Any]:
    """The other results are for the backward op, and their lengths are PyTorch's own business."""
    bags = _Bags(index, offsets, offsets.shape[0] - ends_with_last, padding)
    if mode == _MAX:
        result, winners = bags.maximum(table)
    else:
        result, winners = bags.add(table, weights, mode == _MEAN), bags.sizes
    others = zip((bags.own, bags.sizes, winners), node.meta["val"][1:], strict=True)
    return [result, *(apply("resize", x, list(map(walk.size, like.shape))) for x, like in others)]


@rule("_embedding_bag_backward")
def embedding_bag_backward(
    grad: Any,
    index: Any,
    offsets: Any,
    _own: Any,
    _sizes: Any,
    winners: Any,
    rows: Any,
    by_frequency: bool,
    mode: int,
    _sparse: bool,
    weights: Any,
    padding: int,
) -> Any:
    if by_frequency:
        raise fail("UNSUPPORTED", "scale_grad_by_freq is not supported for bags")
    bags = _Bags(index, offsets, grad.shape[0], padding)
    table = apply("zeros", [rows, grad.shape[1]], grad.dtype)
    if mode == _MAX:
        return scatter(
            "at_add", table, 0, winners, apply("where", _column(bags.sizes > 0), grad, 0)
        )
    return pulled_back(lambda table: bags.add(table, weights, mode == _MEAN), grad, table)[0]


@rule("_embedding_bag_per_sample_weights_backward")
def bag_weights_backward(
    grad: Any, table: Any, index: Any, offsets: Any, _own: Any, _mode: int, padding: int
) -> Any:
    bags, ones = (
        _Bags(index, offsets, grad.shape[0], padding),
        apply("ones", index.shape, grad.dtype),
    )
    return pulled_back(lambda weights: bags.add(table, weights, False), grad, ones)[0]
