//! Transposed convolution, which is also the gradient of a convolution's input. The IR spells it as
//! the overlap of a contraction, which a runtime could only scatter.

use tensure_ir::op::{Layout, Window, inverse};
use tensure_ir::{DType, Dim, Op, Shape, Value};

use super::graph::Attribute;
use super::sliding::{are_apart, untransposed};
use super::views::{is_empty, pick};
use super::walk::Walk;
use super::wire::Wire;

/// `value` as a `ConvTranspose`, if it overlaps the windows that a contraction gives: one operand
/// counts the windows, and the other runs within them.
pub(super) fn transposed_convolution<'g>(
    walk: &Walk<'g, '_>,
    mut value: Value,
) -> Option<Wire<'g>> {
    let (shape, mut slides, mut crops) = (&walk.program.ty(value).shape, vec![], vec![]);
    // An axis may be cropped before the next one is added up.
    while let (whole, crop) = match walk.parts(value) {
        (Op::Layout(Layout::Slice { axis, start, step: 1, .. }), &[whole]) => {
            (whole, Some((*axis, start)))
        }
        _ => (value, None),
    } && let (Op::Layout(Layout::Overlap { window, length }), &[operand]) = walk.parts(whole)
        && crop.is_none_or(|(axis, _)| axis == window.axis)
    {
        slides.push(*window);
        crops.push((crop.map_or(Dim::ZERO, |(_, start)| start.clone()), length));
        value = operand;
    }
    let (product, order) = untransposed(walk, value);
    let (Op::Contract(op), &[a, b]) = walk.parts(product) else { return None };
    let operands = [a, b].map(|operand| walk.full(operand));
    let is_filled = operands.iter().all(|operand| !is_empty(&operand.shape()));
    if !is_filled || operands[0].dtype() != DType::F32 || !are_apart(&slides, shape.len()) {
        return None;
    }

    // For each operand, its free axes, each after the axis of the windows that it becomes.
    let (places, free) = (inverse(&order), op.free_axes(operands[0].rank(), operands[1].rank()));
    let (groups, rest) = places.split_at(op.batch.len());
    let (left, right) = rest.split_at(free.0.len());
    let free = [(left, free.0), (right, free.1)]
        .map(|(places, axes)| places.iter().copied().zip(axes).collect::<Vec<_>>());
    let side = usize::from(!left.contains(&slides[0].axis));
    let split = |side: usize, wanted: &[usize]| {
        let find =
            |place: &usize| free[side].iter().find(|pair| pair.0 == *place).map(|pair| pair.1);
        let others: (Vec<_>, Vec<_>) =
            free[side].iter().copied().filter(|pair| !wanted.contains(&pair.0)).unzip();
        let paired: Vec<_> =
            op.batch.iter().chain(&op.summed).map(|pair| [pair.0, pair.1][side]).collect();
        Some((wanted.iter().map(find).collect::<Option<Vec<_>>>()?, others, paired))
    };
    let spatial: Vec<_> = slides.iter().map(|slide| slide.axis).collect();
    let (counts, (sample_places, samples), channels) = split(side, &spatial)?;
    let (taps, (output_places, outputs), inputs) =
        split(1 - side, &(shape.len()..order.len()).collect::<Vec<_>>())?;
    let group = Dim::product(&pick(shape, groups)).as_constant()?;
    let x = operands[side]
        .group(&[&samples[..], &channels].into_iter().chain(counts.chunks(1)).collect::<Vec<_>>());
    let weight = operands[1 - side]
        .group(&[&inputs[..], &outputs].into_iter().chain(taps.chunks(1)).collect::<Vec<_>>());

    let span = |(i, slide): (usize, &Window)| {
        (x.size(2 + i) - 1) * slide.stride + (weight.size(2 + i) - 1) * slide.dilation + 1
    };
    let natural: Shape = [x.size(0), weight.size(1) * group]
        .into_iter()
        .chain(slides.iter().enumerate().map(span))
        .collect();
    let attributes = [
        ("dilations", Attribute::ints(slides.iter().map(|slide| slide.dilation))),
        ("group", Attribute::Int(group)),
        ("strides", Attribute::ints(slides.iter().map(|slide| slide.stride))),
    ];
    let y = x.apply("ConvTranspose", &[weight], attributes, natural);
    let y = (2..).zip(spatial.iter().zip(crops)).fold(y, |y, (own, (&axis, (start, length)))| {
        y.pad(own, &Dim::ZERO, &(length - y.size(own))).slice(own, &start, &shape[axis], 1)
    });
    let arranged = [&sample_places[..], groups, &output_places, &spatial].concat();
    Some(y.reshape(&pick(shape, &arranged)).transpose(&inverse(&arranged)))
}
