"""Every op on every dtype, and every cast, against NumPy and ml_dtypes."""

import itertools
import operator

import ml_dtypes
import numpy as np
import pytest
import scipy.special

import tensure as ts
import tensure.numpy as tnp
from checks import fails
from library.expressions import BACKENDS, agree

NARROW = [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]
FLOATS = [np.dtype(dtype) for dtype in ["f8", "f4", "f2", *NARROW]]
INTEGERS = [np.dtype(x) for x in ["i8", "i4", "i2", "i1", ml_dtypes.int4, "u8", "u4", "u2", "u1"]]
DTYPES = [*FLOATS, *INTEGERS, np.dtype(bool)]

pytestmark = [
    pytest.mark.parametrize("backend", BACKENDS),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]


def each(dtypes):
    return pytest.mark.parametrize("dtype", dtypes, ids=str)


def samples(dtype):
    if dtype in FLOATS:
        info = ml_dtypes.finfo(dtype)
        sizes = [
            0,
            float(info.smallest_subnormal),
            0.3,
            0.5,
            1,
            1.5,
            2.5,
            3,
            7,
            100,
            float(info.max),
            np.inf,
        ]
        return np.array([*sizes, *(-np.array(sizes)), np.nan]).astype(dtype)
    least, greatest = (
        (0, 1) if dtype.kind == "b" else (ml_dtypes.iinfo(dtype).min, ml_dtypes.iinfo(dtype).max)
    )
    values = [least, least + 1, -7, -2, -1, 0, 1, 2, 3, 5, 31, 64, greatest - 1, greatest]
    return np.array([x for x in values if least <= x <= greatest], object).astype(dtype)


def widened(x):
    """The same values in a dtype that NumPy itself computes in."""
    if x.dtype in FLOATS:
        return x if x.itemsize >= 4 else x.astype(np.float32)
    return x.astype(np.int8) if x.dtype == ml_dtypes.int4 else x


def same(got, want, name, ulps=0):
    assert (got.dtype, got.shape) == (want.dtype, want.shape), name
    if ulps and want.dtype in FLOATS:
        info = ml_dtypes.finfo(want.dtype)
        ulps = ulps if want.itemsize >= 4 else 1
        slack = {"rtol": ulps * float(info.eps), "atol": ulps * float(info.smallest_subnormal)}
        np.testing.assert_allclose(got.astype(float), want.astype(float), **slack, err_msg=name)
        return
    got, want = widened(got), widened(want)
    np.testing.assert_array_equal(got, want, err_msg=name)
    if want.dtype in FLOATS and name not in SIGN_OF_ZERO_IS_OPEN:
        np.testing.assert_array_equal(
            np.signbit(got) & (want == 0), np.signbit(want) & (want == 0), name
        )


SIGN_OF_ZERO_IS_OPEN = {"maximum", "minimum", "fmax", "fmin", "sign", "relu", "max", "min", "sort"}
EXACT = """add subtract multiply divide floor_divide remainder fmod maximum minimum fmax fmin equal
    not_equal less less_equal greater greater_equal logical_and logical_or logical_xor logical_not
    negative abs sign square floor ceil trunc rint sqrt isnan isinf isfinite signbit copysign
    bitwise_and bitwise_or bitwise_xor invert left_shift right_shift""".split()  # noqa: SIM905
ROUNDED = """exp exp2 expm1 log log2 log10 log1p cbrt sin cos tan asin acos atan sinh cosh tanh
    asinh acosh atanh atan2 hypot power""".split()  # noqa: SIM905


def by_numpy(name, *args):
    """NumPy's result on widened operands, rounded back once; `None` if it has no such op."""
    dtype, wide = args[0].dtype, [widened(x) for x in args]
    try:
        result = getattr(np, name)(*wide)
    except TypeError:
        return None
    if result.dtype in FLOATS:
        # NumPy's own float32 functions are off by a few ulp themselves.
        if name in ROUNDED:
            result = getattr(np, name)(*(x.astype(float) for x in args)).astype(result.dtype)
        return result.astype(dtype) if dtype in FLOATS else result
    return result.astype(dtype) if result.dtype == wide[0].dtype else result


@each(DTYPES)
def test_elementwise_ops(dtype, backend):
    x, y = (grid.ravel() for grid in np.meshgrid(samples(dtype), samples(dtype)))

    def operands(name, x, y):
        if name == "power" and dtype not in FLOATS:
            y = y & np.ones((), dtype) if dtype.kind == "b" else y % np.array(7).astype(dtype)
        return (x, y)[: getattr(np, name).nin]

    wants = {name: by_numpy(name, *operands(name, x, y)) for name in EXACT + ROUNDED}
    admitted = [name for name, want in wants.items() if want is not None]

    def ops(x, y):
        return {name: getattr(tnp, name)(*operands(name, x, y)) for name in admitted}

    for name, got in ts.jit(ops, backend=backend, math="exact")(x, y).items():
        same(got, wants[name], name, ulps=4 * (name in ROUNDED))
    for name in wants.keys() - admitted:
        with fails("DTYPE", "not defined"):
            getattr(tnp, name)(*operands(name, x, y))


@each(FLOATS)
def test_activations_round_once(dtype, backend):
    x = np.linspace(-3, 5, 41).astype(dtype)
    wide, expit = x.astype(float), scipy.special.expit
    wants = {
        "relu": np.maximum(wide, 0),
        "sigmoid": expit(wide),
        "silu": wide * expit(wide),
        "gelu": wide * expit(np.sqrt(8 / np.pi) * (wide + 0.044715 * wide**3)),
        "softplus": np.logaddexp(wide, 0),
        "softmax": scipy.special.softmax(wide),
    }
    gots = ts.jit(lambda x: {name: getattr(ts.nn, name)(x) for name in wants}, backend=backend)(x)
    for name, got in gots.items():
        same(got, wants[name].astype(dtype), name, ulps=16)


@each(DTYPES)
def test_reductions_products_and_layout(dtype, backend):
    # Few and small terms, so that every order of summation is exact.
    x = np.random.default_rng(0).choice([-2, -1, 0, 1, 1, 2], (3, 21))
    x = (abs(x) if dtype.kind == "u" else x).astype(dtype)
    folds = ["sum", "prod", "max", "min", "argmax", "argmin", "any", "all", "mean"]

    def ops(xp, x):
        results = {
            (name, str(axis), keep): getattr(xp, name)(x, axis=axis, keepdims=keep)
            for name, axis, keep in itertools.product(folds, [None, 0, 1], [False, True])
        }
        others = {
            "matmul": x @ x.T,
            "cumsum": xp.cumsum(x, 1),
            "sort": xp.sort(x),
            "layout": xp.pad(xp.concatenate([x.T[::-2], x.reshape(21, 3)]), 1),
            "gather": xp.where(x[0] > 0, x[[2, 0]], x[1]),
        }
        return results | {(name, "", False): result for name, result in others.items()}

    gots = ts.jit(lambda x: ops(tnp, x), backend=backend)(x)
    for key, want in ops(np, widened(x)).items():
        name, want = key[0], np.asarray(want)
        keeps_dtype = dtype in FLOATS or (dtype == ml_dtypes.int4 and name != "mean")
        if keeps_dtype and name not in ("argmax", "argmin", "any", "all"):
            want = want.astype(dtype)
        same(gots[key], want, name, ulps=1)


@each(FLOATS[2:])
def test_narrow_floats_accumulate_in_float32(dtype, backend):
    x = np.full(4096, 1 / 64).astype(dtype)
    gots = ts.jit(
        lambda x: [x.sum(), x @ tnp.ones_like(x), 4096 * x.mean().astype(float)], backend=backend
    )(x)
    assert [float(got) for got in gots] == [64, 64, 64]


@each(DTYPES)
def test_extremes_start_from_the_dtypes_own_identity(dtype, backend):
    values = samples(dtype)
    least, greatest = np.sort(values[values == values])[[0, -1]]
    for value, fold in [(least, tnp.max), (greatest, tnp.min)]:
        assert ts.jit(fold, backend=backend)(np.full(19, value)) == value


def cast_by_numpy(x, dtype):
    """Floats saturate on the way to an integer, and NaN gives 0."""
    if x.dtype in FLOATS and dtype in INTEGERS:
        info, wide = (
            ml_dtypes.iinfo(dtype),
            np.nan_to_num(
                x.astype(np.longdouble if x.itemsize == 8 else "f4").astype(np.longdouble)
            ),
        )
        return (
            np.clip(wide, info.min, info.max)
            .astype(widened(np.zeros((), dtype)).dtype)
            .astype(dtype)
        )
    if dtype in NARROW:
        return widened(x).astype(np.float32).astype(dtype)
    return widened(x).astype(np.int8 if dtype == ml_dtypes.int4 else dtype).astype(dtype)


@each(DTYPES)
def test_casts_from_every_bit_pattern(dtype, backend):
    if dtype.itemsize <= 2:
        count = {"bool": 2, "int4": 16}.get(dtype.name, 256**dtype.itemsize)
        x = np.arange(count).astype(f"u{dtype.itemsize}").view(dtype)
    else:
        patterns = np.frombuffer(np.random.default_rng(0).bytes(4096), dtype)
        x = np.concatenate([patterns, samples(dtype), (np.arange(-999, 999) * 0.37).astype(dtype)])
    gots = ts.jit(lambda x: [x.astype(to) for to in DTYPES], backend=backend)(x)
    for got, to in zip(gots, DTYPES, strict=True):
        same(got, cast_by_numpy(x, to), f"to {to}")


def test_float64_rounds_to_float16_once(backend):
    x = np.array(
        [1 + 2.0**-11 + 2.0**-40, -(1 + 3 * 2.0**-11 - 2.0**-40), 2.0**-25 + 2.0**-70, -0.0]
    )
    same(ts.jit(lambda x: x.astype(np.float16), backend=backend)(x), x.astype(np.float16), "cast")
    constant = ts.jit(lambda y: y + float(x[0]), backend=backend)(np.float16(0))
    assert constant == x[0].astype(np.float16)


def test_promotion_of_every_pair(backend):
    arrays = [np.ones(1, dtype) for dtype in DTYPES]
    table = ts.jit(lambda xs: [[tnp.maximum(x, y) for y in xs] for x in xs], backend=backend)(
        arrays
    )
    assert [[z.dtype for z in row] for row in table] == [
        [np.result_type(a, b) for b in DTYPES] for a in DTYPES
    ]


@each(DTYPES)
def test_python_numbers_are_weak(dtype, backend):
    def products(x, flag, count, rate):
        return [x * True, x * flag, x * 2, x * (count + 1), x * 0.5, x * tnp.sqrt(rate / 4)]

    gots = ts.jit(products, backend=backend)(np.ones(2, dtype), True, 1, 1.0)
    whole, real = (
        np.dtype(int) if dtype.kind == "b" else dtype,
        dtype if dtype in FLOATS else np.dtype(float),
    )
    assert [got.dtype for got in gots] == [dtype, dtype, whole, whole, real, real]
    assert [float(got[0]) for got in gots] == [1, 1, 2, 2, 0.5, 0.5]


def test_a_python_integer_must_fit_when_the_program_runs(backend):
    add = ts.jit(operator.add, backend=backend)
    agree(add(np.uint8([1]), 255), np.uint8([0]))
    for number in (256, -1):
        with pytest.raises(ts.Error, match=f"{number} does not fit in u8"):
            add(np.uint8([1]), number)


def test_integers_compare_by_their_exact_values(backend):
    def comparisons(small, big, signed, number):
        return [
            small < 300,
            small == number,
            number > small,
            big > signed,
            big == signed,
            big != -1,
        ]

    args = np.uint8([44, 255]), np.uint64([2**64 - 1, 2**53 + 1]), np.int64([-1, 2**53]), 300
    agree(ts.jit(comparisons, backend=backend)(*args), comparisons(*args))
