//! Indices: arithmetic in general registers, and addresses.

use iced_x86::Mnemonic::{
    self, Cmovg, Cmovl, Cmp, Div, Imul, Lea, Mov, Movsxd, Movzx, Mul, Shl, Shr, Sub, Vmovd, Vmovq,
    Vpextrd, Vpextrq,
};
use regalloc2::VReg;
use tensure_lower::kernel::{Address, Expr, IndexOp, Var};

use super::{Selector, Shape, Shared, XMM};
use crate::x86::allocate::{RAX, RDX};
use crate::x86::assembler::Immediate;
use crate::x86::machine::{Arg, GENERAL, Op, Place};
use crate::x86::pool::pack;

impl Selector<'_> {
    /// Leaves the flags alone, as `xor` would not.
    pub(super) fn integer(&mut self, bits: u64) -> VReg {
        let (size, immediate) = match (u32::try_from(bits), i32::try_from(bits as i64)) {
            (Ok(bits), _) => (4, Immediate::Dword(bits)),
            // `mov` has no form with a one-byte immediate.
            (_, Ok(value @ ..-128)) => (8, Immediate::Signed(value)),
            _ => (8, Immediate::Quad(bits)),
        };
        self.general(size, Mov, &[Arg::Immediate(immediate)])
    }

    /// An immediate if the integer fits one, or else a register.
    pub(super) fn integer_operand(&mut self, bits: u64) -> Arg {
        i32::try_from(bits as i64).map_or_else(|_| Arg::Use(self.integer(bits), 8), Arg::signed)
    }

    /// A 64-bit instruction that overwrites its first operand.
    pub(super) fn update(&mut self, mnemonic: Mnemonic, old: VReg, rest: &[Arg]) -> VReg {
        let new = self.fresh(GENERAL);
        let args = [Arg::Update { old, new, size: 8 }].into_iter().chain(rest.iter().copied());
        self.push(Op::Plain(mnemonic), args);
        new
    }

    /// `base + index * scale + offset`, which overwrites nothing.
    pub(super) fn sum(
        &mut self,
        base: Option<VReg>,
        index: Option<(VReg, u8)>,
        offset: i32,
    ) -> VReg {
        self.general(8, Lea, &[Arg::Memory(Place::Sum { base, index, offset }, 0)])
    }

    fn index_anywhere(&mut self, var: Var) -> Arg {
        match self.deferred(var) {
            Some(&Expr::LoadIndex(address)) => Arg::Memory(self.place(address), 8),
            _ => Arg::Either { value: self.value(var), size: 8, read: 8 },
        }
    }

    pub(super) fn index(&mut self, op: IndexOp, mut a: Var, mut b: Var) -> VReg {
        if !matches!(op, IndexOp::Sub | IndexOp::Div | IndexOp::Clamp) && self.constant(a).is_some()
        {
            (a, b) = (b, a);
        }
        let (x, known) = (self.value(a), self.constant(b));
        let small = known.and_then(|bits| i32::try_from(bits as i64).ok());
        match op {
            IndexOp::Add => {
                let index = small.is_none().then(|| self.scaled(b, 1));
                self.sum(Some(x), index, small.unwrap_or(0))
            }
            IndexOp::Sub => match small.and_then(i32::checked_neg) {
                Some(offset) => self.sum(Some(x), None, offset),
                None => {
                    let y = self.index_anywhere(b);
                    self.update(Sub, x, &[y])
                }
            },
            IndexOp::Mul => match (known, small) {
                (_, Some(2)) => self.sum(Some(x), Some((x, 1)), 0),
                (_, Some(factor @ (4 | 8))) => self.sum(None, Some((x, factor as u8)), 0),
                (_, Some(factor @ (3 | 5 | 9))) => {
                    self.sum(Some(x), Some((x, factor as u8 - 1)), 0)
                }
                (Some(factor), _) if factor.is_power_of_two() => self.shift(Shl, x, factor.ilog2()),
                (_, Some(factor)) => self.general(8, Imul, &[Arg::Use(x, 8), Arg::signed(factor)]),
                (_, None) => {
                    let y = self.index_anywhere(b);
                    self.update(Imul, x, &[y])
                }
            },
            IndexOp::Div => match known {
                Some(divisor @ 1..) => self.divide_by(x, divisor),
                _ => {
                    let (divisor, high) = (self.index_anywhere(b), self.integer(0));
                    self.double_width(Div, &[divisor, Arg::Reads(x, RAX), Arg::Reads(high, RDX)])[0]
                }
            },
            IndexOp::Clamp => {
                // The rare path overwrites the value before it reads the bound, so the two must not
                // share a register.
                let greatest = match small {
                    Some(greatest) => Arg::signed(greatest),
                    None => self.pooled(pack(8, [known.expect("the bound is a constant")])),
                };
                let new = self.fresh(GENERAL);
                self.push(Op::Clamp, [Arg::Update { old: x, new, size: 8 }, greatest]);
                new
            }
            IndexOp::Min | IndexOp::Max => {
                // Overwrites `b`, which is more often a constant made for the purpose.
                let y = self.value(b);
                self.effect(Cmp, &[Arg::Use(x, 8), Arg::Use(y, 8)]);
                self.update(if op == IndexOp::Min { Cmovl } else { Cmovg }, y, &[Arg::Use(x, 8)])
            }
        }
    }

    pub(super) fn shift(&mut self, mnemonic: Mnemonic, x: VReg, count: u32) -> VReg {
        if count == 0 { x } else { self.update(mnemonic, x, &[Arg::byte(count as usize)]) }
    }

    /// `mul` or `div`, and what it leaves in `rax` and `rdx`.
    fn double_width(&mut self, mnemonic: Mnemonic, args: &[Arg]) -> [VReg; 2] {
        let [low, high] = [self.fresh(GENERAL), self.fresh(GENERAL)];
        let results = [Arg::Writes(low, RAX), Arg::Writes(high, RDX)];
        self.push(Op::Plain(mnemonic), args.iter().copied().chain(results));
        [low, high]
    }

    /// Multiplies by the reciprocal in fixed point, rounded up (Granlund and Montgomery's method).
    fn divide_by(&mut self, x: VReg, divisor: u64) -> VReg {
        let shift = divisor.ilog2();
        if divisor.is_power_of_two() {
            return self.shift(Shr, x, shift);
        }
        let (one, divisor) = (1u128 << (64 + shift), u128::from(divisor));
        let mut high_product = |factor: u128| {
            let factor = self.integer(factor as u64);
            self.double_width(Mul, &[Arg::Use(x, 8), Arg::Reads(factor, RAX)])[1]
        };
        let reciprocal = one.div_ceil(divisor);
        if reciprocal * divisor - one <= 1 << shift {
            let high = high_product(reciprocal);
            return self.shift(Shr, high, shift);
        }
        // The reciprocal needs a 65th bit, which adds `x` to the product; averaging the two
        // keeps that sum from overflowing.
        let high = high_product(2 * (one / divisor) + (2 * (one % divisor)).div_ceil(divisor));
        let difference = self.update(Sub, x, &[Arg::Use(high, 8)]);
        let half = self.shift(Shr, difference, 1);
        let mean = self.sum(Some(high), Some((half, 1)), 0);
        self.shift(Shr, mean, shift)
    }

    /// `var * scale`, taking in a deferred multiplication that the scale can do.
    fn scaled(&mut self, var: Var, scale: u8) -> (VReg, u8) {
        if let Some(&Expr::Index(IndexOp::Mul, x, factor)) = self.deferred(var)
            && let Some(factor @ (2 | 4 | 8)) = self.constant(factor)
            && scale * factor as u8 <= 8
        {
            return (self.value(x), scale * factor as u8);
        }
        (self.value(var), scale)
    }

    pub(super) fn place(&mut self, address: Address) -> Place {
        let Address { base, index, offset } = address;
        // The offsets of single lanes are added later, so this one keeps clear of the limit.
        let displaced = |var, scale: u8| {
            let total = i128::from(self.constant(var)? as i64) * i128::from(scale);
            let total = total + i128::from(offset);
            (total.abs() < 1 << 30).then_some(total as i32)
        };
        if let Some(offset) = index.and_then(|(index, scale)| displaced(index, scale)) {
            return self.place(Address::new(base, offset));
        }
        if let Some(&Expr::Index(IndexOp::Add, base, addend)) = self.deferred(base) {
            if let Some(offset) = displaced(addend, 1) {
                return self.place(Address { base, index, offset });
            } else if index.is_none() {
                return self.place(Address { base, index: Some((addend, 1)), offset });
            }
        }
        let base = match self.constant(base) {
            Some(bits) => self.share(Shared::Address(bits), |this| this.integer(bits)),
            None => self.value(base),
        };
        let index = index.map(|(index, scale)| self.scaled(index, scale));
        Place::Sum { base: Some(base), index, offset }
    }

    /// One integer lane, sign-extended.
    pub(super) fn lane_as_index(&mut self, x: Var) -> VReg {
        if let Some(span) = self.deferred_load(x) {
            let memory = Arg::Memory(self.place(span.address), span.bytes);
            return match span.bytes {
                8 => self.general(8, Mov, &[memory]),
                4 => self.general(8, Movsxd, &[memory]),
                _ => self.general(4, Movzx, &[memory]),
            };
        }
        let shape = self.shape(x);
        let size = shape.lane.bytes();
        let bits = match self.locate(x) {
            (block, 0) => self.general(size, shape.pick(Vmovd, Vmovq), &[Arg::Use(block, XMM)]),
            (block, offset) => {
                let args = [Arg::Use(block, XMM), Arg::byte(offset / size)];
                self.general(size, shape.pick(Vpextrd, Vpextrq), &args)
            }
        };
        if size == 8 { bits } else { self.general(8, Movsxd, &[Arg::Use(bits, 4)]) }
    }

    pub(super) fn index_as_lane(&mut self, index: VReg, shape: Shape) -> VReg {
        self.vector(XMM, shape.pick(Vmovd, Vmovq), &[Arg::Use(index, shape.lane.bytes())])
    }
}
