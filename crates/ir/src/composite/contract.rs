//! Products that sum over axes. Each is one contraction, with no copy of a broadcast operand.

use super::array::Array;
use super::catalogue::functions;
use super::elementwise::multiply;
use super::promote::promote;
use super::shape::{distinct_axes, stack, unstack};
use crate::op::Contract;
use crate::{DType, Dim, Op, Result, Shape, ensure};

functions! {
    matmul(a, b);
    dot(a, b);
    inner(a, b);
    tensordot(a, b, axes_a, axes_b);
    vdot(a: Array, b: Array) => dot(a.ravel()?, b.ravel()?);
    vecdot(a, b, axis);
    matvec(a, b);
    vecmat(a, b);
    outer(a: Array, b: Array) => multiply(a.ravel()?.insert_axis(1)?, b.ravel()?);
    kron(a, b);
    cross(a, b, axis_a, axis_b, axis);
}

/// An array with a label for each axis; no label occurs twice.
#[derive(Clone)]
pub(super) struct Labelled<'s> {
    pub array: Array<'s>,
    pub labels: Vec<usize>,
}

impl<'s> Labelled<'s> {
    pub fn axis(&self, label: usize) -> Option<usize> {
        self.labels.iter().position(|&own| own == label)
    }

    /// Drops the axes of size 1 that broadcast against a longer one of `other`.
    fn without_stretched(mut self, other: &Self) -> Result<Self> {
        for axis in (0..self.labels.len()).rev() {
            let partner = other.axis(self.labels[axis]).map(|axis| other.array.size(axis));
            if self.array.size(axis) == Dim::ONE && partner.is_some_and(|size| size != Dim::ONE) {
                self.array = self.array.remove_axis(axis)?;
                self.labels.remove(axis);
            }
        }
        Ok(self)
    }

    /// The product, summed over the shared labels that are not `kept`.
    pub fn times(self, other: Self, kept: impl Fn(usize) -> bool) -> Result<Self> {
        let left = self.without_stretched(&other)?;
        let right = other.without_stretched(&left)?;
        let pair = |(axis, &label)| Some((axis, right.axis(label)?));
        let shared = left.labels.iter().enumerate().filter_map(pair);
        let (batch, summed) = shared.partition(|pair| kept(left.labels[pair.0]));
        let op = Contract { batch, summed };
        let (free_left, free_right) = op.free_axes(left.labels.len(), right.labels.len());
        let leading = op.batch.iter().map(|pair| pair.0).chain(free_left);
        let trailing = free_right.into_iter().map(|axis| right.labels[axis]);
        let labels = leading.map(|axis| left.labels[axis]).chain(trailing).collect();
        Ok(Self { array: contract(left.array, right.array, op)?, labels })
    }

    /// The array, with its axes in the order of `labels`.
    pub fn arranged(&self, labels: &[usize]) -> Result<Array<'s>> {
        self.array.permute(&labels.iter().filter_map(|&label| self.axis(label)).collect::<Vec<_>>())
    }
}

pub(super) fn contract<'s>(a: Array<'s>, b: Array<'s>, op: Contract) -> Result<Array<'s>> {
    let [a, b] = promote([a, b])?;
    let mut pairs = op.batch.iter().chain(&op.summed);
    pairs.try_for_each(|&(i, j)| a.scope.same_size(&a.size(i), &b.size(j)))?;
    if a.dtype() == DType::Bool {
        return contract(a.cast(DType::I64)?, b.cast(DType::I64)?, op)?.truth();
    }
    a.apply(Op::Contract(op), &[b])
}

pub(super) fn matmul<'s>(a: Array<'s>, b: Array<'s>) -> Result<Array<'s>> {
    let scalar = "a scalar has no axis to sum over; use `*` for it";
    ensure!(a.rank() > 0 && b.rank() > 0, ShapeMismatch, "{scalar}");
    let (inner_a, inner_b) = (a.size(a.rank() - 1), b.size(b.rank().saturating_sub(2)));
    a.scope.same_size(&inner_a, &inner_b).map_err(|error| {
        error.with_help("the left operand needs as many columns as the right one has rows")
    })?;
    let batch = a.rank().max(b.rank()).saturating_sub(2);
    let (row, column, summed) = (batch, batch + 1, batch + 2);
    let labelled = |array: Array<'s>, matrix: [usize; 2]| {
        let labels = match array.rank() {
            1 => vec![summed],
            rank => (batch + 2 - rank..batch).chain(matrix).collect(),
        };
        Labelled { array, labels }
    };
    let (a, b) = (labelled(a, [row, summed]), labelled(b, [summed, column]));
    a.times(b, |label| label != summed)?.arranged(&(0..summed).collect::<Vec<_>>())
}

fn matvec<'s>(a: Array<'s>, b: Array<'s>) -> Result<Array<'s>> {
    a.demand_rank(2).and(b.demand_rank(1))?;
    let columns = matmul(a, b.insert_axis(b.rank())?)?;
    columns.remove_axis(columns.rank() - 1)
}

fn vecmat<'s>(a: Array<'s>, b: Array<'s>) -> Result<Array<'s>> {
    a.demand_rank(1).and(b.demand_rank(2))?;
    let rows = matmul(a.insert_axis(a.rank() - 1)?, b)?;
    rows.remove_axis(rows.rank() - 2)
}

pub(super) fn dot<'s>(a: Array<'s>, b: Array<'s>) -> Result<Array<'s>> {
    if a.rank() == 0 || b.rank() == 0 {
        return multiply(a, b);
    }
    tensordot(a, b, vec![-1], vec![if b.rank() == 1 { -1 } else { -2 }])
}

fn inner<'s>(a: Array<'s>, b: Array<'s>) -> Result<Array<'s>> {
    if a.rank() == 0 || b.rank() == 0 {
        multiply(a, b)
    } else {
        tensordot(a, b, vec![-1], vec![-1])
    }
}

fn tensordot<'s>(a: Array<'s>, b: Array<'s>, left: Vec<i64>, right: Vec<i64>) -> Result<Array<'s>> {
    ensure!(left.len() == right.len(), InvalidArgument, "each axis of `a` needs one of `b`");
    let (left, right) = (distinct_axes(&left, a.rank())?, distinct_axes(&right, b.rank())?);
    contract(a, b, Contract { batch: vec![], summed: left.into_iter().zip(right).collect() })
}

fn vecdot<'s>(a: Array<'s>, b: Array<'s>, axis: Option<i64>) -> Result<Array<'s>> {
    let last = |x: Array<'s>| x.move_axis(x.axis(axis.unwrap_or(-1))?, x.rank().saturating_sub(1));
    let product = matmul(last(a)?.insert_axis(a.rank() - 1)?, last(b)?.insert_axis(b.rank())?)?;
    product.reshape(&product.shape()[..product.rank() - 2])
}

fn kron<'s>(a: Array<'s>, b: Array<'s>) -> Result<Array<'s>> {
    let (a, b) = (a.with_rank(b.rank())?, b.with_rank(a.rank())?);
    let outer: Shape = a.shape().into_iter().flat_map(|size| [size, Dim::ONE]).collect();
    let inner: Shape = b.shape().into_iter().flat_map(|size| [Dim::ONE, size]).collect();
    let shape: Shape = (0..a.rank()).map(|axis| a.size(axis) * b.size(axis)).collect();
    multiply(a.reshape(&outer)?, b.reshape(&inner)?)?.reshape(&shape)
}

fn cross<'s>(
    a: Array<'s>,
    b: Array<'s>,
    axis_a: Option<i64>,
    axis_b: Option<i64>,
    axis: Option<i64>,
) -> Result<Array<'s>> {
    let components = |x: Array<'s>, axis: Option<i64>| {
        let axis = x.axis(axis.unwrap_or(-1))?;
        let is_plane = x.size(axis) == Dim::from(2);
        let shape = x.shape_with(axis, if is_plane { 2 } else { 3 });
        x.scope.same_size(&x.size(axis), &shape[axis])?;
        unstack(x.reshape(&shape)?, Some(axis as i64))
    };
    let (mut a, mut b) = (components(a, axis_a)?, components(b, axis_b)?);
    let minor =
        |a: &[Array<'s>], b: &[Array<'s>], i: usize, j: usize| (a[i] * b[j])? - (a[j] * b[i]);
    if a.len() == 2 && b.len() == 2 {
        return minor(&a, &b, 0, 1);
    }
    for vector in [&mut a, &mut b] {
        vector.resize(3, vector[0].full_like(0.0)?);
    }
    let minors = [(1, 2), (2, 0), (0, 1)].map(|(i, j)| minor(&a, &b, i, j));
    stack(minors.into_iter().collect::<Result<_>>()?, axis.or(Some(-1)))
}
