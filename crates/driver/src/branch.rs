//! `cond` and `switch`: every branch is traced, and one runs.

use tensure_ir::op::{Binary, Region, Unary};
use tensure_ir::{DType, Error, Op, Result, Scalar, Type, error};

use crate::conform::{mismatch, yields};
use crate::scope::{Purpose, located};
use crate::staged::{all_captures, apply_region, stage_for};
use crate::{Array, Input, Staged};

/// Runs `branch(true, …)` if the scalar `predicate` is nonzero, else `branch(false, …)`.
pub fn cond<E: From<Error>>(
    predicate: &Array,
    operands: &[Array],
    mut branch: impl FnMut(bool, &[Array]) -> Result<Vec<Array>, E>,
) -> Result<Vec<Array>, E> {
    ensure_scalar(predicate, "the predicate of cond")?;
    let index = predicate.map(|builder, x| {
        // A predicate is a constant to differentiation, even if it is a float.
        let x =
            if builder.dtype(x).is_float() { builder.apply(Op::StopGradient, &[x])? } else { x };
        let holds = builder.cast(x, DType::Bool)?;
        let fails = builder.unary(Unary::Not, holds)?;
        builder.cast(fails, DType::I64)
    })?;
    choose("cond", index, 2, operands, |position, operands| branch(position == 0, operands))
}

/// Runs the branch at `index`, which is clamped to the `count` of them.
pub fn switch<E: From<Error>>(
    index: &Array,
    count: usize,
    operands: &[Array],
    branch: impl FnMut(usize, &[Array]) -> Result<Vec<Array>, E>,
) -> Result<Vec<Array>, E> {
    ensure_scalar(index, "the index of switch")?;
    if index.dtype().is_float() {
        let error = error!(DType, "the index of switch is {}, but must be an integer", index.ty());
        return Err(located(error.with_help("cast it to an integer")).into());
    }
    if count == 0 {
        return Err(located(error!(InvalidArgument, "switch needs at least one branch")).into());
    }
    let index = index.map(|builder, mut x| {
        if builder.dtype(x) == DType::U64 {
            // The cast would wrap a huge index round to the first branch.
            let bound = builder.constant(Scalar::from_int(DType::U64, count as i128))?;
            x = builder.binary(Binary::Min, x, bound)?;
        }
        builder.cast(x, DType::I64)
    })?;
    choose("switch", index, count, operands, branch)
}

pub(crate) fn ensure_scalar(array: &Array, name: &str) -> Result<()> {
    let ty = array.ty();
    if ty.rank() == 0 {
        return Ok(());
    }
    Err(located(
        error!(ShapeMismatch, "{name} is {ty}, but must be a scalar")
            .with_help("reduce it, or use where or vmap to decide for each element"),
    ))
}

fn choose<E: From<Error>>(
    name: &str,
    index: Array,
    count: usize,
    operands: &[Array],
    mut branch: impl FnMut(usize, &[Array]) -> Result<Vec<Array>, E>,
) -> Result<Vec<Array>, E> {
    let inputs = Input::like(operands);
    let trace = |position| stage_for(Purpose::Transform, &inputs, |args| branch(position, args));
    let branches = (0..count).map(trace).collect::<Result<Vec<_>, E>>()?;
    let branches: Vec<_> = branches.iter().collect();
    let (dtypes, weak) = join_results(name, &branches).map_err(located)?;
    let captures = all_captures(&branches);
    let programs = branches.iter().map(|branch| branch.as_region(&captures, &dtypes));
    let region = Region::Switch(programs.collect::<Result<_>>()?);
    Ok(apply_region(region, &branches, &[&[index], &captures[..], operands].concat(), &weak)?)
}

/// The dtype of each result, and whether it is weak: a weak one gives way to the other branches.
fn join_results(name: &str, branches: &[&Staged]) -> Result<(Vec<DType>, Vec<bool>)> {
    let (mut types, mut weak) = (branches[0].program.result_types(), branches[0].weak.clone());
    for branch in &branches[1..] {
        let (count, other) = (types.len(), branch.weak.len());
        if count != other {
            return Err(error!(
                InvalidArgument,
                "the branches of {name} give {count} and {other} arrays"
            )
            .with_help("return the same structure from every branch"));
        }
        for (position, mut found) in branch.program.result_types().into_iter().enumerate() {
            let (joined, found_weak): (&mut Type, _) =
                (&mut types[position], branch.weak[position]);
            if found_weak && yields(found.dtype, joined.dtype) {
                found.dtype = joined.dtype;
            } else if weak[position] && yields(joined.dtype, found.dtype) {
                joined.dtype = found.dtype;
            }
            weak[position] &= found_weak;
            if let Some(code) = mismatch(&found, joined) {
                let message = format!(
                    "result {position} of {name} is {joined} in one branch, but {found} in another"
                );
                return Err(Error::new(code, message).with_help("give it one type in every branch"));
            }
        }
    }
    Ok((types.iter().map(|ty| ty.dtype).collect(), weak))
}
