//! Adds up windows: as a sum of pads if they are narrow, else as one reduction over a skewed view.

use tensure_ir::op::{Binary, Layout, Monoid, Window};
use tensure_ir::{DType, Dim, Op, Result, Shape, Type, Value};

use super::Preparer;

/// The widest window whose overlap is written as one term for each position.
const MOST_TERMS: usize = 16;

impl Preparer<'_> {
    pub(super) fn overlap(&mut self, x: Value, window: Window, length: &Dim) -> Result<Value> {
        let Window { axis, stride: step, dilation } = window;
        let (mut shape, dtype) = (self.b.shape(x), self.b.dtype(x));
        let size = shape.pop().and_then(|size| size.as_usize()).unwrap_or(0);
        let pad =
            |axis, start: usize, length| Layout::Pad { axis, start: start.into(), length, step };
        if size <= MOST_TERMS {
            let whole = Type::new(dtype, with(&shape, axis, std::slice::from_ref(length)));
            let mut sum = self.b.full(&whole, 0.0)?;
            for position in 0..size {
                let (last, start) = (shape.len(), position.into());
                let part =
                    self.view(Layout::Slice { axis: last, start, length: Dim::ONE, step: 1 }, x)?;
                let part = self.view(Layout::Reshape(shape.clone()), part)?;
                let part = self.view(pad(axis, position * dilation, length.clone()), part)?;
                sum = self.binary(
                    if dtype == DType::Bool { Binary::Or } else { Binary::Add },
                    sum,
                    part,
                )?;
            }
            return Ok(sum);
        }
        // Rows of `length + dilation`, read back as rows of `length`, each slip by `dilation`.
        let b = &mut *self.b;
        let rows = b.move_axis(x, shape.len(), axis)?;
        let rows = b.apply(Op::Layout(pad(axis + 1, 0, length + dilation)), &[rows])?;
        let flat = b.reshape(rows, &with(&shape, axis, &[(length + dilation) * size]))?;
        let flat = b.slice(flat, axis, Dim::ZERO, length * size)?;
        let skewed = b.reshape(flat, &with(&shape, axis, &[size.into(), length.clone()]))?;
        b.reduce(if dtype == DType::Bool { Monoid::Max } else { Monoid::Sum }, skewed, &[axis])
    }
}

/// `shape` with `dims` in place of one axis.
fn with(shape: &[Dim], axis: usize, dims: &[Dim]) -> Shape {
    [&shape[..axis], dims, &shape[axis + 1..]].concat()
}
