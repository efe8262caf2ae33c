//! Loops as regions. A carry keeps one type throughout; a weak initial value takes the dtype that
//! the body gives it, which is found by tracing the body again.

use tensure_ir::composite::Operand;
use tensure_ir::op::{Compare, Region, Scan};
use tensure_ir::{Condition, DType, Dim, Error, Result, error};

use crate::batch::resolve_axis;
use crate::branch::ensure_scalar;
use crate::conform::{mismatch, yields};
use crate::scope::{Purpose, located};
use crate::staged::{all_captures, apply_region, apply_using, stage_for};
use crate::{Array, Input, Staged, apply};

/// A traced body whose carries go out with the types that they came in with.
struct Settled {
    body: Staged,
    initial: Vec<Array>,
    /// Whether each of the body's results is weak, whatever the number of steps.
    weak: Vec<bool>,
}

impl Settled {
    fn dtypes(&self) -> Vec<DType> {
        self.initial.iter().map(Array::dtype).collect()
    }
}

/// Traces `body`, which takes the carries and then `slices`, and gives the carries first. The first
/// `hidden` carries are not the user's. A weak dtype only ever rises, so this ends.
fn settle<E: From<Error>>(
    name: &str,
    (initial, hidden): (&[Array], usize),
    slices: &[Input],
    mut body: impl FnMut(&[Array]) -> Result<Vec<Array>, E>,
) -> Result<Settled, E> {
    let mut initial = initial.to_vec();
    loop {
        let inputs = [&Input::like(&initial), slices].concat();
        let body = stage_for(Purpose::Transform, &inputs, &mut body)?;
        let (mut types, mut promoted) = (body.program.result_types(), false);
        for ((carry, next), &weak) in initial.iter_mut().zip(&mut types).zip(&body.weak) {
            if weak && yields(next.dtype, carry.dtype()) {
                next.dtype = carry.dtype();
            } else if carry.weak && carry.dtype() != next.dtype && yields(carry.dtype(), next.dtype)
            {
                *carry = carry.yield_to(next.dtype)?.weakened(weak);
                promoted = true;
            }
        }
        if promoted {
            continue;
        }
        for (position, (carry, next)) in initial.iter().zip(&types).skip(hidden).enumerate() {
            if let Some(code) = mismatch(&carry.ty(), next) {
                let ty = carry.ty();
                let message =
                    format!("carry {position} of {name} enters as {ty}, but leaves as {next}");
                let help = "give the initial value the type that the body returns, or the reverse";
                return Err(located(Error::new(code, message).with_help(help)).into());
            }
        }
        let mut weak = body.weak.clone();
        weak.iter_mut().zip(&initial).for_each(|(weak, carry)| *weak &= carry.weak);
        return Ok(Settled { body, initial, weak });
    }
}

fn same_count(name: &str, carries: &[Array], next: &[Array]) -> Result<()> {
    let (count, given) = (carries.len(), next.len());
    if count == given {
        return Ok(());
    }
    Err(located(
        error!(InvalidArgument, "the body of {name} takes {count} carries, but returns {given}")
            .with_help("return a carry of the same structure as the initial one"),
    ))
}

/// Runs `body(carries, slices) -> (carries, outputs)` along the first axis of the `inputs`. Gives
/// the last carries and the stacked outputs.
pub fn scan<E: From<Error>>(
    initial: &[Array],
    inputs: &[Array],
    length: Option<Dim>,
    reverse: bool,
    mut body: impl FnMut(&[Array], &[Array]) -> Result<(Vec<Array>, Vec<Array>), E>,
) -> Result<(Vec<Array>, Vec<Array>), E> {
    let (length, slices) = slice_inputs(inputs, length).map_err(located)?;
    let settled = settle("scan", (initial, 0), &slices, |args| {
        let (carries, slices) = args.split_at(initial.len());
        let (next, outputs) = body(carries, slices)?;
        same_count("scan", carries, &next)?;
        Ok::<_, E>([next, outputs].concat())
    })?;
    let mut carries = apply_scan(&settled, inputs, length, reverse)?;
    let outputs = carries.split_off(initial.len());
    Ok((carries, outputs))
}

/// The number of steps, and what each step sees of the inputs.
fn slice_inputs(inputs: &[Array], mut length: Option<Dim>) -> Result<(Dim, Vec<Input>)> {
    let mut slices = Input::like(inputs);
    for (position, Input { ty, .. }) in slices.iter_mut().enumerate() {
        let steps = ty.shape.first().ok_or_else(|| {
            error!(
                ShapeMismatch,
                "input {position} of scan is {ty}, which has no axis to step along"
            )
            .with_help("close over it instead")
        })?;
        let length = length.get_or_insert(steps.clone());
        if Condition::equal(steps, &*length).decide() == Some(false) {
            return Err(error!(
                ShapeMismatch,
                "scan has {length} steps, but input {position} is {ty}"
            )
            .with_help("give every input the same first size"));
        }
        ty.shape.remove(0);
    }
    let length =
        length.ok_or_else(|| error!(InvalidArgument, "scan needs an input or a length"))?;
    Ok((length, slices))
}

fn apply_scan(
    settled: &Settled,
    inputs: &[Array],
    length: Dim,
    reverse: bool,
) -> Result<Vec<Array>> {
    let Settled { body, initial, weak } = settled;
    let region = Region::Scan(Scan {
        body: body.as_region(&body.captures, &settled.dtypes())?,
        length,
        captures: body.captures.len(),
        carries: initial.len(),
        reverse,
    });
    apply_region(region, &[body], &[&body.captures, initial, inputs].concat(), weak)
}

/// Replaces the carries by `body` of them for as long as `test` gives true.
pub fn while_loop<E: From<Error>>(
    initial: &[Array],
    test: impl FnOnce(&[Array]) -> Result<Array, E>,
    mut body: impl FnMut(&[Array]) -> Result<Vec<Array>, E>,
) -> Result<Vec<Array>, E> {
    let settled = settle("while_loop", (initial, 0), &[], |carries| {
        let next = body(carries)?;
        same_count("while_loop", carries, &next)?;
        Ok::<_, E>(next)
    })?;
    apply_while(&settled, test)
}

fn apply_while<E: From<Error>>(
    settled: &Settled,
    test: impl FnOnce(&[Array]) -> Result<Array, E>,
) -> Result<Vec<Array>, E> {
    let Settled { body, initial, weak } = settled;
    let test = stage_for(Purpose::Transform, &Input::like(initial), |carries| {
        let verdict = test(carries)?;
        ensure_scalar(&verdict, "the condition of while_loop")?;
        if verdict.dtype() != DType::Bool {
            let error =
                error!(DType, "the condition of while_loop is {}, not a bool", verdict.ty());
            return Err(located(error.with_help("compare it with something")).into());
        }
        Ok::<_, E>(vec![verdict])
    })?;
    let functions = [&test, body];
    let captures = all_captures(&functions);
    let region = Region::While {
        test: test.as_region(&captures, &[])?,
        body: body.as_region(&captures, &settled.dtypes())?,
    };
    Ok(apply_region(region, &functions, &[&captures[..], initial].concat(), weak)?)
}

/// Replaces the carries by `body(i, carries)` for each `i` from `lower` up to but without `upper`.
/// Bounds that are known give a scan, and others a while loop.
pub fn fori_loop<E: From<Error>>(
    lower: &Array,
    upper: &Array,
    initial: &[Array],
    mut body: impl FnMut(&Array, &[Array]) -> Result<Vec<Array>, E>,
) -> Result<Vec<Array>, E> {
    let known = |bound: &Array| bound.as_scalar()?.to_int();
    let trips = known(lower).zip(known(upper)).map(|(lower, upper)| (upper - lower).max(0));
    let (lower, upper) = common_bounds(lower, upper)?;
    let settled = settle("fori_loop", (&[&[lower], initial].concat(), 1), &[], |carries| {
        let (i, carries) = (&carries[0], &carries[1..]);
        let next = body(i, carries)?;
        same_count("fori_loop", carries, &next)?;
        let successor = i.map(|builder, i| {
            let one = builder.full_like(i, 1.0)?;
            builder.add(i, one)
        })?;
        Ok::<_, E>([vec![successor], next].concat())
    })?;
    let mut carries = match trips.and_then(|trips| i64::try_from(trips).ok()) {
        Some(trips) => apply_scan(&settled, &[], trips.into(), false)?,
        None => apply_while(&settled, |carries| {
            let below = apply(&[carries[0].clone(), upper], |builder, args| {
                Ok(vec![Operand::strong(builder.compare(
                    Compare::Lt,
                    args[0].value,
                    args[1].value,
                )?)])
            });
            Ok::<_, E>(below?.remove(0))
        })?,
    };
    carries.remove(0);
    Ok(carries)
}

/// The bounds as integers of one dtype, which is weak only if both are.
fn common_bounds(lower: &Array, upper: &Array) -> Result<(Array, Array)> {
    for bound in [lower, upper] {
        ensure_scalar(bound, "a bound of fori_loop")?;
        if !bound.dtype().is_integer() {
            let error = error!(DType, "a bound of fori_loop is {}, not an integer", bound.ty());
            return Err(located(error.with_help("cast it to an integer")));
        }
    }
    let weak = lower.weak && upper.weak;
    let (lower, upper) = (lower.yield_to(upper.dtype())?, upper.yield_to(lower.dtype())?);
    if lower.dtype() == upper.dtype() {
        return Ok((lower.weakened(weak), upper));
    }
    let widen = |bound: Array| bound.map(|builder, x| builder.cast(x, DType::I64));
    Ok((widen(lower)?, widen(upper)?))
}

/// The running results of the associative `combine` along `axis`. It is traced once, on slices
/// that keep the axis with size 1.
pub fn associative_scan<E: From<Error>>(
    elements: &[Array],
    axis: i64,
    reverse: bool,
    combine: impl FnOnce(&[Array], &[Array]) -> Result<Vec<Array>, E>,
) -> Result<Vec<Array>, E> {
    let Some(first) = elements.first().map(Array::ty) else { return Ok(vec![]) };
    let axis = resolve_axis(axis, first.rank(), || format!("associative_scan of {first}"))?;
    let mut slices = Input::like(elements);
    for Input { ty, .. } in &mut slices {
        resolve_axis(axis as i64, ty.rank(), || format!("associative_scan of {ty}"))?;
        ty.shape[axis] = Dim::ONE;
    }
    let staged = stage_for(Purpose::Transform, &[&slices[..], &slices].concat(), |args| {
        let (earlier, later) = args.split_at(slices.len());
        let combined = combine(earlier, later)?;
        same_count("associative_scan", earlier, &combined)?;
        let conform = |(position, (array, slice)): (usize, (&Array, &Input))| {
            array.conform(&slice.ty, || format!("result {position} of the combining function"))
        };
        Ok::<_, E>(combined.iter().zip(&slices).enumerate().map(conform).collect::<Result<_>>()?)
    })?;
    let combine = staged.as_region(&staged.captures, &[])?;
    Ok(apply_using(
        &[&staged],
        &[&staged.captures, elements].concat(),
        &[],
        |builder, operands| {
            let (captures, elements) = operands.split_at(staged.captures.len());
            tensure_transform::associative_scan(
                builder, &combine, captures, elements, axis, reverse,
            )
        },
    )?)
}
