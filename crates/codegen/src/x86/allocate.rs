//! Register allocation, by regalloc2's Ion, under the System V calling convention.

use std::ops::Range;

use regalloc2::{
    Block, Ctx, Inst, InstRange, MachineEnv, Operand, Output, PReg, PRegSet, RegClass,
    RegallocOptions, VReg,
};
use tensure_ir::{Result, error};

use super::machine::{Arg, GENERAL, MASK, Machine, Op, VECTOR};
use crate::Isa;

const fn general(number: usize) -> PReg {
    PReg::new(number, GENERAL)
}

pub const RAX: PReg = general(0);
pub const RCX: PReg = general(1);
pub const RDX: PReg = general(2);
pub const RBX: PReg = general(3);
pub const RSP: PReg = general(4);
/// Points at the frame, since aligning `rsp` loses its old value.
pub const RBP: PReg = general(5);
pub const RSI: PReg = general(6);
pub const RDI: PReg = general(7);

pub const ARGUMENTS: [PReg; 6] = [RDI, RSI, RDX, RCX, general(8), general(9)];
pub const CALLER_SAVED: [PReg; 9] =
    [RAX, RCX, RDX, RSI, RDI, general(8), general(9), general(10), general(11)];
pub const CALLEE_SAVED: [PReg; 5] = [RBX, general(12), general(13), general(14), general(15)];

/// The unit in which spill slots are numbered.
pub const SLOT_BYTES: usize = 8;

fn numbered(class: RegClass, numbers: Range<usize>) -> impl Iterator<Item = PReg> {
    numbers.map(move |number| PReg::new(number, class))
}

pub fn vectors(isa: Isa) -> impl Iterator<Item = PReg> {
    numbered(VECTOR, 0..isa.target().vector_registers)
}

/// `k0` is left out, because it cannot select lanes.
pub fn masks(isa: Isa) -> impl Iterator<Item = PReg> {
    numbered(MASK, 1..if isa == Isa::Avx512 { 8 } else { 1 })
}

pub struct Allocator {
    registers: MachineEnv,
    clobbered_by_calls: PRegSet,
    context: Ctx,
}

impl Allocator {
    pub fn new(isa: Isa) -> Self {
        let (mut preferred, mut others) = ([PRegSet::empty(); 3], [PRegSet::empty(); 3]);
        preferred[GENERAL as usize] = CALLER_SAVED.into_iter().collect();
        others[GENERAL as usize] = CALLEE_SAVED.into_iter().collect();
        // The first sixteen have shorter encodings.
        preferred[VECTOR as usize] = vectors(isa).take(16).collect();
        others[VECTOR as usize] = vectors(isa).skip(16).collect();
        preferred[MASK as usize] = masks(isa).collect();
        let registers = MachineEnv {
            preferred_regs_by_class: preferred,
            non_preferred_regs_by_class: others,
            scratch_by_class: [None; 3],
            fixed_stack_slots: vec![],
        };
        // A call defines `rax`, which therefore must not also be listed as clobbered.
        let general = CALLER_SAVED.into_iter().filter(|&register| register != RAX);
        let clobbered_by_calls = general.chain(vectors(isa)).chain(masks(isa)).collect();
        Self { registers, clobbered_by_calls, context: Ctx::default() }
    }

    /// An instruction's allocations follow the order of its arguments: two for an
    /// [`Arg::Update`], and one for each other register named.
    pub fn allocate(&mut self, machine: &Machine) -> Result<&Output> {
        let problem = Problem::new(machine, self.clobbered_by_calls);
        let options =
            RegallocOptions { validate_ssa: cfg!(debug_assertions), ..Default::default() };
        regalloc2::run_with_ctx(&problem, &self.registers, &options, &mut self.context)
            .map_err(|cause| error!(Internal, "register allocation failed: {cause}"))
    }
}

/// A function as the allocator sees it.
struct Problem<'a> {
    machine: &'a Machine,
    operands: Vec<Operand>,
    /// Where each instruction's operands begin, and where the last one's end.
    starts: Vec<usize>,
    clobbered_by_calls: PRegSet,
}

impl<'a> Problem<'a> {
    fn new(machine: &'a Machine, clobbered_by_calls: PRegSet) -> Self {
        let mut operands = Vec::with_capacity(machine.args.len());
        let mut starts = Vec::with_capacity(machine.insts.len() + 1);
        for inst in &machine.insts {
            let start = operands.len();
            starts.push(start);
            for &arg in machine.args(inst) {
                match arg {
                    Arg::Def(value, _) => operands.push(Operand::reg_def(value)),
                    Arg::Use(value, _) | Arg::Under(value, _) => {
                        operands.push(Operand::reg_use(value));
                    }
                    Arg::Either { value, .. } => operands.push(Operand::any_use(value)),
                    Arg::Update { old, new, .. } => {
                        let reused = Operand::reg_reuse_def(new, operands.len() - start);
                        operands.extend([Operand::reg_use(old), reused]);
                    }
                    Arg::Reads(value, at) => operands.push(Operand::reg_fixed_use(value, at)),
                    Arg::Writes(value, at) => operands.push(Operand::reg_fixed_def(value, at)),
                    Arg::Memory(place, _) | Arg::Broadcast(place, _) => {
                        operands.extend(place.registers().map(Operand::reg_use));
                    }
                    Arg::Ditto | Arg::Immediate(_) => {}
                }
            }
        }
        starts.push(operands.len());
        Self { machine, operands, starts, clobbered_by_calls }
    }

    fn op(&self, inst: Inst) -> Op {
        self.machine.insts[inst.index()].op
    }
}

impl regalloc2::Function for Problem<'_> {
    fn num_insts(&self) -> usize {
        self.machine.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.machine.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let insts = &self.machine.blocks[block.index()].insts;
        InstRange::new(Inst::new(insts.start), Inst::new(insts.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.machine.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.machine.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.machine.blocks[block.index()].params
    }

    fn is_ret(&self, inst: Inst) -> bool {
        matches!(self.op(inst), Op::Return)
    }

    fn is_branch(&self, inst: Inst) -> bool {
        matches!(self.op(inst), Op::Jump | Op::Branch(_))
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        &self.machine.blocks[block.index()].passed
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.starts[inst.index()]..self.starts[inst.index() + 1]]
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        if matches!(self.op(inst), Op::Call) { self.clobbered_by_calls } else { PRegSet::empty() }
    }

    fn num_vregs(&self) -> usize {
        self.machine.registers
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        if class == VECTOR { self.machine.vector_bytes / SLOT_BYTES } else { 1 }
    }
}
