"""Times the MLIR and IREE back ends beside native code, on one thread.

    python bench/backends.py [--iree]

A call on IREE starts its runtime and passes arrays through files, and that is timed too.
"""

import argparse
import functools
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

import tensure as ts


def workloads() -> dict[str, tuple[Callable[..., Any], tuple[Any, ...]]]:
    def normal(*shape: int) -> Any:
        return np.random.default_rng(0).standard_normal(shape).astype(np.float32)

    def pendulum(damping: Any) -> Any:
        def step(_: Any, state: Any) -> Any:
            speed = state[1] - 1e-3 * (9.81 * np.sin(state[0]) + damping * state[1])
            return state[0] + 1e-3 * speed, speed

        return ts.fori_loop(0, 10_000, step, (1.0, 0.0))[0]

    squares = ts.value_and_grad(lambda w, x, y: np.mean((x @ w - y) ** 2))
    return {
        "least squares": (squares, (normal(256), normal(4096, 256), normal(4096))),
        "gelu": (ts.nn.gelu, (normal(1 << 20),)),
        "matmul 256": (np.matmul, (normal(256, 256), normal(256, 256))),
        "pendulum": (ts.value_and_grad(pendulum), (np.float64(0.1),)),
        "hartley 65536": (ts.hartley.fht, (normal(65_536),)),
        "hartley 65537": (ts.hartley.fht, (normal(65_537),)),
        "sort 100000": (np.sort, (normal(100_000),)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the outside back ends beside native code.")
    parser.add_argument("--iree", action="store_true", help="time IREE on the CPU too")
    backends = ["native", "mlir", *["iree"] * parser.parse_args().iree]
    ts.set_threads(1)

    print(f"{'program':<16}{'backend':<9}{'first call s':>14}{'call ms':>10}{'÷ native':>10}")
    for name, (f, args) in workloads().items():
        results, times = [], []
        for backend in backends:
            compiled, start = ts.jit(f, backend=backend), time.perf_counter()
            results.append(ts.tree.leaves(compiled(*args)))
            first = time.perf_counter() - start
            for got, want in zip(results[-1], results[0], strict=True):
                np.testing.assert_allclose(got, want, rtol=0, atol=1e-4 * np.abs(want).max())
            times.append(min(timeit.repeat(functools.partial(compiled, *args), number=1, repeat=5)))
            ratio = times[-1] / times[0]
            print(f"{name:<16}{backend:<9}{first:>14.2f}{1e3 * times[-1]:>10.2f}{ratio:>10.1f}")


if __name__ == "__main__":
    main()
