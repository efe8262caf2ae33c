"""A `Program` as a `torch.nn.Module`.

The backward pass is a compiled pullback, called in the same way as the program. So it runs the
forward pass again instead of keeping its values, and derivatives of any order work.
"""

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from tensure._calls import Flat, Leaves, with_keywords
from tensure._derivatives import vjp
from tensure._jit import Jitted
from tensure._native import Structure, flatten
from tensure._torch.tensors import from_numpy, to_numpy

if TYPE_CHECKING:
    from tensure._program import Program


class _Kernel:
    """A compiled function from a list of leaves to a list of arrays."""

    def __init__(self, function: Callable[[Leaves], Leaves], options: dict[str, Any]) -> None:
        self._function, self._options = function, options
        self.run = Jitted(lambda *leaves: function(list(leaves)), options=options)
        self.pullback = functools.cache(self._pullback)

    def _pullback(self, inputs: tuple[int, ...], outputs: tuple[int, ...]) -> "_Kernel":
        """From all the arguments, and then cotangents of `outputs`, to those of `inputs`."""

        def backward(leaves: Leaves) -> Leaves:
            args, cotangents = leaves[: -len(outputs)], leaves[-len(outputs) :]

            def forward(*chosen: Any) -> Leaves:
                replaced = dict(zip(inputs, chosen, strict=True))
                results = self._function([replaced.get(at, x) for at, x in enumerate(args)])
                return [results[at] for at in outputs]

            return list(vjp(forward, *(args[at] for at in inputs))[1](cotangents))

        return _Kernel(backward, self._options)


class _Call(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, kernel: _Kernel, *leaves: Any) -> tuple[torch.Tensor, ...]:
        context.set_materialize_grads(False)
        context.save_for_backward(*(x if isinstance(x, torch.Tensor) else None for x in leaves))
        context.others = [None if isinstance(x, torch.Tensor) else x for x in leaves]
        context.kernel = kernel
        arrays = (to_numpy(x) if isinstance(x, torch.Tensor) else x for x in leaves)
        return tuple(map(from_numpy, kernel.run(*arrays)))

    @staticmethod
    def backward(context: Any, *cotangents: Any) -> tuple[Any, ...]:
        saved = zip(context.saved_tensors, context.others, strict=True)
        leaves = [other if tensor is None else tensor for tensor, other in saved]
        inputs = _positions(context.needs_input_grad[1:])
        outputs = _positions([each is not None for each in cotangents])
        grads = {}
        if outputs:
            kernel, given = (
                context.kernel.pullback(inputs, outputs),
                (cotangents[i] for i in outputs),
            )
            grads = dict(zip(inputs, _call(kernel, [*leaves, *given]), strict=True))
        return None, *map(grads.get, range(len(leaves)))


def _call(kernel: _Kernel, leaves: Leaves) -> Any:
    return _Call.apply(kernel, *leaves)


def _positions(flags: Sequence[bool]) -> tuple[int, ...]:
    return tuple(at for at, flag in enumerate(flags) if flag)


class _Runner:
    """A program's kernel for each way that its arguments are passed. Module copies share it."""

    def __init__(self, program: "Program", options: dict[str, Any]) -> None:
        self.program, self._options = program, options
        self._compiled = program.compile(**options)
        self._kernels: dict[Structure, tuple[Flat, _Kernel]] = {}

    def __call__(self, args: Any, keywords: dict[str, Any]) -> Any:
        leaves, arguments = flatten((args, keywords))
        if arguments not in self._kernels:
            flat = Flat(with_keywords(self._compiled), arguments)
            self._kernels[arguments] = flat, _Kernel(flat, self._options)
        flat, kernel = self._kernels[arguments]
        results = _call(kernel, leaves)
        return flat.results.unflatten(results)

    def __deepcopy__(self, memo: object) -> "_Runner":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _Runner, (self.program, self._options)


class ProgramModule(torch.nn.Module):
    """A program that takes and gives PyTorch's tensors."""

    def __init__(self, program: "Program", trainable: bool, options: dict[str, Any]) -> None:
        super().__init__()
        self._keys: list[str] | None = None
        if trainable:
            program, weights = program.open_weights()
            self._keys = list(weights)
            for key, array in weights.items():
                self._adopt(key, array)
        self._runner = _Runner(program, options)

    def _adopt(self, key: str, array: np.ndarray[Any, Any]) -> None:
        """Nests a module for each dot, so that `state_dict` has the weights' own keys."""
        *path, name = key.split(".")
        owner: Any = self
        for part in path:
            owner = owner._modules.setdefault(part, torch.nn.Module())
        owner._parameters[name] = torch.nn.Parameter(from_numpy(array))

    def _weight(self, key: str) -> Any:
        *path, name = key.split(".")
        owner: Any = self
        for part in path:
            owner = owner._modules[part]
        return owner._parameters[name]

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def forward(self, /, *args: Any, **keywords: Any) -> Any:
        if self._keys is not None:
            args = ({key: self._weight(key) for key in self._keys}, *args)
        return self._runner(args, keywords)

    def extra_repr(self) -> str:
        return repr(self._runner.program)
