"""Imported operators at the corners where a rounding, a clamp or a count decides the answer."""

import ml_dtypes
import numpy as np
import pytest

import tensure as ts
from checks import close, f32, f64, finite_difference, inf, nan, normal, same
from onnx_graphs import load, matches_peer, model


def ints(*values):
    return np.array(values, np.int64)


@pytest.mark.parametrize("shape", ["1, 1, 4, 6", "n, 1, h, w"])
@pytest.mark.parametrize("counts_padding", [0, 1])
def test_a_mean_never_counts_what_overhangs_the_padding(shape, counts_padding):
    text = f"""g (float[{shape}] x) => (float[] y) {{
        y = AveragePool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1],
            ceil_mode = 1, count_include_pad = {counts_padding}>(x)
    }}"""
    matches_peer(model(text, 19), [normal(1, 1, 4, 6, dtype=f32)])


@pytest.mark.parametrize("start", ["Identity(before)", "Sub(three, size)", "Sub(size, nine)"])
def test_a_backward_slice_from_before_an_axis_starts_at_its_first_element(start):
    text = f"""g (float[n] x, float[m] other) => (float[] y) {{
        size = Shape(other)
        start = {start}
        y = Slice(x, start, end, axes, step)
    }}"""
    constants = {"before": ints(-4), "three": ints(3), "nine": ints(9), "end": ints(-(2**63))}
    proto = model(text, 13, axes=ints(0), step=ints(-1), **constants)
    sizes = [(n, m) for n in (1, 3, 4, 6) for m in (1, 7, 12)]
    matches_peer(proto, *([np.arange(n, dtype=f32), np.zeros(m, f32)] for n, m in sizes))


@pytest.mark.parametrize("scale", [1 / 3, 0.1, 0.7, 1.2])
@pytest.mark.parametrize(
    "settings", ["", '<coordinate_transformation_mode = "asymmetric", nearest_mode = "floor">']
)
def test_the_nearest_element_is_found_in_the_precision_of_the_scale(settings, scale):
    text = f"g (float[1, n] x) => (float[] y) {{ y = Resize{settings}(x, , scales) }}"
    matches_peer(model(text, 13, scales=f32([1, scale])), [np.arange(30, dtype=f32)[None]])


def test_a_cast_to_int4_saturates_like_any_other():
    program = load("g (float[n] x) => (int4[n] y) { y = Cast<to = 22>(x) }", 21)
    (y,) = program(f32([-inf, -9, -8, -2.5, 7, 8, 100, nan]))
    assert y.dtype == ml_dtypes.int4
    same(y.astype(int), [-8, -8, -8, -2, 7, 7, 7, 0])


def test_a_narrow_softmax_rounds_once():
    x = (5 * normal(8, 50)).astype(np.float16)
    (y,) = load("g (float16[n, m] x) => (float16[n, m] y) { y = Softmax(x) }")(x)
    powers = np.exp(x.astype(f64))
    np.testing.assert_allclose(y, powers / powers.sum(1, keepdims=True), rtol=6e-4, atol=2**-24)


def log_total(top, total):
    text = f"""g (double[n, n] x) => (double[] y) {{
        top = ReduceMax<{top}>(x)
        shifted = Sub(x, top)
        powers = Exp(shifted)
        total = ReduceSum<{total}>(powers)
        y = Log(total)
    }}"""
    return load(text, 11)


@pytest.mark.parametrize("keepdims", [0, 1])
def test_a_log_sum_exp_that_is_spelled_out_keeps_its_small_terms(keepdims):
    program = log_total("axes = [1]", f"axes = [1], keepdims = {keepdims}")
    (y,) = program(f64([[5, -45, -inf], [2, 2, -inf], [inf, 0, 0]]))
    assert y.shape == (3, 1)[: 1 + keepdims]
    np.testing.assert_allclose(y.ravel(), [np.exp(-50), np.log(2), nan], rtol=1e-12)

    def loss(x):
        return np.sin(program(x)[0]).sum()

    close(ts.grad(loss)(normal(3, 3)), finite_difference(loss, normal(3, 3)))


def test_a_sum_that_is_shifted_by_another_maximum_may_be_tiny():
    (y,) = log_total("axes = [0]", "axes = [1], keepdims = 0")(f64([[0, 0], [-80, -80]]))
    close(y, np.log(2) - f64([0, 80]), 1e-12)
