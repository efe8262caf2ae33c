//! Promotion, as in NumPy 2 and `ml_dtypes`: it depends on dtypes and weakness, never on values.

use super::array::Array;
use crate::op::Monoid;
use crate::{Code, DType, Dim, Kind, Literal, Op, Result, Scalar, error};

/// Whether NumPy casts `narrow` to `wide` safely.
fn holds(wide: DType, narrow: DType) -> bool {
    use DType::*;
    match (wide.integer_range(), narrow.integer_range()) {
        (Some(wide), Some(narrow)) => wide.0 <= narrow.0 && narrow.1 <= wide.1,
        (Some(_), None) => false,
        (None, Some(_)) => narrow.bits() <= 8 || wide.bits() > narrow.bits() || wide == F64,
        (None, None) => wide == narrow || wide.bits() > narrow.bits() && wide != F16,
    }
}

/// The dtype of an op on arrays of dtypes `a` and `b`.
pub(super) fn promote_types(a: DType, b: DType) -> DType {
    use DType::*;
    let mut candidates = [a, b, I16, I32, I64, F32].into_iter();
    candidates.find(|&dtype| holds(dtype, a) && holds(dtype, b)).unwrap_or(F64)
}

/// A weak operand promotes only across these: `bool`, integers, floats.
fn category(dtype: DType) -> u8 {
    match dtype.kind() {
        Kind::Bool => 0,
        Kind::Signed | Kind::Unsigned => 1,
        Kind::Float => 2,
    }
}

/// The dtype of an op on operands of these dtypes and weaknesses, and whether it is weak.
pub fn result_type(operands: impl IntoIterator<Item = (DType, bool)>) -> Option<(DType, bool)> {
    let (mut strong, mut weak) = (None, None);
    for (dtype, is_weak) in operands {
        let joined: &mut Option<DType> = if is_weak { &mut weak } else { &mut strong };
        *joined = Some(match *joined {
            Some(other) if is_weak => {
                std::cmp::max_by_key(other, dtype, |&dtype| (category(dtype), dtype))
            }
            Some(other) => promote_types(other, dtype),
            None => dtype,
        });
    }
    match (strong, weak) {
        (Some(strong), Some(weak)) if category(weak) > category(strong) => Some((weak, false)),
        (Some(strong), _) => Some((strong, false)),
        (None, weak) => weak.map(|dtype| (dtype, true)),
    }
}

pub(super) fn common_dtype(arrays: &[Array]) -> DType {
    result_type(arrays.iter().map(|x| (x.dtype(), x.weak))).map_or(DType::F64, |joined| joined.0)
}

/// The least float dtype that holds `dtype`: where NumPy computes `exp` and its like.
pub(super) fn float_dtype(dtype: DType) -> DType {
    if dtype.is_float() { dtype } else { promote_types(dtype, DType::F16) }
}

/// `dtype` if it is a float, else `f64`: where NumPy computes quotients and means.
pub(super) fn quotient_dtype(dtype: DType) -> DType {
    if dtype.is_float() { dtype } else { DType::F64 }
}

/// Converts `arrays` to their common dtype.
pub(super) fn promote<const N: usize>(mut arrays: [Array; N]) -> Result<[Array; N]> {
    promote_all(&mut arrays)?;
    Ok(arrays)
}

pub(super) fn promote_all(arrays: &mut [Array]) -> Result<()> {
    convert_all(arrays, common_dtype(arrays))
}

/// Converts `arrays` to `dtype`. They stay weak only if all are, and the dtype is a weak one's.
pub(super) fn convert_all(arrays: &mut [Array], dtype: DType) -> Result<()> {
    let weak =
        arrays.iter().all(|x| x.weak) && matches!(dtype, DType::Bool | DType::I64 | DType::F64);
    arrays.iter_mut().try_for_each(|x| x.convert(dtype).map(|new| *x = new.weak_if(weak)))
}

/// Computes `formula` on `arrays` as floats, in `f32` at least, and rounds its result once.
pub fn in_floats<'s, const N: usize>(
    mut arrays: [Array<'s>; N],
    formula: impl FnOnce([Array<'s>; N]) -> Result<Array<'s>>,
) -> Result<Array<'s>> {
    let dtype = float_dtype(common_dtype(&arrays));
    convert_all(&mut arrays, dtype)?;
    convert_all(&mut arrays, dtype.accumulator())?;
    let result = formula(arrays)?;
    Ok(result.cast(dtype)?.weak_if(result.weak))
}

/// A constant of at most this many elements is cast while tracing.
const FOLDED_ELEMENTS: usize = 256;

/// The bits of an `f64` that `f32` has no room for.
const BELOW_F32: i64 = (1 << 29) - 1;

/// The primitive narrows `f64` through `f32`, as `ml_dtypes` does, but NumPy rounds to `f16` only
/// once. Rounding to odd first makes the two agree.
fn cast_scalar(x: Scalar, dtype: DType) -> Scalar {
    if (x.dtype(), dtype) != (DType::F64, DType::F16) {
        return x.cast(dtype);
    }
    let (bits, below) = (x.bits(), BELOW_F32 as u64);
    Scalar::from_bits(DType::F64, (bits | ((bits & below) + below)) & !below).cast(dtype)
}

impl Array<'_> {
    pub fn cast(self, dtype: DType) -> Result<Self> {
        let folds = |x: &Literal| x.elements().len() <= FOLDED_ELEMENTS && x.weight().is_none();
        match (self.dtype(), self.literal().filter(folds)) {
            (from, _) if from == dtype => Ok(self.strong()),
            (_, Some(literal)) => {
                let elements = literal.elements().map(|element| cast_scalar(element, dtype));
                self.scope.constant(Literal::from_scalars(dtype, literal.shape(), elements)?)
            }
            (DType::F64, _) if dtype == DType::F16 => {
                let fixed = self.stop_gradient()?;
                let bits = fixed.bitcast(DType::I64)?;
                let odd = ((bits | ((bits & BELOW_F32)? + BELOW_F32))? & !BELOW_F32)?;
                let x = fixed
                    .abs()?
                    .lt(f64::INFINITY)?
                    .select(self - (fixed - odd.bitcast(DType::F64)), self)?;
                self.scope.make(|b| b.cast(x.value, dtype))
            }
            _ => self.scope.make(|b| b.cast(self.value, dtype)),
        }
    }

    /// Whether each element is nonzero.
    pub fn truth(self) -> Result<Self> {
        if self.dtype() == DType::Bool { Ok(self) } else { self.ne(0) }
    }

    /// Casts to `dtype`, where a weak integer must fit: a constant is checked now, another value
    /// when the program runs.
    pub fn convert(self, dtype: DType) -> Result<Self> {
        let narrows = self.weak && self.dtype().is_integer() && dtype.is_integer();
        let range = dtype.integer_range().filter(|_| narrows && dtype != self.dtype());
        let Some((least, greatest)) = range else { return self.cast(dtype) };
        let help = "cast the array to a wider dtype, or the number to the array's";
        match self.uniform().and_then(|value| value.to_int()) {
            Some(value) if (least..=greatest).contains(&value) => {}
            Some(value) => {
                let problem = error!(DType, "the integer {value} does not fit in {dtype}");
                return Err(problem.with_help(help));
            }
            None => {
                let greatest = i64::try_from(greatest).unwrap_or(i64::MAX);
                let message = format!("the integer {{}} does not fit in {dtype}; {help}");
                self.check_range(least as i64, greatest, Code::DType, message, &[])?;
            }
        }
        self.cast(dtype)
    }

    /// Stops the program unless every element lies from `least` to `greatest`. The first `{}` of
    /// `message` is an element that does not, and the others are the `witnesses`.
    pub fn check_range(
        self,
        least: impl Into<Dim>,
        greatest: impl Into<Dim>,
        code: Code,
        message: String,
        witnesses: &[Self],
    ) -> Result<()> {
        let axes: Vec<_> = (0..self.rank()).collect();
        let (lowest, highest) = (self.fold(Monoid::Min, &axes)?, self.fold(Monoid::Max, &axes)?);
        let below = highest.le(greatest.into())?;
        let ok = (below & lowest.ge(least.into()))?;
        let culprit = if axes.is_empty() { self } else { below.select(lowest, highest)? };
        let args: Vec<_> = [ok, culprit].iter().chain(witnesses).map(|x| x.value).collect();
        self.scope.build(|b| b.apply_all(Op::Check { code, message }, &args)).map(drop)
    }
}
