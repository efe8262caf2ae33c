//! The layout ops that ONNX has no single op for: strided padding, windows, and their overlap.

use tensure_ir::op::{Monoid, Window};
use tensure_ir::{DType, Dim};

use super::indexing::scatter_rows;
use super::wire::Wire;

/// Zeros with `axis` of size `length`, holding the elements of `x` at `start, start + step, …`.
pub(super) fn pad<'g>(
    x: Wire<'g>,
    axis: usize,
    start: &Dim,
    length: &Dim,
    step: usize,
) -> Wire<'g> {
    let span = x.size(axis) * step;
    let spread = x.insert_axis(axis + 1).pad(axis + 1, &Dim::ZERO, &(step - 1).into());
    let spread = spread.reshape(&x.shape_with(axis, &span));
    // The zeros after the last element may overhang, and an empty operand may start anywhere.
    let start = if x.size(axis).at_least(1) { start.clone() } else { start.greater(&Dim::ZERO) };
    let after = length - &start - span;
    if step == 1 && x.size(axis).at_least(1) {
        return spread.pad(axis, &start, &after);
    }
    spread.pad(axis, &start, &after.greater(&Dim::ZERO)).slice(axis, &Dim::ZERO, length, 1)
}

/// The position of each element of each window, as `[count, size]`.
fn positions<'g>(like: Wire<'g>, window: Window, count: &Dim, size: &Dim) -> Wire<'g> {
    like.graph.range(count, window.stride).insert_axis(1) + like.graph.range(size, window.dilation)
}

pub(super) fn windows<'g>(x: Wire<'g>, window: Window, count: &Dim, size: &Dim) -> Wire<'g> {
    x.take(window.axis, positions(x, window, count, size)).move_axis(window.axis + 1, x.rank())
}

pub(super) fn overlap<'g>(x: Wire<'g>, window: Window, length: &Dim) -> Wire<'g> {
    let (axis, last) = (window.axis, x.rank() - 1);
    let others: Vec<_> = (0..last).filter(|&other| other != axis).collect();
    let rows = x.group(&[&[axis, last], &others]);
    let places = positions(x, window, &x.size(axis), &x.size(last)).reshape(&[rows.size(0)]);
    let sum = if x.dtype() == DType::Bool { Monoid::Max } else { Monoid::Sum };
    let zeros = x.graph.zeros(x.dtype(), &rows.shape_with(0, length));
    let shape: Vec<_> =
        [length.clone()].into_iter().chain(others.iter().map(|&other| x.size(other))).collect();
    scatter_rows(zeros, places, rows, Some(sum)).reshape(&shape).move_axis(0, axis)
}
