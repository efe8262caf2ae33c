//! The meaning of the kernel IR, one lane at a time.

use half::f16;
use tensure_lower::kernel::{
    Address, BinaryOp, Block, Carried, Compare, Expr, Function, IndexOp, Lane, Span, Stmt, Ty,
    UnaryOp, Var,
};

use crate::harness::Entry;

/// Stands for an unspecified lane. A test that lets it reach memory fails.
const JUNK: u64 = 0x0bad_0bad;

/// Runs the function on real memory.
///
/// # Safety
/// As for its machine code: every address that it reads, writes or calls must be valid.
pub unsafe fn evaluate(function: &Function, args: [u64; 6]) -> u64 {
    let mut evaluator = Evaluator { function, values: vec![vec![]; function.types.len()] };
    for (param, arg) in function.params.iter().zip(args) {
        evaluator.values[param.index()] = vec![arg];
    }
    evaluator.run(&function.body).err().unwrap_or(0)
}

struct Evaluator<'a> {
    function: &'a Function,
    /// The bits of each lane; an index is one lane.
    values: Vec<Vec<u64>>,
}

pub fn cut(lane: Lane, bits: u64) -> u64 {
    bits & (u64::MAX >> (64 - 8 * lane.bytes()))
}

fn signed(lane: Lane, bits: u64) -> i64 {
    if lane.bytes() == 4 { (bits as i32).into() } else { bits as i64 }
}

fn float(lane: Lane, bits: u64) -> f64 {
    if lane == Lane::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// An `f64` has enough digits that rounding one operation to it, then to `f32`, rounds correctly.
pub fn rounded(lane: Lane, value: f64) -> u64 {
    if lane == Lane::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

fn holds<T: PartialOrd>(op: Compare, a: T, b: T) -> bool {
    match op {
        Compare::Eq => a == b,
        Compare::Ne => a != b,
        Compare::Lt => a < b,
        Compare::Le => a <= b,
        Compare::Gt => a > b,
        Compare::Ge => a >= b,
    }
}

fn compare(op: Compare, lane: Lane, a: u64, b: u64) -> bool {
    if lane.is_float() {
        holds(op, float(lane, a), float(lane, b))
    } else {
        holds(op, signed(lane, a), signed(lane, b))
    }
}

fn scale(x: f64, exponent: f64) -> f64 {
    if exponent.is_finite() { libm::scalbn(x, exponent as i32) } else { x * exponent.exp2() }
}

fn binary(op: BinaryOp, lane: Lane, a: u64, b: u64) -> u64 {
    let (x, y) = (float(lane, a), float(lane, b));
    match op {
        BinaryOp::Add if lane.is_float() => rounded(lane, x + y),
        BinaryOp::Sub if lane.is_float() => rounded(lane, x - y),
        BinaryOp::Mul if lane.is_float() => rounded(lane, x * y),
        BinaryOp::Div => rounded(lane, x / y),
        BinaryOp::Scale => rounded(lane, scale(x, y.floor())),
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::Min if compare(Compare::Lt, lane, a, b) => a,
        BinaryOp::Max if compare(Compare::Gt, lane, a, b) => a,
        BinaryOp::Min | BinaryOp::Max => b,
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::AndNot => a & !b,
        BinaryOp::Shl => a << b,
        BinaryOp::ShrLogical => a >> b,
        BinaryOp::ShrArithmetic => (signed(lane, a) >> b) as u64,
    }
}

fn unary(op: UnaryOp, x: f64) -> f64 {
    match op {
        UnaryOp::Sqrt => x.sqrt(),
        UnaryOp::Floor => x.floor(),
        UnaryOp::Ceil => x.ceil(),
        UnaryOp::Trunc => x.trunc(),
        UnaryOp::Round => x.round_ties_even(),
        UnaryOp::Exponent if x == 0.0 || !x.is_finite() => x.abs().log2(),
        UnaryOp::Exponent => libm::ilogb(x).into(),
        UnaryOp::Mantissa if x < 0.0 => f64::NAN,
        UnaryOp::Mantissa if x == 0.0 || !x.is_finite() => x.signum(),
        UnaryOp::Mantissa => {
            let (fraction, _) = libm::frexp(x);
            if fraction < 0.75 { 2.0 * fraction } else { fraction }
        }
    }
}

fn index(op: IndexOp, a: u64, b: u64) -> u64 {
    match op {
        IndexOp::Add => a.wrapping_add(b),
        IndexOp::Sub => a.wrapping_sub(b),
        IndexOp::Mul => a.wrapping_mul(b),
        IndexOp::Div => a / b,
        IndexOp::Min => (a as i64).min(b as i64) as u64,
        IndexOp::Clamp => (a as i64).clamp(0, b as i64) as u64,
        IndexOp::Max => (a as i64).max(b as i64) as u64,
    }
}

fn convert(from: Lane, to: Lane, bits: u64) -> u64 {
    match (from.is_float(), to) {
        (true, Lane::F32 | Lane::F64) => rounded(to, float(from, bits)),
        (true, _) => float(from, bits) as i64 as u64,
        (false, Lane::F32) => (signed(from, bits) as f32).to_bits().into(),
        (false, Lane::F64) => (signed(from, bits) as f64).to_bits(),
        (false, _) => signed(from, bits) as u64,
    }
}

impl Evaluator<'_> {
    fn shape(&self, var: Var) -> (Lane, usize) {
        match self.function.types[var.index()] {
            Ty::Index => (Lane::I64, 1),
            Ty::Vector(lane, lanes) => (lane, lanes),
        }
    }

    fn first(&self, var: Var) -> u64 {
        self.values[var.index()][0]
    }

    fn element(&self, address: Address, position: usize, bytes: usize) -> *mut u8 {
        let scaled = address.index.map_or(0, |(x, scale)| self.first(x).wrapping_mul(scale.into()));
        let offset = i64::from(address.offset) + (position * bytes) as i64;
        self.first(address.base).wrapping_add(scaled).wrapping_add_signed(offset) as *mut u8
    }

    fn read(&self, address: Address, position: usize, bytes: usize) -> u64 {
        let mut bits = [0; 8];
        // SAFETY: the caller of `evaluate` vouches for every address.
        unsafe { self.element(address, position, bytes).copy_to(bits.as_mut_ptr(), bytes) };
        u64::from_le_bytes(bits)
    }

    fn write(&self, span: Span, value: Var) {
        for (position, bits) in self.values[value.index()][..span.count].iter().enumerate() {
            let element = self.element(span.address, position, span.bytes);
            // SAFETY: the caller of `evaluate` vouches for every address.
            unsafe { element.copy_from(bits.to_le_bytes().as_ptr(), span.bytes) };
        }
    }

    /// Lane `i` of the result.
    fn lane(&self, expr: &Expr, (lane, lanes): (Lane, usize), i: usize) -> u64 {
        let at = |var: Var, position: usize| self.values[var.index()][position];
        let number = |var| float(lane, at(var, i));
        match *expr {
            Expr::Constant(bits) => bits,
            Expr::LaneNumbers => i as u64,
            Expr::Index(op, a, b) => index(op, at(a, 0), at(b, 0)),
            Expr::LoadIndex(address) => self.read(address, 0, 8),
            Expr::ToIndex(x) => signed(self.shape(x).0, at(x, 0)) as u64,
            Expr::FromIndex(x) | Expr::Splat(x) => at(x, 0),
            Expr::Any(mask) => self.values[mask.index()].iter().any(|&set| set != 0).into(),
            Expr::Load(span) if i < span.count => self.read(span.address, i, span.bytes),
            Expr::LoadMasked(address, mask) if at(mask, i) != 0 => {
                self.read(address, i, lane.bytes())
            }
            Expr::Load(_) | Expr::LoadMasked(..) => JUNK,
            Expr::Extract(x, position) => at(x, position),
            Expr::Assemble(ref parts) => parts.get(i).map_or(JUNK, |&part| at(part, 0)),
            Expr::Shuffle(x, ref pattern) => at(x, pattern[i].into()),
            Expr::Half(x, upper) => at(x, i + lanes * usize::from(upper)),
            Expr::Join(lower, upper) => at([lower, upper][2 * i / lanes], i % (lanes / 2)),
            Expr::Pick(a, b, ref pattern) => {
                at([a, b][usize::from(pattern[i]) / lanes], usize::from(pattern[i]) % lanes)
            }
            Expr::Interleave(a, b, upper) => {
                let block = 16 / lane.bytes();
                let first = i / block * block + usize::from(upper) * block / 2;
                at([a, b][i % 2], first + i % block / 2)
            }
            Expr::Unary(op, x) => rounded(lane, unary(op, number(x))),
            Expr::Binary(op, a, b) => binary(op, lane, at(a, i), at(b, i)),
            Expr::DotHalves(a, b, sum) => {
                let half = |x, shift: u32| i64::from((at(x, i) >> shift) as i16);
                let products = half(a, 0) * half(b, 0) + half(a, 16) * half(b, 16);
                at(sum, i).wrapping_add(products as u64)
            }
            Expr::DotBytes(a, b, sum) => {
                let bytes = |x| (at(x, i) as u32).to_le_bytes().into_iter();
                let products =
                    bytes(a).zip(bytes(b)).map(|(a, b)| i64::from(a) * i64::from(b as i8));
                at(sum, i).wrapping_add(products.sum::<i64>() as u64)
            }
            Expr::Fma { a, b, c, negate_product, negate_addend } => {
                let negated = |x: f64, negate: bool| if negate { -x } else { x };
                let (a, b) = (negated(number(a), negate_product), number(b));
                let c = negated(number(c), negate_addend);
                match lane {
                    Lane::F32 => (a as f32).mul_add(b as f32, c as f32).to_bits().into(),
                    _ => a.mul_add(b, c).to_bits(),
                }
            }
            Expr::Compare(op, a, b) => {
                u64::from(compare(op, self.shape(a).0, at(a, i), at(b, i))).wrapping_neg()
            }
            Expr::Select(mask, then, otherwise) => {
                at(if at(mask, i) != 0 { then } else { otherwise }, i)
            }
            Expr::Convert(x) => convert(self.shape(x).0, lane, at(x, i)),
            Expr::Bitcast(x) => at(x, i),
            Expr::FromF16(x) => f16::from_bits(at(x, i) as u16).to_f32().to_bits().into(),
            Expr::ToF16(x) => f16::from_f32(f32::from_bits(at(x, i) as u32)).to_bits().into(),
            Expr::Patch { mask, function, a, b, .. } if at(mask, i) != 0 => {
                rounded(lane, function.0(number(a), number(b)))
            }
            Expr::Patch { value, .. } => at(value, i),
        }
    }

    /// Assigns all at once, since a loop may swap its values.
    fn assign(&mut self, targets: impl Iterator<Item = Var>, sources: impl Iterator<Item = Var>) {
        let values: Vec<_> = sources.map(|var| self.values[var.index()].clone()).collect();
        targets.zip(values).for_each(|(var, value)| self.values[var.index()] = value);
    }

    fn repeat(
        &mut self,
        carried: &[Carried],
        body: &Block,
        mut goes_on: impl FnMut(&mut Self) -> Result<bool, u64>,
    ) -> Result<(), u64> {
        let current = || carried.iter().map(|value| value.current);
        self.assign(current(), carried.iter().map(|value| value.initial));
        while goes_on(self)? {
            self.run(&body.stmts)?;
            self.assign(current(), body.yields.iter().copied());
        }
        self.assign(carried.iter().map(|value| value.last), current());
        Ok(())
    }

    /// Fails with the value of an early return.
    fn run(&mut self, stmts: &[Stmt]) -> Result<(), u64> {
        for stmt in stmts {
            match stmt {
                Stmt::Let(var, expr) => {
                    let shape = self.shape(*var);
                    let lanes = (0..shape.1).map(|i| cut(shape.0, self.lane(expr, shape, i)));
                    self.values[var.index()] = lanes.collect();
                }
                Stmt::Store(span, value) => self.write(*span, *value),
                Stmt::Stream(address, value) => {
                    let Ty::Vector(lane, count) = self.function.types[value.index()] else {
                        unreachable!()
                    };
                    self.write(Span { address: *address, bytes: lane.bytes(), count }, *value);
                }
                Stmt::Prefetch(..) => {}
                Stmt::For { counter, start, end, step, carried, body } => {
                    let mut counts = (0..(end - start) / step).map(|trip| start + trip * step);
                    self.repeat(carried, body, |this| {
                        let set = |count| this.values[counter.index()] = vec![count as u64];
                        Ok(counts.next().map(set).is_some())
                    })?;
                }
                Stmt::While { carried, test, body } => self.repeat(carried, body, |this| {
                    this.run(&test.stmts)?;
                    Ok(this.first(test.yields[0]) != 0)
                })?,
                Stmt::If { condition, then, otherwise, results } => {
                    let taken = if self.first(*condition) != 0 { then } else { otherwise };
                    self.run(&taken.stmts)?;
                    self.assign(results.iter().copied(), taken.yields.iter().copied());
                }
                Stmt::Call { result, target, args } => {
                    let args = std::array::from_fn(|i| args.get(i).map_or(0, |&x| self.first(x)));
                    // SAFETY: the caller of `evaluate` vouches for every address.
                    let returned = unsafe { Entry(self.first(*target) as *const u8).call(args) };
                    self.values[result.index()] = vec![returned];
                }
                Stmt::ReturnUnlessZero(value) if self.first(*value) != 0 => {
                    return Err(self.first(*value));
                }
                Stmt::ReturnUnlessZero(_) => {}
            }
        }
        Ok(())
    }
}
