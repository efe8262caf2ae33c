"""The containers of a program's arguments and results, as plain data that a file can hold.

Reading an outline imports nothing and runs no code that the file chooses. A named tuple or a
dataclass is the class of that name if its module is already imported and its fields are the same;
otherwise a stand-in with those fields takes its place.
"""

import collections
import dataclasses
import sys
from typing import Any

from tensure._errors import fail
from tensure._native import Structure, flatten

_LEAF = object()
_SEQUENCES: dict[str, type] = {"tuple": tuple, "list": list}
_MAPPINGS: dict[str, type] = {"dict": dict, "OrderedDict": collections.OrderedDict}
_FACTORIES: dict[str, Any] = {
    **{kind.__name__: kind for kind in (list, dict, set, int, float)},
    "None": None,
}


class _StandIn:
    """Marks a class that was made from an outline."""

    __slots__ = ()


def _fields(kind: Any) -> list[list[Any]] | None:
    """The name of each field of a named tuple or a dataclass, and whether it is static."""
    if isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return [[name, False] for name in kind._fields]
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return [[f.name, bool(f.metadata.get("static"))] for f in dataclasses.fields(kind)]
    return None


def _describe(tree: Any, *, with_classes: bool) -> Any:
    def each(children: Any) -> list[Any]:
        return [_describe(child, with_classes=with_classes) for child in children]

    kind = type(tree)
    if tree is _LEAF:
        return ["array"]
    if tree is None or kind in (bool, int, float, str):
        return tree
    if kind in _SEQUENCES.values():
        return [kind.__name__, each(tree)]
    if kind in _MAPPINGS.values():
        return [kind.__name__, each(tree), each(tree.values())]
    if kind is collections.defaultdict and tree.default_factory in _FACTORIES.values():
        factory = getattr(tree.default_factory, "__name__", "None")
        return ["defaultdict", each(tree), each(tree.values()), factory]
    if (fields := _fields(kind)) is not None:
        is_tuple = isinstance(tree, tuple)
        values = tree if is_tuple else [getattr(tree, name) for name, _ in fields]
        name = [kind.__module__, kind.__qualname__] if with_classes else kind.__name__
        return ["namedtuple" if is_tuple else "dataclass", name, fields, each(values)]
    message = f"a file cannot hold the {kind.__name__} in this program's arguments or results"
    help = "use tuples, lists, dicts, named tuples and dataclasses of plain values, or pickle it"
    raise fail("UNSUPPORTED", message, help)


def _outline(structure: Structure, *, with_classes: bool = True) -> Any:
    tree = structure.unflatten([_LEAF] * structure.num_leaves)
    return _describe(tree, with_classes=with_classes)


def _class(module: str, name: str, fields: list[list[Any]], *, is_tuple: bool) -> Any:
    found: Any = sys.modules.get(module)
    for part in name.split("."):
        # `getattr` could make a lazy module import another.
        found = getattr(found, "__dict__", {}).get(part)
    if _fields(found) == fields and issubclass(found, tuple) == is_tuple:
        return found
    short, names = name.rpartition(".")[2], [field for field, _ in fields]
    if not all(word.isidentifier() and not word.startswith("__") for word in names):
        raise ValueError(f"{names} are not the names of fields")
    if is_tuple:
        base = collections.namedtuple("base", names, rename=True)  # type: ignore[misc]
        found = type(short, (base, _StandIn), {"__slots__": ()})
    else:
        specs = [(n, Any, dataclasses.field(metadata={"static": static})) for n, static in fields]
        found = dataclasses.make_dataclass(short, specs, bases=(_StandIn,), frozen=True)
    found.__module__, found.__qualname__ = module, name
    return found


def _tree(data: Any) -> Any:
    match data:
        case None | bool() | int() | float() | str():
            return data
        case ["array"]:
            return _LEAF
        case [kind, list(children)]:
            return _SEQUENCES[kind](map(_tree, children))
        case [kind, list(keys), list(values)]:
            return _MAPPINGS[kind](zip(map(_tree, keys), map(_tree, values), strict=True))
        case ["defaultdict", keys, values, factory]:
            return collections.defaultdict(_FACTORIES[factory], _tree(["dict", keys, values]))
        case ["namedtuple", [module, name], fields, values] if len(fields) == len(values):
            return tuple.__new__(_class(module, name, fields, is_tuple=True), map(_tree, values))
        case ["dataclass", [module, name], fields, values]:
            instance = object.__new__(_class(module, name, fields, is_tuple=False))
            for (field, _), value in zip(fields, values, strict=True):
                object.__setattr__(instance, field, _tree(value))
            return instance
    raise ValueError(f"{data!r:.60} is no container")


def write(names: list[str], arguments: Structure, results: Structure) -> str:
    """How a program is called, as JSON."""
    import json

    return json.dumps([names, _outline(arguments), _outline(results)])


def read(text: str, inputs: int, outputs: int, file: str) -> tuple[list[str], Structure, Structure]:
    """What `write` was given, for a program with this many arrays going in and coming out."""
    import json

    try:
        names, given, returned = json.loads(text)
        arguments, results = flatten(_tree(given))[1], flatten(_tree(returned))[1]
        if given[0] != "tuple" or list(map(type, names)) != [str] * len(given[1]):
            raise ValueError("its arguments do not match their names")
        if (arguments.num_leaves, results.num_leaves) != (inputs, outputs):
            raise ValueError("they do not hold its arrays")
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as cause:
        message = f"cannot read {file}: its arguments and results are damaged: {cause}"
        raise fail("BAD_FILE", message) from None
    return names, arguments, results


def stands_for(expected: Structure, found: Structure) -> bool:
    """Whether the two differ only in that `expected` has stand-ins for the classes of `found`."""
    tree = expected.unflatten([_LEAF] * expected.num_leaves)
    parts = flatten(tree, lambda part: isinstance(part, _StandIn))[0]
    if not any(isinstance(part, _StandIn) for part in parts):
        return False
    return bool(_outline(expected, with_classes=False) == _outline(found, with_classes=False))
