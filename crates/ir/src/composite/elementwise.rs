//! NumPy's ufuncs: operands are promoted and broadcast, and a result is weak if they all are.

use std::f64::consts::{LN_2, PI};

use super::array::Array;
use super::catalogue::functions;
use super::promote::{common_dtype, convert_all, float_dtype, in_floats, promote, quotient_dtype};
use super::shape::broadcast_shapes;
use crate::op::{Binary, Compare, Elementwise, Unary};
use crate::{Code, DType, Kind, Op, Result, Scalar, ensure, error};

functions! {
    add(x, y);
    subtract(x: Array, y: Array) => numbers([x, y]).and_then(|[x, y]| x - y);
    multiply(x, y);
    divide(x, y);
    floor_divide(x, y);
    remainder(x, y);
    divmod(x, y) => floor_divide(x, y).and_then(|quotient| Ok(vec![quotient, remainder(x, y)?]));
    fmod(x: Array, y: Array) => counting([x, y]).and_then(|[x, y]| x.rem(y));
    power(x, y);
    float_power(x: Array, y: Array) => power(x.cast(DType::F64)?, y.cast(DType::F64)?);
    maximum(x: Array, y: Array) => x.max(y);
    minimum(x: Array, y: Array) => x.min(y);
    fmax(x: Array, y: Array) => x.is_nan()?.select(y, y.is_nan()?.select(x, x.max(y)));
    fmin(x: Array, y: Array) => x.is_nan()?.select(y, y.is_nan()?.select(x, x.min(y)));
    clip(x, min, max);
    atan2(y: Array, x: Array) => y.binary(Binary::Atan2, x);
    hypot(x: Array, y: Array) => x.binary(Binary::Hypot, y);
    copysign(x: Array, y: Array) => x.copysign(y);
    logaddexp(x, y);
    logaddexp2(x, y) => in_floats([x, y], |[x, y]| log_of_sum(x, y, Unary::Exp2, 1.0 / LN_2));
    nextafter(x, y);
    heaviside(x, at_zero);
    ldexp(x, exponent);
    modf(x);
    frexp(x);
    gcd(x, y);
    lcm(x: Array, y: Array) => ((x / gcd(x, y))? * y)?.abs();

    equal(x: Array, y: Array) => x.eq(y);
    not_equal(x: Array, y: Array) => x.ne(y);
    less(x: Array, y: Array) => x.lt(y);
    less_equal(x: Array, y: Array) => x.le(y);
    greater(x: Array, y: Array) => x.gt(y);
    greater_equal(x: Array, y: Array) => x.ge(y);
    isclose(x, y, rtol, atol, equal_nan);
    isnan(x: Array) => x.is_nan();
    isinf(x);
    isfinite(x);
    isposinf(x: Array) => isinf(x)? & x.gt(0);
    isneginf(x: Array) => isinf(x)? & x.lt(0);
    signbit(x);
    where(condition: Array, x: Array, y: Array) => condition.truth()?.select(x, y);

    logical_and(x: Array, y: Array) => x.truth()? & y.truth();
    logical_or(x: Array, y: Array) => x.truth()? | y.truth();
    logical_xor(x: Array, y: Array) => x.truth()? ^ y.truth();
    logical_not(x: Array) => !x.truth()?;
    bitwise_and(x: Array, y: Array) => x & y;
    bitwise_or(x: Array, y: Array) => x | y;
    bitwise_xor(x: Array, y: Array) => x ^ y;
    invert(x: Array) => !x;
    left_shift(x, count) => counting([x, count]).and_then(|[x, n]| x.binary(Binary::Shl, n));
    right_shift(x, count) => counting([x, count]).and_then(|[x, n]| x.binary(Binary::Shr, n));

    negative(x) => -numbers([x])?[0];
    positive(x) => numbers([x]).map(|[x]| x);
    abs(x: Array) => if x.dtype() == DType::Bool { Ok(x) } else { x.abs() };
    fabs(x) => in_floats([x], |[x]| x.abs());
    sign(x) => numbers([x])?[0].unary(Unary::Sign);
    square(x) => counting([x]).and_then(|[x]| x * x);
    reciprocal(x) => counting([x]).and_then(|[x]| x.lift(1) / x);
    floor(x) => to_whole(x, Unary::Floor);
    ceil(x) => to_whole(x, Unary::Ceil);
    trunc(x) => to_whole(x, Unary::Trunc);
    rint(x: Array) => x.unary(Unary::Round);
    round(x, decimals);
    deg2rad(x) => in_floats([x], |[x]| x * (PI / 180.0));
    rad2deg(x) => in_floats([x], |[x]| x * (180.0 / PI));
    sinc(x);
    nan_to_num(x, nan, posinf, neginf);

    sqrt(x: Array) => x.sqrt();
    rsqrt(x: Array) => x.unary(Unary::Rsqrt);
    cbrt(x: Array) => x.unary(Unary::Cbrt);
    exp(x: Array) => x.exp();
    exp2(x: Array) => x.unary(Unary::Exp2);
    expm1(x: Array) => x.unary(Unary::Expm1);
    log(x: Array) => x.log();
    log2(x: Array) => x.unary(Unary::Log2);
    log10(x: Array) => x.unary(Unary::Log10);
    log1p(x: Array) => x.log1p();
    sin(x: Array) => x.unary(Unary::Sin);
    cos(x: Array) => x.unary(Unary::Cos);
    tan(x: Array) => x.unary(Unary::Tan);
    asin(x: Array) => x.unary(Unary::Asin);
    acos(x: Array) => x.unary(Unary::Acos);
    atan(x: Array) => x.unary(Unary::Atan);
    sinh(x: Array) => x.unary(Unary::Sinh);
    cosh(x: Array) => x.unary(Unary::Cosh);
    tanh(x: Array) => x.unary(Unary::Tanh);
    asinh(x: Array) => x.unary(Unary::Asinh);
    acosh(x: Array) => x.unary(Unary::Acosh);
    atanh(x: Array) => x.unary(Unary::Atanh);

    astype(x: Array, dtype) => x.cast(dtype);
    bitcast(x: Array, dtype) => x.bitcast(dtype);
    stop_gradient(x: Array) => x.stop_gradient();
}

/// Applies `op` to promoted and broadcast operands. An op on floats alone promotes integers.
pub(super) fn primitive<'s>(op: Elementwise, operands: &[Array<'s>]) -> Result<Array<'s>> {
    ensure!(operands.len() == op.arity(), InvalidArgument, "it takes {} operands", op.arity());
    let mut operands = operands.to_vec();
    let weak = operands.iter().all(|x| x.weak);
    let values = &mut operands[usize::from(op == Elementwise::Select)..];
    let mut dtype = common_dtype(values);
    match (op, &*values) {
        (Elementwise::Cast(to), [x]) => return x.scope.make(|b| b.cast(x.value, to)),
        (Elementwise::Bitcast(to), [x]) => return x.bitcast(to),
        (Elementwise::Compare(op), &[x, y]) if mixes_integers(x, y) => {
            return Ok(compare_integers(op, x, y)?.weak_if(weak));
        }
        _ if op.result(DType::I64).is_none() => dtype = float_dtype(dtype),
        _ => {}
    }
    if op.result(dtype).is_none() {
        let help = match dtype {
            DType::Bool => "cast to an integer dtype, or use the logical functions",
            _ => "cast to an integer dtype with `astype`",
        };
        return Err(error!(DType, "{} is not defined on {dtype}", op.name()).with_help(help));
    }
    convert_all(values, dtype)?;
    let weak = weak && values[0].weak;
    let shape = broadcast_shapes(operands.iter().map(|x| x.shape()));
    operands.iter_mut().try_for_each(|x| x.broadcast_to(&shape).map(|new| *x = new))?;
    Ok(operands[0].apply(Op::Elementwise(op), &operands[1..])?.weak_if(weak))
}

/// Whether `x` and `y` are integers that their common dtype might not hold exactly.
fn mixes_integers(x: Array, y: Array) -> bool {
    let fits = |x: Array, (least, greatest): (i128, i128)| {
        let value = x.uniform().and_then(|value| value.to_int());
        !x.weak || value.is_some_and(|value| (least..=greatest).contains(&value))
    };
    let (a, b) = (x.dtype(), y.dtype());
    let range = || common_dtype(&[x, y]).integer_range();
    a != b
        && a.is_integer()
        && b.is_integer()
        && !range().is_some_and(|range| fits(x, range) && fits(y, range))
}

/// Compares integers of different dtypes by their exact values.
fn compare_integers<'s>(op: Compare, x: Array<'s>, y: Array<'s>) -> Result<Array<'s>> {
    let (signed, order) = match (x.dtype(), y.dtype()) {
        (DType::U64, _) => (y, (1, 0)),
        (_, DType::U64) => (x, (0, 1)),
        _ => return x.cast(DType::I64)?.compare(op, y.cast(DType::I64)),
    };
    let unsigned = x.cast(DType::U64)?.compare(op, y.cast(DType::U64));
    signed.lt(0)?.select(op.holds(order.0, order.1), unsigned)
}

impl Array<'_> {
    pub fn bitcast(self, dtype: DType) -> Result<Self> {
        self.apply(Op::Elementwise(Elementwise::Bitcast(dtype)), &[])
    }
}

/// Promotes `arrays`. Host booleans among themselves count as integers, as they do in Python.
fn numbers<const N: usize>(arrays: [Array; N]) -> Result<[Array; N]> {
    if let Some(huge) = arrays[0].scope.huge_integer()
        && let Some(x) = arrays.iter().find(|x| !x.weak && !x.dtype().is_float())
    {
        let problem = error!(DType, "the integer {huge} does not fit in {}", x.dtype());
        return Err(problem.with_help("write it as a float"));
    }
    let mut arrays = promote(arrays)?;
    if arrays[0].weak && arrays[0].dtype() == DType::Bool {
        convert_all(&mut arrays, DType::I64)?;
    }
    Ok(arrays)
}

/// Promotes `arrays` for an op that NumPy applies to booleans as `i8`.
fn counting<const N: usize>(arrays: [Array; N]) -> Result<[Array; N]> {
    let mut arrays = numbers(arrays)?;
    if arrays[0].dtype() == DType::Bool {
        convert_all(&mut arrays, DType::I8)?;
    }
    Ok(arrays)
}

pub(super) fn add<'s>(x: Array<'s>, y: Array<'s>) -> Result<Array<'s>> {
    let [x, y] = numbers([x, y])?;
    if x.dtype() == DType::Bool { x | y } else { x + y }
}

pub(super) fn multiply<'s>(x: Array<'s>, y: Array<'s>) -> Result<Array<'s>> {
    let [x, y] = numbers([x, y])?;
    if x.dtype() == DType::Bool { x & y } else { x * y }
}

pub(super) fn divide<'s>(x: Array<'s>, y: Array<'s>) -> Result<Array<'s>> {
    let mut pair = [x, y];
    convert_all(&mut pair, quotient_dtype(common_dtype(&[x, y])))?;
    pair[0] / pair[1]
}

/// Where truncated division, which left `rest`, rounded up instead of down.
fn rounded_up<'s>(rest: Array<'s>, divisor: Array<'s>) -> Result<Array<'s>> {
    rest.ne(0)? & rest.lt(0)?.ne(divisor.lt(0))
}

pub(super) fn floor_divide<'s>(x: Array<'s>, y: Array<'s>) -> Result<Array<'s>> {
    let [x, y] = counting([x, y])?;
    match x.dtype().kind() {
        Kind::Bool | Kind::Unsigned => x / y,
        Kind::Signed => (x / y)? - rounded_up(x.rem(y)?, y),
        // `floor(x / y)` is one too many where the quotient rounds up to a whole number.
        Kind::Float => in_floats([x, y], |[x, y]| {
            let rest = x.rem(y)?;
            let near = (((x - rest) / y)? - rounded_up(rest, y)?)?;
            let below = near.floor()?;
            let whole = (below + (near - below)?.gt(0.5))?;
            let ratio = (x / y)?;
            y.eq(0)?.select(ratio, near.eq(0)?.select(whole.copysign(ratio), whole))
        }),
    }
}

pub(super) fn remainder<'s>(x: Array<'s>, y: Array<'s>) -> Result<Array<'s>> {
    let floored = |x: Array<'s>, y: Array<'s>| {
        let rest = x.rem(y)?;
        rounded_up(rest, y)?.select(rest + y, rest)
    };
    let [x, y] = counting([x, y])?;
    match x.dtype().kind() {
        Kind::Bool | Kind::Unsigned => x.rem(y),
        Kind::Signed => floored(x, y),
        // A zero takes the divisor's sign. Unlike `copysign`, these sums keep the slope there.
        Kind::Float => in_floats([x, y], |[x, y]| {
            let rest = floored(x, y)?;
            y.lt(0)?.select(-(0.0 - rest)?, rest + 0.0)
        }),
    }
}

/// The greatest constant exponent that is multiplied out.
const MULTIPLIED_OUT: f64 = 16.0;

pub(super) fn power<'s>(x: Array<'s>, y: Array<'s>) -> Result<Array<'s>> {
    let is_host_integer = y.weak && y.dtype() == DType::I64;
    let [mut x, exponent] = counting([x, y])?;
    if is_host_integer && x.dtype().is_integer() && y.uniform().is_none() {
        let message = "an integer cannot be raised to the power {}; cast it to a float dtype";
        y.check_range(0, 1i64 << 62, Code::InvalidArgument, message.into(), &[])?;
    }
    let y = exponent;
    let Some(n) = y.uniform().filter(|_| y.rank() == 0).map(|n| n.to_f64()) else {
        return x.binary(Binary::Pow, y);
    };
    if n < 0.0 && x.dtype().is_integer() {
        if !x.weak {
            let problem =
                error!(InvalidArgument, "an integer cannot be raised to a negative power");
            return Err(problem.with_help("cast the base to a float dtype"));
        }
        x = x.cast(DType::F64)?.weak_if(true);
    }
    if n == 0.5 {
        x.sqrt()
    } else if n == -0.5 {
        x.eq(f64::NEG_INFINITY)?.select(0.0, x.unary(Unary::Rsqrt)?.abs())
    } else if n.fract() != 0.0 || n.abs() > MULTIPLIED_OUT {
        x.binary(Binary::Pow, y)
    } else {
        // Each product adds a rounding, which a wider dtype hides if there is one.
        let wide = match x.dtype() {
            dtype if !dtype.is_float() || (-1.0..=2.0).contains(&n) => dtype,
            dtype if n.abs() <= 4.0 => dtype.accumulator(),
            _ => DType::F64,
        };
        let product = repeated(x.cast(wide)?, n.abs() as u64, |x, y| x * y)?;
        let product = product.map_or_else(|| x.full_like(1.0), Ok)?;
        let result = if n < 0.0 { (1.0 / product)? } else { product };
        Ok(result.cast(x.dtype())?.weak_if(x.weak))
    }
}

/// The product of `count` copies of `x`, by repeated squaring; `None` if there are none.
pub(super) fn repeated<'s>(
    x: Array<'s>,
    count: u64,
    times: impl Fn(Array<'s>, Array<'s>) -> Result<Array<'s>>,
) -> Result<Option<Array<'s>>> {
    let Some(top) = count.checked_ilog2() else { return Ok(None) };
    let step = |product, bit: u32| {
        let squared = times(product, product)?;
        if count >> bit & 1 == 1 { times(squared, x) } else { Ok(squared) }
    };
    (0..top).rev().try_fold(x, step).map(Some)
}

fn clip<'s>(x: Array<'s>, min: Option<Array<'s>>, max: Option<Array<'s>>) -> Result<Array<'s>> {
    // A host integer beyond the dtype's range bounds nothing, and is no error.
    let (least, greatest) = x.dtype().integer_range().unwrap_or((i128::MIN, i128::MAX));
    let number = |bound: &Array| bound.uniform().filter(|_| bound.weak)?.to_int();
    let min = min.filter(|min| number(min).is_none_or(|min| min >= least));
    let max = max.filter(|max| number(max).is_none_or(|max| max <= greatest));
    let dtype = common_dtype(&[Some(x), min, max].into_iter().flatten().collect::<Vec<_>>());
    let x = if x.weak { x } else { x.cast(dtype)? };
    let x = min.map_or(Ok(x), |min| x.max(min))?;
    max.map_or(Ok(x), |max| x.min(max))
}

pub(super) fn logaddexp<'s>(x: Array<'s>, y: Array<'s>) -> Result<Array<'s>> {
    in_floats([x, y], |[x, y]| log_of_sum(x, y, Unary::Exp, 1.0))
}

/// Both orders of the operands give the same smooth function, so a tie is no kink.
fn log_of_sum<'s>(x: Array<'s>, y: Array<'s>, exp: Unary, scale: f64) -> Result<Array<'s>> {
    let ordered = x.gt(y)?;
    let (high, low) = (ordered.select(x, y)?, ordered.select(y, x)?);
    let gap = (isinf(x)? & x.eq(y))?.select(0.0, low - high)?;
    let excess = gap.unary(exp)?.log1p()?;
    high + if scale == 1.0 { excess } else { (excess * scale)? }
}

/// The signed integer dtype as wide as the float `dtype`.
pub(super) fn bits_dtype(dtype: DType) -> DType {
    let mut narrower = [DType::I8, DType::I16, DType::I32].into_iter();
    narrower.find(|bits| bits.bits() == dtype.bits()).unwrap_or(DType::I64)
}

fn signbit(x: Array) -> Result<Array> {
    if !x.dtype().is_float() {
        return x.lt(0);
    }
    x.stop_gradient()?.bitcast(bits_dtype(x.dtype()))?.lt(0)
}

fn nextafter<'s>(x: Array<'s>, y: Array<'s>) -> Result<Array<'s>> {
    let (dtype, mut pair) = (float_dtype(common_dtype(&[x, y])), [x, y]);
    convert_all(&mut pair, dtype)?;
    let [x, y] = pair;
    let bits = x.eq(0)?.select(x.copysign(y), x)?.bitcast(bits_dtype(dtype))?;
    let outward = (x.eq(0)? | x.lt(y)?.eq(x.gt(0)))?;
    let next = outward.select(bits + 1, bits - 1)?.bitcast(dtype)?;
    x.eq(y)?.select(y, (x.is_nan()? | y.is_nan())?.select(f64::NAN, next))
}

fn heaviside<'s>(x: Array<'s>, at_zero: Array<'s>) -> Result<Array<'s>> {
    // Through `sign`, so that a gradient is refused as for any other step.
    in_floats([x, at_zero], |[x, at_zero]| x.eq(0)?.select(at_zero, x.unary(Unary::Sign)?.max(0)))
}

/// Three factors reach every exponent that leaves some `f64` finite and nonzero.
fn ldexp<'s>(x: Array<'s>, exponent: Array<'s>) -> Result<Array<'s>> {
    ensure!(!exponent.dtype().is_float(), DType, "the exponent must be an integer");
    let exponent = exponent.cast(DType::I64)?.max(-3000)?.min(3000)?;
    let power = |n: Result<Array<'s>>| (n? + 1023)?.binary(Binary::Shl, 52)?.bitcast(DType::F64);
    let third = (exponent / 3)?;
    let scaled = (x.cast(DType::F64)? * power(Ok(third)))? * power(Ok(third));
    (scaled? * power(exponent - (third * 2)))?.cast(float_dtype(x.dtype()))
}

/// A fraction from 1/2 up to 1, and the power of 2 that scales it to `x`.
fn frexp(x: Array) -> Result<Vec<Array>> {
    let size = x.stop_gradient()?.cast(DType::F64)?.abs()?;
    let is_subnormal = size.lt(f64::MIN_POSITIVE)?;
    let normal = is_subnormal.select(size * 2f64.powi(64), size)?;
    let biased = normal.bitcast(DType::I64)?.binary(Binary::Shr, 52)?;
    let exponent = biased - is_subnormal.select(1022 + 64, 1022);
    let exponent = (size.gt(0)? & isfinite(size))?.select(exponent, 0)?;
    Ok(vec![ldexp(x, (-exponent)?)?, exponent.cast(DType::I32)?])
}

/// Euclid's algorithm, which takes fewer than 1.5 steps for each bit.
fn gcd<'s>(x: Array<'s>, y: Array<'s>) -> Result<Array<'s>> {
    let [x, y] = promote([x, y])?;
    ensure!(x.dtype().is_integer(), DType, "it is defined only on integers");
    let step = |(a, b): (Array<'s>, Array<'s>), _| Ok((b.eq(0)?.select(a, b)?, a.rem(b)?));
    let steps: Result<_> = (0..x.dtype().bits() * 3 / 2 + 2).try_fold((x, y), step);
    steps?.0.abs()
}

fn modf(x: Array) -> Result<Vec<Array>> {
    let whole = x.unary(Unary::Trunc)?;
    let fraction = isinf(x)?.select(0.0, x - whole.stop_gradient())?;
    let zero = fraction.stop_gradient()?.copysign(whole.stop_gradient())?;
    Ok(vec![fraction.eq(0)?.select(zero, fraction)?, whole])
}

pub(super) fn isinf(x: Array) -> Result<Array> {
    if x.dtype().is_float() { x.abs()?.eq(f64::INFINITY) } else { x.ne(x) }
}

pub(super) fn isfinite(x: Array) -> Result<Array> {
    match x.dtype() {
        DType::F8E4M3FN => x.eq(x),
        dtype if dtype.is_float() => x.abs()?.lt(f64::INFINITY),
        _ => x.eq(x),
    }
}

pub(super) fn isclose<'s>(
    x: Array<'s>,
    y: Array<'s>,
    rtol: Array<'s>,
    atol: Array<'s>,
    equal_nan: bool,
) -> Result<Array<'s>> {
    let mut pair = [x, y];
    convert_all(&mut pair, quotient_dtype(common_dtype(&[x, y])))?;
    let [x, y] = pair;
    let near = ((x - y)?.abs()?.le(atol + (rtol * y.abs()))? & isfinite(y))?;
    let close = (near | x.eq(y))?;
    if equal_nan { close | (x.is_nan()? & y.is_nan()) } else { Ok(close) }
}

fn to_whole(x: Array, op: Unary) -> Result<Array> {
    if x.dtype().is_float() { x.unary(op) } else { Ok(x) }
}

fn round(x: Array, decimals: Option<i64>) -> Result<Array> {
    let decimals = decimals.unwrap_or(0);
    if decimals == 0 || decimals > 0 && !x.dtype().is_float() {
        return to_whole(x, Unary::Round);
    }
    let scale = 10f64.powf(decimals.abs() as f64);
    let rounded = match decimals {
        1.. => (x * scale)?.unary(Unary::Round)? / scale,
        _ => (x / scale)?.unary(Unary::Round)? * scale,
    };
    Ok(rounded?.cast(x.dtype())?.weak_if(x.weak))
}

fn sinc(x: Array) -> Result<Array> {
    in_floats([x.cast(quotient_dtype(x.dtype()))?], |[x]| {
        // Near zero the quotient's derivatives cancel, and the series' do not.
        let angle = (x * PI)?;
        let square = (angle * angle)?;
        let series = (1..=6).rev().try_fold(x.lift(1.0)?, |tail, k| {
            1.0 - ((square * tail)? / f64::from(2 * k * (2 * k + 1)))?
        });
        square.lt(0.1)?.select(series, angle.unary(Unary::Sin) / angle)
    })
}

fn nan_to_num(
    x: Array,
    nan: Option<f64>,
    posinf: Option<f64>,
    neginf: Option<f64>,
) -> Result<Array> {
    if !x.dtype().is_float() {
        return Ok(x);
    }
    let most = Scalar::greatest_finite(x.dtype()).to_f64();
    let bounded = x.eq(f64::NEG_INFINITY)?.select(neginf.unwrap_or(-most), x);
    let bounded = x.eq(f64::INFINITY)?.select(posinf.unwrap_or(most), bounded);
    x.is_nan()?.select(nan.unwrap_or(0.0), bounded)
}
