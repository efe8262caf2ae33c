//! Vector operands: a constant or a deferred load stays in memory where an instruction allows it.

use iced_x86::Mnemonic::{self, Kxnorw, Kxorw, Vxorps};
use regalloc2::VReg;
use tensure_lower::kernel::{Expr, Lane, Span, Var};

use super::{Selector, Shape, Shared, XMM};
use crate::x86::machine::{Arg, MASK, Place};
use crate::x86::pool::{Bytes, pack};

/// How many instructions may share the register of one constant. The unrolled copies of an
/// operation stand together, and a register held for longer is likely to be missed.
const NEIGHBOURHOOD: usize = 8;

/// A vector that an instruction is to read.
#[derive(Clone, Copy)]
pub enum Source {
    Var(Var),
    Register(VReg),
    /// These bits in every lane.
    Repeated(u64),
}

impl From<Var> for Source {
    fn from(var: Var) -> Self {
        Source::Var(var)
    }
}

impl From<VReg> for Source {
    fn from(register: VReg) -> Self {
        Source::Register(register)
    }
}

impl From<u64> for Source {
    fn from(bits: u64) -> Self {
        Source::Repeated(bits)
    }
}

/// A source that can be a memory operand.
enum Stored {
    Repeated(u64),
    LaneNumbers,
    Whole(Span),
    /// One element, for every lane.
    Element(Span),
}

impl Selector<'_> {
    pub(super) fn known(&self, source: Source) -> Option<u64> {
        match source {
            Source::Var(var) => self.constant(var),
            Source::Register(_) => None,
            Source::Repeated(bits) => Some(bits),
        }
    }

    /// The span of a deferred load, whose elements may be narrower than its lanes.
    pub(super) fn deferred_load(&self, var: Var) -> Option<Span> {
        match *self.deferred(var)? {
            Expr::Load(span) => Some(span),
            Expr::Bitcast(x) => self.deferred_load(x),
            _ => None,
        }
    }

    /// The span of a deferred load that needs no widening.
    pub(super) fn deferred_lanes(&self, var: Var) -> Option<Span> {
        self.deferred_load(var).filter(|span| span.bytes == self.shape(var).lane.bytes())
    }

    /// How an instruction that reads `read` bytes could take the source from memory.
    fn stored(&self, source: Source, read: usize) -> Option<Stored> {
        if let Some(bits) = self.known(source) {
            return Some(Stored::Repeated(bits));
        }
        let Source::Var(var) = source else { return None };
        if self.usage.expr(var) == Some(&Expr::LaneNumbers) {
            return (read == self.shape(var).size()).then_some(Stored::LaneNumbers);
        }
        let span = match self.deferred(var) {
            Some(&Expr::Splat(x)) if self.avx512 => self.deferred_lanes(x)?,
            _ => self.deferred_lanes(var)?,
        };
        if span.bytes * span.count == read {
            return Some(Stored::Whole(span));
        }
        (self.avx512 && span.count == 1).then_some(Stored::Element(span))
    }

    /// The bytes that an instruction on this shape reads from a memory operand.
    pub(super) fn reach(shape: Shape, scalar: bool) -> usize {
        if scalar { shape.lane.bytes() } else { shape.size() }
    }

    pub(super) fn is_stored(&self, source: Source, read: usize) -> bool {
        self.stored(source, read).is_some()
    }

    /// Whether only the first of two sources could stay in memory, where the second belongs.
    pub(super) fn better_swapped(&self, a: Source, b: Source, read: usize) -> bool {
        self.is_stored(a, read) && !self.is_stored(b, read)
    }

    pub(super) fn register(&mut self, source: Source, shape: Shape) -> VReg {
        match source {
            Source::Var(var) => self.value(var),
            Source::Register(register) => register,
            Source::Repeated(bits) => self.repeated(bits, shape),
        }
    }

    pub(super) fn in_register(&mut self, source: Source, shape: Shape) -> Arg {
        Arg::Use(self.register(source, shape), shape.size())
    }

    /// The operand of an instruction that takes a register or `read` bytes of memory, and that
    /// on AVX-512 can broadcast a lane of this shape.
    pub(super) fn anywhere(&mut self, source: Source, shape: Shape, read: usize) -> Arg {
        let element = shape.lane.bytes();
        match self.stored(source, read) {
            Some(Stored::Repeated(bits)) if self.avx512 && read > element => {
                Arg::Broadcast(self.pool_place(pack(element, [bits])), element)
            }
            Some(Stored::Repeated(bits)) => self.pooled_repeats(bits, shape.lane, read),
            Some(Stored::LaneNumbers) => self.lane_numbers(shape),
            Some(Stored::Whole(span)) => Arg::Memory(self.place(span.address), read),
            Some(Stored::Element(span)) => Arg::Broadcast(self.place(span.address), element),
            None => Arg::Either { value: self.register(source, shape), size: shape.size(), read },
        }
    }

    /// As [`Selector::anywhere`], for an instruction that cannot broadcast.
    pub(super) fn anywhere_whole(&mut self, source: Source, shape: Shape, read: usize) -> Arg {
        match self.stored(source, read) {
            Some(Stored::Whole(span)) => Arg::Memory(self.place(span.address), read),
            _ => Arg::Either { value: self.register(source, shape), size: shape.size(), read },
        }
    }

    pub(super) fn neighbourhood(&self) -> usize {
        self.machine.insts.len() / NEIGHBOURHOOD
    }

    /// The two sources of a lane-by-lane instruction.
    pub(super) fn pair(&mut self, shape: Shape, read: usize, a: Source, b: Source) -> [Arg; 2] {
        let a = match self.known(a) {
            Some(bits) => {
                let key = Shared::Repeated { bits, shape, neighbourhood: self.neighbourhood() };
                self.share(key, |this| this.repeated(bits, shape))
            }
            None => self.register(a, shape),
        };
        [Arg::Use(a, shape.size()), self.anywhere(b, shape, read)]
    }

    /// A lane-by-lane instruction on whole registers.
    pub(super) fn packed(
        &mut self,
        mnemonic: Mnemonic,
        shape: Shape,
        a: impl Into<Source>,
        b: impl Into<Source>,
    ) -> VReg {
        let args = self.pair(shape, shape.size(), a.into(), b.into());
        self.vector(shape.size(), mnemonic, &args)
    }

    fn pool_place(&mut self, constant: Bytes) -> Place {
        Place::Pool(self.machine.pool.intern(constant))
    }

    pub(super) fn pooled(&mut self, constant: Bytes) -> Arg {
        let size = constant.len();
        Arg::Memory(self.pool_place(constant), size)
    }

    pub(super) fn pooled_repeats(&mut self, bits: u64, lane: Lane, size: usize) -> Arg {
        self.pooled(pack(lane.bytes(), std::iter::repeat_n(bits, size / lane.bytes())))
    }

    pub(super) fn lane_numbers(&mut self, shape: Shape) -> Arg {
        let element = shape.lane.bytes();
        self.pooled(pack(element, 0..(shape.size() / element) as u64))
    }

    /// A register with these bits in every lane.
    pub(super) fn repeated(&mut self, bits: u64, shape: Shape) -> VReg {
        if shape.lane.is_mask() && self.avx512 {
            let mnemonic = if bits == 0 { Kxorw } else { Kxnorw };
            return self.define(MASK, 8, mnemonic, &[Arg::Ditto; 2]);
        }
        if bits == 0 {
            // Writing the low block of a register clears the rest of it.
            return self.vector(XMM, Vxorps, &[Arg::Ditto; 2]);
        }
        let element = self.pooled(pack(shape.lane.bytes(), [bits]));
        self.broadcast(element, shape)
    }
}
