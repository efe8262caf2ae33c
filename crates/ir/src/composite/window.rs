//! Convolution and pooling over one to three spatial axes, with the arguments of
//! `torch.nn.functional`. Each is a contraction or a reduction of sliding windows.

use super::Arg;
use super::arg::Parameter;
use super::array::Array;
use super::catalogue::functions;
use super::contract::contract;
use super::elementwise::add;
use super::promote::quotient_dtype;
use crate::op::{Contract, Monoid, Window};
use crate::{Condition, DType, Dim, Result, Shape, ensure, error};

functions! {
    conv(x, weight, bias: Option<Array>, stride, padding, dilation, groups: Option<usize>) => {
        let y = conv(x, weight, stride, padding, dilation, groups.unwrap_or(1))?;
        bias.map_or(Ok(y), |bias| add_bias(y, bias, y.rank() + 1 - weight.rank()))
    };
    max_pool(x, kernel, stride, padding, dilation, ceil_mode, return_indices)
        => Pool::new(x, kernel, stride, padding, dilation, ceil_mode)?.max(return_indices);
    avg_pool(x, kernel, stride, padding, ceil_mode, count_include_pad: Option<i64>, divisor)
        => Pool::new(x, kernel, stride, padding, None, ceil_mode)?.mean(count_include_pad != Some(0), divisor);
}

/// One setting for each of `count` spatial axes, from a list of them or of one for all.
fn each_axis(
    name: &str,
    given: Option<Vec<usize>>,
    least: usize,
    count: usize,
) -> Result<Vec<usize>> {
    let given = given.unwrap_or(vec![least]);
    let fits = given.len() == 1 || given.len() == count;
    ensure!(fits, InvalidArgument, "`{name}` needs one number, or one for each of {count} axes");
    ensure!(
        given.iter().all(|&x| x >= least),
        InvalidArgument,
        "`{name}` must be at least {least}"
    );
    Ok(given.into_iter().cycle().take(count).collect())
}

fn spatial_axes(x: Array) -> Result<usize> {
    let problem = "needs a batch axis, a channel axis and 1 to 3 spatial axes";
    ensure!((3..=5).contains(&x.rank()), ShapeMismatch, "{} {problem}", x.ty());
    Ok(x.rank() - 2)
}

/// A cross-correlation of `x: [N, C, S…]`, or `[C, S…]`, with `weight: [O, C / groups, K…]`.
fn conv<'s>(
    x: Array<'s>,
    weight: Array<'s>,
    stride: Option<Vec<usize>>,
    padding: Arg,
    dilation: Option<Vec<usize>>,
    groups: usize,
) -> Result<Array<'s>> {
    let (scope, count) = (x.scope, spatial_axes(weight)?);
    if x.rank() + 1 == weight.rank() {
        return conv(x.insert_axis(0)?, weight, stride, padding, dilation, groups)?.remove_axis(0);
    }
    ensure!(x.rank() == weight.rank(), ShapeMismatch, "the input needs the weight's rank");
    ensure!(groups >= 1, InvalidArgument, "`groups` must be at least 1");
    let (stride, dilation) =
        (each_axis("stride", stride, 1, count)?, each_axis("dilation", dilation, 1, count)?);
    let kernel = weight.shape().split_off(2);
    let margins: Vec<[Dim; 2]> = match &padding {
        Arg::Str(mode) if mode == "valid" => vec![[Dim::ZERO, Dim::ZERO]; count],
        Arg::Str(mode) if mode == "same" => {
            ensure!(
                stride.iter().all(|&step| step == 1),
                InvalidArgument,
                "`same` needs a stride of 1"
            );
            let halves =
                |total: Dim| [total.floor_div(&2.into()), &total - total.floor_div(&2.into())];
            kernel.iter().zip(&dilation).map(|(size, &step)| halves((size - 1) * step)).collect()
        }
        Arg::Str(_) => {
            return Err(error!(InvalidArgument, "`padding` must be numbers, valid or same"));
        }
        widths => {
            let widths = each_axis("padding", Parameter::read(scope, widths)?, 0, count)?;
            widths.into_iter().map(|width| [width.into(), width.into()]).collect()
        }
    };
    let (inputs, outputs) = (weight.size(1), weight.size(0).floor_div(&groups.into()));
    scope.oblige(Condition::equal(x.size(1), &inputs * groups), || {
        format!("the input has {} channels, and the weight needs {}", x.size(1), &inputs * groups)
    })?;
    scope.oblige(Condition::equal(weight.size(0), &outputs * groups), || {
        format!("{} output channels must divide into {groups} groups", weight.size(0))
    })?;

    // The channel axes split into the groups, unless there is only one, and the channels of each.
    let group: Shape = (groups > 1).then(|| groups.into()).into_iter().collect();
    let first = 2 + group.len();
    let mut patches = x.reshape(
        &[&[x.size(0)], &group[..], std::slice::from_ref(&inputs), &x.shape()[2..]].concat(),
    )?;
    for (i, [before, after]) in margins.iter().enumerate() {
        patches = patches.pad_zeros(first + i, before, after)?;
    }
    for (i, size) in kernel.iter().enumerate() {
        patches = patches
            .windows(Window { axis: first + i, stride: stride[i], dilation: dilation[i] }, size)?;
    }
    let filters = weight.reshape(&[&group[..], &[outputs, inputs], &kernel].concat())?;
    let taps = (first..first + count).map(|axis| (axis, axis + count));
    let batch = group.iter().map(|_| (0, 1)).collect();
    let summed = [(first - 1, first - 1)].into_iter().chain(taps).collect();
    let y = contract(filters, patches, Contract { batch, summed })?.move_axis(first - 1, 0)?;
    y.reshape(&[&[x.size(0), weight.size(0)], &y.shape()[first..]].concat())
}

fn add_bias<'s>(y: Array<'s>, bias: Array<'s>, channels: usize) -> Result<Array<'s>> {
    ensure!(bias.rank() == 1, ShapeMismatch, "the bias must be a vector");
    y.scope.same_size(&bias.size(0), &y.size(channels))?;
    add(y, bias.spread(&y.shape(), &[channels])?)
}

/// How windows move along one spatial axis of a pool.
struct Sweep {
    window: Window,
    size: Dim,
    padding: Dim,
    /// What the last window overhangs the padding by, when the count of windows is rounded up.
    overhang: Dim,
}

struct Pool<'s> {
    x: Array<'s>,
    sweeps: Vec<Sweep>,
}

impl<'s> Pool<'s> {
    fn new(
        x: Array<'s>,
        kernel: Vec<usize>,
        stride: Option<Vec<usize>>,
        padding: Option<Vec<usize>>,
        dilation: Option<Vec<usize>>,
        ceil_mode: bool,
    ) -> Result<Self> {
        let count = spatial_axes(x)?;
        let stride = stride.filter(|stride| !stride.is_empty()).unwrap_or(kernel.clone());
        let (kernel, stride) = (
            each_axis("kernel_size", Some(kernel), 1, count)?,
            each_axis("stride", Some(stride), 1, count)?,
        );
        let (padding, dilation) =
            (each_axis("padding", padding, 0, count)?, each_axis("dilation", dilation, 1, count)?);
        let sweep = |i: usize| {
            let (size, length, step) = (Dim::from(kernel[i]), x.size(2 + i), Dim::from(stride[i]));
            ensure!(
                padding[i] <= kernel[i] / 2,
                InvalidArgument,
                "`padding` exceeds half the kernel"
            );
            let padding = Dim::from(padding[i]);
            let slack = &length + &padding * 2 - (&size - 1) * dilation[i] - 1;
            // The last window must still start before the trailing padding.
            let last = (&slack + &step - 1).lesser(&(length + &padding - 1)).floor_div(&step);
            let overhang =
                if ceil_mode { (last * step - slack).greater(&Dim::ZERO) } else { Dim::ZERO };
            let window = Window { axis: 2 + i, stride: stride[i], dilation: dilation[i] };
            Ok(Sweep { window, size, padding, overhang })
        };
        Ok(Self { x, sweeps: (0..count).map(sweep).collect::<Result<_>>()? })
    }

    /// The windows of `x`, with `padding` and `beyond` where they reach outside it.
    fn windows(
        &self,
        mut x: Array<'s>,
        padding: Array<'s>,
        beyond: Array<'s>,
    ) -> Result<Array<'s>> {
        for sweep in &self.sweeps {
            x = x.pad_with(
                sweep.window.axis,
                &[sweep.padding.clone(), sweep.padding.clone()],
                [padding; 2],
            )?;
        }
        for sweep in &self.sweeps {
            x = x.pad_with(sweep.window.axis, &[Dim::ZERO, sweep.overhang.clone()], [beyond; 2])?;
        }
        self.sweeps.iter().try_fold(x, |x, sweep| x.windows(sweep.window, &sweep.size))
    }

    fn fold(&self, monoid: Monoid, windows: Array<'s>) -> Result<Array<'s>> {
        windows.fold(monoid, &(self.x.rank()..windows.rank()).collect::<Vec<_>>())
    }

    /// The shape of one channel of one sample.
    fn plane(&self) -> Shape {
        [&[Dim::ONE, Dim::ONE], &self.x.shape()[2..]].concat()
    }

    fn max(&self, return_indices: bool) -> Result<Vec<Array<'s>>> {
        let (x, least) = (self.x, self.x.identity(Monoid::Max)?);
        let windows = self.windows(x, least, least)?;
        let top = self.fold(Monoid::Max, windows)?;
        if !return_indices {
            return Ok(vec![top]);
        }
        let nowhere = x.lift(i64::MAX)?;
        let flat = x.scope.iota(&[Dim::product(&self.plane())], 0)?.reshape(&self.plane())?;
        let tops = top.spread(&windows.shape(), &(0..x.rank()).collect::<Vec<_>>())?;
        let hits = (windows.eq(tops)? | windows.is_nan())?;
        let places = hits.select(self.windows(flat, nowhere, nowhere), nowhere)?;
        Ok(vec![top, self.fold(Monoid::Min, places)?])
    }

    fn mean(&self, count_padding: bool, divisor: Option<Array<'s>>) -> Result<Array<'s>> {
        let dtype = quotient_dtype(self.x.dtype());
        let (x, zero) = (self.x.cast(dtype.accumulator())?, self.x.lift(0)?);
        let sums = self.fold(Monoid::Sum, self.windows(x, zero, zero)?)?;
        let is_full = |sweep: &Sweep| {
            sweep.overhang == Dim::ZERO && (count_padding || sweep.padding == Dim::ZERO)
        };
        let count = match divisor {
            Some(divisor) => divisor,
            None if self.sweeps.iter().all(is_full) => {
                x.lift(Dim::product(self.sweeps.iter().map(|sweep| &sweep.size)))?
            }
            None => {
                let ones = x.scope.full(DType::I64, &self.plane(), 1.0)?;
                self.fold(Monoid::Sum, self.windows(ones, x.lift(count_padding)?, zero)?)?
            }
        };
        (sums / count.cast(x.dtype()))?.cast(dtype)
    }
}
