//! Gives nests the axes of the matrix products beside them. A product takes `[batch, length]` as
//! one axis of rows, and a nest that walks the two apart could share no tile with it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::buffer::BufferId;
use crate::nest::{Access, Nest};
use crate::step::Step;

/// For each buffer, the stride and the extent of the axes that should walk it.
type Wanted = FxHashMap<BufferId, FxHashSet<(i64, i64)>>;

pub fn align(steps: &mut [Step]) {
    let mut nests: Vec<_> = steps
        .iter_mut()
        .filter_map(|step| if let Step::Nest(nest) = step { Some(nest) } else { None })
        .collect();
    let mut wanted = Wanted::default();
    for nest in nests.iter().filter(|nest| nest.is_product) {
        (0..nest.extents.len()).for_each(|axis| want(&mut wanted, nest, axis));
    }
    for _direction in 0..2 {
        for nest in nests.iter_mut().filter(|nest| !nest.is_product && !nest.is_ordered()) {
            while let Some((joined, axis)) = join_some(nest, &wanted) {
                **nest = joined;
                want(&mut wanted, nest, axis);
            }
        }
        nests.reverse();
    }
}

fn want(wanted: &mut Wanted, nest: &Nest, axis: usize) {
    for Access { buffer, at } in nest.accesses() {
        if let Some(stride @ 1..) = at.stride(axis) {
            wanted.entry(buffer).or_default().insert((stride, nest.extents[axis]));
        }
    }
}

/// The nest with a run of axes joined into one that is wanted, and that axis.
fn join_some(nest: &Nest, wanted: &Wanted) -> Option<(Nest, usize)> {
    let accesses = nest.accesses();
    let runs = (0..nest.extents.len()).flat_map(|last| (0..last).map(move |first| (first, last)));
    let is_wanted = |&(first, last): &(usize, usize)| {
        let extent: i64 = nest.extents[first..=last].iter().product();
        accesses.iter().any(|Access { buffer, at }| {
            let walk = at.stride(last).map(|stride| (stride, extent));
            walk.zip(wanted.get(buffer)).is_some_and(|(walk, wanted)| wanted.contains(&walk))
        })
    };
    runs.filter(is_wanted).find_map(|(first, last)| {
        let join = |nest: Nest, outer: usize| {
            nest.adjoin(outer, outer + 1).then(|| nest.without_axis(outer, Some(outer + 1)))
        };
        Some(((first..last).rev().try_fold(nest.clone(), join)?, first))
    })
}
