//! What a certificate is made of.

use tensure_ir::op::Region;
use tensure_ir::{Builder, Location, Op, Program, Result, Value};

use crate::Arithmetic;
use crate::law::uniform;

/// A table of terms, and steps that each claim equalities between them.
#[derive(Clone, Debug, Default)]
pub struct Certificate {
    /// It has the source's parameters, and its results are the terms. Without steps there is none.
    pub(crate) table: Option<Program>,
    pub(crate) steps: Vec<Step<usize>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Step<Term> {
    pub reason: Reason<Term>,
    pub equal: Vec<(Term, Term)>,
    /// Where in the source it applies. No part of the claim.
    pub location: Option<Location>,
}

#[derive(Clone, Debug)]
pub(crate) enum Reason<Term> {
    Law(String),
    /// One op on operands that earlier steps made equal.
    Congruence,
    /// One region op on the same operands, with a certificate for each of its programs.
    Region(Vec<Certificate>),
    /// An elementwise op on numbers.
    Fold,
    Schema {
        name: String,
        terms: Vec<Term>,
        integers: Vec<i64>,
        error: Option<f64>,
    },
}

/// A family of equalities that takes induction to prove, and so is code instead of data.
#[derive(Debug)]
pub struct Schema {
    pub name: &'static str,
    pub structure: &'static str,
    pub summary: &'static str,
    pub arithmetic: Arithmetic,
    /// Checks the side conditions and builds the right sides. It is trusted, and its arguments
    /// come from the certificate: it must be deterministic, and do bounded work on any of them.
    pub conclude: fn(&mut Builder, &Arguments) -> Result<Conclusion>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Arguments {
    pub terms: Vec<Value>,
    pub integers: Vec<i64>,
}

#[derive(Clone, Debug)]
pub struct Conclusion {
    pub equalities: Vec<(Value, Value)>,
    /// For a bounded schema, the relative Frobenius error. Its left side is a source constant.
    pub error: Option<f64>,
}

impl<Term> Step<Term> {
    /// The same step with each term renamed, or `None` if one has no new name.
    pub fn rename<New>(&self, mut new: impl FnMut(&Term) -> Option<New>) -> Option<Step<New>> {
        let reason = match &self.reason {
            Reason::Law(name) => Reason::Law(name.clone()),
            Reason::Congruence => Reason::Congruence,
            Reason::Region(certificates) => Reason::Region(certificates.clone()),
            Reason::Fold => Reason::Fold,
            Reason::Schema { name, terms, integers, error } => Reason::Schema {
                name: name.clone(),
                terms: terms.iter().map(&mut new).collect::<Option<_>>()?,
                integers: integers.clone(),
                error: *error,
            },
        };
        let equal = self.equal.iter().map(|(left, right)| new(left).zip(new(right)));
        Some(Step { reason, equal: equal.collect::<Option<_>>()?, location: self.location.clone() })
    }
}

impl Certificate {
    /// Each use of a law or a schema, with its place in the source, those in regions included.
    pub fn uses(&self) -> Vec<(&str, Option<Location>)> {
        let mut uses = vec![];
        for step in &self.steps {
            match &step.reason {
                Reason::Law(name) | Reason::Schema { name, .. } => {
                    uses.push((name.as_str(), step.location.clone()));
                }
                Reason::Region(inner) => uses.extend(inner.iter().flat_map(Self::uses)),
                Reason::Congruence | Reason::Fold => {}
            }
        }
        uses
    }

    /// The names of the laws and schemas used, in order of first use.
    pub fn laws(&self) -> Vec<&str> {
        let mut seen = rustc_hash::FxHashSet::default();
        self.uses().into_iter().map(|each| each.0).filter(|name| seen.insert(*name)).collect()
    }

    /// Whether it has no steps, and so shows only that a program equals itself.
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }
}

/// The number that an elementwise op on numbers gives, filling its shape.
pub(crate) fn fold(terms: &mut Builder, term: Value) -> Option<Value> {
    let node = terms.producer(term);
    let Op::Elementwise(op) = node.op else { return None };
    let args: Vec<_> = node.args.iter().map(|&arg| uniform(terms, arg)).collect::<Option<_>>()?;
    terms.fill(tensure_interp::elementwise(op, &args), &terms.shape(term)).ok()
}

/// `region` with `bodies` in place of [`Region::programs`], if there are as many.
pub(crate) fn with_bodies(region: &Region, bodies: &[Program]) -> Option<Region> {
    let mut bodies = (bodies.len() == region.programs().len()).then(|| bodies.iter().cloned())?;
    region.map_programs(|_| Ok(bodies.next().expect("they were counted"))).ok()
}

/// Copies `program` into `terms`, applied to `params`, and gives the term of each of its values.
pub(crate) fn import(
    terms: &mut Builder,
    program: &Program,
    params: &[Value],
) -> Result<Vec<Value>> {
    let mut values = params.to_vec();
    terms.rewrite(program, params, |terms, node, args| {
        let results = terms.apply_all(node.op.clone(), args)?;
        values.extend(&results);
        Ok(results)
    })?;
    Ok(values)
}
