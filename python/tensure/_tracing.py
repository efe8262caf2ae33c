"""What the array library builds on.

`apply(name, *args)` calls a function of the compiler's catalogue. Inside a trace it gives a fresh
`Tracer`; outside, it computes at once and gives a NumPy array, or a `Var` if it was given one.
"""

from tensure._contents import allocates, read_only_view, reshaping_view, view
from tensure._dim import Dim
from tensure._errors import fail
from tensure._native import apply, describe, is_tracing, lift
from tensure._tracer import Tracer

__all__ = [
    "Dim",
    "Tracer",
    "allocates",
    "apply",
    "describe",
    "fail",
    "is_tracing",
    "lift",
    "read_only_view",
    "reshaping_view",
    "view",
]
