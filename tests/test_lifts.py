"""Loops and attentions that become better algorithms, held to the reference back end."""

import numpy as np
import pytest

import tensure as ts
import tensure.numpy as tnp
from checks import f32, f64, inf, nan, normal, same

AFFINE, UNROLLED = "affine-scan", "affine-unrolled"
DECAY, SOFTMAX, LOW_RANK = "decay-recurrence", "online-softmax", "low-rank"


def optimized(f, args, **options):
    source = ts.trace(f, *args)
    result = source.optimize(**options)
    ts.verify(result.certificate, source, result.program, **options)
    return source, result.program, result.laws


def alike(got, want):
    """The same elements are finite, and those are close at the scale of the largest."""
    for a, b in zip(ts.tree.leaves(got), ts.tree.leaves(want), strict=True):
        assert (a.dtype, a.shape) == (b.dtype, b.shape)
        finite = np.isfinite(b)
        same(np.isfinite(a), finite)
        allowed = (3e-5 if b.dtype == f32 else 1e-11) * np.abs(b[finite]).max(initial=0)
        assert np.abs(a[finite] - b[finite]).max(initial=0) <= allowed


def reference(source, args):
    return source.compile(backend="reference")(*args)


def lifts(law, f, *args):
    source, program, laws = optimized(f, args)
    assert law in laws
    want = reference(source, args)
    alike(program(*args), want)
    return program, want


def is_left_alone(law, f, *args):
    assert law not in ts.trace(f, *args).optimize().laws


def states(step, reverse=False):
    def run(a, h, xs):
        return ts.scan(lambda h, x: (step(a, h, x),) * 2, h, xs, reverse=reverse)

    return run


def gated(h, gates, xs):
    return ts.scan(lambda h, gx: (gx[0] * h + gx[1],) * 2, h, (gates, xs))


def sigmoid_gate(a, h, x):
    z = ts.nn.sigmoid(a * x)
    return (1 - z) * h + z * tnp.tanh(x)


STEPS = {
    "scalar": (lambda a, h, x: a * h + x, (), ()),
    "diagonal": (lambda a, h, x: x + h * a, (3,), (3,)),
    "two addends": (lambda a, h, x: a * h - x + 0.5, (), (2, 2)),
    "no addend": (lambda a, h, x: h * (1 + x * a / 64), (), (2,)),
    "gate from the input": (sigmoid_gate, (3,), (3,)),
    "matrix on the left": (lambda a, h, x: a @ h + x, (4, 4), (4,)),
    "matrix on the right": (lambda a, h, x: h @ a + x, (3, 3), (3,)),
    "rows": (lambda a, h, x: h @ a + x, (3, 3), (2, 3)),
    "columns": (lambda a, h, x: a @ h + x, (2, 2), (2, 2)),
    "transposed": (lambda a, h, x: (a @ h.T + x.T).T, (2, 2), (2, 2)),
    "projected input": (lambda a, h, x: a @ h + a.T @ tnp.sin(x), (8, 8), (8,)),
}


@pytest.mark.parametrize("name", STEPS)
@pytest.mark.parametrize("length, reverse", [(1024, False), (1031, True)])
def test_an_affine_scan_runs_in_chunks(name, length, reverse):
    step, factor, state = STEPS[name]
    a = normal(*factor) / 4 / np.sqrt(max(factor, default=1))
    lifts(AFFINE, states(step, reverse), a, normal(*state, seed=1), normal(length, *state))


@pytest.mark.parametrize("dtype", [f32, f64])
def test_a_gated_scan_of_prime_length(dtype):
    gates, xs = np.tanh(normal(2, 33_013, dtype=dtype))
    lifts(AFFINE, gated, dtype(1), gates, xs)


def test_outputs_may_be_any_function_of_states_counters_and_totals():
    def run(a, h, xs):
        def step(carry, x):
            h, count, total = carry
            new = a * tnp.cos(count * 1.0) * h + x
            return (new, count + 1, total + tnp.sum(new**2)), (tnp.tanh(new) @ h, count, a)

        return ts.scan(step, (h, 5, 0.0), xs)

    lifts(AFFINE, run, normal(2), normal(2, seed=1), normal(1031, 2))


@pytest.mark.parametrize("name", ["scalar", "diagonal", "gate from the input", "rows"])
def test_both_scans_of_a_gradient_are_lifted(name):
    step, factor, state = STEPS[name]
    slope = ts.grad(lambda *args: tnp.mean(states(step)(*args)[1] ** 2), argnums=(0, 1, 2))
    args = normal(*factor) / 4, normal(*state, seed=1), normal(1030, *state)
    program, _ = lifts(AFFINE, slope, *args)
    assert str(program).count("(switch") == 2


@pytest.mark.parametrize("axis", [None, 0])
def test_a_batched_scan_is_lifted(axis):
    run = ts.vmap(states(lambda a, h, x: a @ h + x), in_axes=(axis, 0, 0))
    a = normal(2, 2, 2) / 4
    lifts(AFFINE, run, a if axis == 0 else a[0], normal(2, 2), normal(2, 1031, 2))


@pytest.mark.parametrize(
    "start, gates, x",
    [
        (0, [1e30] * 8, 0),  # the product overflows
        (1e30, [1e-30, 1e-30, 1e30, 1e30], 0),  # it underflows, and the state recovers
        (1e30, [1e-4] * 12 + [1e4] * 12, 0),  # the same, across chunks
        (1, [2] * 100, -1),  # it cancels against the offset
        (1e30, [1e30, 1e-30], 0),  # only the loop overflows
        (1, [nan], 1),
        (1, [inf, 0], 1),
    ],
)
def test_a_scan_at_the_edge_of_the_range_gives_the_loops_own_answer(start, gates, x):
    all_gates, xs = np.ones(32_768, f32), np.zeros(32_768, f32)
    all_gates[64 : 64 + len(gates)], xs[64 : 64 + len(gates)] = gates, x
    program, want = lifts(AFFINE, gated, f32(start), all_gates, xs)
    np.testing.assert_allclose(program(f32(start), all_gates, xs)[1], want[1], rtol=1e-5)


def test_a_state_on_an_unstable_point_stays_there():
    args = np.array(1.1), np.array(1.0), np.full(2051, 1 - 1.1)
    _, want = lifts(AFFINE, states(STEPS["scalar"][0]), *args)
    assert want[0] == 1


@pytest.mark.parametrize(
    "step",
    [
        lambda a, h, x: tnp.tanh(a * h + x),
        lambda a, h, x: h + a * (x - h),
        lambda a, h, x: a * h * h + x,
        lambda a, h, x: a * h[::-1] + x,
        lambda a, h, x: x - a * h,
        lambda a, h, x: x / h + a,
        lambda a, h, x: (a * h + x).T,
        lambda a, h, x: h + x,
    ],
)
def test_other_loops_are_left_alone(step):
    is_left_alone(AFFINE, states(step), normal(2, 2), normal(2, 2), normal(4096, 2, 2))


def unrolled(step, length):
    def run(a, h, xs):
        rows = []
        for t in range(length):
            h = step(a, h, xs[t])
            rows.append(h)
        return tnp.stack(rows), rows[length // 2], h

    return run


@pytest.mark.parametrize("name", ["scalar", "gate from the input", "matrix on the left"])
@pytest.mark.parametrize("length", [64, 1100])
def test_an_unrolled_recurrence_is_lifted(name, length):
    step, factor, state = STEPS[name]
    args = normal(*factor) / 4, normal(*state, seed=1), normal(length, *state)
    lifts(UNROLLED if length < 1000 else AFFINE, unrolled(step, length), *args)


def test_the_gradient_of_an_unrolled_recurrence_is_lifted():
    run = unrolled(STEPS["matrix on the left"][0], 64)
    slope = ts.grad(lambda *args: tnp.sum(run(*args)[0] ** 2), argnums=(0, 1, 2))
    lifts(UNROLLED, slope, normal(4, 4) / 8, normal(4), normal(64, 4))


def test_an_unrolled_recurrence_of_second_order_keeps_its_values():
    def run(a, xs):
        rows = [xs[0], xs[1]]
        for x in xs[2:]:
            rows.append(a * rows[-1] + rows[-2] / 8 + x)
        return tnp.stack(rows)

    args = normal(3) / 4, normal(80, 3)
    source, program, _ = optimized(run, args)
    alike(program(*args), reference(source, args))


LENGTH = 301


def lags(dtype=None, xp=tnp):
    t = xp.arange(LENGTH, dtype=dtype)
    return t[:, None] - t[None, :]


def retention(weigh):
    return lambda q, k, v: weigh(q @ tnp.swapaxes(k, -1, -2)) @ v


def qkv(*batch, dtype=f64, length=LENGTH):
    return [normal(*batch, length, n, dtype=dtype, seed=seed) for seed, n in enumerate([6, 6, 5])]


HEADS = np.array([0.9, -0.5])[:, None, None]
DECAYS = {
    "where": lambda s: s * tnp.where(lags() >= 0, 0.9 ** lags(), 0.0),
    "float lags": lambda s: s * tnp.where(lags(s.dtype) >= 0, 0.97 ** lags(s.dtype), 0.0),
    "negated": lambda s: tnp.where(lags() < 0, 0.0, 0.9 ** lags() * s),
    "strict": lambda s: s * tnp.where(lags() > 0, 0.9 ** lags(), 0.0),
    "tril": lambda s: tnp.tril(s / 8 * 0.9 ** lags()),
    "triu": lambda s: tnp.triu(s * 0.9 ** -lags()),
    "mask": lambda s: s * 0.9 ** tnp.abs(lags()) * (lags() >= 0),
    "ones": lambda s: s * 0.9 ** tnp.maximum(lags(), 0) * tnp.tril(tnp.ones((LENGTH, LENGTH))),
    "no decay": tnp.tril,
    "exponential": lambda s: s * tnp.exp(tnp.where(lags() >= 0, -lags() / 30, -inf)),
    "heads": lambda s: tnp.tril(s * HEADS ** lags()),
    "table": lambda s: s * np.tril(np.abs(HEADS) ** np.abs(lags(xp=np))),
    "gains": lambda s: tnp.tril(s * normal(LENGTH) * normal(LENGTH, 1)),
}


@pytest.mark.parametrize("name", DECAYS)
def test_decaying_attention_becomes_a_recurrence(name):
    lifts(DECAY, retention(DECAYS[name]), *qkv(1, 2))


def test_decaying_attention_in_f32_and_its_gradient():
    mix = retention(DECAYS["float lags"])
    lifts(DECAY, mix, *qkv(dtype=f32))
    lifts(DECAY, ts.grad(lambda *args: tnp.sum(mix(*args) ** 2), argnums=(0, 1, 2)), *qkv())


@pytest.mark.parametrize("name", ["where", "tril", "strict"])
@pytest.mark.parametrize("operand", range(3))
def test_decaying_attention_spreads_infinities_as_written(name, operand):
    args = qkv()
    args[operand][-1, 0] = inf
    lifts(DECAY, retention(DECAYS[name]), *args)


def test_powers_that_overflow_under_a_multiplied_mask_still_give_nan():
    _, want = lifts(DECAY, retention(lambda s: s * 0.01 ** lags() * (lags() >= 0)), *qkv())
    assert np.isnan(want).any()


@pytest.mark.parametrize(
    "weigh",
    [
        lambda s: s * 0.9 ** tnp.abs(lags()),
        lambda s: s * tnp.where(lags() >= 0, 0.9 ** lags(), 1e-3),
        lambda s: tnp.tril(s, 1),
        lambda s: tnp.tril(s * 0.9 ** (lags() ** 2)),
        lambda s: tnp.tril(s * 0.9 ** -lags()),
        lambda s: tnp.tril(s * s),
        lambda s: tnp.triu(tnp.tril(s), -9),
        lambda s: tnp.tril(s * np.linspace(0.5, 0.9, LENGTH) ** lags()),
        lambda s: s * np.tril(1 / (1 + np.abs(lags(xp=np)))),
    ],
)
def test_other_weights_are_left_alone(weigh):
    is_left_alone(DECAY, retention(weigh), *qkv())


KEYS = 2053


def plain_softmax(x):
    e = tnp.exp(x - tnp.max(x, axis=-1, keepdims=True))
    return e / tnp.sum(e, axis=-1, keepdims=True)


def long_keys(*batch):
    return normal(*batch, 64, 6), *qkv(*batch, length=KEYS)[1:]


@pytest.mark.parametrize("softmax", [plain_softmax, ts.nn.softmax])
@pytest.mark.parametrize("batch", [(), (1, 2)])
def test_a_softmax_over_long_keys_is_folded(softmax, batch):
    def masked(s):
        first = 35 * tnp.arange(64)[:, None]  # early blocks are empty, and so are the last rows
        return softmax(tnp.where(tnp.arange(KEYS) >= first, 300 * s, -inf))

    lifts(SOFTMAX, retention(softmax), *long_keys(*batch))
    lifts(SOFTMAX, retention(masked), *long_keys(*batch))


def test_a_softmax_may_be_normalized_after_the_product():
    def attend(q, k, v):
        e = tnp.exp(k @ q.T - tnp.max(k @ q.T, axis=0))
        return v.T @ e / tnp.sum(e, axis=0)

    lifts(SOFTMAX, attend, *long_keys())


@pytest.mark.parametrize("softmax", [plain_softmax, ts.nn.softmax])
def test_a_folded_softmax_keeps_the_range_of_its_source(softmax):
    q, k, v = long_keys()
    q[3, 0], q[4, 0], v[:, 1] = inf, nan, 1e308
    lifts(SOFTMAX, retention(softmax), q, k, v)


@pytest.mark.parametrize(
    "weigh",
    [
        lambda s: ts.nn.softmax(s, axis=0),
        lambda s: tnp.exp(s - tnp.max(s, axis=1, keepdims=True)) / tnp.sum(s, 1, keepdims=True),
        lambda s: ts.nn.softmax(s) ** 2,
    ],
)
def test_other_normalizations_are_left_alone(weigh):
    is_left_alone(SOFTMAX, retention(weigh), *long_keys())


@pytest.mark.parametrize("apply", [lambda w, x: x @ w, lambda w, x: w.T @ x.T])
def test_a_nearly_thin_constant_is_factored_only_under_a_tolerance(apply):
    w, x = normal(96, 5) @ normal(5, 80) + 1e-3 * normal(96, 80), np.eye(96)

    def f(x):
        return apply(tnp.asarray(w), x)

    source, program, laws = optimized(f, [x], tolerance=1e-2)
    assert LOW_RANK in laws
    assert 0 < np.linalg.norm(program(x) - source(x)) <= 1e-2 * np.linalg.norm(w)
    assert LOW_RANK not in source.optimize().laws
    assert LOW_RANK not in source.optimize(tolerance=1e-5).laws


def test_a_long_loop_without_inputs_takes_no_memory():
    def settle(x):
        return ts.fori_loop(0, 50_000_000, lambda _, y: y * 0.5 + 1, x)

    compiled = ts.trace(settle, np.float64(0)).compile()
    assert compiled.stats.temporary_bytes < 1024
    assert compiled(np.float64(0)) == 2
