//! x86 instructions over virtual registers, in SSA form, in blocks with parameters.
//!
//! Between two instructions the allocator adds only moves, so flags survive from one to the next.

use std::ops::Range;

use iced_x86::Mnemonic;
use regalloc2::{Block, PReg, RegClass, VReg};
use smallvec::SmallVec;
use tensure_lower::kernel::LaneFunction;

use super::assembler::{Condition, Immediate};
use super::pool::Pool;

pub const GENERAL: RegClass = RegClass::Int;
pub const VECTOR: RegClass = RegClass::Vector;
/// AVX-512's mask registers take the allocator's third class.
pub const MASK: RegClass = RegClass::Float;

/// An operand. Sizes are in bytes, and choose among `eax` and `rax`, or `xmm`, `ymm` and `zmm`.
#[derive(Clone, Copy, Debug)]
pub enum Arg {
    Def(VReg, usize),
    Use(VReg, usize),
    /// A register of `size` or, if the value is spilled, the first `read` bytes of its slot.
    Either {
        value: VReg,
        size: usize,
        read: usize,
    },
    /// One register, which holds `old` before the instruction and `new` after it.
    Update {
        old: VReg,
        new: VReg,
        size: usize,
    },
    /// The register of the first operand again, whose content does not matter.
    Ditto,
    /// A register that the instruction reads without naming it.
    Reads(VReg, PReg),
    /// A register that the instruction writes without naming it.
    Writes(VReg, PReg),
    /// The mask register that selects the lanes written; the others are zeroed if true.
    Under(VReg, bool),
    /// So many bytes at a place.
    Memory(Place, usize),
    /// An element of so many bytes at a place, repeated in every lane.
    Broadcast(Place, usize),
    Immediate(Immediate),
}

impl Arg {
    pub fn byte(value: usize) -> Self {
        Arg::Immediate(Immediate::Byte(value as u8))
    }

    pub fn signed(value: i32) -> Self {
        Arg::Immediate(Immediate::Signed(value))
    }
}

/// An address.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    Sum {
        base: Option<VReg>,
        index: Option<(VReg, u8)>,
        offset: i32,
    },
    /// An offset into the function's constants.
    Pool(i32),
}

impl Place {
    pub fn plus(mut self, bytes: usize) -> Self {
        let (Place::Sum { offset, .. } | Place::Pool(offset)) = &mut self;
        *offset += bytes as i32;
        self
    }

    pub fn registers(self) -> impl Iterator<Item = VReg> {
        let registers = match self {
            Place::Sum { base, index, .. } => [base, index.map(|(index, _)| index)],
            Place::Pool(_) => [None, None],
        };
        registers.into_iter().flatten()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Op {
    Plain(Mnemonic),
    /// `(result, a, b, c)`: a multiply-add that has yet to become one of these forms, which are
    /// 132, 213 and 231. A memory operand of it has `read` bytes.
    Fused {
        forms: [Mnemonic; 3],
        read: usize,
    },
    /// Defines the function's parameters.
    Enter,
    /// Calls its first operand.
    Call,
    /// `(value, selected lanes, a, b)`, with lanes of so many bytes.
    Patch(LaneFunction, usize),
    /// `(value, greatest)`: brings the value into `0..=greatest`, off the main path.
    Clamp,
    /// `(pointer, vector)`: stores past the cache or, if the pointer is not aligned, as usual.
    Stream,
    ReturnUnlessZero,
    /// Ends a block that has one successor.
    Jump,
    /// Ends a block: to its first successor if the flags meet the condition, else its second.
    Branch(Condition),
    /// Ends the function, which returns 0.
    Return,
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    /// Its operands, within [`Machine::args`].
    pub args: Range<usize>,
}

#[derive(Default)]
pub struct BasicBlock {
    pub insts: Range<usize>,
    pub params: Vec<VReg>,
    pub predecessors: SmallVec<[Block; 2]>,
    pub successors: SmallVec<[Block; 2]>,
    /// The values that a jump passes to the successor's parameters.
    pub passed: Vec<VReg>,
    /// The first instruction of the innermost loop around the block, or 0.
    pub loop_start: usize,
    /// Whether the block is the top of an innermost loop.
    pub aligned: bool,
}

/// One function. Blocks are numbered in the order of their instructions.
#[derive(Default)]
pub struct Machine {
    pub insts: Vec<Inst>,
    pub args: Vec<Arg>,
    pub blocks: Vec<BasicBlock>,
    /// The order of the blocks in memory.
    pub layout: Vec<Block>,
    pub registers: usize,
    /// The size of the widest vector register named, and so of every vector move and spill.
    pub vector_bytes: usize,
    pub pool: Pool,
}

impl Machine {
    pub fn args(&self, inst: &Inst) -> &[Arg] {
        &self.args[inst.args.clone()]
    }
}
