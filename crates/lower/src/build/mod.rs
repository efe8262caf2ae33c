//! Turns a program into steps: one nest for each stored value, with all else inlined into it.
//!
//! Each step goes into the outermost block that its operands allow. So work on constants lands
//! in the prologue, and work that ignores a loop's state lands before the loop.

mod product;
mod reach;
mod region;
mod storing;
mod terms;

use std::ops::Range;

use rustc_hash::FxHashMap;
use tensure_ir::op::{Layout, Monoid, Source};
use tensure_ir::{DType, Dim, Literal, Node, Op, Program, Result, Type, Value};

use crate::Options;
use crate::buffer::{BufferId, Buffers, Home};
use crate::index::Index;
use crate::nest::{Access, Mode, Nest, Output};
use crate::prepare::prepare;
use crate::step::{Failure, HostCall, Step};
use storing::Verdict;
use terms::Terms;

/// The depth of a block: 0 is the prologue, 1 the call, and each region adds one.
type Level = usize;

/// The steps of a whole program.
pub struct Built {
    pub buffers: Buffers,
    pub literals: Vec<Literal>,
    /// The prologue, then the call. While building, also the regions that are open.
    pub blocks: Vec<Vec<Step>>,
    options: Options,
}

/// Where a value lies: densely, from `start` on.
#[derive(Clone)]
struct Place {
    buffer: BufferId,
    start: Index,
}

impl From<BufferId> for Place {
    fn from(buffer: BufferId) -> Self {
        Self { buffer, start: 0.into() }
    }
}

/// Where a result must go.
enum Sink {
    /// A buffer that may also be a parameter, so it is written only after all else.
    Whole(BufferId),
    /// A part of a buffer that nothing reads meanwhile.
    Part(Place),
}

pub fn build(program: &Program, options: Options) -> Result<Built> {
    let mut built = Built {
        buffers: Buffers::default(),
        literals: vec![],
        blocks: vec![vec![], vec![]],
        options,
    };
    let mut doors = |types: Vec<Type>, home: fn(usize) -> Home| -> Vec<BufferId> {
        types
            .iter()
            .enumerate()
            .map(|(position, ty)| built.buffers.add(ty.dtype, volume(ty), home(position)))
            .collect()
    };
    let params = doors(program.param_types(), Home::Input)
        .into_iter()
        .map(|input| (input.into(), 1))
        .collect();
    let sinks = doors(program.result_types(), Home::Output).into_iter().map(Sink::Whole).collect();
    built.program(program, params, sinks)?;
    Ok(built)
}

fn size(dim: &Dim) -> i64 {
    dim.as_constant().expect("only concrete programs are lowered")
}

fn volume(ty: &Type) -> i64 {
    size(&ty.volume())
}

impl Built {
    fn here(&self) -> Level {
        self.blocks.len() - 1
    }

    fn temporary(&mut self, ty: &Type) -> BufferId {
        self.buffers.temporary(ty.dtype, volume(ty))
    }

    fn copy(&mut self, level: Level, from: BufferId, to: BufferId) {
        if from != to && self.buffers[to].len > 0 {
            self.blocks[level].push(Step::Copy { from, to });
        }
    }

    /// Adds the steps of `program` to the innermost open block.
    fn program(
        &mut self,
        program: &Program,
        params: Vec<(Place, Level)>,
        sinks: Vec<Sink>,
    ) -> Result<()> {
        let here = self.here();
        let varying: Vec<_> = params.iter().map(|param| param.1 == here).collect();
        let program = &prepare(program, &varying, self.options.target)?;
        let (places, levels): (Vec<_>, Vec<_>) =
            params.into_iter().map(|(place, level)| (Some(place), level)).unzip();
        let verdicts = storing::decide(program, &levels, here, self.options.fuse);
        let mut scope =
            Scope { built: self, program, places, verdicts, sorts: reach::of_sorts(program) };
        scope.places.resize(program.value_count(), None);

        let overwritten: Vec<_> = sinks
            .iter()
            .filter_map(|sink| if let Sink::Whole(to) = sink { Some(*to) } else { None })
            .collect();
        let mut waiting: Vec<_> =
            program.results().iter().map(|&result| scope.unshaped(result)).zip(sinks).collect();
        waiting.sort_by_key(|(result, _)| std::cmp::Reverse(*result));
        let mut copies = vec![];
        for node in program.nodes() {
            scope.node(node)?;
            while let Some((result, sink)) =
                waiting.pop_if(|(result, _)| node.results().any(|v| v == *result))
            {
                match (sink, scope.whole_buffer(result)) {
                    (Sink::Part(place), _) => scope.fill(here, result, place),
                    (Sink::Whole(to), Some(from)) if from == to || !overwritten.contains(&from) => {
                        copies.push((from, to))
                    }
                    (Sink::Whole(to), _) => {
                        let from = scope.built.temporary(program.ty(result));
                        scope.fill(here, result, from.into());
                        copies.push((from, to));
                    }
                }
            }
        }
        copies.into_iter().for_each(|(from, to)| self.copy(here, from, to));
        Ok(())
    }
}

/// One program that is being turned into steps.
struct Scope<'p> {
    built: &'p mut Built,
    program: &'p Program,
    places: Vec<Option<Place>>,
    verdicts: Vec<Verdict>,
    /// The places that each sort must fill.
    sorts: FxHashMap<Value, Range<usize>>,
}

impl Scope<'_> {
    fn options(&self) -> Options {
        self.built.options
    }

    fn dtype(&self, value: Value) -> DType {
        self.program.ty(value).dtype
    }

    fn shape(&self, value: Value) -> Vec<i64> {
        self.program.ty(value).shape.iter().map(size).collect()
    }

    fn level(&self, value: Value) -> Level {
        self.verdicts[value.index()].level
    }

    fn place(&self, value: Value) -> Option<&Place> {
        self.places[value.index()].as_ref()
    }

    /// Whether the value is computed inside its one user.
    fn is_private(&self, value: Value) -> bool {
        let verdict = self.verdicts[value.index()];
        verdict.uses == 1 && !verdict.stored
    }

    /// The value before any reshapes, which has the same elements in the same order.
    fn unshaped(&self, mut value: Value) -> Value {
        while let Node { op: Op::Layout(Layout::Reshape(_)), args, .. } =
            self.program.producer(value)
            && !self.verdicts[value.index()].stored
        {
            value = args[0];
        }
        value
    }

    /// The buffer that holds the value and nothing else, if there is one.
    fn whole_buffer(&self, value: Value) -> Option<BufferId> {
        let place = self.place(self.unshaped(value))?;
        let is_whole = self.built.buffers[place.buffer].len == volume(self.program.ty(value));
        is_whole.then_some(place.buffer)
    }

    /// A buffer that holds the value and nothing else.
    fn buffer(&mut self, value: Value) -> BufferId {
        self.whole_buffer(value).unwrap_or_else(|| {
            let value = self.unshaped(value);
            self.store(value)
        })
    }

    fn store(&mut self, value: Value) -> BufferId {
        let buffer = self.built.temporary(self.program.ty(value));
        self.fill(self.level(value), value, buffer.into());
        self.places[value.index()] = Some(buffer.into());
        buffer
    }

    /// Gives the result of an op a new buffer.
    fn allot(&mut self, value: Value) -> BufferId {
        let buffer = self.built.temporary(self.program.ty(value));
        self.places[value.index()] = Some(buffer.into());
        buffer
    }

    /// Adds a nest over `shape`, whose one output `describe` gives from the points' coordinates.
    fn nest(
        &mut self,
        level: Level,
        shape: &[i64],
        describe: impl FnOnce(&mut Terms, Vec<Index>) -> Output,
    ) {
        if !shape.contains(&0) {
            let (mut terms, at) = Terms::over(self, shape);
            let output = describe(&mut terms, at);
            let mut nest: Nest = terms.nest;
            nest.outputs.push(output);
            self.built.blocks[level].push(Step::Nest(nest));
        }
    }

    /// Adds a nest that stores each element of `value` at the index that `locate` gives.
    fn spread(
        &mut self,
        level: Level,
        value: Value,
        buffer: BufferId,
        locate: impl FnOnce(Vec<Index>) -> Index,
    ) {
        self.nest(level, &self.shape(value), |terms, at| {
            let value = terms.at(value, &at);
            Output { to: Access { buffer, at: locate(at) }, mode: Mode::Store, value, factor: None }
        });
    }

    fn fill(&mut self, level: Level, value: Value, place: Place) {
        let shape = self.shape(value);
        self.spread(level, value, place.buffer, |at| place.start + Index::flatten(at, &shape));
    }

    /// Sets `buffer`, which is about to be changed in place, to `value`.
    fn initialize(&mut self, level: Level, buffer: BufferId, value: Value) {
        match self.whole_buffer(value) {
            Some(from) => self.built.copy(level, from, buffer),
            None => self.fill(level, self.unshaped(value), buffer.into()),
        }
    }

    fn node(&mut self, node: &Node) -> Result<()> {
        match &node.op {
            Op::Source(Source::Param(_)) => {}
            Op::Region(region) => return self.region(region, node),
            Op::Check { code, message } => {
                let mut witnesses: Vec<_> = node.args.iter().map(|&arg| self.buffer(arg)).collect();
                let failure = Failure {
                    code: *code,
                    message: message.clone(),
                    location: node.location.clone(),
                };
                let (ok, here) = (witnesses.remove(0), self.built.here());
                self.built.blocks[here].push(Step::Check { ok, witnesses, failure });
            }
            Op::Argsort | Op::Factor(_) | Op::Hartley { .. } => {
                let types = node.args.iter().map(|&arg| self.program.ty(arg).clone()).collect();
                let places = node.results().next().and_then(|result| self.sorts.remove(&result));
                self.host(HostCall::Routine { op: node.op.clone(), types, places }, node);
            }
            _ if !self.verdicts[node.result().index()].stored => {}
            Op::Source(Source::Constant(literal)) => {
                let (ty, home) = (literal.ty(), Home::Literal(self.built.literals.len()));
                self.built.literals.push(literal.clone());
                self.places[node.result().index()] =
                    Some(self.built.buffers.add(ty.dtype, volume(&ty), home).into());
            }
            Op::Layout(Layout::Concat(axis)) => self.concat(*axis, node),
            Op::Reduce { monoid, axes } => self.reduce(*monoid, axes, node),
            Op::Cumulative { monoid, axis, reverse } => {
                self.cumulative(*monoid, *axis, *reverse, node)
            }
            Op::Contract(axes) => self.product(axes, node),
            Op::Scatter { batch, combine } => self.update(*batch, *combine, node),
            Op::Source(_)
            | Op::Elementwise(_)
            | Op::Layout(_)
            | Op::Gather { .. }
            | Op::StopGradient => {
                self.store(node.result());
            }
        }
        Ok(())
    }

    fn host(&mut self, call: HostCall, node: &Node) {
        let operands = node.args.iter().map(|&arg| self.buffer(arg)).collect();
        let results = node.results().map(|result| self.allot(result)).collect();
        let level = node.results().next().map_or(self.built.here(), |result| self.level(result));
        self.built.blocks[level].push(Step::Host { call, operands, results });
    }

    fn concat(&mut self, axis: usize, node: &Node) {
        let result = node.result();
        let (buffer, shape, mut start) = (self.allot(result), self.shape(result), 0);
        for &part in &node.args {
            self.spread(self.level(result), part, buffer, |mut at| {
                at[axis] = at[axis].clone() + start;
                Index::flatten(at, &shape)
            });
            start += self.shape(part)[axis];
        }
    }

    fn reduce(&mut self, monoid: Monoid, axes: &[usize], node: &Node) {
        let (x, result) = (node.args[0], node.result());
        let shape = self.shape(result);
        if volume(self.program.ty(x)) / volume(self.program.ty(result)) <= storing::MOST_INLINE_FOLD
        {
            self.store(result);
            return;
        }
        let buffer = self.allot(result);
        self.nest(self.level(result), &self.shape(x), |terms, at| {
            let (value, factor) = match terms.factors(x).filter(|_| monoid == Monoid::Sum) {
                Some([a, b]) => (terms.at(a, &at), Some(terms.at(b, &at))),
                None => (terms.at(x, &at), None),
            };
            let kept = at.into_iter().enumerate().filter(|(axis, _)| !axes.contains(axis));
            let at = Index::flatten(kept.map(|(_, coordinate)| coordinate), &shape);
            Output { to: Access { buffer, at }, mode: Mode::Fold(monoid), value, factor }
        });
    }

    fn cumulative(&mut self, monoid: Monoid, axis: usize, reverse: bool, node: &Node) {
        let result = node.result();
        let (buffer, shape) = (self.allot(result), self.shape(result));
        self.nest(self.level(result), &shape, |terms, mut at| {
            let own = (0..terms.nest.extents.len()).find(|&own| at[axis].depends_on(own));
            let mode = own.map_or(Mode::Store, |own| Mode::Running(monoid, own));
            if reverse {
                at[axis] = at[axis].clone() * -1 + (shape[axis] - 1);
            }
            let value = terms.at(node.args[0], &at);
            Output {
                to: Access { buffer, at: Index::flatten(at, &shape) },
                mode,
                value,
                factor: None,
            }
        });
    }

    fn update(&mut self, batch: usize, combine: Option<Monoid>, node: &Node) {
        let (x, updates, result) = (node.args[0], node.args[1], node.result());
        let (buffer, shape, level) = (self.allot(result), self.shape(result), self.level(result));
        self.initialize(level, buffer, x);
        self.nest(level, &self.shape(updates), |terms, at| {
            let value = terms.at(updates, &at);
            let at = Index::flatten(terms.gathered(batch, x, &node.args[2..], &at), &shape);
            Output { to: Access { buffer, at }, mode: Mode::Update(combine), value, factor: None }
        });
    }
}
