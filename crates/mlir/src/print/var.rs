//! Scalar SSA values, with arithmetic notation so that a formula reads as a formula.
//!
//! Each method writes one op. Only indices and truth values are folded: floats are left exactly
//! as written. Integers are signless, and count as signed where a method does not say otherwise.

use std::fmt::{self, Display};
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

use tensure_ir::op::Compare;

use super::Target;
use super::writer::{Id, Operand, Writer};
use crate::Device;

/// The name of an `i32` 0 that a device learns only when it runs.
pub const OPAQUE_ZERO: &str = "$opaque";

/// A scalar type of MLIR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ty {
    Index,
    Int(u32),
    F16,
    BF16,
    F32,
    F64,
}

impl Ty {
    pub const BOOL: Ty = Ty::Int(1);
    pub const I32: Ty = Ty::Int(32);
    pub const I64: Ty = Ty::Int(64);

    pub fn is_float(self) -> bool {
        !matches!(self, Ty::Index | Ty::Int(_))
    }

    pub fn bits(self) -> u32 {
        match self {
            Ty::Int(bits) => bits,
            Ty::F16 | Ty::BF16 => 16,
            Ty::F32 => 32,
            Ty::F64 | Ty::Index => 64,
        }
    }

    /// The value with these bits, as MLIR reads it back exactly.
    pub fn literal(self, bits: u64) -> String {
        let spare = 64 - self.bits();
        let single = f32::from_bits(bits as u32);
        let decimal = match self {
            Ty::Int(1) => return (bits & 1 == 1).to_string(),
            Ty::Index | Ty::Int(_) => return ((bits << spare) as i64 >> spare).to_string(),
            // MLIR reads a decimal as an `f64` first, and two roundings could differ from one.
            Ty::F32 => Some(format!("{single:?}")).filter(|text| {
                text.parse().is_ok_and(|x: f64| x.is_finite() && x as f32 == single)
            }),
            Ty::F64 => {
                Some(f64::from_bits(bits)).filter(|x| x.is_finite()).map(|x| format!("{x:?}"))
            }
            Ty::F16 | Ty::BF16 => None,
        };
        match decimal {
            Some(text) if text.contains('.') => text,
            Some(text) => text.replace('e', ".0e"),
            None => format!("0x{bits:0digits$X}", digits = self.bits() as usize / 4),
        }
    }
}

impl Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ty::Index => f.write_str("index"),
            Ty::Int(bits) => write!(f, "i{bits}"),
            Ty::BF16 => f.write_str("bf16"),
            Ty::F16 | Ty::F32 | Ty::F64 => write!(f, "f{}", self.bits()),
        }
    }
}

/// A scalar, together with the writer that further work on it goes to.
#[derive(Clone, Copy)]
pub struct Var<'w> {
    pub w: &'w Writer,
    pub ty: Ty,
    form: Form,
    /// The loop of the innermost `linalg.generic` that this counts, if it runs over the whole of
    /// any axis that it indexes. All arithmetic clears it.
    pub axis: Option<usize>,
}

/// A constant is written only once something prints it.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Constant(u64),
    Named(Id),
}

/// A scalar, or a number that takes the type of the scalar that it meets.
pub trait Beside<'w>: Copy {
    fn beside(self, other: Var<'w>) -> Var<'w>;
}

impl<'w> Beside<'w> for Var<'w> {
    fn beside(self, _: Var<'w>) -> Var<'w> {
        self
    }
}

impl<'w> Beside<'w> for i64 {
    fn beside(self, other: Var<'w>) -> Var<'w> {
        debug_assert!(!other.ty.is_float());
        other.w.constant(other.ty, self as u64)
    }
}

impl<'w> Beside<'w> for f64 {
    fn beside(self, other: Var<'w>) -> Var<'w> {
        other.w.float(other.ty, self)
    }
}

impl Writer {
    pub fn constant(&self, ty: Ty, bits: u64) -> Var<'_> {
        Var { w: self, ty, form: Form::Constant(bits & u64::MAX >> (64 - ty.bits())), axis: None }
    }

    pub fn index(&self, value: i64) -> Var<'_> {
        self.constant(Ty::Index, value as u64)
    }

    pub fn truth(&self, value: bool) -> Var<'_> {
        self.constant(Ty::BOOL, value.into())
    }

    /// An `f32` or an `f64`.
    pub fn float(&self, ty: Ty, value: f64) -> Var<'_> {
        debug_assert!(matches!(ty, Ty::F32 | Ty::F64));
        self.constant(
            ty,
            if ty == Ty::F32 { (value as f32).to_bits().into() } else { value.to_bits() },
        )
    }
}

macro_rules! comparisons {
    ($($method:ident $relation:ident),*) => {$(
        pub fn $method(self, other: impl Beside<'w>) -> Self {
            self.compare(Compare::$relation, other, true)
        }
    )*};
}

impl<'w> Var<'w> {
    pub fn new(w: &'w Writer, id: Id, ty: Ty) -> Self {
        w.types.borrow_mut().insert(ty);
        Self { w, ty, form: Form::Named(id), axis: None }
    }

    pub fn operand(self) -> Operand {
        let id = match self.form {
            Form::Named(id) => id,
            Form::Constant(bits) => {
                let (ty, literal) = (self.ty, self.ty.literal(bits));
                let (value, name) = match ty {
                    Ty::BOOL => (literal.clone(), format!("${literal}")),
                    Ty::Index => (format!("{literal} : {ty}"), format!("${literal}")),
                    _ => (format!("{literal} : {ty}"), format!("${literal}_{ty}")),
                };
                self.w.hoisted(value, || self.w.spelled(name))
            }
        };
        Operand { id, ty: self.ty.to_string() }
    }

    pub fn bits_if_constant(self) -> Option<u64> {
        match self.form {
            Form::Constant(bits) => Some(bits),
            Form::Named(_) => None,
        }
    }

    /// The value of a constant index or truth value, or the bits of a constant integer.
    pub fn known(self) -> Option<i64> {
        self.bits_if_constant().filter(|_| !self.ty.is_float()).map(|bits| bits as i64)
    }

    /// Whether the two are plainly one value.
    pub fn is(self, other: Self) -> bool {
        (self.ty, self.form) == (other.ty, other.form)
    }

    /// `value`, in this scalar's type.
    pub fn like(self, value: impl Beside<'w>) -> Self {
        value.beside(self)
    }

    /// An op with one operand and a result of the same type.
    pub fn unary(self, op: &str) -> Self {
        self.w.scalar(self.ty, format!("{op} {self} : {}", self.ty))
    }

    /// An op with two operands and a result of one type.
    pub fn binary(self, op: &str, other: impl Beside<'w>) -> Self {
        let other = self.like(other);
        debug_assert_eq!(self.ty, other.ty, "{op}");
        self.folded(op, other).map(|result| Self { axis: None, ..result }).unwrap_or_else(|| {
            self.w.scalar(self.ty, format!("{op} {self}, {other} : {}", self.ty))
        })
    }

    /// A float op that rounds as written. IREE fuses any product into a sum, and a Vulkan driver
    /// goes further: it takes `(x + c) - c` for `x`, and `x * 0` for 0.
    fn rounded(self, op: &str, other: Self) -> Self {
        match self.w.target {
            Target::Iree(Device::Vulkan) => {
                // Zeros, ones, infinities and NaN all end in zeros.
                let is_special = |x: Self| {
                    let bits = x.bits_if_constant();
                    bits.is_some_and(|bits| op == "arith.divf" || bits.trailing_zeros() >= 22)
                };
                let hide = |x: Self, is_plain: bool| if is_plain { x.opaque() } else { x };
                let is_repeated = other.is(self) && op != "arith.mulf";
                let other = hide(other, is_special(other) || is_repeated);
                hide(self, is_special(self)).binary(op, other).opaque()
            }
            Target::Iree(_) if op == "arith.mulf" => self.binary(op, other).opaque(),
            _ => self.binary(op, other),
        }
    }

    /// The same float, by way of a step that no compiler can see through.
    pub fn opaque(self) -> Self {
        let zero = Var::new(self.w, self.w.spelled(OPAQUE_ZERO.into()), Ty::I32);
        (self.bits() ^ zero.to_unsigned(self.bits().ty)).reinterpret(self.ty)
    }

    fn folded(self, op: &str, other: Self) -> Option<Self> {
        let op = op.strip_prefix("arith.").filter(|_| matches!(self.ty, Ty::Index | Ty::BOOL))?;
        let is_truth = self.ty == Ty::BOOL;
        match (op, self.known(), other.known()) {
            ("addi", Some(a), Some(b)) => Some(self.like(a.wrapping_add(b))),
            ("subi", Some(a), Some(b)) => Some(self.like(a.wrapping_sub(b))),
            ("muli", Some(a), Some(b)) => Some(self.like(a.wrapping_mul(b))),
            ("divsi", Some(a), Some(b)) => a.checked_div(b).map(|quotient| self.like(quotient)),
            ("xori", Some(a), Some(b)) => Some(self.like(a ^ b)),
            ("addi" | "subi" | "ori", _, Some(0)) | ("muli" | "divsi", _, Some(1)) => Some(self),
            ("addi" | "ori", Some(0), _) | ("muli", Some(1), _) => Some(other),
            ("andi", _, Some(1)) if is_truth => Some(self),
            ("andi", Some(1), _) if is_truth => Some(other),
            ("muli" | "andi", Some(0), _) | ("muli" | "andi" | "remsi", _, Some(0)) => {
                Some(self.like(0))
            }
            _ => None,
        }
    }

    /// `signed` matters only to integers.
    pub fn compare(self, relation: Compare, other: impl Beside<'w>, signed: bool) -> Self {
        let other = self.like(other);
        if let (Ty::Index, Some(a), Some(b)) = (self.ty, self.known(), other.known()) {
            return self.w.truth(relation.holds(a, b));
        }
        let (op, prefix) = match (self.ty.is_float(), relation) {
            (true, Compare::Ne) => ("cmpf", "u"),
            (true, _) => ("cmpf", "o"),
            (false, Compare::Eq | Compare::Ne) => ("cmpi", ""),
            (false, _) => ("cmpi", if signed { "s" } else { "u" }),
        };
        let text = format!("arith.{op} {prefix}{relation}, {self}, {other} : {}", self.ty);
        self.w.scalar(Ty::BOOL, text)
    }

    comparisons!(eq Eq, ne Ne, lt Lt, le Le, gt Gt, ge Ge);

    pub fn is_nan(self) -> Self {
        self.ne(self)
    }

    /// `then` where `condition` holds, and this value elsewhere. Both are computed.
    pub fn unless(self, condition: Self, then: impl Beside<'w>) -> Self {
        let then = self.like(then);
        match condition.known() {
            Some(truth) => Self { axis: None, ..if truth == 0 { self } else { then } },
            None => self
                .w
                .scalar(self.ty, format!("arith.select {condition}, {then}, {self} : {}", self.ty)),
        }
    }

    /// The lesser of two integers.
    pub fn min(self, other: impl Beside<'w>) -> Self {
        self.binary("arith.minsi", other)
    }

    /// The greater of two integers.
    pub fn max(self, other: impl Beside<'w>) -> Self {
        self.binary("arith.maxsi", other)
    }

    /// The magnitude of a float.
    pub fn abs(self) -> Self {
        self.unary("math.absf")
    }

    pub fn floor(self) -> Self {
        self.unary("math.floor")
    }

    /// A float of this magnitude, with the sign of `other`.
    pub fn with_sign(self, other: Self) -> Self {
        let sign = -1 << (self.ty.bits() - 1);
        (self.bits() & !sign | other.bits() & sign).reinterpret(self.ty)
    }

    /// One of the conversions of `arith`, unless the type is already `to`.
    pub fn convert(self, op: &str, to: Ty) -> Self {
        if self.ty == to {
            return self;
        }
        self.w.scalar(to, format!("arith.{op} {self} : {} to {to}", self.ty))
    }

    pub fn reinterpret(self, to: Ty) -> Self {
        match self.form {
            Form::Constant(bits) => self.w.constant(to, bits),
            Form::Named(_) => self.convert("bitcast", to),
        }
    }

    /// The same bits, as an integer.
    pub fn bits(self) -> Self {
        self.reinterpret(Ty::Int(self.ty.bits()))
    }

    /// The same number in another type. Integers are signed and wrap, and floats round. A float
    /// must be in the range of an integer type.
    pub fn to(self, to: Ty) -> Self {
        let is_wider = to.bits() > self.ty.bits();
        match (self.ty, to) {
            (Ty::Index, _) | (Ty::I64, Ty::Index) if self.known().is_some() => match self.known() {
                Some(value) if to.is_float() => self.w.float(to, value as f64),
                _ => self.reinterpret(to),
            },
            (Ty::Index, _) if to.is_float() => self.to(Ty::I64).to(to),
            (Ty::Index, _) | (_, Ty::Index) => self.convert("index_cast", to),
            (Ty::Int(_), Ty::Int(_)) => self.convert(if is_wider { "extsi" } else { "trunci" }, to),
            (Ty::Int(_), _) => self.convert("sitofp", to),
            (_, Ty::Int(_)) => self.convert("fptosi", to),
            _ => self.convert(if is_wider { "extf" } else { "truncf" }, to),
        }
    }

    /// As [`Var::to`], with the integer, on either side, unsigned.
    pub fn to_unsigned(self, to: Ty) -> Self {
        match (self.ty.is_float(), to.is_float()) {
            (false, false) if to.bits() > self.ty.bits() => self.convert("extui", to),
            (false, true) => self.convert("uitofp", to),
            (true, false) => self.convert("fptoui", to),
            _ => self.to(to),
        }
    }
}

impl Display for Var<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.w.name(self.operand().id).fmt(f)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $integer:literal $float:literal,)*) => {$(
        impl<'w, T: Beside<'w>> $trait<T> for Var<'w> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                if self.ty.is_float() {
                    return self.rounded(concat!("arith.", $float), self.like(other));
                }
                self.binary(concat!("arith.", $integer), other)
            }
        }
    )*};
}

operators! {
    Add add "addi" "addf",
    Sub sub "subi" "subf",
    Mul mul "muli" "mulf",
    Div div "divsi" "divf",
    Rem rem "remsi" "remf",
    BitAnd bitand "andi" "andi",
    BitOr bitor "ori" "ori",
    BitXor bitxor "xori" "xori",
    Shl shl "shli" "shli",
    Shr shr "shrui" "shrui",
}

impl<'w> Div<Var<'w>> for f64 {
    type Output = Var<'w>;

    fn div(self, other: Var<'w>) -> Var<'w> {
        other.like(self) / other
    }
}

impl<'w> Sub<Var<'w>> for f64 {
    type Output = Var<'w>;

    fn sub(self, other: Var<'w>) -> Var<'w> {
        other.like(self) - other
    }
}

impl Neg for Var<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.ty.is_float() { self.unary("arith.negf") } else { self.like(0) - self }
    }
}

impl Not for Var<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ -1
    }
}
