"""Writes a corpus for `tensure discover`: small models of many kinds, and their gradients.

    python tools/make_corpus.py DIRECTORY [ARCHITECTURE…]

`NAME.tsr` is the model with its weights as constants, as it is served. `NAME.grad.tsr` takes the
weights as arguments, and gives a loss and its gradient. Each is written as its users would write
it, with no thought for the optimizer.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import tensure as ts
import tensure.numpy as tnp
from tensure import nn

# `w(*shape)` gives the model's next weight.
Weights = Callable[..., Any]
ARCHITECTURES: dict[str, tuple[Callable[..., Any], tuple[str, ...]]] = {}


def architecture(*inputs: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(model: Callable[..., Any]) -> Callable[..., Any]:
        ARCHITECTURES[model.__name__] = model, inputs
        return model

    return register


def dense(w: Weights, x: Any, width: int) -> Any:
    return x @ w(x.shape[-1], width) + w(width)


def rms_norm(w: Weights, x: Any) -> Any:
    return x * (1 / tnp.sqrt(tnp.mean(x**2, axis=-1, keepdims=True) + 1e-6)) * w(x.shape[-1])


def batch_norm(w: Weights, x: Any) -> Any:
    mean, variance, scale, shift = (w(x.shape[1]).reshape(-1, 1, 1) for _ in range(4))
    return (x - mean) / tnp.sqrt(variance**2 + 1e-5) * scale + shift


def heads(x: Any, count: int) -> Any:
    return x.reshape(*x.shape[:2], count, -1).transpose(0, 2, 1, 3)


def attend(q: Any, k: Any, v: Any, causal: bool = False) -> Any:
    scores = q @ tnp.swapaxes(k, -1, -2) / float(q.shape[-1]) ** 0.5
    if causal:
        positions = tnp.arange(scores.shape[-1])
        scores = tnp.where(positions[:, None] >= positions, scores, -np.inf)
    mixed = (nn.softmax(scores) @ v).transpose(0, 2, 1, 3)
    return mixed.reshape(*mixed.shape[:2], -1)


@architecture("f32[128, 24]")
def perceptron(w: Weights, x: Any) -> Any:
    return nn.log_softmax(dense(w, nn.relu(dense(w, x, 32)), 10))


@architecture("f32[512, 20]", "f32[512]")
def logistic_regression(w: Weights, x: Any, y: Any) -> Any:
    p = 1 / (1 + tnp.exp(-(x @ w(20) + w())))
    return -(y * tnp.log(p) + (1 - y) * tnp.log(1 - p))


@architecture("f32[8, 2, 18, 18]")
def lenet(w: Weights, x: Any) -> Any:
    x = nn.max_pool(nn.relu(nn.conv(x, w(6, 2, 3, 3), w(6))), 2)
    return dense(w, nn.avg_pool(tnp.tanh(x), 2).reshape(8, -1), 10)


@architecture("f32[4, 8, 14, 14]")
def resnet_block(w: Weights, x: Any) -> Any:
    y = batch_norm(w, nn.conv(x, w(8, 8, 3, 3), padding=1))
    return nn.relu(x + y).mean(axis=3).mean(axis=2)


@architecture("f32[4, 8, 14, 14]")
def mobilenet_block(w: Weights, x: Any) -> Any:
    y = nn.relu6(nn.conv(x, w(8, 1, 3, 3), stride=2, groups=8))
    gate = nn.sigmoid(dense(w, y.mean(axis=(2, 3)), 8))
    return nn.conv(y * gate[:, :, None, None], w(12, 8, 1, 1))


@architecture("f32[4, 6, 64]")
def wavenet(w: Weights, x: Any) -> Any:
    y = nn.conv(tnp.pad(x, ((0, 0), (0, 0), (2, 0))), w(12, 6, 2), dilation=2)
    return (x + tnp.tanh(y[:, :6]) * nn.sigmoid(y[:, 6:]))[:, :, 8:][:, :, ::2]


@architecture("f32[4, 40, 24]")
def bert_layer(w: Weights, x: Any) -> Any:
    q, k, v = (heads(dense(w, x, 24), 3) for _ in range(3))
    x = nn.layer_norm(x + dense(w, attend(q, k, v), 24), (24,), w(24), w(24))
    return nn.gelu(dense(w, x, 32), approximate=False)[:, 0]


@architecture("i64[4, 40]")
def gpt_layer(w: Weights, tokens: Any) -> Any:
    table = w(50, 24)
    x = tnp.take(table, tokens, axis=0) + w(40, 24)
    q, k, v = (heads(part, 3) for part in tnp.split(dense(w, x, 72), 3, axis=-1))
    x = x + attend(q, k, v, causal=True)
    return (0.5 * x * (1 + tnp.tanh(0.7978846 * (x + 0.044715 * x**3)))) @ table.T


@architecture("f32[4, 40, 16]")
def llama_layer(w: Weights, x: Any) -> Any:
    y, angles = rms_norm(w, x), w(40, 16)
    turned = tnp.concatenate([-y[..., 8:], y[..., :8]], axis=-1)
    y = y * tnp.cos(angles) + turned * tnp.sin(angles)
    return x + (nn.silu(y @ w(16, 32)) * (y @ w(16, 32))) @ w(32, 16)


@architecture("f32[4, 3, 16, 16]")
def mixer(w: Weights, x: Any) -> Any:
    patches = x.reshape(4, 3, 4, 4, 4, 4).transpose(0, 2, 4, 1, 3, 5).reshape(4, 4, 4, 48)
    x = dense(w, patches.reshape(4, 16, 48), 20)
    return (x + tnp.swapaxes(nn.gelu(tnp.swapaxes(x, 1, 2) @ w(16, 16)), 1, 2)).mean(axis=1)


@architecture("f32[4, 96, 12]")
def linear_attention(w: Weights, x: Any) -> Any:
    q, k = nn.elu(x @ w(12, 12)) + 1, nn.elu(x @ w(12, 12)) + 1
    scores = q @ tnp.swapaxes(k, 1, 2)
    return scores @ x / scores.sum(axis=-1, keepdims=True)


@architecture("f32[256, 32]")
def lora(w: Weights, x: Any) -> Any:
    merged = tnp.tanh(x @ w(32, 32) + x @ w(32, 32))
    return merged @ w(32, 24) + merged @ w(32, 4) @ w(4, 24) * 2


@architecture("f32[128, 16]")
def mixture_of_experts(w: Weights, x: Any) -> Any:
    logits = x @ w(16, 5)
    gates = nn.softmax(logits) * (logits >= logits.max(axis=1, keepdims=True))
    return (gates[:, :, None] * nn.relu(tnp.einsum("bi,eio->beo", x, w(5, 16, 12)))).sum(axis=1)


@architecture("f32[20, 16, 8]")
def lstm(w: Weights, xs: Any) -> Any:
    kernel, bias = w(20, 48), w(48)

    def step(state: Any, x: Any) -> Any:
        i, f, g, o = tnp.split(tnp.concatenate([x, state[0]], axis=1) @ kernel + bias, 4, axis=1)
        c = nn.sigmoid(f) * state[1] + nn.sigmoid(i) * tnp.tanh(g)
        return (nn.sigmoid(o) * tnp.tanh(c), c), None

    return ts.scan(step, (tnp.zeros((16, 12), np.float32),) * 2, xs)[0][0]


@architecture("f32[20, 16, 8]")
def gru(w: Weights, xs: Any) -> Any:
    wz, uz, wh, uh = w(8, 12), w(12, 12), w(8, 12), w(12, 12)

    def step(h: Any, x: Any) -> Any:
        z = nn.sigmoid(x @ wz + h @ uz)
        h = (1 - z) * h + z * tnp.tanh(x @ wh + h @ uh)
        return h, h

    backward = ts.scan(step, tnp.zeros((16, 12), np.float32), xs[::-1])[1][::-1]
    return backward.sum(axis=0)


@architecture("f32[4, 128, 8]")
def state_space(w: Weights, x: Any) -> Any:
    steps = tnp.log(1 + tnp.exp(dense(w, x, 8)))
    decay = tnp.cumsum(-steps * tnp.exp(w(8)), axis=1)
    return tnp.exp(decay) * tnp.cumsum(x * tnp.exp(-decay), axis=1)


@architecture("f32[64, 64]", "f32[64, 12]")
def graph_convolution(w: Weights, edges: Any, x: Any) -> Any:
    scale = (edges.sum(axis=1) + 1) ** -0.5
    return nn.relu((scale[:, None] * edges * scale) @ x @ w(12, 8))


@architecture("bool[64, 64]", "f32[64, 12]")
def graph_attention(w: Weights, edges: Any, x: Any) -> Any:
    h = x @ w(12, 8)
    scores = nn.leaky_relu((h @ w(8))[:, None] + h @ w(8), 0.2)
    return nn.softmax(tnp.where(~edges, -1e9, scores)) @ h


@architecture("f32[8, 16, 16, 3]")
def point_net(w: Weights, points: Any) -> Any:
    return dense(w, nn.relu(dense(w, points, 16)).max(axis=2).max(axis=1), 6)


@architecture("f32[128, 24]", "f32[128, 6]")
def variational_autoencoder(w: Weights, x: Any, noise: Any) -> Any:
    mean, log_variance = dense(w, x, 6), dense(w, x, 6)
    deviation = tnp.exp(log_variance / 2)
    error = ((dense(w, mean + deviation * noise, 24) - x) ** 2).sum(axis=1)
    return error + (mean**2 + deviation**2 - 2 * tnp.log(deviation) - 1).sum(axis=1) / 2


@architecture("f32[256, 12]")
def coupling_flow(w: Weights, x: Any) -> Any:
    scale = tnp.exp(tnp.tanh(dense(w, x[:, :6], 6)))
    z = tnp.concatenate([x[:, :6], x[:, 6:] * scale + dense(w, x[:, :6], 6)], axis=1)
    return -0.5 * (z * z).sum(axis=1) + tnp.log(scale).sum(axis=1)


@architecture("f32[256, 6]")
def gaussian_mixture(w: Weights, x: Any) -> Any:
    distances = (((x[:, None] - w(5, 6)) / tnp.exp(w(5, 6))) ** 2).sum(axis=2)
    return tnp.log((tnp.exp(w(5)) * tnp.exp(-distances / 2)).sum(axis=1))


@architecture("f64[40, 3]", "f64[40]")
def gaussian_process(w: Weights, x: Any, y: Any) -> Any:
    gaps = (x[:, None] - x) * w(3)
    kernel = tnp.exp(-(tnp.sqrt((gaps * gaps).sum(axis=2) + 1e-12) ** 2)) + tnp.eye(40)
    return y @ tnp.linalg.solve(kernel, y) + tnp.log(tnp.diag(tnp.linalg.cholesky(kernel))).sum()


@architecture("f32[256, 20]")
def factorization_machine(w: Weights, x: Any) -> Any:
    v = w(20, 8)
    return x @ w(20) + 0.5 * (((x @ v) ** 2).sum(axis=1) - (x**2 @ v**2).sum(axis=1))


@architecture("f32[96, 20]", "f32[96, 14]")
def two_towers(w: Weights, images: Any, texts: Any) -> Any:
    a, b = images @ w(20, 16), texts @ w(14, 16)
    a, b = (x / tnp.linalg.norm(x, axis=1, keepdims=True) for x in (a, b))
    logits = a @ b.T * tnp.exp(w())
    return tnp.diag(nn.log_softmax(logits)) + tnp.diag(nn.log_softmax(logits.T))


@architecture("f32[8, 6, 128]")
def neural_operator(w: Weights, x: Any) -> Any:
    for _ in range(2):
        x = ts.hartley.ifht(ts.hartley.fht(x, axes=2) * w(6, 128), axes=2)
    return nn.gelu(ts.hartley.fht(x, axes=2) + ts.hartley.fht(tnp.tanh(x), axes=2))


@architecture("f32[256, 2]")
def physics_informed(w: Weights, points: Any) -> Any:
    inner, outer = w(2, 16), w(16)
    slope = ts.vmap(ts.grad(lambda point: tnp.sin(30 * (point @ inner)) @ outer))(points)
    return slope[:, 0] + -slope[:, 1]


def programs(name: str) -> dict[str, ts.Program]:
    """The served model and its gradient, by file name."""
    model, inputs = ARCHITECTURES[name]
    specs, random, weights = [ts.spec(each) for each in inputs], np.random.default_rng(0), []

    def constant(*shape: int) -> Any:
        weights.append((random.integers(-99, 100, shape) / 128).astype(np.float32))
        return tnp.asarray(weights[-1])

    def loss(given: list[Any], *args: Any) -> Any:
        remaining = iter(given)
        return tnp.mean(model(lambda *_: next(remaining), *args) ** 2)

    served = ts.trace(lambda *args: model(constant, *args), *specs)
    gradient = ts.trace(ts.value_and_grad(loss), weights, *specs)
    return {f"{name}.tsr": served, f"{name}.grad.tsr": gradient}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directory", type=Path)
    parser.add_argument("names", nargs="*", metavar="ARCHITECTURE", help="default: all of them")
    options = parser.parse_args()
    if unknown := set(options.names) - ARCHITECTURES.keys():
        parser.error(f"no architecture is named {min(unknown)}: try {', '.join(ARCHITECTURES)}")
    options.directory.mkdir(parents=True, exist_ok=True)
    for name in options.names or ARCHITECTURES:
        for file, program in programs(name).items():
            (options.directory / file).write_text(str(program))


if __name__ == "__main__":
    main()
