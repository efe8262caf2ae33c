"""Hartley transforms and their plans."""

import pickle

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
    hartley,
    normal,
)


@pytest.mark.parametrize("dtype", [f32, f64])
@pytest.mark.parametrize(
    "shape, axes",
    [((1,), None), ((97,), None), ((6, 9), None), ((4, 5, 6), (0, 2)), ((3, 8), (-1,))],
)
def test_hartley_is_its_own_tangent_and_adjoint(shape, axes, dtype):
    x, g = normal(*shape, dtype=dtype), normal(*shape, dtype=dtype, seed=1)
    plan = ts.hartley.plan(shape, dtype, axes)
    agree(plan(x), hartley(x, axes), 1e-4)
    agree(ts.hartley.fht(x, axes), plan(x), 1e-4)
    agree(ts.jit(lambda x: ts.hartley.ifht(x, axes))(x), plan.inverse(x), 1e-4)
    close(plan.inverse(plan @ x), x, 1e-4)
    close(ts.jvp(plan, (x,), (g,))[1], plan(g), 1e-4)
    close(ts.grad(lambda x: tnp.sum(g * plan.inverse(x)))(x), plan.inverse(g), 1e-4)
    close(ts.vmap(plan)(np.stack([x, g])), np.stack([plan(x), plan(g)]), 1e-4)


def test_second_derivatives_use_the_same_rule():
    plan = 3 * ts.hartley.plan(5, f64)
    close(ts.hessian(lambda x: tnp.sum(plan(x) ** 2))(normal(5)), 90 * np.eye(5))


def test_scales_compose_and_invert():
    plan, x = ts.hartley.plan((4, 3), f64), normal(4, 3)
    for scaled, scale in [
        (2.0 * plan, 2),
        (f32(2) * -plan, -2),
        (plan / 4, 0.25),
        ((plan * 2).inverse, 1 / 24),
    ]:
        close(scaled(x), scale * hartley(x))
        close(scaled.inverse @ (scaled @ x), x)
    with fails("INVALID_ARGUMENT"):
        _ = (0 * plan).inverse
    with fails("INVALID_ARGUMENT"):
        ts.jit(lambda k: (k * plan)(x))(2.0)


def test_strided_views_go_in_and_out_even_if_they_overlap():
    plan, memory = ts.hartley.plan((4, 3), f64), normal(8, 8)
    want = memory.copy()
    want[:3, 1:5] = hartley(memory[::2, 2::-1]).T
    out = memory[:3, 1:5].T
    assert plan(memory[::2, 2::-1], out=out) is out
    close(memory, want)


def test_an_in_place_plan_overwrites_its_argument_traced_or_not():
    plan, x = ts.hartley.plan(6, f64, inplace=True), normal(6)
    assert plan(x) is x
    close(x, hartley(normal(6)))
    plan.inverse(x)
    close(x, normal(6))

    def f(x):
        y = tnp.concatenate([x, x])
        plan(y[::2])
        return y

    want = np.tile(x, 2)
    want[::2] = hartley(want[::2])
    close(ts.jit(f)(x), want)
    with fails("READ_ONLY"):
        ts.jit(plan)(x)


def test_a_plan_is_a_constant_argument():
    f, traces = counted(lambda plan, x: plan(x))
    f, x = ts.jit(f), normal(4)
    for scale in (1, 2, 1, 2):
        close(f(scale * ts.hartley.plan(4, f64), x), scale * hartley(x))
    assert len(traces) == 2


@pytest.mark.parametrize(
    "code, x, out",
    [
        ("SHAPE_MISMATCH", normal(5), None),
        ("DTYPE", normal(4, dtype=f32), None),
        ("SHAPE_MISMATCH", normal(4), np.zeros((2, 4))),
        ("DTYPE", normal(4), np.zeros(4, f32)),
        ("READ_ONLY", normal(4), np.broadcast_to(0.0, 4)),
        ("INVALID_ARGUMENT", normal(4), [0.0] * 4),
    ],
)
def test_a_plan_refuses_other_arrays(code, x, out):
    with fails(code):
        ts.hartley.plan(4, f64)(x, out=out)


@pytest.mark.parametrize(
    "code, args",
    [
        ("DTYPE", (4, np.int32)),
        ("DTYPE", (4, complex)),
        ("INVALID_ARGUMENT", (-1, f64)),
        ("INVALID_ARGUMENT", (4, f64, 1)),
        ("INVALID_ARGUMENT", ((4, 4), f64, (0, -2))),
    ],
)
def test_an_impossible_plan_is_refused(code, args):
    with fails(code):
        ts.hartley.plan(*args)


@pytest.mark.parametrize("axes", [None, (1,)])
def test_convolution_is_circular_for_any_kernel(axes):
    x, kernel = normal(5, 6), normal(5, 6, seed=1)
    spectrum = np.fft.fftn(x, axes=axes) * np.fft.fftn(kernel, axes=axes)
    close(ts.hartley.convolve(x, kernel, axes), np.fft.ifftn(spectrum, axes=axes).real)


def test_a_plan_pickles_with_its_scale():
    plan, x = (3.0 * ts.hartley.plan((4, 6), f64, axes=1)).inverse, normal(4, 6)
    restored = pickle.loads(pickle.dumps(plan))
    assert restored == plan
    close(restored(x), hartley(x, (1,)) / 18)


@pytest.mark.parametrize(
    "code, mistake",
    [
        ("INVALID_ARGUMENT", lambda plan: plan / 0),
        ("INVALID_ARGUMENT", lambda plan: plan / "two"),
        ("INVALID_ARGUMENT", lambda plan: (0 * plan).inverse),
        ("DTYPE", lambda plan: ts.hartley.plan(plan.shape, "real")),
    ],
)
def test_a_mistaken_plan_is_refused_at_the_users_line(code, mistake):
    with fails(code) as caught:
        mistake(ts.hartley.plan(4, f64))
    assert (caught.value.file, caught.value.line) == (__file__, mistake.__code__.co_firstlineno)
