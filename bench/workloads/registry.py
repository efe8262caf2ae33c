"""What a workload is.

It takes a contender `c` and a sampler `r` of normal arrays, and gives a function and its
arguments. Its group is the module that defines it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from contenders import Contender, Function

Sampler = Callable[..., np.ndarray]
Case = tuple[Function, list[Any]]
Build = Callable[[Contender, Sampler], Case]


@dataclass(frozen=True)
class Workload:
    group: str
    build: Build
    needs_scan: bool

    def case(self, contender: Contender) -> Case:
        """The function and its arguments, which are the same for every contender."""
        rng = np.random.default_rng(0)
        return self.build(
            contender, lambda *shape, dtype="f4": rng.standard_normal(shape).astype(dtype)
        )


WORKLOADS: dict[str, Workload] = {}


def workload(build: Build, needs_scan: bool = False) -> Build:
    WORKLOADS[build.__name__] = Workload(build.__module__.rpartition(".")[2], build, needs_scan)
    return build


def looping_workload(build: Build) -> Build:
    return workload(build, needs_scan=True)
