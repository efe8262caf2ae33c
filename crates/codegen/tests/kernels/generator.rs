//! Random kernels whose every written byte is specified.
//!
//! The arena starts with a region of awkward values for each kind of lane, which kernels also
//! overwrite. Results go to slots after those regions.

use std::collections::HashSet;

use fastrand::Rng;
use tensure_codegen::Isa;
use tensure_lower::kernel::BinaryOp::{
    self, Add, And, AndNot, Div, Max, Min, Mul, Or, Shl, ShrArithmetic, ShrLogical, Sub, Xor,
};
use tensure_lower::kernel::{
    Address, Builder, Cache, Compare, Expr, Function, IndexOp, Lane, LaneFunction, Span, Stmt,
    Structure, Ty, UnaryOp, Var,
};

use crate::evaluator::{cut, rounded};
use crate::harness::{Arena, DATA_LANES, lane_counts, store};

const REGION: usize = 512;
const SLOT: usize = 64;
const FIRST_SLOT: usize = DATA_LANES.len() * REGION;

/// A value of this kind that is often at the edge of some instruction's behaviour.
pub fn awkward(rng: &mut Rng, lane: Lane) -> u64 {
    const SPECIAL: [f64; 12] = {
        let (infinity, nan) = (f64::INFINITY, f64::NAN);
        [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.5, 1e-42, 1e-310, infinity, -infinity, nan]
    };
    let power = 1u64 << rng.usize(..8 * lane.bytes());
    let bits = match rng.u8(..6) {
        _ if lane.is_mask() => u64::from(rng.bool()).wrapping_neg(),
        0 if lane.is_float() => rounded(lane, SPECIAL[rng.usize(..SPECIAL.len())]),
        1 if lane.is_float() => rounded(lane, (rng.f64() - 0.5) * power as f64),
        _ if lane.is_float() => rounded(lane, rng.f64() * 8.0 - 3.0),
        0 | 1 => rng.i64(-2..10) as u64,
        2 => power.wrapping_add_signed(rng.i64(-1..=1)),
        3 => (rng.i64(..) >> rng.u32(..64)) as u64,
        _ => rng.u64(..),
    };
    cut(lane, bits)
}

/// Overwrites every register that a C function may.
fn clobber_registers() {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512f")]
        fn clobber_avx512() {
            // SAFETY: it writes only registers that are declared clobbered.
            unsafe {
                std::arch::asm!(
                    ".irp n, 16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
                    r"vpternlogd zmm\n, zmm\n, zmm\n, 0x55",
                    ".endr",
                    ".irp n, 1,2,3,4,5,6,7",
                    r"knotw k\n, k\n",
                    ".endr",
                    clobber_abi("C"),
                );
            }
        }
        if is_x86_feature_detected!("avx512f") {
            // SAFETY: the processor has the feature.
            unsafe { clobber_avx512() };
        }
        // SAFETY: kernels run only where there is AVX, and the registers are declared clobbered.
        unsafe {
            std::arch::asm!(
                "vzeroall",
                ".irp r, rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11",
                r"not \r",
                ".endr",
                clobber_abi("C"),
            );
        }
    }
}

extern "C" fn lane_function(a: f64, b: f64) -> f64 {
    clobber_registers();
    a - 3.0 * b
}

extern "C" fn mix_two(a: u64, b: u64) -> u64 {
    clobber_registers();
    a.rotate_left(7) ^ b
}

extern "C" fn mix_six(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64) -> u64 {
    // The compiler places this by trusting that the stack was aligned at the call.
    let aligned = 0u128;
    let misalignment = std::hint::black_box(&raw const aligned) as u64 % 16;
    [a, b, c, d, e, f].into_iter().fold(misalignment, |mixed, x| mix_two(mixed, x))
}

/// Makes a vector of the given lanes, if the kind of expression can.
pub type Recipe = fn(&mut Generator, Lane, usize) -> Option<Var>;

pub const RECIPES: [(&str, Recipe); 16] = [
    ("unary", Generator::unary),
    ("binary", Generator::binary),
    ("fma", Generator::fma),
    ("compare", Generator::compare),
    ("select", Generator::select),
    ("convert", Generator::convert),
    ("bitcast", Generator::bitcast),
    ("f16", Generator::f16),
    ("split", Generator::split),
    ("patch", Generator::patch),
    ("splat", Generator::splat),
    ("assemble", Generator::assemble),
    ("shuffle", Generator::shuffle),
    ("halves", Generator::halves),
    ("partial load", Generator::partial_load),
    ("masked load", Generator::masked_load),
];

pub struct Generator {
    rng: Rng,
    isa: Isa,
    b: Builder,
    arena: u64,
    /// The variables in scope that later expressions may use.
    live: Vec<Var>,
    /// The floats whose NaNs have specified bits.
    exact: HashSet<Var>,
    slots: usize,
}

impl Generator {
    /// Also fills the arena's regions.
    pub fn new(isa: Isa, seed: u64, arena: &mut Arena) -> Self {
        let mut rng = Rng::with_seed(seed);
        for (region, lane) in DATA_LANES.into_iter().enumerate() {
            let values = (0..REGION / lane.bytes()).map(|_| awkward(&mut rng, lane));
            arena.fill(region * REGION, lane, values);
        }
        let b = Builder::new(isa.target(), 6);
        let live = (1..6).map(|position| b.param(position)).collect();
        Self { rng, isa, b, arena: arena.address(), live, exact: HashSet::new(), slots: 0 }
    }

    pub fn finish(self) -> Function {
        self.b.finish()
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn one_in(&mut self, n: u8) -> bool {
        self.rng.u8(..n) == 0
    }

    fn fits(&self, lane: Lane, lanes: usize) -> bool {
        lane.bytes() * lanes <= self.isa.target().vector_bytes
    }

    fn some_lanes(&mut self, lane: Lane) -> usize {
        self.pick(&lane_counts(self.isa, lane).collect::<Vec<_>>())
    }

    fn reuse(&mut self, ty: Ty) -> Option<Var> {
        let fitting: Vec<_> = self.live.iter().copied().filter(|&x| self.b.ty(x) == ty).collect();
        self.rng.choice(fitting)
    }

    /// An address in the region of `lane`, in one of the forms that the back end folds.
    fn address(&mut self, lane: Lane) -> Address {
        let region = DATA_LANES.iter().position(|&kind| kind == lane).expect("not a mask");
        let offset = (region * REGION + lane.bytes() * self.rng.usize(..16)) as i32;
        let base = if self.one_in(6) { self.b.integer(self.arena as i64) } else { self.b.param(0) };
        if !self.one_in(4) {
            return Address::new(base, offset);
        }
        let index = self.index();
        let index = self.b.index_by(IndexOp::Min, index, 8);
        let index = self.b.index_by(IndexOp::Max, index, 0);
        let (scale, factor) = self.pick(&[(8, 1), (1, 8), (2, 4), (4, 2), (4, 4), (1, 24)]);
        let index = self.b.index_by(IndexOp::Mul, index, factor);
        match self.rng.u8(..3) {
            0 if scale == 1 => Address::new(self.b.index(IndexOp::Add, base, index), offset),
            1 => {
                let base = self.b.index_by(IndexOp::Add, base, 4096);
                Address { base, index: Some((index, scale)), offset: offset - 4096 }
            }
            _ => Address { base, index: Some((index, scale)), offset },
        }
    }

    fn span(&mut self, lane: Lane, count: usize) -> Span {
        let bytes = if lane == Lane::I32 { self.pick(&[1, 2, 4, 4, 4]) } else { lane.bytes() };
        Span { address: self.address(lane), bytes, count }
    }

    fn load(&mut self, lane: Lane, lanes: usize, count: usize) -> Var {
        let span = self.span(lane, count);
        let loaded = self.b.define_here(Expr::Load(span), Ty::Vector(lane, lanes));
        self.exact.insert(loaded);
        loaded
    }

    fn constant(&mut self, lane: Lane, lanes: usize) -> Var {
        let bits = if self.one_in(5) { 0 } else { awkward(&mut self.rng, lane) };
        let constant = self.b.define(Expr::Constant(bits), Ty::Vector(lane, lanes));
        self.exact.insert(constant);
        constant
    }

    /// An index: one in scope, or a short expression.
    pub fn index(&mut self) -> Var {
        let lane = self.pick(&[Lane::I32, Lane::I64]);
        let expr = match self.rng.u8(..12) {
            0 | 1 => Expr::Constant(awkward(&mut self.rng, Lane::I64)),
            2 => {
                let address = self.address(Lane::I64);
                return self.b.define_here(Expr::LoadIndex(address), Ty::Index);
            }
            3 | 4 => Expr::ToIndex(self.operand(lane, 1)),
            5 => {
                let lanes = self.some_lanes(lane);
                Expr::Any(self.operand(lane.mask(), lanes))
            }
            9 => {
                let greatest = self.pick(&[0, 9, 1000, i32::MAX.into(), 1 << 40]);
                Expr::Index(IndexOp::Clamp, self.index(), self.b.integer(greatest))
            }
            6..=8 => {
                use IndexOp::{Add, Div, Max, Min, Mul, Sub};
                let op = self.pick(&[Add, Sub, Mul, Div, Min, Max]);
                let (a, b) = (self.index(), self.index());
                Expr::Index(op, a, if op == Div { self.b.index_by(Max, b, 1) } else { b })
            }
            _ => return self.reuse(Ty::Index).expect("the parameters are in scope"),
        };
        self.b.define(expr, Ty::Index)
    }

    /// A vector: one in scope, or one of the forms that an instruction can fold.
    fn operand(&mut self, lane: Lane, lanes: usize) -> Var {
        let ty = Ty::Vector(lane, lanes);
        if let Some(var) = self.reuse(ty).filter(|_| self.rng.bool()) {
            return var;
        }
        match self.rng.u8(..10) {
            0 | 1 => self.constant(lane, lanes),
            _ if lane.is_mask() => self.compare(lane, lanes).expect("it is a mask"),
            2 | 3 if lanes > 1 => {
                let element = self.load(lane, 1, 1);
                self.b.splat(element, lanes)
            }
            2 | 3 => {
                let lanes = self.some_lanes(lane);
                let whole = self.operand(lane, lanes);
                self.b.extract(whole, self.rng.usize(..lanes))
            }
            4 if !lane.is_float() => self.b.define(Expr::LaneNumbers, ty),
            5 if !lane.is_float() && lanes == 1 => {
                let index = self.index();
                self.b.define(Expr::FromIndex(index), ty)
            }
            7 if lane == Lane::I32 => {
                self.f16(lane, lanes).unwrap_or_else(|| self.load(lane, lanes, lanes))
            }
            6 => self.bitcast(lane, lanes).expect("it is not a mask"),
            _ => self.load(lane, lanes, lanes),
        }
    }

    fn operands<const N: usize>(&mut self, lane: Lane, lanes: usize) -> [Var; N] {
        std::array::from_fn(|_| self.operand(lane, lanes))
    }

    /// Replaces NaNs, whose payloads are unspecified, before their bits are looked at.
    fn settled(&mut self, x: Var) -> Var {
        let lane = self.b.lane(x);
        if !lane.is_float() || self.exact.contains(&x) {
            return x;
        }
        let (is_nan, stand_in) = (self.b.compare(Compare::Ne, x, x), self.b.float(lane, 1234.5));
        let settled = self.b.select(is_nan, stand_in, x);
        self.exact.insert(settled);
        settled
    }

    /// Replaces the lanes from `count` on.
    fn leading(&mut self, x: Var, count: usize) -> Var {
        let (lane, lanes) = (self.b.lane(x), self.b.lanes(x));
        let numbers = self.b.define(Expr::LaneNumbers, Ty::Vector(lane.integer(), lanes));
        let count = self.b.bits(lane.integer(), count as u64);
        let (kept, other) =
            (self.b.compare(Compare::Lt, numbers, count), self.operand(lane, lanes));
        self.b.select(kept, x, other)
    }

    fn unary(&mut self, lane: Lane, lanes: usize) -> Option<Var> {
        use UnaryOp::{Ceil, Floor, Round, Sqrt, Trunc};
        lane.is_float().then(|| {
            let (op, x) =
                (self.pick(&[Sqrt, Floor, Ceil, Trunc, Round]), self.operand(lane, lanes));
            self.b.unary(op, x)
        })
    }

    fn binary(&mut self, lane: Lane, lanes: usize) -> Option<Var> {
        const BITWISE: [BinaryOp; 4] = [And, Or, Xor, AndNot];
        let [mut a, mut b] = self.operands(lane, lanes);
        let op = if lane.is_mask() || self.one_in(4) {
            (a, b) = (self.settled(a), self.settled(b));
            self.pick(&BITWISE)
        } else if lane.is_float() {
            self.pick(&[Add, Sub, Mul, Div, Min, Max])
        } else {
            self.pick(&[Add, Sub, Mul, Mul, Min, Max, Shl, ShrLogical, ShrArithmetic])
        };
        if matches!(op, Shl | ShrLogical | ShrArithmetic) {
            let largest = 8 * lane.bytes() as u64 - 1;
            b = match self.b.as_constant(b) {
                Some(count) => self.b.bits(lane, count & largest),
                None => {
                    let largest = self.b.bits(lane, largest);
                    self.b.binary(And, b, largest)
                }
            };
        }
        Some(self.b.binary(op, a, b))
    }

    fn fma(&mut self, lane: Lane, lanes: usize) -> Option<Var> {
        if lane == Lane::I32 {
            let [a, b, sum] = self.operands(lane, lanes);
            if self.b.target().dots_bytes && self.rng.bool() {
                return Some(self.b.dot_bytes(a, b, sum));
            }
            return Some(self.b.dot_halves(a, b, sum));
        }
        lane.is_float().then(|| {
            let operands = self.operands(lane, lanes);
            self.b.signed_fma(operands, self.rng.bool(), self.rng.bool())
        })
    }

    fn compare(&mut self, lane: Lane, lanes: usize) -> Option<Var> {
        lane.is_mask().then(|| {
            let kind = self.pick(&[lane.integer(), float_like(lane)]);
            let (op, [a, b]) = (self.pick(Compare::ALL), self.operands(kind, lanes));
            self.b.compare(op, a, b)
        })
    }

    fn select(&mut self, lane: Lane, lanes: usize) -> Option<Var> {
        (!lane.is_mask()).then(|| {
            let (mask, [a, b]) = (self.operand(lane.mask(), lanes), self.operands(lane, lanes));
            self.b.define(Expr::Select(mask, a, b), Ty::Vector(lane, lanes))
        })
    }

    fn convert(&mut self, lane: Lane, lanes: usize) -> Option<Var> {
        let kinds: &[Lane] = if lane.is_mask() { &[Lane::M32, Lane::M64] } else { &DATA_LANES };
        let sources = kinds.iter().copied().filter(|&from| from != lane && self.fits(from, lanes));
        let from = self.rng.choice(sources.collect::<Vec<_>>())?;
        let x = self.operand(from, lanes);
        let converted = self.b.define(Expr::Convert(x), Ty::Vector(lane, lanes));
        if !from.is_float() || lane.is_float() {
            return Some(converted);
        }
        let limit = f64::from(8 * lane.bytes() as u32 - 1).exp2();
        let bounds = [(Compare::Ge, -limit), (Compare::Lt, limit)].map(|(op, bound)| {
            let bound = self.b.float(from, bound);
            self.b.compare(op, x, bound)
        });
        let (in_range, zero) = (self.b.binary(And, bounds[0], bounds[1]), self.b.bits(lane, 0));
        Some(self.b.select(in_range, converted, zero))
    }

    fn bitcast(&mut self, lane: Lane, lanes: usize) -> Option<Var> {
        (!lane.is_mask()).then(|| {
            let x = self
                .operand(if lane.is_float() { lane.integer() } else { float_like(lane) }, lanes);
            let x = self.settled(x);
            self.b.bitcast(x, lane)
        })
    }

    fn f16(&mut self, lane: Lane, lanes: usize) -> Option<Var> {
        let expr = match lane {
            _ if !self.isa.target().converts_f16 => return None,
            Lane::F32 if self.one_in(3) => Expr::FromF16(self.f16(Lane::I32, lanes)?),
            Lane::F32 => Expr::FromF16(self.operand(Lane::I32, lanes)),
            Lane::I32 => {
                let x = self.operand(Lane::F32, lanes);
                Expr::ToF16(self.settled(x))
            }
            _ => return None,
        };
        Some(self.b.define(expr, Ty::Vector(lane, lanes)))
    }

    fn split(&mut self, lane: Lane, lanes: usize) -> Option<Var> {
        (lane.is_float() && self.isa.target().splits_floats).then(|| {
            let [x, exponent] = self.operands(lane, lanes);
            match self.rng.u8(..3) {
                0 => self.b.unary(UnaryOp::Exponent, x),
                1 => {
                    // Bochs 2.7 doubles the mantissa of a subnormal `f64`, so those are scaled up.
                    let factor = self.b.float(lane, if lane == Lane::F64 { 1e30 } else { 1.0 });
                    let x = self.b.binary(Mul, x, factor);
                    self.b.unary(UnaryOp::Mantissa, x)
                }
                _ => {
                    let x = self.settled(x);
                    self.b.binary(BinaryOp::Scale, x, exponent)
                }
            }
        })
    }

    fn patch(&mut self, lane: Lane, lanes: usize) -> Option<Var> {
        lane.is_float().then(|| {
            let (mask, [value, a, b]) =
                (self.operand(lane.mask(), lanes), self.operands(lane, lanes));
            self.b.patch(value, mask, LaneFunction(lane_function), [a, b])
        })
    }

    fn splat(&mut self, lane: Lane, lanes: usize) -> Option<Var> {
        let x = self.operand(lane, 1);
        Some(self.b.splat(x, lanes))
    }

    fn assemble(&mut self, lane: Lane, lanes: usize) -> Option<Var> {
        (!lane.is_mask()).then(|| {
            let count = self.rng.usize(1..=2 * lanes).min(lanes);
            let parts = (0..count).map(|_| self.operand(lane, 1)).collect();
            let assembled = self.b.define(Expr::Assemble(parts), Ty::Vector(lane, lanes));
            self.leading(assembled, count)
        })
    }

    fn shuffle(&mut self, lane: Lane, lanes: usize) -> Option<Var> {
        (!lane.is_mask()).then(|| {
            let x = self.operand(lane, lanes);
            let random: Vec<_> = (0..lanes).map(|_| self.rng.usize(..lanes)).collect();
            let group = 1 << self.rng.u32(..=lanes.ilog2());
            match self.rng.u8(..8) {
                5.. if lanes > 1 => {
                    let (y, form) = (self.operand(lane, lanes), self.rng.u8(..4));
                    let sides: Vec<_> = (0..lanes).map(|_| self.rng.usize(..2) * lanes).collect();
                    self.b.pick(x, y, |i| match form {
                        0 => sides[i] + i,
                        1 => 2 * i + random[0] % 2,
                        2 => i % 2 * lanes + (i + sides[0]) / 2,
                        _ => sides[i] + random[i],
                    })
                }
                4 if lanes * lane.bytes() >= 16 => {
                    let zipped = Expr::Interleave(x, self.operand(lane, lanes), self.rng.bool());
                    self.b.define(zipped, Ty::Vector(lane, lanes))
                }
                0 => self.b.shuffle(x, |i| i ^ random[0]),
                1 => self.b.shuffle(x, |i| i / group * group + random[i] % group),
                2 => self.b.shuffle(x, |i| random[i / group] / group * group + i % group),
                _ => self.b.shuffle(x, |i| random[i]),
            }
        })
    }

    fn halves(&mut self, lane: Lane, lanes: usize) -> Option<Var> {
        let expr = if lane.is_mask() {
            return None;
        } else if lanes == 1 || (self.fits(lane, 2 * lanes) && self.rng.bool()) {
            Expr::Half(self.operand(lane, 2 * lanes), self.rng.bool())
        } else {
            Expr::Join(self.operand(lane, lanes / 2), self.operand(lane, lanes / 2))
        };
        Some(self.b.define(expr, Ty::Vector(lane, lanes)))
    }

    fn partial_load(&mut self, lane: Lane, lanes: usize) -> Option<Var> {
        (!lane.is_mask()).then(|| {
            let count = self.rng.usize(1..=lanes);
            let loaded = self.load(lane, lanes, count);
            self.leading(loaded, count)
        })
    }

    fn masked_load(&mut self, lane: Lane, lanes: usize) -> Option<Var> {
        (!lane.is_mask()).then(|| {
            let (mask, address) = (self.operand(lane.mask(), lanes), self.address(lane));
            let loaded =
                self.b.define_here(Expr::LoadMasked(address, mask), Ty::Vector(lane, lanes));
            let other = self.operand(lane, lanes);
            self.b.select(mask, loaded, other)
        })
    }

    /// Stores the variable in a slot of its own, and lets later expressions use it.
    pub fn observe(&mut self, var: Var) {
        let data = match self.b.ty(var) {
            Ty::Index => self.b.define(Expr::FromIndex(var), Ty::Vector(Lane::I64, 1)),
            Ty::Vector(lane, lanes) if lane.is_mask() => {
                let [set, clear] = [5, 9].map(|bits| self.b.bits(lane.integer(), bits));
                let chosen = self.b.select(var, set, clear);
                self.b.splat(chosen, lanes)
            }
            Ty::Vector(..) => self.settled(var),
        };
        store(
            &mut self.b,
            FIRST_SLOT + self.slots % ((Arena::GRAIN - FIRST_SLOT) / SLOT) * SLOT,
            data,
        );
        self.slots += 1;
        self.live.push(var);
    }

    /// A new value of the type.
    fn computed(&mut self, ty: Ty) -> Var {
        let Ty::Vector(lane, lanes) = ty else { return self.index() };
        loop {
            let (_, recipe) = self.pick(&RECIPES);
            if let Some(var) = recipe(self, lane, lanes) {
                return var;
            }
        }
    }

    /// Overwrites part of a region, which loads before it must not see.
    fn overwrite(&mut self, lane: Lane, lanes: usize) {
        let early = self.load(lane, lanes, lanes);
        let x = self.operand(lane, lanes);
        let mut x = self.settled(x);
        if self.one_in(3) {
            x = self.b.extract(x, self.rng.usize(..lanes));
        }
        let count = self.rng.usize(1..=self.b.lanes(x));
        let span = self.span(lane, count);
        self.b.store(span, x);
        self.observe(early);
    }

    fn call(&mut self) -> Var {
        let (target, count) = self.pick(&[(mix_two as *const u8, 2), (mix_six as *const u8, 6)]);
        let (target, args) =
            (self.b.integer(target as i64), (0..count).map(|_| self.index()).collect());
        self.b.call(target, args)
    }

    /// About `size` statements over values of these types, with control nested `depth` deep.
    /// Most values are stored only at the end, so they compete for registers until then.
    pub fn statements(&mut self, types: &[Ty], size: usize, depth: usize) {
        let mut pending = vec![];
        for _ in 0..size {
            let ty = self.pick(types);
            let results = match (self.rng.u8(..40), ty) {
                (0..=3, _) if depth > 0 => self.control(types, size / 3, depth - 1),
                (4, _) => vec![self.call()],
                (5, _) => {
                    let anywhere = Address::new(self.index(), 64);
                    let cache = self.pick(&[Cache::First, Cache::Second]);
                    self.b.push(Stmt::Prefetch(anywhere, cache));
                    vec![]
                }
                (6, _) => {
                    let code = if self.one_in(8) { self.index() } else { self.b.param(5) };
                    self.b.push(Stmt::ReturnUnlessZero(code));
                    vec![]
                }
                (7..=10, Ty::Vector(lane, lanes)) if !lane.is_mask() => {
                    self.overwrite(lane, lanes);
                    vec![]
                }
                _ => vec![self.computed(ty)],
            };
            self.live.extend(&results);
            pending.extend(results.into_iter().filter(|_| self.rng.u8(..5) > 0));
        }
        self.rng.shuffle(&mut pending);
        pending.into_iter().for_each(|var| self.observe(var));
    }

    /// Runs `build` on the builder that a loop or branch lends, and forgets what it defined.
    fn within<T>(&mut self, lent: &mut Builder, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.live.len();
        std::mem::swap(&mut self.b, lent);
        let outcome = build(self);
        std::mem::swap(&mut self.b, lent);
        self.live.truncate(outer);
        outcome
    }

    fn control(&mut self, types: &[Ty], size: usize, depth: usize) -> Vec<Var> {
        let count = self.pick(&[0, 1, 2, 3, 5, 20]);
        let passed: Vec<_> = (0..count).map(|_| self.pick(types)).collect();
        let values = |this: &mut Self| -> Vec<Var> {
            let value = |&ty| {
                this.reuse(ty).filter(|_| this.rng.bool()).unwrap_or_else(|| this.computed(ty))
            };
            passed.iter().map(value).collect()
        };
        let block = |this: &mut Self, given: &[Var]| {
            this.live.extend(given);
            this.statements(types, size, depth);
            values(this)
        };
        let (mut initial, condition) = (values(self), self.index());
        let mut b = std::mem::replace(&mut self.b, Builder::new(self.isa.target(), 0));
        let results = match self.rng.u8(..3) {
            0 => {
                let (trips, step) = (self.rng.i64(2..4), self.pick(&[1, -1, 32, -200, 1 << 33]));
                let start = self.pick(&[0, 5, -trips * step, 1 << 35]);
                b.repeat((start, trips, step), &initial, |b, counter, current| {
                    self.within(b, |this| block(this, &[current, &[counter]].concat()))
                })
            }
            1 => {
                initial.push(b.integer(self.rng.i64(0..4)));
                b.repeat_while(&initial, |b, is_body, current| {
                    self.within(b, |this| {
                        let left = current[count];
                        if !is_body {
                            this.live.extend(current);
                            this.statements(types, size / 3, depth);
                            return vec![left];
                        }
                        [block(this, current), vec![this.b.index_by(IndexOp::Sub, left, 1)]]
                            .concat()
                    })
                })
            }
            _ => b.choose(condition, |b, _| self.within(b, |this| block(this, &[]))),
        };
        self.b = b;
        results
    }
}

fn float_like(lane: Lane) -> Lane {
    if lane.bytes() == 4 { Lane::F32 } else { Lane::F64 }
}
