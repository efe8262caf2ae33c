"""Programs: functions that are traced or parsed once, and checked for all the sizes they allow."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tensure import _native, _outline
from tensure._calls import leaves_like
from tensure._errors import fail, require_package
from tensure._jit import Jitted
from tensure._native import Structure, flatten
from tensure._options import Path, Paths, read_options, read_path, read_sizes


@dataclass(frozen=True)
class Stats:
    """What one call costs."""

    kernels: int
    # The memory that it needs besides its arguments and results.
    temporary_bytes: int


@dataclass(frozen=True)
class Cost:
    """The optimizer's estimate for one call. Work on constants alone is not counted."""

    flops: float
    # The traffic to and from memory.
    bytes: float


@dataclass(frozen=True)
class Measurement:
    """A source and its optimized program, run on the same made-up arguments."""

    # The best call of each, in seconds.
    before: float
    after: float
    # The greatest relative Frobenius distance between a result and the source's.
    difference: float


@dataclass(frozen=True)
class Optimized:
    """A cheaper equal program, and the proof that it is equal."""

    program: "Program"
    # JSON text, for `verify`.
    certificate: str = field(repr=False)
    # The names of the laws that the certificate uses.
    laws: list[str]
    before: Cost
    after: Cost
    # Under `measure=True`, if the program can run on made-up arguments.
    measurement: Measurement | None


class Compiled:
    """A program with its options. It is compiled for each size that it is called with."""

    def __init__(self, program: "Program", options: dict[str, Any]) -> None:
        core, arguments, results = program._core, program._arguments, program._results
        chosen = read_options(options)

        def call(*args: Any) -> Any:
            leaves, found = flatten(args)
            if found != arguments and not _outline.stands_for(arguments, found):
                leaves_like(args, arguments, "the tuple of the program's arguments")
            return results.unflatten(core(leaves, chosen))

        self._core, self._names, self._options = core, program._names, chosen
        self._jitted = Jitted(call, options=options)
        self._recipe = ((core, program._names, arguments, results), options)

    def __reduce__(self) -> tuple[Any, ...]:
        parts, options = self._recipe
        return Compiled, (Program(*parts), options)

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        if keywords or len(args) != len(self._names):
            names = self._names[len(args) :]
            if set(names) != set(keywords) or len(args) > len(self._names):
                given = ", ".join([f"{len(args)} by position", *keywords])
                message = f"the program takes ({', '.join(self._names)}), but was given {given}"
                raise fail("INVALID_ARGUMENT", message, "give each argument once")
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

    def compile(self, **options: Any) -> Compiled:
        """The program as a function with the options of `jit`, and with `stats`."""
        return Compiled(self, options)

    def optimize(self, sizes: Mapping[str, int] | None = None, **options: Any) -> Optimized:
        """Finds the cheaper equal program that `jit` would run, and a certificate for it.

        A symbolic program stays symbolic, and equal at all sizes. It is made cheap at `sizes`, the
        typical values of its symbols, such as `{"n": 1000}`; the others count as 256.
        """
        found = self._core.optimize(read_sizes(sizes), read_options(options))
        core, certificate, laws, (before, after), measured = found
        program = Program(core, self._names, self._arguments, self._results)
        measurement = Measurement(*measured) if measured else None
        return Optimized(program, certificate, laws, Cost(*before), Cost(*after), measurement)

    def open_weights(self) -> tuple["Program", dict[str, Any]]:
        """A program that takes a dict of weights before these arguments, and that dict.

        The weights of an imported model keep their names. Those of a traced function are the float
        arrays with an axis that it closed over: `w0`, `w1`, … in order of first use.
        """
        core, keys, arrays = self._core.open_weights()
        weights = dict(zip(keys, arrays, strict=True))
        others = self._arguments.unflatten(range(self._arguments.num_leaves))
        spellings = ("weights" + "_" * count for count in itertools.count())
        names = [next(name for name in spellings if name not in self._names), *self._names]
        return Program(core, names, flatten((weights, *others))[1], self._results), weights

    def to_onnx(self) -> bytes:
        """An ONNX model that computes the same, at all sizes.

        Its inputs and outputs are the leaves of the arguments and of the result.
        """
        return self._core.to_onnx()

    def to_torch(self, *, trainable: bool = False, **options: Any) -> Any:
        """A `torch.nn.Module` that runs the program with the options of `jit`, under autograd.

        If `trainable`, the program's weights are its parameters. Otherwise they stay constants.
        """
        require_package("torch", "'tensure[torch]'")
        from tensure._torch.module import ProgramModule

        return ProgramModule(self, bool(trainable), options)

    def to_mlir(self) -> str:
        """The program as an MLIR module with one function, `@main`, for all its sizes."""
        return self._core.to_mlir()

    def build(self, path: Path, sizes: Mapping[str, int] | None = None, **options: Any) -> None:
        """Writes a shared library that needs only the C library, and its C header beside it.

        `libNAME.so` exports `NAME_call`, which takes the symbols that `sizes` does not fix.
        """
        self._core.build(read_path(path), read_sizes(sizes), read_options(options))

    def save(self, path: Path) -> None:
        """Writes the program with its weights, for `load` in this release or a later one.

        A failure leaves the file as it was.
        """
        calling = _outline.write(self._names, self._arguments, self._results)
        _native.save(self._core, read_path(path), calling)

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, (self._core, self._names, self._arguments, self._results)

    def __str__(self) -> str:
        return str(self._core)

    def __repr__(self) -> str:
        core = self._core
        return f"<Program ({', '.join(core.argument_types)}) -> {', '.join(core.result_types)}>"


def verify(
    certificate: str,
    source: Program,
    optimized: Program,
    *,
    math: str = "reorder",
    tolerance: float | None = None,
    laws: Paths = (),
) -> None:
    """Replays the certificate that `optimized` equals `source`, or raises `CERTIFICATE_REJECTED`.

    A step is rejected too if it needs more than `math` and `tolerance` allow, or a law that is
    neither shipped nor in the files `laws`.
    """
    if not isinstance(certificate, str):
        message = f"a certificate is text, not a {type(certificate).__name__}"
        raise fail("INVALID_ARGUMENT", message, "pass `result.certificate`, or read its file")
    for program in (source, optimized):
        if not isinstance(program, Program):
            message = f"verify takes two programs, not a {type(program).__name__}"
            raise fail("INVALID_ARGUMENT", message, "pass the source, and then `result.program`")
    options = read_options({"math": math, "tolerance": tolerance, "laws": laws})
    # Text that is not Unicode is damaged like any other.
    source._core.verify(certificate.encode(errors="replace").decode(), optimized._core, options)
