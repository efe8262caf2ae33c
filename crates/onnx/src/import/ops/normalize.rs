//! Normalizations. Statistics are taken in `f32` at least, and the variance in two passes.

use tensure_ir::composite::{Array, in_floats};
use tensure_ir::op::{Monoid, Unary, Window};
use tensure_ir::{DType, Dim, Result, ensure};

use super::reduce::Over;
use super::rules;
use crate::import::node::{Node, call, positions};

rules! {
    BatchNormalization(n, x, scale, bias) => batch(n, x, scale, bias);
    InstanceNormalization(n, x, scale, bias) => in_floats([x], |[x]| {
        x.demand_rank(2)?;
        affine(Moments::of(n, x, (2..x.rank()).collect())?.standardized(n)?, scale, bias)
    });
    GroupNormalization(n, x, scale, bias) => in_floats([x], |[x]| group(n, x, scale, bias));
    LayerNormalization(n, x, scale) => layer(n, x, scale);
    RMSNormalization(n, x, scale) => {
        let axes: Vec<_> = (n.axis(x, -1)?..x.rank()).collect();
        let y = in_floats([x], |[x]| x * inverse_root(n, call!(n, "mean", (x * x)?, axes, true)?))?;
        y.cast(scale.dtype())? * scale.broadcast_to(&x.shape())
    };
    MeanVarianceNormalization(n, x) => in_floats([x], |[x]| {
        let moments = Moments::of(n, x, positions(x, &n.or("axes", vec![0i64, 2, 3])?)?)?;
        moments.centred / (moments.variance.sqrt()? + n.or("epsilon", 1e-9)?)
    });
    LpNormalization(n, x) => in_floats([x], |[x]| {
        let over = Over { axes: vec![n.axis(x, -1)?], keepdims: true };
        let p = n.or("p", 2i64)?;
        ensure!(p == 1 || p == 2, BadFile, "`p` must be 1 or 2");
        let total = over.fold(Monoid::Sum, if p == 1 { x.abs() } else { x * x }?)?;
        // A vector of zeros stays one.
        let total = total.eq(0)?.select(1.0, total)?;
        x / if p == 1 { total } else { total.sqrt()? }
    });
    LRN(n, x) => in_floats([x], |[x]| local_response(n, x));
}

struct Moments<'s> {
    mean: Array<'s>,
    centred: Array<'s>,
    variance: Array<'s>,
}

impl<'s> Moments<'s> {
    fn of(n: Node<'s>, x: Array<'s>, axes: Vec<usize>) -> Result<Self> {
        let mean = call!(n, "mean", x, axes.clone(), true)?;
        let centred = (x - mean)?;
        Ok(Self { mean, centred, variance: call!(n, "mean", (centred * centred)?, axes, true)? })
    }

    fn standardized(&self, n: Node<'s>) -> Result<Array<'s>> {
        self.centred * inverse_root(n, self.variance)
    }
}

fn inverse_root<'s>(n: Node, variance: Array<'s>) -> Result<Array<'s>> {
    (variance + n.or("epsilon", 1e-5)?)?.unary(Unary::Rsqrt)
}

/// `values`, whose first axis is that of the channels, laid over `x`.
fn per_channel<'s>(values: Array<'s>, x: Array<'s>) -> Result<Array<'s>> {
    x.demand_rank(values.rank() + 1)?;
    values.cast(x.dtype())?.spread(&x.shape(), &(1..=values.rank()).collect::<Vec<_>>())
}

/// `x`, with any `bias` added to each channel.
pub(super) fn biased<'s>(x: Array<'s>, bias: Option<Array<'s>>) -> Result<Array<'s>> {
    bias.map_or(Ok(x), |bias| x + per_channel(bias, x))
}

fn affine<'s>(x: Array<'s>, scale: Array<'s>, bias: Array<'s>) -> Result<Array<'s>> {
    biased((x * per_channel(scale, x))?, Some(bias))
}

fn batch<'s>(
    n: Node<'s>,
    x: Array<'s>,
    scale: Array<'s>,
    bias: Array<'s>,
) -> Result<Vec<Array<'s>>> {
    let (dtype, shape) = (x.dtype(), x.shape());
    let wide = |x: Array<'s>| x.cast(dtype.accumulator());
    let x = wide(if x.rank() == 1 { x.insert_axis(1)? } else { x })?;
    let given = [n.input(3)?, n.input(4)?];
    let (mut mean, mut variance, mut running) = (wide(given[0])?, wide(given[1])?, vec![]);
    if n.opset < 14 {
        let is_training = (1..n.outputs.len()).any(|output| n.wants(output));
        ensure!(!is_training, Unsupported, "training mode is supported from opset 14 on");
    } else if n.or("training_mode", false)? {
        x.demand_rank(2)?;
        let moments = Moments::of(n, x, (0..x.rank()).filter(|&axis| axis != 1).collect())?;
        (mean, variance) = (moments.mean.ravel()?, moments.variance.ravel()?);
        let momentum = n.or("momentum", 0.9)?;
        for (old, new) in given.into_iter().zip([mean, variance]) {
            running.push(((wide(old)? * momentum)? + (new * (1.0 - momentum)))?.cast(old.dtype())?);
        }
    }
    let gain = (wide(scale)? * inverse_root(n, variance))?;
    let y = affine((x - per_channel(mean, x))?, gain, bias)?.cast(dtype)?.reshape(&shape)?;
    Ok([vec![y], running].concat())
}

fn group<'s>(n: Node<'s>, x: Array<'s>, scale: Array<'s>, bias: Array<'s>) -> Result<Array<'s>> {
    x.demand_rank(2)?;
    let (groups, shape) = (Dim::from(n.positive("num_groups", None)?), x.shape());
    let members = shape[1].floor_div(&groups);
    let grouped = x.reshape(&[&[shape[0].clone(), groups, members], &shape[2..]].concat())?;
    let y = Moments::of(n, grouped, (2..grouped.rank()).collect())?.standardized(n)?;
    // Until opset 21 there was one scale and one bias for each group.
    match n.opset {
        21.. => affine(y.reshape(&shape)?, scale, bias),
        _ => affine(y, scale, bias)?.reshape(&shape),
    }
}

fn layer<'s>(n: Node<'s>, x: Array<'s>, scale: Array<'s>) -> Result<Vec<Array<'s>>> {
    let (axes, wide) = ((n.axis(x, -1)?..x.rank()).collect(), x.dtype().accumulator());
    let moments = Moments::of(n, x.cast(wide)?, axes)?;
    let laid = |values: Array<'s>| values.cast(wide)?.broadcast_to(&x.shape());
    let y = (moments.standardized(n)? * laid(scale))?;
    let y = n.optional(2)?.map_or(Ok(y), |bias| y + laid(bias))?;
    let stash = n.dtype("stash_type")?.unwrap_or(DType::F32);
    let inverse = inverse_root(n, moments.variance)?;
    Ok(vec![y.cast(x.dtype())?, moments.mean.cast(stash)?, inverse.cast(stash)?])
}

fn local_response<'s>(n: Node<'s>, x: Array<'s>) -> Result<Array<'s>> {
    x.demand_rank(2)?;
    let size = n.positive("size", None)?;
    let squares = (x * x)?.pad_zeros(1, &((size - 1) / 2).into(), &(size / 2).into())?;
    let windows = squares.windows(Window { axis: 1, stride: 1, dilation: 1 }, &size.into())?;
    let energy = (windows.fold(Monoid::Sum, &[x.rank()])? * (n.or("alpha", 1e-4)? / size as f64))?;
    x / call!(n, "power", (energy + n.or("bias", 1.0)?)?, n.or("beta", 0.75)?)
}
