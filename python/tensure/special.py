"""Special functions, as in `jax.scipy.special`."""

from tensure._tracing import apply
from tensure.nn import logsumexp
from tensure.numpy._arguments import Array, ArrayLike, Axes

__all__ = [
    "beta",
    "betaln",
    "digamma",
    "entr",
    "erf",
    "erfc",
    "erfinv",
    "expit",
    "factorial",
    "gamma",
    "gammaln",
    "gammasgn",
    "log_ndtr",
    "log_softmax",
    "logit",
    "logsumexp",
    "ndtr",
    "ndtri",
    "polygamma",
    "psi",
    "rel_entr",
    "softmax",
    "xlog1py",
    "xlogy",
]


def erf(x: ArrayLike) -> Array:
    return apply("erf", x)


def erfc(x: ArrayLike) -> Array:
    return apply("erfc", x)


def erfinv(x: ArrayLike) -> Array:
    return apply("erfinv", x)


def gamma(x: ArrayLike) -> Array:
    return apply("gamma", x)


def gammaln(x: ArrayLike) -> Array:
    """`log(abs(gamma(x)))`."""
    return apply("gammaln", x)


def gammasgn(x: ArrayLike) -> Array:
    return apply("gammasgn", x)


def factorial(n: ArrayLike) -> Array:
    """`gamma(n + 1)`, or 0 for a negative `n`."""
    return apply("factorial", n)


def digamma(x: ArrayLike) -> Array:
    return apply("digamma", x)


psi = digamma


def polygamma(n: ArrayLike, x: ArrayLike) -> Array:
    """Derivative `n` of `digamma`."""
    return apply("polygamma", n, x)


def beta(a: ArrayLike, b: ArrayLike) -> Array:
    return apply("beta", a, b)


def betaln(a: ArrayLike, b: ArrayLike) -> Array:
    return apply("betaln", a, b)


def expit(x: ArrayLike) -> Array:
    return apply("sigmoid", x)


def logit(p: ArrayLike) -> Array:
    return apply("logit", p)


def xlogy(x: ArrayLike, y: ArrayLike) -> Array:
    """`x * log(y)`, which is 0 where `x` is."""
    return apply("xlogy", x, y)


def xlog1py(x: ArrayLike, y: ArrayLike) -> Array:
    """`x * log1p(y)`, which is 0 where `x` is."""
    return apply("xlog1py", x, y)


def entr(x: ArrayLike) -> Array:
    """`-x * log(x)`."""
    return apply("entr", x)


def rel_entr(p: ArrayLike, q: ArrayLike) -> Array:
    """`p * log(p / q)`."""
    return apply("rel_entr", p, q)


def ndtr(x: ArrayLike) -> Array:
    """The distribution function of the standard normal."""
    return apply("ndtr", x)


def log_ndtr(x: ArrayLike) -> Array:
    return apply("log_ndtr", x)


def ndtri(p: ArrayLike) -> Array:
    """The inverse of `ndtr`."""
    return apply("ndtri", p)


def softmax(x: ArrayLike, axis: Axes = None) -> Array:
    """Over all axes by default, unlike `nn.softmax`."""
    return apply("softmax", x, axis)


def log_softmax(x: ArrayLike, axis: Axes = None) -> Array:
    """Over all axes by default, unlike `nn.log_softmax`."""
    return apply("log_softmax", x, axis)
