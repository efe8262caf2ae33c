//! The kind of each law. An axiom follows from no others. A law that does follow is still a lemma
//! if search would reach less without it, and is redundant only if it would not.
//!
//! Of laws that follow from each other, the earlier is the axiom.

use tensure_ir::{Program, Result, Sizes};
use tensure_laws::{Arithmetic, Budget, Kind, Law, Library, Policy};
use tensure_search::{Settings, optimize};

use super::pairs::BUDGET;
use super::{in_parallel, no_weaker};
use crate::derive::{Derivation, derive, opened, select};

/// How many of a law's instances probe its reach.
const PROBES: usize = 12;

pub struct Standing {
    /// The law, with the measured kind and derivation.
    pub law: Law,
    pub derivation: Option<Derivation>,
}

/// What search loses on a law's own instances when the law is removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reach {
    pub probes: usize,
    /// Where the other laws, from left to right and within budget, miss the right side.
    pub unreached: usize,
    /// Where the optimizer's result is dearer.
    pub dearer: usize,
}

/// The standing of each law of `library`, in order.
pub fn standings(library: &Library) -> Result<Vec<Standing>> {
    let axiom = |law: &Law| Law { kind: Kind::Axiom, derivation: vec![], ..law.clone() };
    let mut laws: Vec<_> = library.laws().iter().map(axiom).collect();
    let all: Vec<_> = library.laws().iter().collect();
    let mut derivations = in_parallel(&all, |law| derive(law, &all, Budget::default()))?;
    for at in (0..laws.len()).rev() {
        // A law that is already derived is no premise, so derivations cannot go round.
        let is_basic =
            |name: &String| laws.iter().any(|l| l.name == *name && l.kind == Kind::Axiom);
        if derivations[at].as_ref().is_some_and(|known| !known.laws.iter().all(is_basic)) {
            let premises: Vec<_> = laws.iter().filter(|law| law.kind == Kind::Axiom).collect();
            derivations[at] = derive(&laws[at], &premises, Budget::default())?;
        }
        // What needs no law at all has nothing to cite.
        derivations[at].take_if(|derivation| derivation.laws.is_empty());
        let Some(derivation) = &derivations[at] else { continue };
        let reach = Reach::of(&laws[at], &laws)?;
        let is_needed = reach.unreached + reach.dearer > 0;
        laws[at].kind = if is_needed { Kind::Lemma } else { Kind::Redundant };
        laws[at].derivation = derivation.laws.clone();
    }
    Ok(laws
        .into_iter()
        .zip(derivations)
        .map(|(law, derivation)| Standing { law, derivation })
        .collect())
}

impl Reach {
    /// The reach of `law`, beside those of `laws` that search uses.
    pub(super) fn of(law: &Law, laws: &[Law]) -> Result<Self> {
        let is_other = |other: &&Law| other.name != law.name && other.kind != Kind::Redundant;
        let others: Vec<_> = laws.iter().filter(is_other).cloned().collect();
        let used = |other: &Law| match other.name == law.name {
            true => Law { kind: Kind::Axiom, ..other.clone() },
            false => other.clone(),
        };
        let policy = Policy { math: law.arithmetic.min(Arithmetic::Real), tolerance: law.error };
        let [with, without] = [laws.iter().map(used).collect(), others.iter().cloned().collect()]
            .map(|library| Settings { policy, library, sizes: Sizes::new() });
        let (others, mut reach) = (no_weaker(&others, law.arithmetic), Self::default());
        for sides in law.instances().take(PROBES) {
            let (mut proof, terms) = opened(&sides)?;
            reach.probes += 1;
            reach.unreached += usize::from(!proof.join(&terms[..1], &terms, &others, BUDGET));
            reach.dearer += usize::from(is_dearer(&select(&sides, &[0])?, &without, &with)?);
        }
        Ok(reach)
    }
}

fn is_dearer(program: &Program, these: &Settings, than: &Settings) -> Result<bool> {
    Ok(optimize(program, these)?.after.time > optimize(program, than)?.after.time)
}
