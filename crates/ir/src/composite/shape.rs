//! Broadcasting, and the functions that rearrange axes or join arrays.
//!
//! Only a literal 1 broadcasts. Sizes that differ in any other way are obliged to be equal.

use super::array::Array;
use super::catalogue::functions;
use super::promote::promote_all;
use crate::op::Layout;
use crate::{Condition, Dim, Op, Result, Shape, Type, ensure, error};

functions! {
    reshape(x, shape);
    copy(x: Array) => Ok(x.strong());
    ravel(x: Array) => x.ravel();
    with_rank(x: Array, rank) => x.with_rank(rank);
    transpose(x, axes);
    matrix_transpose(x: Array) => x.demand_rank(2).and_then(|()| swapaxes(x, -1, -2));
    swapaxes(x, axis1, axis2);
    moveaxis(x, source, destination);
    expand_dims(x, axis);
    squeeze(x, axis);
    broadcast_to(x: Array, shape: Shape) => x.broadcast_to(&shape);
    broadcast_arrays(arrays);
    concatenate(arrays, axis);
    stack(arrays, axis);
    unstack(x, axis);
}

/// The most arrays that one array is taken apart into.
pub(super) const MAX_PARTS: usize = 1 << 18;

/// The position of `axis`, which counts from the end if it is negative.
pub(super) fn position(axis: i64, rank: usize) -> Result<usize> {
    let position = if axis < 0 { axis + rank as i64 } else { axis };
    usize::try_from(position)
        .ok()
        .filter(|&position| position < rank)
        .ok_or_else(|| error!(InvalidArgument, "axis {axis} is out of range for {rank} axes"))
}

pub(super) fn distinct_axes(axes: &[i64], rank: usize) -> Result<Vec<usize>> {
    let mut positions = vec![];
    for &axis in axes {
        let position = position(axis, rank)?;
        ensure!(!positions.contains(&position), InvalidArgument, "axis {axis} is repeated");
        positions.push(position);
    }
    Ok(positions)
}

/// The shape that `shapes` broadcast to. [`Array::broadcast_to`] obliges each to fit it.
pub(super) fn broadcast_shapes(shapes: impl IntoIterator<Item = Shape>) -> Shape {
    let mut joined = Shape::new();
    for mut shape in shapes {
        if shape.len() > joined.len() {
            let missing = shape.len() - joined.len();
            joined.splice(0..0, shape[..missing].iter().cloned());
        }
        for (joined, size) in joined.iter_mut().rev().zip(shape.drain(..).rev()) {
            let is_clearer = joined.as_constant().is_none() && size.as_constant().is_some();
            if *joined == Dim::ONE || is_clearer && size != Dim::ONE {
                *joined = size;
            }
        }
    }
    joined
}

impl Array<'_> {
    pub fn axis(self, axis: i64) -> Result<usize> {
        position(axis, self.rank())
    }

    /// The array and one of its axes; without `axis`, the flattened array and its only one.
    pub fn along(self, axis: Option<i64>) -> Result<(Self, usize)> {
        match axis {
            Some(axis) => Ok((self.strong(), self.axis(axis)?)),
            None => Ok((self.ravel()?, 0)),
        }
    }

    pub fn demand_rank(self, least: usize) -> Result<()> {
        ensure!(self.rank() >= least, ShapeMismatch, "{} needs at least {least} axes", self.ty());
        Ok(())
    }

    /// The size of an axis that decides how many ops are made.
    pub fn count(self, axis: usize) -> Result<usize> {
        let size = self.size(axis);
        size.as_usize().ok_or_else(|| {
            error!(NotSpecializable, "axis {axis} needs a fixed size, not {size}")
                .with_help("give that axis a number in its spec")
        })
    }

    /// A reshape of a reshape starts from the first one's operand.
    pub fn reshape(self, shape: &[Dim]) -> Result<Self> {
        self.scope.make(|b| {
            let node = b.producer(self.value);
            let chained = matches!(node.op, Op::Layout(Layout::Reshape(_)))
                && b.ty(self.value).shape != shape;
            b.reshape(if chained { node.args[0] } else { self.value }, shape)
        })
    }

    pub fn ravel(self) -> Result<Self> {
        self.reshape(&[self.ty().volume()])
    }

    pub fn insert_axis(self, axis: usize) -> Result<Self> {
        let mut shape = self.shape();
        shape.insert(axis, Dim::ONE);
        self.reshape(&shape)
    }

    /// Puts axes of size 1 in front, until there are `rank` at least.
    pub fn with_rank(self, rank: usize) -> Result<Self> {
        ensure!(
            rank <= Type::MAX_RANK,
            Limit,
            "{rank} axes are past the limit of {}",
            Type::MAX_RANK
        );
        let ones = vec![Dim::ONE; rank.saturating_sub(self.rank())];
        self.reshape(&[ones, self.shape()].concat())
    }

    /// The shape, with `size` along `axis`.
    pub fn shape_with(self, axis: usize, size: impl Into<Dim>) -> Shape {
        let mut shape = self.shape();
        shape[axis] = size.into();
        shape
    }

    /// Drops an axis of size 1.
    pub fn remove_axis(self, axis: usize) -> Result<Self> {
        let mut shape = self.shape();
        shape.remove(axis);
        self.reshape(&shape)
    }

    pub fn permute(self, permutation: &[usize]) -> Result<Self> {
        self.scope.make(|b| b.transpose(self.value, permutation))
    }

    pub fn move_axis(self, from: usize, to: usize) -> Result<Self> {
        self.scope.make(|b| b.move_axis(self.value, from, to))
    }

    /// The `length` consecutive elements of `axis` from `start` on.
    pub fn slice(self, axis: usize, start: impl Into<Dim>, length: impl Into<Dim>) -> Result<Self> {
        self.scope.make(|b| b.slice(self.value, axis, start.into(), length.into()))
    }

    pub fn reverse(self, axis: usize) -> Result<Self> {
        self.layout(Layout::Reverse(axis))
    }

    /// Repeats the array to fill `shape`, where its axis `i` becomes axis `axes[i]`.
    pub fn spread(self, shape: &[Dim], axes: &[usize]) -> Result<Self> {
        let own = self.shape();
        let kept = own
            .iter()
            .zip(axes)
            .filter(|&(size, &axis)| *size != Dim::ONE || shape[axis] == Dim::ONE && own == shape);
        let (sizes, axes): (Shape, Vec<_>) = kept.map(|(size, axis)| (size.clone(), axis)).unzip();
        for (size, &axis) in sizes.iter().zip(&axes) {
            self.scope.same_size(size, &shape[axis]).map_err(|error| {
                error.with_help("sizes broadcast only if they are equal or one is 1")
            })?;
        }
        let squeezed = self.reshape(&sizes)?;
        self.scope.make(|b| b.broadcast(squeezed.value, shape, &axes))
    }

    pub fn broadcast_to(self, shape: &[Dim]) -> Result<Self> {
        if self.scope.build(|b| b.ty(self.value).shape == shape) {
            return Ok(self.strong());
        }
        let (rank, most) = (self.rank(), shape.len());
        ensure!(rank <= most, ShapeMismatch, "{} does not broadcast to {most} axes", self.ty());
        self.spread(shape, &(most - rank..most).collect::<Vec<_>>())
    }
}

fn reshape(x: Array, mut shape: Shape) -> Result<Array> {
    let volume = x.ty().volume();
    if let Some(open) = shape.iter().position(|size| *size == Dim::from(-1)) {
        shape[open] = Dim::ONE;

        ensure!(!shape.contains(&Dim::from(-1)), InvalidArgument, "only one size may be -1");
        ensure!(!shape.contains(&Dim::ZERO), ShapeMismatch, "-1 is ambiguous beside a size of 0");
        // Sizes on both sides cancel first, since the quotient of polynomials does not see them.
        let (mut own, mut divisor) = (x.shape(), Dim::ONE);
        for size in &shape {
            match own.iter().position(|own| own == size) {
                Some(shared) => drop(own.remove(shared)),
                None => divisor = divisor * size,
            }
        }
        shape[open] = Dim::product(&own).floor_div(&divisor);
    }
    let needed = Dim::product(&shape);
    x.scope.oblige(Condition::equal(&volume, &needed), || {
        format!("it has {volume} elements, and the new shape has {needed}")
    })?;
    x.reshape(&shape)
}

fn transpose(x: Array, axes: Option<Vec<i64>>) -> Result<Array> {
    match axes {
        Some(axes) => x.permute(&distinct_axes(&axes, x.rank())?),
        None => x.permute(&(0..x.rank()).rev().collect::<Vec<_>>()),
    }
}

pub(super) fn swapaxes(x: Array, first: i64, second: i64) -> Result<Array> {
    let mut permutation: Vec<_> = (0..x.rank()).collect();
    permutation.swap(x.axis(first)?, x.axis(second)?);
    x.permute(&permutation)
}

fn moveaxis(x: Array, source: Vec<i64>, destination: Vec<i64>) -> Result<Array> {
    let (from, to) = (distinct_axes(&source, x.rank())?, distinct_axes(&destination, x.rank())?);
    ensure!(from.len() == to.len(), InvalidArgument, "each source needs one destination");
    let mut permutation: Vec<_> = (0..x.rank()).filter(|axis| !from.contains(axis)).collect();
    let mut moves: Vec<_> = to.into_iter().zip(from).collect();
    moves.sort_unstable();
    moves.into_iter().for_each(|(to, from)| permutation.insert(to, from));
    x.permute(&permutation)
}

fn expand_dims(x: Array, axes: Vec<i64>) -> Result<Array> {
    let mut axes = distinct_axes(&axes, x.rank() + axes.len())?;
    axes.sort_unstable();
    axes.into_iter().try_fold(x.strong(), Array::insert_axis)
}

fn squeeze(x: Array, axes: Option<Vec<i64>>) -> Result<Array> {
    let mut axes = match axes {
        Some(axes) => distinct_axes(&axes, x.rank())?,
        None => (0..x.rank()).filter(|&axis| x.size(axis) == Dim::ONE).collect(),
    };
    axes.sort_unstable();
    axes.into_iter().rev().try_fold(x.strong(), |x, axis| {
        x.scope.same_size(&x.size(axis), &Dim::ONE)?;
        x.remove_axis(axis)
    })
}

pub(super) fn broadcast_arrays(arrays: Vec<Array>) -> Result<Vec<Array>> {
    let shape = broadcast_shapes(arrays.iter().map(|x| x.shape()));
    arrays.into_iter().map(|x| x.broadcast_to(&shape)).collect()
}

/// Promotes `parts` and joins them along `axis`.
pub(super) fn join(mut parts: Vec<Array>, axis: usize) -> Result<Array> {
    promote_all(&mut parts)?;
    let first = first_of(&parts)?;
    for part in &parts {
        ensure!(part.rank() == first.rank(), ShapeMismatch, "the arrays must have one rank");
        let mut others = (0..first.rank()).filter(|&other| other != axis);
        others
            .try_for_each(|other| first.scope.same_size(&part.size(other), &first.size(other)))?;
    }
    let filled = parts.iter().filter(|part| part.size(axis) != Dim::ZERO);
    let values: Vec<_> = filled.map(|part| part.value).collect();
    if values.is_empty() {
        Ok(first.strong())
    } else {
        first.scope.make(|b| b.concat(&values, axis))
    }
}

fn first_of<'s>(arrays: &[Array<'s>]) -> Result<Array<'s>> {
    arrays.first().copied().ok_or_else(|| error!(InvalidArgument, "it needs at least one array"))
}

/// Without an axis, the arrays are flattened first.
pub(super) fn concatenate(mut arrays: Vec<Array>, axis: Option<i64>) -> Result<Array> {
    promote_all(&mut arrays)?;
    match axis {
        Some(axis) => first_of(&arrays)?.axis(axis).and_then(|axis| join(arrays, axis)),
        None => join(arrays.into_iter().map(Array::ravel).collect::<Result<_>>()?, 0),
    }
}

pub(super) fn stack(mut arrays: Vec<Array>, axis: Option<i64>) -> Result<Array> {
    promote_all(&mut arrays)?;
    let rank = first_of(&arrays)?.rank();
    ensure!(
        arrays.iter().all(|x| x.rank() == rank),
        ShapeMismatch,
        "the arrays must have one shape"
    );
    let axis = position(axis.unwrap_or(0), rank + 1)?;
    join(arrays.into_iter().map(|x| x.insert_axis(axis)).collect::<Result<_>>()?, axis)
}

/// The rows of `x` along `axis`.
pub(super) fn unstack(x: Array, axis: Option<i64>) -> Result<Vec<Array>> {
    let x = x.move_axis(x.axis(axis.unwrap_or(0))?, 0)?;
    let count = x.count(0)?;
    ensure!(count <= MAX_PARTS, Limit, "{count} rows are past the limit of {MAX_PARTS}");
    (0..count).map(|row| x.slice(0, row, 1)?.remove_axis(0)).collect()
}
