//! A description of a program's kernels, for people. It is made on demand, and nothing runs it.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use tensure_ir::Program;

use crate::buffer::{BufferId, Buffers, Home};
use crate::nest::{Mode, Nest, Term};
use crate::step::{Control, HostCall, Step, Use};

/// The work of a program, in the order in which it runs.
#[derive(Clone, Debug)]
pub struct Outline {
    /// Work on constants, which runs once.
    pub prologue: Vec<Stage>,
    pub call: Vec<Stage>,
    /// As in [`Plan::kernels`](crate::Plan::kernels).
    pub kernels: usize,
}

/// A kernel, a library routine, or the head of a block of deeper stages.
#[derive(Clone, Debug, Default)]
pub struct Stage {
    /// How many loops and branches lie around it.
    pub depth: usize,
    pub title: String,
    /// How many tiles the threads share out, if the work is cut.
    pub tiles: Option<i64>,
    /// What runs in each tile.
    pub loops: Vec<Loop>,
    pub reads: Vec<Memory>,
    pub writes: Vec<Memory>,
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub extents: Vec<i64>,
    /// The ops at each point, each named once.
    pub ops: Vec<String>,
}

/// A buffer that outlives a tile.
#[derive(Clone, Debug)]
pub struct Memory {
    pub name: String,
    pub bytes: usize,
    pub home: Home,
}

pub(crate) struct Describer<'a> {
    program: &'a Program,
    buffers: &'a Buffers,
    /// The temporaries, numbered as they appear.
    numbers: FxHashMap<BufferId, usize>,
}

impl<'a> Describer<'a> {
    pub fn new(program: &'a Program, buffers: &'a Buffers) -> Self {
        Self { program, buffers, numbers: FxHashMap::default() }
    }

    pub fn block(&mut self, steps: &[Step], depth: usize) -> Vec<Stage> {
        let is_scalar = |step: &Step| match step {
            Step::Nest(nest) => nest.volume() == 1,
            Step::Copy { from, .. } => self.buffers[*from].len == 1,
            _ => matches!(step, Step::Check { .. }),
        };
        let runs: Vec<_> = steps.chunk_by(|a, b| is_scalar(a) && is_scalar(b)).collect();
        let runs: Vec<_> = runs.into_iter().map(|run| (run, is_scalar(&run[0]))).collect();
        let mut stages = vec![];
        for (run, is_scalar) in runs {
            let (title, tiles, loops) = match &run[0] {
                _ if is_scalar => ("scalars".into(), None, vec![scalar_loop(run)]),
                Step::Nest(nest) => (kind(nest).into(), None, vec![Loop::of(nest, 0)]),
                Step::Tiles(tiles) => {
                    let count = tiles.variants.iter().map(|v| v.counts.iter().product::<i64>());
                    let count = Some(count.sum());
                    // The other variants are the same nests on the edges.
                    let Some(first) = tiles.variants.first() else { continue };
                    let loops = first.nests.iter().map(|nest| Loop::of(nest, first.counts.len()));
                    (distinct(first.nests.iter().map(kind)).join(" + "), count, loops.collect())
                }
                Step::Copy { .. } => ("copy".into(), None, vec![]),
                Step::Host { call: HostCall::Routine { op, .. }, .. } => {
                    (format!("{} routine", op.name()), None, vec![])
                }
                Step::Host { call: HostCall::Bind { .. }, .. } => {
                    ("region compiled for a run-time size".into(), None, vec![])
                }
                Step::Region { control, blocks, .. } => {
                    for (position, block) in blocks.iter().enumerate() {
                        let title = heading(control, position);
                        stages.push(Stage { depth, title, ..Stage::default() });
                        stages.extend(self.block(block, depth + 1));
                    }
                    continue;
                }
                Step::Check { .. } | Step::Barrier => continue,
            };
            let [reads, writes] = self.traffic(run);
            stages.push(Stage { depth, title, tiles, loops, reads, writes });
        }
        stages
    }

    /// What the steps read before they write it, and what they write.
    fn traffic(&mut self, steps: &[Step]) -> [Vec<Memory>; 2] {
        let (mut reads, mut writes) = (BTreeSet::new(), BTreeSet::new());
        for step in steps {
            step.for_each_own_use(&mut |buffer, kind| {
                if kind == Use::Write {
                    writes.insert(buffer);
                } else if !writes.contains(&buffer) {
                    reads.insert(buffer);
                }
            });
        }
        [reads, writes].map(|ids| ids.into_iter().filter_map(|id| self.memory(id)).collect())
    }

    fn memory(&mut self, id: BufferId) -> Option<Memory> {
        let (bytes, home) = (self.buffers[id].bytes(), self.buffers[id].home);
        let name = match home {
            Home::Input(position) => self.program.params()[position].name.to_string(),
            Home::Output(position) => format!("result {position}"),
            Home::Literal(position) => format!("constant {position}"),
            Home::Scratch(_) => return None,
            Home::Unplaced | Home::Persistent(_) | Home::Arena(_) | Home::Registers => {
                let next = self.numbers.len();
                format!("temporary {}", self.numbers.entry(id).or_insert(next))
            }
        };
        Some(Memory { name, bytes, home })
    }
}

impl Loop {
    /// The first `tile_axes` axes of the nest number its tiles.
    fn of(nest: &Nest, tile_axes: usize) -> Self {
        Self { extents: nest.extents[tile_axes..].to_vec(), ops: distinct(ops(nest)) }
    }
}

fn scalar_loop(steps: &[Step]) -> Loop {
    let ops = steps.iter().flat_map(|step| match step {
        Step::Nest(nest) => ops(nest),
        Step::Check { .. } => vec!["check".into()],
        _ => vec![],
    });
    Loop { extents: vec![], ops: distinct(ops) }
}

fn ops(nest: &Nest) -> Vec<String> {
    let terms = nest.terms().filter_map(|(_, term)| match term {
        Term::Apply(op, _) => Some(op.name().into()),
        Term::Fma { .. } => Some("fma".into()),
        Term::Constant(_) | Term::Position(_) | Term::Within(..) | Term::Load(_) => None,
    });
    let outputs = nest.outputs.iter().filter_map(|output| match output.mode {
        Mode::Store => None,
        Mode::Fold(_) if output.factor.is_some() => Some("sum of products".into()),
        Mode::Fold(monoid) => Some(format!("reduce {monoid}")),
        Mode::Running(monoid, _) => Some(format!("running {monoid}")),
        Mode::Update(_) => Some("scatter".into()),
    });
    terms.chain(outputs).collect()
}

fn kind(nest: &Nest) -> &'static str {
    let any = |test: fn(Mode) -> bool| nest.outputs.iter().any(|output| test(output.mode));
    if nest.is_product {
        "matrix product"
    } else if any(|mode| matches!(mode, Mode::Fold(_))) {
        "reduction"
    } else if nest.is_ordered() {
        "ordered loop"
    } else {
        "map"
    }
}

fn heading(control: &Control, block: usize) -> String {
    match control {
        Control::Counted { trips, .. } => format!("repeat {trips} times"),
        Control::While { .. } => if block == 0 { "while" } else { "do" }.into(),
        Control::Switch { .. } => format!("in branch {block}"),
    }
}

fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    items.into_iter().fold(vec![], |mut kept, item| {
        if !kept.contains(&item) {
            kept.push(item);
        }
        kept
    })
}
