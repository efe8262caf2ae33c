"""Functions that say how they are differentiated."""

import functools

import numpy as np
import pytest

import tensure as ts
import tensure.numpy as tnp
from checks import (
    agree,
    close,
    f64,
    fails,
    normal,
    same,
)


@ts.custom_jvp
def softplus(x):
    return tnp.log(1 + tnp.exp(x))


@softplus.defjvp
def softplus_jvp(primals, tangents):
    return softplus(*primals), tangents[0] * (1 - 1 / (1 + tnp.exp(primals[0])))


@functools.partial(ts.custom_vjp, nondiff_argnums=(0,))
def clip_gradient(bound, x):
    return x


clip_gradient.defvjp(lambda bound, x: (x, None), lambda bound, _, g: (tnp.clip(g, -bound, bound),))


def test_a_forward_rule_serves_both_modes_and_every_order():
    assert softplus(0.0) == np.log(2)
    for f in (softplus, ts.jit(softplus), ts.checkpoint(softplus)):
        assert ts.grad(f)(1000.0) == ts.jvp(f, (1000.0,), (1.0,))[1] == 1
        close(ts.grad(ts.grad(f))(0.0), 0.25)
        same(ts.grad(lambda x, f=f: tnp.sum(ts.vmap(f)(x)))(f64([0, 1000])), [0.5, 1])


def test_a_rule_is_kept_by_a_trace_that_was_made_without_it():
    f = ts.jit(
        lambda x: ts.scan(
            lambda c, _: (softplus(c) * 0 + clip_gradient(0.5, c), None), x, length=1
        )[0]
    )
    assert f(1.0) == 1
    assert ts.grad(f)(1.0) == 0.5


def test_a_reverse_rule_takes_fixed_arguments_traced_or_not():
    def loss(x, bound):
        return tnp.sum(f64([1, 10]) * clip_gradient(bound, x))

    for gradient in (ts.grad(loss), ts.jit(ts.grad(loss)), ts.grad(ts.jit(loss))):
        same(gradient(normal(2), 3.0), [1, 3])
    with fails("NOT_DIFFERENTIABLE"):
        ts.jvp(lambda x: loss(x, 3.0), (normal(2),), (normal(2),))


def test_rules_work_on_trees_with_keywords_defaults_and_none():
    @ts.custom_vjp
    def f(p, ignored, k=2.0):
        return {"y": k * p[0] * p[1]}

    def backward(residuals, g):
        (a, b), k = residuals
        return (k * b * g["y"], 100 * a), None, None

    f.defvjp(lambda p, ignored, k: (f(p, ignored, k), (p, k)), backward)
    gradient = ts.grad(lambda p, q: f(p, ignored=q)["y"], (0, 1))
    agree(gradient((3.0, 4.0), [1.0, 1.0]), ((8.0, 300.0), [0.0, 0.0]))


def test_a_rule_can_be_given_term_by_term():
    f = ts.custom_jvp(lambda x, y, z: tnp.round(x) * y + z)
    f.defjvps(lambda dx, _, x, y, z: dx * y, lambda dy, _, x, y, z: dy * ts.stop_gradient(x), None)
    agree(ts.grad(f, (0, 1, 2))(1.25, 3.0, 0.0), (3.0, 1.25, 0.0))


def test_a_rule_serves_the_tape():
    tape = ts.Tape()
    x = tape.var(1000.0)
    tape.backward(5 * clip_gradient(2.0, softplus(x)))
    assert tape.grad(x) == 2


@pytest.mark.parametrize("wrap", [lambda f: f, ts.jit])
def test_an_exception_in_a_rule_reaches_the_caller_only_if_the_rule_is_used(wrap):
    f = ts.custom_jvp(lambda x: x)
    f.defjvp(lambda primals, tangents: {}["mine"])
    f = wrap(f)
    assert f(1.0) == 1
    assert ts.grad(lambda x: x * f(ts.stop_gradient(x)))(3.0) == 3
    with pytest.raises(KeyError, match="mine"):
        ts.grad(f)(1.0)


@pytest.mark.parametrize(
    "code, backward",
    [
        ("INVALID_ARGUMENT", lambda _, g: g),
        ("INVALID_ARGUMENT", lambda _, g: (g, g)),
        ("SHAPE_MISMATCH", lambda _, g: (g,)),
        ("NOT_DIFFERENTIABLE", None),
    ],
)
def test_a_wrong_or_missing_rule_is_refused(code, backward):
    f = ts.custom_vjp(lambda x: tnp.sum(x))
    if backward:
        f.defvjp(lambda x: (tnp.sum(x), None), backward)
    with fails(code):
        ts.grad(f)(normal(3))


def test_checkpoint_keeps_the_gradient_and_lowers_the_memory():
    def loss(wrap, x):
        def block(x, steps):
            return ts.fori_loop(0, steps, lambda _, x: tnp.sin(x), x)

        return tnp.sum(ts.fori_loop(0, 16, lambda _, x: wrap(block)(x, 16), x))

    x, wraps = normal(2000), [lambda f: f, functools.partial(ts.checkpoint, static_argnums=1)]
    kept, redone = (ts.trace(ts.grad(functools.partial(loss, wrap)), x).compile() for wrap in wraps)
    close(redone(x), kept(x), 1e-12)
    assert redone.stats.temporary_bytes < kept.stats.temporary_bytes / 4
