"""The table of rules, and the few words that rules of every family use.

A rule takes as many of its op's arguments as it names, in the order of the op's schema and with
defaults filled in. By keyword it may ask for the `dtype` of the result, the `node` and the `walk`.
It may give any dtype, which is then cast, and `None` for a result that it cannot compute.
"""

import enum
import functools
import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from tensure import _native
from tensure._derivatives import vjp
from tensure._errors import fail
from tensure._options import read_options
from tensure._torch.tensors import Dtype, is_float
from tensure._tracing import Tracer, apply

F = TypeVar("F", bound=Callable[..., Any])

WHOLE = slice(None)


class Operands(enum.Enum):
    """How the tensors and scalars among an op's arguments reach its rule."""

    GIVEN = enum.auto()
    #: In the dtype of the result.
    PROMOTED = enum.auto()
    #: The same, but a narrow float is computed in float32 and rounded once.
    WIDENED = enum.auto()
    #: In the dtype that the first two promote to.
    COMPARED = enum.auto()


@dataclass(frozen=True)
class Rule:
    function: Callable[..., Any]
    operands: Operands
    arity: int | None
    needs: tuple[str, ...]


RULES: dict[str, Rule] = {}


def rule(names: str, operands: Operands = Operands.GIVEN) -> Callable[[F], F]:
    """Makes a function the rule of the ops `names`, which are separated by spaces."""

    def register(function: F) -> F:
        parameters = inspect.signature(function).parameters.values()
        needs = tuple(p.name for p in parameters if p.kind == p.KEYWORD_ONLY)
        takes_all = any(p.kind == p.VAR_POSITIONAL for p in parameters)
        arity = None if takes_all else len(parameters) - len(needs)
        for name in names.split():
            assert name not in RULES, f"{name} has two rules"
            RULES[name] = Rule(function, operands, arity, needs)
        return function

    return register


def rules(table: dict[str, Any], operands: Operands = Operands.GIVEN) -> None:
    for names, function in table.items():
        rule(names, operands)(function)


def library(name: str) -> Callable[..., Any]:
    """The library's function `name`, for an op whose arguments are the same."""
    return lambda *args: apply(name, *args)


def fixed(x: Any) -> Any:
    """`x` with a slope of 0, which is what PyTorch gives every step function."""
    return apply("stop_gradient", x)


def cast(x: Any, dtype: Dtype) -> Any:
    """`x`, which may be a number, as a tensor of `dtype`."""
    x = x if isinstance(x, Tracer) else _native.lift(x)
    if x.dtype == dtype and not x._weak:
        return x
    if is_float(x.dtype) and not is_float(dtype):
        # PyTorch wraps a negative float into a byte, instead of saturating.
        x = apply("astype", fixed(x), np.dtype(np.int64) if dtype == np.uint8 else dtype)
    return apply("astype", x, dtype)


def vector(x: Any) -> Any:
    """PyTorch lets a tensor without axes stand for one with one element."""
    return apply("atleast", x, 1)


def along(x: Any, axis: int, item: Any) -> Any:
    """The index that takes `item` from one axis of `x`."""
    return (WHOLE,) * (axis % x.ndim) + (item,)


def pulled_back(f: Callable[..., Any], cotangent: Any, *primals: Any) -> Any:
    """The cotangents of the arguments of `f`: how a backward op is spelled by its forward op."""
    assert all(is_float(x.dtype) for x in primals), "the cotangent of an integer is always zero"
    result, pullback = vjp(f, *primals)
    return pullback(cast(cotangent, result.dtype))


@functools.lru_cache(maxsize=256)
def _checker(message: str) -> _native.Program:
    quoted = json.dumps(" ".join(message.replace("{}", "{ }").split()), ensure_ascii=False)
    text = f"(def main ((ok (bool))) (let ((() (check ok REQUIRES_VIOLATED {quoted}))) ok))"
    return _native.Program.parse(text, *(_native.place() or ("<torch>",))[:1], False, [])


def require(holds: Any, message: str) -> None:
    """Stops the program with `REQUIRES_VIOLATED` unless every element of `holds` is true."""
    if isinstance(holds, Tracer):
        _checker(message)([apply("all", holds)], read_options({}))
    elif not holds:
        raise fail("REQUIRES_VIOLATED", message)
