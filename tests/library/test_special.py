"""Special functions against SciPy."""

import numpy as np
import pytest
import scipy.special

import tensure as ts
from library.expressions import (
    BACKENDS,
    agrees_compiled,
    function_of,
    slopes_agree,
    table,
    value_of,
)

SMOOTH = table("""
    [sp.erf(m), sp.erfc(m), sp.erfinv(p), sp.expit(m), sp.logit(p), sp.ndtr(m), sp.log_ndtr(30 * m)]
    [sp.gammaln(5 * p), sp.gamma(3 * m), sp.gammasgn(3 * m), sp.factorial(4 * p), sp.digamma(3 * p)]
    [sp.polygamma(1, 1 + p), sp.polygamma(j, 1 + p), sp.betaln(p, 90 * p[0]), sp.beta(p, 2 - p)]
    [sp.xlogy(m, p), sp.xlog1py(m, p), sp.entr(p)]
    [sp.rel_entr(p, p[0]), sp.ndtri(p), sp.ndtri(p**9)]
    [sp.softmax(m), sp.log_softmax(m, 0), sp.logsumexp(m, 1), sp.xlogy(m - m[0], p)]
""")


@pytest.mark.parametrize("expression", SMOOTH)
def test_values_and_gradients_are_right(expression):
    function, args = function_of(expression, sp=ts.special)
    agrees_compiled(function, args, value_of(expression, sp=scipy.special), 1e-12)
    slopes_agree(function, args)


REALS = [
    -np.inf,
    -1e9,
    -40.5,
    -30.5,
    -29.5,
    -2,
    -0.5,
    -0.0,
    0,
    1e-9,
    1,
    3.5,
    30,
    170,
    np.inf,
    np.nan,
]
PROBABILITIES = [
    -1,
    0,
    1e-300,
    1e-20,
    0.01,
    0.124,
    0.126,
    0.5,
    0.5 + 1e-9,
    0.9,
    1 - 1e-12,
    1,
    2,
    np.nan,
]
EDGES = np.array([-1, 0, 0.5, 2, np.nan])


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    "name, args",
    [
        *((name, [REALS]) for name in ["gamma", "ndtr", "log_ndtr", "entr", "expit"]),
        *((name, [PROBABILITIES]) for name in ["ndtri", "logit"]),
        *((name, [EDGES[:, None], EDGES]) for name in ["xlogy", "xlog1py", "rel_entr"]),
        ("betaln", [[[0.5], [3], [40]], [0.1, 29, 31, 1e12]]),
    ],
)
def test_tails_and_edges_keep_their_relative_accuracy(name, args, backend):
    args = [np.array(arg) for arg in args]
    got = ts.jit(getattr(ts.special, name), backend=backend)(*args)
    np.testing.assert_allclose(got, getattr(scipy.special, name)(*args), rtol=1e-12)
