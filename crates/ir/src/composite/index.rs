//! NumPy's indexing, for reading and for updating.
//!
//! Slices and constant positions are views. Index arrays make one gather or scatter, and are
//! checked first: while tracing if they are constants, else when the program runs.

use super::Arg;
use super::arg::Rest;
use super::array::Array;
use super::catalogue::functions;
use super::reduce::on_dtype;
use super::selection::{Pick, Selection, Span};
use super::shape::join;
use crate::op::{Layout, Monoid};
use crate::{DType, Dim, Op, Result};

functions! {
    getitem(x, items: Rest<Arg>) => getitem(x, &items.0);
    setitem(x, value, items: Rest<Arg>) => update(x, &items.0, value, None);
    at_set(x, value, items: Rest<Arg>) => update(x, &items.0, value, None);
    at_add(x, value, items: Rest<Arg>) => update(x, &items.0, value, Some(Monoid::Sum));
    at_multiply(x, value, items: Rest<Arg>) => update(x, &items.0, value, Some(Monoid::Prod));
    at_max(x, value, items: Rest<Arg>) => update(x, &items.0, value, Some(Monoid::Max));
    at_min(x, value, items: Rest<Arg>) => update(x, &items.0, value, Some(Monoid::Min));
}

pub(super) fn getitem<'s>(x: Array<'s>, items: &[Arg]) -> Result<Array<'s>> {
    let selection = Selection::new(x, items)?;
    let picked = match selection.spans() {
        Some(spans) => view(x, &spans)?,
        None => {
            let (batch, indices) = selection.indices()?;
            x.apply(Op::Gather { batch }, &indices)?
        }
    };
    picked.reshape(&selection.shape())
}

fn view<'s>(x: Array<'s>, spans: &[Span]) -> Result<Array<'s>> {
    spans.iter().enumerate().try_fold(x, |x, (axis, span)| span.read(x, axis))
}

/// `x` with `value` at the indexed places, or combined with what is there.
pub(super) fn update<'s>(
    x: Array<'s>,
    items: &[Arg],
    value: Array<'s>,
    combine: Option<Monoid>,
) -> Result<Array<'s>> {
    let (x, value) = (x.strong(), value.convert(x.dtype())?);
    let combine = combine.map(|monoid| on_dtype(monoid, x.dtype()));
    let merge = |old: Array<'s>, new| combine.map_or(Ok(new), |op| old.binary(op.binary(), new));
    if let Some((mask, value)) = as_masked_fill(x, items, value)? {
        return mask.select(merge(x, value), x);
    }
    let selection = Selection::new(x, items)?;
    let shape = selection.shape();
    let surplus = value.rank().saturating_sub(shape.len());
    let ones = value.shape().into_iter().take(surplus).take_while(|size| *size == Dim::ONE).count();
    let value = value.reshape(&value.shape()[ones..])?.broadcast_to(&shape)?;
    match selection.spans().filter(|_| !is_sparse(&shape, x)) {
        Some(spans) => {
            let old = view(x, &spans)?;
            embed(x, &spans, merge(old, value.reshape(&old.shape())?)?)
        }
        None => {
            let (batch, mut operands) = selection.indices()?;
            let trailing = &x.shape()[batch + operands.len()..];
            operands.insert(0, value.reshape(&[&operands[0].shape(), trailing].concat())?);
            x.apply(Op::Scatter { batch, combine }, &operands)
        }
    }
}

/// Whether so little of `x` changes that a scatter, which can work in place, beats a new array.
fn is_sparse(changed: &[Dim], x: Array) -> bool {
    let volumes = Dim::product(changed).as_usize().zip(x.ty().volume().as_usize());
    volumes.is_some_and(|(changed, all)| all > 256 && changed < all / 8)
}

/// `x` with `new` in place of its view through `spans`.
fn embed<'s>(x: Array<'s>, spans: &[Span], new: Array<'s>) -> Result<Array<'s>> {
    (0..spans.len()).rev().try_fold(new, |new, axis| {
        let (span, old) = (&spans[axis], view(x, &spans[..axis])?);
        let new = if span.reverse { new.reverse(axis)? } else { new };
        let (start, length) = (span.start.clone(), old.size(axis));
        if span.step == 1 {
            let stop = &start + &span.length;
            let after = old.slice(axis, &stop, length - &stop)?;
            return join(vec![old.slice(axis, 0, start)?, new, after], axis);
        }
        let pad = Layout::Pad { axis, start, length, step: span.step };
        let written = x.scope.full(DType::Bool, &new.shape(), 1.0)?.layout(pad.clone())?;
        written.select(new.layout(pad), old)
    })
}

/// If the index is one mask among whole axes, and `value` does not vary along the elements that
/// it picks, then no shape depends on their number: gives both, ready to broadcast against `x`.
fn as_masked_fill<'s>(
    x: Array<'s>,
    items: &[Arg],
    value: Array<'s>,
) -> Result<Option<(Array<'s>, Array<'s>)>> {
    let is_whole = |item: &Arg| *item == Arg::Ellipsis || *item == Pick::whole();
    let mut others = items.iter().enumerate().filter(|(_, item)| !is_whole(item));
    let (Some((position, Arg::Operand(mask))), None) = (others.next(), others.next()) else {
        return Ok(None);
    };
    let mask = x.scope.wrap(*mask);
    let ellipses = items.iter().filter(|item| **item == Arg::Ellipsis).count();
    let named = items.len() - 1 - ellipses + mask.rank();
    if mask.dtype() != DType::Bool || named > x.rank() || ellipses > 1 {
        return Ok(None);
    }
    let skipped = items[..position].contains(&Arg::Ellipsis);
    let first = if skipped { position - 1 + x.rank() - named } else { position };
    let (shape, trailing) = (x.shape(), x.rank() - first - mask.rank());
    let sizes = value.shape();
    let (leading, kept) = sizes.split_at(sizes.len().saturating_sub(trailing));
    if leading.iter().any(|size| *size != Dim::ONE) {
        return Ok(None);
    }
    let axes: Vec<_> = (first..first + mask.rank()).collect();
    (0..mask.rank())
        .try_for_each(|axis| x.scope.same_size(&mask.size(axis), &shape[axes[axis]]))?;
    Ok(Some((mask.spread(&shape, &axes)?, value.reshape(kept)?.broadcast_to(&shape)?)))
}
