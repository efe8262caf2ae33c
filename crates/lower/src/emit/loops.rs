//! Generates the loops of a nest.
//!
//! Unrolling works on sets of points: each loop widens the set that it hands inward, and the
//! innermost level evaluates all of them interleaved. A fold comes back out through the loops
//! that it folds, one accumulator for each point, and is written where they end. Each level sums
//! by itself, and a long loop sums in blocks, so rounding errors grow slowly.

use tensure_ir::op::{Elementwise, Monoid};

use super::Emitter;
use super::memory::Timing;
use super::point::{Coordinate, Point, Spread, Squad};
use super::schedule::{self, Loop};
use super::vectorize;
use super::weave::Due;
use crate::index::Index;
use crate::kernel::{IndexOp, Structure, Var};
use crate::nest::{Access, Mode, Nest, Output, Term};
use crate::scalar;

/// The most trips that add into one accumulator.
const BLOCK: i64 = 128;
/// The most pieces that the edges of pads may cut a nest's code into.
const MOST_PIECES: usize = 16;

/// What a fold has so far: `value`, or `value * factor`.
#[derive(Clone, Copy)]
pub struct Addend {
    pub value: Var,
    pub factor: Option<Var>,
}

/// For each output and point, what is still to be folded or written.
type Pending = Vec<Vec<Option<Addend>>>;

/// A nest and the way it is walked.
struct Walk<'a> {
    nest: &'a Nest,
    loops: Vec<Loop>,
    /// For each loop, where the stretches that get code of their own begin and end.
    pieces: Vec<Vec<i64>>,
    /// For each output, the level inside which all loops fold it.
    levels: Vec<usize>,
    lanes: usize,
    /// The axis that is unrolled so that loads along it can be transposed in registers.
    across: Option<usize>,
}

impl Walk<'_> {
    /// The outputs that the loop at `level` accumulates, with their monoids.
    fn accumulated(&self, level: usize) -> impl Iterator<Item = (usize, Monoid)> {
        self.nest.outputs.iter().enumerate().filter_map(move |(position, output)| {
            match output.mode {
                Mode::Fold(monoid) | Mode::Running(monoid, _) if self.levels[position] <= level => {
                    Some((position, monoid))
                }
                _ => None,
            }
        })
    }

    /// Whether the output is folded by loops outside its own level too, and so in memory.
    fn revisits(&self, position: usize) -> bool {
        self.loops[..self.levels[position]]
            .iter()
            .any(|outer| self.nest.outputs[position].folds(outer.axis))
    }
}

impl Emitter<'_> {
    /// Generates a nest whose leading axes stand at `origin`.
    pub(super) fn nest(&mut self, nest: &Nest, origin: &Point) {
        let (first, scratch) = (origin.coordinates.len(), self.scratch);
        if nest.is_product {
            self.isolated(|emitter| emitter.product(nest, origin));
        } else {
            let nest = nest.clone().without_divisions(first).coalesced(first);
            let vector = vectorize::vector_axis(&nest, first, self.buffers, self.target);
            let (nest, afterwards) = self.stage(nest, origin, vector);
            let (nest, vector) = schedule::jammed(nest, first, vector, self.buffers);
            self.walk(&nest, origin, vector);
            afterwards.iter().for_each(|nest| self.nest(nest, origin));
        }
        self.scratch = scratch;
    }

    /// Redirects much-used accesses that run across the vector axis to scratch copies that run
    /// along it. Fills those that are read, and gives the nests that copy back those folded into.
    fn stage(
        &mut self,
        mut nest: Nest,
        origin: &Point,
        vector: Option<(usize, usize)>,
    ) -> (Nest, Vec<Nest>) {
        let (first, mut afterwards) = (origin.coordinates.len(), vec![]);
        let Some((along, _)) = vector else { return (nest, afterwards) };
        for access in nest.accesses() {
            if matches!(access.at.stride(along), Some(-1..=1))
                || !vectorize::is_worth_staging(&nest, first, &access, self.buffers)
            {
                continue;
            }
            let extents = footprint(&nest, first, &access.at);
            let order = || {
                (first..extents.len())
                    .filter(|&axis| axis != along && extents[axis] > 1)
                    .chain([along])
            };
            let shape: Vec<_> = order().map(|axis| extents[axis]).collect();
            let dtype = self.buffers[access.buffer].dtype;
            let copy = Access {
                buffer: self.scratch(dtype, shape.iter().product()),
                at: Index::flatten(order().map(Index::axis), &shape),
            };
            if nest.loads().any(|from| *from == access) {
                self.nest(
                    &Nest::storing(extents, Term::Load(access.clone()), dtype, copy.clone()),
                    origin,
                );
            } else {
                afterwards.push(Nest::storing(
                    extents,
                    Term::Load(copy.clone()),
                    dtype,
                    access.clone(),
                ));
            }
            nest = nest.redirect(&access, &copy);
        }
        (nest, afterwards)
    }

    fn walk(&mut self, nest: &Nest, origin: &Point, vector: Option<(usize, usize)>) {
        let first = origin.coordinates.len();
        let across = vector.and_then(|vector| vectorize::across(nest, first, vector, self.buffers));
        let loops = schedule::loops(nest, first, vector, across, self.buffers, self.target);
        let level = |output: &Output| match output.mode {
            Mode::Running(..) => loops.len() - 1,
            _ => {
                loops.iter().rposition(|inner| !output.folds(inner.axis)).map_or(0, |kept| kept + 1)
            }
        };
        let levels = nest.outputs.iter().map(level).collect();
        let walk = Walk {
            nest,
            pieces: pieces(nest, &loops),
            loops,
            levels,
            lanes: vector.map_or(1, |vector| vector.1),
            across: across.map(|across| across.axis),
        };
        for (position, output) in nest.outputs.iter().enumerate() {
            if let (Mode::Fold(monoid), true) = (output.mode, walk.revisits(position)) {
                let (extents, dtype) =
                    (footprint(nest, first, &output.to.at), nest.dtype(output.value));
                self.nest(
                    &Nest::storing(
                        extents,
                        Term::Constant(monoid.identity(dtype)),
                        dtype,
                        output.to.clone(),
                    ),
                    origin,
                );
            }
        }
        self.isolated(|emitter| emitter.level(&walk, 0, &[origin.extended(nest.extents.len())]));
    }

    /// Generates the loops from `level` inward, and writes the outputs that are then complete.
    fn level(&mut self, walk: &Walk, level: usize, points: &[Point]) -> Pending {
        let mut pending = vec![vec![None; points.len()]; walk.levels.len()];
        if level == walk.loops.len() {
            self.fetch_ahead(walk.nest, points);
            for (which, values) in self.evaluate(walk.nest, points).into_iter().enumerate() {
                values
                    .into_iter()
                    .enumerate()
                    .for_each(|(output, value)| pending[output][which] = Some(value));
            }
        } else {
            // A float sum starts from +0 even when it is written out, for the sake of zero's sign.
            for (output, monoid) in walk.accumulated(level) {
                let is_outermost_sum = walk.levels[output] == level
                    && matches!(walk.nest.outputs[output].mode, Mode::Fold(Monoid::Sum));
                if is_outermost_sum {
                    pending[output].fill(Some(Addend::from(self.identity(walk, output, monoid))));
                }
            }
            for piece in walk.pieces[level].windows(2) {
                self.piece(walk, level, points, (piece[0], piece[1]), &mut pending);
            }
        }
        let mut due = vec![];
        for output in (0..walk.levels.len()).filter(|&output| walk.levels[output] == level) {
            for (point, addend) in points.iter().zip(&mut pending[output]) {
                let addend = addend.take().expect("every loop has a trip");
                let (to, value) =
                    (&walk.nest.outputs[output].to, self.complete(walk, output, point, addend));
                due.extend(value.map(|value| Due { to, point, value }));
            }
        }
        self.store_all(due);
        pending
    }

    fn piece(
        &mut self,
        walk: &Walk,
        level: usize,
        points: &[Point],
        (start, end): (i64, i64),
        totals: &mut Pending,
    ) {
        let Loop { lanes, copies, .. } = walk.loops[level];
        let step = (lanes * copies) as i64;
        let trips = (end - start) / step;
        let at = |offset| Coordinate::default().shifted(offset);
        match trips {
            0 => {}
            1 => self.straight(walk, level, points, at(start), step, totals),
            _ => self.repeated(walk, level, points, at(start), trips, totals),
        }
        let rest = start + trips * step;
        if rest < end {
            self.straight(walk, level, points, at(rest), end - rest, totals);
        }
    }

    /// The points of one trip over `length` positions from `start`: copy after copy of `points`.
    fn widen(
        walk: &Walk,
        level: usize,
        points: &[Point],
        start: Coordinate,
        length: i64,
    ) -> Vec<Point> {
        let Loop { axis, lanes, copies } = walk.loops[level];
        let copy = |offset: i64| {
            points.iter().cloned().map(move |mut point| {
                point.coordinates[axis] = start.shifted(offset);
                if lanes > 1 {
                    point.spread =
                        Some(Spread { axis, lanes, count: lanes.min((length - offset) as usize) });
                }
                if lanes == 1 && length == copies as i64 && walk.across == Some(axis) {
                    point.squad = Some(Squad { axis, position: offset as usize, size: copies });
                }
                point
            })
        };
        (0..length).step_by(lanes).flat_map(copy).collect()
    }

    /// One trip, without a loop.
    fn straight(
        &mut self,
        walk: &Walk,
        level: usize,
        points: &[Point],
        start: Coordinate,
        length: i64,
        totals: &mut Pending,
    ) {
        let wide = Self::widen(walk, level, points, start, length);
        let inner = self.level(walk, level + 1, &wide);
        for (output, monoid) in walk.accumulated(level) {
            for (which, point) in wide.iter().enumerate() {
                let total = &mut totals[output][which % points.len()];
                let addend = inner[output][which].expect("the inner loops fold it too");
                let spare = point
                    .spread
                    .filter(|spread| walk.loops[level].lanes > 1 && spread.count < spread.lanes);
                let mut next = self.combine(walk, output, monoid, *total, addend);
                if let Some(Spread { count, lanes, .. }) = spare {
                    let before = total
                        .map_or_else(|| self.identity(walk, output, monoid), |total| total.value);
                    let active = self.first_lanes(count, lanes);
                    next = self.b.select(active, next, before);
                }
                *total = Some(next.into());
                self.record(walk, output, point, next);
            }
        }
    }

    /// A loop of `trips` whole trips.
    fn repeated(
        &mut self,
        walk: &Walk,
        level: usize,
        points: &[Point],
        start: Coordinate,
        trips: i64,
        totals: &mut Pending,
    ) {
        let Loop { lanes, copies, .. } = walk.loops[level];
        let outputs: Vec<_> = walk.accumulated(level).collect();
        let is_float_sum = |&(output, _): &(usize, Monoid)| {
            let output = &walk.nest.outputs[output];
            output.mode == Mode::Fold(Monoid::Sum) && walk.nest.dtype(output.value).is_float()
        };
        let mut block = 1;
        while trips > 2 * BLOCK * block && outputs.iter().any(is_float_sum) {
            block *= BLOCK;
        }
        let (step, width) =
            ((lanes * copies) as i64 * block, points.len() * if block > 1 { 1 } else { copies });
        let slots = || {
            outputs
                .iter()
                .flat_map(|&(output, monoid)| (0..width).map(move |which| (output, monoid, which)))
        };
        let initial = slots().map(|(output, monoid, which)| {
            let so_far = totals[output].get(which).copied().flatten();
            let so_far =
                so_far.map_or_else(|| self.identity(walk, output, monoid), |total| total.value);
            self.b.splat(so_far, walk.lanes)
        });
        let initial: Vec<_> = initial.collect();
        let last = self.repeat((0, trips / block, step), &initial, |emitter, counter, sums| {
            let counter = start
                .counter
                .map_or(counter, |outer| emitter.b.index(IndexOp::Add, outer, counter));
            let range = (start.range.0, start.range.1 + (trips / block - 1) * step);
            let here = Coordinate { counter: Some(counter), offset: start.offset, range };
            let (mut inner, mut wide) =
                (vec![vec![None; points.len()]; walk.levels.len()], points.to_vec());
            if block > 1 {
                emitter.repeated(walk, level, points, here, block, &mut inner);
            } else {
                wide = Self::widen(walk, level, points, here, step);
                inner = emitter.level(walk, level + 1, &wide);
            }
            let next = slots().zip(sums).map(|((output, monoid, which), &sum)| {
                let addend = inner[output][which].expect("the inner loops fold it too");
                let next = emitter.combine(walk, output, monoid, Some(sum.into()), addend);
                emitter.record(walk, output, &wide[which], next);
                next
            });
            next.collect()
        });
        for ((output, monoid, which), sum) in slots().zip(last) {
            let total = &mut totals[output][which % points.len()];
            *total = Some(
                self.combine(
                    walk,
                    output,
                    monoid,
                    total.filter(|_| which >= points.len()),
                    sum.into(),
                )
                .into(),
            );
        }
        if trips % block > 0 {
            self.repeated(
                walk,
                level,
                points,
                start.shifted(trips / block * step),
                trips % block,
                totals,
            );
        }
    }

    fn identity(&mut self, walk: &Walk, output: usize, monoid: Monoid) -> Var {
        scalar::constant(
            &mut self.b,
            monoid.identity(walk.nest.dtype(walk.nest.outputs[output].value)),
        )
    }

    fn combine(
        &mut self,
        walk: &Walk,
        output: usize,
        monoid: Monoid,
        total: Option<Addend>,
        next: Addend,
    ) -> Var {
        let dtype = walk.nest.dtype(walk.nest.outputs[output].value);
        let mut apply = |monoid: Monoid, a, b| {
            scalar::apply(&mut self.b, Elementwise::Binary(monoid.binary()), dtype, &[a, b])
        };
        match (total, next.factor) {
            (None, None) => next.value,
            (None, Some(factor)) => apply(Monoid::Prod, next.value, factor),
            (Some(total), None) => apply(monoid, total.value, next.value),
            (Some(total), Some(factor)) => self.b.fma(next.value, factor, total.value),
        }
    }

    /// Stores a running fold's value so far.
    fn record(&mut self, walk: &Walk, output: usize, point: &Point, value: Var) {
        if let Output { to, mode: Mode::Running(..), .. } = &walk.nest.outputs[output] {
            self.store(to, point, value);
        }
    }

    /// Gives the value to store, unless the order of stores matters; then it stores it at once.
    fn complete(
        &mut self,
        walk: &Walk,
        position: usize,
        point: &Point,
        mut addend: Addend,
    ) -> Option<Var> {
        let output = &walk.nest.outputs[position];
        let (monoid, in_memory) = match output.mode {
            Mode::Running(..) => return None,
            Mode::Store => return Some(addend.value),
            Mode::Update(None) => {
                self.store(&output.to, point, addend.value);
                return None;
            }
            Mode::Update(Some(monoid)) => (monoid, true),
            Mode::Fold(monoid) => (monoid, walk.revisits(position)),
        };
        if walk.loops[walk.levels[position]..].iter().any(|inner| inner.lanes > 1) {
            addend = self
                .across_lanes(addend.value, walk.lanes, monoid, walk.nest.dtype(output.value))
                .into();
        }
        if !in_memory {
            return Some(self.combine(walk, position, monoid, None, addend));
        }
        let before = self.load(&output.to, point, Timing::Now).into();
        let value = self.combine(walk, position, monoid, Some(before), addend);
        self.store(&output.to, point, value);
        None
    }
}

impl From<Var> for Addend {
    fn from(value: Var) -> Self {
        Self { value, factor: None }
    }
}

/// The nest's extents, but 1 for each axis from `first` on that does not move `index`.
fn footprint(nest: &Nest, first: usize, index: &Index) -> Vec<i64> {
    let extents = nest.extents.iter().enumerate();
    extents
        .map(|(axis, &extent)| if axis < first || index.depends_on(axis) { extent } else { 1 })
        .collect()
}

/// Cuts each loop at the edges of pads, the innermost first, so that long stretches need no masks.
fn pieces(nest: &Nest, loops: &[Loop]) -> Vec<Vec<i64>> {
    let mut budget = MOST_PIECES.min((2000 / nest.cost()).max(1) as usize);
    let cut = |&Loop { axis, lanes, copies }: &Loop| {
        let extent = nest.extents[axis];
        let edges = [vec![0], nest.breakpoints(axis), vec![extent]].concat();
        let least = (lanes as i64).max(extent / 16).max(2);
        let long: Vec<_> = edges.windows(2).filter(|pair| pair[1] - pair[0] >= least).collect();
        let mut bounds = [&[0][..], &long.concat(), &[extent]].concat();
        bounds.dedup();
        if bounds.len() - 1 > budget || extent <= (lanes * copies) as i64 && lanes == 1 {
            return vec![0, extent];
        }
        budget /= bounds.len() - 1;
        bounds
    };
    let mut pieces: Vec<_> = loops.iter().rev().map(cut).collect();
    pieces.reverse();
    pieces
}
