//! Finds the results to write past the cache. An ordinary store first reads its line, which is
//! wasted on a call that moves so much that its results would not stay in the cache anyway.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::buffer::{Buffers, Home};
use crate::nest::{Mode, Nest};
use crate::step::{Step, Use};

/// A little more than a usual last cache. A call that fits it is slower with its results in memory.
const LEAST_MOVED_BYTES: i64 = 36 << 20;
const LEAST_RESULT_BYTES: usize = 512 << 10;

pub fn mark(call: &[Step], buffers: &mut Buffers) {
    let (mut moved, mut revisited) = (FxHashMap::default(), FxHashSet::default());
    for step in call {
        step.for_each_use(&mut |buffer, kind| {
            revisited.extend((kind == Use::Read).then_some(buffer))
        });
        for nest in nests(step) {
            let folded = nest.outputs.iter().filter(|output| output.mode != Mode::Store);
            revisited.extend(folded.map(|output| output.to.buffer));
            for access in nest.accesses() {
                let elements = moved.entry(access.buffer).or_insert(0_i64);
                *elements = elements.saturating_add(nest.volume()).min(buffers[access.buffer].len);
            }
        }
    }
    let bytes = moved.iter().map(|(&id, elements)| elements * buffers[id].dtype.bytes() as i64);
    if bytes.fold(0, i64::saturating_add) < LEAST_MOVED_BYTES {
        return;
    }
    for id in moved.into_keys().filter(|id| !revisited.contains(id)) {
        let buffer = &mut buffers[id];
        buffer.is_streamed =
            matches!(buffer.home, Home::Output(_)) && buffer.bytes() >= LEAST_RESULT_BYTES;
    }
}

/// The nests that a step runs once each.
fn nests(step: &Step) -> Vec<&Nest> {
    match step {
        Step::Nest(nest) => vec![nest],
        Step::Tiles(tiles) => tiles.variants.iter().flat_map(|variant| &variant.nests).collect(),
        _ => vec![],
    }
}
