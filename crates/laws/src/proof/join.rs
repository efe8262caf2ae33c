//! Applies laws, whatever they cost, until some terms are equal or a budget is spent. This is how
//! a derivation is found and how it is replayed.

use rustc_hash::FxHashSet;
use tensure_ir::{Op, Type, Value};

use super::Proof;
use crate::{Graph, Law};

/// How far [`Proof::join`] goes. What a smaller budget joins, a larger one does too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    pub rounds: usize,
    /// The most terms that may be added.
    pub terms: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { rounds: 6, terms: 2_000 }
    }
}

/// The most instances of one law in one class and round.
const MOST_MATCHES: usize = 16;

impl Proof {
    /// Whether all the `goals` become equal. Each round folds numbers and applies each law, from
    /// left to right, to the terms `from`, to their parts and to all that equals those.
    pub fn join(&mut self, from: &[Value], goals: &[Value], laws: &[&Law], budget: Budget) -> bool {
        from.iter().for_each(|&term| self.classes.add(&self.terms, term));
        let (most, mut applied) = (self.terms.node_count() + budget.terms, FxHashSet::default());
        let is_joined = |proof: &mut Self| goals.iter().all(|&goal| proof.equal(goals[0], goal));
        for _ in 0..budget.rounds {
            if is_joined(self) {
                break;
            }
            let (classes, steps, mut found) = (self.below(from), self.steps.len(), vec![]);
            for &class in &classes {
                let ops = || self.class(class).iter().map(|&term| &self.terms.producer(term).op);
                for (at, law) in laws.iter().enumerate() {
                    if ops().any(|op| law.starts_with(op)) {
                        let matches = law.matches(&ClassView(self), class).into_iter();
                        let new = matches.filter(|each| applied.insert((at, each.clone())));
                        found.extend(new.take(MOST_MATCHES).map(|each| (*law, each)));
                    }
                }
            }
            for class in classes {
                for term in self.class(class).to_vec() {
                    self.fold(term);
                }
            }
            for (law, matched) in found {
                if self.terms.node_count() >= most {
                    return is_joined(self);
                }
                self.instance(law, &matched, |root| root);
            }
            if self.steps.len() == steps {
                break;
            }
        }
        is_joined(self)
    }

    /// The terms that are known to equal `term`. The first is the same for all of them.
    pub fn class(&self, term: Value) -> &[Value] {
        self.classes.members(self.classes.find(term))
    }

    /// The representatives of the classes of `terms`, and of all the classes that those use.
    pub fn below(&self, terms: &[Value]) -> Vec<Value> {
        let (mut pending, mut seen) = (terms.to_vec(), FxHashSet::default());
        while let Some(term) = pending.pop() {
            if seen.insert(self.classes.find(term)) {
                pending.extend(self.class(term).iter().flat_map(|&t| &self.terms.producer(t).args));
            }
        }
        let mut classes: Vec<_> = seen.into_iter().collect();
        classes.sort_unstable();
        classes
    }
}

struct ClassView<'a>(&'a Proof);

impl Graph for ClassView<'_> {
    type Id = Value;

    fn ty(&self, id: Value) -> &Type {
        self.0.terms.ty(id)
    }

    fn nodes(&self, id: Value, visit: &mut dyn FnMut(&Op, &[Value])) {
        let (Proof { terms, classes, .. }, mut seen) = (self.0, FxHashSet::default());
        for node in classes.members(id).iter().map(|&member| terms.producer(member)) {
            let args: Vec<_> = node.args.iter().map(|&arg| classes.find(arg)).collect();
            if seen.insert((&node.op, args.clone())) {
                visit(&node.op, &args);
            }
        }
    }
}
