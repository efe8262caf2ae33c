//! The tangents of products and extrema along axes. No rule divides by an element, so each is
//! right at zeros, to any order.

use tensure_ir::op::{Binary, Compare, Layout, Monoid, Region, Scan};
use tensure_ir::{Builder, DType, Dim, Op, Result, Type, Value};

use super::Dual;
use crate::lean::Lean;
use crate::subprogram::trace;

/// Each element's tangent, times the product of those before it and of those after it.
pub(super) fn product(b: &mut Builder, x: &Dual, axes: &[usize]) -> Result<Value> {
    let shape = b.shape(x.primal);
    let kept = kept_axes(shape.len(), axes);
    let mut flat: Vec<_> = kept.iter().map(|&axis| shape[axis].clone()).collect();
    flat.push(Dim::product(axes.iter().map(|&axis| &shape[axis])));
    let flatten = |b: &mut Builder, value| {
        let last = b.transpose(value, &[&kept, axes].concat())?;
        b.reshape(last, &flat)
    };
    let (elements, axis) = (flatten(b, x.primal)?, kept.len());
    let mut others = |reverse| {
        let running =
            b.apply(Op::Cumulative { monoid: Monoid::Prod, axis, reverse }, &[elements])?;
        Walk { axis, reverse }.previous(b, running, 1.0)
    };
    let (before, after) = (others(false)?, others(true)?);
    let (slope, t) = (b.mul(before, after)?, x.dense(b)?);
    let terms = flatten(b, t).and_then(|t| b.times(t, slope))?;
    b.summed(terms, &[axis])
}

/// The mean of the tangents of the elements that reach the extremum `y`.
pub(super) fn extremum(
    b: &mut Builder,
    monoid: Monoid,
    x: &Dual,
    y: Value,
    axes: &[usize],
) -> Result<Value> {
    let shape = b.shape(x.primal);
    let spread = b.broadcast(y, &shape, &kept_axes(shape.len(), axes))?;
    let reaches = attains(b, monoid, x.primal, spread)?;
    let count = b.cast(reaches, b.dtype(y).accumulator()).and_then(|ones| b.summed(ones, axes))?;
    let t = x.dense(b)?;
    let sum = b.masked(reaches, t).and_then(|t| b.summed(t, axes))?;
    share(b, sum, count, y)
}

/// Whether `x` reaches the extremum `y`. Every element does if that is NaN.
pub(super) fn attains(b: &mut Builder, monoid: Monoid, x: Value, y: Value) -> Result<Value> {
    let short = if monoid == Monoid::Max { Compare::Lt } else { Compare::Gt };
    b.compare(short, x, y).and_then(|falls_short| b.inverted(falls_short))
}

/// `sum / count`: zero for an empty fold, and NaN where the extremum `y` is.
pub(super) fn share(b: &mut Builder, sum: Value, count: Value, y: Value) -> Result<Value> {
    let (one, nan) = (b.full_like(count, 1.0)?, b.full_like(count, f64::NAN)?);
    let (count, is_number) = (b.binary(Binary::Max, count, one)?, b.compare(Compare::Eq, y, y)?);
    let count = b.select(is_number, count, nan)?;
    let mean = b.cast(sum, b.dtype(count)).and_then(|sum| b.over(sum, count))?;
    b.cast(mean, b.dtype(y))
}

fn kept_axes(rank: usize, folded: &[usize]) -> Vec<usize> {
    (0..rank).filter(|axis| !folded.contains(axis)).collect()
}

/// The course of a cumulative op.
#[derive(Clone, Copy)]
pub(super) struct Walk {
    pub axis: usize,
    pub reverse: bool,
}

impl Walk {
    /// The product rule, step by step: `dy[i] = x[i] * dy[i-1] + y[i-1] * dx[i]`.
    pub fn product(self, b: &mut Builder, x: &Dual, y: Value) -> Result<Value> {
        let (before, t) = (self.previous(b, y, 1.0)?, x.dense(b)?);
        let fresh = b.times(t, before)?;
        // The first factor meets no earlier tangent, and must not make a NaN of it if infinite.
        let (positions, ones) = (b.iota(&b.shape(y), self.axis)?, b.full_like(y, 1.0)?);
        let start = if self.reverse { &b.ty(y).shape[self.axis] - 1 } else { Dim::ZERO };
        let start = b.size(&start).and_then(|start| b.broadcast(start, &b.shape(y), &[]))?;
        let is_first = b.compare(Compare::Eq, positions, start)?;
        let factors = b.select(is_first, ones, x.primal)?;
        self.recur(b, factors, fresh)
    }

    /// The mean of the tangents of the elements that reach the extremum since it last changed.
    pub fn extremum(self, b: &mut Builder, monoid: Monoid, x: &Dual, y: Value) -> Result<Value> {
        let before = self.previous(b, y, 0.0)?;
        let (unchanged, reaches) =
            (b.compare(Compare::Eq, y, before)?, attains(b, monoid, x.primal, y)?);
        let ones = b.cast(reaches, b.dtype(y).accumulator())?;
        let count = self.recur(b, unchanged, ones)?;
        let t = x.dense(b)?;
        let sum = b.masked(reaches, t).and_then(|t| self.recur(b, unchanged, t))?;
        share(b, sum, count, y)
    }

    /// The element before each one, with `first` before the first.
    fn previous(self, b: &mut Builder, x: Value, first: f64) -> Result<Value> {
        let mut edge = b.ty(x).clone();
        let length = std::mem::replace(&mut edge.shape[self.axis], Dim::ONE);
        let edge = b.full(&edge, first)?;
        let (parts, start) = if self.reverse { ([x, edge], 1) } else { ([edge, x], 0) };
        let longer = b.concat(&parts, self.axis)?;
        b.slice(longer, self.axis, start.into(), length)
    }

    /// Solves `s[i] = gain[i] * s[i-1] + input[i]` from zero. A `bool` gain selects.
    fn recur(self, b: &mut Builder, gain: Value, input: Value) -> Result<Value> {
        let (gain, input) = (b.move_axis(gain, self.axis, 0)?, b.move_axis(input, self.axis, 0)?);
        let (length, dtype) = (b.ty(input).shape[0].clone(), b.dtype(input));
        let state = Type::new(dtype, &b.ty(input).shape[1..]);
        let types = [state.clone(), state.with_dtype(b.dtype(gain)), state.clone()];
        let body = trace(b, types, |b, params| {
            let kept = match b.dtype(params[1]) {
                DType::Bool => b.masked(params[1], params[0])?,
                _ => b.mul(params[0], params[1])?,
            };
            Ok(vec![b.add(kept, params[2])?; 2])
        })?;
        let scan = Scan { body, length, captures: 0, carries: 1, reverse: self.reverse };
        let zeros = b.full(&state, 0.0)?;
        let states = b.apply_all(Op::Region(Region::Scan(scan)), &[zeros, gain, input])?[1];
        let mut order: Vec<_> = (1..b.rank(states)).collect();
        order.insert(self.axis, 0);
        b.view(Layout::Transpose(order), states)
    }
}
