//! Whole Jacobians: a derivative, batched over a basis.
//!
//! Both modes give `parameters… → (results…, blocks…)`. There is a block of shape
//! `[output…, parameter…]` for each of `outputs` and each of `wrt`, the outputs varying slowest.
//! Each seeded tensor has a basis of its own, so no zero tangent meets an infinite slope of another.

use tensure_ir::op::{Compare, Layout};
use tensure_ir::{Builder, Program, Result, Shape, Value};

use crate::batch::batch;
use crate::differentiate::{jvp, pullback, require_floats};
use crate::lean::Lean;
use crate::prune::prune;
use crate::subprogram::{stacked, successor};

/// Forward mode: the work grows with the size of the parameters.
pub fn jacfwd(program: &Program, wrt: &[usize], outputs: &[usize]) -> Result<Program> {
    require_floats(program, wrt, "jacfwd")?;
    let (mut b, args) = successor(program);
    let mut results = b.inline(program, &args)?;
    let mut columns = vec![];
    for &param in wrt {
        columns.push(sweep(&mut b, &jvp(program, &[param], outputs)?, &args, outputs.len())?);
    }
    for output in 0..outputs.len() {
        for (seed, blocks) in &columns {
            let block = blocks[output];
            let shape = [&b.ty(block).shape[1..], seed].concat();
            let seed_last = (1..b.rank(block)).chain([0]).collect();
            let block = b.view(Layout::Transpose(seed_last), block)?;
            results.push(b.view(Layout::Reshape(shape), block)?);
        }
    }
    prune(&b.finish(&results))
}

/// Reverse mode: the work grows with the size of the outputs.
pub fn jacrev(program: &Program, wrt: &[usize], outputs: &[usize]) -> Result<Program> {
    require_floats(program, wrt, "jacrev")?;
    let (mut b, args) = successor(program);
    let mut results = b.inline(program, &args)?;
    for &output in outputs {
        let (seed, blocks) = sweep(&mut b, &pullback(program, wrt, &[output])?, &args, wrt.len())?;
        for block in blocks {
            let shape = [&seed, &b.ty(block).shape[1..]].concat();
            results.push(b.view(Layout::Reshape(shape), block)?);
        }
    }
    prune(&b.finish(&results))
}

/// Applies `derivative` to `args` and to every basis tensor of its last parameter. Gives that
/// parameter's shape, and the last `count` results, stacked.
fn sweep(
    b: &mut Builder,
    derivative: &Program,
    args: &[Value],
    count: usize,
) -> Result<(Shape, Vec<Value>)> {
    let seed = derivative.ty(derivative.params()[args.len()].value);
    let size = seed.volume();
    let square = [size.clone(), size.clone()];
    let (row, column) = (b.iota(&square, 0)?, b.iota(&square, 1)?);
    let diagonal = b.compare(Compare::Eq, row, column)?;
    let basis = b.cast(diagonal, seed.dtype)?;
    let basis = b.reshape(basis, &stacked(seed, &size).shape)?;

    let in_axes = [vec![None; args.len()], vec![Some(0)]].concat();
    let batched = batch(derivative, &size, &in_axes, &vec![Some(0); derivative.results().len()])?;
    let mut results = b.inline(&batched, &[args, &[basis]].concat())?;
    Ok((seed.shape.clone(), results.split_off(results.len() - count)))
}
