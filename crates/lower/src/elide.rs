//! Removes copies by making their two buffers one, wherever their contents are never needed at
//! the same time. This is what writes results in place, and what keeps a loop that updates one
//! slice of a large carry linear in its trip count.

use rustc_hash::FxHashMap;

use crate::buffer::{BufferId, Buffers};
use crate::index::Index;
use crate::nest::{Access, Mode, Nest, Term};
use crate::order::{Ordered, REACH, prerequisites, split};
use crate::promote::MOST_ELEMENTS;
use crate::step::{Control, Step, Use, count_uses};

/// Leaves no [`Step::Copy`]: those that are needed become nests.
pub fn elide(blocks: &mut [Vec<Step>], buffers: &Buffers) {
    let mut uses = count_uses(blocks.iter().flatten());
    blocks.iter_mut().for_each(|block| elide_block(block, &[], buffers, &mut uses));
}

fn elide_block(
    block: &mut Vec<Step>,
    state: &[BufferId],
    buffers: &Buffers,
    uses: &mut FxHashMap<BufferId, usize>,
) {
    for step in block.iter_mut() {
        if let Step::Region { control, state, blocks } = step {
            for (position, inner) in blocks.iter_mut().enumerate() {
                let is_test = matches!(control, Control::While { .. }) && position == 0;
                elide_block(inner, if is_test { &[] } else { state }, buffers, uses);
            }
        }
    }
    if !block.iter().any(|step| matches!(step, Step::Copy { .. })) {
        return;
    }
    let mut history = History {
        steps: read_before_copying(std::mem::take(block)),
        events: FxHashMap::default(),
        buffers,
        uses,
    };
    for (position, step) in history.steps.iter().enumerate() {
        step.for_each_use(&mut |buffer, kind| {
            history.events.entry(buffer).or_default().push((position, kind))
        });
    }
    for position in 0..history.steps.len() {
        let Step::Copy { from, to } = history.steps[position] else { continue };
        if from != to && history.can_take_over(position, from, to, state) {
            history.unite(position, to, from);
        } else if from == to || history.can_write_directly(position, from, to) {
            history.unite(position, from, to);
        }
    }
    block.extend(history.steps.into_iter().filter_map(|step| match step {
        Step::Copy { from, to } if from == to => None,
        Step::Copy { from, to } => {
            let each = |buffer| Access { buffer, at: Index::axis(0) };
            Some(Step::Nest(Nest::storing(
                vec![buffers[to].len],
                Term::Load(each(from)),
                buffers[to].dtype,
                each(to),
            )))
        }
        step => Some(step),
    }));
}

/// Moves the readers of a copy's source ahead of the copy where they can go, so that the source
/// may be dead by then.
fn read_before_copying(steps: Vec<Step>) -> Vec<Step> {
    let mut block: Vec<Ordered<Step>> = vec![];
    for step in steps {
        let (new, is_copy) = (step.effects(), matches!(step, Step::Copy { .. }));
        let recent = block.len().saturating_sub(REACH)..block.len();
        let passes = recent.filter(|_| !is_copy).find_map(|position| {
            let (copy, between) = (&block[position], &block[position + 1..]);
            let rival = matches!(copy.item, Step::Copy { from, .. } if new.reads.contains(&from));
            (rival && !copy.effects.conflicts(&new))
                .then(|| Some((position, prerequisites(&copy.effects, between, &new)?)))?
        });
        let mut after = vec![];
        if let Some((position, mut needed)) = passes {
            needed.insert(0, false);
            let before;
            (before, after) = split(block.drain(position..), &needed);
            block.extend(before);
        }
        block.push(Ordered { item: step, effects: new });
        block.extend(after);
    }
    block.into_iter().map(|step| step.item).collect()
}

/// One block, and when it uses each buffer.
struct History<'a> {
    steps: Vec<Step>,
    /// In order of position.
    events: FxHashMap<BufferId, Vec<(usize, Use)>>,
    buffers: &'a Buffers,
    /// In the whole plan.
    uses: &'a mut FxHashMap<BufferId, usize>,
}

impl History<'_> {
    fn is_local(&self, buffer: BufferId) -> bool {
        self.buffers.is_temporary(buffer) && self.events[&buffer].len() == self.uses[&buffer]
    }

    fn after(&self, buffer: BufferId, position: usize, kind: Use) -> impl Iterator<Item = usize> {
        let events = &self.events[&buffer];
        let later = &events[events.partition_point(|event| event.0 <= position)..];
        later.iter().filter(move |event| event.1 == kind).map(|event| event.0)
    }

    fn is_used_after(&self, buffer: BufferId, position: usize, kind: Use) -> bool {
        self.after(buffer, position, kind).next().is_some()
    }

    /// Whether the copy's target can live on in its source, which nothing needs any more.
    fn can_take_over(&self, copy: usize, from: BufferId, to: BufferId, state: &[BufferId]) -> bool {
        let lifetime = &self.events[&to];
        let (first, last) = (lifetime[0].0, lifetime[lifetime.len() - 1].0);
        let refilled = self.after(from, copy, Use::Write).next();
        let is_copied_back =
            matches!(self.steps[last], Step::Copy { from: a, to: b } if (a, b) == (to, from));
        self.is_local(to)
            && first == copy
            && (self.is_local(from) || state.contains(&from) && refilled.is_some())
            && !self.is_used_after(from, copy, Use::Read)
            && refilled.is_none_or(|write| write > last || write == last && is_copied_back)
    }

    /// Whether the steps that write the copy's source can write its target instead.
    fn can_write_directly(&self, copy: usize, from: BufferId, to: BufferId) -> bool {
        let first = self.events[&from][0].0;
        let is_clear = |&(position, _): &(usize, Use)| {
            position < first
                || position >= copy
                || position == first && is_in_place(&self.steps[first], from, to)
        };
        // The small state of a loop can live in registers, unless it is made a result's memory.
        let is_carried = |&(position, _): &(usize, Use)| matches!(&self.steps[position], Step::Region { state, .. } if state.contains(&from));
        let is_better_apart = self.buffers[from].len <= MOST_ELEMENTS
            && !self.buffers.is_temporary(to)
            && self.events[&from].iter().any(is_carried);
        self.is_local(from)
            && !is_better_apart
            && self.events[&to].iter().all(is_clear)
            && !self.is_used_after(from, copy, Use::Write)
            && !(self.is_used_after(from, copy, Use::Read)
                && self.is_used_after(to, copy, Use::Write))
    }

    /// Turns `old` into `new`, which makes the copy between them idle.
    fn unite(&mut self, copy: usize, old: BufferId, new: BufferId) {
        let mut events = self.events.remove(&old).unwrap_or_default();
        let mut total = self.uses.remove(&old).unwrap_or(0);
        let mut earlier = self.events.remove(&new).unwrap_or_default();
        if old != new {
            let mut positions: Vec<_> = events.iter().map(|event| event.0).collect();
            positions.dedup();
            positions.into_iter().for_each(|position| self.steps[position].rename(old, new));
            // Only the overlap is sorted again, so a long chain of updates takes linear time.
            let overlap = earlier.partition_point(|event| event.0 < events[0].0);
            events.extend(earlier.drain(overlap..));
            total += self.uses[&new];
        }
        events.retain(|event| event.0 != copy);
        events.sort_by_key(|event| event.0);
        earlier.extend(events);
        self.events.insert(new, earlier);
        self.uses.insert(new, total - 2);
    }
}

/// Whether the step reads `read` only at the element of `written` that it then stores.
fn is_in_place(step: &Step, written: BufferId, read: BufferId) -> bool {
    let Step::Nest(nest) = step else { return false };
    let mut outputs =
        nest.outputs.iter().filter(|output| [written, read].contains(&output.to.buffer));
    let (Some(output), None) = (outputs.next(), outputs.next()) else { return false };
    output.mode == Mode::Store
        && nest.lookups().iter().all(|from| from.buffer != read)
        && nest.loads().all(|from| from.buffer != read || from.at == output.to.at)
}
