//! Convolution and pooling: `x` is `[N, C, S…]`, and windows slide along the spatial axes.

use tensure_ir::composite::{Array, in_floats};
use tensure_ir::op::{Monoid, Window};
use tensure_ir::{DType, Dim, Result, ensure};

use super::reduce::Over;
use super::rules;
use crate::import::node::{Node, alike, call, ceil_div, sizes};

rules! {
    Conv(n, x, weight) => conv(n, x, weight, n.optional(2)?);
    CausalConvWithState(n, x, weight) => causal_conv(n, x, weight);
    MaxPool(n, x) => Pool::read(n, x)?.max(n);
    AveragePool(n, x) => in_floats([x], |[x]| Pool::read(n, x)?.mean(n.or("count_include_pad", false)?));
    LpPool(n, x) => norm(n, x, |powers| Pool::read(n, powers)?.sum());
    GlobalMaxPool(_, x) => spatial(x)?.fold(Monoid::Max, x);
    GlobalAveragePool(n, x) => call!(n, "mean", x, spatial(x)?.axes, true);
    GlobalLpPool(n, x) => norm(n, x, |powers| spatial(x)?.fold(Monoid::Sum, powers));
}

/// How windows move along one spatial axis.
pub(super) struct Sweep {
    pub window: Window,
    pub size: Dim,
    pub padding: [Dim; 2],
    /// What the last window overhangs the padding by, when the count of windows is rounded up.
    pub overhang: Dim,
}

/// The attribute `name`, which has `count` entries of at least `default`.
pub(super) fn each_axis(n: Node, name: &str, count: usize, default: usize) -> Result<Vec<usize>> {
    let given = n.attribute(name)?.filter(|given: &Vec<usize>| !given.is_empty());
    let given = given.unwrap_or(vec![default; count]);
    let fits = given.len() == count && given.iter().all(|&entry| entry >= default);
    ensure!(fits, BadFile, "`{name}` needs {count} entries of at least {default}");
    Ok(given)
}

pub(super) fn kernel(n: Node) -> Result<Vec<Dim>> {
    let count = n.required::<Vec<usize>>("kernel_shape")?.len();
    Ok(each_axis(n, "kernel_shape", count, 1)?.into_iter().map(Dim::from).collect())
}

/// Reads `strides`, `dilations`, `pads`, `auto_pad` and `ceil_mode`.
pub(super) fn sweeps(n: Node, x: Array, kernel: &[Dim]) -> Result<Vec<Sweep>> {
    let count = kernel.len();
    let fits = count >= 1 && x.rank() == count + 2;
    ensure!(fits, ShapeMismatch, "{} does not have the kernel's {count} spatial axes", x.ty());
    let (strides, dilations) =
        (each_axis(n, "strides", count, 1)?, each_axis(n, "dilations", count, 1)?);
    let pads = each_axis(n, "pads", 2 * count, 0)?;
    let mode = n.choice("auto_pad", &["NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"])?;
    let rounds_up = n.or("ceil_mode", false)? && matches!(mode, "NOTSET" | "");
    let sweep = |i: usize| {
        let (length, stride) = (x.size(2 + i), Dim::from(strides[i]));
        let reach = (&kernel[i] - 1) * dilations[i] + 1;
        let needed = (ceil_div(&length, &stride) - 1) * &stride + &reach - &length;
        let total = n.scope.positive_part(&needed);
        let half = total.floor_div(&2.into());
        let padding = match mode {
            "SAME_UPPER" => [half.clone(), total - half],
            "SAME_LOWER" => [total - &half, half],
            "VALID" => [Dim::ZERO, Dim::ZERO],
            _ => [pads[i].into(), pads[count + i].into()],
        };
        let slack = &length + &padding[0] + &padding[1] - reach;
        // The last window must still start before the trailing padding.
        let last = (&slack + &stride - 1).lesser(&(length + &padding[0] - 1)).floor_div(&stride);
        let overhang =
            if rounds_up { (last * stride - slack).greater(&Dim::ZERO) } else { Dim::ZERO };
        let window = Window { axis: 2 + i, stride: strides[i], dilation: dilations[i] };
        Sweep { window, size: kernel[i].clone(), padding, overhang }
    };
    Ok((0..count).map(sweep).collect())
}

pub(super) fn conv<'s>(
    n: Node<'s>,
    mut x: Array<'s>,
    weight: Array<'s>,
    bias: Option<Array<'s>>,
) -> Result<Array<'s>> {
    alike(x, weight).and(weight.demand_rank(3))?;
    let (mut strides, mut margins, mut dilations) = (vec![], vec![], vec![]);
    for Sweep { window, padding: [before, after], .. } in sweeps(n, x, &weight.shape()[2..])? {
        // The library pads both ends alike.
        let margin = before.as_usize().filter(|_| before == after);
        if margin.is_none() {
            x = x.pad_zeros(window.axis, &before, &after)?;
        }
        strides.push(window.stride);
        margins.push(margin.unwrap_or(0));
        dilations.push(window.dilation);
    }
    call!(n, "conv", x, weight, bias, strides, margins, dilations, n.positive("group", Some(1))?)
}

/// A depthwise convolution that looks back into the state, and gives the next state too.
fn causal_conv<'s>(n: Node<'s>, x: Array<'s>, weight: Array<'s>) -> Result<Vec<Array<'s>>> {
    let ([batch, channels, length], [_, _, taps]) = (sizes(x)?, sizes(weight)?);
    let dilation = n.positive("dilation", Some(1))?;
    let history = (taps - 1) * dilation;
    let shape = [batch, channels, history.clone()];
    let past = n.optional(3)?.map_or_else(|| n.scope.full(x.dtype(), &shape, 0.0), Ok)?;
    let all = call!(n, "concatenate", vec![past.reshape(&shape)?, x], 2)?;
    let mut y = x;
    if length != Dim::ZERO {
        y = call!(n, "conv", all, weight, n.optional(2)?, 1, 0, dilation, x.count(1)?)?;
    }
    if n.choice("activation", &["none", "silu", "swish"])? != "none" {
        y = call!(n, "silu", y)?;
    }
    Ok(vec![y, all.slice(2, length, history)?])
}

fn spatial(x: Array) -> Result<Over> {
    x.demand_rank(2)?;
    Ok(Over { axes: (2..x.rank()).collect(), keepdims: true })
}

/// The `p`-norms over the groups that `sum` adds up.
fn norm<'s>(
    n: Node<'s>,
    x: Array<'s>,
    sum: impl FnOnce(Array<'s>) -> Result<Array<'s>>,
) -> Result<Array<'s>> {
    let p = n.positive("p", Some(2))? as f64;
    in_floats([x], |[x]| call!(n, "power", sum(call!(n, "power", x.abs()?, p)?)?, 1.0 / p))
}

struct Pool<'s> {
    x: Array<'s>,
    sweeps: Vec<Sweep>,
}

impl<'s> Pool<'s> {
    fn read(n: Node, x: Array<'s>) -> Result<Self> {
        Ok(Self { x, sweeps: sweeps(n, x, &kernel(n)?)? })
    }

    /// The windows of `x`, with `padding` and `beyond` where they reach outside it.
    fn windows(&self, x: Array<'s>, padding: Array<'s>, beyond: Array<'s>) -> Result<Array<'s>> {
        let padded = (self.sweeps.iter())
            .try_fold(x, |x, sweep| x.pad_with(sweep.window.axis, &sweep.padding, [padding; 2]))?;
        // This comes last, since a place that overhangs along any axis is no padding.
        let whole = self.sweeps.iter().try_fold(padded, |x, Sweep { window, overhang, .. }| {
            x.pad_with(window.axis, &[Dim::ZERO, overhang.clone()], [beyond; 2])
        })?;
        self.sweeps.iter().try_fold(whole, |x, sweep| x.windows(sweep.window, &sweep.size))
    }

    fn fold(&self, monoid: Monoid, windows: Array<'s>) -> Result<Array<'s>> {
        windows.fold(monoid, &(self.x.rank()..windows.rank()).collect::<Vec<_>>())
    }

    fn sum(&self) -> Result<Array<'s>> {
        let zero = self.x.lift(0)?;
        self.fold(Monoid::Sum, self.windows(self.x, zero, zero)?)
    }

    fn mean(&self, counts_padding: bool) -> Result<Array<'s>> {
        let (x, unpadded) = (self.x, [Dim::ZERO, Dim::ZERO]);
        let is_full = |sweep: &Sweep| {
            sweep.overhang == Dim::ZERO && (counts_padding || sweep.padding == unpadded)
        };
        let count = if self.sweeps.iter().all(is_full) {
            x.lift(Dim::product(self.sweeps.iter().map(|sweep| &sweep.size)))?
        } else {
            let plane = [&[Dim::ONE, Dim::ONE], &x.shape()[2..]].concat();
            let ones = x.scope.full(DType::I64, &plane, 1.0)?;
            self.fold(Monoid::Sum, self.windows(ones, x.lift(counts_padding)?, x.lift(0)?)?)?
        };
        self.sum() / count.cast(x.dtype())?
    }

    /// The maxima, and the flat position in `x` of the first of each.
    fn max(&self, n: Node) -> Result<Vec<Array<'s>>> {
        let (x, least) = (self.x, self.x.identity(Monoid::Max)?);
        let windows = self.windows(x, least, least)?;
        let top = self.fold(Monoid::Max, windows)?;
        if !n.wants(1) {
            return Ok(vec![top]);
        }
        let tops = top.spread(&windows.shape(), &(0..x.rank()).collect::<Vec<_>>())?;
        let (nowhere, flat) = (x.lift(i64::MAX)?, x.scope.iota(&[x.ty().volume()], 0)?);
        let places = self.windows(flat.reshape(&x.shape())?, nowhere, nowhere)?;
        let hits = (windows.eq(tops)? | windows.is_nan())?;
        let first = self.fold(Monoid::Min, hits.select(places, nowhere)?)?;
        if !n.or("storage_order", false)? {
            return Ok(vec![top, first]);
        }
        // The spatial axes count in column-major order instead.
        let order: Vec<_> = [0, 1].into_iter().chain((2..x.rank()).rev()).collect();
        let renumbered = flat.reshape(&x.permute(&order)?.shape())?.permute(&order)?;
        Ok(vec![top, renumbered.ravel()?.take_unchecked(0, first)?])
    }
}
