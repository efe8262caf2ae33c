//! Gives each axis in a match a label, so that axes that the ops line up share one. An op that
//! works along an axis keeps its label, though it may change its size.

use smallvec::SmallVec;
use tensure_ir::op::{Contract, Layout, Window};
use tensure_ir::{Dim, Op, Type};

use super::matcher::{Found, Graph};
use super::{Family, Site, SiteForm};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(u32);

pub(super) type Labels = SmallVec<[Label; 6]>;

/// All that a guard or a template may know about one site.
pub struct Part<Id> {
    pub id: Id,
    pub ty: Type,
    pub labels: Labels,
    pub op: Option<Op>,
    /// What the site's name means as a set of axes. For a term, its own; for an op, those that
    /// it works along, consumes or, being a broadcast, adds.
    pub axes: Labels,
    /// The size of each of `axes`, before the op.
    pub sizes: Vec<Dim>,
    /// The labels of each operand of the node, or for a `piece` of them all.
    pub operands: SmallVec<[Labels; 2]>,
    /// Where a slice, a pad or a piece starts.
    pub start: Option<Dim>,
}

/// A match with its axes labelled: one part for each site, the root's first.
pub(super) struct Instance<Id> {
    pub parts: Vec<Part<Id>>,
}

impl<Id: Copy + Eq> Instance<Id> {
    /// `None` if a repeated variable would give one term the same label twice.
    pub fn new(sites: &[Site], graph: &impl Graph<Id = Id>, found: &[Found<Id>]) -> Option<Self> {
        let mut labeller = Labeller { next: 0 };
        let mut parts: Vec<Part<Id>> = Vec::with_capacity(sites.len());
        for (site, here) in sites.iter().zip(found) {
            let ty = graph.ty(here.id);
            let mut labels = match (site.parent, &site.form) {
                (None, _) | (_, SiteForm::Number(_)) => labeller.fresh(ty.rank()),
                (Some((parent, _)), _) => {
                    let operands = &parts[parent].operands;
                    operands.get(here.slot).or(operands.first())?.clone()
                }
            };
            if let [Op::Layout(Layout::Transpose(permutation))] = &here.through[..] {
                labels = untranspose(&labels, permutation);
            }
            parts.push(labeller.part(graph, here, labels)?);
            if let Some((parent, _)) = site.parent
                && matches!(&sites[parent].form, SiteForm::Op { families, .. } if families[..] == [Family::Piece])
                && let Some((Op::Layout(Layout::Concat(axis)), pieces)) = &found[parent].node
            {
                let before = pieces[..here.slot].iter().map(|&piece| &graph.ty(piece).shape[*axis]);
                parts[parent].start = Some(before.fold(Dim::ZERO, |sum, size| &sum + size));
                parts[parent].sizes = vec![graph.ty(pieces[here.slot]).shape[*axis].clone()];
            }
        }
        let mut instance = Self { parts };
        for (again, site) in sites.iter().enumerate() {
            let Some(first) = site.repeats else { continue };
            let (a, b) = (&instance.parts[first], &instance.parts[again]);
            // A reshape's attributes do not say which axes it consumes.
            if matches!(a.op, Some(Op::Layout(Layout::Reshape(_)))) && a.sizes != b.sizes {
                return None;
            }
            for axis in 0..a.axes.len().min(b.axes.len()) {
                instance.merge(instance.parts[again].axes[axis], instance.parts[first].axes[axis]);
            }
        }
        let distinct =
            |labels: &Labels| (1..labels.len()).all(|i| !labels[..i].contains(&labels[i]));
        instance.parts.iter().all(|part| distinct(&part.labels)).then_some(instance)
    }

    fn merge(&mut self, from: Label, to: Label) {
        for part in &mut self.parts {
            let all = [&mut part.labels, &mut part.axes].into_iter().chain(&mut part.operands);
            all.flatten().filter(|label| **label == from).for_each(|label| *label = to);
        }
    }
}

struct Labeller {
    next: u32,
}

impl Labeller {
    fn label(&mut self) -> Label {
        self.next += 1;
        Label(self.next)
    }

    fn fresh(&mut self, count: usize) -> Labels {
        (0..count).map(|_| self.label()).collect()
    }

    /// Describes a site whose result has these `labels`.
    fn part<G: Graph>(
        &mut self,
        graph: &G,
        found: &Found<G::Id>,
        labels: Labels,
    ) -> Option<Part<G::Id>> {
        let ty = graph.ty(found.id).clone();
        let mut part = Part {
            id: found.id,
            op: None,
            axes: labels.clone(),
            sizes: ty.shape.clone(),
            operands: SmallVec::new(),
            start: None,
            ty,
            labels,
        };
        let Some((op, args)) = found.node.as_ref().filter(|node| !node.1.is_empty()) else {
            return Some(part);
        };
        let (from, result) = (graph.ty(args[0]), &part.labels);
        let mut first = result.clone();
        let mut second = None;
        // The positions, in the first operand, of the axes that the op works on.
        let along: Vec<usize> = match op {
            Op::Elementwise(_) => vec![],
            Op::Layout(Layout::Transpose(permutation)) => {
                first = untranspose(result, permutation);
                vec![]
            }
            Op::Layout(Layout::Broadcast { axes, .. }) => {
                first = axes.iter().map(|&axis| result[axis]).collect();
                vec![]
            }
            Op::Layout(Layout::Reshape(_)) => {
                first = self.unreshape(&from.shape, &part.ty.shape, result);
                (0..first.len()).filter(|&axis| !result.contains(&first[axis])).collect()
            }
            Op::Layout(Layout::Slice { axis, start, .. } | Layout::Pad { axis, start, .. }) => {
                part.start = Some(start.clone());
                vec![*axis]
            }
            Op::Layout(Layout::Reverse(axis) | Layout::Concat(axis))
            | Op::Cumulative { axis, .. } => vec![*axis],
            Op::Layout(Layout::Windows { window: Window { axis, .. }, .. }) => {
                first.pop();
                vec![*axis]
            }
            Op::Layout(Layout::Overlap { window: Window { axis, .. }, .. }) => {
                first.push(self.label());
                vec![*axis, result.len()]
            }
            Op::Hartley { axes } => axes.clone(),
            Op::Reduce { axes, .. } => {
                axes.iter().for_each(|&axis| first.insert(axis, self.label()));
                axes.clone()
            }
            Op::Contract(contract) => {
                let [a, b] =
                    self.uncontract(contract, [from.rank(), graph.ty(args[1]).rank()], result);
                (first, second) = (a, Some(b));
                contract.summed.iter().map(|pair| pair.0).collect()
            }
            Op::Source(_)
            | Op::Gather { .. }
            | Op::Scatter { .. }
            | Op::Argsort
            | Op::Factor(_)
            | Op::Region(_)
            | Op::StopGradient
            | Op::Check { .. } => return None,
        };
        (part.axes, part.sizes) = if let Op::Layout(Layout::Broadcast { shape, axes }) = op {
            let added = (0..shape.len()).filter(|axis| !axes.contains(axis));
            added.map(|axis| (result[axis], shape[axis].clone())).unzip()
        } else {
            along.iter().map(|&axis| (first[axis], from.shape[axis].clone())).unzip()
        };
        part.operands = [first].into_iter().chain(second).collect();
        part.op = Some(op.clone());
        Some(part)
    }

    /// An axis survives a reshape if it has the same size, and as many elements before it.
    fn unreshape(&mut self, from: &[Dim], to: &[Dim], result: &[Label]) -> Labels {
        let mut labels = self.fresh(from.len());
        // With no elements before it, an axis's place says nothing about the axes after it.
        if from.iter().all(|size| size.at_least(1)) {
            let mut next = 0;
            for (axis, size) in from.iter().enumerate() {
                let before = Dim::product(&from[..axis]);
                let survives = |&at: &usize| to[at] == *size && Dim::product(&to[..at]) == before;
                if let Some(at) = (next..to.len()).find(survives).filter(|_| !before.overflowed()) {
                    (labels[axis], next) = (result[at], at + 1);
                }
            }
        }
        labels
    }

    fn uncontract(
        &mut self,
        contract: &Contract,
        ranks: [usize; 2],
        result: &[Label],
    ) -> [Labels; 2] {
        let [mut left, mut right] = ranks.map(|rank| self.fresh(rank));
        contract.summed.iter().for_each(|&(i, j)| right[j] = left[i]);
        let (batch, free) = result.split_at(contract.batch.len());
        for (&(i, j), &label) in contract.batch.iter().zip(batch) {
            (left[i], right[j]) = (label, label);
        }
        let (left_free, right_free) = contract.free_axes(ranks[0], ranks[1]);
        left_free.iter().zip(free).for_each(|(&axis, &label)| left[axis] = label);
        right_free
            .iter()
            .zip(&free[left_free.len()..])
            .for_each(|(&axis, &label)| right[axis] = label);
        [left, right]
    }
}

fn untranspose(result: &Labels, permutation: &[usize]) -> Labels {
    let mut labels = result.clone();
    permutation.iter().zip(result).for_each(|(&axis, &label)| labels[axis] = label);
    labels
}
