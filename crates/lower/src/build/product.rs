//! Turns a contraction into a product nest over `[batch…, m, n, k]`.
//!
//! An operand is read where it lies if each of its groups of axes has one stride. Any other is
//! first written out in the natural order.

use tensure_ir::op::{Contract, Monoid};
use tensure_ir::{Node, Value};

use super::Scope;
use super::terms::Terms;
use crate::index::Index;
use crate::matrix;
use crate::nest::{Access, Mode, Nest, Output, Term};
use crate::step::Step;

/// Axes of an operand that run together, and the axis of the product nest that they follow.
type Group = (Vec<usize>, usize);

impl Scope<'_> {
    pub(super) fn product(&mut self, axes: &Contract, node: &Node) {
        let (a, b, result) = (node.args[0], node.args[1], node.result());
        let (a_shape, b_shape) = (self.shape(a), self.shape(b));
        let (left, right) = axes.free_axes(a_shape.len(), b_shape.len());
        let (a_summed, b_summed): (Vec<_>, Vec<_>) = axes.summed.iter().copied().unzip();
        let extent =
            |shape: &[i64], group: &[usize]| group.iter().map(|&axis| shape[axis]).product();

        let m = axes.batch.len();
        let mut extents: Vec<_> = axes.batch.iter().map(|pair| a_shape[pair.0]).collect();
        extents.extend::<[i64; 3]>([
            extent(&a_shape, &left),
            extent(&b_shape, &right),
            extent(&a_shape, &a_summed),
        ]);
        let (mut a_groups, mut b_groups): (Vec<Group>, Vec<Group>) = axes
            .batch
            .iter()
            .zip(0..)
            .map(|(pair, axis)| ((vec![pair.0], axis), (vec![pair.1], axis)))
            .unzip();
        a_groups.extend([(left, m), (a_summed, m + 2)]);
        b_groups.extend([(b_summed, m + 2), (right, m + 1)]);

        let (dtype, level) = (self.dtype(result), self.level(result));
        let at = Index::flatten((0..m + 2).map(Index::axis), &extents);
        let mut nest = Nest::new(extents);
        nest.is_product = true;
        let value = nest.add(Term::Load(self.operand(a, &a_groups)), dtype);
        let factor = Some(nest.add(Term::Load(self.operand(b, &b_groups)), dtype));
        nest.outputs.push(Output {
            to: Access { buffer: self.allot(result), at },
            mode: Mode::Fold(Monoid::Sum),
            value,
            factor,
        });

        let (b_level, target) = (self.level(b), self.options().target);
        if b_level < level
            && let Some(packing) = matrix::pack_right(&mut nest, &mut self.built.buffers, target)
        {
            self.built.blocks[b_level].push(Step::Nest(packing));
        }
        self.built.blocks[level].push(Step::Nest(nest));
    }

    fn operand(&mut self, value: Value, groups: &[Group]) -> Access {
        self.strided(value, groups).unwrap_or_else(|| {
            let shape = self.shape(value);
            let order: Vec<_> = groups.iter().flat_map(|group| &group.0).copied().collect();
            let ordered: Vec<_> = order.iter().map(|&axis| shape[axis]).collect();
            let buffer = self.built.temporary(self.program.ty(value));
            self.nest(self.level(value), &ordered, |terms, coordinates| {
                let mut at = coordinates.clone();
                order
                    .iter()
                    .zip(&coordinates)
                    .for_each(|(&axis, coordinate)| at[axis] = coordinate.clone());
                let to = Access { buffer, at: Index::flatten(coordinates, &ordered) };
                Output { to, mode: Mode::Store, value: terms.at(value, &at), factor: None }
            });
            let extents: Vec<_> = groups
                .iter()
                .map(|group| group.0.iter().map(|&axis| shape[axis]).product())
                .collect();
            Access {
                buffer,
                at: Index::flatten(groups.iter().map(|group| Index::axis(group.1)), &extents),
            }
        })
    }

    fn strided(&mut self, value: Value, groups: &[Group]) -> Option<Access> {
        let shape = self.shape(value);
        let (mut terms, coordinates) = Terms::over(self, &shape);
        let term = terms.at(value, &coordinates);
        let Term::Load(from) = terms.nest.term(term) else { return None };
        let rank = terms.nest.extents.len();
        let mut at = from.at.substitute(&vec![0.into(); rank], &[]);
        for (axes, follows) in groups {
            let (mut innermost, mut span) = (None, 1);
            for &axis in axes.iter().rev() {
                let Some(own) = (0..rank).find(|&own| coordinates[axis].depends_on(own)) else {
                    continue;
                };
                let stride = from.at.stride(own)?;
                if stride != *innermost.get_or_insert(stride) * span {
                    return None;
                }
                span *= shape[axis];
            }
            at = at + Index::axis(*follows) * innermost.unwrap_or(0);
        }
        Some(Access { buffer: from.buffer, at })
    }
}
