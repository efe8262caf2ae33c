//! Convolution and pooling. The IR spells them as a contraction or a reduction of sliding windows;
//! these become the `Conv` and `Pool` ops, so that no runtime has to store the windows.

use tensure_ir::op::{Contract, Layout, Monoid, Window, inverse};
use tensure_ir::{DType, Dim, Op, Shape, Value};

use super::graph::Attribute;
use super::views::{is_empty, pick};
use super::walk::Walk;
use super::wire::Wire;

/// A value that is the windows of `base` along some of its axes. Axes are numbered as in the
/// windows themselves: first those of `base`, then one within the windows of each slide.
struct Patches {
    base: Value,
    slides: Vec<Window>,
    /// The margins of each slide that have been peeled off `base`.
    margins: Vec<[usize; 2]>,
    shape: Shape,
    /// The axis that each axis of the value is.
    order: Vec<usize>,
}

/// What `value` is a transpose of, and the axis of that which each of its own axes is.
pub(super) fn untransposed(walk: &Walk, mut value: Value) -> (Value, Vec<usize>) {
    let mut order: Vec<_> = (0..walk.program.ty(value).rank()).collect();
    while let (Op::Layout(Layout::Transpose(permutation)), &[operand]) = walk.parts(value) {
        order.iter_mut().for_each(|axis| *axis = permutation[*axis]);
        value = operand;
    }
    (value, order)
}

/// Whether there are one to three slides, each along an axis of its own below `rank`.
pub(super) fn are_apart(slides: &[Window], rank: usize) -> bool {
    let is_own = |(i, slide): (usize, &Window)| {
        slide.axis < rank && slides[..i].iter().all(|other| other.axis != slide.axis)
    };
    (1..=3).contains(&slides.len()) && slides.iter().enumerate().all(is_own)
}

impl Patches {
    fn of(walk: &Walk, value: Value) -> Option<Self> {
        let (program, (mut value, order)) = (walk.program, untransposed(walk, value));
        let (shape, mut slides) = (program.ty(value).shape.clone(), vec![]);
        while let (Op::Layout(Layout::Windows { window, .. }), &[operand]) = walk.parts(value) {
            slides.insert(0, *window);
            value = operand;
        }
        let fits = are_apart(&slides, program.ty(value).rank());
        (fits && !is_empty(&shape)).then(|| Self {
            base: value,
            margins: vec![[0; 2]; slides.len()],
            slides,
            shape,
            order,
        })
    }

    fn rank(&self) -> usize {
        self.shape.len() - self.slides.len()
    }

    /// The axes of `base` that no window slides along.
    fn plain(&self) -> Vec<usize> {
        (0..self.rank())
            .filter(|&axis| self.slides.iter().all(|slide| slide.axis != axis))
            .collect()
    }

    /// Peels margins of `fill` off `base`, while `fits` accepts a slide's total.
    fn peel(&mut self, walk: &Walk, fill: f64, fits: impl Fn(usize, usize) -> bool) {
        while let Some((inner, axis, widths)) = margins(walk, self.base, fill)
            && let Some(i) = self.slides.iter().position(|slide| slide.axis == axis)
            && let total = [0, 1].map(|side| self.margins[i][side] + widths[side])
            && total.iter().all(|&width| fits(i, width))
        {
            (self.base, self.margins[i]) = (inner, total);
        }
    }

    /// Applies `op` to `x: [N, C, S…]`. Each slide has a kernel size, a stride, a dilation and a
    /// count of outputs, which may leave out the last that would fit.
    fn sweep<'g>(
        &self,
        x: Wire<'g>,
        sweeps: &[Sweep],
        op: impl FnOnce(Vec<(&'static str, Attribute)>, Shape) -> Wire<'g>,
    ) -> Wire<'g> {
        let fitting = |(i, sweep): (usize, &Sweep)| {
            let length = x.size(2 + i) + self.margins[i][0] + self.margins[i][1];
            (length - (&sweep.kernel - 1) * sweep.dilation - 1).floor_div(&sweep.stride.into()) + 1
        };
        let mut attributes = vec![
            ("dilations", Attribute::ints(sweeps.iter().map(|sweep| sweep.dilation))),
            (
                "pads",
                Attribute::ints(
                    (0..2).flat_map(|side| self.margins.iter().map(move |pair| pair[side])),
                ),
            ),
            ("strides", Attribute::ints(sweeps.iter().map(|sweep| sweep.stride))),
        ];
        let kernel = sweeps.iter().map(|sweep| sweep.kernel.as_constant()).collect::<Option<_>>();
        attributes.extend(kernel.map(|kernel| ("kernel_shape", Attribute::Ints(kernel))));
        let shape = x.shape().into_iter().take(2).chain(sweeps.iter().enumerate().map(fitting));
        let y = op(attributes, shape.collect());
        sweeps
            .iter()
            .enumerate()
            .fold(y, |y, (i, sweep)| y.slice(2 + i, &Dim::ZERO, &sweep.count, 1))
    }

    /// `base` as `[N, C, S…]`.
    fn image<'g>(&self, walk: &Walk<'g, '_>, samples: &[usize], channels: &[usize]) -> Wire<'g> {
        let spatial = self.slides.iter().map(|slide| std::slice::from_ref(&slide.axis));
        walk.full(self.base)
            .group(&[samples, channels].into_iter().chain(spatial).collect::<Vec<_>>())
    }
}

struct Sweep {
    kernel: Dim,
    count: Dim,
    stride: usize,
    dilation: usize,
}

/// If `value` is another with constant margins of `fill`: that, the axis and the two widths.
fn margins(walk: &Walk, value: Value, fill: f64) -> Option<(Value, usize, [usize; 2])> {
    let size = |value: Value, axis: usize| &walk.program.ty(value).shape[axis];
    let is_fill = |margin: Value| walk.number(margin) == Some(fill);
    match walk.parts(value) {
        (Op::Layout(Layout::Pad { axis, start, length, step: 1 }), &[x]) if fill == 0.0 => {
            Some((x, *axis, [start.as_usize()?, (length - start - size(x, *axis)).as_usize()?]))
        }
        (&Op::Layout(Layout::Concat(axis)), parts) => {
            let at = parts.iter().position(|&part| !is_fill(part))?;
            let width = |margins: &[Value]| {
                margins
                    .iter()
                    .map(|&margin| size(margin, axis).as_usize().filter(|_| is_fill(margin)))
                    .sum::<Option<_>>()
            };
            Some((parts[at], axis, [width(&parts[..at])?, width(&parts[at + 1..])?]))
        }
        _ => None,
    }
}

/// The contraction as a `Conv`, if one operand is windows.
pub(super) fn convolution<'g>(
    walk: &Walk<'g, '_>,
    op: &Contract,
    a: Value,
    b: Value,
) -> Option<Wire<'g>> {
    let flip = |pairs: &[(usize, usize)]| pairs.iter().map(|&(a, b)| (b, a)).collect();
    let flipped = Contract { batch: flip(&op.batch), summed: flip(&op.summed) };
    convolve(walk, op, a, b).or_else(|| {
        let y = convolve(walk, &flipped, b, a)?;
        let first = walk.program.ty(b).rank() - op.summed.len();
        let order: Vec<_> =
            (0..op.batch.len()).chain(first..y.rank()).chain(op.batch.len()..first).collect();
        Some(y.transpose(&order))
    })
}

/// Each slide must have one summed axis and one free. Summing over the windows, and not within
/// them, gives the gradient of a filter: a convolution with stride and dilation exchanged.
fn convolve<'g>(
    walk: &Walk<'g, '_>,
    op: &Contract,
    filters: Value,
    windows: Value,
) -> Option<Wire<'g>> {
    let mut patches = Patches::of(walk, windows)?;
    let filters = walk.full(filters);
    if filters.dtype() != DType::F32 {
        return None;
    }
    let partner = |pairs: &[(usize, usize)], axis: usize| {
        pairs.iter().find(|pair| patches.order[pair.1] == axis).map(|pair| pair.0)
    };
    let (outputs, free) = op.free_axes(filters.rank(), patches.shape.len());
    let free: Vec<_> = free.into_iter().map(|axis| patches.order[axis]).collect();
    let (mut sweeps, mut taps, mut places) = (vec![], vec![], vec![]);
    for (i, slide) in patches.slides.iter().enumerate() {
        let mut axes = [(slide.axis, slide.stride), (patches.rank() + i, slide.dilation)];
        axes.rotate_left(usize::from(!free.contains(&slide.axis)));
        let [(place, stride), (tap, dilation)] = axes;
        taps.push(partner(&op.summed, tap).filter(|_| free.contains(&place))?);
        places.push(place);
        sweeps.push(Sweep {
            kernel: patches.shape[tap].clone(),
            count: patches.shape[place].clone(),
            stride,
            dilation,
        });
    }
    let paired = |pairs| -> (Vec<_>, Vec<_>) {
        patches.plain().into_iter().filter_map(|axis| Some((partner(pairs, axis)?, axis))).unzip()
    };
    let (inputs, channels) = paired(&op.summed);
    let (filter_groups, groups): (Vec<_>, Vec<_>) =
        op.batch.iter().map(|pair| (pair.0, patches.order[pair.1])).unzip();
    let samples: Vec<_> = patches.plain().into_iter().filter(|axis| free.contains(axis)).collect();
    let group = Dim::product(&pick(&patches.shape, &groups)).as_constant()?;

    patches.peel(walk, 0.0, |_, _| true);
    let x = patches.image(walk, &samples, &[&groups[..], &channels].concat());
    let leading = [&filter_groups[..], &outputs].concat();
    let weight = filters
        .group(&[&leading[..], &inputs].into_iter().chain(taps.chunks(1)).collect::<Vec<_>>());
    let y = patches.sweep(x, &sweeps, |mut attributes, mut shape| {
        attributes.push(("group", Attribute::Int(group)));
        shape[1] = weight.size(0);
        x.apply("Conv", &[weight], attributes, shape)
    });

    let shape = [
        pick(&patches.shape, &samples),
        pick(&filters.shape(), &leading),
        pick(&patches.shape, &places),
    ];
    let position = |axis: &usize| match places.iter().position(|place| place == axis) {
        Some(i) => Some(samples.len() + leading.len() + i),
        None => samples.iter().position(|sample| sample == axis),
    };
    let order: Vec<_> = (samples.len()..samples.len() + leading.len())
        .chain(free.iter().filter_map(position))
        .collect();
    Some(y.reshape(&shape.concat()).transpose(&order))
}

/// The greatest element, or with `Sum` the mean, of each window, if those are the `axes` of
/// `windows`. `general` computes the same in any case.
pub(super) fn pool<'g>(
    walk: &Walk<'g, '_>,
    monoid: Monoid,
    windows: Value,
    axes: &[usize],
    general: &dyn Fn() -> Wire<'g>,
) -> Option<Wire<'g>> {
    let mut patches = Patches::of(walk, windows)?;
    let rank = patches.rank();
    let is_within =
        axes.len() == patches.slides.len() && axes.iter().all(|&axis| patches.order[axis] >= rank);
    let kernel = patches.shape[rank..].iter().map(Dim::as_usize).collect::<Option<Vec<_>>>()?;
    let (op, fill) = match (monoid, walk.compact(windows).dtype()) {
        (Monoid::Max, DType::F32 | DType::F64) if is_within => ("MaxPool", f64::NEG_INFINITY),
        (Monoid::Sum, DType::F32) if is_within => ("AveragePool", 0.0),
        _ => return None,
    };
    let sweep = |(slide, &kernel): (&Window, &usize)| Sweep {
        kernel: kernel.into(),
        count: patches.shape[slide.axis].clone(),
        stride: slide.stride,
        dilation: slide.dilation,
    };
    let sweeps: Vec<_> = patches.slides.iter().zip(&kernel).map(sweep).collect();
    // No window may lie wholly in the margins.
    patches.peel(walk, fill, |i, width| width < kernel[i] && sweeps[i].dilation == 1);
    let plain = patches.plain();
    let (samples, channels) = plain.split_at(plain.len().min(1));
    let x = patches.image(walk, samples, channels);
    let y = patches.sweep(x, &sweeps, |mut attributes, shape| {
        attributes
            .extend((monoid == Monoid::Sum).then_some(("count_include_pad", Attribute::Int(1))));
        x.apply(op, &[], attributes, shape)
    });

    let arranged: Vec<_> =
        plain.iter().copied().chain(patches.slides.iter().map(|slide| slide.axis)).collect();
    let places = inverse(&arranged);
    let order: Vec<_> =
        patches.order.iter().filter(|&&axis| axis < rank).map(|&axis| places[axis]).collect();
    let y = y.reshape(&pick(&patches.shape, &arranged)).transpose(&order);
    if monoid == Monoid::Sum {
        return Some(y);
    }
    // ONNX Runtime's `MaxPool` skips NaN and `-inf`. One sum shows that there are none.
    Some(y.unless_infinite(x, walk.compact(patches.base), general()))
}
