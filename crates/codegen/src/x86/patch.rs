//! The rare path of a patch. A stub copies the operands to the foot of the frame and calls a
//! routine that saves every register, so the code around it is allocated as if it made no call.

use std::mem::offset_of;

use iced_x86::Mnemonic::{Add, Call, Kmovq, Lea, Mov, Pop, Push, Ret, Sub, Vmovups, Vzeroupper};
use tensure_lower::kernel::LaneFunction;

use super::allocate::{CALLER_SAVED, RAX, RDI, RSP, masks, vectors};
use super::assembler::{Address, Assembler, Immediate, Label, Operand};

/// What a stub leaves at the foot of the frame.
#[repr(C, align(64))]
pub struct Request {
    value: [u8; 64],
    a: [u8; 64],
    b: [u8; 64],
    function: extern "C" fn(f64, f64) -> f64,
    /// One bit for each lane to replace.
    selected: u32,
    lane_bytes: u32,
}

extern "C" fn serve(request: &mut Request) {
    let Request { value, a, b, function, selected, lane_bytes } = request;
    for lane in (0..u32::BITS as usize).filter(|lane| *selected >> lane & 1 == 1) {
        if *lane_bytes == 4 {
            let read = |lanes: &[u8; 64]| f32::from_le_bytes(lanes.as_chunks().0[lane]).into();
            value.as_chunks_mut().0[lane] = (function(read(a), read(b)) as f32).to_le_bytes();
        } else {
            let read = |lanes: &[u8; 64]| f64::from_le_bytes(lanes.as_chunks().0[lane]);
            value.as_chunks_mut().0[lane] = function(read(a), read(b)).to_le_bytes();
        }
    }
}

/// One patch, once its registers are known.
pub struct Stub {
    pub function: LaneFunction,
    pub lane_bytes: usize,
    /// The value, the selected lanes, and the function's two arguments.
    pub operands: [Operand; 4],
}

impl Stub {
    pub fn emit(&self, assembler: &mut Assembler, routine: Label) {
        let [value @ Operand::Register(_, size), selected, a, b] = self.operands else {
            unreachable!("the value of a patch is in a register");
        };
        let field = |offset, size| Operand::Memory(Address::stack(offset), size);
        let result = field(offset_of!(Request, value), size);
        assembler.instruction(Vmovups, &[result, value]);
        // An argument in memory passes through the value's register, so it has to go second.
        let mut arguments = [(offset_of!(Request, a), a), (offset_of!(Request, b), b)];
        arguments.sort_by_key(|(_, argument)| matches!(argument, Operand::Memory(..)));
        for (offset, mut argument) in arguments {
            if let Operand::Memory(..) = argument {
                assembler.instruction(Vmovups, &[value, argument]);
                argument = value;
            }
            assembler.instruction(Vmovups, &[field(offset, size), argument]);
        }
        assembler.instruction(Mov, &[field(offset_of!(Request, selected), 4), selected]);
        let function = self.function.0 as usize as u64;
        for (offset, bits) in [
            (offset_of!(Request, function), function as u32),
            (offset_of!(Request, function) + 4, (function >> 32) as u32),
            (offset_of!(Request, lane_bytes), self.lane_bytes as u32),
        ] {
            let bits = Operand::Immediate(Immediate::Dword(bits));
            assembler.instruction(Mov, &[field(offset, 4), bits]);
        }
        assembler.call(routine);
        assembler.instruction(Vmovups, &[value, result]);
    }
}

/// The routine that all the stubs of a function call. It changes no register.
pub fn emit_routine(assembler: &mut Assembler, vector_bytes: usize) {
    let general = |register| Operand::Register(register, 8);
    let isa = assembler.isa();
    let mut end = 0;
    let saved: Vec<_> = (vectors(isa).map(|register| (Vmovups, register, vector_bytes)))
        .chain(masks(isa).map(|register| (Kmovq, register, 8)))
        .map(|(mnemonic, register, size)| {
            end += size;
            let slot = Operand::Memory(Address::stack(end - size), size);
            (mnemonic, Operand::Register(register, size), slot)
        })
        .collect();
    // Below the frame, which is aligned, lie the return address and the general registers.
    let pushed = 8 * (1 + CALLER_SAVED.len());
    let depth = (pushed + end).next_multiple_of(64);
    let room = Operand::Immediate(Immediate::Signed((depth - pushed) as i32));

    for register in CALLER_SAVED {
        assembler.instruction(Push, &[general(register)]);
    }
    assembler.instruction(Sub, &[general(RSP), room]);
    for &(mnemonic, register, slot) in &saved {
        assembler.instruction(mnemonic, &[slot, register]);
    }
    assembler.instruction(Lea, &[general(RDI), Operand::Memory(Address::stack(depth), 0)]);
    let serve = Immediate::Quad(serve as extern "C" fn(&mut Request) as usize as u64);
    assembler.instruction(Mov, &[general(RAX), Operand::Immediate(serve)]);
    assembler.instruction(Vzeroupper, &[]);
    assembler.instruction(Call, &[general(RAX)]);
    for &(mnemonic, register, slot) in &saved {
        assembler.instruction(mnemonic, &[register, slot]);
    }
    assembler.instruction(Add, &[general(RSP), room]);
    for register in CALLER_SAVED.into_iter().rev() {
        assembler.instruction(Pop, &[general(register)]);
    }
    assembler.instruction(Ret, &[]);
}
