"""Functions of each element, or of each pair of elements after broadcasting."""

from typing import Any, Protocol

import numpy as np

from tensure._tracing import apply, fail, view
from tensure.numpy._arguments import Array, ArrayLike, is_traced, named, settled


class _Unary(Protocol):
    def __call__(self, x: ArrayLike, /, **options: Any) -> Array: ...


class _Binary(Protocol):
    def __call__(self, x1: ArrayLike, x2: ArrayLike, /, **options: Any) -> Array: ...


# Options such as `out=` go by way of NumPy's own ufunc, which hands them to the traced value.
def _unary(name: str) -> _Unary:
    def function(x: ArrayLike, /, **options: Any) -> Array:
        return getattr(np, name)(x, **options) if options else apply(name, x)

    return named(name, function)


def _binary(name: str) -> _Binary:
    def function(x1: ArrayLike, x2: ArrayLike, /, **options: Any) -> Array:
        return getattr(np, name)(x1, x2, **options) if options else apply(name, x1, x2)

    return named(name, function)


abs = absolute = _unary("abs")
fabs = _unary("fabs")
negative = _unary("negative")
positive = _unary("positive")
sign = _unary("sign")
signbit = _unary("signbit")
square = _unary("square")
reciprocal = _unary("reciprocal")
sqrt = _unary("sqrt")
cbrt = _unary("cbrt")
exp = _unary("exp")
exp2 = _unary("exp2")
expm1 = _unary("expm1")
log = _unary("log")
log2 = _unary("log2")
log10 = _unary("log10")
log1p = _unary("log1p")
sin = _unary("sin")
cos = _unary("cos")
tan = _unary("tan")
asin = arcsin = _unary("asin")
acos = arccos = _unary("acos")
atan = arctan = _unary("atan")
sinh = _unary("sinh")
cosh = _unary("cosh")
tanh = _unary("tanh")
asinh = arcsinh = _unary("asinh")
acosh = arccosh = _unary("acosh")
atanh = arctanh = _unary("atanh")
floor = _unary("floor")
ceil = _unary("ceil")
trunc = fix = _unary("trunc")
rint = _unary("rint")
deg2rad = radians = _unary("deg2rad")
rad2deg = degrees = _unary("rad2deg")
isnan = _unary("isnan")
isinf = _unary("isinf")
isfinite = _unary("isfinite")
logical_not = _unary("logical_not")
invert = bitwise_invert = bitwise_not = _unary("invert")
modf = _unary("modf")
frexp = _unary("frexp")

add = _binary("add")
subtract = _binary("subtract")
multiply = _binary("multiply")
divide = true_divide = _binary("divide")
floor_divide = _binary("floor_divide")
remainder = mod = _binary("remainder")
divmod = _binary("divmod")
fmod = _binary("fmod")
power = pow = _binary("power")
float_power = _binary("float_power")
maximum = _binary("maximum")
minimum = _binary("minimum")
fmax = _binary("fmax")
fmin = _binary("fmin")
atan2 = arctan2 = _binary("atan2")
hypot = _binary("hypot")
copysign = _binary("copysign")
nextafter = _binary("nextafter")
heaviside = _binary("heaviside")
ldexp = _binary("ldexp")
gcd = _binary("gcd")
lcm = _binary("lcm")
logaddexp = _binary("logaddexp")
logaddexp2 = _binary("logaddexp2")
equal = _binary("equal")
not_equal = _binary("not_equal")
less = _binary("less")
less_equal = _binary("less_equal")
greater = _binary("greater")
greater_equal = _binary("greater_equal")
logical_and = _binary("logical_and")
logical_or = _binary("logical_or")
logical_xor = _binary("logical_xor")
bitwise_and = _binary("bitwise_and")
bitwise_or = _binary("bitwise_or")
bitwise_xor = _binary("bitwise_xor")
left_shift = bitwise_left_shift = _binary("left_shift")
right_shift = bitwise_right_shift = _binary("right_shift")
matmul = _binary("matmul")
matvec = _binary("matvec")
vecmat = _binary("vecmat")


def where(condition: ArrayLike, x: ArrayLike = None, y: ArrayLike = None, /) -> Array:
    """`x` where `condition` holds, else `y`. The side that is not chosen gets no gradient."""
    if x is not None or y is not None:
        return apply("where", condition, x, y)
    if is_traced(condition := settled(condition)):
        message = "the shape of where(condition) depends on the values of the condition"
        raise fail("NOT_SPECIALIZABLE", message, "use where(condition, x, y), or tnp.take")
    return np.where(condition)


def clip(
    a: ArrayLike,
    a_min: ArrayLike = None,
    a_max: ArrayLike = None,
    *,
    min: ArrayLike = None,
    max: ArrayLike = None,
) -> Array:
    return apply("clip", a, min if a_min is None else a_min, max if a_max is None else a_max)


def round(a: ArrayLike, decimals: int = 0) -> Array:
    return apply("round", a, decimals)


around = round


def sinc(x: ArrayLike) -> Array:
    return apply("sinc", x)


def isposinf(x: ArrayLike) -> Array:
    return apply("isposinf", x)


def isneginf(x: ArrayLike) -> Array:
    return apply("isneginf", x)


def nan_to_num(
    x: ArrayLike, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Array:
    return apply("nan_to_num", x, nan, posinf, neginf)


def isclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-5,
    atol: ArrayLike = 1e-8,
    equal_nan: bool = False,
) -> Array:
    return apply("isclose", a, b, rtol, atol, equal_nan)


@view
def real(val: ArrayLike) -> Array:
    return apply("copy", val)


def imag(val: ArrayLike) -> Array:
    return apply("full_like", val, 0)


def conj(x: ArrayLike, /) -> Array:
    return apply("copy", x)


conjugate = conj
