"""Neighbours of the other workloads, at sizes and in layouts that suit no vector or cache.

They keep tuning honest: a change that helps only round sizes shows up here as no gain.
"""

from typing import Any

import numpy as np
from contenders import Contender

from .formulas import gelu, logsumexp, softmax
from .registry import Case, Sampler, looping_workload, workload


@workload
def column_softmax(c: Contender, r: Sampler) -> Case:
    return lambda x: softmax(c.xp, x.T).T, [r(1531, 1117)]


@workload
def short_row_softmax(c: Contender, r: Sampler) -> Case:
    return lambda x: softmax(c.xp, x), [r(100_003, 10)]


@workload
def transposed_sum(c: Contender, r: Sampler) -> Case:
    return lambda a, b: a + 2 * b.T, [r(1500, 1300), r(1300, 1500)]


@workload
def batch_norm_grad(c: Contender, r: Sampler) -> Case:
    xp = c.xp

    def loss(x: Any, gain: Any) -> Any:
        centred = x - xp.mean(x, axis=(0, 2, 3), keepdims=True)
        scale = xp.sqrt(xp.mean(centred**2, axis=(0, 2, 3), keepdims=True) + 1e-5)
        return xp.mean(xp.tanh(centred / scale * gain))

    return c.grad(loss), [r(31, 45, 27, 27), r(45, 1, 1)]


@workload
def logistic_grad(c: Contender, r: Sampler) -> Case:
    def loss(w: Any, x: Any, y: Any) -> Any:
        return c.xp.mean(c.xp.log1p(c.xp.exp(-y * (x @ w))))

    return c.value_and_grad(loss), [r(123) / 11, r(20_011, 123), np.sign(r(20_011))]


@workload
def odd_matmul(c: Contender, r: Sampler) -> Case:
    return lambda a, b: a @ b.T, [r(777, 1003), r(531, 1003)]


@workload
def gram_matrix(c: Contender, r: Sampler) -> Case:
    return lambda x: x.T @ x, [r(30_011, 50, dtype="f8")]


@workload
def small_matmuls(c: Contender, r: Sampler) -> Case:
    return lambda a, b: a @ b, [r(3001, 13, 17), r(3001, 17, 11)]


@workload
def kernel_density_grad(c: Contender, r: Sampler) -> Case:
    def score(x: Any, data: Any) -> Any:
        gaps = x[:, None, :] - data[None, :, :]
        return c.xp.mean(logsumexp(c.xp, -c.xp.sum(gaps * gaps, axis=-1)))

    return c.grad(score), [r(701, 7), r(903, 7)]


@workload
def transformer_grad(c: Contender, r: Sampler) -> Case:
    xp, (batch, length, heads, width) = c.xp, (4, 100, 6, 40)
    size = heads * width

    def split(x: Any) -> Any:
        return xp.swapaxes(x.reshape(batch, length, heads, width), 1, 2)

    def loss(params: Any, x: Any) -> Any:
        q, k, v = (split(x @ w) for w in params[:3])
        mixed = softmax(xp, q @ xp.swapaxes(k, -1, -2) / width**0.5) @ v
        x = x + xp.swapaxes(mixed, 1, 2).reshape(batch, length, size)
        return xp.mean((x + gelu(xp, x @ params[3]) @ params[4]) ** 2)

    shapes = [(size, size)] * 3 + [(size, 3 * size), (3 * size, size)]
    return c.grad(loss), [[r(*shape) / 16 for shape in shapes], r(batch, length, size)]


@workload
def matrix_vector(c: Contender, r: Sampler) -> Case:
    return lambda a, x: a @ x, [r(3001, 2003), r(2003)]


@workload
def few_rows_matmul(c: Contender, r: Sampler) -> Case:
    return lambda x, a: x @ a, [r(7, 1500), r(1500, 2003)]


@workload
def unit_vectors(c: Contender, r: Sampler) -> Case:
    return lambda x: x / c.xp.sqrt(c.xp.sum(x * x, axis=-1, keepdims=True)), [r(500_009, 3)]


@workload
def rotary_embedding(c: Contender, r: Sampler) -> Case:
    def rotate(x: Any, angles: Any) -> Any:
        even, odd, cos, sin = x[..., ::2], x[..., 1::2], c.xp.cos(angles), c.xp.sin(angles)
        pairs = c.xp.stack([even * cos - odd * sin, even * sin + odd * cos], axis=-1)
        return pairs.reshape(x.shape)

    return rotate, [r(4, 12, 333, 64), r(333, 32)]


@workload
def periodic_laplacian(c: Contender, r: Sampler) -> Case:
    def laplacian(u: Any) -> Any:
        return sum(c.xp.roll(u, shift, axis) for shift in (1, -1) for axis in range(3)) - 6 * u

    return laplacian, [r(101, 103, 105)]


@workload
def total_variation_grad(c: Contender, r: Sampler) -> Case:
    def variation(image: Any) -> Any:
        down, across = image[1:, :-1] - image[:-1, :-1], image[:-1, 1:] - image[:-1, :-1]
        return c.xp.sum(c.xp.sqrt(down**2 + across**2 + 1e-3))

    return c.grad(variation), [r(700, 701, 3)]


@workload
def table_lookup(c: Contender, r: Sampler) -> Case:
    at = (np.abs(r(1_000_003, dtype="f8")) * 1e7).astype("i8") % 50_000
    return lambda table, at: c.xp.exp(table[at]), [r(50_000), at]


@workload
def nearest_five(c: Contender, r: Sampler) -> Case:
    return lambda gaps: c.xp.argsort(gaps, stable=True)[:, :5], [r(200, 5003)]


@workload
def linear_solve(c: Contender, r: Sampler) -> Case:
    matrix = r(601, 601, dtype="f8") + 60 * np.eye(601)
    return lambda a, b: c.xp.linalg.solve(a, b), [matrix, r(601, 90, dtype="f8")]


@looping_workload
def heat_grad(c: Contender, r: Sampler) -> Case:
    def loss(start: Any, rates: Any) -> Any:
        def step(u: Any, rate: Any) -> Any:
            inner = u[1:-1] + rate * (u[2:] - 2 * u[1:-1] + u[:-2])
            return c.xp.concatenate([u[:1], inner, u[-1:]]), inner[100]

        return c.xp.mean(c.scan(step, start, rates)[1] ** 2)

    return c.grad(loss), [r(1001, dtype="f8"), np.full(500, 0.2)]


@looping_workload
def small_rnn_grad(c: Contender, r: Sampler) -> Case:
    def loss(w: Any, start: Any, xs: Any) -> Any:
        return c.xp.mean(c.scan(lambda h, x: (c.xp.tanh(w @ h + x),) * 2, start, xs)[1] ** 2)

    return c.grad(loss), [r(12, 12) / 5, r(12), r(3000, 12)]
