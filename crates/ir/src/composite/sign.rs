//! What is plainly known of the sign of a size, from its form and from the user's requirements.
//!
//! It only makes types simpler: a size whose sign is not found here is clamped by a maximum.

use super::array::Scope;
use crate::op::Compare;
use crate::{Atom, Condition, Dim};

impl Scope<'_> {
    /// Whether `size` is at least 0, or at least a difference that is required to be.
    pub fn is_nonnegative(&self, size: &Dim) -> bool {
        size.as_constant().map_or_else(
            || {
                let gaps = self.build(|builder| gaps(builder.requires()));
                is_plainly_nonnegative(size)
                    || gaps.iter().any(|gap| is_plainly_nonnegative(&(size - gap)))
            },
            |size| size >= 0,
        )
    }

    /// `max(size, 0)`, with the constant term outside the maximum: so `x[2:]`, `x[1:-1]` and
    /// `x[:-2]` have lengths of one normal form.
    pub fn positive_part(&self, size: &Dim) -> Dim {
        if self.is_nonnegative(size) {
            return size.clone();
        }
        if self.is_nonnegative(&-size) {
            return Dim::ZERO;
        }
        let constant = size.terms().into_iter().find(|(product, _)| product.is_empty());
        let constant = Dim::from(constant.map_or(0, |(_, value)| value));
        (size - &constant).greater(&-&constant) + constant
    }
}

/// Differences that `conditions` require not to be negative.
fn gaps(conditions: &[Condition]) -> Vec<Dim> {
    let of_one = |condition: &Condition| match condition {
        Condition::Compare(Compare::Eq, a, b) => vec![a - b, b - a],
        Condition::Compare(Compare::Le, low, high) | Condition::Compare(Compare::Ge, high, low) => {
            vec![high - low]
        }
        Condition::Compare(Compare::Lt, low, high) | Condition::Compare(Compare::Gt, high, low) => {
            vec![high - low - 1]
        }
        Condition::All(parts) => gaps(parts),
        Condition::Compare(Compare::Ne, ..) | Condition::Any(_) => vec![],
    };
    conditions.iter().flat_map(of_one).collect()
}

/// Also tries `a / k` in place of a subtracted `a // k`, which it is at least.
fn is_plainly_nonnegative(size: &Dim) -> bool {
    let without_floor = |(product, coefficient): (Vec<Atom>, i64)| match &product[..] {
        [Atom::FloorDiv(a, k)] if coefficient < 0 && k.at_least(1) => {
            ((size - a.floor_div(k) * coefficient) * k + a * coefficient + k - 1).at_least(0)
        }
        _ => false,
    };
    size.at_least(0) || size.terms().into_iter().any(without_floor)
}
