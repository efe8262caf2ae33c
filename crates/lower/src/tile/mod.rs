//! Cuts nests into tiles, which is the one source of both threads and cache reuse.
//!
//! A temporary that only one group uses shrinks to the size of a tile. A fold along an axis that
//! is cut gets one partial result for each tile, and a further nest that folds those.

mod align;
mod group;
mod size;

use rustc_hash::FxHashMap;

use crate::arena::{self, Lifetime};
use crate::buffer::{BufferId, Buffers, Home};
use crate::index::Index;
use crate::kernel::Target;
use crate::matrix;
use crate::nest::{Access, Nest, Term};
use crate::order::{Ordered, join_backward};
use crate::step::{Step, Tiles, Variant, count_uses};
use group::{Cut, Group};

/// A tile with fewer rows than this does not repay packing its own panels.
const LEAST_PACKING_ROWS: i64 = 96;

pub fn tile(blocks: &mut [Vec<Step>], buffers: &mut Buffers, target: Target) {
    let mut tiler = Tiler { uses: count_uses(blocks.iter().flatten()), buffers, target };
    blocks.iter_mut().for_each(|block| *block = tiler.block(std::mem::take(block)));
}

struct Tiler<'a> {
    buffers: &'a mut Buffers,
    target: Target,
    uses: FxHashMap<BufferId, usize>,
}

enum Item {
    Group(Group),
    Other(Step),
}

/// `count` tiles of `size` along one cut, from tile number `first` on.
#[derive(Clone, Copy)]
struct Stretch {
    first: i64,
    count: i64,
    size: i64,
}

impl Tiler<'_> {
    fn block(&mut self, mut steps: Vec<Step>) -> Vec<Step> {
        for step in &mut steps {
            if let Step::Nest(nest) = step {
                *nest = std::mem::take(nest).without_divisions(0);
            }
        }
        align::align(&mut steps);
        let mut items = vec![];
        for mut step in steps {
            let effects = step.effects();
            step.blocks_mut()
                .iter_mut()
                .for_each(|inner| *inner = self.block(std::mem::take(inner)));
            let item = match step {
                Step::Nest(nest) => Item::Group(Group::new(nest, self.buffers, self.target)),
                step => Item::Other(step),
            };
            let plan =
                |first: &Ordered<Item>, second: &Ordered<Item>| match (&first.item, &second.item) {
                    (Item::Group(a), Item::Group(b)) => {
                        a.common_cuts(&first.effects, b, &second.effects, self.buffers)
                    }
                    _ => None,
                };
            join_backward(&mut items, Ordered { item, effects }, &plan, &|first, second, cuts| {
                match (first, second) {
                    (Item::Group(a), Item::Group(b)) => Item::Group(a.join(b, cuts)),
                    _ => unreachable!("only groups are planned to join"),
                }
            });
        }
        let mut steps = vec![];
        for Ordered { item, .. } in items {
            match item {
                Item::Group(group) => self.group(group, &mut steps),
                Item::Other(step) => steps.push(step),
            }
        }
        steps
    }

    fn alone(&mut self, nest: Nest, steps: &mut Vec<Step>) {
        self.group(Group::new(nest, self.buffers, self.target), steps);
    }

    fn group(&mut self, group: Group, steps: &mut Vec<Step>) {
        let sizes = group.tiling(self.buffers).sizes;
        let mut nests = group.nests;
        let cuts: Vec<_> =
            group.cuts.into_iter().zip(sizes).filter(|(cut, size)| *size < cut.extent).collect();
        if cuts.is_empty() {
            return steps.extend(nests.into_iter().map(Step::Nest));
        }
        let (locals, scratch_bytes) = self.localize(&nests, &cuts);
        for member in 0..nests.len() {
            let Some(product) = nests[member].product() else { continue };
            let right = matrix::operands(&nests[member])[1].buffer;
            let is_short = cuts.iter().any(|(cut, size)| {
                cut.axes[member] == product.m && *size < LEAST_PACKING_ROWS.min(cut.extent / 3)
            });
            let is_ready =
                nests.iter().flat_map(|nest| &nest.outputs).all(|output| output.to.buffer != right);
            if is_short
                && is_ready
                && let Some(packing) =
                    matrix::pack_right(&mut nests[member], self.buffers, self.target)
            {
                self.alone(packing, steps);
            }
        }
        let (partials, totals) = self.partials(&nests, &cuts);
        let mut boxes = vec![vec![]];
        for (cut, size) in &cuts {
            let stretches = stretches(&nests, cut, *size, boxes.len() <= 3);
            boxes = boxes
                .iter()
                .flat_map(|done| stretches.iter().map(|&next| [&done[..], &[next]].concat()))
                .collect();
        }
        let variants = boxes.iter().map(|stretches| {
            let tile = Tile { cuts: &cuts, stretches, locals: &locals, partials: &partials };
            let nests =
                nests.iter().enumerate().map(|(member, nest)| tile.of(member, nest)).collect();
            Variant { counts: stretches.iter().map(|stretch| stretch.count).collect(), nests }
        });
        steps.push(Step::Tiles(Tiles { variants: variants.collect(), scratch_bytes }));
        totals.into_iter().for_each(|nest| self.alone(nest, steps));
    }

    /// Moves the temporaries that pass between these nests, and nowhere else, into a tile's scratch.
    fn localize(&mut self, nests: &[Nest], cuts: &[(Cut, i64)]) -> (Vec<BufferId>, usize) {
        let mut seen = FxHashMap::<BufferId, (usize, usize, usize)>::default();
        for (position, nest) in nests.iter().enumerate() {
            nest.for_each_use(&mut |buffer, _| {
                let (count, _, last) = seen.entry(buffer).or_insert((0, position, position));
                (*count, *last) = (*count + 1, position);
            });
        }
        let mut lifetimes = vec![];
        for (buffer, (count, first, last)) in seen {
            let is_separate = cuts.iter().all(|(cut, _)| cut.strides[&buffer].is_some());
            if self.buffers.is_temporary(buffer)
                && self.uses.get(&buffer) == Some(&count)
                && is_separate
            {
                let len = &mut self.buffers[buffer].len;
                cuts.iter()
                    .for_each(|(cut, size)| *len = (*len + cut.extent - 1) / cut.extent * size);
                lifetimes.push(Lifetime { buffer, first, last });
            }
        }
        let locals = lifetimes.iter().map(|lifetime| lifetime.buffer).collect();
        (locals, arena::place(lifetimes, self.buffers, Home::Scratch))
    }

    /// A buffer of partial results for each fold along a cut, and the nests that total them.
    fn partials(
        &mut self,
        nests: &[Nest],
        cuts: &[(Cut, i64)],
    ) -> (FxHashMap<BufferId, Partial>, Vec<Nest>) {
        let (mut partials, mut totals) = (FxHashMap::default(), vec![]);
        for (member, nest) in nests.iter().enumerate() {
            for output in &nest.outputs {
                let count = |(cut, size): &(Cut, i64)| {
                    if output.folds(cut.axes[member]) { (cut.extent + size - 1) / size } else { 1 }
                };
                let counts: Vec<_> = cuts.iter().map(count).collect();
                let (copies, total) = (counts.iter().product(), output.to.buffer);
                let (dtype, len) = (self.buffers[total].dtype, self.buffers[total].len);
                if copies > 1 {
                    let buffer = self.buffers.temporary(dtype, copies * len);
                    let (mut nest, at) = Nest::over(&[copies, len]);
                    let to = Access { buffer: total, at: at[1].clone() };
                    let value = nest.add(
                        Term::Load(Access { buffer, at: Index::flatten(at, &[copies, len]) }),
                        dtype,
                    );
                    nest.output(to, output.mode, value);
                    totals.push(nest);
                    partials.insert(total, Partial { buffer, counts, len });
                }
            }
        }
        (partials, totals)
    }
}

/// Copies of a fold's output, `counts` of them along each cut.
struct Partial {
    buffer: BufferId,
    counts: Vec<i64>,
    len: i64,
}

/// Sorts the tiles along a cut into those that can share code: a short last tile stands apart,
/// and with `at_edges` so do the tiles that hold the edge of a pad.
fn stretches(nests: &[Nest], cut: &Cut, size: i64, at_edges: bool) -> Vec<Stretch> {
    let edges = nests.iter().zip(&cut.axes).flat_map(|(nest, &axis)| nest.breakpoints(axis));
    let mut bounds: Vec<_> = edges
        .filter(|_| at_edges)
        .flat_map(|edge| [edge / size, (edge + size - 1) / size])
        .collect();
    let needed = [0, cut.extent / size, (cut.extent + size - 1) / size];
    bounds.extend(needed);
    bounds.sort_unstable();
    bounds.dedup();
    if bounds.len() > 6 {
        bounds.retain(|bound| needed.contains(bound));
    }
    let stretch = |pair: &[i64]| Stretch {
        first: pair[0],
        count: pair[1] - pair[0],
        size: size.min(cut.extent - pair[0] * size),
    };
    bounds.windows(2).map(stretch).collect()
}

/// One box of tiles.
struct Tile<'a> {
    cuts: &'a [(Cut, i64)],
    stretches: &'a [Stretch],
    locals: &'a [BufferId],
    partials: &'a FxHashMap<BufferId, Partial>,
}

impl Tile<'_> {
    /// The part of `nest` in one tile, with a leading axis for each cut that numbers the tiles.
    fn of(&self, member: usize, nest: &Nest) -> Nest {
        let leading = self.cuts.len();
        let numbers: Vec<_> = self
            .stretches
            .iter()
            .enumerate()
            .map(|(axis, stretch)| Index::axis(axis) + stretch.first)
            .collect();
        let whole: Vec<_> = self
            .stretches
            .iter()
            .map(|stretch| stretch.count)
            .chain(nest.extents.iter().copied())
            .collect();
        let mut extents = whole.clone();
        let mut axes: Vec<_> = (leading..whole.len()).map(Index::axis).collect();
        for (((cut, size), stretch), number) in self.cuts.iter().zip(self.stretches).zip(&numbers) {
            let axis = cut.axes[member];
            axes[axis] = axes[axis].clone() + number.clone() * *size;
            extents[leading + axis] = stretch.size;
        }
        nest.reindex(&axes, extents).relocate(|Access { buffer, mut at }| {
            if let Some(partial) = self.partials.get(&buffer) {
                let numbers = numbers
                    .iter()
                    .zip(&partial.counts)
                    .map(|(number, &count)| number.clone() * i64::from(count > 1));
                return Access {
                    buffer: partial.buffer,
                    at: Index::flatten(numbers, &partial.counts) * partial.len + at,
                };
            }
            if self.locals.contains(&buffer) {
                let mut cuts: Vec<_> = self.cuts.iter().zip(&numbers).collect();
                cuts.sort_by_key(|((cut, _), _)| std::cmp::Reverse(cut.strides[&buffer]));
                for ((cut, size), number) in &cuts {
                    at = at + (*number).clone() * -(size * cut.strides[&buffer].unwrap_or(0));
                }
                for ((cut, size), _) in cuts {
                    let axis = leading + cut.axes[member];
                    let (outer, stride, inner) =
                        at.separate(axis, &whole).expect("the cut separates every local");
                    at = (outer * *size + Index::axis(axis)) * stride + inner;
                }
            }
            Access { buffer, at }
        })
    }
}
