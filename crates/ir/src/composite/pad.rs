//! Padding. Axes are padded in order, so that a corner continues the edges padded before it.

use super::Arg;
use super::arg::Parameter;
use super::array::Array;
use super::catalogue::functions;
use super::create::linspace;
use super::elementwise::remainder;

use super::reduce::{Axes, Reduction, extreme, mean};
use super::shape::{join, unstack};
use crate::op::{Layout, Monoid, Unary};
use crate::{Condition, Dim, Result, ensure, error};

functions! {
    pad(x, widths, mode, values);
}

impl Array<'_> {
    pub fn pad_zeros(self, axis: usize, before: &Dim, after: &Dim) -> Result<Self> {
        if *before == Dim::ZERO && *after == Dim::ZERO {
            return Ok(self.strong());
        }
        let length = self.size(axis) + before + after;
        self.layout(Layout::Pad { axis, start: before.clone(), length, step: 1 })
    }

    /// Pads with `fills`, which broadcast to the two margins.
    pub fn pad_with(self, axis: usize, widths: &[Dim; 2], fills: [Self; 2]) -> Result<Self> {
        if fills.iter().all(|fill| fill.uniform().is_some_and(|value| value.bits() == 0)) {
            return self.pad_zeros(axis, &widths[0], &widths[1]);
        }
        let margin = |side: usize| {
            fills[side].convert(self.dtype())?.broadcast_to(&self.shape_with(axis, &widths[side]))
        };
        join(vec![margin(0)?, self, margin(1)?], axis)
    }
}

/// Spreads NumPy's short forms (one item, one pair, or a row for each axis) to a pair an axis.
fn pairs(x: Array, arg: &Arg) -> Result<Vec<[Arg; 2]>> {
    let arg = &x.scope.known(arg).unwrap_or(arg.clone());
    let items = |arg: &Arg| match arg {
        Arg::List(items) => Ok(items.clone()),
        Arg::Operand(rows) if x.scope.wrap(*rows).rank() > 0 => unstack(x.scope.wrap(*rows), None)
            .map(|rows| rows.iter().map(|row| row.operand().into()).collect()),
        single => Ok(vec![single.clone()]),
    };
    let pair = |row: &Arg| match &items(row)?[..] {
        [both] => Ok([both.clone(), both.clone()]),
        [before, after] => Ok([before.clone(), after.clone()]),
        _ => Err(error!(InvalidArgument, "{} is not a pair", x.scope.show(row))),
    };
    let is_row = |item: &Arg| match item {
        Arg::Operand(row) => x.scope.wrap(*row).rank() > 0,
        item => matches!(item, Arg::List(_)),
    };
    match &items(arg)?[..] {
        [row] => Ok(vec![pair(row)?; x.rank()]),
        rows if rows.iter().all(is_row) => {
            let rank = x.rank();
            ensure!(
                rows.len() == rank,
                InvalidArgument,
                "give one pair, or one for each of {rank} axes"
            );
            rows.iter().map(pair).collect()
        }
        _ => Ok(vec![pair(arg)?; x.rank()]),
    }
}

/// `values` are the constants, or the ends of the ramps; they default to 0.
fn pad(x: Array, widths: Arg, mode: Option<String>, values: Option<Arg>) -> Result<Array> {
    let (scope, mode) = (x.scope, mode.as_deref().unwrap_or("constant"));
    let sides = pairs(x, &widths)?.into_iter().zip(pairs(x, &values.unwrap_or(0.into()))?);
    sides.enumerate().try_fold(x.strong(), |x, (axis, (widths, values))| {
        let widths = [Dim::read(scope, &widths[0])?, Dim::read(scope, &widths[1])?];
        for width in &widths {
            scope.oblige(Condition::at_most(0, width), || format!("width {width} is negative"))?;
        }
        pad_axis(x, axis, &widths, mode, [scope.array(&values[0])?, scope.array(&values[1])?])
    })
}

fn pad_axis<'s>(
    x: Array<'s>,
    axis: usize,
    widths: &[Dim; 2],
    mode: &str,
    values: [Array<'s>; 2],
) -> Result<Array<'s>> {
    let size = x.size(axis);
    if !matches!(mode, "constant" | "empty") && *widths != [Dim::ZERO, Dim::ZERO] {
        x.scope.oblige(Condition::at_most(1, &size), || {
            format!("axis {axis} has no edge to extend")
        })?;
    } else if size == Dim::ZERO {
        return x.pad_with(axis, widths, values);
    }
    let edges = || Ok([x.slice(axis, 0, 1)?, x.slice(axis, &size - 1, 1)?]);
    let over = Reduction::new(x, Axes::one(axis as i64), true)?;
    let fills = match mode {
        "constant" | "empty" => values,
        "edge" => edges()?,
        "maximum" => [extreme(over, Monoid::Max, None)?; 2],
        "minimum" => [extreme(over, Monoid::Min, None)?; 2],
        "mean" if x.dtype().is_float() => [mean(over, None)?; 2],
        "mean" => [mean(over, None)?.unary(Unary::Round)?; 2],
        "linear_ramp" => {
            let ramp = |side: usize, edge: Array<'s>| {
                let (edge, width) = (edge.remove_axis(axis)?, widths[side].clone());
                linspace(values[side], edge, width, false, Some(x.dtype()), Some(axis as i64))
            };
            let [first, last]: [Array; 2] = edges()?;
            [ramp(0, first)?, ramp(1, last)?.reverse(axis)?]
        }
        "wrap" => return periodic(x, axis, widths, None),
        "symmetric" => return periodic(x, axis, widths, Some(0)),
        "reflect" => return periodic(x, axis, widths, Some(1)),
        _ => {
            return Err(error!(InvalidArgument, "there is no mode `{mode}`").with_help(
                "use constant, edge, wrap, reflect, symmetric, linear_ramp, maximum, minimum or mean",
            ));
        }
    };
    x.pad_with(axis, widths, fills)
}

/// Continues `x` periodically; with `mirror`, by reflections that leave out that many end elements.
fn periodic<'s>(
    x: Array<'s>,
    axis: usize,
    widths: &[Dim; 2],
    mirror: Option<i64>,
) -> Result<Array<'s>> {
    let ([before, after], size, skip) = (widths, x.size(axis), mirror.unwrap_or(0));
    if widths.iter().all(|width| (&size - skip - width).at_least(0)) {
        let head = |width: &Dim| x.slice(axis, skip, width);
        let tail = |width: &Dim| x.slice(axis, &size - skip - width, width);
        let parts = match mirror {
            Some(_) => vec![head(before)?.reverse(axis)?, x, tail(after)?.reverse(axis)?],
            None => vec![tail(before)?, x, head(after)?],
        };
        return join(parts, axis);
    }
    let period = if mirror.is_some() { (&size - skip) * 2 } else { size.clone() };
    let offsets = (x.scope.iota(&[&size + before + after], 0)? - before.clone())?;
    let phase = remainder(offsets, x.lift(period.clone())?)?;
    x.take_unchecked(axis, phase.lt(size)?.select(phase, x.lift(period + skip - 1) - phase)?)
}
