"""Where programs come from: a traced function, text or a file."""

import inspect
import itertools
from collections.abc import Iterable
from typing import Any

from tensure import _native, _outline
from tensure._calls import Flat, Function, demand_functions
from tensure._errors import fail
from tensure._model import Model
from tensure._native import Spec, flatten
from tensure._options import Path, Paths, read_laws, read_path, read_strings
from tensure._program import Program


def spec(text: str) -> Spec:
    """A symbolic type such as `"f32[b, 2*n]"`, or a refined one such as `"f64[n] > 0"`."""
    return Spec(text)


def _flat(core: _native.Program, *, is_tuple: bool = False) -> Program:
    """The program that takes its arrays one by one. Several results come as a tuple."""
    results = tuple(core.result_types)
    alone = len(results) == 1 and not is_tuple
    arguments = flatten(tuple(core.names))[1]
    return Program(core, core.names, arguments, flatten(results[0] if alone else results)[1])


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
    demand_functions(f)
    names, inputs = _argument_names(f, len(examples)), []
    for name, example in zip(names, examples, strict=True):
        leaves = flatten(example)[0]
        is_whole = len(leaves) == 1 and leaves[0] is example
        inputs += [(name if is_whole else f"{name}_{i}", leaf) for i, leaf in enumerate(leaves)]
    for name, example in inputs:
        if isinstance(example, str):
            message = f"the example of {name} is a str, not an array or a spec"
            raise fail("DTYPE", message, f'for a type, write ts.spec("{example}")')
    arguments = flatten(examples)[1]
    flat = Flat(f, arguments, [example for _, example in inputs])
    conditions = read_strings(requires, "requires", "a list of conditions")
    core = _native.Program.trace(flat, inputs, conditions, bool(strict))
    return Program(core, names, arguments, flat.results)


def parse(text: str, *, strict: bool = False, laws: Paths = ()) -> Program:
    """The program that `text` spells in the `.tsr` format. Several results come as a tuple.

    The text may call the atoms of the law files `laws`.
    """
    if not isinstance(text, str):
        message = f"parse takes text, not a {type(text).__name__}"
        raise fail("INVALID_ARGUMENT", message, "read the file first")
    return _flat(_native.Program.parse(text, "<text>", bool(strict), read_laws(laws)))


def load(path: Path, *, strict: bool = False, laws: Paths = ()) -> Program:
    """The program in a file: one that `Program.save` wrote, `.tsr` text, or an ONNX model.

    Nothing in the file is unpickled or run, and no module is imported for it. Text may call the
    atoms of the law files `laws`.
    """
    name = read_path(path)
    found = _native.load(name, bool(strict), read_laws(laws))
    if isinstance(found, _native.Model):
        return Model(found)
    core, calling, is_tuple = found
    if calling is None:
        return _flat(core, is_tuple=is_tuple)
    return Program(core, *_outline.read(calling, len(core.names), len(core.result_types), name))
