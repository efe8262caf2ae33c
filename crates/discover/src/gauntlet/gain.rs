//! Measures what a law adds: each site is optimized without it and with it, by the real optimizer.

use tensure_driver::{Measurement, Options};
use tensure_ir::op::Source;
use tensure_ir::{Op, Program, Result, Sizes};
use tensure_laws::parts::Template;
use tensure_laws::{Direction, Law, Library};
use tensure_search::{Optimized, estimate};

use super::verdict::Gain;
use crate::Rules;
use crate::site::Site;

/// A change of less than this share of a site's time is within the cost model's error.
const NOTICEABLE: f64 = 0.005;
const NOTICEABLE_WITH_MORE_OPS: f64 = 0.1;
/// A law that removes no op must save this share of a program's time, summed over the corpus.
const LEAST_SHARE: f64 = 0.001;

/// What a program costs: its estimated time, and how many ops run at each call.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) struct Bill {
    pub time: f64,
    pub ops: i64,
}

impl Bill {
    pub fn of(program: &Program) -> Self {
        let (mut varies, mut ops) = (vec![], 0);
        for node in program.nodes() {
            let runs = node.args.iter().any(|arg| varies[arg.index()]);
            ops += i64::from(runs);
            varies.extend(
                node.results().map(|_| runs || matches!(node.op, Op::Source(Source::Param(_)))),
            );
        }
        Self { time: estimate(program, &Sizes::new()).time, ops }
    }

    /// What is saved by paying this instead of `old`.
    pub fn saving(self, old: Self) -> Self {
        let (time, ops) = (old.time - self.time, old.ops - self.ops);
        let noise = if ops < 0 && time > 0.0 { NOTICEABLE_WITH_MORE_OPS } else { NOTICEABLE };
        Self { time: if time.abs() > noise * old.time { time } else { 0.0 }, ops }
    }

    /// Whether a saving is one: of time, or else of an op at no cost in time.
    pub fn pays(self) -> bool {
        self > Self { time: 0.0, ops: 0 }
    }
}

/// The site at which a law saved most.
pub(super) struct Showcase {
    pub source: Program,
    pub without: Program,
    pub with: Optimized,
}

/// The gain, and a showcase if the law pays.
pub(super) fn measure(
    law: &Law,
    sites: &[Site],
    rules: &Rules,
    known: &Library,
) -> Result<(Gain, Option<Showcase>)> {
    let extended: Library = known.laws().iter().chain([law]).cloned().collect();
    // Search starts wherever a law matches, and may then gain by the others. A law that matches in
    // the same places and changes nothing keeps that from being put down to this one.
    let placebo = Law { right: Template::Term(0), ..law.clone() };
    let is_idle = law.direction == Direction::Simplifies || law.error.is_some();
    let control: Library =
        known.laws().iter().chain([&placebo].into_iter().filter(|_| !is_idle)).cloned().collect();
    let (mut gain, mut best) = (Gain::default(), None::<(Bill, Showcase)>);
    let policy = rules.policy(Some(law));
    for site in sites {
        let source = site.priced()?;
        let with = rules.optimize(&source, &extended, policy)?;
        if !with.certificate.laws().contains(&&*law.name) {
            continue;
        }
        let without = rules.optimize(&source, &control, policy)?.program;
        let saving = Bill::of(&with.program).saving(Bill::of(&without));
        let saving = Bill { time: saving.time * site.weight, ops: saving.ops * site.count as i64 };
        gain.sites += site.count;
        gain.time += saving.time;
        gain.ops += saving.ops;
        if best.as_ref().is_none_or(|(most, _)| saving > *most) {
            gain.best.clone_from(&site.member);
            best = Some((saving, Showcase { source, without, with }));
        }
    }
    let pays = gain.time >= LEAST_SHARE || gain.time >= 0.0 && gain.ops > 0;
    let showcase = best.filter(|_| pays).map(|best| best.1);
    if let Some(Showcase { without, with, .. }) = showcase.as_ref().filter(|_| rules.measure) {
        let timed = Measurement::of(&[without.clone(), with.program.clone()], &Options::default())?;
        gain.speedup =
            timed.map(|timed| timed.before.as_secs_f64() / timed.after.as_secs_f64().max(1e-9));
    }
    Ok((gain, showcase))
}
