"""`open_weights`: a program's constants as arguments."""

import numpy as np
import pytest

import tensure as ts
import tensure.numpy as tnp
from checks import close, f32, fails, normal, same


def test_closed_over_arrays_become_a_dict_that_can_be_replaced_and_differentiated():
    w, b, x = normal(3, 2), normal(2), normal(5, 3)
    program = ts.trace(lambda x: np.tanh(x @ w + b), ts.spec("f64[n, 3]"))
    opened, weights = program.open_weights()
    assert list(weights) == ["w0", "w1"] and opened.result_types == ["f64[n, 2]"]
    same(weights["w0"], w)
    same(opened(weights, x), program(x))
    close(opened(x=x, weights={"w0": 2 * w, "w1": -b}), np.tanh(x @ (2 * w) - b))
    grads = ts.grad(lambda weights: opened(weights, x).sum())(weights)
    close(grads["w0"], x.T @ (1 - np.tanh(x @ w + b) ** 2))


def test_the_weights_are_copies():
    w = normal(100, 100)
    program = ts.trace(lambda x: x @ w, ts.spec("f64[100]"))
    program.open_weights()[1]["w0"][:] = 0
    same(program.open_weights()[1]["w0"], w)
    close(program(w[0]), w[0] @ w)


def test_equal_arrays_stay_two_weights_and_a_shared_one_stays_one():
    first, second = np.zeros(2), np.zeros(2)
    layer = ts.jit(lambda x: x + second)
    program = ts.trace(lambda x: layer((x + first) * 2 + first), np.ones(2))
    for each in program, ts.parse(str(program)):
        opened, weights = each.open_weights()
        assert list(weights) == ["w0", "w1"]
        same(opened({"w0": np.ones(2), "w1": np.full(2, 10.0)}, np.zeros(2)), [13, 13])


def test_nothing_is_folded_into_a_program_from_the_values_of_its_weights():
    gain, position = np.ones(2, f32), np.zeros(2)

    def f(x):
        slope = ts.jit(ts.grad(lambda x: (x * x * gain).sum()))(x)
        return slope, x[tnp.asarray(position).astype(np.int64)]

    opened, weights = ts.trace(f, np.ones(2)).open_weights()
    same(opened({**weights, "w0": f32([2, 3])}, np.ones(2))[0], [4, 6])
    with fails("INDEX_OUT_OF_RANGE"):
        opened({**weights, "w1": np.full(2, 7.0)}, np.ones(2))


def test_integer_tables_and_numbers_are_not_weights():
    order, scale = np.array([1, 0]), np.array(3.0)
    opened, weights = ts.trace(lambda x: x[order] * scale + 0.1, np.ones(2)).open_weights()
    assert weights == {}
    close(opened({}, np.array([1.0, 2.0])), [6.1, 3.1])


REGIONS = {
    "scan": lambda f, x: ts.scan(lambda h, step: (f(h) + step, None), x, tnp.arange(3.0))[0],
    "while": lambda f, x: ts.while_loop(lambda h: f(h).sum() < 50, lambda h: f(h) + 1, x),
    "cond": lambda f, x: ts.cond(x[0] > 0, f, lambda x: x, x),
    "checkpoint": lambda f, x: f(ts.checkpoint(f)(x)),
    "gradient of a loop": lambda f, x: ts.grad(lambda x: REGIONS["while"](f, x).sum())(x),
}


@pytest.mark.parametrize("name", REGIONS)
def test_weights_inside_regions_are_opened(name):
    def program(w):
        return ts.trace(lambda x: REGIONS[name](ts.jit(lambda h: h * w), x), x)

    x, old, new = np.array([1.0, 2.0]), np.array([1.5, 2.0]), np.array([3.0, 1.0])
    opened, weights = program(old).open_weights()
    assert list(weights) == ["w0"]
    close(opened({"w0": new}, x), program(new)(x))


def test_a_custom_rule_sees_the_new_weights():
    w = np.array([2.0, 3.0])
    scaled = ts.jit(lambda x: x * w)
    f = ts.custom_jvp(scaled)
    f.defjvp(lambda primals, tangents: (scaled(*primals), 10 * scaled(*tangents)))
    opened, _ = ts.trace(f, w).open_weights()
    same(ts.grad(lambda x: opened({"w0": -w}, x).sum())(w), -10 * w)


def test_text_names_its_weights_and_repeated_names_are_numbered():
    program = ts.parse(
        """(def main ((x (f32 2)))
             (add (mul x (tensor f32 (2) (1 1) :weight "gain"))
                  (add (tensor f32 (2) (1 1) :weight "gain")
                       (add (tensor f32 (2) (5 6) :weight "x") (tensor f32 (2) (7 8))))))"""
    )
    assert list(program.open_weights()[1]) == ["gain", "gain_1", "x_1"]


def test_without_names_every_float_array_is_a_weight():
    program = ts.parse("(def main ((x (f32 2))) (add (mul x (tensor f32 (2) (3 4))) 1.5))")
    opened, weights = program.open_weights()
    same(weights["w0"], [3, 4])
    same(opened({"w0": f32([1, 2])}, f32([2, 2])), [3.5, 5.5])


def test_a_program_with_equal_weights_has_a_certificate():
    a, b = np.eye(40), np.eye(40)
    program = ts.trace(lambda x: x @ a @ b, ts.spec("f64[n, 40]"))
    result = program.optimize()
    assert result.laws
    ts.verify(result.certificate, program, result.program)
    ts.verify(result.certificate, ts.parse(str(program)), result.program)


def test_a_missing_or_misshapen_weight_is_refused():
    w = normal(2)
    opened, _ = ts.trace(lambda x: x * w, w).open_weights()
    with fails("INVALID_ARGUMENT", "w0"):
        opened({"other": w}, w)
    with fails("SHAPE_MISMATCH", "w0"):
        opened({"w0": normal(3)}, w)
