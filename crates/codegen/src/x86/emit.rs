//! Writes out one function whose registers are allocated: its constants, its frame, its blocks,
//! and after them the paths that are rarely taken.

use iced_x86::Mnemonic::{
    self, And, Call, Cmp, Kmovq, Lea, Mov, Not, Pop, Push, Ret, Sar, Sfence, Sub, Test, Vmovaps,
    Vmovntps, Vmovups, Vzeroupper, Xor,
};
use regalloc2::{Allocation, Block, Edit, Inst, Output, PReg, PRegSet, ProgPoint};
use smallvec::SmallVec;

use super::Extent;
use super::allocate::{CALLEE_SAVED, RAX, RBP, RSP, SLOT_BYTES};
use super::assembler::{Address, Assembler, Condition, Immediate, Label, Operand};
use super::machine::{Arg, GENERAL, MASK, Machine, Op, Place, VECTOR};
use super::patch::{self, Request, Stub};

const CACHE_LINE: usize = 64;
const PAGE: usize = 4096;
/// The size of the blocks in which processors fetch and cache instructions.
const LOOP_ALIGNMENT: usize = 32;

/// Code that a branch leaves the main path for.
enum Rare {
    Patch { stub: Stub, resume: Label },
    Clamp { value: Operand, greatest: Operand, resume: Label },
    Store { operands: [Operand; 2], resume: Label },
    Return(Operand),
}

struct Emitter<'a> {
    machine: &'a Machine,
    allocation: &'a Output,
    assembler: &'a mut Assembler,
    /// The position of the constants.
    pool: usize,
    /// How far above `rsp` the spill slots begin.
    slots: usize,
    labels: Vec<Label>,
    rare: Vec<(Label, Rare)>,
}

pub fn emit(machine: &Machine, allocation: &Output, assembler: &mut Assembler) -> Extent {
    assembler.align(CACHE_LINE);
    let pool = assembler.position();
    assembler.data(machine.pool.bytes());
    assembler.align(CACHE_LINE);
    let start = assembler.position();
    let patches = machine.insts.iter().any(|inst| matches!(inst.op, Op::Patch(..)));
    let slots = if patches { size_of::<Request>() } else { 0 };
    let labels = machine.blocks.iter().map(|_| assembler.label()).collect();
    let mut emitter = Emitter { machine, allocation, assembler, pool, slots, labels, rare: vec![] };

    let saved = emitter.registers_to_save();
    emitter.prologue(&saved);
    emitter.blocks();
    let (epilogue, routine) = (emitter.assembler.label(), emitter.assembler.label());
    emitter.assembler.bind(epilogue);
    emitter.epilogue(&saved);
    emitter.rare_paths(epilogue, routine);
    if patches {
        assembler.bind(routine);
        patch::emit_routine(assembler, machine.vector_bytes);
    }
    Extent { instructions: start..assembler.position() }
}

fn general(register: PReg) -> Operand {
    Operand::Register(register, 8)
}

fn signed(value: i32) -> Operand {
    Operand::Immediate(Immediate::Signed(value))
}

impl<'a> Emitter<'a> {
    fn put(&mut self, mnemonic: Mnemonic, operands: &[Operand]) {
        self.assembler.instruction(mnemonic, operands);
    }

    fn registers_to_save(&self) -> Vec<PReg> {
        let moved = self.allocation.edits.iter().map(|(_, Edit::Move { to, .. })| to);
        let places = self.allocation.allocs.iter().chain(moved);
        let used: PRegSet = places.filter_map(|place| place.as_reg()).collect();
        CALLEE_SAVED.into_iter().filter(|&register| used.contains(register)).collect()
    }

    fn prologue(&mut self, saved: &[PReg]) {
        self.put(Push, &[general(RBP)]);
        self.put(Mov, &[general(RBP), general(RSP)]);
        saved.iter().for_each(|&register| self.put(Push, &[general(register)]));
        let mut left = self.slots + self.allocation.num_spillslots * SLOT_BYTES;
        // Touching each page in turn keeps a large frame from stepping over the stack's guard.
        while left > 0 {
            let step = left.min(PAGE);
            self.put(Sub, &[general(RSP), signed(step as i32)]);
            if step > PAGE / 2 {
                self.put(Test, &[Operand::Memory(Address::stack(0), 8), general(RSP)]);
            }
            left -= step;
        }
        self.put(And, &[general(RSP), signed(-(CACHE_LINE as i32))]);
    }

    fn epilogue(&mut self, saved: &[PReg]) {
        if self.machine.insts.iter().any(|inst| matches!(inst.op, Op::Stream)) {
            self.put(Sfence, &[]);
        }
        self.clear_upper_halves();
        let pushed = Address::at(RBP, -8 * saved.len() as i32);
        self.put(Lea, &[general(RSP), Operand::Memory(pushed, 0)]);
        saved.iter().rev().for_each(|&register| self.put(Pop, &[general(register)]));
        self.put(Pop, &[general(RBP)]);
        self.put(Ret, &[]);
    }

    /// SSE code runs slowly for as long as the upper half of any register is in use.
    fn clear_upper_halves(&mut self) {
        if self.machine.vector_bytes > 16 {
            self.put(Vzeroupper, &[]);
        }
    }

    fn rare_paths(&mut self, epilogue: Label, routine: Label) {
        for (label, rare) in std::mem::take(&mut self.rare) {
            self.assembler.bind(label);
            match rare {
                Rare::Patch { stub, resume } => {
                    stub.emit(self.assembler, routine);
                    self.assembler.jump(resume);
                }
                Rare::Clamp { value, greatest, resume } => {
                    self.put(Sar, &[value, Operand::Immediate(Immediate::Byte(63))]);
                    self.put(Not, &[value]);
                    self.put(And, &[value, greatest]);
                    self.assembler.jump(resume);
                }
                Rare::Store { operands, resume } => {
                    self.put(Vmovups, &operands);
                    self.assembler.jump(resume);
                }
                Rare::Return(value) => {
                    self.put(Mov, &[general(RAX), value]);
                    self.assembler.jump(epilogue);
                }
            }
        }
    }

    /// The moves that the allocator put in a block.
    fn edits(&self, block: Block) -> &'a [(ProgPoint, Edit)] {
        let (edits, insts) = (&self.allocation.edits, &self.machine.blocks[block.index()].insts);
        let first = |inst| edits.partition_point(|(point, _)| point.inst().index() < inst);
        &edits[first(insts.start)..first(insts.end)]
    }

    /// Where a jump to `block` may go instead: past any blocks that only jump on.
    fn destination(&self, mut block: Block) -> Block {
        loop {
            let contents = &self.machine.blocks[block.index()];
            let first = self.machine.insts[contents.insts.start].op;
            if !matches!(first, Op::Jump) || !self.edits(block).is_empty() {
                return block;
            }
            block = contents.successors[0];
        }
    }

    fn blocks(&mut self) {
        let mut layout = self.machine.layout.iter().copied();
        while let Some(block) = layout.next() {
            let contents = &self.machine.blocks[block.index()];
            if contents.aligned {
                self.assembler.align(LOOP_ALIGNMENT);
            }
            if self.destination(block) != block {
                continue;
            }
            let next = layout.clone().find(|&next| self.destination(next) == next);
            self.assembler.bind(self.labels[block.index()]);
            let mut edits = self.edits(block).iter().peekable();
            for inst in contents.insts.clone().map(Inst::new) {
                let due = |(point, _): &&(ProgPoint, Edit)| *point <= ProgPoint::before(inst);
                while let Some(&(_, Edit::Move { from, to })) = edits.next_if(due) {
                    self.copy(from, to);
                }
                self.instruction(inst, &contents.successors, next);
            }
        }
    }

    fn copy(&mut self, from: Allocation, to: Allocation) {
        let register = from.as_reg().or(to.as_reg()).expect("no move is between two slots");
        let (mnemonic, size) = match register.class() {
            GENERAL => (Mov, 8),
            MASK => (Kmovq, 8),
            VECTOR => (Vmovaps, self.machine.vector_bytes),
        };
        self.put(mnemonic, &[self.operand(to, size, size), self.operand(from, size, size)]);
    }

    /// A register of `size` bytes, or `read` bytes of a spill slot.
    fn operand(&self, place: Allocation, size: usize, read: usize) -> Operand {
        match place.as_reg() {
            Some(register) => Operand::Register(register, size),
            None => Operand::Memory(Address::stack(self.slots + place.index() * SLOT_BYTES), read),
        }
    }

    /// The operands that an instruction names.
    fn operands(&self, inst: Inst) -> SmallVec<[Operand; 5]> {
        let mut places = self.allocation.inst_allocs(inst).iter().copied();
        let mut next = || places.next().expect("every register was allocated");
        let register = |place: Allocation| place.as_reg().expect("a register was asked for");
        let mut operands = SmallVec::new();
        for &arg in self.machine.args(&self.machine.insts[inst.index()]) {
            let mut address = |place| match place {
                Place::Sum { base, index, offset } => Address::Sum {
                    base: base.map(|_| register(next())),
                    index: index.map(|(_, scale)| (register(next()), scale)),
                    offset,
                },
                Place::Pool(offset) => Address::Position(self.pool + offset as usize),
            };
            operands.push(match arg {
                Arg::Memory(place, size) => Operand::Memory(address(place), size),
                Arg::Broadcast(place, size) => Operand::Broadcast(address(place), size),
                Arg::Def(_, size) | Arg::Use(_, size) => Operand::Register(register(next()), size),
                Arg::Either { size, read, .. } => self.operand(next(), size, read),
                Arg::Update { size, .. } => {
                    next();
                    Operand::Register(register(next()), size)
                }
                Arg::Ditto => operands[0],
                Arg::Reads(..) | Arg::Writes(..) => {
                    next();
                    continue;
                }
                Arg::Under(_, zeroing) => Operand::Under(register(next()), zeroing),
                Arg::Immediate(immediate) => Operand::Immediate(immediate),
            });
        }
        operands
    }

    /// `next` is the block that follows this one in memory.
    fn instruction(&mut self, inst: Inst, successors: &[Block], next: Option<Block>) {
        let operands = self.operands(inst);
        match self.machine.insts[inst.index()].op {
            Op::Plain(mnemonic) => self.put(mnemonic, &operands),
            Op::Fused { .. } => unreachable!("forms are chosen before registers"),
            Op::Enter => {}
            Op::Call => {
                self.clear_upper_halves();
                self.put(Call, &operands);
            }
            Op::Patch(function, lane_bytes) => {
                let operands = [operands[0], operands[1], operands[2], operands[3]];
                let (stub, resume) =
                    (Stub { function, lane_bytes, operands }, self.assembler.label());
                self.leave_unless_zero(operands[1], Rare::Patch { stub, resume });
                self.assembler.bind(resume);
            }
            Op::Clamp => {
                // Read without its sign, a negative value is too great as well.
                let (value, greatest, resume) = (operands[0], operands[1], self.assembler.label());
                self.put(Cmp, &operands);
                self.leave_if(Condition::Above, Rare::Clamp { value, greatest, resume });
                self.assembler.bind(resume);
            }
            Op::Stream => {
                let [Operand::Register(pointer, _), vector @ Operand::Register(_, size)] =
                    operands[..]
                else {
                    unreachable!("both operands of a stream are in registers");
                };
                let operands = [Operand::Memory(Address::at(pointer, 0), size), vector];
                let (low_bits, resume) =
                    (Immediate::Dword(size as u32 - 1), self.assembler.label());
                self.put(Test, &[Operand::Register(pointer, 4), Operand::Immediate(low_bits)]);
                self.leave_if(Condition::NotZero, Rare::Store { operands, resume });
                self.put(Vmovntps, &operands);
                self.assembler.bind(resume);
            }
            Op::ReturnUnlessZero => self.leave_unless_zero(operands[0], Rare::Return(operands[0])),
            Op::Jump => self.continue_at(self.destination(successors[0]), next),
            Op::Branch(mut condition) => {
                let [mut taken, mut other] = [0, 1].map(|i| self.destination(successors[i]));
                if Some(taken) == next {
                    (taken, other, condition) = (other, taken, condition.opposite());
                }
                self.assembler.jump_if(condition, self.labels[taken.index()]);
                self.continue_at(other, next);
            }
            // This is the last block, and the epilogue follows it.
            Op::Return => self.put(Xor, &[Operand::Register(RAX, 4); 2]),
        }
    }

    fn continue_at(&mut self, target: Block, next: Option<Block>) {
        if Some(target) != next {
            self.assembler.jump(self.labels[target.index()]);
        }
    }

    fn leave_unless_zero(&mut self, tested: Operand, rare: Rare) {
        self.put(Test, &[tested, tested]);
        self.leave_if(Condition::NotZero, rare);
    }

    fn leave_if(&mut self, condition: Condition, rare: Rare) {
        let label = self.assembler.label();
        self.assembler.jump_if(condition, label);
        self.rare.push((label, rare));
    }
}
