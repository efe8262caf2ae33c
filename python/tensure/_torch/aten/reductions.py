"""Reductions, running folds and sorting."""

from collections.abc import Callable
from typing import Any

from tensure._batching import vmap
from tensure._torch.aten.layout import narrow
from tensure._torch.aten.table import Operands, fixed, rule, rules, vector
from tensure._tracing import apply


def reduce(name: str, x: Any, axes: Any = None, keepdim: bool = False, *more: Any) -> Any:
    """An empty list of axes stands for all of them."""
    return apply(name, vector(x), None if axes == [] else axes, keepdim, *more)


def _reduction(name: str) -> Callable[..., Any]:
    return lambda x, axes=None, keepdim=False: reduce(name, x, axes, keepdim)


def _spread(name: str, x: Any, axes: Any, correction: Any, keepdim: bool) -> Any:
    return reduce(name, x, axes, keepdim, 1 if correction is None else float(correction))


rules(
    {
        "sum.dim_IntList": _reduction("sum"),
        "mean.dim": _reduction("mean"),
        "prod.dim_int": _reduction("prod"),
        "sum": lambda x: reduce("sum", x),
        "mean": lambda x: reduce("mean", x),
        "prod": lambda x: reduce("prod", x),
        "logsumexp": _reduction("logsumexp"),
        "cumsum": lambda x, axis: apply("cumsum", vector(x), axis),
        "cumprod": lambda x, axis: apply("cumprod", vector(x), axis),
    },
    Operands.WIDENED,
)


@rule("linalg_vector_norm", Operands.WIDENED)
def norm(x: Any, order: float, axes: Any, keepdim: bool) -> Any:
    """The slope at a zero vector is 0, as in PyTorch."""
    x, axes = vector(x), None if axes == [] else axes
    is_zero = apply("all", x == 0, axes, True)
    return apply("vector_norm", apply("where", is_zero, fixed(x), x), order, axes, keepdim)


def sort(x: Any, axis: int, descending: bool) -> tuple[Any, Any]:
    return apply("sort", vector(x), axis, descending), apply("argsort", vector(x), axis, descending)


@rule("kthvalue")
def kth(x: Any, k: Any, axis: int, keepdim: bool) -> list[Any]:
    parts = [narrow(part, axis, k - 1, k) for part in sort(x, axis, False)]
    return parts if keepdim else [apply("squeeze", part, axis) for part in parts]


@rule("median.dim")
def median(x: Any, axis: int, keepdim: bool) -> list[Any]:
    """The lower of two middle elements, or a NaN if there is one."""
    x = vector(x)
    has_nan = apply("any", apply("isnan", x), axis, keepdim)
    nans = reduce("max", x, axis, keepdim), reduce("argmax", x, axis, keepdim)
    middle = kth(x, (x.shape[axis] + 1) // 2, axis, keepdim)
    return [apply("where", has_nan, *pair) for pair in zip(nans, middle, strict=True)]


rule("median")(lambda x: median(apply("ravel", x), 0, False)[0])


def _running_extreme(name: str, x: Any, axis: int) -> tuple[Any, Any]:
    """The running extreme, and the last position at which it was met."""
    values = apply(name, x, axis)
    positions = apply("cumsum", apply("broadcast_to", 1, x.shape), axis) - 1
    is_met = (x == values) | apply("isnan", x)
    return values, apply("cummax", apply("where", is_met, positions, 0), axis)


@rule("searchsorted.Tensor")
def searchsorted(table: Any, x: Any, _: bool, right: bool, side: str | None, sorter: Any) -> Any:
    table = table if sorter is None else apply("take_along_axis", table, sorter, -1)
    side = side or ("right" if right else "left")

    def search(table: Any, x: Any) -> Any:
        return vmap(search)(table, x) if table.ndim > 1 else apply("searchsorted", table, x, side)

    return search(table, x)


rules(
    {
        "amax max": _reduction("max"),
        "amin min": _reduction("min"),
        "argmax": _reduction("argmax"),
        "argmin": _reduction("argmin"),
        "any any.dim any.dims": lambda x, axes=None, keepdim=False: apply(
            "any", vector(x), axes, keepdim
        ),
        "max.dim": lambda *args: (reduce("max", *args), reduce("argmax", *args)),
        "min.dim": lambda *args: (reduce("min", *args), reduce("argmin", *args)),
        "var.dim var.correction": lambda *args: _spread("var", *args),
        "std.dim std.correction": lambda *args: _spread("std", *args),
        "var_mean.correction": lambda x, axes, correction, keepdim: (
            _spread("var", x, axes, correction, keepdim),
            reduce("mean", x, axes, keepdim),
        ),
        "sort": lambda x, axis, descending: sort(x, axis, descending),
        "sort.stable": lambda x, _, axis, descending: sort(x, axis, descending),
        "topk": lambda x, k, axis, largest: [
            narrow(part, axis, 0, k) for part in sort(x, axis, largest)
        ],
        "cummax": lambda x, axis: _running_extreme("cummax", vector(x), axis),
        "cummin": lambda x, axis: _running_extreme("cummin", vector(x), axis),
    }
)
