//! The arithmetic of each op, and its time in units of one `f32` flop of a large matrix product.

use tensure_ir::op::{Binary, Elementwise, Factor, Layout, Monoid, Unary};
use tensure_ir::{DType, Node, Op, Value};

use super::{Model, Table};

/// A byte that is read or written.
pub(super) const BYTE: f64 = 2.0;
/// From this many elements on, a tile of whole rows no longer fits in cache.
const LONG_ROW: f64 = 2048.0;
/// A byte of such a tile, which leaves the cache and comes back.
const SPILLED_BYTE: f64 = 4.0 * BYTE;
/// A simple op on one 4-byte lane of a vector, in registers.
const LANE: f64 = 3.0;
/// The same, with its share of the loads and stores of a typical fused loop.
const STREAMED_LANE: f64 = 8.0;
/// The least time of any op: it fills a vector, and the next one waits for it.
const LATENCY: f64 = 64.0;
/// An element that is handled alone, in scalar code.
const SCALAR: f64 = 32.0;
/// Below this size along any of its three axes, a product runs as a fused reduction.
const LEAST_MATRIX_SIDE: f64 = 5.0;
/// A matrix kernel computes whole vectors of this many bytes.
const VECTOR_BYTES: f64 = 64.0;

/// One run of one op.
pub(super) struct Work {
    pub flops: f64,
    /// The time without any memory traffic.
    pub fused: f64,
    /// The time with the traffic that such an op usually has.
    pub streamed: f64,
}

impl Work {
    fn vector(flops: f64, instructions: f64, dtype: DType) -> Self {
        let lanes = instructions * width(dtype);
        Self { flops, fused: (LANE * lanes).max(LATENCY), streamed: STREAMED_LANE * lanes }
    }

    fn serial(flops: f64, steps: f64) -> Self {
        Self { flops, fused: (SCALAR * steps).max(LATENCY), streamed: SCALAR * steps }
    }
}

/// The time of one simple op on `elements` in a fused loop.
pub(crate) fn stream(elements: f64, dtype: DType) -> f64 {
    Work::vector(elements, elements, dtype).streamed
}

/// Narrow dtypes are widened to four bytes.
fn width(dtype: DType) -> f64 {
    (dtype.bytes() as f64 / 4.0).max(1.0)
}

/// `batch` products of an `m × k` by a `k × n` matrix.
#[derive(Clone, Copy)]
pub(crate) struct Product {
    pub dtype: DType,
    pub batch: f64,
    pub m: f64,
    pub n: f64,
    pub k: f64,
}

impl Product {
    pub fn time(self) -> f64 {
        self.work().streamed
    }

    fn work(self) -> Work {
        let Self { dtype, batch, m, n, k } = self;
        let flops = 2.0 * batch * m * n * k;
        if !dtype.is_float() || m.min(n).min(k) < LEAST_MATRIX_SIDE {
            return Work::vector(flops, if k > 1.0 { flops } else { flops / 2.0 }, dtype);
        }
        // The operands' order is left out: a search must not gain merely by exchanging them.
        let (lanes, side) = (VECTOR_BYTES / (4.0 * width(dtype)), m.max(n));
        let fused = flops * width(dtype) * (side / lanes).ceil() * lanes / side;
        let bytes = batch * (m * k + k * n + m * n) * dtype.bytes() as f64;
        Work { flops, fused, streamed: fused + BYTE * bytes }
    }
}

impl Model<'_> {
    /// The work of a node that is neither a region nor a check.
    pub(super) fn work(&mut self, table: &impl Table, node: &Node) -> Work {
        let distinct = self.distinct(table, node.result());
        let dtype = table.ty(node.args.last().copied().unwrap_or(node.result())).dtype;
        let volume = |value: Value| self.volume(table.ty(value));
        let extent = |value: Value, axes: &mut dyn Iterator<Item = usize>| -> f64 {
            axes.map(|axis| self.size(&table.ty(value).shape[axis])).product()
        };
        let last_side = |value: Value| table.ty(value).shape.last().map_or(1.0, |d| self.size(d));
        let first = || volume(node.args[0]);
        match &node.op {
            Op::Elementwise(op) => {
                let work = Work::vector(distinct, distinct * instructions(*op), dtype);
                Work { fused: work.fused.max(LATENCY * instructions(*op)), ..work }
            }
            Op::Layout(Layout::Pad { .. } | Layout::Concat(_)) => {
                Work::vector(0.0, distinct, dtype)
            }
            // A softmax passes over its rows again once it has their maxima.
            Op::Reduce { monoid: Monoid::Max, .. }
                if distinct > 1.0 && first() >= LONG_ROW * distinct =>
            {
                let work = Work::vector(first(), first(), dtype);
                let spill = SPILLED_BYTE * first() * dtype.bytes() as f64;
                Work { fused: work.fused + spill, streamed: work.streamed + spill, ..work }
            }
            Op::Layout(Layout::Overlap { .. }) | Op::Reduce { .. } => {
                Work::vector(first(), first(), dtype)
            }
            Op::Cumulative { .. } => Work::serial(first(), first()),
            Op::Contract(axes) => {
                let (a, b) = (node.args[0], node.args[1]);
                let (left, right) = axes.free_axes(table.ty(a).rank(), table.ty(b).rank());
                let batch = extent(a, &mut axes.batch.iter().map(|pair| pair.0));
                let k = extent(a, &mut axes.summed.iter().map(|pair| pair.0));
                let (m, n) = (extent(a, &mut left.into_iter()), extent(b, &mut right.into_iter()));
                Product { dtype, batch, m, n, k }.work()
            }
            Op::Gather { .. } => Work::vector(0.0, 2.0 * distinct, dtype),
            Op::Scatter { combine, .. } => {
                let updates = volume(node.args[1]);
                Work::vector(if combine.is_some() { updates } else { 0.0 }, 4.0 * updates, dtype)
            }
            Op::Argsort => {
                let comparisons = first() * last_side(node.args[0]).max(1.0).log2();
                Work::serial(comparisons, comparisons)
            }
            Op::Factor(factor) => {
                let n = last_side(node.args[0]);
                let solving = node.args.get(1).map_or(0.0, |&b| volume(b) * n);
                let flops = match factor {
                    Factor::Cholesky => first() * n / 3.0,
                    Factor::Det | Factor::SlogDet => first() * n * 2.0 / 3.0,
                    Factor::Solve => first() * n * 2.0 / 3.0 + 2.0 * solving,
                    Factor::SolveLower | Factor::SolveUpper => solving,
                };
                Work::vector(flops, flops, dtype)
            }
            Op::Hartley { axes } => {
                let length = extent(node.args[0], &mut axes.iter().copied());
                let flops = 2.5 * first() * length.max(2.0).log2();
                Work::vector(flops, flops, dtype)
            }
            Op::Source(_) | Op::Layout(_) | Op::Region(_) | Op::StopGradient | Op::Check { .. } => {
                Work::vector(0.0, 0.0, dtype)
            }
        }
    }
}

/// Roughly how many simple ops this one is worth.
fn instructions(op: Elementwise) -> f64 {
    use {Binary::*, Unary::*};
    match op {
        Elementwise::Unary(op) => match op {
            Neg | Abs | Sign | Not | Floor | Ceil | Trunc | Round => 1.0,
            Sqrt | Rsqrt => 5.0,
            Exp | Exp2 | Expm1 | Sigmoid | Tanh | Erf => 16.0,
            Cbrt | Log | Log2 | Log10 | Log1p | Sin | Cos | Tan | Asin | Acos | Atan | Sinh
            | Cosh => 26.0,
            Asinh | Acosh | Atanh | Erfc | Erfinv | Lgamma => 60.0,
        },
        Elementwise::Binary(op) => match op {
            Add | Sub | Mul | Max | Min | Copysign | And | Or | Xor | Shl | Shr => 1.0,
            Div => 3.0,
            Rem | Atan2 | Hypot | Pow => 30.0,
            Polygamma => 100.0,
        },
        Elementwise::Compare(_)
        | Elementwise::Select
        | Elementwise::Cast(_)
        | Elementwise::Bitcast(_) => 1.0,
    }
}
