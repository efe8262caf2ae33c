//! Turns a contraction into a product nest over `[batch…, m, n, k]`.
//!
//! An operand is read where it lies if each of its groups of axes has one stride. The rows and
//! the summed axes of the left one may also jump, as the windows of a convolution do. Any other
//! operand is first written out in the natural order.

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

/// The fewest steps along the summed axes that repay a jump.
const LEAST_RUN: i64 = 2;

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
        let left = self.operand(a, &a_groups, &extents);
        let right = self.operand(b, &b_groups, &extents);
        let mut nest = Nest::new(extents);
        nest.is_product = true;
        let value = nest.add(Term::Load(left), dtype);
        let factor = Some(nest.add(Term::Load(right), dtype));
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

    fn operand(&mut self, value: Value, groups: &[Group], extents: &[i64]) -> Access {
        self.in_place(value, groups, extents).unwrap_or_else(|| {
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

    fn in_place(&mut self, value: Value, groups: &[Group], extents: &[i64]) -> Option<Access> {
        let shape = self.shape(value);
        let (mut terms, coordinates) = Terms::over(self, &shape);
        let term = terms.at(value, &coordinates);
        let Term::Load(from) = terms.nest.term(term) else { return None };
        let rank = terms.nest.extents.len();
        let mut at = from.at.substitute(&vec![0.into(); rank], &[]);
        let is_left = groups.last().is_some_and(|group| group.1 == extents.len() - 1);
        for (axes, follows) in groups {
            // The extent and the stride of each stretch of axes that run together.
            let mut stretches: Vec<(i64, i64)> = vec![];
            for &axis in axes {
                let Some(own) = (0..rank).find(|&own| coordinates[axis].depends_on(own)) else {
                    continue;
                };
                let (extent, stride) = (shape[axis], from.at.stride(own)?);
                let outer = stretches.pop_if(|outer| outer.1 == extent * stride);
                stretches.push((extent * outer.map_or(1, |outer| outer.0), stride));
            }
            if let [_, .., (run, _)] = stretches[..] {
                let is_summed = *follows == extents.len() - 1;
                if !is_left || is_summed && matrix::dividing_part(run, matrix::DEPTH) < LEAST_RUN {
                    return None;
                }
            }
            let (sizes, strides): (Vec<_>, Vec<_>) = stretches.into_iter().unzip();
            let steps = Index::axis(*follows).unflatten(&sizes, extents).into_iter().zip(strides);
            at = steps.fold(at, |at, (step, stride)| at + step * stride);
        }
        Some(Access { buffer: from.buffer, at })
    }
}
