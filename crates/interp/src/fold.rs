//! Reductions, running folds and contractions. Floats accumulate in `f64`, sums with
//! compensation, and round once: whatever order generated code picks is measured against this.

use tensure_ir::op::{Contract, Monoid};
use tensure_ir::{DType, Result, Scalar};
use tensure_runtime::{Heap, Tensor};

use crate::scalar::binary;
use crate::view::{View, put};

/// A running sum that also tracks what rounding has lost.
#[derive(Clone, Copy, Default)]
struct Sum {
    rounded: f64,
    lost: f64,
}

impl Sum {
    /// Knuth's two-sum.
    fn add(self, term: f64) -> Self {
        let rounded = self.rounded + term;
        let taken = rounded - self.rounded;
        Self { rounded, lost: self.lost + ((self.rounded - (rounded - taken)) + (term - taken)) }
    }

    fn value(self) -> f64 {
        if self.lost.is_finite() { self.rounded + self.lost } else { self.rounded }
    }
}

#[derive(Clone, Copy)]
enum Accumulator {
    Sum(Sum),
    Product(f64),
    /// A fold in which nothing rounds.
    Exact(Monoid, Scalar),
}

impl Accumulator {
    fn new(monoid: Monoid, dtype: DType) -> Self {
        match monoid {
            Monoid::Sum if dtype.is_float() => Self::Sum(Sum::default()),
            Monoid::Prod if dtype.is_float() => Self::Product(1.0),
            _ => Self::Exact(monoid, monoid.identity(dtype)),
        }
    }

    fn with(self, x: Scalar) -> Self {
        match self {
            Self::Sum(sum) => Self::Sum(sum.add(x.to_f64())),
            Self::Product(product) => Self::Product(product * x.to_f64()),
            Self::Exact(monoid, value) => Self::Exact(monoid, binary(monoid.binary(), value, x)),
        }
    }

    fn value(self, dtype: DType) -> Scalar {
        match self {
            Self::Sum(sum) => Scalar::from_f64(dtype, sum.value()),
            Self::Product(product) => Scalar::from_f64(dtype, product),
            Self::Exact(_, value) => value,
        }
    }
}

pub(crate) fn reduce(
    monoid: Monoid,
    x: &Tensor,
    axes: &[usize],
    shape: &[usize],
) -> Result<Tensor> {
    let (dtype, view) = (x.dtype(), axes_last(x, axes));
    let (mut positions, length) = (view.positions(), volume(x, axes));
    let fold = |_| {
        let line = positions.by_ref().take(length).map(|position| x.get(position));
        line.fold(Accumulator::new(monoid, dtype), Accumulator::with).value(dtype)
    };
    Tensor::from_scalars(dtype, shape, (0..shape.iter().product::<usize>()).map(fold))
}

pub(crate) fn cumulative(monoid: Monoid, x: &Tensor, axis: usize, reverse: bool) -> Result<Tensor> {
    let (dtype, view) = (x.dtype(), axes_last(x, &[axis]));
    let view = if reverse { view.reverse(x.shape().len() - 1) } else { view };
    let (empty, length) = (Accumulator::new(monoid, dtype), x.shape()[axis]);
    let running = view.positions().enumerate().scan(empty, |fold, (step, position)| {
        *fold = if step % length == 0 { empty } else { *fold }.with(x.get(position));
        Some(fold.value(dtype))
    });
    let mut result = Tensor::zeros(dtype, x.shape())?;
    put(&Tensor::from_scalars(dtype, &[x.len()], running)?, &mut result, view.positions())?;
    Ok(result)
}

/// Folds each element of `x` into the element of a tensor of `shape` that `bins` names for it.
pub(crate) fn into_bins(
    monoid: Monoid,
    x: &Tensor,
    bins: impl Iterator<Item = usize>,
    shape: &[usize],
) -> Result<Tensor> {
    let (dtype, count) = (x.dtype(), shape.iter().product());
    let mut folds = gathered(count, std::iter::repeat_n(Accumulator::new(monoid, dtype), count))?;
    bins.zip(x.elements()).for_each(|(bin, element)| folds[bin] = folds[bin].with(element));
    Tensor::from_scalars(dtype, shape, folds.into_iter().map(|fold| fold.value(dtype)))
}

pub(crate) fn contract(op: &Contract, a: &Tensor, b: &Tensor, shape: &[usize]) -> Result<Tensor> {
    let (left_free, right_free) = op.free_axes(a.shape().len(), b.shape().len());
    let (left_batch, right_batch): (Vec<_>, Vec<_>) = op.batch.iter().copied().unzip();
    let (left_summed, right_summed): (Vec<_>, Vec<_>) = op.summed.iter().copied().unzip();
    let (m, n, k) = (volume(a, &left_free), volume(b, &right_free), volume(a, &left_summed));
    let left = View::dense(a.shape()).permute([left_batch, left_free, left_summed].concat());
    let right = View::dense(b.shape()).permute([right_batch, right_free, right_summed].concat());
    let (left, right) = (left.positions().map(|p| a.get(p)), right.positions().map(|p| b.get(p)));

    // The operands are now `[batch, m, k]` and `[batch, n, k]`; these are the rows that meet.
    let rows = (0..shape.iter().product::<usize>()).map(|i| (i / n, i / (m * n) * n + i % n));
    let (rows, dtype) = (rows.map(|(i, j)| (i * k..(i + 1) * k, j * k..(j + 1) * k)), a.dtype());
    if dtype.is_float() {
        let a = gathered(a.len(), left.map(Scalar::to_f64))?;
        let b = gathered(b.len(), right.map(Scalar::to_f64))?;
        let sums = rows.map(|(i, j)| {
            a[i].iter().zip(&b[j]).fold(Sum::default(), |sum, (x, y)| sum.add(x * y)).value()
        });
        Tensor::from_scalars(dtype, shape, sums.map(|sum| Scalar::from_f64(dtype, sum)))
    } else {
        // The low bits of a wrapping sum of products depend only on the low bits of the factors.
        let a = gathered(a.len(), left.map(Scalar::bits))?;
        let b = gathered(b.len(), right.map(Scalar::bits))?;
        let sums = rows.map(|(i, j)| {
            a[i].iter().zip(&b[j]).map(|(x, y)| x.wrapping_mul(*y)).fold(0, u64::wrapping_add)
        });
        Tensor::from_scalars(dtype, shape, sums.map(|sum| Scalar::from_bits(dtype, sum)))
    }
}

/// Collects `count` items, or fails if there is no memory for them.
fn gathered<T>(count: usize, items: impl Iterator<Item = T>) -> Result<Vec<T>> {
    let mut all = Heap::vector(count)?;
    all.extend(items);
    Ok(all)
}

fn volume(x: &Tensor, axes: &[usize]) -> usize {
    axes.iter().map(|&axis| x.shape()[axis]).product()
}

fn axes_last(x: &Tensor, axes: &[usize]) -> View {
    let others = (0..x.shape().len()).filter(|axis| !axes.contains(axis));
    View::dense(x.shape()).permute(others.chain(axes.iter().copied()))
}
