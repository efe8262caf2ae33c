//! Functions that pick elements by arrays of positions or conditions.

use super::Arg;
use super::arrange::resize;
use super::array::Array;
use super::catalogue::functions;
use super::elementwise::remainder;
use super::index::update;
use super::promote::promote_all;
use super::reduce::{Axes, Reduction, total};
use super::selection::{as_index, checked_index};
use super::shape::{broadcast_arrays, broadcast_shapes, distinct_axes, stack};
use crate::op::Monoid;
use crate::{Code, DType, Dim, Op, Result, Shape, ensure, error};

functions! {
    take(x, indices, axis, mode);
    take_along_axis(x, indices, axis);
    put_along_axis(x, indices, values, axis);
    fill_diagonal(x, values);
    choose(indices, choices, mode);
    select(conditions, choices, default);
    diagonal(x, offset, axis1, axis2);
    trace(x, offset, axis1, axis2, dtype) => {
        let diagonals = diagonal(x, offset, axis1, axis2)?;
        total(Reduction::new(diagonals, Axes::one(-1), false)?, Monoid::Sum, dtype, None)
    };
    unravel_index(indices, shape);
    ravel_multi_index(indices, shape, mode);
}

impl Array<'_> {
    /// `take` at `i64` positions that are known to be in range.
    pub fn take_unchecked(self, axis: usize, positions: Self) -> Result<Self> {
        let shape = [&self.shape()[..axis], &positions.shape()].concat();
        self.apply(Op::Gather { batch: axis }, &[positions.broadcast_to(&shape)?])
    }

    /// `take_along_axis` at `i64` positions that are known to be in range, and whose other axes
    /// have this array's sizes.
    pub fn pick_along(self, axis: usize, positions: Self) -> Result<Self> {
        let last = self.rank() - 1;
        let (x, positions) = (self.move_axis(axis, last)?, positions.move_axis(axis, last)?);
        x.apply(Op::Gather { batch: last }, &[positions])?.move_axis(last, axis)
    }
}

/// Positions along `axis`, where `mode` says what becomes of an index that is out of range.
fn positions<'s>(
    index: Array<'s>,
    axis: usize,
    size: &Dim,
    mode: Option<&str>,
) -> Result<Array<'s>> {
    let index = if index.dtype() == DType::Bool { index.cast(DType::I64)? } else { index };
    match mode.unwrap_or("raise") {
        "wrap" if *size != Dim::ZERO => remainder(as_index(index)?, index.lift(size.clone())?),
        "clip" if *size != Dim::ZERO => as_index(index)?.max(0)?.min(size - 1),
        "raise" | "wrap" | "clip" => checked_index(index, axis, size),
        mode => Err(error!(InvalidArgument, "there is no mode `{mode}`")
            .with_help("use raise, wrap or clip")),
    }
}

/// As [`positions`], but a negative index is out of range instead of counting from the end.
fn unsigned_positions<'s>(index: Array<'s>, size: &Dim, mode: Option<&str>) -> Result<Array<'s>> {
    if mode.is_some_and(|mode| mode != "raise") {
        return positions(index, 0, size, mode);
    }
    let index =
        if index.dtype() == DType::Bool { index.cast(DType::I64)? } else { as_index(index)? };
    let (message, witness) =
        ("index {} is out of range for size {}".into(), index.lift(size.clone())?);
    index.check_range(0, size - 1, Code::IndexOutOfRange, message, &[witness])?;
    Ok(index)
}

fn take<'s>(
    x: Array<'s>,
    index: Array<'s>,
    axis: Option<i64>,
    mode: Option<String>,
) -> Result<Array<'s>> {
    let (x, axis) = x.along(axis)?;
    x.take_unchecked(axis, positions(index, axis, &x.size(axis), mode.as_deref())?)
}

fn along_axis<'s>(x: Array<'s>, index: Array<'s>, axis: Option<i64>) -> Result<(Array<'s>, usize)> {
    let (x, axis) = x.along(axis)?;
    ensure!(x.rank() == index.rank(), ShapeMismatch, "the indices need {} axes", x.rank());
    Ok((x, axis))
}

fn take_along_axis<'s>(x: Array<'s>, index: Array<'s>, axis: Option<i64>) -> Result<Array<'s>> {
    let (x, axis) = along_axis(x, index, axis)?;
    let index = checked_index(index, axis, &x.size(axis))?;
    let mut shape = broadcast_shapes([x.shape_with(axis, 1), index.shape()]);
    let index = index.broadcast_to(&shape)?;
    shape[axis] = x.size(axis);
    x.broadcast_to(&shape)?.pick_along(axis, index)
}

fn put_along_axis<'s>(
    x: Array<'s>,
    index: Array<'s>,
    values: Array<'s>,
    axis: Option<i64>,
) -> Result<Array<'s>> {
    let (flat, axis) = along_axis(x, index, axis)?;
    let item = |other: usize| {
        let mut shape = vec![Dim::ONE; flat.rank()];
        shape[other] = flat.size(other);
        Ok(if other == axis { index } else { x.scope.iota(&shape, other)? }.operand().into())
    };
    let items = (0..flat.rank()).map(item).collect::<Result<Vec<Arg>>>()?;
    update(flat, &items, values, None)?.reshape(&x.shape())
}

fn choose<'s>(
    index: Array<'s>,
    mut choices: Vec<Array<'s>>,
    mode: Option<String>,
) -> Result<Array<'s>> {
    let index = unsigned_positions(index, &choices.len().into(), mode.as_deref())?;
    promote_all(&mut choices)?;
    choices.push(index);
    let mut choices = broadcast_arrays(choices)?;
    let index = choices.remove(choices.len() - 1);
    stack(choices, Some(-1))?.apply(Op::Gather { batch: index.rank() }, &[index])
}

fn select<'s>(
    conditions: Vec<Array<'s>>,
    mut choices: Vec<Array<'s>>,
    default: Array<'s>,
) -> Result<Array<'s>> {
    ensure!(conditions.len() == choices.len(), InvalidArgument, "each condition needs one choice");
    choices.push(default);
    promote_all(&mut choices)?;
    let otherwise = choices.remove(conditions.len());
    let mut cases = conditions.into_iter().zip(choices).rev();
    cases.try_fold(otherwise, |otherwise, (condition, then)| condition.select(then, otherwise))
}

/// The diagonals of the matrices that two axes span, along a new last axis.
pub(super) fn diagonal(
    x: Array,
    offset: Option<i64>,
    first: Option<i64>,
    second: Option<i64>,
) -> Result<Array> {
    x.demand_rank(2)?;
    let axes = distinct_axes(&[first.unwrap_or(0), second.unwrap_or(1)], x.rank())?;
    let others = (0..x.rank()).filter(|axis| !axes.contains(axis));
    let (x, batch) = (x.permute(&others.chain(axes.clone()).collect::<Vec<_>>())?, x.rank() - 2);
    let (row, column) = ((-offset.unwrap_or(0)).max(0), offset.unwrap_or(0).max(0));
    let length =
        x.scope.positive_part(&(x.size(batch) - row).lesser(&(x.size(batch + 1) - column)));
    let positions = x.scope.iota(&[&x.shape()[..batch], &[length]].concat(), batch)?;
    let from = |start| if start == 0 { Ok(positions) } else { positions + start };
    x.apply(Op::Gather { batch }, &[from(row)?, from(column)?])
}

/// `values` are repeated as often as it takes.
fn fill_diagonal<'s>(x: Array<'s>, values: Array<'s>) -> Result<Array<'s>> {
    x.demand_rank(2)?;
    let length = [x.shape().iter().fold(x.size(0), |least, size| least.lesser(size))];
    let items = vec![x.scope.iota(&length, 0)?.operand().into(); x.rank()];
    update(x, &items, resize(values.convert(x.dtype())?, length.into())?, None)
}

fn unravel_index(index: Array, shape: Shape) -> Result<Vec<Array>> {
    let flat = unsigned_positions(index, &Dim::product(&shape), None)?;
    let along = |axis: usize| (flat / Dim::product(&shape[axis + 1..]))?.rem(shape[axis].clone());
    (0..shape.len()).map(along).collect()
}

fn ravel_multi_index(indices: Vec<Array>, shape: Shape, mode: Option<String>) -> Result<Array> {
    let fits = indices.len() == shape.len() && !shape.is_empty();
    ensure!(fits, InvalidArgument, "each of the shape's axes needs one index");
    indices.iter().zip(&shape).try_fold(indices[0].lift(0)?, |flat, (&index, size)| {
        (flat * size.clone())? + unsigned_positions(index, size, mode.as_deref())
    })
}
