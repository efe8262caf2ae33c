"""Tensors from nothing: fills, ranges and random numbers.

Random numbers have PyTorch's distributions, but come from Tensure's generator.
"""

from typing import TYPE_CHECKING, Any

from tensure import random
from tensure._torch.aten.table import Operands, cast, fixed, rule, rules
from tensure._torch.tensors import Dtype, is_float
from tensure._tracing import apply

if TYPE_CHECKING:
    from tensure._torch.walk import Walk


@rule("full")
def full(shape: Any, value: Any, *, dtype: Dtype) -> Any:
    return apply("broadcast_to", cast(value, dtype), shape)


@rule("arange.start_step")
def arange(start: Any, stop: Any, step: Any, *, dtype: Dtype) -> Any:
    """PyTorch counts in 64 bits, and rounds each element once."""
    bounds = [int(n) if isinstance(n, bool) else n for n in (start, stop, step)]
    if not is_float(dtype) and dtype.itemsize == 8:
        bounds = [int(n) if isinstance(n, float) else n for n in bounds]
    return apply("arange", *[int(n) if _is_whole(n) else n for n in bounds])


def _is_whole(number: Any) -> bool:
    """A whole float may go with a symbolic bound, which any other cannot."""
    return isinstance(number, float) and number.is_integer() and abs(number) < 2**53


rules(
    {
        "empty.memory_format empty_strided empty_permuted _efficientzerotensor": (
            lambda shape, *, dtype: full(shape, 0, dtype=dtype)
        ),
        "full_like fill.Scalar": lambda x, value, *, dtype: full(x.shape, value, dtype=dtype),
        "new_empty_strided": lambda _, shape, *, dtype: full(shape, 0, dtype=dtype),
        "scalar_tensor": lambda value: value,
        "prims.iota": lambda length, start, step: apply("arange", length) * step + start,
        "rand": lambda shape, *, dtype, walk: random.uniform(walk.draw(), shape, dtype),
        "randn": lambda shape, *, dtype, walk: random.normal(walk.draw(), shape, dtype),
        "randint": lambda high, shape, *, walk: random.randint(walk.draw(), shape, 0, high),
        "randint.low": lambda low, high, shape, *, walk: random.randint(
            walk.draw(), shape, low, high
        ),
        "randperm": lambda n, *, walk: random.permutation(walk.draw(), apply("arange", n)),
        "rand_like": lambda x, *, dtype, walk: random.uniform(walk.draw(), x.shape, dtype),
        "randn_like": lambda x, *, dtype, walk: random.normal(walk.draw(), x.shape, dtype),
        "randint_like": lambda x, high, *, walk: random.randint(walk.draw(), x.shape, 0, high),
        "randint_like.low_dtype": lambda x, low, high, *, walk: random.randint(
            walk.draw(), x.shape, low, high
        ),
        "uniform": lambda x, low, high, *, walk: random.uniform(
            walk.draw(), x.shape, x.dtype, low, high
        ),
        "normal_functional": lambda x, mean, std, *, walk: (
            random.normal(walk.draw(), x.shape, x.dtype) * std + mean
        ),
        "exponential": lambda x, rate, *, walk: (
            random.exponential(walk.draw(), x.shape, x.dtype) / rate
        ),
        "bernoulli": lambda p, *, walk: random.bernoulli(walk.draw(), fixed(p)),
        "bernoulli.p bernoulli.Tensor": lambda x, p, *, walk: random.bernoulli(
            walk.draw(), fixed(p), x.shape
        ),
    }
)


@rule("native_dropout", Operands.WIDENED)
def dropout(x: Any, p: float, train: bool | None, *, walk: "Walk") -> tuple[Any, Any]:
    if train is False or p == 0:
        return x, apply("broadcast_to", True, x.shape)
    kept = random.bernoulli(walk.draw(), cast(1 - p, x.dtype), x.shape)
    return x * kept * (0.0 if p == 1 else 1 / (1 - p)), kept
