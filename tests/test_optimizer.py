"""Cheaper equal programs, and the options that steer the search for them."""

import pickle

import numpy as np
import pytest

import tensure as ts
import tensure.numpy as tnp
from checks import agree, close, f32, fails, normal, same


def retention(q, k, v):
    lag = tnp.arange(len(q))[:, None] - tnp.arange(len(q))
    return ((q @ k.T) * tnp.where(lag >= 0, 0.9**lag, 0.0)) @ v


def recurrence(a, h0, xs):
    return ts.scan(lambda h, x: (a @ h + x,) * 2, h0, xs)[1]


def twice(a, v):
    return a @ a @ v


CHEAPER = {
    "a chain ends in a vector": (lambda a, b, v: a @ b @ v, [(200, 200), (200, 200), (200,)], 30),
    "a product is summed": (lambda a, b: tnp.sum(a @ b), [(200, 200), (200, 200)], 30),
    "a factor is common": (lambda x, a, b: x @ a + x @ b, [(300, 100), *[(100, 100)] * 2], 1.8),
    "weights are chained": (lambda x: x @ normal(64, 64) @ normal(64, 64, seed=1), [(50, 64)], 1.8),
    "attention is linear": (lambda q, k, v: (q @ k.T) @ v, [(1000, 16)] * 3, 30),
    "attention decays": (retention, [(2048, 16)] * 3, 4),
}


@pytest.mark.parametrize("f, shapes, saving", CHEAPER.values(), ids=CHEAPER)
def test_cheaper_equal_and_certified(f, shapes, saving):
    args = [normal(*shape, seed=seed) for seed, shape in enumerate(shapes)]
    source = ts.trace(f, *args)
    result = source.optimize()
    assert result.before.flops >= saving * result.after.flops
    close(result.program(*args), f(*args), 1e-8)
    close(ts.jit(f)(*args), f(*args), 1e-8)
    ts.verify(result.certificate, ts.parse(str(source)), ts.parse(str(result.program)))


def test_the_affine_recurrence_is_lifted_and_still_differentiates():
    args = normal(3, 3) / 4, normal(3), normal(100_003, 3)
    source = ts.trace(recurrence, *args)
    result = source.optimize()
    assert any("affine" in law for law in result.laws)
    ts.verify(result.certificate, source, result.program)
    close(result.program(*args), source.compile(math="exact")(*args), 1e-9)
    slope = ts.grad(lambda *args: tnp.mean(recurrence(*args) ** 2))
    close(ts.jit(slope)(*args), ts.jit(slope, math="exact")(*args), 1e-9)


def test_regrouping_never_overflows_a_finite_program():
    args = f32(1e10) * np.eye(2, dtype=f32), np.zeros(2, f32), np.zeros((100_000, 2), f32)
    same(ts.jit(recurrence)(*args), args[2])


def test_exact_and_real_arithmetic_are_choices():
    chain = ts.trace(twice, normal(50, 50), normal(50)).optimize(math="exact")
    assert chain.after == chain.before and chain.laws == []
    round_trip = ts.trace(lambda x: tnp.log(tnp.exp(x)), normal(9))
    assert round_trip.optimize().after.flops > round_trip.optimize(math="real").after.flops
    large = np.array([1000.0])
    same(ts.jit(lambda x: tnp.log(tnp.exp(x)), math="real")(large), large)
    same(ts.jit(lambda x: tnp.log(tnp.exp(x)))(large), [np.inf])


def test_every_compilation_is_optimized_but_the_reference():
    source = ts.trace(lambda q, k, v: (q @ k.T) @ v, *[ts.spec("f32[1024, 8]")] * 3)
    assert source.compile().stats.temporary_bytes < 1024 * 1024
    assert source.compile(backend="reference").stats.temporary_bytes >= 4 * 1024 * 1024


def test_an_exact_function_stays_exact_inside_another():
    inner = ts.jit(twice, math="exact")
    assert ts.trace(lambda a, v: inner(a, v) + 1, normal(50, 50), normal(50)).optimize().laws == []


def test_the_optimized_program_keeps_its_trees_names_and_rules():
    @ts.custom_jvp
    def steep(x):
        return tnp.sin(x)

    steep.defjvp(lambda x, dx: (steep(x[0]), 7 * dx[0]))

    def f(layer, x):
        return {"y": steep(layer["a"] @ layer["b"] @ x), "none": None}

    layer, x = {"a": normal(40, 40), "b": normal(40, 40, seed=1)}, normal(40)
    source = ts.trace(f, layer, x)
    result = source.optimize()
    assert result.laws
    ts.verify(result.certificate, ts.parse(str(source)), ts.parse(str(result.program)))
    agree(result.program(x=x, layer=layer), source(layer, x))
    slope = ts.grad(lambda x: result.program(layer, x)["y"].sum())(x)
    close(slope, 7 * (layer["a"] @ layer["b"]).sum(axis=0))


def test_checks_outlive_the_values_that_they_guard():
    source = ts.trace(lambda a, v, i: (v[i], a @ a @ v)[1], normal(50, 50), normal(50), 0)
    with fails("INDEX_OUT_OF_RANGE"):
        source.optimize().program(normal(50, 50), normal(50), 50)


def test_typical_sizes_choose_the_order_and_the_result_serves_all():
    specs = map(ts.spec, ["f64[n, d]", "f64[d, n]", "f64[n, d]"])
    source = ts.trace(lambda q, k, v: q @ k @ v, *specs)
    long, wide = (source.optimize({"n": n, "d": d}) for n, d in [(1000, 4), (4, np.int64(1000))])
    assert long.before.flops > 100 * long.after.flops and wide.after == wide.before
    args = normal(3, 5), normal(5, 3), normal(3, 5, seed=1)
    close(long.program(*args), source(*args))
    assert long.program.result_types == ["f64[n, d]"]
    ts.verify(long.certificate, source, long.program)


def test_sizes_are_checked():
    source = ts.trace(tnp.sin, ts.spec("f32[n]"), requires="n % 4 == 0")
    for sizes in ({"m": 4}, {"n": 0}, {"n": 2.5}, {"n": 2**70}, [4]):
        with fails("INVALID_ARGUMENT"):
            source.optimize(sizes)
    with fails("REQUIRES_VIOLATED"):
        source.optimize({"n": 5})


def test_a_constant_is_approximated_only_within_a_tolerance():
    w = normal(128, 2) @ normal(2, 128) + 1e-6 * normal(128, 128)
    source, eye = ts.trace(lambda x: x @ w, ts.spec("f64[128, 128]")), np.eye(128)
    assert source.optimize().laws == source.optimize(tolerance=1e-9).laws == []
    result = source.optimize(tolerance=1e-4, measure=True)
    assert result.before.flops > 10 * result.after.flops
    assert 1e-9 < result.measurement.difference < 1e-3
    for found in (result.program(eye), source.compile(tolerance=1e-4)(eye)):
        assert 1e-9 < np.linalg.norm(found - w) / np.linalg.norm(w) <= 1e-4
    same(source(eye), w)
    ts.verify(result.certificate, source, result.program, tolerance=1e-4)
    for tolerance in (None, 1e-9):
        with fails("CERTIFICATE_REJECTED"):
            ts.verify(result.certificate, source, result.program, tolerance=tolerance)


def test_the_estimate_the_measurement_and_the_comparison_are_apart():
    args = normal(100, 100), normal(100)
    source = ts.trace(twice, *args)
    estimated, measured = source.optimize(), source.optimize(measure=True)
    assert estimated.measurement is None and estimated.before == measured.before
    assert measured.measurement.before > 0 and measured.measurement.after > 0
    assert measured.measurement.difference < 1e-12
    ts.verify(measured.certificate, source, measured.program)
    close(ts.jit(twice, measure=True)(*args), twice(*args))


def test_what_cannot_run_on_made_up_arguments_is_chosen_by_the_estimate():
    def settle(a, v):
        # It would never end on numbers below 1.
        return ts.while_loop(lambda s: s < 1, lambda s: s * s, v[0]) * twice(a, v)

    args = normal(50, 50), 2 + normal(50) ** 2
    for f, spec in [(settle, "f64[50]"), (twice, "f64[50] > 1")]:
        source = ts.trace(f, args[0], ts.spec(spec))
        result = source.optimize(measure=True)
        assert result.measurement is None and result.laws
        close(source.compile(measure=True)(*args), source(*args))


@pytest.mark.parametrize(
    "options",
    [
        *({"tolerance": value} for value in (-1, np.nan, np.inf, "1e-3", True, 1j)),
        *({"measure": value} for value in ("no", None)),
        *({"laws": value} for value in (3, [None])),
    ],
    ids=str,
)
def test_options_are_checked_at_once(options):
    source = ts.trace(tnp.sin, normal(2))
    for door in (lambda **o: ts.jit(tnp.sin, **o), source.compile, source.optimize):
        with fails("INVALID_ARGUMENT", next(iter(options))):
            door(**options)


def test_options_survive_pickling():
    w = ts.jit(twice, tolerance=f32(1e-3), measure=True, laws=iter([]))
    args = normal(9, 9), normal(9)
    close(pickle.loads(pickle.dumps(w))(*args), twice(*args))
