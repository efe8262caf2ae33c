//! Lane-by-lane arithmetic, including the 64-bit integer operations that AVX2 lacks.

use iced_x86::Mnemonic::{
    self, Kandnw, Kandw, Korw, Kxorw, Vaddpd, Vaddps, Vaddsd, Vaddss, Vandnpd, Vandnps, Vandpd,
    Vandps, Vdivpd, Vdivps, Vdivsd, Vdivss, Vfmadd132pd, Vfmadd132ps, Vfmadd132sd, Vfmadd132ss,
    Vfmadd213pd, Vfmadd213ps, Vfmadd213sd, Vfmadd213ss, Vfmadd231pd, Vfmadd231ps, Vfmadd231sd,
    Vfmadd231ss, Vfmsub132pd, Vfmsub132ps, Vfmsub132sd, Vfmsub132ss, Vfmsub213pd, Vfmsub213ps,
    Vfmsub213sd, Vfmsub213ss, Vfmsub231pd, Vfmsub231ps, Vfmsub231sd, Vfmsub231ss, Vfnmadd132pd,
    Vfnmadd132ps, Vfnmadd132sd, Vfnmadd132ss, Vfnmadd213pd, Vfnmadd213ps, Vfnmadd213sd,
    Vfnmadd213ss, Vfnmadd231pd, Vfnmadd231ps, Vfnmadd231sd, Vfnmadd231ss, Vfnmsub132pd,
    Vfnmsub132ps, Vfnmsub132sd, Vfnmsub132ss, Vfnmsub213pd, Vfnmsub213ps, Vfnmsub213sd,
    Vfnmsub213ss, Vfnmsub231pd, Vfnmsub231ps, Vfnmsub231sd, Vfnmsub231ss, Vgetexppd, Vgetexpps,
    Vgetexpsd, Vgetexpss, Vgetmantpd, Vgetmantps, Vgetmantsd, Vgetmantss, Vmaxpd, Vmaxps, Vmaxsd,
    Vmaxss, Vminpd, Vminps, Vminsd, Vminss, Vmulpd, Vmulps, Vmulsd, Vmulss, Vorpd, Vorps, Vpaddd,
    Vpaddq, Vpand, Vpandd, Vpandn, Vpandnd, Vpandnq, Vpandq, Vpmaxsd, Vpmaxsq, Vpminsd, Vpminsq,
    Vpmulld, Vpmullq, Vpmuludq, Vpor, Vpord, Vporq, Vpslld, Vpsllq, Vpsllvd, Vpsllvq, Vpsrad,
    Vpsraq, Vpsravd, Vpsravq, Vpsrld, Vpsrlq, Vpsrlvd, Vpsrlvq, Vpsubd, Vpsubq, Vpxor, Vpxord,
    Vpxorq, Vrndscalepd, Vrndscaleps, Vrndscalesd, Vrndscaless, Vroundpd, Vroundps, Vroundsd,
    Vroundss, Vscalefpd, Vscalefps, Vscalefsd, Vscalefss, Vsqrtpd, Vsqrtps, Vsqrtsd, Vsqrtss,
    Vsubpd, Vsubps, Vsubsd, Vsubss, Vxorpd, Vxorps,
};
use regalloc2::VReg;
use smallvec::SmallVec;
use tensure_lower::kernel::{BinaryOp, Compare, Expr, Lane, UnaryOp};

use super::operand::Source;
use super::{Selector, Shape};
use crate::x86::machine::{Arg, MASK, Op, VECTOR};

/// The 132, 213 and 231 forms of `±(a * b) ± c`, for each of `ps`, `pd`, `ss` and `sd`.
fn fused_forms(negate_product: bool, negate_addend: bool) -> [[Mnemonic; 3]; 4] {
    match (negate_product, negate_addend) {
        (false, false) => [
            [Vfmadd132ps, Vfmadd213ps, Vfmadd231ps],
            [Vfmadd132pd, Vfmadd213pd, Vfmadd231pd],
            [Vfmadd132ss, Vfmadd213ss, Vfmadd231ss],
            [Vfmadd132sd, Vfmadd213sd, Vfmadd231sd],
        ],
        (false, true) => [
            [Vfmsub132ps, Vfmsub213ps, Vfmsub231ps],
            [Vfmsub132pd, Vfmsub213pd, Vfmsub231pd],
            [Vfmsub132ss, Vfmsub213ss, Vfmsub231ss],
            [Vfmsub132sd, Vfmsub213sd, Vfmsub231sd],
        ],
        (true, false) => [
            [Vfnmadd132ps, Vfnmadd213ps, Vfnmadd231ps],
            [Vfnmadd132pd, Vfnmadd213pd, Vfnmadd231pd],
            [Vfnmadd132ss, Vfnmadd213ss, Vfnmadd231ss],
            [Vfnmadd132sd, Vfnmadd213sd, Vfnmadd231sd],
        ],
        (true, true) => [
            [Vfnmsub132ps, Vfnmsub213ps, Vfnmsub231ps],
            [Vfnmsub132pd, Vfnmsub213pd, Vfnmsub231pd],
            [Vfnmsub132ss, Vfnmsub213ss, Vfnmsub231ss],
            [Vfnmsub132sd, Vfnmsub213sd, Vfnmsub231sd],
        ],
    }
}

impl Selector<'_> {
    pub(super) fn unary(&mut self, op: UnaryOp, shape: Shape, x: Source) -> VReg {
        let round = match self.avx512 {
            true => [Vrndscaleps, Vrndscalepd, Vrndscaless, Vrndscalesd],
            false => [Vroundps, Vroundpd, Vroundss, Vroundsd],
        };
        // Bit 3 of a rounding mode silences the inexact exception.
        let (forms, mode) = match op {
            UnaryOp::Sqrt => ([Vsqrtps, Vsqrtpd, Vsqrtss, Vsqrtsd], None),
            UnaryOp::Round => (round, Some(0b1000)),
            UnaryOp::Floor => (round, Some(0b1001)),
            UnaryOp::Ceil => (round, Some(0b1010)),
            UnaryOp::Trunc => (round, Some(0b1011)),
            UnaryOp::Exponent => ([Vgetexpps, Vgetexppd, Vgetexpss, Vgetexpsd], None),
            UnaryOp::Mantissa => ([Vgetmantps, Vgetmantpd, Vgetmantss, Vgetmantsd], Some(0b1011)),
        };
        let mut args = SmallVec::<[Arg; 3]>::new();
        if shape.is_scalar() {
            // The spare lanes come from the operand too, lest the result wait for a stale register.
            args.extend([self.in_register(x, shape); 2]);
        } else {
            args.push(self.anywhere(x, shape, shape.size()));
        }
        args.extend(mode.map(Arg::byte));
        self.vector(shape.size(), shape.float_form(forms), &args)
    }

    pub(super) fn fused(
        &mut self,
        shape: Shape,
        operands: [Source; 3],
        signs: (bool, bool),
    ) -> VReg {
        let read = Self::reach(shape, shape.is_scalar());
        let stored = operands.iter().rposition(|&operand| self.is_stored(operand, read));
        let [a, b, c] = [0, 1, 2].map(|position| match Some(position) == stored {
            true => self.anywhere(operands[position], shape, read),
            false => self.in_register(operands[position], shape),
        });
        let (forms, result) = (shape.float_form(fused_forms(signs.0, signs.1)), self.fresh(VECTOR));
        self.push(Op::Fused { forms, read }, [Arg::Def(result, shape.size()), a, b, c]);
        result
    }

    /// The sum keeps its register, or a tile that fills the registers would spill.
    pub(super) fn dot_halves(&mut self, shape: Shape, [a, b, sum]: [Source; 3]) -> VReg {
        if self.vnni {
            return self.dot(Mnemonic::Vpdpwssd, shape, [a, b, sum]);
        }
        let size = shape.size();
        let factors = [self.in_register(a, shape), self.anywhere_whole(b, shape, size)];
        let products = Arg::Use(self.vector(size, Mnemonic::Vpmaddwd, &factors), size);
        let (old, new) = (self.register(sum, shape), self.fresh(VECTOR));
        self.push(Op::Plain(Vpaddd), [Arg::Update { old, new, size }, Arg::Ditto, products]);
        new
    }

    /// Always on whole `zmm` registers, since the shorter encodings belong to another extension.
    pub(super) fn dot(&mut self, mnemonic: Mnemonic, shape: Shape, operands: [Source; 3]) -> VReg {
        let [a, b, old] = operands.map(|operand| self.register(operand, shape));
        let (new, size) = (self.fresh(VECTOR), 64);
        let args = [Arg::Update { old, new, size }, Arg::Use(a, size), Arg::Use(b, size)];
        self.push(Op::Plain(mnemonic), args);
        new
    }

    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        shape: Shape,
        a: impl Into<Source>,
        b: impl Into<Source>,
    ) -> VReg {
        use BinaryOp::{
            Add, And, AndNot, Div, Max, Min, Mul, Or, Scale, Shl, ShrArithmetic, ShrLogical, Sub,
            Xor,
        };
        let (mut a, mut b, float) = (a.into(), b.into(), shape.lane.is_float());
        let bitwise = matches!(op, And | Or | Xor | AndNot);
        let read = Self::reach(shape, shape.is_scalar() && !bitwise);
        let commutes =
            matches!(op, Add | Mul | And | Or | Xor) || (matches!(op, Min | Max) && !float);
        // x86 complements the first operand of "and not".
        if op == AndNot || (commutes && self.better_swapped(a, b, read)) {
            (a, b) = (b, a);
        }
        let in_mask_register = shape.lane.is_mask() && self.avx512;
        let logic = |[mask, ps, pd, avx2, d, q]: [Mnemonic; 6]| match shape.lane {
            _ if in_mask_register => mask,
            Lane::F32 | Lane::F64 => shape.pick(ps, pd),
            _ if self.avx512 => shape.pick(d, q),
            _ => avx2,
        };
        let lacking = shape.lane == Lane::I64 && !self.avx512;
        let mnemonic = match op {
            And => logic([Kandw, Vandps, Vandpd, Vpand, Vpandd, Vpandq]),
            Or => logic([Korw, Vorps, Vorpd, Vpor, Vpord, Vporq]),
            Xor => logic([Kxorw, Vxorps, Vxorpd, Vpxor, Vpxord, Vpxorq]),
            AndNot => logic([Kandnw, Vandnps, Vandnpd, Vpandn, Vpandnd, Vpandnq]),
            Add if float => shape.float_form([Vaddps, Vaddpd, Vaddss, Vaddsd]),
            Sub if float => shape.float_form([Vsubps, Vsubpd, Vsubss, Vsubsd]),
            Mul if float => shape.float_form([Vmulps, Vmulpd, Vmulss, Vmulsd]),
            Min if float => shape.float_form([Vminps, Vminpd, Vminss, Vminsd]),
            Max if float => shape.float_form([Vmaxps, Vmaxpd, Vmaxss, Vmaxsd]),
            Div => shape.float_form([Vdivps, Vdivpd, Vdivss, Vdivsd]),
            Scale => shape.float_form([Vscalefps, Vscalefpd, Vscalefss, Vscalefsd]),
            Add => shape.pick(Vpaddd, Vpaddq),
            Sub => shape.pick(Vpsubd, Vpsubq),
            Mul => return self.multiply(shape, a, b),
            Min if lacking => return self.keep_first_if(Compare::Lt, shape, a, b),
            Max if lacking => return self.keep_first_if(Compare::Gt, shape, a, b),
            Min => shape.pick(Vpminsd, Vpminsq),
            Max => shape.pick(Vpmaxsd, Vpmaxsq),
            Shl => return self.shift_lanes([Vpslld, Vpsllq, Vpsllvd, Vpsllvq], shape, a, b),
            ShrLogical => return self.shift_lanes([Vpsrld, Vpsrlq, Vpsrlvd, Vpsrlvq], shape, a, b),
            ShrArithmetic if lacking => return self.shift_in_sign(shape, a, b),
            ShrArithmetic => {
                return self.shift_lanes([Vpsrad, Vpsraq, Vpsravd, Vpsravq], shape, a, b);
            }
        };
        if in_mask_register {
            let args = [a, b].map(|mask| Arg::Use(self.register(mask, shape), 8));
            return self.define(MASK, 8, mnemonic, &args);
        }
        let args = self.pair(shape, read, a, b);
        self.vector(shape.size(), mnemonic, &args)
    }

    /// `forms` has the two widths by an immediate, then the two by a vector.
    fn shift_lanes(
        &mut self,
        forms: [Mnemonic; 4],
        shape: Shape,
        x: Source,
        count: Source,
    ) -> VReg {
        match self.known(count) {
            Some(count) => {
                let args = [self.in_register(x, shape), Arg::byte(count as usize)];
                self.vector(shape.size(), shape.pick(forms[0], forms[1]), &args)
            }
            None => self.packed(shape.pick(forms[2], forms[3]), shape, x, count),
        }
    }

    /// An arithmetic shift from a logical one: flipping and subtracting the sign bit, wherever it
    /// has landed, extends it.
    fn shift_in_sign(&mut self, shape: Shape, x: Source, count: Source) -> VReg {
        const SIGN: u64 = 1 << 63;
        let (count, sign): (Source, Source) = match self.known(count) {
            Some(63) => return self.compare(Compare::Lt, shape, x, 0.into()),
            Some(known) => (count, (SIGN >> (known % 64)).into()),
            None => {
                let count = self.register(count, shape);
                (count.into(), self.binary(BinaryOp::ShrLogical, shape, SIGN, count).into())
            }
        };
        let shifted = self.binary(BinaryOp::ShrLogical, shape, x, count);
        let flipped = self.binary(BinaryOp::Xor, shape, shifted, sign);
        self.binary(BinaryOp::Sub, shape, flipped, sign)
    }

    fn keep_first_if(&mut self, op: Compare, shape: Shape, a: Source, b: Source) -> VReg {
        let [a, b] = [a, b].map(|source| Source::from(self.register(source, shape)));
        let mask = self.compare(op, shape, a, b);
        self.blend(shape, mask, a, b)
    }

    /// Whether the upper half of every 64-bit lane is plainly zero.
    fn fits_32_bits(&self, source: Source) -> bool {
        let small = |bits: Option<u64>| bits.is_some_and(|bits| bits >> 32 == 0);
        let expr = if let Source::Var(var) = source { self.usage.expr(var) } else { None };
        match expr {
            Some(&Expr::Binary(BinaryOp::And, a, b)) => {
                small(self.constant(a)) || small(self.constant(b))
            }
            Some(&Expr::Binary(BinaryOp::ShrLogical, _, count)) => self.constant(count) >= Some(32),
            _ => small(self.known(source)),
        }
    }

    fn multiply(&mut self, shape: Shape, a: Source, b: Source) -> VReg {
        if let Some(factor) = self.known(b).filter(|factor| factor.is_power_of_two()) {
            return self.binary(BinaryOp::Shl, shape, a, u64::from(factor.ilog2()));
        }
        let narrow = [a, b].map(|factor| self.fits_32_bits(factor));
        if shape.lane == Lane::I32 || (self.avx512 && narrow != [true; 2]) {
            return self.packed(shape.pick(Vpmulld, Vpmullq), shape, a, b);
        }
        // Long multiplication by halves; `vpmuludq` reads only the lower half of each lane.
        let [a, b] = [a, b].map(|factor| match self.known(factor) {
            Some(_) => factor,
            None => self.register(factor, shape).into(),
        });
        let mut crossed = None;
        for (x, y, narrow) in [(a, b, narrow[0]), (b, a, narrow[1])] {
            let upper: Source = match self.known(x) {
                _ if narrow => continue,
                Some(bits) => (bits >> 32).into(),
                None => self.binary(BinaryOp::ShrLogical, shape, x, 32).into(),
            };
            let (x, y) = if self.known(upper).is_some() { (y, upper) } else { (upper, y) };
            let product = self.packed(Vpmuludq, shape, x, y);
            crossed = Some(crossed.map_or(product, |sum| self.packed(Vpaddq, shape, sum, product)));
        }
        let lower = self.packed(Vpmuludq, shape, a, b);
        crossed.map_or(lower, |crossed| {
            let upper = self.binary(BinaryOp::Shl, shape, crossed, 32);
            self.packed(Vpaddq, shape, lower, upper)
        })
    }
}
