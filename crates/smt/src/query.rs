//! Writes a question in SMT-LIB's theory of integers.
//!
//! Symbols and quotients get names of our own, so no user's spelling reaches the solver.

use std::collections::BTreeMap;

use tensure_ir::op::Compare;
use tensure_ir::{Atom, Condition, Dim, Sizes, Symbol, Verdict};

/// Assertions that are satisfiable exactly if the claim has a counterexample.
#[derive(Default)]
pub(crate) struct Query {
    script: String,
    names: BTreeMap<Atom, String>,
    symbols: Vec<(Symbol, String)>,
}

fn integer(value: i64) -> String {
    if value < 0 { format!("(- {})", value.unsigned_abs()) } else { value.to_string() }
}

/// Applies an associative operator to any number of operands.
fn fold(operator: &str, identity: &str, mut operands: Vec<String>) -> String {
    match operands.len() {
        0 => identity.into(),
        1 => operands.remove(0),
        _ => format!("({operator} {})", operands.join(" ")),
    }
}

/// SMT-LIB's `div` floors only for a positive divisor, and leaves division by zero open.
fn floor_div(a: &str, b: &str, is_positive: bool) -> String {
    if is_positive {
        return format!("(div {a} {b})");
    }
    format!("(ite (> {b} 0) (div {a} {b}) (ite (< {b} 0) (div (- {a}) (- {b})) 0))")
}

impl Query {
    pub fn new(assumptions: &[Condition], claim: &Condition) -> Self {
        let mut query = Self::default();
        for assumption in assumptions {
            let formula = query.condition(assumption);
            query.script += &format!("(assert {formula})\n");
        }
        let formula = query.condition(claim);
        query.script += &format!("(assert (not {formula}))\n");
        query
    }

    pub fn script(&self) -> &str {
        &self.script
    }

    /// The command that asks for the symbols' values, if there are any.
    pub fn value_request(&self) -> Option<String> {
        let names: Vec<_> = self.symbols.iter().map(|(_, name)| name.as_str()).collect();
        (!names.is_empty()).then(|| format!("(get-value ({}))\n", names.join(" ")))
    }

    /// Reads the reply to [`Query::value_request`], such as `((a0 3) (a1 4))`.
    pub fn read_values(&self, reply: &str) -> Option<Verdict> {
        let spaced = reply.replace(['(', ')'], " ");
        let (mut words, mut sizes) = (spaced.split_whitespace(), Sizes::new());
        for (symbol, name) in &self.symbols {
            words.next().filter(|word| word == name)?;
            let digits = words.next().filter(|word| word.bytes().all(|b| b.is_ascii_digit()))?;
            let Ok(size) = digits.parse::<i64>() else {
                return Some(Verdict::Unknown("Z3's counterexample is past 64 bits".into()));
            };
            sizes.insert(symbol.clone(), size.into());
        }
        Some(Verdict::Refuted(sizes))
    }

    fn condition(&mut self, condition: &Condition) -> String {
        let mut each =
            |parts: &[Condition]| parts.iter().map(|part| self.condition(part)).collect();
        match condition {
            Condition::All(parts) => fold("and", "true", each(parts)),
            Condition::Any(parts) => fold("or", "false", each(parts)),
            Condition::Compare(relation, a, b) => {
                let operator = match relation {
                    Compare::Eq => "=",
                    Compare::Ne => "distinct",
                    order => order.operator(),
                };
                format!("({operator} {} {})", self.dim(a), self.dim(b))
            }
        }
    }

    fn dim(&mut self, dim: &Dim) -> String {
        let terms = dim.terms().into_iter().map(|(product, scale)| {
            let factors = product.iter().map(|atom| self.atom(atom));
            fold(
                "*",
                "1",
                (scale != 1).then(|| integer(scale)).into_iter().chain(factors).collect(),
            )
        });
        fold("+", "0", terms.collect())
    }

    fn atom(&mut self, atom: &Atom) -> String {
        if let Some(name) = self.names.get(atom) {
            return name.clone();
        }
        let value = match atom {
            Atom::Symbol(_) => None,
            Atom::FloorDiv(a, b) => Some(floor_div(&self.dim(a), &self.dim(b), b.at_least(1))),
            Atom::TruncDiv(a, b) => {
                let (a, b) = (self.dim(a), self.dim(b));
                Some(format!(
                    "(ite (= {b} 0) 0 (ite (>= {a} 0) (div {a} {b}) (- (div (- {a}) {b}))))"
                ))
            }
            Atom::Max(a, b) => {
                let (a, b) = (self.dim(a), self.dim(b));
                Some(format!("(ite (>= {a} {b}) {a} {b})"))
            }
        };
        let name = format!("a{}", self.names.len());
        self.script += &match value {
            Some(value) => format!("(define-fun {name} () Int {value})\n"),
            None => format!("(declare-const {name} Int)\n(assert (>= {name} 1))\n"),
        };
        if let Atom::Symbol(symbol) = atom {
            self.symbols.push((symbol.clone(), name.clone()));
        }
        self.names.insert(atom.clone(), name.clone());
        name
    }
}
