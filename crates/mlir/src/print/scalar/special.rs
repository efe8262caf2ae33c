//! The special functions that the C library or the borrowed formulas lack. `erfinv` and
//! `polygamma` take `f64`, and the same steps as in the interpreter.

use std::f64::consts::{FRAC_2_SQRT_PI, PI};

use tensure_ir::op::Unary::{Erf, Erfc, Exp, Lgamma, Log, Log1p, Round, Sin, Sqrt, Tan};
use tensure_ir::op::{Binary, Elementwise};

use super::angle::circular_within_turn;
use super::float::{binary, function};
use super::formula::formula;
use crate::print::var::Var;

/// B₂, B₄, … as fractions.
const BERNOULLI: [(i32, i32); 8] =
    [(1, 6), (-1, 30), (1, 42), (-1, 30), (5, 66), (-691, 2730), (7, 6), (-3617, 510)];
/// From here on those few terms of an asymptotic series reach full precision.
const ASYMPTOTIC: f64 = 12.0;

/// Each Bernoulli number with its subscript.
fn bernoulli() -> impl DoubleEndedIterator<Item = (f64, f64)> {
    let term =
        |(k, &(a, b)): (usize, &(i32, i32))| (f64::from(a) / f64::from(b), 2.0 * k as f64 + 2.0);
    BERNOULLI.iter().enumerate().map(term)
}

/// The formula holds from zero on, and the reflection formula carries it to the left.
pub fn lgamma(x: Var) -> Var {
    let right = formula(Elementwise::Unary(Lgamma), &[x.abs()]);
    right.except(x.lt(0.0), || {
        let sine = circular_within_turn(Sin, (x - function(Round, x)).abs() * PI) / PI;
        let left = -(function(Log, sine) + function(Log, -x) + right);
        left.unless(x.eq(x.floor()), f64::INFINITY)
    })
}

pub fn erfinv(y: Var) -> Var {
    let (w, magnitude, a) = (y.w, y.abs(), 0.147);
    let log = function(Log1p, -magnitude) + function(Log1p, magnitude);
    let middle = log / 2.0 + 2.0 / (PI * a);
    let square = function(Sqrt, middle * middle - log / a) - middle;
    let guess = function(Sqrt, square.unless(square.lt(0.0), 0.0));
    let [x] = w.fold((w.index(0), w.index(4)), [guess], |_, [x]| {
        let excess = ((1.0 - magnitude) - function(Erfc, x))
            .unless(magnitude.lt(0.5), function(Erf, x) - magnitude);
        let step = excess / (function(Exp, -x * x) * FRAC_2_SQRT_PI);
        [x - step / (x * step + 1.0)]
    });
    x.with_sign(y)
        .unless(magnitude.lt(1e-9), y / FRAC_2_SQRT_PI)
        .unless(magnitude.eq(1.0), y * f64::INFINITY)
        .unless(magnitude.gt(1.0), f64::NAN)
}

pub fn polygamma<'w>(n: Var<'w>, x: Var<'w>) -> Var<'w> {
    let is_defined = n.ge(0.0) & n.lt(f64::INFINITY) & n.eq(n.floor()) & x.gt(f64::NEG_INFINITY);
    let zeroth = x.like(f64::NAN).except(is_defined & n.eq(0.0), || digamma(x));
    zeroth.except(is_defined & n.gt(0.0), || {
        let (w, sign) = (x.w, x.like(1.0).unless((n * 0.5).floor().eq(n * 0.5), -1.0));
        // Left of zero the sum over all whole offsets is periodic; the terms below `x` are taken away.
        let (is_left, is_pole) = (x.le(0.0), x.le(0.0) & x.eq(x.floor()));
        let parts = w.index(1).unless(is_left, 3).unless(is_pole, 0);
        let [sum] = w.fold((w.index(0), parts), [x.like(0.0)], |part, [sum]| {
            let at = x.unless(is_left, x - x.floor()).unless(part.eq(1), -(-x).floor() - x);
            let weight = x.like(1.0).unless(part.eq(1), sign).unless(part.eq(2), -sign);
            [sum + weight * factorial_zeta(n, at.unless(part.eq(2), 1.0 - x))]
        });
        sign * sum.unless(is_pole, f64::INFINITY)
    })
}

fn digamma(x: Var) -> Var {
    let right = x.unless(x.lt(0.0), 1.0 - x);
    let steps = -(right - ASYMPTOTIC).floor();
    let steps = steps.unless(steps.lt(0.0), 0.0);
    let far = right + steps;
    let tail = bernoulli().rev().fold(x.like(0.0), |sum, (b, k)| (sum + b / k) / (far * far));
    let [value, _] = x.w.iterate(
        [function(Log, far) - 0.5 / far - tail, steps - 1.0],
        |[_, k]| k.ge(0.0),
        |[value, k]| [value - 1.0 / (right + k), k - 1.0],
    );
    value.unless(x.eq(0.0), -1.0 / x).except(x.lt(0.0), || {
        let offset = x - function(Round, x);
        (value - PI / circular_within_turn(Tan, offset * PI)).unless(offset.eq(0.0), f64::NAN)
    })
}

/// `n! Σ (x + k)^−(n + 1)` over whole `k ≥ 0`, for `x > 0`, by the Euler–Maclaurin formula.
fn factorial_zeta<'w>(n: Var<'w>, x: Var<'w>) -> Var<'w> {
    let (w, start) = (x.w, n * 2.0 + ASYMPTOTIC);
    // In units of `x^−n`, so that the terms neither overflow nor vanish.
    let term = |at: Var<'w>| binary(Binary::Pow, x / at, n) / at;
    let [near, k] = w.iterate(
        [x.like(0.0); 2],
        |[_, k]| k.lt(200.0) & (x + k).lt(start),
        |[sum, k]| [sum + term(x + k), k + 1.0],
    );
    let far = x + k;
    let (mut tail, mut factor) = (far / n + 0.5, (n + 1.0) / (far * 2.0));
    for (b, j) in bernoulli() {
        tail = tail + factor * b;
        factor = factor * ((n + j) / far * (n + j + 1.0) / far / ((j + 1.0) * (j + 2.0)));
    }
    let sum = near.unless(k.lt(200.0), near + term(far) * tail);

    let [factorial, _] = w.iterate(
        [x.like(1.0), n],
        |[product, k]| k.gt(1.0) & product.lt(f64::INFINITY),
        |[product, k]| [product * k, k - 1.0],
    );
    let power = binary(Binary::Pow, x, -n);
    let fits = factorial.lt(f64::INFINITY) & power.lt(f64::INFINITY) & power.ge(f64::MIN_POSITIVE);
    let scale = (factorial * power)
        .except(!fits, || function(Exp, function(Lgamma, n + 1.0) - n * function(Log, x)));
    (scale * sum).unless(x.eq(f64::INFINITY), 0.0)
}
