//! Differences, integrals, interpolation, polynomials and the convolution of sequences.

use super::array::Array;
use super::catalogue::functions;
use super::contract::dot;
use super::elementwise::{add, multiply, remainder};
use super::order::{running, searchsorted};
use super::promote::{promote, quotient_dtype};
use super::shape::{distinct_axes, join, unstack};
use crate::op::{Monoid, Window};
use crate::{Condition, DType, Dim, Result, ensure, error};

functions! {
    diff(x, n, axis, prepend, append);
    gradient(x, spacings, axis, edge_order);
    trapezoid(y, x, dx, axis);
    unwrap(x, discont, axis, period);
    interp(x, xp, fp, left, right, period);
    polyval(coefficients, x);
    convolve(a, v: Array, mode) => correlate(a, v.with_rank(1)?.reverse(0)?, mode, true);
    correlate(a, v, mode) => correlate(a, v, mode, false);
}

/// `x` without its last element along `axis`, and without its first.
fn neighbours(x: Array, axis: usize) -> Result<[Array; 2]> {
    let length = x.scope.positive_part(&(x.size(axis) - 1));
    Ok([x.slice(axis, 0, &length)?, x.slice(axis, x.size(axis) - &length, length)?])
}

fn differences(x: Array, axis: usize) -> Result<Array> {
    let [earlier, later] = neighbours(x, axis)?;
    if x.dtype() == DType::Bool { later ^ earlier } else { later - earlier }
}

fn diff<'s>(
    x: Array<'s>,
    n: Option<usize>,
    axis: Option<i64>,
    prepend: Option<Array<'s>>,
    append: Option<Array<'s>>,
) -> Result<Array<'s>> {
    let (n, axis) = (n.unwrap_or(1), x.axis(axis.unwrap_or(-1))?);
    ensure!(n <= 1 << 16, Limit, "order {n} is past the limit of 65536");
    if n == 0 {
        return Ok(x);
    }
    let part = |end: Array<'s>| {
        if end.rank() == 0 { end.broadcast_to(&x.shape_with(axis, 1)) } else { Ok(end) }
    };
    let parts =
        [prepend, Some(x), append].into_iter().flatten().map(part).collect::<Result<_>>()?;
    (0..n).try_fold(join(parts, axis)?, |x, _| differences(x, axis))
}

/// A vector, as an array that runs along `axis` of `like`.
fn along<'s>(vector: Array<'s>, like: Array<'s>, axis: usize) -> Result<Array<'s>> {
    (axis + 1..like.rank())
        .try_fold(vector, |vector, _| vector.insert_axis(1))?
        .with_rank(like.rank())
}

/// Each of `spacings` is a step, or the coordinates along its axis.
fn gradient<'s>(
    x: Array<'s>,
    spacings: Vec<Array<'s>>,
    axes: Option<Vec<i64>>,
    edge_order: usize,
) -> Result<Vec<Array<'s>>> {
    let axes = distinct_axes(&axes.unwrap_or_else(|| (0..x.rank() as i64).collect()), x.rank())?;
    ensure!(matches!(edge_order, 1 | 2), InvalidArgument, "the edge order must be 1 or 2");
    let shared = spacings.len() <= 1 && spacings.iter().all(|spacing| spacing.rank() == 0);
    ensure!(shared || spacings.len() == axes.len(), InvalidArgument, "each axis needs one spacing");
    let x = x.cast(quotient_dtype(x.dtype()))?;
    let slopes = |(position, &axis): (usize, &usize)| {
        let spacing = spacings.get(if shared { 0 } else { position });
        slopes_along(x, axis, spacing.map_or(x.lift(1.0), |&spacing| Ok(spacing))?, edge_order)
    };
    axes.iter().enumerate().map(slopes).collect()
}

/// The slope, at each point, of the parabola through it and its neighbours.
fn slopes_along<'s>(
    x: Array<'s>,
    axis: usize,
    spacing: Array<'s>,
    edge_order: usize,
) -> Result<Array<'s>> {
    let size = x.size(axis);
    let problem = || format!("axis {axis} needs at least {} elements", edge_order + 1);
    x.scope.oblige(Condition::at_most(edge_order + 1, &size), problem)?;
    let part = |x: Array<'s>, start: Dim, length: Dim| x.slice(axis, start, length);
    let (inner, steps) = (&size - 2, x.shape_with(axis, &size - 1));
    let step = match spacing.rank() {
        0 => spacing,
        1 => along(differences(spacing.cast(DType::F64)?, 0)?, x, axis)?,
        _ => return Err(error!(ShapeMismatch, "a spacing is a scalar or a vector")),
    };
    let step = step.cast(x.dtype())?.broadcast_to(&steps)?;
    let secants = (differences(x, axis)? / step)?;
    let sides = |x| Ok([part(x, Dim::ZERO, inner.clone())?, part(x, Dim::ONE, inner.clone())?]);
    let ([before, after], [left, right]): ([Array; 2], [Array; 2]) =
        (sides(step)?, sides(secants)?);
    let width = (before + after)?;
    let middle = match spacing.rank() {
        0 => (part(x, 2.into(), inner.clone())? - part(x, Dim::ZERO, inner.clone())) / width,
        _ => ((left * after)? + (right * before)) / width,
    };
    let (mut first, mut last) =
        (part(secants, Dim::ZERO, Dim::ONE)?, part(secants, inner.clone(), Dim::ONE)?);
    if edge_order == 2 {
        let bend = ((right - left) / width)?;
        first = (first - part((bend * before)?, Dim::ZERO, Dim::ONE))?;
        last = (last + part((bend * after)?, &inner - 1, Dim::ONE))?;
    }
    join(vec![first, middle?, last], axis)
}

fn trapezoid<'s>(
    y: Array<'s>,
    x: Option<Array<'s>>,
    dx: Array<'s>,
    axis: i64,
) -> Result<Array<'s>> {
    let (y, own) = (y.cast(quotient_dtype(y.dtype()))?, y.axis(axis)?);
    let widths = match x {
        None => dx,
        Some(x) if x.rank() == 1 => along(differences(x, 0)?, y, own)?,
        Some(x) => differences(x, x.axis(axis)?)?,
    };
    let [earlier, later] = neighbours(y, own)?;
    let areas = ((widths * (earlier + later))? / 2.0)?;
    areas.fold(Monoid::Sum, &[areas.axis(axis)?])
}

fn unwrap(x: Array, discont: Option<f64>, axis: i64, period: f64) -> Result<Array> {
    let (x, own, half) = (x.cast(quotient_dtype(x.dtype()))?, x.axis(axis)?, period / 2.0);
    if x.size(own) == Dim::ZERO {
        return Ok(x);
    }
    let steps = differences(x.stop_gradient()?, own)?;
    let wrapped = (remainder((steps + half)?, x.lift(period)?)? - half)?;
    let wrapped = (wrapped.eq(-half)? & steps.gt(0))?.select(half, wrapped)?;
    let jumps = steps.abs()?.lt(discont.unwrap_or(half))?.select(0.0, wrapped - steps)?;
    x + running(jumps, Monoid::Sum, Some(axis), None, true)
}

fn interp<'s>(
    x: Array<'s>,
    xp: Array<'s>,
    fp: Array<'s>,
    left: Option<Array<'s>>,
    right: Option<Array<'s>>,
    period: Option<Array<'s>>,
) -> Result<Array<'s>> {
    ensure!(xp.rank() == 1 && fp.rank() == 1, ShapeMismatch, "`xp` and `fp` must be vectors");
    let size = xp.size(0);
    x.scope.same_size(&fp.size(0), &size)?;
    x.scope.oblige(Condition::at_most(1, &size), || "it needs at least one point".into())?;
    let [x, xp, fp] = [x.cast(DType::F64)?, xp.cast(DType::F64)?, fp.cast(DType::F64)?];
    let (first, last) = (|x: Array<'s>| x.slice(0, 0, 1), |x: Array<'s>| x.slice(0, &size - 1, 1));
    if let Some(period) = period {
        let period = period.abs()?;
        let xp = remainder(xp, period)?;
        let order = xp.argsort(0, false)?;
        let (xp, fp) = (xp.take_unchecked(0, order)?, fp.take_unchecked(0, order)?);
        let xp = join(vec![(last(xp) - period)?, xp, (first(xp) + period)?], 0)?;
        let fp = join(vec![last(fp)?, fp, first(fp)?], 0)?;
        return interp(remainder(x, period)?, xp, fp, None, None, None);
    }
    // The last point belongs to the last interval, so that it has that interval's slope.
    let upper = searchsorted(xp, x, true)?.max(1)?.min(&size - 1)?;
    let lower = (upper - 1)?.max(0)?;
    let (x0, x1) = (xp.take_unchecked(0, lower)?, xp.take_unchecked(0, upper)?);
    let (y0, y1) = (fp.take_unchecked(0, lower)?, fp.take_unchecked(0, upper)?);
    let line = ((((y1 - y0)? / (x1 - x0))? * (x - x0))? + y0)?;
    let flat =
        x.is_nan()?.select(x, x.eq(x1)?.select(y1, (x.eq(x0)? | y0.eq(y1))?.select(y0, line)));
    let inside = line.is_nan()?.select(flat, line)?;
    let scalar = |x: Result<Array<'s>>| x?.cast(DType::F64)?.reshape(&[]);
    let below = scalar(left.map_or_else(|| first(fp), Ok));
    let above = scalar(right.map_or_else(|| last(fp), Ok));
    x.lt(scalar(first(xp)))?.select(below, x.gt(scalar(last(xp)))?.select(above, inside))
}

/// Horner's rule; the coefficient of the highest power comes first.
fn polyval<'s>(coefficients: Array<'s>, x: Array<'s>) -> Result<Array<'s>> {
    coefficients.demand_rank(1)?;
    let (coefficients, zero) = (unstack(coefficients, None)?, x.full_like(0.0)?);
    let Some((&leading, rest)) = coefficients.split_first() else { return Ok(zero) };
    rest.iter().try_fold(add(zero, leading)?, |sum, &next| add(multiply(sum, x)?, next))
}

/// The sums of `a[n + k] * v[k]`. `is_convolution` says where the `same` part is centred.
fn correlate<'s>(
    a: Array<'s>,
    v: Array<'s>,
    mode: String,
    is_convolution: bool,
) -> Result<Array<'s>> {
    let [a, v] = promote([a.with_rank(1)?, v.with_rank(1)?])?;
    ensure!(a.rank() == 1 && v.rank() == 1, ShapeMismatch, "it takes two vectors");
    let (n, m) = (a.size(0), v.size(0));
    a.scope.oblige(Condition::at_most(1, n.lesser(&m)), || "neither may be empty".into())?;
    let (shorter, longer) = (n.lesser(&m), n.greater(&m));
    let (skipped, length) = match mode.as_str() {
        "full" => (Dim::ZERO, &n + &m - 1),
        "valid" => (&shorter - 1, longer - &shorter + 1),
        "same" if is_convolution => ((&shorter - 1).floor_div(&2.into()), longer),
        "same" => ((&shorter - 1 + (&longer - &n).lesser(&Dim::ONE)).floor_div(&2.into()), longer),
        _ => {
            return Err(error!(
                InvalidArgument,
                "the mode must be full, same or valid, not `{mode}`"
            ));
        }
    };
    // Sliding over the longer one makes no products with padding but at the ends.
    let (long, short) = if (&m - &n).at_least(1) { (v.reverse(0)?, a.reverse(0)?) } else { (a, v) };
    let reach = short.size(0) - 1;
    let (before, after) = (&reach - &skipped, &skipped + &length - long.size(0));
    let padded = match before.at_least(0) && after.at_least(0) {
        true => long.pad_zeros(0, &before, &after)?,
        false => long.pad_zeros(0, &reach, &reach)?.slice(0, skipped, length + &reach)?,
    };
    dot(padded.windows(Window { axis: 0, stride: 1, dilation: 1 }, &short.size(0))?, short)
}
