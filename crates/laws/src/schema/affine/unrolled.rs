//! An affine recurrence that is written out step by step is the scan of one of its steps.
//!
//! The step is what all the steps have in common. Where they differ, the scan gets an input.

use rustc_hash::{FxHashMap, FxHashSet};
use tensure_ir::op::{Layout, Region, Scan};
use tensure_ir::{Builder, Dim, Op, Result, Type, Value, ensure, error};

use super::Recurrence;
use crate::step::{Arguments, Conclusion};

/// The most distinct terms in one step.
const MOST_TERMS: usize = 64;

/// The integer is the number of steps. The terms are the states, from the one before the first
/// step on, and then concatenations of them. The first equality is of the last state.
pub fn conclude(b: &mut Builder, arguments: &Arguments) -> Result<Conclusion> {
    let refusal = || error!(CertificateRejected, "the terms are not states of an affine loop");
    let [length] = arguments.integers[..] else { return Err(refusal()) };
    let length = usize::try_from(length).ok().filter(|&n| 2 <= n && n < arguments.terms.len());
    let length = length.ok_or_else(refusal)?;
    let (states, stacks) = arguments.terms.split_at(length + 1);
    let is_alike = states.iter().all(|&state| b.ty(state) == b.ty(states[0]));
    ensure!(is_alike && states.is_sorted_by(|a, b| a < b), CertificateRejected, "{}", refusal());

    let mut step = Step::default();
    let carry = step.body.param("state", b.ty(states[0]).clone());
    step.known.insert(states[..length].to_vec(), carry);
    step.operands.push((Role::Carry, states[0]));
    let next = step.generalize(b, &states[1..])?;
    if depends(b, step.operands.iter().map(|operand| operand.1), states[1]) {
        return Err(refusal());
    }
    let (scan, args) = step.scan(next, length)?;
    Recurrence::of(&scan).ok_or_else(refusal)?;
    let results = b.apply_all(Op::Region(Region::Scan(scan)), &args)?;

    let mut equalities = vec![(states[length], results[0])];
    for (position, &state) in states[1..length].iter().enumerate() {
        let row = b.slice(results[1], 0, position.into(), Dim::ONE)?;
        equalities.push((state, b.reshape(row, &b.shape(state))?));
    }
    for &stack in stacks {
        equalities.push((stack, restacked(b, stack, &states[1..], results[1])?));
    }
    Ok(Conclusion { equalities, error: None })
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Capture,
    Carry,
    Input,
}

/// The body of the scan, as it grows.
#[derive(Default)]
struct Step {
    body: Builder,
    /// One for each parameter of the body.
    operands: Vec<(Role, Value)>,
    /// The term of the body that stands for these terms, one from each step.
    known: FxHashMap<Vec<Value>, Value>,
    visits: usize,
}

impl Step {
    fn generalize(&mut self, b: &mut Builder, terms: &[Value]) -> Result<Value> {
        if let Some(&known) = self.known.get(terms) {
            return Ok(known);
        }
        self.visits += 1;
        ensure!(self.visits <= MOST_TERMS, CertificateRejected, "the steps are too large");
        let (first, ty) = (b.producer(terms[0]).clone(), b.ty(terms[0]).clone());
        let is_same_op = |&term: &Value| {
            let node = b.producer(term);
            let types = |node: &tensure_ir::Node| node.args.clone().into_iter().map(|v| b.ty(v));
            node.op == first.op && types(node).eq(types(&first))
        };
        let general = if terms.iter().all(|&term| term == terms[0]) {
            self.param(Role::Capture, terms[0], ty)
        } else if first.results().len() == 1
            && !matches!(first.op, Op::Region(_))
            && terms.iter().all(is_same_op)
        {
            let operand = |side: usize| {
                let column: Vec<_> = terms.iter().map(|&t| b.producer(t).args[side]).collect();
                self.generalize(b, &column)
            };
            let args = (0..first.args.len()).map(operand).collect::<Result<Vec<_>>>()?;
            self.body.locate(first.location);
            self.body.apply(first.op, &args)?
        } else {
            let rows = stacked(b, terms)?;
            self.param(Role::Input, rows, ty)
        };
        self.known.insert(terms.to_vec(), general);
        Ok(general)
    }

    fn param(&mut self, role: Role, operand: Value, ty: Type) -> Value {
        self.operands.push((role, operand));
        self.body.params([ty])[0]
    }

    /// The scan that gives the last state and all the states, and its operands.
    fn scan(self, next: Value, length: usize) -> Result<(Scan, Vec<Value>)> {
        let step = self.body.finish(&[next, next]);
        let mut order: Vec<_> = (0..self.operands.len()).collect();
        order.sort_by_key(|&position| self.operands[position].0);
        let (mut body, types) = (Builder::new(), step.param_types());
        let params = body.params(order.iter().map(|&position| types[position].clone()));
        let mut args = params.clone();
        order.iter().zip(params).for_each(|(&position, param)| args[position] = param);
        let results = body.inline(&step, &args)?;
        let scan = Scan {
            body: body.finish(&results),
            length: length.into(),
            captures: self.operands.iter().filter(|operand| operand.0 == Role::Capture).count(),
            carries: 1,
            reverse: false,
        };
        Ok((scan, order.into_iter().map(|position| self.operands[position].1).collect()))
    }
}

/// `terms` along a new leading axis: a view, if they are consecutive slices of one array.
fn stacked(b: &mut Builder, terms: &[Value]) -> Result<Value> {
    let place = |&term: &Value| match b.producer(term) {
        tensure_ir::Node {
            op: Op::Layout(Layout::Slice { axis, start, length, .. }),
            args,
            ..
        } if *length == Dim::ONE => Some(((args[0], *axis), start.as_usize()?)),
        _ => None,
    };
    let places: Option<(Vec<_>, Vec<_>)> = terms.iter().map(place).collect();
    let shape = |length: usize, b: &Builder| [vec![length.into()], b.shape(terms[0])].concat();
    if let Some((sources, starts)) = places
        && sources.iter().all(|source| *source == sources[0])
        && let Some(rows) = run_of(b, sources[0], &starts)?
    {
        let rows = b.move_axis(rows, sources[0].1, 0)?;
        return b.reshape(rows, &shape(terms.len(), b));
    }
    let row = shape(1, b);
    let rows = terms.iter().map(|&term| b.reshape(term, &row)).collect::<Result<Vec<_>>>()?;
    b.concat(&rows, 0)
}

/// The elements `positions` of an axis, if they count up or down by one.
fn run_of(
    b: &mut Builder,
    (x, axis): (Value, usize),
    positions: &[usize],
) -> Result<Option<Value>> {
    let (first, count) = (positions[0], positions.len());
    if positions.is_sorted_by(|a, b| a + 1 == *b) {
        b.slice(x, axis, first.into(), count.into()).map(Some)
    } else if positions.is_sorted_by(|a, b| *a == b + 1) {
        let rows = b.slice(x, axis, (first + 1 - count).into(), count.into())?;
        b.apply(Op::Layout(Layout::Reverse(axis)), &[rows]).map(Some)
    } else {
        Ok(None)
    }
}

/// The concatenation `stack`, with each run of consecutive `states` taken from `rows` at once.
fn restacked(b: &mut Builder, stack: Value, states: &[Value], rows: Value) -> Result<Value> {
    let node = b.producer(stack).clone();
    let Op::Layout(Layout::Concat(axis)) = node.op else {
        return Err(error!(CertificateRejected, "a term after the states is no concatenation"));
    };
    let position = |&part: &Value| {
        let (view, mut shape) = (b.producer(part), b.shape(part));
        let is_view = matches!(view.op, Op::Layout(Layout::Reshape(_)));
        (is_view && shape.remove(axis) == Dim::ONE && shape == b.ty(view.args[0]).shape)
            .then(|| states.binary_search(&view.args[0]).ok())?
    };
    let parts: Vec<_> = node.args.iter().map(|part| (*part, position(part))).collect();
    let mut joined = vec![];
    for run in parts.chunk_by(|a, b| a.1.is_some() && b.1.is_some()) {
        let positions: Option<Vec<_>> = run.iter().map(|part| part.1).collect();
        match positions.map(|positions| run_of(b, (rows, 0), &positions)).transpose()?.flatten() {
            Some(part) => joined.push(b.move_axis(part, 0, axis)?),
            None => joined.extend(run.iter().map(|part| part.0)),
        }
    }
    b.concat(&joined, axis)
}

/// Whether any of `terms` is computed from `source`.
fn depends(b: &Builder, terms: impl Iterator<Item = Value>, source: Value) -> bool {
    let (mut pending, mut seen): (Vec<_>, _) = (terms.collect(), FxHashSet::default());
    while let Some(term) = pending.pop() {
        if term >= source && seen.insert(term) {
            pending.extend(&b.producer(term).args);
        }
    }
    seen.contains(&source)
}
