"""Times Hartley plans beside `ducc0.fft.genuine_fht`, and fails if any is slower.

    python bench/hartley.py [--threads N]

Both sides are called from Python on the same array, and return a fresh one. The figure for each
is the best of many short rounds, taken in turn so that both see the same machine.
"""

import argparse
import functools
import sys
import timeit
from collections.abc import Callable, Sequence

import ducc0
import numpy as np

import tensure as ts

SHAPES = [(1000,), (4096,), (65536,), (512, 512)]
ROUNDS = 15
ROUND_SECONDS = 0.002


def best_seconds(calls: Sequence[Callable[[], object]]) -> list[float]:
    """The least time that each call takes."""
    count = max(1, int(ROUND_SECONDS / min(timeit.repeat(calls[0], number=1, repeat=5))))
    rounds = [[timeit.timeit(call, number=count) / count for call in calls] for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]


def main() -> int:
    parser = argparse.ArgumentParser(description="Times Hartley plans beside ducc0.")
    parser.add_argument("--threads", type=int, default=1, help="for both sides (default: 1)")
    threads = parser.parse_args().threads
    ts.set_threads(threads)

    print(f"{'shape':<12}{'dtype':<10}{'tensure µs':>12}{'ducc0 µs':>12}{'ratio':>8}")
    ratios = []
    for shape in SHAPES:
        for dtype in (np.float32, np.float64):
            x = np.random.default_rng(0).standard_normal(shape).astype(dtype)
            ours = functools.partial(ts.hartley.plan(shape, dtype), x)
            theirs = functools.partial(ducc0.fft.genuine_fht, x, nthreads=threads)
            tolerance = 50 * np.finfo(dtype).eps * np.sqrt(x.size)
            np.testing.assert_allclose(ours(), theirs(), rtol=0, atol=tolerance)
            own, other = (1e6 * seconds for seconds in best_seconds([ours, theirs]))
            ratios.append(other / own)
            size = "x".join(map(str, shape))
            print(f"{size:<12}{x.dtype.name:<10}{own:>12.1f}{other:>12.1f}{ratios[-1]:>8.2f}")
    return int(min(ratios) < 1)


if __name__ == "__main__":
    sys.exit(main())
