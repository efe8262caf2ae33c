//! The one way into the law library, for whatever proposes a law: discovery, minting, the arena or
//! a user. A candidate meets each [`Stage`] in turn, and its verdict says where it fell.
//!
//! A verdict depends only on the rules, the candidate and its sites, unless the clock is asked.
//! What is admitted is tested, and never proved.

mod adversary;
mod gain;
mod grouping;
mod guard;
mod oracle;
mod values;
mod verdict;

pub(crate) use gain::Bill;
pub(crate) use oracle::{Oracle, Runs};
use tensure_ir::{Result, ensure};
use tensure_laws::{Arithmetic, Budget, Law, Library};
pub(crate) use values::Style;
pub use verdict::{Argument, Candidate, Fall, Gain, Stage, Verdict, Witness};

use self::adversary::{Adversary, Example};
use self::gain::Showcase;
use self::oracle::Difference;
use crate::derive::derive;
use crate::site::Site;
use crate::terrain::Terrain;
use crate::{Corpus, Rules};

/// How often a guard is drawn again from the counterexamples to the last.
const REFINEMENTS: usize = 4;
/// A law must hold on so many bindings that have something to compare.
const LEAST_BINDINGS: usize = 20;
/// Under `measure`, a site must run this many times faster.
const LEAST_SPEEDUP: f64 = 1.02;
const DERIVATION: Budget = Budget { rounds: 5, terms: 400 };

/// Judges candidates against one corpus.
pub struct Gauntlet {
    rules: Rules,
    library: Library,
    pub(crate) terrain: Terrain,
}

impl Gauntlet {
    pub fn new(rules: &Rules, corpus: &Corpus) -> Result<Self> {
        let library = rules.library()?;
        let terrain = Terrain::new(corpus, rules, &library, &mut || ())?;
        Ok(Self { rules: rules.clone(), library, terrain })
    }

    /// The known laws.
    pub fn library(&self) -> &Library {
        &self.library
    }

    /// Makes an admitted law known to later verdicts.
    pub fn admit(&mut self, law: &Candidate) -> Result<()> {
        self.rules.files.push((law.name.clone(), format!("(version 1)\n{}", law.row())));
        self.library = self.rules.library()?;
        Ok(())
    }

    pub fn judge(&self, candidate: &Candidate) -> Result<Verdict> {
        let sites = self.terrain.sites(&candidate.law(candidate.arithmetic)?)?;
        judge(candidate, &sites, &self.rules, &self.library)
    }
}

/// The verdict on `candidate`, whose left side the corpus has at `sites`.
pub(crate) fn judge(
    candidate: &Candidate,
    sites: &[Site],
    rules: &Rules,
    known: &Library,
) -> Result<Verdict> {
    let verdict = Verdict { law: candidate.clone(), fell: None, sites: 0, bindings: 0, gain: None };
    let mut run = Run { rules, known, sites, verdict };
    match run.stages() {
        Ok(()) => Ok(run.verdict),
        Err(Stop::Fell(fall)) => Ok(Verdict { fell: Some(*fall), ..run.verdict }),
        Err(Stop::Failed(error)) => Err(error),
    }
}

/// Whether `law` follows from `known`, and if so the reason to give.
pub(crate) fn derivation(law: &Law, known: &[&Law]) -> Result<Option<String>> {
    // Under its own name, it could not be found to follow from a law of that name.
    let law = Law { name: String::new(), ..law.clone() };
    Ok(derive(&law, known, DERIVATION)?.map(|derivation| match &derivation.laws[..] {
        [] => "its sides are the same".into(),
        laws => format!("it follows from {}", laws.join(", ")),
    }))
}

enum Stop {
    Fell(Box<Fall>),
    Failed(tensure_ir::Error),
}

impl From<tensure_ir::Error> for Stop {
    fn from(error: tensure_ir::Error) -> Self {
        Self::Failed(error)
    }
}

fn fall<T>(stage: Stage, reason: impl Into<String>) -> Result<T, Stop> {
    Err(Stop::Fell(Fall { stage, reason: reason.into(), witness: None, repair: None }.into()))
}

/// The fall that the worst and smallest of `examples` shows, if any is not equal in `arithmetic`.
fn refutation<'a>(
    examples: impl IntoIterator<Item = &'a Example>,
    arithmetic: Arithmetic,
) -> Result<Option<Fall>> {
    let failures = examples.into_iter().filter(|example| !example.finding.holds(arithmetic));
    let worst = failures.min_by_key(|Example { finding, .. }| {
        let obscurity = finding.difference.as_ref().map(Difference::obscurity);
        (finding.standing.is_some(), obscurity.is_none(), obscurity)
    });
    let Some(Example { origin, finding, .. }) = worst else { return Ok(None) };
    let (stage, reason) = match finding.standing {
        None => (Stage::Witnesses, format!("it is false on {origin}")),
        Some(weaker) => {
            (Stage::Arithmetic, format!("it is {weaker}, not {arithmetic}: {}", finding.objection))
        }
    };
    let witness = finding.difference.as_ref().map(|difference| difference.witness(origin));
    Ok(Some(Fall { stage, reason, witness: witness.transpose()?, repair: None }))
}

/// One candidate on its way through the stages.
struct Run<'a> {
    rules: &'a Rules,
    known: &'a Library,
    sites: &'a [Site],
    verdict: Verdict,
}

impl Run<'_> {
    fn law(&self) -> Result<Law> {
        self.verdict.law.law(self.verdict.law.arithmetic)
    }

    fn stages(&mut self) -> Result<(), Stop> {
        let law = self.law()?;
        let mut adversary = Adversary::new(&law, self.sites)?;
        let usual = adversary.at_home(&law)?;
        self.verdict.sites =
            usual.iter().filter(|example| example.finding.standing.is_some()).count();
        self.oracle(&usual)?;
        let home = adversary.at_sites(&law)?;
        if self.verdict.law.is_draft {
            let standing = home.iter().filter_map(|example| example.finding.standing).min();
            if standing.is_none()
                && let Some(fall) = refutation(&home, Arithmetic::Real)?
            {
                return Err(Stop::Fell(fall.into()));
            }
            self.verdict.law.arithmetic = standing.unwrap_or(Arithmetic::Real);
        }
        let novelty = self.derivability();
        // A real law holds where its left side is defined, so its converse follows and may be false.
        if novelty.is_err() && !self.verdict.law.is_draft && law.arithmetic == Arithmetic::Real {
            self.witnesses(&mut adversary, &home)?;
        }
        novelty?;
        // Most drafts do not pay, and that is far quicker to find than that they are true.
        let stated = self.verdict.law.clone();
        let early = stated.is_draft.then(|| self.gain()).transpose()?;
        self.witnesses(&mut adversary, &home)?;
        let is_amended = self.verdict.law != stated;
        if is_amended {
            self.derivability()?;
        }
        let showcase = match early.filter(|_| !is_amended) {
            Some(showcase) => showcase,
            None => self.gain()?,
        };
        self.certificate(&showcase)
    }

    /// A draft need only hold somewhere, since a guard may yet say where.
    fn oracle(&self, examples: &[Example]) -> Result<(), Stop> {
        let holds = |example: &Example| example.finding.standing.is_some();
        match refutation(examples, Arithmetic::Bounded)? {
            Some(fall) if !(self.verdict.law.is_draft && examples.iter().any(holds)) => {
                Err(Stop::Fell(Fall { stage: Stage::Oracle, ..fall }.into()))
            }
            _ => Ok(()),
        }
    }

    fn derivability(&self) -> Result<(), Stop> {
        let known: Vec<_> = self.known.laws().iter().collect();
        derivation(&self.law()?, &known)?.map_or(Ok(()), |reason| fall(Stage::Derivability, reason))
    }

    /// Settles the guard and the arithmetic.
    fn witnesses(&mut self, adversary: &mut Adversary, home: &[Example]) -> Result<(), Stop> {
        let mut abroad = adversary.abroad(&self.law()?, home)?;
        let fence = guard::fence(&self.verdict.law, [home, &abroad], &adversary.misfits)?;
        let fenced = self.verdict.law.guarded(&fence);
        if !fence.is_empty() && fenced.is_draft {
            self.verdict.law = fenced;
            abroad = adversary.abroad(&self.law()?, home)?;
        } else if !fence.is_empty() {
            abroad.extend(adversary.beyond(&self.law()?, &fenced.law(fenced.arithmetic)?)?);
        }
        let stated = self.verdict.law.clone();
        let all = || home.iter().chain(&abroad);
        match refutation(all(), stated.arithmetic)? {
            None => {
                let standing = all().filter_map(|example| example.finding.standing).max();
                self.verdict.law.arithmetic = standing.unwrap_or(stated.arithmetic);
                self.verdict.bindings = tested(all());
            }
            Some(fall) if home.is_empty() && !stated.is_draft => {
                return Err(Stop::Fell(fall.into()));
            }
            Some(fall) => match repair(&stated, adversary, home, &mut abroad)? {
                Some(mended) if stated.is_draft => {
                    (self.verdict.law, self.verdict.bindings) = mended
                }
                mended => {
                    let repair = mended.map(|(law, _)| law.row());
                    return Err(Stop::Fell(Fall { repair, ..fall }.into()));
                }
            },
        }
        let (bindings, arithmetic) = (self.verdict.bindings, self.verdict.law.arithmetic);
        if bindings < LEAST_BINDINGS {
            let reason =
                format!("only {bindings} bindings could be tried, and it takes {LEAST_BINDINGS}");
            return fall(Stage::Witnesses, reason);
        } else if arithmetic > self.rules.math && arithmetic != Arithmetic::Bounded {
            return fall(
                Stage::Arithmetic,
                format!("it is {arithmetic}, and the math is {}", self.rules.math),
            );
        }
        Ok(())
    }

    fn gain(&mut self) -> Result<Showcase, Stop> {
        if self.sites.is_empty() {
            return fall(Stage::Gain, "the known laws leave no site for it in the corpus");
        }
        let law = self.law()?;
        if self.known.law(&law.name).is_some() {
            return fall(Stage::Certificate, format!("another law is named `{}`", law.name));
        }
        let (gain, showcase) = gain::measure(&law, self.sites, self.rules, self.known)?;
        let Gain { sites, speedup, .. } = *self.verdict.gain.insert(gain);
        match (showcase, speedup) {
            (None, _) if sites == 0 => fall(Stage::Gain, "the optimizer finds no use for it"),
            (None, _) => fall(Stage::Gain, "the optimizer does as well without it"),
            (_, Some(speedup)) if speedup < LEAST_SPEEDUP => fall(
                Stage::Gain,
                format!("by the clock, its best site runs {speedup:.2} times as fast"),
            ),
            (Some(showcase), _) => Ok(showcase),
        }
    }

    /// Does what a user would: loads the law from its text, and replays a certificate from its own.
    fn certificate(&self, Showcase { source, with, .. }: &Showcase) -> Result<(), Stop> {
        let name = &self.verdict.law.name;
        let replay = || {
            let library =
                self.known.with_file(&format!("(version 1)\n{}", self.verdict.law.row()), name)?;
            let (text, policy) = (
                with.certificate.to_json(source, &with.program, &library)?,
                self.rules.policy(library.law(name)),
            );
            tensure_laws::verify(&text, source, &with.program, &library, policy)?;
            let is_idle =
                tensure_laws::verify(&text, source, &with.program, self.known, policy).is_ok();
            ensure!(!is_idle, CertificateRejected, "the certificate replays without the law");
            Ok(())
        };
        replay().or_else(|error: tensure_ir::Error| fall(Stage::Certificate, error.message()))
    }
}

fn tested<'a>(examples: impl Iterator<Item = &'a Example>) -> usize {
    examples.filter(|example| example.finding.is_tested).count()
}

/// The strongest arithmetic, from the stated one down, in which some guard makes `stated` hold;
/// and on how many bindings. Each guard must withstand new bindings, found under that guard.
fn repair(
    stated: &Candidate,
    adversary: &mut Adversary,
    home: &[Example],
    abroad: &mut Vec<Example>,
) -> Result<Option<(Candidate, usize)>> {
    let weaker = [Arithmetic::Reorder, Arithmetic::Real]
        .into_iter()
        .filter(|&class| class > stated.arithmetic);
    for arithmetic in [stated.arithmetic].into_iter().chain(weaker) {
        for _ in 0..REFINEMENTS {
            let Some(guards) = guard::synthesize(stated, arithmetic, home, abroad)? else { break };
            let mended = Candidate { arithmetic, ..stated.guarded(&guards) };
            let fresh = adversary.abroad(&mended.law(arithmetic)?, home)?;
            if fresh.iter().all(|example| example.finding.holds(arithmetic)) {
                return Ok(Some((mended, tested(fresh.iter()))));
            }
            abroad.extend(fresh);
        }
    }
    Ok(None)
}
