"""What the back end makes of a program: how many loops, and how much memory between them."""

import numpy as np
import pytest

import tensure as ts
import tensure.numpy as tnp
from checks import close, f32, normal, same


def compiled(f, *args, **options):
    """The native program, once it has been seen to agree with the interpreter."""
    program = ts.trace(f, *args)
    native = program.compile(**options)
    wanted = program.compile(backend="reference")(*args)
    for got, want in zip(ts.tree.leaves(native(*args)), ts.tree.leaves(wanted), strict=True):
        close(got, want, 2e-4)
    return native


def test_several_results_share_one_loop():
    def f(x):
        y = tnp.tanh(x)
        return y, y * x, tnp.sum(y), tnp.max(x)

    stats = compiled(f, normal(500, dtype=f32)).stats
    assert (stats.kernels, stats.temporary_bytes) == (1, 0)


def test_views_are_never_copied():
    def f(x):
        return tnp.pad(x.T[::-1, 1::2].reshape(-1, 4), 1) + 1

    stats = compiled(f, normal(17, 12, dtype=f32)).stats
    assert (stats.kernels, stats.temporary_bytes) == (1, 0)


def test_rows_stay_in_cache_through_a_softmax():
    x = normal(1003, 517, dtype=f32)
    stats = compiled(ts.nn.softmax, x).stats
    assert stats.kernels == 1 and stats.temporary_bytes < x.nbytes / 20


def test_a_product_and_its_tail_share_their_tiles():
    x, w = normal(2001, 24, dtype=f32), normal(24, 300, dtype=f32)
    stats = compiled(lambda x, w: tnp.sum(tnp.tanh(x @ w), axis=1), x, w).stats
    assert stats.temporary_bytes < (x @ w).nbytes / 3


def test_pairwise_differences_are_never_stored():
    def energy(x):
        gaps = x[:, None] - x[None]
        return tnp.sum(1 / tnp.sqrt(tnp.sum(gaps * gaps, axis=-1) + 1))

    assert compiled(ts.grad(energy), normal(601, 3)).stats.temporary_bytes < 601 * 601 * 8 / 4


def test_work_on_constants_is_done_once():
    w = normal(40, 40)
    assert compiled(lambda x: x + tnp.tanh(tnp.matmul(w, w)), normal(40, 40)).stats.kernels == 1


def test_small_state_stays_in_registers():
    def swing(state, pushes):
        def step(s, push):
            return s + 0.01 * tnp.stack([s[1], push - tnp.sin(s[0])]), None

        return ts.scan(step, state, pushes)[0]

    assert compiled(swing, normal(2), normal(100)).stats.temporary_bytes == 0


@pytest.mark.parametrize("branching", [False, True])
def test_a_large_carry_is_updated_in_place(branching):
    def fill(table):
        def write(i, table):
            return table.at[i].set(table[i - 1] / 2 + 1)

        def sometimes(i, table):
            return ts.cond(i % 3 > 0, lambda t: write(i, t), lambda t: t, table)

        return ts.fori_loop(1, len(table), sometimes if branching else write, table)

    table = normal(400, 50)
    assert compiled(fill, table).stats.temporary_bytes < table.nbytes / 10


def test_carries_that_trade_places_keep_their_values():
    def rotate(a, b, c):
        return ts.fori_loop(0, 4, lambda _, s: (s[1], s[2], s[0][::-1]), (a, b, c))

    a, b, c = (normal(100, seed=seed) for seed in range(3))
    same(ts.jit(rotate)(a, b, c), [b[::-1], c[::-1], a])


@pytest.mark.parametrize("n", [5, 17, 100])
def test_a_wide_comparison_folds_across_narrow_lanes(n):
    def f(x, y):
        return tnp.any(tnp.broadcast_to(x < y, n)), tnp.all(tnp.broadcast_to(x > y, n))

    assert ts.jit(f)(np.float64(1), np.float64(2)) == (True, False)


def test_temporaries_reuse_memory():
    def chain(x):
        for _ in range(12):
            x = tnp.cumsum(x[::-1]) / len(x)
        return x

    x = normal(5000)
    assert compiled(chain, x).stats.temporary_bytes <= 2 * x.nbytes + 1024


@pytest.mark.parametrize(
    "shape, axis",
    [((3_000_000,), 0), ((2, 1_500_000), 1), ((40_000, 80), 0), ((90, 3, 12_000), (0, 2))],
)
def test_long_sums_keep_their_accuracy(shape, axis):
    x = np.full(shape, 0.1, f32)
    got = ts.jit(lambda x: tnp.sum(x, axis=axis))(x)
    np.testing.assert_allclose(got, x.sum(axis=axis, dtype=np.float64), rtol=5e-6)


@pytest.mark.parametrize("flips", ["", "a", "b", "ab"])
@pytest.mark.parametrize("m, k, n", [(5, 5, 5), (97, 1003, 211), (420, 830, 401), (9, 9000, 33)])
def test_matrix_products_are_exact_on_small_integers(m, k, n, flips):
    a, b = (np.rint(2 * normal(*shape, dtype=f32)) for shape in [(m, k), (k, n)])
    x, y = (a.T.copy() if "a" in flips else a), (b.T.copy() if "b" in flips else b)

    def product(x, y):
        return (x.T if "a" in flips else x) @ (y.T if "b" in flips else y)

    same(ts.jit(product)(x, y), a @ b)
    same(ts.jit(lambda x: product(x, tnp.asarray(y)))(x), a @ b)


@pytest.mark.parametrize(
    "wrap", [lambda f: f, ts.jit, ts.vmap, lambda f: ts.jit(ts.vmap(ts.jit(f)))]
)
@pytest.mark.parametrize(
    "f",
    [
        lambda t: ts.nn.softmax(t, axis=None),
        lambda t: (e := tnp.exp(t))[1:] - e[:-1],
        lambda t: tnp.roll(e := tnp.exp(t), 1) + e,
        lambda t: tnp.concatenate([tnp.exp(t), t]) * 2,
    ],
)
def test_a_fused_function_has_no_tensor_temporary_however_it_is_wrapped(f, wrap):
    x = normal(2, 50_000, dtype=f32)
    assert compiled(wrap(ts.fuse(f)), x).stats.temporary_bytes < x.nbytes / 50


def test_the_heads_of_a_long_attention_keep_tiles_of_their_own():
    def attend(x, w):
        heads = (x + 1).reshape(700, 12, 16).swapaxes(0, 1)
        mixed = ts.nn.softmax(heads @ heads.swapaxes(1, 2) / 16) @ heads
        return mixed.swapaxes(0, 1).reshape(700, 192) @ w

    x, w = normal(700, 192, dtype=f32), normal(192, 192, dtype=f32)
    native = ts.trace(attend, x, w).compile()
    close(native(x, w), ts.jit(attend)(x.astype(float), w.astype(float)), 1e-3)
    assert native.stats.temporary_bytes < 12 * 700 * 700 * 4 / 6


@pytest.mark.parametrize("shape", [(4_000_037,), (4001, 1024), (4001, 1003)])
def test_results_too_large_for_the_cache_arrive_whole(shape):
    def f(x):
        return x + x[..., :1], (x * 8).astype(np.int8), np.concatenate([x[:1], -x])

    x = normal(*shape, dtype=f32)
    for got, want in zip(ts.jit(f)(x), f(x), strict=True):
        same(got, want)
