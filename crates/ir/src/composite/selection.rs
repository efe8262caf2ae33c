//! What a NumPy index means for a given array: one pick for each axis, and the result's shape.

use super::Arg;
use super::arg::Parameter;
use super::array::{Array, Scope};
use super::shape::broadcast_shapes;
use crate::op::Layout;
use crate::{Code, Condition, DType, Dim, Kind, Literal, Result, Scalar, Shape, ensure, error};

/// The `length` positions `start, start + step, …` of an axis, taken last first if `reverse`.
#[derive(Clone, PartialEq)]
pub(super) struct Span {
    pub start: Dim,
    pub length: Dim,
    pub step: usize,
    pub reverse: bool,
}

impl Span {
    fn run(start: Dim, length: Dim) -> Self {
        Self { start, length, step: 1, reverse: false }
    }

    /// Python's `start:stop:step` of an axis of `size`: bounds count from the end if they are
    /// negative, and are clamped.
    pub fn new(scope: &Scope, [start, stop, step]: &[Arg; 3], size: &Dim) -> Result<Self> {
        let step = Option::<i64>::read(scope, step)?.unwrap_or(1);
        ensure!(step != 0, InvalidArgument, "a slice's step must not be 0");
        // Going backward, a bound names the gap after its element instead of the one before it.
        let shift = i64::from(step < 0);
        let gap = |bound: &Arg| -> Result<Option<Dim>> {
            let help = "a slice's length is part of its type; index with `start + arange(length)`";
            let bound = Option::<Dim>::read(scope, bound).map_err(|error| error.with_help(help))?;
            let Some(bound) = bound else { return Ok(None) };
            Ok(Some(match counts_from_end(scope, &bound)? {
                true => scope.positive_part(&(size + bound + shift)),
                false => size - scope.positive_part(&(size - bound - shift)),
            }))
        };
        let (low, high) = if step < 0 { (stop, start) } else { (start, stop) };
        let (low, high) = (gap(low)?.unwrap_or(Dim::ZERO), gap(high)?.unwrap_or(size.clone()));
        let stride = step.unsigned_abs() as usize;
        let is_ordered = low == Dim::ZERO || high == *size;
        let extent = if is_ordered { &high - &low } else { scope.positive_part(&(&high - &low)) };
        let length = (extent + (stride - 1)).floor_div(&stride.into());
        Ok(match length.as_constant() {
            Some(0) => Self::run(Dim::ZERO, Dim::ZERO),
            Some(1) => Self::run(if step < 0 { high - 1 } else { low }, length),
            _ => {
                let start = if step < 0 { high - 1 - (&length - 1) * stride } else { low };
                Self { start, length, step: stride, reverse: step < 0 }
            }
        })
    }

    pub fn read<'s>(&self, x: Array<'s>, axis: usize) -> Result<Array<'s>> {
        let (start, length) = (self.start.clone(), self.length.clone());
        let part = match self.step {
            1 => x.slice(axis, start, length)?,
            step => x.layout(Layout::Slice { axis, start, length, step })?,
        };
        if self.reverse { part.reverse(axis) } else { Ok(part) }
    }

    fn positions<'s>(&self, scope: &'s Scope<'s>) -> Result<Array<'s>> {
        let mut positions = scope.iota(std::slice::from_ref(&self.length), 0)?;
        if self.step != 1 {
            positions = (positions * self.step as i64)?;
        }
        if self.start != Dim::ZERO {
            positions = (positions + self.start.clone())?;
        }
        if self.reverse { positions.reverse(0) } else { Ok(positions) }
    }
}

/// Whether `position` is negative. One whose sign is open is obliged not to be.
fn counts_from_end(scope: &Scope, position: &Dim) -> Result<bool> {
    if scope.is_nonnegative(&(-position - 1)) {
        return Ok(true);
    }
    let problem = || format!("position {position} must not change sign with the sizes");
    scope.oblige(Condition::at_most(0, position), problem).map(|()| false)
}

fn out_of_range(
    index: impl std::fmt::Display,
    axis: usize,
    size: impl std::fmt::Display,
) -> String {
    format!("index {index} is out of range for axis {axis} of size {size}")
}

/// A position that is known while tracing, counted from the start.
fn checked_position(scope: &Scope, index: &Dim, axis: usize, size: &Dim) -> Result<Dim> {
    let position = if counts_from_end(scope, index)? { index + size } else { index.clone() };
    let claim = Condition::All(vec![
        Condition::at_most(0, &position),
        Condition::at_most(&position + 1, size),
    ]);
    ensure!(claim.decide() != Some(false), IndexOutOfRange, "{}", out_of_range(index, axis, size));
    scope.oblige(claim, || out_of_range(index, axis, size))?;
    Ok(position)
}

/// `index` as `i64`; an element too large for that stays too large for any axis.
pub(super) fn as_index(index: Array) -> Result<Array> {
    let (dtype, is_empty) = (index.dtype(), index.ty().volume() == Dim::ZERO);
    if !dtype.is_integer() && !is_empty {
        let problem = error!(DType, "an index must be an integer or a mask, not {dtype}");
        return Err(problem.with_help("cast it with `astype(int)`"));
    }
    if dtype == DType::U64 { index.min(i64::MAX)? } else { index }.cast(DType::I64)
}

/// The elements of `index` as checked `i64` positions, counted from the start.
pub(super) fn checked_index<'s>(index: Array<'s>, axis: usize, size: &Dim) -> Result<Array<'s>> {
    let positions = as_index(index)?;
    let known = index.literal().zip(size.as_constant());
    let mut has_negative = index.dtype().kind() != Kind::Unsigned;
    if let Some((literal, size)) = known {
        let (elements, size) = (|| literal.elements().filter_map(Scalar::to_int), i128::from(size));
        if let Some(stray) = elements().find(|element| !(-size..size).contains(element)) {
            return Err(error!(IndexOutOfRange, "{}", out_of_range(stray, axis, size)));
        }
        has_negative = elements().any(|element| element < 0);
    } else {
        let (message, witness) = (out_of_range("{}", axis, "{}"), index.lift(size.clone())?);
        positions.check_range(-size, size - 1, Code::IndexOutOfRange, message, &[witness])?;
    }
    if has_negative {
        positions.lt(0)?.select(positions + size.clone(), positions)
    } else {
        Ok(positions)
    }
}

/// What an index takes from one axis.
pub(super) enum Pick<'s> {
    Span(Span),
    Position(Dim),
    Positions(Array<'s>),
}

impl Pick<'_> {
    /// The index `:`.
    pub fn whole() -> Arg {
        Arg::Slice(Box::new([Arg::None, Arg::None, Arg::None]))
    }
}

/// An axis of the result, other than those that the index arrays broadcast to.
#[derive(PartialEq)]
enum Kept {
    /// The span of this axis of the indexed array.
    Axis(usize, Dim),
    New,
}

pub(super) struct Selection<'s> {
    x: Array<'s>,
    picks: Vec<Pick<'s>>,
    kept: Vec<Kept>,
    /// The shape that the index arrays broadcast to, and how many of `kept` come before it.
    block: Shape,
    before_block: usize,
}

impl<'s> Selection<'s> {
    pub fn new(x: Array<'s>, items: &[Arg]) -> Result<Self> {
        let array = |item: &Arg| {
            matches!(item, Arg::Operand(_) | Arg::List(_) | Arg::Bool(_) | Arg::Float(_))
                .then(|| x.scope.array(item))
                .transpose()
        };
        let arrays = items.iter().map(array).collect::<Result<Vec<_>>>()?;
        let width = |(item, array): (&Arg, &Option<Array>)| match (item, array) {
            (Arg::None | Arg::Ellipsis, _) => 0,
            (_, Some(mask)) if mask.dtype() == DType::Bool => mask.rank(),
            _ => 1,
        };
        let (named, rank) = (items.iter().zip(&arrays).map(width).sum::<usize>(), x.rank());
        ensure!(named <= rank, IndexOutOfRange, "{named} indices are too many for {rank} axes");
        let ellipses = items.iter().filter(|item| **item == Arg::Ellipsis).count();
        ensure!(ellipses <= 1, IndexOutOfRange, "an index may have only one ellipsis");

        let mut this = Self { x, picks: vec![], kept: vec![], block: vec![], before_block: 0 };
        let mut advanced = vec![];
        for (position, (item, array)) in items.iter().zip(arrays).enumerate() {
            let axis = this.picks.len();
            match (item, array) {
                (Arg::None, _) => this.kept.push(Kept::New),
                (Arg::Ellipsis, _) => this.take_whole(rank - named),
                (Arg::Slice(bounds), _) => this.take(Span::new(x.scope, bounds, &x.size(axis))?),
                (_, array) => {
                    advanced.push((position, this.kept.len()));
                    this.take_positions(item, array)?;
                }
            }
        }
        this.take_whole(rank - this.picks.len());
        // NumPy puts the block where the arrays stood if they stood together, and else first.
        if let [(first, before), ..] = advanced[..]
            && advanced[advanced.len() - 1].0 - first < advanced.len()
        {
            this.before_block = before;
        }
        Ok(this)
    }

    fn take(&mut self, span: Span) {
        self.kept.push(Kept::Axis(self.picks.len(), span.length.clone()));
        self.picks.push(Pick::Span(span));
    }

    fn take_whole(&mut self, count: usize) {
        (0..count).for_each(|_| self.take(Span::run(Dim::ZERO, self.x.size(self.picks.len()))));
    }

    fn take_positions(&mut self, item: &Arg, array: Option<Array<'s>>) -> Result<()> {
        let (scope, axis) = (self.x.scope, self.picks.len());
        let is_position =
            |x: Array| x.rank() == 0 && x.dtype().is_integer() && x.uniform().is_some();
        let indices = match array {
            Some(mask) if mask.dtype() == DType::Bool => self.nonzero(mask)?,
            Some(index) if !is_position(index) => {
                vec![checked_index(index, axis, &self.x.size(axis))?]
            }
            _ => {
                let position = Dim::read(scope, item)?;
                let position = checked_position(scope, &position, axis, &self.x.size(axis))?;
                self.picks.push(Pick::Position(position));
                vec![]
            }
        };
        let shapes = indices.iter().map(|index| index.shape());
        self.block = broadcast_shapes([self.block.clone()].into_iter().chain(shapes));
        self.picks.extend(indices.into_iter().map(Pick::Positions));
        Ok(())
    }

    /// The positions where a constant mask is true, as one array for each of its axes.
    fn nonzero(&self, mask: Array<'s>) -> Result<Vec<Array<'s>>> {
        let Some(literal) = mask.literal() else {
            let problem = "the result's shape would depend on the values of the mask";
            let help = "use `tnp.where(mask, x, 0)`, or `tnp.take` with a fixed number of indices";
            return Err(error!(NotSpecializable, "{problem}").with_help(help));
        };
        ensure!(mask.rank() > 0, Unsupported, "a mask needs an axis; to add an axis, use `None`");
        let elements = literal.elements().enumerate();
        let chosen: Vec<_> = elements.filter(|(_, x)| x.bits() != 0).map(|(at, _)| at).collect();
        let along = |(axis, &size): (usize, &usize)| {
            mask.scope.same_size(&size.into(), &self.x.size(self.picks.len() + axis))?;
            let stride: usize = literal.shape()[axis + 1..].iter().product();
            let position = |at| Scalar::from_int(DType::I64, (at / stride % size) as i128);
            let positions = chosen.iter().map(position);
            mask.scope.constant(Literal::from_scalars(DType::I64, &[chosen.len()], positions)?)
        };
        literal.shape().iter().enumerate().map(along).collect()
    }

    /// The shape of the result.
    pub fn shape(&self) -> Shape {
        let size =
            |kept: &Kept| if let Kept::Axis(_, size) = kept { size.clone() } else { Dim::ONE };
        let mut shape: Shape = self.kept.iter().map(size).collect();
        shape.splice(self.before_block..self.before_block, self.block.iter().cloned());
        shape
    }

    /// A span for each axis, unless the index has arrays.
    pub fn spans(&self) -> Option<Vec<Span>> {
        let span = |pick: &Pick| match pick {
            Pick::Span(span) => Some(span.clone()),
            Pick::Position(position) => Some(Span::run(position.clone(), Dim::ONE)),
            Pick::Positions(_) => None,
        };
        self.picks.iter().map(span).collect()
    }

    /// The number of batch axes and the indices of a gather whose result has the selected
    /// elements in order. Some axis must not be taken whole.
    pub fn indices(&self) -> Result<(usize, Vec<Array<'s>>)> {
        let is_whole = |axis: &usize| {
            matches!(&self.picks[*axis], Pick::Span(span)
                if *span == Span::run(Dim::ZERO, self.x.size(*axis)))
        };
        let end = self.picks.len() - (0..self.picks.len()).rev().take_while(is_whole).count();
        let spans = |kept: &[Kept]| -> Vec<(usize, Dim)> {
            let indexed = |kept: &Kept| match kept {
                Kept::Axis(axis, size) if *axis < end => Some((*axis, size.clone())),
                _ => None,
            };
            kept.iter().filter_map(indexed).collect()
        };
        let (leading, all) = (spans(&self.kept[..self.before_block]).len(), spans(&self.kept));
        let batch = (0..leading).take_while(is_whole).count();
        let mut shape: Shape = all.iter().map(|(_, size)| size.clone()).collect();
        shape.splice(leading..leading, self.block.iter().cloned());

        let (scope, block_end) = (self.x.scope, leading + self.block.len());
        let index = |axis: usize| match &self.picks[axis] {
            Pick::Position(position) => self.x.lift(position.clone())?.broadcast_to(&shape),
            Pick::Positions(index) => {
                index.spread(&shape, &(block_end - index.rank()..block_end).collect::<Vec<_>>())
            }
            Pick::Span(span) => {
                let place = all.partition_point(|(kept, _)| *kept < axis);
                let place = if place < leading { place } else { place + self.block.len() };
                span.positions(scope)?.spread(&shape, &[place])
            }
        };
        Ok((batch, (batch..end).map(index).collect::<Result<_>>()?))
    }
}
