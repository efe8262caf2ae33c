"""Functions that say how they are differentiated."""

import functools
import inspect
from collections.abc import Sequence
from typing import Any, ClassVar

from tensure import _native, tree
from tensure._calls import (
    Chosen,
    Flat,
    Function,
    Leaves,
    integers,
    leaves_like,
    pair,
    read_only,
    spread,
    wraps,
)
from tensure._errors import fail
from tensure._native import Structure, flatten
from tensure._pickling import Reduction, pickled_by_recipe, reduction
from tensure._tracing import Tracer


@pickled_by_recipe
def checkpoint(f: Function, static_argnums: int | Sequence[int] = ()) -> Function:
    """`f`, whose intermediate values reverse mode computes again instead of keeping."""
    numbers = integers(static_argnums, "static_argnums")

    @wraps(f)
    def checkpointed(*args: Any, **keywords: Any) -> Any:
        traced = Chosen(args, numbers, "static_argnums").others()
        leaves, arguments = flatten((traced.values, keywords))
        flat = Flat(lambda values, named: f(*traced.replaced(values), **named), arguments, leaves)
        results = _native.checkpoint(flat, leaves)
        return flat.results.unflatten(results)

    return checkpointed


class _Custom:
    """A function with a rule. Arguments at `nondiff_argnums` reach both as they are."""

    _REVERSE: ClassVar[bool]

    def __init__(self, fun: Function, nondiff_argnums: int | Sequence[int] = ()) -> None:
        wraps(fun)(self)
        self._function = fun
        self._fixed = sorted(integers(nondiff_argnums, "nondiff_argnums"))
        self._rules: tuple[Function, ...] = ()
        try:
            self._signature: inspect.Signature | None = inspect.signature(fun)
        except ValueError:
            self._signature = None

    def __reduce_ex__(self, protocol: Any) -> Reduction:
        made = reduction(self, protocol, type(self), self._function, self._fixed)
        # The rules come after the function is made, since they may call it.
        return made if isinstance(made, str) else (*made, {"_rules": self._rules})

    def _positional(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, ...]:
        """A rule takes every argument by position, those left at their defaults too."""
        if self._signature is not None and (keywords or self._has_defaults_after(len(args))):
            bound = self._signature.bind(*args, **keywords)
            bound.apply_defaults()
            args, keywords = bound.args, {k: v for k, v in keywords.items() if k in bound.kwargs}
        if keywords:
            message = f"a function with a custom rule cannot take {min(keywords)} by keyword only"
            raise fail("INVALID_ARGUMENT", message, "make it positional, or close over it")
        return args

    def _has_defaults_after(self, count: int) -> bool:
        # A ufunc's optional arguments are NumPy's, and no part of the mathematics.
        return inspect.isfunction(self._function) and count < self._function.__code__.co_argcount

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        fixed = Chosen(self._positional(args, keywords), self._fixed, "nondiff_argnums")
        varying = fixed.others()
        leaves, arguments = flatten(varying.values)
        held = [leaf for leaf in tree.leaves(fixed.values) if isinstance(leaf, Tracer)]
        if not (_native.is_tracing() or held or any(isinstance(x, Tracer) for x in leaves)):
            return self._function(*args, **keywords)
        flat = Flat(lambda *values: self._function(*varying.replaced(values)), arguments)

        def rule(tracers: Leaves, given: Leaves) -> tuple[Leaves, Leaves]:
            if not self._rules:
                name = type(self).__name__
                message = f"this {name} function has no rule"
                raise fail("NOT_DIFFERENTIABLE", message, f"give it one with def{name[-3:]}")
            primals = arguments.unflatten(read_only(tracers))
            return self._derive(fixed, primals, read_only(given), flat.results)

        results = _native.custom(flat, rule, leaves, held, self._REVERSE)
        return flat.results.unflatten(results)

    def _derive(
        self, fixed: Chosen, primals: tuple[Any, ...], given: Leaves, results: Structure
    ) -> tuple[Leaves, Leaves]:
        """The leaves of the function's result, and of the derivatives that the rule computes."""
        raise NotImplementedError


class custom_jvp(_Custom):
    """A function whose derivative, in both modes, comes from the rule given to `defjvp`."""

    __module__ = "tensure"
    _REVERSE = False

    def defjvp(self, jvp: Function) -> Function:
        """Sets the rule: `jvp(*nondiff_args, primals, tangents)` gives `(result, its tangent)`."""
        self._rules = (jvp,)
        return jvp

    def defjvps(self, *jvps: Function | None) -> None:
        """Sets a term for each argument: `jvp(tangent, result, *primals)`, or `None` for zero."""
        if self._fixed:
            message = "defjvps cannot be used with nondiff_argnums"
            raise fail("INVALID_ARGUMENT", message, "use defjvp")

        self.defjvp(functools.partial(self._sum_of_terms, jvps))

    def _sum_of_terms(
        self, jvps: tuple[Function | None, ...], primals: tuple[Any, ...], tangents: tuple[Any, ...]
    ) -> tuple[Any, Any]:
        result = self(*primals)
        pairs = zip(jvps, tangents, strict=False)
        terms = [term(tangent, result, *primals) for term, tangent in pairs if term]
        return result, tree.map(lambda *parts: sum(parts[1:], parts[0]), *terms) if terms else None

    def _derive(
        self, fixed: Chosen, primals: tuple[Any, ...], given: Leaves, results: Structure
    ) -> tuple[Leaves, Leaves]:
        both = self._rules[0](*fixed.values, primals, tree.structure(primals).unflatten(given))
        result, tangent = pair(both, "a custom_jvp rule must return a pair (result, tangent)")
        leaves = leaves_like(result, results, "the result of a custom_jvp rule")
        return leaves, spread(tangent, result, "the tangent from a custom_jvp rule")


class custom_vjp(_Custom):
    """A function whose reverse-mode derivative comes from the rule given to `defvjp`."""

    __module__ = "tensure"
    _REVERSE = True

    def defvjp(self, fwd: Function, bwd: Function) -> None:
        """Sets the rule.

        `fwd(*args)` gives `(result, residuals)`, and `bwd(*nondiff_args, residuals, cotangent)`
        gives a tuple with a cotangent, or `None`, for each other argument.
        """
        self._rules = (fwd, bwd)

    def _derive(
        self, fixed: Chosen, primals: tuple[Any, ...], given: Leaves, results: Structure
    ) -> tuple[Leaves, Leaves]:
        forward, backward = self._rules
        both = forward(*fixed.others().replaced(primals))
        result, residuals = pair(both, "a forward rule must return a pair (result, residuals)")
        leaves = leaves_like(result, results, "the result of a forward rule")
        cotangents = backward(*fixed.values, residuals, results.unflatten(given))
        if not isinstance(cotangents, tuple | list):
            message = "a backward rule must return a tuple, with a cotangent for each argument"
            raise fail("INVALID_ARGUMENT", message, "for one argument, return (cotangent,)")
        return leaves, spread(tuple(cotangents), primals, "the result of a backward rule")
