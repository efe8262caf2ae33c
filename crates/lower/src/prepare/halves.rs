//! Products of small integers, two terms at a time.
//!
//! Processors multiply pairs of 16-bit numbers and add each pair at once. So two terms of a sum
//! share an `i32`, and a prepared contraction of `i32` *means* the sum of the products of like
//! halves. Every other integer contraction has become a reduction by then.

use tensure_ir::op::{Binary, Contract, Elementwise, Layout, Source};
use tensure_ir::{DType, Dim, Node, Op, Result, Value};

use super::Preparer;

/// How many ops are looked through for a bound.
const REACH: usize = 12;

impl Preparer<'_> {
    /// Whether the lower 16 bits of each element are all that a product in its dtype needs.
    pub(super) fn fits_half(&self, x: Value) -> bool {
        let dtype = self.b.dtype(x);
        dtype.is_integer()
            && (dtype.bits() <= 16 || dtype.bits() == 32 && self.magnitude(x, REACH) < 1 << 15)
    }

    /// A bound on the magnitude of an integer array.
    fn magnitude(&self, x: Value, reach: usize) -> i128 {
        let Some((least, greatest)) = self.b.dtype(x).integer_range() else { return i128::MAX };
        let (Node { op, args, .. }, any) = (self.b.producer(x), greatest.max(-least));
        let of = |position: usize| self.magnitude(args[position], reach - 1);
        let bound = match op {
            // Arithmetic on an unsigned type may wrap to a large number.
            _ if reach == 0 || least == 0 => any,
            Op::Source(_) if any < 1 << 8 => any,
            Op::Source(Source::Constant(literal)) => {
                literal.elements().map(|value| value.to_f64().abs() as i128).max().unwrap_or(0)
            }
            Op::Layout(Layout::Concat(_) | Layout::Overlap { .. }) => any,
            Op::Layout(_) | Op::Elementwise(Elementwise::Cast(_)) => of(0),
            Op::Elementwise(Elementwise::Binary(Binary::Add | Binary::Sub)) => {
                of(0).saturating_add(of(1))
            }
            _ => any,
        };
        bound.min(any)
    }

    pub(super) fn contract_halves(&mut self, axes: Contract, x: Value, y: Value) -> Result<Value> {
        let dtype = self.b.dtype(x);
        let longest = axes.summed.iter().max_by_key(|pair| self.size(x, pair.0));
        let &(left, right) = longest.expect("a matrix product sums over some axis");
        let operands = [self.halves(x, left)?, self.halves(y, right)?];
        let sums = self.b.apply(Op::Contract(axes), &operands)?;
        self.cast(sums, dtype)
    }

    /// The first half of an axis in the lower bits, and the second in the upper.
    fn halves(&mut self, x: Value, axis: usize) -> Result<Value> {
        let (mut x, size) = (self.cast(x, DType::I32)?, self.size(x, axis));
        let half = Dim::from(size.div_ceil(2));
        if size % 2 == 1 {
            x = self.view(Layout::Pad { axis, start: Dim::ZERO, length: &half * 2, step: 1 }, x)?;
        }
        let lower = self.b.slice(x, axis, Dim::ZERO, half.clone())?;
        let upper = self.b.slice(x, axis, half.clone(), half)?;
        let (mask, shift) = (self.b.full_like(lower, 65535.0)?, self.b.full_like(lower, 16.0)?);
        let lower = self.binary(Binary::And, lower, mask)?;
        let upper = self.binary(Binary::Shl, upper, shift)?;
        self.binary(Binary::Or, lower, upper)
    }
}
