//! The transpose of a scatter that adds or overwrites. The work is in proportion to the updates,
//! not to the operand, so a loop that updates a large carry stays linear in its trips.

use tensure_ir::op::{Binary, Compare, Layout, Monoid};
use tensure_ir::{Builder, DType, Dim, Node, Op, Result, Type, Value};

use super::{Cotangent, Pass};
use crate::lean::Lean;
use crate::subprogram::typical;

impl Pass<'_> {
    pub(super) fn scatter(
        &mut self,
        b: &mut Builder,
        node: &Node,
        batch: usize,
        overwrites: bool,
        mut ct: Cotangent,
    ) -> Result<()> {
        let indices = self.coefficients(node, &node.args[2..])?;
        let mut updates =
            ct.moved(b, |b, x| b.apply(Op::Gather { batch }, &[&[x], &indices[..]].concat()))?;
        if overwrites {
            let shape = b.shape(updates.value);
            let target = b.shape(ct.value);
            if let Some(last) = last_writes(b, &target[..batch + indices.len()], &indices)? {
                let axes = (0..b.rank(last)).collect();
                let last = b.view(Layout::Broadcast { shape, axes }, last)?;
                updates = updates.restricted(b, last)?;
            }
            let zeros = b.full_like(updates.value, 0.0)?;
            let operands = [&[ct.value, zeros], &indices[..]].concat();
            ct = ct.with(b.apply(Op::Scatter { batch, combine: None }, &operands)?);
        }
        self.add(b, node.args[0], ct)?;
        self.add(b, node.args[1], updates)
    }
}

/// Marks the updates that no later one overwrites, unless that is plainly all of them. `target`
/// holds the operand's batch axes and indexed axes.
fn last_writes(b: &mut Builder, target: &[Dim], indices: &[Value]) -> Result<Option<Value>> {
    let (batch, shape) = (target.len() - indices.len(), b.shape(indices[0]));
    let count = Dim::product(&shape[batch..]);
    if matches!(count.as_constant(), Some(0 | 1)) {
        return Ok(None);
    }
    let flat = [&shape[..batch], std::slice::from_ref(&count)].concat();
    let indices =
        indices.iter().map(|&index| b.reshape(index, &flat)).collect::<Result<Vec<_>>>()?;
    let order = b.iota(&flat, batch)?;
    let cells = typical(&Dim::product(&target[batch..]));
    let winners = if count.as_constant().is_some() && typical(&(&count * &count)) <= cells.max(64) {
        by_pairs(b, &target[batch..], &indices)?
    } else {
        let table = b.full(&Type::new(DType::I64, target), 0.0)?;
        let write = Op::Scatter { batch, combine: None };
        let table = b.apply(write, &[&[table, order], &indices[..]].concat())?;
        b.apply(Op::Gather { batch }, &[&[table], &indices[..]].concat())?
    };
    let last = b.compare(Compare::Eq, winners, order)?;
    b.reshape(last, &shape).map(Some)
}

/// For each of a few updates, the last one with the same indices into axes of these `sizes`.
fn by_pairs(b: &mut Builder, sizes: &[Dim], indices: &[Value]) -> Result<Value> {
    let flat = b.shape(indices[0]);
    let batch = flat.len() - 1;
    let pairs = [&flat[..], &flat[batch..]].concat();
    let (mut winners, zeros) = (b.iota(&pairs, batch + 1)?, b.full_like(indices[0], 0.0)?);
    for (&index, size) in indices.iter().zip(sizes) {
        let top = b.size(&(size - 1)).and_then(|top| b.broadcast(top, &flat, &[]))?;
        let index = b.binary(Binary::Min, index, top)?;
        let index = b.binary(Binary::Max, index, zeros)?;
        let mut along =
            |axis| b.broadcast(index, &pairs, &(0..batch).chain([axis]).collect::<Vec<_>>());
        let (own, other) = (along(batch)?, along(batch + 1)?);
        winners = b.compare(Compare::Eq, own, other).and_then(|same| b.masked(same, winners))?;
    }
    b.reduce(Monoid::Max, winners, &[batch + 1])
}
