"""Loops and branches that stay loops and branches in the compiled program."""

from collections.abc import Sequence
from typing import Any

from tensure import _native
from tensure._calls import Flat, Function, Leaves, demand_functions, leaves_like, pair, read_only
from tensure._contents import Contents, Spoiled, spoil
from tensure._native import flatten

_CARRIED = Spoiled(
    "a loop has updated it in place, as its carry",
    "use the loop's result, or start the loop from a copy()",
    is_curable=True,
)


class _Carry:
    """The state of a loop. A body that updates it in place takes the initial value over."""

    def __init__(self, initial: Any, loop: str) -> None:
        self.leaves, self.structure = flatten(initial)
        self._loop = loop
        self._updated: set[int] = set()

    def enter(self, tracers: Leaves) -> Any:
        self._entered = [(tracer, tracer._node) for tracer in tracers]
        return self.structure.unflatten(tracers)

    def leave(self, carry: Any) -> Leaves:
        for position, (tracer, node) in enumerate(self._entered):
            if tracer._node is not node:
                self._updated.add(position)
        return leaves_like(
            carry, self.structure, f"the carry that the body of {self._loop} returns"
        )

    def final(self, leaves: Leaves) -> Any:
        for initial in (self.leaves[position] for position in self._updated):
            if isinstance(initial, Contents) and not initial._why_read_only():
                spoil(initial, _CARRIED)
        return self.structure.unflatten(leaves)


def scan(
    f: Function,
    init: Any,
    xs: Any = None,
    length: Any = None,
    reverse: bool = False,
    unroll: int = 1,
) -> tuple[Any, Any]:
    """Runs `carry, y = f(carry, x)` for each `x` along the first axis of `xs`.

    Gives the last carry and the stacked `y`s. Without `xs`, `length` is the number of steps.
    `unroll` is JAX's hint for speed, and changes nothing.
    """
    demand_functions(f)
    state, (inputs, structure), outputs = _Carry(init, "scan"), flatten(xs), []

    def step(carries: Leaves, slices: Leaves) -> tuple[Leaves, Leaves]:
        result = f(state.enter(carries), structure.unflatten(read_only(slices)))
        carry, y = pair(result, "the body of scan must return a pair (carry, y)")
        leaves, output = flatten(y)
        outputs.append(output)
        return state.leave(carry), leaves

    last, stacked = _native.scan(step, state.leaves, inputs, length, bool(reverse))
    return state.final(last), outputs[-1].unflatten(stacked)


def while_loop(cond_fun: Function, body_fun: Function, init_val: Any) -> Any:
    """Replaces the carry by `body_fun(carry)` for as long as `cond_fun(carry)` is true."""
    demand_functions(cond_fun, body_fun)
    state = _Carry(init_val, "while_loop")
    last = _native.while_loop(
        lambda carries: cond_fun(state.structure.unflatten(read_only(carries))),
        lambda carries: state.leave(body_fun(state.enter(carries))),
        state.leaves,
    )
    return state.final(last)


def fori_loop(
    lower: Any, upper: Any, body_fun: Function, init_val: Any, *, unroll: int | None = None
) -> Any:
    """Replaces the carry by `body_fun(i, carry)` for each `i` in `range(lower, upper)`.

    `unroll` is as for `scan`.
    """
    demand_functions(body_fun)
    state = _Carry(init_val, "fori_loop")

    def step(counter: Leaves, carries: Leaves) -> Leaves:
        return state.leave(body_fun(counter[0], state.enter(carries)))

    return state.final(_native.fori_loop(lower, upper, step, state.leaves))


def _branches(functions: Sequence[Function], operands: Any) -> tuple[list[Flat], Leaves]:
    functions = tuple(functions)
    demand_functions(*functions)
    leaves, arguments = flatten(operands)
    branches: list[Flat] = []

    def agreeing(f: Function, *args: Any) -> Any:
        result = f(*args)
        if first := getattr(branches[0], "results", None):
            leaves_like(result, first, "the result of a later branch")
        return result

    branches += [Flat(lambda *args, f=f: agreeing(f, *args), arguments) for f in functions]
    return branches, leaves


def cond(pred: Any, true_fun: Function, false_fun: Function, *operands: Any) -> Any:
    """`true_fun(*operands)` if the scalar `pred` is true, and else `false_fun(*operands)`."""
    (then, otherwise), leaves = _branches([true_fun, false_fun], operands)
    results = _native.cond(pred, then, otherwise, leaves)
    return then.results.unflatten(results)


def switch(index: Any, branches: Sequence[Function], *operands: Any) -> Any:
    """`branches[index](*operands)`, with the index clamped into range."""
    flats, leaves = _branches(branches, operands)
    results = _native.switch(index, flats, leaves)
    return flats[0].results.unflatten(results)


def associative_scan(fn: Function, elems: Any, reverse: bool = False, axis: int = 0) -> Any:
    """The running results of the associative `fn` along `axis`, computed in order."""
    demand_functions(fn)
    leaves, structure = flatten(elems)

    def combine(earlier: Leaves, later: Leaves) -> Leaves:
        result = fn(structure.unflatten(read_only(earlier)), structure.unflatten(read_only(later)))
        return leaves_like(result, structure, "the result of the combining function")

    return structure.unflatten(_native.associative_scan(combine, leaves, axis, bool(reverse)))
