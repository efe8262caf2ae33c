//! Averages, quantiles, covariances and histograms, and the reductions that skip NaN.

use super::Arg;
use super::arg::Parameter;
use super::array::Array;
use super::catalogue::functions;
use super::contract::matmul;
use super::create::linspace;
use super::elementwise::{divide, multiply};
use super::order::{running, searchsorted};
use super::promote::{common_dtype, quotient_dtype};
use super::reduce::{Axes, Reduction, extreme, mean, position_of, spread, total};
use super::selection::as_index;
use super::shape::{concatenate, distinct_axes, swapaxes};
use super::take::diagonal;
use crate::op::{Monoid, Unary};
use crate::{Code, DType, Dim, Op, Result, Shape, ensure, error};

functions! {
    ptp(x, axis, keepdims) => {
        let over = Reduction::new(x, axis, keepdims)?;
        extreme(over.clone(), Monoid::Max, None)? - extreme(over, Monoid::Min, None)
    };
    average(x, axis, keepdims, weights);
    quantile(x, q: Array, axis, keepdims, method: Option<String>, skip_nan)
        => quantile(skipping_nan(x, axis, keepdims, skip_nan)?, q, method.as_deref().unwrap_or("linear"));
    percentile(x, q: Array, axis, keepdims, method: Option<String>, skip_nan) => {
        let (over, q) = (skipping_nan(x, axis, keepdims, skip_nan)?, divide(q, q.lift(100)?)?);
        quantile(over, q, method.as_deref().unwrap_or("linear"))
    };
    median(x: Array, axis, keepdims, skip_nan)
        => quantile(skipping_nan(x, axis, keepdims, skip_nan)?, x.lift(0.5)?, "midpoint");
    cov(x, y, rowvar, ddof);
    corrcoef(x, y, rowvar);
    bincount(x, weights, length);
    histogram(x, bins, range, density, weights);

    nansum(x, axis, keepdims, dtype) => total(skipping_nan(x, axis, keepdims, true)?, Monoid::Sum, dtype, None);
    nanprod(x, axis, keepdims, dtype) => total(skipping_nan(x, axis, keepdims, true)?, Monoid::Prod, dtype, None);
    nanmax(x, axis, keepdims) => nan_extreme(skipping_nan(x, axis, keepdims, true)?, Monoid::Max);
    nanmin(x, axis, keepdims) => nan_extreme(skipping_nan(x, axis, keepdims, true)?, Monoid::Min);
    nanargmax(x, axis, keepdims) => position_of(without_nan(x, Monoid::Max)?, Monoid::Max, axis, keepdims);
    nanargmin(x, axis, keepdims) => position_of(without_nan(x, Monoid::Min)?, Monoid::Min, axis, keepdims);
    nanmean(x, axis, keepdims, dtype) => mean(skipping_nan(x, axis, keepdims, true)?, dtype);
    nanvar(x, axis, keepdims, ddof, dtype) => spread(skipping_nan(x, axis, keepdims, true)?, ddof, dtype, Ok);
    nanstd(x, axis, keepdims, ddof, dtype)
        => spread(skipping_nan(x, axis, keepdims, true)?, ddof, dtype, Array::sqrt);
    nancumsum(x, axis, dtype) => running(without_nan(x, Monoid::Sum)?, Monoid::Sum, axis, dtype, false);
    nancumprod(x, axis, dtype) => running(without_nan(x, Monoid::Prod)?, Monoid::Prod, axis, dtype, false);
}

fn skipping_nan(x: Array, axes: Axes, keepdims: bool, skip: bool) -> Result<Reduction> {
    let mask = (skip && x.dtype().is_float()).then(|| x.eq(x)).transpose()?;
    Reduction::new(x, axes, keepdims)?.masked(mask)
}

fn without_nan(x: Array, monoid: Monoid) -> Result<Array> {
    x.is_nan()?.select(x.identity(monoid), x)
}

fn nan_extreme(over: Reduction, monoid: Monoid) -> Result<Array> {
    let found = extreme(over.clone(), monoid, None)?;
    over.mask.map_or(Ok(found), |mask| over.fold(Monoid::Max, mask)?.select(found, f64::NAN))
}

/// The weighted mean, and the sum of the weights.
fn average<'s>(
    x: Array<'s>,
    axes: Option<Vec<i64>>,
    keepdims: bool,
    weights: Option<Array<'s>>,
) -> Result<Vec<Array<'s>>> {
    let over = Reduction::new(x, Axes(axes.clone()), keepdims)?;
    let Some(mut weights) = weights else {
        let (count, mean) = (x.lift(over.volume())?, mean(over, None)?);
        return Ok(vec![mean, count.cast(mean.dtype())?.broadcast_to(&mean.shape())?]);
    };
    if weights.rank() != x.rank() {
        let axes = distinct_axes(&axes.unwrap_or_default(), x.rank())?;
        let problem = "the weights need the shape of the array, or of the averaged axes";
        ensure!(axes.len() == weights.rank(), ShapeMismatch, "{problem}");
        let mut order: Vec<_> = (0..axes.len()).collect();
        order.sort_by_key(|&position| axes[position]);
        weights = weights.permute(&order)?.spread(&x.shape(), &over.axes)?;
    }
    let dtype = quotient_dtype(common_dtype(&[over.x, weights]));
    let weights = weights.cast(dtype.accumulator())?.broadcast_to(&x.shape())?;
    let mass = over.fold(Monoid::Sum, weights)?;
    let moment = over.fold(Monoid::Sum, (x.cast(weights.dtype()) * weights)?)?;
    Ok(vec![(moment / mass)?.cast(dtype)?, mass.cast(dtype)?])
}

/// The axes of `q` come first in the result. A mask, if there is one, must be that of the NaNs.
fn quantile<'s>(over: Reduction<'s>, q: Array<'s>, method: &str) -> Result<Array<'s>> {
    over.demand_elements()?;
    let (x, batch) = (over.x, over.x.rank() - over.axes.len());
    let in_range = (q.ge(0)? & q.le(1))?.fold(Monoid::Min, &(0..q.rank()).collect::<Vec<_>>())?;
    if !q.uniform().is_some_and(|q| (0.0..=1.0).contains(&q.to_f64())) {
        let check = Op::Check {
            code: Code::InvalidArgument,
            message: "a quantile must lie from 0 to 1".into(),
        };
        x.scope.build(|b| b.apply_all(check, &[in_range.value]))?;
    }
    let kept: Vec<_> = (0..x.rank()).filter(|axis| !over.axes.contains(axis)).collect();
    let mut shape: Shape = kept.iter().map(|&axis| x.size(axis)).collect();
    shape.push(over.volume());
    let rows = x.permute(&[kept, over.axes.clone()].concat())?.reshape(&shape)?;
    let sorted = rows.sort(batch, false)?;
    let numbers =
        rows.eq(rows)?.cast(DType::I64)?.fold(Monoid::Sum, &[batch])?.insert_axis(batch)?;
    let place = ((numbers - 1)?.cast(DType::F64)? * q.ravel()?.cast(DType::F64))?;
    let fixed = place.stop_gradient()?;
    let at = |rounding| sorted.pick_along(batch, fixed.unary(rounding)?.cast(DType::I64)?);
    let dtype = quotient_dtype(common_dtype(&[x, q]));
    let float = |rounding| at(rounding)?.cast(dtype.accumulator());
    let mut picked = match method {
        "lower" => at(Unary::Floor)?,
        "higher" => at(Unary::Ceil)?,
        "nearest" => at(Unary::Round)?,
        "midpoint" => ((float(Unary::Floor)? * 0.5)? + (float(Unary::Ceil)? * 0.5))?.cast(dtype)?,
        "linear" => {
            let (low, high) = (float(Unary::Floor)?, float(Unary::Ceil)?);
            let weight = (place - fixed.floor())?.cast(low.dtype())?;
            weight.eq(0)?.select(low, low + ((high - low) * weight))?.cast(dtype)?
        }
        _ => {
            let help = "use linear, lower, higher, midpoint or nearest";
            return Err(error!(Unsupported, "there is no method `{method}`").with_help(help));
        }
    };
    if over.mask.is_none() && x.dtype().is_float() {
        picked = numbers.eq(over.volume())?.select(picked, f64::NAN)?;
    }
    picked.move_axis(batch, 0)?.reshape(&[q.shape(), over.shape()].concat())
}

/// The covariance matrix of the variables of `x` and `y`, which are their rows if `rowvar`.
fn covariances<'s>(
    x: Array<'s>,
    y: Option<Array<'s>>,
    rowvar: bool,
    ddof: f64,
) -> Result<Array<'s>> {
    let variables = |x: Array<'s>| {
        ensure!(x.rank() <= 2, ShapeMismatch, "{} has more than 2 axes", x.ty());
        let rows = x.cast(DType::F64)?.with_rank(2)?;
        if rowvar || x.rank() < 2 { Ok(rows) } else { swapaxes(rows, 0, 1) }
    };
    let x = concatenate([x].into_iter().chain(y).map(variables).collect::<Result<_>>()?, Some(0))?;
    let centred = (x - Reduction::new(x, Axes::one(1), true)?.mean(x))?;
    matmul(centred, swapaxes(centred, 0, 1)?)? / (x.lift(x.size(1))? - ddof)?.max(0.0)
}

fn scalar_if_single(matrix: Array) -> Result<Array> {
    if matrix.size(0) == Dim::ONE { matrix.reshape(&[]) } else { Ok(matrix) }
}

fn cov<'s>(
    x: Array<'s>,
    y: Option<Array<'s>>,
    rowvar: bool,
    ddof: Option<f64>,
) -> Result<Array<'s>> {
    scalar_if_single(covariances(x, y, rowvar, ddof.unwrap_or(1.0))?)
}

fn corrcoef<'s>(x: Array<'s>, y: Option<Array<'s>>, rowvar: bool) -> Result<Array<'s>> {
    let matrix = covariances(x, y, rowvar, 1.0)?;
    let deviations = diagonal(matrix, None, None, None)?.sqrt()?;
    let ratio = ((matrix / deviations.insert_axis(1))? / deviations)?;
    scalar_if_single(ratio.gt(1)?.select(1.0, ratio.lt(-1)?.select(-1.0, ratio))?)
}

/// The sum of the `weights` at each of `length` positions.
fn tally<'s>(positions: Array<'s>, weights: Array<'s>, length: Dim) -> Result<Array<'s>> {
    let zeros = positions.scope.full(weights.dtype(), &[length], 0.0)?;
    let scatter = Op::Scatter { batch: 0, combine: Some(Monoid::Sum) };
    zeros.apply(scatter, &[weights.broadcast_to(&positions.shape())?, positions])
}

/// The number of bins is part of the type, so an element that reaches `length` is an error.
fn bincount<'s>(x: Array<'s>, weights: Option<Array<'s>>, length: Dim) -> Result<Array<'s>> {
    ensure!(x.rank() == 1, ShapeMismatch, "it takes a vector");
    let positions = if x.dtype() == DType::Bool { x.cast(DType::I64)? } else { as_index(x)? };
    let message = "bincount: {} is out of range for {} bins; pass a larger `minlength`".into();
    positions.check_range(
        0,
        &length - 1,
        Code::IndexOutOfRange,
        message,
        &[x.lift(length.clone())?],
    )?;
    tally(positions, weights.map_or(x.lift(1), |weights| weights.cast(DType::F64))?, length)
}

/// The counts and the edges. `bins` is their number, or the edges.
fn histogram<'s>(
    x: Array<'s>,
    bins: Arg,
    range: Option<Vec<Array<'s>>>,
    density: bool,
    weights: Option<Array<'s>>,
) -> Result<Vec<Array<'s>>> {
    let (x, mut edges) = (x.ravel()?, x.scope.array(&bins)?);
    if edges.rank() == 0 {
        let (low, high) = match range.as_deref() {
            Some(&[low, high]) => (low, high),
            Some(_) => return Err(error!(InvalidArgument, "a range is a pair")),
            None if x.size(0) == Dim::ZERO => (x.lift(0.0)?, x.lift(1.0)?),
            None => (x.fold(Monoid::Min, &[0])?, x.fold(Monoid::Max, &[0])?),
        };
        let dtype = quotient_dtype(x.dtype());
        let margin = low.eq(high)?.select(0.5, 0.0)?.cast(dtype)?;
        let count = Dim::read(x.scope, &bins)? + 1;
        edges = linspace((low - margin)?, (high + margin)?, count, true, Some(dtype), None)?;
    }
    let above = searchsorted(edges, x, true)?;
    let count = edges.size(0) - 1;
    let inside = (above.gt(0)? & x.le(edges.slice(0, &count, 1)))?;
    let weights = multiply(weights.map_or(x.lift(1), Array::ravel)?, x.lift(1)?)?;
    let positions = (above.min(count.clone())? - 1)?;
    let mut counts = tally(positions, inside.select(weights, 0)?, count.clone())?;
    if density {
        let widths = (edges.slice(0, 1, &count)? - edges.slice(0, 0, &count))?;
        counts = (divide(counts, widths.cast(DType::F64)?)? / counts.fold(Monoid::Sum, &[0]))?;
    }
    Ok(vec![counts, edges])
}
