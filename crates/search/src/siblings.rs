//! Merges products that share an operand, such as the Q, K and V of attention, into slices of one
//! product with their weights side by side. The shared operand is then read once.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use tensure_ir::op::{Contract, Layout};
use tensure_ir::{Dim, Op, Result, Type, Value, error};

use crate::cost::Price;
use crate::scope::Scope;

/// What siblings have in common.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Family {
    shared: Value,
    op: Contract,
    /// The position of the weights among the operands.
    side: usize,
    /// The axis of the weights along which they are joined, and their type with that axis empty.
    axis: usize,
    ty: Type,
    /// Whether the weights are joined once, and not for each product.
    is_hoisted: bool,
}

pub(crate) fn merge(scope: &mut Scope) -> Result<Vec<(Value, Value)>> {
    let (mut numbers, mut families) = (FxHashMap::default(), BTreeMap::new());
    for term in scope.live() {
        if let Some(family) = [1, 0].into_iter().find_map(|side| family(scope, term, side)) {
            let number = *numbers.entry(family.clone()).or_insert(term);
            families.entry(number).or_insert((family, vec![])).1.push(term);
        }
    }
    let mut replacements = vec![];
    for (family, siblings) in families.values().filter(|(_, siblings)| siblings.len() > 1) {
        replacements.extend(join(scope, family, siblings)?);
    }
    Ok(replacements)
}

/// The family of a product whose operand at `side` is a weight: ready before any sibling is.
fn family(scope: &Scope, term: Value, side: usize) -> Option<Family> {
    let (terms, node) = (scope.terms(), scope.terms().producer(term));
    let Op::Contract(op) = &node.op else { return None };
    let weight = node.args[side];
    let is_hoisted = scope.facts(weight).runs < scope.facts(term).runs;
    let is_given = side == 1 && matches!(terms.producer(weight).op, Op::Source(_));
    if scope.is_constant(term) || !is_hoisted && !is_given {
        return None;
    }
    let free = op.free_axes(terms.rank(node.args[0]), terms.rank(node.args[1]));
    let (axis, mut ty) = (*[free.0, free.1][side].first()?, terms.ty(weight).clone());
    // The laws must see plainly where each piece lies.
    ty.shape[axis].as_usize().filter(|&size| size > 0)?;
    ty.shape[axis] = Dim::ZERO;
    Some(Family { shared: node.args[1 - side], op: op.clone(), side, axis, ty, is_hoisted })
}

/// Pairs each sibling with its slice of the merged product, if that pays.
fn join(scope: &mut Scope, family: &Family, siblings: &[Value]) -> Result<Vec<(Value, Value)>> {
    let Family { shared, side, axis, .. } = *family;
    scope.locate_at(siblings[0]);
    let terms = scope.proof.terms_mut();
    let weights: Vec<_> = siblings.iter().map(|&term| terms.producer(term).args[side]).collect();
    let joined = terms.concat(&weights, axis)?;
    let operands = if side == 0 { [joined, shared] } else { [shared, joined] };
    let merged = terms.apply(Op::Contract(family.op.clone()), &operands)?;
    let before = if side == 0 { 0 } else { terms.rank(shared) - family.op.summed.len() };
    let axis_of_result = before.max(family.op.batch.len());

    let old: Price = siblings.iter().map(|&term| scope.price(term)).sum();
    let new = scope.price(merged) + scope.price(joined);
    if !(new.is_well_below(old) || family.is_hoisted && new.improves_on(old)) {
        return Ok(vec![]);
    }
    let (mut start, mut replacements) = (Dim::ZERO, vec![]);
    for (&sibling, weight) in siblings.iter().zip(weights) {
        let length = scope.terms().ty(weight).shape[axis].clone();
        let next = &start + &length;
        let slice = Layout::Slice { axis: axis_of_result, start, length, step: 1 };
        scope.locate_at(sibling);
        let slice = scope.proof.terms_mut().apply(Op::Layout(slice), &[merged])?;
        // The laws build their products in one way, which may not be the way of this one.
        replacements.extend(narrow(scope, slice, sibling)?.then_some((sibling, slice)));
        start = next;
    }
    Ok(if replacements.len() == siblings.len() { replacements } else { vec![] })
}

/// Moves the slice onto the joined weights, where it picks one of them. Tells whether that shows
/// it equal to `sibling`.
fn narrow(scope: &mut Scope, slice: Value, sibling: Value) -> Result<bool> {
    let library = &scope.settings.library;
    let law = |name| library.law(name).ok_or_else(|| error!(Internal, "no law is named {name}"));
    for product in scope.proof.rewrite(law("view-contract")?, slice) {
        for operand in scope.terms().producer(product).args.clone() {
            scope.proof.rewrite(law("slice-concat")?, operand);
        }
    }
    Ok(scope.proof.equal(slice, sibling))
}
