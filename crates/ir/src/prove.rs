//! Settles a program's obligations for all sizes: by normal form where it can, else by a prover.
//!
//! A proof never removes an obligation. [`Program::specialize`] evaluates each one again at the
//! sizes of a call, so an undecided claim is safe, and so is a prover that is wrong.

use crate::dim::OVERFLOW;
use crate::solve::list;
use crate::{Condition, Dim, Error, Obligation, Program, Result, Sizes, Symbol, ensure, error};

/// Decides claims about sizes.
pub trait Prover {
    /// Whether `claim` holds for all values of the symbols that are at least 1 and that meet
    /// the `assumptions`.
    fn decide(&mut self, assumptions: &[Condition], claim: &Condition) -> Verdict;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Proved,
    /// These sizes meet the assumptions and break the claim.
    Refuted(Sizes),
    /// No answer, for this reason.
    Unknown(String),
}

/// What is known of a program's sizes, and the prover that draws conclusions from it.
struct Theory<'a> {
    prover: &'a mut dyn Prover,
    symbols: Vec<Symbol>,
    assumptions: Vec<Condition>,
    /// Symbols that required equalities define, in terms of the other symbols.
    definitions: Sizes,
}

impl<'a> Theory<'a> {
    fn of(program: &Program, facts: &[Condition], prover: &'a mut dyn Prover) -> Result<Self> {
        let mut assumptions = [facts, program.requires()].concat();
        ensure!(!assumptions.iter().any(Condition::overflowed), Limit, "{OVERFLOW}");
        for param in program.params() {
            let ty = program.ty(param.value);
            ty.within_limits(format_args!("parameter {} has", param.name))?;
            let derived = ty.shape.iter().filter(|dim| !dim.at_least(0));
            assumptions.extend(derived.map(|dim| Condition::at_most(0, dim)));
        }
        let mut definitions = Sizes::new();
        for zero in assumptions.iter().flat_map(Condition::equalities) {
            let zero = zero.substitute(&definitions);
            let definition = zero.symbols().into_iter().find_map(|symbol| {
                let (slope, rest) = zero.linear_in(&symbol)?;
                let is_unit = matches!(slope.as_constant(), Some(1 | -1));
                is_unit.then(|| Sizes::from([(symbol, -&rest * slope)]))
            });
            if let Some(mut definition) = definition {
                definitions.values_mut().for_each(|dim| *dim = dim.substitute(&definition));
                definitions.append(&mut definition);
            }
        }
        Ok(Self { prover, symbols: program.plan()?.symbols(), assumptions, definitions })
    }

    fn decide(&mut self, claim: &Condition) -> Verdict {
        let holds = |claim: &Condition| claim.decide() == Some(true);
        let is_assumed = self.assumptions.contains(claim);
        if is_assumed || holds(claim) || holds(&claim.substitute(&self.definitions)) {
            return Verdict::Proved;
        }
        self.ask(claim, &[])
    }

    /// Asks the prover, and believes a counterexample only after evaluating it.
    fn ask(&mut self, claim: &Condition, bounds: &[Condition]) -> Verdict {
        match self.prover.decide(&[&self.assumptions, bounds].concat(), claim) {
            Verdict::Refuted(mut sizes) => {
                for symbol in &self.symbols {
                    sizes.entry(symbol.clone()).or_insert(Dim::ONE);
                }
                if self.admits(&sizes) && claim.substitute(&sizes).decide() == Some(false) {
                    Verdict::Refuted(sizes)
                } else {
                    Verdict::Unknown("the solver's counterexample could not be confirmed".into())
                }
            }
            verdict => verdict,
        }
    }

    fn facts(&self) -> String {
        self.assumptions.iter().map(Condition::to_string).collect::<Vec<_>>().join(", ")
    }

    fn admits(&self, sizes: &Sizes) -> bool {
        sizes.values().all(|size| size.at_least(1))
            && self.assumptions.iter().all(|fact| fact.substitute(sizes).decide() == Some(true))
    }

    /// Whether the assumptions contradict each other: `Refuted` gives sizes that meet them.
    fn contradiction(&mut self) -> Verdict {
        let is_false =
            |fact: &Condition| fact.substitute(&self.definitions).decide() == Some(false);
        if self.assumptions.iter().any(is_false) {
            return Verdict::Proved;
        }
        // Most requirements are met by one small value, which spares the start of a solver.
        match (1..=16).find_map(|size| self.uniform(size)) {
            Some(sizes) => Verdict::Refuted(sizes),
            None => self.ask(&Condition::Any(vec![]), &[]),
        }
    }

    /// The sizes in which every symbol that no equality defines is `size`, if they are admitted.
    fn uniform(&self, size: i64) -> Option<Sizes> {
        let free: Sizes = self.symbols.iter().map(|name| (name.clone(), size.into())).collect();
        let defined =
            self.definitions.iter().map(|(name, dim)| (name.clone(), dim.substitute(&free)));
        Some(free.clone().into_iter().chain(defined).collect()).filter(|sizes| self.admits(sizes))
    }

    /// A counterexample whose largest size is within twice the least possible.
    fn shrink(&mut self, claim: &Condition, found: Sizes) -> Sizes {
        let largest = found.values().filter_map(Dim::as_constant).max().unwrap_or(1);
        for most in (0..62).map(|power| 1i64 << power).take_while(|&most| most < largest) {
            let bound = |symbol: &Symbol| Condition::at_most(Dim::symbol(symbol.clone()), most);
            match self.ask(claim, &self.symbols.iter().map(bound).collect::<Vec<_>>()) {
                Verdict::Refuted(smaller) => return smaller,
                Verdict::Proved => {}
                Verdict::Unknown(_) => break,
            }
        }
        found
    }

    fn discharge(&mut self, obligation: &Obligation, strict: bool) -> Result<()> {
        let Obligation { claim, failure, .. } = obligation;
        match self.decide(claim) {
            Verdict::Refuted(sizes) => {
                let sizes = list(&self.symbols.clone(), &self.shrink(claim, sizes));
                Err(error!(ShapeMismatch, "{failure}; counterexample: {sizes}")
                    .with_help(format!("change the shapes, or require {}", claim.open_part())))
            }
            Verdict::Unknown(reason) if strict => Err(unproven(failure, &reason)),
            Verdict::Proved | Verdict::Unknown(_) => Ok(()),
        }
    }
}

fn unproven(claim: &str, reason: &str) -> Error {
    error!(ShapeUnproven, "{claim}; this is not proved, because {reason}")
        .with_help("require it outright, or run without proof: sizes are checked at each call")
}

impl Program {
    /// Sizes that meet the requirements and `facts`, near `typical` where those allow.
    pub fn example_sizes(
        &self,
        prover: &mut dyn Prover,
        facts: &[Condition],
        typical: i64,
    ) -> Result<Sizes> {
        let mut theory = Theory::of(self, facts, prover)?;
        let near =
            (1..=typical).rev().chain(typical..4 * typical).find_map(|size| theory.uniform(size));
        match near.map_or_else(|| theory.contradiction(), Verdict::Refuted) {
            Verdict::Refuted(sizes) => Ok(sizes),
            Verdict::Proved => Err(error!(RequiresViolated, "no sizes meet {}", theory.facts())),
            Verdict::Unknown(reason) => {
                let error =
                    error!(ShapeUnproven, "found no sizes that meet {}: {reason}", theory.facts());
                Err(error.with_help("give every size"))
            }
        }
    }

    /// Checks the program for all sizes that meet its requirements, and returns it without the
    /// run-time checks that cannot fail. If `strict`, a claim that stays undecided is an error.
    pub fn check(&self, prover: &mut dyn Prover, strict: bool) -> Result<Program> {
        let start = self.nodes().first().and_then(|node| node.location.as_ref());
        let mut theory = Theory::of(self, &[], prover).map_err(|error| error.at(start))?;
        let facts = theory.facts();
        match theory.contradiction() {
            Verdict::Proved => {
                let error = error!(RequiresViolated, "no sizes meet the requirements {facts}");
                return Err(error
                    .with_help("every symbol is at least 1; drop a requirement")
                    .at(start));
            }
            Verdict::Unknown(reason) if strict => {
                return Err(unproven(&format!("some sizes must meet {facts}"), &reason).at(start));
            }
            Verdict::Refuted(_) | Verdict::Unknown(_) => {}
        }
        for obligation in self.obligations() {
            let location = obligation.location.as_ref().or(start);
            theory.discharge(obligation, strict).map_err(|error| error.at(location))?;
        }
        self.settle_checks(&mut |claim| theory.decide(claim) == Verdict::Proved)
    }
}
