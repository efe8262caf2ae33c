//! The error and gamma functions, without branches: each element takes every path, and one is kept.

use std::f64::consts::{FRAC_2_SQRT_PI, PI, TAU};

use tensure_ir::{DType, Literal, Scalar};

use super::elementary::{log1p, unit_sign};
use super::wire::Wire;

/// Chebyshev fits, in powers of `(x - 4) / (x + 4)`, of `(1 + 2x) exp(x²) erfc(x)` for `x >= 0`.
/// Their errors are 4e-7 and 5e-17.
#[rustfmt::skip]
const ERFC_F32: &[f64] = &[
    1.2329951186255526, -0.13962373490885394, 0.015380957818831767, 0.06814928646120495,
    -0.10106528952131855, 0.09344223625502902, -0.06618193780983507, 0.037822434546226934,
    -0.016544314469716843, 0.004399607651136593, -0.000395060311931258,
];
#[rustfmt::skip]
const ERFC_F64: &[f64] = &[
    1.2329951186255526, -0.1396211168405625, 0.015379652102610162, 0.0680970542546862,
    -0.10103906603585294, 0.09373283499865172, -0.06633036582050367, 0.0371675155318432,
    -0.01619773397992426, 0.005031970032548695, -0.0007577737141838885, -0.00019925700412184815,
    0.0001506231178516207, -2.439811794207995e-05, -1.1225140354449658e-05, 5.707239573693257e-06,
    2.980596055322769e-07, -8.218020654813044e-07, 7.111912428010423e-08, 1.0683442926744586e-07,
    -1.6357383982124768e-08, -1.2544825403855518e-08, 1.5712153638319064e-09, 9.655408225482863e-10,
];

/// The Bernoulli numbers B₂, B₄, …, each with its index.
fn bernoulli() -> impl DoubleEndedIterator<Item = (f64, f64)> {
    let fractions =
        [(1, 6), (-1, 30), (1, 42), (-1, 30), (5, 66), (-691, 2730), (7, 6), (-3617, 510)];
    let number = |(k, (above, below)): (usize, (i32, i32))| {
        (f64::from(above) / f64::from(below), (2 * k + 2) as f64)
    };
    fractions.into_iter().enumerate().map(number)
}

/// How many terms are summed before an asymptotic series takes over.
const SHIFT: usize = 24;

fn polynomial(x: Wire, coefficients: impl DoubleEndedIterator<Item = f64>) -> Wire {
    let mut terms = coefficients.rev().map(|coefficient| x.graph.number(x.dtype(), coefficient));
    let leading = terms.next().expect("a polynomial has a term");
    terms.fold(leading, |sum, term| sum * x + term)
}

/// `erfc(|x|)`.
fn tail(x: Wire) -> Wire {
    let x = x.abs().min(28.0);
    let table = if x.dtype() == DType::F32 { ERFC_F32 } else { ERFC_F64 };
    let scaled = polynomial((x - 4.0) / (x + 4.0), table.iter().copied()) / (x + x + 1.0);
    // The square of `head` is exact, so the exponential does not magnify a rounding.
    let head = (x * 64.0).round() / 64.0;
    (-head * head).exp() * (((head - x) * (head + x)).exp() * scaled)
}

pub(super) fn erfc(x: Wire) -> Wire {
    x.eq(0.0).select(1.0, x.lt(0.0).select(2.0 - tail(x), tail(x)))
}

pub(super) fn erf(x: Wire) -> Wire {
    let taylor = (0..13).map(|k| {
        let factorial: f64 = (1..=k).map(|i| -f64::from(i)).product();
        FRAC_2_SQRT_PI / (factorial * f64::from(2 * k + 1))
    });
    x.abs().gt(0.5).select((1.0 - tail(x)) * x.sign(), x * polynomial(x * x, taylor))
}

/// Halley's method on `erf`, from Winitzki's approximation.
pub(super) fn erfinv(y: Wire) -> Wire {
    let size = y.abs();
    let log = size.lt(0.5).select(log1p(-size * size), ((1.0 - size) * (1.0 + size)).log());
    let (middle, product) = (log * 0.5 + 2.0 / (PI * 0.147), log / -0.147);
    let start = (product / ((middle * middle + product).sqrt() + middle)).sqrt();
    let [x] = y.graph.iterate(&3.into(), [start], |_, [x]| {
        // Near 1 only the complement keeps its relative precision.
        let excess = size.lt(0.5).select(erf(x) - size, (1.0 - size) - tail(x));
        let step = excess * (x * x).exp() / FRAC_2_SQRT_PI;
        [x - step / (x * step + 1.0)]
    });
    size.eq(1.0).select(f64::INFINITY, x) * unit_sign(y)
}

/// Stirling's series, after a shift for small arguments and a reflection for negative ones.
pub(super) fn lgamma(x: Wire) -> Wire {
    let size = x.abs();
    let is_small = size.lt(8.0);
    let far = is_small.select(size + 8.0, size);
    let series = polynomial(1.0 / (far * far), bernoulli().map(|(b, n)| b / (n * (n - 1.0)))) / far;
    let stirling = (far - 0.5) * (far.log() - 1.0) + (series + (libm::log(TAU) - 1.0) / 2.0);
    let rising = (2..8).fold(size + 1.0, |product, k| product * (size + f64::from(k)));
    let positive = is_small.select(stirling - rising.log() - size.log(), stirling);
    let positive = (size.eq(1.0) | size.eq(2.0)).select(0.0, positive);
    let sine = ((x - x.round()).abs() * PI).sin();
    let reflected = libm::log(PI) - sine.log() - size.log() - positive;
    let is_pole = size.eq(f64::INFINITY) | (x.lt(0.0) & x.eq(x.round()));
    is_pole.select(f64::INFINITY, x.lt(0.0).select(reflected, positive))
}

/// The sum of `term(x + k)` over `k < SHIFT`. The terms lie along a new last axis.
fn head_sum<'g>(x: Wire<'g>, term: impl FnOnce(Wire<'g>) -> Wire<'g>) -> Wire<'g> {
    let offsets = x.graph.range(&SHIFT.into(), 1).cast(DType::F64);
    let terms = term(x.insert_axis(x.rank()) + offsets);
    terms.reduce("ReduceSum", &[terms.rank() - 1])
}

fn digamma(x: Wire) -> Wire {
    let right = x.lt(0.0).select(1.0 - x, x);
    let far = right + SHIFT as f64;
    let inverse = 1.0 / (far * far);
    let series = polynomial(inverse, bernoulli().map(|(b, n)| b / n)) * inverse;
    let value = far.log() - 0.5 / far - series - head_sum(right, |at| 1.0 / at);
    let angle = (x - x.round()) * PI;
    let reflected = angle.eq(0.0).select(f64::NAN, value - angle.cos() / angle.sin() * PI);
    x.eq(0.0).select(-1.0 / x, x.lt(0.0).select(reflected, value))
}

/// `n!` from a table, whose last entry has overflowed.
fn factorial(n: Wire) -> Wire {
    let entries = (0..172).map(|n| Scalar::from_f64(DType::F64, libm::tgamma(f64::from(n + 1))));
    let table = Literal::from_scalars(DType::F64, &[172], entries).expect("172 elements");
    n.graph.constant(table).take(0, n.convert(DType::F64, DType::I64).max(0).min(171))
}

/// `n! Σ (x + k)^−(n + 1)` over whole `k ≥ 0`, for `x > 0`, by the Euler–Maclaurin formula.
fn factorial_zeta<'g>(n: Wire<'g>, x: Wire<'g>) -> Wire<'g> {
    let last = |x: Wire<'g>| x.insert_axis(x.rank());
    // The terms are in units of `x^−n`, so that they neither overflow nor vanish.
    let head = head_sum(x, |at| (last(x) / at).binary("Pow", last(n)) / at);
    let far = x + SHIFT as f64;
    let (rest, _) =
        bernoulli().fold((far / n + 0.5, (n + 1.0) / (far * 2.0)), |(sum, factor), (b, j)| {
            (
                sum + factor * b,
                factor * ((n + j) / far) * ((n + (j + 1.0)) / far) / ((j + 1.0) * (j + 2.0)),
            )
        });
    let weight = (x / far).binary("Pow", n);
    let sum = head + weight.eq(0.0).select(0.0, weight * (rest / far));
    let log_factorial = lgamma(n + 1.0);
    let (factorial, power) = (factorial(n), x.binary("Pow", -n));
    let is_plain =
        factorial.lt(f64::INFINITY) & power.lt(f64::INFINITY) & power.ge(f64::MIN_POSITIVE);
    let scale = is_plain.select(factorial * power, (log_factorial - n * x.log()).exp());
    x.eq(f64::INFINITY).select(0.0, scale * sum)
}

/// Derivative `n` of the digamma function.
pub(super) fn polygamma<'g>(n: Wire<'g>, x: Wire<'g>) -> Wire<'g> {
    if n.uniform().is_some_and(|n| n.to_f64() == 0.0) {
        return digamma(x);
    }
    let sign = (n * 0.5).eq((n * 0.5).floor()).choose(DType::F64, -1.0, 1.0);
    // The sum over all whole offsets is periodic; a negative `x` lacks the terms below it.
    let direct = factorial_zeta(n, x.gt(0.0).select(x, 1.0 - x));
    let periodic = factorial_zeta(n, x - x.floor()) + sign * factorial_zeta(n, x.unary("Ceil") - x);
    let negative = x.eq(x.floor()).select(f64::INFINITY, periodic - sign * direct);
    let value = n.eq(0.0).select(digamma(x), sign * x.gt(0.0).select(direct, negative));
    let is_defined = n.ge(0.0) & (n - n.floor()).eq(0.0) & x.gt(f64::NEG_INFINITY);
    (!is_defined).select(f64::NAN, value)
}
