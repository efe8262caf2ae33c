//! Activations and normalizations. Narrow floats compute in `f32` and round once.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};
use std::ops::Neg;

use super::array::Array;
use super::catalogue::functions;
use super::elementwise::{isfinite, logaddexp};
use super::promote::in_floats;
use super::reduce::{Axes, Reduction};
use super::shape::position;
use crate::op::{Monoid, Unary};
use crate::{DType, Dim, Result, Shape, ensure};

functions! {
    relu(x: Array) => x.le(0)?.select(0, x);
    relu6(x: Array) => x.le(0)?.select(0, x.ge(6)?.select(6, x));
    leaky_relu(x, slope: Array) => in_floats([x], |[x]| x.ge(0)?.select(x, x * slope));
    elu(x, alpha: Array) => in_floats([x], |[x]| x.gt(0)?.select(x, x.unary(Unary::Expm1) * alpha));
    sigmoid(x: Array) => x.unary(Unary::Sigmoid);
    log_sigmoid(x) => in_floats([x], |[x]| softplus(x.neg()?)?.neg());
    silu(x) => in_floats([x], |[x]| x * x.unary(Unary::Sigmoid));
    gelu(x, approximate);
    softplus(x);
    softmax(x, axis, mask) => in_floats([x], |[x]| {
        let Shifted { powers, total, .. } = Shifted::along(x, axis, mask)?;
        powers / total
    });
    log_softmax(x, axis, mask) => in_floats([x], |[x]| {
        let Shifted { x, total, .. } = Shifted::along(x, axis, mask)?;
        x - total.log()
    });
    logsumexp(x, axis, keepdims, weights, mask, return_sign);
    one_hot(x, classes, dtype, axis);
    layer_norm(x, shape, weight, bias, eps);
}

/// The approximation by `tanh` is the default. Its `(1 + tanh u) / 2` is written as `sigmoid 2u`,
/// which does not cancel in the left tail.
fn gelu(x: Array, approximate: Option<i64>) -> Result<Array> {
    in_floats([x], |[x]| match approximate {
        Some(0) => (x * 0.5)? * (x * -FRAC_1_SQRT_2)?.unary(Unary::Erfc),
        _ => {
            let scale = 2.0 * FRAC_2_PI.sqrt();
            x * (x * (((x * x)? * (0.044715 * scale))? + scale))?.unary(Unary::Sigmoid)
        }
    })
}

fn softplus(x: Array) -> Result<Array> {
    logaddexp(x, x.lift(0.0)?)
}

/// Logits less their maximum, which changes neither a softmax nor its derivatives.
struct Shifted<'s> {
    x: Array<'s>,
    shift: Array<'s>,
    powers: Array<'s>,
    /// The sum of the powers, or 1 where every logit is `-inf`, so that no NaN is made.
    total: Array<'s>,
}

impl<'s> Shifted<'s> {
    fn along(x: Array<'s>, axes: Axes, mask: Option<Array<'s>>) -> Result<Self> {
        Self::new(&Reduction::new(masked(x, mask)?, axes, true)?)
    }

    fn new(over: &Reduction<'s>) -> Result<Self> {
        let top = over.fold(Monoid::Max, over.x.stop_gradient()?)?;
        let shift = isfinite(top)?.select(top, 0.0)?;
        let x = (over.x - shift)?;
        let powers = x.exp()?;
        let total = top.eq(f64::NEG_INFINITY)?.select(1.0, over.fold(Monoid::Sum, powers))?;
        Ok(Self { x, shift, powers, total })
    }
}

fn masked<'s>(x: Array<'s>, mask: Option<Array<'s>>) -> Result<Array<'s>> {
    mask.map_or(Ok(x), |mask| mask.truth()?.select(x, f64::NEG_INFINITY))
}

/// The log of the sum of `weights * exp(x)`; with `return_sign`, of its magnitude, and its sign.
fn logsumexp<'s>(
    x: Array<'s>,
    axes: Option<Vec<i64>>,
    keepdims: bool,
    weights: Option<Array<'s>>,
    mask: Option<Array<'s>>,
    return_sign: bool,
) -> Result<Vec<Array<'s>>> {
    let mut sign = x;
    let log = in_floats([x, weights.unwrap_or(x)], |[x, factors]| {
        let x = masked(masked(x, mask)?, weights)?;
        let shape = Reduction::new(x, Axes(axes.clone()), keepdims)?.shape();
        let over = Reduction::new(x, Axes(axes), true)?;
        let Shifted { shift, powers, .. } = Shifted::new(&over)?;
        let terms = if weights.is_some() { (powers * factors)? } else { powers };
        let total = over.fold(Monoid::Sum, terms)?;
        sign = total.stop_gradient()?.unary(Unary::Sign)?.reshape(&shape)?;
        let magnitude = if return_sign { total.abs()? } else { total };
        let log = total.eq(0)?.select(1.0, magnitude)?.log() + shift;
        total.eq(0)?.select(f64::NEG_INFINITY, log)?.reshape(&shape)
    })?;
    Ok(if return_sign { vec![log, sign.cast(log.dtype())?] } else { vec![log] })
}

/// A label that is out of range gives a row of zeros.
fn one_hot(x: Array, classes: Dim, dtype: Option<DType>, axis: Option<i64>) -> Result<Array> {
    let axis = position(axis.unwrap_or(-1), x.rank() + 1)?;
    let labels = x.insert_axis(axis)?;
    let hits = labels.eq(x.scope.iota(&labels.shape_with(axis, classes), axis))?;
    hits.cast(dtype.unwrap_or(DType::F64))
}

/// Standardizes over the last axes, which must have `shape`.
fn layer_norm<'s>(
    x: Array<'s>,
    shape: Shape,
    weight: Option<Array<'s>>,
    bias: Option<Array<'s>>,
    eps: Option<Array<'s>>,
) -> Result<Array<'s>> {
    x.demand_rank(shape.len())?;
    for array in [Some(x), weight, bias].into_iter().flatten() {
        let fits = array.rank() == shape.len() || array.value == x.value;
        ensure!(fits, ShapeMismatch, "{} must have the normalized shape", array.ty());
        let mut sizes = array.shape().into_iter().rev().zip(shape.iter().rev());
        sizes.try_for_each(|(size, needed)| x.scope.same_size(&size, needed))?;
    }
    in_floats([x, weight.unwrap_or(x), bias.unwrap_or(x)], |[x, gain, offset]| {
        let over = Reduction::new(x, Axes(Some((-(shape.len() as i64)..0).collect())), true)?;
        let centred = (x - over.mean(x))?;
        let eps = eps.map_or(x.lift(1e-5), Ok)?.cast(x.dtype())?;
        let y = (centred * (over.mean((centred * centred)?)? + eps)?.unary(Unary::Rsqrt))?;
        let y = if weight.is_some() { (y * gain)? } else { y };
        if bias.is_some() { y + offset } else { Ok(y) }
    })
}
