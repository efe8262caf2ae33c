//! Chooses the size of a group's tiles: enough of them for the threads, each small enough for
//! the cache, at the least extra traffic. Only the shapes decide, never the number of threads,
//! so a fold has one tree and one result.

use rustc_hash::FxHashMap;

use super::group::{Cut, TASK};
use crate::buffer::Buffers;
use crate::index::Atom;
use crate::kernel::Target;
use crate::matrix::{self, BLOCK_BYTES, DEPTH};
use crate::nest::{Access, Nest, Output, Product};

/// What a tile may keep in cache between its nests.
const RESIDENT_BYTES: i64 = 96 << 10;
/// The same for a tile with a matrix product, which needs size to amortize its operands.
const RESIDENT_PRODUCT_BYTES: i64 = 512 << 10;
/// The work of a tile that is worth halving, if that costs little, to keep more threads busy.
const LONG_TILE: i64 = 256 * TASK;
/// What starting a new run of consecutive elements costs, in bytes' worth of streaming.
const RUN_BYTES: i64 = 256;
/// How much faster a buffer goes by if it stays in cache from one tile to the next.
const CACHED_SPEED: i64 = 4;
/// What it costs to pack a right operand and then read it, in passes over it.
const PACKING_PASSES: i64 = 3;
/// The same for a large one that lies transposed.
const TRANSPOSING_PASSES: i64 = 6;

/// A way to cut a group.
pub struct Tiling {
    /// The tile's size along each cut.
    pub sizes: Vec<i64>,
    pub tiles: i64,
    /// The bytes that all the tiles move, with a charge for each break in what they read.
    pub traffic: i64,
    /// The bytes that one tile needs in cache together.
    resident: i64,
    /// The most bytes that one tile writes to one buffer.
    written: i64,
}

/// The nests and cuts of a group, or of one that is being considered.
pub struct Candidate<'a> {
    pub nests: Vec<&'a Nest>,
    pub cuts: &'a [Cut],
    pub work: i64,
}

impl Candidate<'_> {
    pub fn tiling(&self, buffers: &Buffers, target: Target) -> Tiling {
        let has_product = self.nests.iter().any(|nest| nest.is_product);
        let budget = if has_product { RESIDENT_PRODUCT_BYTES } else { RESIDENT_BYTES };
        // A product pays for each further tile with traffic, so it gets fewer.
        let most = if has_product { 8 } else { 16.max(self.work / (32 * TASK)) };
        let wanted = (self.work / TASK).min(most).min(1 << 20);
        // A product fetches its operands ahead, so its arithmetic hides more.
        let hidden_traffic = self.work.saturating_mul(target.vector_bytes as i64)
            / if has_product { 32 } else { 96 };
        let accesses: Vec<_> = self.nests.iter().map(|nest| nest.accesses()).collect();
        let measure = |sizes| self.measure(&accesses, sizes, buffers);

        let mut tiling = measure(self.cuts.iter().map(|cut| cut.extent).collect());
        loop {
            let halved = self.cuts.iter().enumerate().filter_map(|(position, cut)| {
                let (half, mut sizes) = ((tiling.sizes[position] + 1) / 2, tiling.sizes.clone());
                let granule = if half >= 64 && !cut.is_rows && 16 % cut.granule == 0 {
                    16
                } else {
                    cut.granule
                };
                sizes[position] = (half + granule - 1) / granule * granule;
                (half >= cut.least && sizes[position] < tiling.sizes[position])
                    .then(|| measure(sizes))
            });
            let Some(next) = halved.min_by_key(|next| next.traffic) else { return tiling };
            let relieves_cache =
                tiling.resident > budget && next.resident <= tiling.resident / 5 * 4;
            let is_affordable = next.traffic
                <= hidden_traffic.max(tiling.traffic.saturating_add(tiling.traffic / 4));
            let is_too_few = 2 * tiling.tiles <= wanted;
            let is_long = self.work / tiling.tiles > LONG_TILE;
            if !(is_too_few || (relieves_cache || is_long) && is_affordable) {
                return tiling;
            }
            tiling = next;
        }
    }

    /// Whether even the smallest tile would pass on a block that is far too large for the cache.
    pub fn overflows(&self, buffers: &Buffers) -> bool {
        let accesses: Vec<_> = self.nests.iter().map(|nest| nest.accesses()).collect();
        let least = self.cuts.iter().map(|cut| cut.least).collect();
        self.measure(&accesses, least, buffers).written > 2 * RESIDENT_PRODUCT_BYTES
    }

    fn measure(&self, accesses: &[Vec<Access>], sizes: Vec<i64>, buffers: &Buffers) -> Tiling {
        let mut each = FxHashMap::<_, (i64, i64)>::default();
        let mut written = 0;
        for (member, nest) in self.nests.iter().enumerate() {
            let mut extents = nest.extents.clone();
            self.cuts.iter().zip(&sizes).for_each(|(cut, &size)| extents[cut.axes[member]] = size);
            let is_partial = |output: &&Output| {
                (0..extents.len())
                    .any(|axis| extents[axis] < nest.extents[axis] && output.folds(axis))
            };
            let partials: Vec<_> =
                nest.outputs.iter().filter(is_partial).map(|output| output.to.buffer).collect();
            for access in &accesses[member] {
                let ((runs, run), buffer) = (runs(access, &extents), &buffers[access.buffer]);
                let bytes = runs.saturating_mul(run).min(buffer.len) * buffer.dtype.bytes() as i64;
                // A product streams its operands. It packs the right one, and reads the left one
                // once for each block of that. A partial result is read back after a barrier.
                let passes = match nest.product() {
                    _ if partials.contains(&access.buffer) => 3,
                    Some(Product { n, k, .. }) if access == matrix::operands(nest)[1] => {
                        let whole = nest.extents[n].saturating_mul(nest.extents[k]);
                        match access.at.stride(n) {
                            _ if matrix::is_packed(nest) => 1,
                            Some(2..) if whole > BLOCK_BYTES / buffer.dtype.bytes() as i64 => {
                                TRANSPOSING_PASSES
                            }
                            _ => PACKING_PASSES,
                        }
                    }
                    Some(Product { n, k, .. })
                        if access.at.depends_on(k) && bytes > BLOCK_BYTES =>
                    {
                        let right =
                            extents[n] * extents[k].min(DEPTH) * buffer.dtype.bytes() as i64;
                        (right / BLOCK_BYTES).max(1)
                    }
                    _ => 1,
                };
                if nest.outputs.iter().any(|output| output.to == *access) {
                    written = written.max(bytes);
                }
                let resident = if nest.is_product { 0 } else { bytes };
                let mut traffic = passes * (bytes + runs.min(bytes) * RUN_BYTES);
                if buffer.bytes() as i64 <= RESIDENT_BYTES && !partials.contains(&access.buffer) {
                    traffic /= CACHED_SPEED;
                }
                let known = each.entry(access.buffer).or_default();
                *known = (known.0.max(traffic), known.1.max(resident));
            }
        }
        let tiles: i64 = self
            .cuts
            .iter()
            .zip(&sizes)
            .map(|(cut, size)| (cut.extent + size - 1) / size)
            .product();
        let traffic = tiles.saturating_mul(each.values().map(|bytes| bytes.0).sum());
        Tiling {
            sizes,
            tiles,
            traffic,
            written,
            resident: each.values().map(|bytes| bytes.1).sum(),
        }
    }
}

/// How many runs of consecutive elements the access covers over `extents`, and how long each is.
fn runs(access: &Access, extents: &[i64]) -> (i64, i64) {
    let mut strides = vec![];
    for (axis, &extent) in extents.iter().enumerate() {
        if let Some(stride) = access.at.stride(axis) {
            strides.extend((stride != 0).then_some((stride.abs(), extent)));
            continue;
        }
        // Along an axis that jumps, each term counts as an axis of its own.
        for (atom, scale) in access.at.split_on(axis).0.terms() {
            let (least, greatest) = atom.range(&|a| (0, if a == axis { extent - 1 } else { 0 }));
            strides.push(match atom {
                Atom::Lookup { .. } => (i64::MAX, extent),
                _ => (scale.abs(), (greatest - least + 1).min(extent)),
            });
        }
    }
    strides.sort_unstable();
    strides.into_iter().fold((1, 1), |(runs, run), (stride, extent)| {
        // A short gap costs no more than reading through it.
        if stride <= run.saturating_add(16) {
            (runs, run + stride * (extent - 1))
        } else {
            (extent.saturating_mul(runs), run)
        }
    })
}
