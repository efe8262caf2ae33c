"""Linear algebra beyond `tensure.numpy.linalg`, with the arguments of `scipy.linalg`."""

from tensure._tracing import apply, fail
from tensure.numpy._arguments import Array, ArrayLike

__all__ = ["cho_solve", "solve_triangular"]

_TRANSPOSED = {0: False, "N": False, 1: True, "T": True, 2: True, "C": True}


def solve_triangular(
    a: ArrayLike,
    b: ArrayLike,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
) -> Array:
    """Solves `a @ x = b`, or `a.T @ x = b` if `trans`, reading one triangle of `a`."""
    if trans not in _TRANSPOSED:
        raise fail("INVALID_ARGUMENT", f'trans must be 0, 1, "N" or "T", not {trans!r}')
    return apply("solve_triangular", a, b, _TRANSPOSED[trans], lower, unit_diagonal)


def cho_solve(c_and_lower: tuple[ArrayLike, bool], b: ArrayLike) -> Array:
    """Solves `a @ x = b`, given a Cholesky factor of `a` and whether it is the lower one."""
    factor, lower = c_and_lower
    halfway = solve_triangular(factor, b, trans=not lower, lower=lower)
    return solve_triangular(factor, halfway, trans=lower, lower=lower)
