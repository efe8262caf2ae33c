"""One trace for all sizes: proofs, counterexamples and refinements."""

import numpy as np
import pytest

import tensure as ts
import tensure.numpy as tnp
from checks import (
    agree,
    close,
    counted,
    f32,
    fails,
    nan,
    normal,
    same,
)

RESHAPE = "(def main ((x (f32 b e)) (like (f32 h d))) {})"
n, m = ts.spec("f64[n]"), ts.spec("f64[m]")


def test_one_trace_serves_every_size():
    f, traces = counted(lambda x: tnp.concatenate([x, x], axis=1))
    program = ts.trace(f, ts.spec("f32[b, n]"))
    assert program.result_types == ["f32[b, 2*n]"]
    for shape in [(1, 1), (3, 17)]:
        x = normal(*shape, dtype=f32)
        same(program(x), np.hstack([x, x]))
    assert len(traces) == 1
    close(ts.trace(ts.grad(tnp.mean), n)(normal(4)), np.full(4, 0.25))


def test_sizes_have_arithmetic():
    def f(x):
        b, n = x.shape
        sizes = [2 * n + 1, n - b, -n, n * b // b, n // 2, n % 1, n**2, np.int64(3) * n, x.size]
        shown = ["2*n + 1", "-b + n", "-n", "n", "n//2", "0", "n*n", "3*n", "b*n"]
        assert [str(size) for size in sizes] == shown
        assert isinstance(n, ts.Dim) and type(n - n) is int and np.prod(x.shape) == x.size
        assert n + n == 2 * n and n + 1 > n >= 1 and n != 0 and n and {n: 1}[n + 0]
        return tnp.zeros((b, n + 1))

    assert ts.trace(f, ts.spec("f32[b, n]")).result_types == ["f64[b, n + 1]"]


SIZED = {
    "scale": lambda x: x / x.shape[0] + x.shape[0] * x - 1 / x.size,
    "root": lambda x: x * x.shape[0] ** -0.5,
    "plain array": lambda x: np.ones(2, f32) * x.shape[0],
    "returned": lambda x: x.shape[0] * 2,
    "compared": lambda x: np.where(x.shape[0] > 2, x, -x),
    "index": lambda x: x[x.shape[0] - 1] + x[: x.shape[0] // 2].sum() + x[-1],
    "slices": lambda x: x[1:] - x[:-1],
    "range": lambda x: tnp.arange(x.shape[0]) * x,
    "outer": lambda x: (x[:, None] * x).reshape(-1),
    "loop": lambda x: ts.fori_loop(0, x.shape[0], lambda i, s: s + tnp.take(x, i), 0.0),
    "scan": lambda x: ts.scan(lambda c, _: (c + 1, c), x[0], length=x.shape[0] + 1)[1],
    "nested jit": lambda x: ts.jit(lambda y, k: y * k)(x, x.shape[0]),
    "static size": lambda x: ts.jit(tnp.ones, static_argnums=0)(x.shape[0]),
    "hessian": ts.hessian(lambda x: tnp.mean(x**3)),
    "vmap": ts.vmap(ts.grad(tnp.sin)),
    "hartley": ts.hartley.ifht,
    "update": lambda x: (y := x * 2, y[::-1].__setitem__(0, 5), np.flip(y)[:1].__imul__(3))[0],
}


@pytest.mark.parametrize("case", SIZED)
def test_a_symbolic_trace_agrees_with_concrete_ones(case):
    program = ts.trace(SIZED[case], ts.spec("f32[n]"))
    for size in (1, 2, 5):
        x = normal(size, dtype=f32)
        agree(program(x), ts.jit(SIZED[case])(x))


@pytest.mark.parametrize(
    "f", [len, list, lambda x: range(x.shape[0]), lambda x: x if x.shape[0] == 1 else -x]
)
def test_python_cannot_learn_a_symbolic_size(f):
    with fails("NOT_SPECIALIZABLE"):
        ts.trace(f, n)


def test_sizes_are_solved_from_the_arguments_or_refused():
    program = ts.trace(lambda x, y: x.reshape(-1, 2).T @ y, ts.spec("f64[2*n]"), n)
    assert program(normal(6), normal(3)).shape == (2,)
    for sizes in [(6, 4), (5, 2), (0, 0)]:
        with pytest.raises(ts.Error, match=r"\bn\b") as caught:
            program(*map(normal, sizes))
        assert caught.value.code in ("SHAPE_MISMATCH", "REQUIRES_VIOLATED")


def test_volume_is_proved_or_refuted_with_sizes():
    program = ts.parse(RESHAPE.format("(requires (= e (* h d)) (reshape x (b h d)))"))
    assert program(np.ones((2, 6), f32), np.ones((2, 3), f32)).shape == (2, 2, 3)
    with fails("REQUIRES_VIOLATED"):
        program(np.ones((2, 7), f32), np.ones((2, 3), f32))
    with fails("SHAPE_MISMATCH") as caught:
        ts.parse(RESHAPE.format("(reshape x (b h d))"))
    assert all(f"{symbol} = " in str(caught.value) for symbol in "ehd")


def test_divisibility_and_inequalities():
    def quads(x):
        return tnp.reshape(x, (x.shape[0] // 4, 4))

    assert ts.trace(quads, n, requires=["n % 4 == 0"])(np.ones(8)).shape == (2, 4)
    with fails("SHAPE_MISMATCH", "n = ") as caught:
        ts.trace(quads, n)
    assert (caught.value.file, caught.value.line) == (__file__, quads.__code__.co_firstlineno + 1)
    with fails("SHAPE_MISMATCH"):
        ts.trace(tnp.add, n, m, requires=["m <= n"])
    ts.trace(tnp.add, n, m, requires=["m <= n", "n < m + 1"], strict=True)


def test_contradictory_requirements_prove_nothing():
    with fails("REQUIRES_VIOLATED"):
        ts.trace(tnp.add, n, m, requires=["n < m", "m < n"])


def test_value_refinements_are_checked_at_the_door():
    log = ts.trace(tnp.log, ts.spec("f64[n] > 0"))
    close(log(np.array([1.0, np.e])), [0, 1])
    for call in (log, ts.grad(lambda x: log(x).sum())):
        for bad in (-1, 0, nan):
            with fails("REQUIRES_VIOLATED"):
                call(np.array([1.0, bad]))


def test_bad_specs_and_requirements_are_refused():
    for text in ("f33[n]", "f32[n", "f32[n] >"):
        with fails("SYNTAX"):
            ts.spec(text)
    with fails("SYNTAX"):
        ts.trace(tnp.sin, n, requires=["n %"])
    with fails("DTYPE"):
        ts.jit(tnp.sin)(n)
