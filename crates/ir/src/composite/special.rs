//! Special functions, under SciPy's names.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2, TAU};

use super::array::Array;
use super::catalogue::functions;
use super::elementwise::isfinite;
use super::promote::{convert_all, in_floats};
use crate::op::{Binary, Unary};
use crate::{DType, Result};

functions! {
    erf(x: Array) => x.unary(Unary::Erf);
    erfc(x: Array) => x.unary(Unary::Erfc);
    erfinv(x: Array) => x.unary(Unary::Erfinv);
    gammaln(x: Array) => x.unary(Unary::Lgamma);
    gammasgn(x) => in_floats([x], |[x]| gammasgn(x));
    gamma(x) => in_doubles([x], |[x]| gamma(x));
    factorial(x) => in_doubles([x], |[x]| x.lt(0)?.select(0.0, gamma((x + 1.0)?)));
    digamma(x: Array) => x.lift(0)?.binary(Binary::Polygamma, x);
    polygamma(n: Array, x) => in_floats([x], |[x]| n.stop_gradient()?.cast(x.dtype())?.binary(Binary::Polygamma, x));
    betaln(a, b) => in_doubles([a, b], |[a, b]| betaln(a, b));
    beta(a, b) => in_doubles([a, b], |[a, b]| {
        ((gammasgn(a)? * gammasgn(b))? * gammasgn((a + b)?))? * betaln(a, b)?.exp()
    });
    logit(p) => in_floats([p], |[p]| logit(p));
    xlogy(x, y) => in_floats([x, y], |[x, y]| times_log(x, y, Unary::Log));
    xlog1py(x, y) => in_floats([x, y], |[x, y]| times_log(x, y, Unary::Log1p));
    entr(x) => in_floats([x], |[x]| x.lt(0)?.select(f64::NEG_INFINITY, 0.0 - times_log(x, x, Unary::Log)?));
    rel_entr(p, q) => in_floats([p, q], |[p, q]| rel_entr(p, q));
    ndtr(x) => in_floats([x], |[x]| ndtr(x));
    log_ndtr(x) => in_doubles([x], |[x]| log_ndtr(x));
    ndtri(p) => in_doubles([p], |[p]| ndtri(p));
}

/// Computes a formula that loses digits in `f64`, whatever the dtype of its result.
fn in_doubles<'s, const N: usize>(
    arrays: [Array<'s>; N],
    formula: impl FnOnce([Array<'s>; N]) -> Result<Array<'s>>,
) -> Result<Array<'s>> {
    in_floats(arrays, |mut arrays| {
        convert_all(&mut arrays, DType::F64)?;
        formula(arrays)
    })
}

fn gammasgn(x: Array) -> Result<Array> {
    let x = x.stop_gradient()?;
    let (below, one) = (x.floor()?, x.full_like(1.0)?);
    let alternating = below.rem(2.0)?.eq(0)?.select(one, -1.0);
    let negative = x.gt(below)?.select(alternating, f64::NAN);
    x.ge(0)?.select(one.copysign(x), negative)
}

fn gamma(x: Array) -> Result<Array> {
    gammasgn(x)? * x.unary(Unary::Lgamma)?.exp()
}

/// From here on, Stirling's series is exact to `f64` with the terms below.
const STIRLING: f64 = 30.0;

fn betaln<'s>(a: Array<'s>, b: Array<'s>) -> Result<Array<'s>> {
    let lgamma = |x: Array<'s>| x.unary(Unary::Lgamma);
    let correction = |x: Array<'s>| {
        series((1.0 / (x * x)?)?, &[1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0, -1.0 / 1680.0]) / x
    };
    let (small, large) = (a.lt(b)?.select(a, b)?, a.lt(b)?.select(b, a)?);
    let sum = (a + b)?;
    // For a large argument, `lgamma(large) - lgamma(sum)` would cancel; its expansion does not.
    let logs = (((large - 0.5)? * (small / large)?.log1p())? + (small * sum.log()))?;
    let expanded = (small - logs)? + (correction(large)? - correction(sum));
    let is_far = ((large.ge(STIRLING)? & small.gt(0))? & isfinite(large))?;
    lgamma(small)? + is_far.select(expanded, lgamma(large)? - lgamma(sum))
}

/// The polynomial in `x` with these coefficients, the constant first.
fn series<'s>(x: Array<'s>, coefficients: &[f64]) -> Result<Array<'s>> {
    coefficients.iter().rev().try_fold(x.lift(0.0)?, |tail, &coefficient| (tail * x)? + coefficient)
}

fn logit(p: Array) -> Result<Array> {
    let centred = ((p * 2.0)? - 1.0)?;
    centred.abs()?.lt(0.5)?.select(centred.unary(Unary::Atanh)? * 2.0, (p / (1.0 - p))?.log())
}

/// `x * log(y)`, which is 0 where `x` is, unless `y` is NaN.
fn times_log<'s>(x: Array<'s>, y: Array<'s>, log: Unary) -> Result<Array<'s>> {
    let product = (x * y.unary(log))?;
    ((x.eq(0)? & y.eq(y))? & product.is_nan())?.select(0.0, product)
}

fn rel_entr<'s>(p: Array<'s>, q: Array<'s>) -> Result<Array<'s>> {
    let outside = (p.lt(0)? | q.lt(0))?;
    let inside = (p.eq(0)? & q.eq(q))?.select(0.0, p * (p / q)?.log());
    ((outside & p.eq(p))? & q.eq(q))?.select(f64::INFINITY, inside)
}

pub(super) fn ndtr(x: Array) -> Result<Array> {
    (x * -FRAC_1_SQRT_2)?.unary(Unary::Erfc)? * 0.5
}

fn log_density(x: Array) -> Result<Array> {
    ((x * x)? * -0.5)? - 0.5 * TAU.ln()
}

fn log_ndtr(x: Array) -> Result<Array> {
    let odd_factorials = [1.0, -1.0, 3.0, -15.0, 105.0, -945.0, 10395.0, -135135.0];
    let mills_ratio = (series((1.0 / (x * x)?)?, &odd_factorials)? / -x)?;
    let left = x.lt(-30)?.select(log_density(x)? + mills_ratio.log(), ndtr(x)?.log());
    x.gt(0)?.select((-ndtr((-x)?)?)?.log1p(), left)
}

fn ndtri(p: Array) -> Result<Array> {
    // `2p - 1` rounds a small `p` away. In the tails, Newton's method on `log_ndtr` refines
    // Abramowitz and Stegun's 26.2.22, whose error is below 0.003.
    let tail = p.lt(0.5)?.select(p, 1.0 - p)?;
    let target = tail.log()?;
    let t = (target * -2.0)?.sqrt()?;
    let guess = ((series(t, &[2.30753, 0.27061])? / series(t, &[1.0, 0.99229, 0.04481]))? - t)?;
    let root = (0..3).try_fold(guess, |x, _| {
        let log = log_ndtr(x)?;
        x - ((log - target)? * (log - log_density(x))?.exp())
    })?;
    let central = ((p * 2.0)? - 1.0)?.unary(Unary::Erfinv)? * SQRT_2;
    (tail.gt(0)? & tail.lt(0.125))?.select(p.lt(0.5)?.select(root, -root), central)
}
