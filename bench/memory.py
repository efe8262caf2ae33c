"""The memory that each gradient workload takes, beside JAX.

*Peak* is how far the resident set grows from before tracing to the end of three calls. *Planned* is
each compiler's own count of the temporaries of one call; Tensure's is for one thread.
"""

import sys

import numpy as np
from contenders import CONTENDERS, map_leaves
from isolation import alone, forget_peak, resident_mib
from workloads import WORKLOADS


def measure(name: str, workload: str) -> tuple[float, float]:
    contender = CONTENDERS[name]()
    contender.wait(contender.jit(lambda x: x + 1)(contender.put(np.ones(3))))
    f, given = WORKLOADS[workload].case(contender)
    args, jitted = contender.wait(map_leaves(contender.put, given)), contender.jit(f)
    forget_peak()
    before = resident_mib("VmRSS")
    for _ in range(3):
        contender.wait(jitted(*args))
    peak = resident_mib("VmHWM") - before
    if name == "jax":
        return peak, jitted.lower(*args).compile().memory_analysis().temp_size_in_bytes / 2**20
    import tensure as ts

    return peak, ts.trace(f, *args).compile().stats.temporary_bytes / 2**20


def main() -> None:
    print("| Workload | Peak, MiB | JAX's | Planned, MiB | JAX's |\n|---|--:|--:|--:|--:|")
    worse = []
    for name, workload in WORKLOADS.items():
        is_gradient = "grad" in name or name in ("mlp_step", "nbody_forces")
        if is_gradient and workload.group in ("core", "science"):
            ours, theirs = (alone(measure, contender, name) for contender in ("tensure", "jax"))
            cells = (ours[0], theirs[0], ours[1], theirs[1])
            print(f"| `{name}` |", *(f"{cell:.1f} |" for cell in cells), flush=True)
            worse += [name] if ours[0] > theirs[0] else []
    if worse:
        sys.exit(f"higher peaks than JAX's: {', '.join(worse)}")


if __name__ == "__main__":
    main()
