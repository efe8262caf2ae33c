"""Show that loops take time linear in their trip count, and that `checkpoint` lowers memory.

Each figure stands beside JAX's from the same run. Peak memory is the growth of a fresh process's
resident set during one call, so it includes everything that the call touches.
"""

import time
from typing import Any

import numpy as np
from contenders import CONTENDERS
from isolation import alone, resident_mib

NAMES = ["tensure", "jax"]


def fill_time(name: str, trips: int) -> float:
    """Seconds for the gradient of a loop that writes one row of its carry on each trip."""
    c = CONTENDERS[name]()
    scan = c.scan
    assert scan is not None

    def total(table: Any) -> Any:
        def write(table: Any, i: Any) -> Any:
            return table.at[i].set(c.xp.sin(table[i - 1]) + table[i]), None

        return c.xp.sum(scan(write, table, c.xp.arange(1, trips))[0])

    f, table = c.jit(c.grad(total)), c.put(np.full((trips, 8), 0.5))
    times = []
    for _ in range(4):
        start = time.perf_counter()
        c.wait(f(table))
        times.append(time.perf_counter() - start)
    return min(times[1:])


def peak_memory(name: str, checkpointed: bool) -> float:
    """MiB for the gradient of 16 blocks of 16 steps, on a state of 2 MiB."""
    c = CONTENDERS[name]()
    scan = c.scan
    assert scan is not None

    def block(x: Any, _: None) -> Any:
        return scan(lambda x, _: (c.xp.sin(x), None), x, None, length=16)[0], None

    step = c.checkpoint(block) if checkpointed else block
    f = c.jit(c.grad(lambda x: c.xp.sum(scan(step, x, None, length=16)[0])))
    c.wait(f(c.put(np.ones(4))))
    x, before = c.put(np.ones(1 << 18)), resident_mib("VmRSS")
    c.wait(f(x))
    return resident_mib("VmHWM") - before


def main() -> None:
    print("| Measurement | Tensure | JAX | JAX / Tensure |\n|---|--:|--:|--:|")

    def row(label: str, ours: float, theirs: float) -> None:
        print(f"| {label} | {ours:.3g} | {theirs:.3g} | {theirs / ours:.1f} |")

    for trips in 1_000, 4_000, 16_000:
        row(f"{trips:,} trips, ms", *(alone(fill_time, name, trips) * 1e3 for name in NAMES))
    for label, checkpointed in [("Peak, MiB", False), ("Peak with `checkpoint`, MiB", True)]:
        row(label, *(alone(peak_memory, name, checkpointed) for name in NAMES))


if __name__ == "__main__":
    main()
