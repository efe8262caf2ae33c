//! A loop over `h ← A·h + x` is a fold over the monoid of affine maps, so it may run in chunks.
//!
//! Whatever the body computes from its inputs and states is computed for all steps at once.

mod recurrence;
mod steps;
pub mod unrolled;

pub use recurrence::{Extent, Recurrence};
use rustc_hash::FxHashMap;
use steps::{Action, Steps, TIME};
use tensure_ir::op::{Layout, Monoid, Region};
use tensure_ir::{Builder, Op, Result, Value, ensure, error};

use super::fallback::{extract, is_finite, unless_failed};
use super::labelled::Labelled;
use crate::step::{Arguments, Conclusion};

const MOST_LEVELS: usize = 8;
const LONGEST_CHUNK: i64 = 64;

/// The terms are results of one scan, and the integers are the chunk lengths of each level.
pub fn conclude(b: &mut Builder, arguments: &Arguments) -> Result<Conclusion> {
    let Arguments { terms, integers } = arguments;
    let refusal = || error!(CertificateRejected, "the terms are not results of an affine scan");
    let node = b.producer(*terms.first().ok_or_else(refusal)?).clone();
    let is_result = |term: &Value| b.producer(*term).result() == node.result();
    let (Op::Region(Region::Scan(scan)), true) = (&node.op, terms.iter().all(is_result)) else {
        return Err(refusal());
    };
    let length = scan.length.as_usize().filter(|&length| length > 0).ok_or_else(refusal)?;
    let recurrence = Recurrence::of(scan).ok_or_else(refusal)?;
    ensure!(
        integers.len() <= MOST_LEVELS && integers.iter().all(|n| (2..=LONGEST_CHUNK).contains(n)),
        CertificateRejected,
        "a scan takes up to {MOST_LEVELS} levels of chunks, of 2 to {LONGEST_CHUNK} steps"
    );
    let chunks: Vec<_> = integers.iter().map(|&chunk| chunk as usize).collect();

    let mut timeline = Timeline { body: &recurrence.body, length, known: FxHashMap::default() };
    for (position, (&param, &arg)) in recurrence.params.iter().zip(&node.args).enumerate() {
        timeline.known.insert(param, (arg, position >= scan.captures + scan.carries));
    }
    let (mut results, mut tests) = (node.args[scan.captures..][..scan.carries].to_vec(), vec![]);
    for carry in recurrence.carries.iter().filter(|carry| !carry.links.is_empty()) {
        let (state, start) =
            (recurrence.params[scan.captures + carry.position], results[carry.position]);
        let step = carry.links.iter().map(|link| Ok((link.action, timeline.at(b, &link.operand)?)));
        let steps = Steps { step: step.collect::<Result<_>>()?, length, reverse: scan.reverse };
        if carry.product().is_none() {
            let (last, before) = totals(b, &steps, start)?;
            if b.dtype(last).is_float() {
                tests.insert(0, is_finite(b, last)?);
            }
            timeline.known.insert(state, (before, true));
            results[carry.position] = last;
            continue;
        }
        let run = steps.run(b, start, &chunks)?;
        timeline.known.insert(state, (run.stages[0], true));
        let labels: Vec<_> = [TIME].into_iter().chain(0..b.rank(start)).collect();
        for (link, &stage) in carry.links.iter().zip(&run.stages[1..]) {
            let order = [&[TIME], &link.result.labels[..]].concat();
            let stage = Labelled::new(stage, labels.clone()).arranged(b, &order)?;
            timeline.known.insert(link.result.value, (stage.value, true));
        }
        results[carry.position] = run.last;
        tests.extend(run.tests);
    }

    let result = |term: &Value| match term.index() - node.result().index() {
        position if position < scan.carries => Ok(results[position]),
        position => {
            let output = recurrence.outputs[position - scan.carries];
            let labels: Vec<_> = (0..recurrence.body.rank(output)).collect();
            let all = timeline.at(b, &Labelled::new(output, labels.clone()))?;
            Ok(all.spread(b, &[&[TIME], &labels[..]].concat(), &b.shape(*term))?.value)
        }
    };
    let new = terms.iter().map(result).collect::<Result<Vec<_>>>()?;
    // A view of an operand stays in the fallback, or it would have to be stored for it.
    let old = extract(b, terms, |value| match &b.producer(value).op {
        Op::Layout(layout) => matches!(layout, Layout::Concat(_)),
        _ => !terms.contains(&value),
    })?;
    let new = unless_failed(b, &tests, &new, old)?;
    Ok(Conclusion { equalities: terms.iter().copied().zip(new).collect(), error: None })
}

/// The values that terms of a loop's body take over all its steps.
struct Timeline<'r> {
    body: &'r Builder,
    length: usize,
    /// The term outside the loop, and whether it has a leading axis of steps.
    known: FxHashMap<Value, (Value, bool)>,
}

impl Timeline<'_> {
    fn at(&self, b: &mut Builder, term: &Labelled) -> Result<Labelled> {
        let (program, leaves) = extract(self.body, &[term.value], |v| self.known.contains_key(&v))?;
        let (args, axes): (Vec<_>, Vec<_>) = leaves
            .iter()
            .map(|leaf| self.known[leaf])
            .map(|(v, own)| (v, own.then_some(0)))
            .unzip();
        if axes.iter().all(Option::is_none) {
            return Ok(term.with(b.inline(&program, &args)?[0]));
        }
        let batched = tensure_transform::batch(&program, &self.length.into(), &axes, &[Some(0)])?;
        Ok(Labelled::new(b.inline(&batched, &args)?[0], [&[TIME], &term.labels[..]].concat()))
    }
}

/// For a carry that only adds up one operand: its last value, and its value before each step.
fn totals(b: &mut Builder, steps: &Steps, start: Value) -> Result<(Value, Value)> {
    let (action, operand) = &steps.step[0];
    let axes: Vec<_> = (1..=b.rank(start)).collect();
    let labels: Vec<_> = [TIME].into_iter().chain(0..axes.len()).collect();
    let shape = [vec![steps.length.into()], b.shape(start)].concat();
    let terms = operand.spread(b, &labels, &shape)?.value;
    let total = b.reduce(Monoid::Sum, terms, &[0])?;
    let running = Op::Cumulative { monoid: Monoid::Sum, axis: 0, reverse: steps.reverse };
    let through = b.apply(running, &[terms])?;
    let (before, starts) = (b.sub(through, terms)?, b.broadcast(start, &shape, &axes)?);
    let apply = if *action == Action::Add { Builder::add } else { Builder::sub };
    Ok((apply(b, start, total)?, apply(b, starts, before)?))
}
