"""`jit` and `fuse`: a function traced and compiled once for each signature."""

import inspect
import types
from collections.abc import Callable, Iterable
from typing import Any, Protocol, Self, overload

from tensure import _native
from tensure._calls import (
    Flat,
    Function,
    Leaves,
    integers,
    name_of,
    read_only,
    with_keywords,
    wraps,
)
from tensure._errors import Error, fail
from tensure._native import Structure
from tensure._options import read_options, read_strings
from tensure._pickling import Reduction, reduction
from tensure._tracing import Tracer


def _static_arguments(
    f: Function, numbers: tuple[int, ...], names: frozenset[str]
) -> tuple[tuple[int, ...], frozenset[str]]:
    """Completes each list from the other, so that an argument is static however it is passed."""
    try:
        parameters = inspect.signature(f).parameters.values() if numbers or names else ()
    except ValueError:
        return numbers, names
    kinds = {parameter.kind for parameter in parameters}
    positional = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    unknown: list[Any] = []
    if inspect.Parameter.VAR_KEYWORD not in kinds:
        unknown += sorted(names - {parameter.name for parameter in parameters})
    if inspect.Parameter.VAR_POSITIONAL not in kinds:
        unknown += [n for n in numbers if not -len(positional) <= n < len(positional)]
        numbers = tuple(n + len(positional) * (n < 0) for n in numbers)
    if unknown:
        message = f"the function has no argument {unknown[0]!r} to make static"
        raise fail("INVALID_ARGUMENT", message, f"its arguments are {', '.join(positional)}")
    named = {name for position, name in enumerate(positional) if position in numbers}
    numbered = [position for position, name in enumerate(positional) if name in names]
    return (*numbers, *numbered), names | named


class Jitted(_native.Dispatcher):
    """A function that is traced and compiled once for each signature."""

    _function: Function
    _options: _native.Options
    _settings: tuple[Any, ...]

    def __new__(
        cls,
        f: Function,
        static_argnums: int | Iterable[int] = (),
        static_argnames: str | Iterable[str] = (),
        options: dict[str, Any] | None = None,
        fuse: bool = False,
    ) -> Self:
        decorate = wraps(f)
        numbers = integers(static_argnums, "static_argnums")
        names = frozenset(read_strings(static_argnames, "static_argnames", "a list of names"))
        self = decorate(super().__new__(cls, *_static_arguments(f, numbers, names)))
        self._function, self._options = f, read_options(options or {}, fuse=fuse)
        self._settings = (numbers, names, options, fuse)
        return self

    def _trace(self, arguments: Structure, leaves: Leaves) -> _native.Function | None:
        flat = Flat(with_keywords(self._function), arguments, leaves)
        try:
            return _native.Function(flat, leaves, self._options)
        except Error as error:
            # Only the outermost function's arguments are read-only. An update of a caller's
            # tracer is no part of a program, so such a function runs as plain Python instead,
            # unless it has options, which that would drop.
            if error.code == "READ_ONLY" and _native.is_tracing() and not any(self._settings[2:]):
                return None
            raise

    def _inline(self, arguments: Structure, leaves: Leaves) -> Any:
        args, keywords = arguments.unflatten(
            leaf if isinstance(leaf, Tracer) else read_only([_native.lift(leaf)], [leaf])[0]
            for leaf in leaves
        )
        results, structure = _native.flatten(self._function(*args, **keywords))
        return structure.unflatten(map(_native.lift, results))

    def __get__(self, instance: object, owner: type | None = None) -> Function:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce_ex__(self, protocol: Any) -> Reduction:
        return reduction(self, protocol, Jitted, self._function, *self._settings)

    def __repr__(self) -> str:
        return f"jit({name_of(self._function)})"


class _Compiler(Protocol):
    """Compiles a function, or without one gives a decorator that will."""

    @overload
    def __call__(
        self,
        f: Function,
        static_argnums: int | Iterable[int] = (),
        static_argnames: str | Iterable[str] = (),
        **options: Any,
    ) -> Jitted: ...
    @overload
    def __call__(
        self,
        f: None = None,
        static_argnums: int | Iterable[int] = (),
        static_argnames: str | Iterable[str] = (),
        **options: Any,
    ) -> Callable[[Function], Jitted]: ...


def _compiler(name: str, documentation: str) -> _Compiler:
    def compiler(
        f: Function | None = None,
        static_argnums: int | Iterable[int] = (),
        static_argnames: str | Iterable[str] = (),
        **options: Any,
    ) -> Any:
        def decorate(f: Function) -> Jitted:
            return Jitted(f, static_argnums, static_argnames, options, fuse=name == "fuse")

        return decorate if f is None else decorate(f)

    compiler.__name__ = compiler.__qualname__ = name
    compiler.__doc__ = documentation
    return compiler


jit = _compiler(
    "jit",
    """Compiles `f` to machine code, once for each signature of its arguments.

    A signature is the structure of the arguments, the dtype and shape of each array, and the value
    of each static argument. Arrays that `f` closes over are copied when it is traced. The options:

    - `math`: "exact", "reorder" or "real", the equalities of arithmetic that may be used;
    - `tolerance`: the relative Frobenius error allowed in each constant that is replaced;
    - `laws`: paths of law files to use beside the shipped laws;
    - `measure`: whether to time the best few equal programs, and keep the fastest;
    - `debug_nans`: whether a NaN in a result raises `NOT_FINITE`, at the line that made it;
    - `backend`: "native", "reference" (the interpreter), "mlir" or "iree";
    - `device`: "cpu", or under IREE also "vulkan" or "cuda".
    """,
)

fuse = _compiler(
    "fuse",
    """`jit`, with a promise: staged reductions and one loop, and no tensor temporary.

    A function that cannot keep it raises `NOT_FUSIBLE`. It runs as written: no law is applied.
    """,
)
