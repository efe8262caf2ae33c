"""The doors to and from PyTorch. This module does not import torch; those below it do."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from tensure._errors import fail

if TYPE_CHECKING:
    from tensure._program import Program


def require_torch() -> None:
    if find_spec("torch") is None:
        raise fail("UNSUPPORTED", "PyTorch is not installed", "install tensure[torch]")


def from_torch(
    module: Any,
    args: Any = None,
    dynamic_shapes: Any = None,
    *,
    kwargs: Mapping[str, Any] | None = None,
    state: bool = False,
) -> "Program":
    """The program of a PyTorch module or function, with a copy of its weights as they are now.

    `args`, `kwargs` and `dynamic_shapes` are as for `torch.export.export`, and each dynamic
    dimension becomes a symbol. An `ExportedProgram` needs none of them.

    With `state`, the program takes a dict of the buffers that the module updates before its other
    arguments, and returns the pair of its result and that dict, updated.
    """
    require_torch()
    from tensure._torch.convert import convert
    from tensure._torch.export import export

    return convert(export(module, args, kwargs, dynamic_shapes), bool(state))
