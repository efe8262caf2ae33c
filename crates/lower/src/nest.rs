//! A loop nest: one scalar computation, with any number of outputs, at every point of a box.
//!
//! A nest says what is computed and nothing of order or vectors. It reads a buffer that it also
//! writes only at the very element that it is about to store.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tensure_ir::op::{Elementwise, Monoid};
use tensure_ir::{DType, Scalar};

use crate::buffer::BufferId;
use crate::index::{Atom, Index};
use crate::scalar;

/// A row of this many points fills vectors well enough by itself.
const MOST_JOINED_ROW: i64 = 64;

/// An element of a buffer. A read may stray outside it, where a [`Term::Within`] discards the value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub buffer: BufferId,
    pub at: Index,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TermId(u32);

impl TermId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A scalar at one point of the nest.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Constant(Scalar),
    /// An index as data.
    Position(Index),
    /// Whether the index lies in `0..len`.
    Within(Index, i64),
    Load(Access),
    Apply(Elementwise, SmallVec<[TermId; 3]>),
    /// `±(a * b) ± c`, rounded once.
    Fma {
        args: [TermId; 3],
        negate_product: bool,
        negate_addend: bool,
    },
}

impl Term {
    pub fn args(&self) -> &[TermId] {
        match self {
            Term::Apply(_, args) => args,
            Term::Fma { args, .. } => args,
            Term::Constant(_) | Term::Position(_) | Term::Within(..) | Term::Load(_) => &[],
        }
    }

    pub fn index(&self) -> Option<&Index> {
        match self {
            Term::Position(at) | Term::Within(at, _) | Term::Load(Access { at, .. }) => Some(at),
            Term::Constant(_) | Term::Apply(..) | Term::Fma { .. } => None,
        }
    }

    fn map_args(&self, rename: impl Fn(TermId) -> TermId) -> Term {
        let mut term = self.clone();
        match &mut term {
            Term::Apply(_, args) => args.iter_mut().for_each(|arg| *arg = rename(*arg)),
            Term::Fma { args, .. } => *args = args.map(rename),
            Term::Constant(_) | Term::Position(_) | Term::Within(..) | Term::Load(_) => {}
        }
        term
    }
}

/// How the values at the points reach an output.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Mode {
    /// Each point has an element of its own.
    Store,
    /// The points that share an element are folded into it, in any order.
    Fold(Monoid),
    /// Each element is the fold of the points up to its own along the axis.
    Running(Monoid, usize),
    /// The points overwrite or combine with what is there, in row-major order.
    Update(Option<Monoid>),
}

#[derive(Clone, Debug, Hash)]
pub struct Output {
    pub to: Access,
    pub mode: Mode,
    pub value: TermId,
    /// In a sum, a factor that multiplies `value` without a rounding of its own.
    pub factor: Option<TermId>,
}

impl Output {
    pub fn terms(&self) -> impl Iterator<Item = TermId> {
        [self.value].into_iter().chain(self.factor)
    }

    /// Whether the points along `axis` all fold into one element.
    pub fn folds(&self, axis: usize) -> bool {
        matches!(self.mode, Mode::Fold(_)) && !self.to.at.depends_on(axis)
    }
}

/// The axes of a matrix product: a nest whose one output sums a product of two loads.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    pub m: usize,
    pub n: usize,
    pub k: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Nest {
    pub extents: Vec<i64>,
    /// In dependency order.
    terms: Vec<(Term, DType)>,
    shared: FxHashMap<(Term, DType), TermId>,
    pub outputs: Vec<Output>,
    /// If set, the last three axes are those of a matrix product.
    pub is_product: bool,
}

impl Nest {
    pub fn new(extents: Vec<i64>) -> Self {
        Self { extents, ..Self::default() }
    }

    /// A nest over `shape` and the coordinates of its points. Axes of size 1 are left out.
    pub fn over(shape: &[i64]) -> (Self, Vec<Index>) {
        let mut extents = vec![];
        let coordinates = shape.iter().map(|&size| {
            if size == 1 {
                return 0.into();
            }
            extents.push(size);
            Index::axis(extents.len() - 1)
        });
        let coordinates = coordinates.collect();
        (Self::new(extents), coordinates)
    }

    /// A nest that stores `term` at each point.
    pub fn storing(extents: Vec<i64>, term: Term, dtype: DType, to: Access) -> Self {
        let mut nest = Self::new(extents);
        let value = nest.add(term, dtype);
        nest.output(to, Mode::Store, value);
        nest
    }

    pub fn add(&mut self, term: Term, dtype: DType) -> TermId {
        *self.shared.entry((term, dtype)).or_insert_with_key(|key| {
            self.terms.push(key.clone());
            TermId(self.terms.len() as u32 - 1)
        })
    }

    pub fn output(&mut self, to: Access, mode: Mode, value: TermId) {
        self.outputs.push(Output { to, mode, value, factor: None });
    }

    pub fn term(&self, id: TermId) -> &Term {
        &self.terms[id.index()].0
    }

    pub fn dtype(&self, id: TermId) -> DType {
        self.terms[id.index()].1
    }

    pub fn terms(&self) -> impl DoubleEndedIterator<Item = (TermId, &Term)> + ExactSizeIterator {
        self.terms.iter().enumerate().map(|(position, (term, _))| (TermId(position as u32), term))
    }

    pub fn volume(&self) -> i64 {
        self.extents.iter().fold(1, |volume, &extent| volume.saturating_mul(extent))
    }

    pub fn product(&self) -> Option<Product> {
        let rank = self.extents.len();
        self.is_product.then(|| Product { m: rank - 3, n: rank - 2, k: rank - 1 })
    }

    /// Whether the order of the points matters.
    pub fn is_ordered(&self) -> bool {
        self.outputs.iter().any(|output| matches!(output.mode, Mode::Running(..) | Mode::Update(_)))
    }

    /// Roughly the instructions that a term takes.
    pub fn term_cost(&self, id: TermId) -> i64 {
        match self.term(id) {
            Term::Constant(_) => 0,
            Term::Position(_) | Term::Within(..) | Term::Load(_) | Term::Fma { .. } => 1,
            Term::Apply(op, args) => scalar::cost(*op, self.dtype(args[args.len() - 1])).into(),
        }
    }

    /// Roughly the instructions that one point takes.
    pub fn cost(&self) -> i64 {
        self.terms().map(|(id, _)| self.term_cost(id)).sum::<i64>() + self.outputs.len() as i64
    }

    pub fn loads(&self) -> impl Iterator<Item = &Access> {
        self.terms
            .iter()
            .filter_map(|(term, _)| if let Term::Load(from) = term { Some(from) } else { None })
    }

    pub fn indices(&self) -> impl Iterator<Item = &Index> {
        let read = self.terms.iter().filter_map(|(term, _)| term.index());
        read.chain(self.outputs.iter().map(|output| &output.to.at))
    }

    /// The elements that are read to find other elements.
    pub fn lookups(&self) -> Vec<Access> {
        let mut lookups = vec![];
        for index in self.indices() {
            index.for_each_atom(&mut |atom| {
                if let Atom::Lookup { buffer, at, .. } = atom {
                    lookups.push(Access { buffer: *buffer, at: (**at).clone() });
                }
            });
        }
        lookups
    }

    /// Every load and lookup.
    pub fn reads(&self) -> Vec<Access> {
        let mut reads = self.lookups();
        reads.extend(self.loads().cloned());
        reads
    }

    /// Every element that is read or written.
    pub fn accesses(&self) -> Vec<Access> {
        let mut accesses = self.reads();
        accesses.extend(self.outputs.iter().map(|output| output.to.clone()));
        accesses
    }

    /// Copies in the outputs of `other`, with the terms that they need. `adopt` adds one term,
    /// whose operands are already this nest's.
    pub fn absorb(
        &mut self,
        other: &Nest,
        mut adopt: impl FnMut(&mut Nest, Term, DType) -> TermId,
    ) {
        let mut needed = vec![false; other.terms.len()];
        other.outputs.iter().flat_map(Output::terms).for_each(|id| needed[id.index()] = true);
        for (id, term) in other.terms().rev() {
            if needed[id.index()] {
                term.args().iter().for_each(|arg| needed[arg.index()] = true);
            }
        }
        let mut renamed = vec![TermId(u32::MAX); needed.len()];
        for (id, term) in other.terms().filter(|(id, _)| needed[id.index()]) {
            renamed[id.index()] =
                adopt(self, term.map_args(|arg| renamed[arg.index()]), other.dtype(id));
        }
        self.outputs.extend(other.outputs.iter().map(|output| Output {
            value: renamed[output.value.index()],
            factor: output.factor.map(|factor| renamed[factor.index()]),
            ..output.clone()
        }));
    }

    /// The same nest without the terms that no output needs.
    pub fn pruned(&self) -> Nest {
        self.rewrite(self.extents.clone(), Index::clone, Access::clone)
    }

    fn rewrite(
        &self,
        extents: Vec<i64>,
        index: impl Fn(&Index) -> Index,
        access: impl Fn(&Access) -> Access,
    ) -> Nest {
        let mut nest = Nest { is_product: self.is_product, ..Nest::new(extents) };
        nest.absorb(self, |nest, term, dtype| {
            let term = match term {
                Term::Position(at) => Term::Position(index(&at)),
                Term::Within(at, len) => Term::Within(index(&at), len),
                Term::Load(from) => Term::Load(access(&from)),
                Term::Constant(_) | Term::Apply(..) | Term::Fma { .. } => term,
            };
            nest.add(term, dtype)
        });
        nest.outputs.iter_mut().for_each(|output| output.to = access(&output.to));
        nest
    }

    /// The same computation over new `extents`, where the old axis `a` is now `axes[a]`. A
    /// running axis must stay a single axis.
    pub fn reindex(&self, axes: &[Index], extents: Vec<i64>) -> Nest {
        let index = |at: &Index| at.substitute(axes, &extents);
        let mut nest =
            self.rewrite(extents.clone(), index, |to| Access { at: index(&to.at), ..*to });
        for output in &mut nest.outputs {
            if let Mode::Running(_, axis) = &mut output.mode {
                *axis = (0..extents.len())
                    .find(|&new| axes[*axis] == Index::axis(new))
                    .expect("a running axis is kept");
            }
        }
        nest
    }

    /// Passes every access, lookups included, through `relocate`.
    pub fn relocate(&self, relocate: impl Fn(Access) -> Access) -> Nest {
        let index = |at: &Index| {
            at.map_lookups(&|buffer, at| {
                let moved = relocate(Access { buffer, at });
                (moved.buffer, moved.at)
            })
        };
        self.rewrite(self.extents.clone(), index, |to| {
            relocate(Access { at: index(&to.at), ..*to })
        })
    }

    /// Makes the loads and outputs at `old` use `new`.
    pub fn redirect(&self, old: &Access, new: &Access) -> Nest {
        self.rewrite(self.extents.clone(), Index::clone, |access| {
            if access == old { new } else { access }.clone()
        })
    }

    fn is_running(&self, axis: usize) -> bool {
        self.outputs.iter().any(|output| matches!(output.mode, Mode::Running(_, a) if a == axis))
    }

    /// Splits axes from `first` on wherever that turns a division into plain strides.
    pub fn without_divisions(mut self, first: usize) -> Nest {
        while let Some((axis, inner)) = self.useful_split(first) {
            self = self.split(axis, inner);
        }
        self
    }

    /// Makes `axis` two, of which the second has the extent `inner`, a divisor of its own.
    pub fn split(&self, axis: usize, inner: i64) -> Nest {
        let mut axes: Vec<_> =
            (0..self.extents.len()).map(|a| Index::axis(a + usize::from(a > axis))).collect();
        axes[axis] = Index::axis(axis) * inner + Index::axis(axis + 1);
        let mut extents = self.extents.clone();
        extents.splice(axis..=axis, [self.extents[axis] / inner, inner]);
        self.reindex(&axes, extents)
    }

    fn useful_split(&self, first: usize) -> Option<(usize, i64)> {
        let mut split = None;
        for index in self.indices().filter(|_| !self.is_product) {
            index.for_each_atom(&mut |atom| {
                let (Atom::Quotient(x, divisor) | Atom::Remainder(x, divisor)) = atom else {
                    return;
                };
                for &(ref atom, scale) in x.terms() {
                    let (&Atom::Axis(axis), inner) = (atom, divisor / scale.abs()) else {
                        continue;
                    };
                    let extent = self.extents[axis];
                    let divides =
                        divisor % scale == 0 && 1 < inner && inner < extent && extent % inner == 0;
                    if divides && axis >= first && !self.is_running(axis) {
                        split = Some((axis, inner));
                    }
                }
            });
        }
        split
    }

    /// Drops the axes of extent 1 from `first` on, and joins those that every index walks as one.
    pub fn coalesced(mut self, first: usize) -> Nest {
        loop {
            while let Some((gone, into)) = self.needless_axis(first) {
                self = self.without_axis(gone, into);
            }
            match self.with_joinable_bounds(first) {
                Some(nest) => self = nest,
                None => return self,
            }
        }
    }

    /// Restates the bounds on some axis as bounds on it and the axis inside it together, if
    /// nothing else keeps the two apart: a pad of pixels is a pad of their channels in a row.
    fn with_joinable_bounds(&self, first: usize) -> Option<Nest> {
        let is_bounded = |&axis: &usize| {
            self.terms().any(|(_, term)| matches!(term, Term::Within(at, _) if at.depends_on(axis)))
        };
        let inner = self.extents.len().checked_sub(1).filter(|_| !self.is_ordered())?;
        let extent = self.extents[inner];
        (first..inner).filter(|_| extent < MOST_JOINED_ROW).filter(is_bounded).find_map(|outer| {
            let mut nest = Nest::new(self.extents.clone());
            nest.absorb(self, |nest, term, dtype| match term {
                Term::Within(at, len) if at.stride(outer) == Some(1) && !at.depends_on(inner) => {
                    nest.add(Term::Within(at * extent + Index::axis(inner), len * extent), dtype)
                }
                term => nest.add(term, dtype),
            });
            nest.adjoin(outer, inner).then_some(nest)
        })
    }

    /// Drops an axis, whose steps the axis `into` takes over unless it has only one.
    pub fn without_axis(&self, gone: usize, into: Option<usize>) -> Nest {
        let mut axes: Vec<_> =
            (0..self.extents.len()).map(|a| Index::axis(a - usize::from(a > gone))).collect();
        axes[gone] = 0.into();
        let mut extents = self.extents.clone();
        into.into_iter().for_each(|inner| extents[inner] *= self.extents[gone]);
        extents.remove(gone);
        self.reindex(&axes, extents)
    }

    /// Whether every index walks the two axes as one.
    pub fn adjoin(&self, outer: usize, inner: usize) -> bool {
        let scale = |index: &Index, axis| {
            index.terms().iter().find(|term| term.0 == Atom::Axis(axis)).map_or(0, |term| term.1)
        };
        let level =
            |index: &Index| scale(index, outer) == scale(index, inner) * self.extents[inner];
        self.indices().all(|index| {
            let mut adjoin = level(index);
            index.for_each_atom(&mut |atom| adjoin &= atom.operand().is_none_or(level));
            adjoin
        })
    }

    /// An axis that can go, and the inner axis that takes over its steps, if it has any.
    fn needless_axis(&self, first: usize) -> Option<(usize, Option<usize>)> {
        let free = || (first..self.extents.len()).filter(|&axis| !self.is_running(axis));
        if let Some(unit) = free().find(|&axis| self.extents[axis] == 1) {
            return Some((unit, None));
        }
        let pairs = free().flat_map(|outer| free().map(move |inner| (outer, inner)));
        pairs
            .filter(
                |&(outer, inner)| {
                    if self.is_ordered() { inner == outer + 1 } else { inner != outer }
                },
            )
            .find(|&(outer, inner)| self.adjoin(outer, inner))
            .map(|(outer, inner)| (outer, Some(inner)))
    }

    /// The positions along `axis`, in order, at which a bound that depends on it alone changes.
    pub fn breakpoints(&self, axis: usize) -> Vec<i64> {
        let mut points = vec![];
        for (term, _) in &self.terms {
            let Term::Within(index, len) = term else { continue };
            if let [(Atom::Axis(only), scale)] = index.terms()[..]
                && only == axis
            {
                // The first position at which the index has crossed the edge.
                let crossing = |edge: i64| match edge - index.offset() {
                    gap if scale > 0 => (gap + scale - 1).div_euclid(scale),
                    gap => (-gap).div_euclid(-scale) + 1,
                };
                points.extend([crossing(0), crossing(*len)]);
            }
        }
        points.retain(|&point| 0 < point && point < self.extents[axis]);
        points.sort_unstable();
        points.dedup();
        points
    }
}
