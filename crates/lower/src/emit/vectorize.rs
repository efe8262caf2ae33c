//! Chooses the axis of a nest that fills the vectors, and the way that each access which is not
//! dense along it reaches them.

use super::schedule::{BODY, Loop, SHORT, is_written_out};
use super::weave;
use crate::buffer::Buffers;
use crate::kernel::Target;
use crate::nest::{Access, Mode, Nest};
use crate::scalar;

/// An access is worth a copy in a better layout if each element is used this often…
const LEAST_REUSE: i64 = 6;
/// …and the copy stays in cache.
const MOST_STAGED_BYTES: i64 = 256 << 10;

/// The axis to vectorize along, from `first` on, and its lanes; `None` if scalar code is cheaper.
pub fn vector_axis(
    nest: &Nest,
    first: usize,
    buffers: &Buffers,
    target: Target,
) -> Option<(usize, usize)> {
    if is_written_out(nest) {
        return None;
    }
    let volume: i64 = nest.extents[first..].iter().product();
    let (cost, accesses) = (nest.cost(), nest.accesses());
    let price = |axis: usize, lanes: i64| {
        let extent = nest.extents[axis];
        let scattered = accesses.iter().map(|access| match access.at.stride(axis) {
            Some(-1..=1) => 0,
            _ if is_worth_staging(nest, first, access, buffers) => 1,
            Some(_) if crossing(nest, first, (axis, lanes as usize), access, buffers).is_some() => {
                3
            }
            Some(stride) => {
                let is_load = nest.loads().any(|from| from == access);
                match woven_fields(nest, first, access, (stride, lanes as usize)) {
                    Some(fields) if is_load || fields == stride => 3 * stride / fields,
                    _ if is_load => 3 * lanes / 2,
                    _ => 3 * lanes,
                }
            }
            None => 4 * lanes,
        });
        let vectors = volume / extent * ((extent + lanes - 1) / lanes);
        let across_lanes =
            nest.outputs.iter().filter(|output| output.folds(axis)).count() as i64 * 8;
        vectors
            .saturating_mul(cost + scattered.sum::<i64>())
            .saturating_add(volume / extent * across_lanes)
    };
    let allows = |&axis: &usize| {
        nest.outputs.iter().all(|output| match output.mode {
            Mode::Running(_, running) => running != axis,
            Mode::Update(_) => output.to.at.stride(axis).is_some_and(|stride| stride != 0),
            Mode::Store | Mode::Fold(_) => true,
        })
    };
    let candidates = (first..nest.extents.len()).rev().filter(allows).map(|axis| {
        let lanes = (target.vector_bytes / widest_lane(nest, axis))
            .min((nest.extents[axis] as usize).next_power_of_two());
        (price(axis, lanes as i64), axis, lanes)
    });
    let best = candidates.filter(|candidate| candidate.2 > 1).min_by_key(|candidate| candidate.0);
    best.filter(|best| best.0 < volume.saturating_mul(cost)).map(|(_, axis, lanes)| (axis, lanes))
}

/// If the access is to one field of short records: how many of their fields a trip loads, or stores.
fn woven_fields(
    nest: &Nest,
    first: usize,
    access: &Access,
    (stride, lanes): (i64, usize),
) -> Option<i64> {
    let is_load = nest.loads().any(|from| from == access);
    if !weave::is_short(stride, lanes) || !is_load && nest.is_ordered() {
        return None;
    }
    let stores = || nest.outputs.iter().map(|output| &output.to).collect();
    let peers: Vec<_> = if is_load { nest.loads().collect() } else { stores() };
    let peers = peers.iter().filter(|peer| peer.buffer == access.buffer).count() as i64;
    let is_unrolled = |&axis: &usize| {
        let extent = nest.extents[axis];
        access.at.stride(axis) == Some(1) && extent <= SHORT && extent * nest.cost() <= BODY
    };
    let unrolled = (first..nest.extents.len()).find(is_unrolled).filter(|_| !nest.is_ordered());
    Some(stride.min(peers * unrolled.map_or(1, |axis| nest.extents[axis])))
}

/// A loop to unroll, so that a load which runs along it, and across the vectors, is made a square
/// at a time and transposed.
pub fn across(
    nest: &Nest,
    first: usize,
    vector: (usize, usize),
    buffers: &Buffers,
) -> Option<Loop> {
    nest.loads().find_map(|from| crossing(nest, first, vector, from, buffers))
}

fn crossing(
    nest: &Nest,
    first: usize,
    (along, lanes): (usize, usize),
    access: &Access,
    buffers: &Buffers,
) -> Option<Loop> {
    let copies = 16 / buffers[access.buffer].dtype.bytes();
    let is_worth_it = matches!(copies, 2 | 4)
        && lanes >= copies
        && nest.extents[along] >= lanes as i64
        && access.at.stride(along).is_some_and(|stride| {
            stride.abs() > 1 && woven_fields(nest, first, access, (stride, lanes)) != Some(stride)
        })
        && !nest.is_ordered()
        && nest.loads().any(|from| from == access)
        && nest.cost() * copies as i64 <= BODY;
    let is_dense =
        |&axis: &usize| access.at.stride(axis) == Some(1) && nest.extents[axis] >= copies as i64;
    let axis = (first..nest.extents.len()).filter(|_| is_worth_it).find(is_dense)?;
    Some(Loop { axis, lanes: 1, copies })
}

/// The bytes of the widest value that differs along `axis`.
fn widest_lane(nest: &Nest, axis: usize) -> usize {
    let (mut varies, mut widest) = (Vec::<bool>::new(), 4);
    let bytes = |id| scalar::lane(nest.dtype(id)).bytes();
    for (id, term) in nest.terms() {
        varies.push(
            term.index().is_some_and(|index| index.depends_on(axis))
                || term.args().iter().any(|arg| varies[arg.index()]),
        );
        if varies[id.index()] {
            widest = widest.max(bytes(id));
        }
    }
    nest.outputs.iter().map(|output| bytes(output.value)).fold(widest, usize::max)
}

/// Whether the access covers few enough elements, often enough, to pay for a rearranged copy.
pub fn is_worth_staging(nest: &Nest, first: usize, access: &Access, buffers: &Buffers) -> bool {
    let axes = first..nest.extents.len();
    let product = |moves| -> i64 {
        axes.clone()
            .filter(|&axis| access.at.depends_on(axis) == moves)
            .map(|axis| nest.extents[axis])
            .product()
    };
    let is_data = nest.loads().any(|from| from == access)
        || nest
            .outputs
            .iter()
            .any(|output| output.to == *access && matches!(output.mode, Mode::Fold(_)));
    is_data
        && product(false) >= LEAST_REUSE
        && product(true) <= MOST_STAGED_BYTES / buffers[access.buffer].dtype.bytes() as i64
}
