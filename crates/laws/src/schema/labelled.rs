//! Terms whose axes have names, so that one construction serves every rank and order of axes.
//!
//! No label occurs twice in a term, except [`UNIT`].

use tensure_ir::op::{Binary, Contract, Layout};
use tensure_ir::{Builder, Dim, Op, Result, Shape, Value, error};

/// The axes of a matched term count up from 0; a construction's own count down from [`UNIT`].
pub type Label = usize;

/// Any axis of size 1, in a term that is being matched.
pub const UNIT: Label = Label::MAX;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Labelled {
    pub value: Value,
    pub labels: Vec<Label>,
}

impl Labelled {
    pub fn new(value: Value, labels: impl Into<Vec<Label>>) -> Self {
        Self { value, labels: labels.into() }
    }

    /// The term at which a match starts.
    pub fn root(b: &Builder, value: Value) -> Self {
        let label = |(axis, size): (usize, &Dim)| if *size == Dim::ONE { UNIT } else { axis };
        Self { value, labels: b.ty(value).shape.iter().enumerate().map(label).collect() }
    }

    /// Another term with the same axes.
    pub fn with(&self, value: Value) -> Self {
        Self::new(value, self.labels.clone())
    }

    pub fn has(&self, label: Label) -> bool {
        self.labels.contains(&label)
    }

    pub fn axis(&self, label: Label) -> Result<usize> {
        let axis = self.labels.iter().position(|&own| own == label);
        axis.ok_or_else(|| error!(CertificateRejected, "a term lacks an axis that it needs"))
    }

    pub fn size(&self, b: &Builder, label: Label) -> Result<Dim> {
        Ok(b.ty(self.value).shape[self.axis(label)?].clone())
    }

    /// The labels other than [`UNIT`] and `excluded`.
    pub fn labels_but(&self, excluded: &[Label]) -> Vec<Label> {
        let is_kept = |label: &Label| *label != UNIT && !excluded.contains(label);
        self.labels.iter().copied().filter(is_kept).collect()
    }

    pub fn renamed(&self, old: Label, new: Label) -> Self {
        let labels = self.labels.iter().map(|&label| if label == old { new } else { label });
        Self { value: self.value, labels: labels.collect() }
    }

    /// The term beneath any broadcasts, transposes, reshapes of unit axes and stopped gradients.
    pub fn bare(&self, b: &Builder) -> Self {
        let mut term = self.clone();
        loop {
            let node = b.producer(term.value);
            let labels = match &node.op {
                Op::StopGradient => term.labels,
                Op::Layout(Layout::Broadcast { axes, .. }) => {
                    axes.iter().map(|&axis| term.labels[axis]).collect()
                }
                Op::Layout(Layout::Transpose(permutation)) => {
                    let mut labels = term.labels.clone();
                    permutation.iter().zip(term.labels).for_each(|(&to, own)| labels[to] = own);
                    labels
                }
                Op::Layout(Layout::Reshape(shape)) => {
                    let (inner, is_long) = (&b.ty(node.args[0]).shape, |n: &&Dim| **n != Dim::ONE);
                    if !inner.iter().filter(is_long).eq(shape.iter().filter(is_long)) {
                        return term;
                    }
                    let mut long = term.labels_but(&[]).into_iter();
                    let label = |size| is_long(&size).then(|| long.next()).flatten();
                    inner.iter().map(label).map(|label| label.unwrap_or(UNIT)).collect()
                }
                _ => return term,
            };
            term = Self { value: node.args[0], labels };
        }
    }

    /// The op that makes this term, and its operands taken to have the same axes, bare. That is
    /// right for an elementwise op.
    pub fn parts(&self, b: &Builder) -> (Op, Vec<Self>) {
        let node = b.producer(self.value);
        let args = if matches!(node.op, Op::Elementwise(_)) { &node.args[..] } else { &[] };
        (node.op.clone(), args.iter().map(|&arg| self.with(arg).bare(b)).collect())
    }

    /// The operands, if this term is a contraction, and the labels that it sums over, which count
    /// up from `fresh`.
    pub fn factors(&self, b: &Builder, fresh: Label) -> Option<([Self; 2], Vec<Label>)> {
        let node = b.producer(self.value);
        let Op::Contract(contract) = &node.op else { return None };
        let [mut left, mut right] = [0, 1].map(|side| vec![UNIT; b.rank(node.args[side])]);
        let (left_free, right_free) = contract.free_axes(left.len(), right.len());
        let (batch, free) = self.labels.split_at(contract.batch.len());
        for (&(i, j), &label) in contract.batch.iter().zip(batch) {
            (left[i], right[j]) = (label, label);
        }
        left_free.iter().zip(free).for_each(|(&axis, &label)| left[axis] = label);
        right_free.iter().zip(&free[left_free.len()..]).for_each(|(&axis, &l)| right[axis] = l);
        let mut summed = vec![];
        for &(i, j) in &contract.summed {
            if b.ty(node.args[0]).shape[i] != Dim::ONE {
                (left[i], right[j]) = (fresh + summed.len(), fresh + summed.len());
                summed.push(left[i]);
            }
        }
        Some(([Self::new(node.args[0], left), Self::new(node.args[1], right)], summed))
    }

    /// Without its [`UNIT`] axes.
    pub fn squeezed(&self, b: &mut Builder) -> Result<Self> {
        let labels = self.labels_but(&[]);
        let shape = labels.iter().map(|&label| self.size(b, label)).collect::<Result<Shape>>()?;
        Ok(Self { value: b.reshape(self.value, &shape)?, labels })
    }

    /// With its axes in the order of `labels`, which may name others too.
    pub fn arranged(&self, b: &mut Builder, labels: &[Label]) -> Result<Self> {
        let labels: Vec<_> = labels.iter().copied().filter(|&label| self.has(label)).collect();
        let order = labels.iter().map(|&label| self.axis(label)).collect::<Result<Vec<_>>>()?;
        Ok(Self { value: b.transpose(self.value, &order)?, labels })
    }

    /// Arranged and repeated to have these axes, of these sizes.
    pub fn spread(&self, b: &mut Builder, labels: &[Label], shape: &[Dim]) -> Result<Self> {
        let ordered = self.squeezed(b)?.arranged(b, labels)?;
        let axes: Vec<_> = (0..labels.len()).filter(|&axis| self.has(labels[axis])).collect();
        Ok(Self::new(b.broadcast(ordered.value, shape, &axes)?, labels))
    }

    /// In the form of `root`, which has the same axes but for unit ones.
    pub fn shaped_as(&self, b: &mut Builder, root: &Self) -> Result<Value> {
        let ordered = self.arranged(b, &root.labels)?;
        b.reshape(ordered.value, &b.shape(root.value))
    }

    /// `self op other`, where `other` has some of the axes of `self`.
    pub fn combined(&self, b: &mut Builder, op: Binary, other: &Self) -> Result<Self> {
        let other = other.spread(b, &self.labels, &b.shape(self.value))?;
        Ok(self.with(b.binary(op, self.value, other.value)?))
    }

    /// The product, summed over `summed` and batched over the other shared axes.
    pub fn times(&self, b: &mut Builder, other: &Self, summed: &[Label]) -> Result<Self> {
        let pair = |(axis, &label): (usize, &Label)| Some((axis, other.axis(label).ok()?));
        let shared = self.labels.iter().enumerate().filter_map(pair);
        let (summed, batch) = shared.partition(|pair| summed.contains(&self.labels[pair.0]));
        let contract = Contract { batch, summed };
        let (left, right) = contract.free_axes(self.labels.len(), other.labels.len());
        let own = contract.batch.iter().map(|pair| pair.0).chain(left);
        let others = right.into_iter().map(|axis| other.labels[axis]);
        let labels = own.map(|axis| self.labels[axis]).chain(others).collect();
        Ok(Self { value: b.apply(Op::Contract(contract), &[self.value, other.value])?, labels })
    }

    pub fn slice(&self, b: &mut Builder, label: Label, start: usize, len: usize) -> Result<Self> {
        Ok(self.with(b.slice(self.value, self.axis(label)?, start.into(), len.into())?))
    }

    /// Cuts the axis `label` into pieces of `size`, which a new leading axis `outer` counts.
    pub fn cut(&self, b: &mut Builder, label: Label, size: usize, outer: Label) -> Result<Self> {
        let (axis, mut shape) = (self.axis(label)?, b.shape(self.value));
        let count = shape[axis].floor_div(&size.into());
        shape.splice(axis..=axis, [count, size.into()]);
        let pieces = b.reshape(self.value, &shape)?;
        Ok(Self::new(b.move_axis(pieces, axis, 0)?, [&[outer], &self.labels[..]].concat()))
    }
}
