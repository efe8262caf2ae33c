"""PyTorch's symbolic sizes, which are SymPy expressions, as Tensure's sizes and conditions."""

import functools
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch

from tensure._errors import fail

_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "Add": lambda *terms: sum(terms),
    "Mul": lambda *factors: math.prod(factors),
    "Pow": operator.pow,
    "PowByNatural": operator.pow,
    "FloorDiv": operator.floordiv,
    "CleanDiv": operator.floordiv,
    "Mod": operator.mod,
    "PythonMod": operator.mod,
    "Max": lambda *sizes: functools.reduce(np.maximum, sizes),
    "Min": lambda *sizes: functools.reduce(np.minimum, sizes),
}


def expression(size: Any) -> Any:
    """The SymPy expression of a `SymInt`, or a plain integer."""
    if not isinstance(size, torch.SymInt):
        return size
    found: Any = size.node.expr
    return int(found) if found.is_Integer else found


def evaluate(size: Any, symbols: Mapping[Any, Any]) -> Any:
    """The value of an `expression`, given those of its symbols: integers, or `Dim`s."""
    if isinstance(size, int) or size.is_Integer:
        return int(size)
    if size in symbols:
        return symbols[size]
    if (function := _ARITHMETIC.get(type(size).__name__)) is None:
        message = f"the size {size} does not follow from the shapes of the arguments"
        raise fail("NOT_SPECIALIZABLE", message, "make the dimension static")
    return function(*(evaluate(part, symbols) for part in size.args))


def bind(size: Any, value: Any, symbols: dict[Any, Any]) -> None:
    """Learns a symbol from the `value` of an `expression` that is linear in it."""
    if isinstance(size, int) or len(unknown := size.free_symbols - symbols.keys()) != 1:
        return
    (symbol,) = unknown
    offset, term = size.as_coeff_Add()
    factor, rest = term.as_coeff_Mul()
    if rest == symbol:
        symbols[symbol] = (value - int(offset)) // int(factor)


def condition(claim: Any, symbols: Mapping[Any, Any]) -> str:
    """A SymPy relation between sizes, in the syntax of `requires`."""
    if claim.is_Relational:
        return f"{evaluate(claim.lhs, symbols)} {claim.rel_op} {evaluate(claim.rhs, symbols)}"
    if (word := type(claim).__name__.lower()) not in ("and", "or"):
        message = f"the export holds only if {claim}, which cannot be checked"
        raise fail("NOT_SPECIALIZABLE", message, "make the dimension static")
    return f" {word} ".join(f"({condition(part, symbols)})" for part in claim.args)


def memory_order(tensor: torch.Tensor) -> tuple[int, ...] | None:
    """The axes of an example tensor from its longest stride down, unless it is row-major."""

    def hint(size: Any) -> int:
        known: Any = size.node.hint if isinstance(size, torch.SymInt) else size
        return int(known or 0)

    strides, sizes = map(hint, tensor.stride()), map(hint, tensor.shape)
    # Among equal strides, an axis of one element is the inner one.
    ranks = [(-stride, size == 1) for stride, size in zip(strides, sizes, strict=True)]
    order = sorted(range(tensor.ndim), key=ranks.__getitem__)
    long = [axis for axis in order if not ranks[axis][1]]
    return None if long == sorted(long) else tuple(order)
