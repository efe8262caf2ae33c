//! Generates the loops of a matrix product: passes of bounded depth over blocks of the right
//! operand. A block stays in the second cache while bands of rows go by, and each band meets the
//! block's panels one register tile at a time.
//!
//! An operand that would be walked with a long stride is first copied into scratch, a piece at a
//! time, by an ordinary nest.

use tensure_ir::DType;

use super::Emitter;
use super::point::{Coordinate, Point};
use crate::index::Index;
use crate::kernel::{Structure, Target};
use crate::matrix::{self, BLOCK_BYTES, DEPTH, dividing_part};
use crate::nest::{Access, Nest, Product, Term};

/// Positions along the axes of a product: those that the loops count, then those within a
/// register tile. They follow the nest's leading and batch axes.
pub const PASS: usize = 0;
pub const BLOCK: usize = 1;
pub const BAND: usize = 2;
pub const PANEL: usize = 3;
/// A stretch of the summed axis along which both operands have one stride.
pub const RUN: usize = 4;
pub const DEEP: usize = 5;
pub const COLUMN: usize = 6;
pub const ROW: usize = 7;
const PARTS: usize = 8;

/// So few bands do not repay packing a large right operand. They sweep along its rows instead, in
/// passes so shallow that memory sees a few streams.
const MOST_SWEEPING_BANDS: i64 = 3;
const SWEEP_DEPTH: i64 = 16;
/// Rows that are not evenly spaced take a general register each.
const MOST_ROW_POINTERS: i64 = 8;

/// The three matrices over the split axes, and where the loops stand.
#[derive(Clone)]
pub struct Operands {
    pub left: Access,
    pub right: Access,
    pub result: Access,
    /// The right operand as the next block will read it, if that is worth fetching ahead.
    pub upcoming: Option<Access>,
    /// Whether the right operand is read where it lies, a few long rows at a time.
    pub is_swept: bool,
    pub dtype: DType,
    /// The position of [`PASS`] among the axes.
    pub base: usize,
    pub extents: Vec<i64>,
    pub point: Point,
}

impl Operands {
    pub fn extent(&self, part: usize) -> i64 {
        self.extents[self.base + part]
    }

    pub fn stride(&self, access: &Access, part: usize) -> Option<i64> {
        access.at.stride(self.base + part)
    }

    fn with_extent(mut self, part: usize, extent: i64) -> Self {
        self.extents[self.base + part] = extent;
        self
    }
}

fn count(extent: i64, size: i64) -> i64 {
    (extent + size - 1) / size
}

/// `extent` in nearly equal parts of at most `most`.
fn even_part(extent: i64, most: i64) -> i64 {
    count(extent, count(extent, most))
}

/// As [`even_part`], but without a shorter last part if parts of some useful size allow that.
fn regular_part(extent: i64, most: i64) -> i64 {
    let (even, dividing) = (even_part(extent, most), dividing_part(extent, most));
    if 3 * dividing >= 2 * even { dividing } else { even }
}

/// Whether the rows of a panel lie so far apart that walking down it wastes the cache.
fn is_spaced(stride: i64, target: Target, dtype: DType) -> bool {
    stride.abs() > 4 * matrix::panel_width(target, dtype)
}

/// The rows of a register tile that take `height` rows in the least time. A band of few rows
/// is no faster than one that has enough sums to hide the latency of a multiply-add.
fn band_rows(height: i64, most: i64, vectors: i64) -> i64 {
    const BUSY_SUMS: i64 = 8;
    let band = |rows: i64| 8 * (rows * vectors).max(BUSY_SUMS) + 1;
    let time =
        |&rows: &i64| height / rows * band(rows) + (height % rows).min(1) * band(height % rows);
    (1..=most.min(height)).rev().min_by_key(time).unwrap_or(1)
}

impl Emitter<'_> {
    pub(super) fn product(&mut self, nest: &Nest, origin: &Point) {
        let Product { m, n, k } = nest.product().expect("the nest is a product");
        let axis = origin.coordinates.len();
        if axis < m {
            return self
                .each(nest.extents[axis], origin, |emitter, point| emitter.product(nest, point));
        }
        let (all, [rows, columns, deep]) =
            (self.split(nest, origin), [m, n, k].map(|axis| nest.extents[axis]));
        let run = all.extent(DEEP);
        self.parts(&all, PASS, deep, all.extent(RUN) * run, &mut |emitter, pass, deep| {
            let pass = pass.with_extent(RUN, count(deep, run)).with_extent(DEEP, deep.min(run));
            emitter.pass(pass, rows, columns);
        });
    }

    fn pass(&mut self, mut pass: Operands, rows: i64, columns: i64) {
        let (scratch, width) = (self.scratch, pass.extent(PANEL) * pass.extent(COLUMN));
        self.pack_left(&mut pass, rows);
        self.parts(&pass, BLOCK, columns, width, &mut |emitter, block, columns| {
            emitter.block_of_panels(block, rows, columns);
        });
        self.scratch = scratch;
    }

    fn block_of_panels(&mut self, mut block: Operands, rows: i64, columns: i64) {
        let scratch = self.scratch;
        self.pack_right(&mut block, columns);
        self.parts(&block, BAND, rows, block.extent(ROW), &mut |emitter, band, rows| {
            emitter.band(&band.with_extent(ROW, rows), columns);
        });
        self.scratch = scratch;
    }

    fn band(&mut self, band: &Operands, columns: i64) {
        self.parts(band, PANEL, columns, band.extent(COLUMN), &mut |emitter, tile, width| {
            emitter.register_tile(&tile.with_extent(COLUMN, width));
        });
    }

    /// Chooses the extent of each part.
    fn split(&self, nest: &Nest, origin: &Point) -> Operands {
        let Product { m, n, k } = nest.product().expect("the nest is a product");
        let ([left, right], [height, breadth, deep]) =
            (matrix::operands(nest), [m, n, k].map(|axis| nest.extents[axis]));
        let dtype = self.buffers[right.buffer].dtype;
        let bytes = dtype.bytes() as i64;
        let vectors = |width: i64| count(width * bytes, self.target.vector_bytes as i64);
        let pointers = if left.at.stride(m).is_some() { i64::MAX } else { MOST_ROW_POINTERS };
        let most_rows = |width| matrix::tile_rows(self.target, vectors(width)).min(pointers);
        let mut width = matrix::panel_width(self.target, dtype).min(breadth);
        let is_large = self.buffers[right.buffer].bytes() as i64 > BLOCK_BYTES;
        // The passes add up one by one, so a sweep has no more of them than a pass has steps.
        let is_swept = is_large
            && deep <= SWEEP_DEPTH * DEPTH
            && count(height, most_rows(width)) <= MOST_SWEEPING_BANDS
            && right.at.stride(n) == Some(1)
            && right.at.stride(k).is_some_and(|stride| is_spaced(stride, self.target, dtype));
        // A sweep is bound by its loads, which a tall tile shares among more rows.
        if is_swept && height > most_rows(width) && vectors(width) > 2 {
            width = matrix::panel_width(self.target, dtype) / 2;
        }
        let rows = band_rows(height, most_rows(width), vectors(width));
        let depth = if is_swept { SWEEP_DEPTH } else { DEPTH };
        let (runs, run) = match matrix::run_length(nest) {
            whole if whole == deep => (1, regular_part(deep, depth)),
            length => {
                let run = dividing_part(length, depth);
                (regular_part(deep / run, depth / run), run)
            }
        };
        // A left operand that stays in cache may as well go by once for each packed panel.
        let panels = if matrix::is_packed(nest) && height * runs * run * bytes <= BLOCK_BYTES {
            1
        } else if is_swept {
            count(breadth, width).min(BLOCK_BYTES / (runs * run * width * bytes))
        } else {
            regular_part(breadth / width, (BLOCK_BYTES / (runs * run * width * bytes)).max(1))
        };
        let (passes, blocks) = (count(deep, runs * run), count(breadth, panels * width));
        let split = [passes, blocks, count(height, rows), panels, runs, run, width, rows];
        let extents = [&nest.extents[..m], &split].concat();
        let part = |part| Index::axis(m + part);
        let place = |access: &Access, pass: Index, block: Index| {
            let mut axes: Vec<_> = (0..m).map(Index::axis).collect();
            axes.extend([
                part(BAND) * rows + part(ROW),
                (block * panels + part(PANEL)) * width + part(COLUMN),
                (pass * runs + part(RUN)) * run + part(DEEP),
            ]);
            Access { at: access.at.substitute(&axes, &extents), ..*access }
        };
        // After the last block of all comes the first of the next tile.
        let next = part(PASS) * blocks + part(BLOCK) + 1;
        let (wraps, next) = next.divide(passes * blocks, &extents);
        let (next_pass, next_block) = next.divide(blocks, &extents);
        let upcoming =
            (is_large && !is_swept).then(|| place(right, next_pass, next_block + wraps * blocks));
        let [left, right, result] =
            [left, right, &nest.outputs[0].to].map(|access| place(access, part(PASS), part(BLOCK)));
        let point = origin.extended(m + PARTS);
        Operands { left, right, result, upcoming, is_swept, dtype, base: m, point, extents }
    }

    /// Runs `body` at each position of one more axis.
    fn each(&mut self, extent: i64, origin: &Point, body: impl FnOnce(&mut Self, &Point)) {
        self.repeat((0, extent, 1), &[], |emitter, counter, _| {
            let mut point = origin.clone();
            point.coordinates.push(Coordinate::counted(counter, (0, extent - 1)));
            emitter.isolated(|emitter| body(emitter, &point));
            vec![]
        });
    }

    /// Runs `body` on each whole `size` of an `extent`, and then on what is left, and tells it
    /// how much that is.
    fn parts(
        &mut self,
        all: &Operands,
        part: usize,
        extent: i64,
        size: i64,
        body: &mut dyn FnMut(&mut Self, Operands, i64),
    ) {
        let (whole, rest) = (extent / size, extent % size);
        for (start, trips, size) in [(0, whole, size), (whole, rest.min(1), rest)] {
            self.repeat((start, trips, 1), &[], |emitter, counter, _| {
                let mut inner = all.clone();
                inner.point.coordinates[all.base + part] =
                    Coordinate::counted(counter, (start, start + trips - 1));
                body(emitter, inner, size);
                vec![]
            });
        }
    }

    /// Scratch for an operand, which holds the `parts` in that order.
    fn packed(&mut self, all: &Operands, parts: &[usize]) -> Access {
        let shape: Vec<_> = parts.iter().map(|&part| all.extent(part)).collect();
        let at = Index::flatten(parts.iter().map(|&part| Index::axis(all.base + part)), &shape);
        Access { buffer: self.scratch(all.dtype, shape.iter().product()), at }
    }

    /// Copies over the parts that move `to`, from `bound` on; those before stand where they are.
    fn pack(&mut self, all: &Operands, from: &Access, to: &Access, bound: usize) {
        let mut extents = all.extents.clone();
        (all.base + bound..extents.len())
            .filter(|&axis| !to.at.depends_on(axis))
            .for_each(|axis| extents[axis] = 1);
        self.nest(
            &Nest::storing(extents, Term::Load(from.clone()), all.dtype, to.clone()),
            &all.point.extended(all.base + bound),
        );
    }

    fn pack_left(&mut self, pass: &mut Operands, rows: i64) {
        let bytes = rows * pass.extent(RUN) * pass.extent(DEEP) * pass.dtype.bytes() as i64;
        // Long strides are bearable, unless they crowd into a few sets of the cache.
        let least_panels =
            match pass.stride(&pass.left, DEEP).map(|s| s * pass.dtype.bytes() as i64) {
                None | Some(-1023..1024) => return,
                Some(stride) if stride % 2048 == 0 => 6,
                Some(_) => 24,
            };
        let is_reused = pass.extent(BLOCK) * pass.extent(PANEL) >= least_panels;
        if bytes <= 4 << 20 && is_reused && pass.stride(&pass.left, ROW).is_some() {
            let to = self.packed(pass, &[BAND, RUN, DEEP, ROW]);
            self.pack(pass, &pass.left, &to, BLOCK);
            pass.left = to;
        }
    }

    fn pack_right(&mut self, block: &mut Operands, columns: i64) {
        let stride = |part| block.stride(&block.right, part).expect("the right side is strided");
        let is_spaced = !block.is_swept && is_spaced(stride(DEEP), self.target, block.dtype);
        let is_scattered = block.extent(COLUMN) > 1 && stride(COLUMN) != 1;
        if is_spaced || is_scattered {
            block.upcoming = None;
        }
        if !(is_scattered || is_spaced && block.extent(BAND) > 1) {
            return;
        }
        let to = self.packed(block, &[PANEL, RUN, DEEP, COLUMN]);
        let (whole, rest) = (columns / block.extent(COLUMN), columns % block.extent(COLUMN));
        if whole > 0 {
            self.pack(&block.clone().with_extent(PANEL, whole), &block.right, &to, BAND);
        }
        if rest > 0 {
            let mut last = block.clone().with_extent(COLUMN, rest);
            last.point.coordinates[last.base + PANEL] = Coordinate::default().shifted(whole);
            self.pack(&last, &block.right, &to, RUN);
        }
        block.right = to;
    }
}
