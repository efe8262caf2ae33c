"""Updates of traced values follow NumPy, views included, or raise."""

import random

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
    normal,
    same,
)


def follows_numpy(f, *args):
    agree(ts.jit(f)(*args), f(*ts.tree.map(np.copy, args)), 1e-12)


def shift(y):
    y[1:] = y[:-1]


def swap_elements(y):
    y[0, 0], y[1, 1] = y[1, 1], y[0, 0]


def swap_rows_through_views(y):
    y[0], y[1] = y[1], y[0]


def chained_index(y):
    y[1][2] = 7
    y[:, 1:][::-1][0] *= 2


def view_sees_its_base(y):
    row, flat = y[1], y.reshape(-1)
    y += 1
    return row, flat


def base_sees_its_view(y):
    y.T[0] = [1, 2, 3]
    np.flip(y, 1)[1, :2] -= 5
    y.ravel()[::5] = 0
    np.split(y, 2, axis=1)[1][...] *= 3


def overlapping_views(y):
    a, b = y[:2], y[1:]
    a += b
    return a, b


def copies_stay_apart(y):
    copies = [y.copy(), +y, y[[0, 1]], y.flatten(), y.astype(y.dtype), y[0, 0], np.copy(y), y + 0]
    y[...] = 0
    copies[0][0] = 1
    return copies


def aliases_stay_together(y):
    aliases = [y[...], y[None], y.astype(y.dtype, copy=False), y.squeeze(), y[0, 0, ...], y.real]
    aliases[4] += 1
    y *= 2
    return aliases


def scalars_are_rebound(y):
    total = before = y.sum()
    total += 1
    return total, before


def repeated_indices(y):
    y[[0, 0, 2]] += 1
    np.add.at(y, ([1, 1], 0), 10)
    np.maximum.at(y, 2, 0.5)


def masks(y):
    y[y < 0] = 0
    y[np.array([True, False, True]), 1] = [8, 9]


def out_and_where(y):
    assert np.multiply(y, y, out=y) is y
    np.negative(y[0], out=y[1], where=y[2] > 0.5)
    np.sum(y, 0, None, y[2])
    np.clip(y, -1, 1, out=y)
    np.divmod(y[0], 0.25, out=(y[1], y[2]))


def updating_functions(y):
    np.fill_diagonal(y, [1, 2])
    np.put(y, [1, 11], 5)
    np.copyto(y[1], 3, where=y[0] > 0)
    np.putmask(y, y < -0.5, [10, 20, 30])
    np.put_along_axis(y, np.argmin(y, 1, keepdims=True), -9, 1)
    y[0].sort()
    y[:, 3].fill(4)


def read_only_views_follow(y):
    views = np.diagonal(y), np.broadcast_to(y[0], (2, 4))
    y -= 1
    return views


def reshape_of_a_transpose_is_a_copy(y):
    flat = (y * 2).T.reshape(-1)
    flat += 1
    return flat


@pytest.mark.parametrize(
    "update",
    [
        shift,
        swap_elements,
        swap_rows_through_views,
        chained_index,
        view_sees_its_base,
        base_sees_its_view,
        overlapping_views,
        copies_stay_apart,
        aliases_stay_together,
        scalars_are_rebound,
        repeated_indices,
        masks,
        out_and_where,
        updating_functions,
        read_only_views_follow,
        reshape_of_a_transpose_is_a_copy,
    ],
)
def test_an_update_follows_numpy(update):
    def f(x):
        y = x + 0.25
        return update(y), y

    follows_numpy(f, normal(3, 4))


def random_step(rng, arrays):
    """Derives one array from another, or updates one. It asks nothing of them but their shapes."""
    x = rng.choice(arrays)
    ranges = [slice(None), slice(1, None), slice(None, None, -1), slice(None, None, 2)]
    key = tuple(rng.choice([*ranges, *range(size)]) for size in x.shape[: rng.randint(0, x.ndim)])
    derivations = [
        lambda: x[(*key, ...)],
        lambda: x.T,
        lambda: x.reshape(-1),
        lambda: x.ravel(),
        lambda: x.reshape(x.shape[::-1]),
        lambda: np.expand_dims(x, 0),
        lambda: np.flip(x) if x.ndim else x,
        lambda: x.copy(),
        lambda: x * 2 if x.ndim else x,
        lambda: x[:, [0, 0]] if x.ndim > 1 and x.size else x,
    ]
    match rng.randrange(5):
        case 0:
            x[key] = rng.randrange(100)
        case 1:
            x[key] += rng.choice(arrays).sum() % 7
        case _:
            arrays.append(rng.choice(derivations)())


def test_random_updates_follow_numpy_or_raise():
    refused = 0
    for seed in range(300):

        def f(x, seed=seed):
            rng, arrays = random.Random(seed), [x + 1]
            for _ in range(10):
                random_step(rng, arrays)
            return arrays

        try:
            follows_numpy(f, np.arange(24).reshape(2, 3, 4))
        except ts.Error as error:
            assert error.code == "READ_ONLY" and "reshape" in error.message, seed
            refused += 1
    assert refused < 75


def test_a_traced_position_gives_a_view_too():
    def f(x, i):
        y = x.copy()
        y[i][0] = 5
        y[i] += 1
        return y

    agree(ts.jit(f)(normal(3, 2), 1), f(normal(3, 2), 1))


def test_an_array_without_axes_is_updated_in_place():
    def f(x):
        total = alias = tnp.zeros(())
        total += x
        x *= 2
        return alias, x

    agree(ts.jit(f)(3.0), (3.0, 6.0))


def test_a_long_chain_of_views_needs_no_recursion():
    def f(x):
        y = view = x + 1
        for _ in range(1501):
            view = view[::-1]
        y[0] = 9
        view[0] = 7
        return y, view

    follows_numpy(f, normal(3))


def test_an_update_keeps_the_type():
    def f(x, how):
        y = x + 0
        how(y)
        return y

    f = ts.jit(f, static_argnums=1)
    agree(f(f32([1]), lambda y: y.__iadd__(f64([0.5]))), f32([1.5]))
    agree(f(np.int32([1]), lambda y: y.__setitem__(0, 2.9)), np.int32([2]))
    with fails("DTYPE"):
        f(np.int32([1]), lambda y: y.__itruediv__(2))
    for shape in [(2,), (1, 1)]:
        with fails("SHAPE_MISMATCH"):
            f(f32([1]), lambda y, shape=shape: y.__iadd__(np.ones(shape)))


def test_updates_differentiate_and_batch():
    def f(x):
        y = x * x
        y[1:] *= y[:-1]
        y.reshape(2, 2).T[0] = np.sin(y[2:])
        return np.sum(y**2)

    x = normal(2, 4)
    close(ts.vmap(ts.grad(f))(x), [finite_difference(f, row) for row in x])


def test_pure_updates_leave_the_array_alone():
    def f(x):
        at = x.at[np.array([0, 0, 2])]
        return x, at.set(f64([7, 8, 9])), at.add(1), at.multiply(2), at.max(2), at.min(2), at.get()

    want = [1, 2, 3], [8, 2, 9], [3, 2, 4], [4, 2, 6], [2, 2, 3], [1, 2, 2], [1, 1, 3]
    same(ts.jit(f)(f64([1, 2, 3])), want)


UPDATES = [
    lambda x: x.__setitem__(0, 1),
    lambda x: x.__iadd__(1),
    lambda x: x.T[1:].fill(0),
    lambda x: np.sin(x, out=x),
    lambda x: x.__setitem__(0, x[0]),
]


@pytest.mark.parametrize("update", UPDATES)
@pytest.mark.parametrize(
    "transform",
    [ts.jit, ts.grad, ts.vmap, ts.checkpoint, lambda f: lambda x: ts.cond(True, f, f, x)],
)
def test_arguments_are_read_only(update, transform):
    x = normal(2, 2, 2)
    with fails("READ_ONLY"):
        transform(lambda x: (update(x), tnp.sum(x))[1])(x)
    same(x, normal(2, 2, 2))


def test_an_argument_without_axes_is_read_only_unless_it_is_a_scalar():
    assert ts.jit(UPDATES[1])(f32(1)) == 2
    with fails("READ_ONLY"):
        ts.jit(UPDATES[1])(np.array(1.0))


@pytest.mark.parametrize("view", [np.diagonal, lambda y: np.broadcast_to(y, (2, 2))])
def test_read_only_views_cannot_be_updated(view):
    with fails("READ_ONLY"):
        ts.jit(lambda x: view(x + 1)[0:1].fill(0))(normal(2, 2))


@pytest.mark.parametrize("update", UPDATES)
@pytest.mark.parametrize(
    "enter",
    [
        lambda f: ts.fori_loop(0, 2, lambda i, c: f(c), 0.0),
        lambda f: ts.scan(lambda c, _: (f(c), None), 0.0, length=2),
        lambda f: ts.while_loop(lambda c: f(c) < 0, lambda c: c, 0.0),
        lambda f: ts.cond(True, f, f, 0.0),
        lambda f: ts.vmap(f)(np.zeros(2)),
        lambda f: ts.grad(f)(0.0),
        lambda f: ts.checkpoint(f)(0.0),
    ],
)
def test_an_update_of_an_enclosing_value_is_never_lost(update, enter):
    def f(x):
        y = x + 1
        enter(lambda c: (update(y), c)[1])
        return y

    with fails("READ_ONLY", "enclosing"):
        ts.jit(f)(normal(2, 2))


def test_an_inner_compiled_function_updates_its_callers_array():
    @ts.jit
    def bump(y, same_y):
        y[0] += 1
        return same_y[0]

    def f(x):
        y = x * 2
        return bump(y, y), y

    agree(ts.jit(f)(f64([1, 2])), (3.0, f64([3, 4])))
    with fails("READ_ONLY"):
        ts.jit(lambda x: bump(x, x))(f64([1, 2]))


def test_a_stale_view_can_be_read_inside_a_loop_and_after_it():
    def f(x):
        y = x + 0
        head = y[:2]
        y += 1
        return ts.fori_loop(0, 2, lambda i, total: total + head[i], 0.0), head

    agree(ts.jit(f)(f64([1, 2, 3])), (5.0, f64([2, 3])))


def test_a_loop_body_updates_its_carry_in_place():
    def fill(i, y):
        y[i] = y[i - 1] * 2
        return y

    x = np.ones(4)
    same(ts.jit(lambda x: ts.fori_loop(1, 4, fill, x) - x)(x), [0, 1, 3, 7])
    same(ts.grad(lambda x: ts.fori_loop(1, 4, fill, x + 0)[3])(x), [8, 0, 0, 0])
    same(x, np.ones(4))

    def ignore_the_result(x):
        y = x + 0
        ts.fori_loop(1, 4, fill, y)
        return y

    with fails("READ_ONLY", "loop's result"):
        ts.jit(ignore_the_result)(x)


@pytest.mark.parametrize("derive", [lambda y: np.diff(y, 0), lambda y: np.unstack(y)[0]])
@pytest.mark.parametrize("shape", [(3,), (2, 3)])
def test_degenerate_results_share_elements_only_as_in_numpy(derive, shape):
    def f(x):
        y = x * 1
        derived = derive(y)
        y += 1
        return derived

    same(ts.jit(f)(normal(*shape)), f(normal(*shape)))
