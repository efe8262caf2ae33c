//! Generates kernel IR from planned steps.
//!
//! Control flow and small nests become straight native code. Tiles and library calls are jobs
//! that this code asks the host to run, so a loop is native whatever it contains.

mod ahead;
mod body;
mod loops;
mod memory;
mod point;
mod polling;
mod product;
mod register_tile;
mod schedule;
mod vectorize;
mod weave;

use rustc_hash::FxHashMap;
use tensure_ir::DType;

use crate::arena::padded;
use crate::buffer::{BufferId, Buffers, Home};
use crate::index::Index;
use crate::kernel::{
    Address, Builder, Expr, Function, IndexOp, Lane, Span, Stmt, Structure, Target, Ty, Var,
};
use crate::nest::Access;
use crate::plan::{Job, Kernel};
use crate::scalar;
use crate::step::{Control, Step, Tiles, Variant};
use ahead::Errand;
use memory::Timing;
use point::{Coordinate, Point};
pub use schedule::is_written_out;

/// The functions and jobs of a plan, as they accumulate.
#[derive(Default)]
pub struct Emitted {
    pub functions: Vec<Function>,
    pub jobs: Vec<Job>,
    /// The scratch that the functions which run the steps need.
    pub scratch_bytes: usize,
}

impl Emitted {
    /// Adds a function that runs `steps`, and gives its position.
    pub fn steps(&mut self, steps: &[Step], buffers: &mut Buffers, target: Target) -> usize {
        let mut emitter = Emitter::new(self, buffers, target, 0);
        emitter.block(steps);
        let (function, scratch_bytes) = emitter.finish();
        self.scratch_bytes = self.scratch_bytes.max(scratch_bytes);
        function
    }
}

/// One function under construction.
struct Emitter<'a> {
    b: Builder,
    emitted: &'a mut Emitted,
    buffers: &'a mut Buffers,
    target: Target,
    /// The current value of each element of the buffers that live in registers.
    registers: FxHashMap<(BufferId, i64), Var>,
    /// The counters of the loops around.
    counters: FxHashMap<BufferId, Var>,
    /// What the nest in hand fetches for others.
    errands: Vec<Errand>,
    /// The bytes of scratch that are in use, and the most that have been.
    scratch: usize,
    scratch_peak: usize,
}

impl<'a> Emitter<'a> {
    fn new(
        emitted: &'a mut Emitted,
        buffers: &'a mut Buffers,
        target: Target,
        scratch: usize,
    ) -> Self {
        let (registers, counters) = Default::default();
        Self {
            b: Builder::new(target, 4),
            emitted,
            buffers,
            target,
            registers,
            counters,
            errands: vec![],
            scratch,
            scratch_peak: scratch,
        }
    }

    fn finish(self) -> (usize, usize) {
        self.emitted.functions.push(self.b.finish());
        (self.emitted.functions.len() - 1, self.scratch_peak)
    }

    /// A buffer that lasts until `self.scratch` is set back.
    fn scratch(&mut self, dtype: DType, len: i64) -> BufferId {
        let buffer = self.buffers.add(dtype, len, Home::Scratch(self.scratch));
        self.scratch += padded(self.buffers[buffer].bytes());
        self.scratch_peak = self.scratch_peak.max(self.scratch);
        buffer
    }

    fn block(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Nest(nest) => self.nest(nest, &Point::default()),
                Step::Tiles(tiles) => self.tiles(tiles),
                Step::Host { call, operands, results } => {
                    let homes =
                        |ids: &[BufferId]| ids.iter().map(|&id| self.buffers[id].home).collect();
                    self.ask(Job::Call {
                        call: call.clone(),
                        operands: homes(operands),
                        results: homes(results),
                    });
                }
                Step::Check { ok, witnesses, failure } => {
                    let ok = self.condition(*ok);
                    self.choose(ok, |emitter, holds| {
                        if !holds {
                            emitter.report(witnesses);
                            emitter.ask(Job::Fail {
                                failure: failure.clone(),
                                witnesses: witnesses.len(),
                            });
                        }
                        vec![]
                    });
                }
                Step::Region { control, state, blocks } => self.region(*control, state, blocks),
                Step::Barrier => {}
                Step::Copy { .. } => unreachable!("copies are elided or made nests"),
            }
        }
    }

    /// Has the host run a job, and leaves the function if that fails.
    fn ask(&mut self, job: Job) {
        let number = self.b.integer(self.emitted.jobs.len() as i64);
        self.emitted.jobs.push(job);
        let status = self.b.call(self.b.param(3), vec![self.b.param(2), number]);
        self.b.push(Stmt::ReturnUnlessZero(status));
    }

    fn scalar(&mut self, buffer: BufferId) -> Var {
        self.isolated(|emitter| {
            emitter.load(&Access { buffer, at: 0.into() }, &Point::default(), Timing::Now)
        })
    }

    fn condition(&mut self, flag: BufferId) -> Var {
        let flag = self.scalar(flag);
        self.b.define(Expr::Any(flag), Ty::Index)
    }

    /// Leaves the witnesses of a failure at the start of the scratch.
    fn report(&mut self, witnesses: &[BufferId]) {
        self.scratch_peak = self.scratch_peak.max(padded(8 * witnesses.len()));
        for (position, &witness) in witnesses.iter().enumerate() {
            let (value, address) =
                (self.scalar(witness), Address::new(self.b.param(1), 8 * position as i32));
            self.b.store(Span { address, bytes: 8, count: 1 }, value);
        }
    }

    fn tiles(&mut self, tiles: &Tiles) {
        let kernel = |Variant { counts, nests }: &Variant| {
            let mut emitter =
                Emitter::new(self.emitted, self.buffers, self.target, tiles.scratch_bytes);
            let total = counts.iter().product();
            let task = Point {
                coordinates: [Coordinate::counted(emitter.b.param(2), (0, total - 1))]
                    .into_iter()
                    .collect(),
                ..Point::default()
            };
            let numbers = Index::axis(0).unflatten(counts, &[total]).into_iter().zip(counts);
            let coordinates = numbers.map(|(number, count)| {
                Coordinate::counted(emitter.value_of(&number, &task), (0, count - 1))
            });
            let origin = Point { coordinates: coordinates.collect(), ..Point::default() };
            emitter.tile(nests, &origin);
            let (function, scratch_bytes) = emitter.finish();
            Kernel { function, tiles: total as usize, scratch_bytes }
        };
        let kernels = tiles.variants.iter().map(kernel).collect();
        self.ask(Job::Tiles(kernels));
    }

    fn region(&mut self, control: Control, state: &[BufferId], blocks: &[Vec<Step>]) {
        let held = state.iter().filter(|&&buffer| self.buffers[buffer].home == Home::Registers);
        let cells: Vec<_> = held
            .flat_map(|&buffer| (0..self.buffers[buffer].len).map(move |element| (buffer, element)))
            .collect();
        let initial = self.held(&cells);
        let run = |emitter: &mut Self, block: &[Step], current: &[Var]| {
            emitter.registers.extend(cells.iter().copied().zip(current.iter().copied()));
            emitter.block(block);
            emitter.held(&cells)
        };
        let last = match control {
            Control::Counted { counter, trips, reverse } => {
                let steps = if reverse { (trips - 1, trips, -1) } else { (0, trips, 1) };
                self.repeat_polling(steps, blocks, &initial, |emitter, position, current| {
                    emitter.counters.insert(counter, position);
                    emitter.isolated(|emitter| {
                        let value =
                            emitter.b.define(Expr::FromIndex(position), Ty::Vector(Lane::I64, 1));
                        emitter.store(
                            &Access { buffer: counter, at: 0.into() },
                            &Point::default(),
                            value,
                        );
                    });
                    run(emitter, &blocks[0], current)
                })
            }
            Control::While { flag } => {
                self.repeat_while_polling(blocks, &initial, |emitter, is_body, current| {
                    let next = run(emitter, &blocks[usize::from(is_body)], current);
                    if is_body { next } else { vec![emitter.condition(flag)] }
                })
            }
            Control::Switch { index } => {
                let count = blocks.len() as i64;
                let index = self
                    .isolated(|emitter| emitter.lookup(index, &0.into(), count, &Point::default()));
                self.branch(index, 0, blocks, &|emitter, block| run(emitter, block, &initial))
            }
        };
        self.registers.extend(cells.into_iter().zip(last));
    }

    /// The values of these elements; zero for those that are yet to be written.
    fn held(&mut self, cells: &[(BufferId, i64)]) -> Vec<Var> {
        let value = |cell: &(BufferId, i64)| {
            let lane = scalar::lane(self.buffers[cell.0].dtype);
            self.registers.get(cell).copied().unwrap_or_else(|| self.b.bits(lane, 0))
        };
        cells.iter().map(value).collect()
    }

    /// Runs the block that `index` picks, by bisection; `blocks` are those from `first` on.
    fn branch(
        &mut self,
        index: Var,
        first: usize,
        blocks: &[Vec<Step>],
        run: &dyn Fn(&mut Self, &[Step]) -> Vec<Var>,
    ) -> Vec<Var> {
        if let [only] = blocks {
            return run(self, only);
        }
        let (lower, upper) = blocks.split_at(blocks.len() / 2);
        let beyond = self.b.index_by(IndexOp::Sub, index, (first + lower.len()) as i64 - 1);
        let beyond = self.b.index_by(IndexOp::Max, beyond, 0);
        self.choose(beyond, |emitter, is_upper| match is_upper {
            true => emitter.branch(index, first + lower.len(), upper, run),
            false => emitter.branch(index, first, lower, run),
        })
    }
}

impl Structure for Emitter<'_> {
    fn builder(&mut self) -> &mut Builder {
        &mut self.b
    }
}
