//! Builds the right side of a law. Attributes follow from the labels: operands are transposed and
//! broadcast until they line up, and a contraction or a reduction sums the axes that nothing
//! above it needs. Where that gives no term of the left side's type, the law does not apply.

use tensure_ir::op::{Contract, Elementwise, Layout, Monoid};
use tensure_ir::{Builder, DType, Dim, Op, Value};

use super::axes::{Instance, Label, Labels, Part};
use super::element;
use super::guard::Size;

#[derive(Clone, Debug)]
pub enum Template {
    /// The term at this site.
    Term(usize),
    Number(f64),
    Size(Size),
    Scalar(Elementwise, Vec<Template>),
    Contract(Box<[Template; 2]>),
    Reduce(Monoid, Box<Template>),
    /// The operand's elements, in row-major order, in the shape of the left side.
    Shaped(Box<Template>),
    /// The op at `site`, along the same axes. A slice or a pad may get a new start and step.
    Again {
        site: usize,
        operands: Vec<Template>,
        start: Option<Size>,
        step: Option<Size>,
    },
}

#[derive(Clone)]
struct Labelled {
    value: Value,
    labels: Labels,
}

impl Labelled {
    fn axis(&self, label: &Label) -> Option<usize> {
        self.labels.iter().position(|own| own == label)
    }
}

impl Template {
    pub(super) fn instantiate(
        &self,
        terms: &mut Builder,
        instance: &Instance<Value>,
    ) -> Option<Value> {
        let (root, mut maker) =
            (&instance.parts[0], Maker { terms, parts: &instance.parts, instance });
        let made = maker.make(self, &root.labels, root.ty.dtype)?;
        let value = maker.align(&made, &root.labels, &root.ty.shape)?;
        (*terms.ty(value) == root.ty).then_some(value)
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Number(_) | Self::Size(_))
    }

    /// Adds every label that could be in the result.
    fn mentions(&self, parts: &[Part<Value>], labels: &mut Labels) {
        let operands = match self {
            Self::Term(site) => return labels.extend_from_slice(&parts[*site].labels),
            Self::Number(_) | Self::Size(_) => return,
            Self::Shaped(_) => return labels.extend_from_slice(&parts[0].labels),
            Self::Reduce(_, operand) => std::slice::from_ref(&**operand),
            Self::Contract(operands) => &operands[..],
            Self::Scalar(_, operands) => operands,
            Self::Again { site, operands, .. } => {
                labels.extend(added(&parts[*site]));
                operands
            }
        };
        operands.iter().for_each(|operand| operand.mentions(parts, labels));
    }
}

/// The labels that a reshape or a window gives its result and that its operand lacks.
fn added(part: &Part<Value>) -> impl Iterator<Item = Label> + '_ {
    let adds = matches!(part.op, Some(Op::Layout(Layout::Reshape(_) | Layout::Windows { .. })));
    part.labels.iter().copied().filter(move |label| adds && !part.operands[0].contains(label))
}

struct Maker<'a> {
    terms: &'a mut Builder,
    instance: &'a Instance<Value>,
    parts: &'a [Part<Value>],
}

impl Maker<'_> {
    /// `needed` lists the labels that must survive, in the order preferred. A number gets `dtype`.
    fn make(&mut self, template: &Template, needed: &[Label], dtype: DType) -> Option<Labelled> {
        let scalar = |value| Labelled { value, labels: Labels::new() };
        match template {
            Template::Term(site) => {
                let part = &self.parts[*site];
                Some(Labelled { value: part.id, labels: part.labels.clone() })
            }
            Template::Number(number) => {
                self.terms.constant(element(*number, dtype)?).ok().map(scalar)
            }
            Template::Size(size) => {
                let size = self.terms.size(&size.value(self.instance)?).ok()?;
                self.terms.cast(size, dtype).ok().map(scalar)
            }
            Template::Scalar(op, operands) => self.elementwise(*op, operands, needed, dtype),
            Template::Contract(operands) => self.contract(&operands[..], needed, dtype),
            Template::Reduce(monoid, operand) => {
                let operand = self.make(operand, needed, dtype)?;
                let spare = operand.labels.iter().copied().filter(|label| !needed.contains(label));
                self.reduce(*monoid, &operand, &spare.collect::<Labels>())
            }
            Template::Shaped(operand) => {
                let (operand, root) = (self.make(operand, needed, dtype)?, &self.parts[0]);
                let value = self.terms.reshape(operand.value, &root.ty.shape).ok()?;
                Some(Labelled { value, labels: root.labels.clone() })
            }
            Template::Again { site, operands, start, step } => {
                let part = &self.parts[*site];
                let mut op = part.op.clone()?;
                if let Op::Layout(
                    Layout::Slice { start: old_start, step: old_step, .. }
                    | Layout::Pad { start: old_start, step: old_step, .. },
                ) = &mut op
                {
                    if let Some(start) = start {
                        *old_start = start.value(self.instance)?;
                    }
                    if let Some(step) = step {
                        *old_step = step.value(self.instance)?.as_usize()?;
                    }
                }
                self.again(op, part, operands, needed, dtype)
            }
        }
    }

    fn again(
        &mut self,
        op: Op,
        part: &Part<Value>,
        operands: &[Template],
        needed: &[Label],
        dtype: DType,
    ) -> Option<Labelled> {
        let mut below: Labels = needed.into();
        below.extend_from_slice(&part.axes);
        match op {
            Op::Elementwise(op) => self.elementwise(op, operands, needed, dtype),
            Op::Contract(_) => self.contract(operands, needed, dtype),
            // Whatever uses the operand lines it up.
            Op::Layout(Layout::Broadcast { .. } | Layout::Transpose(_)) => {
                self.make(operands.first()?, needed, dtype)
            }
            Op::Layout(Layout::Concat(_)) => {
                let made = operands.iter().map(|operand| self.make(operand, &below, dtype));
                let pieces = made.collect::<Option<Vec<_>>>()?;
                self.concat(&pieces, &part.axes[0])
            }
            op => {
                let operand = self.make(operands.first()?, &below, dtype)?;
                self.along(op, part, operand)
            }
        }
    }

    /// Applies `op` to the axes of `x` that it worked on in `part`.
    fn along(&mut self, mut op: Op, part: &Part<Value>, x: Labelled) -> Option<Labelled> {
        let is_view = matches!(
            op,
            Op::Layout(
                Layout::Slice { .. }
                    | Layout::Reverse(_)
                    | Layout::Windows { .. }
                    | Layout::Reshape(_)
            )
        );
        // A view of an axis along which `x` does not vary changes nothing.
        if is_view && part.axes.iter().all(|label| x.axis(label).is_none()) {
            return Some(x);
        }
        let mut at: Vec<usize> =
            part.axes.iter().map(|label| x.axis(label)).collect::<Option<_>>()?;
        let mut labels = x.labels.clone();
        match &mut op {
            Op::Reduce { monoid, .. } => return self.reduce(*monoid, &x, &part.axes),
            Op::Layout(Layout::Reshape(_)) => return self.reshape(part, &x),
            Op::Layout(Layout::Slice { start, length, step: 1, .. }) => {
                let value = self.terms.slice(x.value, at[0], start.clone(), length.clone()).ok()?;
                return Some(Labelled { value, labels });
            }
            Op::Layout(
                Layout::Slice { axis, .. } | Layout::Pad { axis, .. } | Layout::Reverse(axis),
            )
            | Op::Cumulative { axis, .. } => *axis = at[0],
            Op::Layout(Layout::Windows { window, .. }) => {
                window.axis = at[0];
                labels.extend(added(part));
            }
            Op::Layout(Layout::Overlap { window, .. }) if at[1] + 1 == labels.len() => {
                window.axis = at[0];
                labels.pop();
            }
            Op::Hartley { axes } => {
                at.sort_unstable();
                *axes = at;
            }
            _ => return None,
        }
        Some(Labelled { value: self.terms.apply(op, &[x.value]).ok()?, labels })
    }

    /// The axes that the reshape in `part` consumed give way to those that it made.
    fn reshape(&mut self, part: &Part<Value>, x: &Labelled) -> Option<Labelled> {
        let mut sizes = part.axes.iter().zip(&part.sizes);
        if !sizes.all(|(label, size)| self.size(x, label).as_ref() == Some(size)) {
            return None;
        }
        let (mut from, mut to) = (part.operands[0].clone(), part.labels.clone());
        if x.labels != from {
            let first = x.labels.iter().position(|label| part.axes.contains(label))?;
            from = x.labels.iter().copied().filter(|label| !part.axes.contains(label)).collect();
            to = from.clone();
            from.insert_from_slice(first, &part.axes);
            to.insert_many(first, added(part));
        }
        let made = Labelled { value: part.id, labels: part.labels.clone() };
        let size = |label| self.size(x, label).or_else(|| self.size(&made, label));
        let shape: Vec<Dim> = to.iter().map(size).collect::<Option<_>>()?;
        let value = self.permute(x, &from)?;
        Some(Labelled { value: self.terms.reshape(value, &shape).ok()?, labels: to })
    }

    fn elementwise(
        &mut self,
        op: Elementwise,
        operands: &[Template],
        needed: &[Label],
        mut dtype: DType,
    ) -> Option<Labelled> {
        // Numbers come last, since they take the dtype of the operands beside them.
        let mut made = vec![None; operands.len()];
        for numbers in [false, true] {
            for (at, operand) in operands.iter().enumerate().filter(|o| o.1.is_number() == numbers)
            {
                let is_condition = op == Elementwise::Select && at == 0;
                let x =
                    self.make(operand, needed, if is_condition { DType::Bool } else { dtype })?;
                if !is_condition {
                    dtype = self.terms.dtype(x.value);
                }
                made[at] = Some(x);
            }
        }
        let made: Vec<Labelled> = made.into_iter().flatten().collect();
        let mut labels = made.iter().rev().max_by_key(|x| x.labels.len())?.labels.clone();
        for label in made.iter().flat_map(|x| &x.labels) {
            if !labels.contains(label) {
                labels.push(*label);
                labels.sort_by_key(|label| rank_in(needed, label));
            }
        }
        let size = |label| made.iter().find_map(|x| self.size(x, label));
        let shape: Vec<Dim> = labels.iter().map(size).collect::<Option<_>>()?;
        let args: Vec<_> =
            made.iter().map(|x| self.align(x, &labels, &shape)).collect::<Option<_>>()?;
        let value = match op {
            Elementwise::Cast(to) => self.terms.cast(args[0], to),
            op => self.terms.apply(Op::Elementwise(op), &args),
        };
        Some(Labelled { value: value.ok()?, labels })
    }

    fn contract(
        &mut self,
        operands: &[Template],
        needed: &[Label],
        dtype: DType,
    ) -> Option<Labelled> {
        let mut operand = |own: usize| {
            let mut below: Labels = needed.into();
            operands.get(1 - own)?.mentions(self.parts, &mut below);
            self.make(operands.get(own)?, &below, dtype)
        };
        let (mut a, mut b) = (operand(0)?, operand(1)?);
        // Take the operands in the order that keeps the result's last axis last.
        let last_free = |x: &Labelled, other: &Labelled| {
            x.labels.iter().rfind(|label| other.axis(label).is_none()).map(|l| rank_in(needed, l))
        };
        if last_free(&a, &b).zip(last_free(&b, &a)).is_some_and(|(a, b)| b < a) {
            std::mem::swap(&mut a, &mut b);
        }
        let shared = a.labels.iter().enumerate().filter_map(|(i, label)| Some((i, b.axis(label)?)));
        let (mut batch, summed): (Vec<_>, _) =
            shared.partition(|pair| needed.contains(&a.labels[pair.0]));
        batch.sort_by_key(|pair| rank_in(needed, &a.labels[pair.0]));
        let labels = (batch.iter().map(|pair| &a.labels[pair.0]))
            .chain(a.labels.iter().filter(|label| b.axis(label).is_none()))
            .chain(b.labels.iter().filter(|label| a.axis(label).is_none()))
            .copied()
            .collect();
        let value = self.terms.apply(Op::Contract(Contract { batch, summed }), &[a.value, b.value]);
        Some(Labelled { value: value.ok()?, labels })
    }

    fn reduce(&mut self, monoid: Monoid, x: &Labelled, gone: &[Label]) -> Option<Labelled> {
        let axes: Vec<_> =
            (0..x.labels.len()).filter(|&axis| gone.contains(&x.labels[axis])).collect();
        let labels = x.labels.iter().copied().filter(|label| !gone.contains(label)).collect();
        Some(Labelled { value: self.terms.reduce(monoid, x.value, &axes).ok()?, labels })
    }

    fn concat(&mut self, pieces: &[Labelled], along: &Label) -> Option<Labelled> {
        let first = pieces.first()?;
        let values: Vec<_> =
            pieces.iter().map(|x| self.permute(x, &first.labels)).collect::<Option<_>>()?;
        let value = self.terms.concat(&values, first.axis(along)?).ok()?;
        Some(Labelled { value, labels: first.labels.clone() })
    }

    fn size(&self, x: &Labelled, label: &Label) -> Option<Dim> {
        Some(self.terms.ty(x.value).shape[x.axis(label)?].clone())
    }

    /// `x` with exactly these labels, which must be its own in some order.
    fn permute(&mut self, x: &Labelled, labels: &[Label]) -> Option<Value> {
        let permutation: Vec<_> =
            labels.iter().map(|label| x.axis(label)).collect::<Option<_>>()?;
        self.terms.transpose(x.value, &permutation).ok()
    }

    /// `x` with exactly these labels, repeated along those that it lacks.
    fn align(&mut self, x: &Labelled, labels: &[Label], shape: &[Dim]) -> Option<Value> {
        let axes: Vec<_> =
            (0..labels.len()).filter(|&axis| x.axis(&labels[axis]).is_some()).collect();
        let value = self.permute(x, &axes.iter().map(|&axis| labels[axis]).collect::<Labels>())?;
        self.terms.broadcast(value, shape, &axes).ok()
    }
}

fn rank_in(order: &[Label], label: &Label) -> usize {
    order.iter().position(|each| each == label).unwrap_or(usize::MAX)
}
