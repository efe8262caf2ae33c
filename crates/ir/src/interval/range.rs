//! The abstract value of a tensor, and how the elementwise ops and the folds act on it.
//!
//! A range is a claim about every element, so it says nothing of an empty tensor. An op without
//! a rule here gives any value of its dtype, which is always sound.

use super::floats::Floats;
use super::integers::Integers;
use crate::op::{Binary, Compare, Monoid, Unary};
use crate::{Condition, DType, Literal, Scalar};

#[derive(Clone, Debug)]
pub(super) enum Range {
    Integers(Integers),
    Floats(Floats),
}

impl Range {
    pub fn any(dtype: DType) -> Self {
        if dtype.is_float() {
            Self::Floats(Floats::any(dtype))
        } else {
            Self::Integers(Integers::any(dtype))
        }
    }

    pub fn of(literal: &Literal) -> Self {
        if literal.dtype().is_float() {
            let values = literal.elements().map(Scalar::to_f64);
            return Self::Floats(Floats::around(literal.dtype(), values, false));
        }
        let values = || literal.elements().filter_map(Scalar::to_int);
        Self::Integers(Integers::between(values().min().unwrap_or(0), values().max().unwrap_or(0)))
    }

    fn truth(may_be_false: bool, may_be_true: bool) -> Self {
        Self::Integers(Integers::between(
            (!may_be_false).into(),
            (may_be_true || !may_be_false).into(),
        ))
    }

    /// The value of every element of a `bool` tensor, if they have one.
    pub fn as_bool(&self) -> Option<bool> {
        let Self::Integers(range) = self else { return None };
        (range.low == range.high).then_some(range.low != 0)
    }

    pub fn hull(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            (Self::Integers(a), Self::Integers(b)) => Some(Self::Integers(a.hull(b))),
            (Self::Floats(a), Self::Floats(b)) => Some(Self::Floats(a.hull(b))),
            _ => None,
        }
    }

    /// What holds of elements that lie in both.
    pub fn meet(mut self, other: Self) -> Self {
        match (&mut self, &other) {
            (Self::Integers(a), Self::Integers(b)) => a.learn(Compare::Eq, b),
            (Self::Floats(a), Self::Floats(b)) => {
                let nan = a.nan && b.nan;
                a.learn(Compare::Eq, b);
                a.nan = nan;
            }
            _ => {}
        }
        self
    }

    pub fn unary(&self, op: Unary, dtype: DType) -> Option<Self> {
        Some(match self {
            Self::Integers(x) => Self::Integers(x.unary(op, dtype)?.within(dtype)),
            Self::Floats(x) => Self::Floats(x.unary(op)?),
        })
    }

    pub fn binary(&self, op: Binary, other: &Self, dtype: DType, is_square: bool) -> Option<Self> {
        Some(match (self, other) {
            (Self::Integers(a), Self::Integers(b)) => {
                Self::Integers(a.binary(op, b, dtype)?.within(dtype))
            }
            (Self::Floats(a), Self::Floats(b)) => Self::Floats(a.binary(op, b, is_square)?),
            _ => return None,
        })
    }

    /// `holds` proves claims about sizes. It is asked only toward a verdict of true, since that is
    /// the one that removes a check.
    pub fn compare(
        &self,
        relation: Compare,
        other: &Self,
        holds: &mut dyn FnMut(&Condition) -> bool,
    ) -> Option<Self> {
        let opposite = relation.negated();
        Some(match (self, other) {
            (Self::Integers(a), Self::Integers(b)) => {
                let never = a.always(opposite, b, &mut |_| false);
                Self::truth(never || !a.always(relation, b, holds), !never)
            }
            (Self::Floats(a), Self::Floats(b)) => {
                let (nan, is_ne) = (a.nan || b.nan, relation == Compare::Ne);
                Self::truth(
                    nan && !is_ne || !a.always(relation, b),
                    nan && is_ne || !a.always(opposite, b),
                )
            }
            _ => return None,
        })
    }

    /// Every cast but the one to `bool` and the wrapping one is monotone.
    pub fn cast(&self, to: DType) -> Option<Self> {
        Some(match self {
            Self::Integers(x) if to == DType::Bool => Self::truth(!x.excludes_zero(), true),
            Self::Floats(x) if to == DType::Bool => Self::truth(!x.excludes_zero(), true),
            Self::Integers(x) if to.is_float() => {
                let ends = [x.low, x.high].map(|end| Scalar::from_int(to, end).to_f64());
                Self::Floats(Floats::around(to, ends, false))
            }
            Self::Integers(x) => Self::Integers(x.clone().within(to)),
            Self::Floats(x) if to.is_float() => {
                Self::Floats(Floats::around(to, [x.low, x.high], x.nan))
            }
            Self::Floats(x) => {
                let [low, high] = [x.low, x.high].map(|end| Scalar::from_f64(to, end).to_int());
                let zero = Integers::between(0, 0);
                let range = Integers::between(low?, high?);
                Self::Integers(if x.nan { range.hull(&zero) } else { range })
            }
        })
    }

    /// The fold of elements in this range, of which there is at least one if `is_filled`.
    pub fn fold(&self, monoid: Monoid, dtype: DType, is_filled: bool) -> Option<Self> {
        match (monoid, self) {
            (Monoid::Max | Monoid::Min, _) if is_filled => Some(self.clone()),
            // No size lies beyond these identities, so a symbolic bound survives them.
            (Monoid::Max, Self::Integers(x)) if dtype == DType::I64 => {
                Some(Self::Integers(x.down_to(i64::MIN.into())))
            }
            (Monoid::Min, Self::Integers(x)) if dtype == DType::I64 => {
                Some(Self::Integers(x.neg().down_to(-i128::from(i64::MAX)).neg()))
            }
            (Monoid::Max | Monoid::Min, _) => self.hull(&Self::of(&monoid.identity(dtype).into())),
            (Monoid::Sum, Self::Floats(x)) => x.sum().map(Self::Floats),
            (Monoid::Sum | Monoid::Prod, _) => None,
        }
    }

    /// Takes in that each element stands in `relation` to some element of `other`.
    pub fn learn(&mut self, relation: Compare, other: &Self) {
        match (self, other) {
            (Self::Integers(a), Self::Integers(b)) => a.learn(relation, b),
            (Self::Floats(a), Self::Floats(b)) if a.dtype == b.dtype => a.learn(relation, b),
            _ => {}
        }
    }
}
