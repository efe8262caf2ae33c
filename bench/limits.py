"""The least time that a workload could take on this machine.

That is the longer of two measured times: its operations at the peak rate of multiply-adds, and one
pass over its arguments and results. The operations are those of the optimized program, where even
`exp` counts as one, so no program that is bound by such functions or by latency comes near it.
"""

import ctypes
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from contenders import CONTENDERS
from workloads import WORKLOADS

import tensure as ts


@dataclass(frozen=True)
class Limit:
    seconds: float
    bound: str


def least_time(f: Callable[..., object], *args: object) -> float:
    times, deadline = [], time.perf_counter() + 0.2
    while len(times) < 7 or time.perf_counter() < deadline:
        start = time.perf_counter()
        f(*args)
        times.append(time.perf_counter() - start)
    return min(times)


def probes() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_suffix(".c"), Path(folder, "limits.so")
        flags = ["-O2", "-march=native", "-ffp-contract=fast", "-fopenmp", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, source, "-o", library], check=True)
        loaded = ctypes.CDLL(str(library))
    loaded.multiply_add.argtypes = [ctypes.c_long, ctypes.c_float]
    loaded.multiply_add.restype = ctypes.c_double
    loaded.stream.argtypes = [ctypes.c_void_p, ctypes.c_size_t] * 2
    return loaded


def limits(workloads: list[str]) -> tuple[float, dict[str, Limit]]:
    """The peak of `f32` operations a second, and the limit of each workload."""
    machine, contender, found = probes(), CONTENDERS["tensure"](), {}
    peak = machine.multiply_add(10**6, 0.5) / least_time(machine.multiply_add, 10**6, 0.5)
    for name in workloads:
        f, args = WORKLOADS[name].case(contender)
        optimized = ts.trace(f, *args).optimize()
        arguments, results = ts.tree.leaves(args), ts.tree.leaves(optimized.program(*args))
        arithmetic = optimized.after.flops / peak * results[0].dtype.itemsize / 4
        sizes = [sum(leaf.nbytes for leaf in leaves) for leaves in (arguments, results)]
        read, written = (np.ones(size // 4 + 16, np.float32) for size in sizes)
        starts = [-(-array.ctypes.data // 64) * 64 for array in (read, written)]
        # What the probe takes on nothing is its own overhead, and no limit.
        memory = least_time(machine.stream, starts[0], sizes[0], starts[1], sizes[1])
        memory -= least_time(machine.stream, starts[0], 0, starts[1], 0)
        found[name] = Limit(*max((arithmetic, "arithmetic"), (memory, "memory")))
    return peak, found
