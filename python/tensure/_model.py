"""An imported ONNX model: a program that can also be imported again for one call."""

import functools
from typing import Any, Self

from tensure import _native
from tensure._errors import Error
from tensure._native import flatten
from tensure._options import read_options
from tensure._program import Compiled, Program, Stats


class _Shared:
    """A model never changes, so it is its own copy. Unlike its pickle, that can specialize."""

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


class CompiledModel(_Shared, Compiled):
    """A model with its options."""

    def __init__(self, program: "Model", options: dict[str, Any]) -> None:
        self._program, self._settings = program, options
        self._runner = _native.Runner(program._model, read_options(options))

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        return tuple(self._runner(args, keywords))

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled(self._program, self._settings).__reduce__()

    @property
    def stats(self) -> Stats:
        """These are of the latest call, if there has been one."""
        latest = self._runner.stats()
        return Stats(*latest) if latest else Compiled(self._program, self._settings).stats


class Model(_Shared, Program):
    """A program that takes its inputs by position or by name, and returns a tuple."""

    def __init__(self, model: _native.Model) -> None:
        self._model, self._names = model, model.inputs
        self._arguments = flatten(tuple(model.inputs))[1]
        self._results = flatten(tuple(model.outputs))[1]
        self._compiled = self.compile()

    @functools.cached_property
    def _core(self) -> _native.Program:  # type: ignore[override]
        return self._model.program()

    def compile(self, **options: Any) -> Compiled:
        return CompiledModel(self, options)

    def __repr__(self) -> str:
        try:
            return super().__repr__()
        except Error:
            inputs, outputs = ", ".join(self._names), ", ".join(self._model.outputs)
            return f"<Program ({inputs}) -> {outputs}, specialized at each call>"
