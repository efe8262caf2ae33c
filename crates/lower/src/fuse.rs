//! Loop fusion: nests over the same box become one nest with several outputs. A value that one
//! stores and the other loads stays in a register, and a buffer that is then unread disappears.

use rustc_hash::FxHashMap;

use crate::buffer::{BufferId, Buffers};
use crate::nest::{Access, Mode, Nest, Term};
use crate::order::{Ordered, join_backward};
use crate::step::{Step, Use};

/// Past this many terms or outputs, one loop would mostly spill.
const MOST_TERMS: usize = 400;
const MOST_OUTPUTS: usize = 64;

/// With `unbounded`, nests are joined whatever their size.
pub fn fuse(block: &mut Vec<Step>, unbounded: bool) {
    let plan = |first: &Ordered<Step>, second: &Ordered<Step>| {
        let (Step::Nest(a), Step::Nest(b)) = (&first.item, &second.item) else { return None };
        let small = a.terms().len() + b.terms().len() <= MOST_TERMS
            && a.outputs.len() + b.outputs.len() <= MOST_OUTPUTS;
        let related = || second.effects.reads.iter().any(|&buffer| first.effects.touches(buffer));
        (a.extents == b.extents
            && (small || unbounded)
            && is_plain(a)
            && is_plain(b)
            && related()
            && can_follow(first, a, second, b))
        .then_some(())
    };
    let mut fused = vec![];
    for mut step in block.drain(..) {
        step.blocks_mut().iter_mut().for_each(|inner| fuse(inner, unbounded));
        let effects = step.effects();
        join_backward(&mut fused, Ordered { item: step, effects }, &plan, &|first, second, ()| {
            match (first, second) {
                (Step::Nest(first), Step::Nest(second)) => Step::Nest(join(first, &second)),
                _ => unreachable!("only nests are planned to join"),
            }
        });
    }
    block.extend(fused.into_iter().map(|step| step.item));
}

/// A single point needs no fusing: its values pass in registers anyway.
fn is_plain(nest: &Nest) -> bool {
    nest.volume() > 1 && !nest.is_product && !nest.is_ordered()
}

/// Whether each point of `b` needs only what `a` stores at that same point.
fn can_follow(first: &Ordered<Step>, a: &Nest, second: &Ordered<Step>, b: &Nest) -> bool {
    let is_written = |buffer| first.effects.writes.contains(&buffer);
    let is_forwarded = |from: &Access| {
        a.outputs.iter().any(|output| output.mode == Mode::Store && output.to == *from)
    };
    first.effects.reads.is_disjoint(&second.effects.writes)
        && b.lookups().iter().all(|from| !is_written(from.buffer))
        && b.loads().all(|from| !is_written(from.buffer) || is_forwarded(from))
}

fn join(mut first: Nest, second: &Nest) -> Nest {
    first.absorb(second, |nest, term, dtype| {
        let stored = nest
            .outputs
            .iter()
            .find(|output| matches!(&term, Term::Load(from) if *from == output.to));
        stored.map(|output| output.value).unwrap_or_else(|| nest.add(term, dtype))
    });
    first
}

/// Drops the outputs to temporaries that nothing reads, and the terms that only they needed.
pub fn drop_unread(blocks: &mut [Vec<Step>], buffers: &Buffers) {
    let mut reads = FxHashMap::default();
    for step in blocks.iter().flatten() {
        step.for_each_use(&mut |buffer, kind| {
            *reads.entry(buffer).or_default() += usize::from(kind == Use::Read)
        });
    }
    blocks.iter_mut().rev().for_each(|block| sweep(block, buffers, &mut reads));
}

fn sweep(block: &mut Vec<Step>, buffers: &Buffers, reads: &mut FxHashMap<BufferId, usize>) {
    for step in block.iter_mut().rev() {
        step.blocks_mut().iter_mut().rev().for_each(|inner| sweep(inner, buffers, reads));
        let Step::Nest(nest) = step else { continue };
        let is_unread =
            |reads: &FxHashMap<_, _>, buffer| buffers.is_temporary(buffer) && reads[&buffer] == 0;
        let unread: Vec<_> = nest
            .outputs
            .iter()
            .map(|output| output.to.buffer)
            .filter(|&to| is_unread(reads, to))
            .collect();
        nest.for_each_use(&mut |buffer, kind| {
            *reads.entry(buffer).or_default() -= usize::from(kind == Use::Read)
        });
        nest.outputs.retain(|output| !unread.contains(&output.to.buffer));
        *nest = nest.pruned();
        nest.for_each_use(&mut |buffer, kind| {
            *reads.entry(buffer).or_default() += usize::from(kind == Use::Read)
        });
    }
    block.retain(|step| !matches!(step, Step::Nest(nest) if nest.outputs.is_empty()));
}
