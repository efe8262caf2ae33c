//! The shape of the register tile for matrix products, and the panel layout that feeds it.

use tensure_ir::DType;

use crate::buffer::Buffers;
use crate::index::{Atom, Index};
use crate::kernel::Target;
use crate::nest::{Access, Nest, Product, Term, TermId};

/// The most steps along `k` that one pass over a tile takes.
pub const DEPTH: i64 = 640;
/// How much of an operand is kept in the second cache while the other goes by.
pub const BLOCK_BYTES: i64 = 256 << 10;

/// The columns of the right operand that one register tile covers.
pub fn panel_width(target: Target, dtype: DType) -> i64 {
    (target.vector_registers / 8 * target.vector_bytes / dtype.bytes()) as i64
}

/// The most rows of a register tile that is `vectors` wide. Beside its sums, it holds one row
/// of the panel and one broadcast element.
pub fn tile_rows(target: Target, vectors: i64) -> i64 {
    ((target.vector_registers as i64 - vectors - 2) / vectors).min(12)
}

/// The largest divisor of `extent` that is at most `most`.
pub fn dividing_part(extent: i64, most: i64) -> i64 {
    (1..=most.min(extent)).rev().find(|size| extent % size == 0).unwrap_or(1)
}

/// The left and the right operand of a product nest.
pub fn operands(nest: &Nest) -> [&Access; 2] {
    let access = |term: Option<TermId>| match term.map(|term| nest.term(term)) {
        Some(Term::Load(from)) => from,
        _ => unreachable!("a product multiplies two loads"),
    };
    [access(Some(nest.outputs[0].value)), access(nest.outputs[0].factor)]
}

/// Whether the right operand lies in several panels, as [`pack_right`] leaves it.
pub fn is_packed(nest: &Nest) -> bool {
    operands(nest)[1].at.stride(nest.extents.len() - 2).is_none()
}

/// How many steps along `k` the left operand takes with one stride, before it may jump.
pub fn run_length(nest: &Nest) -> i64 {
    let k = nest.extents.len() - 1;
    let mut length = nest.extents[k];
    operands(nest)[0].at.for_each_atom(&mut |atom| {
        if let Atom::Quotient(x, divisor) | Atom::Remainder(x, divisor) = atom
            && x.stride(k) == Some(1)
        {
            length = length.min(*divisor);
        }
    });
    length
}

/// Makes `nest` read its right operand from dense panels, and gives the nest that writes them.
/// Does nothing if the operand is laid out so already.
pub fn pack_right(nest: &mut Nest, buffers: &mut Buffers, target: Target) -> Option<Nest> {
    let Product { m, n, k } = nest.product()?;
    let right = operands(nest)[1].clone();
    let dtype = buffers[right.buffer].dtype;
    let width = panel_width(target, dtype).min(nest.extents[n]);
    if right.at.stride(n)? == 1 && right.at.stride(k)?.abs() <= panel_width(target, dtype) {
        return None;
    }
    // The packing nest runs over `[batch…, panel, k, column]`.
    let mut extents: Vec<_> =
        (0..m).map(|axis| if right.at.depends_on(axis) { nest.extents[axis] } else { 1 }).collect();
    extents.extend([(nest.extents[n] + width - 1) / width, nest.extents[k], width]);
    let batch = || (0..m).map(|axis| Index::axis(axis) * i64::from(extents[axis] > 1));
    let source: Vec<_> = batch()
        .chain([0.into(), Index::axis(m) * width + Index::axis(m + 2), Index::axis(m + 1)])
        .collect();
    let from = Access { buffer: right.buffer, at: right.at.substitute(&source, &extents) };
    let buffer = buffers.temporary(dtype, extents.iter().product());
    let to = Access { buffer, at: Index::flatten((0..m + 3).map(Index::axis), &extents) };

    let (panel, column) = Index::axis(n).divide(width, &nest.extents);
    let packed = Access {
        buffer,
        at: Index::flatten(batch().chain([panel, Index::axis(k), column]), &extents),
    };
    nest.outputs[0].factor = Some(nest.add(Term::Load(packed), dtype));
    *nest = nest.pruned();
    Some(Nest::storing(extents, Term::Load(from), dtype, to))
}
