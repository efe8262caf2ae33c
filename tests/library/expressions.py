"""Runs a table of expressions both through a peer library and through Tensure."""

import numpy as np

import tensure as ts

BACKENDS = ["native", "reference"]
_rng = np.random.default_rng(0)
_normal = _rng.standard_normal

# The arrays that an expression may name. Each one that it names becomes an argument.
ARRAYS = {
    "s": np.array(0.7),
    "u": _normal(3),
    "v": _normal(4),
    "w": _normal(4),
    "long": _normal(300),
    "m": _normal((3, 4)),
    "n": _normal((3, 4)),
    "t": _normal((2, 3, 4)),
    "q": _normal((4, 4)) + 3 * np.eye(4),
    "qs": _normal((2, 4, 4)) + 3 * np.eye(4),
    "p": _rng.uniform(0.05, 0.95, (3, 4)),
    "h": _normal((3, 4)).astype(np.float32),
    "grid": np.array([-1.5, -0.2, 0.4, 2.0]),
    "holes": np.array([[1.0, np.nan, -3, 2], [np.nan] * 4, [5, 4, np.nan, np.nan]]),
    "empty": np.zeros((0, 4)),
    "k": np.array(1),
    "i": np.array([2, 0, -1, 1]),
    "j": np.array([[1, 0, 2, 2], [0, 0, 1, 2], [2, 1, 1, 0]], np.int32),
    "b": _normal((3, 4)) > 0,
}


def table(text):
    return [line.strip() for line in text.splitlines() if line.strip()]


def function_of(expression, **namespace):
    """The expression as a function, and its arguments."""
    code = compile(expression, "<expression>", "eval")
    names = [name for name in code.co_names if name in ARRAYS and name not in namespace]

    def function(*args):
        return eval(code, {**namespace, **dict(zip(names, args, strict=True))})

    return function, [ARRAYS[name] for name in names]


def value_of(expression, **namespace):
    function, args = function_of(expression, **namespace)
    with np.errstate(all="ignore"):
        return function(*args)


def agree(got, want, tolerance=None):
    """The same structure, shapes and dtypes, and values equal up to rounding."""
    if isinstance(want, tuple | list):
        assert isinstance(got, tuple | list)
        for pair in zip(got, want, strict=True):
            agree(*pair, tolerance)
        return
    got, want = np.asarray(got), np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    if want.dtype.kind == "f":
        tolerance = tolerance or 200 * np.finfo(want.dtype).eps
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)
    else:
        np.testing.assert_array_equal(got, want)


def agrees_compiled(function, args, want, tolerance=None):
    for backend in BACKENDS:
        agree(ts.jit(function, backend=backend)(*args), want, tolerance)


def agrees_symbolically(function, args, want, tolerance=None):
    """Traces with a symbol for each size, which is required to have that size."""
    sizes = {size for x in args for size in x.shape if size > 1}

    def spec(x):
        dtype = "bool" if x.dtype == bool else f"{x.dtype.kind}{8 * x.itemsize}"
        dims = (f"n{size}" if size in sizes else str(size) for size in x.shape)
        return ts.spec(f"{dtype}[{', '.join(dims)}]")

    requires = [f"n{size} == {size}" for size in sizes]
    program = ts.trace(function, *map(spec, args), requires=requires)
    agree(program(*args), want, tolerance)


def slopes_agree(function, args, step=1e-6, tolerance=1e-5):
    """Holds both modes to a central difference along a random direction."""
    rng = np.random.default_rng(1)
    active = [position for position, x in enumerate(args) if x.dtype == np.float64]

    def total(*floats):
        given = dict(zip(active, floats, strict=True))
        results = ts.tree.leaves(function(*(given.get(i, x) for i, x in enumerate(constants))))
        weights = (np.random.default_rng(2).standard_normal(y.shape) for y in results)
        return sum((y * weight).sum() for y, weight in zip(results, weights, strict=True)) + 0.0

    @ts.jit
    def slopes(args, directions):
        constants[:] = args
        floats = tuple(args[position] for position in active)
        ahead, behind = (
            total(*(x + sign * step * dx for x, dx in zip(floats, directions, strict=True)))
            for sign in (1, -1)
        )
        gradients = ts.grad(total, argnums=tuple(range(len(floats))))(*floats)
        reverse = sum((g * dx).sum() for g, dx in zip(gradients, directions, strict=True))
        return (ahead - behind) / (2 * step), ts.jvp(total, floats, directions)[1], reverse

    constants = []
    directions = tuple(rng.standard_normal(args[position].shape) for position in active)
    difference, *exact = slopes(args, directions)
    assert np.isfinite(difference)
    np.testing.assert_allclose(exact, difference, rtol=tolerance, atol=tolerance)
