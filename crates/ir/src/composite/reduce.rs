//! Reductions over chosen axes, and the statistics made of them.

use super::Arg;
use super::arg::Parameter;
use super::array::{Array, Scope};
use super::catalogue::functions;
use super::promote::quotient_dtype;
use crate::op::Monoid;
use crate::{Condition, DType, Dim, Kind, Result, Scalar, Shape};

functions! {
    sum(x, axis, keepdims, dtype, initial, mask)
        => total(Reduction::new(x, axis, keepdims)?.masked(mask)?, Monoid::Sum, dtype, initial);
    prod(x, axis, keepdims, dtype, initial, mask)
        => total(Reduction::new(x, axis, keepdims)?.masked(mask)?, Monoid::Prod, dtype, initial);
    max(x, axis, keepdims, initial, mask)
        => extreme(Reduction::new(x, axis, keepdims)?.masked(mask)?, Monoid::Max, initial);
    min(x, axis, keepdims, initial, mask)
        => extreme(Reduction::new(x, axis, keepdims)?.masked(mask)?, Monoid::Min, initial);
    any(x: Array, axis, keepdims, mask)
        => Reduction::new(x, axis, keepdims)?.masked(mask)?.fold(Monoid::Max, x.truth()?);
    all(x: Array, axis, keepdims, mask)
        => Reduction::new(x, axis, keepdims)?.masked(mask)?.fold(Monoid::Min, x.truth()?);
    array_equal(x, y, equal_nan);
    count_nonzero(x: Array, axis, keepdims)
        => Reduction::new(x, axis, keepdims)?.fold(Monoid::Sum, x.truth()?.cast(DType::I64)?);
    argmax(x, axis, keepdims) => position_of(x, Monoid::Max, axis, keepdims);
    argmin(x, axis, keepdims) => position_of(x, Monoid::Min, axis, keepdims);
    mean(x, axis, keepdims, dtype, mask)
        => mean(Reduction::new(x, axis, keepdims)?.masked(mask)?, dtype);
    var(x, axis, keepdims, ddof, dtype, mask)
        => spread(Reduction::new(x, axis, keepdims)?.masked(mask)?, ddof, dtype, Ok);
    std(x, axis, keepdims, ddof, dtype, mask)
        => spread(Reduction::new(x, axis, keepdims)?.masked(mask)?, ddof, dtype, Array::sqrt);
}

/// Axes as a user names them: one, several, or none for all.
pub(super) struct Axes(pub Option<Vec<i64>>);

impl Axes {
    pub const ALL: Self = Self(None);

    pub fn one(axis: i64) -> Self {
        Self(Some(vec![axis]))
    }

    /// The axes of `x`, in increasing order.
    pub fn of(&self, x: Array) -> Result<Vec<usize>> {
        let mut axes = match &self.0 {
            Some(axes) => super::shape::distinct_axes(axes, x.rank())?,
            None => (0..x.rank()).collect(),
        };
        axes.sort_unstable();
        Ok(axes)
    }
}

impl Parameter<'_> for Axes {
    fn read(scope: &Scope, arg: &Arg) -> Result<Self> {
        Parameter::read(scope, arg).map(Self)
    }
}

impl Array<'_> {
    /// Folds the sorted `axes` away, in the array's own dtype.
    pub fn fold(self, monoid: Monoid, axes: &[usize]) -> Result<Self> {
        self.scope.make(|b| b.reduce(monoid, self.value, axes))
    }

    pub fn identity(self, monoid: Monoid) -> Result<Self> {
        self.scope.constant(monoid.identity(self.dtype()))
    }
}

/// Which elements of `x` are reduced together, and the shape that the result takes.
#[derive(Clone)]
pub(super) struct Reduction<'s> {
    pub x: Array<'s>,
    pub axes: Vec<usize>,
    keepdims: bool,
    pub mask: Option<Array<'s>>,
}

impl<'s> Reduction<'s> {
    pub fn new(x: Array<'s>, axes: Axes, keepdims: bool) -> Result<Self> {
        Ok(Self { x: x.strong(), axes: axes.of(x)?, keepdims, mask: None })
    }

    /// Leaves out the elements where `mask` is false.
    pub fn masked(self, mask: Option<Array<'s>>) -> Result<Self> {
        let mask = mask.map(|mask| mask.truth()?.broadcast_to(&self.x.shape())).transpose()?;
        Ok(Self { mask, ..self })
    }

    /// The same reduction, with a result that broadcasts against `x`.
    pub fn keeping(&self) -> Self {
        Self { keepdims: true, ..self.clone() }
    }

    /// The shape of the result.
    pub fn shape(&self) -> Shape {
        let size = |(axis, size)| match self.axes.contains(&axis) {
            true => self.keepdims.then_some(Dim::ONE),
            false => Some(size),
        };
        self.x.shape().into_iter().enumerate().filter_map(size).collect()
    }

    /// Reduces `values`, which are shaped like `x`.
    pub fn fold(&self, monoid: Monoid, values: Array<'s>) -> Result<Array<'s>> {
        let values = match self.mask {
            Some(mask) => mask.select(values, values.identity(monoid))?,
            None => values,
        };
        values.fold(monoid, &self.axes)?.reshape(&self.shape())
    }

    pub fn volume(&self) -> Dim {
        self.axes.iter().fold(Dim::ONE, |volume, &axis| volume * self.x.size(axis))
    }

    /// The number of elements in each fold, less `correction`, as `dtype`.
    fn count(&self, dtype: DType, correction: f64) -> Result<Array<'s>> {
        let count = match (self.mask, self.volume().as_constant()) {
            (Some(mask), _) => self.fold(Monoid::Sum, mask.cast(DType::I64)?)?,
            (None, None) => self.x.lift(self.volume())?,
            (None, Some(count)) => {
                let count = (count as f64 - correction).max(0.0);
                return self.x.scope.constant(Scalar::from_f64(dtype, count));
            }
        };
        if correction == 0.0 { count } else { (count - correction)?.max(0.0)? }.cast(dtype)
    }

    /// The mean of the floats `values`, which are shaped like `x`.
    pub fn mean(&self, values: Array<'s>) -> Result<Array<'s>> {
        self.fold(Monoid::Sum, values)? / self.count(values.dtype(), 0.0)
    }

    pub fn demand_elements(&self) -> Result<()> {
        self.axes.iter().try_for_each(|&axis| {
            self.x.scope.oblige(Condition::at_most(1, self.x.size(axis)), || {
                format!("axis {axis} must not be empty, since no element would be the answer")
            })
        })
    }
}

/// The dtype in which NumPy sums and multiplies arrays of `dtype`.
pub(super) fn total_dtype(dtype: DType) -> DType {
    match dtype.kind() {
        Kind::Bool | Kind::Signed if dtype != DType::I4 => DType::I64,
        Kind::Unsigned => DType::U64,
        _ => dtype,
    }
}

/// `monoid`, or what stands for it on `bool`.
pub(super) fn on_dtype(monoid: Monoid, dtype: DType) -> Monoid {
    match (monoid, dtype) {
        (Monoid::Sum, DType::Bool) => Monoid::Max,
        (Monoid::Prod, DType::Bool) => Monoid::Min,
        _ => monoid,
    }
}

pub(super) fn total<'s>(
    over: Reduction<'s>,
    monoid: Monoid,
    dtype: Option<DType>,
    initial: Option<Array<'s>>,
) -> Result<Array<'s>> {
    let dtype = dtype.unwrap_or(total_dtype(over.x.dtype()));
    let monoid = on_dtype(monoid, dtype);
    let result = over.fold(monoid, over.x.cast(dtype)?)?;
    initial.map_or(Ok(result), |initial| result.binary(monoid.binary(), initial.convert(dtype)))
}

pub(super) fn extreme<'s>(
    over: Reduction<'s>,
    monoid: Monoid,
    initial: Option<Array<'s>>,
) -> Result<Array<'s>> {
    if initial.is_none() {
        over.demand_elements().map_err(|error| error.with_help("pass `initial`"))?;
    }
    let dtype = over.x.dtype();
    total(over, monoid, Some(dtype), initial)
}

/// The first position of the greatest or least element, or of a NaN if there is one.
pub(super) fn position_of(
    x: Array,
    monoid: Monoid,
    axis: Option<i64>,
    keepdims: bool,
) -> Result<Array> {
    let over = Reduction::new(x, axis.map_or(Axes::ALL, Axes::one), keepdims)?;
    over.demand_elements()?;
    let (x, axis) = x.along(axis)?;
    let best = x.fold(monoid, &[axis])?.insert_axis(axis)?;
    let hit = if x.dtype().is_float() { x.eq(best)? | x.is_nan() } else { x.eq(best) };
    let positions = hit?.select(x.scope.iota(&x.shape(), axis), i64::MAX)?;
    positions.fold(Monoid::Min, &[axis])?.reshape(&over.shape())
}

/// Sizes that may differ are compared when the program runs.
fn array_equal<'s>(mut x: Array<'s>, mut y: Array<'s>, equal_nan: bool) -> Result<Array<'s>> {
    let mut same_shape = x.lift(x.rank() == y.rank())?.strong();
    if x.rank() != y.rank() {
        return Ok(same_shape);
    }
    for (axis, (a, b)) in x.shape().into_iter().zip(y.shape()).enumerate() {
        (x, y) = (x.slice(axis, 0, a.lesser(&b))?, y.slice(axis, 0, a.lesser(&b))?);
        same_shape = (same_shape & x.lift(a)?.eq(b))?;
    }
    let equal = if equal_nan { x.eq(y)? | (x.is_nan()? & y.is_nan()) } else { x.eq(y) }?;
    same_shape & equal.fold(Monoid::Min, &Axes::ALL.of(equal)?)
}

pub(super) fn mean(over: Reduction, dtype: Option<DType>) -> Result<Array> {
    let dtype = dtype.unwrap_or(quotient_dtype(over.x.dtype()));
    over.mean(over.x.cast(quotient_dtype(dtype).accumulator())?)?.cast(dtype)
}

/// `finish` of the variance. It takes two passes, since the mean of the squares would cancel.
pub(super) fn spread<'s>(
    over: Reduction<'s>,
    correction: Option<f64>,
    dtype: Option<DType>,
    finish: fn(Array<'s>) -> Result<Array<'s>>,
) -> Result<Array<'s>> {
    let dtype = dtype.unwrap_or(quotient_dtype(over.x.dtype()));
    let x = over.x.cast(quotient_dtype(dtype).accumulator())?;
    let centred = (x - over.keeping().mean(x))?;
    // Masked before it is squared, so that a NaN left out does not reach the gradient.
    let centred = over.mask.map_or(Ok(centred), |mask| mask.select(centred, 0.0))?;
    let squares = over.fold(Monoid::Sum, (centred * centred)?)?;
    finish((squares / over.count(x.dtype(), correction.unwrap_or(0.0)))?)?.cast(dtype)
}
