//! Sequences within a model. Their lengths and positions must be known, and no trace of them is
//! left in the program.

use tensure_ir::composite::Array;
use tensure_ir::{Dim, Result, ensure, error};

use super::rules;
use super::shape::parts;
use crate::import::node::{Item, Node, call, ceil_div};

/// The most tensors in one sequence.
const MAX_LENGTH: usize = 1 << 12;

rules! {
    SequenceEmpty(_) => sequence(vec![]);
    SequenceConstruct(n) => sequence(n.inputs()?);
    SequenceLength(n) => n.scope.array(&members(n)?.len().into());
    SequenceAt(n) => members(n).and_then(|all| Ok(all[position(n, 1, all.len(), 0)?]));
    SequenceInsert(n) => {
        let mut all = members(n)?;
        all.insert(position(n, 2, all.len(), 1)?, n.input(1)?);
        sequence(all)
    };
    SequenceErase(n) => {
        let mut all = members(n)?;
        all.remove(position(n, 1, all.len(), 0)?);
        sequence(all)
    };
    SplitToSequence(n, x) => sequence(split(n, x)?);
    ConcatFromSequence(n) => {
        let function = if n.or("new_axis", false)? { "stack" } else { "concatenate" };
        call!(n, function, members(n)?, n.required::<i64>("axis")?)
    };
}

fn within_limit(length: usize) -> Result<usize> {
    ensure!(
        length <= MAX_LENGTH,
        Limit,
        "a sequence of {length} is past the limit of {MAX_LENGTH}"
    );
    Ok(length)
}

fn sequence(members: Vec<Array>) -> Result<Item> {
    within_limit(members.len())?;
    Ok(Item::Sequence(members.iter().map(|member| member.value).collect()))
}

fn members(n: Node) -> Result<Vec<Array>> {
    let Some(Item::Sequence(values)) = n.items.first() else {
        return Err(error!(BadFile, "the first input must be a sequence"));
    };
    Ok(values.iter().map(|&value| n.array(value)).collect())
}

/// The place that an input names among `length + spare`; the last one, if it is left out.
fn position(n: Node, input: usize, length: usize, spare: i64) -> Result<usize> {
    let (length, given) = (length as i64, n.optional(input)?);
    let given = given.map_or(Ok(length + spare - 1), |given| n.integer(given))?;
    let is_within = (-length..length + spare).contains(&given);
    ensure!(
        is_within,
        IndexOutOfRange,
        "position {given} is out of range for a sequence of {length}"
    );
    Ok(if given < 0 { given + length } else { given } as usize)
}

fn split<'s>(n: Node<'s>, x: Array<'s>) -> Result<Vec<Array<'s>>> {
    let (axis, given) = (n.axis(x, 0)?, n.optional(1)?);
    let length = match given {
        Some(lengths) if lengths.rank() > 0 => return parts(x, axis, &n.dims(lengths)?),
        Some(length) => n.dim(length)?,
        None => Dim::ONE,
    };
    ensure!(
        length.as_constant().is_none_or(|length| length >= 1),
        InvalidArgument,
        "a part is empty"
    );
    let count = n.integer(x.lift(ceil_div(&x.size(axis), &length))?)?;
    let mut lengths = vec![length.clone(); within_limit(count as usize)?];
    if let Some(last) = lengths.last_mut() {
        *last = x.size(axis) - length * (count - 1);
    }
    let parts = parts(x, axis, &lengths)?;
    match given.is_some() || n.or("keepdims", true)? {
        true => Ok(parts),
        false => parts.into_iter().map(|part| part.remove_axis(axis)).collect(),
    }
}
