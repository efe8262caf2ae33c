//! Which results depend on which operands, through data or control. The same question decides
//! what is batched and what must wait for the tangents.

use std::ops::Range;

use tensure_ir::op::Region;
use tensure_ir::{Op, Program};

/// Marks the results of `program` that depend on a marked parameter.
pub(crate) fn dependent(program: &Program, params: &[bool]) -> Vec<bool> {
    let mut marks = params.to_vec();
    for node in &program.nodes()[params.len()..] {
        let args: Vec<_> = node.args.iter().map(|arg| marks[arg.index()]).collect();
        match &node.op {
            Op::Region(region) if args.contains(&true) => marks.extend(through(region, &args)),
            _ => marks.extend(node.results().map(|_| args.contains(&true))),
        }
    }
    program.results().iter().map(|value| marks[value.index()]).collect()
}

/// Marks the results of `region` that depend on a marked operand.
pub(crate) fn through(region: &Region, args: &[bool]) -> Vec<bool> {
    let or = |marks: Vec<bool>, control: bool| marks.into_iter().map(|m| m || control).collect();
    match region {
        Region::Scan(scan) => {
            settle(&scan.body, &mut args.to_vec(), scan.captures..scan.captures + scan.carries)
        }
        Region::While { test, body } => {
            let mut args = args.to_vec();
            let marks = settle(body, &mut args, while_carries(body));
            or(marks, dependent(test, &args)[0])
        }
        Region::Switch(branches) => {
            let marks = branches.iter().map(|branch| dependent(branch, &args[1..]));
            let join = |a: Vec<bool>, b| a.into_iter().zip(b).map(|(a, b)| a || b).collect();
            or(marks.reduce(join).unwrap_or_default(), args[0])
        }
        Region::Checkpoint(body) => dependent(body, args),
        // The rule may read any operand, whatever the body does.
        Region::Custom { body, .. } => vec![args.contains(&true); body.results().len()],
        Region::Bind { body, .. } => or(dependent(body, &args[1..]), args[0]),
    }
}

/// Marks every carry of a loop that some trip marks, and returns the marks of the body's results.
pub(crate) fn settle(body: &Program, params: &mut [bool], carries: Range<usize>) -> Vec<bool> {
    loop {
        let mut results = dependent(body, params);
        let mut changed = false;
        for (param, result) in params[carries.clone()].iter_mut().zip(&mut results) {
            changed |= *result && !*param;
            *param |= *result;
            *result = *param;
        }
        if !changed {
            return results;
        }
    }
}

/// The positions of the carries among the operands of a `while` with this body.
pub(crate) fn while_carries(body: &Program) -> Range<usize> {
    body.params().len() - body.results().len()..body.params().len()
}
