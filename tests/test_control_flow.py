"""Loops and branches."""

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


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("length", [0, 1, 5])
def test_scan_carries_a_tree_and_stacks_another(reverse, length):
    def step(carry, x):
        total = carry["total"] + x[0] * x[1]
        return {"total": total, "steps": carry["steps"] + 1}, [total, None]

    a, b = normal(length, 2), normal(length)
    order = slice(None, None, -1 if reverse else 1)
    totals = np.cumsum((a * b[:, None])[order], 0)[order]
    want = {"total": b @ a, "steps": length}, [totals, None]
    agree(ts.scan(step, {"total": np.zeros(2), "steps": 0}, (a, b), reverse=reverse), want)


def test_a_weak_initial_carry_takes_the_dtype_of_the_body():
    x = f32([1, 2, 3])
    agree(ts.scan(lambda c, x: (c + x, c), 0, x), (f32(6), f32([0, 1, 3])))
    agree(ts.fori_loop(0, 3, lambda i, c: c + tnp.take(x, i), 0.0), f32(6))
    agree(ts.while_loop(lambda c: c < 5, lambda c: c + x[1], 0), f32(6))


def test_reverse_mode_through_while_and_under_vmap():
    def grow(x):
        return ts.while_loop(lambda y: y < 20, lambda y: y * x, x)

    close(ts.jit(ts.vmap(ts.grad(grow)))(f64([2, 3, 30])), [80, 27, 1])
    close(ts.grad(ts.grad(grow))(2.0), 160)
    close(ts.jvp(grow, (2.0,), (1.0,))[1], 80)


def test_traced_bounds_differentiate_and_batch():
    def power(x, n):
        return ts.fori_loop(0, n, lambda _, y: y * x, 1.0)

    gradient = ts.jit(ts.grad(power))
    assert [gradient(2.0, n) for n in (-1, 0, 1, 4)] == [0, 0, 1, 32]
    same(ts.vmap(ts.grad(power), (None, 0))(2.0, np.arange(4)), [0, 1, 4, 12])


def test_cond_inside_scan():
    def cube(x):
        def step(c, _):
            return ts.cond(c > 0, lambda: c * x, lambda: c), None

        return ts.scan(step, 1.0, None, length=3)[0]

    close(ts.grad(cube)(2.0), 12)
    close(ts.grad(ts.checkpoint(cube))(2.0), 12)
    close(ts.vmap(ts.hessian(cube))(f64([2, -1])), [12, 0])


def test_only_the_chosen_branch_can_fail_or_give_a_gradient():
    def lookup(x, i):
        return ts.cond(i < 2, lambda: x[i], lambda: -1.0)

    same(ts.vmap(lookup, (None, 0))(f64([5, 6]), np.array([1, 9])), [6, -1])
    root = ts.grad(lambda x: ts.cond(x > 0, tnp.sqrt, lambda x: x, x))
    same(ts.vmap(root)(f64([4, -1, 0])), [0.25, 1, 1])


def test_switch_clamps_its_index():
    branches = [lambda x, y: x + y, lambda x, y: x * y, lambda x, y: 0.0]
    same(ts.vmap(lambda i: ts.switch(i, branches, 3.0, 4.0))(np.arange(-1, 4)), [7, 7, 12, 0, 0])


@pytest.mark.parametrize("length", [0, 1, 2, 7])
def test_associative_scan_keeps_the_order_of_its_operands(length):
    def compose(first, second):
        return first[0] * second[0], second[0] * first[1] + second[1]

    a, b = normal(length), normal(length, seed=1)
    for reverse in (False, True):
        want = ts.scan(lambda h, ab: (ab[0] * h + ab[1],) * 2, 0.0, (a, b), reverse=reverse)[1]
        close(ts.associative_scan(compose, (a, b), reverse)[1], want)
    x = normal(2, length)
    close(ts.associative_scan(tnp.add, x, axis=-1), np.cumsum(x, 1))


@pytest.mark.parametrize(
    "code, run",
    [
        ("INVALID_ARGUMENT", lambda: ts.scan(lambda c, x: c, 0.0, normal(3))),
        ("INVALID_ARGUMENT", lambda: ts.scan(lambda c, x: (c, x), 0.0)),
        ("INVALID_ARGUMENT", lambda: ts.scan(lambda c, x: (c, x), 0.0, length=2.5)),
        ("SHAPE_MISMATCH", lambda: ts.scan(lambda c, x: (c, x), 0.0, normal(3), length=2)),
        ("SHAPE_MISMATCH", lambda: ts.scan(lambda c, x: (c + x, x), 0.0, normal(3, 2))),
        ("INVALID_ARGUMENT", lambda: ts.fori_loop(0, 2, lambda i, c: list(c), (1.0, 2.0))),
        ("DTYPE", lambda: ts.fori_loop(0, 2, lambda i, c: c * f64(2), f32(1))),
        ("DTYPE", lambda: ts.fori_loop(0, 2.0, lambda i, c: c, 1.0)),
        ("SHAPE_MISMATCH", lambda: ts.while_loop(lambda c: c < 1, lambda c: c + 1, normal(2))),
        ("INVALID_ARGUMENT", lambda: ts.cond(True, lambda: {"a": 1}, lambda: {"b": 1})),
        ("SHAPE_MISMATCH", lambda: ts.cond(True, lambda: normal(2), lambda: normal(3))),
        ("INVALID_ARGUMENT", lambda: ts.switch(0, [])),
    ],
)
def test_misuse_is_named_and_located(code, run):
    with fails(code) as caught:
        run()
    assert (caught.value.file, caught.value.line) == (__file__, run.__code__.co_firstlineno)


def slope(f):
    return ts.grad(lambda x: tnp.sum(f(x)))


def test_a_where_in_a_loop_masks_the_slopes_of_its_inputs_and_captures():
    def of_inputs(x):
        return ts.scan(lambda s, a: (s + tnp.where(a[0] > 0, a[1], 0), None), 0.0, (x, x**0.5))[0]

    def of_a_capture(x):
        roots = tnp.sqrt(x)
        return ts.fori_loop(0, 3, lambda i, s: s + tnp.where(x[i] > 0, roots[i], 0), 0.0)

    for f in (of_inputs, of_a_capture):
        close(slope(f)(f64([-1, 0, 4])), [0, 0, 1 / 4])
        close(slope(slope(f))(f64([-1, 0, 4])), [0, 0, -1 / 32])


def test_a_branch_not_taken_in_a_batched_loop_adds_no_nan_at_second_order():
    def total(x):
        def step(s, a):
            return s + ts.cond(a > 0, lambda: tnp.sqrt(a), lambda: a * a), None

        return ts.scan(step, 0.0, x)[0]

    x = f64([[-1, 0, 4], [1, -2, 9]])
    close(slope(slope(ts.vmap(total)))(x), [[2, 2, -1 / 32], [-1 / 4, 2, -1 / 108]])

    def invariant(p):
        def step(s, _):
            return tnp.where(p > 0, s * tnp.sqrt(p), s), None

        return ts.scan(step, tnp.ones(3), length=1)[0]

    close(slope(slope(invariant))(f64([-1, 0, 4])), [0, 0, -1 / 32])


def recur(i, y):
    return y.at[i].add(0.5 * tnp.sin(y[i - 1]))


def recur_to(x):
    return ts.fori_loop(1, tnp.sum(x > 0), recur, x)


def recur_where_positive(x):
    def step(count, y):
        return count + 1, ts.cond(y[count] > 0, recur, lambda _, y: y, count, y)

    count, y = ts.fori_loop(1, len(x), lambda _, state: step(*state), (1, x))
    return y / count


@pytest.mark.parametrize("f", [recur_to, recur_where_positive])
def test_lanes_that_disagree_patch_a_large_carry_one_at_a_time(f):
    x = normal(3, 300)
    one, many = str(ts.trace(f, x[0])), str(ts.trace(ts.vmap(f), x))
    assert many.count("(scan ") == one.count("(scan ") + 1
    close(ts.vmap(f)(x), np.stack([f(row) for row in x]))
    close(ts.vmap(ts.vmap(f))(x[None])[0], np.stack([f(row) for row in x]))
    for batched in (slope(ts.vmap(f)), ts.vmap(slope(f))):
        close(batched(x), np.stack([slope(f)(row) for row in x]))
    assert ts.vmap(f)(x[:0]).shape == (0, 300)
