//! Operators that read shapes, or that rearrange, join, cut and pad tensors.

use tensure_ir::composite::{Arg, Array};
use tensure_ir::{Condition, Dim, Result, Shape, Type, ensure, error};

use super::rules;
use crate::import::node::{Item, Node, alike, call, ceil_div, positions, sizes};

rules! {
    Identity(n) => Ok(n.items.first().cloned().unwrap_or(Item::Absent));
    Shape(n, x) => {
        let (shape, rank) = (x.shape(), x.rank() as i64);
        let edge = |at: i64| (if at < 0 { at + rank } else { at }).clamp(0, rank) as usize;
        let (start, end) = (edge(n.or("start", 0)?), edge(n.or("end", rank)?));
        n.vector(&shape[start..end.max(start)])
    };
    Size(_, x) => x.lift(x.ty().volume());
    Reshape(n, x, shape) => reshape(n, x, n.dims(shape)?);
    Flatten(n, x) => {
        let (axis, shape) = (n.or("axis", 1)?, x.shape());
        let cut = if axis == shape.len() as i64 { shape.len() } else { x.axis(axis)? };
        x.reshape(&[Dim::product(&shape[..cut]), Dim::product(&shape[cut..])])
    };
    Squeeze(n, x) => squeeze(n, x);
    Unsqueeze(n, x) => {
        let axes = n.moved_axes(13, 1)?.ok_or_else(|| error!(BadFile, "`axes` is missing"))?;
        call!(n, "expand_dims", x, axes)
    };
    Transpose(n, x) => call!(n, "transpose", x, n.attribute::<Vec<i64>>("perm")?);
    Expand(n, x, shape) => {
        call!(n, "broadcast_arrays", vec![x, n.scope.full(x.dtype(), &n.dims(shape)?, 0.0)?])
    };
    Tile(n, x, repeats) => {
        let repeats = n.dims(repeats)?;
        ensure!(repeats.len() == x.rank(), ShapeMismatch, "each axis needs one count");
        call!(n, "tile", x, repeats)
    };
    Concat(n) => call!(n, "concatenate", n.inputs()?, n.required::<i64>("axis")?);
    Split(n, x) => split(n, x);
    Slice(n, x) => slice(n, x);
    Pad(n, x) => pad(n, x);
    CenterCropPad(n, x, shape) => centre(n, x, &n.dims(shape)?);
    DepthToSpace(n, x) => depth_to_space(n, x);
    SpaceToDepth(n, x) => space_to_depth(n, x);
}

fn reshape<'s>(n: Node<'s>, x: Array<'s>, mut shape: Shape) -> Result<Array<'s>> {
    let (own, mut copied) = (x.shape(), vec![]);
    for (axis, size) in shape.iter_mut().enumerate() {
        if n.or("allowzero", false)? || Some(&*size) == own.get(axis) && *size != Dim::ZERO {
            continue;
        }
        if *size == Dim::ZERO {
            let missing =
                || error!(ShapeMismatch, "there is no axis {axis} whose size 0 could copy");
            *size = own.get(axis).ok_or_else(missing)?.clone();
            copied.push(axis);
        } else if size.as_constant().is_none() {
            let problem = || format!("{size} would stand for another size if it were 0 or -1");
            n.scope.oblige(Condition::at_most(1, &*size), problem)?;
        }
    }
    // An empty axis that is copied must not keep -1 from being solved.
    if let Some(open) = shape.iter().position(|size| *size == Dim::from(-1))
        && copied.iter().any(|&axis| own[axis] == Dim::ZERO)
    {
        let rest = |shape: &[Dim]| {
            let kept = shape.iter().enumerate().filter(|(axis, _)| !copied.contains(axis));
            Dim::product(kept.map(|(_, size)| size))
        };
        shape[open] = rest(&own).floor_div(&-&rest(&shape));
    }
    call!(n, "reshape", x, shape)
}

fn squeeze<'s>(n: Node<'s>, x: Array<'s>) -> Result<Array<'s>> {
    let axes = n.moved_axes(13, 1)?.filter(|axes| !axes.is_empty());
    for size in x.shape().iter().filter(|size| axes.is_none() && size.as_constant().is_none()) {
        let problem = || format!("{size} would be squeezed if it were 1");
        n.scope.oblige(Condition::equal(size, 1).negated(), problem)?;
    }
    call!(n, "squeeze", x, axes)
}

/// The consecutive parts of `x` that have these `lengths` along `axis`.
pub(super) fn parts<'s>(x: Array<'s>, axis: usize, lengths: &[Dim]) -> Result<Vec<Array<'s>>> {
    let mut end = Dim::ZERO;
    let part = |length: &Dim| {
        let start = end.clone();
        end = &start + length;
        x.slice(axis, start, length)
    };
    let parts = lengths.iter().map(part).collect::<Result<_>>()?;
    x.scope.same_size(&end, &x.size(axis))?;
    Ok(parts)
}

fn split<'s>(n: Node<'s>, x: Array<'s>) -> Result<Vec<Array<'s>>> {
    let (axis, count) = (n.axis(x, 0)?, n.outputs.len());
    let lengths = match n.moved("split", 13, 1)? {
        Some(lengths) => n.dims(lengths)?,
        // From opset 18 on, the last part may be shorter.
        None if n.opset >= 18 => {
            ensure!(n.or("num_outputs", count)? == count, BadFile, "`num_outputs` must be {count}");
            let (size, length) = (x.size(axis), ceil_div(&x.size(axis), count));
            let last = |part| (part + 1 == count).then(|| &size - &length * part);
            (0..count).map(|part| last(part).unwrap_or(length.clone())).collect()
        }
        None => vec![x.size(axis).floor_div(&count.into()); count],
    };
    ensure!(lengths.len() == count, BadFile, "{} lengths cannot give {count} parts", lengths.len());
    parts(x, axis, &lengths)
}

/// The positions of `axes`, or of the first `count` axes.
pub(super) fn chosen_axes(x: Array, axes: Option<Vec<i64>>, count: usize) -> Result<Vec<usize>> {
    let axes = positions(x, &axes.unwrap_or_else(|| (0..count as i64).collect()))?;
    ensure!(axes.len() == count, ShapeMismatch, "{} axes cannot take {count} settings", axes.len());
    Ok(axes)
}

fn slice<'s>(n: Node<'s>, x: Array<'s>) -> Result<Array<'s>> {
    /// No axis is this long, so a bound from here on is an open end.
    const FAR: i64 = Type::MAX_BYTES as i64;
    let bounds = |name, position| {
        n.dims(n.moved(name, 10, position)?.ok_or_else(|| error!(BadFile, "`{name}` is missing"))?)
    };
    let (starts, ends) = (bounds("starts", 1)?, bounds("ends", 2)?);
    let axes = chosen_axes(x, n.moved_axes(10, 3)?, starts.len())?;
    let steps = n.optional(4)?.map_or(Ok(vec![1; axes.len()]), |steps| n.integers(steps))?;
    let fits = ends.len() == axes.len() && steps.len() == axes.len();
    ensure!(fits, ShapeMismatch, "each start needs one end and one step");

    let mut items = vec![Arg::Slice(Box::new([Arg::None, Arg::None, Arg::None])); x.rank()];
    for (at, &axis) in axes.iter().enumerate() {
        let step = steps[at].clamp(-FAR, FAR);
        let bound = |bound: &Dim, side: i64| match bound.as_constant().map(|at| at.clamp(-FAR, FAR))
        {
            Some(at) if at == FAR * side * step.signum() => Arg::None,
            Some(at) => at.into(),
            None => bound.clone().into(),
        };
        // Unlike NumPy's, a backward slice that starts before the axis starts at its first element.
        let start = match (starts[at].as_constant(), x.size(axis)) {
            (Some(start @ ..-1), size) if step < 0 => {
                (size + start.max(-FAR)).greater(&Dim::ZERO).into()
            }
            (None, size) if step < 0 && !starts[at].at_least(-1) => {
                starts[at].greater(&-&size).into()
            }
            _ => bound(&starts[at], -1),
        };
        items[axis] = Arg::Slice(Box::new([start, bound(&ends[at], 1), step.into()]));
    }
    Ok(n.scope.invoke("getitem", &[vec![x.into()], items].concat())?[0])
}

/// A negative width crops.
fn pad<'s>(n: Node<'s>, x: Array<'s>) -> Result<Array<'s>> {
    let pads = n.moved("pads", 11, 1)?.ok_or_else(|| error!(BadFile, "`pads` is missing"))?;
    let pads = n.dims(pads)?;
    let axes = n.optional(3)?.map(|axes| n.integers(axes)).transpose()?;
    let count = axes.as_ref().map_or(x.rank(), Vec::len);
    ensure!(pads.len() == 2 * count, ShapeMismatch, "each of {count} axes needs two widths");
    let mode = n.choice("mode", &["constant", "reflect", "edge", "wrap"])?;
    let (mut widths, mut crops) = (vec![vec![Dim::ZERO; 2]; x.rank()], vec![]);
    for (at, axis) in chosen_axes(x, axes, count)?.into_iter().enumerate() {
        let sides = [&pads[at], &pads[count + at]];
        let [front, back] = sides.map(|width| n.scope.positive_part(&-width));
        widths[axis] = vec![sides[0] + &front, sides[1] + &back];
        crops.push((axis, front, back));
    }
    let cropped = |x: Array<'s>| {
        crops.iter().try_fold(x, |x, (axis, front, back)| {
            x.slice(*axis, front, x.size(*axis) - front - back)
        })
    };
    let value = match n.optional(2)?.filter(|value| value.ty().volume() != Dim::ZERO) {
        Some(value) => alike(x, value).and_then(|()| value.reshape(&[]))?,
        None => x.lift(n.or("value", 0.0)?)?.cast(x.dtype())?,
    };
    // A crop may reach into a constant margin. The other modes continue what the crop leaves.
    match mode {
        _ if x.rank() == 0 => Ok(x),
        "constant" => cropped(call!(n, "pad", x, widths, mode, value)?),
        _ => call!(n, "pad", cropped(x)?, widths, mode),
    }
}

fn centre<'s>(n: Node<'s>, x: Array<'s>, shape: &[Dim]) -> Result<Array<'s>> {
    let axes = chosen_axes(x, n.attribute("axes")?, shape.len())?;
    axes.into_iter().zip(shape).try_fold(x, |x, (axis, size)| {
        let kept = x.size(axis).lesser(size);
        let (cropped, padded) = (x.size(axis) - &kept, size - &kept);
        let [start, before] = [&cropped, &padded].map(|excess| excess.floor_div(&2.into()));
        x.slice(axis, start, kept)?.pad_zeros(axis, &before, &(padded - &before))
    })
}

/// The side of a block, and whether the channels within one vary fastest.
fn blocks(n: Node) -> Result<(Dim, bool)> {
    Ok((n.positive("blocksize", None)?.into(), n.choice("mode", &["DCR", "CRD"])? == "DCR"))
}

fn depth_to_space<'s>(n: Node<'s>, x: Array<'s>) -> Result<Array<'s>> {
    let ([batch, depth, height, width], (side, is_depth_first)) = (sizes(x)?, blocks(n)?);
    let channels = depth.floor_div(&(&side * &side));
    let (inner, order) = match is_depth_first {
        true => ([&side, &side, &channels], [0, 3, 4, 1, 5, 2]),
        false => ([&channels, &side, &side], [0, 1, 4, 2, 5, 3]),
    };
    let spread = [&batch, inner[0], inner[1], inner[2], &height, &width].map(Dim::clone);
    x.reshape(&spread)?.permute(&order)?.reshape(&[batch, channels, height * &side, width * &side])
}

fn space_to_depth<'s>(n: Node<'s>, x: Array<'s>) -> Result<Array<'s>> {
    let ([batch, channels, height, width], (side, is_depth_first)) = (sizes(x)?, blocks(n)?);
    let (rows, columns) = (height.floor_div(&side), width.floor_div(&side));
    let spread = [&batch, &channels, &rows, &side, &columns, &side].map(Dim::clone);
    let order = if is_depth_first { [0, 3, 5, 1, 2, 4] } else { [0, 1, 3, 5, 2, 4] };
    x.reshape(&spread)?.permute(&order)?.reshape(&[batch, channels * &side * &side, rows, columns])
}
