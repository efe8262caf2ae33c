"""What goes into a compiled function, and what comes out."""

import enum
import gc
import tracemalloc

import numpy as np
import pytest

import tensure as ts
import tensure.numpy as tnp
from checks import (
    agree,
    counted,
    f32,
    f64,
    fails,
    inf,
    normal,
    same,
)

double = ts.jit(lambda x: 2 * x)


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class OnlyArray:
    def __array__(self, dtype=None, copy=None):
        return np.arange(3.0)


def unaligned(x):
    moved = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    moved[...] = x
    assert not moved.flags.aligned
    return moved


def frozen(x):
    x = x.copy()
    x.flags.writeable = False
    return x


LAYOUTS = {
    "dense": lambda x: x,
    "transposed": lambda x: x.T,
    "reversed": lambda x: x[::-1, ::2],
    "broadcast": lambda x: np.broadcast_to(x[0], x.shape),
    "empty": lambda x: x[:0],
    "column": lambda x: x[:, 1],
    "no axes": lambda x: x[1, 2, ...],
    "scalar": lambda x: x[1, 2],
    "big-endian": lambda x: x.astype(x.dtype.newbyteorder(">")),
    "unaligned": unaligned,
    "read-only": frozen,
    "subclass": lambda x: x.view(np.recarray),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(6, 4), (150, 70)])
@pytest.mark.parametrize("dtype", [f32, f64, np.int16])
def test_any_layout_goes_in(layout, shape, dtype):
    x = LAYOUTS[layout]((100 * normal(*shape)).astype(dtype))
    closed_over = ts.jit(lambda k: k * x)
    for result in (double(x), tnp.multiply(2, x), closed_over(2)):
        same(result, 2 * np.asarray(x))
        assert type(result) is np.ndarray and result.dtype == dtype


def test_foreign_arrays_go_in():
    x = normal(5, 4)
    same(double(OnlyDLPack(x.T)), 2 * x.T)
    same(double(OnlyArray()), [0, 2, 4])
    same(ts.jit(lambda y: y + OnlyDLPack(x))(x), 2 * x)
    same(double(enum.IntEnum("Level", "low high").high), 4)
    assert double(np.ones(2, np.longlong)).dtype == np.int64


@pytest.mark.parametrize(
    "value",
    ["text", object(), 1j, np.ones(2, complex), np.array(["a"]), np.datetime64(0, "s"), {1}],
)
def test_what_is_not_an_array_is_refused(value):
    with fails("DTYPE"):
        double(value)


def test_a_masked_array_is_refused_rather_than_unmasked():
    with fails("UNSUPPORTED"):
        double(np.ma.masked_less(normal(4), 0))


@pytest.mark.parametrize("wrap", [np.asarray, OnlyDLPack])
def test_a_dense_argument_is_not_copied(wrap):
    x, first = np.ones(1 << 20), ts.jit(lambda x: x[0])
    first(x)
    tracemalloc.start()
    first(wrap(x))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 100


@pytest.mark.parametrize("size", [3, 100_000])
def test_results_are_fresh_and_writable(size):
    x, constant = normal(size), normal(size, seed=1)
    f = ts.jit(lambda x: (x, x, x.reshape(1, -1), constant))
    for results in (f(x), ts.vmap(lambda x: (x, x))(x), (tnp.reshape(x, -1), tnp.ravel(x))):
        for position, result in enumerate(results):
            assert result.flags.writeable and result.flags.c_contiguous
            assert not any(np.shares_memory(result, y) for y in (x, constant, *results[:position]))
            result[...] = 0
    same(f(x)[3], constant)


def test_a_large_result_is_recycled_only_once_dropped():
    x = normal(1 << 18)
    tail = double(x)[-5:]
    gc.collect()
    other = double(-x)
    same(tail, 2 * x[-5:])
    address = other.ctypes.data
    del other
    assert double(x).ctypes.data == address


def test_a_scalar_comes_out_as_an_array_without_axes():
    for result in (ts.jit(tnp.sum)(normal(3)), double(1.5), ts.jit(lambda: 7)()):
        assert type(result) is np.ndarray and result.shape == ()


def test_python_numbers_are_weak_and_do_not_retrace():
    f, traces = counted(lambda x, rate: x - rate * x)
    f = ts.jit(f)
    for rate in (0.5, 0.25, inf):
        agree(f(f32([4, 8]), rate), f32([4, 8]) - rate * f32([4, 8]))
    assert len(traces) == 1
    assert f(f32([1]), f64(0.5)).dtype == f64
    assert f(np.int8([1]), 2).dtype == np.int8
    assert f(np.int8([1]), 2.0).dtype == f64
    assert ts.jit(lambda x, a: x * (1 - a / 2))(f32([1]), 3).dtype == f32


def test_a_weak_integer_must_fit():
    add = ts.jit(lambda x, n: x + n)
    same(add(np.uint64([1]), 2**63), [2**63 + 1])
    same(add(np.int8([1]), 100), [101])
    with fails("DTYPE", "300"):
        add(np.int8([1]), 300)


def test_an_empty_contraction_gives_zeros():
    same(ts.jit(tnp.matmul)(np.ones((2, 0)), np.ones((0, 3))), np.zeros((2, 3)))


def test_an_absurd_size_is_refused():
    with fails("LIMIT"):
        ts.jit(lambda x: tnp.broadcast_to(x, (10**9, 10**9)) + 1)(1.0)
