//! Reductions, running folds and contractions. Each accumulates in a type at least as wide as the
//! dtype's accumulator, and rounds once.

use tensure_ir::DType;
use tensure_ir::op::{Contract, Monoid};

use super::array::{Array, is_empty};
use super::layout::replaced;
use super::scalar;
use super::sizes::{log2_ceiling, power_of_two};
use super::stint::sealed;
use super::var::Var;
use super::writer::Writer;

/// A sum of no more terms loses little by being added in order in `f32`.
const SHORT_SUM: i64 = 256;

impl Writer {
    /// `f64` in place of `f32`, on a processor where that costs little.
    pub fn precise(&self, dtype: DType) -> DType {
        if dtype.is_float() && self.target.is_cpu() { DType::F64 } else { dtype.accumulator() }
    }
}

/// What a fold over `extents` accumulates in. An `f32` sum that runs in order stalls at 2²⁴.
fn accumulator(monoid: Monoid, x: &Array, extents: &[Var]) -> DType {
    let terms = extents.iter().try_fold(1_i64, |terms, size| terms.checked_mul(size.known()?));
    let is_long = terms.is_none_or(|terms| terms > SHORT_SUM);
    if monoid == Monoid::Sum && is_long { x.w.precise(x.dtype) } else { x.dtype.accumulator() }
}

/// One step of a fold, which the compiler is free to regroup or to fuse.
pub fn combine<'w>(monoid: Monoid, dtype: DType, so_far: Var<'w>, x: Var<'w>) -> Var<'w> {
    match monoid {
        Monoid::Sum if dtype.is_float() && x.w.target.is_host() => {
            x.w.scalar(x.ty, format!("arith.addf {so_far}, {x} fastmath<reassoc> : {}", x.ty))
        }
        Monoid::Sum if dtype.is_float() => so_far.binary("arith.addf", x),
        Monoid::Prod if dtype.is_float() => so_far.binary("arith.mulf", x),
        Monoid::Max if dtype.is_float() => so_far.binary("arith.maximumf", x),
        Monoid::Min if dtype.is_float() => so_far.binary("arith.minimumf", x),
        _ => scalar::binary(monoid.binary(), dtype, so_far, x),
    }
}

fn identity(w: &Writer, monoid: Monoid, dtype: DType, wide: DType) -> Var<'_> {
    w.value(monoid.identity(dtype).cast(wide))
}

/// Folds `term` over the loops of `extents` that are not `kept`.
fn accumulate<'w>(
    (monoid, x, wide): (Monoid, &Array<'w>, DType),
    extents: &[Var<'w>],
    kept: Vec<usize>,
    term: impl FnOnce(&[Var<'w>]) -> Var<'w>,
) -> Array<'w> {
    let (w, shape) = (x.w, Vec::from_iter(kept.iter().map(|&axis| extents[axis])));
    let identity = identity(w, monoid, x.dtype, wide);
    let folded = (0..extents.len()).filter(|axis| !kept.contains(axis)).map(|axis| extents[axis]);
    if let Some(stints) = w.stints(&folded.collect::<Vec<_>>()).filter(|_| !is_empty(&shape)) {
        let step = |at: &[Var<'w>], so_far| combine(monoid, wide, so_far, term(at));
        let partials = w.partial_folds((wide, identity), (extents, &kept, stints), step);
        return reduce(monoid, &partials, &[kept.len()]).cast(x.dtype);
    }
    let start = Array::uniform(wide, &shape, identity).stored();
    let [total] = w.nest(extents, [(&start, kept)], |at, [so_far]| {
        [combine(monoid, wide, scalar::loaded(wide, so_far), term(at))]
    });
    // A thread that made a total would go on to loop over all that it is broadcast to.
    let total = if w.cuts_loops() && !total.is_empty() { sealed(&total) } else { total };
    total.unwrapped().cast(x.dtype)
}

/// IREE fuses by itself, and knows what to do with a reduction only if it reads plain tensors.
fn operand<'w>(x: &Array<'w>, folded: &[Var]) -> Array<'w> {
    match x.w.stints(folded) {
        Some(_) if !x.is_empty() => sealed(x),
        _ if x.w.target.is_host() => x.clone(),
        _ => x.stored(),
    }
}

pub fn reduce<'w>(monoid: Monoid, x: &Array<'w>, axes: &[usize]) -> Array<'w> {
    let folded = Vec::from_iter(axes.iter().map(|&axis| x.shape[axis]));
    let (x, kept) =
        (operand(x, &folded), (0..x.rank()).filter(|axis| !axes.contains(axis)).collect());
    let wide = accumulator(monoid, &x, &folded);
    accumulate((monoid, &x, wide), &x.shape, kept, |at| scalar::cast(x.at(at), x.dtype, wide))
}

pub fn contract<'w>(op: &Contract, a: &Array<'w>, b: &Array<'w>, shape: &[Var<'w>]) -> Array<'w> {
    let summed: Vec<_> = op.summed.iter().map(|pair| a.shape[pair.0]).collect();
    let (a, b) = (operand(&a.cheap(), &summed), operand(&b.cheap(), &summed));
    let (left, right) = op.free_axes(a.rank(), b.rank());
    let is_matrix = !left.is_empty() && !right.is_empty();
    let wide =
        if is_matrix { a.dtype.accumulator() } else { accumulator(Monoid::Sum, &a, &summed) };

    // Each loop with the axis that it walks in either operand: first the result's, then the sums.
    let pairs =
        |pairs: &[(usize, usize)]| Vec::from_iter(pairs.iter().map(|&(i, j)| [Some(i), Some(j)]));
    let mut loops = pairs(&op.batch);
    loops.extend(
        left.iter().map(|&i| [Some(i), None]).chain(right.iter().map(|&j| [None, Some(j)])),
    );
    // The host runs loops as they are ordered, so one along memory goes inside the sums.
    let is_along_memory = loops.last().is_some_and(|&[i, j]| {
        i.is_none_or(|i| i + 1 == a.rank()) && j.is_none_or(|j| j + 1 == b.rank())
    });
    let outer = shape.len() - usize::from(is_along_memory && a.w.target.is_host());
    loops.splice(outer..outer, pairs(&op.summed));
    let extents = [&shape[..outer], &summed, &shape[outer..]].concat();
    let kept = (0..outer).chain(outer + summed.len()..extents.len()).collect();

    accumulate((Monoid::Sum, &a, wide), &extents, kept, |at| {
        let [x, y] = [(0, &a), (1, &b)].map(|(side, x)| {
            let mut position = vec![a.w.index(0); x.rank()];
            let walked =
                loops.iter().zip(at).filter_map(|(axes, &index)| Some((axes[side]?, index)));
            walked.for_each(|(axis, index)| position[axis] = index);
            scalar::cast(x.at(&position), x.dtype, wide)
        });
        combine(Monoid::Prod, wide, x, y)
    })
}

pub fn cumulative<'w>(monoid: Monoid, x: &Array<'w>, axis: usize, reverse: bool) -> Array<'w> {
    let (w, length, wide) = (x.w, x.shape[axis], accumulator(monoid, x, &x.shape[axis..=axis]));
    let start = identity(w, monoid, x.dtype, wide);
    let combine = |a, b| scalar::binary(monoid.binary(), wide, a, b);
    if w.target.is_host() {
        let lines = replaced(&x.shape, axis, w.index(1));
        return w.each_position(&lines, Array::blank(w, x.dtype, &x.shape), &|at, result| {
            let initial = [result.clone(), Array::uniform(wide, &[], start)];
            let [result, _] = w.steps(length, initial, |step, [result, so_far]| {
                let at = replaced(at, axis, if reverse { length - 1 - step } else { step });
                let next = combine(so_far.item(), scalar::cast(x.at(&at), x.dtype, wide));
                [
                    result.with(&at, scalar::cast(next, wide, x.dtype)),
                    Array::uniform(wide, &[], next),
                ]
            });
            result
        });
    }
    // On a device, each pass doubles the run of elements that every position has folded.
    let [folded] = w.steps(log2_ceiling(length), [x.cast(wide)], |pass, [runs]| {
        let distance = power_of_two(pass);
        w.tabulate([wide], &x.shape, |at| {
            let other = if reverse { at[axis] + distance } else { at[axis] - distance };
            let earlier = runs.at(&replaced(at, axis, other.max(0).min(length - 1)));
            let own = runs.at(at);
            [own.unless(other.ge(0) & other.lt(length), combine(earlier, own))]
        })
    });
    folded.cast(x.dtype)
}

impl Writer {
    /// Lets `update` change a tensor at each position in `extents`, one by one in row-major order.
    pub fn each_position<'w>(
        &'w self,
        extents: &[Var<'w>],
        tensor: Array<'w>,
        update: &dyn Fn(&[Var<'w>], &Array<'w>) -> Array<'w>,
    ) -> Array<'w> {
        let Some((&extent, inner)) = extents.split_first() else { return update(&[], &tensor) };
        let descend = |index: Var<'w>, tensor: &Array<'w>| {
            self.each_position(inner, tensor.clone(), &|at, tensor| {
                update(&[&[index], at].concat(), tensor)
            })
        };
        if extent.known() == Some(1) {
            return descend(self.index(0), &tensor);
        }
        let [last] = self.steps(extent, [tensor], |index, [tensor]| [descend(index, tensor)]);
        last
    }
}
