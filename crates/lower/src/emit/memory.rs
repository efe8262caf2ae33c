//! Loads and stores at a point. No instruction touches memory outside its buffer: a read that
//! the ranges cannot show to be inside is clamped or masked.

use tensure_ir::DType;

use super::Emitter;
use super::ahead::LINE;
use super::point::{Coordinate, Linear, Point, Spread, Squad};
use crate::buffer::{BufferId, Home};
use crate::index::Index;
use crate::kernel::{Address, BinaryOp, Compare, Expr, IndexOp, Lane, Span, Stmt, Ty, Var};
use crate::nest::Access;
use crate::plan::Frame;
use crate::scalar;

/// Whether a load may move and be shared, or must see the stores before it.
#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    Anytime,
    Now,
}

impl Emitter<'_> {
    fn base(&mut self, buffer: BufferId) -> Address {
        let (frame, scratch) = (self.b.param(0), self.b.param(1));
        let mut word = |base, offset: usize| {
            let address = self.b.displace(Address::new(base, 0), offset as i64);
            self.b.define(Expr::LoadIndex(address), Ty::Index)
        };
        let mut entry = |table, position: usize| {
            let table = word(frame, table);
            (word(table, position * size_of::<usize>()), 0)
        };
        let (base, offset) = match self.buffers[buffer].home {
            Home::Input(position) => entry(Frame::INPUTS, position),
            Home::Output(position) => entry(Frame::OUTPUTS, position),
            Home::Literal(position) => entry(Frame::LITERALS, position),
            Home::Persistent(offset) => (word(frame, Frame::PERSISTENT), offset),
            Home::Arena(offset) => (word(frame, Frame::ARENA), offset),
            Home::Scratch(offset) => (scratch, offset),
            Home::Unplaced | Home::Registers => unreachable!("{buffer:?} is not in memory"),
        };
        self.b.displace(Address::new(base, 0), offset as i64)
    }

    /// The address of the first lane's element, which need not be inside the buffer.
    pub(super) fn address(&mut self, buffer: BufferId, at: &Index, point: &Point) -> Address {
        let linear = self.linear(at, point);
        self.locate(buffer, linear)
    }

    /// The same address in one variable.
    pub(super) fn pointer(&mut self, access: &Access, point: &Point) -> Var {
        let Address { base, index, offset } = self.address(access.buffer, &access.at, point);
        let parts: Vec<_> = index.into_iter().map(|(var, scale)| (var, scale.into())).collect();
        let pointer = self.sum(base, &parts, 1);
        self.b.index_by(IndexOp::Add, pointer, offset.into())
    }

    fn locate(&mut self, buffer: BufferId, Linear { mut parts, constant }: Linear) -> Address {
        let (bytes, mut address) = (self.buffers[buffer].dtype.bytes() as i64, self.base(buffer));
        let innermost = parts.pop();
        address.base = self.sum(address.base, &parts, bytes);
        address.index = innermost.map(|(var, scale)| match scale * bytes {
            scale @ (1 | 2 | 4 | 8) => (var, scale as u8),
            scale => (self.b.index_by(IndexOp::Mul, var, scale), 1),
        });
        self.b.displace(address, constant * bytes)
    }

    fn is_inside(&self, buffer: BufferId, at: &Index, point: &Point) -> bool {
        let (least, greatest) = point.range(at);
        least >= 0 && greatest < self.buffers[buffer].len
    }

    /// The address of one element, kept inside the buffer.
    pub(super) fn element(&mut self, buffer: BufferId, at: &Index, point: &Point) -> Address {
        if self.is_inside(buffer, at, point) {
            return self.address(buffer, at, point);
        }
        let stray = self.value_of(at, point);
        let clamped = self.clamp(stray, self.buffers[buffer].len);
        self.locate(buffer, Linear { parts: [(clamped, 1)].into_iter().collect(), constant: 0 })
    }

    /// Which variable holds an element of a buffer in registers.
    pub(super) fn register(&self, buffer: BufferId, at: &Index, point: &Point) -> (BufferId, i64) {
        let (least, greatest) = point.range(at);
        debug_assert_eq!(least, greatest, "a buffer in registers is indexed by constants");
        (buffer, least.clamp(0, self.buffers[buffer].len - 1))
    }

    /// The elements in register form; in one lane if they are all the same one.
    pub(super) fn load(&mut self, from: &Access, point: &Point, timing: Timing) -> Var {
        let (buffer, dtype) = (from.buffer, self.buffers[from.buffer].dtype);
        if self.buffers[buffer].home == Home::Registers {
            // Only a read that is discarded can come before its element is written.
            let held = self.registers.get(&self.register(buffer, &from.at, point)).copied();
            return held.unwrap_or_else(|| self.b.bits(scalar::lane(dtype), 0));
        }
        let raw = match point.spread_of(&from.at) {
            None => self.load_one(from, &point.lane(0), timing),
            Some(spread) => self.load_spread(from, point, spread, timing),
        };
        scalar::decode(&mut self.b, dtype, raw)
    }

    pub(super) fn read(&mut self, expr: Expr, dtype: DType, lanes: usize, timing: Timing) -> Var {
        let ty = Ty::Vector(scalar::stored_lane(dtype), lanes);
        if timing == Timing::Now { self.b.define_here(expr, ty) } else { self.b.define(expr, ty) }
    }

    fn load_one(&mut self, from: &Access, point: &Point, timing: Timing) -> Var {
        let (dtype, address) =
            (self.buffers[from.buffer].dtype, self.element(from.buffer, &from.at, point));
        self.read(Expr::Load(Span { address, bytes: dtype.bytes(), count: 1 }), dtype, 1, timing)
    }

    fn load_spread(&mut self, from: &Access, point: &Point, spread: Spread, timing: Timing) -> Var {
        let (Spread { axis, lanes, count }, buffer) = (spread, from.buffer);
        let (dtype, len) = (self.buffers[buffer].dtype, self.buffers[buffer].len);
        match (from.at.stride(axis), self.is_inside(buffer, &from.at, point)) {
            (Some(direction @ (1 | -1)), true) => {
                let lowest = point.lane(if direction < 0 { count - 1 } else { 0 });
                let span = Span {
                    address: self.address(buffer, &from.at, &lowest),
                    bytes: dtype.bytes(),
                    count,
                };
                let raw = self.read(Expr::Load(span), dtype, lanes, timing);
                if direction < 0 { self.reversed(raw, count) } else { raw }
            }
            (Some(1), false) if dtype.bytes() >= 4 => {
                // The spare lanes of a tail are loaded too, so they must be masked as well.
                let full =
                    Point { spread: Some(Spread { count: lanes, ..spread }), ..point.clone() };
                let inside = self.within(&from.at, len, &full);
                let inside = self.b.convert(inside, scalar::lane(dtype).mask());
                let inside = self.b.splat(inside, lanes);
                let address = self.address(buffer, &from.at, point);
                self.read(Expr::LoadMasked(address, inside), dtype, lanes, timing)
            }
            _ => self
                .load_square(from, point, timing)
                .or_else(|| self.load_field(from, point, timing))
                .unwrap_or_else(|| {
                    let each = (0..count)
                        .map(|lane| self.load_one(from, &point.lane(lane), timing))
                        .collect();
                    self.b.assemble(each, lanes)
                }),
        }
    }

    /// Loads 16 bytes along the point's squad for each lane, and transposes them. The builder
    /// shares that work among the squad.
    fn load_square(&mut self, from: &Access, point: &Point, timing: Timing) -> Option<Var> {
        let (Spread { lanes, count, .. }, Squad { axis, position, size }) =
            point.spread.zip(point.squad)?;
        let dtype = self.buffers[from.buffer].dtype;
        let member = |number: usize| {
            let mut member = point.clone();
            member.coordinates[axis] =
                point.coordinates[axis].shifted(number as i64 - position as i64);
            member
        };
        let fits = timing == Timing::Anytime
            && count == lanes
            && lanes >= size
            && size * dtype.bytes() == 16
            && from.at.stride(axis) == Some(1)
            && [0, size - 1].iter().all(|&end| self.is_inside(from.buffer, &from.at, &member(end)));
        if !fits {
            return None;
        }
        let (lane, first) = (scalar::stored_lane(dtype), member(0));
        let row = |row| {
            let block = |start| {
                let address = self.address(from.buffer, &from.at, &first.lane(start));
                let span = Span { address, bytes: dtype.bytes(), count: size };
                self.read(Expr::Load(span), dtype, size, timing)
            };
            let mut blocks: Vec<_> = (row..lanes).step_by(size).map(block).collect();
            while blocks.len() > 1 {
                let ty = Ty::Vector(lane, 2 * self.b.lanes(blocks[0]));
                let join = |pair: &[Var]| self.b.define(Expr::Join(pair[0], pair[1]), ty);
                blocks = blocks.chunks(2).map(join).collect();
            }
            blocks[0]
        };
        let mut rows: Vec<_> = (0..size).map(row).collect();
        for _round in 0..size.ilog2() {
            let zip = |i: usize| {
                let zipped = Expr::Interleave(rows[i / 2], rows[(i + size) / 2], i % 2 == 1);
                self.b.define(zipped, Ty::Vector(lane, lanes))
            };
            rows = (0..size).map(zip).collect();
        }
        Some(rows[position])
    }

    fn reversed(&mut self, x: Var, count: usize) -> Var {
        self.b.shuffle(x, |lane| (count - 1).saturating_sub(lane))
    }

    pub(super) fn store(&mut self, to: &Access, point: &Point, value: Var) {
        let (buffer, dtype) = (to.buffer, self.buffers[to.buffer].dtype);
        if self.buffers[buffer].home == Home::Registers {
            self.registers.insert(self.register(buffer, &to.at, point), value);
            return;
        }
        let raw = scalar::encode(&mut self.b, dtype, value);
        let write = |emitter: &mut Self, lane, count, raw| {
            let address = emitter.address(buffer, &to.at, &point.lane(lane));
            emitter.b.store(Span { address, bytes: dtype.bytes(), count }, raw);
        };
        let Some(Spread { axis, lanes, count }) = point.spread_of(&to.at) else {
            return write(self, 0, 1, raw);
        };
        let all = self.b.splat(raw, lanes);
        match to.at.stride(axis) {
            Some(1)
                if count * dtype.bytes() == self.target.vector_bytes
                    && self.is_streamed(to, point, axis) =>
            {
                let address = self.address(buffer, &to.at, point);
                self.b.push(Stmt::Stream(address, all));
            }
            Some(1) => write(self, 0, count, all),
            Some(-1) => {
                let reversed = self.reversed(all, count);
                write(self, count - 1, count, reversed);
            }
            _ => {
                for lane in 0..count {
                    let one = self.b.extract(raw, lane);
                    write(self, lane, 1, one);
                }
            }
        }
    }

    /// Whether vectors `along` an axis should pass the cache by. They must lie on whole lines.
    fn is_streamed(&self, to: &Access, point: &Point, along: usize) -> bool {
        let buffer = &self.buffers[to.buffer];
        let is_whole = |elements: i64, unit| elements * buffer.dtype.bytes() as i64 % unit == 0;
        let steps_by_lines = |(axis, coordinate): (usize, &Coordinate)| {
            let is_fixed = axis == along || coordinate.range.0 == coordinate.range.1;
            is_fixed || to.at.stride(axis).is_some_and(|stride| is_whole(stride, LINE))
        };
        buffer.is_streamed
            && is_whole(point.range(&to.at).0, self.target.vector_bytes as i64)
            && point.coordinates.iter().enumerate().all(steps_by_lines)
    }

    /// The value of an index in each lane.
    pub(super) fn position(&mut self, index: &Index, lane: Lane, point: &Point) -> Var {
        let Some(Spread { axis, lanes, count }) = point.spread_of(index) else {
            let value = self.value_of(index, point);
            return match self.b.as_constant(value) {
                Some(bits) => self.b.bits(lane, bits),
                None => self.b.define(Expr::FromIndex(value), Ty::Vector(lane, 1)),
            };
        };
        let Some(stride) = index.stride(axis) else {
            let each = (0..count).map(|one| self.position(index, lane, &point.lane(one))).collect();
            return self.b.assemble(each, lanes);
        };
        let mut steps = self.b.define(Expr::LaneNumbers, Ty::Vector(lane, lanes));
        if stride != 1 {
            let stride = self.b.bits(lane, stride as u64);
            steps = self.b.binary(BinaryOp::Mul, steps, stride);
        }
        let first = self.position(index, lane, &point.lane(0));
        self.b.binary(BinaryOp::Add, first, steps)
    }

    /// The mask of the lanes in which `index` lies in `0..len`.
    pub(super) fn within(&mut self, index: &Index, len: i64, point: &Point) -> Var {
        if let Some(holds) = decided(index, len, point) {
            return self.b.bits(Lane::M32, -i64::from(holds) as u64);
        }
        let (least, greatest) = point.range(index);
        if least < -(1 << 30) || greatest > 1 << 30 {
            return self.within_far(index, len, point);
        }
        let position = self.position(index, Lane::I32, point);
        let bounds = [(least < 0, Compare::Gt, -1), (greatest >= len, Compare::Lt, len)];
        let tests = bounds.into_iter().filter(|bound| bound.0).map(|(_, relation, bound)| {
            let bound = self.b.bits(Lane::I32, bound as u64);
            self.b.compare(relation, position, bound)
        });
        let tests: Vec<_> = tests.collect();
        tests
            .into_iter()
            .reduce(|a, b| self.b.binary(BinaryOp::And, a, b))
            .expect("some bound is undecided")
    }

    /// As [`Emitter::within`], lane by lane, for an index that is too large for 32 bits.
    fn within_far(&mut self, index: &Index, len: i64, point: &Point) -> Var {
        let (lanes, count) =
            point.spread_of(index).map_or((1, 1), |spread| (spread.lanes, spread.count));
        let excesses = (0..count).map(|lane| {
            let value = self.value_of(index, &point.lane(lane));
            let clamped = self.clamp(value, len);
            let excess = self.b.index(IndexOp::Sub, value, clamped);
            let excess = self.b.index_by(IndexOp::Min, excess, 1);
            let excess = self.b.index_by(IndexOp::Max, excess, -1);
            self.b.define(Expr::FromIndex(excess), Ty::Vector(Lane::I32, 1))
        });
        let excesses = excesses.collect();
        let (excesses, zero) = (self.b.assemble(excesses, lanes), self.b.bits(Lane::I32, 0));
        self.b.compare(Compare::Eq, excesses, zero)
    }
}

/// Whether `index` lies in `0..len`, if that is the same wherever the point may be.
pub fn decided(index: &Index, len: i64, point: &Point) -> Option<bool> {
    let (least, greatest) = point.range(index);
    if greatest < 0 || least >= len {
        Some(false)
    } else {
        (least >= 0 && greatest < len).then_some(true)
    }
}
