//! The order of axes in memory.
//!
//! A convolution runs best with its channels last, whatever order it was written in. So its
//! result is *laid out*: computed in the better order, under a transpose that shows the written
//! one. Each op on such a value moves inside the transpose, so a whole network keeps the better
//! order, and only what enters or leaves it is rearranged.

use tensure_ir::op::{Layout, Monoid, Window, inverse};
use tensure_ir::{Dim, Node, Op, Result, Shape, Value};

use super::Preparer;

pub fn sorted<T, K: Ord>(items: impl IntoIterator<Item = T>, key: impl FnMut(&T) -> K) -> Vec<T> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort_by_key(key);
    items
}

/// The rank of each of these distinct numbers among them.
pub fn ranks(numbers: &[usize]) -> Vec<usize> {
    inverse(&sorted(0..numbers.len(), |&position| numbers[position]))
}

impl Preparer<'_> {
    /// If `x` is laid out: the value in memory order, and the place there of each axis of `x`.
    pub(super) fn in_memory(&self, x: Value) -> Option<(Value, Vec<usize>)> {
        match self.b.producer(x) {
            Node { op: Op::Layout(Layout::Transpose(places)), args, .. }
                if self.laid_out.contains(&x) =>
            {
                Some((args[0], places.clone()))
            }
            _ => None,
        }
    }

    /// The transpose that each operand is, but for those that are broadcast. An op on them is best
    /// stored as they lie.
    pub(super) fn shared_transpose(&self, args: &[Value]) -> Option<Vec<usize>> {
        let mut views = args.iter().filter_map(|&arg| match &self.b.producer(arg).op {
            Op::Layout(Layout::Broadcast { .. }) => None,
            Op::Layout(Layout::Transpose(places)) if !self.laid_out.contains(&arg) => {
                Some(Some(places))
            }
            _ => Some(None),
        });
        let first = views.next()??;
        views.all(|view| view == Some(first)).then(|| first.clone())
    }

    /// The reverse of [`Preparer::in_memory`].
    pub(super) fn lay_out(&mut self, inner: Value, places: &[usize]) -> Result<Value> {
        let x = self.transpose(inner, places)?;
        self.laid_out.insert(x);
        Ok(x)
    }

    /// Applies an op that keeps its operands' axes, in the order of the first that is laid out.
    /// `build` is told the place of each axis.
    pub(super) fn in_order(
        &mut self,
        args: &[Value],
        build: impl FnOnce(&mut Self, &[Value], &[usize]) -> Result<Value>,
    ) -> Result<Value> {
        let Some((_, places)) = args.iter().find_map(|&arg| self.in_memory(arg)) else {
            return build(self, args, &(0..self.b.rank(args[0])).collect::<Vec<_>>());
        };
        let order = inverse(&places);
        let args = args.iter().map(|&arg| self.transpose(arg, &order));
        let args = args.collect::<Result<Vec<_>>>()?;
        let inner = build(self, &args, &places)?;
        self.lay_out(inner, &places)
    }

    pub(super) fn reduce(&mut self, monoid: Monoid, x: Value, axes: &[usize]) -> Result<Value> {
        let Node { op: Op::Layout(Layout::Transpose(places)), args, .. } = self.b.producer(x)
        else {
            return self.b.reduce(monoid, x, axes);
        };
        let (inner, places) = (args[0], places.clone());
        let folded = sorted(axes.iter().map(|&axis| places[axis]), |&place| place);
        let kept: Vec<_> = places.into_iter().filter(|place| !folded.contains(place)).collect();
        let inner = self.b.reduce(monoid, inner, &folded)?;
        if self.laid_out.contains(&x) {
            self.lay_out(inner, &ranks(&kept))
        } else {
            self.transpose(inner, &ranks(&kept))
        }
    }

    /// The view of `x`, if that is laid out and the view can keep its order.
    pub(super) fn view_in_order(&mut self, layout: &Layout, x: Value) -> Result<Option<Value>> {
        let Some((inner, mut places)) = self.in_memory(x) else { return Ok(None) };
        let mut layout = layout.clone();
        match &mut layout {
            Layout::Reverse(axis) | Layout::Slice { axis, .. } | Layout::Pad { axis, .. } => {
                *axis = places[*axis];
            }
            Layout::Windows { window: Window { axis, .. }, .. } => {
                *axis = places[*axis];
                places.push(places.len());
            }
            Layout::Transpose(permutation) => {
                let places: Vec<_> = permutation.iter().map(|&axis| places[axis]).collect();
                return self.lay_out(inner, &places).map(Some);
            }
            Layout::Reshape(shape) => {
                let Some(new) = reshaped(&self.b.shape(x), &places, shape) else { return Ok(None) };
                *shape = inverse(&new).iter().map(|&axis| shape[axis].clone()).collect::<Shape>();
                places = new;
            }
            Layout::Broadcast { .. } | Layout::Concat(_) | Layout::Overlap { .. } => {
                return Ok(None);
            }
        }
        let inner = match self.b.producer(inner) {
            Node { op: Op::Layout(Layout::Reshape(_)), args, .. }
                if matches!(layout, Layout::Reshape(_)) =>
            {
                args[0]
            }
            _ => inner,
        };
        let inner = match &layout {
            Layout::Reshape(shape) => self.b.reshape(inner, shape)?,
            _ => self.b.apply(Op::Layout(layout), &[inner])?,
        };
        self.lay_out(inner, &places).map(Some)
    }
}

/// The places of the axes of `new`, when axes of `old` that lie at `places` are reshaped to it.
/// Gives `None` if the reshape joins axes that are not neighbours in memory.
fn reshaped(old: &[Dim], places: &[usize], new: &[Dim]) -> Option<Vec<usize>> {
    let size = |dim: &Dim| dim.as_usize().unwrap_or(0);
    let long: Vec<_> = (0..old.len()).filter(|&axis| size(&old[axis]) > 1).collect();
    let long_places = ranks(&long.iter().map(|&axis| places[axis]).collect::<Vec<_>>());
    let mut olds = long.iter().map(|&axis| size(&old[axis])).zip(long_places);
    // Each new axis goes where the old axes that it is cut from begin.
    let (mut have, mut need, mut first, mut last) = (1, 1, 0, 0);
    let mut keys = vec![];
    for dim in new {
        let mut begins = have == need;
        need *= size(dim);
        while have < need {
            let (size, place) = olds.next()?;
            if begins {
                first = place;
            } else if place != last + 1 {
                return None;
            }
            (have, last, begins) = (have * size, place, false);
        }
        keys.push(first);
    }
    Some(inverse(&sorted(0..new.len(), |&axis| keys[axis])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reshape_keeps_the_order_unless_it_joins_axes_that_lie_apart() {
        let channels_last = |new: &[usize]| {
            let dims = |sizes: &[usize]| sizes.iter().map(|&size| size.into()).collect::<Shape>();
            reshaped(&dims(&[2, 6, 4, 5]), &[0, 3, 1, 2], &dims(new))
        };
        assert_eq!(channels_last(&[2, 3, 2, 4, 5]), Some(vec![0, 3, 4, 1, 2]));
        assert_eq!(channels_last(&[2, 6, 20, 1]), Some(vec![0, 3, 1, 2]));
        assert_eq!(channels_last(&[2, 120]), None);
    }
}
