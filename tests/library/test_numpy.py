"""tensure.numpy against NumPy: values, dtypes, shapes, symbolic sizes and gradients."""

import numpy as np
import pytest

import tensure as ts
import tensure.numpy as tnp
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

DIFFERENTIABLE = table("""
    (m + v) * u[:, None] - s / n
    [m**2, m**3, m**4, m**7, p**-1, p**-2, p**0.5, p**-0.5, m**0, m**1, p**1.7, p**n, 2**m]
    [m % n, m % 0.3, 2.0 % p, np.fmod(m, p), np.float_power(p, m), np.modf(3 * m)[0]]
    [np.maximum(m, n), np.minimum(m, 0), np.fmax(m, n), np.fmin(m, v), abs(m), np.fabs(m), +m]
    [np.clip(m, -0.5, 0.5), np.clip(m, None, v), np.clip(m, min=0), m.clip(-1)]
    [np.arctan2(m, n), np.hypot(m, v), np.copysign(m, n), np.logaddexp(m, n), np.logaddexp2(m, 1)]
    [np.sqrt(p), np.cbrt(m), np.square(m), np.reciprocal(p), np.exp(m), np.exp2(m), np.expm1(m)]
    [np.log(p), np.log2(p), np.log10(p), np.log1p(p), np.sin(m), np.cos(m), np.tan(p)]
    [np.arcsin(p), np.arccos(p), np.arctan(m), np.sinh(m), np.cosh(m), np.tanh(m)]
    [np.arcsinh(m), np.arccosh(1 + p), np.arctanh(p), np.deg2rad(m), np.degrees(m), np.ldexp(m, j)]
    [np.sinc(m), np.sinc(m / 20), np.sinc(m * 0), np.real(m), np.conj(m), np.nan_to_num(m)]
    [np.where(b, m, v), np.where(m, 1, n)]
    [np.select([b, m > 0], [m, n], 7), np.choose(j, [m, v, s])]
    [np.sum(t), np.sum(t, 1), np.sum(t, (0, -1), keepdims=True), np.sum(t, ()), np.sum(s)]
    [np.sum(m, 0, where=b, initial=2), np.prod(t, -1), np.prod(m, where=b), np.sum(empty, 0)]
    [np.max(t), np.amin(t, 1, keepdims=True), np.max(m, 1, initial=0, where=b), np.ptp(t, 0)]
    [np.mean(t), np.mean(t, (0, 2)), np.mean(m, where=b), np.var(t), np.var(t, 1, ddof=1)]
    [np.std(t, -1, keepdims=True), np.std(m, correction=1), np.var(m, where=b, ddof=1)]
    [np.average(m), np.average(m, 1, p[0]), np.average(t, (2, 1), p.T), np.average(m, weights=p)]
    [np.average(m, 0, p, returned=True), np.average(m, 0, returned=True, keepdims=True)]
    [np.median(m), np.median(t, 1), np.median(t, (0, 2), keepdims=True), np.percentile(m, 30)]
    [np.quantile(t, [0, 0.3, 1], 2), np.quantile(m, p, keepdims=True), np.quantile(v, s)]
    [np.quantile(m, 0.4, 1, method="lower"), np.quantile(m, 0.4, method="higher")]
    [np.quantile(m, 0.4, 1, method="nearest"), np.quantile(m, 0.4, method="midpoint")]
    [np.cov(m), np.cov(v), np.cov(v, w, bias=True), np.cov(m, rowvar=False, ddof=0)]
    [np.corrcoef(m), np.corrcoef(v, w), np.bincount(j[0], v, minlength=3)]
    [np.cumsum(t), np.cumsum(t, 1), np.cumprod(m, -1), np.cumsum(s), np.cumsum(empty, 0)]
    [np.cumulative_sum(m, axis=1, include_initial=True)]
    [np.cumulative_prod(v, include_initial=True)]
    [np.sort(t), np.sort(t, 0), np.sort(m, None), np.sort(long), np.partition(v, (0, 1, 2))]
    [np.reshape(t, (4, -1)), t.reshape(-1), np.ravel(t, "F"), np.reshape(t, (6, 4), order="F")]
    [np.transpose(t), np.permute_dims(t, (1, -1, 0)), t.mT, np.swapaxes(t, 0, -1)]
    [np.moveaxis(t, 0, -1), np.moveaxis(t, (0, 1), (2, 0)), np.expand_dims(m, (0, -1, 2))]
    [np.squeeze(t[:1, :, :1]), np.squeeze(t[:1, :1], 1), np.broadcast_to(u[:, None], (2, 3, 4))]
    [np.broadcast_arrays(u[:, None], v, s), np.atleast_1d(s, v), np.atleast_2d(v)]
    [np.atleast_3d(s), np.atleast_3d(v), np.atleast_3d(m), np.atleast_3d(t)]
    [np.concatenate([m, n]), np.concat([m, n, m], axis=-1), np.concatenate([m, v], None)]
    [np.concatenate([m, empty]), np.stack([m, n], 1), np.stack([s, 2 * s]), np.append(v, s)]
    [np.hstack([v, s]), np.hstack([m, n]), np.vstack([m, v]), np.dstack([m, n]), np.dstack([v, w])]
    [np.column_stack([u, m]), np.block([[m, n], [v, w]]), np.block([s, v]), np.append(m, n, 0)]
    [np.split(m, 2, 1), np.split(v, [1, 3, 9]), np.array_split(t, 3, -1), np.split(v, 1)]
    [np.hsplit(v, 2), np.vsplit(m, 3), np.dsplit(t, [1]), np.array_split(u, 5)]
    [np.flip(t), np.flip(t, (0, 2)), np.fliplr(m)]
    [np.flipud(m), np.rot90(m), np.rot90(t, -1, (2, 0))]
    [np.roll(m, 1), np.roll(m, -1, 0), np.roll(m, (1, 9), (0, 1))]
    [np.roll(m, k, 1), np.roll(empty, 1)]
    [np.tile(v, 2), np.tile(m, (2, 1, 3)), np.tile(t, 0), np.repeat(m, 2), np.repeat(m, 3, 0)]
    [np.repeat(m, [2, 0, 1], 0), np.resize(m, (5, 5)), np.resize(v, 2)]
    [np.pad(m, 1), np.pad(m, (0, 2), constant_values=(1, 2)), np.pad(m, ((1, 0), (0, 2)))]
    [np.pad(m, 2, constant_values=((1, 2), (3, 4)))]
    [np.pad(v, 1, constant_values=s), np.pad(empty, 1)]
    [np.pad(m, (1, 2), "edge"), np.pad(m, 2, "wrap")]
    [np.pad(m, 2, "reflect"), np.pad(m, 3, "symmetric")]
    [np.pad(m, 9, "wrap"), np.pad(m, (7, 9), "reflect"), np.pad(m, 9, "symmetric")]
    [np.pad(v[:1], 2, "reflect"), np.pad(m, 1, "mean")]
    [np.pad(v, 2, "maximum"), np.pad(v, 1, "minimum")]
    np.pad(m, (2, 3), "linear_ramp", end_values=(1, -1))
    [np.take(m, i), np.take(m, j, 1), np.take(t, 1, -1), np.take(v, i * 5, mode="wrap")]
    [np.take(v, i * 5, mode="clip"), np.take_along_axis(m, j, 0), np.take_along_axis(m, i, None)]
    [np.take_along_axis(t, j[None, :, :2], -1), np.take_along_axis(m[:1], j, 1)]
    [np.diag(v), np.diag(v, 2), np.diag(v, -1), np.diag(m), np.diag(m, -1), np.diagflat(m)]
    [np.diagonal(t, 1, 2, 1), np.diagonal(m, 9), np.trace(m), np.trace(t, -1, 1, 2)]
    [np.tril(m), np.triu(t, 1), np.tril(v, -1), np.vander(v), np.vander(u, 5, True)]
    [np.meshgrid(u, v), np.meshgrid(u, v, w, indexing="ij"), np.meshgrid(u, v, sparse=True)]
    [np.linspace(s, 2, 5), np.linspace(u, 1, 4, False, axis=1), np.linspace(0, s, 3, retstep=True)]
    [np.linspace(s, 2, 1), np.logspace(s, 2, 4, base=2), np.logspace(s, 2, 3, base=u * u)]
    [np.geomspace(s, 9, 4), np.geomspace(-s, -9, 3)]
    [m @ v, u @ m, v @ w, m @ n.T, t @ q, t @ qs, t @ v, u @ t, t[:, None] @ qs, m[None] @ qs]
    [np.dot(m, v), np.dot(t, qs), np.dot(s, m), np.inner(m, t), np.vdot(m, n), np.outer(m, u)]
    [np.tensordot(t, m), np.tensordot(m, q, 1)]
    [np.tensordot(t, m, ([2], [1])), np.tensordot(u, v, 0)]
    [np.vecdot(t, v), np.vecdot(m, n, axis=0), np.matvec(t, v), np.vecmat(u, t), np.kron(m, u)]
    [np.einsum("ij,kj", m, n), np.einsum("ji", m), np.einsum("ii", q), np.einsum("bii->ib", qs)]
    [np.einsum("...j,j", t, v), np.einsum("i...,i...->...", m, u), np.einsum("ij->", m)]
    [np.einsum("bij,jk,bkl->lb", t, q, qs)]
    [np.einsum("i, j, k -> kji", u, v, w), np.einsum(",", s, s)]
    [np.einsum("ij,ij->i", m[:, :1], n)]
    [np.einsum("Bb,Ab", m, q), np.einsum("iji,j", qs[:, :, :2], v)]
    [np.einsum(m, [0, 1], v, [1]), np.einsum(t, [..., 30], v, [30], [30, ...])]
    [np.piecewise(m, [b, m > 0], [np.sin, 2, np.exp]), np.piecewise(v, [v > 0], [abs])]
    [np.apply_along_axis(np.cumsum, 1, t), np.apply_along_axis(np.diag, 0, m), np.frexp(m)[0]]
    [np.diff(m), np.diff(t, 2, 1), np.diff(v, 9), np.diff(m, prepend=0, append=n), np.ediff1d(m)]
    [np.gradient(m), np.gradient(v, 0.5), np.gradient(m, grid, axis=1), np.gradient(m, 2, grid)]
    [np.gradient(m, edge_order=2), np.gradient(v, grid, edge_order=2), np.unwrap(4 * m)]
    [np.trapezoid(m), np.trapezoid(m, grid), np.trapezoid(m, n, axis=0), np.trapezoid(v, dx=s)]
    [np.interp(m, grid, v), np.interp(3 * m, grid, v, s, 9), np.interp(m, grid, v, period=4)]
    [np.interp(m, np.sort(long), long), np.interp(s, grid[:1], v[:1])]
    [np.convolve(v, u), np.convolve(u, v, "same"), np.convolve(long, v, "same"), np.convolve(v, s)]
    [np.convolve(u, long, "valid"), np.convolve(v, long, "same"), np.correlate(v, u)]
    [np.correlate(u, v, "full"), np.correlate(v, long, "same"), np.correlate(long, v, "same")]
""")

# These need a fixed size along some axis.
UNROLLED = table("""
    [np.unstack(m), np.unstack(t, axis=-1), np.polyval(u, m), np.polyval([1, 2], v), np.stack(m)]
    [np.cross(u, m.T), np.cross(m, n, axis=0), np.concatenate(t)]
    [np.delete(m, 1), np.delete(m, [0, -1], 1), np.delete(v, slice(0, 4, 2))]
    [np.insert(v, 1, s), np.insert(m, 4, u, 1), np.insert(m, [2, 0, 2], n, 0), np.insert(v, [1], u)]
""")

STEPS = table("""
    [m // n, m // 0.1, j // 2, -j // 2, -j % 3, divmod(m, n), j / 2, j**2, 2**j, j**j, b + b, b * b]
    [np.floor(m), np.ceil(m), np.trunc(m), np.rint(m), np.round(m, 2), np.round(50 * j, -2)]
    [np.floor(j), np.round(j), np.sign(m), np.signbit(m), np.heaviside(j - 1, s), np.modf(m)[1]]
    [m < n, m <= v, m == n, j != 1, j > 0.5, 1 >= j, ~b, b & (m > 0), b ^ True, j << 2, j >> j]
    [np.logical_and(m, j), np.logical_or(b, j), np.logical_xor(b, m), np.logical_not(j)]
    [np.isnan(holes), np.isinf(1 / j), np.isfinite(holes), np.isposinf(1 / j), np.isneginf(-1 / j)]
    [np.isclose(m, m + 1e-9), np.isclose(holes, holes, equal_nan=True), np.allclose(m, n)]
    [np.array_equal(m, m), np.array_equal(m, v), np.array_equal(holes, holes, True), np.imag(m)]
    [np.nan_to_num(holes / j), np.nan_to_num(holes / j, nan=1, posinf=2), np.fmax(holes, m)]
    [np.gcd(6 * j, -4 * i), np.lcm(6 * j, -4), np.gcd(j + 1134903170, 1836311903)]
    [np.frexp(h), np.frexp(holes / j), np.frexp(m * 1e-310), np.array_equal(m, m[:2])]
    [np.nextafter(m, n), np.nextafter(h * 0, -1), np.nextafter(holes, holes)]
    [np.sum(j), np.sum(b, 0), np.prod(j, 1), np.mean(j), np.var(b), np.sum(h, dtype=np.float64)]
    [np.mean(h), np.std(h, 0), np.median(h), np.median(j), np.quantile(h, 0.3), np.average(j)]
    [np.any(b), np.all(m, 0), np.any(empty), np.all(empty, 0), np.count_nonzero(j, 1), np.max(b)]
    [np.argmax(t), np.argmin(t, 1), np.argmax(j, 0, keepdims=True), np.argmax(m, keepdims=True)]
    [np.argmax(holes, 1), np.argmin(holes), np.argmax(b)]
    [np.nanargmax(holes, 0), np.nanargmin(holes)]
    [np.nansum(holes, 1), np.nanprod(holes), np.nanmax(holes, 1), np.nanmin(holes, 0)]
    [np.nanmean(holes, 1), np.nanvar(holes), np.nanstd(holes, 1, ddof=1), np.nancumsum(holes)]
    [np.nancumprod(holes, 1), np.nanmedian(holes, 1)]
    [np.median(holes, 0), np.nanpercentile(holes, 20)]
    [np.sort(holes), np.argsort(holes, stable=True)]
    [np.argsort(j, 0, stable=True), np.lexsort((v, i % 2))]
    [np.searchsorted(grid, m), np.searchsorted(grid, grid, "right"), np.searchsorted(grid, holes)]
    [np.searchsorted(np.sort(long), long), np.searchsorted(np.sort(long), 9 * m, "right")]
    [np.digitize(m, grid), np.digitize(grid, grid[::-1], True)]
    [np.isin(j, i[:2]), np.isin(long[:4], long)]
    [np.histogram(long), np.histogram(m, grid, density=True)]
    [np.histogram(m, 3, (-1, 1), weights=n)]
    [np.bincount(j.ravel(), minlength=5), np.unravel_index(j * 5, (3, 4))]
    np.ravel_multi_index((j, j[0]), (3, 5))
    [np.cumsum(j), np.cumsum(b), np.diff(b), j @ j.T, b @ b.T, np.einsum("ij->i", j), np.trace(j)]
    [np.zeros_like(h), np.ones_like(j, float), np.full_like(j, 2.7), np.zeros_like(m, shape=2)]
    [np.astype(3 * m, np.int8), h.astype(float)]
    [np.concatenate([h, j]), np.stack([h, h], dtype=float)]
    [h * 2.5, h + j, j + 1, b + 1, b * 0.5, h * s]
    [np.where(b, 1, 2.0), np.where(b, h, 0), np.exp(j)]
    [np.shape(t)[0] * h, np.ndim(t) * j, np.size(t) + h]
    [np.clip(j, -(2**40), 1), np.clip(j, 0.5, 1)]
""")

CREATED = table("""
    [np.zeros(3), np.ones((2, 0), int), np.full((2, 2), 3), np.full(4, v), np.full((), True)]
    [np.arange(5), np.arange(2, 9, 3), np.arange(5, 0, -2)]
    [np.arange(3, 1), np.arange(4, dtype="f4")]
    [np.arange(0, 1, 0.1), np.arange(1.0, 2, 0.3, dtype="f4"), np.linspace(-3, 9, 6, dtype=int)]
    [np.eye(3), np.eye(2, 4, 1, int), np.identity(2), np.tri(3, 2, -1), np.indices((2, 3))]
    [np.array([s, 1, 2]), np.array([[s, s], [1, 2]], "f4")]
    [np.asarray([v, w]), np.array(s, ndmin=2)]
    [np.asarray([1, 2]), np.asarray([[1, 2.0]]), np.asarray([True]), np.asarray([]), np.asarray(3)]
    [np.hanning(5), np.hamming(4), np.blackman(6)]
    [np.bartlett(5), np.hanning(1), np.linspace(0, 1, 0)]
    [np.zeros(m.shape), np.arange(m.shape[1]), np.eye(m.shape[0]), np.linspace(0, 1, m.size)]
    [m[np.ix_(i, i)], q[np.triu_indices(4, 1)], np.copy(m), np.ascontiguousarray(m.T)]
""")

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.mark.parametrize("expression", DIFFERENTIABLE + UNROLLED + STEPS + CREATED)
def test_compiled_and_eager_results_are_numpys(expression):
    want = value_of(expression, np=np)
    agrees_compiled(*function_of(expression, np=tnp), want)
    agree(value_of(expression, np=tnp), want)


@pytest.mark.parametrize("expression", DIFFERENTIABLE + UNROLLED + STEPS)
def test_numpys_own_functions_accept_traced_values(expression):
    function, args = function_of(expression, np=np)
    agree(ts.jit(function, backend="reference")(*args), value_of(expression, np=np))


@pytest.mark.parametrize("expression", DIFFERENTIABLE + STEPS + CREATED)
def test_sizes_may_be_symbolic(expression):
    agrees_symbolically(*function_of(expression, np=tnp), value_of(expression, np=np))


@pytest.mark.parametrize("expression", DIFFERENTIABLE + UNROLLED)
def test_gradients_match_finite_differences(expression):
    slopes_agree(*function_of(expression, np=tnp))


@pytest.mark.parametrize(
    "code, expression, words",
    [
        ("SHAPE_MISMATCH", "m + u", "add(f64[3, 4], f64[3]): sizes 3 and 4 must be equal"),
        ("SHAPE_MISMATCH", "m @ n", "as many columns"),
        ("SHAPE_MISMATCH", "m @ s", "use `*`"),
        ("SHAPE_MISMATCH", "m.reshape(5, -1)", "12 elements"),
        ("SHAPE_MISMATCH", "np.concatenate([m, q[:, :2]])", "sizes 2 and 4"),
        ("SHAPE_MISMATCH", "np.stack([m, v])", "one shape"),
        ("SHAPE_MISMATCH", "np.max(empty, 0)", "initial"),
        ("SHAPE_MISMATCH", "np.argmax(empty)", "must not be empty"),
        ("SHAPE_MISMATCH", "np.split(u, 2)", "equal sections"),
        ("SHAPE_MISMATCH", "np.pad(m, -1)", "negative"),
        ("SHAPE_MISMATCH", "np.zeros(-1)", "negative"),
        ("SHAPE_MISMATCH", "np.einsum('ij,j', m, u)", "sizes 3 and 4"),
        ("SHAPE_MISMATCH", "np.einsum('i', m)", "does not name the axes"),
        ("INVALID_ARGUMENT", "np.einsum('ij->k', m)", "`k`"),
        ("INVALID_ARGUMENT", "np.einsum('i1', m)", "`1`"),
        ("INVALID_ARGUMENT", "np.sum(m, 2)", "axis 2 is out of range"),
        ("INVALID_ARGUMENT", "np.sum(m, (0, -2))", "repeated"),
        ("INVALID_ARGUMENT", "np.pad(m, 1, 'mirror')", "reflect"),
        ("INVALID_ARGUMENT", "j**-1", "negative power"),
        ("INVALID_ARGUMENT", "np.quantile(m, 2 * s)", "from 0 to 1"),
        ("DTYPE", "m & m", "not defined on f64"),
        ("DTYPE", "b - b", "logical"),
        ("DTYPE", "j + 2**40", "does not fit in i32"),
        ("DTYPE", "i * 2**70", "does not fit in i64"),
        ("DTYPE", "np.asarray([300], 'i1')", "does not fit in i8"),
        ("DTYPE", "np.zeros(2, 'shoe')", "not a dtype"),
        ("NOT_SPECIALIZABLE", "np.zeros(k)", "static_argnums"),
        ("NOT_SPECIALIZABLE", "np.nonzero(m)", "tnp.take"),
        ("NOT_SPECIALIZABLE", "np.where(b)", "tnp.take"),
        ("NOT_SPECIALIZABLE", "np.bincount(i)", "minlength"),
        ("INDEX_OUT_OF_RANGE", "np.bincount(j[0], minlength=2)", "minlength"),
        ("INDEX_OUT_OF_RANGE", "np.choose(i, [v, w, s])", "index -1"),
        ("LIMIT", "np.broadcast_to(s, (10**9, 10**9))", "limit"),
    ],
)
def test_mistakes_are_named_and_located(code, expression, words):
    function, args = function_of(expression, np=tnp)
    with fails(code) as caught:
        ts.jit(function)(*args)
    assert caught.value.file == "<expression>"
    assert words in str(caught.value)


@pytest.mark.parametrize("expression", ["m // n", "np.round(m, 1)", "np.modf(m)[1]"])
def test_step_functions_refuse_a_gradient(expression):
    with fails("NOT_DIFFERENTIABLE"):
        slopes_agree(*function_of(expression, np=tnp))


def test_small_constant_powers_are_products():
    program = ts.trace(lambda x: [x**2, x**3, x**-1, x**0.5, x**-0.5, x**12], np.ones(3))
    assert "pow" not in str(program)
    assert "pow" in str(ts.trace(lambda x: x**1.7, np.ones(3)))


def test_smooth_functions_have_no_kink_at_a_tie_or_a_zero():
    agree(ts.hessian(lambda x: tnp.logaddexp(x, 0.0))(0.0), 0.25)
    agree(ts.hessian(tnp.sinc)(0.0), -(np.pi**2) / 3)
    agree(ts.grad(lambda x: x % 2.0)(4.0), 1.0)
    agree(ts.grad(lambda x: tnp.interp(x, [0, 1], [0, 3]))(1.0), 3.0)


def test_skipped_nans_do_not_reach_the_gradient():
    gradient = ts.grad(lambda x: tnp.nanvar(x) + tnp.nanmax(x))(np.array([1, np.nan, 3]))
    agree(gradient, np.array([-1.0, 0, 2]))


def test_descending_sorts_and_top_k_keep_ties_in_order():
    x = np.array([1, 3, np.nan, 3, 0])
    agree(tnp.argsort(x, descending=True), np.array([2, 1, 3, 0, 4]))
    agree(tnp.top_k(x[[0, 1, 3, 4]], 3), (np.array([3.0, 3, 1]), np.array([1, 2, 0])))


def test_python_integers_refuse_a_negative_power_instead_of_giving_zero():
    tenth = ts.jit(lambda k: 10**k)
    assert tenth(2) == 100
    with fails("INVALID_ARGUMENT", "power -1"):
        tenth(-1)


@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.reshape(x, np.array([2, 6]), order="F"),
        lambda x: np.tensordot(x, x, np.array([0, 0])),
        lambda x: np.piecewise(x, np.stack([x < -1, x > 1]), [-1, np.square]),
    ],
)
def test_an_array_may_stand_for_a_sequence(f):
    x = np.arange(-6.0, 6).reshape(3, 4)
    agree(ts.jit(f)(x), f(x))


def test_size_counts_along_any_axes():
    assert [tnp.size(np.ones((2, 3, 4)), axis) for axis in (None, -1, (0, 2))] == [24, 4, 8]
