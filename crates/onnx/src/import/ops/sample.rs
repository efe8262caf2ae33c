//! Reads tensors between their elements, at positions that are data. A gather clamps its
//! positions, so a tap that is out of range reads the border unless it is changed.

use tensure_ir::composite::Array;
use tensure_ir::op::{Monoid, Unary};
use tensure_ir::{DType, Dim, Op, Result, Shape, ensure};

use super::rules;
use super::window::sweeps;
use crate::import::node::{Node, alike, call, sizes};

rules! {
    GridSample(n, x, grid) => grid_sample(n, x, grid);
    AffineGrid(n, theta, size) => affine_grid(n, theta, &n.dims(size)?);
    RoiAlign(n, x, boxes, images) => align(n, x, boxes, images);
    DeformConv(n, x, weight, offsets) => deformed_conv(n, x, weight, offsets);
}

#[derive(Clone, Copy)]
pub(super) enum Kernel {
    Linear,
    /// Keys' cubic, with its slope at distance 1.
    Cubic(f64),
}

/// The elements that make up each sample, along one axis: both arrays are `[samples…, taps]`.
pub(super) struct Taps<'s> {
    pub positions: Array<'s>,
    pub weights: Array<'s>,
}

impl Kernel {
    /// The taps around the coordinates `at`. A `squeeze` below 1 widens the kernel.
    pub fn taps(self, at: Array, squeeze: f64) -> Result<Taps> {
        let reach = if let Self::Linear = self { 1.0 } else { 2.0 };
        let side = Dim::from((reach / squeeze).ceil() as i64);
        let at = at.insert_axis(at.rank())?;
        let offsets = (at.scope.iota(&[&side * 2], 0)? - (side - 1))?;
        let below = at.stop_gradient()?.floor()?;
        let gap = ((offsets.cast(at.dtype())? - (at - below))? * squeeze)?;
        // Unlike `abs`, this has the slope of one side at a whole coordinate.
        let d = gap.gt(0)?.select(gap, -gap)?;
        let weights = match self {
            Self::Linear => d.le(1)?.select(1.0 - d, 0.0),
            Self::Cubic(a) => {
                let near = ((((d * (a + 2.0))? - (a + 3.0)) * d) * d)? + 1.0;
                let far = (((((d - 5.0) * d)? + 8.0) * d)? - 4.0)? * a;
                d.le(1)?.select(near, d.lt(2)?.select(far, 0.0))
            }
        };
        Ok(Taps { positions: (below.cast(DType::I64)? + offsets)?, weights: weights? })
    }
}

impl<'s> Taps<'s> {
    fn single(positions: Array<'s>, dtype: DType) -> Result<Self> {
        let positions = positions.cast(DType::I64)?.insert_axis(positions.rank())?;
        Ok(Self { positions, weights: positions.scope.full(dtype, &positions.shape(), 1.0)? })
    }

    pub fn zero_outside(self, size: &Dim) -> Result<Self> {
        let is_inside = (self.positions.ge(0)? & self.positions.lt(size.clone()))?;
        Ok(Self { weights: is_inside.select(self.weights, 0.0)?, ..self })
    }

    /// Mirrors the positions about the end elements, or else about the edges beyond those.
    fn reflected(self, size: &Dim, about_elements: bool) -> Result<Self> {
        let skip = i64::from(about_elements);
        let period = (size - skip) * 2;
        let phase = call!(self.positions, "remainder", self.positions, period.clone())?;
        let mirrored = phase.lift(period + skip - 1) - phase;
        Ok(Self { positions: phase.lt(size.clone())?.select(phase, mirrored)?, ..self })
    }
}

/// Folds the weighted taps of `x: [B…, S…, C]`, which has `batch` leading axes and `taps` for each
/// axis of `S`, into `[samples…, C]`. The samples begin with the batch axes.
fn interpolate<'s>(
    x: Array<'s>,
    batch: usize,
    samples: &[Dim],
    taps: &[Taps<'s>],
    monoid: Monoid,
) -> Result<Array<'s>> {
    let rank = samples.len();
    let counts = taps.iter().map(|taps| taps.weights.size(rank));
    let shape: Shape = samples.iter().cloned().chain(counts).collect();
    let laid = |values: Array<'s>, axis: usize| {
        values.spread(&shape, &(0..rank).chain([rank + axis]).collect::<Vec<_>>())
    };
    let (mut positions, mut weight) = (vec![], x.lift(1.0)?);
    for (axis, taps) in taps.iter().enumerate() {
        positions.push(laid(taps.positions, axis)?);
        weight = (weight * laid(taps.weights.cast(x.dtype())?, axis))?;
    }
    let terms = (x.apply(Op::Gather { batch }, &positions)? * weight.insert_axis(shape.len()))?;
    terms.fold(monoid, &(rank..shape.len()).collect::<Vec<_>>())
}

/// Element `index` of the last axis.
fn column(x: Array, index: usize) -> Result<Array> {
    x.slice(x.rank() - 1, index, 1)?.remove_axis(x.rank() - 1)
}

fn real(x: Array) -> Result<Array> {
    x.cast(if x.dtype().is_float() { x.dtype().accumulator() } else { DType::F64 })
}

fn grid_sample<'s>(n: Node<'s>, x: Array<'s>, grid: Array<'s>) -> Result<Array<'s>> {
    x.demand_rank(3)?;
    ensure!(grid.rank() == x.rank(), ShapeMismatch, "the grid needs the input's rank");
    let (count, grid, wide) = (x.rank() - 2, real(grid)?, real(x)?);
    n.scope.same_size(&grid.size(count + 1), &count.into())?;
    let mode = n.choice("mode", &["linear", "bilinear", "nearest", "cubic", "bicubic"])?;
    let padding = n.choice("padding_mode", &["zeros", "border", "reflection"])?;
    let aligns = n.or("align_corners", false)?;
    let taps = |axis: usize| {
        // The grid names the last axis first.
        let (size, unit) = (x.size(2 + axis), (column(grid, count - 1 - axis)? + 1.0)?);
        let at = (if aligns { unit * (&size - 1) } else { (unit * size.clone())? - 1.0 }? / 2.0)?;
        let taps = match mode {
            "nearest" => Taps::single(at.stop_gradient()?.unary(Unary::Round)?, wide.dtype())?,
            "cubic" | "bicubic" => Kernel::Cubic(-0.75).taps(at, 1.0)?,
            _ => Kernel::Linear.taps(at, 1.0)?,
        };
        match padding {
            "zeros" => taps.zero_outside(&size),
            "reflection" => taps.reflected(&size, aligns),
            _ => Ok(taps),
        }
    };
    let taps = (0..count).map(taps).collect::<Result<Vec<_>>>()?;
    let y =
        interpolate(wide.move_axis(1, count + 1)?, 1, &grid.shape()[..=count], &taps, Monoid::Sum)?;
    y.move_axis(count + 1, 1)?.cast(x.dtype())
}

fn affine_grid<'s>(n: Node<'s>, theta: Array<'s>, size: &[Dim]) -> Result<Array<'s>> {
    ensure!(matches!(size.len(), 4 | 5), ShapeMismatch, "the size must have 4 or 5 entries");
    let (count, aligns) = (size.len() - 2, n.or("align_corners", false)?);
    let matrices =
        theta.cast(DType::F64)?.reshape(&[size[0].clone(), count.into(), (count + 1).into()])?;
    let shape = [&size[..1], &size[2..], &[count.into()]].concat();
    let part = |index| column(matrices, index)?.spread(&shape, &[0, count + 1]);
    let grid = (0..count).try_fold(part(count)?, |grid, index| {
        let (at, length) = (n.scope.iota(&shape, count - index)?, &shape[count - index]);
        let (at, span) = match aligns {
            true => ((at * 2)?, (length - 1).greater(&Dim::ONE)),
            false => (((at * 2)? + 1)?, length.clone()),
        };
        grid + (part(index)? * ((at.cast(DType::F64)? / span)? - 1.0))
    });
    grid?.cast(theta.dtype())
}

fn align<'s>(n: Node<'s>, x: Array<'s>, boxes: Array<'s>, images: Array<'s>) -> Result<Array<'s>> {
    let ratio = n.or("sampling_ratio", 0i64)?;
    ensure!(
        ratio > 0,
        Unsupported,
        "without a `sampling_ratio`, the number of samples depends on data"
    );
    let ([batch, _, height, width], [count]) = (sizes(x)?, sizes(images)?);
    let (wide, boxes) = (real(x)?, real(boxes)?.reshape(&[count.clone(), 4.into()])?);
    let is_centred = n.opset >= 16
        && n.choice("coordinate_transformation_mode", &["half_pixel", "output_half_pixel"])?
            == "half_pixel";
    let corners = ((boxes * n.or("spatial_scale", 1.0)?)? - if is_centred { 0.5 } else { 0.0 })?;
    let [rows, columns] = ["output_height", "output_width"].map(|name| n.positive(name, Some(1)));
    let samples = [count.clone(), rows?.into(), ratio.into(), columns?.into(), ratio.into()];

    let images = call!(n, "take", n.scope.iota(&[batch], 0)?, images, 0)?;
    let mut taps = vec![Taps::single(images.spread(&samples, &[0])?, wide.dtype())?];
    for (axis, corner, size) in [(1, 1, height), (3, 0, width)] {
        let [start, end] =
            [corner, corner + 2].map(|at| column(corners, at)?.spread(&samples, &[0]));
        let (start, end) = (start?, end?);
        let extent = if is_centred { end - start } else { (end - start)?.max(1.0) }?;
        let steps = ((n.scope.iota(&samples, axis)? * ratio)? + n.scope.iota(&samples, axis + 1))?;
        let at =
            (start + (((steps.cast(boxes.dtype())? + 0.5) * extent)? / (&samples[axis] * ratio)))?;
        let mut own = Kernel::Linear.taps(at.max(0)?.min(&size - 1)?, 1.0)?;
        own.weights = (at.ge(-1)? & at.le(size))?.insert_axis(5)?.select(own.weights, 0.0)?;
        taps.push(own);
    }
    let monoid =
        if n.choice("mode", &["avg", "max"])? == "avg" { Monoid::Sum } else { Monoid::Max };
    let y =
        interpolate(wide.move_axis(1, 3)?, 0, &samples, &taps, monoid)?.fold(monoid, &[2, 4])?;
    let y = if monoid == Monoid::Sum { (y / (ratio as f64).powi(2))? } else { y };
    y.move_axis(3, 1)?.cast(x.dtype())
}

fn deformed_conv<'s>(
    n: Node<'s>,
    x: Array<'s>,
    weight: Array<'s>,
    offsets: Array<'s>,
) -> Result<Array<'s>> {
    alike(x, weight).and(weight.demand_rank(3))?;
    ensure!(offsets.rank() == x.rank(), ShapeMismatch, "the offsets need the input's rank");
    let (kernel, places) =
        (weight.shape().split_off(2), offsets.shape().split_off(2.min(x.rank())));
    let (sweeps, count) = (sweeps(n, x, &kernel)?, kernel.len());
    let [groups, sets] =
        ["group", "offset_group"].map(|name| n.positive(name, Some(1)).map(Dim::from));
    let (groups, sets, batch) = (groups?, sets?, x.size(0));
    let samples = [&[batch.clone(), sets.clone()], &kernel[..], &places].concat();
    let offsets =
        real(offsets)?.reshape(&[&samples[..2 + count], &[count.into()], &places].concat())?;

    let mut taps = vec![];
    for (axis, sweep) in sweeps.iter().enumerate() {
        let along = |first: usize, step: usize| n.scope.iota(&samples, first + axis)? * step as i64;
        let regular = (along(2 + count, sweep.window.stride)? + along(2, sweep.window.dilation))?;
        let offset = offsets.slice(2 + count, axis, 1)?.reshape(&samples)?;
        let at = ((regular - sweep.padding[0].clone())?.cast(offset.dtype())? + offset)?;
        taps.push(Kernel::Linear.taps(at, 1.0)?.zero_outside(&x.size(2 + axis))?);
    }
    let grouped =
        [&[batch.clone(), sets.clone(), x.size(1).floor_div(&sets)], &x.shape()[2..]].concat();
    let grouped = real(x)?.reshape(&grouped)?.move_axis(2, count + 2)?;
    let mut patches = interpolate(grouped, 2, &samples, &taps, Monoid::Sum)?;
    if let Some(mask) = n.optional(4)? {
        patches = (patches * real(mask)?.reshape(&[&samples[..], &[Dim::ONE]].concat()))?;
    }

    let depth = weight.size(1) * Dim::product(&kernel);
    let flat = [batch.clone(), groups.clone(), depth.clone(), Dim::product(&places)];
    let patches = patches.move_axis(samples.len(), 2)?.reshape(&flat)?;
    let filters =
        real(weight)?.reshape(&[groups.clone(), weight.size(0).floor_div(&groups), depth])?;
    let y = call!(n, "matmul", filters, patches)?
        .reshape(&[&[batch, weight.size(0)], &places[..]].concat())?;
    super::normalize::biased(y, n.optional(3)?)?.cast(x.dtype())
}
