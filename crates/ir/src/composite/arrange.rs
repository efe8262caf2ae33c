//! Functions that move, repeat, join and split the elements of arrays.

use super::Arg;
use super::arg::Parameter;
use super::array::{Array, Scope};
use super::catalogue::functions;
use super::elementwise::remainder;
use super::reduce::Axes;
use super::selection::{Span, as_index};
use super::shape::{MAX_PARTS, concatenate, distinct_axes, join, position, swapaxes};
use crate::op::{Layout, Window};
use crate::{Condition, DType, Dim, Literal, Result, Scalar, Shape, ensure, error};

functions! {
    flip(x: Array, axis: Axes) => axis.of(x)?.into_iter().try_fold(x.strong(), Array::reverse);
    rot90(x, k, axes);
    roll(x, shift, axis);
    tile(x, repetitions);
    repeat(x, repeats, axis);
    resize(x, shape);
    atleast(x, rank);
    hstack(arrays: Vec<Array>) => {
        let axis = arrays.first().is_some_and(|x| x.rank() > 1);
        joined(arrays, axis.into(), |x| x.with_rank(1))
    };
    vstack(arrays) => joined(arrays, 0, |x| x.with_rank(2));
    dstack(arrays) => joined(arrays, 2, |x| atleast(x, 3));
    column_stack(arrays)
        => joined(arrays, 1, |x| if x.rank() < 2 { x.ravel()?.insert_axis(1) } else { Ok(x) });
    block(scope: &Scope, blocks: Arg) => block(scope, &blocks).map(|(x, _)| x);
    split(x, sections, axis) => split(x, sections, axis, true);
    array_split(x, sections, axis) => split(x, sections, axis, false);
    insert(x, positions, values, axis);
    delete(x, positions, axis);
    sliding_window_view(x, window, axis);
}

fn rot90(x: Array, k: i64, axes: Vec<i64>) -> Result<Array> {
    let [first, second] = distinct_axes(&axes, x.rank())?[..] else {
        return Err(error!(InvalidArgument, "a rotation needs two axes"));
    };
    let turn = |x, _| swapaxes(Array::reverse(x, second)?, first as i64, second as i64);
    (0..k.rem_euclid(4)).try_fold(x.strong(), turn)
}

fn roll(x: Array, shifts: Vec<Arg>, axes: Option<Vec<i64>>) -> Result<Array> {
    let Some(axes) = axes else {
        return roll(x.ravel()?, shifts, Some(vec![0]))?.reshape(&x.shape());
    };
    let count = if shifts.len() == 1 { axes.len() } else { shifts.len() };
    ensure!([1, count].contains(&axes.len()), InvalidArgument, "each shift needs one axis");
    shifts.iter().cycle().zip(axes.iter().cycle()).take(count).try_fold(
        x.strong(),
        |x, (shift, &axis)| {
            let axis = x.axis(axis)?;
            let size = x.size(axis);
            let Ok(shift) = Dim::read(x.scope, shift) else {
                let sources =
                    x.scope.iota(std::slice::from_ref(&size), 0)? - as_index(x.scope.array(shift)?);
                return x.take_unchecked(axis, remainder(sources?, x.lift(size)?)?);
            };
            let moved = match shift {
                _ if size == Dim::ZERO => Dim::ZERO,
                shift if shift.at_least(0) && (&size - &shift).at_least(0) => shift,
                shift if (-&shift).at_least(0) && (&size + &shift).at_least(0) => &size + shift,
                shift => shift.modulo(&size),
            };
            let kept = size - &moved;
            join(vec![x.slice(axis, &kept, moved)?, x.slice(axis, 0, kept)?], axis)
        },
    )
}

/// Repeats along `axis`: the whole axis if `whole`, else each of its elements.
fn stretch<'s>(x: Array<'s>, axis: usize, count: &Dim, whole: bool) -> Result<Array<'s>> {
    if *count == Dim::ONE {
        return Ok(x.strong());
    }
    let new = if whole { axis } else { axis + 1 };
    let widened = x.insert_axis(new)?;
    let repeated = widened.broadcast_to(&widened.shape_with(new, count))?;
    repeated.reshape(&x.shape_with(axis, x.size(axis) * count))
}

fn tile(x: Array, repetitions: Shape) -> Result<Array> {
    let x = x.with_rank(repetitions.len())?;
    let mut axes = (0..x.rank()).rev().zip(repetitions.iter().rev());
    axes.try_fold(x, |x, (axis, count)| stretch(x, axis, count, true))
}

/// The most positions that are listed in a constant.
const LISTED_POSITIONS: usize = 1 << 28;

fn take_listed<'s>(x: Array<'s>, axis: usize, positions: &[usize]) -> Result<Array<'s>> {
    let elements = positions.iter().map(|&at| Scalar::from_int(DType::I64, at as i128));
    let index =
        x.scope.constant(Literal::from_scalars(DType::I64, &[positions.len()], elements)?)?;
    x.take_unchecked(axis, index)
}

fn repeat(x: Array, repeats: Shape, axis: Option<i64>) -> Result<Array> {
    let (x, axis) = x.along(axis)?;
    if let [count] = &repeats[..] {
        return stretch(x, axis, count, false);
    }
    x.scope.same_size(&x.size(axis), &repeats.len().into())?;
    let count = |count: &Dim| usize::read(x.scope, &count.clone().into());
    let counts = repeats.iter().map(count).collect::<Result<Vec<_>>>()?;
    let total = counts.iter().fold(0, |total: usize, &count| total.saturating_add(count));
    ensure!(total <= LISTED_POSITIONS, Limit, "{total} repetitions are past the limit of 2^28");
    let runs =
        counts.into_iter().enumerate().flat_map(|(at, count)| std::iter::repeat_n(at, count));
    take_listed(x, axis, &runs.collect::<Vec<_>>())
}

pub(super) fn resize(x: Array, shape: Shape) -> Result<Array> {
    let sources = x.scope.iota(&[Dim::product(&shape)], 0)?.rem(x.ty().volume())?;
    x.ravel()?.take_unchecked(0, sources)?.reshape(&shape)
}

/// NumPy's `atleast_1d`, `atleast_2d` and `atleast_3d`; a third axis goes last.
fn atleast(x: Array, rank: usize) -> Result<Array> {
    if rank == 3 && x.rank() < 3 { x.with_rank(2)?.insert_axis(2) } else { x.with_rank(rank) }
}

fn joined<'s>(
    arrays: Vec<Array<'s>>,
    axis: i64,
    shaped: impl Fn(Array<'s>) -> Result<Array<'s>>,
) -> Result<Array<'s>> {
    concatenate(arrays.into_iter().map(shaped).collect::<Result<_>>()?, Some(axis))
}

/// The assembled array, and how deep the lists are nested.
fn block<'s>(scope: &'s Scope<'s>, blocks: &Arg) -> Result<(Array<'s>, usize)> {
    let Arg::List(items) = blocks else { return Ok((scope.array(blocks)?.strong(), 0)) };
    let parts = items.iter().map(|item| block(scope, item)).collect::<Result<Vec<_>>>()?;
    let depth = parts.first().map_or(0, |part| part.1) + 1;
    ensure!(
        parts.iter().all(|part| part.1 + 1 == depth),
        InvalidArgument,
        "the lists nest unevenly"
    );
    let rank = parts.iter().fold(depth, |rank, part| rank.max(part.0.rank()));
    let arrays = parts.into_iter().map(|part| part.0).collect();
    Ok((joined(arrays, -(depth as i64), |x| x.with_rank(rank))?, depth))
}

/// `sections` is their number, or a list of the positions between them.
fn split(x: Array, sections: Arg, axis: Option<i64>, evenly: bool) -> Result<Vec<Array>> {
    let axis = x.axis(axis.unwrap_or(0))?;
    let size = x.size(axis);
    if let Arg::List(cuts) = x.scope.known(&sections)? {
        let bounds = [&[Arg::None], &cuts[..], &[Arg::None]].concat();
        let part = |ends: &[Arg]| {
            Span::new(x.scope, &[ends[0].clone(), ends[1].clone(), Arg::None], &size)?.read(x, axis)
        };
        return bounds.windows(2).map(part).collect();
    }
    let count = usize::read(x.scope, &sections)?;
    ensure!(count >= 1, InvalidArgument, "it needs at least one section");
    ensure!(count <= MAX_PARTS, Limit, "{count} sections are past the limit of {MAX_PARTS}");
    let least = size.floor_div(&count.into());
    let mut longer = &size - &least * count;
    if evenly {
        let problem = || format!("size {size} must divide into {count} equal sections");
        x.scope.oblige(Condition::equal(&longer, 0), problem)?;
        longer = Dim::ZERO;
    }
    let start = |part: usize| &least * part + longer.lesser(&part.into());
    (0..count).map(|part| x.slice(axis, start(part), start(part + 1) - start(part))).collect()
}

/// Constant positions along an axis of `size`, counted from the start; `size` itself is one of
/// them if `inclusive`.
fn listed(x: Array, arg: &Arg, size: usize, inclusive: bool) -> Result<Vec<usize>> {
    if let Arg::Slice(bounds) = arg {
        let span = Span::new(x.scope, bounds, &size.into())?;
        let [start, length] = [span.start, span.length].map(|dim| dim.as_usize().unwrap_or(0));
        ensure!(length <= LISTED_POSITIONS, Limit, "{length} positions are past the limit of 2^28");
        let place = |i| if span.reverse { length - 1 - i } else { i };
        return Ok((0..length).map(|i| start + place(i) * span.step).collect());
    }
    let is_mask = x.scope.array(arg)?.dtype() == DType::Bool;
    let numbers = Vec::<i64>::read(x.scope, arg)?;
    if is_mask {
        x.scope.same_size(&numbers.len().into(), &size.into())?;
        return Ok((0..size).filter(|&at| numbers[at] != 0).collect());
    }
    let checked = |number: i64| match position(number, size) {
        Err(_) if inclusive && number == size as i64 => Ok(size),
        found => found
            .map_err(|_| error!(IndexOutOfRange, "index {number} is out of range for size {size}")),
    };
    numbers.into_iter().map(checked).collect()
}

fn delete(x: Array, positions: Arg, axis: Option<i64>) -> Result<Array> {
    let (x, axis) = x.along(axis)?;
    let size = x.count(axis)?;
    let mut dropped = listed(x, &positions, size, false)?;
    dropped.sort_unstable();
    dropped.dedup();
    let starts = [0].into_iter().chain(dropped.iter().map(|at| at + 1));
    let runs = starts.zip(dropped.iter().chain([&size]));
    join(runs.map(|(start, stop)| x.slice(axis, start, stop - start)).collect::<Result<_>>()?, axis)
}

fn insert<'s>(x: Array<'s>, at: Arg, values: Array<'s>, axis: Option<i64>) -> Result<Array<'s>> {
    let (x, axis) = x.along(axis)?;
    let size = x.count(axis)?;
    let (positions, mut values) =
        (listed(x, &at, size, true)?, values.convert(x.dtype())?.with_rank(x.rank())?);
    if matches!(x.scope.known(&at)?, Arg::Int(_)) {
        values = values.move_axis(0, axis)?;
    }
    if let [at] = positions[..] {
        let values = values.broadcast_to(&x.shape_with(axis, values.size(axis)))?;
        return join(vec![x.slice(axis, 0, at)?, values, x.slice(axis, at, size - at)?], axis);
    }
    let values = values.broadcast_to(&x.shape_with(axis, positions.len()))?;
    let mut order: Vec<_> = positions.into_iter().zip(0..).collect();
    order.sort_unstable();
    let (mut parts, mut start) = (vec![], 0);
    for (at, source) in order {
        parts.extend([x.slice(axis, start, at - start)?, values.slice(axis, source as usize, 1)?]);
        start = at;
    }
    parts.push(x.slice(axis, start, size - start)?);
    join(parts, axis)
}

impl Array<'_> {
    /// Every window of `size` elements that fits; see [`Layout::Windows`].
    pub fn windows(self, window: Window, size: &Dim) -> Result<Self> {
        let (length, reach) = (self.size(window.axis), (size - 1) * window.dilation + 1);
        self.scope.oblige(Condition::at_most(&reach, &length), || {
            format!("a window that spans {reach} must fit in an axis of size {length}")
        })?;
        let count = (length - reach).floor_div(&window.stride.into()) + 1;
        self.layout(Layout::Windows { window, count, size: size.clone() })
    }
}

fn sliding_window_view(x: Array, sizes: Shape, axes: Option<Vec<i64>>) -> Result<Array> {
    let axes = axes.unwrap_or_else(|| (0..x.rank() as i64).collect());
    ensure!(axes.len() == sizes.len(), InvalidArgument, "each axis needs one window size");
    axes.into_iter().zip(&sizes).try_fold(x.strong(), |windows, (axis, size)| {
        windows.windows(Window { axis: x.axis(axis)?, stride: 1, dilation: 1 }, size)
    })
}
