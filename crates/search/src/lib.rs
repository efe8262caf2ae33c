//! Finds a cheaper equal program, and proves it equal.
//!
//! Nothing here is trusted. Each pass states its equalities to a [`tensure_laws::Proof`], and the
//! checker replays the finished certificate before the program is handed out. Budgets count nodes
//! and rounds, never seconds, so the result depends only on the program and the settings.

mod cost;
mod lift;
mod network;
mod range;
mod saturate;
mod scope;
mod siblings;
mod simplify;

pub use cost::{Cost, USUAL_TRIPS, estimate};
pub use saturate::start_clock;
use tensure_ir::{Op, Program, Result, Sizes, Value, error};
use tensure_laws::{Arithmetic, Certificate, Kind, Law, Library, Policy, Refusal};

use crate::cost::Frame;
use crate::scope::Scope;

/// What the optimizer may use, and for which sizes it works.
#[derive(Clone)]
pub struct Settings {
    pub policy: Policy,
    pub library: Library,
    /// Typical values of the program's symbols. The result is right for all others too.
    pub sizes: Sizes,
}

impl Settings {
    /// The equalities that search may use. No `math` allows a bounded law.
    fn laws(&self) -> Vec<&Law> {
        let is_usable =
            |law: &&Law| law.kind != Kind::Redundant && law.arithmetic <= self.policy.math;
        self.library.laws().iter().filter(is_usable).collect()
    }
}

/// A program that is equal to the source, and by the cost model no dearer.
#[derive(Clone)]
pub struct Optimized {
    pub program: Program,
    /// It has passed the checker.
    pub certificate: Certificate,
    pub before: Cost,
    pub after: Cost,
}

/// The cheapest equal program that the search finds.
pub fn optimize(source: &Program, settings: &Settings) -> Result<Optimized> {
    run(source, settings, Passes::ALL)
}

/// What the laws alone reach, without the passes that construct their results.
pub fn optimize_by_laws(source: &Program, settings: &Settings) -> Result<Optimized> {
    run(source, settings, Passes { laws: true, ..Passes::NONE })
}

/// At most `most` distinct programs that are worth timing, cheapest first. The source is one of
/// them, unless there is room for only one.
pub fn candidates(source: &Program, settings: &Settings, most: usize) -> Result<Vec<Optimized>> {
    let mut found = vec![optimize(source, settings)?];
    if found[0].program == *source || most <= 1 {
        return Ok(found);
    }
    for passes in Passes::ALL_BUT_ONE {
        let other = run(source, settings, passes)?;
        if other.program != *source && found.iter().all(|known| known.program != other.program) {
            found.push(other);
        }
    }
    found.sort_by(|a, b| a.after.time.total_cmp(&b.after.time));
    found.truncate(most - 1);
    found.push(run(source, settings, Passes::NONE)?);
    Ok(found)
}

/// Which passes run. Leaving one out gives a candidate for when the model misjudges it.
#[derive(Clone, Copy)]
struct Passes {
    laws: bool,
    lifts: bool,
    networks: bool,
    siblings: bool,
}

impl Passes {
    const ALL: Self = Self { laws: true, lifts: true, networks: true, siblings: true };
    const NONE: Self = Self { laws: false, lifts: false, networks: false, siblings: false };
    const ALL_BUT_ONE: [Self; 4] = [
        Self { laws: false, ..Self::ALL },
        Self { lifts: false, ..Self::ALL },
        Self { networks: false, ..Self::ALL },
        Self { siblings: false, ..Self::ALL },
    ];
}

fn run(source: &Program, settings: &Settings, passes: Passes) -> Result<Optimized> {
    let before = estimate(source, &settings.sizes);
    let (program, certificate) = level(source, settings, Frame::outermost(source), passes)?;
    let after = if program == *source { before } else { estimate(&program, &settings.sizes) };
    match certificate.judge(source, &program, &settings.library, settings.policy) {
        Ok(()) => Ok(Optimized { program, certificate, before, after }),
        // A pass cannot know which terms a later one will approximate, and an exact result is
        // within any tolerance.
        Err(Refusal { looks_into_approximation: true, .. }) => {
            let policy = Policy { tolerance: None, ..settings.policy };
            run(source, &Settings { policy, ..settings.clone() }, passes)
        }
        Err(Refusal { cause, .. }) => {
            let help = r#"please report this; math="exact" or backend="reference" may avoid it"#;
            let cause = cause.message();
            Err(error!(Internal, "the checker refused the optimizer's own work: {cause}")
                .with_help(help))
        }
    }
}

/// The most times that reordering and saturation take turns, each opening ways for the other.
const MOST_TURNS: usize = 6;

/// Optimizes one level of a program, after the levels inside it.
fn level(
    source: &Program,
    settings: &Settings,
    frame: Frame,
    passes: Passes,
) -> Result<(Program, Certificate)> {
    let mut scope = Scope::new(source, settings, frame)?;
    let regroups = settings.policy.allows(Arithmetic::Reorder);
    scope.attempt(|scope| regions(scope, passes))?;
    if passes.laws {
        simplify::simplify(&mut scope)?;
    }
    if passes.lifts {
        lift::formulas(&mut scope)?;
    }
    for _ in 0..MOST_TURNS {
        let is_unfinished = passes.networks && regroups && network::reorder(&mut scope)?;
        let has_changed = passes.laws && saturate::saturate(&mut scope)?;
        if !is_unfinished && !has_changed {
            break;
        }
    }
    if passes.siblings && regroups {
        scope.attempt(siblings::merge)?;
    }
    if passes.lifts {
        lift::loops(&mut scope)?;
        lift::functions(&mut scope)?;
    }
    scope.finish()
}

/// Optimizes the programs inside each region, which is otherwise opaque: no work moves across the
/// edge of a checkpoint, and a custom rule stays with its function.
fn regions(scope: &mut Scope, passes: Passes) -> Result<Vec<(Value, Value)>> {
    let mut replacements = vec![];
    for term in scope.live() {
        let node = scope.terms().producer(term);
        let Op::Region(region) = &node.op else { continue };
        let (frame, olds) = (scope.frame_of(region, node), region.programs());
        let inner = olds.iter().map(|old| level(old, scope.settings, frame.clone(), passes));
        let inner = inner.collect::<Result<Vec<_>>>()?;
        if inner.iter().map(|(new, _)| new).ne(olds) {
            let results = node.results();
            scope.locate_at(term);
            replacements.extend(results.zip(scope.proof.region(term, inner)?));
        }
    }
    Ok(replacements)
}
