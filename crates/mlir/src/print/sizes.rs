//! Dimensions as `index` values, and claims about them as truth values.

use std::collections::BTreeMap;

use tensure_ir::op::Binary;
use tensure_ir::{Atom, Condition, DType, Dim, Symbol, Unknown};

use super::scalar;
use super::var::{Ty, Var};
use super::writer::Writer;

/// The value of each symbol that is in scope.
#[derive(Clone)]
pub struct Symbols<'w> {
    w: &'w Writer,
    values: BTreeMap<Symbol, Var<'w>>,
}

impl<'w> Symbols<'w> {
    pub fn new(w: &'w Writer) -> Self {
        Self { w, values: BTreeMap::new() }
    }

    pub fn with(&self, symbol: &Symbol, value: Var<'w>) -> Self {
        let mut inner = self.clone();
        inner.values.insert(symbol.clone(), value);
        inner
    }

    pub fn get(&self, symbol: &Symbol) -> Var<'w> {
        self.values[symbol]
    }

    pub fn dim(&self, dim: &Dim) -> Var<'w> {
        dim.terms().iter().rev().fold(self.w.index(0), |sum, (product, scale)| {
            sum + product.iter().fold(self.w.index(*scale), |term, atom| term * self.atom(atom))
        })
    }

    pub fn shape(&self, shape: &[Dim]) -> Vec<Var<'w>> {
        shape.iter().map(|dim| self.dim(dim)).collect()
    }

    fn atom(&self, atom: &Atom) -> Var<'w> {
        match atom {
            Atom::Symbol(symbol) => self.get(symbol),
            Atom::Max(a, b) => self.dim(a).max(self.dim(b)),
            Atom::TruncDiv(a, b) => quotient(self.dim(a), self.dim(b)),
            Atom::FloorDiv(a, b) if a.at_least(0) && b.at_least(0) => {
                quotient(self.dim(a), self.dim(b))
            }
            Atom::FloorDiv(a, b) => {
                let (a, b) = (self.dim(a), self.dim(b));
                let truncated = quotient(a, b);
                truncated.unless((truncated * b).ne(a) & b.ne(0) & (a ^ b).lt(0), truncated - 1)
            }
        }
    }

    /// An `f64` that bounds the magnitude of `dim` and of each step toward it, and cannot wrap.
    pub fn bound(&self, dim: &Dim) -> Var<'w> {
        let factor = |atom: &Atom| match atom {
            Atom::Symbol(symbol) => self.get(symbol).to(Ty::F64),
            Atom::FloorDiv(a, b) | Atom::TruncDiv(a, b) | Atom::Max(a, b) => {
                // Where the operands cannot have wrapped, the atom's own value can be trusted.
                let most = self.bound(a) + self.bound(b);
                most.unless(most.lt(2f64.powi(62)), self.atom(atom).to(Ty::F64).abs())
            }
        };
        dim.terms().iter().fold(self.w.float(Ty::F64, 0.0), |sum, (product, scale)| {
            let scale = sum.like(scale.unsigned_abs() as f64);
            sum + product.iter().fold(scale, |term, atom| term * factor(atom))
        })
    }

    pub fn holds(&self, condition: &Condition) -> Var<'w> {
        match condition {
            Condition::Compare(relation, a, b) => self.dim(a).compare(*relation, self.dim(b), true),
            Condition::All(parts) => {
                parts.iter().fold(self.w.truth(true), |all, part| all & self.holds(part))
            }
            Condition::Any(parts) => {
                parts.iter().fold(self.w.truth(false), |any, part| any | self.holds(part))
            }
        }
    }

    /// The only candidate for the symbol, if its pattern is to equal `size`.
    pub fn solve(&self, unknown: &Unknown, size: Var<'w>) -> Var<'w> {
        if let Some((slope, rest)) = &unknown.line {
            return quotient(size - self.dim(rest), self.dim(slope));
        }
        bisect([size.like(1), size.max(i64::from(u32::MAX))], |value| {
            let trial = self.with(&unknown.symbol, value);
            trial.bound(&unknown.pattern).ge(2f64.powi(62)) | trial.dim(&unknown.pattern).ge(size)
        })
    }
}

/// The first index in `range` from which on `holds` does, or else the range's end.
pub fn bisect<'w>(range: [Var<'w>; 2], holds: impl FnOnce(Var<'w>) -> Var<'w>) -> Var<'w> {
    let [first, _] = range[0].w.iterate(
        range,
        |[low, high]| low.lt(high),
        |[low, high]| {
            let middle = low + (high - low) / 2;
            let holds = holds(middle);
            [(middle + 1).unless(holds, low), high.unless(holds, middle)]
        },
    );
    first
}

/// Truncates, and gives 0 for a divisor of 0.
fn quotient<'w>(a: Var<'w>, b: Var<'w>) -> Var<'w> {
    match b.known() {
        Some(1..) => a / b,
        _ => scalar::binary(Binary::Div, DType::I64, a, b),
    }
}

/// The least `k` for which `2^k` is at least `size`.
pub fn log2_ceiling(size: Var) -> Var {
    match size.known() {
        Some(known) => size.like(i64::from((known as u64).next_power_of_two().ilog2())),
        None => size.w.iterate([size.like(0)], |[k]| power_of_two(k).lt(size), |[k]| [k + 1])[0],
    }
}

pub fn power_of_two(exponent: Var) -> Var {
    exponent.known().map_or_else(|| exponent.like(1) << exponent, |k| exponent.like(1 << k))
}

pub fn volume<'w>(w: &'w Writer, shape: &[Var<'w>]) -> Var<'w> {
    shape.iter().fold(w.index(1), |product, &size| product * size)
}
