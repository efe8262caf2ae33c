//! Scalar ops, applied to operands of one shape, and the table of the dtypes that each admits.
//!
//! Floats follow IEEE 754 and C; those narrower than `f32` compute in `f32` and round after each
//! op. Integers wrap.

use crate::{DType, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Elementwise {
    Unary(Unary),
    Binary(Binary),
    Compare(Compare),
    /// `(condition, then, otherwise)`.
    Select,
    /// Converts as [`Scalar::cast`](crate::Scalar::cast) does.
    Cast(DType),
    /// Reinterprets the bits as another dtype of the same width, 8 bits or more.
    Bitcast(DType),
}

crate::named_enum! {
    pub enum Unary {
        Neg = "neg",
        Abs = "abs",
        /// -1, 1, or NaN for NaN; +0 for either zero.
        Sign = "sign",
        /// Bitwise, or logical on `bool`.
        Not = "not",
        Floor = "floor",
        Ceil = "ceil",
        Trunc = "trunc",
        /// Ties go to even.
        Round = "round",
        Sqrt = "sqrt",
        /// `1 / sqrt(x)`, with both steps rounded.
        Rsqrt = "rsqrt",
        Cbrt = "cbrt",
        Exp = "exp",
        Exp2 = "exp2",
        Expm1 = "expm1",
        Log = "log",
        Log2 = "log2",
        Log10 = "log10",
        Log1p = "log1p",
        Sigmoid = "sigmoid",
        Sin = "sin",
        Cos = "cos",
        Tan = "tan",
        Asin = "asin",
        Acos = "acos",
        Atan = "atan",
        Sinh = "sinh",
        Cosh = "cosh",
        Tanh = "tanh",
        Asinh = "asinh",
        Acosh = "acosh",
        Atanh = "atanh",
        Erf = "erf",
        Erfc = "erfc",
        /// The inverse of `erf`: infinite at ±1, NaN beyond.
        Erfinv = "erfinv",
        /// `log |Γ(x)|`.
        Lgamma = "lgamma",
    }
}

crate::named_enum! {
    pub enum Binary {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        /// Integers truncate; `x / 0` is 0 and `MIN / -1` wraps.
        Div = "div",
        /// The exact remainder of truncated division, with the dividend's sign; for integers
        /// `x rem 0` is 0.
        Rem = "rem",
        /// C's `pow`. A negative integer exponent gives 0, unless the base is ±1.
        Pow = "pow",
        /// NaN if either operand is. Between `-0` and `+0`, `Max` gives `+0`.
        Max = "max",
        /// NaN if either operand is. Between `-0` and `+0`, `Min` gives `-0`.
        Min = "min",
        Atan2 = "atan2",
        Hypot = "hypot",
        Copysign = "copysign",
        /// `(n, x)`: derivative `n + 1` of `lgamma` at `x`, for a whole `n >= 0`; else NaN.
        Polygamma = "polygamma",
        And = "and",
        Or = "or",
        Xor = "xor",
        /// A count that is negative or reaches the width shifts every bit out.
        Shl = "shl",
        /// Arithmetic for signed types; counts as in `Shl`.
        Shr = "shr",
    }
}

crate::named_enum! {
    /// Gives `bool`. Only `Ne` holds of NaN.
    pub enum Compare {
        Eq = "eq",
        Ne = "ne",
        Lt = "lt",
        Le = "le",
        Gt = "gt",
        Ge = "ge",
    }
}

impl Compare {
    pub fn holds<T: PartialOrd>(self, a: T, b: T) -> bool {
        match self {
            Self::Eq => a == b,
            Self::Ne => a != b,
            Self::Lt => a < b,
            Self::Le => a <= b,
            Self::Gt => a > b,
            Self::Ge => a >= b,
        }
    }

    /// The relation that holds of ordered values exactly when this one does not.
    pub fn negated(self) -> Self {
        match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::Lt => Self::Ge,
            Self::Le => Self::Gt,
            Self::Gt => Self::Le,
            Self::Ge => Self::Lt,
        }
    }

    /// The same relation, with its operands exchanged.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Eq | Self::Ne => self,
            Self::Lt => Self::Gt,
            Self::Le => Self::Ge,
            Self::Gt => Self::Lt,
            Self::Ge => Self::Le,
        }
    }

    pub fn operator(self) -> &'static str {
        match self {
            Self::Eq => "==",
            Self::Ne => "!=",
            Self::Lt => "<",
            Self::Le => "<=",
            Self::Gt => ">",
            Self::Ge => ">=",
        }
    }
}

impl Unary {
    pub fn admits(self, dtype: DType) -> bool {
        use Unary::*;
        match self {
            Neg | Abs | Sign => dtype.kind() != Kind::Bool,
            Not => !dtype.is_float(),
            Floor | Ceil | Trunc | Round | Sqrt | Rsqrt | Cbrt | Exp | Exp2 | Expm1 | Log
            | Log2 | Log10 | Log1p | Sigmoid | Sin | Cos | Tan | Asin | Acos | Atan | Sinh
            | Cosh | Tanh | Asinh | Acosh | Atanh | Erf | Erfc | Erfinv | Lgamma => {
                dtype.is_float()
            }
        }
    }
}

impl Binary {
    pub fn admits(self, dtype: DType) -> bool {
        use Binary::*;
        match self {
            Max | Min => true,
            Add | Sub | Mul | Div | Rem | Pow => dtype.kind() != Kind::Bool,
            Atan2 | Hypot | Copysign | Polygamma => dtype.is_float(),
            And | Or | Xor => !dtype.is_float(),
            Shl | Shr => dtype.is_integer(),
        }
    }
}

impl Elementwise {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unary(op) => op.name(),
            Self::Binary(op) => op.name(),
            Self::Compare(op) => op.name(),
            Self::Select => "where",
            Self::Cast(_) => "cast",
            Self::Bitcast(_) => "bitcast",
        }
    }

    pub fn arity(self) -> usize {
        match self {
            Self::Unary(_) | Self::Cast(_) | Self::Bitcast(_) => 1,
            Self::Binary(_) | Self::Compare(_) => 2,
            Self::Select => 3,
        }
    }

    /// The result's dtype, given that of the last operand; `None` if the op does not admit it.
    pub fn result(self, dtype: DType) -> Option<DType> {
        match self {
            Self::Unary(op) => op.admits(dtype).then_some(dtype),
            Self::Binary(op) => op.admits(dtype).then_some(dtype),
            Self::Compare(_) => Some(DType::Bool),
            Self::Select => Some(dtype),
            Self::Cast(to) => Some(to),
            Self::Bitcast(to) => (to.bits() == dtype.bits() && to.bits() >= 8).then_some(to),
        }
    }
}
