"""The backend of `torch.compile`: AOTAutograd's forward and backward graphs, each as one `jit`.

Weights are arguments, read in place at each call. Whatever their strides, tensors cross without a
copy if their memory is dense, and results have the strides that PyTorch inferred.
"""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch._guards import detect_fake_mode
from torch.fx import Graph, GraphModule, Node
from torch.fx.node import map_arg

from tensure import random
from tensure._errors import fail
from tensure._jit import Jitted
from tensure._options import read_options
from tensure._torch.aten.layout import viewed_by
from tensure._torch.sizes import memory_order
from tensure._torch.tensors import from_numpy, to_numpy
from tensure._torch.walk import Walk, check_supported, decompositions, name_of
from tensure._tracing import apply

Order = tuple[int, ...] | None


def tensure(
    module: GraphModule, examples: Sequence[Any], mode: str | None = None, options: Any = None
) -> Any:
    """Compiles a graph from Dynamo. `options` are those of `jit`."""
    if mode not in (None, "default"):
        raise fail("INVALID_ARGUMENT", f"there is no mode {mode}", "pass options={...} as for jit")
    read_options(options := dict(options or {}))

    def compiler(graph: GraphModule, _: Sequence[Any]) -> Callable[[list[Any]], Any]:
        check_supported(graph)
        _infer_missing(graph)
        return _Compiled(graph, options)

    backend = aot_autograd(
        fw_compiler=compiler,
        decompositions=decompositions(torch._decomp.core_aten_decompositions()),
        partition_fn=min_cut_rematerialization_partition,
    )
    return backend(module, examples)


def _infer_missing(module: GraphModule) -> None:
    """Gives example values to the nodes that the partitioner adds for a checkpoint's random ops."""
    for node in module.graph.nodes:
        if "val" not in node.meta and name_of(node.target).endswith("_rng_state"):
            args, keywords = map_arg((node.args, node.kwargs), lambda arg: arg.meta["val"])
            examples = [each.meta.get("val") for each in module.graph.find_nodes(op="placeholder")]
            with detect_fake_mode(examples) or contextlib.nullcontext():
                node.meta["val"] = node.target(*args, **keywords)


def _order(node: Node) -> Order:
    example = node.meta.get("val")
    return memory_order(example) if isinstance(example, torch.Tensor) else None


def _inverse(order: tuple[int, ...]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def _final_views(module: GraphModule) -> tuple[GraphModule, list[Node]]:
    """The views that a graph ends with. PyTorch takes those, so that they share memory.

    Gives them as a function of the graph's arguments and of some of its values, and those values.
    """
    output = module.graph.output_node()
    views, pending = set(), list(output.all_input_nodes)
    computed: dict[Node, None] = {}
    while pending:
        node = pending.pop()
        if viewed_by(node) is None:
            computed |= {} if node.op == "placeholder" else {node: None}
        elif node not in views:
            views.add(node)
            pending += node.all_input_nodes
    graph, given = Graph(), [*module.graph.find_nodes(op="placeholder"), *computed]
    copies = {node: graph.placeholder(f"x{position}") for position, node in enumerate(given)}
    for node in module.graph.nodes:
        if node in views or node is output:
            copies[node] = graph.node_copy(node, copies.__getitem__)
    return GraphModule({}, graph), list(computed)


def _is_random(module: GraphModule) -> bool:
    graphs = (inner.graph for inner in module.modules() if isinstance(inner, GraphModule))
    ops = (op for graph in graphs for node in graph.nodes for op in (node.target, *node.args[:1]))
    return any(torch.Tag.nondeterministic_seeded in getattr(op, "tags", ()) for op in ops)


class _Compiled:
    """One graph. It is traced for each set of sizes that it meets, so all of them are numbers."""

    def __init__(self, module: GraphModule, options: dict[str, Any]) -> None:
        # Asks for the arguments as one list. Wrappers copy this only from an instance.
        self._boxed_call = True
        self._module, self._is_random = module, _is_random(module)
        self._finish, self._computed = _final_views(module)
        self._inputs = [_order(node) for node in module.graph.find_nodes(op="placeholder")]
        self._outputs = [
            (
                isinstance(node.meta["val"], torch.Tensor),
                (order := _order(node)) and _inverse(order),
            )
            for node in self._computed
        ]
        self._jitted = Jitted(self._trace, static_argnums=0, options=options)

    def _trace(self, numbers: tuple[Any, ...], seed: Any, *arrays: Any) -> list[Any]:
        args = [
            number if x is None else apply("transpose", x, _inverse(order)) if order else x
            for number, x, order in zip(numbers, arrays, self._inputs, strict=True)
        ]
        walk = Walk("it is not marked as random" if seed is None else random.key(seed))
        walk.run(self._module, args)
        results = ((walk.value(node), _order(node)) for node in self._computed)
        return [apply("transpose", x, order) if order else x for x, order in results]

    def __call__(self, args: list[Any]) -> Any:
        numbers: list[Any] = []
        arrays: list[Any] = []
        for arg, order in zip(args, self._inputs, strict=True):
            if isinstance(arg, torch.Tensor):
                numbers.append(None)
                arrays.append(to_numpy(arg).transpose(order) if order else to_numpy(arg))
            else:
                numbers.append(arg)
                arrays.append(None)
        # PyTorch's generator gives the seed, so that `torch.manual_seed` repeats a run.
        seed = int(torch.randint(2**62, ())) if self._is_random else None
        results = self._jitted(tuple(numbers), seed, *arrays)
        values = [
            from_numpy(x.transpose(order) if order else x) if is_tensor else x.item()
            for x, (is_tensor, order) in zip(results, self._outputs, strict=True)
        ]
        return self._finish.forward(*args, *values)
