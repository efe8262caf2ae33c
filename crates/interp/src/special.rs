//! The special functions that `libm` lacks, each from its defining equation or series.

use std::f64::consts::{FRAC_2_SQRT_PI, PI};

/// The Bernoulli numbers B₂, B₄, …
const BERNOULLI: [f64; 8] = [
    1.0 / 6.0,
    -1.0 / 30.0,
    1.0 / 42.0,
    -1.0 / 30.0,
    5.0 / 66.0,
    -691.0 / 2730.0,
    7.0 / 6.0,
    -3617.0 / 510.0,
];
/// From here on those few terms of an asymptotic series reach full precision.
const ASYMPTOTIC: f64 = 12.0;

/// Solves `erf(x) = y` by Halley's method, from Winitzki's approximation.
pub(crate) fn erfinv(y: f64) -> f64 {
    let magnitude = y.abs();
    if magnitude >= 1.0 {
        return if magnitude == 1.0 { y * f64::INFINITY } else { f64::NAN };
    }
    if magnitude < 1e-9 {
        return y / FRAC_2_SQRT_PI;
    }
    let (log, a) = (libm::log1p(-magnitude) + libm::log1p(magnitude), 0.147);
    let middle = 2.0 / (PI * a) + log / 2.0;
    let mut x = ((middle * middle - log / a).sqrt() - middle).max(0.0).sqrt();
    for _ in 0..4 {
        // Near 1 only the complement keeps its relative precision.
        let excess = match magnitude {
            ..0.5 => libm::erf(x) - magnitude,
            _ => (1.0 - magnitude) - libm::erfc(x),
        };
        let step = excess / (FRAC_2_SQRT_PI * libm::exp(-x * x));
        x -= step / (1.0 + x * step);
    }
    x.copysign(y)
}

/// Derivative `n` of the digamma function. The values at its poles are SciPy's.
pub(crate) fn polygamma(n: f64, x: f64) -> f64 {
    if n < 0.0 || n.fract() != 0.0 || x.is_nan() || x == f64::NEG_INFINITY {
        return f64::NAN;
    }
    if n == 0.0 {
        return digamma(x);
    }
    let sign = if n % 2.0 == 1.0 { 1.0 } else { -1.0 };
    sign * if x > 0.0 {
        factorial_zeta(n, x)
    } else if x.fract() == 0.0 {
        f64::INFINITY
    } else {
        // The sum over all whole offsets is periodic; take away the terms below `x`.
        let (above, below) = (x - x.floor(), x.ceil() - x);
        let periodic = factorial_zeta(n, above) + sign * factorial_zeta(n, below);
        periodic - sign * factorial_zeta(n, 1.0 - x)
    }
}

fn digamma(x: f64) -> f64 {
    if x == 0.0 {
        return -1.0 / x;
    }
    if x < 0.0 {
        let offset = x - x.round();
        return if offset == 0.0 {
            f64::NAN
        } else {
            digamma(1.0 - x) - PI / libm::tan(PI * offset)
        };
    }
    let steps = (ASYMPTOTIC - x).ceil().max(0.0);
    let far = x + steps;
    let series = BERNOULLI.iter().enumerate().rev();
    let tail = series.fold(0.0, |sum, (k, b)| (sum + b / (2 * k + 2) as f64) / (far * far));
    let start = libm::log(far) - 0.5 / far - tail;
    (0..steps as u32).rev().fold(start, |value, k| value - 1.0 / (x + f64::from(k)))
}

/// `n! Σ (x + k)^−(n + 1)` over whole `k ≥ 0`, for `x > 0`, by the Euler–Maclaurin formula.
fn factorial_zeta(n: f64, x: f64) -> f64 {
    if x == f64::INFINITY {
        return 0.0;
    }
    // The terms are in units of `x^−n`, so that they neither overflow nor vanish.
    let term = |at: f64| libm::pow(x / at, n) / at;
    let (mut sum, mut far) = (0.0, x);
    for k in 1..=200 {
        if far >= ASYMPTOTIC + 2.0 * n {
            let (mut tail, mut factor) = (far / n + 0.5, (n + 1.0) / (2.0 * far));
            for (b, j) in BERNOULLI.iter().zip((2..).step_by(2).map(f64::from)) {
                tail += b * factor;
                factor *= (n + j) / far * (n + j + 1.0) / far / ((j + 1.0) * (j + 2.0));
            }
            sum += term(far) * tail;
            break;
        }
        // If the loop runs out, `n` is so large that the remaining terms are negligible.
        (sum, far) = (sum + term(far), x + f64::from(k));
    }
    let (factorial, power) = (libm::tgamma(n + 1.0), libm::pow(x, -n));
    if factorial.is_finite() && power.is_normal() {
        factorial * power * sum
    } else {
        libm::exp(libm::lgamma(n + 1.0) - n * libm::log(x)) * sum
    }
}
