//! The Hartley transform, its inverse, and circular convolution through them.

use super::array::Array;
use super::catalogue::functions;
use super::promote::{common_dtype, quotient_dtype};
use super::reduce::Axes;
use super::shape::join;
use crate::{Condition, Dim, Op, Result, ensure};

functions! {
    fht(x: Array, axes: Axes) => forward(x, &axes.of(x)?);
    ifht(x: Array, axes: Axes) => inverse(x, &axes.of(x)?);
    hartley_convolve(x, kernel, axes);
}

/// Integers are transformed as `f64`, and narrow floats as `f32`.
fn forward<'s>(x: Array<'s>, axes: &[usize]) -> Result<Array<'s>> {
    let x = x.cast(quotient_dtype(x.dtype()).accumulator())?;
    if axes.is_empty() { Ok(x) } else { x.apply(Op::Hartley { axes: axes.into() }, &[]) }
}

fn inverse<'s>(x: Array<'s>, axes: &[usize]) -> Result<Array<'s>> {
    forward(x, axes)? / axes.iter().fold(Dim::ONE, |size, &axis| size * x.size(axis))
}

/// The spectrum at the negated frequencies.
fn mirrored<'s>(x: Array<'s>, axes: &[usize]) -> Result<Array<'s>> {
    axes.iter().try_fold(x, |x, &axis| {
        let rest = x.scope.positive_part(&(x.size(axis) - 1));
        let first = x.size(axis) - &rest;
        join(vec![x.slice(axis, 0, &first)?, x.slice(axis, first, rest)?.reverse(axis)?], axis)
    })
}

/// Along `axes`, a shorter kernel is padded with zeros; along the others it broadcasts.
fn hartley_convolve<'s>(x: Array<'s>, kernel: Array<'s>, axes: Axes) -> Result<Array<'s>> {
    ensure!(kernel.rank() <= x.rank(), ShapeMismatch, "the kernel has more axes than the array");
    let (axes, dtype) = (axes.of(x)?, quotient_dtype(common_dtype(&[x, kernel])));
    let kernel =
        axes.iter().try_fold(kernel.cast(dtype)?.with_rank(x.rank())?, |kernel, &axis| {
            let (own, size) = (kernel.size(axis), x.size(axis));
            let problem = || format!("the kernel's size {own} exceeds the array's, {size}");
            x.scope.oblige(Condition::at_most(&own, &size), problem)?;
            kernel.pad_zeros(axis, &Dim::ZERO, &(&size - &own))
        })?;
    let (signal, response) = (forward(x.cast(dtype)?, &axes)?, forward(kernel, &axes)?);
    let opposite = mirrored(response, &axes)?;
    let (even, odd) = (((response + opposite)? * 0.5)?, ((response - opposite)? * 0.5)?);
    inverse(((signal * even)? + (mirrored(signal, &axes)? * odd))?, &axes)
}
