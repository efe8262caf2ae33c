"""Derivatives of code that overwrites its buffers."""

import numpy as np
import pytest

import tensure as ts
import tensure.numpy as tnp
from checks import (
    agree,
    close,
    f32,
    f64,
    fails,
    finite_difference,
    hartley,
    normal,
    same,
)


def write(plan, y, x):
    plan(x, out=y)


def step(u, k, table):
    u[1:] += k[0] * np.sin(u[:-1])
    u *= table
    return np.sum(u * u)


def test_read_buffers_accumulate_and_overwritten_ones_are_replaced():
    plan = ts.Const(ts.hartley.plan((8,), f64))
    x, dx, y, dy = (normal(8, seed=seed) for seed in range(4))
    want = dx + hartley(dy)
    assert ts.autodiff(ts.Reverse, write, plan, ts.Duplicated(y, dy), ts.Duplicated(x, dx)) is None
    close(y, hartley(x))
    close(dx, want)
    same(dy, np.zeros(8))

    both, want = ts.Duplicated(x, dx), hartley(dx)
    ts.autodiff(ts.Reverse, write, plan, both, both)
    close(dx, want)


def test_in_place_plan_inside_a_loss():
    def loss(plan, x):
        plan(x)
        return tnp.sum(x**3)

    plan = ts.Const(ts.hartley.plan((6,), f64, inplace=True))
    x, dx = normal(6), np.zeros(6)
    want = finite_difference(lambda x: np.sum(hartley(x) ** 3), x)
    ts.autodiff(ts.Reverse, loss, plan, ts.Duplicated(x, dx))
    close(dx, want)


@pytest.mark.parametrize("f", [step, ts.jit(step)])
def test_both_modes_match_finite_differences_on_strided_buffers(f):
    start, k, table, seed = normal(4), f64([0.3]), normal(4, seed=1), normal(4, seed=2)
    final = start.copy()
    value = step(final, k, table)

    def seeded(u):
        u = u.copy()
        return step(u, k, table) + seed @ u

    gradient = finite_difference(seeded, start)
    u, du = np.stack([start, seed], 1).T
    close(ts.autodiff(ts.Reverse, f, ts.Duplicated(u, du), ts.Const(k), ts.Const(table)), value)
    close([u, du], [final, gradient])

    u, du = start.copy(), np.ones(4)
    result, tangent = ts.autodiff(ts.Forward, f, ts.Duplicated(u, du), ts.Const(k), ts.Const(table))
    close([result, tangent + seed @ du], [value, gradient.sum()])
    close(u, final)


def test_constants_may_be_anything_and_constant_arrays_are_written_too():
    def f(n, scratch, p):
        for _ in range(n):
            scratch += 1
        p["total"] += tnp.sum(p["x"] * scratch)

    scratch, p, dp = (
        np.zeros(2),
        {"x": f64([1, 2]), "total": np.array(1.0)},
        {"x": f64([1, 0]), "total": np.array(0.0)},
    )
    assert ts.autodiff(ts.Forward, f, ts.Const(3), ts.Const(scratch), ts.Duplicated(p, dp)) == (
        None,
        None,
    )
    agree((scratch, p["total"], dp["total"]), (f64([3, 3]), 10.0, 3.0))


@pytest.mark.parametrize("mode", [ts.Forward, ts.Reverse])
@pytest.mark.parametrize(
    "code, pairs",
    [
        ("ALIASED", lambda a, b, c, d: [(a, b), (c, c)]),
        ("ALIASED", lambda a, b, c, d: [(a, b), (a, d)]),
        ("ALIASED", lambda a, b, c, d: [(a, b), (c, b)]),
        ("ALIASED", lambda a, b, c, d: [(a, b), (b, a)]),
        ("ALIASED", lambda a, b, c, d: [(a, b), (a[::-1], b[::-1])]),
        ("SHAPE_MISMATCH", lambda a, b, c, d: [(a, b), (c, d[1:])]),
        ("DTYPE", lambda a, b, c, d: [(a, b), (c, d.astype(f32))]),
        ("DTYPE", lambda a, b, c, d: [(a, b), (c, d.astype(">f8"))]),
        ("READ_ONLY", lambda a, b, c, d: [(a, np.broadcast_to(b, 4)), (c, d)]),
        ("INVALID_ARGUMENT", lambda a, b, c, d: [(a, b), (1.0, 0.0)]),
    ],
)
def test_a_refused_call_writes_nothing(mode, code, pairs):
    memory = normal(4, 4)
    with fails(code):
        ts.autodiff(mode, np.copyto, *(ts.Duplicated(*pair) for pair in pairs(*memory)))
    same(memory, normal(4, 4))


def test_misuse_is_named():
    pair = ts.Duplicated(normal(2), normal(2))
    for f in (lambda x: x, lambda x: (x[0], x[1])):
        with fails("NOT_SCALAR"):
            ts.autodiff(ts.Reverse, f, pair)
    with fails("INVALID_ARGUMENT"):
        ts.autodiff(ts.Reverse, tnp.sum, normal(2))
    with fails("INVALID_ARGUMENT"):
        ts.autodiff("reverse", tnp.sum, pair)
    with fails("NOT_SPECIALIZABLE"):
        ts.jit(lambda x: ts.autodiff(ts.Reverse, tnp.sum, ts.Duplicated(x, x + 0)))(normal(2))


def test_a_buffer_takes_back_the_result_of_a_loop_that_updated_it():
    def step(i, y):
        y[i] *= y[i - 1]
        return y

    def running_product(y):
        y[:] = ts.fori_loop(1, 3, step, y)

    y, dy = f64([2, 3, 4]), f64([0, 0, 1])
    ts.autodiff(ts.Reverse, running_product, ts.Duplicated(y, dy))
    same(y, [2, 6, 24])
    same(dy, [12, 8, 6])

    def from_what_was_lost(y):
        backwards = y[::-1]
        ts.fori_loop(1, 3, step, y)
        y[:] = backwards

    with fails("READ_ONLY"):
        ts.autodiff(ts.Reverse, from_what_was_lost, ts.Duplicated(y, dy))
