//! Decides, within a budget, whether a law follows from others.
//!
//! A law stands for all its instances, so a derivation is found on generated ones: the premises
//! must join the two sides of each. Every derivation that is handed out has passed the checker.

use tensure_ir::{Program, Result, Type, Value, error};
pub use tensure_laws::Budget;
use tensure_laws::{Arithmetic, Certificate, Law, Library, Policy, Proof};

/// How many instances of a law must follow from the premises.
pub const INSTANCES: usize = 60;

/// Why a law follows from others.
#[derive(Clone, Debug)]
pub struct Derivation {
    /// The premises that it needs, in their given order; none can be left out. There are none if
    /// folding numbers is enough.
    pub laws: Vec<String>,
    /// One for each instance.
    pub proofs: Vec<Replay>,
}

impl Derivation {
    /// A few of the proofs, which between them use every premise.
    pub fn samples(&self) -> Vec<&Replay> {
        let mut unseen: Vec<_> = self.laws.iter().collect();
        let is_new = |proof: &&Replay| {
            let (used, count) = (proof.certificate.laws(), unseen.len());
            unseen.retain(|name| !used.contains(&name.as_str()));
            unseen.len() < count
        };
        self.proofs.iter().filter(is_new).collect()
    }
}

/// Two programs, and a certificate that they are equal.
#[derive(Clone, Debug)]
pub struct Replay {
    pub source: Program,
    pub result: Program,
    pub certificate: Certificate,
}

/// Derives `law` from those of `from` that are no weaker than it, and are not itself.
pub fn derive(law: &Law, from: &[&Law], budget: Budget) -> Result<Option<Derivation>> {
    let is_premise = |other: &&Law| {
        other.name != law.name && other.arithmetic <= law.arithmetic.min(Arithmetic::Real)
    };
    let premises: Vec<_> = from.iter().copied().filter(is_premise).collect();
    let (mut instances, mut needed) = (vec![], vec![]);
    for sides in law.instances().take(INSTANCES) {
        // Most instances follow from what the first few needed, which is far quicker to try.
        if !joins(&sides, &needed, budget)? {
            let Some(replay) = join(&sides, &premises, budget)? else { return Ok(None) };
            let used = replay.certificate.laws();
            let is_needed = |law: &&Law| {
                used.contains(&&*law.name) || needed.iter().any(|known| known.name == law.name)
            };
            needed = premises.iter().copied().filter(is_needed).collect();
        }
        instances.push(sides);
    }
    for at in (0..needed.len()).rev() {
        let fewer = [&needed[..at], &needed[at + 1..]].concat();
        if all_join(&instances, &fewer, budget)? {
            needed = fewer;
        }
    }
    let proofs = instances.iter().map(|sides| join(sides, &needed, budget));
    let proofs = proofs.collect::<Result<Option<Vec<_>>>>()?.filter(|proofs| !proofs.is_empty());
    let laws = needed.iter().map(|law| law.name.clone()).collect();
    Ok(proofs.map(|proofs| Derivation { laws, proofs }))
}

/// Shows by `laws` that all the results of `sides` are equal. The source gives the first of them,
/// once for each of the others, and the result gives the others.
pub fn join(sides: &Program, laws: &[&Law], budget: Budget) -> Result<Option<Replay>> {
    let (mut proof, terms) = opened(sides)?;
    if !proof.join(&terms, &terms, laws, budget) {
        return Ok(None);
    }
    let (result, certificate) = proof.finish(&terms[1..])?;
    let (source, used) = (proof.source().clone(), certificate.laws());
    let cited = laws.iter().filter(|law| used.contains(&&*law.name));
    let library: Library = cited.map(|&law| law.clone()).collect();
    let policy = Policy { math: Arithmetic::Real, tolerance: None };
    certificate.check(&source, &result, &library, policy).map_err(|refusal| {
        error!(Internal, "the checker refused a derivation: {}", refusal.message())
    })?;
    Ok(Some(Replay { source, result, certificate }))
}

/// As [`join`], without the certificate.
pub fn joins(sides: &Program, laws: &[&Law], budget: Budget) -> Result<bool> {
    let (mut proof, terms) = opened(sides)?;
    Ok(proof.join(&terms, &terms, laws, budget))
}

fn all_join(instances: &[Program], laws: &[&Law], budget: Budget) -> Result<bool> {
    let mut outcomes = instances.iter().map(|sides| joins(sides, laws, budget));
    outcomes.find(|outcome| !matches!(outcome, Ok(true))).unwrap_or(Ok(true))
}

/// A proof about the first result of `sides`, and the term of each result.
pub(crate) fn opened(sides: &Program) -> Result<(Proof, Vec<Value>)> {
    let count = sides.results().len().saturating_sub(1).max(1);
    let mut proof = Proof::new(&select(sides, &vec![0; count])?)?;
    let params: Vec<_> = proof.source().params().iter().map(|p| proof.term_of(p.value)).collect();
    let terms = proof.terms_mut().inline(sides, &params)?;
    Ok((proof, terms))
}

/// `program` with only the results at these positions.
pub(crate) fn select(program: &Program, positions: &[usize]) -> Result<Program> {
    let mut builder = tensure_ir::Builder::new();
    let params = builder.params_of(program, Type::clone);
    let results = builder.inline(program, &params)?;
    Ok(builder.finish(&positions.iter().map(|&at| results[at]).collect::<Vec<_>>()))
}
