"""ONNX's backend API. Importing this module imports `onnx`."""

from collections.abc import Mapping, Sequence
from typing import Any

import onnx
from onnx import helper
from onnx.backend import base

from tensure._errors import Error, fail
from tensure._native import NEWEST_OPSET
from tensure._program import Compiled
from tensure.onnx import load

# What the test runner of ONNX passes beside the options of `jit`.
_RUNNER_KEYWORDS = {"rtol", "atol"}


class Prepared(base.BackendRep):
    """A model that is ready to run."""

    def __init__(self, compiled: Compiled, outputs: list[str]) -> None:
        self._compiled, self._outputs = compiled, base.namedtupledict("Outputs", outputs)

    def run(self, inputs: Any, **_: Any) -> tuple[Any, ...]:
        """The outputs, by position or name. `inputs` is a list, a dict by name, or one array."""
        if isinstance(inputs, Mapping):
            return self._outputs(*self._compiled(**inputs))
        return self._outputs(*self._compiled(*inputs if isinstance(inputs, Sequence) else [inputs]))


class Backend(base.Backend):
    """Runs ONNX models on the CPU. Keyword arguments are the options of `jit`."""

    __module__ = "tensure.onnx"

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: Any, device: str = "CPU", **options: Any) -> bool:
        """Whether the model loads."""
        try:
            cls.prepare(model, device, **options)
        except Error:
            return False
        return True

    @classmethod
    def prepare(cls, model: Any, device: str = "CPU", **options: Any) -> Prepared:
        if not cls.supports_device(device):
            raise fail("UNSUPPORTED", f"the device {device} is not supported", 'use "CPU"')
        program: Any = load(model)
        options = {key: value for key, value in options.items() if key not in _RUNNER_KEYWORDS}
        return Prepared(program.compile(**options), program._model.outputs)

    @classmethod
    def run_model(
        cls, model: Any, inputs: Any, device: str = "CPU", **options: Any
    ) -> tuple[Any, ...]:
        return cls.prepare(model, device, **options).run(inputs)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **options: Any,
    ) -> tuple[Any, ...]:
        """Runs one node by the rules of `opset_version`, which is the newest by default."""
        names = [name for name in node.input if name]
        if not isinstance(inputs, Mapping):
            if len(inputs) != len(names):
                message = f"the node takes {len(names)} inputs, not {len(inputs)}"
                raise fail("INVALID_ARGUMENT", message)
            inputs = dict(zip(names, inputs, strict=True))
        opset = helper.make_opsetid("", options.pop("opset_version", NEWEST_OPSET))
        taken = list(map(helper.make_empty_tensor_value_info, dict.fromkeys(names)))
        given = list(map(helper.make_empty_tensor_value_info, filter(None, node.output)))
        graph = helper.make_graph([node], "node", taken, given)
        model = helper.make_model(graph, opset_imports=[opset])
        return cls.run_model(model, inputs, device, **options)
