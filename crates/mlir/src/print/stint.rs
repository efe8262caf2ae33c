//! Keeps the loops within a Vulkan shader short. A driver may end a long one without a word:
//! lavapipe does once a thread has made 65,535 trips, in all its loops together.

use tensure_ir::DType;

use super::Target;
use super::array::Array;
use super::sizes::volume;
use super::var::Var;
use super::writer::Writer;
use crate::Device;

/// The most trips of one fold. It leaves room for the folds that IREE puts into the same shader.
const STINT: i64 = 4096;

impl Writer {
    pub fn cuts_loops(&self) -> bool {
        self.target == Target::Iree(Device::Vulkan)
    }

    /// How many stints the trips take, unless one loop may make them all.
    pub fn stints(&self, extents: &[Var]) -> Option<i64> {
        let trips = extents.iter().map(|size| size.known());
        let trips = self.cuts_loops().then(|| trips.product::<Option<i64>>())??;
        (trips > STINT).then(|| (trips + STINT - 1) / STINT)
    }

    /// For each position in `shape`, folds `step` over its own `range` of at most `most` indices,
    /// in order, from its `initial` value.
    pub fn fold_each<'w>(
        &'w self,
        (dtype, shape): (DType, &[Var<'w>]),
        initial: impl Fn(&[Var<'w>]) -> Var<'w>,
        (most, range): (Var<'w>, impl Fn(&[Var<'w>]) -> (Var<'w>, Var<'w>)),
        step: impl Fn(&[Var<'w>], Var<'w>, Var<'w>) -> Var<'w>,
    ) -> Array<'w> {
        let fold = |at: &[Var<'w>], range, from| {
            self.fold(range, [from], |index, [so_far]| [step(at, index, so_far)])
        };
        let [folded] = match self.stints(&[most]) {
            None => self.tabulate([dtype], shape, |at| fold(at, range(at), initial(at))),
            Some(stints) => {
                let first = self.tabulate([dtype], shape, |at| [initial(at)]);
                self.steps(self.index(stints), first, |stint, [so_far]| {
                    self.tabulate([dtype], shape, |at| {
                        fold(at, part(range(at), stint), so_far.at(at))
                    })
                })
            }
        };
        folded
    }

    /// Folds `step` over the loops of `extents` that are not `kept`, each stint by itself from
    /// `identity`. The result has the kept axes, and then one for the stints.
    pub fn partial_folds<'w>(
        &'w self,
        (dtype, identity): (DType, Var<'w>),
        (extents, kept, stints): (&[Var<'w>], &[usize], i64),
        step: impl FnOnce(&[Var<'w>], Var<'w>) -> Var<'w>,
    ) -> Array<'w> {
        let folded = Vec::from_iter((0..extents.len()).filter(|axis| !kept.contains(axis)));
        let trips = volume(self, &Vec::from_iter(folded.iter().map(|&axis| extents[axis])));
        let shape =
            Vec::from_iter(kept.iter().map(|&axis| extents[axis]).chain([self.index(stints)]));
        let [partials] = self.tabulate([dtype], &shape, |at| {
            let range = part((self.index(0), trips), at[kept.len()]);
            self.fold(range, [identity], |mut rest, [so_far]| {
                let mut position = extents.to_vec();
                kept.iter().zip(at).for_each(|(&axis, &index)| position[axis] = index);
                for &axis in folded.iter().rev() {
                    let outer = rest / extents[axis];
                    (position[axis], rest) = (rest - outer * extents[axis], outer);
                }
                [step(&position, so_far)]
            })
        });
        sealed(&partials)
    }
}

/// `x` in memory, where IREE cannot write the work that makes it into a loop that reads it.
pub fn sealed<'w>(x: &Array<'w>) -> Array<'w> {
    let (w, tensor) = (x.w, x.tensor());
    let barrier = format!("util.optimization_barrier {} : {}", w.name(tensor.id), tensor.ty);
    Array::of_tensor(w, x.dtype, &x.shape, w.pure(barrier))
}

/// The indices of a range that fall to one stint.
fn part<'w>((start, end): (Var<'w>, Var<'w>), stint: Var<'w>) -> (Var<'w>, Var<'w>) {
    let first = (start + stint * STINT).min(end);
    (first, (first + STINT).min(end))
}
