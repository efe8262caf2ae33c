//! Overlaps a tile's arithmetic with its waits for memory. The nests of a tile take turns, so a
//! light one would only wait and a heavy one leave memory idle. Instead the heaviest asks the cache
//! for what the light ones will touch next: in this tile if they come after it, else in the next.

use super::Emitter;
use super::point::Point;
use crate::buffer::{BufferId, Buffers, Home};
use crate::kernel::{Address, IndexOp, Stmt, Var};
use crate::nest::{Access, Nest};

pub const LINE: i64 = 64;
/// The instructions at each point that are worth overlapping.
const LEAST_COST: i64 = 12;
/// A smaller buffer is likely to be in the second cache.
const LEAST_BYTES: usize = 1 << 20;
const MOST_ERRANDS: usize = 4;

/// Whenever the nest touches a line of `guide`, it asks for the line `distance` bytes from there.
#[derive(Clone, Copy)]
pub struct Errand {
    guide: BufferId,
    distance: Var,
}

/// Which nest of a tile runs errands, and for each the access that guides it and the one it serves.
fn plan(nests: &[Nest], leading: usize, buffers: &Buffers) -> Option<(usize, Vec<[Access; 2]>)> {
    let maps = nests.iter().enumerate().filter(|(_, nest)| !nest.is_product);
    let (heaviest, runner) =
        maps.max_by_key(|(_, nest)| nest.volume().saturating_mul(nest.cost()))?;
    let (guides, mut seen, mut errands) = (runner.accesses(), vec![], vec![]);
    let next_tile = (0..leading).rev().find(|&axis| runner.extents[axis] > 1)?;
    for (position, nest) in nests.iter().enumerate() {
        for mut access in nest.accesses() {
            let buffer = &buffers[access.buffer];
            let is_far = buffer.bytes() >= LEAST_BYTES && !matches!(buffer.home, Home::Scratch(_));
            let is_first = !seen.contains(&access.buffer);
            seen.push(access.buffer);
            if !(is_far && is_first && position != heaviest && nest.extents == runner.extents) {
                continue;
            }
            let walks_alike = |guide: &&Access| {
                buffers[guide.buffer].dtype.bytes() == buffer.dtype.bytes()
                    && guides.iter().filter(|other| other.buffer == guide.buffer).count() == 1
                    && (leading..nest.extents.len()).all(|axis| {
                        access.at.stride(axis).is_some_and(|own| guide.at.stride(axis) == Some(own))
                    })
            };
            if let Some((guide, step)) =
                guides.iter().find(walks_alike).zip(access.at.stride(next_tile))
            {
                access.at = access.at + if position < heaviest { step } else { 0 };
                errands.push([guide.clone(), access]);
            }
        }
    }
    errands.truncate(MOST_ERRANDS);
    (runner.cost() >= LEAST_COST).then_some((heaviest, errands))
}

impl Emitter<'_> {
    /// Generates the nests of the tile at `origin`.
    pub(super) fn tile(&mut self, nests: &[Nest], origin: &Point) {
        let plan = plan(nests, origin.coordinates.len(), self.buffers);
        for (position, nest) in nests.iter().enumerate() {
            let own = plan.iter().filter(|plan| plan.0 == position).flat_map(|plan| &plan.1);
            let start = origin.extended(nest.extents.len());
            let errand = |[guide, served]: &[Access; 2]| {
                let [from, to] = [guide, served].map(|access| self.pointer(access, &start));
                Errand { guide: guide.buffer, distance: self.b.index(IndexOp::Sub, to, from) }
            };
            self.errands = own.map(errand).collect();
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
                    self.b.push(Stmt::Prefetch(Address { base, ..address }));
                }
            }
        }
    }
}
