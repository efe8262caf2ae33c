//! Folds a sequence of affine maps in chunks.
//!
//! Affine maps form a monoid: `(A₂, b₂) ∘ (A₁, b₁) = (A₂A₁, A₂b₁ + b₂)`. All chunks are composed
//! side by side, the shorter sequence of composites gives the state at the start of each, and
//! from there all chunks take their original steps side by side. Each chunk must then arrive where
//! its composite said, which fails if a product of factors overflowed, underflowed or cancelled.

use tensure_ir::op::{Binary, Compare, Layout, Monoid, Region, Scan, Unary, Window};
use tensure_ir::{Builder, DType, Dim, Op, Result, Type, Value};

use crate::schema::fallback::precision;
use crate::schema::labelled::{Label, Labelled, UNIT};

/// The axis that counts steps. It comes first.
pub const TIME: Label = UNIT - 1;
/// The axis of a matrix that becomes the mixed axis of the next state.
pub const NEXT: Label = UNIT - 2;
const INNER: Label = UNIT - 3;

/// How far a chunk may miss its composite's state, in roundings of the terms that it last added.
const SLACK: f64 = 1024.0;
/// How many last steps those terms come from. One is too few: it is often small by chance.
const WITNESSES: usize = 2;
/// How much the error of each composite step may grow, beyond what the states do.
const GAIN: f64 = 8.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Add,
    Subtract,
    Scale,
    /// Multiplies by a matrix along this axis of the state.
    Mix(Label),
}

impl Action {
    pub fn is_product(self) -> bool {
        matches!(self, Self::Scale | Self::Mix(_))
    }

    fn apply(self, b: &mut Builder, state: &Labelled, operand: &Labelled) -> Result<Labelled> {
        let operand = operand.with(b.cast(operand.value, b.dtype(state.value))?);
        match self {
            Self::Add => state.combined(b, Binary::Add, &operand),
            Self::Subtract => state.combined(b, Binary::Sub, &operand),
            Self::Scale => state.combined(b, Binary::Mul, &operand),
            Self::Mix(axis) => {
                state.times(b, &operand, &[axis])?.renamed(NEXT, axis).arranged(b, &state.labels)
            }
        }
    }
}

/// What one step does, in order. An operand has a [`TIME`] axis unless all steps share it.
type Step = Vec<(Action, Labelled)>;

pub struct Steps {
    pub step: Step,
    pub length: usize,
    pub reverse: bool,
}

pub struct Run {
    pub last: Value,
    /// The states of all steps: before the first action, and then after each.
    pub stages: Vec<Value>,
    /// What must be true throughout for the states to be those of the plain loop.
    pub tests: Vec<Value>,
}

impl Steps {
    /// Runs from `start` in chunks of `chunks[0]` steps, their composites in chunks of
    /// `chunks[1]`, and so on. Steps that fill no chunk run one by one.
    pub fn run(&self, b: &mut Builder, start: Value, chunks: &[usize]) -> Result<Run> {
        let Some(&chunk) = chunks.first().filter(|&&chunk| chunk <= self.length) else {
            return self.run_in_turn(b, start);
        };
        let length = self.length % chunk;
        if length == 0 {
            return self.run_in_chunks(b, start, chunk, &chunks[1..]);
        }
        let step = self.map_varying(|all| all.slice(b, TIME, self.length - length, length))?;
        let tail = Self { step, length, reverse: self.reverse };
        let (mut head, tail) = if self.reverse {
            let tail = tail.run_in_turn(b, start)?;
            (self.run_in_chunks(b, tail.last, chunk, &chunks[1..])?, tail)
        } else {
            let head = self.run_in_chunks(b, start, chunk, &chunks[1..])?;
            let tail = tail.run_in_turn(b, head.last)?;
            (Run { last: tail.last, ..head }, tail)
        };
        for (stage, rest) in head.stages.iter_mut().zip(tail.stages) {
            *stage = b.concat(&[*stage, rest], 0)?;
        }
        Ok(head)
    }

    fn map_varying(&self, mut change: impl FnMut(&Labelled) -> Result<Labelled>) -> Result<Step> {
        let changed = |(action, operand): &(Action, Labelled)| {
            Ok((*action, if operand.has(TIME) { change(operand)? } else { operand.clone() }))
        };
        self.step.iter().map(changed).collect()
    }

    fn run_in_turn(&self, b: &mut Builder, start: Value) -> Result<Run> {
        let operands = self.step.iter().map(|(_, operand)| operand);
        let (inputs, captures): (Vec<_>, Vec<_>) = operands.partition(|operand| operand.has(TIME));
        let mut body = Builder::new();
        let mut shared = body.params(captures.iter().map(|c| b.ty(c.value).clone())).into_iter();
        let state = body.param("state", b.ty(start).clone());
        let mut state = Labelled::new(state, (0..b.rank(start)).collect::<Vec<_>>());
        let mut stages = vec![state.value];
        for (action, operand) in &self.step {
            let operand = if operand.has(TIME) {
                let Type { dtype, shape } = b.ty(operand.value);
                let row = body.param("input", Type::new(*dtype, &shape[1..]));
                Labelled::new(row, &operand.labels[1..])
            } else {
                operand.with(shared.next().expect("each shared operand is captured"))
            };
            state = action.apply(&mut body, &state, &operand)?;
            stages.push(state.value);
        }
        let scan = Scan {
            body: body.finish(&[&[state.value], &stages[..]].concat()),
            length: self.length.into(),
            captures: captures.len(),
            carries: 1,
            reverse: self.reverse,
        };
        let values = |terms: Vec<&Labelled>| terms.iter().map(|term| term.value).collect();
        let args: [Vec<_>; 3] = [values(captures), vec![start], values(inputs)];
        let mut stages = b.apply_all(Op::Region(Region::Scan(scan)), &args.concat())?;
        Ok(Run { last: stages.remove(0), stages, tests: vec![] })
    }

    /// Whether an error in proportion to each state of `run` stays in proportion to the states so
    /// far. It does not where they balance on an unstable point, which only the loop's own
    /// roundings can keep.
    fn is_stable(&self, b: &mut Builder, run: &Run, labels: &[Label]) -> Result<Value> {
        let (before, after) = (run.stages[0], run.stages[run.stages.len() - 1]);
        let products = self.step.iter().filter(|(action, _)| action.is_product()).cloned();
        let step = [(Action::Add, Labelled::new(before, labels))].into_iter().chain(products);
        let zero = b.full_like(run.last, 0.0)?;
        let errors = Self { step: step.collect(), ..*self }.run_in_turn(b, zero)?.stages;
        let mut norms = |states: Value| {
            let magnitudes = b.unary(Unary::Abs, states)?;
            b.reduce(Monoid::Max, magnitudes, &(1..labels.len()).collect::<Vec<_>>())
        };
        let (before, after, errors) =
            (norms(before)?, norms(after)?, norms(errors[errors.len() - 1])?);
        let states = b.binary(Binary::Max, before, after)?;
        let running = Op::Cumulative { monoid: Monoid::Max, axis: 0, reverse: self.reverse };
        let (so_far, gain) = (b.apply(running, &[states])?, GAIN * self.length as f64);
        let gain = b.full_like(so_far, gain)?;
        let allowed = b.mul(so_far, gain)?;
        b.compare(Compare::Le, errors, allowed)
    }

    /// Runs the steps that fill whole chunks.
    fn run_in_chunks(
        &self,
        b: &mut Builder,
        start: Value,
        chunk: usize,
        coarser: &[usize],
    ) -> Result<Run> {
        let count = self.length / chunk;
        let state_shape = b.shape(start);
        let shaped = |leading: &[usize]| -> Vec<Dim> {
            leading.iter().map(|&size| size.into()).chain(state_shape.clone()).collect()
        };
        let in_order = |position| if self.reverse { chunk - 1 - position } else { position };
        let window = Window { axis: 0, stride: chunk, dilation: 1 };
        let windows = Layout::Windows { window, count: count.into(), size: chunk.into() };
        // The same step of every chunk, in the order in which a chunk takes them.
        let steps = (0..chunk).map(|position| {
            self.map_varying(|operand| {
                let mut shape = b.shape(operand.value);
                shape[0] = count.into();
                let chunks = b.apply(Op::Layout(windows.clone()), &[operand.value])?;
                let column = b.slice(chunks, shape.len(), in_order(position).into(), Dim::ONE)?;
                Ok(operand.with(b.reshape(column, &shape)?))
            })
        });
        let steps = steps.collect::<Result<Vec<_>>>()?;

        let labels: Vec<_> = [TIME].into_iter().chain(0..state_shape.len()).collect();
        let step = composite(b, &steps, &labels, &shaped(&[count]))?;
        let composites = Self { step, length: count, reverse: self.reverse };
        let mut outer = composites.run(b, start, coarser)?;
        if outer.tests.is_empty() {
            outer.tests.push(composites.is_stable(b, &outer, &labels)?);
        }

        let mut state = Labelled::new(outer.stages[0], labels);
        let mut stages = vec![vec![]; self.step.len() + 1];
        for step in &steps {
            stages[0].push(state.value);
            for (stage, (action, operand)) in stages[1..].iter_mut().zip(step) {
                state = action.apply(b, &state, operand)?;
                stage.push(state.value);
            }
        }
        let witnessed = chunk.saturating_sub(WITNESSES);
        let terms = magnitude(b, &state.with(stages[0][witnessed]), &steps[witnessed..])?;
        // Terms far above the states have cancelled, and then no rounding of theirs is harmless.
        let mut states = b.unary(Unary::Abs, state.value)?;
        for &earlier in &stages[0][witnessed..] {
            let earlier = b.unary(Unary::Abs, earlier)?;
            states = b.add(states, earlier)?;
        }
        let size = b.binary(Binary::Min, terms, states)?;
        let foretold = outer.stages[outer.stages.len() - 1];
        let tests = [outer.tests, vec![agrees(b, state.value, foretold, size)?]].concat();

        let stack = |stage: Vec<Value>| {
            let column = |position| b.reshape(stage[in_order(position)], &shaped(&[count, 1]));
            let columns = (0..chunk).map(column).collect::<Result<Vec<_>>>()?;
            let chunks = b.concat(&columns, 1)?;
            b.reshape(chunks, &shaped(&[count * chunk]))
        };
        let stages = stages.into_iter().map(stack).collect::<Result<_>>()?;
        Ok(Run { last: outer.last, stages, tests })
    }
}

/// The one step that does what `steps` do in turn, to states with these axes.
fn composite(b: &mut Builder, steps: &[Step], labels: &[Label], shape: &[Dim]) -> Result<Step> {
    let mut factor: Option<(Action, Labelled)> = None;
    // Where the steps take the state 0.
    let mut offset: Option<Labelled> = None;
    for (action, operand) in steps.iter().flatten() {
        offset = match (offset, action) {
            (Some(offset), _) => Some(action.apply(b, &offset, operand)?),
            (None, Action::Scale | Action::Mix(_)) => None,
            (None, Action::Add) => Some(operand.spread(b, labels, shape)?),
            (None, Action::Subtract) => {
                let negated = operand.with(b.unary(Unary::Neg, operand.value)?);
                Some(negated.spread(b, labels, shape)?)
            }
        };
        if !action.is_product() {
            continue;
        }
        // The rounding of a shared power recurs in every chunk, so it adds up instead of averaging.
        let dtype = if operand.has(TIME) { b.dtype(operand.value) } else { DType::F64 };
        let operand = operand.with(b.cast(operand.value, dtype)?);
        let product = match (factor, *action) {
            (None, _) => operand,
            (Some((_, before)), Action::Mix(axis)) => before
                .renamed(NEXT, INNER)
                .times(b, &operand.renamed(axis, INNER), &[INNER])?
                .arranged(b, &before.labels)?,
            (Some((_, before)), _) => before.combined(b, Binary::Mul, &operand)?,
        };
        factor = Some((*action, product));
    }
    Ok(factor.into_iter().chain(offset.map(|offset| (Action::Add, offset))).collect())
}

/// What `steps` would make of `state` if no term cancelled another.
fn magnitude(b: &mut Builder, state: &Labelled, steps: &[Step]) -> Result<Value> {
    let mut size = state.with(b.unary(Unary::Abs, state.value)?);
    for (action, operand) in steps.iter().flatten() {
        let action = if action.is_product() { *action } else { Action::Add };
        let operand = operand.with(b.unary(Unary::Abs, operand.value)?);
        size = action.apply(b, &size, &operand)?;
    }
    Ok(size.value)
}

/// Whether `x` and `y` are finite, and differ only as roundings of terms of `size` would. A state
/// that is not finite stays so, which spares a test of the states within a chunk.
fn agrees(b: &mut Builder, x: Value, y: Value, size: Value) -> Result<Value> {
    let (epsilon, least) = precision(b.dtype(x)).unwrap_or_default();
    let (slack, least) = (b.full_like(x, SLACK * epsilon)?, b.full_like(x, least)?);
    let (gap, allowed) = (b.sub(x, y)?, b.mul(size, slack)?);
    let gap = b.unary(Unary::Abs, gap)?;
    // A comparison of the two would let an infinite gap pass as no more than an infinite size.
    let excess = b.sub(gap, allowed)?;
    b.compare(Compare::Lt, excess, least)
}
