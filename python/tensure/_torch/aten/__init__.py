"""PyTorch's ops, spelled with Tensure's library. Each module here adds one family to `RULES`."""

from tensure._torch.aten import (  # noqa: F401
    control,
    creation,
    elementwise,
    embeddings,
    indexing,
    layers,
    layout,
    products,
    reductions,
    scalars,
    windows,
)
from tensure._torch.aten.table import RULES, Operands, Rule, cast

__all__ = ["RULES", "Operands", "Rule", "cast"]
