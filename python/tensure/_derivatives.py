"""Derivatives, in both modes and to any order."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tensure import _native
from tensure._calls import (
    Chosen,
    Function,
    Leaves,
    demand_functions,
    integers,
    is_several,
    leaves_like,
    pair,
    read_only,
    wraps,
)
from tensure._errors import fail
from tensure._native import Structure, apply, flatten
from tensure._pickling import pickled_by_recipe
from tensure._tracing import Tracer

ArgNums = int | Sequence[int]


class GradResult(NamedTuple):
    """A function's value and its gradient."""

    value: Any
    grads: Any


GradResult.__module__ = "tensure"


class _Differentiated:
    """`f` at `primals`, on leaves. It gives those of its output apart from the auxiliary ones."""

    output: Structure
    _aux: Structure

    def __init__(self, f: Function, primals: Sequence[Any], has_aux: bool) -> None:
        demand_functions(f)
        self._f, self._has_aux = f, has_aux
        self.leaves, self.arguments = flatten(tuple(primals))

    @staticmethod
    def of_call(
        f: Function, args: Any, keywords: dict[str, Any], argnums: ArgNums, has_aux: bool
    ) -> "_Differentiated":
        """The other arguments reach `f` as they are, so it may branch on them."""
        chosen = Chosen(args, integers(argnums, "argnums"), "argnums")
        return _Differentiated(
            lambda *values: f(*chosen.replaced(values), **keywords), chosen.values, has_aux
        )

    def __call__(self, tracers: Leaves) -> tuple[Leaves, Leaves]:
        result = self._f(*self.arguments.unflatten(read_only(tracers, self.leaves)))
        needed = "with has_aux the function must return a pair (value, aux)"
        output, aux = pair(result, needed) if self._has_aux else (result, None)
        (outputs, self.output), (others, self._aux) = flatten(output), flatten(aux)
        return outputs, others

    def results(self, leaves: Leaves) -> tuple[Any, Any]:
        """The output and the auxiliary result."""
        count = self.output.num_leaves
        return self.output.unflatten(leaves[:count]), self._aux.unflatten(leaves[count:])

    def per_argument(self, leaves: Leaves, argnums: ArgNums) -> Any:
        derivatives = self.arguments.unflatten(leaves)
        return derivatives if is_several(argnums) else derivatives[0]


@pickled_by_recipe
def value_and_grad(
    f: Function, argnums: ArgNums = 0, has_aux: bool = False
) -> Callable[..., GradResult]:
    """The function that gives the scalar value of `f` and its gradient in the chosen arguments.

    With `has_aux`, `f` returns `(value, aux)`, and that pair is the result's `value`.
    """

    @wraps(f)
    def with_gradient(*args: Any, **keywords: Any) -> GradResult:
        target = _Differentiated.of_call(f, args, keywords, argnums, has_aux)

        def scalar_first(tracers: Leaves) -> Leaves:
            outputs, others = target(tracers)
            if target.output != flatten(0.0)[1]:
                raise fail(
                    "NOT_SCALAR",
                    f"a gradient needs one scalar, but the function returns {target.output}",
                    "use has_aux for other results, or jacrev for several outputs",
                )
            return outputs + others

        results, grads = _native.value_and_grad(scalar_first, target.leaves)
        both = target.results(results)
        return GradResult(both if has_aux else both[0], target.per_argument(grads, argnums))

    return with_gradient


@pickled_by_recipe
def grad(f: Function, argnums: ArgNums = 0, has_aux: bool = False) -> Function:
    """The function that gives the gradient of the scalar `f` in the chosen arguments.

    With `has_aux`, `f` returns `(value, aux)` and the result is `(gradient, aux)`.
    """
    with_gradient = value_and_grad(f, argnums, has_aux)

    @wraps(f)
    def gradient(*args: Any, **keywords: Any) -> Any:
        value, grads = with_gradient(*args, **keywords)
        return (grads, value[1]) if has_aux else grads

    return gradient


def jvp(f: Function, primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False) -> Any:
    """`f(*primals)` and its derivative along `tangents`; and then `aux`, with `has_aux`."""
    if not (isinstance(primals, tuple | list) and isinstance(tangents, tuple | list)):
        message = "jvp takes its primals and its tangents as tuples"
        raise fail("INVALID_ARGUMENT", message, "write jvp(f, (x,), (dx,))")
    target = _Differentiated(f, primals, has_aux)

    def with_constant_aux(tracers: Leaves) -> Leaves:
        outputs, others = target(tracers)
        return [*outputs, *stop_gradient(others)]

    directions = leaves_like(tuple(tangents), target.arguments, "the tuple of tangents")
    results, slopes = _native.jvp(with_constant_aux, target.leaves, directions)
    (output, aux), slope = target.results(results), target.results(slopes)[0]
    return (output, slope, aux) if has_aux else (output, slope)


def vjp(f: Function, *primals: Any, has_aux: bool = False) -> Any:
    """`f(*primals)` and its pullback; and then `aux`, with `has_aux`.

    The pullback takes a cotangent of the output to a tuple of those of the primals.
    """
    target = _Differentiated(f, primals, has_aux)
    results, backward = _native.vjp(target, target.leaves)
    arguments, shape = target.arguments, target.output

    def pullback(cotangent: Any) -> Any:
        return arguments.unflatten(backward(leaves_like(cotangent, shape, "the cotangent")))

    output, aux = target.results(results)
    return (output, pullback, aux) if has_aux else (output, pullback)


def _jacobian(f: Function, argnums: ArgNums, has_aux: bool, *, reverse: bool) -> Function:
    @wraps(f)
    def jacobian(*args: Any, **keywords: Any) -> Any:
        target = _Differentiated.of_call(f, args, keywords, argnums, has_aux)
        results, blocks = _native.jacobian(target, target.leaves, reverse)
        width = len(target.leaves)
        rows = (blocks[row * width : (row + 1) * width] for row in range(target.output.num_leaves))
        tree = target.output.unflatten(target.per_argument(row, argnums) for row in rows)
        return (tree, target.results(results)[1]) if has_aux else tree

    return jacobian


@pickled_by_recipe
def jacfwd(f: Function, argnums: ArgNums = 0, has_aux: bool = False) -> Function:
    """The function that gives the Jacobian of `f`, a column at a time. Output axes come first."""
    return _jacobian(f, argnums, has_aux, reverse=False)


@pickled_by_recipe
def jacrev(f: Function, argnums: ArgNums = 0, has_aux: bool = False) -> Function:
    """The function that gives the Jacobian of `f`, a row at a time. Output axes come first."""
    return _jacobian(f, argnums, has_aux, reverse=True)


@pickled_by_recipe
def hessian(f: Function, argnums: ArgNums = 0, has_aux: bool = False) -> Function:
    """The function that gives the second derivatives of `f`."""
    return jacfwd(jacrev(f, argnums, has_aux), argnums, has_aux)


def stop_gradient(x: Any) -> Any:
    """The same tree of values, through which no derivative flows."""
    leaves, structure = flatten(x)
    return structure.unflatten(
        apply("stop_gradient", leaf) if isinstance(leaf, Tracer) else leaf for leaf in leaves
    )


@pickled_by_recipe
def no_grad(f: Function) -> Function:
    """The function that gives the value of `f`, with a derivative of zero."""

    @wraps(f)
    def constant(*args: Any, **keywords: Any) -> Any:
        leaves, arguments = flatten((args, keywords))
        args, keywords = arguments.unflatten(read_only(stop_gradient(leaves), leaves))
        return stop_gradient(f(*args, **keywords))

    return constant
