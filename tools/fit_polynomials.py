"""Fits the polynomials of the vector math and writes them as Rust.

    python tools/fit_polynomials.py > crates/lower/src/scalar/math/coefficients.rs && cargo fmt

Each fit minimises the greatest relative error that it causes in the function that it serves.
Coefficients are rounded one at a time, lowest first, and the rest refitted to make up for it.
Needs mpmath, NumPy and SciPy.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from mpmath import mp  # type: ignore[import-untyped]
from scipy.optimize import linprog  # type: ignore[import-untyped]

mp.dps = 70
POINTS = 400
DIGAMMA_ZERO = mp.findroot(mp.digamma, 1.5)

Real = Any  # An mpmath number.
Sample = tuple[Real, Real]


@dataclass(frozen=True)
class Form:
    """What a polynomial is to equal, and where.

    `sample` maps a point of the interval to the wanted value, and to the relative change in the
    final result for a unit change in that value. The variable is the point less `centre`.
    """

    sample: Callable[[Real], Sample]
    interval: tuple[float, float]
    terms: int
    centre: float = 0.0


def minimax(basis: Any, target: Any) -> Any:
    """The combination of the columns of `basis` that is nearest `target` in the maximum norm."""
    q, r = np.linalg.qr(basis)
    ones = np.ones((len(target), 1))
    solution = linprog(
        c=[0.0] * q.shape[1] + [1.0],
        A_ub=np.block([[q, -ones], [-q, -ones]]),
        b_ub=np.concatenate([target, -target]),
        bounds=(None, None),
    )
    return np.linalg.solve(r, solution.x[:-1])


def chebyshev(low: Real, high: Real, terms: int) -> Any:
    """Row `i` holds the monomial coefficients of the `i`th Chebyshev polynomial of an interval."""
    rows = np.full((terms + 1, terms + 1), mp.mpf(0))
    rows[0, 0] = mp.mpf(1)
    for i in range(terms):
        product = (2 * np.roll(rows[i], 1) - rows[i] * (low + high)) / (high - low)
        rows[i + 1] = 2 * product - rows[i - 1] if i else product
    return rows


def fit(form: Form, dtype: Any) -> tuple[list[Any], float]:
    """The coefficients, lowest first, and their error in units of half the dtype's epsilon."""
    low, high = (mp.mpf(end) - form.centre for end in form.interval)
    nodes = np.array([mp.cospi((i + mp.mpf(0.5)) / POINTS) for i in range(POINTS)])
    xs = (nodes * (high - low) + (high + low)) / 2
    wanted, weights = np.array([form.sample(x + form.centre) for x in xs]).T
    monomials = chebyshev(low, high, form.terms)
    values = np.polynomial.chebyshev.chebvander(nodes.astype(float), form.terms)
    coefficients = np.full(form.terms, mp.mpf(0))

    def residual() -> Any:
        return ((wanted - np.polyval(coefficients[::-1], xs)) * weights).astype(float)

    for fixed in range(form.terms):
        free = form.terms - fixed
        basis = values[:, :free] * (weights * xs**fixed).astype(float)[:, None]
        # The solver works in doubles, so the first fit is refined against exact residuals.
        for _ in range(1 if fixed else 4):
            error = residual()
            scale = np.abs(error).max()
            step = minimax(basis, error / scale) * scale
            coefficients[fixed:] += step @ monomials[:free, :free]
        coefficients[fixed] = mp.mpf(float(dtype(float(coefficients[fixed]))))
    units = np.abs(residual()).max() / (float(np.finfo(dtype).eps) / 2)
    return [dtype(float(c)) for c in coefficients], units


def tail(function: Callable[[Real], Real], head: Callable[[Real], Real], power: int) -> Any:
    """The sampler for `function(x) = head(x) + x^power P(x)`."""
    return lambda x: ((function(x) - head(x)) / x**power, abs(x**power / function(x)))


def in_square(sample: Callable[[Real], Sample]) -> Callable[[Real], Sample]:
    """The same sampler, for a polynomial in the square of the argument."""
    return lambda z: sample(mp.sqrt(z))


def odd(function: Callable[[Real], Real]) -> Callable[[Real], Sample]:
    return in_square(tail(function, lambda x: x, 3))


def even(function: Callable[[Real], Real], at_zero: int = 1) -> Callable[[Real], Sample]:
    return in_square(tail(function, lambda x: at_zero, 2))


def log_ratio(s: Real) -> Real:
    return 2 * mp.atanh(s)


def erf_root(x: Real) -> Sample:
    root = mp.root(mp.erfc(x), 8)
    return 8 * (1 - root) / x - 1, x * root**7 / mp.erf(x)


def erfc_factor(v: Real) -> Sample:
    x = 2 * v / (1 - v)
    factor = mp.erfc(x) * (1 + 2 * x) * mp.exp(x * x)
    return (factor - 1) / v, v / factor


def erfinv_slope(w: Real) -> Sample:
    x = mp.sqrt(-mp.expm1(-w))
    ratio = mp.erfinv(x) / x
    return (ratio - mp.sqrt(mp.pi) / 2) / w, w / ratio


def lgamma_quotient(x: Real) -> Sample:
    quotient = mp.loggamma(x) / ((x - 1) * (x - 2))
    return quotient, 1 / quotient


def stirling_rest(v: Real) -> Sample:
    x = 1 / v
    return mp.loggamma(x) - (x - 0.5) * (mp.log(x) - 1), 1 / mp.loggamma(x)


def digamma_quotient(x: Real) -> Sample:
    quotient = mp.digamma(x) / (x - DIGAMMA_ZERO)
    return quotient, 1 / quotient


def digamma_rest(v: Real) -> Sample:
    return (mp.digamma(1 / v) + mp.log(v)) / v, v / mp.digamma(1 / v)


def forms(
    sample: Callable[[Real], Sample],
    interval: tuple[float, float],
    terms: tuple[int, int],
    centre: float = 0.0,
) -> tuple[Form, Form]:
    """One form for both widths."""
    return Form(sample, interval, terms[0], centre), Form(sample, interval, terms[1], centre)


# Reduced arguments, with room for a quotient that rounded the other way.
HALF_LN_2 = 0.347
EIGHTH_TURN = 0.8
MANTISSA = (-0.25, 0.5)
RATIO_SQUARED = (0.0, 0.04)

LOG_BY_SERIES = tail(mp.log1p, lambda f: f, 2)
LOG_BY_RATIO = Form(in_square(tail(log_ratio, lambda s: 2 * s, 3)), RATIO_SQUARED, 7)

POLYNOMIALS: dict[str, tuple[str, tuple[Form, Form]]] = {
    "EXP": (
        "exp r = 1 + r P(r)",
        forms(tail(mp.exp, lambda r: 1, 1), (-HALF_LN_2, HALF_LN_2), (5, 10)),
    ),
    "EXP2": (
        "2^r = 1 + r P(r)",
        forms(tail(lambda r: 2**r, lambda r: 1, 1), (-0.5, 0.5), (5, 10)),
    ),
    "EXPM1": (
        "exp r - 1 = r + r² P(r)",
        forms(tail(mp.expm1, lambda r: r, 2), (-HALF_LN_2, HALF_LN_2), (5, 10)),
    ),
    "COTH": (
        "r coth r = 1 + r² P(r²)",
        forms(even(lambda r: r * mp.coth(r)), (0.0, HALF_LN_2**2 / 4), (2, 5)),
    ),
    "COTH_OF_HALF": (
        "r coth(r / 2) = 2 + r² P(r²)",
        forms(even(lambda r: r * mp.coth(r / 2), 2), (0.0, HALF_LN_2**2), (2, 5)),
    ),
    "SINH": ("sinh r = r + r³ P(r²)", forms(odd(mp.sinh), (0.0, HALF_LN_2**2), (2, 5))),
    "COSH": (
        "cosh r = 1 + r² P(r²)",
        forms(even(mp.cosh), (0.0, HALF_LN_2**2), (3, 5)),
    ),
    "LOG": (
        "log(1 + f) = f + f² P(f) in f32, and 2 atanh s = 2 s + s³ P(s²) in f64",
        (Form(LOG_BY_SERIES, MANTISSA, 8), LOG_BY_RATIO),
    ),
    "LOG_EXTENDED": (
        "2 atanh s = 2 s + 2 s³ / 3 + s⁵ P(s²)",
        forms(
            in_square(tail(log_ratio, lambda s: 2 * s + 2 * s**3 / 3, 5)),
            RATIO_SQUARED,
            (3, 8),
        ),
    ),
    "SIN": ("sin r = r + r³ P(r²)", forms(odd(mp.sin), (0.0, EIGHTH_TURN**2), (3, 6))),
    "COS": ("cos r = 1 + r² P(r²)", forms(even(mp.cos), (0.0, EIGHTH_TURN**2), (3, 6))),
    "COT": (
        "r cot r = 1 + r² P(r²)",
        forms(even(lambda r: r * mp.cot(r)), (0.0, EIGHTH_TURN**2), (4, 9)),
    ),
    "ASIN": ("asin x = x + x³ P(x²)", forms(odd(mp.asin), (0.0, 0.25), (5, 12))),
    "ATAN": ("atan x = x + x³ P(x²)", forms(odd(mp.atan), (0.0, 1.0), (8, 19))),
    "ERF": (
        "erfc x = (1 - (x + x P(x)) / 8)⁸",
        (Form(erf_root, (0.0, 4.0), 8), Form(erf_root, (0.0, 6.0), 25)),
    ),
    "ERFC": (
        "erfc x = exp(-x²) (1 + v P(v - 3/8)) / (1 + 2 x), where v = x / (x + 2)",
        (
            Form(erfc_factor, (0.0, 0.84), 9, 0.375),
            Form(erfc_factor, (0.0, 0.935), 24, 0.375),
        ),
    ),
    "ERFINV": (
        "erfinv x = x (√π / 2 + w P(w - 4)), where w = -log(1 - x²)",
        forms(erfinv_slope, (0.0, 9.0), (12, 29), 4.0),
    ),
    "LGAMMA": (
        "lgamma x = (x - 1) (x - 2) P(x - 7/4)",
        forms(lgamma_quotient, (0.75, 3.0), (15, 33), 1.75),
    ),
    "STIRLING": (
        "lgamma x = (x - 1/2) (log x - 1) + P(1 / x)",
        forms(stirling_rest, (0.0, 0.25), (4, 11)),
    ),
    "DIGAMMA": (
        "digamma x = (x - z) P(x - 15/8), where z is its positive zero",
        forms(digamma_quotient, (1.0, 3.0), (14, 29), 1.875),
    ),
    "DIGAMMA_FAR": (
        "digamma x = log x + P(1 / x) / x",
        forms(digamma_rest, (0.0, 1 / 3), (5, 13)),
    ),
    "CBRT": (
        "cbrt x ≈ P(x)",
        forms(lambda x: (mp.cbrt(x), 1 / mp.cbrt(x)), (0.375, 3.0), (6, 6)),
    ),
}

HEADER = """\
//! Minimax polynomials, lowest coefficient first. Written by `tools/fit_polynomials.py`.
//!
//! The errors are relative, in units of 2⁻²⁴ for `f32` and 2⁻⁵³ for `f64`.

#![allow(clippy::approx_constant)]

use super::polynomial::Polynomial;"""


def main() -> None:
    print(HEADER)
    for name, (identity, (single, double)) in POLYNOMIALS.items():
        fits = fit(single, np.float32), fit(double, np.float64)
        lists = [", ".join(map(str, coefficients)) for coefficients, _ in fits]
        print(f"\n/// {identity}. Errors: {fits[0][1]:.2g}, {fits[1][1]:.2g}.")
        print(f"pub const {name}: Polynomial = Polynomial {{")
        print(f"    single: &[{lists[0]}],\n    double: &[{lists[1]}],\n}};")


if __name__ == "__main__":
    main()
