//! A point of a nest while its code is being generated, and the values of indices there.

use smallvec::SmallVec;

use super::Emitter;
use crate::buffer::{BufferId, Home};
use crate::index::{Atom, Index, Range};
use crate::kernel::{Expr, IndexOp, Ty, Var};

/// The position along one axis: a run-time counter, if any, plus a constant.
#[derive(Clone, Copy, Debug, Default)]
pub struct Coordinate {
    pub counter: Option<Var>,
    pub offset: i64,
    /// Of the sum.
    pub range: Range,
}

impl Coordinate {
    pub fn counted(counter: Var, range: Range) -> Self {
        Self { counter: Some(counter), offset: 0, range }
    }

    pub fn shifted(self, by: i64) -> Self {
        Self { offset: self.offset + by, range: (self.range.0 + by, self.range.1 + by), ..self }
    }
}

/// `count` consecutive points along `axis`, in the lanes of a vector.
#[derive(Clone, Copy, Debug)]
pub struct Spread {
    pub axis: usize,
    pub lanes: usize,
    pub count: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Point {
    /// Of the first lane.
    pub coordinates: SmallVec<[Coordinate; 6]>,
    pub spread: Option<Spread>,
    pub squad: Option<Squad>,
}

/// The point is number `position` of `size` neighbours along `axis` that are evaluated together.
#[derive(Clone, Copy, Debug)]
pub struct Squad {
    pub axis: usize,
    pub position: usize,
    pub size: usize,
}

impl Point {
    /// The least and greatest value of `index`, over all lanes and all trips of the loops around.
    pub fn range(&self, index: &Index) -> Range {
        index.range(&|axis| {
            let (least, greatest) = self.coordinates[axis].range;
            let along = self.spread.filter(|spread| spread.axis == axis);
            (least, greatest + along.map_or(0, |spread| spread.count as i64 - 1))
        })
    }

    /// The spread, unless `index` is the same in every lane.
    pub fn spread_of(&self, index: &Index) -> Option<Spread> {
        self.spread.filter(|spread| index.depends_on(spread.axis))
    }

    /// The single point in one lane.
    pub fn lane(&self, lane: usize) -> Point {
        let mut point = Point { coordinates: self.coordinates.clone(), ..Point::default() };
        if let Some(Spread { axis, .. }) = self.spread {
            point.coordinates[axis] = point.coordinates[axis].shifted(lane as i64);
        }
        point
    }

    /// The point with further axes, each at 0, up to `rank`.
    pub fn extended(&self, rank: usize) -> Point {
        let mut point = self.clone();
        point.coordinates.resize(rank, Coordinate::default());
        point
    }
}

/// The value of an index in the first lane: scaled variables, the most invariant first, and a constant.
pub struct Linear {
    pub parts: SmallVec<[(Var, i64); 4]>,
    pub constant: i64,
}

impl Emitter<'_> {
    pub(super) fn linear(&mut self, index: &Index, point: &Point) -> Linear {
        let mut linear = Linear { parts: SmallVec::new(), constant: index.offset() };
        for (atom, scale) in index.terms() {
            let var = match atom {
                Atom::Axis(axis) => {
                    linear.constant += point.coordinates[*axis].offset * scale;
                    point.coordinates[*axis].counter
                }
                Atom::Quotient(x, divisor) => Some(self.quotient(x, *divisor, point)),
                Atom::Remainder(x, divisor) => {
                    let (whole, quotient) =
                        (self.value_of(x, point), self.quotient(x, *divisor, point));
                    let multiple = self.b.index_by(IndexOp::Mul, quotient, *divisor);
                    Some(self.b.index(IndexOp::Sub, whole, multiple))
                }
                Atom::Lookup { buffer, at, limit } => Some(self.lookup(*buffer, at, *limit, point)),
            };
            match var.map(|var| (var, self.b.as_constant(var))) {
                Some((_, Some(known))) => linear.constant += known as i64 * scale,
                Some((var, None)) => linear.parts.push((var, *scale)),
                None => {}
            }
        }
        linear.parts.sort_by_key(|&(var, _)| self.b.depth_of(var));
        linear
    }

    /// `start` plus the scaled variables.
    pub(super) fn sum(&mut self, start: Var, parts: &[(Var, i64)], unit: i64) -> Var {
        parts.iter().fold(start, |sum, &(var, scale)| {
            let scaled = self.b.index_by(IndexOp::Mul, var, scale * unit);
            self.b.index(IndexOp::Add, sum, scaled)
        })
    }

    /// The value of `index` in the first lane.
    pub(super) fn value_of(&mut self, index: &Index, point: &Point) -> Var {
        let Linear { parts, constant } = self.linear(index, point);
        let zero = self.b.integer(0);
        let sum = self.sum(zero, &parts, 1);
        self.b.index_by(IndexOp::Add, sum, constant)
    }

    pub(super) fn clamp(&mut self, value: Var, limit: i64) -> Var {
        let value = self.b.index_by(IndexOp::Max, value, 0);
        self.b.index_by(IndexOp::Min, value, limit - 1)
    }

    /// Floored, by lifting the dividend to where unsigned division is right.
    fn quotient(&mut self, x: &Index, divisor: i64, point: &Point) -> Var {
        let lift = -point.range(x).0.div_euclid(divisor).min(0);
        let lifted = self.value_of(&(x.clone() + lift * divisor), point);
        let quotient = self.b.index_by(IndexOp::Div, lifted, divisor);
        self.b.index_by(IndexOp::Sub, quotient, lift)
    }

    pub(super) fn lookup(
        &mut self,
        buffer: BufferId,
        at: &Index,
        limit: i64,
        point: &Point,
    ) -> Var {
        if let Some(&counter) = self.counters.get(&buffer) {
            return counter;
        }
        let expr = match self.buffers[buffer].home {
            Home::Registers => Expr::ToIndex(self.registers[&self.register(buffer, at, point)]),
            _ => Expr::LoadIndex(self.element(buffer, at, &point.lane(0))),
        };
        let index = self.b.define(expr, Ty::Index);
        self.b.index_by(IndexOp::Clamp, index, limit - 1)
    }
}
