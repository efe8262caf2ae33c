"""Gathers and scatters. Only `x[index]` lets a negative index count from the end, as in PyTorch."""

from typing import Any

import numpy as np

from tensure._errors import fail
from tensure._torch.aten.table import WHOLE, cast, fixed, pulled_back, require, rule, rules, vector
from tensure._tracing import apply

_UPDATES = {"sum": "at_add", "prod": "at_multiply", "amax": "at_max", "amin": "at_min"}
_UPDATES |= {"mean": "at_add", "add": "at_add", "multiply": "at_multiply"}


def checked(index: Any, size: Any) -> Any:
    """`index`, whose elements must lie from 0 to below `size`."""
    return apply("ravel_multi_index", [index], [size])


def take(x: Any, index: Any, axis: int) -> Any:
    return apply("take", x, checked(index, x.shape[axis]), axis, "clip")


def _items(indices: list[Any]) -> list[Any]:
    """A tensor of bytes is a mask."""
    return [WHOLE if i is None else i != 0 if i.dtype == np.uint8 else i for i in indices]


rules(
    {
        "index.Tensor _unsafe_index.Tensor": lambda x, indices: apply(
            "getitem", x, *_items(indices)
        ),
        "index_put _unsafe_index_put": lambda x, indices, new, accumulate: apply(
            "at_add" if accumulate else "at_set", x, new, *_items(indices)
        ),
        "index_select": lambda x, axis, index: take(vector(x), vector(index), axis),
        "scatter.src scatter.value": lambda *args: scatter("at_set", *args),
        "scatter_add": lambda *args: scatter("at_add", *args),
        "scatter.reduce scatter.value_reduce": lambda x, axis, index, new, how: scatter(
            _UPDATES[how], x, axis, index, new
        ),
    }
)


def _corner(x: Any, shape: Any, spared: int | None = None) -> Any:
    """The first elements of `x` along each axis but one, as many as `shape` has."""
    spans = [WHOLE if axis == spared else slice(size) for axis, size in enumerate(shape)]
    return apply("getitem", x, *spans)


@rule("gather")
def gather(x: Any, axis: int, index: Any) -> Any:
    x, index = vector(x), vector(index)
    if index.ndim != x.ndim:  # PyTorch allows that only of an empty index.
        return apply("zeros", index.shape, x.dtype)
    x = _corner(x, index.shape, axis % x.ndim)
    return apply("take_along_axis", x, checked(index, x.shape[axis]), axis)


def scatter(update: str, x: Any, axis: int, index: Any, new: Any) -> Any:
    x, index, new = vector(x), vector(index), cast(new, x.dtype)
    if index.ndim != x.ndim:  # PyTorch allows that only of an empty index.
        return x
    items = [
        apply("expand_dims", apply("arange", size), list(range(1, x.ndim - other)))
        for other, size in enumerate(index.shape)
    ]
    items[axis] = checked(index, x.shape[axis])
    return apply(update, x, _corner(new, index.shape) if new.ndim else new, *items)


@rule("scatter_reduce.two")
def scatter_reduce(x: Any, axis: int, index: Any, new: Any, how: str, include_self: bool) -> Any:
    if not include_self:
        # For an extreme, any one of the new elements will do as the start.
        starts = {"sum": 0, "mean": 0, "prod": 1, "amax": fixed(new), "amin": fixed(new)}
        x = scatter("at_set", x, axis, index, starts[how])
    result = scatter(_UPDATES[how], x, axis, index, new)
    if how != "mean":
        return result
    counts = scatter("at_add", apply("broadcast_to", int(include_self), x.shape), axis, index, 1)
    counts = cast(apply("maximum", counts, 1), x.dtype)
    return result // counts if x.dtype.kind in "iu" else result / counts


@rule("index_reduce")
def index_reduce(x: Any, axis: int, index: Any, new: Any, how: str, include_self: bool) -> Any:
    new = vector(new)
    index = apply("getitem", vector(index), WHOLE, *[None] * (new.ndim - 1 - axis % new.ndim))
    index = apply("broadcast_to", index, new.shape)
    return scatter_reduce(x, axis, index, new, how, include_self)


@rule("masked_scatter")
def masked_scatter(x: Any, mask: Any, source: Any) -> Any:
    x, mask = apply("broadcast_arrays", [x, mask])
    counts = apply("reshape", apply("cumsum", mask), mask.shape)
    # Position 0 holds what the places outside the mask take, so that an empty source will do.
    padded = apply("pad", apply("ravel", source), [[1, 0]])
    return apply("where", mask, take(padded, counts, 0), x)


@rule("masked_scatter_backward")
def masked_scatter_backward(grad: Any, mask: Any, shape: Any) -> Any:
    zeros = apply("zeros", shape, grad.dtype)
    return pulled_back(lambda source: masked_scatter(fixed(grad), mask, source), grad, zeros)[0]


@rule("put")
def put(x: Any, index: Any, new: Any, accumulate: bool) -> Any:
    flat = [apply("ravel", each) for each in (x, new, index)]
    return apply("reshape", apply("at_add" if accumulate else "at_set", *flat), x.shape)


@rule("repeat_interleave.Tensor")
def repeated_positions(counts: Any, total: Any) -> Any:
    if total is None:
        message = "the result's length would depend on the counts"
        raise fail("NOT_SPECIALIZABLE", message, "pass output_size")
    require(
        (apply("sum", counts) == total) & (counts >= 0), "the counts must add up to output_size"
    )
    return apply("searchsorted", apply("cumsum", counts), apply("arange", total), "right")
