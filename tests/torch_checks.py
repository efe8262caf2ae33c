"""What the tests of the PyTorch doors have in common. Importing it needs PyTorch."""

import importlib.metadata
import pkgutil
import tomllib
from pathlib import Path

import outside
import tensure as ts

torch = outside.package("torch")

try:
    importlib.metadata.distribution("tensure")
except importlib.metadata.PackageNotFoundError:
    # A checkout that is only on the path has no entry points, so read them as an installer would.
    project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())
    for name, target in project["project"]["entry-points"]["torch_dynamo_backends"].items():
        torch._dynamo.register_backend(pkgutil.resolve_name(target), name)


def matches(got, want, tolerance=1e-5, what=""):
    """Two trees, of tensors or arrays, have close leaves of the same dtypes and shapes."""
    from tensure._torch.tensors import from_numpy

    tensors = [
        [x if isinstance(x, torch.Tensor) else from_numpy(x) for x in ts.tree.leaves(tree)]
        for tree in (got, want)
    ]
    torch.testing.assert_close(
        *tensors, rtol=tolerance, atol=tolerance, equal_nan=True, msg=lambda text: f"{what} {text}"
    )
