//! What each op does to elements: what it needs of them, and its Lean spelling on each carrier.

use tensure_ir::DType;
use tensure_ir::op::{Binary, Compare, Elementwise, Monoid, Unary};

use crate::dtypes::{Carrier, Elements, Need};
use crate::{Result, Unmodelled};

/// The first argument of `map`, `zip`, `reduce`, `fill` and their like.
#[derive(Clone, Debug)]
pub enum Scalar {
    Unary(Unary),
    Binary(Binary),
    Compare(Compare),
    Select,
    Cast,
    Fold(Monoid),
    Number(f64),
    /// A natural number or an integer, in Lean.
    Size(String),
}

/// A finite number is a fraction over this, or its rounding would matter.
const DENOMINATOR: f64 = 1024.0;

impl Scalar {
    pub fn of(op: Elementwise) -> Result<Self> {
        Ok(match op {
            Elementwise::Unary(op) => Self::Unary(op),
            Elementwise::Binary(op) => Self::Binary(op),
            Elementwise::Compare(op) => Self::Compare(op),
            Elementwise::Select => Self::Select,
            Elementwise::Cast(_) | Elementwise::Bitcast(_) => {
                return Err(Unmodelled("a cast to a named dtype"));
            }
        })
    }

    pub fn number(number: f64) -> Result<Self> {
        let is_short = (number * DENOMINATOR).fract() == 0.0 && number.abs() < 1e9;
        let scalar = (is_short || number.is_infinite()).then_some(Self::Number(number));
        scalar.ok_or(Unmodelled("a number that each float rounds in its own way"))
    }

    pub fn need(&self) -> Option<Need> {
        Some(match self {
            Self::Unary(Unary::Neg)
            | Self::Binary(Binary::Add | Binary::Sub | Binary::Mul)
            | Self::Fold(Monoid::Sum | Monoid::Prod)
            | Self::Size(_) => Need::Ring,
            Self::Binary(Binary::Max | Binary::Min) | Self::Compare(_) => Need::Order,
            Self::Unary(_) | Self::Binary(_) | Self::Cast => Need::Concrete,
            Self::Fold(Monoid::Max | Monoid::Min) => Need::Ends,
            Self::Number(number) if number.is_infinite() => Need::Ends,
            Self::Number(number) if number.fract() == 0.0 => Need::Ring,
            Self::Number(_) => Need::Float,
            Self::Select => return None,
        })
    }

    /// `None` if the op does not admit the operands, so that the law never applies to them.
    pub fn spelled(&self, operands: Elements, result: Elements) -> Option<String> {
        let (carrier, ty) = (operands.carrier, result.name());
        let is_word = matches!(carrier, Carrier::Word | Carrier::Bool);
        let like = if is_word { DType::I32 } else { DType::F64 };
        let at_most = |a: &str, b: &str| {
            if is_word {
                format!("Word.value {a} ≤ Word.value {b}")
            } else {
                format!("{a} ≤ {b}")
            }
        };
        Some(match *self {
            Self::Unary(op) => op.admits(like).then(|| unary(op, is_word))?,
            Self::Binary(op) => op.admits(like).then(|| binary(op, is_word))?,
            Self::Compare(op) => {
                let (below, above) = (at_most("a", "b"), at_most("b", "a"));
                let holds = match op {
                    Compare::Eq => format!("{below} ∧ {above}"),
                    Compare::Ne => format!("¬({below} ∧ {above})"),
                    Compare::Lt => format!("¬{above}"),
                    Compare::Le => below,
                    Compare::Gt => format!("¬{below}"),
                    Compare::Ge => above,
                };
                format!("(fun a b => Word.ofBool ({holds}))")
            }
            Self::Select => "Word.select".into(),
            Self::Cast => match (is_word, result.carrier == Carrier::Float) {
                (false, true) => "(fun a => a)".into(),
                (false, false) => "Word.ofReal".into(),
                (true, true) => "(fun a => (Word.value a : R))".into(),
                (true, false) => "(fun a => Word.ofInt (Word.value a))".into(),
            },
            Self::Fold(Monoid::Sum) => "sum".into(),
            Self::Fold(Monoid::Prod) => "prod".into(),
            Self::Fold(Monoid::Max) => "amax".into(),
            Self::Fold(Monoid::Min) => "amin".into(),
            Self::Number(f64::INFINITY) => "Chain.greatest".into(),
            Self::Number(f64::NEG_INFINITY) => "Chain.least".into(),
            Self::Number(number) => format!("({} : {ty})", fraction(number)),
            Self::Size(ref size) if is_word => format!("(Word.ofInt {size})"),
            Self::Size(ref size) => format!("({size} : {ty})"),
        })
    }

    /// For a function that is partial over the reals: the operand, and the set it must lie in.
    pub fn domain(&self) -> Option<(usize, &'static str)> {
        match self {
            Self::Binary(Binary::Div) => Some((1, "(· ≠ 0)")),
            Self::Unary(Unary::Log) => Some((0, "Reals.HasLog")),
            Self::Unary(Unary::Sqrt) => Some((0, "Reals.HasRoot")),
            _ => None,
        }
    }
}

fn fraction(number: f64) -> String {
    let (mut above, mut below) = (number, 1);
    while above.fract() != 0.0 {
        (above, below) = (above * 2.0, below * 2);
    }
    if below == 1 { format!("{}", above as i64) } else { format!("{above} / {below}") }
}

fn unary(op: Unary, is_word: bool) -> String {
    use Unary::*;
    match op {
        Neg => "(- ·)".into(),
        _ if is_word => format!("Word.{op}"),
        Floor | Ceil | Trunc | Round => format!("(fun a => (Reals.{op} a : R))"),
        Abs | Sign | Sqrt | Exp | Expm1 | Log | Sigmoid | Sin | Cos | Tan | Sinh | Cosh | Tanh => {
            format!("Reals.{op}")
        }
        Not | Rsqrt | Cbrt | Exp2 | Log2 | Log10 | Log1p | Asin | Acos | Atan | Asinh | Acosh
        | Atanh | Erf | Erfc | Erfinv | Lgamma => format!("(fun a => Reals.other \"{op}\" [a])"),
    }
}

fn binary(op: Binary, is_word: bool) -> String {
    use Binary::*;
    match op {
        Add => "(· + ·)".into(),
        Sub => "(· - ·)".into(),
        Mul => "(· * ·)".into(),
        _ if is_word => format!("Word.{op}"),
        Div => "(· / ·)".into(),
        Pow => "Reals.pow".into(),
        Max => "larger".into(),
        Min => "smaller".into(),
        Rem | Atan2 | Hypot | Copysign | Polygamma | And | Or | Xor | Shl | Shr => {
            format!("(fun a b => Reals.other \"{op}\" [a, b])")
        }
    }
}
