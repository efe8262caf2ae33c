"""Assertions, branches, loops, and the other ops that hold a graph or an op."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from torch.fx import GraphModule

from tensure import _control
from tensure._errors import fail
from tensure._torch.aten.table import cast, require, rule, rules
from tensure._tracing import apply

if TYPE_CHECKING:
    from tensure._torch.walk import Walk

rules(
    {
        "_assert_scalar _assert_async.msg": require,
        # These only inform PyTorch's own tracing.
        "_assert_tensor_metadata sym_constrain_range sym_constrain_range_for_size": lambda: None,
    }
)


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
