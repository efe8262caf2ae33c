"""What the tests have in common."""

import contextlib
import subprocess
import sys

import numpy as np
import pytest

import tensure as ts

f32, f64, inf, nan = np.float32, np.float64, np.inf, np.nan


def normal(*shape, dtype=f64, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def close(got, want, tolerance=1e-5):
    assert np.shape(got) == np.shape(want)
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)


def same(got, want):
    assert np.shape(got) == np.shape(want)
    np.testing.assert_array_equal(got, want)


def agree(got, want, tolerance=1e-5):
    """Two trees have one structure and close leaves of the same dtypes."""
    assert ts.tree.structure(got) == ts.tree.structure(want)
    for a, b in zip(ts.tree.leaves(got), ts.tree.leaves(want), strict=True):
        assert a.dtype == np.asarray(b).dtype
        close(a, b, tolerance)


def finite_difference(f, x, h=1e-6):
    steps = h * np.eye(x.size).reshape(x.size, *x.shape)
    return np.reshape([(f(x + step) - f(x - step)) / (2 * h) for step in steps], x.shape)


def hartley(x, axes=None):
    spectrum = np.fft.fftn(x, axes=axes)
    return spectrum.real - spectrum.imag


@contextlib.contextmanager
def fails(code, match=None):
    with pytest.raises(ts.Error, match=match) as caught:
        yield caught
    assert caught.value.code == code, caught.value


def counted(f):
    """`f`, and a list that grows each time that it is traced."""
    calls = []

    def counting(*args, **keywords):
        calls.append(None)
        return f(*args, **keywords)

    return counting, calls


def cli(*args):
    command = [sys.executable, "-m", "tensure", *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)
