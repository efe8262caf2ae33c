//! The conditions under which a law applies. There is no negation: what cannot be shown for all
//! sizes does not hold.

use tensure_ir::op::{Compare, Layout};
use tensure_ir::{Condition, DType, Dim, Op};

use super::axes::{Instance, Label};

/// What a guard speaks of.
#[derive(Clone, Copy, Debug)]
pub enum Subject {
    /// The whole left side.
    Result,
    Site(usize),
}

#[derive(Clone, Debug)]
pub enum Guard {
    All(Vec<Guard>),
    Any(Vec<Guard>),
    /// The dtype is one of these.
    Is(Subject, Vec<DType>),
    /// The first dtype has every value of the second, and is of its kind.
    Holds(Subject, Subject),
    /// Every axis of the first is an axis of the second.
    Within(Subject, Subject),
    /// They share no axis.
    Apart(Subject, Subject),
    /// It has the result's type, and the result's axes in their order.
    Fits(Subject),
    Compare(Compare, Size, Size),
}

/// An integer, computed from the sizes and attributes in a match.
#[derive(Clone, Debug)]
pub enum Size {
    Integer(i64),
    Add(Box<[Size; 2]>),
    Sub(Box<[Size; 2]>),
    Mul(Box<[Size; 2]>),
    /// The product of the sizes of the first subject's axes that the others have too.
    Volume(Subject, Vec<Subject>),
    Start(usize),
    Step(usize),
    /// The size, after the op, of the axis that it works along.
    Length(usize),
}

impl Subject {
    pub fn site(self) -> usize {
        match self {
            Self::Result => 0,
            Self::Site(site) => site,
        }
    }

    fn dtype<Id>(self, instance: &Instance<Id>) -> DType {
        instance.parts[self.site()].ty.dtype
    }

    fn axes<Id>(self, instance: &Instance<Id>) -> (&[Label], &[Dim]) {
        let part = &instance.parts[self.site()];
        match self {
            Self::Result => (&part.labels, &part.ty.shape),
            Self::Site(_) => (&part.axes, &part.sizes),
        }
    }

    fn has<Id>(self, label: &Label, instance: &Instance<Id>) -> bool {
        self.axes(instance).0.contains(label)
    }
}

impl Guard {
    pub(super) fn holds<Id>(&self, instance: &Instance<Id>) -> bool {
        match self {
            Self::All(guards) => guards.iter().all(|guard| guard.holds(instance)),
            Self::Any(guards) => guards.iter().any(|guard| guard.holds(instance)),
            Self::Is(subject, dtypes) => dtypes.contains(&subject.dtype(instance)),
            Self::Holds(wide, narrow) => holds(wide.dtype(instance), narrow.dtype(instance)),
            Self::Within(a, b) => a.axes(instance).0.iter().all(|label| b.has(label, instance)),
            Self::Apart(a, b) => a.axes(instance).0.iter().all(|label| !b.has(label, instance)),
            Self::Fits(subject) => {
                let (part, root) = (&instance.parts[subject.site()], &instance.parts[0]);
                part.ty == root.ty && part.labels == root.labels
            }
            Self::Compare(relation, a, b) => {
                let sizes = a.value(instance).zip(b.value(instance));
                sizes.is_some_and(|(a, b)| {
                    Condition::Compare(*relation, a, b).decide() == Some(true)
                })
            }
        }
    }
}

/// Whether `wide` has every value of `narrow`, and both or neither are floats.
pub fn holds(wide: DType, narrow: DType) -> bool {
    match (wide.integer_range(), narrow.integer_range()) {
        (Some(wide), Some(narrow)) => wide.0 <= narrow.0 && narrow.1 <= wide.1,
        (None, None) => wide == narrow || wide.bits() > narrow.bits(),
        _ => false,
    }
}

impl Size {
    /// `None` if an op lacks the attribute, or if the arithmetic overflows.
    pub(super) fn value<Id>(&self, instance: &Instance<Id>) -> Option<Dim> {
        let both = |pair: &[Size; 2]| pair[0].value(instance).zip(pair[1].value(instance));
        let value = match self {
            Self::Integer(value) => Dim::from(*value),
            Self::Add(pair) => both(pair).map(|(a, b)| a + b)?,
            Self::Sub(pair) => both(pair).map(|(a, b)| a - b)?,
            Self::Mul(pair) => both(pair).map(|(a, b)| a * b)?,
            Self::Volume(first, others) => {
                let (labels, sizes) = first.axes(instance);
                let shared = |label| others.iter().all(|other| other.has(label, instance));
                Dim::product(
                    labels.iter().zip(sizes).filter(|axis| shared(axis.0)).map(|axis| axis.1),
                )
            }
            Self::Start(site) => instance.parts[*site].start.clone()?,
            Self::Step(site) => match instance.parts[*site].op.as_ref()? {
                Op::Layout(Layout::Slice { step, .. } | Layout::Pad { step, .. }) => {
                    Dim::from(i64::try_from(*step).ok()?)
                }
                _ => return None,
            },
            Self::Length(site) => {
                let part = &instance.parts[*site];
                let [along] = part.axes[..] else { return None };
                part.ty.shape[part.labels.iter().position(|&label| label == along)?].clone()
            }
        };
        (!value.overflowed()).then_some(value)
    }
}
