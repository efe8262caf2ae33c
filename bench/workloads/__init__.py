"""Programs as their users write them, in one module for each group."""

from . import awkward, core, science, structure
from .registry import WORKLOADS, Workload

__all__ = ["WORKLOADS", "Workload", "awkward", "core", "science", "structure"]
