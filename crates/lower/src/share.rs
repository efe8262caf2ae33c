//! Lets plans share what their prologues make of the same constants, such as packed weights. A
//! program that is compiled for a new shape then neither copies nor packs them again.
//!
//! A buffer is known by its *recipe*: a digest of the steps that fill it and of what those read.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHashSet};
use sha2::{Digest, Sha256};
use tensure_ir::Literal;

use crate::buffer::{BufferId, Buffers, Home};
use crate::nest::Access;
use crate::step::{HostCall, Step, Use, count_uses};

/// A smaller buffer is not worth sharing, and a smaller literal is known by its contents.
const LEAST_BYTES: usize = 16 << 10;

/// Equal recipes give equal contents on one target, for as long as the plan's literals live: a
/// large literal is known by its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Recipe([u8; 32]);

/// Is told the recipe and the bytes of each shared buffer, and tells whether it is filled already.
/// The buffers follow the plan's literals in [`Frame::literals`](crate::Frame), in this order.
pub type Pantry<'a> = &'a mut dyn FnMut(Recipe, usize) -> bool;

/// Moves the large buffers that the prologue leaves for the calls into the pantry, and drops the
/// work for those that it has.
pub fn share(
    blocks: &mut [Vec<Step>],
    buffers: &mut Buffers,
    literals: &[Literal],
    pantry: Pantry,
) {
    let recipes = recipes(&blocks[0], buffers, literals);
    let mut needed: FxHashSet<_> = count_uses(&blocks[1]).into_keys().collect();
    let is_large = |id: &BufferId| buffers.is_temporary(*id) && buffers[*id].bytes() >= LEAST_BYTES;
    let mut shared: Vec<_> =
        needed.iter().copied().filter(|id| recipes.contains_key(id) && is_large(id)).collect();
    // One result of a routine cannot be left out while another is made.
    for step in &blocks[0] {
        if let Step::Host { results, .. } = step {
            shared.retain(|id| results.len() == 1 || !results.contains(id));
        }
    }
    shared.sort_unstable();
    let mut ready = FxHashSet::default();
    for (position, &id) in shared.iter().enumerate() {
        buffers[id].home = Home::Literal(literals.len() + position);
        ready.extend(pantry(recipes[&id], buffers[id].bytes()).then_some(id));
    }
    let kept = std::mem::take(&mut blocks[0]).into_iter().rev().filter(|step| {
        let effects = step.effects();
        let is_needed = effects.writes.iter().any(|id| needed.contains(id) && !ready.contains(id));
        needed.extend(effects.reads.into_iter().filter(|_| is_needed));
        is_needed
    });
    blocks[0] = kept.collect();
    blocks[0].reverse();
}

fn recipes(steps: &[Step], buffers: &Buffers, literals: &[Literal]) -> FxHashMap<BufferId, Recipe> {
    let mut recipes = FxHashMap::<BufferId, Recipe>::default();
    for step in steps {
        let (mut used, mut written, mut hasher) = (vec![], vec![], Sha(Sha256::new()));
        step.for_each_use(&mut |id, kind| {
            if !used.contains(&id) {
                used.push(id);
            }
            written.extend((kind == Use::Write).then_some(id));
        });
        for &id in &used {
            (buffers[id].dtype, buffers[id].len, recipes.get(&id)).hash(&mut hasher);
            if let Home::Literal(position) = buffers[id].home {
                let bytes = literals[position].bytes();
                (bytes.len() >= LEAST_BYTES)
                    .then_some(bytes.as_ptr())
                    .ok_or(bytes)
                    .hash(&mut hasher);
            }
        }
        let local = |id| BufferId::at(used.iter().position(|&used| used == id).unwrap_or(0));
        std::mem::discriminant(step).hash(&mut hasher);
        match step {
            Step::Nest(nest) => {
                let nest =
                    nest.relocate(|access| Access { buffer: local(access.buffer), ..access });
                (&nest.extents, &nest.outputs, nest.is_product).hash(&mut hasher);
                nest.terms().for_each(|(id, term)| (term, nest.dtype(id)).hash(&mut hasher));
            }
            Step::Host { call: HostCall::Routine { op, types, places }, operands, .. } => {
                (op, types, places).hash(&mut hasher);
                operands.iter().for_each(|&id| local(id).hash(&mut hasher));
            }
            Step::Copy { .. } | Step::Barrier => {}
            Step::Tiles(_) | Step::Host { .. } | Step::Check { .. } | Step::Region { .. } => {
                unreachable!("a prologue that is not yet tiled holds no control flow")
            }
        }
        for id in written {
            let mut hasher = Sha(hasher.0.clone());
            local(id).hash(&mut hasher);
            recipes.insert(id, Recipe(hasher.0.finalize().into()));
        }
    }
    recipes
}

/// Feeds [`Hash`] into a digest that is long enough to stand for what it digests.
struct Sha(Sha256);

impl Hasher for Sha {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        unreachable!("the whole digest is used")
    }
}
