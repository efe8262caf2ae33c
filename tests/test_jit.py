"""Signatures, static arguments, closures and threads."""

import copy
import dataclasses
import gc
import inspect
import pickle
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tensure as ts
import tensure.numpy as tnp
from checks import (
    agree,
    close,
    counted,
    f32,
    f64,
    fails,
    inf,
    normal,
    same,
)


@ts.jit
def total(x):
    """The sum of the sines."""
    return tnp.sum(tnp.sin(x))


@dataclasses.dataclass(frozen=True)
class Settings:
    scale: object


def test_a_function_is_traced_once_for_each_signature():
    f, traces = counted(lambda x: x)
    f = ts.jit(f)
    signatures = [
        normal(2),
        normal(3),
        normal(2, dtype=f32),
        normal(2, 1),
        [normal(2)],
        1.0,
        1,
        f64(1),
    ]
    for x in signatures + signatures:
        agree(f(x), x)
    f(normal(4)[::2]), f(np.array(2.0))
    assert len(traces) == len(signatures)
    f.clear_cache()
    f(1.0)
    assert len(traces) == len(signatures) + 1


def test_a_nested_call_uses_the_same_trace():
    f, traces = counted(lambda x: tnp.sum(x * x))
    f, x = ts.jit(f), normal(3)
    close(f(x), x @ x)
    close(ts.grad(f)(x), 2 * x)
    close(ts.jit(lambda x: f(x) + f(2 * x))(x), 5 * x @ x)
    assert len(traces) == 1


def test_static_arguments_are_keyed_by_type_and_bits():
    f = ts.jit(lambda x, k: x / k, static_argnums=1)
    assert (f(f32(1), 0.0), f(f32(1), -0.0)) == (inf, -inf)
    g, traces = counted(lambda key: 0)
    g = ts.jit(g, static_argnums=0)

    def keys():
        plain = [1, 1.0, True, 0.0, -0.0, f32(1), f32(0), f32(-0.0), "1", None]
        wrapped = [wrap(key) for key in plain for wrap in (lambda key: (key,), Settings)]
        return [*plain, *wrapped, float("nan"), (float("nan"),)]

    for key in keys() + keys():
        g(key)
    assert len(traces) == len(keys())


@pytest.mark.parametrize(
    "static", [{"static_argnums": 1}, {"static_argnums": -1}, {"static_argnames": "n"}]
)
def test_an_argument_is_static_however_it_is_passed(static):
    f = ts.jit(lambda x, n=1: x[:n], **static)
    x = normal(4)
    assert [len(y) for y in (f(x), f(x, 2), f(x, n=3), f(n=4, x=x))] == [1, 2, 3, 4]


def test_bad_static_arguments_are_refused():
    with fails("INVALID_ARGUMENT", "not hashable"):
        ts.jit(lambda x, sizes: x, static_argnums=1)(1.0, [1])
    with fails("INVALID_ARGUMENT", "no argument 'size'"):
        ts.jit(lambda x: x, static_argnames="size")
    with fails("INVALID_ARGUMENT", "no argument 1"):
        ts.jit(lambda x: x, static_argnums=1)


def test_keyword_arguments_are_traced_in_any_order():
    f, traces = counted(lambda *, a, b: a - b)
    f = ts.jit(f)
    assert (f(a=5, b=1), f(b=5, a=1), len(traces)) == (4, -4, 1)


def test_options_are_checked_and_work_in_a_decorator():
    @ts.jit(math="exact", backend="reference", static_argnames="n")
    def power(x, n):
        return x**n if n else tnp.ones_like(x)

    same(power(f32([2]), n=3), [8])
    for options in ({"math": "fast"}, {"backend": "abacus"}, {"speed": 11}):
        with fails("INVALID_ARGUMENT"):
            ts.jit(tnp.sin, **options)
    with fails("INVALID_ARGUMENT"):
        ts.jit(3)


def test_methods_can_be_compiled():
    @dataclasses.dataclass
    class Line:
        slope: object

        @ts.jit
        def at(self, x):
            return self.slope * x

    class Fixed:
        slope = 5.0

        @ts.jit(static_argnums=0)
        def at(self, x):
            return self.slope * x

    assert (Line(2.0).at(3.0), Line(4.0).at(3.0), Fixed().at(3.0)) == (6, 12, 15)


def test_closed_over_arrays_are_copied_when_traced():
    w = np.ones(3)

    @ts.jit
    def f(x):
        before = x * w
        w[:] += 1
        return before, x * w

    for _ in range(2):
        agree(f(np.ones(3)), (np.ones(3), np.full(3, 2.0)))
        w[:] = 50


def test_a_trace_that_closes_over_a_traced_value_is_not_kept():
    box = {}
    inner = ts.jit(lambda y: y * box["x"])

    def outer(x):
        box["x"] = x
        return inner(2.0)

    assert (ts.jit(outer)(3.0), ts.jit(outer)(4.0), ts.grad(outer)(5.0)) == (6, 8, 2)


def test_a_failed_trace_leaves_nothing_behind():
    def f(x):
        if not allowed:
            raise KeyError("mine")
        return x + 1

    f, allowed = ts.jit(f), False
    with pytest.raises(KeyError, match="mine"):
        ts.vmap(ts.grad(f))(normal(2))
    allowed = True
    assert f(1.0) == 2 and type(tnp.zeros(1)) is np.ndarray


def test_a_compiled_function_looks_like_the_original():
    assert (total.__name__, total.__doc__) == ("total", "The sum of the sines.")
    assert list(inspect.signature(ts.vmap(ts.grad(total))).parameters) == ["x"]
    assert pickle.loads(pickle.dumps(total)) is total
    close(copy.deepcopy(ts.jit(tnp.sum, static_argnames="axis"))(np.ones((2, 3)), 1), [3, 3])


def test_a_function_and_its_arguments_are_freed():
    class Model:
        def __init__(self):
            self.step = ts.jit(lambda model, x: x + 1, static_argnums=0)

    model, x = Model(), normal(3)
    model.step(model, x), tnp.sin(x), ts.grad(total)(x)
    references = [weakref.ref(model), weakref.ref(x)]
    del model, x
    gc.collect()
    assert [reference() for reference in references] == [None, None]


def test_threads_trace_and_run_at_once():
    def work(n):
        x = np.ones(1 + n % 5 * 20_000)
        return total(x) / x.size, ts.grad(lambda x: n * total(x))(x)[0]

    with ThreadPoolExecutor(8) as pool:
        close(list(pool.map(work, range(40))), [(np.sin(1), n * np.cos(1)) for n in range(40)])


def test_other_threads_run_during_a_call():
    x, go, done = normal(1 << 16), threading.Event(), threading.Event()
    total(x)
    thread = threading.Thread(target=lambda: (go.wait(), done.set()))
    # With no forced switches, the other thread runs only if a call lets go of the interpreter.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e4)
    try:
        thread.start()
        go.set()
        ran = any(total(x) is not None and done.is_set() for _ in range(100_000))
    finally:
        sys.setswitchinterval(interval)
    thread.join()
    assert ran


def test_results_have_the_same_bits_at_any_thread_count():
    x, results = normal(1_000_001, dtype=f32), set()
    for threads in (1, 7, 2):
        ts.set_threads(threads)
        results.add(total(x).tobytes())
    assert len(results) == 1
    for threads in (0, -1):
        with fails("INVALID_ARGUMENT"):
            ts.set_threads(threads)
