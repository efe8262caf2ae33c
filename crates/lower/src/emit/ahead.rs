//! Asks the cache for what a tile will touch, where the processor could not foresee it.
//!
//! The nests of a tile take turns, so a light one would only wait for memory and a heavy one leave
//! it idle. Instead the heaviest fetches for the light ones: from this tile if they come after it,
//! else from the next. And a nest that walks down a narrow strip fetches some rows ahead of itself.

use super::Emitter;
use super::point::Point;
use crate::buffer::{BufferId, Buffers, Home};
use crate::kernel::{Address, Cache, IndexOp, Stmt, Var};
use crate::nest::{Access, Nest};

pub const LINE: i64 = 64;
/// A buffer of up to this size is likely to be in the second cache.
pub const CACHE_BYTES: usize = 1 << 20;
/// The instructions at each point that are worth overlapping with other nests' waits.
const LEAST_COST: i64 = 12;
/// The processor finds a stream by itself within so many bytes.
const LEAD_BYTES: i64 = 4096;
const MOST_ERRANDS: usize = 6;

/// Whenever the nest touches a line of `guide`, it asks for the line `distance` bytes from there.
#[derive(Clone, Copy)]
pub struct Errand {
    guide: BufferId,
    distance: Var,
}

/// An access of a nest, and one that walks alike and is to be fetched.
type Pair = [Access; 2];

/// For each nest of a tile, what it fetches. The `leading` axes number the tiles.
fn plan(nests: &[Nest], leading: usize, buffers: &Buffers) -> Vec<Vec<Pair>> {
    let maps = nests.iter().enumerate().filter(|(_, nest)| !nest.is_product);
    let heaviest = maps.max_by_key(|(_, nest)| nest.volume().saturating_mul(nest.cost()));
    let heaviest = heaviest.filter(|(_, nest)| nest.cost() >= LEAST_COST);
    let (mut seen, mut plan) = (vec![], vec![vec![]; nests.len()]);
    for (position, nest) in nests.iter().enumerate() {
        for access in nest.accesses() {
            let buffer = &buffers[access.buffer];
            let is_far = buffer.bytes() > CACHE_BYTES && !matches!(buffer.home, Home::Scratch(_));
            let is_first = !seen.contains(&access.buffer);
            seen.push(access.buffer);
            if !is_far || !is_first || buffer.is_streamed || nest.is_product {
                continue;
            }
            let served = heaviest.filter(|it| it.0 != position && it.1.extents == nest.extents);
            let served = served.and_then(|(runner, nest)| {
                Some((runner, on_behalf(&access, position < runner, nest, leading, buffers)?))
            });
            let own = || Some((position, down_strip(&access, nest, leading, buffers)?));
            if let Some((runner, pair)) = served.or_else(own) {
                plan[runner].push(pair);
            }
        }
    }
    plan.iter_mut().for_each(|pairs| pairs.truncate(MOST_ERRANDS));
    plan
}

/// How the `runner` can fetch another nest's access, which may be `past` in this tile.
fn on_behalf(
    access: &Access,
    past: bool,
    runner: &Nest,
    leading: usize,
    buffers: &Buffers,
) -> Option<Pair> {
    let (guides, bytes) = (runner.accesses(), |it: &Access| buffers[it.buffer].dtype.bytes());
    let walks_alike = |guide: &&Access| {
        bytes(guide) == bytes(access)
            && guides.iter().filter(|other| other.buffer == guide.buffer).count() == 1
            && (leading..runner.extents.len()).all(|axis| {
                access.at.stride(axis).is_some_and(|own| guide.at.stride(axis) == Some(own))
            })
    };
    let next_tile = (0..leading).rev().find(|&axis| runner.extents[axis] > 1)?;
    let at = access.at.clone() + access.at.stride(next_tile)? * i64::from(past);
    Some([guides.iter().find(walks_alike)?.clone(), Access { at, ..*access }])
}

/// The access and itself some rows on, if its rows are short and far apart.
fn down_strip(access: &Access, nest: &Nest, leading: usize, buffers: &Buffers) -> Option<Pair> {
    let walk = |axis| Some((access.at.stride(axis)?, nest.extents[axis]));
    let mut walks = (leading..nest.extents.len()).map(walk).collect::<Option<Vec<_>>>()?;
    walks.retain(|&(stride, extent)| stride != 0 && extent > 1);
    walks.sort_unstable();
    let (bytes, mut run) = (buffers[access.buffer].dtype.bytes() as i64, 1);
    let (jump, rows) = walks.into_iter().find(|&(stride, extent)| {
        let is_jump = stride != run;
        run *= if is_jump { 1 } else { extent };
        is_jump
    })?;
    let lead = LEAD_BYTES / (run * bytes);
    let is_strip = run * bytes >= LINE && jump > 2 * run && lead > 0 && rows > 2 * lead;
    is_strip.then(|| [access.clone(), Access { at: access.at.clone() + lead * jump, ..*access }])
}

impl Emitter<'_> {
    /// Generates the nests of the tile at `origin`.
    pub(super) fn tile(&mut self, nests: &[Nest], origin: &Point) {
        for (nest, pairs) in nests.iter().zip(plan(nests, origin.coordinates.len(), self.buffers)) {
            let start = origin.extended(nest.extents.len());
            let errand = |[guide, served]: &Pair| {
                let [from, to] = [guide, served].map(|access| self.pointer(access, &start));
                Errand { guide: guide.buffer, distance: self.b.index(IndexOp::Sub, to, from) }
            };
            self.errands = pairs.iter().map(errand).collect();
            self.nest(nest, origin);
        }
    }

    /// Runs the errands at these points.
    pub(super) fn fetch_ahead(&mut self, nest: &Nest, points: &[Point]) {
        for Errand { guide, distance } in self.errands.clone() {
            let Some(Access { at, .. }) = nest.accesses().into_iter().find(|it| it.buffer == guide)
            else {
                continue;
            };
            let is_dense =
                |point: &&Point| point.spread.is_some_and(|it| at.stride(it.axis) == Some(1));
            let mut lines = vec![];
            for point in points.iter().filter(is_dense) {
                let address = self.address(guide, &at, point);
                let line = Address { offset: address.offset.div_euclid(LINE as i32), ..address };
                if !lines.contains(&line) {
                    lines.push(line);
                    let base = self.b.index(IndexOp::Add, address.base, distance);
                    self.b.push(Stmt::Prefetch(Address { base, ..address }, Cache::Second));
                }
            }
        }
    }
}
