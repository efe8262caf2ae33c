//! The innermost part of a matrix product: a few rows by a few vectors of sums, held in registers
//! through one pass. It also asks the cache for what later tiles will read.

use tensure_ir::DType;

use super::Emitter;
use super::ahead::{CACHE_BYTES, LINE};
use super::point::Coordinate;
use super::product::{BAND, BLOCK, COLUMN, DEEP, Operands, PANEL, PASS, ROW, RUN};
use crate::index::Index;
use crate::kernel::{
    Address, BinaryOp, Cache, Expr, IndexOp, Lane, Span, Stmt, Structure, Ty, Var,
};
use crate::nest::Access;
use crate::scalar;

/// How many steps along the summed axis one trip takes.
const UNROLLED: i64 = 4;
/// The most lines that are asked for at once, and not spread over the trips.
const BURST: i64 = 12;

/// The sums of a tile, and how its operands step.
struct Grid {
    dtype: DType,
    lane: Lane,
    lanes: usize,
    /// The byte offset and the number of elements of each vector in a row.
    vectors: Vec<(i64, usize)>,
    /// The bytes from one step to the next, in the left and in the right operand.
    steps: [i64; 2],
}

/// Lines to fetch while the tile runs: from `start`, so many bytes for each step.
struct Stream {
    start: Var,
    bytes_per_step: i64,
}

impl Grid {
    /// A short last vector takes half a register, which some processors handle twice as fast.
    fn lanes_for(&self, count: usize) -> usize {
        let is_halved =
            self.lane.is_float() && self.lanes * self.lane.bytes() == 64 && 2 * count <= self.lanes;
        if is_halved { self.lanes / 2 } else { self.lanes }
    }
}

impl Emitter<'_> {
    fn span(&mut self, address: Address, offset: i64, grid: &Grid, count: usize) -> Span {
        Span { address: self.b.displace(address, offset), bytes: grid.lane.bytes(), count }
    }

    fn prefetch(&mut self, base: Var, offset: i64, cache: Cache) {
        let address = self.b.displace(Address::new(base, 0), offset);
        self.b.push(Stmt::Prefetch(address, cache));
    }

    pub(super) fn register_tile(&mut self, tile: &Operands) {
        let (bytes, columns) = (tile.dtype.bytes(), tile.extent(COLUMN) as usize);
        let lanes = self.target.vector_bytes / bytes;
        let step = |access, part| tile.stride(access, part).expect("it is strided") * bytes as i64;
        let vector = |start: usize| ((start * bytes) as i64, lanes.min(columns - start));
        let grid = Grid {
            dtype: tile.dtype,
            lane: scalar::lane(tile.dtype),
            lanes,
            vectors: (0..columns).step_by(lanes).map(vector).collect(),
            steps: [step(&tile.left, DEEP), step(&tile.right, DEEP)],
        };
        let row_of_cells = |row| {
            grid.vectors.iter().map(move |&(at, count)| (row * step(&tile.result, ROW) + at, count))
        };
        let cells: Vec<_> = (0..tile.extent(ROW)).flat_map(row_of_cells).collect();

        let result = self.pointer(&tile.result, &tile.point);
        for row in 0..tile.extent(ROW) {
            (0..(columns * bytes) as i64).step_by(LINE as usize).for_each(|offset| {
                self.prefetch(result, row * step(&tile.result, ROW) + offset, Cache::First)
            });
        }
        let zero = self.b.bits(grid.lane, 0);
        let zeros: Vec<_> =
            cells.iter().map(|cell| self.b.splat(zero, grid.lanes_for(cell.1))).collect();
        let mut sums = self.repeat((0, tile.extent(RUN), 1), &zeros, |emitter, run, sums| {
            let mut tile = tile.clone();
            tile.point.coordinates[tile.base + RUN] =
                Coordinate::counted(run, (0, tile.extent(RUN) - 1));
            emitter.run(&tile, &grid, sums)
        });

        let result = Address::new(result, 0);
        let add_earlier_passes = |emitter: &mut Self| {
            let total = |(&(offset, count), &sum)| {
                let span = emitter.span(result, offset, &grid, count);
                let before = emitter.b.define_here(Expr::Load(span), emitter.b.ty(sum));
                emitter.b.binary(BinaryOp::Add, sum, before)
            };
            cells.iter().zip(&sums).map(total).collect()
        };
        sums = match tile.point.coordinates[tile.base + PASS] {
            Coordinate { range: (_, 0), .. } => sums.clone(),
            Coordinate { range: (0, _), counter: Some(pass), .. } => self.choose(
                pass,
                |emitter, is_later| {
                    if is_later { add_earlier_passes(emitter) } else { sums.clone() }
                },
            ),
            _ => add_earlier_passes(self),
        };
        for (&(offset, count), sum) in cells.iter().zip(sums) {
            let span = self.span(result, offset, &grid, count);
            self.b.store(span, sum);
        }
    }

    /// Adds the products along one run to the sums.
    fn run(&mut self, tile: &Operands, grid: &Grid, sums: &[Var]) -> Vec<Var> {
        let (bytes, depth) = (grid.lane.bytes() as i64, tile.extent(DEEP));
        // Evenly spaced rows share a pointer. Others have one each, and share an offset.
        let spacing = tile.stride(&tile.left, ROW);
        let (cursor, rows): (Var, Vec<Var>) = match spacing {
            Some(_) => (self.pointer(&tile.left, &tile.point), vec![]),
            None => {
                let (at, rest) = tile.left.at.split_on(tile.base + ROW);
                let row = |row| {
                    let mut point = tile.point.clone();
                    point.coordinates[tile.base + ROW] = Coordinate::default().shifted(row);
                    self.pointer(&Access { at: at.clone(), ..tile.left }, &point)
                };
                let rows = (0..tile.extent(ROW)).map(row).collect();
                (self.value_of(&(rest * bytes), &tile.point), rows)
            }
        };
        let streams: Vec<_> =
            [self.next_block(tile, grid), self.next_band(tile)].into_iter().flatten().collect();
        let mut state = vec![cursor, self.pointer(&tile.right, &tile.point)];
        state.extend(streams.iter().map(|stream| stream.start));
        let pointers = state.len();
        state.extend(sums);
        let unrolled = if depth >= 32 { UNROLLED } else { 1 };
        for (trips, steps) in [(depth / unrolled, unrolled), (depth % unrolled, 1)] {
            state = self.repeat((0, trips, 1), &state, |emitter, _, state| {
                let mut next = state.to_vec();
                for (stream, &pointer) in streams.iter().zip(&state[2..]) {
                    (0..steps * stream.bytes_per_step)
                        .step_by(LINE as usize)
                        .for_each(|offset| emitter.prefetch(pointer, offset, Cache::Second));
                }
                let element = |row: usize| match spacing {
                    Some(spacing) => (Address::new(state[0], 0), row as i64 * spacing * bytes),
                    None => (Address { base: rows[row], index: Some((state[0], 1)), offset: 0 }, 0),
                };
                for deep in 0..steps {
                    emitter.step(grid, deep, &element, state[1], &mut next[pointers..]);
                }
                let strides =
                    grid.steps.into_iter().chain(streams.iter().map(|s| s.bytes_per_step));
                for (pointer, stride) in next.iter_mut().zip(strides) {
                    *pointer = emitter.b.index_by(IndexOp::Add, *pointer, steps * stride);
                }
                next
            });
        }
        state.split_off(pointers)
    }

    /// Multiplies an `element` of each row by one row of the `panel`.
    fn step(
        &mut self,
        grid: &Grid,
        deep: i64,
        element: &dyn Fn(usize) -> (Address, i64),
        panel: Var,
        sums: &mut [Var],
    ) {
        let load = |emitter: &mut Self, address, offset, count, lanes| {
            let span = emitter.span(address, offset, grid, count);
            emitter.b.define_here(Expr::Load(span), Ty::Vector(grid.lane, lanes))
        };
        let column = |&(offset, count)| {
            load(
                self,
                Address::new(panel, 0),
                deep * grid.steps[1] + offset,
                count,
                grid.lanes_for(count),
            )
        };
        let columns: Vec<_> = grid.vectors.iter().map(column).collect();
        for (row, sums) in sums.chunks_mut(columns.len()).enumerate() {
            let (address, offset) = element(row);
            let element = load(self, address, deep * grid.steps[0] + offset, 1, 1);
            let wide = self.b.splat(element, self.b.lanes(columns[0]));
            for (sum, &column) in sums.iter_mut().zip(&columns) {
                let ty = self.b.ty(column);
                let element = if ty == self.b.ty(wide) {
                    wide
                } else {
                    self.b.define(Expr::Half(wide, false), ty)
                };
                *sum = match grid.dtype {
                    DType::I32 => self.b.dot_halves(element, column, *sum),
                    DType::U32 => self.b.dot_bytes(element, column, *sum),
                    _ => self.b.fma(element, column, *sum),
                };
            }
        }
    }

    /// Each band fetches its share of the block that comes next.
    fn next_block(&mut self, tile: &Operands, grid: &Grid) -> Option<Stream> {
        let upcoming = tile.upcoming.as_ref().filter(|_| grid.steps[1] > 0)?;
        let bytes_per_step = (grid.steps[1] + tile.extent(BAND) - 1) / tile.extent(BAND);
        let share = bytes_per_step * tile.extent(DEEP);
        let start = self.pointer(upcoming, &tile.point);
        let skipped = self.value_of(&(Index::axis(tile.base + BAND) * share), &tile.point);
        let start = self.b.index(IndexOp::Add, start, skipped);
        if share > BURST * LINE {
            return Some(Stream { start, bytes_per_step });
        }
        (0..share)
            .step_by(LINE as usize)
            .for_each(|offset| self.prefetch(start, offset, Cache::Second));
        None
    }

    /// Each panel of a block fetches one row of the band that comes next, and a lone panel all.
    fn next_band(&mut self, tile: &Operands) -> Option<Stream> {
        let [row, band] = [ROW, BAND].map(|part| tile.stride(&tile.left, part));
        let (row, band, bytes) = (row?, band?, tile.dtype.bytes() as i64);
        if tile.stride(&tile.left, DEEP) != Some(1) || tile.is_swept {
            return None;
        }
        if tile.extent(PANEL) == 1 {
            let is_large = self.buffers[tile.left.buffer].bytes() > CACHE_BYTES;
            let is_dense = row == tile.extent(DEEP) && tile.extent(BLOCK) == 1;
            return (is_large && is_dense).then(|| {
                let next = Access { at: tile.left.at.clone() + band, ..tile.left };
                let start = self.pointer(&next, &tile.point);
                Stream { start, bytes_per_step: tile.extent(ROW) * bytes }
            });
        }
        let at = tile.left.at.clone() + Index::axis(tile.base + PANEL) * row + band;
        let start = self.pointer(&Access { at, ..tile.left }, &tile.point);
        Some(Stream { start, bytes_per_step: bytes })
    }
}
