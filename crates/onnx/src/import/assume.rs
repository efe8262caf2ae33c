//! A model cannot state what it requires of its sizes, so whatever its ops need becomes a
//! requirement of the program. Simple needs are also fed back into the import, to keep types plain.

use std::collections::BTreeSet;

use tensure_ir::op::Compare;
use tensure_ir::{Atom, Builder, Condition, Dim, Program, Result, Sizes, Symbol, Type};

#[derive(Default)]
pub struct Assumptions {
    /// Symbols that must equal a number, or what other symbols give.
    pub definitions: Sizes,
    /// Which side of a minimum or maximum must win.
    pub bounds: Vec<Condition>,
}

impl Assumptions {
    /// Takes in the equalities that `program` needs, and tells whether any was new. A symbol that
    /// is not among the `named` ones gives way first.
    pub fn learn(&mut self, program: &Program, named: &BTreeSet<Symbol>) -> bool {
        let before = self.definitions.len() + self.bounds.len();
        for obligation in program.obligations() {
            let claim = obligation.claim.substitute(&self.definitions);
            let Condition::Compare(Compare::Eq, a, b) = &claim else { continue };
            if claim.decide().is_some() {
                continue;
            }
            if let Some(mut definition) = definition(a, b, named) {
                self.definitions.values_mut().for_each(|dim| *dim = dim.substitute(&definition));
                self.bounds.iter_mut().for_each(|bound| *bound = bound.substitute(&definition));
                self.definitions.append(&mut definition);
            } else if let Some(bound) = bound(&(a - b)).filter(|new| !self.bounds.contains(new)) {
                self.bounds.push(bound);
            }
        }
        self.definitions.len() + self.bounds.len() > before
    }
}

fn definition(a: &Dim, b: &Dim, named: &BTreeSet<Symbol>) -> Option<Sizes> {
    let candidate = |(side, value): (&Dim, &Dim)| {
        let symbol = side.as_symbol().filter(|symbol| !value.symbols().contains(*symbol))?;
        let is_plain = value.as_symbol().is_some() || value.as_constant().is_some();
        let is_named = named.contains(symbol);
        (is_plain || !is_named).then(|| (is_named, Sizes::from([(symbol.clone(), value.clone())])))
    };
    let candidates = [(a, b), (b, a)].into_iter().filter_map(candidate);
    candidates.min_by_key(|(is_named, _)| *is_named).map(|(_, definition)| definition)
}

/// `low <= high`, if `zero` is `±(max(low, high) - high)`.
fn bound(zero: &Dim) -> Option<Condition> {
    zero.terms().into_iter().flat_map(|(product, _)| product).find_map(|atom| {
        let Atom::Max(a, b) = atom else { return None };
        [(&a, &b), (&b, &a)].into_iter().find_map(|(low, high)| {
            let excess = a.greater(&b) - high;
            (excess == *zero || -&excess == *zero).then(|| Condition::at_most(low, high))
        })
    })
}

/// `program`, requiring all that it was obliged to prove.
pub fn require_obligations(program: Program) -> Result<Program> {
    if program.obligations().is_empty() {
        return Ok(program);
    }
    let mut builder = Builder::new();
    let claims = program.obligations().iter().map(|obligation| obligation.claim.clone());
    program.requires().iter().cloned().chain(claims).for_each(|claim| builder.require(claim));
    let params = builder.params_of(&program, Type::clone);
    let results = builder.inline(&program, &params)?;
    Ok(builder.finish(&results))
}
