//! Splits loops. The known loop stacks what changes from trip to trip, and nothing else.

use std::collections::BTreeSet;

use tensure_ir::op::{Layout, Region, Scan};
use tensure_ir::{Builder, DType, Dim, Op, Program, Result, Type, Value};

use super::cut::{Cut, Site};
use super::{Stage, Staged, known_part, latest, merge, separate, unknown_marks, values, whole};
use crate::dependence::{dependent, settle, while_carries};
use crate::lean::Lean;
use crate::prune::{Checks, with_results};
use crate::subprogram::{
    collect_symbols, copy, flagged, fresh_symbol, param_values, trace, types_of,
};

pub(super) fn scan(b: &mut Builder, scan: &Scan, args: &[Staged]) -> Result<Vec<Staged>> {
    let (captures, first_input) = (scan.captures, scan.captures + scan.carries);
    let mut unknown = unknown_marks(args);
    let late = settle(&scan.body, &mut unknown, captures..first_input);
    let stage = |(position, unknown): (usize, &bool)| match unknown {
        true => Stage::Unknown,
        false if position < captures => Stage::Invariant,
        false => Stage::Known,
    };
    let stages: Vec<_> = unknown.iter().enumerate().map(stage).collect();
    let body = separate(&scan.body, &stages)?;
    let cut = Cut::new(&body, &stages, &late, Site::Loop { first_input });
    let params = param_values(&body);

    let (mut invariant, varying): (Vec<_>, Vec<_>) =
        cut.residuals.iter().partition(|value| cut.stages[value.index()] == Stage::Invariant);
    let (inputs, stored): (Vec<Value>, Vec<_>) = varying
        .into_iter()
        .partition(|value: &Value| (first_input..args.len()).contains(&value.index()));

    let count_known = |marks: &[bool]| marks.iter().filter(|unknown| !**unknown).count();
    let first = Scan {
        body: cut.early(&stored)?,
        captures: count_known(&unknown[..captures]),
        carries: count_known(&unknown[captures..first_input]),
        ..scan.clone()
    };
    let carries = scan.carries - first.carries;
    let mut known = whole(b, Op::Region(Region::Scan(first)), &flagged(args, &unknown, false))?;
    let stacks = known.split_off(known.len() - stored.len());

    invariant.extend(captured_views(&body, &unknown[..captures]));
    let given = params.iter().copied().zip(values(&args[..captures]));
    let mut operands = copy(b, &body, given, &invariant, |_| false)?;
    let moving = [flagged(&params[captures..], &unknown[captures..], true), inputs].concat();
    operands.extend(moving.iter().map(|param| args[param.index()].value).chain(values(&stacks)));
    let second = Scan {
        captures: invariant.len(),
        carries,
        body: cut.late(&[invariant, moving, stored].concat())?,
        ..scan.clone()
    };
    let results = b.apply_all(Op::Region(Region::Scan(second)), &operands)?;
    Ok(merge(&late, &known, &at_stage(results, latest(args))))
}

/// The unknown captures, or the views of them that the body reads. With those views taken outside
/// the loop, a trip adds its cotangent to just the part it read, and in that part's own layout.
fn captured_views(body: &Program, unknown_captures: &[bool]) -> Vec<Value> {
    let mut is_view = unknown_captures.to_vec();
    is_view.resize(body.value_count(), false);
    let mut read: BTreeSet<_> = body.results().iter().copied().collect();
    for node in body.nodes() {
        use Layout::{Reshape, Reverse, Slice, Transpose};
        if matches!(node.op, Op::Layout(Reshape(_) | Transpose(_) | Reverse(_) | Slice { .. }))
            && is_view[node.args[0].index()]
        {
            is_view[node.result().index()] = true;
        } else {
            read.extend(node.args.iter().filter(|arg| is_view[arg.index()]));
        }
    }
    read.into_iter().filter(|value| is_view[value.index()]).collect()
}

fn at_stage(values: Vec<Value>, stage: Stage) -> Vec<Staged> {
    values.into_iter().map(|value| Staged { value, stage }).collect()
}

/// Splits a `while`. The known loop counts its trips, and the unknown half is a scan of that length.
pub(super) fn repeat(
    b: &mut Builder,
    test: &Program,
    body: &Program,
    args: &[Staged],
) -> Result<Vec<Staged>> {
    let mut unknown = unknown_marks(args);
    let late = settle(body, &mut unknown, while_carries(body));
    if dependent(test, &unknown)[0] {
        return whole(
            b,
            Op::Region(Region::While { test: test.clone(), body: body.clone() }),
            args,
        );
    }
    let halves = (known_part(b, test, &unknown, &[false])?, known_part(b, body, &unknown, &late)?);
    let zero = Staged { value: b.size(&Dim::ZERO)?, stage: Stage::Invariant };
    let operands = [flagged(args, &unknown, false), vec![zero]].concat();
    let counting = counting(b, &halves.0, &halves.1)?;
    let mut known = whole(b, Op::Region(counting), &operands)?;
    let trips = known.remove(known.len() - 1).value;

    // A bound symbol is at least 1, so a loop that never ran takes the first branch.
    let operands = [vec![trips], values(args)].concat();
    let types = types_of(b, &operands);
    let skipped = trace(b, types.clone(), |_, params| {
        Ok(flagged(&params[1..][while_carries(body)], &late, true))
    })?;
    let replay = replay(b, body, &late)?;
    let replayed = trace(b, types, |b, params| b.apply_all(Op::Region(replay), params))?;
    let guarded = Op::Region(Region::Switch(vec![skipped, replayed]));
    let results = b.apply_all(guarded, &[&[trips], &operands[..]].concat())?;
    Ok(merge(&late, &known, &at_stage(results, Stage::Unknown)))
}

/// The `while`, with a last carry that counts its trips.
fn counting(b: &Builder, test: &Program, body: &Program) -> Result<Region> {
    let count = body.params().len();
    let types = [body.param_types(), vec![Type::scalar(DType::I64)]].concat();
    let test = trace(b, types.clone(), |b, params| b.inline(test, &params[..count]))?;
    let body = trace(b, types, |b, params| {
        Ok([b.inline(body, &params[..count])?, vec![b.shifted(params[count], 1.0)?]].concat())
    })?;
    Ok(Region::While { test, body })
}

/// A region that takes a trip count and the operands of a `while`, and gives the marked carries.
fn replay(b: &Builder, body: &Program, results: &[bool]) -> Result<Region> {
    let mut taken = BTreeSet::new();
    collect_symbols(body, &mut taken);
    let (symbol, carries) = (fresh_symbol(&taken), while_carries(body));
    let scan = Scan {
        body: body.clone(),
        length: Dim::symbol(symbol.clone()),
        captures: carries.start,
        carries: carries.len(),
        reverse: false,
    };
    let all = trace(b, body.param_types(), |b, x| b.apply_all(Op::Region(Region::Scan(scan)), x))?;
    Ok(Region::Bind { symbol, body: with_results(&all, results, Checks::Drop)? })
}
