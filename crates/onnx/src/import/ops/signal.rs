//! Fourier transforms, by way of the Hartley transform in `f64`, and their windows. A last axis
//! of size 1 holds a real number, and one of size 2 a complex number.

use std::f64::consts::{LN_10, TAU};

use tensure_ir::composite::Array;
use tensure_ir::op::{Unary, Window};
use tensure_ir::{DType, Dim, Op, Result, ensure, error};

use super::rules;
use crate::import::node::{Node, call, sizes};

rules! {
    DFT(n, x) => {
        let axis = match n.opset {
            20.. => n.optional(2)?.map_or(Ok(-2), |axis| n.integer(axis))?,
            _ => n.or("axis", 1)?,
        };
        let (axis, length) = (x.axis(axis)?, n.optional(1)?.map(|length| n.dim(length)).transpose()?);
        ensure!(axis + 1 < x.rank(), InvalidArgument, "the last axis holds the parts of a number");
        match (n.or("inverse", false)?, n.or("onesided", false)?) {
            (true, true) => from_half(x, axis, length.unwrap_or((x.size(axis) - 1) * 2)),
            (inverse, halved) => fourier(fitted(x, axis, &length.unwrap_or(x.size(axis)))?, axis, inverse, halved),
        }?
        .cast(x.dtype())
    };
    STFT(n, x, step) => short_time(n, x, step);
    HannWindow(n, size) => cosines(n, size, &[0.5, -0.5]);
    HammingWindow(n, size) => match n.opset {
        29.. => cosines(n, size, &[n.or("alpha", 0.54)?, -n.or("beta", 0.46)?]),
        _ => cosines(n, size, &[25.0 / 46.0, -21.0 / 46.0]),
    };
    BlackmanWindow(n, size) => cosines(n, size, &[0.42, -0.5, 0.08]);
    MelWeightMatrix(n, bands, length, rate, low, high) => mel(n, n.dim(bands)?, n.dim(length)?, [rate, low, high]);
}

/// `x` as `f64`, cut or padded to `length` along `axis`.
fn fitted<'s>(x: Array<'s>, axis: usize, length: &Dim) -> Result<Array<'s>> {
    let kept = x.size(axis).lesser(length);
    x.cast(DType::F64)?.slice(axis, 0, &kept)?.pad_zeros(axis, &Dim::ZERO, &(length - &kept))
}

/// The real part and any imaginary part, each with a last axis of size 1.
fn components(x: Array) -> Result<(Array, Option<Array>)> {
    let last = x.rank() - 1;
    match x.count(last)? {
        1 => Ok((x, None)),
        2 => Ok((x.slice(last, 0, 1)?, Some(x.slice(last, 1, 1)?))),
        _ => Err(error!(ShapeMismatch, "the last axis must have size 1 or 2")),
    }
}

fn hartley(x: Array, axis: usize) -> Result<Array> {
    x.apply(Op::Hartley { axes: vec![axis] }, &[])
}

fn fourier(x: Array, axis: usize, inverse: bool, halved: bool) -> Result<Array> {
    let length = x.size(axis);
    let count = if halved { length.floor_div(&2.into()) + 1 } else { length.clone() };
    let negated = (x.lift(length.clone()) - x.scope.iota(std::slice::from_ref(&count), 0)?)?
        .rem(length.clone())?;
    // The sums against cosines and against sines are the even and odd parts of the Hartley transform.
    let sums = |x| {
        let spectrum = (hartley(x, axis)? * 0.5)?;
        let (own, opposite) =
            (spectrum.slice(axis, 0, &count)?, spectrum.take_unchecked(axis, negated)?);
        Ok([(own + opposite)?, if inverse { own - opposite } else { opposite - own }?])
    };
    let (real, imaginary) = components(x)?;
    let first: Result<_> = sums(real);
    let [mut real, mut turned] = first?;
    if let Some(imaginary) = imaginary {
        let [cosine, sine] = sums(imaginary)?;
        (real, turned) = ((real - sine)?, (turned + cosine)?);
    }
    let y = call!(x, "concatenate", vec![real, turned], -1)?;
    if inverse { y / length } else { Ok(y) }
}

/// The real signal of this `length` whose spectrum begins with `x`.
fn from_half(x: Array, axis: usize, length: Dim) -> Result<Array> {
    let (real, imaginary) = components(fitted(x, axis, &(length.floor_div(&2.into()) + 1))?)?;
    let frequency = x.scope.iota(std::slice::from_ref(&length), 0)?;
    let opposite = (x.lift(length.clone()) - frequency)?.rem(length.clone())?;
    let stored = frequency.min(opposite)?;
    let mut spectrum = real.take_unchecked(axis, stored)?;
    if let Some(imaginary) = imaginary {
        let sign =
            (frequency - opposite)?.unary(Unary::Sign)?.spread(&spectrum.shape(), &[axis])?;
        spectrum = (spectrum + (imaginary.take_unchecked(axis, stored)? * sign))?;
    }
    hartley(spectrum, axis)? / length
}

fn short_time<'s>(n: Node<'s>, x: Array<'s>, step: Array<'s>) -> Result<Array<'s>> {
    let signal = if x.rank() == 2 { x.insert_axis(2)? } else { x };
    let ([_, total, _], window) = (sizes(signal)?, n.optional(2)?);
    let length = n.optional(3)?.map(|length| n.dim(length)).transpose()?;
    let length = length.or(window.map(|window| window.ty().volume())).unwrap_or(total);
    let stride = usize::try_from(n.integer(step)?).unwrap_or(0);
    let frames =
        signal.windows(Window { axis: 1, stride, dilation: 1 }, &length)?.move_axis(3, 2)?;
    let frames =
        window.map_or(Ok(frames), |window| frames * window.reshape(&[length, Dim::ONE]))?;
    fourier(frames.cast(DType::F64)?, 2, false, n.or("onesided", true)?)?.cast(x.dtype())
}

fn output<'s>(n: Node, y: Array<'s>) -> Result<Array<'s>> {
    y.cast(n.dtype("output_datatype")?.unwrap_or(DType::F32))
}

/// The sum of `weights[k] * cos(k * angle)`, as the angle goes once around.
fn cosines<'s>(n: Node<'s>, size: Array<'s>, weights: &[f64]) -> Result<Array<'s>> {
    let size = n.dim(size)?;
    let period = &size - i64::from(!n.or("periodic", true)?);
    let turns = (n.scope.iota(&[size], 0)?.cast(DType::F64)? / period)?;
    let term = |k: usize| weights[k] * (turns * (TAU * k as f64))?.unary(Unary::Cos)?;
    output(n, (1..weights.len()).try_fold(turns.lift(weights[0])?, |sum, k| sum + term(k))?)
}

/// Triangles between the bins of frequencies that are evenly spaced in mels.
fn mel<'s>(n: Node<'s>, bands: Dim, length: Dim, hertz: [Array<'s>; 3]) -> Result<Array<'s>> {
    const MELS: f64 = 2595.0 / LN_10;
    let [rate, low, high] = hertz.map(|x| x.reshape(&[])?.cast(DType::F64));
    let (rate, [low, high]) = (rate?, [low, high].map(|x| (x? / 700.0)?.log1p()? * MELS));
    let (low, shape) = (low?, [length.floor_div(&2.into()) + 1, bands.clone()]);
    let step = ((high - low)? / (bands + 2))?;
    let edge = |ahead: i64| {
        let mels = (((n.scope.iota(&shape, 1)? + ahead) * step) + low)?;
        ((((mels / MELS)?.unary(Unary::Expm1)? * 700.0)? * (&length + 1)) / rate)?.floor()
    };
    let (bin, left, peak, right) =
        (n.scope.iota(&shape, 0)?.cast(DType::F64)?, edge(0)?, edge(1)?, edge(2)?);
    let rising = bin.gt(left)?.select((bin - left)? / (peak - left), 0.0);
    let falling = bin.lt(right)?.select((right - bin)? / (right - peak), 0.0);
    output(n, bin.eq(peak)?.select(1.0, bin.lt(peak)?.select(rising, falling))?)
}
