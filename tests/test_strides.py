"""Arrays that are not walked densely: records, rolls, lookups and parts of sorts."""

import numpy as np
import pytest

import tensure as ts
import tensure.numpy as tnp
from checks import agree, f32, f64, normal, same


def numbered(*shape, dtype):
    return np.random.default_rng(shape).integers(0, 100, shape).astype(dtype)


@pytest.mark.parametrize("dtype", [f32, f64, np.uint8, np.float16, np.int64])
@pytest.mark.parametrize("fields", range(2, 10))
def test_records_are_split_and_joined(fields, dtype):
    def shuffled(xp, x):
        columns = [x[:, field] for field in range(fields)]
        rotated = xp.stack([columns[i - 1] + columns[i] for i in range(fields)], axis=1)
        return x.T + x.T, rotated, x.reshape(-1)[fields - 1 :: fields], xp.max(x, axis=1)

    for count in [29, 1003]:
        x = numbered(count, fields, dtype=dtype)
        agree(ts.jit(lambda x: shuffled(tnp, x))(x), shuffled(np, x), 0)
        same(ts.jit(lambda y: y.T + y.T)(x.T.copy()), x + x)


@pytest.mark.parametrize("step", [2, 3, 4, 7])
def test_a_last_record_may_be_cut_short(step):
    for length in range(64 * step - step, 64 * step + 1):
        x = numbered(length, dtype=f32)
        got = ts.jit(lambda x: [x[start::step] + 1 for start in range(step)])(x)
        agree(got, [x[start::step] + 1 for start in range(step)], 0)


def test_writing_some_fields_keeps_the_others():
    def update(x):
        return ts.fori_loop(0, 3, lambda _, x: x.at[:, :2].add(x[:, 2:]), x)

    x = numbered(501, 3, dtype=f32)
    same(ts.jit(update)(x), x + 3 * x[:, 2:] * f32([1, 1, 0]))


@pytest.mark.parametrize("shape", [(300,), (37, 41), (9, 3, 70), (210, 330), (400, 2)])
@pytest.mark.parametrize("shift", [1, -1, 17])
def test_a_periodic_stencil_copies_nothing(shape, shift):
    def stencil(xp, u):
        return sum(xp.roll(u, shift, axis) * (axis + 2) for axis in range(u.ndim)) - u

    u = numbered(*shape, dtype=f32)
    program = ts.trace(lambda u: stencil(tnp, u), u).compile()
    same(program(u), stencil(np, u))
    assert program.stats.temporary_bytes == 0


def test_a_loop_that_rolls_its_carry_reads_the_old_values():
    def diffuse(u):
        def step(_, u):
            wrapped = tnp.concatenate([u[:, -1:], u, u[:, :1]], axis=1)
            return tnp.tanh(tnp.roll(u, (1, -2), (0, 1)) + wrapped[:, 2:] - tnp.roll(u, 1, 0))

        return tnp.sum(ts.fori_loop(0, 4, step, u) ** 2)

    f, u = ts.value_and_grad(diffuse), normal(45, 67)
    agree(ts.jit(f)(u), ts.jit(f, backend="reference")(u), 1e-10)


def test_lookups_far_out_of_range_are_clipped():
    table, limits = numbered(50, dtype=f32), np.iinfo(np.int64)
    at = np.tile([0, 49, 50, -1, 7, limits.min, limits.max, 2**32 + 3, -(2**32) + 3], 20)
    same(ts.jit(lambda t, i: tnp.take(t, i, mode="clip"))(table, at), table[np.clip(at, 0, 49)])


@pytest.mark.parametrize("dtype", [f32, f64, np.uint8])
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("part", [np.s_[:1], np.s_[:7], np.s_[-9:], np.s_[140:160], np.s_[3:250]])
def test_a_sort_that_is_read_in_part_is_right_there(part, axis, dtype):
    x = numbered(5, 301, dtype=dtype)
    x[0].sort()
    x[1] = x[0, ::-1]
    x, part = (x, np.s_[:, part]) if axis else (x.T.copy(), part)
    order, reverse = (np.argsort(y, axis, kind="stable") for y in [x, -x.astype(f64)])
    same(ts.jit(lambda x: tnp.argsort(x, axis)[part])(x), order[part])
    same(ts.jit(lambda x: tnp.argsort(x, axis, descending=True)[part])(x), reverse[part])
    same(ts.jit(lambda x: tnp.sort(x, axis)[part])(x), np.sort(x, axis)[part])
    ends = ts.jit(lambda x: (tnp.sort(x, axis)[part], tnp.sort(x, axis)[-1:, -1:]))(x)
    agree(ends, (np.sort(x, axis)[part], np.sort(x, axis)[-1:, -1:]), 0)


@pytest.mark.parametrize("channels", [2, 3, 5, 20])
def test_pixels_are_padded_as_rows_of_channels(channels):
    def edges(xp, u):
        left, right = (xp.pad(u, [(0, 0), widths, (0, 0)]) for widths in [(2, 0), (0, 2)])
        return left - 2 * right + xp.pad(u[1:], [(1, 0), (1, 1), (0, 0)])

    for shape in [(5, 37), (130, 211)]:
        u = numbered(*shape, channels, dtype=f32)
        same(ts.jit(lambda u: edges(tnp, u))(u), edges(np, u))


def test_work_on_a_transposed_array_is_stored_as_that_lies():
    def centred(xp, x):
        y = xp.transpose(x, (2, 0, 1))
        y = (y - xp.max(y, axis=1, keepdims=True)) * y
        return y, xp.sum(y, axis=2), xp.min(y, axis=(0, 2))

    x = numbered(31, 9, 70, dtype=f64)
    agree(ts.jit(lambda x: centred(tnp, x))(x), centred(np, x), 0)


@pytest.mark.parametrize("shape", [(7, 33), (203, 101), (30, 2011)])
def test_folds_along_and_across_rows(shape):
    def folds(a):
        repeated = np.broadcast_to(a[:, :1], a.shape)
        running = np.cumsum(a, axis=1), *(np.maximum.accumulate(repeated, i) for i in (0, 1))
        return a @ a[0], a[:, 0] @ a, np.convolve(a.ravel(), a[0, :9], "valid"), running

    a = numbered(*shape, dtype=f64)
    agree(ts.jit(folds)(a), folds(a), 0)
