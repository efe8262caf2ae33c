//! The steps of a plan, and what each reads and writes.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use tensure_ir::{Code, Location, Op, Program, Symbol, Type};

use crate::buffer::BufferId;
use crate::nest::{Access, Mode, Nest};

#[derive(Clone, Debug)]
pub enum Step {
    Nest(Nest),
    /// Copies a whole buffer, unless the two can be made one.
    Copy {
        from: BufferId,
        to: BufferId,
    },
    Tiles(Tiles),
    Host {
        call: HostCall,
        operands: Vec<BufferId>,
        results: Vec<BufferId>,
    },
    Check {
        ok: BufferId,
        witnesses: Vec<BufferId>,
        failure: Failure,
    },
    /// `state` holds the buffers that enter the region with a value and that it may change.
    Region {
        control: Control,
        state: Vec<BufferId>,
        blocks: Vec<Vec<Step>>,
    },
    /// Nothing moves across it.
    Barrier,
}

/// How a region runs its blocks.
#[derive(Clone, Copy, Debug)]
pub enum Control {
    /// The one block, `trips` times, with the trip's position in `counter`.
    Counted { counter: BufferId, trips: i64, reverse: bool },
    /// The first block, which sets `flag`, and then the second, for as long as the flag is true.
    While { flag: BufferId },
    /// The block that `index` picks. Each block sets the whole state, or leaves it as it was.
    Switch { index: BufferId },
}

/// Nests that run tile by tile, the tiles in any order and on any thread.
#[derive(Clone, Debug)]
pub struct Tiles {
    pub variants: Vec<Variant>,
    /// The size of the buffers that live within one tile.
    pub scratch_bytes: usize,
}

/// A box of tiles that share their code. The leading axes of each nest number the tiles.
#[derive(Clone, Debug)]
pub struct Variant {
    pub counts: Vec<i64>,
    pub nests: Vec<Nest>,
}

/// Work that generated code hands to the runtime.
#[derive(Clone, Debug)]
pub enum HostCall {
    /// A sort, factorization or Hartley transform of operands of these types. A sort need only
    /// fill these `places` of each row.
    Routine { op: Op, types: Vec<Type>, places: Option<Range<usize>> },
    /// A region whose sizes depend on its first operand.
    Bind { symbol: Symbol, body: Program },
}

/// What a failed check reports.
#[derive(Clone, Debug)]
pub struct Failure {
    pub code: Code,
    pub message: String,
    pub location: Option<Location>,
}

/// The buffers that something reads and writes.
#[derive(Clone, Debug, Default)]
pub struct Effects {
    pub reads: FxHashSet<BufferId>,
    pub writes: FxHashSet<BufferId>,
    /// It may stop the program, so it keeps its place among others that may.
    pub can_fail: bool,
    pub is_barrier: bool,
}

impl Effects {
    pub fn extend(&mut self, other: &Effects) {
        self.reads.extend(&other.reads);
        self.writes.extend(&other.writes);
        self.can_fail |= other.can_fail;
        self.is_barrier |= other.is_barrier;
    }

    pub fn touches(&self, buffer: BufferId) -> bool {
        self.reads.contains(&buffer) || self.writes.contains(&buffer)
    }

    pub fn touched(&self) -> impl Iterator<Item = BufferId> {
        self.reads.union(&self.writes).copied()
    }

    /// Whether the two must keep their order.
    pub fn conflicts(&self, other: &Effects) -> bool {
        self.is_barrier
            || other.is_barrier
            || self.can_fail && other.can_fail
            || !self.writes.is_disjoint(&other.reads)
            || !self.writes.is_disjoint(&other.writes)
            || !self.reads.is_disjoint(&other.writes)
    }
}

/// One use of a buffer.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Read,
    Write,
}

impl Nest {
    pub fn for_each_use(&self, visit: &mut dyn FnMut(BufferId, Use)) {
        self.lookups().iter().chain(self.loads()).for_each(|from| visit(from.buffer, Use::Read));
        for output in &self.outputs {
            if matches!(output.mode, Mode::Update(_)) {
                visit(output.to.buffer, Use::Read);
            }
            visit(output.to.buffer, Use::Write);
        }
    }
}

impl Step {
    /// Visits the uses of the step itself, and not those of its blocks.
    pub fn for_each_own_use(&self, visit: &mut dyn FnMut(BufferId, Use)) {
        let mut all = |buffers: &[BufferId], kind| buffers.iter().for_each(|&id| visit(id, kind));
        match self {
            Step::Nest(nest) => nest.for_each_use(visit),
            Step::Tiles(tiles) => {
                tiles
                    .variants
                    .iter()
                    .flat_map(|v| &v.nests)
                    .for_each(|nest| nest.for_each_use(visit));
            }
            Step::Copy { from, to } => {
                all(&[*from], Use::Read);
                all(&[*to], Use::Write);
            }
            Step::Host { operands, results, .. } => {
                all(operands, Use::Read);
                all(results, Use::Write);
            }
            Step::Check { ok, witnesses, .. } => {
                all(&[*ok], Use::Read);
                all(witnesses, Use::Read);
            }
            Step::Region { control, state, .. } => {
                all(state, Use::Read);
                all(state, Use::Write);
                match *control {
                    Control::Counted { counter, .. } => all(&[counter], Use::Write),
                    Control::While { flag: read } | Control::Switch { index: read } => {
                        all(&[read], Use::Read)
                    }
                }
            }
            Step::Barrier => {}
        }
    }

    pub fn blocks(&self) -> &[Vec<Step>] {
        if let Step::Region { blocks, .. } = self { blocks } else { &[] }
    }

    pub fn blocks_mut(&mut self) -> &mut [Vec<Step>] {
        if let Step::Region { blocks, .. } = self { blocks } else { &mut [] }
    }

    /// Visits the step and every step inside it.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Step)) {
        visit(self);
        self.blocks().iter().flatten().for_each(|step| step.walk(visit));
    }

    pub fn for_each_use(&self, visit: &mut dyn FnMut(BufferId, Use)) {
        self.walk(&mut |step| step.for_each_own_use(visit));
    }

    pub fn effects(&self) -> Effects {
        let mut effects =
            Effects { is_barrier: matches!(self, Step::Barrier), ..Effects::default() };
        self.walk(&mut |step| {
            // A loop that need not end is no more free to pass a check than another check is.
            effects.can_fail |= matches!(
                step,
                Step::Check { .. }
                    | Step::Host { call: HostCall::Bind { .. }, .. }
                    | Step::Region { control: Control::While { .. }, .. }
            );
        });
        self.for_each_use(&mut |buffer, kind| {
            if kind == Use::Read { &mut effects.reads } else { &mut effects.writes }.insert(buffer);
        });
        effects
    }

    /// Makes every use of `old` a use of `new`.
    pub fn rename(&mut self, old: BufferId, new: BufferId) {
        let renamed = |id: BufferId| if id == old { new } else { id };
        let rename = |id: &mut BufferId| *id = renamed(*id);
        let rename_nest = |nest: &mut Nest| {
            if nest.accesses().iter().any(|access| access.buffer == old) {
                *nest = nest.relocate(|access| Access { buffer: renamed(access.buffer), ..access });
            }
        };
        match self {
            Step::Nest(nest) => rename_nest(nest),
            Step::Tiles(tiles) => {
                tiles.variants.iter_mut().flat_map(|v| &mut v.nests).for_each(rename_nest)
            }
            Step::Copy { from, to } => [from, to].into_iter().for_each(rename),
            Step::Host { operands, results, .. } => {
                operands.iter_mut().chain(results).for_each(rename)
            }
            Step::Check { ok, witnesses, .. } => witnesses.iter_mut().chain([ok]).for_each(rename),
            Step::Region { control, state, blocks } => {
                let (Control::Counted { counter: own, .. }
                | Control::While { flag: own }
                | Control::Switch { index: own }) = control;
                state.iter_mut().chain([own]).for_each(rename);
                blocks.iter_mut().flatten().for_each(|step| step.rename(old, new));
            }
            Step::Barrier => {}
        }
    }
}

/// How often each buffer is used in all of `steps`.
pub fn count_uses<'a>(steps: impl IntoIterator<Item = &'a Step>) -> FxHashMap<BufferId, usize> {
    let mut uses = FxHashMap::default();
    steps
        .into_iter()
        .for_each(|step| step.for_each_use(&mut |buffer, _| *uses.entry(buffer).or_default() += 1));
    uses
}
