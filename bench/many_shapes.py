"""The memory of a process that meets ever new shapes: `python bench/many_shapes.py [COUNT]`."""

import argparse
import time

import numpy as np
from isolation import resident_mib

import tensure as ts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", nargs="?", type=int, default=20_000)
    count = parser.parse_args().count
    slope = ts.jit(ts.grad(lambda x: np.sum(np.tanh(x) ** 2)))
    data, start = np.ones(count, np.float32), time.perf_counter()
    print("shapes  resident MiB  seconds")
    for size in range(1, count + 1):
        slope(data[:size])
        if size == 1 or size % max(count // 10, 1) == 0:
            print(
                f"{size:6}  {resident_mib('VmRSS'):12.0f}  {time.perf_counter() - start:7.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
