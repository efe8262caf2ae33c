//! Functions that make arrays from shapes and numbers. They are formulas over positions, so they
//! fuse into their users instead of taking memory.

use std::f64::consts::PI;

use super::Arg;
use super::arg::Parameter;
use super::array::{Array, Scope};
use super::catalogue::functions;
use super::promote::{common_dtype, convert_all, quotient_dtype};
use super::reduce::total_dtype;
use super::shape::{position, stack};
use super::take::diagonal;
use crate::op::{Binary, Compare, Monoid, Unary};
use crate::{DType, Dim, Op, Result, Scalar, Shape, ensure};

functions! {
    asarray(scope, x, dtype);
    zeros(scope: &Scope, shape: Shape, dtype: Option<DType>)
        => scope.full(dtype.unwrap_or(DType::F64), &shape, 0.0);
    ones(scope: &Scope, shape: Shape, dtype: Option<DType>)
        => scope.full(dtype.unwrap_or(DType::F64), &shape, 1.0);
    full(shape: Shape, value: Array, dtype: Option<DType>)
        => value.convert(dtype.unwrap_or(value.dtype()))?.broadcast_to(&shape);
    full_like(x: Array, value: Array, dtype: Option<DType>, shape: Option<Shape>)
        => value.convert(dtype.unwrap_or(x.dtype()))?.broadcast_to(&shape.unwrap_or(x.shape()));
    arange(scope, start, stop, step, dtype);
    linspace(start, stop, num, endpoint, dtype, axis);
    logspace(start, stop, num, endpoint, base: Array, dtype, axis) => {
        let exponents = linspace(start, stop, num, endpoint, None, None)?;
        // The base broadcasts against the ends, and never along the samples.
        let mut missing = exponents.rank()..=base.rank();
        let exponents = missing.try_fold(exponents, |x, _| x.insert_axis(1))?;
        placed(base.binary(Binary::Pow, exponents)?, dtype, axis)
    };
    geomspace(start, stop, num, endpoint, dtype, axis);
    eye(scope, rows: Dim, columns: Option<Dim>, k, dtype: Option<DType>)
        => band(scope, &rows, columns.as_ref().unwrap_or(&rows), Compare::Eq, k)?
            .cast(dtype.unwrap_or(DType::F64));
    tri(scope, rows: Dim, columns: Option<Dim>, k, dtype: Option<DType>)
        => band(scope, &rows, columns.as_ref().unwrap_or(&rows), Compare::Le, k)?
            .cast(dtype.unwrap_or(DType::F64));
    tril(x, k) => triangle(x, Compare::Le, k);
    triu(x, k) => triangle(x, Compare::Ge, k);
    diag(x, k);
    meshgrid(arrays, cartesian, sparse);
    indices(scope, shape, dtype);
    vander(x, columns, increasing);
    hanning(scope, length) => cosine_window(scope, length, &[0.5, 0.5]);
    hamming(scope, length) => cosine_window(scope, length, &[0.54, 0.46]);
    blackman(scope, length) => cosine_window(scope, length, &[0.42, 0.5, 0.08]);
    bartlett(scope, length) => 1.0 - centred(scope, length)?.abs()?;
}

fn asarray<'s>(scope: &'s Scope<'s>, x: Arg, dtype: Option<DType>) -> Result<Array<'s>> {
    let mut pending = vec![&x];
    while let (Some(arg), Some(dtype)) = (pending.pop(), dtype.filter(|dtype| dtype.is_integer())) {
        match (arg, dtype.integer_range()) {
            (Arg::List(items), _) => pending.extend(items),
            (Arg::Int(value), Some((least, greatest))) => {
                let fits = (least..=greatest).contains(value);
                ensure!(fits, DType, "the integer {value} does not fit in {dtype}");
            }
            _ => {}
        }
    }
    let x = scope.array(&x)?;
    x.convert(dtype.unwrap_or(x.dtype()))
}

fn arange<'s>(
    scope: &'s Scope<'s>,
    start: Arg,
    stop: Option<Arg>,
    step: Option<Arg>,
    dtype: Option<DType>,
) -> Result<Array<'s>> {
    let (start, stop) = stop.map_or((Arg::Int(0), start.clone()), |stop| (start, stop));
    let bounds =
        [scope.known(&start)?, scope.known(&stop)?, scope.known(&step.unwrap_or(1.into()))?];
    let step = f64::read(scope, &bounds[2])?;
    ensure!(step != 0.0, InvalidArgument, "the step must not be 0");
    if bounds.iter().any(|bound| matches!(bound, Arg::Float(_))) {
        let (start, dtype) = (f64::read(scope, &bounds[0])?, dtype.unwrap_or(DType::F64));
        let count = ((f64::read(scope, &bounds[1])? - start) / step).ceil();
        ensure!(count.is_finite(), InvalidArgument, "the range has no finite length");
        // NumPy steps by the difference of the first two elements, as they are stored.
        let stored = |value| Scalar::from_f64(dtype, value).to_f64();
        let (first, step) = (stored(start), stored(start + step) - stored(start));
        let positions = scope.iota(&[Dim::from(count.max(0.0) as i64)], 0)?;
        let positions = positions.cast(quotient_dtype(dtype).accumulator())?;
        return ((positions * step)? + first)?.cast(dtype);
    }
    let (start, stop) = (Dim::read(scope, &bounds[0])?, Dim::read(scope, &bounds[1])?);
    let step = i64::read(scope, &bounds[2])?;
    let distance = scope.positive_part(&((stop - &start) * step.signum()));
    let mut values =
        scope.iota(&[(distance + (step.abs() - 1)).floor_div(&step.abs().into())], 0)?;
    if step != 1 {
        values = (values * step)?;
    }
    if start != Dim::ZERO {
        values = (values + start)?;
    }
    values.cast(dtype.unwrap_or(DType::I64))
}

/// The positions `0..num` along a new first axis, to broadcast against arrays of `rank` axes.
fn sample_positions<'s>(scope: &'s Scope<'s>, num: &Dim, rank: usize) -> Result<Array<'s>> {
    scope.iota(&[vec![num.clone()], vec![Dim::ONE; rank]].concat(), 0)
}

/// Moves the samples from the first axis to `axis`, and casts them.
fn placed(samples: Array, dtype: Option<DType>, axis: Option<i64>) -> Result<Array> {
    let samples = samples.move_axis(0, position(axis.unwrap_or(0), samples.rank())?)?;
    samples.cast(dtype.unwrap_or(samples.dtype()))
}

pub(super) fn linspace<'s>(
    start: Array<'s>,
    stop: Array<'s>,
    num: Dim,
    endpoint: bool,
    dtype: Option<DType>,
    axis: Option<i64>,
) -> Result<Array<'s>> {
    let (float, mut ends) = (quotient_dtype(common_dtype(&[start, stop])), [start, stop]);
    convert_all(&mut ends, float.accumulator())?;
    let [start, stop] = ends;
    let positions = sample_positions(start.scope, &num, start.rank().max(stop.rank()))?;
    let intervals = (&num - i64::from(endpoint)).greater(&Dim::ONE);
    let step = (stop - start)? / intervals.clone();
    let mut samples = ((positions.cast(start.dtype())? * step)? + start)?;
    if endpoint {
        samples = positions.eq(intervals)?.select(stop, samples)?;
    }
    if dtype.is_some_and(DType::is_integer) {
        samples = samples.floor()?;
    }
    placed(samples, dtype.or(Some(float)), axis)
}

fn geomspace<'s>(
    start: Array<'s>,
    stop: Array<'s>,
    num: Dim,
    endpoint: bool,
    dtype: Option<DType>,
    axis: Option<i64>,
) -> Result<Array<'s>> {
    let (start, stop) = (start.cast(DType::F64)?, stop.cast(DType::F64)?);
    let sign = start.lt(0)?.select(-1.0, 1.0)?;
    let exponent = |end: Array<'s>| (end * sign)?.unary(Unary::Log10);
    let exponents = linspace(exponent(start)?, exponent(stop)?, num.clone(), endpoint, None, None)?;
    let mut samples = (start.lift(10.0)?.binary(Binary::Pow, exponents) * sign)?;
    let positions = sample_positions(start.scope, &num, samples.rank() - 1)?;
    if endpoint {
        samples = positions.eq(num - 1)?.select(stop, samples)?;
    }
    placed(positions.eq(0)?.select(start, samples)?, dtype, axis)
}

/// The matrix that is true where `column - row` stands in `relation` to `k`.
pub(super) fn band<'s>(
    scope: &'s Scope<'s>,
    rows: &Dim,
    columns: &Dim,
    relation: Compare,
    k: Option<Dim>,
) -> Result<Array<'s>> {
    let shape = [rows.clone(), columns.clone()];
    let row = scope.iota(&shape, 0)?;
    let row = k.filter(|k| *k != Dim::ZERO).map_or(Ok(row), |k| row + k)?;
    scope.iota(&shape, 1)?.compare(relation, row)
}

pub(super) fn triangle(x: Array, relation: Compare, k: Option<Dim>) -> Result<Array> {
    x.demand_rank(1)?;
    let (rows, columns) = (x.size(x.rank().saturating_sub(2)), x.size(x.rank() - 1));
    band(x.scope, &rows, &columns, relation, k)?.select(x, x.full_like(0.0))
}

fn diag(x: Array, k: Option<i64>) -> Result<Array> {
    if x.rank() == 2 {
        return diagonal(x, k, None, None);
    }
    ensure!(x.rank() == 1, ShapeMismatch, "it takes a vector or a matrix");
    let (k, size) = (k.unwrap_or(0), x.size(0) + k.unwrap_or(0).abs());
    let by_column = x.pad_zeros(0, &k.max(0).into(), &(-k).max(0).into())?;
    band(x.scope, &size, &size, Compare::Eq, Some(k.into()))?
        .select(by_column, by_column.full_like(0.0))
}

fn meshgrid(arrays: Vec<Array>, cartesian: bool, sparse: bool) -> Result<Vec<Array>> {
    let mut axes: Vec<_> = (0..arrays.len()).collect();
    if cartesian && axes.len() > 1 {
        axes.swap(0, 1);
    }
    let grid = |(x, &own): (&Array<'_>, &usize)| -> Shape {
        let size = |(axis, &source): (usize, &usize)| match sparse && axis != own {
            true => Dim::ONE,
            false if axis == own => x.ty().volume(),
            false => arrays[source].ty().volume(),
        };
        axes.iter().enumerate().map(size).collect()
    };
    let pairs = arrays.iter().zip(&axes);
    pairs.map(|(x, axis)| x.ravel()?.spread(&grid((x, axis)), &[*axis])).collect()
}

fn indices<'s>(scope: &'s Scope<'s>, shape: Shape, dtype: Option<DType>) -> Result<Array<'s>> {
    let grids = (0..shape.len()).map(|axis| scope.iota(&shape, axis)).collect::<Result<_>>()?;
    stack(grids, None)?.cast(dtype.unwrap_or(DType::I64))
}

fn vander(x: Array, columns: Option<Dim>, increasing: bool) -> Result<Array> {
    ensure!(x.rank() == 1, ShapeMismatch, "it takes a vector");
    let shape = [x.size(0), columns.unwrap_or(x.size(0))];
    let x = x.cast(total_dtype(x.dtype()))?.insert_axis(1)?;
    let factors = x.scope.iota(&shape, 1)?.eq(0)?.select(1, x)?;
    let powers =
        factors.apply(Op::Cumulative { monoid: Monoid::Prod, axis: 1, reverse: false }, &[])?;
    if increasing { Ok(powers) } else { powers.reverse(1) }
}

/// `length` evenly spaced points from -1 to 1; a single point is 0.
fn centred<'s>(scope: &'s Scope<'s>, length: Dim) -> Result<Array<'s>> {
    let last = &length - 1;
    let offsets = ((scope.iota(&[scope.positive_part(&length)], 0)? * 2)? - last.clone())?;
    offsets.cast(DType::F64)? / last.greater(&Dim::ONE)
}

fn cosine_window<'s>(scope: &'s Scope<'s>, length: Dim, weights: &[f64]) -> Result<Array<'s>> {
    let points = centred(scope, length)?;
    let term = |k: usize| weights[k] * (points * (PI * k as f64))?.unary(Unary::Cos)?;
    (1..weights.len()).try_fold(points.lift(weights[0])?, |sum, k| sum + term(k))
}
