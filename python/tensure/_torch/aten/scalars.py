"""Python's own arithmetic, on sizes and on numbers that are taken from tensors."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tensure._torch.aten.table import cast, fixed, rules
from tensure._tracing import Dim, Tracer, apply

_OPERATORS = (
    "add sub mul truediv floordiv mod pow neg pos abs eq ne lt le gt ge and_ or_ lshift rshift"
)
_INT, _FLOAT = np.dtype(np.int64), np.dtype(np.float64)


def _operator(name: str) -> Callable[..., Any]:
    return lambda *args: getattr(operator, name)(*args)


def _either(plain: Callable[..., Any], traced: Callable[..., Any]) -> Callable[..., Any]:
    """A function of numbers, which are known while tracing unless one of them is symbolic."""
    return lambda *args: (traced if any(isinstance(x, Tracer | Dim) for x in args) else plain)(
        *args
    )


def _rounding(plain: Callable[..., Any], name: str) -> Callable[..., Any]:
    return _either(plain, lambda x: x if isinstance(x, Dim) else cast(apply(name, fixed(x)), _INT))


rules({f"operator.{name}": _operator(name) for name in _OPERATORS.split()})
rules(
    {
        "sym_size.int": lambda x, axis: x.shape[axis],
        "sym_numel": lambda x: x.size,
        "_local_scalar_dense": lambda x: _number(apply("reshape", x, ())),
        "torch.sym_max": _either(max, np.maximum),
        "torch.sym_min": _either(min, np.minimum),
        "torch.sym_sum": lambda terms: sum(terms),
        "torch.sym_not": _either(operator.not_, np.logical_not),
        "torch.sym_ite": _either(lambda holds, a, b: a if holds else b, np.where),
        "torch.sym_float": _either(float, lambda x: cast(x, _FLOAT)),
        "torch._sym_sqrt math.sqrt": _either(math.sqrt, lambda x: apply("sqrt", x)),
        "torch.sym_int math.trunc": _rounding(math.trunc, "trunc"),
        "math.floor": _rounding(math.floor, "floor"),
        "math.ceil": _rounding(math.ceil, "ceil"),
        "builtins.round": _either(round, lambda x, *digits: round(fixed(x), *digits)),
    }
)


def _number(x: Any) -> Any:
    """An element as Python holds it: in 64 bits, and outside any gradient."""
    return x if x.dtype == bool else cast(fixed(x), _INT if x.dtype.kind in "iu" else _FLOAT)
