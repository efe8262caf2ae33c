//! Makes long loops stoppable. The host polls for an interrupt after each job, so a loop that would
//! go on for long without one is cut into stretches, with an empty job after each.
//!
//! A stretch is a loop of its own, free of calls, so its values stay in their registers.

use super::Emitter;
use crate::kernel::{IndexOp, Structure, Var};
use crate::plan::Job;
use crate::step::{Control, Step};

/// Roughly the instructions in a stretch: microseconds, where a poll takes nanoseconds.
const STRETCH: i64 = 1 << 16;
/// A counted loop of fewer instructions ends within tens of milliseconds, and is left whole.
const BRIEF: i64 = 1 << 26;
/// The fewest trips in a stretch of a `while`, which keeps the cost of its one more test small.
const FEWEST_TRIPS: i64 = 64;
/// What a step counts as that may take any time, and polls by itself if it takes long.
const UNKNOWN: i64 = 1 << 10;

/// Roughly the instructions that the steps take.
fn work<'s>(steps: impl IntoIterator<Item = &'s Step>) -> i64 {
    let each = steps.into_iter().map(|step| match step {
        Step::Nest(nest) => nest.volume().saturating_mul(nest.cost()),
        Step::Tiles(_) | Step::Host { .. } => UNKNOWN,
        Step::Check { .. } | Step::Copy { .. } | Step::Barrier => 1,
        Step::Region { control, blocks, .. } => match control {
            Control::Counted { trips, .. } => work(&blocks[0]).saturating_mul(*trips),
            Control::While { .. } => work(blocks.iter().flatten()).saturating_add(UNKNOWN),
            Control::Switch { .. } => blocks.iter().map(work).max().unwrap_or(0),
        },
    });
    each.fold(1, i64::saturating_add)
}

/// How many trips make a stretch, unless each trip gives the host a job anyway.
fn stretch(blocks: &[Vec<Step>]) -> Option<i64> {
    let steps = blocks.iter().flatten();
    let has_job = steps.clone().any(|step| matches!(step, Step::Tiles(_) | Step::Host { .. }));
    (!has_job).then(|| (STRETCH / work(steps)).max(1))
}

impl Emitter<'_> {
    fn poll(&mut self) {
        self.ask(Job::Tiles(vec![]));
    }

    /// [`Structure::repeat`], for a `body` that emits `blocks`. It may be asked to do so twice.
    pub(super) fn repeat_polling(
        &mut self,
        (start, trips, step): (i64, i64, i64),
        blocks: &[Vec<Step>],
        initial: &[Var],
        body: impl Fn(&mut Self, Var, &[Var]) -> Vec<Var>,
    ) -> Vec<Var> {
        let is_long = work(&blocks[0]).saturating_mul(trips) >= BRIEF;
        let Some(length) = stretch(blocks).filter(|_| is_long) else {
            return self.repeat((start, trips, step), initial, body);
        };
        let (stretches, rest) = (trips / length, trips % length);
        let last =
            self.repeat((start, stretches, step * length), initial, |this, first, current| {
                let next = this.repeat((0, length, step), current, |this, offset, current| {
                    let position = this.b.index(IndexOp::Add, first, offset);
                    body(this, position, current)
                });
                this.poll();
                next
            });
        self.repeat((start + (trips - rest) * step, rest, step), &last, body)
    }

    /// [`Structure::repeat_while`], for a `part` that emits `blocks`, and whose test gives 0 or 1.
    /// The test has no effect, and runs once more for each stretch.
    pub(super) fn repeat_while_polling(
        &mut self,
        blocks: &[Vec<Step>],
        initial: &[Var],
        part: impl Fn(&mut Self, bool, &[Var]) -> Vec<Var>,
    ) -> Vec<Var> {
        let Some(length) = stretch(blocks) else { return self.repeat_while(initial, part) };
        // Both loops carry one more value: whether to go on, and the trips left in the stretch.
        let [no, yes, length] = [0, 1, length.max(FEWEST_TRIPS)].map(|value| self.b.integer(value));
        let and = |values: &[Var], more: Var| [values, &[more]].concat();
        let own = initial.len();
        let mut last = self.repeat_while(&and(initial, yes), |this, is_body, current| {
            if !is_body {
                return vec![current[own]];
            }
            let next =
                this.repeat_while(&and(&current[..own], length), |this, is_body, current| {
                    let (given, left) = (part(this, is_body, &current[..own]), current[own]);
                    match is_body {
                        true => and(&given, this.b.index_by(IndexOp::Sub, left, 1)),
                        false => vec![this.b.index(IndexOp::Mul, given[0], left)],
                    }
                });
            let goes_on = this.choose(next[own], |this, has_ended| {
                if !has_ended {
                    this.poll();
                }
                vec![if has_ended { no } else { yes }]
            });
            and(&next[..own], goes_on[0])
        });
        last.truncate(own);
        last
    }
}
