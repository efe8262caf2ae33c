"""The doors to and from PyTorch. This module does not import torch; those below it do."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tensure._errors import require_package

if TYPE_CHECKING:
    from tensure._program import Program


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
    require_package("torch", "'tensure[torch]'")
    from tensure._torch.convert import convert
    from tensure._torch.export import export

    return convert(export(module, args, kwargs, dynamic_shapes), bool(state))
