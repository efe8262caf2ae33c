//! Resizing, one axis at a time. Positions and weights are formulas of the sizes, in `f64`, so the
//! compiled program computes them once.

use tensure_ir::composite::Array;
use tensure_ir::op::{Monoid, Unary};
use tensure_ir::{DType, Dim, Result, ensure};

use super::rules;
use super::sample::{Kernel, Taps};
use super::shape::chosen_axes;
use crate::import::node::Node;

rules! {
    Resize(n, x) => resize(n, x);
    Upsample(n, x) => resize(n, x);
}

/// How one axis changes.
struct Stretch {
    axis: usize,
    length: Dim,
    /// The factor, unless it is the ratio of the lengths.
    scale: Option<f64>,
}

fn filled<'s>(n: Node<'s>, position: usize) -> Result<Option<Array<'s>>> {
    Ok(n.optional(position)?.filter(|input| input.ty().volume() != Dim::ZERO))
}

fn stretches(n: Node, x: Array) -> Result<Vec<Stretch>> {
    let number = |dim: &Dim| n.number(x.lift(dim.clone())?);
    let axes = |count| {
        let axes = n.attribute::<Vec<i64>>("axes")?;
        ensure!(
            axes.is_some() || count == x.rank(),
            ShapeMismatch,
            "each axis needs a scale or a size"
        );
        chosen_axes(x, axes, count)
    };
    if let Some(lengths) = filled(n, 3)? {
        let lengths = n.dims(lengths)?;
        let pairs: Vec<_> = axes(lengths.len())?.into_iter().zip(lengths).collect();
        let policy =
            n.choice("keep_aspect_ratio_policy", &["stretch", "not_larger", "not_smaller"])?;
        if policy == "stretch" {
            return Ok(pairs
                .into_iter()
                .map(|(axis, length)| Stretch { axis, length, scale: None })
                .collect());
        }
        let ratios =
            pairs.iter().map(|(axis, length)| Ok(number(length)? / number(&x.size(*axis))?));
        let ratios = ratios.collect::<Result<Vec<_>>>()?.into_iter();
        let scale = ratios.reduce(if policy == "not_larger" { f64::min } else { f64::max });
        let stretch = |(axis, _)| {
            let length = (scale.unwrap_or(1.0) * number(&x.size(axis))?).round() as i64;
            Ok(Stretch { axis, length: length.into(), scale })
        };
        return pairs.into_iter().map(stretch).collect();
    }
    let scales = match n.attribute("scales")? {
        Some(scales) => scales,
        None => n.numbers(n.input(if n.opset >= 11 { 2 } else { 1 })?)?,
    };
    let stretch = |(axis, scale): (usize, f64)| {
        ensure!(scale > 0.0 && scale.is_finite(), InvalidArgument, "a scale must be positive");
        // A short binary fraction keeps a size symbolic. The standard rounds other products to f32.
        let length = match scale * 1024.0 {
            units if units.fract() == 0.0 => {
                let twos = (units as i64).trailing_zeros().min(10);
                (x.size(axis) * (units as i64 >> twos)).floor_div(&(1024 >> twos).into())
            }
            _ => ((number(&x.size(axis))? as f32 * scale as f32) as i64).into(),
        };
        Ok(Stretch { axis, length, scale: Some(scale) })
    };
    axes(scales.len())?.into_iter().zip(scales).map(stretch).collect()
}

const TRANSFORMS: &[&str] = &[
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
    "tf_crop_and_resize",
];

impl Stretch {
    /// Where each element of the result lies along an axis of `size`. A crop has its `bounds`.
    /// A quotient by the scale is rounded to `precision`.
    fn coordinates<'s>(
        &self,
        transform: &str,
        size: Array<'s>,
        bounds: Option<[Array<'s>; 2]>,
        precision: DType,
    ) -> Result<Array<'s>> {
        let length = size.lift(self.length.clone())?.cast(DType::F64)?;
        let at = size.scope.iota(std::slice::from_ref(&self.length), 0)?.cast(DType::F64)?;
        let source = |at: Array<'s>| match self.scale {
            Some(scale) => (at / scale)?.cast(precision)?.cast(DType::F64),
            // Multiplying first keeps whole and half positions exact.
            None => (at * size) / length,
        };
        let (centred, last) = ((source((at + 0.5)?)? - 0.5)?, (size - 1.0)?);
        let spread = ((at * last)? / (length - 1.0)?.max(1.0))?;
        match (transform, bounds) {
            (_, Some([start, end])) => {
                (start * last)? + ((end - start)? * length.eq(1)?.select(last / 2.0, spread))
            }
            ("half_pixel_symmetric", _) => centred + ((size - source(length))? / 2.0),
            ("pytorch_half_pixel", _) => length.eq(1)?.select(0.0, centred),
            ("align_corners", _) => Ok(spread),
            ("asymmetric", _) => source(at),
            ("tf_half_pixel_for_nn", _) => source((at + 0.5)?),
            _ => Ok(centred),
        }
    }

    fn ratio(&self, n: Node, size: Array) -> Result<f64> {
        self.scale
            .map_or_else(|| Ok(n.number(size.lift(self.length.clone())?)? / n.number(size)?), Ok)
    }
}

fn resize<'s>(n: Node<'s>, x: Array<'s>) -> Result<Array<'s>> {
    let kernel = match n.choice("mode", &["nearest", "linear", "bilinear", "cubic"])? {
        "nearest" => None,
        "cubic" => Some(Kernel::Cubic(n.or("cubic_coeff_a", -0.75)?)),
        _ => Some(Kernel::Linear),
    };
    let transform = match n.opset {
        11.. => n.choice("coordinate_transformation_mode", TRANSFORMS)?,
        _ => "asymmetric",
    };
    let crop =
        (transform == "tf_crop_and_resize").then(|| n.input(1)?.cast(DType::F64)).transpose()?;
    let (stretches, dtype) = (stretches(n, x)?, x.dtype());
    let wide = if dtype.is_float() { dtype.accumulator() } else { DType::F64 };
    // A scale is an f32, so a third is a little more, and in f64 position 3 would round down to 2.
    let precision = if kernel.is_some() { DType::F64 } else { DType::F32 };
    let (mut y, mut outside) = (if kernel.is_some() { x.cast(wide)? } else { x }, vec![]);
    for (position, stretch) in stretches.iter().enumerate() {
        let axis = stretch.axis;
        if crop.is_none()
            && stretch.length == x.size(axis)
            && stretch.scale.is_none_or(|s| s == 1.0)
        {
            continue;
        }
        let bound = |crop: Array<'s>, side: usize| {
            let all = crop.reshape(&[(2 * stretches.len()).into()])?;
            all.slice(0, side * stretches.len() + position, 1)?.reshape(&[])
        };
        let bounds = crop.map(|crop| bound(crop, 0).and_then(|start| Ok([start, bound(crop, 1)?])));
        let size = x.lift(x.size(axis))?.cast(DType::F64)?;
        let at = stretch.coordinates(transform, size, bounds.transpose()?, precision)?;
        if crop.is_some() {
            outside.push((axis, (at.lt(0)? | at.gt(size - 1.0))?));
        }
        y = match kernel {
            Some(kernel) => {
                let squeeze = if n.or("antialias", false)? { stretch.ratio(n, size)? } else { 1.0 };
                blend(n, y, axis, kernel.taps(at, squeeze.min(1.0))?)?
            }
            None => y.take_unchecked(axis, nearest(n, at, stretch)?.cast(DType::I64)?)?,
        };
    }
    for (axis, outside) in outside {
        y = outside
            .spread(&y.shape(), &[axis])?
            .select(x.lift(n.or("extrapolation_value", 0.0)?)?.cast(y.dtype()), y)?;
    }
    if y.dtype().is_float() && !dtype.is_float() { y.unary(Unary::Round)? } else { y }.cast(dtype)
}

fn nearest<'s>(n: Node, at: Array<'s>, stretch: &Stretch) -> Result<Array<'s>> {
    let mode = match n.opset {
        11.. => {
            n.choice("nearest_mode", &["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])?
        }
        _ if stretch.scale.is_some_and(|scale| scale < 1.0) => "ceil",
        _ => "floor",
    };
    match mode {
        "round_prefer_floor" => (at - 0.5)?.unary(Unary::Ceil),
        "round_prefer_ceil" => (at + 0.5)?.floor(),
        "floor" => at.floor(),
        _ => at.unary(Unary::Ceil),
    }
}

/// The weighted sums of the taps along `axis`. One beyond an end reads that end, or is left out.
fn blend<'s>(n: Node, x: Array<'s>, axis: usize, mut taps: Taps<'s>) -> Result<Array<'s>> {
    let excludes = n.or("exclude_outside", false)?;
    if excludes {
        taps = taps.zero_outside(&x.size(axis))?;
    }
    if excludes || n.or("antialias", false)? {
        let total = taps.weights.fold(Monoid::Sum, &[1])?.insert_axis(1)?;
        taps.weights = (taps.weights / total.eq(0)?.select(1.0, total))?;
    }
    let read = x.take_unchecked(axis, taps.positions)?;
    let weights = taps.weights.cast(x.dtype())?.spread(&read.shape(), &[axis, axis + 1])?;
    (read * weights)?.fold(Monoid::Sum, &[axis + 1])
}
