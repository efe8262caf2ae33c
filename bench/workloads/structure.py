"""Programs for which a better algorithm exists than the one that is written."""

from typing import Any

import numpy as np
from contenders import Contender, Function

from .formulas import softmax
from .registry import Case, Sampler, looping_workload, workload


@workload
def weight_chain(c: Contender, r: Sampler) -> Case:
    weights = [c.put(r(256, 256) / 16) for _ in range(16)]

    def chain(x: Any) -> Any:
        for w in weights:
            x = x @ w
        return x

    return chain, [r(2048, 256)]


@workload
def linear_attention(c: Contender, r: Sampler) -> Case:
    return lambda q, k, v: (q @ k.T) @ v, [r(2048, 64) for _ in range(3)]


def decaying(xp: Any, length: int) -> Function:
    def mix(q: Any, k: Any, v: Any) -> Any:
        t = xp.arange(length, dtype=xp.float32)
        lag = t[:, None] - t[None, :]
        return ((q @ xp.swapaxes(k, -1, -2)) * xp.where(lag >= 0, 0.97**lag, 0.0)) @ v

    return mix


@workload
def retention(c: Contender, r: Sampler) -> Case:
    return decaying(c.xp, 2048), [r(2048, 64) for _ in range(3)]


@workload
def retention_heads(c: Contender, r: Sampler) -> Case:
    return decaying(c.xp, 1021), [r(3, 1021, 40) for _ in range(3)]


@workload
def long_attention(c: Contender, r: Sampler) -> Case:
    def attend(q: Any, k: Any, v: Any) -> Any:
        return softmax(c.xp, q @ k.T / 8) @ v

    return attend, [r(512, 64), r(16_384, 64), r(16_384, 64)]


def affine(c: Contender) -> Function:
    def states(a: Any, h0: Any, xs: Any) -> Any:
        return c.scan(lambda h, x: (a @ h + x,) * 2, h0, xs)[1]

    return states


@looping_workload
def affine_recurrence(c: Contender, r: Sampler) -> Case:
    return affine(c), [r(4, 4) / 5, r(4), r(1 << 18, 4)]


@looping_workload
def affine_recurrence_grad(c: Contender, r: Sampler) -> Case:
    def loss(a: Any, h0: Any, xs: Any) -> Any:
        return c.xp.mean(affine(c)(a, h0, xs) ** 2)

    return c.grad(loss), [r(7, 7) / 6, r(7), r(100_003, 7)]


@looping_workload
def gated_recurrence(c: Contender, r: Sampler) -> Case:
    def states(h0: Any, gates: Any, xs: Any) -> Any:
        return c.scan(lambda h, gx: (gx[0] * h + gx[1],) * 2, h0, (gates, xs))[1]

    return states, [np.zeros((), "f4"), np.tanh(r(1 << 20)), r(1 << 20)]
