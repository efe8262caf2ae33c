"""Branches, loops, assertions, and Python's own arithmetic on sizes and numbers."""

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from torch.fx import GraphModule

from tensure import _control
from tensure._errors import fail
from tensure._torch.aten.table import cast, fixed, require, rule, rules
from tensure._tracing import Dim, Tracer, apply

if TYPE_CHECKING:
    from tensure._torch.walk import Walk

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
        "_assert_scalar _assert_async.msg": require,
        # These only inform PyTorch's own tracing.
        "_assert_tensor_metadata sym_constrain_range sym_constrain_range_for_size": lambda: None,
    }
)


def _number(x: Any) -> Any:
    """An element as Python holds it: in 64 bits, and outside any gradient."""
    return x if x.dtype == bool else cast(fixed(x), _INT if x.dtype.kind in "iu" else _FLOAT)


@rule("operator.getitem")
def part(results: Any, position: int, *, node: Any) -> Any:
    if results[position] is None and node.users and node.meta.get("val") is not None:
        raise fail("UNSUPPORTED", f"result {position} of {node.args[0].target} is not computed")
    return results[position]


def _truth(x: Any) -> Any:
    return cast(apply("reshape", x, ()), np.dtype(bool))


@rule("higher_order.cond")
def cond(holds: Any, then: GraphModule, otherwise: GraphModule, args: Any, *, walk: "Walk") -> Any:
    # The operands are closed over, so that a size among them stays a size.
    def branch(graph: GraphModule) -> Callable[[], Any]:
        function = walk.region(graph, repeats=False)
        return lambda: function(*args)

    return _control.cond(_truth(holds), branch(then), branch(otherwise))


@rule("higher_order.while_loop")
def while_loop(test: GraphModule, body: GraphModule, start: Any, held: Any, *, walk: "Walk") -> Any:
    holds, step = walk.region(test, repeats=True), walk.region(body, repeats=True)
    return _control.while_loop(
        lambda carry: _truth(*holds(*carry, *held)), lambda carry: step(*carry, *held), list(start)
    )


@rule("higher_order.scan")
def scan(body: GraphModule, start: Any, inputs: Any, held: Any, *, walk: "Walk") -> Any:
    function = walk.region(body, repeats=True)

    def step(carry: list[Any], slices: list[Any]) -> tuple[list[Any], list[Any]]:
        results = function(*carry, *slices, *held)
        return results[: len(carry)], results[len(carry) :]

    last, stacked = _control.scan(step, list(start), list(inputs))
    return [*last, *stacked]


rule("higher_order.map_impl")(lambda body, xs, held, *, walk: scan(body, [], xs, held, walk=walk))


@rule("higher_order.with_effects")
def with_effects(*, node: Any, walk: "Walk") -> list[Any]:
    """The only effect that has a rule is a check, which keeps its order without the token."""
    return [apply("zeros", [0]), walk.wrapped(node, 1, None)]


# A checkpoint draws the same numbers again from the generator's state, whose first bytes are a key.
_BYTE_SHIFTS = [0, 8, 16, 24]


@rule("higher_order.run_and_save_rng_state")
def drawn_first(*, node: Any, walk: "Walk") -> list[Any]:
    key, (state, example) = walk.draw(), node.meta["val"]
    packed = apply("expand_dims", key, 1) >> _BYTE_SHIFTS
    return [apply("resize", packed, list(state.shape)), walk.keyed(key).wrapped(node, 0, example)]


@rule("higher_order.run_with_rng_state")
def drawn_again(state: Any, *, node: Any, walk: "Walk") -> Any:
    words = apply("sum", apply("resize", state, [2, 4]) << _BYTE_SHIFTS, 1)
    return walk.keyed(cast(words, np.dtype(np.uint32))).wrapped(node, 1, node.meta["val"])
