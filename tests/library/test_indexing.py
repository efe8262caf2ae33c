"""Reading and updating through NumPy's indices, on seeded random ones too."""

import numpy as np
import pytest

import tensure as ts
from checks import fails
from library.expressions import (
    agree,
    agrees_compiled,
    agrees_symbolically,
    function_of,
    slopes_agree,
    table,
    value_of,
)

READS = table("""
    [t[0], t[-1, 1], t[1, 2, 3], t[..., 1], t[None, :, None], t[()], t[...], s[None]]
    [v[1:], v[:-1], v[1:-1], v[::2], v[::-1], v[-2::-2], v[9:], v[-9:9], v[3:1], v[2:0:-1]]
    [t[k], t[:, k], t[k, ..., -k], t[k, 1:, ::-1], v[i], v[j], m[i, i], m[j, 1], m[[0, 2]], v[[]]]
    [t[:, i], t[:, j, i], t[0, :, i], t[k, :, j], t[:, i, 1:3], t[[0, 1], None, [1, 2]], t[..., j]]
    [m[np.array([True, False, True])], t[:, np.eye(3, 4, dtype=bool)], v[j.astype(np.uint8)]]
""")


@pytest.mark.parametrize("expression", READS)
def test_reads_are_numpys(expression):
    (function, args), want = function_of(expression, np=np), value_of(expression, np=np)
    agrees_compiled(function, args, want)
    agrees_symbolically(function, args, want)
    slopes_agree(function, args)


def random_index(rng, shape):
    def item(size):
        def bound():
            return None if rng.random() < 0.4 else int(rng.integers(-size - 2, size + 3))

        kind = rng.integers(6)
        if kind == 0:
            return int(rng.integers(-size, size))
        if kind in (1, 2):
            return rng.integers(-size, size, [(), (2,), (3, 1), (1, 2)][rng.integers(4)])
        return slice(None) if kind == 3 else slice(bound(), bound(), rng.choice([1, 2, -1, -3]))

    items = [item(size) for size in shape]
    start, stop = sorted(rng.integers(len(shape) + 1, size=2))
    items[start:stop] = [...] if rng.random() < 0.4 else items[start:stop]
    for _ in range(rng.integers(3)):
        items.insert(rng.integers(len(items) + 1), None)
    return tuple(items)


@pytest.mark.parametrize("seed", range(150))
def test_random_indices_read_and_update_as_numpys(seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal([(5,), (3, 4), (2, 3, 4), (5, 4, 3, 6)][seed % 4])
    index = random_index(rng, x.shape)
    values = rng.standard_normal(x[index].shape)
    want = [x[index], x.copy(), x.copy(), x.copy()]
    want[1][index] = values
    np.add.at(want[2], index, values)
    np.maximum.at(want[3], index, 0.5)

    def function(x, values, arrays):
        at = tuple(arrays.get(position, item) for position, item in enumerate(index))
        return [x[at], x.at[at].set(values), x.at[at].add(values), x.at[at].max(0.5)]

    arrays = {position: item for position, item in enumerate(index) if type(item) is np.ndarray}
    agrees_compiled(function, (x, values, arrays if seed % 3 else {}), want)


@pytest.mark.parametrize(
    "expression",
    table("""
        [m.at[1].set(v), m.at[:, ::-2].add(s), m.at[1:, 1:3].multiply(s), long.at[5:8].set(u)]
        [m.at[j, 0].add(n), m.at[k].min(v), m.at[i[:2], k].max(s), m.at[i[:2]].multiply(v)]
        [m.at[b].set(s), t.at[:, b].add(s), m.at[b[:, 0]].set(v), t.at[..., b[0]].max(s)]
    """),
)
def test_updates_differentiate_and_take_symbolic_sizes(expression):
    function, args = function_of(expression)
    slopes_agree(function, args)
    agrees_symbolically(function, args, ts.jit(function)(*args))


def test_a_traced_mask_takes_a_value_that_is_the_same_for_each_element():
    def function(x):
        y = x + 0
        y[y < 0] = 0
        y[y[:, 0] > 1] = [1, 2]
        return y

    x = np.array([[-1.0, 3], [4, -5], [0.5, 0.5]])
    agrees_compiled(function, [x], function(x))


@pytest.mark.parametrize(
    "code, expression, words",
    [
        ("INDEX_OUT_OF_RANGE", "m[3]", "index 3 is out of range for axis 0 of size 3"),
        ("INDEX_OUT_OF_RANGE", "m[:, [0, -5]]", "index -5 is out of range for axis 1 of size 4"),
        ("INDEX_OUT_OF_RANGE", "m[:, 2 * i]", "index 4 is out of range for axis 1 of size 4"),
        ("INDEX_OUT_OF_RANGE", "m.at[i - 3].set(0)", "index -4 is out of range for axis 0"),
        ("INDEX_OUT_OF_RANGE", "m[i.astype('u8')]", "out of range"),
        ("INDEX_OUT_OF_RANGE", "empty[k]", "size 0"),
        ("INDEX_OUT_OF_RANGE", "v[0, 0]", "too many"),
        ("INDEX_OUT_OF_RANGE", "v[..., ...]", "one ellipsis"),
        ("DTYPE", "v[s]", "must be an integer"),
        ("INVALID_ARGUMENT", "v[::0]", "step"),
        ("SHAPE_MISMATCH", "m[i, j[:, 0]]", "must be equal"),
        ("SHAPE_MISMATCH", "m.at[0].set(u)", "must be equal"),
        ("NOT_SPECIALIZABLE", "m[b]", "tnp.take"),
        ("NOT_SPECIALIZABLE", "v[k : k + 2]", "arange"),
    ],
)
def test_bad_indices_are_named(code, expression, words):
    function, args = function_of(expression)
    with fails(code) as caught:
        ts.jit(function)(*args)
    assert words in str(caught.value)


def test_a_stencil_holds_for_every_size_and_clamps_as_numpy_does():
    def stencil(x):
        return x[2:] - 2 * x[1:-1] + x[:-2], x[:3], x[-2::-2]

    program = ts.trace(stencil, ts.spec("f64[n]"), strict=True)
    for size in range(1, 7):
        agree(program(np.arange(size) ** 2.0), stencil(np.arange(size) ** 2.0))


def test_requirements_and_halves_keep_the_types_of_slices_plain():
    def parts(x, y):
        half = x.shape[0] // 2
        return x[2:], x[:4], x[-3:], x[:half], x[half:], x[: y.shape[0]]

    program = ts.trace(parts, ts.spec("f32[n]"), ts.spec("f32[m]"), requires=["n >= 4", "m < n"])
    sizes = ["n - 2", "4", "3", "n//2", "n - n//2", "m"]
    assert program.result_types == [f"f32[{size}]" for size in sizes]
