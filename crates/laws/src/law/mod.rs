//! A law: a pattern, a guard and a template, all data.
//!
//! Laws speak of axes by identity, not by position, so one law covers every rank and layout.
//! [`matcher`] finds the pattern, [`axes`] works out which axes of the matched terms are the same
//! axis, [`guard`] decides whether the law applies, and [`template`] builds the other side.

mod axes;
mod family;
mod guard;
mod matcher;
mod parse;
mod template;

pub(crate) use family::Family;
pub(crate) use matcher::uniform;
pub use matcher::{Graph, Match};
pub(crate) use parse::{is_reserved, number, read, write};

use rustc_hash::FxHashSet;
use tensure_ir::{Builder, DType, Location, Op, Scalar, Value};

use crate::Arithmetic;

/// What a law is made of, for tools that take laws apart.
pub mod parts {
    pub use super::axes::{Label, Part};
    pub use super::family::Family;
    pub use super::guard::{Guard, Size, Subject, holds};
    pub use super::template::Template;
    pub use super::{Site, SiteForm, element};
}

#[derive(Clone, Debug)]
pub struct Law {
    pub name: String,
    pub structure: String,
    pub structure_summary: String,
    pub summary: String,
    pub kind: Kind,
    pub arithmetic: Arithmetic,
    pub direction: Direction,
    /// The laws from which this one follows.
    pub derivation: Vec<String>,
    /// All that the law says, in canonical text: both sides, its op variables and its guards.
    pub statement: String,
    /// The same, with its atoms named instead of expanded.
    pub written: String,
    pub atoms: Vec<String>,
    /// For a bounded law: the most that an element may be off, relative to 1 or to its magnitude,
    /// whichever is greater.
    pub error: Option<f64>,
    pub location: Location,
    /// The left side, each site before its operands.
    pub sites: Vec<Site>,
    pub guard: guard::Guard,
    pub right: template::Template,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Axiom,
    /// It follows from its derivation, and spares search the steps.
    Lemma,
    /// It follows from its derivation, and search does not use it.
    Redundant,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Axiom => "axiom",
            Self::Lemma => "lemma",
            Self::Redundant => "redundant",
        }
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

/// A hint to search. It has no bearing on what is true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// The right side is never dearer, whatever else uses the left side's parts.
    Simplifies,
    /// Only the cost model can tell.
    Explores,
}

/// One place in a pattern. Guards and templates name what matched there by its position.
#[derive(Clone, Debug)]
pub struct Site {
    pub form: SiteForm,
    /// The variable's name, or the op's as written.
    pub name: String,
    /// The earlier site of the same variable.
    pub repeats: Option<usize>,
    /// The site that this is an operand of, and which operand.
    pub parent: Option<(usize, usize)>,
}

#[derive(Clone, Debug)]
pub enum SiteForm {
    Term,
    /// A tensor filled with this number.
    Number(f64),
    Op {
        families: Vec<Family>,
        operands: Vec<usize>,
    },
}

impl Law {
    /// Whether the left side could match at a node with this op.
    pub fn starts_with(&self, op: &Op) -> bool {
        match &self.sites[0].form {
            SiteForm::Op { families, .. } => families.iter().any(|family| family.contains(op)),
            SiteForm::Term | SiteForm::Number(_) => false,
        }
    }

    /// Each way in which the left side matches at `root` and the guard holds.
    pub fn matches<G: Graph>(&self, graph: &G, root: G::Id) -> Vec<Match<G::Id>> {
        let mut accepted = vec![];
        matcher::search(&self.sites, graph, root, &mut |found| {
            let instance = axes::Instance::new(&self.sites, graph, found);
            if instance.is_some_and(|instance| self.guard.holds(&instance)) {
                accepted.push(Match { found: found.to_vec() });
            }
        });
        accepted
    }

    /// What each site matched, with its axes labelled.
    pub fn parts<G: Graph>(
        &self,
        graph: &G,
        matched: &Match<G::Id>,
    ) -> Option<Vec<axes::Part<G::Id>>> {
        Some(axes::Instance::new(&self.sites, graph, &matched.found)?.parts)
    }

    /// `None` if the right side does not exist here, or lacks the type of the left side.
    pub fn right_side(&self, terms: &mut Builder, matched: &Match<Value>) -> Option<Value> {
        let instance = axes::Instance::new(&self.sites, terms, &matched.found)?;
        self.right.instantiate(terms, &instance)
    }

    /// The elementwise terms below `right` that this law built for `left`. The error of a bounded
    /// law is known only while these are computed as they stand.
    pub fn workings(&self, terms: &Builder, left: Value, right: Value) -> Vec<Value> {
        let mut seen: FxHashSet<_> =
            self.matches(terms, left).iter().flat_map(Match::terms).collect();
        let (mut open, mut built) = (vec![right], vec![]);
        while let Some(term) = open.pop() {
            if seen.insert(term) {
                let node = terms.producer(term);
                if term != right && matches!(node.op, Op::Elementwise(_)) {
                    built.push(term);
                }
                open.extend(&node.args);
            }
        }
        built
    }
}

/// `number` as an element of `dtype`. A float rounds; any other dtype must hold it exactly.
pub fn element(number: f64, dtype: DType) -> Option<Scalar> {
    let scalar = Scalar::from_f64(dtype, number);
    let stored = scalar.to_f64();
    (stored == number || dtype.is_float() && stored.is_finite()).then_some(scalar)
}
