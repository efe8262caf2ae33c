"""Tensure: differentiates, batches and compiles NumPy-style functions to vector machine code."""

from tensure import (
    _native,
    _process,
    _solver,
    arena,
    dask,
    hartley,
    linalg,
    nn,
    numpy,
    onnx,
    random,
    special,
    tree,
)
from tensure._autodiff import Const, Duplicated, Forward, Reverse, autodiff
from tensure._batching import vmap
from tensure._control import associative_scan, cond, fori_loop, scan, switch, while_loop
from tensure._custom import checkpoint, custom_jvp, custom_vjp
from tensure._derivatives import (
    GradResult,
    grad,
    hessian,
    jacfwd,
    jacrev,
    jvp,
    no_grad,
    stop_gradient,
    value_and_grad,
    vjp,
)
from tensure._errors import Error
from tensure._jit import fuse, jit
from tensure._native import set_threads
from tensure._program import Program, verify
from tensure._sources import load, parse, spec, trace
from tensure._tape import Tape, Var
from tensure._torch import from_torch
from tensure._tracing import Dim, Tracer

__version__: str = _native.VERSION

__all__ = [
    "Const",
    "Dim",
    "Duplicated",
    "Error",
    "Forward",
    "GradResult",
    "Program",
    "Reverse",
    "Tape",
    "Tracer",
    "Var",
    "arena",
    "associative_scan",
    "autodiff",
    "checkpoint",
    "cond",
    "custom_jvp",
    "custom_vjp",
    "dask",
    "fori_loop",
    "from_torch",
    "fuse",
    "grad",
    "hartley",
    "hessian",
    "jacfwd",
    "jacrev",
    "jit",
    "jvp",
    "linalg",
    "load",
    "nn",
    "no_grad",
    "numpy",
    "onnx",
    "parse",
    "random",
    "scan",
    "set_threads",
    "spec",
    "special",
    "stop_gradient",
    "switch",
    "trace",
    "tree",
    "value_and_grad",
    "verify",
    "vjp",
    "vmap",
    "while_loop",
]

# `dir` and completion offer the public names of a module, and not what it imports.
for _module in (arena, dask, hartley, linalg, nn, numpy, numpy.linalg, random, special, tree):
    vars(_module)["__dir__"] = _module.__all__.copy

_process.watch()

if _path := _solver.find_solver():
    _native.set_solver(_path)
