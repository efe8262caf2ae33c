//! Equality saturation: grows an e-graph by every allowed law, under budgets, and extracts a
//! cheaper program from it. It finds what takes several steps, of which only the last pays.
//!
//! Growth starts only where a law matches the program as it stands, and each later round looks
//! only at what the last one changed. A program that no law fits builds no e-graph.

mod extract;
mod graph;

use egg::Id;
use rustc_hash::FxHashSet;
use tensure_ir::{Op, Result, Value};
use tensure_laws::{Direction, Law, Library, Match};

use self::graph::{Graph, Matchable};
use crate::cost::is_view;
use crate::scope::Scope;

const MOST_ROUNDS: usize = 5;
/// The e-graph may grow by this many e-nodes, and by so many more for each starting point.
const BASE_GROWTH: usize = 200;
const GROWTH_PER_SEED: usize = 24;
/// The most instances of one law in one class and round.
const MOST_MATCHES: usize = 8;
/// How far above a changed class a pattern may begin.
const REACH: usize = 2;

/// These match nearly everywhere, and alone do only what [`crate::network`] has done or the back
/// end will do. They start no growth, but act on what other laws bring about.
const FOLLOWERS: [&str; 14] = [
    "contract-associate",
    "contract-commute",
    "contract-transpose",
    "sum-mul-contract",
    "scale-weights",
    "scale-inputs",
    "contract-neg",
    "sum-neg",
    "hartley-scale",
    "fold-transpose",
    "unary-broadcast",
    "binary-broadcast",
    "binary-transpose",
    "transpose-past-broadcast",
];

/// These move a scale across a sum, and have it at the top of their left side or just below.
const SCALINGS: [&str; 4] = ["scale-weights", "scale-inputs", "scale-affine", "hartley-scale"];

/// egg times each rebuild, by a clock that it calibrates at the first.
pub fn start_clock() {
    egg::EGraph::<egg::SymbolLang, ()>::default().rebuild();
}

/// Tells whether the program changed.
pub(crate) fn saturate(scope: &mut Scope) -> Result<bool> {
    let leads =
        |law: &&Law| law.direction == Direction::Explores && !FOLLOWERS.contains(&&*law.name);
    let (leaders, others): (Vec<_>, Vec<_>) = scope.settings.laws().into_iter().partition(leads);
    let seeds = seeds(scope, &leaders);
    if seeds.is_empty() {
        return Ok(false);
    }
    let mut graph = Graph::default();
    for term in scope.live() {
        for result in scope.terms().producer(term).results() {
            graph.add(scope.terms(), result);
        }
    }
    let budget = graph.id_count() + BASE_GROWTH + GROWTH_PER_SEED * seeds.len();
    let mut frontier: Vec<_> = seeds.iter().map(|&seed| graph.class_of(seed)).collect();
    let (laws, mut applied) = ([&leaders[..], &others].concat(), FxHashSet::default());
    for round in 0..MOST_ROUNDS {
        let active = if round == 0 { &leaders } else { &laws };
        let mut matches = search(scope, &graph, active, &frontier);
        matches.retain(|each| applied.insert(each.clone()));
        let (first_new, mut changed) = (graph.id_count(), vec![]);
        for (law, matched) in matches {
            if graph.id_count() >= budget {
                break;
            }
            let sides = scope.proof.instance(laws[law], &matched, |id| graph.term(id));
            let is_safe = |&(left, _): &_| !moves_a_delicate_scale(scope, laws[law], left);
            if let Some((left, right)) = sides.filter(is_safe) {
                let [left, right] = [left, right].map(|side| graph.add(scope.terms(), side));
                changed.extend(graph.union(left, right).then_some(left));
            }
        }
        graph.rebuild();
        if changed.is_empty() || graph.id_count() >= budget {
            break;
        }
        frontier = around(&graph, changed, first_new);
    }
    let roots = extract::extract(scope, &graph)?;
    Ok(scope.offer(roots))
}

fn moves_a_delicate_scale(scope: &Scope, law: &Law, left: Value) -> bool {
    let mut top = scope.terms().producer(left).args.iter().chain([&left]);
    SCALINGS.contains(&&*law.name) && top.any(|&term| scope.is_delicate_scaling(term))
}

/// The terms at which one of `leaders` matches, and might gain.
fn seeds(scope: &Scope, leaders: &[&Law]) -> Vec<Value> {
    let (terms, uses, mut seeds) = (scope.terms(), scope.uses(), scope.live());
    seeds.retain(|&term| {
        let node = terms.producer(term);
        // The library's laws gain at a view or an elementwise op only if some operand goes too.
        let can_go = |&arg: &Value| uses[arg.index()] == 1 && !scope.is_constant(arg);
        let is_light = is_view(&node.op) || matches!(node.op, Op::Elementwise(_));
        let can_gain = !is_light || node.args.iter().any(can_go);
        let is_seed = |law: &&Law| {
            law.starts_with(&node.op)
                && (can_gain || Library::shipped().law(&law.name).is_none())
                && !law.matches(terms, term).is_empty()
        };
        !scope.is_constant(term) && leaders.iter().any(is_seed)
    });
    seeds
}

/// The instances that begin in `classes`, each with its law's position. Work on constants is paid
/// once, and so is not worth any of the budget.
fn search(scope: &Scope, graph: &Graph, laws: &[&Law], classes: &[Id]) -> Vec<(usize, Match<Id>)> {
    let (terms, mut matches) = (scope.terms(), vec![]);
    for &class in classes.iter().filter(|&&class| !scope.is_constant(graph.term(class))) {
        let ops = || graph.enodes(class).iter().map(|enode| &terms.producer(enode.witness()).op);
        for (position, law) in laws.iter().enumerate() {
            if ops().any(|op| law.starts_with(op)) {
                let found = law.matches(&Matchable { graph, terms }, class);
                matches.extend(found.into_iter().take(MOST_MATCHES).map(|each| (position, each)));
            }
        }
    }
    matches
}

/// The classes where something new may match: the new ones, the `changed`, and those just above.
fn around(graph: &Graph, changed: Vec<Id>, first_new: usize) -> Vec<Id> {
    let mut seen = FxHashSet::default();
    let mut layer: Vec<_> = changed.into_iter().map(|id| graph.find(id)).collect();
    for _ in 0..REACH {
        layer.retain(|&id| seen.insert(id));
        layer = layer.iter().flat_map(|&id| graph.users(id)).collect();
    }
    seen.extend(layer);
    seen.extend((first_new..graph.id_count()).map(|id| graph.find(id.into())));
    let mut classes: Vec<_> = seen.into_iter().collect();
    classes.sort_unstable();
    classes
}
