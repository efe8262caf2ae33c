//! The library's measurement of itself: which laws follow from which, what each one is needed for,
//! and whether two laws that rewrite one term come together again.
//!
//! It never reads the recorded kinds and derivations. Terms are generated from fixed seeds and
//! budgets are counts, so a measurement repeats.

mod mediator;
mod overlap;
mod pairs;
mod record;
mod standing;

use std::sync::atomic::{AtomicUsize, Ordering};

use tensure_ir::{Result, error};
use tensure_laws::{Arithmetic, Law, Library};

pub use mediator::{Mediator, Status};
pub use pairs::{Divergence, Pair};
pub use record::record;
pub use standing::{Reach, Standing, standings};

pub struct Coherence {
    /// One for each measured law, in the library's order.
    pub laws: Vec<(Standing, Reach)>,
    pub pairs: Vec<Pair>,
}

/// Measures the laws named in `only`, and their pairs with any law; or all, if it is empty.
pub fn measure(library: &Library, only: &[String]) -> Result<Coherence> {
    if let Some(name) = only.iter().find(|name| library.law(name).is_none()) {
        let error = error!(InvalidArgument, "no law is named `{name}`");
        return Err(error.with_help("`tensure laws list` has the names; a schema is not measured"));
    }
    let chosen = |law: &Law| only.is_empty() || only.contains(&law.name);
    let mut standings = standings(library)?;
    let all: Vec<_> = standings.iter().map(|standing| standing.law.clone()).collect();
    standings.retain(|standing| chosen(&standing.law));
    let reaches = in_parallel(&standings, |standing| Reach::of(&standing.law, &all))?;
    let laws = standings.into_iter().zip(reaches).collect();
    Ok(Coherence { laws, pairs: pairs::critical_pairs(library, &chosen)? })
}

impl Coherence {
    /// How many critical pairs of other laws rejoin only by this one.
    pub fn pairs_needing(&self, law: &str) -> usize {
        self.pairs.iter().filter(|pair| pair.needs.iter().any(|name| name == law)).count()
    }
}

/// The equalities among `laws` that may be used wherever a law of this `arithmetic` may.
fn no_weaker(laws: &[Law], arithmetic: Arithmetic) -> Vec<&Law> {
    laws.iter().filter(|law| law.arithmetic <= arithmetic.min(Arithmetic::Real)).collect()
}

/// `work` on each item, spread over the threads. The results keep the order of the items.
fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let take = || {
        let at = next.fetch_add(1, Ordering::Relaxed);
        items.get(at).map(|item| (at, work(item)))
    };
    let mut done = std::thread::scope(|scope| {
        let worker = |_| scope.spawn(|| std::iter::from_fn(take).collect::<Vec<_>>());
        let workers: Vec<_> = (0..tensure_runtime::threads()).map(worker).collect();
        let shares = workers.into_iter().map(|worker| worker.join());
        shares.collect::<Result<Vec<_>, _>>().map_err(|_| error!(Internal, "a measurement failed"))
    })?
    .into_iter()
    .flatten()
    .collect::<Vec<_>>();
    done.sort_by_key(|result| result.0);
    done.into_iter().map(|result| result.1).collect()
}
