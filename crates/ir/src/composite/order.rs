//! Running folds, sorting and searching. NaN sorts last, and every sort is stable.

use super::array::Array;
use super::catalogue::functions;
use super::promote::promote;
use super::reduce::{on_dtype, total_dtype};
use crate::op::Monoid;
use crate::{Condition, DType, Dim, Op, Result, ensure, error};

functions! {
    cumsum(x, axis, dtype, include_initial) => running(x, Monoid::Sum, axis, dtype, include_initial);
    cumprod(x, axis, dtype, include_initial) => running(x, Monoid::Prod, axis, dtype, include_initial);
    cummax(x: Array, axis) => running(x, Monoid::Max, axis, Some(x.dtype()), false);
    cummin(x: Array, axis) => running(x, Monoid::Min, axis, Some(x.dtype()), false);
    sort(x: Array, axis, descending) => x.along(axis).and_then(|(x, axis)| x.sort(axis, descending));
    argsort(x: Array, axis, descending) => x.along(axis).and_then(|(x, axis)| x.argsort(axis, descending));
    lexsort(keys);
    top_k(x, k, axis);
    searchsorted(sorted, values, side: Option<String>) => match side.as_deref().unwrap_or("left") {
        side @ ("left" | "right") => searchsorted(sorted, values, side == "right"),
        side => Err(error!(InvalidArgument, "the side must be left or right, not `{side}`")),
    };
    digitize(x, bins, right);
    isin(x, members, invert);
}

pub(super) fn running(
    x: Array,
    monoid: Monoid,
    axis: Option<i64>,
    dtype: Option<DType>,
    include_initial: bool,
) -> Result<Array> {
    let (x, axis) = x.cast(dtype.unwrap_or(total_dtype(x.dtype())))?.along(axis)?;
    let monoid = on_dtype(monoid, x.dtype());
    let folds = x.apply(Op::Cumulative { monoid, axis, reverse: false }, &[])?;
    folds.pad_with(axis, &[i64::from(include_initial).into(), Dim::ZERO], [x.identity(monoid)?; 2])
}

impl Array<'_> {
    pub fn argsort(self, axis: usize, descending: bool) -> Result<Self> {
        // Reversing before and after keeps equal elements in their order.
        if descending {
            let from_end = self.reverse(axis)?.argsort(axis, false)?.reverse(axis)?;
            return self.lift(self.size(axis) - 1) - from_end;
        }
        let last = self.rank() - 1;
        self.move_axis(axis, last)?.apply(Op::Argsort, &[])?.move_axis(last, axis)
    }

    pub fn sort(self, axis: usize, descending: bool) -> Result<Self> {
        self.pick_along(axis, self.argsort(axis, descending)?)
    }
}

/// The order along the last axis by the last key, then by the one before it, and so on.
fn lexsort(keys: Vec<Array>) -> Result<Array> {
    ensure!(!keys.is_empty(), InvalidArgument, "it needs at least one key");
    let axis = keys[0].axis(-1)?;
    keys[1..].iter().try_fold(keys[0].argsort(axis, false)?, |order, key| {
        let key = key.broadcast_to(&order.shape())?.pick_along(axis, order)?;
        order.pick_along(axis, key.argsort(axis, false)?)
    })
}

/// The `k` greatest elements, greatest first, and their positions.
fn top_k(x: Array, k: Dim, axis: Option<i64>) -> Result<Vec<Array>> {
    let axis = x.axis(axis.unwrap_or(-1))?;
    let size = x.size(axis);
    x.scope
        .oblige(Condition::at_most(&k, &size), || format!("k = {k} exceeds the size, {size}"))?;
    let positions = x.argsort(axis, true)?.slice(axis, 0, k)?;
    Ok(vec![x.pick_along(axis, positions)?, positions])
}

/// Up to this size, comparing with every element is faster than bisecting.
const COMPARED_IN_FULL: usize = 16;

/// The most elements that a vector of symbolic size can have.
const LONGEST: usize = crate::Type::MAX_BYTES;

/// How many elements of `sorted` come before each value; equal ones do if `right`.
pub(super) fn searchsorted<'s>(
    sorted: Array<'s>,
    values: Array<'s>,
    right: bool,
) -> Result<Array<'s>> {
    ensure!(sorted.rank() == 1, ShapeMismatch, "the sorted array must be a vector");
    let [sorted, values] = promote([sorted, values.strong()])?;
    let precedes = |element: Array<'s>, value: Array<'s>| match (right, value.dtype().is_float()) {
        (true, true) => element.le(value)? | value.is_nan(),
        (false, true) => !(element.ge(value)? | element.is_nan())?,
        (true, false) => element.le(value),
        (false, false) => element.lt(value),
    };
    let size = sorted.size(0);
    let most = size.as_usize().unwrap_or(LONGEST);
    if most <= COMPARED_IN_FULL {
        let before = precedes(sorted, values.insert_axis(values.rank())?)?;
        return before.cast(DType::I64)?.fold(Monoid::Sum, &[values.rank()]);
    }
    // The count is found bit by bit, from the top. A probe past the end reads the last element.
    let none = values.scope.full(DType::I64, &values.shape(), 0.0)?;
    let count = (0..=most.ilog2()).rev().try_fold(none, |count, bit| {
        let probe = (count + ((1i64 << bit) - 1))?;
        precedes(sorted.take_unchecked(0, probe)?, values)?.select(probe + 1, count)
    });
    count?.min(size)
}

fn digitize<'s>(x: Array<'s>, bins: Array<'s>, right: bool) -> Result<Array<'s>> {
    let rising = searchsorted(bins, x, !right)?;
    let size = bins.size(0);
    if size == Dim::ZERO {
        return Ok(rising);
    }
    let falls = bins.slice(0, 0, 1)?.gt(bins.slice(0, &size - 1, 1))?.reshape(&[])?;
    falls.select(x.lift(size)? - searchsorted(bins.reverse(0)?, x, !right), rising)
}

fn isin<'s>(x: Array<'s>, members: Array<'s>, invert: bool) -> Result<Array<'s>> {
    let members = members.ravel()?;
    let found = if members.size(0).as_usize().is_some_and(|size| size > 16 * COMPARED_IN_FULL) {
        let sorted = members.sort(0, false)?;
        sorted.take_unchecked(0, searchsorted(sorted, x, false)?)?.eq(x)?
    } else {
        x.insert_axis(x.rank())?.eq(members)?.fold(Monoid::Max, &[x.rank()])?
    };
    if invert { !found } else { Ok(found) }
}
