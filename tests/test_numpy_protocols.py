"""NumPy's own ufuncs, functions, methods and operators on traced values."""

import copy
import operator

import numpy as np
import pytest
import scipy.special

import tensure as ts
import tensure.numpy as tnp
from checks import (
    agree,
    f32,
    fails,
    normal,
)

w = normal(3, 4, seed=1)

CASES = {
    "ufunc": lambda x: np.arctan2(w, np.exp(x)),
    "ufunc with two results": lambda x: np.divmod(x, 0.3),
    "ufunc with a dtype": lambda x: np.add(x, 1, dtype=f32),
    "scipy ufunc": lambda x: scipy.special.erf(x) + scipy.special.gammaln(x),
    "reduce": lambda x: (np.add.reduce(x), np.maximum.reduce(x, axis=None, keepdims=True)),
    "masked reduce": lambda x: np.multiply.reduce(x, 1, initial=2.0, where=w > 0),
    "logical reduce": lambda x: (np.logical_and.reduce(x > -1, 1), np.logical_xor.reduce(x > 0)),
    "other reduce": lambda x: (np.logaddexp.reduce(x, (0, 1)), np.subtract.reduce(x, -1)),
    "accumulate": lambda x: [f.accumulate(x, 1) for f in (np.add, np.minimum, np.hypot)],
    "outer": lambda x: np.subtract.outer(x[0], w),
    "functions": lambda x: np.einsum("ij,kj", np.where(x > 0, x, w), np.stack([x[0], w[0]])),
    "keywords": lambda x: np.sum(a=x, axis=1, out=None, keepdims=True),
    "linalg": lambda x: np.linalg.solve(x @ x.T, np.linalg.norm(x, axis=1)),
    "windows": lambda x: np.lib.stride_tricks.sliding_window_view(x, 2, 1),
    "questions": lambda x: x[: np.ndim(x), np.size(x) // 6] * np.shape(x)[0] * len(x) * x.nbytes,
    "like": lambda x: np.zeros_like(x, np.result_type(x.astype(f32), 1.0)),
    "reducing methods": lambda x: (
        x.sum(0),
        x.mean(),
        x.std(ddof=1),
        x.var(1),
        x.prod(),
        x.trace(),
    ),
    "ordering methods": lambda x: (x.max(1), x.min(), x.argmax(0), x.argmin(), x.argsort()),
    "running methods": lambda x: (x.cumsum(), x.cumprod(1), (x > 0).any(0), (x > 0).all()),
    "shaping methods": lambda x: (x.reshape(2, 6), x.reshape((-1,)), x.ravel(), x.flatten("F")),
    "axis methods": lambda x: (x.T, x.mT, x.transpose(), x.transpose(1, 0), x.swapaxes(0, 1)),
    "picking methods": lambda x: (x.take([2, 0], 1), x.repeat(2, 0), x.diagonal(), x[:1].squeeze()),
    "other methods": lambda x: (x.dot(w.T), x.clip(max=0.5), x.round(1), x.conj(), x.real, x.imag),
    "bits": lambda x: x.view(np.int64),
    "copies": lambda x: (copy.copy(x), copy.deepcopy(x)),
    "iteration": lambda x: [*x, sum(x[0]), *reversed(x[1])],
    "lists": lambda x: ([1, 2, 3, 4] * x, x[0] @ [1, 2, 3, 4]),
    "built-ins": lambda x: (abs(x), divmod(x, 2), pow(x, 2), round(x[0, 0]), round(x[0, 0], 2)),
}


@pytest.mark.parametrize("case", CASES)
def test_numpy_code_compiles_unchanged(case):
    agree(ts.jit(CASES[case])(normal(3, 4)), CASES[case](normal(3, 4)))


@pytest.mark.parametrize(
    "name",
    [
        "add",
        "sub",
        "mul",
        "truediv",
        "floordiv",
        "mod",
        "pow",
        "and_",
        "or_",
        "xor",
        "lshift",
        "rshift",
        "lt",
        "le",
        "gt",
        "ge",
        "eq",
        "ne",
    ],
)
@pytest.mark.parametrize("other", [3, np.int8(3), np.array([1, 2, 3])])
def test_operators_work_from_either_side(name, other):
    def f(x):
        op = getattr(operator, name)
        return op(x, other), op(other, x), -x, +x, ~x

    agree(ts.jit(f)(np.int32([5, 2, 3])), f(np.int32([5, 2, 3])))


def test_an_unknown_operand_gets_its_own_turn():
    class Doubler:
        def __rmul__(self, x):
            return x + x

    assert ts.jit(lambda x: (x * Doubler(), x == "text"))(2.0) == (4, False)


def test_the_array_namespace_is_tensure_numpy():
    assert ts.jit(lambda x: x.__array_namespace__() is tnp)(1.0)


@pytest.mark.parametrize(
    "f",
    [
        np.fft.fft,
        np.linalg.eig,
        np.spacing,
        scipy.special.j0,
        lambda x: np.add.reduceat(x, [0]),
        lambda x: np.zeros_like(x, order="F"),
        lambda x: np.sin(x, order="F"),
    ],
)
def test_what_has_no_namesake_is_unsupported(f):
    with fails("UNSUPPORTED"):
        ts.jit(f)(normal(2, 2))
