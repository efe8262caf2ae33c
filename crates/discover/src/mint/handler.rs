//! Atoms that a handler interprets. The grammar has three: an elementwise term, a fold of one over
//! the last axis, and a contraction by its subscripts.

use std::collections::BTreeMap;

use tensure_ir::op::Layout;
use tensure_ir::{Op, Value};
use tensure_laws::parts::Family;

use super::fragment::{Fragment, Place, VARIABLES, is_pointwise};
use super::{Draft, DraftLaw};
use crate::census::Domain;
use crate::pattern::{Pattern, distinct, family};
use crate::propose::equals;
use crate::terrain::{Level, Terrain};

/// Shorter terms are sought for a pattern of at most so many ops.
const MOST_OPS: usize = 5;

pub(super) fn is_elementwise(fragment: &Fragment) -> bool {
    let pattern = &fragment.pattern;
    fragment.is_float && is_pointwise(pattern) && (2..=MOST_OPS).contains(&pattern.size())
}

/// A handler that only repeats the pattern would be a definition, so it must be shorter.
pub(super) fn elementwise(fragment: &Fragment) -> Option<Draft> {
    let body = shorter(&fragment.pattern, fragment)?;
    Some(Draft {
        summary: "An elementwise function, in fewer ops than the corpus spends on it.".into(),
        meaning: format!(":handler (elementwise {body})"),
        laws: vec![folding(fragment)],
    })
}

pub(super) fn is_fold(fragment: &Fragment) -> bool {
    let Pattern::Op(head, operands) = &fragment.pattern else { return false };
    matches!(family(head), Some(Family::Reduce(_)))
        && operands[0].size() > 0
        && is_pointwise(&operands[0])
}

pub(super) fn fold(fragment: &Fragment) -> Option<Draft> {
    let (fold, body) = (fragment.pattern.head()?, &fragment.pattern.operands()[0]);
    let shorter = shorter(body, fragment);
    Some(Draft {
        summary: "A fold of an elementwise function over the last axis.".into(),
        meaning: format!(":handler (fold {fold} {})", shorter.as_ref().unwrap_or(body)),
        laws: shorter.iter().map(|_| folding(fragment)).collect(),
    })
}

/// A term with the fingerprint of `body`, all its variables, and fewer ops, none on numbers alone.
fn shorter(body: &Pattern, fragment: &Fragment) -> Option<Pattern> {
    let variables = |term: &Pattern| {
        term.parts().into_iter().filter(|part| matches!(part, Pattern::Variable(_))).count()
    };
    let is_shorter = |term: &Pattern| {
        let is_idle = |part: &Pattern| part.head().is_some() && variables(part) == 0;
        (1..body.size()).contains(&term.size())
            && variables(term) == fragment.arity()
            && !term.parts().into_iter().any(is_idle)
    };
    let is_searched = fragment.is_float && (2..=MOST_OPS).contains(&body.size());
    let domains = vec![Domain::Float; fragment.arity()];
    is_searched.then(|| equals(body, &domains).into_iter().find(is_shorter))?
}

/// The law that lets the optimizer put the atom in the place of its pattern.
fn folding(fragment: &Fragment) -> DraftLaw {
    let statement = format!("{} => {}", fragment.pattern, fragment.call());
    DraftLaw {
        suffix: "fold",
        summary: "The atom for its pattern.",
        statement,
        error: None,
        is_draft: true,
    }
}

/// The products that recur with the same transposes around them. The head of each one's pattern
/// is `contract` and its subscripts.
pub(super) fn products(terrain: &Terrain) -> Vec<Fragment> {
    let mut places = BTreeMap::<_, Vec<_>>::new();
    for (at, level) in terrain.levels.iter().enumerate() {
        for (subscripts, nodes, operands) in level.roots().filter_map(|root| product(level, root)) {
            places.entry(subscripts).or_default().push(Place::new(terrain, at, nodes, operands));
        }
    }
    let fragment = |(subscripts, places)| {
        let operands = VARIABLES[..2].iter().map(|&name| Pattern::Variable(name.into()));
        Fragment::new(Pattern::op(&format!("contract {subscripts}"), operands), places, terrain)
    };
    places.into_iter().filter_map(fragment).collect()
}

pub(super) fn contraction(fragment: &Fragment) -> Option<Draft> {
    let subscripts = fragment.pattern.head()?.strip_prefix("contract ")?;
    Some(Draft {
        summary: "A product, with the transposes around it.".into(),
        meaning: format!(":handler (contraction \"{subscripts}\")"),
        laws: vec![],
    })
}

/// The subscripts, the ops and the operands of the product at `root`, if it has a transpose.
fn product(level: &Level, root: Value) -> Option<(String, Vec<Value>, Vec<Value>)> {
    let mut nodes = vec![];
    // Follows the axes of `term`, by their numbers, down through a transpose.
    let below = |term: Value, axes: Vec<usize>, nodes: &mut Vec<Value>| {
        let Op::Layout(Layout::Transpose(order)) = level.op(term) else { return (term, axes) };
        let mut own = axes.clone();
        order.iter().zip(axes).for_each(|(&at, axis)| own[at] = axis);
        nodes.push(term);
        (level.operands(term)[0], own)
    };
    let result: Vec<_> = (0..level.program.ty(root).rank()).collect();
    let (node, axes) = below(root, result.clone(), &mut nodes);
    let (Op::Contract(contract), &[a, b]) = (level.op(node), level.operands(node)) else {
        return None;
    };
    nodes.push(node);
    let [mut left, mut right] = [a, b].map(|term| vec![0; level.program.ty(term).rank()]);
    let (free_left, free_right) = contract.free_axes(left.len(), right.len());
    let mut axes = axes.into_iter().chain(result.len()..);
    let mut next = || axes.next().unwrap_or_default();
    contract.batch.iter().for_each(|&(i, j)| [left[i], right[j]] = [next(); 2]);
    free_left.into_iter().for_each(|i| left[i] = next());
    free_right.into_iter().for_each(|j| right[j] = next());
    contract.summed.iter().for_each(|&(i, j)| [left[i], right[j]] = [next(); 2]);
    let [(a, left), (b, right)] = [below(a, left, &mut nodes), below(b, right, &mut nodes)];

    let order = distinct(left.iter().chain(&right));
    let letter = |axis: &usize| ('a'..='z').nth(order.iter().position(|&known| known == axis)?);
    let [left, right, result] =
        [&left, &right, &result].map(|axes| axes.iter().map(letter).collect::<Option<String>>());
    let subscripts = format!("{},{}->{}", left?, right?, result?);
    (nodes.len() > 1 && a != b).then_some((subscripts, nodes, vec![a, b]))
}
