//! Forward mode through regions. The derivative of a region is the same kind of region, in which
//! each live operand and result is followed by its tangent, so that groups stay contiguous.

use std::ops::Range;

use tensure_ir::op::{Region, Scan};
use tensure_ir::{Builder, Op, Program, Result, Type, Value};

use super::custom::Custom;
use super::{Dual, Mode, Tangent, primals, push_forward};
use crate::dependence::while_carries;
use crate::subprogram::{nested, trace};

/// What is known of a tangent across a region's boundary.
type Activity = Tangent<()>;

impl Activity {
    fn of(dual: &Dual) -> Self {
        match &dual.tangent {
            Tangent::Zero => Self::Zero,
            Tangent::Live(_) => Self::Live(()),
            Tangent::Poisoned(error) => Self::Poisoned(error.clone()),
        }
    }

    /// Raises this to cover `other` too, and tells whether that changed it.
    fn join(&mut self, other: &Self) -> bool {
        let raised = matches!(
            (&*self, other),
            (Self::Zero, Self::Live(())) | (Self::Zero | Self::Live(()), Self::Poisoned(_))
        );
        if raised {
            *self = other.clone();
        }
        raised
    }

    /// The dual of `primal`, whose tangent `live` makes if there is one.
    fn attach(&self, primal: Value, live: impl FnOnce() -> Value) -> Dual {
        let tangent = match self {
            Self::Zero => Tangent::Zero,
            Self::Live(()) => Tangent::Live(live()),
            Self::Poisoned(error) => Tangent::Poisoned(error.clone()),
        };
        Dual { primal, tangent }
    }
}

/// How many values the duals of these activities flatten to.
fn width(activities: &[Activity]) -> usize {
    activities.len() + activities.iter().filter(|a| matches!(a, Tangent::Live(()))).count()
}

fn flatten(b: &mut Builder, duals: &[Dual], activities: &[Activity]) -> Result<Vec<Value>> {
    let mut values = vec![];
    for (dual, activity) in duals.iter().zip(activities) {
        values.push(dual.primal);
        if let Tangent::Live(()) = activity {
            values.push(dual.dense(b)?);
        }
    }
    Ok(values)
}

fn unflatten(values: &[Value], activities: &[Activity]) -> Vec<Dual> {
    let mut next = 0;
    let dual = |activity: &Activity| {
        let at = next;
        next += width(std::slice::from_ref(activity));
        activity.attach(values[at], || values[at + 1])
    };
    activities.iter().map(dual).collect()
}

/// The derivative of a region's program, before the activities of its results are fixed.
struct Draft {
    b: Builder,
    results: Vec<Dual>,
}

impl Draft {
    fn new(outer: &Builder, program: &Program, params: &[Activity], mode: Mode) -> Result<Self> {
        let mut b = nested(outer);
        let dual = |(ty, activity): (Type, &Activity)| {
            let primal = b.params([ty.clone()])[0];
            activity.attach(primal, || b.params([ty])[0])
        };
        let args: Vec<_> = program.param_types().into_iter().zip(params).map(dual).collect();
        let results = push_forward(&mut b, program, &args, mode)?;
        Ok(Self { b, results })
    }

    fn activities(&self) -> Vec<Activity> {
        self.results.iter().map(Activity::of).collect()
    }

    fn finish(mut self, results: &[Activity]) -> Result<Program> {
        let values = flatten(&mut self.b, &self.results, results)?;
        Ok(self.b.finish(&values))
    }
}

pub(super) fn apply(
    b: &mut Builder,
    region: &Region,
    args: &[Dual],
    mode: Mode,
) -> Result<Vec<Dual>> {
    let mut inputs: Vec<_> = args.iter().map(Activity::of).collect();
    let (region, outputs) = match region {
        Region::Scan(scan) => {
            let carried = scan.captures..scan.captures + scan.carries;
            let (body, outputs) = loop_body(b, &scan.body, &mut inputs, carried.clone(), mode)?;
            let (captures, carries) = (width(&inputs[..scan.captures]), width(&inputs[carried]));
            (Region::Scan(Scan { body, captures, carries, ..scan.clone() }), outputs)
        }
        Region::While { test, body } => {
            let (body, outputs) = loop_body(b, body, &mut inputs, while_carries(body), mode)?;
            let test = trace(b, body.param_types(), |b, params| {
                b.inline(test, &primals(&unflatten(params, &inputs)))
            })?;
            (Region::While { test, body }, outputs)
        }
        Region::Switch(branches) => {
            let (branches, outputs) = alternatives(b, branches, &inputs[1..], mode)?;
            (Region::Switch(branches), outputs)
        }
        Region::Checkpoint(body) => {
            let (mut bodies, outputs) = alternatives(b, [body], &inputs, mode)?;
            (Region::Checkpoint(bodies.remove(0)), outputs)
        }
        Region::Bind { symbol, body } => {
            let (mut bodies, outputs) = alternatives(b, [body], &inputs[1..], mode)?;
            (Region::Bind { symbol: symbol.clone(), body: bodies.remove(0) }, outputs)
        }
        Region::Custom { body, captures, rule } => {
            let custom = Custom { body, captures: *captures, rule };
            return custom.apply(b, args, mode);
        }
    };
    let operands = flatten(b, args, &inputs)?;
    Ok(unflatten(&b.apply_all(Op::Region(region), &operands)?, &outputs))
}

/// Differentiates a loop's body, raising the activities of the carries until every trip agrees.
fn loop_body(
    b: &Builder,
    body: &Program,
    inputs: &mut [Activity],
    carries: Range<usize>,
    mode: Mode,
) -> Result<(Program, Vec<Activity>)> {
    loop {
        let draft = Draft::new(b, body, inputs, mode)?;
        let (mut outputs, mut changed) = (draft.activities(), false);
        for (input, output) in inputs[carries.clone()].iter_mut().zip(&mut outputs) {
            changed |= input.join(output);
            *output = input.clone();
        }
        if !changed {
            return Ok((draft.finish(&outputs)?, outputs));
        }
    }
}

/// Differentiates programs of one signature into programs of one signature.
fn alternatives<'a>(
    b: &Builder,
    programs: impl IntoIterator<Item = &'a Program>,
    inputs: &[Activity],
    mode: Mode,
) -> Result<(Vec<Program>, Vec<Activity>)> {
    let drafts = programs.into_iter().map(|program| Draft::new(b, program, inputs, mode));
    let drafts = drafts.collect::<Result<Vec<_>>>()?;
    let mut outputs = drafts[0].activities();
    for draft in &drafts[1..] {
        outputs.iter_mut().zip(draft.activities()).for_each(|(all, one)| _ = all.join(&one));
    }
    let programs = drafts.into_iter().map(|draft| draft.finish(&outputs)).collect::<Result<_>>()?;
    Ok((programs, outputs))
}
