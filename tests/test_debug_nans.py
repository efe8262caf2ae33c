"""`debug_nans` names the line, the pass and the iteration of the first NaN in a result."""

import inspect

import ml_dtypes
import numpy as np
import pytest

import tensure as ts
import tensure.numpy as tnp
from checks import cli, close, f32, fails, nan, normal, same


@pytest.fixture(params=["native", "reference"])
def blames(request):
    def check(function, *args, says, under=lambda f: f):
        """The failure must be at the line of `function` that is marked."""
        lines, first = inspect.getsourcelines(function)
        with fails("NOT_FINITE", says) as caught:
            ts.jit(under(function), debug_nans=True, backend=request.param)(*args)
        (marked,) = (first + at for at, line in enumerate(lines) if line.endswith("# here\n"))
        assert (caught.value.file, caught.value.line) == (__file__, marked)
        assert isinstance(caught.value, FloatingPointError)

    return check


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, ml_dtypes.bfloat16])
def test_the_first_nan_is_located(blames, dtype):
    def f(x):
        y = tnp.log(x)  # here
        return tnp.sum(tnp.sqrt(y - 5) * 2)

    blames(f, np.array([1, -1], dtype), says="log .* in the forward pass\n")


def test_equal_functions_each_get_their_own_line(blames):
    def f(x):
        return tnp.sqrt(x)  # here

    def g(x):
        return tnp.sqrt(x)  # here

    blames(f, -1.0, says="sqrt")
    blames(g, -1.0, says="sqrt")


def test_a_healthy_call_gives_the_same_bits():
    def f(x):
        return tnp.where(x > 0, tnp.log(x), 0).sum(), 1 / (x - x), x > 0

    x = normal(100)
    for got, want in zip(ts.jit(f, debug_nans=True)(x), ts.jit(f)(x), strict=True):
        same(got, want)
    close(ts.jit(ts.grad(lambda x: f(x)[0]), debug_nans=True)(x), np.where(x > 0, 1 / x, 0))


def test_a_nan_that_reaches_no_result_is_not_blamed(blames):
    def f(x, w):
        masked = tnp.where(x > 0, tnp.log(x), 0)
        rows = (tnp.sqrt(x) @ w)[1:]
        picked = tnp.take(tnp.cumsum(tnp.log1p(x[:, 0])[::-1]), np.array([0]))
        patched = tnp.arccosh(x + 2).at[0, 0].set(0)
        return tnp.arcsin(masked + rows + picked + patched)  # here

    blames(f, f32([[-5, 1], [3, 4]]), f32([[1, 2], [3, 4]]), says="asin")


def test_an_argument_that_holds_nan_is_named():
    with fails("NOT_FINITE", "already hold NaN, in array 1, a f32.2."):
        ts.jit(lambda x, y: x + y, debug_nans=True)(f32([1, 2]), f32([1, nan]))


def test_the_pass_is_named(blames):
    def f(x):
        squares = tnp.sum(x * x)
        return tnp.sqrt(squares) * 0  # here

    def root(x):
        return tnp.sum(tnp.sqrt(x))  # here

    blames(f, np.zeros(3), under=ts.grad, says="in the backward pass")
    blames(root, -np.ones(3), under=ts.grad, says="sqrt .* in the forward pass\n")
    blames(root, np.zeros(3), under=ts.jacfwd, says="the forward pass's derivative")


def test_a_custom_backward_rule_is_in_the_backward_pass(blames):
    def f(x):
        identity = ts.custom_vjp(lambda x: x)
        identity.defvjp(lambda x: (x, None), lambda _, g: (tnp.log(-g),))  # here
        return identity(x)

    blames(f, 1.0, under=ts.grad, says="log .* in the backward pass")


@pytest.mark.parametrize("reverse, iteration", [(False, 2), (True, 4)])
def test_the_iteration_of_a_scan_is_named(blames, reverse, iteration):
    def f(xs):
        def step(total, x):
            return total + 1, tnp.log(x)  # here

        return ts.scan(step, 0.0, xs, reverse=reverse)[1]

    blames(f, np.array([1, 1, -1, 1, -1, 1.0]), says=f"at iteration {iteration} of the loop")


def test_nested_loops_and_branches(blames):
    def f(x):
        def inner(state):
            count, y = state
            return count + 1, ts.cond(count > 0, lambda y: tnp.sqrt(y) ** 2 - 1, abs, y)  # here

        def outer(_, y):
            return ts.while_loop(lambda state: state[0] < 4, inner, (0, y))[1]

        return ts.fori_loop(0, 9, outer, ts.fori_loop(0, 5, lambda _, y: y + 1, x))

    blames(f, 1.5, says="iteration 2 of the inner loop, within iteration 2\n")


def test_the_iteration_of_a_backward_loop_counts_as_the_forward_one(blames):
    def f(x, trips):
        def step(i, y):
            return y + 0 * tnp.sqrt(y * (i - 3) ** 2)  # here

        return ts.fori_loop(0, 8, step, x) if trips is None else ts.fori_loop(0, trips, step, x)

    for trips in (None, 8):
        blames(f, 1.0, trips, under=ts.grad, says="backward pass, at iteration 3 of")


def test_a_long_loop_is_searched_at_native_speed():
    def f(x):
        return ts.fori_loop(0, 3_000_000, lambda i, y: y + tnp.sqrt(1_234_566.5 - i), x)

    with fails("NOT_FINITE", "iteration 1234567 of"):
        ts.jit(f, debug_nans=True)(0.0)


def test_the_option_reaches_through_outer_transforms():
    checked = ts.jit(lambda x: tnp.sqrt(x * x), debug_nans=True)
    for outer in (ts.grad(checked), ts.jit(ts.grad(checked))):
        with fails("NOT_FINITE", "backward"):
            outer(0.0)
    with fails("INVALID_ARGUMENT", "True or False"):
        ts.jit(tnp.sqrt, debug_nans="yes")


def test_a_pullback_blames_no_residual():
    def f(x):
        return tnp.where(x >= 0, tnp.sqrt(x), 0)

    _, pullback = ts.vjp(ts.jit(f, debug_nans=True), f32([4, -1, 0]))
    same(pullback(f32([1, 1, 1]))[0], [0.25, 0, np.inf])
    with fails("NOT_FINITE", "backward") as caught:
        pullback(f32([1, 1, 0]))
    assert caught.value.line == f.__code__.co_firstlineno + 1


def test_a_singular_matrix_is_named(blames):
    def f(a):
        return tnp.linalg.cholesky(a * 2).sum()  # here

    blames(f, -np.eye(2), says="not positive definite")


def test_the_command_line_shows_the_form(tmp_path):
    (path := tmp_path / "p.tsr").write_text("(def main ((x (f32 n)))\n  (mul 2 (log x)))")
    assert cli("run", path, "x=[1,-1]").returncode == 0
    done = cli("run", path, "x=[1,-1]", "--debug-nans")
    assert done.returncode == 1
    assert "NOT_FINITE" in done.stderr and "p.tsr:2:10" in done.stderr
