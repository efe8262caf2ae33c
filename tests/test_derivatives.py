"""Gradients, directional derivatives and Jacobians."""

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


def test_transforms_stack_nearest_first():
    @ts.jit
    @ts.vmap
    @ts.value_and_grad
    def square(x):
        return x * x

    agree(square(f32([1, 2, 3])), ts.GradResult(value=f32([1, 4, 9]), grads=f32([2, 4, 6])))


def test_arguments_are_chosen_by_number():
    def f(x, y, scale=1.0):
        return scale * x * y * y

    close(ts.grad(f, argnums=1)(2.0, 3.0), 12)
    close(ts.grad(f, argnums=-1)(2.0, 3.0, scale=2.0), 24)
    agree(ts.grad(f, argnums=(1, 0))(2.0, 3.0), (12.0, 9.0))
    for argnums in (2, (0, 0), "x"):
        with fails("INVALID_ARGUMENT"):
            ts.grad(f, argnums)(2.0, 3.0)


def test_the_other_arguments_stay_as_they_are():
    def f(x, kind, n, mask, labels):
        assert kind == "sum"
        return sum(tnp.sum(x[mask] * np.eye(3)[labels, i]) for i in range(n))

    mask, labels = np.array([True, False, True]), np.array([0, 2])
    same(ts.grad(f)(normal(3), "sum", np.int64(2), mask, labels), [1, 0, 0])


def test_numpy_integers_shape_a_program_under_any_transform():
    def f(x):
        return tnp.sum(x[np.int64(1) :].reshape(np.array([2, 2])), axis=np.int32(0))[np.int64(1)]

    for gradient in (ts.grad(f), ts.jit(ts.grad(f))):
        same(gradient(normal(5)), [0, 0, 1, 0, 1])


def test_auxiliary_results_ride_along():
    def f(x):
        return tnp.sum(x * x), {"whole": tnp.floor(x), "count": 2}

    x = f64([1.5, 2.5])
    aux = {"whole": np.floor(x), "count": 2}
    agree(ts.grad(f, has_aux=True)(x), (2 * x, aux))
    agree(ts.value_and_grad(f, has_aux=True)(x), ts.GradResult((8.5, aux), 2 * x))
    agree(ts.jvp(f, (x,), (np.ones(2),), has_aux=True), (8.5, 8.0, aux))
    agree(ts.vjp(f, x, has_aux=True)[::2], (8.5, aux))
    agree(ts.jacfwd(f, has_aux=True)(x), (2 * x, aux))
    agree(ts.hessian(f, has_aux=True)(x), (2 * np.eye(2), aux))
    with fails("INVALID_ARGUMENT", "pair"):
        ts.grad(tnp.sum, has_aux=True)(x)


def test_derivatives_go_to_any_order():
    f = tnp.sin
    for order in range(1, 6):
        f = ts.grad(f)
        close(f(0.3), np.sin(0.3 + order * np.pi / 2), 1e-12)


def test_nested_derivatives_are_not_confused():
    assert ts.grad(lambda x: x * ts.grad(lambda y: x + y)(1.0))(1.0) == 1
    assert ts.grad(lambda x: ts.jvp(lambda y: x * y * y, (x,), (1.0,))[1])(3.0) == 12


def test_no_grad_and_stop_gradient_let_only_the_value_through():
    close(ts.grad(lambda x: x * ts.no_grad(lambda y: y * y)(x))(3.0), 9)
    close(ts.grad(lambda x: x * ts.no_grad(lambda: tnp.floor(x))())(3.5), 3)
    close(ts.grad(lambda x: x * ts.stop_gradient({"k": [x, "label"]})["k"][0])(3.0), 3)


def test_plain_numpy_code_differentiates():
    w = normal(5, 3)

    def f(x):
        return np.mean(np.tanh(x @ w)[1:] ** 2) + np.std(np.concatenate([x, np.exp(x)]))

    close(ts.jit(ts.grad(f))(normal(4, 5)), finite_difference(f, normal(4, 5)))


def test_a_gradient_has_the_type_of_its_argument():
    grads = ts.grad(lambda x, y, unused: tnp.sum(x * y), (0, 1, 2))(f32([1, 2]), f64(3), f32([[1]]))
    agree(grads, (f32([3, 3]), f64(3), f32([[0]])))


def test_the_two_modes_are_transposes():
    def f(x, y):
        return {"a": tnp.sin(x) @ y, "b": tnp.sum(x)}

    primals, tangents = (normal(2, 3), normal(3)), (normal(2, 3, seed=1), normal(3, seed=1))
    cotangent = {"a": normal(2, seed=2), "b": 2.0}
    (value, slope), (again, pullback) = ts.jvp(f, primals, tangents), ts.vjp(f, *primals)
    agree(value, again)
    forward = slope["a"] @ cotangent["a"] + slope["b"] * 2
    for back in (pullback, ts.jit(pullback)):
        close(sum(np.sum(c * t) for c, t in zip(back(cotangent), tangents, strict=True)), forward)


def test_a_pullback_keeps_the_values_that_it_was_made_from():
    x = f64([1, 2])
    pullback = ts.vjp(lambda x: x * x, x)[1]
    x[:] = 0
    same(ts.vmap(pullback)(np.eye(2))[0], [[2, 0], [0, 4]])


def test_tangents_must_match_their_primals():
    with fails("INVALID_ARGUMENT"):
        ts.jvp(tnp.sin, 1.0, 1.0)
    with fails("INVALID_ARGUMENT"):
        ts.jvp(lambda p: p[0], ([1.0],), ((1.0,),))
    with fails("SHAPE_MISMATCH"):
        ts.jvp(tnp.sin, (normal(2),), (normal(3),))
    with fails("DTYPE"):
        ts.vjp(tnp.sin, normal(2))[1](normal(2, dtype=f32))


@pytest.mark.parametrize("jacobian", [ts.jacfwd, ts.jacrev])
def test_a_jacobian_is_a_tree_of_outputs_over_a_tree_of_inputs(jacobian):
    a, x = normal(2, 3), normal(3)
    blocks = jacobian(lambda p, k: [p["a"] @ p["x"], k * k], (0, 1))({"a": a, "x": x}, 3.0)
    by_a = np.einsum("ij,k->ijk", np.eye(2), x)
    none = {"a": 0 * a, "x": 0 * x}
    agree(blocks, [({"a": by_a, "x": a}, np.zeros(2)), (none, 6.0)])


def test_the_unselected_side_of_where_gives_no_gradient():
    gradient = ts.grad(lambda x: tnp.sum(tnp.where(x > 0, tnp.sqrt(x), 0.0)))
    same(gradient(f32([-1, 0, 4])), [0, 0, 0.25])
    assert np.isnan(ts.grad(lambda x: tnp.sqrt(x) * tnp.sqrt(x))(0.0))


def test_awkward_gradients():
    same(ts.grad(lambda x: tnp.sum(tnp.cumprod(x)))(f64([3, 0, 5])), [1, 18, 0])
    same(ts.hessian(tnp.prod)(f64([0, 0, 7])), [[0, 7, 0], [7, 0, 0], [0, 0, 0]])
    same(ts.grad(lambda x: x[np.array([2, 0, 2])] @ f64([1, 10, 100]))(normal(3)), [10, 0, 101])
    same(ts.grad(tnp.max)(f64([5, 5, 1])), [0.5, 0.5, 0])
    close(ts.grad(lambda b: tnp.sum(f64([0, 3]) ** b))(2.0), 9 * np.log(3))
    assert ts.grad(abs)(0.0) == ts.grad(ts.nn.relu)(0.0) == 0


@pytest.mark.parametrize(
    "f", [lambda x: x * np.ones(1), lambda x: (x, x), lambda x: [x], lambda x: None]
)
def test_a_gradient_needs_one_scalar(f):
    with fails("NOT_SCALAR"):
        ts.grad(f)(1.0)


def test_heaviside_is_a_step_like_any_other():
    with fails("NOT_DIFFERENTIABLE"):
        ts.grad(lambda x: tnp.heaviside(x, 0.5))(1.0)
    same(ts.grad(lambda at_zero: tnp.heaviside(np.float64(0), at_zero))(0.5), 1)


def test_argnums_may_be_an_array():
    assert ts.grad(tnp.multiply, np.array([0, 1]))(2.0, 3.0) == (3, 2)
    assert ts.grad(tnp.multiply, np.array(1))(2.0, 3.0) == 2
