//! Tells `reorder` from `real`, which no run can: both are equal over the reals and differ in
//! their bits. `reorder` may only regroup sums and products along axes, and move a scale or a bias
//! into them. In doubt the answer is `real`.
//!
//! Nor can a run show that a changed fold is `exact`, since the interpreter's sums hardly depend on
//! their order and those of generated code do.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use tensure_ir::op::{Binary, Elementwise, Layout, Monoid, Source, Unary};
use tensure_ir::{DType, Op, Program, Value};
use tensure_laws::parts::Family;

use crate::site::cone;

/// A constant within this factor of 1 may move out of a sum.
const MODERATE: f64 = 16_777_216.0;

/// How the two sides of a binding differ.
pub(super) enum Grouping {
    /// They have the same folds, as far as those round.
    Same,
    AlongAxes,
    /// In this way, which `reorder` forbids.
    Scalar(&'static str),
}

/// A term, with the views in it left out.
#[derive(Clone, Copy)]
struct Outline {
    /// Equal for terms that do the same arithmetic.
    id: usize,
    has_fold: bool,
    /// The op at its top, if that is elementwise arithmetic on floats.
    op: Option<Elementwise>,
    number: Option<f64>,
}

pub(super) fn of(sides: &Program) -> Grouping {
    let (outlines, operands) = (outlines(sides), |value| &sides.producer(value).args[..]);
    let [left, right] = [0, 1].map(|side| cone(&[sides.results()[side]], operands));
    let select = |side: &BTreeSet<Value>, keep: &dyn Fn(Value) -> bool| -> Vec<Value> {
        side.iter().copied().filter(|&value| keep(value)).collect()
    };
    let folds = |side| select(side, &|value| is_fold(sides, value));
    if folds(&left) == folds(&right) {
        return Grouping::Same;
    } else if folds(&left).is_empty() {
        return Grouping::Scalar("it makes a fold of scalar arithmetic");
    }
    let is_narrow = |dtype: DType| dtype.is_float() && dtype.bits() < 32;
    if left.union(&right).any(|&value| is_narrow(sides.ty(value).dtype)) {
        return Grouping::Scalar("it regroups a float that is narrower than f32");
    }
    let is_param = |value| matches!(sides.producer(value).op, Op::Source(Source::Param(_)));
    if select(&left, &is_param) != select(&right, &is_param) {
        return Grouping::Scalar("it cancels a term");
    }

    let outline = |value: &Value| outlines[value.index()];
    let scalar_ops =
        |side| select(side, &|value| matches!(sides.producer(value).op, Op::Elementwise(_)));
    let functions = |side| {
        let functions = scalar_ops(side).into_iter().map(|value| outline(&value));
        let named = functions.filter_map(|term| {
            let op = term.op.filter(|&op| !is_sum(op) && !is_product(op))?;
            Some((op.name(), (!term.has_fold).then_some(term.id)))
        });
        named.collect::<BTreeSet<_>>()
    };
    if functions(&left) != functions(&right) {
        return Grouping::Scalar("it rests on an identity of a function");
    }

    let folded: Vec<_> =
        folds(&left).into_iter().flat_map(operands).map(|value| outline(value).id).collect();
    let kept: Vec<_> = right.iter().map(|value| outline(value).id).collect();
    for value in scalar_ops(&left) {
        let term = outline(&value);
        let is_folded = folded.contains(&term.id);
        let is_loose = match term.op {
            // A difference that is summed may be small beside its terms.
            Some(Elementwise::Binary(Binary::Sub)) if is_folded => {
                operands(value).iter().all(|operand| outline(operand).has_fold)
            }
            Some(op) => term.has_fold || is_folded && is_product(op),
            None => true,
        };
        if !is_loose && !kept.contains(&term.id) {
            return Grouping::Scalar("it regroups scalar arithmetic");
        }
    }

    let is_moderate = |value| {
        outline(value).number.is_some_and(|x| x == 0.0 || x.abs().max(x.abs().recip()) <= MODERATE)
    };
    let scalings = |side| {
        let scales = |value: &Value| {
            let Outline { has_fold, op, .. } = outline(value);
            has_fold
                && operands(*value).len() == 2
                && op.is_some_and(is_product)
                && !operands(*value).iter().any(is_moderate)
        };
        scalar_ops(side).into_iter().filter(scales).count()
    };
    if scalings(&right) > scalings(&left) {
        return Grouping::Scalar("it takes a scale out of a sum, which may then overflow");
    }
    Grouping::AlongAxes
}

fn is_sum(op: Elementwise) -> bool {
    matches!(op, Elementwise::Binary(Binary::Add | Binary::Sub))
}

fn is_product(op: Elementwise) -> bool {
    matches!(op, Elementwise::Binary(Binary::Mul | Binary::Div) | Elementwise::Unary(Unary::Neg))
}

/// Whether `value` rounds in an order that the IR leaves open.
fn is_fold(sides: &Program, value: Value) -> bool {
    use {Family::*, Monoid::*};
    let family = Family::of(&sides.producer(value).op);
    sides.ty(value).dtype.is_float()
        && matches!(
            family,
            Some(Contract | Hartley | Overlap | Reduce(Sum | Prod) | Cumulative(Sum | Prod))
        )
}

/// The outline of each value.
fn outlines(sides: &Program) -> Vec<Outline> {
    let (mut outlines, mut ids) = (Vec::<Outline>::new(), FxHashMap::default());
    for node in sides.nodes() {
        let operands: Vec<_> = node.args.iter().map(|arg| outlines[arg.index()]).collect();
        for value in node.results() {
            let is_fold = is_fold(sides, value);
            if let (Op::Layout(view), [operand], false) = (&node.op, &operands[..], is_fold) {
                let is_padded = matches!(view, Layout::Pad { .. });
                outlines
                    .push(Outline { number: operand.number.filter(|_| !is_padded), ..*operand });
                continue;
            }
            let mut parts: Vec<_> = operands.iter().map(|operand| operand.id).collect();
            if Family::of(&node.op).is_some_and(Family::commutes) {
                parts.sort_unstable();
            }
            let (leaf, next) = (operands.is_empty().then_some(value), ids.len());
            let on_floats = node.args.iter().any(|&arg| sides.ty(arg).dtype.is_float());
            outlines.push(Outline {
                id: *ids.entry((node.op.name(), leaf, parts)).or_insert(next),
                has_fold: is_fold || operands.iter().any(|operand| operand.has_fold),
                op: if let Op::Elementwise(op) = node.op { on_floats.then_some(op) } else { None },
                number: match &node.op {
                    Op::Source(Source::Constant(literal)) => literal.uniform().map(|x| x.to_f64()),
                    _ => None,
                },
            });
        }
    }
    outlines
}
