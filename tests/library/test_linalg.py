"""Linear algebra against NumPy and SciPy, and Hartley convolution against the FFT."""

import numpy as np
import pytest
import scipy.linalg

import tensure as ts
import tensure.numpy as tnp
from library.expressions import (
    ARRAYS,
    agree,
    agrees_compiled,
    agrees_symbolically,
    function_of,
    slopes_agree,
    table,
    value_of,
)

EXPRESSIONS = table("""
    [la.solve(q, v), la.solve(qs, v), la.solve(q, t.mT), la.solve(qs, m.T), la.solve(q[None], qs)]
    [la.inv(q), la.inv(qs), la.det(q), la.det(qs), la.slogdet(qs), la.slogdet(q[::-1][:3, :3])]
    [la.cholesky(q @ q.T), la.cholesky(qs @ qs.mT, upper=True), la.cholesky(q + 9 * np.eye(4))]
    [la.matrix_power(qs, 0), la.matrix_power(q, 5), la.matrix_power(qs, -2)]
    [la.multi_dot([m, q, q, n.T]), la.multi_dot([u, m, v]), la.multi_dot([m, q, v])]
    [la.norm(t), la.norm(v, 1), la.norm(v, 3)]
    [la.norm(v, -np.inf), la.norm(v, 0), la.norm(m, "fro")]
    [la.norm(m, 1), la.norm(m, -1), la.norm(m, np.inf), la.norm(t, -np.inf, (2, 0), True)]
    [la.norm(t, axis=1), la.norm(t, axis=(0, 2)), la.norm(j), la.norm(m, keepdims=True)]
    [la.vector_norm(t, axis=(0, 1), ord=1.5), la.matrix_norm(t), la.matrix_norm(t, ord=1)]
    [la.trace(qs), la.diagonal(t, offset=1), la.outer(u, v), la.vecdot(m, v), la.matmul(m, v)]
    [sl.solve_triangular(q, v), sl.solve_triangular(q, m.T, lower=True)]
    [sl.solve_triangular(q, v, "T")]
    [sl.solve_triangular(q, q, 1, True, True)]
    [sl.cho_solve((q, True), v), sl.cho_solve((q, False), q)]
""")


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_results_and_gradients_are_right(expression):
    function, args = function_of(expression, np=np, la=tnp.linalg, sl=ts.linalg)
    want = value_of(expression, np=np, la=np.linalg, sl=scipy.linalg)
    agrees_compiled(function, args, want, 1e-11)
    agrees_symbolically(function, args, want, 1e-11)
    slopes_agree(function, args)


def test_a_matrix_that_cannot_be_factored_gives_nan_and_spares_its_neighbours():
    stack = np.stack([np.zeros((2, 2)), 4 * np.eye(2)])
    for result in (tnp.linalg.inv(stack) * 8, tnp.linalg.cholesky(stack)):
        assert np.isnan(result[0, 1]).all()
        agree(result[1], 2 * np.eye(2))
    agree(tnp.linalg.det(stack), np.array([0.0, 16]))


def test_integers_compute_in_float64_and_floats_keep_their_dtype():
    for dtype, result in [(int, "f8"), ("f4", "f4"), ("f2", "f2")]:
        agree(tnp.linalg.inv(np.diag([2, 4]).astype(dtype)), np.diag([0.5, 0.25]).astype(result))


@pytest.mark.parametrize(
    "expression, words",
    [("la.inv(m)", "square"), ("la.solve(q, u)", "4 and 3"), ("la.norm(q, 2)", "SVD")],
)
def test_what_cannot_be_computed_is_refused(expression, words):
    with pytest.raises(ts.Error, match=words):
        value_of(expression, la=tnp.linalg)


@pytest.mark.parametrize(
    "part, axes", [(np.s_[:], (0, 1, 2)), (np.s_[0, :2, :3], (1, 2)), (np.s_[0, 0], (2,))]
)
def test_hartley_convolution_is_circular(part, axes):
    x, kernel = ARRAYS["t"], np.cos(ARRAYS["t"])[part]
    sizes = [x.shape[axis] for axis in axes]
    response = np.fft.fftn(np.array(kernel, ndmin=3), sizes, axes)
    want = np.fft.ifftn(np.fft.fftn(x, axes=axes) * response, axes=axes).real
    agrees_compiled(lambda *args: ts.hartley.convolve(*args, axes), (x, kernel), want)
    slopes_agree(lambda *args: ts.hartley.convolve(*args, axes), (x, kernel))
