"""Programs: functions that are traced or parsed once, and checked for all the sizes they allow."""

import inspect
import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from tensure import _native
from tensure._calls import Flat, Function, leaves_like
from tensure._errors import fail
from tensure._jit import Jitted, read_options
from tensure._native import Spec, Structure, flatten


def spec(text: str) -> Spec:
    """A symbolic type such as `"f32[b, 2*n]"`, or a refined one such as `"f64[n] > 0"`."""
    return Spec(text)


@dataclass(frozen=True)
class Stats:
    """What one call costs."""

    kernels: int
    # The memory that it needs besides its arguments and results.
    temporary_bytes: int


class Compiled:
    """A program with its options. It is compiled for each size that it is called with."""

    def __init__(self, program: "Program", options: dict[str, str]) -> None:
        core, arguments, results = program._core, program._arguments, program._results
        chosen = read_options(options)

        def call(*args: Any) -> Any:
            leaves = leaves_like(args, arguments, "the tuple of the program's arguments")
            return results.unflatten(core(leaves, chosen))

        self._core, self._names, self._options = core, program._names, chosen
        self._jitted = Jitted(call, options=options)

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        if keywords:
            names = self._names[len(args) :]
            if set(names) != set(keywords):
                message = f"the program takes {', '.join(self._names)}, each once"
                raise fail("INVALID_ARGUMENT", message)
            args += tuple(keywords[name] for name in names)
        return self._jitted(*args)

    @property
    def stats(self) -> Stats:
        """For a symbolic program, these are of the latest call."""
        if stats := self._core.stats(self._options):
            return Stats(*stats)
        if latest := self._jitted._latest():
            return Stats(*latest.stats())
        message = "a symbolic program has no statistics until its sizes are known"
        raise fail("NOT_SPECIALIZABLE", message, "call it first, or trace it on examples")


class Program:
    """A checked function of arrays, from `trace` or `parse`. `str` gives its text.

    It is called like the function that it came from, also inside any transform.
    """

    __module__ = "tensure"

    def __init__(
        self, core: _native.Program, names: list[str], arguments: Structure, results: Structure
    ) -> None:
        self._core, self._names, self._arguments, self._results = core, names, arguments, results
        self._compiled = self.compile()

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        return self._compiled(*args, **keywords)

    @property
    def result_types(self) -> list[str]:
        """The type of each array in the result, such as `"f32[b, 2*n]"`."""
        return self._core.result_types

    def compile(self, **options: str) -> Compiled:
        """The program as a function with the options of `jit`, and with `stats`."""
        return Compiled(self, options)

    def __str__(self) -> str:
        return str(self._core)

    def __repr__(self) -> str:
        core = self._core
        return f"<Program ({', '.join(core.argument_types)}) -> {', '.join(core.result_types)}>"


def _argument_names(f: Function, count: int) -> list[str]:
    try:
        parameters = inspect.signature(f).parameters.values()
    except ValueError:
        return [f"x{position}" for position in range(count)]
    named = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    spare = (name for n in itertools.count(len(named)) if (name := f"x{n}") not in named)
    return list(itertools.islice(itertools.chain(named, spare), count))


def trace(
    f: Function, *examples: Any, requires: str | Iterable[str] = (), strict: bool = False
) -> Program:
    """The program of `f`, for arguments like the examples, any array of which may be a `spec`.

    `requires` are conditions on the symbols, such as `"n % 4 == 0"`. Shapes that can disagree are
    an error now. What can be neither proved nor refuted is checked at each call, unless `strict`.
    """
    names, inputs = _argument_names(f, len(examples)), []
    for name, example in zip(names, examples, strict=True):
        leaves = flatten(example)[0]
        is_whole = len(leaves) == 1 and leaves[0] is example
        inputs += [(name if is_whole else f"{name}_{i}", leaf) for i, leaf in enumerate(leaves)]
    arguments = flatten(examples)[1]
    flat = Flat(f, arguments, [example for _, example in inputs])
    conditions = [requires] if isinstance(requires, str) else list(requires)
    core = _native.Program.trace(flat, inputs, conditions, bool(strict))
    return Program(core, names, arguments, flat.results)


def parse(text: str, *, strict: bool = False) -> Program:
    """The program that `text` spells in the `.tsr` format. Several results come as a tuple."""
    if not isinstance(text, str):
        message = f"parse takes text, not a {type(text).__name__}"
        raise fail("INVALID_ARGUMENT", message, "read the file first")
    core = _native.Program.parse(text, "<text>", bool(strict))
    results = tuple(core.result_types)
    structures = (
        flatten(tuple(core.names))[1],
        flatten(results[0] if len(results) == 1 else results)[1],
    )
    return Program(core, core.names, *structures)
