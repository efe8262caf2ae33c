"""Ops that move elements without computing any.

A traced tensor has no strides. The ops that read them use those of PyTorch's example tensors.
"""

import itertools
import math
from typing import TYPE_CHECKING, Any

from torch.fx import Node

from tensure._errors import fail
from tensure._torch.aten.table import (
    WHOLE,
    Operands,
    along,
    cast,
    fixed,
    library,
    pulled_back,
    rule,
    rules,
    vector,
)
from tensure._torch.tensors import Dtype
from tensure._tracing import apply

if TYPE_CHECKING:
    from tensure._torch.walk import Walk


def _span(start: Any, stop: Any, step: int) -> slice:
    # An open end is spelled as the greatest integer, which no symbolic size should be compared to.
    return slice(start, None if isinstance(stop, int) and stop >= 2**62 else stop, step)


@rule("slice.Tensor")
def narrow(x: Any, axis: int, start: Any, stop: Any, step: int = 1) -> Any:
    return apply("getitem", x, *along(x, axis, _span(start, stop, step)))


@rule("slice_scatter")
def slice_scatter(x: Any, new: Any, axis: int, start: Any, stop: Any, step: int) -> Any:
    return apply("setitem", x, new, *along(x, axis, _span(start, stop, step)))


@rule("diagonal_scatter")
def diagonal_scatter(x: Any, new: Any, offset: int, first: int, second: int) -> Any:
    x, steps = apply("moveaxis", x, [first, second], [-2, -1]), apply("arange", new.shape[-1])
    x = apply("at_set", x, new, ..., steps + max(-offset, 0), steps + max(offset, 0))
    return apply("moveaxis", x, [-2, -1], [first, second])


@rule("split_with_sizes")
def split(x: Any, lengths: list[Any], axis: int) -> list[Any]:
    ends = itertools.accumulate(lengths, initial=0)
    return [narrow(x, axis, start, stop) for start, stop in itertools.pairwise(ends)]


def is_size(size: Any, value: int) -> bool:
    """Whether `size` is that number whatever the symbols are."""
    return isinstance(size, int) and size == value


@rule("cat", Operands.PROMOTED)
def concatenate(parts: list[Any], axis: int) -> Any:
    # An empty vector joins tensors of any rank.
    kept = [x for x in parts if not (x.ndim == 1 and is_size(x.shape[0], 0))]
    return apply("concatenate", kept, axis) if kept else parts[0]


@rule("expand")
def expand(x: Any, shape: list[Any]) -> Any:
    sizes = enumerate(shape, -len(shape))
    return apply("broadcast_to", x, [x.shape[at] if is_size(n, -1) else n for at, n in sizes])


@rule("squeeze.dim squeeze.dims")
def squeeze(x: Any, axes: int | list[int]) -> Any:
    x, axes = vector(x), [axes] if isinstance(axes, int) else axes
    return apply("squeeze", x, [axis for axis in axes if is_size(x.shape[axis], 1)])


@rule("prims.broadcast_in_dim")
def broadcast_in_dim(x: Any, shape: list[Any], axes: list[int]) -> Any:
    new = [axis for axis in range(len(shape)) if axis not in axes]
    return apply("broadcast_to", apply("expand_dims", x, new), shape)


@rule("view.dtype")
def bitcast(x: Any, *, dtype: Dtype) -> Any:
    if x.dtype.itemsize != dtype.itemsize:
        raise fail("UNSUPPORTED", f"a view of {x.dtype} as {dtype} changes the width of an element")
    return apply("bitcast", x, dtype)


@rule("resize")
def resize(x: Any, shape: list[Any]) -> Any:
    """PyTorch leaves new elements undefined."""
    return apply("resize", x, shape)


@rule("unfold")
def unfold(x: Any, axis: int, size: int, step: int) -> Any:
    if x.ndim == 0:
        return narrow(vector(x), 0, 0, size)
    return narrow(apply("sliding_window_view", x, size, axis), axis % x.ndim, None, None, step)


def pad(x: Any, widths: list[Any], mode: str, value: Any = None) -> Any:
    """`widths` are pairs from the last axis backward. A negative one removes elements."""
    pairs = [(0, 0)] * (x.ndim - len(widths) // 2)
    pairs += reversed(list(zip(widths[::2], widths[1::2], strict=True)))
    cuts = [[-n if isinstance(n, int) and n < 0 else 0 for n in pair] for pair in pairs]
    added = [
        [n + cut for n, cut in zip(*both, strict=True)] for both in zip(pairs, cuts, strict=True)
    ]
    kept = [slice(first, -last or None) if first or last else WHOLE for first, last in cuts]
    return apply("getitem", apply("pad", x, added, mode, value), *kept)


@rule("constant_pad_nd", Operands.PROMOTED)
def constant_pad(x: Any, widths: list[Any], value: Any) -> Any:
    return pad(x, widths, "constant", cast(value, x.dtype))


def _edge_pads(op: str, mode: str) -> None:
    names = [f"{op}_pad{rank}d" for rank in (1, 2, 3)]
    rule(" ".join(names))(lambda x, widths: pad(x, widths, mode))
    rule(" ".join(f"{name}_backward" for name in names))(
        lambda grad, x, widths: pulled_back(lambda x: pad(x, widths, mode), grad, x)[0]
    )


_edge_pads("reflection", "reflect")
_edge_pads("replication", "edge")


def _addresses(shape: Any, strides: Any, offset: Any) -> Any:
    grid = apply("full", shape, offset)
    for axis, (size, stride) in enumerate(zip(shape, strides, strict=True)):
        others = [other for other in range(len(shape)) if other != axis]
        grid = grid + apply("expand_dims", apply("arange", size) * stride, others)
    return grid


def _storage(node: Node, walk: "Walk") -> tuple[Any, Any]:
    """The memory that holds a tensor that is no view, and where each of its elements lies."""
    x, example = walk.value(node), node.meta["val"]
    strides, offset = list(map(walk.size, example.stride())), walk.size(example.storage_offset())
    length = offset + sum((n - 1) * stride for n, stride in zip(x.shape, strides, strict=True)) + 1
    addresses = _addresses(x.shape, strides, offset)
    if is_size(math.prod(x.shape), 0) or (example.is_contiguous() and is_size(offset, 0)):
        return apply("ravel", x), addresses
    return apply("at_set", apply("zeros", [length], x.dtype), x, addresses), addresses


def _offset(offset: Any, node: Any, walk: "Walk") -> Any:
    return walk.size(node.meta["val"].storage_offset()) if offset is None else offset


@rule("as_strided as_strided_copy")
def as_strided(_: Any, shape: Any, strides: Any, offset: Any, *, node: Node, walk: "Walk") -> Any:
    base: Any = node.args[0]
    addresses = _addresses(shape, strides, _offset(offset, base, walk))
    while viewed := viewed_by(base):
        base = viewed
    return apply("getitem", _storage(base, walk)[0], addresses)


@rule("as_strided_scatter")
def as_strided_scatter(
    _: Any, new: Any, shape: Any, strides: Any, offset: Any, *, node: Node, walk: "Walk"
) -> Any:
    base: Any = node.args[0]
    storage, own = _storage(base, walk)
    addresses = _addresses(shape, strides, _offset(offset, base, walk))
    return apply("getitem", apply("at_set", storage, new, addresses), own)


def viewed_by(node: Any) -> Node | None:
    """The node that `node` is a view of, if it is one."""
    if node.op != "call_function" or not (node.args and isinstance(node.args[0], Node)):
        return None
    is_part = isinstance(node.args[0].meta.get("val"), list | tuple)
    view = node.args[0] if is_part else node
    return node.args[0] if getattr(view.target, "is_view", False) else None


@rule("sym_stride.int")
def stride(_: Any, axis: int, *, node: Any, walk: "Walk") -> Any:
    return walk.size(node.args[0].meta["val"].stride(axis))


@rule("sym_storage_offset")
def storage_offset(*, node: Node, walk: "Walk") -> Any:
    return _offset(None, node.args[0], walk)


@rule("sym_is_contiguous")
def is_contiguous(*, node: Node) -> bool:
    return bool(node.meta["val"])


rules(
    {
        "alias clone _to_copy lift_fresh_copy prims.convert_element_type": lambda x: x,
        "detach": fixed,
        "view view_copy _unsafe_view": library("reshape"),
        "permute permute_copy": library("transpose"),
        "unsqueeze": library("expand_dims"),
        "diagonal": library("diagonal"),
        "repeat": library("tile"),
        "flip": lambda x, axes: apply("flip", vector(x), axes),
        "copy": lambda x, new: apply("broadcast_to", new, x.shape),
        "select.int": lambda x, axis, at: apply("getitem", x, *along(x, axis, at)),
        "select_scatter": lambda x, new, axis, at: apply("setitem", x, new, *along(x, axis, at)),
        "narrow_copy": lambda x, axis, at, count: narrow(narrow(x, axis, at, None), axis, 0, count),
        "unbind_copy.int": lambda x, axis: [
            apply("getitem", x, *along(x, axis, at)) for at in range(x.shape[axis])
        ],
        "tril": library("tril"),
        "triu": library("triu"),
    }
)
