"""The line of the user's model that an FX node came from, and running code as if it stood there."""

import contextlib
import functools
import os
import re
import traceback
import types
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Node

Place = tuple[str, int]

_FRAME = re.compile(r'File "(.*)", line (\d+)')
_FOLDERS = [os.path.dirname(file) + os.sep for file in (torch.__file__, __file__)]
_LIBRARIES = (*_FOLDERS, contextlib.__file__, "<eval", "<string>", "<frozen")


def place(node: Node) -> Place | None:
    """The innermost frame of the node's stack that is not PyTorch's own."""
    return _innermost(_FRAME.findall(node.meta.get("stack_trace") or ""))


def raised_at(error: Exception) -> Place | None:
    """The same for the traceback of an exception."""
    frames = traceback.walk_tb(error.__traceback__)
    return _innermost([(frame.f_code.co_filename, line) for frame, line in frames])


def _innermost(frames: list[tuple[str, Any]]) -> Place | None:
    users = (
        (file, int(line)) for file, line in reversed(frames) if not file.startswith(_LIBRARIES)
    )
    return next(users, None)


@functools.lru_cache(maxsize=4096)
def _caller_at(file: str, line: int) -> Callable[..., Any]:
    code = (lambda f, *args: f(*args)).__code__
    moved = code.replace(co_filename=file, co_firstlineno=line, co_name="forward")
    return types.FunctionType(moved, {})


def call_at(where: Place | None, f: Callable[..., Any], *args: Any) -> Any:
    """`f(*args)` from a frame at `where`, which ops, errors and tracebacks then point to."""
    return _caller_at(*where)(f, *args) if where else f(*args)
