//! Dimensions: integer polynomials over symbols and quotients, kept in a normal form.
//!
//! Two dimensions that compare equal are equal for all sizes. The converse needs a prover.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::{Add, Mul, Neg, Sub};
use std::sync::Arc;

/// The name of a size.
pub type Symbol = Arc<str>;

/// Values for symbols.
pub type Sizes = BTreeMap<Symbol, Dim>;

/// A factor that the polynomial arithmetic cannot see into. Division by zero gives zero.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Atom {
    Symbol(Symbol),
    FloorDiv(Dim, Dim),
    TruncDiv(Dim, Dim),
    Max(Dim, Dim),
}

/// Sorted products of atoms, each with its nonzero coefficient.
type Terms = BTreeMap<Vec<Atom>, i64>;

/// The size of an axis. Arithmetic saturates, so that an absurd size stays absurd and is refused
/// by the limit on a tensor's bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Dim(Form);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Form {
    Constant(i64),
    Polynomial(Arc<Terms>),
}

impl Dim {
    pub const ZERO: Dim = Dim(Form::Constant(0));
    pub const ONE: Dim = Dim(Form::Constant(1));

    pub fn symbol(name: impl Into<Symbol>) -> Self {
        Self::atom(Atom::Symbol(name.into()))
    }

    fn atom(atom: Atom) -> Self {
        Self::from_terms([(vec![atom], 1)])
    }

    fn from_terms(terms: impl IntoIterator<Item = (Vec<Atom>, i64)>) -> Self {
        let mut sum = Terms::new();
        for (product, coefficient) in terms {
            let total = sum.entry(product).or_insert(0);
            *total = total.saturating_add(coefficient);
        }
        sum.retain(|_, coefficient| *coefficient != 0);
        if sum.keys().all(Vec::is_empty) {
            return sum.values().sum::<i64>().into();
        }
        Self(Form::Polynomial(Arc::new(sum)))
    }

    /// The monomials: each a sorted product of atoms (empty for the constant) and a coefficient.
    pub fn terms(&self) -> Vec<(Vec<Atom>, i64)> {
        match &self.0 {
            Form::Constant(0) => vec![],
            Form::Constant(value) => vec![(vec![], *value)],
            Form::Polynomial(terms) => terms.iter().map(|(p, c)| (p.clone(), *c)).collect(),
        }
    }

    pub fn as_constant(&self) -> Option<i64> {
        match self.0 {
            Form::Constant(value) => Some(value),
            Form::Polynomial(_) => None,
        }
    }

    pub fn as_usize(&self) -> Option<usize> {
        self.as_constant()?.try_into().ok()
    }

    pub fn product<'a>(dims: impl IntoIterator<Item = &'a Dim>) -> Dim {
        dims.into_iter().fold(Dim::ONE, |product, dim| product * dim)
    }

    /// The quotient, rounded toward negative infinity.
    pub fn floor_div(&self, divisor: &Dim) -> Dim {
        match (self.as_constant(), divisor.as_constant()) {
            (_, Some(0)) => Dim::ZERO,
            (Some(a), Some(b)) => {
                let inexact = a.wrapping_rem(b) != 0 && (a < 0) != (b < 0);
                (a.saturating_div(b) - i64::from(inexact)).into()
            }
            _ => {
                let (quotient, rest) = self.split_multiples(divisor);
                match (rest.as_constant(), divisor.as_constant()) {
                    (Some(0), _) => quotient,
                    (Some(_), Some(_)) => quotient + rest.floor_div(divisor),
                    _ => quotient + Dim::atom(Atom::FloorDiv(rest, divisor.clone())),
                }
            }
        }
    }

    /// The quotient, rounded toward zero.
    pub fn trunc_div(&self, divisor: &Dim) -> Dim {
        if let (Some(a), Some(b)) = (self.as_constant(), divisor.as_constant()) {
            return if b == 0 { Dim::ZERO } else { a.saturating_div(b).into() };
        }
        let (quotient, rest) = self.split_multiples(divisor);
        if rest == Dim::ZERO {
            quotient
        } else if self.at_least(0) && divisor.at_least(0) {
            self.floor_div(divisor)
        } else {
            Dim::atom(Atom::TruncDiv(self.clone(), divisor.clone()))
        }
    }

    /// The remainder of [`Dim::floor_div`].
    pub fn modulo(&self, divisor: &Dim) -> Dim {
        self - self.floor_div(divisor) * divisor
    }

    /// Writes `self` as `quotient * divisor + rest`, taking out the terms that a positive
    /// monomial divides.
    fn split_multiples(&self, divisor: &Dim) -> (Dim, Dim) {
        let mut quotient = Dim::ZERO;
        if divisor.at_least(1) {
            if self == divisor {
                return (Dim::ONE, Dim::ZERO);
            }
            if let [(factors, scale)] = &divisor.terms()[..] {
                let divide = |(mut product, coefficient): (Vec<Atom>, i64)| {
                    for factor in factors {
                        product.remove(product.iter().position(|atom| atom == factor)?);
                    }
                    (coefficient % scale == 0).then(|| (product, coefficient / scale))
                };
                quotient = Dim::from_terms(self.terms().into_iter().filter_map(divide));
            }
        }
        let rest = self - &quotient * divisor;
        (quotient, rest)
    }

    pub fn greater(&self, other: &Dim) -> Dim {
        if (self - other).at_least(0) {
            self.clone()
        } else if (other - self).at_least(0) {
            other.clone()
        } else {
            Dim::atom(Atom::Max(self.min(other).clone(), self.max(other).clone()))
        }
    }

    pub fn lesser(&self, other: &Dim) -> Dim {
        self + other - self.greater(other)
    }

    /// Whether the form alone shows that `self >= bound`, given that every symbol is at least 1.
    pub fn at_least(&self, bound: i64) -> bool {
        self.lower_bound().is_some_and(|least| least >= bound)
    }

    fn lower_bound(&self) -> Option<i64> {
        let terms = match &self.0 {
            Form::Constant(value) => return Some(*value),
            Form::Polynomial(terms) => terms,
        };
        let factor_bound = |atom: &Atom| match atom {
            Atom::Symbol(_) => Some(1),
            Atom::FloorDiv(a, b) | Atom::TruncDiv(a, b) => {
                let least = a.lower_bound().filter(|&least| least >= 0 && b.at_least(0))?;
                Some(b.as_constant().and_then(|b| least.checked_div(b)).unwrap_or(0))
            }
            Atom::Max(a, b) => a.lower_bound().max(b.lower_bound()).filter(|&least| least >= 0),
        };
        terms.iter().try_fold(0i64, |sum, (product, &coefficient)| {
            if coefficient < 0 && !product.is_empty() {
                return None;
            }
            let mut factors = product.iter().map(factor_bound);
            sum.checked_add(factors.try_fold(coefficient, |term, least| term.checked_mul(least?))?)
        })
    }

    /// Replaces the symbols that `sizes` names, all at once.
    pub fn substitute(&self, sizes: &Sizes) -> Dim {
        let Form::Polynomial(terms) = &self.0 else { return self.clone() };
        let factor = |atom: &Atom| match atom {
            Atom::Symbol(name) => sizes.get(name).cloned().unwrap_or(Dim::atom(atom.clone())),
            Atom::FloorDiv(a, b) => a.substitute(sizes).floor_div(&b.substitute(sizes)),
            Atom::TruncDiv(a, b) => a.substitute(sizes).trunc_div(&b.substitute(sizes)),
            Atom::Max(a, b) => a.substitute(sizes).greater(&b.substitute(sizes)),
        };
        terms.iter().fold(Dim::ZERO, |sum, (product, &coefficient)| {
            sum + product.iter().fold(Dim::from(coefficient), |term, atom| term * factor(atom))
        })
    }

    pub fn collect_symbols(&self, symbols: &mut BTreeSet<Symbol>) {
        let Form::Polynomial(terms) = &self.0 else { return };
        for atom in terms.keys().flatten() {
            match atom {
                Atom::Symbol(name) => drop(symbols.insert(name.clone())),
                Atom::FloorDiv(a, b) | Atom::TruncDiv(a, b) | Atom::Max(a, b) => {
                    a.collect_symbols(symbols);
                    b.collect_symbols(symbols);
                }
            }
        }
    }

    fn plus(&self, other: &Dim) -> Dim {
        match (self.as_constant(), other.as_constant()) {
            (Some(a), Some(b)) => a.saturating_add(b).into(),
            _ => Dim::from_terms(self.terms().into_iter().chain(other.terms())),
        }
    }

    fn minus(&self, other: &Dim) -> Dim {
        self.plus(&-other)
    }

    fn times(&self, other: &Dim) -> Dim {
        if let (Some(a), Some(b)) = (self.as_constant(), other.as_constant()) {
            return a.saturating_mul(b).into();
        }
        let right = other.terms();
        Dim::from_terms(self.terms().into_iter().flat_map(|(p, a)| {
            right.iter().map(move |(q, b)| {
                let mut product = [&p[..], &q[..]].concat();
                product.sort();
                (product, a.saturating_mul(*b))
            })
        }))
    }
}

impl From<i64> for Dim {
    fn from(value: i64) -> Self {
        Self(Form::Constant(value))
    }
}

impl From<i32> for Dim {
    fn from(value: i32) -> Self {
        i64::from(value).into()
    }
}

impl From<usize> for Dim {
    fn from(value: usize) -> Self {
        i64::try_from(value).unwrap_or(i64::MAX).into()
    }
}

impl From<&Dim> for Dim {
    fn from(value: &Dim) -> Self {
        value.clone()
    }
}

macro_rules! arithmetic {
    ($($operator:ident $method:ident $meaning:ident),*) => {$(
        impl<T: Into<Dim>> $operator<T> for &Dim {
            type Output = Dim;
            fn $method(self, other: T) -> Dim { self.$meaning(&other.into()) }
        }
        impl<T: Into<Dim>> $operator<T> for Dim {
            type Output = Dim;
            fn $method(self, other: T) -> Dim { self.$meaning(&other.into()) }
        }
    )*};
}
arithmetic!(Add add plus, Sub sub minus, Mul mul times);

impl Neg for &Dim {
    type Output = Dim;
    fn neg(self) -> Dim {
        self.times(&Dim::from(-1))
    }
}

impl fmt::Display for Atom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operand = |dim: &Dim| match dim.to_string() {
            text if text.contains([' ', '*', '-']) => format!("({text})"),
            text => text,
        };
        match self {
            Atom::Symbol(name) => f.write_str(name),
            Atom::FloorDiv(a, b) => write!(f, "{}//{}", operand(a), operand(b)),
            Atom::TruncDiv(a, b) => write!(f, "trunc_div({a}, {b})"),
            Atom::Max(a, b) => write!(f, "max({a}, {b})"),
        }
    }
}

/// Prints in Python's notation, highest degree first: `2*n + 1`.
impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(value) = self.as_constant() {
            return write!(f, "{value}");
        }
        let mut terms = self.terms();
        terms.sort_by_key(|(product, _)| std::cmp::Reverse(product.len()));
        for (position, (product, coefficient)) in terms.iter().enumerate() {
            f.write_str(match (position, *coefficient < 0) {
                (0, false) => "",
                (0, true) => "-",
                (_, false) => " + ",
                (_, true) => " - ",
            })?;
            let alone =
                product.len() == 1 && (*coefficient == 1 || position > 0 && *coefficient == -1);
            let scale = (coefficient.unsigned_abs() != 1 || product.is_empty())
                .then(|| coefficient.unsigned_abs().to_string());
            let factors = product.iter().map(|atom| match atom {
                Atom::FloorDiv(..) if !alone => format!("({atom})"),
                _ => atom.to_string(),
            });
            f.write_str(&scale.into_iter().chain(factors).collect::<Vec<_>>().join("*"))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_polynomials_have_one_form() {
        let (n, m) = (Dim::symbol("n"), Dim::symbol("m"));
        assert_eq!((&n + &m) * (&n - &m), &n * &n - &m * &m);
        assert_eq!((&n * &m * 4 + 3).floor_div(&2.into()), &n * &m * 2 + 1);
        assert_eq!((&n * &m).floor_div(&m), n);
        assert_eq!((&n * 2 + 1).to_string(), "2*n + 1");
    }

    #[test]
    fn floored_and_truncated_quotients_differ_below_zero() {
        let (gap, two) = (Dim::symbol("n") - 4, Dim::from(2));
        let sizes = Sizes::from([("n".into(), Dim::ONE)]);
        assert_eq!(gap.floor_div(&two).substitute(&sizes), Dim::from(-2));
        assert_eq!(gap.trunc_div(&two).substitute(&sizes), Dim::from(-1));
    }
}
