"""Times the proof, for all sizes, of multi-head attention and its gradient.

    python bench/shapes.py [--need MILLISECONDS]

Each time covers tracing or parsing, differentiation and the proof, with the start of Z3 where the
proof needs it. Nothing is cached between rounds.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tensure as ts
import tensure.numpy as tnp

TEXT = (Path(__file__).parents[1] / "examples" / "attention.tsr").read_text()
ROUNDS = 9


def loss(weights: Any, x: Any, like: Any) -> Any:
    (b, s, e), (h, d) = x.shape, like.shape
    q, k, v = (tnp.transpose((x @ w).reshape(b, s, h, d), (0, 2, 1, 3)) for w in weights[:3])
    mixed = ts.nn.softmax(q @ tnp.swapaxes(k, 2, 3) / tnp.sqrt(d)) @ v
    return tnp.mean((tnp.transpose(mixed, (0, 2, 1, 3)).reshape(b, s, e) @ weights[3]) ** 2)


def trace(*requires: str) -> ts.Program:
    specs = [ts.spec("f32[e, e]")] * 4, ts.spec("f32[b, s, e]"), ts.spec("f32[h, d]")
    return ts.trace(ts.value_and_grad(loss), *specs, requires=list(requires), strict=True)


CASES: dict[str, Callable[[], ts.Program]] = {
    "text, e = h*d": lambda: ts.parse(TEXT, strict=True),
    "Python, e == h*d": lambda: trace("e == h*d"),
    "Python, e <= h*d <= e (by Z3)": lambda: trace("e <= h*d <= e"),
}


def milliseconds(check: Callable[[], ts.Program]) -> float:
    start = time.perf_counter()
    check()
    return 1e3 * (time.perf_counter() - start)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--need", type=float, default=100, help="the slowest median allowed, in ms")
    need: float = parser.parse_args().need
    medians = []
    for name, check in CASES.items():
        times = [milliseconds(check) for _ in range(ROUNDS)]
        medians.append(statistics.median(times))
        print(f"{name:32} first {times[0]:6.1f} ms   median {medians[-1]:6.1f} ms")
    return int(max(medians) > need)


if __name__ == "__main__":
    sys.exit(main())
