//! Partial evaluation: splits each region that mixes primal and linear work into a known region,
//! which also gives residuals, and an unknown one that takes them.
//!
//! Afterwards a node is unknown exactly if one of its operands is. That holds within unknown scans
//! and switches too. An unknown checkpoint or bind computes its primal values again instead, and
//! its body is separated when it is transposed.

mod cut;
mod loops;

use tensure_ir::op::{Region, RuleKind};
use tensure_ir::{Builder, Op, Program, Result, Value};

use crate::dependence::{dependent, through};
use crate::prune::{Checks, with_results};
use crate::subprogram::{flagged, param_values, successor, trace, types_of};
pub(crate) use cut::cut_at_cotangents;
use cut::{Cut, Site};

/// When a value can be had.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    /// Before the enclosing loop starts.
    Invariant,
    /// In the forward pass.
    Known,
    /// Only once the tangents are given.
    Unknown,
}

#[derive(Clone, Copy)]
struct Staged {
    value: Value,
    stage: Stage,
}

/// The same function, with no region that is partly known.
pub(crate) fn separate(program: &Program, params: &[Stage]) -> Result<Program> {
    if !program.nodes().iter().any(|node| matches!(node.op, Op::Region(_))) {
        return Ok(program.clone());
    }
    let (mut b, args) = successor(program);
    let args: Vec<_> =
        args.into_iter().zip(params).map(|(value, &stage)| Staged { value, stage }).collect();
    let results = rebuild(&mut b, program, &args)?;
    Ok(b.finish(&values(&results)))
}

fn rebuild(b: &mut Builder, program: &Program, args: &[Staged]) -> Result<Vec<Staged>> {
    b.rewrite(program, args, |b, node, args| match &node.op {
        Op::Region(region) if latest(args) == Stage::Unknown => split(b, region, args),
        op => whole(b, op.clone(), args),
    })
}

/// Applies `op`, whose results wait for the latest of its operands.
fn whole(b: &mut Builder, op: Op, args: &[Staged]) -> Result<Vec<Staged>> {
    let stage = latest(args);
    Ok(b.apply_all(op, &values(args))?.into_iter().map(|value| Staged { value, stage }).collect())
}

fn latest(args: &[Staged]) -> Stage {
    args.iter().map(|arg| arg.stage).max().unwrap_or(Stage::Invariant)
}

fn values(staged: &[Staged]) -> Vec<Value> {
    staged.iter().map(|item| item.value).collect()
}

fn unknown_marks(staged: &[Staged]) -> Vec<bool> {
    staged.iter().map(|item| item.stage == Stage::Unknown).collect()
}

/// Interleaves the results of the two halves of a region, the unknown ones where `late` holds.
fn merge(late: &[bool], known: &[Staged], unknown: &[Staged]) -> Vec<Staged> {
    let mut halves = [known.iter(), unknown.iter()];
    late.iter().filter_map(|&late| halves[usize::from(late)].next().copied()).collect()
}

fn split(b: &mut Builder, region: &Region, args: &[Staged]) -> Result<Vec<Staged>> {
    let unknown = unknown_marks(args);
    match region {
        Region::Scan(scan) => loops::scan(b, scan, args),
        Region::While { test, body } => loops::repeat(b, test, body, args),
        Region::Switch(_) | Region::Bind { .. } if unknown[0] => {
            whole(b, Op::Region(region.clone()), args)
        }
        Region::Switch(branches) => switch(b, branches, args, &through(region, &unknown)),
        Region::Checkpoint(body) => recompute(b, body, args, Region::Checkpoint),
        Region::Bind { symbol, body } => {
            recompute(b, body, args, |body| Region::Bind { symbol: symbol.clone(), body })
        }
        Region::Custom { rule, .. } if rule.kind() == RuleKind::Transpose => {
            whole(b, Op::Region(region.clone()), args)
        }
        // A rule that applies a function to tangents wants its value, not its derivative.
        Region::Custom { body, .. } => {
            b.inherit(body);
            rebuild(b, body, args)
        }
    }
}

/// The part of `program` that takes only the parameters and gives only the results that are not
/// marked. The other parameters do not matter to it.
fn known_part(b: &Builder, program: &Program, unknown: &[bool], late: &[bool]) -> Result<Program> {
    let types = program.param_types();
    let narrowed = trace(b, flagged(&types, unknown, false), |b, params| {
        let mut params = params.iter().copied();
        let mut arg = |(ty, unknown): (_, &bool)| match unknown {
            false => Ok(params.next().expect("there is a parameter for each known type")),
            true => b.full(ty, 0.0),
        };
        let args = types.iter().zip(unknown).map(&mut arg).collect::<Result<Vec<_>>>()?;
        b.inline(program, &args)
    })?;
    with_results(&narrowed, &late.iter().map(|late| !late).collect::<Vec<_>>(), Checks::Keep)
}

/// Splits a region that keeps no residuals: the unknown half takes all the operands.
fn recompute(
    b: &mut Builder,
    body: &Program,
    args: &[Staged],
    region: impl Fn(Program) -> Region,
) -> Result<Vec<Staged>> {
    let marks = unknown_marks(args);
    let unknown = &marks[args.len() - body.params().len()..];
    let late = dependent(body, unknown);
    let first = Op::Region(region(known_part(b, body, unknown, &late)?));
    let known = whole(b, first, &flagged(args, &marks, false))?;
    let second = Op::Region(region(with_results(body, &late, Checks::Drop)?));
    Ok(merge(&late, &known, &whole(b, second, args)?))
}

/// Every known branch gives the residuals of all the branches: its own, and zeros for the others.
fn switch(
    b: &mut Builder,
    branches: &[Program],
    args: &[Staged],
    late: &[bool],
) -> Result<Vec<Staged>> {
    let (index, operands) = (args[0], &args[1..]);
    let stages: Vec<_> = operands.iter().map(|arg| arg.stage).collect();
    let unknown = unknown_marks(operands);
    let branches = branches.iter().map(|branch| separate(branch, &stages));
    let branches = branches.collect::<Result<Vec<_>>>()?;
    let cuts: Vec<_> = branches.iter().map(|p| Cut::new(p, &stages, late, Site::Branch)).collect();
    let computed: Vec<Vec<_>> = cuts.iter().map(Cut::computed_residuals).collect();
    let slots: Vec<Vec<_>> = (branches.iter().zip(&computed))
        .map(|(branch, values)| values.iter().map(|&value| branch.ty(value).clone()).collect())
        .collect();

    let known_operands = flagged(operands, &unknown, false);
    let mut first = vec![];
    for (own, cut) in cuts.iter().enumerate() {
        let early = cut.early(&computed[own])?;
        first.push(trace(b, early.param_types(), |b, params| {
            let mut results = b.inline(&early, params)?;
            let residuals = results.split_off(results.len() - computed[own].len());
            for (branch, types) in slots.iter().enumerate() {
                if branch == own {
                    results.extend(&residuals);
                } else {
                    for ty in types {
                        results.push(b.full(ty, 0.0)?);
                    }
                }
            }
            Ok(results)
        })?);
    }
    let first = Op::Region(Region::Switch(first));
    let mut known = whole(b, first, &[&[index], &known_operands[..]].concat())?;
    let residuals = known.split_off(late.iter().filter(|late| !**late).count());

    // An operand that no unknown branch reads must not look like a residual to an outer loop.
    let mut read = unknown;
    for value in cuts.iter().flat_map(|cut| &cut.residuals) {
        read.get_mut(value.index()).into_iter().for_each(|read| *read = true);
    }
    let given = flagged(operands, &read, true);
    let all = [&given[..], &residuals].concat();
    let (mut second, mut offset) = (vec![], given.len());
    for ((cut, branch), computed) in cuts.iter().zip(&branches).zip(&computed) {
        let params = flagged(&param_values(branch), &read, true);
        let program = cut.late(&[&params[..], computed].concat())?;
        second.push(trace(b, types_of(b, &values(&all)), |b, params| {
            let own = &params[offset..offset + computed.len()];
            b.inline(&program, &[&params[..given.len()], own].concat())
        })?);
        offset += computed.len();
    }
    let unknown = whole(b, Op::Region(Region::Switch(second)), &[vec![index], all].concat())?;
    Ok(merge(late, &known, &unknown))
}
