//! Gives approximations their meaning.
//!
//! An approximation is no equality. If it were taken for one, steps could compare a term with its
//! replacement, and from the difference show anything. So a certificate that has one is replayed a
//! second time, with each approximated term made an unknown that *is* its replacement. Every step
//! is then exact, and shows that the result equals the source with those terms replaced.

use rustc_hash::{FxHashMap, FxHashSet};
use tensure_ir::{Result, Value, ensure};

use super::{Checker, Partition};
use crate::step::{Reason, Step};

/// Terms with an unknown for each one that is approximated.
pub(super) struct Substitution {
    /// Joins the terms that are one op on equal operands, and so are approximated together.
    twins: Partition,
    /// For each such class, its replacement, and its unknown once that is made.
    replacements: FxHashMap<usize, (Value, Option<Value>)>,
    images: FxHashMap<Value, Value>,
}

impl Substitution {
    /// Each step comes with whether it is approximate.
    pub fn new(steps: &[(Step<Value>, bool)], params: &[Value]) -> Result<Self> {
        let (mut twins, mut replacements) = (Partition::default(), FxHashMap::default());
        for (step, _) in steps.iter().filter(|step| matches!(step.0.reason, Reason::Congruence)) {
            step.equal.iter().for_each(|&(left, right)| twins.join(left, right));
        }
        for &(left, right) in steps.iter().filter(|step| step.1).flat_map(|step| &step.0.equal) {
            let is_first = replacements.insert(twins.find(left), (right, None)).is_none();
            ensure!(is_first, CertificateRejected, "one term is approximated twice");
        }
        Ok(Self { twins, replacements, images: params.iter().map(|&x| (x, x)).collect() })
    }

    /// Replays an exact step on the images of its terms.
    pub fn step(&mut self, checker: &mut Checker, step: &Step<Value>) -> Result<()> {
        if let (Reason::Congruence, &[(left, right)]) = (&step.reason, &step.equal[..])
            && self.replacements.contains_key(&self.twins.find(left))
        {
            // The two share an unknown, which is right only if their operands are still equal.
            let [a, b] = [left, right].map(|term| checker.terms.producer(term).args.clone());
            let (a, b) = (self.images(checker, &a)?, self.images(checker, &b)?);
            let shown = a.into_iter().zip(b).all(|(a, b)| checker.equal.same(a, b));
            ensure!(
                shown,
                CertificateRejected,
                "no earlier step shows that the operands are equal"
            );
            return Ok(());
        }
        let mut terms = vec![];
        step.rename(|&term| {
            terms.push(term);
            Some(())
        });
        self.images(checker, &terms)?;
        let step = step.rename(|term| self.images.get(term).copied()).expect("each has its image");
        checker.step(step).map(drop).map_err(|refusal| refusal.cause)
    }

    pub fn images(&mut self, checker: &mut Checker, terms: &[Value]) -> Result<Vec<Value>> {
        let (mut pending, mut open) = (terms.to_vec(), FxHashSet::default());
        while let Some(&term) = pending.last() {
            if self.images.contains_key(&term) {
                pending.pop();
                continue;
            }
            let (node, class) = (checker.terms.producer(term).clone(), self.twins.find(term));
            let replacement = self.replacements.get_mut(&class);
            let needs = replacement.as_ref().map_or(node.args.to_vec(), |known| vec![known.0]);
            let Some(args) =
                needs.iter().map(|need| self.images.get(need).copied()).collect::<Option<Vec<_>>>()
            else {
                ensure!(
                    open.insert(term),
                    CertificateRejected,
                    "a term is replaced by one that holds it"
                );
                pending.extend(needs);
                continue;
            };
            let image = match replacement {
                None => checker.terms.apply_all(node.op.clone(), &args)?
                    [term.index() - node.result().index()],
                Some((_, unknown)) => *unknown.get_or_insert_with(|| {
                    let unknown = checker.terms.param("unknown", checker.terms.ty(term).clone());
                    checker.equal.join(unknown, args[0]);
                    checker.fail_alike.join(unknown, args[0]);
                    unknown
                }),
            };
            self.images.insert(term, image);
        }
        Ok(terms.iter().map(|term| self.images[term]).collect())
    }
}
