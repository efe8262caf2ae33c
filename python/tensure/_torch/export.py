"""From a module to a pure graph of the ops that have rules, through `torch.export`."""

import contextlib
import copy
import functools
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch.export import ExportedProgram
from torch.fx import GraphModule
from torch.utils import _pytree as pytree

from tensure._errors import Error, fail
from tensure._torch import source
from tensure._torch.tensors import from_numpy
from tensure._torch.walk import decompositions


def export(
    module: Any, args: Any, kwargs: Mapping[str, Any] | None, dynamic_shapes: Any
) -> ExportedProgram:
    """The module's graph, without updates in place, in the ops that have rules."""
    is_exported = isinstance(module, ExportedProgram)
    if is_exported and not (args is kwargs is dynamic_shapes is None):
        raise fail("INVALID_ARGUMENT", "an ExportedProgram has its arguments and shapes already")
    if not is_exported and not callable(module):
        message = f"from_torch takes a module or a function, not a {type(module).__name__}"
        raise fail("INVALID_ARGUMENT", message)
    if not is_exported and args is None and kwargs is None:
        raise fail("INVALID_ARGUMENT", "from_torch needs example arguments", "pass them as a tuple")
    try:
        exported: ExportedProgram = module
        if not is_exported:
            exported = _exported(module, args, kwargs, dynamic_shapes)
        core = torch.export.default_decompositions().materialize()
        with _no_grad_spelled_out(exported.graph_module):
            exported = exported.run_decompositions(decompositions(core))
    except Exception as error:
        raise _explained(error) from error
    return exported


def _exported(module: Any, args: Any, kwargs: Any, dynamic_shapes: Any) -> ExportedProgram:
    if not isinstance(args, tuple | list):
        args = () if args is None else (args,)
    examples = pytree.tree_map_only(np.ndarray, _tensor_like, (tuple(args), dict(kwargs or {})))
    # The graph tells only where gradients are turned off, so they must be on to begin with.
    with torch.enable_grad():
        return torch.export.export(_as_module(module), *examples, dynamic_shapes=dynamic_shapes)


@contextlib.contextmanager
def _no_grad_spelled_out(module: GraphModule) -> Iterator[None]:
    """For a while, detaches the results of each `no_grad` block, which decomposing would forget."""
    wrapper = torch.ops.higher_order.wrap_with_set_grad_enabled
    blocks = [
        outer.get_submodule(node.args[1].target)
        for outer in module.modules()
        if isinstance(outer, GraphModule)
        for node in outer.graph.find_nodes(op="call_function", target=wrapper)
        if not node.args[0]
    ]
    originals = [(block, block.graph) for block in blocks]
    for block, original in originals:
        graph: Any = copy.deepcopy(original)
        output = graph.output_node()
        for node in output.all_input_nodes:
            # An update in place leaves its tensor's gradient as it was.
            is_update = getattr(getattr(node.target, "_schema", None), "is_mutable", False)
            if isinstance(node.meta.get("val"), torch.Tensor) and not is_update:
                with graph.inserting_before(output):
                    detached = graph.call_function(torch.ops.aten.detach.default, (node,))
                detached.meta = dict(node.meta)
                output.replace_input_with(node, detached)
        block.graph = graph
    try:
        yield
    finally:
        for block, original in originals:
            block.graph = original


def _tensor_like(array: np.ndarray[Any, Any]) -> torch.Tensor:
    return from_numpy(array.copy())


def _as_module(f: Callable[..., Any]) -> torch.nn.Module:
    if isinstance(f, torch.nn.Module):
        return f
    if isinstance(f, types.FunctionType):
        # PyTorch records the lines of those functions only that have this name.
        code, defaults = f.__code__.replace(co_name="forward"), f.__kwdefaults__
        f = types.FunctionType(code, f.__globals__, None, f.__defaults__, f.__closure__)
        f.__kwdefaults__ = defaults
    module = torch.nn.Module()
    module.forward = f
    return module


def _explained(error: Exception) -> Error:
    """PyTorch's failure as one of Tensure's, at the model's line that it last passed through."""
    reason = next(iter(str(error).strip().splitlines()), "")
    message = f"torch.export failed with {type(error).__name__}: {reason}"
    if "DataDependent" in type(error).__name__:
        help = "a branch or a shape depends on data: use torch.cond or torch.where"
        make = functools.partial(fail, "NOT_SPECIALIZABLE", message, help)
    else:
        make = functools.partial(fail, "INVALID_ARGUMENT", message, "see the error that caused it")
    return source.call_at(source.raised_at(error), make)  # type: ignore[no-any-return]
