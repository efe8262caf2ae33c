"""Scientific gradients: loops, indexing and spectral transforms."""

from typing import Any

import numpy as np
from contenders import Contender

from .formulas import logsumexp
from .registry import Case, Sampler, looping_workload, workload


@looping_workload
def ode_grad(c: Contender, r: Sampler) -> Case:
    def loss(p: Any, forcing: Any) -> Any:
        def slope(s: Any, u: Any) -> Any:
            return c.xp.stack([s[1], u - p[0] * s[1] - p[1] * c.xp.sin(s[0])])

        def rk4(s: Any, u: Any, h: float = 0.01) -> Any:
            k1 = slope(s, u)
            k2 = slope(s + h / 2 * k1, u)
            k3 = slope(s + h / 2 * k2, u)
            k4 = slope(s + h * k3, u)
            s = s + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
            return s, s[0]

        return c.xp.mean(c.scan(rk4, p[2:], forcing)[1] ** 2)

    return c.grad(loss), [np.array([0.3, 2.0, 1.0, 0.0]), r(5000, dtype="f8")]


@looping_workload
def lstm_grad(c: Contender, r: Sampler) -> Case:
    xp, n = c.xp, 128

    def loss(params: Any, start: Any, xs: Any) -> Any:
        wx, wh, b = params

        def cell(state: Any, x: Any) -> Any:
            z = x @ wx + state[0] @ wh + b
            i, f, o = (1 / (1 + xp.exp(-z[:, j * n : (j + 1) * n])) for j in range(3))
            memory = f * state[1] + i * xp.tanh(z[:, 3 * n :])
            h = o * xp.tanh(memory)
            return (h, memory), h

        return xp.mean(c.scan(cell, start, xs)[1] ** 2)

    params = (r(64, 4 * n) / 8, r(n, 4 * n) / 11, r(4 * n))
    return c.grad(loss), [params, (r(16, n), r(16, n)), r(100, 16, 64)]


@workload
def mixture_grad(c: Contender, r: Sampler) -> Case:
    xp = c.xp

    def likelihood(params: Any, x: Any) -> Any:
        weight, mean, log_scale = params
        z = (x[:, None, :] - mean) * xp.exp(-log_scale)
        scores = weight - xp.sum(log_scale, axis=-1) - 0.5 * xp.sum(z * z, axis=-1)
        return xp.mean(logsumexp(xp, scores)) - logsumexp(xp, weight)

    params = (r(25, dtype="f8"), r(25, 16, dtype="f8"), r(25, 16, dtype="f8") / 4)
    return c.value_and_grad(likelihood), [params, r(10000, 16, dtype="f8")]


@workload
def embedding_grad(c: Contender, r: Sampler) -> Case:
    def loss(table: Any, users: Any, items: Any, rating: Any) -> Any:
        return c.xp.mean((c.xp.sum(table[users] * table[items], axis=-1) - rating) ** 2)

    users, items = ((np.abs(r(50000)) * 1e6).astype("i8") % 20000 for _ in range(2))
    return c.grad(loss), [r(20000, 32), users, items, r(50000)]


@workload
def hartley_imaging_grad(c: Contender, r: Sampler) -> Case:
    def misfit(excitation: Any, spectrum: Any, data: Any) -> Any:
        sky = c.xp.exp(c.fht(excitation * spectrum) / 512)
        return c.xp.mean((c.fht(sky) / 512 - data) ** 2)

    return c.value_and_grad(misfit), [r(512, 512, dtype="f8") for _ in range(3)]
