//! Index arithmetic: where an element lies, as a function of the axes of a loop nest.
//!
//! An index is a sum of scaled atoms in a normal form, so equal places compare equal. Views cost
//! nothing at run time because they compose here.

use std::ops::{Add, Mul};
use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

use crate::buffer::BufferId;

/// The least and the greatest value of something.
pub type Range = (i64, i64);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Atom {
    Axis(usize),
    /// Floored division by a constant above 1.
    Quotient(Rc<Index>, i64),
    Remainder(Rc<Index>, i64),
    /// An `i64` read from a buffer at run time, clamped into `0..limit`.
    Lookup {
        buffer: BufferId,
        at: Rc<Index>,
        limit: i64,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Index {
    /// Sorted, and without zero coefficients.
    terms: SmallVec<[(Atom, i64); 2]>,
    offset: i64,
}

impl Atom {
    /// The index that the atom is a function of, unless it is an axis.
    pub fn operand(&self) -> Option<&Index> {
        match self {
            Atom::Axis(_) => None,
            Atom::Quotient(x, _) | Atom::Remainder(x, _) | Atom::Lookup { at: x, .. } => Some(x),
        }
    }

    pub fn range(&self, axis: &dyn Fn(usize) -> Range) -> Range {
        match self {
            Atom::Axis(a) => axis(*a),
            Atom::Quotient(x, divisor) => {
                let (least, greatest) = x.range(axis);
                (least.div_euclid(*divisor), greatest.div_euclid(*divisor))
            }
            Atom::Remainder(x, divisor) => match x.range(axis) {
                (least, greatest) if least == greatest => {
                    (least.rem_euclid(*divisor), least.rem_euclid(*divisor))
                }
                _ => (0, divisor - 1),
            },
            Atom::Lookup { limit, .. } => (0, limit - 1),
        }
    }
}

/// The range of each axis of a whole nest.
pub fn whole(extents: &[i64]) -> impl Fn(usize) -> Range {
    |axis| (0, extents[axis] - 1)
}

impl From<i64> for Index {
    fn from(offset: i64) -> Self {
        Self { terms: smallvec![], offset }
    }
}

impl From<Atom> for Index {
    fn from(atom: Atom) -> Self {
        Self { terms: smallvec![(atom, 1)], offset: 0 }
    }
}

impl Index {
    pub fn axis(axis: usize) -> Self {
        Atom::Axis(axis).into()
    }

    pub fn lookup(buffer: BufferId, at: Index, limit: i64) -> Self {
        Atom::Lookup { buffer, at: Rc::new(at), limit }.into()
    }

    /// The row-major position of `coordinates` in `shape`.
    pub fn flatten(coordinates: impl IntoIterator<Item = Index>, shape: &[i64]) -> Self {
        coordinates.into_iter().zip(shape).fold(0.into(), |flat, (next, &size)| flat * size + next)
    }

    /// The coordinates of this row-major position in `shape`.
    pub fn unflatten(&self, shape: &[i64], extents: &[i64]) -> Vec<Index> {
        let mut coordinates = vec![Index::default(); shape.len()];
        let mut rest = self.clone();
        let outermost = shape.iter().position(|&size| size > 1).unwrap_or(shape.len());
        for axis in (outermost + 1..shape.len()).rev() {
            (rest, coordinates[axis]) = rest.divide(shape[axis], extents);
        }
        if let Some(first) = coordinates.get_mut(outermost) {
            *first = rest;
        }
        coordinates
    }

    pub fn terms(&self) -> &[(Atom, i64)] {
        &self.terms
    }

    pub fn offset(&self) -> i64 {
        self.offset
    }

    pub fn range(&self, axis: &dyn Fn(usize) -> Range) -> Range {
        self.terms.iter().fold((self.offset, self.offset), |(least, greatest), (atom, scale)| {
            let (a, b) = atom.range(axis);
            let (a, b) = (a.saturating_mul(*scale), b.saturating_mul(*scale));
            (least.saturating_add(a.min(b)), greatest.saturating_add(a.max(b)))
        })
    }

    /// Calls `visit` on every atom, however deep.
    pub fn for_each_atom(&self, visit: &mut dyn FnMut(&Atom)) {
        for (atom, _) in &self.terms {
            visit(atom);
            if let Some(operand) = atom.operand() {
                operand.for_each_atom(visit);
            }
        }
    }

    /// How far one step along `axis` moves the index, if every step moves it equally.
    pub fn stride(&self, axis: usize) -> Option<i64> {
        self.terms.iter().try_fold(0, |stride, (atom, scale)| match atom.operand() {
            Some(operand) => (!operand.depends_on(axis)).then_some(stride),
            None => Some(if *atom == Atom::Axis(axis) { *scale } else { stride }),
        })
    }

    pub fn depends_on(&self, axis: usize) -> bool {
        self.stride(axis) != Some(0)
    }

    /// The terms that `keep` accepts, without the offset, and everything else.
    fn partition(&self, keep: impl Fn(&Atom, i64) -> bool) -> (Index, Index) {
        let (kept, rest) = self.terms.iter().cloned().partition(|(atom, scale)| keep(atom, *scale));
        (Index { terms: kept, offset: 0 }, Index { terms: rest, offset: self.offset })
    }

    /// The terms that depend on `axis`, and everything else.
    pub fn split_on(&self, axis: usize) -> (Index, Index) {
        self.partition(|atom, _| Index::from(atom.clone()).depends_on(axis))
    }

    /// Writes the index as `multiple * divisor + rest`, moving whole terms only.
    fn split_multiples(&self, divisor: i64) -> (Index, Index) {
        let (mut multiple, mut rest) = self.partition(|_, scale| scale % divisor == 0);
        multiple.terms.iter_mut().for_each(|(_, scale)| *scale /= divisor);
        (multiple.offset, rest.offset) =
            (rest.offset.div_euclid(divisor), rest.offset.rem_euclid(divisor));
        (multiple, rest)
    }

    /// The floored quotient and the remainder, as simple as the nest's `extents` allow.
    pub fn divide(&self, divisor: i64, extents: &[i64]) -> (Index, Index) {
        let (multiple, rest) = self.split_multiples(divisor);
        let (least, greatest) = rest.range(&whole(extents));
        let carry = least.div_euclid(divisor);
        if carry == greatest.div_euclid(divisor) {
            return (multiple + carry, rest + -carry * divisor);
        }
        // Terms that never carry into a factor of the divisor stay out of the division.
        for &(_, factor) in rest.terms.iter().filter(|term| term.1 > 1 && divisor % term.1 == 0) {
            let (outer, inner) = rest.split_multiples(factor);
            let (least, greatest) = inner.range(&whole(extents));
            if least >= 0 && greatest < factor {
                let (quotient, remainder) = outer.divide(divisor / factor, extents);
                return (multiple + quotient, remainder * factor + inner);
            }
        }
        let rest = Rc::new(rest);
        (
            multiple + Index::from(Atom::Quotient(rest.clone(), divisor)),
            Atom::Remainder(rest, divisor).into(),
        )
    }

    /// Writes the index as `(outer * extent + axis) * stride + inner` with `0 <= inner < stride`,
    /// which shows that each step of `axis` keeps to a part of the buffer of its own. Gives
    /// `(outer, stride, inner)`.
    pub fn separate(&self, axis: usize, extents: &[i64]) -> Option<(Index, i64, Index)> {
        let stride = self.stride(axis).filter(|&stride| stride > 0)?;
        let others = self.partition(|atom, _| *atom == Atom::Axis(axis)).1;
        let (outer, inner) = others.split_multiples(stride * extents[axis]);
        let (least, greatest) = inner.range(&whole(extents));
        (least >= 0 && greatest < stride).then_some((outer, stride, inner))
    }

    /// Replaces axis `a` by `axes[a]`, an index into a nest of the given `extents`.
    pub fn substitute(&self, axes: &[Index], extents: &[i64]) -> Index {
        self.terms.iter().fold(self.offset.into(), |sum: Index, (atom, scale)| {
            let value = match atom {
                Atom::Axis(axis) => axes[*axis].clone(),
                Atom::Quotient(x, by) => x.substitute(axes, extents).divide(*by, extents).0,
                Atom::Remainder(x, by) => x.substitute(axes, extents).divide(*by, extents).1,
                Atom::Lookup { buffer, at, limit } => {
                    Index::lookup(*buffer, at.substitute(axes, extents), *limit)
                }
            };
            sum + value * *scale
        })
    }

    /// Passes the buffer and position of each lookup through `relocate`.
    pub fn map_lookups(&self, relocate: &dyn Fn(BufferId, Index) -> (BufferId, Index)) -> Index {
        self.terms.iter().fold(self.offset.into(), |sum: Index, (atom, scale)| {
            let atom = match atom {
                Atom::Axis(_) => atom.clone(),
                Atom::Quotient(x, by) => Atom::Quotient(Rc::new(x.map_lookups(relocate)), *by),
                Atom::Remainder(x, by) => Atom::Remainder(Rc::new(x.map_lookups(relocate)), *by),
                Atom::Lookup { buffer, at, limit } => {
                    let (buffer, at) = relocate(*buffer, at.map_lookups(relocate));
                    Atom::Lookup { buffer, at: Rc::new(at), limit: *limit }
                }
            };
            sum + Index::from(atom) * *scale
        })
    }
}

impl Add for Index {
    type Output = Index;

    fn add(mut self, other: Index) -> Index {
        self.offset += other.offset;
        for (atom, scale) in other.terms {
            match self.terms.binary_search_by(|term| term.0.cmp(&atom)) {
                Ok(at) if self.terms[at].1 == -scale => drop(self.terms.remove(at)),
                Ok(at) => self.terms[at].1 += scale,
                Err(at) => self.terms.insert(at, (atom, scale)),
            }
        }
        self
    }
}

impl Add<i64> for Index {
    type Output = Index;

    fn add(self, offset: i64) -> Index {
        self + Index::from(offset)
    }
}

impl Mul<i64> for Index {
    type Output = Index;

    fn mul(mut self, factor: i64) -> Index {
        if factor == 0 {
            return 0.into();
        }
        self.offset *= factor;
        self.terms.iter_mut().for_each(|(_, scale)| *scale *= factor);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reshape_that_only_splits_axes_needs_no_division() {
        let extents = [4, 3, 5];
        let flat = Index::flatten((0..3).map(Index::axis), &extents);
        assert_eq!(
            flat.unflatten(&[12, 5], &extents),
            [Index::axis(0) * 3 + Index::axis(1), Index::axis(2)]
        );
    }

    #[test]
    fn division_agrees_with_the_integers_at_every_point() {
        let extents = [5, 7];
        let index = Index::axis(0) * 6 + Index::axis(1) * -1 + -3;
        for divisor in 1..9 {
            let (quotient, remainder) = index.divide(divisor, &extents);
            for (i, j) in (0..5).flat_map(|i| (0..7).map(move |j| (i, j))) {
                let at = |index: &Index| index.substitute(&[i.into(), j.into()], &[]);
                let value: i64 = 6 * i - j - 3;
                assert_eq!(at(&quotient), value.div_euclid(divisor).into());
                assert_eq!(at(&remainder), value.rem_euclid(divisor).into());
            }
        }
    }

    #[test]
    fn a_read_of_the_next_row_does_not_separate() {
        let here = Index::axis(0) * 10 + Index::axis(1);
        assert_eq!(here.separate(0, &[4, 10]).map(|parts| parts.1), Some(10));
        assert_eq!((here + 10).separate(0, &[4, 10]), None);
    }
}
