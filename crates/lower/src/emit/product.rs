//! Generates a matrix product: passes of bounded depth over panels of the right operand, and
//! within a panel a register tile of sums that moves down the rows.
//!
//! An operand that would be walked with a long stride is first copied into scratch, a piece at a
//! time, by an ordinary nest.

use tensure_ir::{DType, Scalar};

use super::Emitter;
use super::point::{Coordinate, Point};
use crate::index::Index;
use crate::kernel::{Address, BinaryOp, Expr, IndexOp, Span, Stmt, Structure, Ty, Var};
use crate::matrix::{self, DEPTH};
use crate::nest::{Access, Nest, Product, Term};
use crate::scalar;

/// Positions along the axes of a product: those that the loops count, then those within a pass,
/// a panel and a register tile. They follow the nest's leading and batch axes.
const PASS: usize = 0;
const PANEL: usize = 1;
const BAND: usize = 2;
const DEEP: usize = 3;
const COLUMN: usize = 4;
const ROW: usize = 5;
const PARTS: usize = 6;

/// The three matrices over the split axes, and where the loops stand.
#[derive(Clone)]
struct Operands {
    left: Access,
    right: Access,
    result: Access,
    dtype: DType,
    /// The position of [`PASS`] among the axes.
    base: usize,
    extents: Vec<i64>,
    point: Point,
    /// Whether the result already holds a partial sum.
    accumulates: bool,
}

impl Operands {
    fn extent(&self, part: usize) -> i64 {
        self.extents[self.base + part]
    }

    fn stride(&self, access: &Access, part: usize) -> i64 {
        access.at.stride(self.base + part).expect("a product's operands are strided")
    }
}

/// `extent` in nearly equal parts of at most `most`.
fn even_part(extent: i64, most: i64) -> i64 {
    let parts = (extent + most - 1) / most;
    (extent + parts - 1) / parts
}

impl Emitter<'_> {
    pub(super) fn product(&mut self, nest: &Nest, origin: &Point) {
        let Product { m, n, k } = nest.product().expect("the nest is a product");
        let axis = origin.coordinates.len();
        if axis < m {
            return self
                .each(nest.extents[axis], origin, |emitter, point| emitter.product(nest, point));
        }
        let dtype = self.buffers[nest.outputs[0].to.buffer].dtype;
        let lanes = (self.target.vector_bytes / dtype.bytes()) as i64;
        let (depth, width) = (
            even_part(nest.extents[k], DEPTH),
            matrix::panel_width(self.target, dtype).min(nest.extents[n]),
        );
        let rows =
            even_part(nest.extents[m], matrix::tile_rows(self.target, (width + lanes - 1) / lanes));
        let count = |extent: i64, size: i64| (extent + size - 1) / size;
        let split = [
            count(nest.extents[k], depth),
            count(nest.extents[n], width),
            count(nest.extents[m], rows),
            depth,
            width,
            rows,
        ];
        let extents = [&nest.extents[..m], &split].concat();
        let mut axes: Vec<_> = (0..m).map(Index::axis).collect();
        let joined =
            |outer, inner| Index::axis(m + outer) * extents[m + inner] + Index::axis(m + inner);
        axes.extend([joined(BAND, ROW), joined(PANEL, COLUMN), joined(PASS, DEEP)]);
        let [left, right] = matrix::operands(nest);
        let [left, right, result] = [left, right, &nest.outputs[0].to]
            .map(|a| Access { at: a.at.substitute(&axes, &extents), ..*a });

        let accumulates = split[PASS] > 1;
        if accumulates {
            let zero = Term::Constant(Scalar::from_int(dtype, 0));
            self.nest(
                &Nest::storing(nest.extents[..k].to_vec(), zero, dtype, nest.outputs[0].to.clone()),
                origin,
            );
        }
        let all = Operands {
            left,
            right,
            result,
            dtype,
            base: m,
            point: origin.extended(m + PARTS),
            extents,
            accumulates,
        };
        self.parts(&all, (PASS, DEEP), nest.extents[k], &mut |emitter, mut pass| {
            let scratch = emitter.scratch;
            emitter.pack_left(&mut pass, nest.extents[m]);
            emitter.parts(&pass, (PANEL, COLUMN), nest.extents[n], &mut |emitter, mut panel| {
                let scratch = emitter.scratch;
                emitter.pack_right(&mut panel);
                emitter.parts(&panel, (BAND, ROW), nest.extents[m], &mut |emitter, tile| {
                    emitter.register_tile(&tile)
                });
                emitter.scratch = scratch;
            });
            emitter.scratch = scratch;
        });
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

    /// Runs `body` on each whole part of an axis of size `extent`, and then on what is left.
    fn parts(
        &mut self,
        all: &Operands,
        (outer, inner): (usize, usize),
        extent: i64,
        body: &mut dyn FnMut(&mut Self, Operands),
    ) {
        let (whole, rest) = (extent / all.extent(inner), extent % all.extent(inner));
        for (start, trips, size) in [(0, whole, all.extent(inner)), (whole, rest.min(1), rest)] {
            self.repeat((start, trips, 1), &[], |emitter, counter, _| {
                let mut part = all.clone();
                part.point.coordinates[all.base + outer] =
                    Coordinate::counted(counter, (start, start + trips - 1));
                part.extents[all.base + inner] = size;
                body(emitter, part);
                vec![]
            });
        }
    }

    /// Copies what `from` covers over `parts` into scratch in that order; the axes before
    /// `bound` stand where they are.
    fn pack(&mut self, all: &Operands, from: &Access, bound: usize, parts: &[usize]) -> Access {
        let shape: Vec<_> = parts.iter().map(|&part| all.extent(part)).collect();
        let at = Index::flatten(parts.iter().map(|&part| Index::axis(all.base + part)), &shape);
        let to = Access { buffer: self.scratch(all.dtype, shape.iter().product()), at };
        let mut extents = all.extents.clone();
        (bound..PARTS)
            .filter(|part| !parts.contains(part))
            .for_each(|part| extents[all.base + part] = 1);
        self.nest(
            &Nest::storing(extents, Term::Load(from.clone()), all.dtype, to.clone()),
            &all.point.extended(all.base + bound),
        );
        to
    }

    fn pack_left(&mut self, pass: &mut Operands, rows: i64) {
        let is_far = |part| pass.stride(&pass.left, part).abs() * pass.dtype.bytes() as i64 >= 1024;
        let fits = rows * pass.extent(DEEP) * pass.dtype.bytes() as i64 <= 1 << 20;
        if fits && is_far(DEEP) && pass.extent(PANEL) >= 2 {
            pass.left = self.pack(pass, &pass.left, PANEL, &[BAND, DEEP, ROW]);
        } else if fits && is_far(ROW) && pass.extent(PANEL) >= 12 && pass.accumulates {
            pass.left = self.pack(pass, &pass.left, PANEL, &[BAND, ROW, DEEP]);
        }
    }

    fn pack_right(&mut self, panel: &mut Operands) {
        let is_spaced = panel.stride(&panel.right, DEEP).abs()
            > 4 * matrix::panel_width(self.target, panel.dtype);
        let is_scattered = panel.extent(COLUMN) > 1 && panel.stride(&panel.right, COLUMN) != 1;
        if is_scattered || is_spaced && panel.extent(BAND) > 1 {
            panel.right = self.pack(panel, &panel.right, BAND, &[DEEP, COLUMN]);
        }
    }

    fn pointer(&mut self, access: &Access, point: &Point) -> Var {
        let Address { base, index, offset } = self.address(access.buffer, &access.at, point);
        let parts: Vec<_> = index.into_iter().map(|(var, scale)| (var, scale.into())).collect();
        let pointer = self.sum(base, &parts, 1);
        self.b.index_by(IndexOp::Add, pointer, offset.into())
    }

    fn register_tile(&mut self, tile: &Operands) {
        let (bytes, lane) = (tile.dtype.bytes(), scalar::lane(tile.dtype));
        let lanes = self.target.vector_bytes / bytes;
        let (rows, columns, depth) =
            (tile.extent(ROW), tile.extent(COLUMN) as usize, tile.extent(DEEP));
        let step = |access, part| tile.stride(access, part) * bytes as i64;
        let vectors: Vec<_> = (0..columns)
            .step_by(lanes)
            .map(|start| ((start * bytes) as i64, lanes.min(columns - start)))
            .collect();
        let span = |emitter: &mut Self, base, offset, count| Span {
            address: emitter.b.displace(Address::new(base, 0), offset),
            bytes,
            count,
        };
        let load = |emitter: &mut Self, span, lanes| {
            emitter.b.define_here(Expr::Load(span), Ty::Vector(lane, lanes))
        };
        let cells = || {
            (0..rows).flat_map(|row| {
                vectors
                    .iter()
                    .map(move |&(offset, count)| (row * step(&tile.result, ROW) + offset, count))
            })
        };

        let result = self.pointer(&tile.result, &tile.point);
        for (offset, _) in cells().filter(|(offset, _)| offset % 64 == 0) {
            let Span { address, .. } = span(self, result, offset, 1);
            self.b.push(Stmt::Prefetch(address));
        }
        let zero = self.b.bits(lane, 0);
        let mut state =
            vec![self.pointer(&tile.left, &tile.point), self.pointer(&tile.right, &tile.point)];
        state.extend(vec![self.b.splat(zero, lanes); cells().count()]);
        let unrolled = if depth >= 32 { 4 } else { 1 };
        for (trips, steps) in [(depth / unrolled, unrolled), (depth % unrolled, 1)] {
            state = self.repeat((0, trips, 1), &state, |emitter, _, state| {
                let mut next = state.to_vec();
                for deep in 0..steps {
                    let panel = vectors.iter().map(|&(offset, count)| {
                        let span =
                            span(emitter, state[1], deep * step(&tile.right, DEEP) + offset, count);
                        load(emitter, span, lanes)
                    });
                    let panel: Vec<_> = panel.collect();
                    for (row, sums) in next[2..].chunks_mut(vectors.len()).enumerate() {
                        let span = span(
                            emitter,
                            state[0],
                            deep * step(&tile.left, DEEP) + row as i64 * step(&tile.left, ROW),
                            1,
                        );
                        let element = load(emitter, span, 1);
                        sums.iter_mut()
                            .zip(&panel)
                            .for_each(|(sum, &column)| *sum = emitter.b.fma(element, column, *sum));
                    }
                }
                next[0] =
                    emitter.b.index_by(IndexOp::Add, state[0], steps * step(&tile.left, DEEP));
                next[1] =
                    emitter.b.index_by(IndexOp::Add, state[1], steps * step(&tile.right, DEEP));
                next
            });
        }
        for ((offset, count), &sum) in cells().zip(&state[2..]) {
            let span = span(self, result, offset, count);
            let before = tile.accumulates.then(|| load(self, span, lanes));
            let sum = before.map_or(sum, |before| self.b.binary(BinaryOp::Add, sum, before));
            self.b.store(span, sum);
        }
    }
}
