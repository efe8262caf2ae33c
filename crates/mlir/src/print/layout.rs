//! The ops that only move elements. Most are views: arithmetic on the position that is read.

use tensure_ir::DType;
use tensure_ir::op::{Layout, Monoid, Window, inverse};

use super::array::{Array, mixed};
use super::sizes::Symbols;
use super::var::{Ty, Var};
use super::writer::list;
use super::{fold, scalar};

/// `position` with `index` at `axis`.
pub fn replaced<'w>(position: &[Var<'w>], axis: usize, index: Var<'w>) -> Vec<Var<'w>> {
    let mut position = position.to_vec();
    position[axis] = index;
    position
}

/// Applies `op`, whose result has `shape`.
pub fn apply<'w>(
    op: &Layout,
    args: &[Array<'w>],
    shape: &[Var<'w>],
    symbols: &Symbols<'w>,
) -> Array<'w> {
    let x = &args[0];
    match *op {
        Layout::Broadcast { ref axes, .. } => {
            let axes = axes.clone();
            x.cheap().view(shape, move |at| axes.iter().map(|&axis| at[axis]).collect())
        }
        Layout::Reshape(_) => reshape(x, shape),
        Layout::Transpose(ref permutation) => {
            let inverse = inverse(permutation);
            x.view(shape, move |at| inverse.iter().map(|&axis| at[axis]).collect())
        }
        Layout::Reverse(axis) => {
            let last = shape[axis] - 1;
            x.view(shape, move |at| replaced(at, axis, last - at[axis]))
        }
        Layout::Slice { axis, ref start, step, .. } => {
            let start = symbols.dim(start);
            x.view(shape, move |at| replaced(at, axis, at[axis] * step as i64 + start))
        }
        Layout::Pad { axis, ref start, step, .. } => Array::zeros(x.w, x.dtype, shape)
            .stored()
            .with_slice(axis, (symbols.dim(start), step), x),
        Layout::Concat(axis) => {
            let (mut joined, mut start) = (Array::blank(x.w, x.dtype, shape), x.w.index(0));
            for part in args {
                let part = part.conformed(&replaced(shape, axis, part.shape[axis]));
                joined = joined.with_slice(axis, (start, 1), &part);
                start = start + part.shape[axis];
            }
            joined
        }
        Layout::Windows { window: Window { axis, stride, dilation }, .. } => {
            x.cheap().view(shape, move |at| {
                let (&within, at) = at.split_last().expect("windows have an axis");
                replaced(at, axis, at[axis] * stride as i64 + within * dilation as i64)
            })
        }
        Layout::Overlap { window, .. } => overlap(x, window, shape),
    }
}

pub fn reshape<'w>(x: &Array<'w>, shape: &[Var<'w>]) -> Array<'w> {
    let (w, from) = (x.w, x.shape.clone());
    let long =
        |shape: &[Var]| Vec::from_iter((0..shape.len()).filter(|&i| shape[i].known() != Some(1)));
    let (sources, targets) = (long(&from), long(shape));
    // The volumes are equal, so the first sizes are if the others are.
    let keeps_axes = sources.len() == targets.len()
        && sources.iter().zip(&targets).skip(1).all(|(&i, &j)| from[i].is(shape[j]));
    if keeps_axes || sources.is_empty() || targets.is_empty() || x.as_uniform().is_some() {
        return x.view(shape, move |at| {
            let mut position = vec![w.index(0); from.len()];
            sources.iter().zip(&targets).for_each(|(&i, &j)| position[i] = at[j]);
            position
        });
    }
    let (source, ty) = (x.tensor(), w.shaped("tensor", x.dtype, shape));
    let (name, from_ty) = (w.name(source.id), source.ty);
    let id = if from.iter().chain(shape).all(|size| size.known().is_some()) {
        let flat = w.shaped("tensor", x.dtype, &[super::sizes::volume(w, shape)]);
        let mut id = source.id;
        if from.len() > 1 {
            let axes = list(0..from.len());
            id = w.pure(format!("tensor.collapse_shape {name} [[{axes}]] : {from_ty} into {flat}"));
        }
        if shape.len() > 1 {
            let (name, axes, sizes) =
                (w.name(id), list(0..shape.len()), list(shape.iter().copied().map(mixed)));
            id = w.pure(format!(
                "tensor.expand_shape {name} [[{axes}]] output_shape [{sizes}] : {flat} into {ty}"
            ));
        }
        id
    } else {
        let sizes_ty = format!("tensor<{}x{}>", shape.len(), Ty::Index);
        let sizes = w.name(w.pure(format!("tensor.from_elements {} : {sizes_ty}", list(shape))));
        w.pure(format!("tensor.reshape {name}({sizes}) : ({from_ty}, {sizes_ty}) -> {ty}"))
    };
    Array::of_tensor(w, x.dtype, shape, id)
}

/// Each element of the result looks for the windows that cover it, so no two write to one place.
fn overlap<'w>(
    x: &Array<'w>,
    Window { axis, stride, dilation }: Window,
    shape: &[Var<'w>],
) -> Array<'w> {
    let (w, x) = (x.w, x.cheap());
    let monoid = if x.dtype == DType::Bool { Monoid::Max } else { Monoid::Sum };
    let (wide, size) = (x.dtype.accumulator(), x.shape[shape.len()]);
    let add = |at: &[Var<'w>], within: Var<'w>, sum: Var<'w>| {
        let offset = at[axis] - within * dilation as i64;
        let window = offset / stride as i64;
        let covers = offset.ge(0) & (window * stride as i64).eq(offset) & window.lt(x.shape[axis]);
        sum.except(covers, || {
            let term = x.at(&[&replaced(at, axis, window)[..], &[within]].concat());
            fold::combine(monoid, wide, sum, scalar::cast(term, x.dtype, wide))
        })
    };
    let whole = |_: &[Var<'w>]| (w.index(0), size);
    w.fold_each((wide, shape), |_| w.zero(wide), (size, whole), add).cast(x.dtype)
}
