//! The transposes of convolution and pooling: each spreads windows back over an image.

use tensure_ir::composite::Array;
use tensure_ir::op::{Contract, Layout, Window};
use tensure_ir::{Dim, Op, Result, Shape, ensure};

use super::normalize::biased;
use super::rules;
use super::window::{Sweep, each_axis, kernel, sweeps};
use crate::import::node::{Node, alike, call, sizes};

rules! {
    ConvTranspose(n, x, weight) => transposed_conv(n, x, weight);
    Col2Im(n, columns, image, block) => from_columns(n, columns, &n.dims(image)?, &n.dims(block)?);
    MaxUnpool(n, x, indices) => {
        let shape = match n.optional(2)? {
            Some(shape) => n.dims(shape)?,
            None => {
                let sweeps = sweeps(n, x, &kernel(n)?)?;
                x.shape().into_iter().take(2).chain(sweeps.iter().map(|sweep| unpadded(sweep, x))).collect()
            }
        };
        let zeros = n.scope.full(x.dtype(), &[Dim::product(&shape)], 0.0)?;
        call!(n, "at_set", zeros, x, indices.reshape(&x.shape())?)?.reshape(&shape)
    };
}

/// What the windows cover, if `x` has one element for each.
fn covered(Sweep { window, size, .. }: &Sweep, x: Array) -> Dim {
    (x.size(window.axis) - 1) * window.stride + (size - 1) * window.dilation + 1
}

fn unpadded(sweep: &Sweep, x: Array) -> Dim {
    covered(sweep, x) - &sweep.padding[0] - &sweep.padding[1]
}

/// Adds up the windows along one axis, whose taps are the last axis, and keeps `length` elements
/// from `start` on.
fn overlap<'s>(x: Array<'s>, sweep: &Sweep, start: &Dim, length: &Dim) -> Result<Array<'s>> {
    let (window, all): (Window, _) = (sweep.window, covered(sweep, x).greater(&(start + length)));
    x.layout(Layout::Overlap { window, length: all })?.slice(window.axis, start, length)
}

fn transposed_conv<'s>(n: Node<'s>, x: Array<'s>, weight: Array<'s>) -> Result<Array<'s>> {
    alike(x, weight).and(weight.demand_rank(3))?;
    let sweeps = sweeps(n, x, &weight.shape()[2..])?;
    let (count, groups) = (sweeps.len(), Dim::from(n.positive("group", Some(1))?));
    let (mode, extra) = (n.or("auto_pad", "")?, each_axis(n, "output_padding", count, 0)?);
    let wanted: Option<Vec<usize>> = n.attribute("output_shape")?;
    ensure!(
        wanted.as_ref().is_none_or(|shape| shape.len() >= count),
        BadFile,
        "`output_shape` is too short"
    );

    let channels = [groups.clone(), x.size(1).floor_div(&groups)];
    let images = x.reshape(&[&x.shape()[..1], &channels, &x.shape()[2..]].concat())?;
    let filters = weight.reshape(&[&channels, &weight.shape()[1..]].concat())?;
    // The axes are the group, the batch, the places, the filter, and its taps.
    let mut y = images
        .apply(Op::Contract(Contract { batch: vec![(1, 0)], summed: vec![(2, 1)] }), &[filters])?;
    for (axis, sweep) in sweeps.iter().enumerate().rev() {
        let wanted = wanted.as_ref().map(|shape| Dim::from(shape[shape.len() - count + axis]));
        let same = mode.starts_with("SAME").then(|| x.size(2 + axis) * sweep.window.stride);
        let (start, length) = match wanted.or(same) {
            Some(length) => {
                let excess = n.scope.positive_part(&(covered(sweep, x) + extra[axis] - &length));
                let half = excess.floor_div(&2.into());
                (if mode == "SAME_UPPER" { half } else { excess - half }, length)
            }
            None => (sweep.padding[0].clone(), unpadded(sweep, x) + extra[axis]),
        };
        y = overlap(y, sweep, &start, &length)?;
    }
    let y = y.move_axis(count + 2, 2)?.move_axis(0, 1)?;
    let shape = [&[x.size(0), weight.size(1) * groups], &y.shape()[3..]].concat();
    biased(y.reshape(&shape)?, n.optional(2)?)
}

fn from_columns<'s>(
    n: Node<'s>,
    columns: Array<'s>,
    image: &[Dim],
    block: &[Dim],
) -> Result<Array<'s>> {
    let [batch, depth, _] = sizes(columns)?;
    let leading = [batch, depth.floor_div(&Dim::product(block))];
    let sweeps =
        sweeps(n, n.scope.full(columns.dtype(), &[&leading, image].concat(), 0.0)?, block)?;
    let places = sweeps.iter().zip(image).map(|(Sweep { window, size, padding, .. }, length)| {
        let slack = length + &padding[0] + &padding[1] - (size - 1) * window.dilation - 1;
        slack.floor_div(&window.stride.into()) + 1
    });
    let shape: Shape = [&leading, block].concat().into_iter().chain(places).collect();
    let (taps, rank) = (2..2 + block.len(), shape.len());
    let order: Vec<_> = (0..2).chain(taps.end..rank).chain(taps).collect();
    let windows = columns.reshape(&shape)?.permute(&order)?;
    let mut axes = sweeps.iter().zip(image).rev();
    axes.try_fold(windows, |x, (sweep, length)| overlap(x, sweep, &sweep.padding[0], length))
}
