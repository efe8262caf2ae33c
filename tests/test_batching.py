"""Mapping a function over an axis."""

import numpy as np
import pytest

import tensure as ts
import tensure.numpy as tnp
from checks import (
    agree,
    close,
    f32,
    fails,
    normal,
    same,
)


@pytest.mark.parametrize("in_axis", [0, 1, -1])
@pytest.mark.parametrize("out_axis", [0, 1, -1])
def test_any_axis_goes_to_any_axis(in_axis, out_axis):
    x = normal(2, 3, 4)
    want = np.stack([np.cumsum(row, 0) for row in np.moveaxis(x, in_axis, 0)], out_axis)
    close(ts.vmap(lambda row: tnp.cumsum(row, 0), in_axis, out_axis)(x), want)


def test_axes_are_a_prefix_of_the_arguments_and_of_the_result():
    def f(p, x):
        return {"y": (p["w"] @ x + p["b"][0], x), "w": p["w"]}

    w, b, x = normal(2, 3), normal(5), normal(3, 5)
    result = ts.vmap(f, [{"w": None, "b": 0}, 1], {"y": 1, "w": None})({"w": w, "b": (b,)}, x)
    agree(result, {"y": (w @ x + b, x), "w": w})


def test_keyword_arguments_are_mapped_over_their_first_axis():
    same(ts.vmap(lambda x, *, k: x * k, None)(2.0, k=f32([1, 2])), [2, 4])


def test_shared_arguments_may_be_anything():
    f = ts.vmap(lambda table, i, n, how: getattr(tnp, how)(table[i][:n]), (None, 0, None, None))
    same(f(np.arange(6).reshape(2, 3), np.array([1, 0]), 2, "sum"), [7, 1])


def test_maps_nest_and_close_over_each_other():
    x, y = normal(3), normal(4)
    close(ts.vmap(lambda a: ts.vmap(lambda b: a - b)(y))(x), np.subtract.outer(x, y))


def test_a_constant_result_is_repeated_and_an_empty_batch_is_empty():
    agree(ts.vmap(lambda x: (x, 7))(normal(0, 2)), (np.zeros((0, 2)), np.zeros(0, int)))
    same(ts.vmap(lambda x: 7)(normal(2)), [7, 7])


def test_per_example_gradients():
    w, x = normal(3), normal(5, 3)
    close(ts.vmap(ts.grad(lambda w, x: (w @ x) ** 2), (None, 0))(w, x), 2 * (x @ w)[:, None] * x)


@pytest.mark.parametrize(
    "code, in_axes, out_axes, args",
    [
        ("SHAPE_MISMATCH", 0, 0, (normal(2), normal(3))),
        ("INVALID_ARGUMENT", 0, 0, (normal(2), 1.0)),
        ("INVALID_ARGUMENT", None, 0, (normal(2), normal(2))),
        ("INVALID_ARGUMENT", (0,), 0, (normal(2), normal(2))),
        ("INVALID_ARGUMENT", 1, 0, (normal(2), normal(2))),
        ("INVALID_ARGUMENT", "rows", 0, (normal(2), normal(2))),
        ("INVALID_ARGUMENT", 0, 1, (normal(2), normal(2))),
        ("INVALID_ARGUMENT", 0, None, (normal(2), normal(2))),
    ],
)
def test_axes_that_do_not_fit_are_refused(code, in_axes, out_axes, args):
    with fails(code):
        ts.vmap(tnp.add, in_axes, out_axes)(*args)
