//! Loops and branches over arrays.
//!
//! On the host a loop keeps each tensor in one buffer: a new value is an update of it in place, or
//! is copied into it. So no memory changes hands between trips, and none can pile up.

use super::array::Array;
use super::var::Var;
use super::writer::{Operand, Writer};

pub type Arrays<'w> = Vec<Array<'w>>;

fn is_scalar(array: &Array) -> bool {
    array.shape.is_empty() && array.w.target.is_host()
}

/// One operand for each array that is not empty.
fn pack(arrays: &[Array]) -> Vec<Operand> {
    let operand = |x: &Array| if is_scalar(x) { x.item().operand() } else { x.tensor() };
    arrays.iter().filter(|array| !array.is_empty()).map(operand).collect()
}

/// Undoes [`pack`]. A tensor shares memory with its match in `like` if `in_place`.
fn unpack<'w>(like: &[Array<'w>], operands: &[Operand], in_place: bool) -> Arrays<'w> {
    let mut ids = operands.iter().map(|operand| operand.id);
    let array = |x: &Array<'w>| match (!x.is_empty()).then(|| ids.next()).flatten() {
        None => Array::zeros(x.w, x.dtype, &x.shape),
        Some(id) if is_scalar(x) => {
            Array::uniform(x.dtype, &[], Var::new(x.w, id, x.w.register(x.dtype)))
        }
        Some(id) if in_place => x.updated(id),
        Some(id) => Array::of_tensor(x.w, x.dtype, &x.shape, id),
    };
    like.iter().map(array).collect()
}

fn conform<'w>(arrays: &[Array<'w>], like: &[Array<'w>]) -> Arrays<'w> {
    arrays.iter().zip(like).map(|(array, like)| array.conformed(&like.shape)).collect()
}

/// What a trip yields, given what it started from.
fn hand_over<'w>(current: &[Array<'w>], next: &[Array<'w>]) -> Vec<Operand> {
    let next = conform(next, current);
    if current.iter().all(|array| !array.w.target.is_host()) {
        return pack(&next);
    }
    let is_in_place =
        |old: &Array, new: &Array| old.origin().is_none() || old.origin() == new.origin();
    // All the new values are safe in memory of their own before any old one is overwritten.
    let secure = |(old, new): (&Array<'w>, Array<'w>)| match new.origin() {
        _ if is_in_place(old, &new) => new,
        Some(origin) if current.iter().any(|other| other.origin() == Some(origin)) => new.copied(),
        _ => new.settled(),
    };
    let next: Arrays = current.iter().zip(next).map(secure).collect();
    let keep = |(old, new): (&Array<'w>, Array<'w>)| {
        if is_in_place(old, &new) { new } else { new.written_into(old) }
    };
    pack(&current.iter().zip(next).map(keep).collect::<Vec<_>>())
}

fn ready<'w>(initial: &[Array<'w>]) -> Arrays<'w> {
    initial.iter().map(|x| if is_scalar(x) { x.clone() } else { x.stored() }).collect()
}

impl Writer {
    /// Runs `body` for each index from `start` up to `end`.
    pub fn for_each<'w>(
        &'w self,
        range: (Var<'w>, Var<'w>),
        initial: &[Array<'w>],
        body: impl FnOnce(Var<'w>, &[Array<'w>]) -> Arrays<'w>,
    ) -> Arrays<'w> {
        if range.0.known().zip(range.1.known()).is_some_and(|(start, end)| start >= end) {
            return initial.into();
        }
        let initial = ready(initial);
        let last = self.count(range, &pack(&initial), |counter, operands| {
            let current = unpack(&initial, operands, false);
            hand_over(&current, &body(counter, &current))
        });
        unpack(&initial, &last, true)
    }

    /// [`Writer::for_each`] on a fixed number of arrays, from 0.
    pub fn steps<'w, const N: usize>(
        &'w self,
        count: Var<'w>,
        initial: [Array<'w>; N],
        body: impl FnOnce(Var<'w>, [&Array<'w>; N]) -> [Array<'w>; N],
    ) -> [Array<'w>; N] {
        let last = self.for_each((self.index(0), count), &initial, |counter, current| {
            body(counter, std::array::from_fn(|i| &current[i])).into()
        });
        std::array::from_fn(|i| last[i].clone())
    }

    /// Runs `body` while `test` holds. The test too may change the arrays.
    pub fn until<'w>(
        &'w self,
        initial: &[Array<'w>],
        test: impl FnOnce(&[Array<'w>]) -> (Var<'w>, Arrays<'w>),
        body: impl FnOnce(&[Array<'w>]) -> Arrays<'w>,
    ) -> Arrays<'w> {
        let initial = ready(initial);
        let test = |operands: &[Operand]| {
            let current = unpack(&initial, operands, false);
            let (goes_on, next) = test(&current);
            (goes_on, hand_over(&current, &next))
        };
        let last = self.repeat(&pack(&initial), test, |operands| {
            let current = unpack(&initial, operands, false);
            hand_over(&current, &body(&current))
        });
        unpack(&initial, &last, true)
    }

    /// The arrays that the chosen callback gives, which have the types of `like`.
    pub fn either<'w>(
        &'w self,
        condition: Var<'w>,
        like: &[Array<'w>],
        then: impl FnOnce() -> Arrays<'w>,
        otherwise: impl FnOnce() -> Arrays<'w>,
    ) -> Arrays<'w> {
        if let Some(truth) = condition.known() {
            return conform(&if truth == 0 { otherwise() } else { then() }, like);
        }
        let (then, otherwise) =
            (|| pack(&conform(&then(), like)), || pack(&conform(&otherwise(), like)));
        unpack(like, &self.branch(condition, then, otherwise), false)
    }
}
