//! Claims about sizes: what a user requires, and what an op needs.

use std::collections::BTreeSet;
use std::fmt;

use crate::op::Compare;
use crate::solve::list;
use crate::{Code, Dim, Error, Location, Sizes, Symbol, error};

/// A formula over dimensions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Compare(Compare, Dim, Dim),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Condition {
    pub fn equal(a: impl Into<Dim>, b: impl Into<Dim>) -> Self {
        Self::Compare(Compare::Eq, a.into(), b.into())
    }

    pub fn at_most(a: impl Into<Dim>, b: impl Into<Dim>) -> Self {
        Self::Compare(Compare::Le, a.into(), b.into())
    }

    /// The condition that holds exactly when this one does not.
    pub fn negated(&self) -> Self {
        let each = |parts: &[Condition]| parts.iter().map(Condition::negated).collect();
        match self {
            Self::Compare(relation, a, b) => {
                Self::Compare(relation.negated(), a.clone(), b.clone())
            }
            Self::All(parts) => Self::Any(each(parts)),
            Self::Any(parts) => Self::All(each(parts)),
        }
    }

    /// Whether a dimension in it has [overflowed](Dim::overflowed).
    pub fn overflowed(&self) -> bool {
        match self {
            Self::Compare(_, a, b) => a.overflowed() || b.overflowed(),
            Self::All(parts) | Self::Any(parts) => parts.iter().any(Condition::overflowed),
        }
    }

    /// The truth value for all sizes, if the normal form shows it.
    pub fn decide(&self) -> Option<bool> {
        let fold = |parts: &[Condition], absorbing: bool| {
            let verdicts: Vec<_> = parts.iter().map(Condition::decide).collect();
            if verdicts.contains(&Some(absorbing)) {
                Some(absorbing)
            } else {
                (!verdicts.contains(&None)).then_some(!absorbing)
            }
        };
        match self {
            Self::All(parts) => fold(parts, false),
            Self::Any(parts) => fold(parts, true),
            Self::Compare(relation, a, b) => {
                if let (Some(a), Some(b)) = (a.as_constant(), b.as_constant()) {
                    return Some(relation.holds(a, b));
                }
                let (above, below) = (a - b, b - a);
                let possible = [
                    (!above.at_least(0), -1),
                    (!above.at_least(1) && !below.at_least(1), 0),
                    (!below.at_least(0), 1),
                ];
                let mut outcomes =
                    possible.iter().filter(|sign| sign.0).map(|sign| relation.holds(sign.1, 0));
                outcomes.next().filter(|&first| outcomes.all(|outcome| outcome == first))
            }
        }
    }

    /// An open condition, without the parts that the normal form settles.
    pub(crate) fn open_part(&self) -> Self {
        let join = |parts: &[Condition], whole: fn(Vec<Condition>) -> Self| {
            let open = parts.iter().filter(|part| part.decide().is_none()).map(Self::open_part);
            <[Self; 1]>::try_from(open.collect::<Vec<_>>()).map_or_else(whole, |[only]| only)
        };
        match self {
            Self::Compare(..) => self.clone(),
            Self::All(parts) => join(parts, Self::All),
            Self::Any(parts) => join(parts, Self::Any),
        }
    }

    /// The error for a claim that is false at all sizes. Any that meet `requires` are then a
    /// counterexample, so a short search finds one without a prover.
    pub(crate) fn refutation(&self, failure: String, requires: &[Condition]) -> Error {
        let mut symbols = self.symbols();
        if symbols.is_empty() {
            return Error::new(Code::ShapeMismatch, failure);
        }
        requires.iter().for_each(|condition| condition.collect_symbols(&mut symbols));
        match small_sizes(&symbols, requires) {
            Some(sizes) => {
                error!(ShapeMismatch, "{failure}; counterexample: {}", list(&symbols, &sizes))
            }
            None => error!(ShapeMismatch, "{failure}; this fails at all sizes"),
        }
    }

    pub fn substitute(&self, sizes: &Sizes) -> Self {
        let each = |parts: &[Condition]| parts.iter().map(|part| part.substitute(sizes)).collect();
        match self {
            Self::Compare(op, a, b) => Self::Compare(*op, a.substitute(sizes), b.substitute(sizes)),
            Self::All(parts) => Self::All(each(parts)),
            Self::Any(parts) => Self::Any(each(parts)),
        }
    }

    pub fn symbols(&self) -> BTreeSet<Symbol> {
        let mut symbols = BTreeSet::new();
        self.collect_symbols(&mut symbols);
        symbols
    }

    pub fn collect_symbols(&self, symbols: &mut BTreeSet<Symbol>) {
        match self {
            Self::Compare(_, a, b) => [a, b].into_iter().for_each(|d| d.collect_symbols(symbols)),
            Self::All(parts) | Self::Any(parts) => {
                parts.iter().for_each(|part| part.collect_symbols(symbols));
            }
        }
    }
}

/// Values that meet `requires`, from ever larger boxes while those stay quick to search.
fn small_sizes(symbols: &BTreeSet<Symbol>, requires: &[Condition]) -> Option<Sizes> {
    const MOST_TRIALS: usize = 4096;
    let volume = |side: usize| side.checked_pow(symbols.len().try_into().ok()?);
    let boxes = (0..=MOST_TRIALS.ilog2()).map_while(|power| {
        Some((1 << power, volume(1 << power).filter(|&trials| trials <= MOST_TRIALS)?))
    });
    let point = |side: usize, mut trial: usize| -> Sizes {
        let digit = |symbol: &Symbol| {
            let size = trial % side + 1;
            trial /= side;
            (symbol.clone(), size.into())
        };
        symbols.iter().map(digit).collect()
    };
    boxes
        .flat_map(|(side, trials)| (0..trials).map(move |trial| point(side, trial)))
        .find(|sizes| requires.iter().all(|fact| fact.substitute(sizes).decide() == Some(true)))
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (parts, word) = match self {
            Self::Compare(relation, a, b) => return write!(f, "{a} {} {b}", relation.operator()),
            Self::All(parts) => (parts, " and "),
            Self::Any(parts) => (parts, " or "),
        };
        write!(f, "({})", parts.iter().map(Condition::to_string).collect::<Vec<_>>().join(word))
    }
}

/// A claim that an op needs and that the normal form could not settle.
#[derive(Clone, Debug)]
pub struct Obligation {
    pub claim: Condition,
    /// What goes wrong if the claim is false, naming the op and its types.
    pub failure: String,
    pub location: Option<Location>,
}
