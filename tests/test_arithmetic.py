"""Compiled arithmetic is the arithmetic that was written, in every dtype."""

import ml_dtypes
import numpy as np
import pytest

import tensure as ts
import tensure.numpy as tnp
from checks import (
    close,
    f32,
    f64,
    inf,
    nan,
    normal,
    same,
)


@pytest.mark.parametrize(
    "f, x, want",
    [
        (lambda x: x * 0, [inf, nan, 2], [nan, nan, 0]),
        (lambda x: (x + 1e8) - 1e8, [1], [0]),
        (lambda x: tnp.log(tnp.exp(x)), [100, -200], [inf, -inf]),
        (lambda x: 1 / (x * 0.0) - 1 / (x * -0.0), [1], [inf]),
        (lambda x: ts.nn.softmax(0.3 * x), [1e12, 0], [1, 0]),
        (lambda x: x.astype(np.int32).astype(bool), [0.5, -0.5, 1.5], [False, False, True]),
        (lambda x: x.astype(np.int8), [nan, inf, -1e9], [0, 127, -128]),
        (tnp.max, [1, nan, 3], nan),
    ],
)
def test_float_arithmetic_is_kept_as_written(f, x, want):
    same(ts.jit(f)(f32(x)), want)


def test_exact_math_rounds_every_product():
    x, y, z = (normal(1000, seed=seed) for seed in range(3))
    exact = ts.jit(lambda x, y, z: x * y + z, math="exact")
    same(exact(x, y, z), x * y + z)
    same(ts.jit(ts.vmap(exact))(x, y, z), x * y + z)


def test_every_vector_tail():
    f = ts.jit(lambda x: (ts.nn.log_softmax(x), tnp.max(x - 5)))
    for n in range(1, 70):
        logs, top = f(np.zeros(n, f32))
        close(logs, np.full(n, -np.log(n)))
        assert top == -5


def test_long_sums_and_variances_are_accurate():
    close(ts.jit(lambda x: tnp.sum(x, axis=0))(np.full((10**6, 2), 0.1, f32)), [1e5, 1e5])
    close(ts.jit(tnp.var)(f32([50000, 50001, 50002])), 2 / 3)


def test_a_deep_graph_compiles():
    def deep(x):
        for _ in range(10_000):
            x = x + 1e-4 * np.sin(x)
        return x

    x = deep(1.0)
    close(ts.jit(ts.value_and_grad(deep))(1.0), [x, np.sin(x) / np.sin(1.0)], 1e-3)


def test_fuse_allocates_only_the_result_and_keeps_the_gradient():
    def standardize(t):
        return (t - tnp.mean(t)) / tnp.std(t)

    x = normal(100_000)
    close(ts.fuse(standardize)(x), (x - x.mean()) / x.std())
    stats = ts.trace(lambda t: (t * t + t) - t, x).compile().stats
    assert (stats.kernels, stats.temporary_bytes) == (1, 0)
    assert ts.trace(standardize, x).compile().stats.temporary_bytes < x.nbytes / 50
    close(ts.grad(ts.fuse(lambda t: tnp.sum(t * t)))(x), 2 * x)


NARROW = [np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]
INTEGERS = [ml_dtypes.int4, *(np.dtype(f"{kind}{size}").type for kind in "iu" for size in "1248")]


@pytest.mark.parametrize("dtype", [np.bool_, *INTEGERS, *NARROW, f32, f64])
def test_every_dtype_goes_in_and_comes_out(dtype):
    x = np.arange(6).reshape(2, 3).astype(dtype)

    def f(whole, strided, scalar):
        assert whole.dtype == scalar.dtype == dtype
        return whole, strided, scalar, tnp.maximum(whole, x[::-1])

    want = x, x.T, x[1, 1], np.maximum(x, x[::-1])
    for got, wanted in zip(ts.jit(f)(*want[:3]), want, strict=True):
        assert got.dtype == dtype
        same(got.astype(f32), wanted.astype(f32))


@pytest.mark.parametrize("dtype", NARROW)
def test_narrow_floats_round_after_each_op(dtype):
    x, y = (normal(300, dtype=f32, seed=seed).astype(dtype) for seed in (0, 1))
    got = ts.jit(lambda x, y: x * y + x)(x, y)
    assert got.dtype == ts.jit(lambda x, k: x * k)(x, 0.5).dtype == dtype
    same(got.astype(f32), (x * y + x).astype(f32))


def test_narrowing_casts():
    def through(dtype, x):
        return ts.jit(lambda x: x.astype(dtype).astype(f32))(f32(x))

    same(through(ml_dtypes.bfloat16, [257, 259]), [256, 260])
    same(through(ml_dtypes.float8_e4m3fn, [464, 480, inf]), [448, nan, nan])
    same(through(ml_dtypes.int4, [-8, 7, 2.9]), [-8, 7, 2])


def test_integer_division_floors_and_never_traps():
    a, b = np.int32([-7, 7, 5, -(2**31)]), np.int32([4, -4, 0, -1])
    quotient, remainder = ts.jit(lambda a, b: (a // b, a % b))(a, b)
    same(quotient, [-2, -2, 0, -(2**31)])
    same(remainder, [1, -1, 0, 0])
