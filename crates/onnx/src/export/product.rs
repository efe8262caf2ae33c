//! Contractions, as `MatMul`.

use tensure_ir::op::Contract;
use tensure_ir::{DType, Dim, Shape};

use super::views::pick;
use super::wire::{Wire, common};

impl Wire<'_> {
    /// The bytes or flags that this wire is a signed widening of.
    pub fn widened_bytes(self) -> Option<Self> {
        let is_wide = matches!(self.dtype(), DType::I32 | DType::I64);
        self.behind(&["Cast"])
            .filter(|x| is_wide && matches!(x.dtype(), DType::Bool | DType::I8 | DType::U8))
    }

    /// `[B…, m, k]` times `[B…, k, n]` or `[k, n]`.
    pub fn matmul(self, other: Self) -> Self {
        let shape = self.shape_with(self.rank() - 1, other.size(other.rank() - 1));
        self.apply("MatMul", &[other], [], shape)
    }
}

/// The operands of a contraction as stacks of matrices, and the shape of its result.
fn matrices<'g>(op: &Contract, a: Wire<'g>, b: Wire<'g>) -> ([Wire<'g>; 2], Shape) {
    let (rows, columns) = op.free_axes(a.rank(), b.rank());
    let (left_batch, right_batch): (Vec<_>, Vec<_>) = op.batch.iter().copied().unzip();
    let (left_summed, right_summed): (Vec<_>, Vec<_>) = op.summed.iter().copied().unzip();
    let shape =
        [pick(&a.shape(), &left_batch), pick(&a.shape(), &rows), pick(&b.shape(), &columns)];
    // Against one matrix, the left operand's free axes need not be joined.
    let apart = if op.batch.is_empty() && !rows.is_empty() { 1 } else { rows.len() };
    let joined: Vec<_> =
        if rows.is_empty() { vec![&rows[..]] } else { rows.chunks(apart).collect() };
    let left: Vec<_> = left_batch.chunks(1).chain(joined).chain([&left_summed[..]]).collect();
    let right: Vec<_> = right_batch.chunks(1).chain([&right_summed[..], &columns[..]]).collect();
    ([a.group(&left), b.group(&right)], shape.concat())
}

/// A product of bytes, summed in `i32`. Both become unsigned, since on some processors ONNX Runtime
/// saturates pairs of mixed products.
fn quantized<'g>(op: &Contract, a: Wire<'g>, b: Wire<'g>) -> Wire<'g> {
    let ([a, b], shape) = matrices(op, a, b);
    let [(a, a_zero), (b, b_zero)] = [a, b].map(|x| match x.dtype() {
        DType::I8 => (x.cast(DType::U8) ^ 128, x.graph.number(DType::U8, 128.0)),
        _ => (x.cast(DType::U8), x.graph.number(DType::U8, 0.0)),
    });
    let call =
        a.call("MatMulInteger", &[b, a_zero, b_zero], [], a.matmul(b).ty().with_dtype(DType::I32));
    a.graph.apply(call)[0].reshape(&shape)
}

pub(super) fn contract<'g>(op: &Contract, a: Wire<'g>, b: Wire<'g>) -> Wire<'g> {
    if a.dtype() == DType::I32
        && a.shape().iter().chain(&b.shape()).all(|size| size.at_least(1))
        && let (Some(a), Some(b)) = (a.widened_bytes(), b.widened_bytes())
    {
        return quantized(op, a, b);
    }
    let ([a, b], shape) = matrices(op, a, b);
    let inner = a.size(a.rank() - 1);
    if inner == Dim::ZERO {
        return a.graph.number(a.dtype(), 0.0);
    }
    a.via(common(a.dtype()), |a| {
        if inner == Dim::ONE { a * b.cast(a.dtype()) } else { a.matmul(b.cast(a.dtype())) }
    })
    .reshape(&shape)
}
