"""Eager reverse mode."""

import math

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
    normal,
    same,
)


def taped_gradient(f, x):
    tape = ts.Tape()
    variable = tape.var(x)
    tape.backward(f(variable))
    return tape.grad(variable)


def test_tape_follows_python_control_flow_once():
    tape = ts.Tape()
    x = y = tape.var(2.0)
    while y.value < 20:
        y *= x
    tape.backward(y)
    close(tape.grad(x), 5 * 2.0**4)
    for misuse in (lambda: tape.backward(y), lambda: y * x, lambda: tape.var(1.0)):
        with fails("TAPE_CONSUMED"):
            misuse()


def updated(x):
    y = tnp.zeros_like(x)
    y[1:] = x[:-1] ** 2
    y.T[0] += x[:, 1]
    return np.sum(np.sin(y))


@pytest.mark.parametrize(
    "f",
    [
        lambda x: tnp.sum(ts.nn.softmax(x @ x.T)[0] * ts.stop_gradient(x[:, 0])) + tnp.max(x),
        lambda x: np.where(x > 0, np.sqrt(x), 0.3 * x).mean(),
        lambda x: x[np.argmax(x[:, 0]), [0, 0, 2]].prod(),
        ts.jit(lambda x: tnp.linalg.slogdet(x.T @ x)[1]),
        lambda x: ts.jit(lambda k: tnp.sum(k * x * x))(2.0),
        lambda x: ts.vmap(ts.grad(lambda row: tnp.sum(row**3)))(x).sum(),
        lambda x: ts.scan(lambda c, row: (tnp.tanh(c + row @ x[0]), None), 0.0, x)[0],
        lambda x: tnp.sum(ts.hartley.plan((4, 3), f64).inverse(x) ** 3),
        lambda x: tnp.sum(x * ts.no_grad(tnp.floor)(x)),
        updated,
    ],
)
def test_tape_and_compiler_agree(f):
    close(taped_gradient(f, normal(4, 3)), ts.grad(f)(normal(4, 3)), 1e-12)


def test_python_may_branch_on_a_variable_and_shapes_may_depend_on_it():
    def f(x):
        positive = x[x > 0]
        return positive.sum() * len(positive) if x[int(np.argmax(x))] > 1 else x.sum()

    same(taped_gradient(f, f64([2, -1, 3])), [2, 0, 2])
    same(taped_gradient(f, f64([0.5, -1, 0.5])), [1, 1, 1])


def test_variables_come_in_trees_and_keep_their_dtypes():
    params = {"w": f32([1, 2]), "unused": [f64([5])]}
    agree(
        taped_gradient(lambda p: p["w"] @ p["w"], params), {"w": f32([2, 4]), "unused": [f64([0])]}
    )


def test_a_tape_keeps_the_values_that_it_saw():
    tape, start, w = ts.Tape(), f64([1, 2]), f64([3, 4])
    x = tape.var(start)
    y = tnp.sum(x * x * w) + ts.vmap(lambda k: k * x[0])(w).sum() + ts.jit(tnp.dot)(x, w)
    start[:] = w[:] = x.value[:] = 0
    tape.backward(y)
    same(tape.grad(x), [6 + 7 + 3, 16 + 4])


def test_stop_grad_and_the_gradient_in_a_computed_value():
    tape = ts.Tape()
    x = tape.var(3.0)
    square = x * x
    tape.backward(square * tape.stop_grad(x))
    assert (tape.grad(x), tape.grad(square)) == (18, 3)


def test_tapes_share_nothing():
    first, second = ts.Tape(), ts.Tape()
    x, y = first.var(2.0), second.var(3.0)
    with fails("INVALID_ARGUMENT"):
        x * y
    first.backward(x * y.value)
    second.backward(y * y)
    assert (first.grad(x), second.grad(y)) == (3, 6)
    with fails("INVALID_ARGUMENT"):
        first.grad(y)


@pytest.mark.parametrize(
    "lose",
    [float, math.sin, np.asarray, np.ones(()).__iadd__, lambda x: np.ones(2).__setitem__(0, x)],
)
def test_a_derivative_is_never_dropped_silently(lose):
    with fails("NOT_SPECIALIZABLE"):
        lose(ts.Tape().var(1.0))


def test_a_variable_shows_its_value():
    x = ts.Tape().var(f32(0.25))
    assert isinstance(x * 2, ts.Var)
    assert (f"{x:.3f}", x.item(), repr(x)) == ("0.250", 0.25, "Var(0.25, f32[])")


def test_misuse_is_named():
    tape = ts.Tape()
    x = tape.var(normal(2))
    with fails("READ_ONLY"):
        x += 1
    with fails("NOT_SCALAR"):
        tape.backward(x)
    with fails("NOT_DIFFERENTIABLE"):
        tape.backward(tnp.floor(x).sum())
    with fails("INVALID_ARGUMENT"):
        tape.grad(x)
    with fails("DTYPE"):
        tape.var(1)


@pytest.mark.parametrize("positions", [np.where, np.nonzero, np.flatnonzero, np.argwhere])
def test_the_positions_of_a_mask_are_known(positions):
    tape = ts.Tape()
    x = tape.var(f32([1, -2, 3]))
    tape.backward(x[positions(x > 0)].sum())
    assert tape.grad(x).tolist() == [1, 0, 1]
