"""Time Tensure beside its peers on the same programs, and check that their results agree.

Each contender runs in a process of its own, in turns, because idle thread pools spin. A time is
the median call of the best round. "Speed" is the fastest peer's time over Tensure's, and "first
call" is JAX's time to trace, compile and run once over Tensure's. "Share" is the
machine's limit (see limits.py) over Tensure's time. The table is Markdown.
"""

import argparse
import statistics
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from chart import chart
from contenders import CONTENDERS, Contender, map_leaves
from isolation import alone
from workloads import WORKLOADS, Workload

SECONDS_PER_WORKLOAD = 0.4
LEAST_CALLS = 7


@dataclass
class Timing:
    first: float
    later: float
    results: list[np.ndarray]


def measure(contender: Contender, workload: Workload) -> Timing | None:
    if workload.needs_scan and contender.scan is None:
        return None
    f, args = workload.case(contender)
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
        for workload, timing in alone(run_round, name, workloads).items():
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


def measure_limits(workloads: list[str]) -> Any:
    from limits import limits

    return limits(workloads)


def report(best: dict[str, dict[str, Timing]], names: list[str]) -> tuple[dict[str, float], float]:
    """Print the table, and return the speeds and the mean first call."""
    peak, limits = alone(measure_limits, list(best))
    columns = [f"{name}, ms" for name in names] + ["Speed", "First call", "Share"]
    print("| Workload |", *(f"{column} |" for column in columns), "Limit |")
    print("|---|" + "--:|" * len(columns) + "---|")
    speeds, firsts, wrong = {}, {}, []
    for workload, timings in best.items():
        ours, reference, limit = timings["tensure"], timings["jax"], limits[workload]
        if not agree(ours.results, reference.results):
            wrong.append(workload)
        peers = [timing.later for name, timing in timings.items() if name != "tensure"]
        speeds[workload], firsts[workload] = min(peers) / ours.later, reference.first / ours.first
        cells = [f"{timings[name].later * 1e3:.3g}" if name in timings else "-" for name in names]
        cells += [f"{speeds[workload]:.2f}", f"{firsts[workload]:.0f}"]
        cells += [f"{limit.seconds / ours.later:.0%}", limit.bound]
        print(f"| `{workload}` |", *(f"{cell} |" for cell in cells))
    if wrong:
        sys.exit(f"results differ from JAX's: {', '.join(wrong)}")
    print("\n| Group | Speed, geometric mean | Least speed | First call, geometric mean |")
    print("|---|--:|--:|--:|")
    for group in dict.fromkeys(WORKLOADS[workload].group for workload in best):
        own = [workload for workload in best if WORKLOADS[workload].group == group]
        speed, first = (statistics.geometric_mean(map(of.get, own)) for of in (speeds, firsts))
        print(f"| `{group}` | {speed:.1f} | {min(map(speeds.get, own)):.2f} | {first:.0f} |")
    print(f"\nThe machine's peak is {peak / 1e9:.0f} billion `f32` operations a second.")
    return speeds, statistics.geometric_mean(firsts.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", help="groups or workloads, separated by commas")
    parser.add_argument("--peers", default="jax", help="jax, the reference, always runs")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--need", type=float, default=0, help="least geometric mean of speed")
    parser.add_argument("--floor", type=float, default=0, help="least speed of any workload")
    parser.add_argument("--first", type=float, default=0, help="least mean of first call")
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the speeds in")
    options = parser.parse_args()
    wanted = set(options.only.split(",")) if options.only else set(WORKLOADS)
    workloads = [name for name, workload in WORKLOADS.items() if {name, workload.group} & wanted]
    names = list(dict.fromkeys(["tensure", "jax", *options.peers.split(",")]))
    if not workloads or not set(names) <= set(CONTENDERS):
        parser.error(f"the workloads are {list(WORKLOADS)}, and the peers {list(CONTENDERS)}")
    speeds, first = report(race(names, workloads, options.rounds), names)
    if options.chart:
        options.chart.write_text(chart(speeds))
    speed, least = statistics.geometric_mean(speeds.values()), min(speeds.values())
    if speed < options.need or least < options.floor or first < options.first:
        sys.exit("short of the figures asked for")


if __name__ == "__main__":
    main()
