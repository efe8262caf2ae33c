//! One run of discovery: census → propose → judge → rank.
//!
//! Patterns go in waves, the smallest first, and one that merely contains a pattern with a true
//! law is passed over. The report depends on the corpus, the rules and the revision, and not on the
//! workers, their order or what the store already held.

use std::cell::{Cell, RefCell};
use std::path::Path;

use rustc_hash::FxHashSet;
use serde::de::DeserializeOwned;
use serde_json::json;
use sha2::{Digest, Sha256};
use tensure_ir::{Result, ensure, error};
use tensure_laws::{Arithmetic, Law, Library};

use crate::census::Census;
use crate::gauntlet::{Candidate, Fall, Stage, Verdict, derivation};
use crate::report::{Effect, Frequency, Report};
use crate::store::Store;
use crate::terrain::Terrain;
use crate::work::{Job, Outcome, Task, Workers, from_json, to_json};
use crate::{Corpus, REVISION, Rules};

/// So many of the most frequent patterns are reported.
const REPORTED_PATTERNS: usize = 10;

/// What to look for.
#[derive(Clone, Debug)]
pub struct Discovery {
    pub rules: Rules,
    /// The most ops in a left side, broadcasts aside.
    pub ops: usize,
    /// If given, these are judged and no others are proposed.
    pub candidates: Option<Vec<Candidate>>,
}

/// How far a phase has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    pub phase: &'a str,
    pub done: usize,
    pub total: usize,
}

impl Default for Discovery {
    fn default() -> Self {
        Self { rules: Rules::default(), ops: 3, candidates: None }
    }
}

impl Discovery {
    pub const MOST_OPS: usize = 5;

    /// Refuses what [`Discovery::run`] would, without the time that loading a corpus takes.
    pub fn check(&self, store: &Path) -> Result<()> {
        let (ops, most) = (self.ops, Self::MOST_OPS);
        ensure!(
            (1..=most).contains(&ops),
            InvalidArgument,
            "a pattern has 1 to {most} ops, not {ops}"
        );
        self.rules.library()?;
        Store::admits(store)
    }

    pub fn run(
        &self,
        corpus: &Corpus,
        store: &Path,
        workers: &mut dyn Workers,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Report> {
        self.check(store)?;
        let known = self.rules.library()?;
        let laws = format!("{:x}", Sha256::digest(known.export()));
        let store = Store::open(store, [corpus.digest(), &laws, REVISION])?;
        let mut run = Run {
            rules: &self.rules,
            store,
            workers,
            progress: RefCell::new(progress),
            performed: 0,
        };
        let question =
            run.question("report", &json!({ "ops": self.ops, "candidates": self.candidates }));
        if run.store.answer(&question)?.is_none() {
            let report = self.investigate(corpus, &known, &mut run)?;
            run.store.record(&question, &to_json(&report)?)?;
        }
        Ok(Report { performed: run.performed, ..run.recall(&question)? })
    }

    fn investigate(&self, corpus: &Corpus, known: &Library, run: &mut Run) -> Result<Report> {
        let (members, mut done) = (corpus.members().len(), 0);
        let terrain = Terrain::new(corpus, &self.rules, known, &mut || {
            done += 1;
            run.tell("census", done, members);
        })?;
        let mut report = Report { programs: members, ..Report::default() };
        match &self.candidates {
            Some(candidates) => report.verdicts = run.judge("judging", candidates, &terrain)?,
            None => self.search(&terrain, run, &mut report)?,
        }
        let admitted = rank(&mut report.verdicts, known, run)?;
        if !admitted.is_empty() {
            report.effects = self.effects(corpus, known, &admitted, run)?;
        }
        Ok(report)
    }

    fn search(&self, terrain: &Terrain, run: &mut Run, report: &mut Report) -> Result<()> {
        let (mut census, mut judged) = (Census::new(terrain, self.ops), FxHashSet::default());
        report.patterns = census.rows.len();
        let frequent = census.most_frequent().into_iter().take(REPORTED_PATTERNS);
        report.frequent = frequent
            .map(|(pattern, count)| Frequency { pattern: pattern.to_string(), count })
            .collect();

        let all: Vec<_> = (0..census.rows.len()).collect();
        let waves: Vec<_> =
            all.chunk_by(|&a, &b| census.rows[a].wave == census.rows[b].wave).collect();
        for (number, wave) in waves.iter().enumerate() {
            let phase = |verb| format!("{verb}, wave {} of {}", number + 1, waves.len());
            let open: Vec<_> = wave.iter().copied().filter(|&row| census.is_open(row)).collect();
            let name = |&row: &usize| {
                let row = &census.rows[row];
                run.question("proposals", &json!([row.pattern.to_string(), row.domains]))
            };
            let questions: Vec<_> = open.iter().map(name).collect();
            let proposals: Vec<Vec<Candidate>> =
                run.ask(&phase("proposing"), &questions, &|at| {
                    census.subject(open[at]).map(Job::Propose)
                })?;

            let drafts = open
                .iter()
                .zip(proposals)
                .flat_map(|(&row, own)| own.into_iter().map(move |draft| (row, draft)));
            let (rows, drafts): (Vec<_>, Vec<_>) =
                drafts.filter(|(_, draft)| judged.insert(draft.statement.clone())).unzip();
            for (row, verdict) in
                rows.into_iter().zip(run.judge(&phase("judging"), &drafts, terrain)?)
            {
                // With more of its products in sight, a law that does not pay may come to.
                let is_unpaid = verdict.fell.as_ref().is_some_and(|fall| fall.stage == Stage::Gain);
                let multiplies = census.rows[row].pattern.head() == Some("contract");
                if verdict.is_true() && !(is_unpaid && multiplies) {
                    census.settle(row, verdict.law.arithmetic);
                }
                report.verdicts.push(verdict);
            }
        }
        Ok(())
    }

    /// What the admitted laws together do for each whole program, under each `math` that allows one.
    fn effects(
        &self,
        corpus: &Corpus,
        known: &Library,
        admitted: &[Law],
        run: &Run,
    ) -> Result<Vec<Effect>> {
        let extended: Library = known.laws().iter().chain(admitted).cloned().collect();
        let policies =
            crate::pattern::distinct(admitted.iter().map(|law| self.rules.policy(Some(law))));
        let mut effects = vec![];
        for (position, member) in corpus.members().iter().enumerate() {
            for &policy in policies.iter().filter(|policy| policy.tolerance.is_none()) {
                let with = self.rules.optimize(&member.program, &extended, policy)?;
                let is_new =
                    |name: &&str| known.law(name).is_none() && extended.law(name).is_some();
                let laws: Vec<_> =
                    with.certificate.laws().into_iter().filter(is_new).map(String::from).collect();
                if !laws.is_empty() {
                    let before = self.rules.optimize(&member.program, known, policy)?.after.time;
                    let saved = 1.0 - with.after.time / before.max(1.0);
                    effects.push(Effect {
                        program: member.name.clone(),
                        math: policy.math,
                        saved,
                        laws,
                    });
                }
            }
            run.tell("measuring", position + 1, corpus.members().len());
        }
        effects.sort_by(|a, b| a.math.cmp(&b.math).then(b.saved.total_cmp(&a.saved)));
        Ok(effects)
    }
}

/// Fells each admitted law that follows from those admitted before it, which are no larger. Then
/// puts the others first, by what they gain, and gives them.
fn rank(verdicts: &mut [Verdict], known: &Library, run: &Run) -> Result<Vec<Law>> {
    let (mut admitted, total) =
        (Vec::<Law>::new(), verdicts.iter().filter(|each| each.is_admitted()).count());
    for (position, verdict) in verdicts.iter_mut().filter(|each| each.is_admitted()).enumerate() {
        let law = verdict.law.law(verdict.law.arithmetic)?;
        let premises: Vec<_> = known.laws().iter().chain(&admitted).collect();
        match derivation(&law, &premises)?.filter(|_| law.arithmetic != Arithmetic::Bounded) {
            Some(reason) => {
                verdict.fell =
                    Some(Fall { stage: Stage::Derivability, reason, witness: None, repair: None })
            }
            None => admitted.push(law),
        }
        run.tell("ranking", position + 1, total);
    }
    let merit = |verdict: &Verdict| {
        verdict.gain.as_ref().filter(|_| verdict.is_admitted()).map(|gain| (gain.time, gain.ops))
    };
    verdicts.sort_by(|a, b| merit(b).partial_cmp(&merit(a)).unwrap_or(std::cmp::Ordering::Equal));
    Ok(admitted)
}

/// Asks questions of the store, and of the workers where it has no answer.
struct Run<'a> {
    rules: &'a Rules,
    store: Store,
    workers: &'a mut dyn Workers,
    progress: RefCell<&'a mut dyn FnMut(Progress)>,
    performed: usize,
}

impl Run<'_> {
    fn tell(&self, phase: &str, done: usize, total: usize) {
        self.progress.borrow_mut()(Progress { phase, done, total });
    }

    /// All that an answer depends on, besides the store's key.
    fn question(&self, kind: &str, subject: &serde_json::Value) -> String {
        let Rules { math, measure, without, files: _ } = self.rules;
        json!({ kind: subject, "math": math.name(), "measure": measure, "by_laws": !without.is_empty() }).to_string()
    }

    fn recall<T: DeserializeOwned>(&self, question: &str) -> Result<T> {
        let answer = self.store.answer(question)?.ok_or_else(|| {
            error!(InvalidArgument, "the workers left a task undone")
                .with_help("`map` must give one result for each task")
        })?;
        from_json(&answer, &self.store.name())
    }

    fn judge(
        &mut self,
        phase: &str,
        candidates: &[Candidate],
        terrain: &Terrain,
    ) -> Result<Vec<Verdict>> {
        let questions: Vec<_> =
            candidates.iter().map(|each| self.question("verdict", &json!(each))).collect();
        self.ask(phase, &questions, &|at| {
            let candidate = candidates[at].clone();
            Ok(Job::Judge {
                sites: terrain.sites(&candidate.law(candidate.arithmetic)?)?,
                candidate,
            })
        })
    }

    /// The answer to each question. `job` gives the work for one that is open.
    fn ask<T: DeserializeOwned>(
        &mut self,
        phase: &str,
        questions: &[String],
        job: &dyn Fn(usize) -> Result<Job>,
    ) -> Result<Vec<T>> {
        let Self { rules, store, workers, progress, performed } = self;
        let (total, done) = (questions.len(), Cell::new(0));
        let advance = || {
            done.set(done.get() + 1);
            progress.borrow_mut()(Progress { phase, done: done.get(), total });
        };
        let task = |at: usize| {
            tensure_runtime::interrupt::poll()?;
            let question = questions[at].clone();
            if store.answer(&question)?.is_some() {
                advance();
                return Ok(None);
            }
            to_json(&Task {
                revision: REVISION.into(),
                question,
                rules: (*rules).clone(),
                job: job(at)?,
            })
            .map(Some)
        };
        // Runs that share a store take the tasks in different orders, and so share the work too.
        let mut order: Vec<_> = (0..total).collect();
        fastrand::Rng::with_seed(u64::from(std::process::id()) ^ fastrand::u64(..))
            .shuffle(&mut order);
        let mut tasks = order.into_iter().filter_map(|at| task(at).transpose()).peekable();
        if tasks.peek().is_some() {
            let asked: FxHashSet<_> = questions.iter().collect();
            workers.map(&mut tasks, &mut |outcome| {
                let Outcome { question, answer } = from_json(outcome, "the outcome of a task")?;
                let is_answer = asked.contains(&question) && T::deserialize(&answer).is_ok();
                ensure!(is_answer, InvalidArgument, "the workers gave the outcome of another task");
                store.record(&question, &answer.to_string())?;
                *performed += 1;
                advance();
                Ok(())
            })?;
        }
        questions.iter().map(|question| self.recall(question)).collect()
    }
}
