//! Gather and scatter, which read and write the same positions.

use tensure_ir::DType;
use tensure_ir::op::Monoid;

use super::array::Array;
use super::carry::Arrays;
use super::layout::reshape;
use super::scalar;
use super::sizes::{bisect, volume};
use super::sort::argsort;
use super::stint::sealed;
use super::var::{Ty, Var};

/// The position in `x` that matches a position in the result of a gather.
fn source<'w>(x: &Array<'w>, indices: &[Array<'w>], batch: usize, at: &[Var<'w>]) -> Vec<Var<'w>> {
    let (chosen, trailing) = at.split_at(indices[0].rank());
    let clamped = indices
        .iter()
        .zip(&x.shape[batch..])
        .map(|(index, &size)| index.at(chosen).min((size - 1).to(Ty::I64)).max(0).to(Ty::Index));
    at[..batch].iter().copied().chain(clamped).chain(trailing.iter().copied()).collect()
}

/// `filled`, or else `otherwise` if `x` turns out to have no elements.
fn unless_empty<'w>(
    (x, may_be_empty): (&Array<'w>, bool),
    filled: impl FnOnce() -> Array<'w>,
    otherwise: &Array<'w>,
) -> Array<'w> {
    let (w, like) = (x.w, std::slice::from_ref(otherwise));
    let has_elements = if may_be_empty { volume(w, &x.shape).gt(0) } else { w.truth(true) };
    w.either(has_elements, like, || vec![filled()], || like.into()).remove(0)
}

/// The result is stored at once: a rule that was read later would keep `x` from being updated in
/// place meanwhile.
pub fn gather<'w>(
    x: &Array<'w>,
    indices: &[Array<'w>],
    batch: usize,
    (shape, may_be_empty): (&[Var<'w>], bool),
) -> Array<'w> {
    let (w, x, indices) = (x.w, x.cheap(), Arrays::from_iter(indices.iter().map(Array::cheap)));
    let element = |at: &[Var<'w>]| x.at(&source(&x, &indices, batch, at));
    let gathered = || {
        if shape.is_empty() && w.target.is_host() {
            return Array::uniform(x.dtype, &[], element(&[]));
        }
        let [gathered] = w.tabulate([x.dtype], shape, |at| [element(at)]);
        gathered
    };
    unless_empty((&x, may_be_empty), gathered, &Array::zeros(w, x.dtype, shape))
}

pub fn scatter<'w>(
    x: &Array<'w>,
    updates: &Array<'w>,
    indices: &[Array<'w>],
    (batch, combine, may_be_empty): (usize, Option<Monoid>, bool),
) -> Array<'w> {
    if updates.is_empty() {
        return x.clone();
    }
    let (w, dtype) = (x.w, x.dtype);
    // Neither may still be reading `x` when it changes.
    let (updates, indices) =
        (updates.settled(), Arrays::from_iter(indices.iter().map(Array::settled)));
    let x = &x.stored();
    let merged = |old: &dyn Fn() -> Var<'w>, new| {
        combine.map_or(new, |monoid| scalar::binary(monoid.binary(), dtype, old(), new))
    };
    let on_host = || {
        w.each_position(&updates.shape, x.clone(), &|at, target| {
            let position = source(x, &indices, batch, at);
            target.with(&position, merged(&|| target.at(&position), updates.at(at)))
        })
    };
    // On a device each element looks for its own updates, so that all can work at once.
    let on_device = || {
        let (leading, trailing) = x.shape.split_at(batch + indices.len());
        let row_of = |at: &[Var<'w>]| {
            at.iter().zip(leading).fold(w.index(0), |row, (&index, &size)| row * size + index)
        };
        let count = volume(w, &indices[0].shape);
        let [rows] = w.tabulate([DType::I64], &indices[0].shape, |at| {
            [row_of(&source(x, &indices, batch, at)).to(Ty::I64)]
        });
        let updates = reshape(&updates, &[&[count], trailing].concat());
        let groups = Groups::new(&reshape(&rows, &[count]), volume(w, leading));
        let candidates = |at: &[Var<'w>]| groups.candidates(row_of(at));
        w.fold_each(
            (dtype, &x.shape),
            |at| x.at(at),
            (count, candidates),
            |at, candidate, old| {
                let (update, is_meant) = groups.update(candidate, row_of(at));
                let new = updates.at(&[&[update], &at[leading.len()..]].concat());
                old.unless(is_meant, merged(&|| old, new))
            },
        )
    };
    unless_empty((x, may_be_empty), || if w.target.is_host() { on_host() } else { on_device() }, x)
}

/// Finds the updates of a row, in their order.
enum Groups<'w> {
    /// The row of each update, of which there are few enough to try them all.
    Few(Array<'w>),
    /// The updates sorted by row, and where each row's begin.
    Sorted { order: Array<'w>, starts: Array<'w> },
}

impl<'w> Groups<'w> {
    const FEW: i64 = 16;

    fn new(rows: &Array<'w>, row_count: Var<'w>) -> Self {
        let (w, count) = (rows.w, rows.shape[0]);
        if count.known().is_some_and(|count| count <= Self::FEW) {
            return Self::Few(rows.clone());
        }
        // IREE can otherwise find no order for the work before and after the sort.
        let rows = &sealed(rows);
        let order = argsort(rows);
        let [starts] = w.tabulate([DType::I64], &[row_count + 1], |row| {
            let is_past = |at| rows.at(&[order.at(&[at]).to(Ty::Index)]).ge(row[0].to(Ty::I64));
            [bisect([w.index(0), count], is_past).to(Ty::I64)]
        });
        Self::Sorted { order, starts }
    }

    fn candidates(&self, row: Var<'w>) -> (Var<'w>, Var<'w>) {
        match self {
            Self::Few(rows) => (rows.w.index(0), rows.shape[0]),
            Self::Sorted { starts, .. } => {
                [row, row + 1].map(|row| starts.at(&[row]).to(Ty::Index)).into()
            }
        }
    }

    /// A candidate's position among the updates, and whether it is for `row`.
    fn update(&self, candidate: Var<'w>, row: Var<'w>) -> (Var<'w>, Var<'w>) {
        match self {
            Self::Few(rows) => (candidate, rows.at(&[candidate]).eq(row.to(Ty::I64))),
            Self::Sorted { order, .. } => (order.at(&[candidate]).to(Ty::Index), row.w.truth(true)),
        }
    }
}
