//! Arithmetic for derivative code, simplified as it is built. The user's own ops never pass
//! through here, so only the sign of a zero derivative is at stake.

use tensure_ir::op::{Binary, Elementwise, Layout, Monoid, Unary};
use tensure_ir::{Builder, DType, Dim, Op, Result, Value};

use crate::subprogram::stacked;

/// Each method builds the op it is named for, or something cheaper with the same value.
pub(crate) trait Lean {
    /// An elementwise op, applied before any broadcast that all its operands share.
    fn pointwise(&mut self, op: Elementwise, args: &[Value]) -> Result<Value>;
    fn times(&mut self, a: Value, b: Value) -> Result<Value>;
    fn over(&mut self, a: Value, b: Value) -> Result<Value>;
    /// The sum, which on `bool` is *or*.
    fn plus(&mut self, a: Value, b: Value) -> Result<Value>;
    fn negated(&mut self, x: Value) -> Result<Value>;
    fn scaled(&mut self, x: Value, factor: f64) -> Result<Value>;
    fn shifted(&mut self, x: Value, offset: f64) -> Result<Value>;
    fn both(&mut self, a: Value, b: Value) -> Result<Value>;
    fn inverted(&mut self, mask: Value) -> Result<Value>;
    /// `x` where `mask` holds, and zero elsewhere.
    fn masked(&mut self, mask: Value, x: Value) -> Result<Value>;
    /// The sum over `axes`, which on `bool` is *any*.
    fn summed(&mut self, x: Value, axes: &[usize]) -> Result<Value>;
    fn view(&mut self, layout: Layout, x: Value) -> Result<Value>;
    /// `x`, repeated along a new leading axis.
    fn repeated(&mut self, x: Value, count: &Dim) -> Result<Value>;
    fn detached(&mut self, x: Value) -> Result<Value>;
    /// The one value that all elements plainly have.
    fn uniform(&self, x: Value) -> Option<f64>;
    /// The operand of `x`, if `op` made it.
    fn operand_of(&self, op: Unary, x: Value) -> Option<Value>;

    fn minus(&mut self, a: Value, b: Value) -> Result<Value> {
        let negative = self.negated(b)?;
        self.plus(a, negative)
    }

    /// The sum of the terms that are there.
    fn total(&mut self, terms: impl IntoIterator<Item = Option<Value>>) -> Result<Option<Value>> {
        let mut terms = terms.into_iter().flatten();
        terms.next().map(|first| terms.try_fold(first, |sum, x| self.plus(sum, x))).transpose()
    }
}

impl Lean for Builder {
    fn pointwise(&mut self, op: Elementwise, args: &[Value]) -> Result<Value> {
        let shape = self.shape(args[0]);
        let sources: Option<Vec<_>> = args.iter().map(|&x| broadcast_source(self, x)).collect();
        let sources = sources.unwrap_or_default();
        let varies = |axis: &usize| sources.iter().any(|(_, axes)| axes.contains(axis));
        let varying: Vec<_> = (0..shape.len()).filter(varies).collect();
        if sources.is_empty() || varying.len() == shape.len() {
            return self.apply(Op::Elementwise(op), args);
        }
        let narrow: Vec<_> = varying.iter().map(|&axis| shape[axis].clone()).collect();
        let mut operands = vec![];
        for (source, axes) in sources {
            let kept: Vec<_> = (0..varying.len()).filter(|&i| axes.contains(&varying[i])).collect();
            operands.push(self.broadcast(source, &narrow, &kept)?);
        }
        let result = self.apply(Op::Elementwise(op), &operands)?;
        self.broadcast(result, &shape, &varying)
    }

    fn times(&mut self, a: Value, b: Value) -> Result<Value> {
        for (factor, other) in [(a, b), (b, a)] {
            match (self.uniform(factor), self.uniform(other)) {
                (Some(x), Some(y)) => return self.full_like(other, x * y),
                (Some(1.0), _) => return Ok(other),
                (Some(-1.0), _) => return self.negated(other),
                _ => {}
            }
        }
        signed(self, Binary::Mul, a, b)
    }

    fn over(&mut self, a: Value, b: Value) -> Result<Value> {
        match (self.uniform(a), self.uniform(b)) {
            (Some(x), Some(y)) => self.full_like(a, x / y),
            (_, Some(1.0)) => Ok(a),
            _ => signed(self, Binary::Div, a, b),
        }
    }

    fn plus(&mut self, a: Value, b: Value) -> Result<Value> {
        let (op, args) = match (self.operand_of(Unary::Neg, a), self.operand_of(Unary::Neg, b)) {
            _ if self.uniform(a) == Some(0.0) => return Ok(b),
            _ if self.uniform(b) == Some(0.0) => return Ok(a),
            _ if self.dtype(a) == DType::Bool => (Binary::Or, [a, b]),
            (_, Some(positive)) => (Binary::Sub, [a, positive]),
            (Some(positive), None) => (Binary::Sub, [b, positive]),
            (None, None) => (Binary::Add, [a, b]),
        };
        self.pointwise(Elementwise::Binary(op), &args)
    }

    fn negated(&mut self, x: Value) -> Result<Value> {
        match (self.uniform(x), self.operand_of(Unary::Neg, x)) {
            (Some(value), _) => self.full_like(x, -value),
            (_, Some(positive)) => Ok(positive),
            _ => self.pointwise(Elementwise::Unary(Unary::Neg), &[x]),
        }
    }

    fn scaled(&mut self, x: Value, factor: f64) -> Result<Value> {
        let factor = self.full_like(x, factor)?;
        self.times(x, factor)
    }

    fn shifted(&mut self, x: Value, offset: f64) -> Result<Value> {
        let offset = self.full_like(x, offset)?;
        self.plus(x, offset)
    }

    fn both(&mut self, a: Value, b: Value) -> Result<Value> {
        if a == b { Ok(a) } else { self.pointwise(Elementwise::Binary(Binary::And), &[a, b]) }
    }

    fn inverted(&mut self, mask: Value) -> Result<Value> {
        match self.operand_of(Unary::Not, mask) {
            Some(original) => Ok(original),
            None => self.pointwise(Elementwise::Unary(Unary::Not), &[mask]),
        }
    }

    fn masked(&mut self, mask: Value, x: Value) -> Result<Value> {
        let zeros = self.full_like(x, 0.0)?;
        match self.operand_of(Unary::Not, mask) {
            Some(opposite) => self.pointwise(Elementwise::Select, &[opposite, zeros, x]),
            None => self.pointwise(Elementwise::Select, &[mask, x, zeros]),
        }
    }

    fn summed(&mut self, x: Value, axes: &[usize]) -> Result<Value> {
        let monoid = addition(self.dtype(x));
        match self.operand_of(Unary::Neg, x) {
            Some(positive) => self.reduce(monoid, positive, axes).and_then(|y| self.negated(y)),
            None => self.reduce(monoid, x, axes),
        }
    }

    fn view(&mut self, layout: Layout, x: Value) -> Result<Value> {
        let producer = self.producer(x);
        let earlier = match &producer.op {
            Op::Layout(earlier) => Some((earlier.clone(), producer.args[0])),
            _ => None,
        };
        let compose = |outer: &[usize], inner: &[usize]| -> Vec<usize> {
            inner.iter().map(|&axis| outer[axis]).collect()
        };
        match (layout, earlier) {
            (Layout::Reshape(shape), Some((Layout::Reshape(_), source))) => {
                self.reshape(source, &shape)
            }
            (Layout::Transpose(second), Some((Layout::Transpose(first), source))) => {
                self.transpose(source, &compose(&first, &second))
            }
            (
                Layout::Broadcast { shape, axes },
                Some((Layout::Broadcast { axes: a, .. }, source)),
            ) => self.broadcast(source, &shape, &compose(&axes, &a)),
            (layout, Some((Layout::Broadcast { axes, .. }, scalar)))
                if axes.is_empty() && only_rearranges(&layout) =>
            {
                let viewed = self.apply(Op::Layout(layout), &[x])?;
                self.broadcast(scalar, &self.shape(viewed), &[])
            }
            (Layout::Reshape(shape), _) => self.reshape(x, &shape),
            (Layout::Transpose(permutation), _) => self.transpose(x, &permutation),
            (Layout::Broadcast { shape, axes }, _) => self.broadcast(x, &shape, &axes),
            (layout, _) => self.apply(Op::Layout(layout), &[x]),
        }
    }

    fn repeated(&mut self, x: Value, count: &Dim) -> Result<Value> {
        let shape = stacked(self.ty(x), count).shape;
        self.view(Layout::Broadcast { axes: (1..shape.len()).collect(), shape }, x)
    }

    fn detached(&mut self, x: Value) -> Result<Value> {
        self.apply(Op::StopGradient, &[x])
    }

    fn uniform(&self, x: Value) -> Option<f64> {
        self.as_uniform(x).map(|value| value.to_f64())
    }

    fn operand_of(&self, op: Unary, x: Value) -> Option<Value> {
        let node = self.producer(x);
        (node.op == Op::Elementwise(Elementwise::Unary(op))).then(|| node.args[0])
    }
}

/// The monoid that adds cotangents of this dtype, or joins their masks.
pub(crate) fn addition(dtype: DType) -> Monoid {
    if dtype == DType::Bool { Monoid::Max } else { Monoid::Sum }
}

/// Whether every element of the result is an element of the one operand.
fn only_rearranges(layout: &Layout) -> bool {
    !matches!(layout, Layout::Pad { .. } | Layout::Overlap { .. } | Layout::Concat(_))
}

fn broadcast_source(b: &Builder, x: Value) -> Option<(Value, Vec<usize>)> {
    let node = b.producer(x);
    let Op::Layout(Layout::Broadcast { axes, .. }) = &node.op else { return None };
    Some((node.args[0], axes.clone()))
}

/// A product or quotient with the signs taken out, where they can meet a sum and vanish.
fn signed(builder: &mut Builder, op: Binary, a: Value, b: Value) -> Result<Value> {
    let [x, y] = [a, b].map(|value| builder.operand_of(Unary::Neg, value));
    let result = builder.pointwise(Elementwise::Binary(op), &[x.unwrap_or(a), y.unwrap_or(b)])?;
    if x.is_some() == y.is_some() { Ok(result) } else { builder.negated(result) }
}
