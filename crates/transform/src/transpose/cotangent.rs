//! Cotangents, their masks, and their sums.
//!
//! The mask from a `where` stays symbolic, and is applied after every slope that the cotangent
//! meets, so that the unselected side gives exactly zero. Masks that turn out not to be needed are
//! dead code.

use tensure_ir::op::{Elementwise, Layout, Unary, inverse};
use tensure_ir::{Builder, DType, Dim, Op, Result, Type, Value};

use crate::lean::{Lean, addition};

/// A tensor that counts as zero outside its masks.
#[derive(Clone, Copy)]
pub(crate) struct Cotangent {
    pub value: Value,
    /// Outside this mask, `value` holds anything at all.
    pub pending: Option<Value>,
    /// Outside this mask, `value` is zero already.
    pub applied: Option<Value>,
}

impl Cotangent {
    pub fn new(value: Value) -> Self {
        Self { value, pending: None, applied: None }
    }

    /// The tensor that the cotangent stands for.
    pub fn dense(self, b: &mut Builder) -> Result<Value> {
        self.pending.map_or(Ok(self.value), |mask| b.masked(mask, self.value))
    }

    /// The same cotangent, with no mask pending.
    pub fn settled(self, b: &mut Builder) -> Result<Self> {
        Ok(Self { value: self.dense(b)?, pending: None, applied: self.mask(b)? })
    }

    pub fn or_zeros(b: &mut Builder, cotangent: Option<Self>, ty: &Type) -> Result<Value> {
        match cotangent {
            Some(cotangent) => cotangent.dense(b),
            None => b.full(ty, 0.0),
        }
    }

    /// Where the cotangent may be other than zero, if that is not everywhere.
    pub fn mask(self, b: &mut Builder) -> Result<Option<Value>> {
        intersection(b, self.pending, self.applied)
    }

    pub fn restricted(self, b: &mut Builder, mask: Value) -> Result<Self> {
        Ok(Self { pending: intersection(b, self.pending, Some(mask))?, ..self })
    }

    /// Replaces the value by an elementwise function of it that keeps a zero zero.
    pub fn with(self, value: Value) -> Self {
        Self { value, ..self }
    }

    /// Replaces the value by its product with a slope, which may be infinite or NaN.
    pub fn sloped(self, b: &mut Builder, value: Value) -> Result<Self> {
        Ok(Self { value, pending: self.mask(b)?, applied: None })
    }

    /// Applies an op that only moves elements, and pads with zeros, to the masks as well.
    pub fn moved(
        self,
        b: &mut Builder,
        op: impl Fn(&mut Builder, Value) -> Result<Value>,
    ) -> Result<Self> {
        Ok(Self {
            value: op(b, self.value)?,
            pending: self.pending.map(|mask| op(b, mask)).transpose()?,
            applied: self.applied.map(|mask| op(b, mask)).transpose()?,
        })
    }

    /// Applies an op that adds elements up, and that takes the union of a mask's.
    pub fn merged(
        self,
        b: &mut Builder,
        op: impl Fn(&mut Builder, Value) -> Result<Value>,
    ) -> Result<Self> {
        self.settled(b)?.moved(b, op)
    }

    fn plus(self, b: &mut Builder, other: Self) -> Result<Self> {
        if let (Some(left), Some(right)) = (self.pending, other.pending) {
            if (left, self.applied) == (right, other.applied) {
                return Ok(self.with(b.plus(self.value, other.value)?));
            }
            let whole = self.applied.is_none() && other.applied.is_none();
            for (first, mask, second, opposite) in
                [(self, left, other, right), (other, right, self, left)]
            {
                if whole && b.operand_of(Unary::Not, opposite) == Some(mask) {
                    let sides = [mask, first.value, second.value];
                    return b.pointwise(Elementwise::Select, &sides).map(Self::new);
                }
            }
        }
        let (left, right) = (self.dense(b)?, other.dense(b)?);
        let masks = self.mask(b)?.zip(other.mask(b)?);
        let applied = masks.map(|(left, right)| b.plus(left, right)).transpose()?;
        Ok(Self { value: b.plus(left, right)?, pending: None, applied })
    }
}

fn intersection(b: &mut Builder, x: Option<Value>, y: Option<Value>) -> Result<Option<Value>> {
    x.zip(y).map_or(Ok(x.or(y)), |(x, y)| b.both(x, y).map(Some))
}

/// The part of a value that a cotangent belongs to.
pub(super) enum Place {
    Slice {
        axis: usize,
        start: Dim,
        step: usize,
    },
    /// What a gather reads, after `views`: reshapes and transposes, the first one last.
    Indexed {
        batch: usize,
        indices: Vec<Value>,
        views: Vec<Layout>,
    },
}

/// The sum of the cotangents of one value. Those of its parts are kept apart until the whole is
/// wanted, so that each is added to the rest in place and none is first spread over zeros.
#[derive(Default)]
pub(super) struct Total {
    whole: Option<Cotangent>,
    parts: Vec<(Place, Cotangent)>,
}

impl Total {
    pub fn add(&mut self, b: &mut Builder, cotangent: Cotangent) -> Result<()> {
        self.whole = Some(self.whole.map_or(Ok(cotangent), |sum| sum.plus(b, cotangent))?);
        Ok(())
    }

    pub fn add_at(&mut self, place: Place, cotangent: Cotangent) {
        self.parts.push((place, cotangent));
    }

    /// Whether this is nothing but cotangents of gathers.
    pub fn is_sparse(&self) -> bool {
        self.whole.is_none()
            && self.parts.iter().all(|part| matches!(part.0, Place::Indexed { .. }))
    }

    /// Takes over the sparse total of a view of this value.
    pub fn absorb(&mut self, view: &Layout, viewed: Total) {
        for (mut place, cotangent) in viewed.parts {
            if let Place::Indexed { views, .. } = &mut place {
                views.push(view.clone());
            }
            self.add_at(place, cotangent);
        }
    }

    /// The cotangent of the whole value, which has type `ty`.
    pub fn settle(self, b: &mut Builder, ty: &Type) -> Result<Option<Cotangent>> {
        if self.parts.is_empty() {
            return Ok(self.whole);
        }
        let (mut values, mut masks) = (vec![], vec![]);
        for (place, cotangent) in &self.parts {
            values.push((place, cotangent.dense(b)?));
            masks.push(cotangent.mask(b)?.map(|mask| (place, mask)));
        }
        let start = Cotangent::or_zeros(b, self.whole, ty)?;
        let value = add_parts(b, start, values)?;
        let start = match self.whole {
            Some(whole) => whole.mask(b)?,
            None => Some(b.full(&ty.with_dtype(DType::Bool), 0.0)?),
        };
        let masks = start.zip(masks.into_iter().collect());
        let applied = masks.map(|(start, masks)| add_parts(b, start, masks)).transpose()?;
        Ok(Some(Cotangent { value, pending: None, applied }))
    }
}

fn add_parts(b: &mut Builder, mut sum: Value, mut parts: Vec<(&Place, Value)>) -> Result<Value> {
    let ty = b.ty(sum).clone();
    // The scatters come last, so that each works on a tensor that nothing else needs.
    parts.sort_by_key(|(place, _)| match place {
        Place::Slice { start, .. } => (false, start.as_constant()),
        Place::Indexed { .. } => (true, None),
    });
    let slices = parts.partition_point(|part| matches!(part.0, Place::Slice { .. }));
    if let Some(joined) = side_by_side(b, &ty, &parts[..slices])? {
        sum = b.plus(sum, joined)?;
        parts.drain(..slices);
    }
    for (place, part) in parts {
        sum = match place {
            &Place::Slice { axis, ref start, step } => {
                let (start, length) = (start.clone(), ty.shape[axis].clone());
                b.view(Layout::Pad { axis, start, length, step }, part)
                    .and_then(|x| b.plus(sum, x))?
            }
            Place::Indexed { batch, indices, views } => {
                let mut undo = vec![];
                for view in views.iter().rev() {
                    undo.push(match view {
                        Layout::Transpose(permutation) => Layout::Transpose(inverse(permutation)),
                        _ => Layout::Reshape(b.shape(sum)),
                    });
                    sum = b.view(view.clone(), sum)?;
                }
                let add = Op::Scatter { batch: *batch, combine: Some(addition(ty.dtype)) };
                let added = b.apply(add, &[&[sum, part], &indices[..]].concat())?;
                undo.into_iter().rev().try_fold(added, |sum, view| b.view(view, sum))?
            }
        };
    }
    Ok(sum)
}

/// Several slices of one axis as one concatenation, if they plainly do not overlap.
fn side_by_side(b: &mut Builder, ty: &Type, slices: &[(&Place, Value)]) -> Result<Option<Value>> {
    let &[(&Place::Slice { axis, .. }, _), _, ..] = slices else { return Ok(None) };
    let (mut pieces, mut end) = (vec![], Dim::ZERO);
    let mut gap = |b: &mut Builder, size: Dim, next: Option<Value>| -> Result<bool> {
        if size.at_least(0) && size != Dim::ZERO {
            let mut zeros = ty.clone();
            zeros.shape[axis] = size.clone();
            pieces.push(b.full(&zeros, 0.0)?);
        }
        pieces.extend(next);
        Ok(size.at_least(0))
    };
    for &(place, part) in slices {
        match place {
            Place::Slice { axis: own, start, step: 1 }
                if *own == axis && gap(b, start - &end, Some(part))? =>
            {
                end = start + &b.ty(part).shape[axis];
            }
            _ => return Ok(None),
        }
    }
    gap(b, &ty.shape[axis] - end, None)?.then(|| b.concat(&pieces, axis)).transpose()
}
