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

/// The size of an axis. Arithmetic is exact. A result that outgrows 64 bits, or the limits on a
/// polynomial, is an [overflow](Dim::overflowed): it spreads to all that is computed from it,
/// settles no claim, and is refused wherever it enters a program.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Dim(Form);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Form {
    Constant(i64),
    Polynomial(Arc<Polynomial>),
    Overflow,
}

#[derive(Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Polynomial {
    terms: Terms,
    /// How many terms and atoms it has when written out, nested ones included.
    weight: usize,
    /// How deeply its atoms nest.
    depth: usize,
}

/// These bound the time and the stack that any one operation on a dimension takes.
const MAX_WEIGHT: usize = 4096;
const MAX_DEPTH: usize = 64;

/// What to tell a user about an overflow.
pub(crate) const OVERFLOW: &str =
    "a size is past the limits of 64 bits, 4096 terms and factors, and 64 nested quotients";

impl Atom {
    fn operands(&self) -> impl Iterator<Item = &Dim> {
        let pair = match self {
            Atom::Symbol(_) => None,
            Atom::FloorDiv(a, b) | Atom::TruncDiv(a, b) | Atom::Max(a, b) => Some([a, b]),
        };
        pair.into_iter().flatten()
    }
}

impl Dim {
    pub const ZERO: Dim = Dim(Form::Constant(0));
    pub const ONE: Dim = Dim(Form::Constant(1));
    const OVERFLOW: Dim = Dim(Form::Overflow);

    pub fn symbol(name: impl Into<Symbol>) -> Self {
        Self::atom(Atom::Symbol(name.into()))
    }

    fn atom(atom: Atom) -> Self {
        Self::from_terms([(vec![atom], 1)])
    }

    fn from_terms(parts: impl IntoIterator<Item = (Vec<Atom>, i64)>) -> Self {
        let mut terms = Terms::new();
        for (product, coefficient) in parts {
            let total = terms.entry(product).or_insert(0);
            let Some(sum) = total.checked_add(coefficient) else { return Dim::OVERFLOW };
            *total = sum;
        }
        terms.retain(|_, coefficient| *coefficient != 0);
        if terms.keys().all(Vec::is_empty) {
            return terms.values().sum::<i64>().into();
        }
        let (mut weight, mut depth) = (terms.keys().map(|product| product.len() + 1).sum(), 0);
        for operand in terms.keys().flatten().flat_map(Atom::operands) {
            match &operand.0 {
                Form::Constant(_) => {}
                Form::Polynomial(inner) => {
                    weight += inner.weight;
                    depth = depth.max(inner.depth + 1);
                }
                Form::Overflow => return Dim::OVERFLOW,
            }
        }
        if weight > MAX_WEIGHT || depth > MAX_DEPTH {
            return Dim::OVERFLOW;
        }
        Self(Form::Polynomial(Arc::new(Polynomial { terms, weight, depth })))
    }

    fn checked(value: Option<i64>) -> Self {
        value.map_or(Dim::OVERFLOW, Dim::from)
    }

    /// Whether the value was lost, because it grew too large or too intricate.
    pub fn overflowed(&self) -> bool {
        self.0 == Form::Overflow
    }

    /// The name, if this is one symbol and nothing else.
    pub fn as_symbol(&self) -> Option<&Symbol> {
        let Form::Polynomial(polynomial) = &self.0 else { return None };
        match polynomial.terms.first_key_value().map(|(product, scale)| (&product[..], scale)) {
            Some(([Atom::Symbol(name)], 1)) if polynomial.terms.len() == 1 => Some(name),
            _ => None,
        }
    }

    /// Writes `self` as `slope * symbol + rest`, where neither part mentions the symbol.
    pub(crate) fn linear_in(&self, symbol: &Symbol) -> Option<(Dim, Dim)> {
        let atom = Atom::Symbol(symbol.clone());
        let slope = Dim::from_terms(self.terms().into_iter().filter_map(|(mut product, scale)| {
            product.remove(product.iter().position(|factor| *factor == atom)?);
            Some((product, scale))
        }));
        let rest = self - &slope * Dim::atom(atom);
        let is_free = |dim: &Dim| !dim.overflowed() && !dim.symbols().contains(symbol);
        (is_free(&slope) && is_free(&rest)).then_some((slope, rest))
    }

    /// The monomials: each a sorted product of atoms (empty for the constant) and a coefficient.
    pub fn terms(&self) -> Vec<(Vec<Atom>, i64)> {
        match &self.0 {
            Form::Constant(0) | Form::Overflow => vec![],
            Form::Constant(value) => vec![(vec![], *value)],
            Form::Polynomial(sum) => sum.terms.iter().map(|(p, c)| (p.clone(), *c)).collect(),
        }
    }

    pub fn as_constant(&self) -> Option<i64> {
        match self.0 {
            Form::Constant(value) => Some(value),
            Form::Polynomial(_) | Form::Overflow => None,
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
                Dim::checked(a.checked_div(b)) - i64::from(inexact)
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
            return if b == 0 { Dim::ZERO } else { Dim::checked(a.checked_div(b)) };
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

    /// The operands, if this is the result of [`Dim::modulo`].
    pub fn as_modulo(&self) -> Option<(Dim, Dim)> {
        self.terms().into_iter().flat_map(|(product, _)| product).find_map(|atom| match atom {
            Atom::FloorDiv(a, b) if a.modulo(&b) == *self => Some((a, b)),
            _ => None,
        })
    }

    /// The operands, if this is the result of [`Dim::lesser`].
    fn as_lesser(&self) -> Option<(Dim, Dim)> {
        self.terms().into_iter().flat_map(|(product, _)| product).find_map(|atom| match atom {
            Atom::Max(a, b) if a.lesser(&b) == *self => Some((a, b)),
            _ => None,
        })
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
        } else if let Some(rest) = self.without_choice_below(other) {
            rest.greater(other)
        } else if let Some(rest) = other.without_choice_below(self) {
            rest.greater(self)
        } else {
            Dim::atom(Atom::Max(self.min(other).clone(), self.max(other).clone()))
        }
    }

    /// For `max(a, b) + c` with `b + c <= floor`, gives `a + c`. Without this, each of a chain of
    /// clamped slices would nest one level deeper.
    fn without_choice_below(&self, floor: &Dim) -> Option<Dim> {
        self.terms().into_iter().find_map(|(product, scale)| {
            let ([Atom::Max(a, b)], 1) = (&product[..], scale) else { return None };
            let rest = self - Dim::atom(product[0].clone());
            let kept = |kept: &Dim, other: &Dim| {
                (floor - (other + &rest)).at_least(0).then(|| kept + &rest)
            };
            kept(a, b).or_else(|| kept(b, a))
        })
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
            Form::Polynomial(polynomial) => &polynomial.terms,
            Form::Overflow => return None,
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
        let Form::Polynomial(polynomial) = &self.0 else { return self.clone() };
        let factor = |atom: &Atom| match atom {
            Atom::Symbol(name) => {
                sizes.get(name).cloned().unwrap_or_else(|| Dim::atom(atom.clone()))
            }
            Atom::FloorDiv(a, b) => a.substitute(sizes).floor_div(&b.substitute(sizes)),
            Atom::TruncDiv(a, b) => a.substitute(sizes).trunc_div(&b.substitute(sizes)),
            Atom::Max(a, b) => a.substitute(sizes).greater(&b.substitute(sizes)),
        };
        polynomial.terms.iter().fold(Dim::ZERO, |sum, (product, &coefficient)| {
            sum + product.iter().fold(Dim::from(coefficient), |term, atom| term * factor(atom))
        })
    }

    pub fn symbols(&self) -> BTreeSet<Symbol> {
        let mut symbols = BTreeSet::new();
        self.collect_symbols(&mut symbols);
        symbols
    }

    pub fn collect_symbols(&self, symbols: &mut BTreeSet<Symbol>) {
        let Form::Polynomial(polynomial) = &self.0 else { return };
        for atom in polynomial.terms.keys().flatten() {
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
            (Some(a), Some(b)) => Dim::checked(a.checked_add(b)),
            _ if self.overflowed() || other.overflowed() => Dim::OVERFLOW,
            _ => Dim::from_terms(self.terms().into_iter().chain(other.terms())),
        }
    }

    fn minus(&self, other: &Dim) -> Dim {
        self.plus(&-other)
    }

    fn times(&self, other: &Dim) -> Dim {
        if let (Some(a), Some(b)) = (self.as_constant(), other.as_constant()) {
            return Dim::checked(a.checked_mul(b));
        }
        let (left, right) = (self.terms(), other.terms());
        if self.overflowed() || other.overflowed() || left.len() * right.len() > MAX_WEIGHT {
            return Dim::OVERFLOW;
        }
        let pairs = left.iter().flat_map(|a| right.iter().map(move |b| (a, b)));
        let products = pairs.map(|((p, a), (q, b))| {
            let mut product = [&p[..], &q[..]].concat();
            product.sort();
            Some((product, a.checked_mul(*b)?))
        });
        products.collect::<Option<Vec<_>>>().map_or(Dim::OVERFLOW, Dim::from_terms)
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
        Dim::checked(value.try_into().ok())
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

/// A dimension as it stands beside `//` or `%`.
fn operand(dim: &Dim) -> String {
    match dim.to_string() {
        text if text.contains([' ', '*', '-', '/']) => format!("({text})"),
        text => text,
    }
}

impl fmt::Display for Atom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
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
        if self.overflowed() {
            return f.write_str("<too large>");
        }
        if let Some((a, b)) = self.as_modulo() {
            return write!(f, "{} % {}", operand(&a), operand(&b));
        }
        if let Some((a, b)) = self.as_lesser() {
            return write!(f, "min({a}, {b})");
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
