"""ONNX models as programs. `Backend` follows ONNX's backend API, and needs the `onnx` package."""

import os
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from tensure import _native
from tensure._errors import fail, require_package
from tensure._model import Model
from tensure._options import read_path
from tensure._program import Program

if TYPE_CHECKING:
    from tensure._onnx_backend import Backend

__all__ = ["Backend", "load"]


def load(model: Any) -> Program:
    """The program of a model: a path, the bytes of a file, or an `onnx.ModelProto`.

    It takes the inputs by position or by name, and returns a tuple. Named dimensions are its
    symbols. External data is read only if `model` is a path, and only from the model's folder.
    """
    if isinstance(model, str | os.PathLike):
        return Model(_native.Model.open(read_path(model)))
    if isinstance(model, bytes | bytearray | memoryview):
        return Model(_native.Model.decode(bytes(model)))
    if type(model).__name__ == "ModelProto":
        return Model(_native.Model.decode(model.SerializeToString()))
    message = f"a model is a path, bytes or a ModelProto, not a {type(model).__name__}"
    raise fail("INVALID_ARGUMENT", message)


def __dir__() -> list[str]:
    # `help` reads every name that is listed.
    return __all__ if find_spec("onnx") else ["load"]


def __getattr__(name: str) -> Any:
    if name != "Backend":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_package("onnx", "onnx")
    from tensure._onnx_backend import Backend

    return Backend
