"""From an exported graph to a `Program` with the module's signature, symbols and weights."""

import collections
import functools
import inspect
import keyword
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import Node
from torch.fx._pytree import tree_flatten_spec
from torch.utils import _pytree as pytree

from tensure import _native
from tensure._errors import Error, fail
from tensure._program import Program
from tensure._sources import spec, trace
from tensure._torch import sizes
from tensure._torch.aten.table import require
from tensure._torch.tensors import dtype_name, to_numpy
from tensure._torch.walk import Walk, check_supported

_NOT_RANDOM = "a Program is pure: call module.eval() first, or train through torch.compile"


class _Exported:
    """An exported graph as a function of traced values, with the signature of its module."""

    def __init__(self, exported: ExportedProgram) -> None:
        self.exported, signature = exported, exported.graph_signature
        placeholders = exported.graph.find_nodes(op="placeholder")
        self.inputs = list(zip(signature.input_specs, placeholders, strict=True))
        self.arguments = [node for each, node in self.inputs if each.kind == InputKind.USER_INPUT]
        self.held = {**exported.state_dict, **exported.constants}
        self.updated: list[str] = []
        for output in signature.output_specs:
            if output.kind == OutputKind.USER_INPUT_MUTATION:
                message = f"the module updates its argument {output.target}, which is read-only"
                raise fail("READ_ONLY", message, "update a clone() of it, and return that")
            if output.kind not in (OutputKind.USER_OUTPUT, OutputKind.TOKEN):
                self.updated.append(output.target or "")

    def remembered(self) -> list[str]:
        """The updated buffers that the result depends on, so that a second call would differ."""
        outputs = self._outputs(self.exported.graph.output_node().args[0])[0]
        pending = [node for node in outputs if isinstance(node, Node)]
        read = set(pending)
        while pending:
            fresh = set(pending.pop().all_input_nodes) - read
            read |= fresh
            pending += fresh
        return [s.target for s, node in self.inputs if s.target in self.updated and node in read]

    def _outputs(self, values: Any) -> tuple[list[Any], dict[str, Any]]:
        """The user's results, and the updated buffers."""
        pairs = list(zip(self.exported.graph_signature.output_specs, values, strict=True))
        users = [value for each, value in pairs if each.kind == OutputKind.USER_OUTPUT]
        return users, {each.target: x for each, x in pairs if each.target in self.updated}

    def __call__(self, state: dict[str, Any], args: Any, keywords: Any) -> tuple[Any, Any]:
        given = iter(tree_flatten_spec((args, keywords), self.exported.call_spec.in_spec))
        # Tied parameters are one weight, under the first of their names.
        constants: dict[int, Any] = {}
        first_names = {id(tensor): name for name, tensor in reversed(self.held.items())}

        def value(each: Any, node: Node) -> Any:
            if each.kind == InputKind.USER_INPUT:
                return _as_exported(next(given), node)
            if each.target in state or each.kind == InputKind.TOKEN or not node.users:
                return state.get(each.target)
            tensor = self.held[each.target]
            if id(tensor) not in constants:
                is_weight = each.kind == InputKind.PARAMETER and tensor.is_floating_point()
                name = first_names[id(tensor)] if is_weight else None
                constants[id(tensor)] = _native.constant(to_numpy(tensor), name)
            return constants[id(tensor)]

        values = [value(*pair) for pair in self.inputs]
        results, state = self._outputs(Walk(_NOT_RANDOM).run(self.exported.graph_module, values))
        return _rebuilt(self.exported.call_spec.out_spec, iter(results)), state


def _as_exported(given: Any, node: Node) -> Any:
    """An argument that is no tensor has one value in the graph, which each call must give."""
    example = node.meta.get("val")
    if not isinstance(example, int | float):
        return given
    require(given == example, f"{node.name} must be {example}, as it was when exported")
    return example


def _rebuilt(structure: Any, leaves: Iterator[Any]) -> Any:
    """The result in its containers. A dict with attributes becomes a named tuple with keys."""
    if structure.is_leaf():
        return next(leaves)
    children = [_rebuilt(child, leaves) for child in structure.children()]
    kind = structure.type
    if isinstance(kind, type) and issubclass(kind, dict) and hasattr(kind, "__dataclass_fields__"):
        return _filled_record(kind.__name__, tuple(structure.context), children)
    if getattr(kind, "__module__", None) == "torch.return_types":
        return _filled_record(kind.__name__, kind.__match_args__, children)
    return pytree.SUPPORTED_NODES[kind].unflatten_fn(children, structure.context)


@functools.cache
def _record(name: str, keys: tuple[str, ...]) -> Any:
    def item(self: Any, key: Any) -> Any:
        return self._asdict()[key] if isinstance(key, str) else tuple.__getitem__(self, key)

    members = {
        "__slots__": (),
        "__getitem__": item,
        "__reduce__": lambda self: (_filled_record, (name, keys, tuple(self))),
        "keys": lambda _: keys,
    }
    return type(name, (collections.namedtuple(name, keys),), members)


def _filled_record(name: str, keys: tuple[str, ...], values: Iterable[Any]) -> Any:
    return _record(name, keys)(*values)


class _Symbols:
    """A `Dim` for each of the export's symbols, under the name that the user gave it."""

    def __init__(self, arguments: list[Node]) -> None:
        self.dims: dict[Any, Any] = {}
        self._environment: Any = None
        for node in arguments:
            for axis, size in enumerate(getattr(node.meta.get("val"), "shape", ())):
                found: set[Any] = getattr(sizes.expression(size), "free_symbols", set())
                for symbol in found - self.dims.keys():
                    self._environment = size.node.shape_env
                    name = self._given_name(symbol) or f"{node.name}_{axis}"
                    self.dims[symbol] = spec(f"bool[{name}]").shape[0]

    def _given_name(self, symbol: Any) -> str | None:
        names = self._environment.source_name_to_debug_name
        for origin in self._environment.var_to_sources.get(symbol, ()):
            name: str = origin.name() if callable(origin.name) else origin.name
            if (name := names.get(name, name)).isidentifier() and not keyword.iskeyword(name):
                return str(name)
        return None

    def example(self, node: Node) -> Any:
        example = node.meta.get("val")
        if isinstance(example, torch.Tensor):
            shape = [str(sizes.evaluate(sizes.expression(n), self.dims)) for n in example.shape]
            return spec(f"{dtype_name(example.dtype)}[{', '.join(shape)}]")
        if not isinstance(example, int | float | None):
            message = f"the argument {node.name} is a {type(example).__name__}, not a tensor"
            raise fail("UNSUPPORTED", message, "fix it in a module that wraps this one")
        return example

    def requires(self, ranges: Mapping[Any, Any], least: int) -> list[str]:
        """The ranges of the symbols, less the lower bounds below `least`, and the guards."""
        found = []
        for symbol, dim in self.dims.items():
            bounds = ranges.get(symbol) or self._environment.var_to_range[symbol]
            found += [f"{dim} >= {max(bounds.lower, 2)}"] * bool(max(bounds.lower, 2) >= least)
            found += [f"{dim} <= {bounds.upper}"] * bool(bounds.upper < 2**62)
        for guard in self._environment.guards if self.dims else ():
            claim = self._environment.replace(guard.expr)
            if claim.free_symbols and claim.free_symbols <= self.dims.keys():
                found.append(sizes.condition(claim, self.dims))
        return found


def convert(exported: ExportedProgram, with_state: bool) -> Program:
    check_supported(exported.graph_module)
    graph = _Exported(exported)
    if not with_state and (remembered := graph.remembered()):
        message = f"the module keeps state between calls, in {', '.join(remembered)}"
        raise fail("UNSUPPORTED", message, "pass state=True, to take and return those buffers")
    symbols = _Symbols(graph.arguments)
    leaves = [symbols.example(node) for node in graph.arguments]
    args, keywords = pytree.tree_unflatten(leaves, exported.call_spec.in_spec)
    declared = exported.module_call_graph[0].signature
    names = (declared and declared.forward_arg_names) or [
        *(f"x{position}" for position in range(len(args))),
        *keywords,
    ]
    examples = [*args, *(keywords[name] for name in names[len(args) :])]

    def function(*values: Any) -> Any:
        state, values = (values[0], values[1:]) if with_state else ({}, values)
        named = dict(zip(names[len(args) :], values[len(args) :], strict=True))
        both = graph(state, values[: len(args)], named)
        return both if with_state else both[0]

    if with_state:
        examples.insert(0, {name: to_numpy(graph.held[name]) for name in graph.updated})
    first = ["state" if "state" not in names else "state_"] * with_state
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = [inspect.Parameter(name, kind) for name in (*first, *names)]
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    # PyTorch reasons as if each size were at least 2, and yet lets a call have 1. So does the
    # program, unless its shapes would then disagree.
    try:
        return trace(function, *examples, requires=symbols.requires(exported.range_constraints, 3))
    except Error as error:
        if error.code != "SHAPE_MISMATCH" or not symbols.dims:
            raise
    return trace(function, *examples, requires=symbols.requires(exported.range_constraints, 2))
