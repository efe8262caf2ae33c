//! Gathers equalities between terms, and turns those that matter into a certificate. Callers
//! state only laws, folds, schemas and regions: congruences are found here. None of it is
//! trusted, since the checker replays every step.

mod classes;
mod join;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use tensure_ir::{Builder, Op, Program, Result, Type, Value, ensure, error};

use crate::checker::Assumptions;
use crate::law::SiteForm;
use crate::library::schema;
use crate::step::{Reason, Step, fold, import, with_bodies};
use crate::{Arguments, Certificate, Law, Match};
use classes::{Cause, Classes};
pub use join::Budget;

/// A proof about one program, under construction.
pub struct Proof {
    source: Program,
    terms: Builder,
    /// The term of each of the source's values.
    values: Vec<Value>,
    classes: Classes,
    steps: Vec<Step<Value>>,
    /// For a program with symbolic sizes: what it assumes of them, and the terms known to be
    /// well typed under that.
    sizes: Option<(Assumptions, FxHashSet<Value>)>,
}

impl Proof {
    pub fn new(source: &Program) -> Result<Self> {
        let mut terms = Builder::new();
        let params = terms.params_of(source, Type::clone);
        let values = import(&mut terms, source, &params)?;
        let is_symbolic = values.iter().any(|&value| terms.ty(value).bytes().is_none());
        let sizes =
            is_symbolic.then(|| (Assumptions::of(source), values.iter().copied().collect()));
        let (classes, steps) = Default::default();
        Ok(Self { source: source.clone(), terms, values, classes, steps, sizes })
    }

    pub fn source(&self) -> &Program {
        &self.source
    }

    pub fn terms(&self) -> &Builder {
        &self.terms
    }

    /// Any term may be built; building one claims nothing.
    pub fn terms_mut(&mut self) -> &mut Builder {
        &mut self.terms
    }

    /// The term of one of the source's values.
    pub fn term_of(&self, value: Value) -> Value {
        self.values[value.index()]
    }

    /// The terms that the claim is about: the source's results, and then for each node that can
    /// fail its first result or, if it has none, its operands.
    pub fn roots(&self) -> Vec<Value> {
        let mut roots = self.source.results().to_vec();
        for node in self.source.nodes().iter().filter(|node| node.op.can_fail()) {
            match node.results().next() {
                Some(first) => roots.push(first),
                None => roots.extend(&node.args),
            }
        }
        roots.into_iter().map(|value| self.term_of(value)).collect()
    }

    /// Whether the equalities so far, and congruence, make the terms equal.
    pub fn equal(&mut self, a: Value, b: Value) -> bool {
        [a, b].into_iter().for_each(|term| self.classes.add(&self.terms, term));
        self.classes.find(a) == self.classes.find(b)
    }

    /// Applies `law` to `term` as it is written, and gives each other term that it equals.
    pub fn rewrite(&mut self, law: &Law, term: Value) -> Vec<Value> {
        let mut rights = vec![];
        for matched in law.matches(&self.terms, term) {
            let right = self.conclude(law, &matched);
            rights.extend(right.filter(|right| *right != term && !rights.contains(right)));
        }
        rights
    }

    /// States the instance of `law` that was matched in a graph of classes, and gives its left and
    /// right side. `term_in` picks a term of each class, always the same.
    pub fn instance<Id: Copy>(
        &mut self,
        law: &Law,
        matched: &Match<Id>,
        mut term_in: impl FnMut(Id) -> Value,
    ) -> Option<(Value, Value)> {
        let mut found = matched.map(&mut term_in);
        self.terms.locate(self.terms.producer(found.found[0].id).location.clone());
        // Operands come after their op, so this builds the left side from its leaves up.
        let mut left = None;
        for (site, at) in law.sites.iter().zip(0..found.found.len()).rev() {
            let here = &mut found.found[at];
            if let (Some((op, args)), SiteForm::Op { .. } | SiteForm::Number(_)) =
                (&here.node, &site.form)
            {
                here.id = self.terms.apply(op.clone(), args).ok()?;
            }
            let wrap = |term, view: &Op| self.terms.apply(view.clone(), &[term]).ok();
            let (term, slot) = (here.through.iter().rev().try_fold(here.id, wrap)?, here.slot);
            match site.parent {
                Some((parent, _)) => found.found[parent].node.as_mut()?.1[slot] = term,
                None => left = Some(term),
            }
        }
        left.zip(self.conclude(law, &found))
    }

    fn conclude(&mut self, law: &Law, matched: &Match<Value>) -> Option<Value> {
        let left = matched.found[0].id;
        self.terms.locate(self.terms.producer(left).location.clone());
        let right = law.right_side(&mut self.terms, matched)?;
        self.state(Reason::Law(law.name.clone()), vec![(left, right)]).then_some(right)
    }

    /// If `term` is an elementwise op on numbers, the number that it equals.
    pub fn fold(&mut self, term: Value) -> Option<Value> {
        self.terms.locate(self.terms.producer(term).location.clone());
        let right = fold(&mut self.terms, term)?;
        self.state(Reason::Fold, vec![(term, right)]).then_some(right)
    }

    /// Replaces each program of the region that gives `term`, in the order of `Region::programs`,
    /// by one certified equal to it. Gives all the results of the new op.
    pub fn region(
        &mut self,
        term: Value,
        bodies: Vec<(Program, Certificate)>,
    ) -> Result<Vec<Value>> {
        let node = self.terms.producer(term).clone();
        let (programs, certificates): (Vec<_>, Vec<_>) = bodies.into_iter().unzip();
        let region = match &node.op {
            Op::Region(region) => with_bodies(region, &programs),
            _ => None,
        };
        let region = region
            .ok_or_else(|| error!(Internal, "{} does not hold these programs", node.op.name()))?;
        self.terms.locate(node.location.clone());
        let results = self.terms.apply_all(Op::Region(region), &node.args)?;
        let equal = node.results().zip(results.iter().copied()).collect();
        ensure!(
            self.state(Reason::Region(certificates), equal),
            Internal,
            "a region demands more of its sizes"
        );
        Ok(results)
    }

    /// Applies the schema of this name, and gives its equalities. An error means that it does not apply.
    pub fn schema(&mut self, name: &str, arguments: Arguments) -> Result<Vec<(Value, Value)>> {
        let schema = schema(name).ok_or_else(|| error!(Internal, "no schema is named {name}"))?;
        let first = arguments.terms.first();
        self.terms.locate(first.and_then(|&term| self.terms.producer(term).location.clone()));
        let conclusion = (schema.conclude)(&mut self.terms, &arguments)?;
        let Arguments { terms, integers } = arguments;
        let typed = terms.iter().all(|&term| self.is_well_typed(term));
        let reason = Reason::Schema { name: name.into(), terms, integers, error: conclusion.error };
        let stated = typed && self.state(reason, conclusion.equalities.clone());
        ensure!(stated, ShapeUnproven, "{name} demands more of the sizes than the program does");
        Ok(conclusion.equalities)
    }

    /// Records a step, unless one of its terms is ill typed at sizes that the source accepts.
    fn state(&mut self, reason: Reason<Value>, equal: Vec<(Value, Value)>) -> bool {
        if !equal.iter().all(|&(left, right)| self.is_well_typed(left) && self.is_well_typed(right))
        {
            return false;
        }
        let (number, mut is_new) = (self.steps.len(), false);
        for &(left, right) in &equal {
            is_new |= !self.equal(left, right);
            self.classes.merge(&self.terms, left, right, Cause::Stated(number));
        }
        if is_new {
            let location = self.terms.producer(equal[0].0).location.clone();
            self.steps.push(Step { reason, equal, location });
        }
        true
    }

    /// Whether `term` needs nothing of the symbolic sizes that the source does not.
    pub fn is_well_typed(&mut self, term: Value) -> bool {
        let Some((assumed, vetted)) = &mut self.sizes else { return true };
        let (mut stack, mut seen) = (vec![term], FxHashSet::default());
        while let Some(term) = stack.pop() {
            if vetted.contains(&term) || !seen.insert(term) {
                continue;
            }
            // A builder records a claim only once, so each op is typed in one of its own.
            let (node, mut alone) = (self.terms.producer(term), Builder::new());
            let args = alone.params(node.args.iter().map(|&arg| self.terms.ty(arg).clone()));
            if alone.apply_all(node.op.clone(), &args).is_err()
                || !assumed.cover(&alone.finish(&[]))
            {
                return false;
            }
            stack.extend(&node.args);
        }
        vetted.extend(seen);
        true
    }

    /// The program in which `roots` take the places of [`Proof::roots`], and its certificate.
    pub fn finish(&mut self, roots: &[Value]) -> Result<(Program, Certificate)> {
        let old = self.roots();
        if old == roots {
            return Ok((self.source.clone(), Certificate::default()));
        }
        old.iter().chain(roots).for_each(|&root| self.classes.add(&self.terms, root));
        let pairs = old.iter().copied().zip(roots.iter().copied()).collect();
        let causes = self.classes.explain(&self.terms, pairs).filter(|_| old.len() == roots.len());
        let causes = causes.ok_or_else(|| {
            error!(Internal, "the optimized program was not shown equal to its source")
        })?;
        Ok((self.program(roots)?, self.certificate(&causes)?))
    }

    /// Each term takes the place of the source's first value in its class, so that the order of
    /// the work, and with it the memory in use, stays close to what the user wrote.
    fn program(&self, roots: &[Value]) -> Result<Program> {
        let mut live: FxHashMap<Value, SmallVec<[Value; 1]>> = FxHashMap::default();
        let (mut stack, mut seen) = (roots.to_vec(), FxHashSet::default());
        while let Some(term) = stack.pop() {
            if seen.insert(term) {
                live.entry(self.classes.find(term)).or_default().push(term);
                stack.extend(&self.terms.producer(term).args);
            }
        }
        let (results, mut checked) = roots.split_at(self.source.results().len());
        let mut copy = Copier::new(self);
        copy.to.inherit(&self.source);
        for node in self.source.nodes() {
            for value in node.results() {
                for term in live.remove(&self.classes.find(self.term_of(value))).unwrap_or_default()
                {
                    copy.term(term)?;
                }
            }
            if node.op.can_fail() && node.results().len() > 0 {
                checked = &checked[1..];
            } else if node.op.can_fail() {
                let args = copy.terms(&checked[..node.args.len()])?;
                checked = &checked[args.len()..];
                copy.to.locate(node.location.clone());
                copy.to.apply_all(node.op.clone(), &args)?;
            }
        }
        let results = copy.terms(results)?;
        Ok(copy.to.finish(&results))
    }

    fn certificate(&self, causes: &[Cause]) -> Result<Certificate> {
        let (mut table, mut positions) = (vec![], FxHashMap::default());
        let mut position = |&term: &Value| {
            Some(*positions.entry(term).or_insert_with(|| {
                table.push(term);
                table.len() - 1
            }))
        };
        let (mut steps, mut stated) = (vec![], FxHashSet::default());
        for &cause in causes {
            steps.extend(match cause {
                Cause::Stated(number) if !stated.insert(number) => None,
                Cause::Stated(number) => self.steps[number].rename(&mut position),
                Cause::Congruence(left, right) => {
                    let equal = vec![(left, right)];
                    Step { reason: Reason::Congruence, equal, location: None }.rename(&mut position)
                }
            });
        }
        let mut copy = Copier::new(self);
        let table = copy.terms(&table)?;
        Ok(Certificate { table: Some(copy.to.finish(&table)), steps })
    }
}

/// Copies terms into a program with the source's parameters.
struct Copier<'a> {
    from: &'a Builder,
    to: Builder,
    copies: FxHashMap<Value, Value>,
}

impl<'a> Copier<'a> {
    fn new(proof: &'a Proof) -> Self {
        let mut to = Builder::new();
        let params = to.params_of(&proof.source, Type::clone);
        Self { from: &proof.terms, to, copies: proof.values.iter().copied().zip(params).collect() }
    }

    fn terms(&mut self, terms: &[Value]) -> Result<Vec<Value>> {
        terms.iter().map(|&term| self.term(term)).collect()
    }

    fn term(&mut self, term: Value) -> Result<Value> {
        let mut stack = vec![term];
        while let Some(&next) = stack.last() {
            if self.copies.contains_key(&next) {
                stack.pop();
                continue;
            }
            let (node, waiting) = (self.from.producer(next), stack.len());
            stack.extend(node.args.iter().rev().filter(|arg| !self.copies.contains_key(arg)));
            if stack.len() == waiting {
                let args: SmallVec<[Value; 3]> =
                    node.args.iter().map(|arg| self.copies[arg]).collect();
                self.to.locate(node.location.clone());
                self.copies.extend(node.results().zip(self.to.apply_all(node.op.clone(), &args)?));
            }
        }
        Ok(self.copies[&term])
    }
}
