//! The checker. It accepts a certificate only if, for all sizes and arguments, the source and the
//! result have equal values and one fails exactly when the other does.
//!
//! The source, the result and the certificate's table are copied into one builder, which types
//! every term again and gives identical terms one name. Each step is then recomputed from its
//! left side, and joins two classes of terms. At the end the programs' results and checks must
//! lie in the same classes. Locations and derivative rules are no part of the claim.

mod substitution;

use std::fmt::Display;

use rustc_hash::FxHashSet;
use tensure_ir::op::{Compare, Source};
use tensure_ir::{Builder, Condition, Error, Op, Program, Result, Value, ensure, error};

use crate::library::schema;
use crate::step::{Reason, Step, fold, import, with_bodies};
use crate::{Arguments, Arithmetic, Certificate, Library, Policy};
use substitution::Substitution;

impl Certificate {
    /// Replays the certificate. Any failure is `CERTIFICATE_REJECTED`, and names the first step
    /// that fails.
    pub fn check(
        &self,
        source: &Program,
        result: &Program,
        library: &Library,
        policy: Policy,
    ) -> Result<()> {
        self.judge(source, result, library, policy).map_err(|refusal| rejected(refusal.cause))
    }

    /// As [`Certificate::check`], for a caller that can do something about one kind of refusal.
    pub fn judge(
        &self,
        source: &Program,
        result: &Program,
        library: &Library,
        policy: Policy,
    ) -> Result<(), Refusal> {
        replay(self, source, result, library, policy).map(drop)
    }
}

/// Why the checker does not accept a certificate.
#[derive(Debug)]
pub struct Refusal {
    pub cause: Error,
    /// Whether the steps show the claim if approximations count as equalities, and fail only
    /// because one of them looks into a term that another approximates.
    pub looks_into_approximation: bool,
}

impl From<Error> for Refusal {
    fn from(cause: Error) -> Self {
        Self { cause, looks_into_approximation: false }
    }
}

impl Refusal {
    /// Opens the message with `place`.
    fn within(self, place: impl Display) -> Self {
        Self { cause: error!(CertificateRejected, "{place}{}", self.cause.message()), ..self }
    }
}

pub(crate) fn rejected(cause: Error) -> Error {
    let help = "verify the two programs that it was made for, with the same `math`, `tolerance` and `laws`";
    error!(CertificateRejected, "{}", cause.message()).with_help(help)
}

/// Tells whether anything is approximated.
fn replay(
    certificate: &Certificate,
    source: &Program,
    result: &Program,
    library: &Library,
    policy: Policy,
) -> Result<bool, Refusal> {
    let (types, assumed) = (source.param_types(), Assumptions::of(source));
    ensure!(
        result.param_types() == types,
        CertificateRejected,
        "the programs take different arguments"
    );
    let same_sizes = assumed.cover(result) && Assumptions::of(result).cover(source);
    ensure!(same_sizes, CertificateRejected, "the programs demand different things of their sizes");
    if certificate.steps.is_empty() && source == result {
        return Ok(false);
    }

    let mut terms = Builder::new();
    let params = terms.params(types.clone());
    let (before, after) =
        (import(&mut terms, source, &params)?, import(&mut terms, result, &params)?);
    let mut table = vec![];
    if let Some(program) = &certificate.table {
        ensure!(
            program.param_types() == types,
            CertificateRejected,
            "the terms are over other arguments"
        );
        // A term means something only at the sizes where it is well typed.
        ensure!(assumed.cover(program), CertificateRejected, "a term is ill typed at some sizes");
        let values = import(&mut terms, program, &params)?;
        table.extend(program.results().iter().map(|value| values[value.index()]));
    }

    let (equal, fail_alike, approximated, workings) = Default::default();
    let written = source.nodes().iter().map(|node| &node.op);
    let written = written.filter(|_| policy.tolerance.is_some()).collect();
    let mut checker =
        Checker { library, policy, terms, equal, fail_alike, written, approximated, workings };
    let mut steps = vec![];
    for (number, step) in certificate.steps.iter().enumerate() {
        let step = step.rename(|&term| table.get(term).copied()).ok_or_else(|| {
            error!(
                CertificateRejected,
                "step {number} fails: it names a term that is not in the table"
            )
        })?;
        let kept = policy.tolerance.map(|_| step.clone());
        let is_approximate = checker
            .step(step)
            .map_err(|refusal| refusal.within(format!("step {number} fails: ")))?;
        steps.extend(kept.map(|step| (step, is_approximate)));
    }

    // Two constants that are close to one term need not be that close to each other.
    let classes: FxHashSet<_> =
        checker.approximated.iter().map(|&term| checker.equal.find(term)).collect();
    let apart = classes.len() == checker.approximated.len()
        && checker.workings.iter().all(|&term| !classes.contains(&checker.equal.find(term)));
    ensure!(apart, CertificateRejected, "the errors of two approximations add up");
    let is_left = checker.approximated.iter().any(|constant| after.contains(constant));
    ensure!(
        !is_left,
        CertificateRejected,
        "the result still holds a constant that is approximated, or such a function"
    );
    checker.conclude([source, result], [&before, &after])?;
    if !steps.iter().any(|step| step.1) {
        return Ok(false);
    }

    let looks_in = |cause| Refusal { cause, looks_into_approximation: true };
    (checker.equal, checker.fail_alike) = Default::default();
    let mut substitution = Substitution::new(&steps, &params).map_err(looks_in)?;
    let before = substitution.images(&mut checker, &before)?;
    let after = substitution.images(&mut checker, &after)?;
    for (number, (step, _)) in steps.iter().enumerate().filter(|(_, step)| !step.1) {
        substitution.step(&mut checker, step).map_err(|cause| {
            looks_in(cause).within(format!("step {number} fails on what is approximated: "))
        })?;
    }
    checker.conclude([source, result], [&before, &after])?;
    Ok(true)
}

struct Checker<'a> {
    library: &'a Library,
    policy: Policy,
    terms: Builder,
    equal: Partition,
    /// Joins the first results of nodes that run the same checks on equal values.
    fail_alike: Partition,
    /// The source's ops, if there is a tolerance. Only they may be approximated, since the errors
    /// of approximations of approximations would add up.
    written: FxHashSet<&'a Op>,
    approximated: Vec<Value>,
    /// The terms within the right sides of bounded laws, which may not be approximated in turn.
    workings: Vec<Value>,
}

/// A node that can stop a program, up to what the steps have shown.
#[derive(PartialEq, Eq, Hash)]
enum Failure<'p> {
    WithResults(usize),
    Bare(&'p Op, Vec<usize>),
}

impl Checker<'_> {
    /// Holds the steps so far to the claim, given the term of each value of the two programs.
    fn conclude(
        &mut self,
        [source, result]: [&Program; 2],
        [before, after]: [&[Value]; 2],
    ) -> Result<()> {
        let counts = source.results().len() == result.results().len();
        ensure!(counts, CertificateRejected, "the programs have different numbers of results");
        for (number, (old, new)) in source.results().iter().zip(result.results()).enumerate() {
            let shown = self.equal.same(before[old.index()], after[new.index()]);
            ensure!(
                shown,
                CertificateRejected,
                "the steps do not show that result {number} is the same"
            );
        }
        let kept = self.failures(source, before) == self.failures(result, after);
        ensure!(
            kept,
            CertificateRejected,
            "the steps do not show that the programs make the same checks"
        );
        Ok(())
    }

    /// Tells whether the step is approximate.
    fn step(&mut self, step: Step<Value>) -> Result<bool, Refusal> {
        let (known, mut within_region) = (self.approximated.len(), false);
        match (step.reason, &step.equal[..]) {
            (Reason::Law(name), &[(left, right)]) => self.law(&name, left, right)?,
            (Reason::Congruence, &[(left, right)]) => self.congruence(left, right)?,
            (Reason::Fold, &[(left, right)]) => {
                let folds = fold(&mut self.terms, left) == Some(right);
                ensure!(folds, CertificateRejected, "the right side is not the left side's value");
            }
            (Reason::Region(certificates), equal) => {
                within_region = self.region(&certificates, equal)?
            }
            (Reason::Schema { name, terms, integers, error }, equal) => {
                self.schema(&name, &Arguments { terms, integers }, error, equal)?;
            }
            _ => return Err(error!(CertificateRejected, "it must claim one equality").into()),
        }
        for (left, right) in step.equal {
            let (a, b) = (self.terms.ty(left), self.terms.ty(right));
            ensure!(a == b, CertificateRejected, "it equates {a} with {b}");
            self.equal.join(left, right);
        }
        Ok(within_region || self.approximated.len() > known)
    }

    fn allow(&self, name: &str, arithmetic: Arithmetic) -> Result<()> {
        let (allowed, math) = (self.policy.allows(arithmetic), self.policy.math);
        let is_bounded = arithmetic == Arithmetic::Bounded;
        ensure!(
            allowed || !is_bounded,
            CertificateRejected,
            "`{name}` is approximate, and no tolerance is given"
        );
        ensure!(
            allowed,
            CertificateRejected,
            "`{name}` needs math=\"{arithmetic}\", not \"{math}\""
        );
        Ok(())
    }

    fn law(&mut self, name: &str, left: Value, right: Value) -> Result<()> {
        let law = self.library.law(name).ok_or_else(|| unlisted(name))?;
        self.allow(name, law.arithmetic)?;
        let matches = law.matches(&self.terms, left);
        ensure!(
            !matches.is_empty(),
            CertificateRejected,
            "`{name}` does not apply to the left side"
        );
        let gives = matches.iter().any(|each| law.right_side(&mut self.terms, each) == Some(right));
        ensure!(gives, CertificateRejected, "`{name}` gives another right side");
        if let Some((error, tolerance)) = law.error.zip(self.policy.tolerance) {
            ensure!(
                error <= tolerance,
                CertificateRejected,
                "the error {error:e} of `{name}` is past the tolerance {tolerance:e}"
            );
            self.approximated.push(left);
            self.workings.extend(law.workings(&self.terms, left, right));
        }
        Ok(())
    }

    fn congruence(&mut self, left: Value, right: Value) -> Result<()> {
        let (a, b) = (self.terms.producer(left), self.terms.producer(right));
        let same_op = a.op == b.op
            && a.args.len() == b.args.len()
            && left.index() - a.result().index() == right.index() - b.result().index();
        ensure!(same_op, CertificateRejected, "a congruence needs the same op on both sides");
        let shown = a.args.iter().zip(&b.args).all(|(&a, &b)| self.equal.same(a, b));
        ensure!(shown, CertificateRejected, "no earlier step shows that the operands are equal");
        self.fail_alike.join(a.result(), b.result());
        Ok(())
    }

    /// Tells whether anything inside is approximated.
    fn region(
        &mut self,
        certificates: &[Certificate],
        equal: &[(Value, Value)],
    ) -> Result<bool, Refusal> {
        let problem = "the sides must differ only in their regions' programs";
        let malformed = || Refusal::from(error!(CertificateRejected, "{problem}"));
        let &(left, right) = equal.first().ok_or_else(malformed)?;
        let (a, b) = (self.terms.producer(left), self.terms.producer(right));
        let (Op::Region(old), Op::Region(new)) = (&a.op, &b.op) else { return Err(malformed()) };
        let bodies: Vec<Program> = new.programs().into_iter().cloned().collect();
        let fits = with_bodies(old, &bodies).as_ref() == Some(new)
            && a.args == b.args
            && certificates.len() == bodies.len()
            && a.results().zip(b.results()).eq(equal.iter().copied());
        if !fits {
            return Err(malformed());
        }
        let tolerance = self.policy.tolerance.filter(|_| self.written.contains(&a.op));
        let policy = Policy { tolerance, ..self.policy };
        let mut is_approximate = false;
        for ((certificate, source), result) in certificates.iter().zip(old.programs()).zip(&bodies)
        {
            is_approximate |= replay(certificate, source, result, self.library, policy)
                .map_err(|refusal| refusal.within(format!("inside its {}, ", old.name())))?;
        }
        self.fail_alike.join(left, right);
        Ok(is_approximate)
    }

    fn schema(
        &mut self,
        name: &str,
        arguments: &Arguments,
        stated: Option<f64>,
        equal: &[(Value, Value)],
    ) -> Result<()> {
        let schema = schema(name).ok_or_else(|| unlisted(name))?;
        self.allow(name, schema.arithmetic)?;
        let conclusion = (schema.conclude)(&mut self.terms, arguments)?;
        ensure!(
            conclusion.equalities == equal,
            CertificateRejected,
            "`{name}` gives other equalities"
        );
        let is_bounded = schema.arithmetic == Arithmetic::Bounded;
        match (conclusion.error, stated, self.policy.tolerance) {
            (None, None, _) if !is_bounded => {}
            (Some(error), Some(stated), Some(tolerance)) => {
                // Text may round the stated error; the tolerance is held to the recomputed one.
                let agrees = (error - stated).abs() <= 1e-9 * error;
                ensure!(agrees, CertificateRejected, "the error is {error:e}, not {stated:e}");
                ensure!(
                    error <= tolerance,
                    CertificateRejected,
                    "the error {error:e} is past the tolerance {tolerance:e}"
                );
                for &(left, _) in equal {
                    let op = &self.terms.producer(left).op;
                    let is_own =
                        matches!(op, Op::Source(Source::Constant(_))) && self.written.contains(op);
                    ensure!(
                        is_own,
                        CertificateRejected,
                        "only a constant of the source may be approximated"
                    );
                    self.approximated.push(left);
                }
            }
            _ => {
                return Err(error!(
                    CertificateRejected,
                    "exactly the bounded steps state an error"
                ));
            }
        }
        Ok(())
    }

    /// `terms` has the term of each of the program's values.
    fn failures<'p>(&mut self, program: &'p Program, terms: &[Value]) -> FxHashSet<Failure<'p>> {
        let nodes = program.nodes().iter().filter(|node| node.op.can_fail());
        let failure = |node: &'p tensure_ir::Node| match node.results().next() {
            Some(first) => Failure::WithResults(self.fail_alike.find(terms[first.index()])),
            None => {
                let args = node.args.iter().map(|arg| self.equal.find(terms[arg.index()]));
                Failure::Bare(&node.op, args.collect())
            }
        };
        nodes.map(failure).collect()
    }
}

fn unlisted(name: &str) -> Error {
    error!(
        CertificateRejected,
        "no listed law is named {:?}",
        name.chars().take(80).collect::<String>()
    )
}

/// What a program requires, and what its ops need, of its sizes.
pub(crate) struct Assumptions(FxHashSet<Condition>);

impl Assumptions {
    pub fn of(program: &Program) -> Self {
        Self(conditions(program).cloned().collect())
    }

    /// Whether `program` plainly demands nothing more.
    pub fn cover(&self, program: &Program) -> bool {
        conditions(program).all(|condition| match condition {
            _ if self.0.contains(condition) => true,
            Condition::Compare(Compare::Eq, a, b) => self.0.contains(&Condition::equal(b, a)),
            _ => false,
        })
    }
}

fn conditions(program: &Program) -> impl Iterator<Item = &Condition> {
    program.requires().iter().chain(program.obligations().iter().map(|each| &each.claim))
}

/// Disjoint sets of terms, by union and find with path halving.
#[derive(Default)]
struct Partition {
    parents: Vec<usize>,
}

impl Partition {
    fn find(&mut self, term: Value) -> usize {
        let mut at = term.index();
        self.parents.extend(self.parents.len()..=at);
        while self.parents[at] != at {
            self.parents[at] = self.parents[self.parents[at]];
            at = self.parents[at];
        }
        at
    }

    fn same(&mut self, a: Value, b: Value) -> bool {
        self.find(a) == self.find(b)
    }

    fn join(&mut self, a: Value, b: Value) {
        let (a, b) = (self.find(a), self.find(b));
        self.parents[a.max(b)] = a.min(b);
    }
}
