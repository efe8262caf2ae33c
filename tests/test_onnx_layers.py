"""The larger ONNX operators match ONNX Runtime where the standard's own tests do not look."""

import numpy as np
import pytest

import tensure as ts
from checks import close, f32, finite_difference, normal
from onnx_graphs import load, matches_peer, model


def floats(*shape):
    return normal(*shape, dtype=f32)


@pytest.mark.parametrize(
    ("op", "gates", "settings"),
    [
        (
            "RNN",
            1,
            'activations = ["LeakyRelu", "Affine"],'
            " activation_alpha = [0.3, 0.5], activation_beta = [0.1]",
        ),
        ("GRU", 3, "linear_before_reset = 1"),
        ("GRU", 3, "clip = 0.5"),
        ("LSTM", 4, "clip = 0.7"),
        ("LSTM", 4, "input_forget = 1"),
    ],
)
def test_recurrent_layers_run_both_ways_over_ragged_batches(op, gates, settings):
    memory = ", h, p" * (op == "LSTM")
    text = f"""g (float[t, n, 3] x, int32[n] lengths, float[2, n, 2] h) => (float[] y, float[] z) {{
        y, z = {op}<hidden_size = 2, direction = "bidirectional", {settings}>
            (x, w, r, b, lengths, h{memory})
    }}"""
    weights = {
        "w": floats(2, 2 * gates, 3),
        "r": floats(2, 2 * gates, 2),
        "b": floats(2, 4 * gates),
    }
    proto = model(text, 14, p=floats(2, 6), **weights)
    program = matches_peer(proto, [floats(5, 3, 3), np.int32([5, 2, 1]), floats(2, 3, 2)])
    assert program.result_types == ["f32[t, 2, n, 2]", "f32[2, n, 2]"]


@pytest.mark.parametrize(
    ("opset", "node", "shape"),
    [
        (9, 'Upsample<mode = "linear">(x, twice)', "n, 4, 2*h, 2*w"),
        (10, "Resize(x, half)", "n, 4, h//2, w//2"),
        (11, 'Resize<mode = "cubic", exclude_outside = 1>(x, none, twice)', "n, 4, 2*h, 2*w"),
        (
            13,
            'Resize<nearest_mode = "floor", coordinate_transformation_mode = "asymmetric">'
            "(x, , twice)",
            "n, 4, 2*h, 2*w",
        ),
        (
            18,
            'Resize<mode = "linear", axes = [3, 2],'
            ' coordinate_transformation_mode = "align_corners">(x, , , size)',
            "n, 4, 11, 3",
        ),
        (18, 'Resize<mode = "linear", antialias = 1>(x, , half)', "n, 4, h//2, w//2"),
        (13, 'Resize<mode = "linear">(x, , odd)', None),
        (
            11,
            "ConvTranspose<group = 2, strides = [2, 3], pads = [1, 0, 0, 2],"
            " output_padding = [1, 0]>(x, k, b)",
            "n, 6, 2*h + 1, 3*w - 3",
        ),
        (
            11,
            'ConvTranspose<group = 2, strides = [2, 2], auto_pad = "SAME_LOWER">(x, k)',
            "n, 6, 2*h, 2*w",
        ),
        (18, "LpPool<kernel_shape = [2, 3], p = 3, strides = [2, 1]>(x)", None),
        (13, "LRN<size = 3>(x)", "n, 4, h, w"),
        (21, "GroupNormalization<num_groups = 2>(x, c, c)", "n, 4, h, w"),
    ],
)
def test_image_operators_take_symbolic_sizes(opset, node, shape):
    constants = {"twice": f32([1, 1, 2, 2]), "half": f32([1, 1, 0.5, 0.5]), "none": f32([])}
    constants |= {"odd": f32([1, 1, 0.7, 1.3]), "size": np.int64([3, 11]), "c": floats(4)}
    text = f"g (float[n, 4, h, w] x) => (float[] y) {{ y = {node} }}"
    proto = model(text, opset, k=floats(4, 3, 3, 2), b=floats(6), **constants)
    program = matches_peer(proto, [floats(2, 4, 10, 8)], [floats(1, 4, 4, 6)])
    assert shape is None or program.result_types == [f"f32[{shape}]"]


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize(("mode", "aligns"), [("linear", 0), ("linear", 1), ("nearest", 0)])
def test_a_grid_may_reach_far_outside_its_image(mode, aligns, padding):
    text = f"""g (float[n, 2, 4, 5] x, float[n, 3, 6, 2] grid) => (float[] y) {{
        y = GridSample<mode = "{mode}", padding_mode = "{padding}", align_corners = {aligns}>
            (x, grid)
    }}"""
    matches_peer(model(text, 20), [floats(2, 2, 4, 5), 2 * floats(2, 3, 6, 2)])


@pytest.mark.parametrize(
    "nodes",
    [
        "y = LogSoftmax<axis = 1>(x)",
        'y = GridSample<mode = "cubic">(x, x)',
        "y = GridSample(x, x)",
        "y = ConvTranspose<strides = [2, 1]>(x, x)",
        "y = Attention<is_causal = 1>(x, x, x)",
        "y = DFT(x)",
        "y = LogCumSumExp<axis = 2>(x)",
    ],
)
def test_gradients_match_finite_differences(nodes):
    program = load(f"g (double[2, 2, 3, 2] x) => (double[] y) {{ {nodes} }}", 29)

    def loss(x):
        return np.sin(program(x)[0]).sum()

    x = normal(2, 2, 3, 2)
    close(ts.grad(loss)(x), finite_difference(loss, x))


def test_attention_extends_a_cache_that_starts_empty():
    text = """g (float[n, s, 8] q, float[n, s, 4] k, float[n, 2, past, 2] cache)
        => (float[] y, float[] keys, float[] values) {
        y, keys, values = Attention<is_causal = 1, q_num_heads = 4, kv_num_heads = 2>
            (q, k, k, , cache, cache)
    }"""
    program, q, k = load(text, 23), floats(2, 5, 8), floats(2, 5, 4)
    assert program.result_types[1] == "f32[n, 2, past + s, 2]"
    whole, _, _ = program(q, k, floats(2, 2, 0, 2))
    first, cache, _ = program(q[:, :3], k[:, :3], floats(2, 2, 0, 2))
    close(np.concatenate([first, program(q[:, 3:], k[:, 3:], cache)[0]], 1), whole)
