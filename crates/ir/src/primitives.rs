//! One short method for each common primitive. None broadcasts or promotes its operands, and a
//! view that changes nothing adds no node.

use crate::op::{Binary, Compare, Elementwise, Layout, Monoid, Source, Unary};
use crate::{Builder, DType, Dim, Literal, Op, Result, Scalar, Shape, Type, Value};

impl Builder {
    pub fn dtype(&self, value: Value) -> DType {
        self.ty(value).dtype
    }

    pub fn shape(&self, value: Value) -> Shape {
        self.ty(value).shape.clone()
    }

    pub fn rank(&self, value: Value) -> usize {
        self.ty(value).rank()
    }

    pub fn constant(&mut self, literal: impl Into<Literal>) -> Result<Value> {
        self.apply(Op::Source(Source::Constant(literal.into())), &[])
    }

    /// `value`, repeated to fill `shape`.
    pub fn fill(&mut self, value: Scalar, shape: &[Dim]) -> Result<Value> {
        let value = self.constant(value)?;
        self.broadcast(value, shape, &[])
    }

    /// A tensor of type `ty` whose elements are all `value`.
    pub fn full(&mut self, ty: &Type, value: f64) -> Result<Value> {
        self.fill(Scalar::from_f64(ty.dtype, value), &ty.shape)
    }

    pub fn full_like(&mut self, like: Value, value: f64) -> Result<Value> {
        self.full(&self.ty(like).clone(), value)
    }

    /// An `i64` tensor of `shape` whose elements are their own position along `axis`.
    pub fn iota(&mut self, shape: &[Dim], axis: usize) -> Result<Value> {
        let positions = self.apply(Op::Source(Source::Iota(shape[axis].clone())), &[])?;
        self.broadcast(positions, shape, &[axis])
    }

    /// The value of `dim`, as an `i64` scalar.
    pub fn size(&mut self, dim: &Dim) -> Result<Value> {
        match dim.as_constant() {
            Some(size) => self.constant(Scalar::from_int(DType::I64, size.into())),
            None => self.apply(Op::Source(Source::Size(dim.clone())), &[]),
        }
    }

    pub fn unary(&mut self, op: Unary, x: Value) -> Result<Value> {
        self.apply(Op::Elementwise(Elementwise::Unary(op)), &[x])
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Result<Value> {
        self.apply(Op::Elementwise(Elementwise::Binary(op)), &[a, b])
    }

    pub fn add(&mut self, a: Value, b: Value) -> Result<Value> {
        self.binary(Binary::Add, a, b)
    }

    pub fn sub(&mut self, a: Value, b: Value) -> Result<Value> {
        self.binary(Binary::Sub, a, b)
    }

    pub fn mul(&mut self, a: Value, b: Value) -> Result<Value> {
        self.binary(Binary::Mul, a, b)
    }

    pub fn div(&mut self, a: Value, b: Value) -> Result<Value> {
        self.binary(Binary::Div, a, b)
    }

    pub fn compare(&mut self, op: Compare, a: Value, b: Value) -> Result<Value> {
        self.apply(Op::Elementwise(Elementwise::Compare(op)), &[a, b])
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Result<Value> {
        self.apply(Op::Elementwise(Elementwise::Select), &[condition, then, otherwise])
    }

    /// A repeated constant is converted at once, so that it stays plainly a constant.
    pub fn cast(&mut self, x: Value, dtype: DType) -> Result<Value> {
        if self.dtype(x) == dtype {
            return Ok(x);
        }
        match self.as_uniform(x) {
            Some(value) => self.fill(value.cast(dtype), &self.shape(x)),
            None => self.apply(Op::Elementwise(Elementwise::Cast(dtype)), &[x]),
        }
    }

    /// See [`Layout::Broadcast`].
    pub fn broadcast(&mut self, x: Value, shape: &[Dim], axes: &[usize]) -> Result<Value> {
        if self.ty(x).shape == shape && axes.iter().copied().eq(0..shape.len()) {
            return Ok(x);
        }
        self.apply(Op::Layout(Layout::Broadcast { shape: shape.into(), axes: axes.into() }), &[x])
    }

    pub fn reshape(&mut self, x: Value, shape: &[Dim]) -> Result<Value> {
        if self.ty(x).shape == shape {
            return Ok(x);
        }
        self.apply(Op::Layout(Layout::Reshape(shape.into())), &[x])
    }

    pub fn transpose(&mut self, x: Value, permutation: &[usize]) -> Result<Value> {
        if permutation.iter().copied().eq(0..self.rank(x)) {
            return Ok(x);
        }
        self.apply(Op::Layout(Layout::Transpose(permutation.into())), &[x])
    }

    /// Moves axis `from` to position `to`; both must be below the rank.
    pub fn move_axis(&mut self, x: Value, from: usize, to: usize) -> Result<Value> {
        let mut permutation: Vec<usize> = (0..self.rank(x)).filter(|&axis| axis != from).collect();
        permutation.insert(to, from);
        self.transpose(x, &permutation)
    }

    /// The `length` consecutive elements of `axis` from `start` on.
    pub fn slice(&mut self, x: Value, axis: usize, start: Dim, length: Dim) -> Result<Value> {
        if start == Dim::ZERO && self.ty(x).shape.get(axis) == Some(&length) {
            return Ok(x);
        }
        self.apply(Op::Layout(Layout::Slice { axis, start, length, step: 1 }), &[x])
    }

    pub fn concat(&mut self, parts: &[Value], axis: usize) -> Result<Value> {
        match parts {
            [only] if axis < self.rank(*only) => Ok(*only),
            _ => self.apply(Op::Layout(Layout::Concat(axis)), parts),
        }
    }

    /// Folds the sorted `axes` away.
    pub fn reduce(&mut self, monoid: Monoid, x: Value, axes: &[usize]) -> Result<Value> {
        if axes.is_empty() {
            return Ok(x);
        }
        self.apply(Op::Reduce { monoid, axes: axes.into() }, &[x])
    }
}
