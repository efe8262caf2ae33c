//! Buffer planning: temporaries whose lifetimes do not meet share memory.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use rustc_hash::FxHashMap;

use crate::buffer::{BufferId, Buffers, Home};
use crate::step::{Control, Step, count_uses};

/// The first and the last moment at which a buffer holds something that is needed.
#[derive(Clone, Copy, Debug)]
pub struct Lifetime {
    pub buffer: BufferId,
    pub first: usize,
    pub last: usize,
}

/// The space that `bytes` take: whole cache lines, so that every buffer starts on one.
pub fn padded(bytes: usize) -> usize {
    bytes.next_multiple_of(64)
}

/// The lifetimes of the unplaced buffers of `block`. One that a loop shares with the steps
/// around it lives for the whole loop.
pub fn lifetimes(block: &[Step], buffers: &Buffers) -> Vec<Lifetime> {
    let mut timeline = Timeline::default();
    block.iter().for_each(|step| timeline.add(step));
    // Inner loops come first, so that a lifetime grows outward.
    for (start, end, touched) in timeline.loops {
        for buffer in touched {
            let span = timeline.spans.entry(buffer).or_default();
            if span.0 < start || span.1 > end {
                *span = (span.0.min(start), span.1.max(end));
            }
        }
    }
    let unplaced = timeline.spans.into_iter().filter(|(buffer, _)| buffers.is_temporary(*buffer));
    unplaced.map(|(buffer, (first, last))| Lifetime { buffer, first, last }).collect()
}

/// The unplaced buffers that the prologue leaves for the calls, all alive at once.
pub fn handed_over(prologue: &[Step], call: &[Step], buffers: &Buffers) -> Vec<Lifetime> {
    let needed = count_uses(call);
    let shared = count_uses(prologue)
        .into_keys()
        .filter(|buffer| needed.contains_key(buffer) && buffers.is_temporary(*buffer));
    shared.map(|buffer| Lifetime { buffer, first: 0, last: 0 }).collect()
}

#[derive(Default)]
struct Timeline {
    now: usize,
    spans: FxHashMap<BufferId, (usize, usize)>,
    loops: Vec<(usize, usize, Vec<BufferId>)>,
}

impl Timeline {
    fn add(&mut self, step: &Step) {
        self.touch(step);
        let Step::Region { control, blocks, .. } = step else { return };
        let start = self.now;
        blocks.iter().flatten().for_each(|inner| self.add(inner));
        if !matches!(control, Control::Switch { .. }) {
            self.loops.push((start, self.now - 1, step.effects().touched().collect()));
        }
        self.touch(step);
    }

    fn touch(&mut self, step: &Step) {
        let now = self.now;
        step.for_each_own_use(&mut |buffer, _| {
            self.spans.entry(buffer).or_insert((now, now)).1 = now
        });
        self.now += 1;
    }
}

/// Gives each buffer the lowest offset that is free for its lifetime, and returns the total size.
pub fn place(
    mut lifetimes: Vec<Lifetime>,
    buffers: &mut Buffers,
    home: fn(usize) -> Home,
) -> usize {
    lifetimes.sort_by_key(|lifetime| (lifetime.first, Reverse(lifetime.last), lifetime.buffer));
    // The gaps, from start to end; the last is endless.
    let mut gaps = BTreeMap::from([(0, usize::MAX)]);
    let (mut living, mut placed, mut total) = (BinaryHeap::new(), vec![], 0);
    for lifetime in lifetimes {
        while let Some(&Reverse((last, mut start, mut end))) = living.peek()
            && last < lifetime.first
        {
            living.pop();
            end = gaps.remove(&end).unwrap_or(end);
            start = gaps
                .range(..start)
                .next_back()
                .filter(|gap| *gap.1 == start)
                .map_or(start, |gap| *gap.0);
            gaps.insert(start, end);
        }
        let size = padded(buffers[lifetime.buffer].bytes().max(1));
        let (&start, &end) = gaps
            .iter()
            .find(|(start, end)| *end - *start >= size)
            .expect("the last gap is endless");
        gaps.remove(&start);
        if start + size < end {
            gaps.insert(start + size, end);
        }
        living.push(Reverse((lifetime.last, start, start + size)));
        buffers[lifetime.buffer].home = home(start);
        placed.push((lifetime, start..start + size));
        total = total.max(start + size);
    }
    assert!(!overlaps(&placed), "two live buffers were planned into the same memory");
    total
}

/// Whether any two buffers meet in both time and space. It shares no reasoning with [`place`].
fn overlaps(placed: &[(Lifetime, std::ops::Range<usize>)]) -> bool {
    let mut moments: Vec<_> = placed
        .iter()
        .flat_map(|(life, bytes)| [(life.first, false, bytes), (life.last, true, bytes)])
        .collect();
    moments.sort_by_key(|&(time, leaves, _)| (time, leaves));
    let mut taken = BTreeMap::new();
    moments.into_iter().any(|(_, leaves, bytes)| {
        if leaves {
            return taken.remove(&bytes.start).is_none();
        }
        let meets = taken.range(..bytes.end).next_back().is_some_and(|(_, &end)| end > bytes.start);
        taken.insert(bytes.start, bytes.end);
        meets
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use tensure_ir::DType;

    #[test]
    fn memory_is_reused_only_after_a_lifetime_ends() {
        let mut buffers = Buffers::default();
        let chain = (0..10).map(|first| Lifetime {
            buffer: buffers.temporary(DType::F32, 256),
            first,
            last: first + 1,
        });
        assert_eq!(place(chain.collect(), &mut buffers, Home::Arena), 2 * 1024);
    }

    #[test]
    fn the_check_finds_an_overlap() {
        let buffer = Buffers::default().temporary(DType::F32, 1);
        let at = |first, last, bytes| (Lifetime { buffer, first, last }, bytes);
        assert!(overlaps(&[at(0, 2, 0..128), at(2, 3, 64..192)]));
        assert!(!overlaps(&[at(0, 1, 0..128), at(2, 3, 64..192)]));
    }
}
