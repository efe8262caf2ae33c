//! Conversions between kinds of lanes. AVX2 has none between floats and 64-bit integers, so those
//! are built from halves, with no rounding but the one that the result calls for.

use iced_x86::Mnemonic::{
    self, Vblendps, Vcvtdq2pd, Vcvtdq2ps, Vcvtpd2ps, Vcvtph2ps, Vcvtps2pd, Vcvtps2ph, Vcvtqq2pd,
    Vcvtqq2ps, Vcvtsd2ss, Vcvtsi2sd, Vcvtsi2ss, Vcvtss2sd, Vcvttpd2dq, Vcvttpd2qq, Vcvttps2dq,
    Vcvttps2qq, Vcvttsd2si, Vcvttss2si, Vmovq, Vpmovqd, Vpmovsxdq, Vshufps,
};
use regalloc2::VReg;
use tensure_lower::kernel::BinaryOp::{Add, And, AndNot, Mul, Or, Shl, ShrLogical, Sub, Xor};
use tensure_lower::kernel::Lane::{self, F32, F64, I32, I64, M32, M64};
use tensure_lower::kernel::{Compare, UnaryOp, Var};

use super::operand::Source;
use super::{Selector, Shape, XMM};
use crate::x86::machine::Arg;

/// The bits of the `f64` that is two to this power.
const fn two_to(exponent: i64) -> u64 {
    ((1023 + exponent) as u64) << 52
}

impl Selector<'_> {
    pub(super) fn convert(&mut self, x: Source, from: Shape, to: Lane) -> VReg {
        let (result, lone) = (from.with(to), from.lanes == 1);
        let mnemonic = match (from.lane, to) {
            (M32, M64) | (M64, M32) if self.avx512 => return self.register(x, from),
            (I64, I32) | (M64, M32) if lone => return self.register(x, from),
            (F32, F64) if lone => return self.convert_scalar(Vcvtss2sd, x, from),
            (F64, F32) if lone => return self.convert_scalar(Vcvtsd2ss, x, from),
            (F32, F64) => Vcvtps2pd,
            (F64, F32) => Vcvtpd2ps,
            (I32, F32) => Vcvtdq2ps,
            (I32, F64) => Vcvtdq2pd,
            (F32, I32) => Vcvttps2dq,
            (F64, I32) => Vcvttpd2dq,
            (I32, I64) | (M32, M64) => Vpmovsxdq,
            (I64, I32) if self.avx512 => {
                let wide = self.in_register(x, from);
                return self.vector(result.size(), Vpmovqd, &[wide]);
            }
            (I64, F32) if self.avx512 => Vcvtqq2ps,
            (I64, F64) if self.avx512 => Vcvtqq2pd,
            (F32, I64) if self.avx512 => Vcvttps2qq,
            (F64, I64) if self.avx512 => Vcvttpd2qq,
            (I64, I32) | (M64, M32) => return self.lower_halves(x, from),
            (I64, F32 | F64) if lone => {
                let x = self.in_register(x, from);
                let integer = Arg::Use(self.general(8, Vmovq, &[x]), 8);
                return self.vector(XMM, result.pick(Vcvtsi2ss, Vcvtsi2sd), &[x, integer]);
            }
            (F32 | F64, I64) if lone => {
                let x = self.in_register(x, from);
                let integer = self.general(8, from.pick(Vcvttss2si, Vcvttsd2si), &[x]);
                return self.index_as_lane(integer, result);
            }
            (I64, F64) => return self.i64_to_f64(x, from),
            (F64, I64) => return self.f64_to_i64(x, from),
            (I64, F32) | (F32, I64) => {
                let x = if to == F32 { self.round_to_odd(x, from).into() } else { x };
                let double = self.convert(x, from, F64);
                return self.convert(double.into(), from.with(F64), to);
            }
            (from, to) => unreachable!("no conversion from {from:?} to {to:?}"),
        };
        // An instruction converts as many lanes as fill a register of the wider kind.
        let widest = from.lane.bytes().max(to.bytes());
        let read = from.size().max(result.size()) / widest * from.lane.bytes();
        let x = self.anywhere_whole(x, from, read);
        self.vector(result.size(), mnemonic, &[x])
    }

    pub(super) fn widen_f16(&mut self, bits: Var) -> VReg {
        let shape = self.shape(bits);
        let read = shape.size() / 2;
        let packed = match self.deferred_load(bits).filter(|span| span.bytes == 2) {
            Some(span) => self.narrow_operand(span, read),
            None => Arg::Use(self.packed_lanes(bits, 2, shape.lanes), read.max(XMM)),
        };
        self.vector(shape.size(), Vcvtph2ps, &[packed])
    }

    /// The results are packed, two bytes each.
    pub(super) fn narrow_to_f16(&mut self, x: Var) -> VReg {
        let (shape, to_nearest) = (self.shape(x), Arg::byte(0));
        let x = self.in_register(x.into(), shape);
        self.vector((shape.size() / 2).max(XMM), Vcvtps2ph, &[x, to_nearest])
    }

    fn convert_scalar(&mut self, mnemonic: Mnemonic, x: Source, from: Shape) -> VReg {
        let x = self.in_register(x, from);
        self.vector(XMM, mnemonic, &[x, x])
    }

    /// Packs the lower halves of 64-bit lanes together.
    fn lower_halves(&mut self, x: Source, from: Shape) -> VReg {
        let lower = self.register(x, from);
        let upper = self.block(lower, from.size(), from.size() / XMM - 1);
        let even_units = Arg::byte(0b10_00_10_00);
        self.vector(XMM, Vshufps, &[Arg::Use(lower, XMM), Arg::Use(upper, XMM), even_units])
    }

    /// The lower half of each 64-bit lane from one source, and the upper half from another.
    fn splice(&mut self, shape: Shape, lower: Source, upper: Source) -> VReg {
        let [lower, upper] = self.pair(shape, shape.size(), lower, upper);
        self.vector(shape.size(), Vblendps, &[lower, upper, Arg::byte(0b1010_1010)])
    }

    /// Each half becomes the mantissa of a power of two. Taking those powers away is exact, and
    /// adding the halves rounds once.
    fn i64_to_f64(&mut self, x: Source, integers: Shape) -> VReg {
        // In the mantissa of 2^84 these bits are worth 2^63, which makes the upper half unsigned,
        // and 2^52.
        const BIASED: u64 = two_to(84) | 1 << 31;
        const BOTH_POWERS: u64 = BIASED | 1 << 20;
        let (x, floats) = (self.register(x, integers), integers.with(F64));
        let lower = self.splice(integers, x.into(), two_to(52).into());
        let upper = self.binary(ShrLogical, integers, x, 32);
        let upper = self.binary(Xor, integers, upper, BIASED);
        let upper = self.binary(Sub, floats, upper, BOTH_POWERS);
        self.binary(Add, floats, upper, lower)
    }

    /// Splits the whole part at 2^32, exactly, and reads each half out of a mantissa.
    fn f64_to_i64(&mut self, x: Source, floats: Shape) -> VReg {
        // Adding this to a small whole number leaves its two's complement in the low bits.
        const ALIGNER: u64 = two_to(52) | 1 << 51;
        let whole = self.unary(UnaryOp::Trunc, floats, x);
        let scaled = self.binary(Mul, floats, whole, two_to(-32));
        let upper = self.unary(UnaryOp::Floor, floats, scaled.into());
        let lower =
            self.fused(floats, [upper.into(), two_to(32).into(), whole.into()], (true, false));
        let [lower, upper] = [lower, upper].map(|half| self.binary(Add, floats, half, ALIGNER));
        let upper = self.binary(Shl, floats.with(I64), upper, 32);
        self.splice(floats, lower.into(), upper.into())
    }

    /// Folds the low bits of an integer too long for an `f64` into one sticky bit, so that going
    /// through `f64` to `f32` rounds as if once.
    fn round_to_odd(&mut self, x: Source, shape: Shape) -> VReg {
        const DROPPED: u64 = (1 << 11) - 1;
        let x = self.register(x, shape);
        let dropped = self.binary(And, shape, x, DROPPED);
        let sticky = self.binary(Add, shape, dropped, DROPPED);
        let marked = self.binary(Or, shape, x, sticky);
        let rounded = self.binary(AndNot, shape, marked, DROPPED);
        let unsigned = self.binary(Add, shape, x, 1 << 53);
        let excess = self.binary(ShrLogical, shape, unsigned, 54);
        let exact = self.compare(Compare::Eq, shape, excess.into(), 0.into());
        self.blend(shape, exact, x.into(), rounded.into())
    }
}
