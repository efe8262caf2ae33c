"""Straight-line programs: fusion, reductions, contractions and the cost of a call."""

from typing import Any

import numpy as np
from contenders import Contender

from .formulas import gelu, logsumexp, softmax
from .registry import Case, Sampler, workload


@workload
def polynomial(c: Contender, r: Sampler) -> Case:
    return lambda t: (t * t + t) - t, [r(1 << 22)]


@workload
def standardize(c: Contender, r: Sampler) -> Case:
    return lambda t: (t - c.xp.mean(t)) / c.xp.std(t, correction=0), [r(1 << 22)]


@workload
def gelu_grad(c: Contender, r: Sampler) -> Case:
    return c.value_and_grad(lambda x: c.xp.sum(gelu(c.xp, x))), [r(1 << 20)]


@workload
def row_softmax(c: Contender, r: Sampler) -> Case:
    return lambda x: softmax(c.xp, x), [r(2048, 1000)]


@workload
def layer_norm_grad(c: Contender, r: Sampler) -> Case:
    xp = c.xp

    def loss(params: Any, target: Any) -> Any:
        x, gain, bias = params
        centred = x - xp.mean(x, axis=-1, keepdims=True)
        y = centred / xp.sqrt(xp.mean(centred**2, axis=-1, keepdims=True) + 1e-5)
        return xp.mean((y * gain + bias - target) ** 2)

    return c.value_and_grad(loss), [(r(1024, 768), r(768), r(768)), r(1024, 768)]


@workload
def mlp_step(c: Contender, r: Sampler) -> Case:
    xp = c.xp

    def loss(layers: Any, x: Any, y: Any) -> Any:
        for w, b in layers[:-1]:
            x = gelu(xp, x @ w + b)
        logits = x @ layers[-1][0] + layers[-1][1]
        return xp.mean(logsumexp(xp, logits) - xp.sum(logits * y, axis=-1))

    def step(layers: Any, x: Any, y: Any) -> Any:
        grads = c.grad(loss)(layers, x, y)
        pairs = zip(layers, grads, strict=True)
        return [(w - 0.1 * dw, b - 0.1 * db) for (w, b), (dw, db) in pairs]

    layers = [(r(m, n) / m**0.5, r(n)) for m, n in [(784, 512), (512, 512), (512, 10)]]
    labels = np.eye(10, dtype="f4")[np.arange(128) % 10]
    return step, [layers, r(128, 784), labels]


@workload
def per_example_grads(c: Contender, r: Sampler) -> Case:
    def loss(params: Any, x: Any, y: Any) -> Any:
        w, v = params
        return (c.xp.tanh(x @ w) @ v - y) ** 2

    batched = c.vmap(c.grad(loss), (None, 0, 0))
    return batched, [(r(32, 64) / 6, r(64) / 8), r(512, 32), r(512)]


@workload
def rosenbrock_grad(c: Contender, r: Sampler) -> Case:
    def f(x: Any) -> Any:
        return c.xp.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    return c.value_and_grad(f), [r(16, dtype="f8")]


@workload
def nbody_forces(c: Contender, r: Sampler) -> Case:
    def energy(x: Any, mass: Any) -> Any:
        d = x[:, None, :] - x[None, :, :]
        return -c.xp.sum(mass[:, None] * mass[None, :] / c.xp.sqrt(c.xp.sum(d * d, axis=-1) + 0.01))

    return c.grad(energy), [r(1024, 3, dtype="f8"), r(1024, dtype="f8") ** 2]


@workload
def attention_grad(c: Contender, r: Sampler) -> Case:
    def loss(qkv: Any) -> Any:
        q, k, v = qkv
        return c.xp.mean((softmax(c.xp, q @ c.xp.swapaxes(k, -1, -2) / 8) @ v) ** 2)

    return c.grad(loss), [(r(8, 512, 64), r(8, 512, 64), r(8, 512, 64))]


@workload
def matmul(c: Contender, r: Sampler) -> Case:
    return lambda a, b: a @ b, [r(1024, 1024), r(1024, 1024)]


@workload
def stencil_grad(c: Contender, r: Sampler) -> Case:
    def residual(u: Any, source: Any) -> Any:
        laplacian = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
        return c.xp.mean((laplacian - source) ** 2)

    return c.grad(residual), [r(1026, 1026), r(1024, 1024)]
