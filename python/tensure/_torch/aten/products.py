"""Matrix products, distances and factorizations."""

from typing import Any

import numpy as np

from tensure._torch.aten.elementwise import scaled
from tensure._torch.aten.reductions import norm
from tensure._torch.aten.table import Operands, library, pulled_back, require, rule, rules
from tensure._tracing import apply

rules({"mm bmm mv dot matmul": library("matmul")}, Operands.PROMOTED)


@rule("linear", Operands.PROMOTED)
def linear(x: Any, weight: Any, bias: Any) -> Any:
    y = apply("matmul", x, apply("transpose", weight))
    return y if bias is None else y + bias


@rule("addmm baddbmm", Operands.PROMOTED)
def addmm(bias: Any, a: Any, b: Any, beta: Any, alpha: Any) -> Any:
    """With a `beta` of 0 the bias is not read, so a NaN in it does not spread."""
    product = scaled(apply("matmul", a, b), alpha)
    return product if beta == 0 else product + scaled(bias, beta)


@rule("addbmm", Operands.PROMOTED)
def addbmm(bias: Any, a: Any, b: Any, beta: Any, alpha: Any) -> Any:
    a = apply("reshape", apply("swapaxes", a, 0, 1), [a.shape[1], a.shape[0] * a.shape[2]])
    return addmm(bias, a, apply("reshape", b, [a.shape[1], b.shape[2]]), beta, alpha)


@rule("_cdist_forward")
def distances(a: Any, b: Any, order: float) -> Any:
    return norm(apply("expand_dims", a, -2) - apply("expand_dims", b, -3), order, [-1], False)


@rule("_pdist_forward")
def pair_distances(x: Any, order: float) -> Any:
    first, second = np.triu_indices(x.shape[0], 1)
    return norm(apply("take", x, first, 0) - apply("take", x, second, 0), order, [-1], False)


@rule("_cdist_backward")
def distances_backward(grad: Any, a: Any, b: Any, order: float) -> Any:
    a = apply("broadcast_to", a, [*grad.shape[:-1], a.shape[-1]])
    return pulled_back(lambda a: distances(a, b, order), grad, a)[0]


@rule("_pdist_backward")
def pair_distances_backward(grad: Any, x: Any, order: float) -> Any:
    return pulled_back(lambda x: pair_distances(x, order), grad, x)[0]


def _failed(result: Any) -> Any:
    """PyTorch's `info`, as far as it is 0 or not: a matrix that cannot be factored gives NaN."""
    return apply("any", apply("isnan", result), (-2, -1))


@rule("linalg_cholesky_ex")
def cholesky(a: Any, upper: bool) -> tuple[Any, Any]:
    factor = apply("cholesky", a, upper)
    return factor, _failed(factor)


@rule("linalg_inv_ex")
def inverse(a: Any) -> tuple[Any, Any]:
    result = apply("inv", a)
    return result, _failed(result)


def _on_side(solve: Any, a: Any, b: Any, left: bool) -> Any:
    """`x a = b` is `aᵀ xᵀ = bᵀ`."""
    return solve(a, b) if left else solve(a.mT, b.mT).mT


@rule("_linalg_solve_ex")
def solve(a: Any, b: Any, left: bool) -> tuple[Any, ...]:
    same_sizes = all(str(m) == str(n) for m, n in zip(a.shape, b.shape, strict=False))
    if b.ndim == 1 or (b.ndim == a.ndim - 1 and same_sizes):
        x = apply("squeeze", apply("solve", a, apply("expand_dims", b, -1)), -1)
    else:
        x = _on_side(library("solve"), a, b, left)
    return x, None, None, apply("slogdet", a)[0] == 0


@rule("linalg_solve_triangular")
def solve_triangular(a: Any, b: Any, upper: bool, left: bool, unit: bool) -> Any:
    lower = upper != left
    return _on_side(lambda a, b: apply("solve_triangular", a, b, False, lower, unit), a, b, left)


rules(
    {
        "_linalg_det": lambda a: (apply("det", a), None, None),
        "_linalg_slogdet": lambda a: (*apply("slogdet", a), None, None),
        "_linalg_check_errors": lambda info, name: require(
            info == 0, f"{name}: the matrix cannot be factored"
        ),
    }
)
