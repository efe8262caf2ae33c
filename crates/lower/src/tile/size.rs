//! Chooses the size of a group's tiles: enough of them for the threads, each small enough for
//! the cache, at the least extra traffic. Only the shapes decide, never the number of threads,
//! so a fold has one tree and one result.

use rustc_hash::FxHashMap;

use super::group::{Group, TASK};
use crate::buffer::Buffers;
use crate::matrix;
use crate::nest::Access;

/// What a tile may keep in cache between its nests.
const RESIDENT_BYTES: i64 = 96 << 10;
/// The same for a tile with a matrix product, which needs size to amortize its operands.
const RESIDENT_PRODUCT_BYTES: i64 = 512 << 10;
/// What starting a new run of consecutive elements costs, in bytes' worth of streaming.
const RUN_BYTES: i64 = 256;

/// The tile's size along each of the group's cuts.
pub fn choose(group: &Group, buffers: &Buffers) -> Vec<i64> {
    let has_product = group.nests.iter().any(|nest| nest.is_product);
    let budget = if has_product { RESIDENT_PRODUCT_BYTES } else { RESIDENT_BYTES };
    // Past 16 tiles, more come only with much more work: they cost traffic, and few cores gain.
    let long_task = if has_product { 512 * TASK } else { 32 * TASK };
    let wanted = (group.work / TASK).min(16.max(group.work / long_task)).min(1 << 20);
    let accesses: Vec<_> = group.nests.iter().map(|nest| nest.accesses()).collect();
    let footprint = |sizes: &[i64]| Footprint::of(group, &accesses, sizes, buffers);

    let mut sizes: Vec<_> = group.cuts.iter().map(|cut| cut.extent).collect();
    loop {
        let halved = (0..sizes.len()).filter_map(|position| {
            let (cut, mut smaller) = (&group.cuts[position], sizes.clone());
            let half = (sizes[position] + 1) / 2;
            let granule = cut.granule.max(if half >= 64 { 16 } else { 1 });
            smaller[position] = (half + granule - 1) / granule * granule;
            (half >= cut.least && smaller[position] < sizes[position])
                .then(|| (footprint(&smaller), smaller))
        });
        let best = halved
            .min_by_key(|(after, smaller)| after.traffic.saturating_mul(tiles(group, smaller)));
        let Some((after, smaller)) = best else { return sizes };
        let before = footprint(&sizes);
        let relieves_cache = before.resident > budget && after.resident <= before.resident / 5 * 4;
        if 2 * tiles(group, &sizes) > wanted && !relieves_cache {
            return sizes;
        }
        sizes = smaller;
    }
}

fn tiles(group: &Group, sizes: &[i64]) -> i64 {
    group.cuts.iter().zip(sizes).map(|(cut, size)| (cut.extent + size - 1) / size).product()
}

/// The bytes that one tile touches.
struct Footprint {
    /// With a charge for each break in what is read.
    traffic: i64,
    /// Those that must be in cache together.
    resident: i64,
}

impl Footprint {
    fn of(group: &Group, accesses: &[Vec<Access>], sizes: &[i64], buffers: &Buffers) -> Self {
        let mut each = FxHashMap::<_, (i64, i64)>::default();
        for (member, nest) in group.nests.iter().enumerate() {
            let mut extents = nest.extents.clone();
            group.cuts.iter().zip(sizes).for_each(|(cut, &size)| extents[cut.axes[member]] = size);
            for access in &accesses[member] {
                let (runs, run) = runs(access, &extents);
                let bytes = runs.saturating_mul(run).min(buffers[access.buffer].len)
                    * buffers[access.buffer].dtype.bytes() as i64;
                let resident = match nest.product() {
                    Some(_) if access == matrix::operands(nest)[1] => 0,
                    Some(product) if access.at.depends_on(product.k) => {
                        bytes / (extents[product.k] / matrix::DEPTH).max(1)
                    }
                    _ => bytes,
                };
                let known = each.entry(access.buffer).or_default();
                *known = (known.0.max(bytes + runs.min(bytes) * RUN_BYTES), known.1.max(resident));
            }
        }
        Self {
            traffic: each.values().map(|bytes| bytes.0).sum(),
            resident: each.values().map(|bytes| bytes.1).sum(),
        }
    }
}

/// How many runs of consecutive elements the access covers over `extents`, and how long each is.
fn runs(access: &Access, extents: &[i64]) -> (i64, i64) {
    let strides = extents
        .iter()
        .enumerate()
        .map(|(axis, &extent)| (access.at.stride(axis).map_or(i64::MAX, i64::abs), extent));
    let mut strides: Vec<_> = strides.filter(|&(stride, _)| stride > 0).collect();
    strides.sort_unstable();
    strides.into_iter().fold((1, 1), |(runs, run), (stride, extent)| {
        // A short gap costs no more than reading through it.
        if stride <= run + 16 {
            (runs, run + stride * (extent - 1))
        } else {
            (extent.saturating_mul(runs), run)
        }
    })
}
