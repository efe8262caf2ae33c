//! Random numbers from a counter-based generator, Threefry-2x32 with 20 rounds.
//!
//! A key is a `u32[2]`, and each element is a hash of the key and of its own row-major position.
//! So a sample is an elementwise formula, and the same at any thread count.

use std::f64::consts::SQRT_2;
use std::ops::Neg;

use super::Arg;
use super::arg::Parameter;
use super::array::{Array, Scope};
use super::catalogue::functions;
use super::elementwise::bits_dtype;
use super::order::{running, searchsorted};
use super::promote::quotient_dtype;
use super::reduce::position_of;
use super::shape::stack;
use crate::op::{Binary, Monoid, Unary};
use crate::{Condition, DType, Dim, Kind, Result, Scalar, Shape, Type, ensure, error};

functions! {
    random_key(seed);
    random_split(key: Key, shape: Option<Shape>) => stack(key.words(&shape.unwrap_or(vec![2.into()]))?.into(), Some(-1));
    random_fold_in(key: Key, data: Array) => {
        ensure!(data.rank() == 0 && data.dtype().is_integer(), DType, "the data must be one integer");
        stack(key.hash(halves(data.cast(DType::U64)?)?)?.into(), None)
    };
    random_bits(key: Key, shape: Shape, dtype: DType) => {
        ensure!(dtype.kind() == Kind::Unsigned, DType, "the dtype must be unsigned");
        key.bits(&shape, dtype.bits() == 64)?.cast(dtype)
    };
    random_uniform(key, shape, dtype, low, high);
    random_normal(key, shape, dtype);
    random_exponential(key: Key, shape: Shape, dtype)
        => key.transformed(&shape, dtype, |u| 0.0 - (-u)?.log1p()?);
    random_gumbel(key: Key, shape: Shape, dtype) => key.transformed(&shape, dtype, gumbel);
    random_randint(key, shape, low, high, dtype);
    random_bernoulli(key: Key, p: Array, shape: Option<Shape>) => {
        let (shape, p) = (shape.unwrap_or(p.shape()), p.cast(quotient_dtype(p.dtype()).accumulator())?);
        key.unit(&shape, p.dtype())?.lt(p.broadcast_to(&shape))
    };
    random_categorical(key, logits, axis, shape);
    random_permutation(key, x, axis, independent);
    random_choice(key, x, shape, replace, p, axis);
}

struct Key<'s>([Array<'s>; 2]);

impl<'s> Parameter<'s> for Key<'s> {
    fn read(scope: &'s Scope<'s>, arg: &Arg) -> Result<Self> {
        let key = scope.array(arg)?;
        if key.ty() != Type::concrete(DType::U32, &[2]) {
            let help = "make one with `random.key(seed)`, and use `vmap` for several";
            return Err(error!(DType, "a key is a u32[2], not {}", key.ty()).with_help(help));
        }
        let word = |position: usize| key.slice(0, position, 1)?.reshape(&[]);
        Ok(Self([word(0)?, word(1)?]))
    }
}

/// The high and the low half of a `u64`.
fn halves(x: Array) -> Result<[Array; 2]> {
    Ok([x.binary(Binary::Shr, 32)?.cast(DType::U32)?, x.cast(DType::U32)?])
}

impl<'s> Key<'s> {
    fn hash(&self, counter: [Array<'s>; 2]) -> Result<[Array<'s>; 2]> {
        const ROTATIONS: [[i64; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
        let [first, second] = self.0;
        let schedule = [first, second, ((first ^ second)? ^ 0x1BD1_1BDA)?];
        let (mut x, mut y) = ((counter[0] + first)?, (counter[1] + second)?);
        for block in 1..=5 {
            for count in ROTATIONS[(block - 1) % 2] {
                x = (x + y)?;
                y = ((y.binary(Binary::Shl, count)? | y.binary(Binary::Shr, 32 - count)) ^ x)?;
            }
            x = (x + schedule[block % 3])?;
            y = (y + (schedule[(block + 1) % 3] + block as i64))?;
        }
        Ok([x, y])
    }

    /// Two random `u32` for each element of `shape`.
    fn words(&self, shape: &[Dim]) -> Result<[Array<'s>; 2]> {
        let (scope, volume) = (self.0[0].scope, Dim::product(shape));
        let positions = scope.iota(std::slice::from_ref(&volume), 0)?.reshape(shape)?;
        if volume.as_constant().is_some_and(|volume| volume >> 32 == 0) {
            return self.hash([scope.full(DType::U32, &[], 0.0)?, positions.cast(DType::U32)?]);
        }
        self.hash(halves(positions.cast(DType::U64)?)?)
    }

    /// A random `u64` for each element if `wide`, else a `u32`.
    fn bits(&self, shape: &[Dim], wide: bool) -> Result<Array<'s>> {
        let [high, low] = self.words(shape)?;
        if wide { high.cast(DType::U64)?.binary(Binary::Shl, 32)? | low } else { high ^ low }
    }

    /// Evenly spaced floats from 0 up to but not including 1, as many as `dtype` has from 1 to 2.
    fn unit(&self, shape: &[Dim], dtype: DType) -> Result<Array<'s>> {
        ensure!(dtype.is_float(), DType, "the dtype must be a float, not {dtype}");
        let digits = |dtype| i64::from(Scalar::from_f64(dtype, 1.0).bits().trailing_zeros());
        let wide = dtype.accumulator();
        let bits = self.bits(shape, wide == DType::F64)?;
        let mut fraction = bits.binary(Binary::Shr, i64::from(wide.bits()) - digits(dtype))?;
        if wide != dtype {
            fraction = fraction.binary(Binary::Shl, digits(wide) - digits(dtype))?;
        }
        let one = Scalar::from_f64(wide, 1.0).bits() as i64;
        ((fraction.cast(bits_dtype(wide))? | one)?.bitcast(wide)? - 1.0)?.cast(dtype)
    }

    /// `quantile` of uniform samples, computed in `f32` at least.
    fn transformed(
        &self,
        shape: &[Dim],
        dtype: Option<DType>,
        quantile: impl FnOnce(Array<'s>) -> Result<Array<'s>>,
    ) -> Result<Array<'s>> {
        let dtype = dtype.unwrap_or(DType::F64);
        quantile(self.unit(shape, dtype.accumulator())?)?.cast(dtype)
    }
}

fn random_key(seed: Array) -> Result<Array> {
    ensure!(seed.rank() == 0 && seed.dtype().is_integer(), DType, "the seed must be one integer");
    stack(halves(seed.cast(DType::U64)?)?.into(), None)
}

fn random_uniform<'s>(
    key: Key<'s>,
    shape: Shape,
    dtype: Option<DType>,
    low: Option<Array<'s>>,
    high: Option<Array<'s>>,
) -> Result<Array<'s>> {
    let unit = key.unit(&shape, dtype.unwrap_or(DType::F64))?;
    let bound = |bound: Option<Array<'s>>, default: f64| {
        bound.map_or(unit.lift(default), Ok)?.cast(unit.dtype())
    };
    let (low, high) = (bound(low, 0.0)?, bound(high, 1.0)?);
    let is = |bound: Array, value: f64| {
        bound.rank() == 0 && bound.uniform().map(Scalar::to_f64) == Some(value)
    };
    if is(low, 0.0) && is(high, 1.0) {
        return Ok(unit);
    }
    // Rounding can carry a sample up to `high`, which is excluded.
    let sample = ((unit * (high - low)?.broadcast_to(&shape))? + low)?;
    sample.ge(high)?.select(low, sample)
}

fn random_normal(key: Key, shape: Shape, dtype: Option<DType>) -> Result<Array> {
    key.transformed(&shape, dtype, |u| {
        let ulp = if u.dtype() == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() };
        ((u * 2.0)? + (ulp / 2.0 - 1.0))?.unary(Unary::Erfinv)? * SQRT_2
    })
}

fn gumbel(u: Array) -> Result<Array> {
    u.max(f64::from(f32::MIN_POSITIVE))?.log()?.neg()?.log()?.neg()
}

/// The high half of the 128-bit product of two `u64`.
fn high_product<'s>(a: Array<'s>, b: Array<'s>) -> Result<Array<'s>> {
    let high = |x: Array<'s>| x.binary(Binary::Shr, 32);
    let low = |x: Array<'s>| x & i64::from(u32::MAX);
    let first = ((high(a)? * low(b))? + high((low(a)? * low(b))?))?;
    let second = ((low(a)? * high(b))? + low(first))?;
    ((high(a)? * high(b))? + high(first))? + high(second)
}

/// Scales a 128-bit fraction by the span, so the bias is below 2^-64 and nothing is divided.
fn random_randint<'s>(
    key: Key<'s>,
    shape: Shape,
    low: Array<'s>,
    high: Array<'s>,
    dtype: Option<DType>,
) -> Result<Array<'s>> {
    let dtype = dtype.unwrap_or(DType::I64);
    let is_whole = dtype.is_integer() && low.dtype().is_integer() && high.dtype().is_integer();
    let Some((least, greatest)) = dtype.integer_range().filter(|_| is_whole) else {
        return Err(error!(DType, "the bounds and the dtype must be integers"));
    };
    // A bound beyond the dtype's range is moved to its end. The arithmetic wraps in `u64`.
    let clamped = |bound: Array<'s>, greatest: i128| {
        let end = |value| bound.scope.constant(Scalar::from_int(DType::U64, value));
        let (below, above) = (
            bound.lt(bound.scope.array(&Arg::Int(least)))?,
            bound.gt(bound.scope.array(&Arg::Int(greatest)))?,
        );
        below.select(end(least), above.select(end(greatest), bound.cast(DType::U64)))
    };
    let start = clamped(low, greatest)?;
    let stop = clamped(high, (greatest + 1).min(u64::MAX.into()))?;
    let span = high.gt(low)?.select(stop - start, 0)?.broadcast_to(&shape)?;
    let bits = key.bits(&[&[Dim::from(2)], &shape[..]].concat(), true)?;
    let (coarse, fine) =
        (bits.slice(0, 0, 1)?.remove_axis(0)?, bits.slice(0, 1, 1)?.remove_axis(0)?);
    let rest = (coarse * span)?;
    let carry = (rest + high_product(fine, span))?.lt(rest)?;
    ((start + high_product(coarse, span))? + carry)?.cast(dtype)
}

fn random_categorical<'s>(
    key: Key<'s>,
    logits: Array<'s>,
    axis: Option<i64>,
    shape: Option<Shape>,
) -> Result<Array<'s>> {
    let logits = logits.cast(quotient_dtype(logits.dtype()).accumulator())?;
    let logits = logits.move_axis(logits.axis(axis.unwrap_or(-1))?, logits.rank() - 1)?;
    let mut shape = shape.unwrap_or_else(|| logits.shape()[..logits.rank() - 1].to_vec());
    shape.push(logits.size(logits.rank() - 1));
    let scores = gumbel(key.unit(&shape, logits.dtype())?)? + logits.broadcast_to(&shape);
    position_of(scores?, Monoid::Max, Some(-1), false)
}

/// An array, or for a number `n` the positions below it.
fn population<'s>(key: &Key<'s>, x: &Arg) -> Result<Array<'s>> {
    let scope = key.0[0].scope;
    match scope.array(x)? {
        array if array.rank() > 0 => Ok(array),
        _ => scope.iota(&[Dim::read(scope, x)?], 0),
    }
}

fn random_permutation(key: Key, x: Arg, axis: Option<i64>, independent: bool) -> Result<Array> {
    let x = population(&key, &x)?;
    let axis = x.axis(axis.unwrap_or(0))?;
    if independent {
        return x.pick_along(axis, key.bits(&x.shape(), true)?.argsort(axis, false)?);
    }
    x.take_unchecked(axis, key.bits(&[x.size(axis)], true)?.argsort(0, false)?)
}

fn random_choice<'s>(
    key: Key<'s>,
    x: Arg,
    shape: Shape,
    replace: bool,
    p: Option<Array<'s>>,
    axis: Option<i64>,
) -> Result<Array<'s>> {
    let x = population(&key, &x)?;
    let axis = x.axis(axis.unwrap_or(0))?;
    let (size, count) = ([x.size(axis)], Dim::product(&shape));
    let needed = if replace { count.lesser(&Dim::ONE) } else { count.clone() };
    let problem = || format!("{count} cannot be drawn from {}", size[0]);
    x.scope.oblige(Condition::at_most(needed, &size[0]), problem)?;
    let p = p.map(|p| p.cast(DType::F64)?.broadcast_to(&size)).transpose()?;
    let positions = match (replace, p) {
        (true, None) => random_randint(key, shape, x.lift(0)?, x.lift(size[0].clone())?, None)?,
        (true, Some(p)) => {
            let totals = running(p, Monoid::Sum, None, None, false)?;
            let total = totals.slice(0, &size[0] - 1, 1)?.reshape(&[])?;
            searchsorted(totals, ((1.0 - key.unit(&shape, DType::F64)?) * total)?, false)?
        }
        (false, p) => {
            let noise = gumbel(key.unit(&size, DType::F64)?)?;
            let scores = p.map_or(Ok(noise), |p| noise + p.log())?;
            scores.argsort(0, true)?.slice(0, 0, count)?.reshape(&shape)?
        }
    };
    x.take_unchecked(axis, positions)
}
