//! Products of small integers, several terms at a time.
//!
//! Processors multiply pairs of 16-bit numbers and add each pair at once, and some do so with four
//! bytes. So the terms of a sum share 32 bits. A prepared contraction of `i32` *means* the sum of
//! the products of like halves, and one of `u32` that of like bytes, which are unsigned on the left
//! and signed on the right. Every other integer contraction has become a reduction by then.

use tensure_ir::op::{Binary, Contract, Elementwise, Layout, Monoid, Source};
use tensure_ir::{DType, Dim, Node, Op, Result, Value};

use super::Preparer;
use super::order::{ranks, sorted};

/// How many ops are looked through for a bound.
const REACH: usize = 12;

type Range = (i128, i128);

fn covers(dtype: DType, (least, greatest): Range) -> bool {
    dtype.integer_range().is_some_and(|own| own.0 <= least && greatest <= own.1)
}

impl Preparer<'_> {
    /// Whether the lower 16 bits of each element are all that a product in its dtype needs.
    pub(super) fn fits_half(&self, x: Value) -> bool {
        let dtype = self.b.dtype(x);
        dtype.is_integer() && (dtype.bits() <= 16 || dtype.bits() == 32 && self.fits(x, DType::I16))
    }

    fn fits(&self, x: Value, dtype: DType) -> bool {
        self.range(x, REACH).is_some_and(|range| covers(dtype, range))
    }

    /// Bounds on an integer array, which also hold for the zeros of a pad.
    fn range(&self, x: Value, reach: usize) -> Option<Range> {
        let (Node { op, args, .. }, dtype) = (self.b.producer(x), self.b.dtype(x));
        let any = dtype.integer_range()?;
        let of = |position: usize| self.range(args[position], reach - 1);
        let known = match op {
            _ if reach == 0 || dtype.bits() <= 8 => None,
            Op::Source(Source::Constant(literal)) => {
                let values = literal.elements().map(|value| value.to_f64() as i128);
                Some(values.fold((0, 0), |(least, greatest), x| (x.min(least), x.max(greatest))))
            }
            Op::Layout(Layout::Concat(_) | Layout::Overlap { .. }) => None,
            Op::Layout(_) | Op::Elementwise(Elementwise::Cast(_)) => of(0),
            Op::Elementwise(Elementwise::Binary(Binary::Add)) => {
                of(0).zip(of(1)).map(|(a, b)| (a.0 + b.0, a.1 + b.1))
            }
            Op::Elementwise(Elementwise::Binary(Binary::Sub)) => {
                of(0).zip(of(1)).map(|(a, b)| (a.0 - b.1, a.1 - b.0))
            }
            _ => None,
        };
        // What leaves the dtype's range may wrap to anything.
        Some(known.filter(|&known| covers(dtype, known)).unwrap_or(any))
    }

    pub(super) fn contract_integers(
        &mut self,
        axes: Contract,
        x: Value,
        y: Value,
    ) -> Result<Value> {
        let dtype = self.b.dtype(x);
        let is_byte = |x| self.fits(x, DType::U8) || self.fits(x, DType::I8);
        let sums = if self.target.dots_bytes && is_byte(x) && is_byte(y) {
            self.contract_bytes(axes, x, y)?
        } else {
            self.contract_packed(axes, [x, y], DType::I32)?
        };
        self.cast(sums, dtype)
    }

    /// An operand of the wrong signedness is moved by 128, and the sums are moved back.
    fn contract_bytes(&mut self, axes: Contract, x: Value, y: Value) -> Result<Value> {
        let (lifts_x, lowers_y) = (!self.fits(x, DType::U8), !self.fits(y, DType::I8));
        let (x, y) = (self.cast(x, DType::I32)?, self.cast(y, DType::I32)?);
        let unsigned = if lifts_x { self.with_number(Binary::Add, x, 128)? } else { x };
        let signed = if lowers_y { self.with_number(Binary::Sub, y, 128)? } else { y };
        let sums = self.contract_packed(axes.clone(), [unsigned, signed], DType::U32)?;
        let mut sums = self.cast(sums, DType::I32)?;
        let mends = [(lowers_y, unsigned, 128), (lifts_x, y, -128)];
        for (side, (is_due, operand, factor)) in mends.into_iter().enumerate() {
            if is_due {
                let totals = self.totals(&axes, side, operand, sums)?;
                let excess = self.with_number(Binary::Mul, totals, factor)?;
                sums = self.binary(Binary::Add, sums, excess)?;
            }
        }
        Ok(sums)
    }

    /// The sums of the operand on one `side` alone, in the shape of the contraction's `result`.
    fn totals(&mut self, axes: &Contract, side: usize, x: Value, result: Value) -> Result<Value> {
        let own = |pairs: &[(usize, usize)]| -> Vec<_> {
            pairs.iter().map(|&(left, right)| [left, right][side]).collect()
        };
        let (batch, summed) = (own(&axes.batch), sorted(own(&axes.summed), |&axis| axis));
        let is_free = |axis: &usize| !batch.contains(axis) && !summed.contains(axis);
        let (free, shape): (Vec<_>, _) =
            ((0..self.b.rank(x)).filter(is_free).collect(), self.b.shape(result));
        let first = [batch.len(), shape.len() - free.len()][side];
        let places: Vec<_> = (0..batch.len()).chain(first..first + free.len()).collect();
        let totals = self.reduce(Monoid::Sum, x, &summed)?;
        let totals = self.transpose(totals, &ranks(&[batch, free].concat()))?;
        self.broadcast(totals, &shape, &places)
    }

    fn contract_packed(
        &mut self,
        axes: Contract,
        [x, y]: [Value; 2],
        word: DType,
    ) -> Result<Value> {
        let longest = axes.summed.iter().max_by_key(|pair| self.size(x, pair.0));
        let &(left, right) = longest.expect("a matrix product sums over some axis");
        let operands = [self.packed(x, left, word)?, self.packed(y, right, word)?];
        self.b.apply(Op::Contract(axes), &operands)
    }

    /// Cuts an axis into halves or quarters, and puts the first in the lowest bits of the words.
    fn packed(&mut self, x: Value, axis: usize, word: DType) -> Result<Value> {
        let (mut x, size) = (self.cast(x, word)?, self.size(x, axis));
        let count: i64 = if word == DType::I32 { 2 } else { 4 };
        let (bits, length) = (32 / count, Dim::from(size.div_ceil(count as usize)));
        if size % count as usize != 0 {
            let pad = Layout::Pad { axis, start: Dim::ZERO, length: &length * count, step: 1 };
            x = self.view(pad, x)?;
        }
        let last = self.b.slice(x, axis, &length * (count - 1), length.clone())?;
        (0..count - 1).rev().try_fold(last, |upper, position| {
            let part = self.b.slice(x, axis, &length * position, length.clone())?;
            let lower = self.with_number(Binary::And, part, (1 << bits) - 1)?;
            let upper = self.with_number(Binary::Shl, upper, bits as i32)?;
            self.binary(Binary::Or, lower, upper)
        })
    }

    fn with_number(&mut self, op: Binary, x: Value, number: i32) -> Result<Value> {
        let number = self.b.full_like(x, number.into())?;
        self.binary(op, x, number)
    }
}
