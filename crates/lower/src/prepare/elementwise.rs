//! Elementwise ops: folds constants, and does the work on the smallest arrays that it can.

use tensure_ir::op::{Binary, Elementwise, inverse};
use tensure_ir::{DType, Op, Result, Scalar, Shape, Value};

use super::Preparer;

impl Preparer<'_> {
    pub(super) fn cast(&mut self, x: Value, dtype: DType) -> Result<Value> {
        if self.b.dtype(x) == dtype {
            Ok(x)
        } else {
            self.elementwise(Elementwise::Cast(dtype), &[x])
        }
    }

    pub(super) fn binary(&mut self, op: Binary, a: Value, b: Value) -> Result<Value> {
        self.elementwise(Elementwise::Binary(op), &[a, b])
    }

    pub(super) fn elementwise(&mut self, op: Elementwise, args: &[Value]) -> Result<Value> {
        let shape = self.b.shape(args[0]);
        let known: Vec<_> = args.iter().map(|&arg| self.b.as_uniform(arg)).collect();
        if let Some(scalars) = known.iter().copied().collect::<Option<Vec<_>>>() {
            return self.b.fill(tensure_interp::elementwise(op, &scalars), &shape);
        }
        let is_one = |position: usize| known[position].is_some_and(|value| value.to_f64() == 1.0);
        match op {
            Elementwise::Binary(Binary::Mul | Binary::Div) if is_one(1) => return Ok(args[0]),
            Elementwise::Binary(Binary::Mul) if is_one(0) => return Ok(args[1]),
            Elementwise::Binary(Binary::Div) => {
                if let Some(reciprocal) = known[1].and_then(exact_reciprocal) {
                    let factor = self.b.fill(reciprocal, &shape)?;
                    return self.binary(Binary::Mul, args[0], factor);
                }
            }
            Elementwise::Select if known[0].is_some() => {
                return Ok(args[if is_one(0) { 1 } else { 2 }]);
            }
            _ => {}
        }
        let sources: Vec<_> = args.iter().map(|&arg| self.unbroadcast(arg)).collect();
        let varying: Vec<_> =
            (0..shape.len()).filter(|axis| sources.iter().any(|s| s.1.contains(axis))).collect();
        if varying.len() == shape.len() {
            if let Some(places) = self.shared_transpose(args) {
                let order = inverse(&places);
                let args = args.iter().map(|&arg| self.transpose(arg, &order));
                let args = args.collect::<Result<Vec<_>>>()?;
                let inner = self.b.apply(Op::Elementwise(op), &args)?;
                return self.transpose(inner, &places);
            }
            return self.in_order(args, |this, args, _| this.b.apply(Op::Elementwise(op), args));
        }
        let small: Shape = varying.iter().map(|&axis| shape[axis].clone()).collect();
        let shrink = |(source, axes): (Value, Vec<usize>)| {
            let axes: Vec<_> = (0..varying.len()).filter(|&i| axes.contains(&varying[i])).collect();
            self.b.broadcast(source, &small, &axes)
        };
        let args = sources.into_iter().map(shrink).collect::<Result<Vec<_>>>()?;
        let result =
            self.in_order(&args, |this, args, _| this.b.apply(Op::Elementwise(op), args))?;
        self.b.broadcast(result, &shape, &varying)
    }
}

/// The reciprocal of a power of two, where multiplying by it gives the very bits that dividing does.
fn exact_reciprocal(divisor: Scalar) -> Option<Scalar> {
    let (value, dtype) = (divisor.to_f64(), divisor.dtype());
    let reciprocal = Scalar::from_f64(dtype, 1.0 / value);
    let is_power_of_two = value.is_normal() && value.to_bits().trailing_zeros() >= 52;
    (dtype.is_float() && is_power_of_two && reciprocal.to_f64() * value == 1.0)
        .then_some(reciprocal)
}
