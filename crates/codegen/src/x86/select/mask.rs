//! Makes masks by comparing, and uses them.

use iced_x86::Mnemonic::{
    And, Kmovw, Neg, Shr, Vblendmpd, Vblendmps, Vblendvpd, Vblendvps, Vcmppd, Vcmpps, Vcmpsd,
    Vcmpss, Vmovapd, Vmovaps, Vmovmskpd, Vmovmskps, Vpcmpd, Vpcmpeqd, Vpcmpeqq, Vpcmpgtd, Vpcmpgtq,
    Vpcmpq,
};
use regalloc2::VReg;
use tensure_lower::kernel::{BinaryOp, Compare, Var};

use super::operand::Source;
use super::{Selector, Shape};
use crate::x86::machine::{Arg, MASK, VECTOR};

/// The comparison that gives the same answer when its operands change places.
fn mirrored(op: Compare) -> Compare {
    match op {
        Compare::Eq | Compare::Ne => op,
        Compare::Lt => Compare::Gt,
        Compare::Le => Compare::Ge,
        Compare::Gt => Compare::Lt,
        Compare::Ge => Compare::Le,
    }
}

/// The immediates of `vcmpps` (quiet, and ordered but for `Ne`) and of `vpcmpd`.
fn predicates(op: Compare) -> (usize, usize) {
    match op {
        Compare::Eq => (0x00, 0),
        Compare::Ne => (0x04, 4),
        Compare::Lt => (0x11, 1),
        Compare::Le => (0x12, 2),
        Compare::Gt => (0x1e, 6),
        Compare::Ge => (0x1d, 5),
    }
}

impl Selector<'_> {
    pub(super) fn compare(&mut self, op: Compare, shape: Shape, a: Source, b: Source) -> VReg {
        let read = Self::reach(shape, shape.is_scalar());
        if self.better_swapped(a, b, read) {
            return self.compare(mirrored(op), shape, b, a);
        }
        let (mnemonic, predicate) = match shape.lane.is_float() {
            true => (shape.float_form([Vcmpps, Vcmppd, Vcmpss, Vcmpsd]), predicates(op).0),
            false if self.avx512 => (shape.pick(Vpcmpd, Vpcmpq), predicates(op).1),
            false => return self.compare_by_greater(op, shape, a, b),
        };
        let [a, b] = self.pair(shape, read, a, b);
        let (class, size) = if self.avx512 { (MASK, 8) } else { (VECTOR, shape.size()) };
        self.define(class, size, mnemonic, &[a, b, Arg::byte(predicate)])
    }

    /// AVX2 compares integers only for "equal" and "greater".
    fn compare_by_greater(&mut self, op: Compare, shape: Shape, a: Source, b: Source) -> VReg {
        let (equal, greater) = shape.pick((Vpcmpeqd, Vpcmpgtd), (Vpcmpeqq, Vpcmpgtq));
        let mask = match op {
            Compare::Eq | Compare::Ne => self.packed(equal, shape, a, b),
            Compare::Gt | Compare::Le => self.packed(greater, shape, a, b),
            Compare::Lt | Compare::Ge => self.packed(greater, shape, b, a),
        };
        match op {
            Compare::Eq | Compare::Gt | Compare::Lt => mask,
            Compare::Ne | Compare::Le | Compare::Ge => {
                self.binary(BinaryOp::Xor, shape, mask, u64::MAX)
            }
        }
    }

    pub(super) fn blend(
        &mut self,
        shape: Shape,
        mask: VReg,
        then: Source,
        otherwise: Source,
    ) -> VReg {
        let size = shape.size();
        let zeros = [then, otherwise].map(|branch| self.known(branch) == Some(0));
        match (self.avx512, zeros) {
            (true, [_, true]) => {
                let args = [Arg::Under(mask, true), self.in_register(then, shape)];
                self.vector(size, shape.pick(Vmovaps, Vmovapd), &args)
            }
            (true, _) => {
                let [otherwise, then] = self.pair(shape, size, otherwise, then);
                let args = [Arg::Under(mask, false), otherwise, then];
                self.vector(size, shape.pick(Vblendmps, Vblendmpd), &args)
            }
            (false, [_, true]) => self.binary(BinaryOp::And, shape, mask, then),
            (false, [true, _]) => self.binary(BinaryOp::AndNot, shape, otherwise, mask),
            (false, _) => {
                let [otherwise, then] = self.pair(shape, size, otherwise, then);
                let args = [otherwise, then, Arg::Use(mask, size)];
                self.vector(size, shape.pick(Vblendvps, Vblendvpd), &args)
            }
        }
    }

    /// A general register with one bit for each lane of the mask, and no others.
    pub(super) fn mask_bits(&mut self, mask: Var) -> VReg {
        let (shape, mask) = (self.shape(mask), self.value(mask));
        let (mnemonic, size, moved) = match self.avx512 {
            true => (Kmovw, 8, 16),
            false => {
                (shape.pick(Vmovmskps, Vmovmskpd), shape.size(), shape.size() / shape.lane.bytes())
            }
        };
        let bits = self.general(4, mnemonic, &[Arg::Use(mask, size)]);
        if moved == shape.lanes {
            return bits;
        }
        self.update(And, bits, &[Arg::signed((1 << shape.lanes) - 1)])
    }

    pub(super) fn any(&mut self, mask: Var) -> VReg {
        let (lanes, bits) = (self.shape(mask).lanes, self.mask_bits(mask));
        if lanes == 1 {
            return bits;
        }
        // Adding all ones carries out exactly when some bit is set.
        let carried = self.sum(Some(bits), None, (1 << lanes) - 1);
        self.shift(Shr, carried, lanes as u32)
    }

    /// Repeats the first bit of a mask register.
    pub(super) fn splat_mask(&mut self, mask: Var) -> VReg {
        let bit = self.mask_bits(mask);
        let bits = self.update(Neg, bit, &[]);
        self.define(MASK, 8, Kmovw, &[Arg::Use(bits, 4)])
    }
}
