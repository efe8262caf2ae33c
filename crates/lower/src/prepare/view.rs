//! Views: those of one kind compose, and a view of a repeated number is that number repeated.

use tensure_ir::op::{Elementwise, Layout, inverse};
use tensure_ir::{DType, Dim, Node, Op, Result, Scalar, Shape, Value};

use super::Preparer;
use super::order::sorted;

impl Preparer<'_> {
    /// What `x` is a broadcast of, and along which of its axes that varies.
    pub(super) fn unbroadcast(&self, x: Value) -> (Value, Vec<usize>) {
        match self.b.producer(x) {
            Node { op: Op::Layout(Layout::Broadcast { axes, .. }), args, .. } => {
                (args[0], axes.clone())
            }
            _ => (x, (0..self.b.rank(x)).collect()),
        }
    }

    pub(super) fn broadcast(&mut self, x: Value, shape: &[Dim], axes: &[usize]) -> Result<Value> {
        let (source, inner) = self.unbroadcast(x);
        let axes: Vec<_> = inner.iter().map(|&axis| axes[axis]).collect();
        self.b.broadcast(source, shape, &axes)
    }

    /// The result is a plain view, even if `x` is laid out.
    pub(super) fn transpose(&mut self, x: Value, permutation: &[usize]) -> Result<Value> {
        let Node { op, args, .. } = self.b.producer(x).clone();
        match op {
            Op::Layout(Layout::Transpose(inner)) => {
                let composed: Vec<_> = permutation.iter().map(|&axis| inner[axis]).collect();
                self.b.transpose(args[0], &composed)
            }
            Op::Layout(Layout::Broadcast { shape, axes }) => {
                let places = inverse(permutation);
                let targets: Vec<_> = axes.iter().map(|&axis| places[axis]).collect();
                let order = sorted(0..axes.len(), |&axis| targets[axis]);
                let source = self.transpose(args[0], &order)?;
                let shape: Shape = permutation.iter().map(|&axis| shape[axis].clone()).collect();
                self.broadcast(source, &shape, &sorted(targets, |&axis| axis))
            }
            _ => self.b.transpose(x, permutation),
        }
    }

    /// One array between margins of one number is a pad, which needs no pass of its own.
    pub(super) fn concat(&mut self, parts: &[Value], axis: usize) -> Result<Value> {
        let fills: Vec<_> = parts.iter().map(|&part| self.b.as_uniform(part)).collect();
        let fill = match fills[..] {
            [Some(before), None, Some(after)] if before == after => before,
            _ => {
                return self
                    .in_order(parts, |this, parts, places| this.b.concat(parts, places[axis]));
            }
        };
        let length =
            |parts: &[Value]| parts.iter().map(|&part| self.size(part, axis)).sum::<usize>();
        let (start, length) = (length(&parts[..1]).into(), length(parts).into());
        let pad = Layout::Pad { axis, start, length, step: 1 };
        let padded = self.view(pad.clone(), parts[1])?;
        let shape = self.b.shape(padded);
        let inside = self.b.fill(Scalar::from_int(DType::Bool, 1), &self.b.shape(parts[1]))?;
        let (inside, margin) = (self.view(pad, inside)?, self.b.fill(fill, &shape)?);
        self.elementwise(Elementwise::Select, &[inside, padded, margin])
    }

    pub(super) fn view(&mut self, layout: Layout, x: Value) -> Result<Value> {
        if let Some(result) = self.view_in_order(&layout, x)? {
            return Ok(result);
        }
        let Node { op, args, .. } = self.b.producer(x).clone();
        let (source, varying) = self.unbroadcast(x);
        match (&layout, op) {
            (Layout::Broadcast { shape, axes }, _) => self.broadcast(x, shape, axes),
            (Layout::Transpose(permutation), _) => self.transpose(x, permutation),
            (Layout::Reshape(shape), Op::Layout(Layout::Reshape(_))) if !varying.is_empty() => {
                self.b.reshape(args[0], shape)
            }
            _ => {
                let is_uniform = varying.is_empty() && !matches!(layout, Layout::Pad { .. });
                let result = self.b.apply(Op::Layout(layout), &[x])?;
                if is_uniform {
                    self.b.broadcast(source, &self.b.shape(result), &[])
                } else {
                    Ok(result)
                }
            }
        }
    }
}
