//! Contractions may be done in any order.
//!
//! A tree of contractions, sums, products, views and diagonals is read as a *network*: factors whose axes
//! carry labels, multiplied together and summed over every label that the result lacks. Two trees
//! with the same network are equal in any commutative ring, by distributivity.
//!
//! The arguments are the two trees, and a script that reads one and then the other, each node
//! before its operands: [`OPEN`] looks into a node, and a number takes it as that factor.

use std::collections::BTreeMap;

use tensure_ir::op::{Binary, Elementwise, Layout, Monoid, Source, Unary};
use tensure_ir::{Builder, Dim, Op, Result, Value, error};

use crate::{Arguments, Arithmetic, Conclusion, Schema};

pub const NAME: &str = "contraction-order";
/// In a script: look into this node.
pub const OPEN: i64 = -1;

pub(super) const SCHEMA: Schema = Schema {
    name: NAME,
    structure: "semiring",
    summary: "Contractions and sums of the same factors may be done in any order.",
    arithmetic: Arithmetic::Reorder,
    conclude,
};

/// The label of each axis. Axes of size 1 have none.
type Axes = Vec<Option<usize>>;

#[derive(PartialEq)]
struct Factor {
    term: Value,
    axes: Axes,
    divides: bool,
}

/// The result's axes are labelled by position, and summed axes in order of appearance.
#[derive(PartialEq)]
struct Network {
    factors: Vec<Factor>,
    negated: bool,
}

fn conclude(terms: &mut Builder, arguments: &Arguments) -> Result<Conclusion> {
    let mut script = arguments.integers.iter().copied();
    let mut equality = || {
        let [left, right] = arguments.terms[..] else { return None };
        let same = read(terms, left, &mut script)? == read(terms, right, &mut script)?;
        (same && terms.ty(left) == terms.ty(right)).then_some((left, right))
    };
    let equality = equality().filter(|_| script.next().is_none());
    let equality = equality.ok_or_else(|| error!(InvalidArgument, "the networks differ"))?;
    Ok(Conclusion { equalities: vec![equality], error: None })
}

fn read(terms: &Builder, root: Value, script: &mut impl Iterator<Item = i64>) -> Option<Network> {
    let mut labels = 0;
    let mut fresh = |dim: &Dim| {
        labels += usize::from(*dim != Dim::ONE);
        (*dim != Dim::ONE).then(|| labels - 1)
    };
    let axes: Axes = terms.ty(root).shape.iter().map(&mut fresh).collect();
    let kept = axes.iter().flatten().count();
    let (mut factors, mut negated) = (BTreeMap::new(), false);
    let mut pending = vec![Factor { term: root, axes, divides: false }];
    while let Some(factor) = pending.pop() {
        let number = script.next()?;
        if number != OPEN {
            factors.insert(number, factor).is_none().then_some(())?;
            continue;
        }
        let node = terms.producer(factor.term);
        // The reciprocal of a view is the view of the reciprocal; nothing else commutes with it.
        (!factor.divides || matches!(node.op, Op::Layout(_))).then_some(())?;
        negated ^= node.op == Op::Elementwise(Elementwise::Unary(Unary::Neg));
        let is_quotient = node.op == Op::Elementwise(Elementwise::Binary(Binary::Div));
        let operands = operand_axes(terms, factor.term, &factor.axes, &mut fresh)?;
        for (position, axes) in operands.into_iter().enumerate().rev() {
            let divides = factor.divides || is_quotient && position == 1;
            pending.push(Factor { term: node.args[position], axes, divides });
        }
    }

    let (mut factors, mut summed): (Vec<_>, _) = (factors.into_values().collect(), BTreeMap::new());
    for label in factors.iter_mut().flat_map(|factor| factor.axes.iter_mut().flatten()) {
        if *label >= kept {
            let next = kept + summed.len();
            *label = *summed.entry(*label).or_insert(next);
        }
    }
    // A sum over a label that no factor has is a multiple, which a network does not record. And
    // with no sum at all the tree is scalar arithmetic, which `reorder` must leave alone.
    (kept + summed.len() == labels && !summed.is_empty()).then_some(Network { factors, negated })
}

/// The labels of each operand of `term`, given its own; `None` if a network cannot hold its op.
fn operand_axes(
    terms: &Builder,
    term: Value,
    own: &Axes,
    fresh: &mut impl FnMut(&Dim) -> Option<usize>,
) -> Option<Vec<Axes>> {
    let node = terms.producer(term);
    let shape = &terms.ty(*node.args.first()?).shape;
    let mut axes = vec![None; shape.len()];
    let mut own_axes = own.iter().copied();
    let mut operands = vec![];
    match &node.op {
        Op::Elementwise(Elementwise::Unary(Unary::Neg)) => axes.clone_from(own),
        Op::Elementwise(Elementwise::Binary(op))
            if *op == Binary::Mul || *op == Binary::Div && terms.dtype(term).is_float() =>
        {
            axes.clone_from(own);
            operands.push(own.clone());
        }
        Op::Contract(contract) => {
            let mut other = vec![None; terms.rank(node.args[1])];
            let (left, right) = contract.free_axes(axes.len(), other.len());
            for &(i, j) in &contract.batch {
                axes[i] = own_axes.next()?;
                other[j] = axes[i];
            }
            left.into_iter().for_each(|i| axes[i] = own_axes.next().flatten());
            right.into_iter().for_each(|j| other[j] = own_axes.next().flatten());
            for &(i, j) in &contract.summed {
                axes[i] = fresh(&shape[i]);
                other[j] = axes[i];
            }
            operands.push(other);
        }
        Op::Reduce { monoid: Monoid::Sum, axes: summed } => {
            for (i, dim) in shape.iter().enumerate() {
                axes[i] = if summed.contains(&i) { fresh(dim) } else { own_axes.next()? };
            }
        }
        // A diagonal: each index counts through the whole of its axis.
        Op::Gather { batch: 0 } if node.args.len() > 1 => {
            let indices = node.args[1..].iter().map(|&index| &terms.producer(index).op);
            let mut counted = indices.zip(shape);
            counted.all(|(op, size)| *op == Op::Source(Source::Iota(size.clone()))).then_some(())?;
            axes = [&vec![own[0]; node.args.len() - 1], &own[1..]].concat();
        }
        Op::Layout(Layout::Transpose(order)) => {
            order.iter().zip(own_axes).for_each(|(&i, label)| axes[i] = label);
        }
        Op::Layout(Layout::Broadcast { axes: placed, .. }) => {
            axes = placed.iter().map(|&i| own[i]).collect();
        }
        Op::Layout(Layout::Reshape(new)) => {
            let is_long = |dim: &&Dim| **dim != Dim::ONE;
            shape.iter().filter(is_long).eq(new.iter().filter(is_long)).then_some(())?;
            let long = (0..shape.len()).filter(|&i| shape[i] != Dim::ONE);
            long.zip(own_axes.flatten()).for_each(|(i, label)| axes[i] = Some(label));
        }
        _ => return None,
    }
    operands.insert(0, axes);
    // A symbolic size may be required to be 1, and so meet an axis that has no label.
    let fits = |(axes, &arg): (&Axes, &Value)| {
        axes.iter().map(Option::is_none).eq(terms.ty(arg).shape.iter().map(|dim| *dim == Dim::ONE))
    };
    operands.iter().zip(&node.args).all(fits).then_some(operands)
}
