"""Matrix kernels: blocks and passes, operands that are read in place, and small integers."""

import numpy as np
import pytest

import tensure as ts
import tensure.numpy as tnp
from checks import agree, close, f32, f64, normal, same


def against_reference(f, *args, tolerance=1e-10):
    agree(ts.jit(f)(*args), ts.jit(f, backend="reference")(*args), tolerance)


@pytest.mark.parametrize("dtype", [f32, f64])
@pytest.mark.parametrize("sizes", [(7, 1201, 37), (301, 803, 299), (533, 64, 1030), (50, 2003, 9)])
def test_every_layout_of_a_product_of_several_blocks(sizes, dtype):
    m, k, n = sizes
    a, b = normal(m, k, dtype=dtype) / k**0.5, normal(k, n, dtype=dtype)
    want = a.astype(f64) @ b
    close(ts.jit(lambda a, b: a @ b)(a, b), want)
    close(ts.jit(lambda a, b: a.T @ b.T)(a.T.copy(), b.T.copy()), want)
    close(ts.jit(lambda a: a @ b)(a), want)
    close(ts.jit(lambda a, b: a[::-1, ::-1] @ b[::-1])(a, b), want[::-1])


@pytest.mark.parametrize("dtype", [f32, f64, np.int32, np.uint64, np.float16])
@pytest.mark.parametrize("shape", [(8, 8), (37, 53), (4, 70), (301, 258)])
def test_transposes_in_registers(shape, dtype):
    a = (np.abs(normal(*shape)) * 9).astype(dtype)
    b = a.T[::-1].copy()
    same(ts.jit(lambda a, b: a + b.T)(a, b), a + b.T)
    same(ts.jit(lambda a, b: tnp.max(a * b.T, axis=0))(a, b), np.max(a * b.T, axis=0))
    same(ts.jit(lambda a, b: tnp.pad(b, 2).T[1:-3, 3:-1] + a)(a, b), np.pad(b, 2).T[1:-3, 3:-1] + a)


CONVOLUTIONS = [
    ((2, 6, 9, 11), (10, 6, 3, 3), {"padding": 1}),
    ((3, 1, 12, 12), (9, 1, 3, 3), {}),
    ((2, 7, 13, 8), (18, 7, 1, 1), {"stride": 2}),
    ((1, 12, 9, 9), (10, 6, 3, 2), {"groups": 2, "dilation": 2, "padding": (1, 2)}),
    ((2, 9, 8, 7), (9, 1, 3, 3), {"groups": 9, "padding": 1}),
    ((2, 5, 31), (11, 5, 4), {"stride": 3, "padding": 2}),
    ((1, 5, 5, 6, 5), (6, 5, 2, 3, 3), {"padding": 1}),
    ((1, 139, 5, 4), (7, 139, 3, 3), {"padding": 1}),
]


@pytest.mark.parametrize(("image", "filters", "options"), CONVOLUTIONS)
def test_convolutions_and_their_gradients(image, filters, options):
    x, w = normal(*image), normal(*filters) / 8
    against_reference(lambda x: ts.nn.conv(x, w, **options), x)
    loss = ts.value_and_grad(lambda x, w: tnp.sum(tnp.sin(ts.nn.conv(x, w, **options))), (0, 1))
    against_reference(loss, x, w)


def test_ops_after_a_convolution_keep_their_meaning():
    def network(x, w, v):
        y = tnp.tanh(ts.nn.conv(x, w, padding=1))
        y = ts.nn.max_pool(y, 2) + ts.nn.avg_pool(y[:, ::-1], 2)
        y = tnp.concatenate([y, x[:, :4, ::2, 1::2]], axis=1)
        y = ts.nn.conv(y - tnp.mean(y, axis=(0, 2, 3), keepdims=True), v)
        return y, y.reshape(2, -1), y.reshape(2, 2, 3, -1).sum(1), tnp.cumsum(y, 1).swapaxes(0, 3)

    args = normal(2, 5, 8, 10), normal(8, 5, 3, 3), normal(6, 12, 2, 2)
    against_reference(network, *args)
    loss = ts.grad(lambda *args: sum(tnp.sum(tnp.sin(y)) for y in network(*args)), (0, 1, 2))
    against_reference(loss, *args, tolerance=1e-9)


def test_a_long_weight_gradient_is_cut_between_rows_of_the_image():
    x, dy = normal(9, 5, 37, 37), normal(9, 6, 35, 35)
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (2, 3))
    got = ts.jit(ts.grad(lambda w, x, dy: tnp.sum(ts.nn.conv(x, w) * dy)))(
        normal(6, 5, 3, 3), x, dy
    )
    close(got, np.einsum("nchwij,nohw->ocij", windows, dy), 1e-10)


def test_a_convolution_stores_no_matrix_of_windows():
    x, w = normal(4, 32, 30, 30, dtype=f32), normal(32, 32, 3, 3, dtype=f32)
    stats = ts.trace(lambda x: ts.nn.conv(x, w, padding=1), x).compile().stats
    assert stats.temporary_bytes < 3 * x.nbytes


@pytest.mark.parametrize("k", [5, 64, 901])
@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.uint16])
def test_products_of_small_integers_are_exact(dtype, k):
    rng, limits = np.random.default_rng(k), np.iinfo(dtype)
    a, b = (rng.integers(limits.min, limits.max, s, dtype, True) for s in [(13, k), (k, 35)])
    a[0], b[:, 0], a[1], b[:, 1] = limits.min, limits.min, limits.max, limits.max

    def shifted(a, b):
        return (a.astype(np.int32) - a[2, 3].astype(np.int32)) @ b.astype(np.int32)

    same(ts.jit(lambda a, b: a @ b)(a, b), a @ b)
    same(ts.jit(shifted)(a, b), shifted(a, b))


@pytest.mark.parametrize("left", [np.int8, np.uint8])
@pytest.mark.parametrize("right", [np.int8, np.uint8])
@pytest.mark.parametrize("spec", ["ik,kj->ij", "ikb,bjk->bji", "aikl,ljkc->aicj"])
def test_bytes_of_either_sign_multiply_exactly(spec, left, right):
    sizes = {"a": 2, "b": 3, "c": 2, "i": 13, "j": 37, "k": 67, "l": 2}

    def operand(axes, dtype):
        rng, limits = np.random.default_rng(len(axes)), np.iinfo(dtype)
        levels = np.array([limits.min, limits.min + 1, 1, 77, limits.max], dtype)
        return rng.choice(levels, [sizes[axis] for axis in axes])

    def product(xp, a, b):
        return xp.einsum(spec, a.astype(np.int32), b.astype(np.int32))

    a, b = map(operand, spec.partition("->")[0].split(","), [left, right])
    same(ts.jit(lambda a, b: product(tnp, a, b))(a, b), product(np, a, b))
    same(ts.jit(lambda a: product(tnp, a, tnp.asarray(b)))(a), product(np, a, b))


@pytest.mark.parametrize("dtype", [f32, f64])
@pytest.mark.parametrize("m", [2, 4, 7, 12, 17])
@pytest.mark.parametrize("k, n", [(301, 523), (1009, 300), (9, 9001)])
def test_a_few_rows_sweep_a_wide_matrix(m, k, n, dtype):
    a, b = (np.rint(2 * normal(*shape, dtype=dtype)) for shape in [(m, k), (k, n)])
    same(ts.jit(lambda a, b: a @ b)(a, b), a @ b)
    same(ts.jit(lambda a: a @ b)(a), a @ b)
