"""Every failure is named, located in the user's source, and says a way out."""

import math
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.special

import tensure as ts
import tensure.numpy as tnp
from checks import (
    f64,
    fails,
    normal,
    same,
)


def assign(target, key, value):
    target[key] = value


@pytest.mark.parametrize(
    "code, built_in, transform, f",
    [
        ("NOT_FUSIBLE", ValueError, ts.fuse, lambda x: tnp.tanh(x @ x) @ x),
        ("NOT_DIFFERENTIABLE", TypeError, ts.grad, lambda x: tnp.sum(tnp.floor(x))),
        ("NOT_SPECIALIZABLE", TypeError, ts.jit, lambda x: x if tnp.sum(x) > 0 else -x),
        ("SHAPE_MISMATCH", ValueError, ts.jit, lambda x: x + x[:, :2]),
        ("SHAPE_MISMATCH", ValueError, ts.vmap, lambda x: np.reshape(x, 7)),
        ("SHAPE_MISMATCH", ValueError, ts.jit, lambda x: np.sum(x, axis=0, out=x + 1)),
        ("NOT_FUSIBLE", ValueError, ts.fuse(math="exact"), lambda x: tnp.tanh(x @ x) @ x),
        ("DTYPE", TypeError, ts.jit, lambda x: x & x),
        ("INDEX_OUT_OF_RANGE", IndexError, ts.jit, lambda x: x[3]),
        ("INDEX_OUT_OF_RANGE", IndexError, ts.jit, lambda x: x[tnp.argmax(x) + 3]),
        ("INDEX_OUT_OF_RANGE", IndexError, ts.grad, lambda x: x[0, tnp.argmax(x) + 3]),
        ("INVALID_ARGUMENT", ValueError, ts.jit, lambda x: x.sum(axis=2)),
        ("READ_ONLY", ValueError, ts.jit, lambda x: x.fill(0)),
    ],
)
def test_errors_are_named_and_located(code, built_in, transform, f):
    with fails(code) as caught:
        transform(f)(normal(3, 3))
    error, line = caught.value, f.__code__.co_firstlineno
    assert isinstance(error, built_in) and (error.file, error.line) == (__file__, line)
    assert str(error).startswith(code) and f"{__file__}:{line}" in str(error)


def test_equal_programs_report_their_own_lines():
    first = ts.jit(lambda x, i: x[i])
    second = ts.jit(lambda x, i: x[i])
    for f in (first, second):
        with fails("INDEX_OUT_OF_RANGE", "7") as caught:
            f(normal(3), np.array([7]))
        assert caught.value.line == f.__wrapped__.__code__.co_firstlineno
        same(f(f64([1, 2, 3]), np.array([-1])), [3])


def test_an_error_without_a_traced_line_points_to_the_call():
    def call():
        return ts.jit(tnp.add)(normal(2), normal(3))

    with fails("SHAPE_MISMATCH", r"f64\[2\].*f64\[3\]") as caught:
        call()
    assert caught.value.line == call.__code__.co_firstlineno + 1


@pytest.mark.parametrize(
    "f, way_out",
    [
        (lambda x, i: bool(x[0]), "cond.*Tape"),
        (lambda x, i: max(x), "cond"),
        (lambda x, i: x.tolist(), "cond"),
        (lambda x, i: f"{x[0]:.3f}", "return it"),
        (lambda x, i: math.sin(x[0]), "Tape"),
        (lambda x, i: range(i), "Tape"),
        (lambda x, i: np.ones(3)[i], "tnp.take"),
        (lambda x, i: np.ones((3, 3))[1:, i[None]], "tnp.take"),
        (lambda x, i: assign(np.ones(3), 0, x[0]), "tnp.zeros"),
        (lambda x, i: assign(np.ones(3, int), 0, i), "tnp.zeros"),
        (lambda x, i: assign(np.ones(3, bool), 0, i > 0), "tnp.zeros|cond"),
        (lambda x, i: assign(np.ones(3), slice(None), x), "tnp.zeros"),
        (lambda x, i: assign(np.ones(3), i, 0), "tnp.zeros"),
        (lambda x, i: np.ones(3).__iadd__(x), "tnp.zeros"),
        (lambda x, i: np.add.at(np.ones(3), 0, x[0]), "tnp.zeros"),
        (lambda x, i: np.array([x[0], x[1]]), "tnp.array"),
        (lambda x, i: x[x > 0], "where|take"),
        (lambda x, i: np.nonzero(x), "tnp.take"),
        (lambda x, i: np.trim_zeros(x), "tnp.take"),
        (lambda x, i: x[:i], "arange"),
        (lambda x, i: tnp.zeros(i), "static_argnums"),
    ],
)
def test_a_traced_value_cannot_reach_python(f, way_out):
    with fails("NOT_SPECIALIZABLE", way_out) as caught:
        ts.jit(f)(normal(3), 1)
    assert caught.value.file == __file__


@pytest.mark.parametrize(
    "use",
    [
        lambda x: x + 1,
        float,
        lambda x: x.fill(0),
        ts.jit(tnp.sin),
        ts.grad(tnp.sin),
        lambda x: ts.jit(lambda y: x * y)(1.0),
        lambda x: ts.jit(lambda: x)(),
    ],
)
def test_a_tracer_is_of_no_use_after_its_trace(use):
    kept = []
    ts.jit(kept.append)(1.0)
    with fails("LEAKED_TRACER"):
        use(kept[0])


def test_a_tracer_is_of_no_use_on_another_thread():
    with ThreadPoolExecutor(1) as pool, fails("LEAKED_TRACER"):
        ts.jit(lambda x: pool.submit(tnp.sin, x).result())(1.0)


def test_an_error_survives_pickling():
    with fails("SHAPE_MISMATCH") as caught:
        tnp.add(normal(2), normal(3))
    again = pickle.loads(pickle.dumps(caught.value))
    assert (type(again), str(again)) == (type(caught.value), str(caught.value))


def test_an_error_inside_scipy_points_to_its_caller():
    def f(x):
        return scipy.special.softmax(x)

    with fails("NOT_SPECIALIZABLE") as caught:
        ts.jit(f)(normal(3))
    assert (caught.value.file, caught.value.line) == (__file__, f.__code__.co_firstlineno + 1)


@pytest.mark.parametrize(
    "package, use",
    [
        ("torch", lambda: ts.from_torch(abs, (1.0,))),
        ("torch", lambda: ts.parse("1.0").to_torch()),
        ("onnx", lambda: ts.onnx.Backend),
        ("distributed", lambda: ts.dask.data_parallel(abs, None, [1.0])),
        ("distributed", lambda: ts.dask.discover(None, "corpus", "store")),
    ],
)
def test_a_missing_package_is_named(monkeypatch, package, use):
    monkeypatch.setitem(sys.modules, package, None)
    with fails("UNSUPPORTED", f"{package} is not installed(?s:.*)pip install"):
        use()


@pytest.mark.parametrize(
    "code, words, mistake",
    [
        ("INVALID_ARGUMENT", "expected a function", lambda: ts.cond(True, 1.0, 2.0)),
        ("INVALID_ARGUMENT", "expected a function", lambda: ts.scan(0.0, abs, normal(2))),
        ("INVALID_ARGUMENT", "expected a function", lambda: ts.while_loop(True, abs, 0.0)),
        ("INVALID_ARGUMENT", "expected a function", lambda: ts.vjp(1.0, 1.0)),
        ("INVALID_ARGUMENT", "expected a function", lambda: ts.trace(ts.spec("f32[n]"))),
        ("INVALID_ARGUMENT", "list of names", lambda: ts.jit(abs, static_argnames=0)),
        ("INVALID_ARGUMENT", "list of conditions", lambda: ts.trace(abs, 1.0, requires=[True])),
        ("INVALID_ARGUMENT", r"takes \(x\), but was given 2", lambda: ts.trace(abs, 1.0)(1.0, 2.0)),
        ("INVALID_ARGUMENT", r"takes \(x\), but was given 0", lambda: ts.trace(abs, 1.0)()),
        ("DTYPE", "write ts.spec", lambda: ts.trace(abs, "f32[n]")),
    ],
)
def test_a_newcomers_mistakes_are_named(code, words, mistake):
    with fails(code, words):
        mistake()
