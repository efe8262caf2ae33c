//! What is known of integer and boolean elements: an interval, and bounds in terms of sizes.
//!
//! Arithmetic here is that of the whole numbers. [`Integers::within`] then forgets everything
//! about a result that may have wrapped.

use smallvec::SmallVec;

use crate::op::{Binary, Compare, Unary};
use crate::{Condition, DType, Dim};

/// Bounds beyond this many are dropped, so that a long chain of ops stays cheap.
const MAX_BOUNDS: usize = 4;

type Bounds = SmallVec<[Dim; 1]>;

#[derive(Clone, Debug)]
pub(super) struct Integers {
    pub low: i128,
    pub high: i128,
    /// Symbolic sizes that no element is below.
    floors: Bounds,
    /// Symbolic sizes that no element is above.
    ceilings: Bounds,
    nonzero: bool,
}

fn symbolic(dims: impl IntoIterator<Item = Dim>) -> Bounds {
    let mut bounds = Bounds::new();
    for dim in dims {
        let is_useful = dim.as_constant().is_none() && !dim.overflowed() && !bounds.contains(&dim);
        bounds.extend((is_useful && bounds.len() < MAX_BOUNDS).then_some(dim));
    }
    bounds
}

/// A numeric bound as a dimension, unless it is too far out to say anything about a size.
fn modest(bound: i128) -> Option<Dim> {
    i64::try_from(bound).ok().filter(|bound| bound.unsigned_abs() < 1 << 45).map(Dim::from)
}

impl Integers {
    pub fn between(low: i128, high: i128) -> Self {
        Self { low, high, floors: Bounds::new(), ceilings: Bounds::new(), nonzero: false }
    }

    pub fn any(dtype: DType) -> Self {
        let (low, high) = dtype.integer_range().unwrap_or((i128::MIN, i128::MAX));
        Self::between(low, high)
    }

    /// The one value `size`, which lies from `low` to `high`.
    pub fn size(size: &Dim, low: i128, high: i128) -> Self {
        let bounds = symbolic([size.clone()]);
        Self { floors: bounds.clone(), ceilings: bounds, ..Self::between(low, high) }
    }

    /// The positions along an axis of size `length`.
    pub fn positions(length: &Self) -> Self {
        let ceilings = symbolic(length.ceilings.iter().map(|size| size - 1));
        Self { ceilings, ..Self::between(0, (length.high - 1).max(0)) }
    }

    pub fn within(self, dtype: DType) -> Self {
        let all = Self::any(dtype);
        if all.low <= self.low && self.high <= all.high { self } else { all }
    }

    pub fn excludes_zero(&self) -> bool {
        self.nonzero || self.low > 0 || self.high < 0
    }

    fn all_floors(&self) -> impl Iterator<Item = Dim> + Clone + '_ {
        self.floors.iter().cloned().chain(modest(self.low))
    }

    fn all_ceilings(&self) -> impl Iterator<Item = Dim> + Clone + '_ {
        self.ceilings.iter().cloned().chain(modest(self.high))
    }

    /// What holds of elements that come from either.
    pub fn hull(&self, other: &Self) -> Self {
        let ceilings = |a: &Self, b: &Self| {
            let covers = |bound: &&Dim| b.all_ceilings().any(|own| (*bound - own).at_least(0));
            let both = a.ceilings.iter().filter(covers).cloned().collect::<Vec<_>>();
            both.into_iter()
        };
        let upper = |a: &Self, b: &Self| symbolic(ceilings(a, b).chain(ceilings(b, a)));
        Self {
            floors: upper(&self.neg(), &other.neg()).iter().map(|bound| -bound).collect(),
            ceilings: upper(self, other),
            nonzero: self.excludes_zero() && other.excludes_zero(),
            ..Self::between(self.low.min(other.low), self.high.max(other.high))
        }
    }

    /// The upper bounds alone, with `low` as the lower one.
    pub fn down_to(&self, low: i128) -> Self {
        Self { ceilings: self.ceilings.clone(), ..Self::between(low, self.high.max(low)) }
    }

    pub fn neg(&self) -> Self {
        let flip = |bounds: &Bounds| symbolic(bounds.iter().map(|bound| -bound));
        Self {
            floors: flip(&self.ceilings),
            ceilings: flip(&self.floors),
            nonzero: self.nonzero,
            ..Self::between(-self.high, -self.low)
        }
    }

    fn add(&self, other: &Self) -> Self {
        let upper = |a: &Self, b: &Self| {
            symbolic(a.all_ceilings().flat_map(|x| b.all_ceilings().map(move |y| &x + y)))
        };
        Self {
            floors: upper(&self.neg(), &other.neg()).iter().map(|bound| -bound).collect(),
            ceilings: upper(self, other),
            ..Self::between(self.low + other.low, self.high + other.high)
        }
    }

    fn mul(&self, other: &Self) -> Self {
        let mut corners = [
            (self.low, other.low),
            (self.low, other.high),
            (self.high, other.low),
            (self.high, other.high),
        ]
        .map(|(a, b)| a.saturating_mul(b));
        corners.sort_unstable();
        let mut product = Self::between(corners[0], corners[3]);
        if self.low >= 0 && other.low >= 0 {
            let pairs = self.all_ceilings().flat_map(|a| other.all_ceilings().map(move |b| &a * b));
            product.ceilings = symbolic(pairs);
        }
        product
    }

    fn max(&self, other: &Self) -> Self {
        let floors = symbolic(self.floors.iter().chain(&other.floors).cloned());
        Self { low: self.low.max(other.low), floors, ..self.hull(other) }
    }

    fn min(&self, other: &Self) -> Self {
        self.neg().max(&other.neg()).neg()
    }

    pub fn unary(&self, op: Unary, dtype: DType) -> Option<Self> {
        Some(match op {
            Unary::Neg => self.neg(),
            Unary::Abs => {
                let magnitude = self.max(&self.neg());
                Self { low: magnitude.low.max(self.nonzero.into()), ..magnitude }
            }
            Unary::Sign => Self::between(self.low.signum(), self.high.signum()),
            Unary::Not if dtype == DType::Bool => Self::between(1 - self.high, 1 - self.low),
            _ => return None,
        })
    }

    pub fn binary(&self, op: Binary, other: &Self, dtype: DType) -> Option<Self> {
        Some(match op {
            Binary::Add => self.add(other),
            Binary::Sub => self.add(&other.neg()),
            Binary::Mul => self.mul(other),
            Binary::Max => self.max(other),
            Binary::Min => self.min(other),
            Binary::Or if dtype == DType::Bool => self.max(other),
            Binary::And if dtype == DType::Bool => self.min(other),
            Binary::And if other.low >= 0 => other.down_to(0),
            Binary::And | Binary::Shr if self.low >= 0 => self.down_to(0),
            Binary::Div if self.low >= 0 && other.low >= 1 => {
                Self { high: self.high / other.low, ..self.down_to(self.low / other.high.max(1)) }
            }
            Binary::Rem if other.low >= 1 => {
                let below = Self::positions(other);
                if self.low >= 0 { below.min(self) } else { below.hull(&below.neg()) }
            }
            _ => return None,
        })
    }

    /// Whether every element is at most `slack` above every element of `other`.
    fn at_most(&self, other: &Self, slack: i64, holds: &mut dyn FnMut(&Condition) -> bool) -> bool {
        let mut pairs =
            self.all_ceilings().flat_map(|a| other.all_floors().map(move |b| (a.clone(), b)));
        self.high <= other.low + i128::from(slack)
            || pairs.any(|(a, b)| {
                let claim = Condition::at_most(a, b + slack);
                claim.decide().unwrap_or_else(|| !claim.overflowed() && holds(&claim))
            })
    }

    /// Whether `relation` holds between every element and every element of `other`.
    pub fn always(
        &self,
        relation: Compare,
        other: &Self,
        holds: &mut dyn FnMut(&Condition) -> bool,
    ) -> bool {
        let apart = |a: &Self, b: &Self| a.nonzero && (b.low, b.high) == (0, 0);
        match relation {
            Compare::Le => self.at_most(other, 0, holds),
            Compare::Lt => self.at_most(other, -1, holds),
            Compare::Ge => other.at_most(self, 0, holds),
            Compare::Gt => other.at_most(self, -1, holds),
            Compare::Eq => self.at_most(other, 0, holds) && other.at_most(self, 0, holds),
            Compare::Ne => {
                apart(self, other)
                    || apart(other, self)
                    || self.at_most(other, -1, holds)
                    || other.at_most(self, -1, holds)
            }
        }
    }

    /// Takes in that each element stands in `relation` to some element of `other`. Only an empty
    /// tensor meets bounds that cross, and nothing is learned of it.
    pub fn learn(&mut self, relation: Compare, other: &Self) {
        let capped = |x: &Self, cap: &Self, gap: i64| {
            let ceilings = cap.ceilings.iter().map(|bound| bound - gap).chain(x.ceilings.clone());
            let high = x.high.min(cap.high - i128::from(gap));
            Self { high, ceilings: symbolic(ceilings), ..x.clone() }
        };
        let raised = |x: &Self, gap| capped(&x.neg(), &other.neg(), gap).neg();
        let learned = match relation {
            Compare::Le => capped(self, other, 0),
            Compare::Lt => capped(self, other, 1),
            Compare::Ge => raised(self, 0),
            Compare::Gt => raised(self, 1),
            Compare::Eq => raised(&capped(self, other, 0), 0),
            Compare::Ne if (other.low, other.high) == (0, 0) => {
                let (low, high) = (i128::from(self.low == 0), i128::from(self.high == 0));
                Self { low: self.low + low, high: self.high - high, nonzero: true, ..self.clone() }
            }
            Compare::Ne => return,
        };
        if learned.low <= learned.high {
            *self = learned;
        }
    }
}
