//! Gather and scatter, which read and write the same positions.

use tensure_ir::DType;
use tensure_ir::op::Monoid;

use super::array::Array;
use super::carry::Arrays;
use super::layout::reshape;
use super::scalar;
use super::sizes::volume;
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
    // IREE's own op takes rows in order, and the elements of a row all at once.
    let on_device = || {
        let (leading, trailing) = x.shape.split_at(batch + indices.len());
        let (count, run) = (volume(w, &indices[0].shape), volume(w, trailing));
        let [rows] = w.tabulate([DType::I64], &indices[0].shape, |at| {
            let position = source(x, &indices, batch, at).into_iter().zip(leading);
            [position.fold(w.index(0), |row, (index, &size)| row * size + index).to(Ty::I64)]
        });
        let inputs = [reshape(&updates, &[count, run]), reshape(&rows, &[count, w.index(1)])];
        let (inputs, target) =
            (inputs.map(|it| it.tensor()), reshape(x, &[volume(w, leading), run]).stored());
        let [new, old] = [(); 2].map(|()| Var::new(w, w.fresh(), w.element(dtype)));
        let (body, ()) = w.block(|| {
            let next = merged(&|| scalar::loaded(dtype, old), scalar::loaded(dtype, new));
            let next = w.typed(&[scalar::stored(dtype, next).operand()]);
            w.line(format_args!("iree_linalg_ext.yield {next}"));
        });
        let (ins, outs) = (w.typed(&inputs), w.typed(&[target.tensor()]));
        let (label, ty) = (w.declared(&[new.operand(), old.operand()]), target.ty());
        let text = format!(
            "iree_linalg_ext.scatter dimension_map = [0] unique_indices(false)\n    \
             ins({ins}) outs({outs}) {{\n^body({label}):\n{body}}} -> {ty}"
        );
        w.kernels.set(w.kernels.get() + 1);
        reshape(&target.updated(w.op([ty], text)[0].id), &x.shape)
    };
    unless_empty((x, may_be_empty), || if w.target.is_host() { on_host() } else { on_device() }, x)
}
