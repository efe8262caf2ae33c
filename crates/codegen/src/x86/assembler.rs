//! Turns a mnemonic and its operands into bytes, and resolves jumps.
//!
//! iced names every encoding of a mnemonic separately. The one that fits some kinds of operands is
//! found by trial, once. It must touch exactly as many bytes of memory as the operand states, so
//! no mistake in instruction selection can read or write past a span unnoticed.

use std::cell::RefCell;

use iced_x86::{Code, Encoder, Instruction, Mnemonic, OpKind, Register};
use regalloc2::PReg;
use rustc_hash::FxHashMap;
use tensure_ir::{Error, Result, error};

use super::allocate::RSP;
use super::machine::{GENERAL, MASK, VECTOR};
use crate::Isa;

/// The condition of a jump, numbered as in its opcode.
#[derive(Clone, Copy, Debug)]
pub enum Condition {
    Zero = 4,
    NotZero = 5,
    NotAbove = 6,
    Above = 7,
}

impl Condition {
    pub fn opposite(self) -> Self {
        match self {
            Condition::Zero => Condition::NotZero,
            Condition::NotZero => Condition::Zero,
            Condition::NotAbove => Condition::Above,
            Condition::Above => Condition::NotAbove,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Immediate {
    /// A count or a selector.
    Byte(u8),
    /// For a 32-bit operation.
    Dword(u32),
    /// For a 64-bit operation, which extends it.
    Signed(i32),
    Quad(u64),
}

#[derive(Clone, Copy, Debug)]
pub enum Address {
    Sum {
        base: Option<PReg>,
        index: Option<(PReg, u8)>,
        offset: i32,
    },
    /// A position among the assembled bytes.
    Position(usize),
}

impl Address {
    pub fn at(base: PReg, offset: i32) -> Self {
        Address::Sum { base: Some(base), index: None, offset }
    }

    pub fn stack(offset: usize) -> Self {
        Self::at(RSP, offset as i32)
    }
}

/// An operand, with its size in bytes.
#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Register(PReg, usize),
    Memory(Address, usize),
    Broadcast(Address, usize),
    Immediate(Immediate),
    /// The mask register that selects the lanes written; the others are zeroed if true.
    Under(PReg, bool),
}

#[derive(Clone, Copy, Debug)]
pub struct Label(usize);

/// All that the choice of an encoding depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Signature {
    mnemonic: Mnemonic,
    /// For each operand in turn, one byte for its kind and one for its size.
    operands: u64,
    needs_evex: bool,
}

#[derive(Clone, Copy)]
struct Encoding {
    code: Code,
    is_evex: bool,
}

thread_local! {
    static ENCODINGS: RefCell<FxHashMap<Signature, Option<Encoding>>> = RefCell::default();
}

/// The recommended no-operation of each length from 1 to 9.
const NOPS: [&[u8]; 9] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

pub struct Assembler {
    isa: Isa,
    encoder: Encoder,
    position: usize,
    labels: Vec<Option<usize>>,
    /// The ends of instructions whose last four bytes are to hold the distance to a label.
    fixups: Vec<(usize, Label)>,
    /// The first failure, which [`Assembler::finish`] reports.
    failure: Option<Error>,
}

impl Assembler {
    pub fn new(isa: Isa) -> Self {
        let encoder = Encoder::new(64);
        Self { isa, encoder, position: 0, labels: vec![], fixups: vec![], failure: None }
    }

    pub fn isa(&self) -> Isa {
        self.isa
    }

    pub fn position(&self) -> usize {
        self.position
    }

    pub fn finish(mut self) -> Result<Vec<u8>> {
        if let Some(failure) = self.failure {
            return Err(failure);
        }
        let mut bytes = self.encoder.take_buffer();
        for (end, label) in self.fixups {
            let target = self.labels[label.0].expect("every label that is used is bound");
            let distance = (target as i64 - end as i64) as i32;
            bytes[end - 4..end].copy_from_slice(&distance.to_le_bytes());
        }
        Ok(bytes)
    }

    pub fn instruction(&mut self, mnemonic: Mnemonic, operands: &[Operand]) {
        let (mut instruction, signature) = describe(mnemonic, operands);
        let find = |signature| {
            ENCODINGS.with_borrow_mut(|known| {
                *known.entry(signature).or_insert_with(|| search(instruction, signature, operands))
            })
        };
        // Whether a vector lands in one of the upper sixteen registers must not matter.
        debug_assert!(
            self.isa == Isa::Avx2
                || !operands.iter().any(|x| matches!(x, Operand::Register(_, 16..)))
                || find(Signature { needs_evex: true, ..signature }).is_some(),
            "{mnemonic:?} {operands:?} has no EVEX encoding"
        );
        let encoding = find(signature).filter(|found| !found.is_evex || self.isa == Isa::Avx512);
        let length = encoding.and_then(|encoding| {
            instruction.set_code(encoding.code);
            self.encoder.encode(&instruction, self.position as u64).ok()
        });
        match length {
            Some(length) => self.position += length,
            None => {
                let isa = self.isa.name();
                let failure = || error!(Internal, "{isa} cannot encode {mnemonic:?} {operands:?}");
                self.failure.get_or_insert_with(failure);
            }
        }
    }

    pub fn data(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.encoder.write_u8(byte));
        self.position += bytes.len();
    }

    /// Pads with no-operations up to a multiple of `bytes`.
    pub fn align(&mut self, bytes: usize) {
        let end = self.position.next_multiple_of(bytes);
        while self.position < end {
            self.data(NOPS[(end - self.position).min(NOPS.len()) - 1]);
        }
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0] = Some(self.position);
    }

    pub fn jump(&mut self, target: Label) {
        self.transfer(0xeb, &[0xe9], target);
    }

    pub fn jump_if(&mut self, condition: Condition, target: Label) {
        self.transfer(0x70 + condition as u8, &[0x0f, 0x80 + condition as u8], target);
    }

    pub fn call(&mut self, target: Label) {
        self.near(&[0xe8], target);
    }

    /// Only a backward jump can be short, since only its distance is known.
    fn transfer(&mut self, short: u8, near: &[u8], target: Label) {
        let distance = self.labels[target.0].map(|at| at as i64 - (self.position as i64 + 2));
        match distance.and_then(|distance| i8::try_from(distance).ok()) {
            Some(distance) => self.data(&[short, distance as u8]),
            None => self.near(near, target),
        }
    }

    fn near(&mut self, opcode: &[u8], target: Label) {
        self.data(opcode);
        self.data(&[0; 4]);
        self.fixups.push((self.position, target));
    }
}

fn register(register: PReg, size: usize) -> Register {
    let first = match (register.class(), size) {
        (GENERAL, 4) => Register::EAX,
        (GENERAL, _) => Register::RAX,
        (MASK, _) => Register::K0,
        (VECTOR, 64) => Register::ZMM0,
        (VECTOR, 32) => Register::YMM0,
        (VECTOR, _) => Register::XMM0,
    };
    first + register.hw_enc() as u32
}

/// An instruction that lacks only its code, and the key to that code.
fn describe(mnemonic: Mnemonic, operands: &[Operand]) -> (Instruction, Signature) {
    let mut instruction = Instruction::default();
    let mut signature = Signature { mnemonic, operands: 0, needs_evex: false };
    let mut position = 0;
    for &operand in operands {
        let (kind, size) = match operand {
            Operand::Under(mask, zeroing) => {
                instruction.set_op_mask(register(mask, 8));
                instruction.set_zeroing_masking(zeroing);
                signature.needs_evex = true;
                continue;
            }
            Operand::Register(number, size) => {
                instruction.set_op_register(position, register(number, size));
                signature.needs_evex |= number.hw_enc() >= 16;
                (OpKind::Register, size + number.class() as usize)
            }
            Operand::Memory(address, size) => {
                set_address(&mut instruction, address);
                (OpKind::Memory, size)
            }
            Operand::Broadcast(address, size) => {
                set_address(&mut instruction, address);
                instruction.set_is_broadcast(true);
                signature.needs_evex = true;
                (OpKind::Memory, size + 128)
            }
            Operand::Immediate(immediate) => (set_immediate(&mut instruction, immediate), 0),
        };
        instruction.set_op_kind(position, kind);
        signature.operands = signature.operands << 16 | (kind as u64) << 8 | size as u64;
        position += 1;
    }
    (instruction, signature)
}

fn set_address(instruction: &mut Instruction, address: Address) {
    match address {
        Address::Sum { base, index, offset } => {
            instruction.set_memory_base(base.map_or(Register::None, |base| register(base, 8)));
            if let Some((index, scale)) = index {
                instruction.set_memory_index(register(index, 8));
                instruction.set_memory_index_scale(scale.into());
            }
            instruction.set_memory_displacement64(i64::from(offset) as u64);
            // The encoder widens a one-byte displacement that does not fit.
            instruction.set_memory_displ_size((offset != 0).into());
        }
        Address::Position(position) => {
            instruction.set_memory_base(Register::RIP);
            instruction.set_memory_displacement64(position as u64);
            instruction.set_memory_displ_size(8);
        }
    }
}

fn set_immediate(instruction: &mut Instruction, immediate: Immediate) -> OpKind {
    match immediate {
        Immediate::Byte(value) => {
            instruction.set_immediate8(value);
            OpKind::Immediate8
        }
        Immediate::Dword(value) => {
            instruction.set_immediate32(value);
            OpKind::Immediate32
        }
        Immediate::Signed(value @ -128..=127) => {
            instruction.set_immediate8to64(value.into());
            OpKind::Immediate8to64
        }
        Immediate::Signed(value) => {
            instruction.set_immediate32to64(value.into());
            OpKind::Immediate32to64
        }
        Immediate::Quad(value) => {
            instruction.set_immediate64(value);
            OpKind::Immediate64
        }
    }
}

/// An encoding that takes these operands: VEX if there is one, since EVEX is longer.
fn search(mut trial: Instruction, signature: Signature, operands: &[Operand]) -> Option<Encoding> {
    let named = operands.iter().filter(|operand| !matches!(operand, Operand::Under(..)));
    let mut accessed = 0;
    for (position, &operand) in named.clone().enumerate() {
        match operand {
            // Some encodings take only `rax`, and the answer must hold for every register.
            Operand::Register(number, size) if number.class() == GENERAL => {
                trial.set_op_register(position as u32, register(PReg::new(9, GENERAL), size));
            }
            Operand::Memory(_, size) | Operand::Broadcast(_, size) => accessed = size,
            Operand::Register(..) | Operand::Immediate(_) | Operand::Under(..) => {}
        }
    }
    let mut encoder = Encoder::new(64);
    let codes = Code::values().filter(|code| code.mnemonic() == signature.mnemonic);
    let fitting = codes.filter_map(|code| {
        trial.set_code(code);
        let fits = trial.op_count() as usize == named.clone().count()
            && (accessed == 0 || trial.memory_size().size() == accessed)
            && encoder.encode(&trial, 0).is_ok();
        let prefix = encoder.take_buffer().first().copied();
        // No operand of `ret` tells its 16-bit form from the real one.
        let (is_evex, is_16_bit) = (prefix == Some(0x62), prefix == Some(0x66));
        (fits && !is_16_bit && (is_evex || !signature.needs_evex))
            .then_some(Encoding { code, is_evex })
    });
    fitting.min_by_key(|encoding| encoding.is_evex)
}
