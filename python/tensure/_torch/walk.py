"""Traces an FX graph of ATen ops, by applying each node's rule to traced values.

PyTorch has already inferred every node's dtype. Operands are promoted to it and results are cast to
it, so no promotion rule is written here.
"""

import copy
import functools
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg
from torch.utils._pytree import tree_leaves

from tensure import _native, random
from tensure._errors import Error, create, fail
from tensure._torch import sizes, source
from tensure._torch.aten import RULES, Operands, Rule, cast
from tensure._torch.tensors import Dtype, is_float, numpy_dtype, objection, to_numpy
from tensure._tracing import Dim, Tracer, apply

# Ops without a rule that PyTorch can decompose, though not in its table for Core ATen.
_DECOMPOSED = """
    _batch_norm_no_update _batch_norm_with_update _batch_norm_with_update_functional
    _native_batch_norm_legit _native_batch_norm_legit_functional native_batch_norm
    batch_norm_backward native_batch_norm_backward native_group_norm native_group_norm_backward
    native_layer_norm_backward embedding_dense_backward col2im im2col grid_sampler_2d
    upsample_nearest1d upsample_nearest2d upsample_nearest3d _upsample_nearest_exact1d
    _upsample_nearest_exact2d _upsample_nearest_exact3d upsample_linear1d upsample_bilinear2d
    upsample_trilinear3d upsample_bicubic2d bucketize addmv dist
"""


def name_of(target: Any) -> str:
    """What the table of rules calls the function of a node."""
    if isinstance(target, torch._ops.OpOverload):
        return str(target).removeprefix("aten.").removesuffix(".default")
    module = getattr(target, "__module__", None) or ""
    return f"{module.rpartition('.')[2].lstrip('_')}.{getattr(target, '__name__', target)}"


def decompositions(core: Any) -> dict[Any, Callable[..., Any]]:
    """PyTorch's table `core` and a few more, less the ops that have a rule."""
    packets = [getattr(torch.ops.aten, name) for name in _DECOMPOSED.split()]
    table = {**torch._decomp.get_decompositions(packets), **core}
    return {op: function for op, function in table.items() if name_of(op) not in RULES}


def _tensors(node: Node) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(node.meta.get("val")) if isinstance(leaf, torch.Tensor)]


def _lacks(module: GraphModule) -> Iterator[tuple[str, Node]]:
    for graph in (inner.graph for inner in module.modules() if isinstance(inner, GraphModule)):
        for node in graph.nodes:
            ops = [node.target, *node.args[:2]] if node.op == "call_function" else []
            # A higher-order op may take another op as an argument.
            for name in (name_of(op) for op in ops if callable(op)):
                if name not in RULES:
                    yield name, node
            if node.users or node.op != "placeholder":
                yield from ((kind, node) for kind in map(objection, _tensors(node)) if kind)


def check_supported(module: GraphModule) -> None:
    """Raises one error that lists every op and kind of tensor that has no translation."""
    places: dict[str, source.Place | None] = {}
    for name, node in _lacks(module):
        places[name] = places.get(name) or source.place(node)
    if places:
        lines = [f"{name} ({at[0]}:{at[1]})" if at else name for name, at in places.items()]
        first = next(filter(None, places.values()), None)
        raise create(
            "UNSUPPORTED",
            f"the model needs what Tensure lacks: {', '.join(lines)}",
            "spell these with other ops, or keep them outside the compiled part",
            (*first, 0) if first else _native.place(),
        )


def _bound(node: Node) -> list[tuple[Any, str]]:
    """Each argument of the node in the order of its schema, defaults too, with its type's name."""
    if not isinstance(node.target, torch._ops.OpOverload):
        return [(arg, "") for arg in node.args]
    return [
        (
            node.args[at]
            if at < len(node.args)
            else node.kwargs.get(each.name, each.default_value),
            str(each.type),
        )
        for at, each in enumerate(node.target._schema.arguments)
    ]


def _promoted(x: Any, dtype: Dtype, wide: Dtype) -> Any:
    """An operand of an op that computes in `wide`, for a result of `dtype`."""
    if isinstance(x, Tracer):
        # A lone number keeps its precision, as in PyTorch's kernels.
        return cast(x if x.ndim == 0 else cast(x, dtype), wide)
    if isinstance(x, list):
        return [_promoted(item, dtype, wide) for item in x]
    if isinstance(x, Dim):
        return cast(x, wide)
    if x is None:
        return None
    return float(x) if is_float(dtype) else np.array(x).astype(dtype).item()


def _conformed(result: Any, example: Any) -> Any:
    """`result`, with the dtypes that PyTorch inferred for it. Any other difference is a bug."""
    if isinstance(example, list | tuple):
        return [_conformed(*pair) for pair in zip(result, example, strict=True)]
    if result is None or not isinstance(example, torch.Tensor):
        return result
    result = cast(result, numpy_dtype(example.dtype))
    if example.ndim == 0 and result.ndim:
        return apply("reshape", result, ())
    pairs = zip(result.shape, example.shape, strict=False)
    if result.ndim != example.ndim or any(type(a) is type(b) is int and a != b for a, b in pairs):
        raise fail("INTERNAL", f"it gave {result}, but PyTorch expects {list(example.shape)}")
    return result


class Walk:
    """The tracing of one graph. `key` seeds its random ops; a string says why it can have none."""

    def __init__(self, key: Any) -> None:
        self._key, self._draws = key, 0
        self._symbols: dict[Any, Any] = {}
        self._values: dict[Node, Any] = {}

    def run(self, module: GraphModule, args: Sequence[Any]) -> Any:
        given = iter(args)
        for node in module.graph.nodes:
            if node.op == "placeholder":
                self._values[node] = value = next(given)
                self._learn_sizes(node.meta.get("val"), value)
            elif node.op == "get_attr":
                held: Any = functools.reduce(getattr, node.target.split("."), module)
                is_tensor = isinstance(held, torch.Tensor)
                self._values[node] = _native.constant(to_numpy(held), None) if is_tensor else held
            elif node.op == "call_function":
                self._values[node] = source.call_at(source.place(node), self._call, node)
        return self.value(module.graph.output_node().args[0])

    def value(self, arg: Any) -> Any:
        return map_arg(arg, self._values.__getitem__)

    def size(self, size: Any) -> Any:
        """The value of a size or a stride of an example tensor."""
        return sizes.evaluate(sizes.expression(size), self._symbols)

    def draw(self) -> Any:
        """A random key that no other op gets."""
        if isinstance(self._key, str):
            raise fail("UNSUPPORTED", "the op is random", self._key)
        self._draws += 1
        return random.fold_in(self._key, self._draws)

    def keyed(self, key: Any) -> "Walk":
        """A walk at the same place, whose random numbers depend on `key` alone."""
        inner = copy.copy(self)
        inner._key, inner._draws = key, 0
        return inner

    def wrapped(self, node: Node, position: int, example: Any) -> Any:
        """Applies the op that a higher-order `node` has at `position` to the arguments after it."""
        inner: Any = types.SimpleNamespace(
            target=node.args[position],
            args=node.args[position + 1 :],
            kwargs=node.kwargs,
            meta={"val": example},
        )
        return self._apply(RULES[name_of(inner.target)], inner)

    def region(self, module: GraphModule, *, repeats: bool) -> Callable[..., list[Any]]:
        """The function of a graph within this one."""
        inner = self
        if not isinstance(self._key, str):
            inner = self.keyed("draw the numbers before the loop" if repeats else self.draw())
        return lambda *args: list(tree_leaves(inner.run(module, args)))

    def _learn_sizes(self, example: Any, value: Any) -> None:
        if isinstance(example, torch.SymInt):
            sizes.bind(sizes.expression(example), value, self._symbols)
        elif isinstance(example, torch.Tensor) and isinstance(value, Tracer):
            for size, known in zip(example.shape, value.shape, strict=False):
                sizes.bind(sizes.expression(size), known, self._symbols)

    def _call(self, node: Node) -> Any:
        name = name_of(node.target)
        try:
            return _conformed(self._apply(RULES[name], node), node.meta.get("val"))
        except Error as error:
            place = (error.file, error.line or 0, 0) if error.file else None
            raise create(error.code, f"{name}: {error.message}", error.help, place) from None

    def _apply(self, rule: Rule, node: Node) -> Any:
        bound = _bound(node)[: rule.arity]
        args = [self.value(arg) for arg, _ in bound]
        dtype = next((numpy_dtype(tensor.dtype) for tensor in _tensors(node)), None)
        if rule.operands is not Operands.GIVEN:
            assert dtype is not None
            common = wide = dtype
            if rule.operands is Operands.COMPARED:
                examples = map_arg(node.args[:2], lambda arg: arg.meta["val"])
                plain = [x if isinstance(x, torch.Tensor) else _plain(x) for x in examples]
                common = wide = numpy_dtype(torch.result_type(*plain))
            elif rule.operands is Operands.WIDENED and is_float(dtype) and dtype.itemsize < 4:
                wide = np.dtype(np.float32)
            for at, (_, kind) in enumerate(bound):
                if "Tensor" in kind or "number" in kind:
                    args[at] = _promoted(args[at], common, wide)
        offered = {"dtype": dtype, "walk": self, "node": node}
        return rule.function(*args, **{need: offered[need] for need in rule.needs})


def _plain(number: Any) -> Any:
    """A Python number of the kind of a symbolic one."""
    kinds = {torch.SymInt: 0, torch.SymFloat: 0.0, torch.SymBool: False}
    return kinds.get(type(number), number)
