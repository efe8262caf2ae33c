//! `vmap`: traces a function on one example, and runs it on all at once.

use tensure_ir::{Condition, Dim, Error, Result, Type, error};

use crate::scope::{Purpose, located};
use crate::staged::stage_for;
use crate::{Array, Input, Staged};

/// Counts a negative `axis` from the end.
pub(crate) fn resolve_axis(axis: i64, rank: usize, of: impl FnOnce() -> String) -> Result<usize> {
    let position = if axis < 0 { axis + rank as i64 } else { axis };
    usize::try_from(position)
        .ok()
        .filter(|&position| position < rank)
        .ok_or_else(|| located(error!(InvalidArgument, "axis {axis} is out of range for {}", of())))
}

/// Maps `f` over the axis that `in_axes` gives for each argument, if any. With its results, `f`
/// gives the axis of each along which the examples are stacked, or none if all examples agree.
pub fn vmap<E: From<Error>>(
    args: &[Array],
    in_axes: &[Option<i64>],
    f: impl FnOnce(&[Array]) -> Result<(Vec<Array>, Vec<Option<i64>>), E>,
) -> Result<Vec<Array>, E> {
    let mut inputs = Input::like(args);
    let (size, mut in_axes) = remove_axes(&mut inputs, in_axes)?;
    let mut out_axes = vec![];
    let staged = stage_for(Purpose::Transform, &inputs, |args| {
        let (results, axes) = f(args)?;
        out_axes = axes;
        Ok::<_, E>(results)
    })?;
    let out_axes = resolve_out_axes(&staged.program.result_types(), &out_axes)?;
    in_axes.resize(staged.program.params().len(), None);
    let program = tensure_transform::batch(&staged.program, &size, &in_axes, &out_axes);
    let Staged { captures, weak, options, .. } = staged;
    Ok(Staged::new(program.map_err(located)?, captures, weak, options).call(args)?)
}

/// Makes each input that of one example. Gives the number of examples and where they were.
fn remove_axes(inputs: &mut [Input], axes: &[Option<i64>]) -> Result<(Dim, Vec<Option<usize>>)> {
    counts_agree("in_axes", axes.len(), inputs.len())?;
    let mut first: Option<(usize, Dim)> = None;
    let mut resolved = vec![];
    for (position, (Input { ty, .. }, axis)) in inputs.iter_mut().zip(axes).enumerate() {
        let of = || format!("input {position} of vmap, which is {ty}");
        let axis = axis.map(|axis| resolve_axis(axis, ty.rank(), of)).transpose();
        let axis =
            axis.map_err(|e| e.with_help("give it None in in_axes if every example shares it"))?;
        resolved.push(axis);
        let Some(size) = axis.map(|axis| ty.shape.remove(axis)) else { continue };
        let (earlier, expected) = first.get_or_insert((position, size.clone()));
        if Condition::equal(&size, &*expected).decide() == Some(false) {
            let error = error!(
                ShapeMismatch,
                "vmap finds {expected} examples in input {earlier}, but {size} in input {position}"
            );
            let help = "give the mapped axes one size, or choose others with in_axes";
            return Err(located(error.with_help(help)));
        }
    }
    let nothing = || located(error!(InvalidArgument, "vmap needs an argument to map over"));
    Ok((first.ok_or_else(nothing)?.1, resolved))
}

fn resolve_out_axes(results: &[Type], axes: &[Option<i64>]) -> Result<Vec<Option<usize>>> {
    counts_agree("out_axes", axes.len(), results.len())?;
    let resolve = |(position, (ty, axis)): (usize, (&Type, &Option<i64>))| {
        let of = || format!("result {position} of vmap, which is {ty} for each example");
        axis.map(|axis| resolve_axis(axis, ty.rank() + 1, of)).transpose()
    };
    results.iter().zip(axes).enumerate().map(resolve).collect()
}

fn counts_agree(name: &str, given: usize, arrays: usize) -> Result<()> {
    if given == arrays {
        return Ok(());
    }
    Err(located(error!(InvalidArgument, "{name} has {given} entries for {arrays} arrays")))
}
