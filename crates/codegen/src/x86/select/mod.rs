//! Instruction selection: from the kernel IR to x86 instructions over virtual registers.
//!
//! A vector lives in the low bytes of a register of at least 16 bytes, and the rest is arbitrary.
//! A mask is such a vector on AVX2, and the low bits of a mask register on AVX-512.

mod arithmetic;
mod control;
mod convert;
mod index;
mod lanes;
mod mask;
mod memory;
mod operand;

use iced_x86::Mnemonic;
use regalloc2::{RegClass, VReg};
use rustc_hash::FxHashMap;
use tensure_lower::kernel::{Expr, Function, Lane, LaneFunction, Ty, Var};

use super::machine::{Arg, GENERAL, Inst, MASK, Machine, Op, VECTOR};
use crate::Isa;
use crate::usage::Usage;

/// The size of an `xmm` register. Most shuffles stay within blocks of this size.
const XMM: usize = 16;

/// The type of a vector.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Shape {
    lane: Lane,
    lanes: usize,
}

impl Shape {
    fn bytes(self) -> usize {
        self.lane.bytes() * self.lanes
    }

    /// The size of the register that holds it.
    fn size(self) -> usize {
        self.bytes().max(XMM)
    }

    fn with(self, lane: Lane) -> Self {
        Self { lane, ..self }
    }

    /// The first for lanes of four bytes, the second for lanes of eight.
    fn pick<T>(self, narrow: T, wide: T) -> T {
        if self.lane.bytes() == 4 { narrow } else { wide }
    }

    /// A lone float takes the scalar instructions, which ignore the rest of the register: a stray
    /// denormal there would stall the packed ones.
    fn is_scalar(self) -> bool {
        self.lanes == 1 && self.lane.is_float()
    }

    /// Chooses among an instruction's `ps`, `pd`, `ss` and `sd` forms.
    fn float_form<T: Copy>(self, [ps, pd, ss, sd]: [T; 4]) -> T {
        if self.is_scalar() { self.pick(ss, sd) } else { self.pick(ps, pd) }
    }
}

/// A value that selection itself introduces, and that straight-line code shares.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shared {
    Address(u64),
    /// One of the 16-byte blocks of a register.
    Block(VReg, usize),
    /// Bits in every lane of a shape, for a few neighbouring instructions.
    Repeated {
        bits: u64,
        shape: Shape,
        neighbourhood: usize,
    },
    /// A mask register with these bits, likewise.
    Mask {
        bits: u64,
        neighbourhood: usize,
    },
    /// A vector from the pool, likewise.
    Table {
        offset: i32,
        size: usize,
        neighbourhood: usize,
    },
}

struct Selector<'a> {
    function: &'a Function,
    usage: Usage<'a>,
    avx512: bool,
    vnni: bool,
    machine: Machine,
    /// The register of each variable that has been computed.
    values: Vec<Option<VReg>>,
    shared: FxHashMap<Shared, VReg>,
    /// The first instruction of the innermost loop that is open, or 0.
    loop_start: usize,
    /// How many loops have been opened.
    loops: usize,
}

pub fn select(function: &Function, isa: Isa) -> Machine {
    let vars = function.types.len();
    let (insts, args) = (Vec::with_capacity(vars), Vec::with_capacity(4 * vars));
    let mut selector = Selector {
        function,
        usage: Usage::of(function),
        avx512: isa == Isa::Avx512,
        vnni: isa.target().dots_bytes,
        machine: Machine { insts, args, vector_bytes: XMM, ..Machine::default() },
        values: vec![None; vars],
        shared: FxHashMap::default(),
        loop_start: 0,
        loops: 0,
    };
    selector.function_body();
    selector.machine
}

impl<'a> Selector<'a> {
    fn shape(&self, var: Var) -> Shape {
        match self.function.types[var.index()] {
            Ty::Vector(lane, lanes) => Shape { lane, lanes },
            Ty::Index => unreachable!("{var:?} is an index, not a vector"),
        }
    }

    fn class(&self, var: Var) -> RegClass {
        match self.function.types[var.index()] {
            Ty::Index => GENERAL,
            Ty::Vector(lane, _) if lane.is_mask() && self.avx512 => MASK,
            Ty::Vector(..) => VECTOR,
        }
    }

    fn fresh(&mut self, class: RegClass) -> VReg {
        self.machine.registers += 1;
        VReg::new(self.machine.registers - 1, class)
    }

    fn push(&mut self, op: Op, args: impl IntoIterator<Item = Arg>) {
        let machine = &mut self.machine;
        let start = machine.args.len();
        machine.args.extend(args);
        for arg in &machine.args[start..] {
            if let Arg::Def(_, size)
            | Arg::Use(_, size)
            | Arg::Either { size, .. }
            | Arg::Update { size, .. } = *arg
            {
                machine.vector_bytes = machine.vector_bytes.max(size);
            }
        }
        machine.insts.push(Inst { op, args: start..machine.args.len() });
    }

    /// An instruction that defines no register.
    fn effect(&mut self, mnemonic: Mnemonic, args: &[Arg]) {
        self.push(Op::Plain(mnemonic), args.iter().copied());
    }

    /// An instruction whose first operand is a new register.
    fn define(&mut self, class: RegClass, size: usize, mnemonic: Mnemonic, args: &[Arg]) -> VReg {
        let result = self.fresh(class);
        let args = [Arg::Def(result, size)].into_iter().chain(args.iter().copied());
        self.push(Op::Plain(mnemonic), args);
        result
    }

    fn vector(&mut self, size: usize, mnemonic: Mnemonic, args: &[Arg]) -> VReg {
        self.define(VECTOR, size, mnemonic, args)
    }

    fn general(&mut self, size: usize, mnemonic: Mnemonic, args: &[Arg]) -> VReg {
        self.define(GENERAL, size, mnemonic, args)
    }

    fn share(&mut self, key: Shared, make: impl FnOnce(&mut Self) -> VReg) -> VReg {
        self.shared.get(&key).copied().unwrap_or_else(|| {
            let value = make(self);
            self.shared.insert(key, value);
            value
        })
    }

    fn constant(&self, var: Var) -> Option<u64> {
        if let Some(&Expr::Constant(bits)) = self.usage.expr(var) { Some(bits) } else { None }
    }

    /// The expression of a variable that its user may fold rather than ask for in a register.
    fn deferred(&self, var: Var) -> Option<&'a Expr> {
        let waiting = self.usage.is_deferred(var) && self.values[var.index()].is_none();
        self.usage.expr(var).filter(|_| waiting)
    }

    /// A register that holds the variable. A constant gets a new one each time.
    fn value(&mut self, var: Var) -> VReg {
        self.values[var.index()].unwrap_or_else(|| {
            let expr = self.usage.expr(var).expect("a variable is defined before it is used");
            let value = self.expression(var, expr);
            if !is_constant(expr) {
                self.values[var.index()] = Some(value);
            }
            value
        })
    }

    fn expression(&mut self, var: Var, expr: &Expr) -> VReg {
        match *expr {
            Expr::Constant(bits) if self.class(var) == GENERAL => self.integer(bits),
            Expr::Constant(bits) => self.repeated(bits, self.shape(var)),
            Expr::LaneNumbers => {
                let shape = self.shape(var);
                let numbers = self.lane_numbers(shape);
                self.vector(shape.size(), Mnemonic::Vmovups, &[numbers])
            }
            Expr::Index(op, a, b) => self.index(op, a, b),
            Expr::LoadIndex(address) => {
                let place = self.place(address);
                self.general(8, Mnemonic::Mov, &[Arg::Memory(place, 8)])
            }
            Expr::ToIndex(x) => self.lane_as_index(x),
            Expr::FromIndex(x) => {
                let index = self.value(x);
                self.index_as_lane(index, self.shape(var))
            }
            Expr::Any(mask) => self.any(mask),
            Expr::Load(span) => self.load(span, self.shape(var)),
            Expr::LoadMasked(address, mask) => self.load_masked(address, mask),
            Expr::Splat(x) => self.splat(x, self.shape(var)),
            Expr::Extract(x, lane) => self.slice(x, lane, self.shape(var)),
            Expr::Assemble(ref parts) => self.assemble(parts, self.shape(var)),
            Expr::Shuffle(x, ref pattern) => self.shuffle(x, pattern),
            Expr::Pick(a, b, ref pattern) => self.pick(a, b, pattern),
            Expr::Half(x, upper) => {
                let shape = self.shape(var);
                self.slice(x, if upper { shape.lanes } else { 0 }, shape)
            }
            Expr::Join(lower, upper) => self.join(lower, upper),
            Expr::Interleave(a, b, upper) => self.interleave(a, b, upper),
            Expr::Unary(op, x) => self.unary(op, self.shape(var), x.into()),
            Expr::Binary(op, a, b) => self.binary(op, self.shape(var), a, b),
            Expr::Fma { a, b, c, negate_product, negate_addend } => {
                let operands = [a.into(), b.into(), c.into()];
                self.fused(self.shape(var), operands, (negate_product, negate_addend))
            }
            Expr::DotHalves(a, b, sum) => {
                self.dot_halves(self.shape(var), [a, b, sum].map(Into::into))
            }
            Expr::DotBytes(a, b, sum) => {
                self.dot(Mnemonic::Vpdpbusd, self.shape(var), [a, b, sum].map(Into::into))
            }
            Expr::Compare(op, a, b) => self.compare(op, self.shape(a), a.into(), b.into()),
            Expr::Select(mask, then, otherwise) => {
                let mask = self.value(mask);
                self.blend(self.shape(var), mask, then.into(), otherwise.into())
            }
            Expr::Convert(x) => self.convert(x.into(), self.shape(x), self.shape(var).lane),
            Expr::Bitcast(x) => self.value(x),
            Expr::FromF16(x) => self.widen_f16(x),
            Expr::ToF16(x) => {
                let (size, packed) = (self.shape(x).size(), self.narrow_to_f16(x));
                self.vector(size, Mnemonic::Vpmovzxwd, &[Arg::Use(packed, (size / 2).max(XMM))])
            }
            Expr::Patch { value, mask, function, a, b } => {
                self.patch(value, mask, function, [a, b])
            }
        }
    }

    fn patch(&mut self, value: Var, mask: Var, function: LaneFunction, args: [Var; 2]) -> VReg {
        let shape = self.shape(value);
        let size = shape.size();
        let [a, b] = args.map(|arg| match self.constant(arg) {
            Some(bits) => self.pooled_repeats(bits, shape.lane, size),
            None => Arg::Either { value: self.value(arg), size, read: size },
        });
        let (old, selected, new) = (self.value(value), self.mask_bits(mask), self.fresh(VECTOR));
        let args = [Arg::Update { old, new, size }, Arg::Use(selected, 4), a, b];
        self.push(Op::Patch(function, shape.lane.bytes()), args);
        new
    }
}

/// Whether the expression is made anew wherever it is used, and so never holds a register.
fn is_constant(expr: &Expr) -> bool {
    matches!(expr, Expr::Constant(_) | Expr::LaneNumbers)
}
