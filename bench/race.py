"""Time Tensure beside its peers on the same programs, and check that their results agree.

Each contender runs in a process of its own, in turns, because idle thread pools spin. A time is
the median call of the best round. "Speed" is the fastest peer's time over Tensure's, and "first
call" is JAX's time to trace, compile and run once over Tensure's. The table is Markdown.
"""

import argparse
import multiprocessing
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from contenders import CONTENDERS, Contender, Function
from workloads import WORKLOADS, Workload

SECONDS_PER_WORKLOAD = 0.4
LEAST_CALLS = 7


@dataclass
class Timing:
    first: float
    later: float
    results: list[np.ndarray]


def map_leaves(f: Function, tree: Any) -> Any:
    if isinstance(tree, list | tuple):
        kind = list if isinstance(tree, list) else tuple
        return kind(map_leaves(f, item) for item in tree)
    return f(tree)


def measure(contender: Contender, workload: Workload) -> Timing | None:
    if workload.needs_scan and contender.scan is None:
        return None
    rng = np.random.default_rng(0)
    f, args = workload.build(
        contender, lambda *shape, dtype="f4": rng.standard_normal(shape).astype(dtype)
    )
    args, f = map_leaves(contender.put, args), contender.jit(f)

    def call() -> tuple[float, Any]:
        start = time.perf_counter()
        results = contender.wait(f(*args))
        return time.perf_counter() - start, results

    first, tree = call()
    results: list[np.ndarray] = []
    map_leaves(lambda leaf: results.append(np.array(leaf)), tree)
    del tree
    times, deadline = [], time.perf_counter() + SECONDS_PER_WORKLOAD
    while len(times) < LEAST_CALLS or time.perf_counter() < deadline:
        times.append(call()[0])
    return Timing(first, statistics.median(times), results)


def run_round(name: str, workloads: list[str]) -> dict[str, Timing | None]:
    contender = CONTENDERS[name]()
    # Start-up is no workload's first call.
    contender.wait(contender.jit(lambda x: x + 1)(contender.put(np.ones(3))))
    return {workload: measure(contender, WORKLOADS[workload]) for workload in workloads}


def race(names: list[str], workloads: list[str], rounds: int) -> dict[str, dict[str, Timing]]:
    best: dict[str, dict[str, Timing]] = {workload: {} for workload in workloads}
    for name in names * rounds:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            timings = process.submit(run_round, name, workloads).result()
        for workload, timing in timings.items():
            if timing:
                # Only the first round's first call counts: a later one may find a disk cache.
                kept = best[workload].setdefault(name, timing)
                kept.later = min(kept.later, timing.later)
    return best


def agree(ours: list[np.ndarray], theirs: list[np.ndarray]) -> bool:
    def close(a: np.ndarray, b: np.ndarray) -> bool:
        tolerance = 2e-4 if b.dtype == np.float32 else 1e-9
        same_type = (a.shape, a.dtype) == (b.shape, b.dtype)
        return same_type and bool(np.abs(a - b).max() <= tolerance * np.abs(b).max())

    return len(ours) == len(theirs) and all(map(close, ours, theirs))


def report(best: dict[str, dict[str, Timing]], names: list[str]) -> tuple[float, float, float]:
    """Print the table, and return the mean speed, the least speed and the mean first call."""
    print("| Workload |", *(f"{name}, ms |" for name in names), "Speed | First call |")
    print("|---|" + "--:|" * (len(names) + 2))
    speeds, firsts, wrong = [], [], []
    for workload, timings in best.items():
        ours, reference = timings["tensure"], timings["jax"]
        if not agree(ours.results, reference.results):
            wrong.append(workload)
        peers = [timing.later for name, timing in timings.items() if name != "tensure"]
        speeds.append(min(peers) / ours.later)
        firsts.append(reference.first / ours.first)
        cells = [f"{timings[name].later * 1e3:.3g}" if name in timings else "-" for name in names]
        cells += [f"{speeds[-1]:.2f}", f"{firsts[-1]:.0f}"]
        print(f"| {workload:22} |", *(f"{cell:>8} |" for cell in cells))
    if wrong:
        sys.exit(f"results differ from JAX's: {', '.join(wrong)}")
    speed, first = statistics.geometric_mean(speeds), statistics.geometric_mean(firsts)
    print(f"\nGeometric means: speed {speed:.2f}, first call {first:.0f}.")
    return speed, min(speeds), first


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", help="groups or workloads, separated by commas")
    parser.add_argument("--peers", default="jax", help="jax, the reference, always runs")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--need", type=float, default=0, help="least geometric mean of speed")
    parser.add_argument("--floor", type=float, default=0, help="least speed of any workload")
    parser.add_argument("--first", type=float, default=0, help="least mean of first call")
    options = parser.parse_args()
    wanted = set(options.only.split(",")) if options.only else set(WORKLOADS)
    workloads = [name for name, workload in WORKLOADS.items() if {name, workload.group} & wanted]
    names = list(dict.fromkeys(["tensure", "jax", *options.peers.split(",")]))
    if not workloads or not set(names) <= set(CONTENDERS):
        parser.error(f"the workloads are {list(WORKLOADS)}, and the peers {list(CONTENDERS)}")
    speed, least, first = report(race(names, workloads, options.rounds), names)
    if speed < options.need or least < options.floor or first < options.first:
        sys.exit("short of the figures asked for")


if __name__ == "__main__":
    main()
