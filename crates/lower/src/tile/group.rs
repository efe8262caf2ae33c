//! Tile fusion: finds runs of nests that can be cut along common axes, such that a tile of one
//! needs only the same tile of the others.

use rustc_hash::FxHashMap;

use super::size::{Candidate, Tiling};
use crate::buffer::{BufferId, Buffers};
use crate::kernel::Target;
use crate::matrix;
use crate::nest::{Mode, Nest};
use crate::step::Effects;

/// Roughly the instructions that are worth handing to another thread.
pub const TASK: i64 = 16_000;
/// Joining must leave at least this many tiles, if the parts had that many.
const ENOUGH_TILES: i64 = 4;
/// The elements that partial folds may always take, whatever the size of the input.
const PARTIAL_ELEMENTS: i64 = 1 << 17;
const MOST_NESTS: usize = 64;

/// An axis along which every nest of a group can be cut.
#[derive(Clone)]
pub struct Cut {
    pub extent: i64,
    /// The axis in each nest.
    pub axes: Vec<usize>,
    /// The smallest tile that is still efficient.
    pub least: i64,
    /// A tile's size is a multiple of this.
    pub granule: i64,
    /// Whether it runs along the rows of a product, and so across the vectors.
    pub is_rows: bool,
    /// For each buffer, the stride that keeps every tile to a part of its own, if there is one.
    pub strides: FxHashMap<BufferId, Option<i64>>,
}

pub struct Group {
    pub nests: Vec<Nest>,
    pub cuts: Vec<Cut>,
    /// Roughly the instructions that it takes.
    work: i64,
    target: Target,
}

/// The least one.
fn common_multiple(a: i64, b: i64) -> i64 {
    let (mut divisor, mut rest) = (a, b);
    while rest != 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    a / divisor * b
}

fn most_tiles(cuts: &[Cut]) -> i64 {
    cuts.iter().fold(1, |tiles, cut| tiles.saturating_mul((cut.extent / cut.least).max(1)))
}

impl Group {
    pub fn new(nest: Nest, buffers: &Buffers, target: Target) -> Self {
        let bytes = nest.terms().map(|(id, _)| nest.dtype(id).bytes()).max().unwrap_or(0).max(4);
        let cost = if nest.is_product { 1 } else { nest.cost() };
        let work = nest.volume().saturating_mul(cost) / (target.vector_bytes / bytes) as i64;
        let cuts = (0..nest.extents.len())
            .filter_map(|axis| Cut::new(&nest, axis, buffers, target))
            .collect();
        Self { nests: vec![nest], cuts, work, target }
    }

    /// The cuts that the two would have together, if joining them pays.
    pub fn common_cuts(
        &self,
        own: &Effects,
        next: &Group,
        its: &Effects,
        buffers: &Buffers,
    ) -> Option<Vec<Cut>> {
        // Small work may follow large work, as between two passes over a row. It never leads.
        if self.work < TASK || self.nests.len() + next.nests.len() > MOST_NESTS {
            return None;
        }
        let shared = its.touched().filter(|&buffer| own.touches(buffer));
        let (written, read): (Vec<_>, Vec<_>) =
            shared.partition(|buffer| own.writes.contains(buffer) || its.writes.contains(buffer));
        let fits = |a: &Cut, b: &Cut| {
            let agree = |buffer: &BufferId| {
                a.strides[buffer].is_some() && a.strides[buffer] == b.strides[buffer]
            };
            let shares_input =
                || read.iter().any(|buffer| buffers[*buffer].len >= TASK && agree(buffer));
            a.extent == b.extent
                && written.iter().all(agree)
                && (!written.is_empty() || shares_input())
        };
        let (mut cuts, mut free) = (vec![], next.cuts.iter().collect::<Vec<_>>());
        for a in &self.cuts {
            if let Some(position) = free.iter().position(|b| fits(a, b)) {
                cuts.push(a.joined(free.swap_remove(position)));
            }
        }
        let needed = [self, next].map(|group| most_tiles(&group.cuts).min(group.work / TASK));
        if cuts.is_empty() || most_tiles(&cuts) < needed[0].max(needed[1]).min(ENOUGH_TILES) {
            return None;
        }
        // A group that gives up one of its cuts may have to read its operands far more often,
        // or to take all the heads of an attention at once.
        if self.cuts.len().max(next.cuts.len()) > cuts.len() {
            let nests = self.nests.iter().chain(&next.nests).collect();
            let together =
                Candidate { nests, cuts: &cuts, work: self.work.saturating_add(next.work) };
            let apart = self.tiling(buffers).traffic.saturating_add(next.tiling(buffers).traffic);
            let has_product = together.nests.iter().any(|nest| nest.is_product);
            if together.tiling(buffers, self.target).traffic > apart.saturating_add(apart / 8)
                || has_product && together.overflows(buffers)
            {
                return None;
            }
        }
        Some(cuts)
    }

    pub fn tiling(&self, buffers: &Buffers) -> Tiling {
        Candidate { nests: self.nests.iter().collect(), cuts: &self.cuts, work: self.work }
            .tiling(buffers, self.target)
    }

    pub fn join(mut self, next: Group, cuts: Vec<Cut>) -> Group {
        self.nests.extend(next.nests);
        Group { cuts, work: self.work.saturating_add(next.work), ..self }
    }
}

impl Cut {
    fn new(nest: &Nest, axis: usize, buffers: &Buffers, target: Target) -> Option<Self> {
        let extent = nest.extents[axis];
        let mut cut = Cut {
            extent,
            axes: vec![axis],
            least: 1,
            granule: 1,
            is_rows: false,
            strides: FxHashMap::default(),
        };
        for access in nest.accesses() {
            cut.record(access.buffer, access.at.separate(axis, &nest.extents).map(|parts| parts.1));
        }
        let dtype = buffers[nest.outputs[0].to.buffer].dtype;
        match nest.product() {
            Some(product) if axis == product.m => (cut.least, cut.is_rows) = (48, true),
            Some(product) if axis == product.n => {
                cut.granule = matrix::panel_width(target, dtype);
                cut.least = cut.granule;
            }
            Some(product) if axis == product.k => {
                let run = matrix::run_length(nest);
                cut.granule = if run < extent { run } else { 1 };
                cut.least = cut.granule.max(2 * matrix::DEPTH);
            }
            _ => {}
        }
        let mut partial = 0;
        for output in &nest.outputs {
            match output.mode {
                Mode::Running(_, running) if running == axis => return None,
                // Tiles that shared a cache line would take turns at it.
                Mode::Update(_) => {
                    cut.least = (64 / dtype.bytes() as i64 / cut.strides[&output.to.buffer]?).max(1)
                }
                _ if output.folds(axis) => partial += buffers[output.to.buffer].len,
                Mode::Store | Mode::Fold(_) | Mode::Running(..) => {}
            }
        }
        if partial > 0 {
            // Each tile folds into a copy of the output, and the copies must stay a small matter.
            let input = nest.loads().map(|from| buffers[from.buffer].len).max().unwrap_or(0);
            let most = (PARTIAL_ELEMENTS.max(input / 16) / partial).max(1);
            let per_element = (nest.volume() / extent / partial).max(1);
            cut.least = cut.least.max(extent / most).max(16 / per_element);
        }
        (extent / cut.least >= 2).then_some(cut)
    }

    fn record(&mut self, buffer: BufferId, stride: Option<i64>) {
        let known = self.strides.entry(buffer).or_insert(stride);
        *known = known.filter(|_| *known == stride);
    }

    fn joined(&self, next: &Cut) -> Cut {
        let mut cut = self.clone();
        cut.axes.extend(&next.axes);
        cut.least = cut.least.max(next.least);
        cut.is_rows |= next.is_rows;
        cut.granule = common_multiple(cut.granule, next.granule);
        next.strides.iter().for_each(|(&buffer, &stride)| cut.record(buffer, stride));
        cut
    }
}
