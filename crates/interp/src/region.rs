//! Loops, branches and calls. A carry moves into the body, so that the body may update it in place.

use tensure_ir::op::{Region, Scan};
use tensure_ir::{Dim, Program, Result, Sizes};
use tensure_runtime::Tensor;

use crate::evaluate::{Evaluator, integer, size, sizes};

pub(crate) fn apply(region: &Region, mut args: Vec<Tensor>) -> Result<Vec<Tensor>> {
    match region {
        Region::Scan(op) => scan(op, args),
        Region::While { test, body } => repeat(test, body, args),
        Region::Switch(branches) => {
            let index = integer(&args.remove(0)).clamp(0, branches.len() as i64 - 1);
            Evaluator::new(&branches[index as usize]).run(args)
        }
        Region::Checkpoint(body) | Region::Custom { body, .. } => Evaluator::new(body).run(args),
        Region::Bind { symbol, body } => {
            let size = Dim::from(integer(&args.remove(0)).max(1));
            Evaluator::new(&body.specialize(&Sizes::from([(symbol.clone(), size)]))?).run(args)
        }
    }
}

fn repeat(test: &Program, body: &Program, mut captures: Vec<Tensor>) -> Result<Vec<Tensor>> {
    let mut carries = captures.split_off(captures.len() - body.results().len());
    let (test, body) = (Evaluator::new(test), Evaluator::new(body));
    while integer(&test.run([&captures[..], &carries[..]].concat())?[0]) != 0 {
        carries = body.run(captures.iter().cloned().chain(carries).collect())?;
    }
    Ok(carries)
}

fn scan(op: &Scan, mut captures: Vec<Tensor>) -> Result<Vec<Tensor>> {
    let inputs = captures.split_off(op.captures + op.carries);
    let mut carries = captures.split_off(op.captures);
    let (length, body) = (size(&op.length)?, Evaluator::new(&op.body));
    let mut outputs = vec![];
    for ty in &op.body.result_types()[op.carries..] {
        outputs.push(Tensor::zeros(ty.dtype, &[vec![length], sizes(ty)?].concat())?);
    }
    for step in 0..length {
        let index = if op.reverse { length - 1 - step } else { step };
        let mut args: Vec<_> = captures.iter().cloned().chain(carries).collect();
        for input in &inputs {
            let width = input.byte_len() / length;
            let row = &input.bytes()[index * width..][..width];
            args.push(Tensor::from_bytes(input.dtype(), &input.shape()[1..], row)?);
        }
        carries = body.run(args)?;
        for (output, row) in outputs.iter_mut().zip(carries.drain(op.carries..)) {
            let width = row.byte_len();
            output.make_mut::<u8>()?[index * width..][..width].copy_from_slice(row.bytes());
        }
    }
    carries.append(&mut outputs);
    Ok(carries)
}
