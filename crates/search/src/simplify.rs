//! Applies the laws whose right side is never dearer, greedily and from the leaves up. One linear
//! sweep does what would take an e-graph a round for each link of a chain.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tensure_ir::{Op, Result, Value};
use tensure_laws::{Direction, Law};

use crate::scope::Scope;

/// The most rewrites that one term of the program may set off. A user's laws may go in circles.
const MOST_REWRITES: usize = 32;

pub(crate) fn simplify(scope: &mut Scope) -> Result<()> {
    let mut laws = scope.settings.laws();
    laws.retain(|law| law.direction == Direction::Simplifies);
    let mut sweep = Sweep { laws, simplest: FxHashMap::default(), rewrites: 0 };
    for term in scope.live() {
        for result in scope.terms().producer(term).results() {
            sweep.rewrites = 0;
            sweep.simplest(scope, result)?;
        }
    }
    let roots = scope.roots().iter().map(|root| sweep.simplest[root]).collect();
    scope.offer(roots);
    Ok(())
}

struct Sweep<'a> {
    laws: Vec<&'a Law>,
    simplest: FxHashMap<Value, Value>,
    rewrites: usize,
}

impl Sweep<'_> {
    /// It recurses only into what a law has just built, since older terms are done.
    fn simplest(&mut self, scope: &mut Scope, term: Value) -> Result<Value> {
        if let Some(&known) = self.simplest.get(&term) {
            return Ok(known);
        }
        let args = scope.terms().producer(term).args.clone();
        let args = args.into_iter().map(|arg| self.simplest(scope, arg));
        let args = args.collect::<Result<SmallVec<[_; 3]>>>()?;
        let rebuilt = scope.rebuild(term, &args)?;
        let simplest = match self.rewrite(scope, rebuilt) {
            Some(simpler) => self.simplest(scope, simpler)?,
            None => rebuilt,
        };
        self.simplest.extend([(term, simplest), (simplest, simplest)]);
        Ok(simplest)
    }

    fn rewrite(&mut self, scope: &mut Scope, term: Value) -> Option<Value> {
        let op = &scope.terms().producer(term).op;
        if self.rewrites == MOST_REWRITES || matches!(op, Op::Region(_)) {
            return None;
        }
        let laws: SmallVec<[_; 16]> = self.laws.iter().filter(|law| law.starts_with(op)).collect();
        let by_law = |scope: &mut Scope| {
            laws.iter().find_map(|law| scope.proof.rewrite(law, term).first().copied())
        };
        let simpler = scope.proof.fold(term).or_else(|| by_law(scope))?;
        self.rewrites += 1;
        Some(simpler)
    }
}
