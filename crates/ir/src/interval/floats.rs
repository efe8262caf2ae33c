//! What is known of floating-point elements: an interval, and whether NaN or zero may occur.
//!
//! Endpoints are values of the dtype. Where back ends may round differently (a product fused into
//! a sum, an approximated function), they move outward, but never across zero.

use crate::op::{Binary, Compare, Unary};
use crate::{DType, Scalar};

/// How far an approximated function may stray, in units in the last place.
const SLACK: usize = 8;

#[derive(Clone, Copy, Debug)]
pub(super) struct Floats {
    pub dtype: DType,
    pub low: f64,
    pub high: f64,
    pub nan: bool,
    nonzero: bool,
}

/// The least value of `dtype` above `x`, or `x` if there is none.
fn next_up(dtype: DType, x: f64) -> f64 {
    if x >= Scalar::greatest(dtype).to_f64() {
        return x;
    }
    let bits = Scalar::from_f64(dtype, x + 0.0).bits();
    Scalar::from_bits(dtype, if x < 0.0 { bits - 1 } else { bits + 1 }).to_f64()
}

impl Floats {
    pub fn any(dtype: DType) -> Self {
        let high = Scalar::greatest(dtype).to_f64();
        Self { dtype, low: -high, high, nan: true, nonzero: false }
    }

    /// The least interval that holds `values` once they are rounded to `dtype`.
    pub fn around(dtype: DType, values: impl IntoIterator<Item = f64>, nan: bool) -> Self {
        let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
        for value in values.into_iter().map(|value| Scalar::from_f64(dtype, value).to_f64()) {
            if value.is_nan() {
                return Self::any(dtype);
            }
            (low, high) = (low.min(value), high.max(value));
        }
        if low <= high { Self { dtype, low, high, nan, nonzero: false } } else { Self::any(dtype) }
    }

    pub fn excludes_zero(&self) -> bool {
        self.nonzero || self.low > 0.0 || self.high < 0.0
    }

    fn may_be_infinite(&self) -> bool {
        self.low.is_infinite() || self.high.is_infinite()
    }

    pub fn hull(&self, other: &Self) -> Self {
        Self {
            dtype: self.dtype,
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            nan: self.nan || other.nan,
            nonzero: self.excludes_zero() && other.excludes_zero(),
        }
    }

    fn neg(&self) -> Self {
        Self { low: -self.high, high: -self.low, ..*self }
    }

    fn widen(self, steps: usize) -> Self {
        let raise =
            |x: f64| (0..steps).fold(x, |x, _| if x == 0.0 { x } else { next_up(self.dtype, x) });
        Self { low: -raise(-self.low), high: raise(self.high), ..self }
    }

    /// The image under an increasing function, with values from `least` to `greatest`.
    fn through(&self, function: fn(f64) -> f64, least: f64, greatest: f64) -> Self {
        let image = Self::around(self.dtype, [self.low, self.high].map(function), self.nan);
        let image = image.widen(SLACK);
        Self { low: image.low.max(least), high: image.high.min(greatest), ..image }
    }

    pub fn unary(&self, op: Unary) -> Option<Self> {
        const INF: f64 = f64::INFINITY;
        let exact =
            |f: fn(f64) -> f64| Self::around(self.dtype, [f(self.low), f(self.high)], self.nan);
        Some(match op {
            Unary::Neg => self.neg(),
            Unary::Abs => {
                let least = if self.nonzero { next_up(self.dtype, 0.0) } else { 0.0 };
                let low = self.low.max(-self.high).max(least);
                Self { low, high: self.high.max(-self.low).max(low), ..*self }
            }
            Unary::Floor => exact(f64::floor),
            Unary::Ceil => exact(f64::ceil),
            Unary::Trunc => exact(f64::trunc),
            Unary::Round => exact(f64::round_ties_even),
            Unary::Sqrt => exact(f64::sqrt),
            Unary::Exp => self.through(f64::exp, 0.0, INF),
            Unary::Log => self.through(f64::ln, -INF, INF),
            Unary::Log1p => self.through(f64::ln_1p, -INF, INF),
            Unary::Tanh => self.through(f64::tanh, -1.0, 1.0),
            Unary::Sigmoid => self.through(|x| 1.0 / (1.0 + (-x).exp()), 0.0, 1.0),
            Unary::Sin | Unary::Cos => {
                Self::around(self.dtype, [-1.0, 1.0], self.nan || self.may_be_infinite())
            }
            _ => return None,
        })
    }

    /// The result of `op`; `is_square` says that both operands are one value.
    pub fn binary(&self, op: Binary, other: &Self, is_square: bool) -> Option<Self> {
        let nan = self.nan || other.nan;
        let corners = |f: fn(f64, f64) -> f64, nan| {
            let pairs = [self.low, self.high].map(|a| [f(a, other.low), f(a, other.high)]);
            Self::around(self.dtype, pairs.into_iter().flatten(), nan)
        };
        let spoils = |a: &Self, b: &Self| a.may_be_infinite() && !b.excludes_zero();
        Some(match op {
            Binary::Add => corners(|a, b| a + b, nan),
            Binary::Sub => corners(|a, b| a - b, nan),
            Binary::Max => corners(f64::max, nan),
            Binary::Min => corners(f64::min, nan),
            Binary::Mul if is_square => {
                let Self { low, high, .. } = self.unary(Unary::Abs)?;
                Self::around(self.dtype, [low * low, high * high], nan).widen(1)
            }
            Binary::Mul => {
                corners(|a, b| a * b, nan || spoils(self, other) || spoils(other, self)).widen(1)
            }
            Binary::Div if other.low > 0.0 || other.high < 0.0 => {
                corners(|a, b| a / b, nan).widen(1)
            }
            _ => return None,
        })
    }

    /// The sum of any number of elements.
    pub fn sum(&self) -> Option<Self> {
        let limit = if self.low >= 0.0 { f64::INFINITY } else { f64::NEG_INFINITY };
        (self.low >= 0.0 || self.high <= 0.0)
            .then(|| Self::around(self.dtype, [0.0, limit], self.nan))
    }

    /// Whether `relation` holds between every element and every element of `other`, NaN aside.
    pub fn always(&self, relation: Compare, other: &Self) -> bool {
        let apart =
            |a: &Self, b: &Self| a.high < b.low || a.nonzero && (b.low, b.high) == (0.0, 0.0);
        match relation {
            Compare::Lt | Compare::Le => relation.holds(self.high, other.low),
            Compare::Gt | Compare::Ge => relation.holds(self.low, other.high),
            Compare::Eq => self.high <= other.low && self.low >= other.high,
            Compare::Ne => apart(self, other) || apart(other, self),
        }
    }

    /// Takes in that each element stands in `relation` to some element of `other`.
    pub fn learn(&mut self, relation: Compare, other: &Self) {
        let (mut low, mut high) = (self.low, self.high);
        match relation {
            Compare::Ne => {
                self.nonzero |= !other.nan && (other.low, other.high) == (0.0, 0.0);
                return;
            }
            Compare::Lt => high = high.min(-next_up(self.dtype, -other.high)),
            Compare::Le => high = high.min(other.high),
            Compare::Gt => low = low.max(next_up(self.dtype, other.low)),
            Compare::Ge => low = low.max(other.low),
            Compare::Eq => (low, high) = (low.max(other.low), high.min(other.high)),
        }
        if low <= high {
            *self = Self { low, high, nan: false, ..*self };
        }
    }
}
