//! The running fold of an associative function.
//!
//! It is one sequential loop. A tree does twice the work, through strided temporaries, to gain a
//! depth that a few cores cannot use; and a loop needs no concrete length.

use tensure_ir::op::{Region, Scan};
use tensure_ir::{Builder, Condition, Dim, Op, Program, Result, Value, ensure};

use crate::subprogram::{trace, types_of};

/// The inclusive running fold of `elements` along `axis`, from the far end if `reverse`.
///
/// `combine` is `(captures…, folded…, next…) → folded…`, on slices that keep `axis` at size 1.
pub fn associative_scan(
    b: &mut Builder,
    combine: &Program,
    captures: &[Value],
    elements: &[Value],
    axis: usize,
    reverse: bool,
) -> Result<Vec<Value>> {
    for ty in types_of(b, elements) {
        ensure!(axis < ty.rank(), InvalidArgument, "associative_scan: {ty} has no axis {axis}");
    }
    let Some(length) = elements.first().map(|&first| b.ty(first).shape[axis].clone()) else {
        return Ok(vec![]);
    };
    for ty in types_of(b, elements) {
        b.oblige(Condition::equal(&ty.shape[axis], &length), || {
            format!("associative_scan: axis {axis} of {ty} must have size {length}")
        })?;
    }
    if length == Dim::ZERO {
        return Ok(elements.to_vec());
    }
    let steps = &length - 1;
    let starts = if reverse { (steps.clone(), Dim::ZERO) } else { (Dim::ZERO, Dim::ONE) };
    let (mut firsts, mut rests) = (vec![], vec![]);
    for &element in elements {
        firsts.push(b.slice(element, axis, starts.0.clone(), Dim::ONE)?);
        let rest = b.slice(element, axis, starts.1.clone(), steps.clone())?;
        rests.push(b.move_axis(rest, axis, 0)?);
    }
    let whole = [captures, &firsts].concat();
    let mut types = types_of(b, &[&whole[..], &firsts].concat());
    types[whole.len()..].iter_mut().for_each(|ty| drop(ty.shape.remove(axis)));
    let body = trace(b, types, |b, params| {
        let (mut args, next) = (params[..whole.len()].to_vec(), &params[whole.len()..]);
        for (&next, &folded) in next.iter().zip(&params[captures.len()..]) {
            args.push(b.reshape(next, &b.shape(folded))?);
        }
        let mut results = b.inline(combine, &args)?;
        let (given, needed) = (results.len(), next.len());
        ensure!(
            given == needed,
            InvalidArgument,
            "associative_scan: the function gives {given} arrays for {needed}"
        );
        for (position, &next) in next.iter().enumerate() {
            results.push(b.reshape(results[position], &b.shape(next))?);
        }
        Ok(results)
    })?;
    let (captures, carries) = (captures.len(), elements.len());
    let scan = Scan { body, length: steps, captures, carries, reverse };
    let results = b.apply_all(Op::Region(Region::Scan(scan)), &[whole, rests].concat())?;
    let join = |(&first, &rest): (&Value, &Value)| {
        let rest = b.move_axis(rest, 0, axis)?;
        b.concat(&if reverse { [rest, first] } else { [first, rest] }, axis)
    };
    firsts.iter().zip(&results[carries..]).map(join).collect()
}
