//! Arithmetic notation over the kernel builder, so that a formula reads as a formula.
//!
//! Each operator emits exactly one expression: nothing here regroups or contracts.

use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

use crate::kernel::{
    BinaryOp, Builder, Compare, Expr, Lane, LaneFunction, Target, Ty, UnaryOp, Var,
};

/// A vector variable, together with the builder that further work on it goes to.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    builder: &'a RefCell<&'a mut Builder>,
    var: Var,
}

/// Runs a formula on `args`.
pub fn emit(
    builder: &mut Builder,
    args: &[Var],
    formula: impl for<'a> FnOnce(&[Value<'a>]) -> Value<'a>,
) -> Var {
    let builder = RefCell::new(builder);
    let args: Vec<_> = args.iter().map(|&var| Value { builder: &builder, var }).collect();
    formula(&args).var
}

/// A value, or a literal that takes the lane of the value that it meets: an `f64` is a number,
/// and an `i64` is a bit pattern.
pub trait Operand<'a>: Copy {
    fn beside(self, other: Value<'a>) -> Value<'a>;
}

impl<'a> Operand<'a> for Value<'a> {
    fn beside(self, _: Value<'a>) -> Value<'a> {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn beside(self, other: Value<'a>) -> Value<'a> {
        let lane = other.lane();
        debug_assert!(lane.is_float());
        other.build(|b| b.float(lane, self))
    }
}

impl<'a> Operand<'a> for i64 {
    fn beside(self, other: Value<'a>) -> Value<'a> {
        other.literal(other.lane(), self)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),*) => {$(
        impl<'a, T: Operand<'a>> $trait<T> for Value<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(BinaryOp::$op, other)
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div);
operators!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);
operators!(Shl shl Shl, Shr shr ShrLogical);

impl<'a> Sub<Value<'a>> for f64 {
    type Output = Value<'a>;

    fn sub(self, other: Value<'a>) -> Value<'a> {
        self.beside(other) - other
    }
}

impl<'a> Div<Value<'a>> for f64 {
    type Output = Value<'a>;

    fn div(self, other: Value<'a>) -> Value<'a> {
        self.beside(other) / other
    }
}

impl Neg for Value<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.lane().is_float() { self ^ -0.0 } else { self.like(0) - self }
    }
}

impl Not for Value<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ -1
    }
}

macro_rules! comparisons {
    ($($method:ident $op:ident),*) => {$(
        pub fn $method(self, other: impl Operand<'a>) -> Self {
            self.compare(Compare::$op, other)
        }
    )*};
}

impl<'a> Value<'a> {
    fn build(self, define: impl FnOnce(&mut Builder) -> Var) -> Self {
        Self { var: define(&mut self.builder.borrow_mut()), ..self }
    }

    pub fn target(self) -> Target {
        self.builder.borrow().target()
    }

    pub fn lane(self) -> Lane {
        self.builder.borrow().lane(self.var)
    }

    fn lanes(self) -> usize {
        self.builder.borrow().lanes(self.var)
    }

    /// The number of bits in a lane.
    pub fn width(self) -> i64 {
        8 * self.lane().bytes() as i64
    }

    /// Whichever of the two suits the width of the lanes.
    pub fn by_width<T>(self, single: T, double: T) -> T {
        if self.width() == 32 { single } else { double }
    }

    /// The bits of a constant, sign-extended.
    pub fn known_bits(self) -> Option<i64> {
        let bits = self.builder.borrow().as_constant(self.var)?;
        Some(self.by_width(i64::from(bits as i32), bits as i64))
    }

    /// The value of a float constant.
    pub fn known(self) -> Option<f64> {
        let bits = self.known_bits()? as u64;
        Some(self.by_width(f32::from_bits(bits as u32).into(), f64::from_bits(bits)))
    }

    /// The bits of `number` as a float of this width.
    pub fn pattern(self, number: f64) -> i64 {
        self.by_width((number as f32).to_bits().into(), number.to_bits() as i64)
    }

    /// A constant of any lane, by its bits.
    pub fn literal(self, lane: Lane, bits: i64) -> Self {
        self.build(|b| b.bits(lane, bits as u64))
    }

    /// `operand` in this value's lane.
    pub fn like(self, operand: impl Operand<'a>) -> Self {
        operand.beside(self)
    }

    pub fn unary(self, op: UnaryOp) -> Self {
        self.build(|b| b.unary(op, self.var))
    }

    pub fn sqrt(self) -> Self {
        self.unary(UnaryOp::Sqrt)
    }

    pub fn binary(self, op: BinaryOp, other: impl Operand<'a>) -> Self {
        let other = self.like(other);
        self.build(|b| b.binary(op, self.var, other.var))
    }

    /// `other` if either is NaN, or if they are equal.
    pub fn min(self, other: impl Operand<'a>) -> Self {
        self.binary(BinaryOp::Min, other)
    }

    /// `other` if either is NaN, or if they are equal.
    pub fn max(self, other: impl Operand<'a>) -> Self {
        self.binary(BinaryOp::Max, other)
    }

    /// An upper bound that lets NaN through.
    pub fn at_most(self, bound: impl Operand<'a>) -> Self {
        self.like(bound).min(self)
    }

    /// A lower bound that lets NaN through.
    pub fn at_least(self, bound: impl Operand<'a>) -> Self {
        self.like(bound).max(self)
    }

    pub fn and_not(self, other: impl Operand<'a>) -> Self {
        self.binary(BinaryOp::AndNot, other)
    }

    /// Shifts right, repeating the sign; `>>` fills with zeros.
    pub fn shr_signed(self, count: impl Operand<'a>) -> Self {
        self.binary(BinaryOp::ShrArithmetic, count)
    }

    /// The top bit of a lane.
    pub fn top_bit(self) -> i64 {
        -1 << (self.width() - 1)
    }

    /// The top bit alone: for a float, a zero of the same sign.
    pub fn sign_bit(self) -> Self {
        self & self.top_bit()
    }

    pub fn abs(self) -> Self {
        if self.lane().is_float() { self & !self.top_bit() } else { self.max(-self) }
    }

    fn fused(self, factor: impl Operand<'a>, addend: impl Operand<'a>, negate: [bool; 2]) -> Self {
        let operands = [self.var, self.like(factor).var, self.like(addend).var];
        self.build(|b| b.signed_fma(operands, negate[0], negate[1]))
    }

    /// `self * factor + addend`, rounded once.
    pub fn mul_add(self, factor: impl Operand<'a>, addend: impl Operand<'a>) -> Self {
        self.fused(factor, addend, [false, false])
    }

    /// `self * factor - subtrahend`, rounded once.
    pub fn mul_sub(self, factor: impl Operand<'a>, subtrahend: impl Operand<'a>) -> Self {
        self.fused(factor, subtrahend, [false, true])
    }

    /// `self - a * b`, rounded once.
    pub fn sub_mul(self, a: Self, b: impl Operand<'a>) -> Self {
        a.fused(b, self, [true, false])
    }

    pub fn compare(self, op: Compare, other: impl Operand<'a>) -> Self {
        let other = self.like(other);
        self.build(|b| b.compare(op, self.var, other.var))
    }

    comparisons!(eq Eq, ne Ne, lt Lt, le Le, gt Gt, ge Ge);

    pub fn is_nan(self) -> Self {
        self.ne(self)
    }

    /// `then` where `mask` is set, and this value elsewhere.
    pub fn unless(self, mask: Self, then: impl Operand<'a>) -> Self {
        let then = self.like(then);
        self.build(|b| b.select(mask.var, then.var, self.var))
    }

    /// See [`Expr::Convert`].
    pub fn convert(self, to: Lane) -> Self {
        self.build(|b| b.convert(self.var, to))
    }

    /// The same bits, as an integer.
    pub fn to_bits(self) -> Self {
        let lane = self.lane().integer();
        self.build(|b| b.bitcast(self.var, lane))
    }

    /// The same bits, as a float.
    pub fn to_float(self) -> Self {
        let lane = self.by_width(Lane::F32, Lane::F64);
        self.build(|b| b.bitcast(self.var, lane))
    }

    /// See [`Expr::FromF16`].
    pub fn widen_f16(self) -> Self {
        self.build(|b| b.define(Expr::FromF16(self.var), Ty::Vector(Lane::F32, b.lanes(self.var))))
    }

    /// See [`Expr::ToF16`]. Undoing [`Value::widen_f16`] is free, and leaves a NaN as it was.
    pub fn narrow_f16(self) -> Self {
        self.build(|b| match b.definition(self.var) {
            Some(&Expr::FromF16(bits)) => bits,
            _ => b.define(Expr::ToF16(self.var), Ty::Vector(Lane::I32, b.lanes(self.var))),
        })
    }

    /// Where `rare` is set, asks the host for `function(args)` instead.
    pub fn patch(
        self,
        rare: Self,
        function: extern "C" fn(f64, f64) -> f64,
        args: [Self; 2],
    ) -> Self {
        let args = args.map(|arg| arg.var);
        self.build(|b| b.patch(self.var, rare.var, LaneFunction(function), args))
    }

    fn half(self, upper: bool) -> Self {
        let (lane, lanes) = (self.lane(), self.lanes());
        if let Some(bits) = self.known_bits() {
            return self.literal(lane, bits);
        }
        if lanes == 1 {
            return self;
        }
        self.build(|b| b.define(Expr::Half(self.var, upper), Ty::Vector(lane, lanes / 2)))
    }
}

/// Runs a formula that needs 64-bit lanes inside on 32-bit operands, in halves if it must.
pub fn with_room_to_widen<'a, const N: usize>(
    args: [Value<'a>; N],
    formula: impl Fn([Value<'a>; N]) -> Value<'a>,
) -> Value<'a> {
    let lanes = args.iter().map(|arg| arg.lanes()).max().unwrap_or(1);
    if lanes * 8 <= args[0].target().vector_bytes {
        return formula(args);
    }
    let [lower, upper] = [false, true].map(|upper| formula(args.map(|arg| arg.half(upper))));
    lower.build(|b| {
        let [lower, upper] = [lower, upper].map(|half| b.splat(half.var, lanes / 2));
        b.define(Expr::Join(lower, upper), Ty::Vector(b.lane(lower), lanes))
    })
}
