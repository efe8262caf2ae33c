"""Finds the `z3` of the `z3-solver` package, whose folder need not be on the path."""

import importlib.util
import os
import sys
from collections.abc import Iterator


def _folders() -> Iterator[str]:
    yield os.path.dirname(sys.executable)
    # Under `--user` or `--target`, scripts sit beside some parent of the package instead.
    package = importlib.util.find_spec("z3")
    folder = package.origin if package else None
    for _ in range(5 if folder else 0):
        folder = os.path.dirname(folder or "")
        yield from (os.path.join(folder, scripts) for scripts in ("bin", "Scripts"))


def find_solver() -> str | None:
    paths = (os.path.join(folder, name) for folder in _folders() for name in ("z3", "z3.exe"))
    return next(filter(os.path.isfile, paths), None)
