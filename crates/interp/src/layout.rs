//! The ops that only move elements. Each reads through a view, or is the transpose of one that
//! does and writes through the same view.

use tensure_ir::op::{Layout, Monoid, Window};
use tensure_ir::{DType, Result};
use tensure_runtime::Tensor;

use crate::evaluate::constant;
use crate::fold;
use crate::view::{View, put};

/// Applies `op`, whose result has `shape`.
pub(crate) fn apply(op: &Layout, args: &[Tensor], shape: &[usize]) -> Result<Tensor> {
    let x = &args[0];
    let (operand, result) = (View::dense(x.shape()), View::dense(shape));
    match *op {
        Layout::Broadcast { ref axes, .. } => {
            let mut view = result;
            view.axes.iter_mut().for_each(|(_, stride)| *stride = 0);
            axes.iter().zip(operand.axes).for_each(|(&axis, kept)| view.axes[axis] = kept);
            view.read(x)
        }
        Layout::Reshape(_) => x.clone().reshape(shape),
        Layout::Transpose(ref permutation) => operand.permute(permutation.iter().copied()).read(x),
        Layout::Reverse(axis) => operand.reverse(axis).read(x),
        Layout::Slice { axis, ref start, step, .. } => {
            operand.slice(axis, constant(start)? as usize, shape[axis], step).read(x)
        }
        Layout::Pad { axis, ref start, step, .. } => {
            let mut padded = Tensor::zeros(x.dtype(), shape)?;
            let inside = result.slice(axis, constant(start)? as usize, x.shape()[axis], step);
            put(x, &mut padded, inside.positions()).map(|()| padded)
        }
        Layout::Concat(axis) => {
            let (mut joined, mut start) = (Tensor::zeros(x.dtype(), shape)?, 0);
            for part in args {
                let length = part.shape()[axis];
                put(part, &mut joined, result.clone().slice(axis, start, length, 1).positions())?;
                start += length;
            }
            Ok(joined)
        }
        Layout::Windows { window, .. } => windows(operand, window, shape).read(x),
        Layout::Overlap { window, .. } => {
            let sum = if x.dtype() == DType::Bool { Monoid::Max } else { Monoid::Sum };
            fold::into_bins(sum, x, windows(result, window, x.shape()).positions(), shape)
        }
    }
}

/// The windows of `view`, which have `shape`.
fn windows(mut view: View, Window { axis, stride, dilation }: Window, shape: &[usize]) -> View {
    let within = view.axes.len();
    view.axes.push(view.axes[axis]);
    view.slice(axis, 0, shape[axis], stride).slice(within, 0, shape[within], dilation)
}
