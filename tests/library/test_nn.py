"""Activations, convolution and pooling against their definitions."""

import itertools
import math

import numpy as np
import pytest
import scipy.special

import tensure as ts
from library.expressions import (
    agree,
    agrees_compiled,
    agrees_symbolically,
    function_of,
    slopes_agree,
    value_of,
)
from tensure import nn

DEFINITIONS = {
    "nn.relu(m)": "np.maximum(m, 0)",
    "nn.relu6(9 * m)": "np.clip(9 * m, 0, 6)",
    "nn.leaky_relu(m, s)": "np.where(m > 0, m, s * m)",
    "nn.elu(m)": "np.where(m > 0, m, np.expm1(m))",
    "nn.sigmoid(m)": "sp.expit(m)",
    "nn.log_sigmoid(900 * m)": "sp.log_expit(900 * m)",
    "nn.silu(m)": "m * sp.expit(m)",
    "nn.gelu(m)": "m / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (m + 0.044715 * m**3)))",
    "nn.gelu(m, approximate=False)": "m * sp.ndtr(m)",
    "nn.softplus(900 * m)": "np.logaddexp(900 * m, 0)",
    "nn.softmax(t)": "sp.softmax(t, -1)",
    "nn.softmax(t, None)": "sp.softmax(t)",
    "nn.softmax(m, None, where=b)": "sp.softmax(np.where(b, m, -np.inf))",
    "nn.log_softmax(t, (0, 1))": "sp.log_softmax(t, (0, 1))",
    "nn.logsumexp(900 * t)": "sp.logsumexp(900 * t)",
    "nn.logsumexp(t, 1, p, True)": "sp.logsumexp(t, 1, p, True)",
    "nn.logsumexp(m, 1, n, return_sign=True)": "sp.logsumexp(m, 1, n, return_sign=True)",
    "nn.one_hot(i, 3) * s": "(i[:, None] == np.arange(3)) * s",
    "nn.one_hot(j, 2, axis=0) * s": "np.stack([j == 0, j == 1]) * s",
    "nn.layer_norm(t, (3, 4))": "(t - t.mean((1, 2), keepdims=True)) / np.sqrt(t.var((1, 2), keepdims=True) + 1e-5)",  # noqa: E501
    "nn.layer_norm(u, 3, u, u, 0.1)": "(u - u.mean()) / np.sqrt(u.var() + 0.1) * u + u",
}


@pytest.mark.parametrize("expression", DEFINITIONS)
def test_activations_follow_their_definitions(expression):
    function, args = function_of(expression, nn=nn)
    want = value_of(DEFINITIONS[expression], np=np, sp=scipy.special)
    agrees_compiled(function, args, want)
    agrees_symbolically(function, args, want)
    slopes_agree(function, args)


def test_relu_keeps_nan_and_has_no_slope_at_zero():
    agree(nn.relu(np.float32([np.nan, -np.inf, 2])), np.float32([np.nan, 0, 2]))
    agree(nn.relu(np.int8([-3, 3])), np.int8([0, 3]))
    assert ts.grad(nn.relu)(0.0) == 0 and ts.grad(nn.softplus)(0.0) == 0.5


def test_infinite_masks_make_no_nan():
    x = np.array([[0, -np.inf, 0], [-np.inf] * 3])
    agree(nn.softmax(x), np.array([[0.5, 0, 0.5], [0, 0, 0]]))
    agree(nn.log_softmax(x), x - math.log(2))
    agree(nn.logsumexp(x, 1), np.array([math.log(2), -np.inf]))
    agree(nn.logsumexp(np.array([np.inf, 0])), np.inf)
    agree(ts.grad(lambda x: nn.logsumexp(x, 1).sum())(x), nn.softmax(x))
    agree(ts.grad(lambda x: nn.softmax(x)[:, 0].sum())(x), np.array([[1, 0, -1], [0, 0, 0]]) / 4)


def taps(sizes, kernel, stride, before, dilation):
    """For each output position, the taps and the input positions that they read."""
    for out in np.ndindex(*sizes):
        origin = np.multiply(out, stride) - before
        yield out, [(tap, origin + np.multiply(tap, dilation)) for tap in np.ndindex(*kernel)]


def inside(position, shape, margin=0):
    return all(position >= -margin) and all(position < np.add(shape, margin))


@pytest.mark.parametrize(
    "size, kernel, stride, padding, dilation, groups",
    [
        ((7,), (3,), 1, 0, 1, 1),
        ((8,), (2,), 3, 2, 2, 2),
        ((5, 6), (3, 2), (2, 1), (1, 0), 1, 1),
        ((5, 6), (2, 3), 1, "same", (1, 2), 4),
        ((3, 5, 3), (2, 2, 2), 1, "valid", 1, 2),
    ],
)
def test_conv_is_a_grouped_cross_correlation(size, kernel, stride, padding, dilation, groups):
    normal = np.random.default_rng(0).standard_normal
    x, weight, bias = normal((2, 4, *size)), normal((8, 4 // groups, *kernel)), normal(8)
    reach = (np.array(kernel) - 1) * dilation
    total = reach if padding == "same" else 2 * np.array(0 if padding == "valid" else padding)
    sizes = (size + total - reach - 1) // stride + 1
    want = np.zeros((2, 8, *sizes))
    for (out, reads), o in itertools.product(
        taps(sizes, kernel, stride, total // 2, dilation), range(8)
    ):
        channels = np.split(x, groups, 1)[o * groups // 8]
        terms = (channels[..., *at] @ weight[o, :, *tap] for tap, at in reads if inside(at, size))
        want[:, o, *out] = bias[o] + sum(terms)

    def conv(*args):
        return nn.conv(*args, stride, padding, dilation, groups)

    agrees_compiled(conv, (x, weight, bias), want)
    agrees_symbolically(conv, (x, weight, bias), want)
    agree(conv(x[0], weight, bias), want[0])
    slopes_agree(conv, (x, weight, bias))


@pytest.mark.parametrize(
    "size, kernel, stride, padding, ceil_mode, sizes",
    [
        ((7,), (2,), 2, 0, False, (3,)),
        ((7,), (2,), 2, 0, True, (4,)),
        ((5,), (2,), 2, 1, True, (3,)),
        ((6, 7), (3, 3), (2, 3), 1, True, (4, 3)),
        ((4, 3, 4), (2, 2, 3), 1, (1, 0, 1), False, (5, 2, 4)),
    ],
)
def test_pools_fold_their_windows(size, kernel, stride, padding, ceil_mode, sizes):
    x = np.random.default_rng(0).standard_normal((2, 3, *size))
    want = [np.zeros((2, 3, *sizes), dtype) for dtype in (float, int, float, float)]
    for out, reads in taps(sizes, kernel, stride, padding, 1):
        places = [at for _, at in reads if inside(at, size)]
        window = np.stack([x[..., *at] for at in places])
        padded = sum(inside(at, size, np.array(padding)) for _, at in reads)
        winner = np.ravel_multi_index(np.transpose(places), size)[window.argmax(0)]
        folds = window.max(0), winner, window.sum(0) / padded, window.mean(0)
        for result, fold in zip(want, folds, strict=True):
            result[..., *out] = fold

    def pools(x):
        maxima = nn.max_pool(x, kernel, stride, padding, 1, ceil_mode, return_indices=True)
        means = (nn.avg_pool(x, kernel, stride, padding, ceil_mode, counts) for counts in (1, 0))
        return [*maxima, *means]

    agrees_compiled(pools, [x], want)
    agrees_symbolically(pools, [x], want)
    slopes_agree(pools, [x])


@pytest.mark.parametrize(
    "expression, words",
    [
        ("nn.conv(t, qs)", "3 channels"),
        ("nn.conv(m, m)", "spatial axes"),
        ("nn.conv(t, t, stride=0)", "`stride`"),
        ("nn.conv(t[..., :2], t)", "must fit"),
        ("nn.max_pool(t, 2, padding=2)", "half the kernel"),
        ("nn.layer_norm(m, 3)", "sizes 4 and 3"),
    ],
)
def test_layers_refuse_arguments_that_do_not_fit(expression, words):
    with pytest.raises(ts.Error, match=words):
        value_of(expression, nn=nn)
