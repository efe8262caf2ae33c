//! Strided views, as the lists of row-major positions that they select.
//!
//! Positions use wrapping arithmetic: a negative stride is its two's complement, and the stride of
//! an axis that is never stepped along may be anything.

use tensure_ir::Result;
use tensure_runtime::Tensor;

#[derive(Clone)]
pub(crate) struct View {
    start: usize,
    /// The size and stride of each axis.
    pub axes: Vec<(usize, usize)>,
}

impl View {
    /// All of a tensor, in its own order.
    pub fn dense(shape: &[usize]) -> Self {
        let stride = |axis: usize| shape[axis + 1..].iter().product();
        Self { start: 0, axes: (0..shape.len()).map(|axis| (shape[axis], stride(axis))).collect() }
    }

    /// Keeps only `axes`, in that order.
    pub fn permute(self, axes: impl IntoIterator<Item = usize>) -> Self {
        Self { axes: axes.into_iter().map(|axis| self.axes[axis]).collect(), ..self }
    }

    pub fn slice(mut self, axis: usize, start: usize, length: usize, step: usize) -> Self {
        let (_, stride) = self.axes[axis];
        self.start = self.start.wrapping_add(start.wrapping_mul(stride));
        self.axes[axis] = (length, stride.wrapping_mul(step));
        self
    }

    pub fn reverse(self, axis: usize) -> Self {
        let (size, _) = self.axes[axis];
        self.slice(axis, size.wrapping_sub(1), size, 1_usize.wrapping_neg())
    }

    pub fn positions(&self) -> impl Iterator<Item = usize> + '_ {
        let count: usize = self.axes.iter().map(|&(size, _)| size).product();
        let (mut index, mut next) = (vec![0; self.axes.len()], self.start);
        (0..count).map(move |_| {
            let position = next;
            for (index, &(size, stride)) in index.iter_mut().zip(&self.axes).rev() {
                (*index, next) = (*index + 1, next.wrapping_add(stride));
                if *index < size {
                    break;
                }
                (*index, next) = (0, next.wrapping_sub(size.wrapping_mul(stride)));
            }
            position
        })
    }

    /// The elements of `x` that the view selects, as a tensor of the view's shape.
    pub fn read(&self, x: &Tensor) -> Result<Tensor> {
        let shape: Vec<_> = self.axes.iter().map(|&(size, _)| size).collect();
        take(x, &shape, self.positions())
    }
}

/// A tensor of `shape` that holds the elements of `x` at `positions`.
pub(crate) fn take(
    x: &Tensor,
    shape: &[usize],
    positions: impl Iterator<Item = usize>,
) -> Result<Tensor> {
    let mut result = Tensor::zeros(x.dtype(), shape)?;
    copy(x, &mut result, positions.zip(0..))?;
    Ok(result)
}

/// Writes the elements of `x`, in order, to `positions` of `target`.
pub(crate) fn put(
    x: &Tensor,
    target: &mut Tensor,
    positions: impl Iterator<Item = usize>,
) -> Result<()> {
    copy(x, target, (0..).zip(positions))
}

fn copy(x: &Tensor, y: &mut Tensor, moves: impl Iterator<Item = (usize, usize)>) -> Result<()> {
    fn each<T: Copy>(x: &[T], y: &mut [T], moves: impl Iterator<Item = (usize, usize)>) {
        moves.for_each(|(from, to)| y[to] = x[from]);
    }
    match x.dtype().bytes() {
        1 => each::<u8>(x.as_slice(), y.make_mut()?, moves),
        2 => each::<u16>(x.as_slice(), y.make_mut()?, moves),
        4 => each::<u32>(x.as_slice(), y.make_mut()?, moves),
        _ => each::<u64>(x.as_slice(), y.make_mut()?, moves),
    }
    Ok(())
}
