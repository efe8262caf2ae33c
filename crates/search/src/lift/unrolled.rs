//! Finds long chains of like affine steps, and rolls each into a scan.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use tensure_ir::op::{Binary, Elementwise, Layout};
use tensure_ir::{Builder, Op, Value};

use super::{Replacements, apply};
use crate::scope::Scope;

/// A shorter chain compiles about as quickly as a loop.
const LEAST_STEPS: usize = 24;
/// Larger states fuse better written out, since a loop stores each of them.
const MOST_STATE: f64 = 256.0;
/// The most ops from one state to the next.
const MOST_OPS: usize = 4;

/// The operand that a step's path takes at each op, from its result back to the state before.
type Path = SmallVec<[(u8, u8); MOST_OPS]>;

/// The last step of the longest chain that ends at some term.
struct Chain {
    before: Value,
    path: Path,
    steps: usize,
}

pub(super) fn find(scope: &mut Scope) -> Replacements {
    let live = scope.live();
    if live.len() < 2 * LEAST_STEPS {
        return vec![];
    }
    let mut chains = FxHashMap::<Value, Chain>::default();
    let mut ends = vec![];
    for &term in &live {
        let longest = steps_to(scope.terms(), term).into_iter().map(|(before, path)| {
            let like = chains.get(&before).filter(|chain| chain.path == path);
            Chain { before, path, steps: like.map_or(1, |chain| chain.steps + 1) }
        });
        if let Some(chain) = longest.max_by_key(|chain| chain.steps) {
            if chain.steps >= LEAST_STEPS {
                ends.push((chain.steps, term));
            }
            chains.insert(term, chain);
        }
    }
    if ends.is_empty() {
        return vec![];
    }
    ends.sort_unstable_by(|a, b| b.cmp(a));

    let (stacks, mut taken, mut replacements) =
        (stacks(scope, &live), FxHashSet::default(), vec![]);
    for (steps, end) in ends {
        // A chain claims its states from its end back, and stops at those of a longer one.
        let claimed = std::iter::successors(Some(end), |state| Some(chains.get(state)?.before));
        let claimed = claimed.take(steps + 1).take_while(|&state| taken.insert(state));
        let mut terms: Vec<_> = claimed.collect();
        let volume = scope.size(&scope.terms().ty(end).volume());
        if terms.len() <= LEAST_STEPS || volume > MOST_STATE {
            continue;
        }
        terms.reverse();
        let steps = terms.len() - 1;
        let mut used: Vec<_> = terms[1..].iter().filter_map(|s| stacks.get(s)).flatten().collect();
        used.sort_unstable();
        used.dedup();
        terms.extend(used);
        replacements.extend(apply(scope, "affine-unrolled", terms, &[steps]));
    }
    replacements
}

/// Each term of the same type from which the sum `term` follows by one product and other sums.
fn steps_to(terms: &Builder, term: Value) -> Vec<(Value, Path)> {
    let (mut found, mut pending) = (vec![], vec![(term, Path::new())]);
    while let Some((value, path)) = pending.pop() {
        let node = terms.producer(value);
        let (kind, is_product) = match node.op {
            Op::Elementwise(Elementwise::Binary(Binary::Add)) => (0, false),
            Op::Elementwise(Elementwise::Binary(Binary::Sub)) => (1, false),
            Op::Elementwise(Elementwise::Binary(Binary::Mul)) if value != term => (2, true),
            Op::Contract(_) if value != term => (3, true),
            _ => continue,
        };
        for (side, &arg) in (0..).zip(&node.args) {
            let path: Path = path.iter().copied().chain([(kind, side)]).collect();
            if is_product && terms.ty(arg) == terms.ty(term) {
                found.push((arg, path));
            } else if !is_product && path.len() < MOST_OPS {
                pending.push((arg, path));
            }
        }
    }
    found
}

/// For each term, the concatenations that stack it.
fn stacks(scope: &Scope, live: &[Value]) -> FxHashMap<Value, Vec<Value>> {
    let mut stacks = FxHashMap::<_, Vec<_>>::default();
    for &stack in live {
        let node = scope.terms().producer(stack);
        if matches!(node.op, Op::Layout(Layout::Concat(_))) {
            let parts = node.args.iter().map(|&part| scope.terms().producer(part));
            for part in parts.filter(|part| matches!(part.op, Op::Layout(Layout::Reshape(_)))) {
                stacks.entry(part.args[0]).or_default().push(stack);
            }
        }
    }
    stacks
}
