//! Integer ops as the IR defines them. Where ONNX leaves a case open, such as a division by zero
//! or a long shift, the operands are kept from it.

use tensure_ir::op::Binary;
use tensure_ir::{DType, Kind};

use super::graph::Attribute;
use super::wire::Wire;

/// `op` on carriers of `dtype`, before the result is narrowed.
pub(super) fn binary<'g>(op: Binary, dtype: DType, a: Wire<'g>, b: Wire<'g>) -> Wire<'g> {
    use Binary::*;
    let known = b.uniform().and_then(|b| b.to_int());
    match op {
        Add => a + b,
        Sub => a - b,
        Mul => a * b,
        Div => quotient(a, b, known),
        Rem if known.is_some_and(|b| b != 0) => a - quotient(a, b, known) * b,
        Rem => b.eq(0).select(0, a - quotient(a, b, known) * b),
        Pow => power(dtype, a, b, known),
        Max => a.max(b),
        Min => a.min(b),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl => shift("LEFT", dtype, a, b, known),
        Shr if dtype.kind() == Kind::Unsigned => shift("RIGHT", dtype, a, b, known),
        Shr => {
            let sign = -a.lt(0).cast(a.dtype());
            shift("RIGHT", dtype, a ^ sign, b, known) ^ sign
        }
        Atan2 | Hypot | Copysign | Polygamma => unreachable!("{op} of {dtype}"),
    }
}

/// Processors trap on the least integer over -1, as they do on a zero divisor.
fn quotient<'g>(a: Wire<'g>, b: Wire<'g>, known: Option<i128>) -> Wire<'g> {
    if known.is_some_and(|b| b != 0 && b != -1) {
        return a / b;
    }
    let traps = if a.dtype().kind() == Kind::Signed { b.eq(0) | b.eq(-1) } else { b.eq(0) };
    traps.select(a * b, a / traps.select(1, b))
}

/// By squaring, since ONNX Runtime's `Pow` goes through floats.
fn power<'g>(dtype: DType, base: Wire<'g>, exponent: Wire<'g>, known: Option<i128>) -> Wire<'g> {
    let (graph, one) = (base.graph, base.graph.number(base.dtype(), 1.0));
    if let Some(exponent) = known.filter(|&exponent| exponent >= 0) {
        let squares = std::iter::successors(Some(base), |&x| Some(x * x)).take(64).enumerate();
        let factors = squares.filter(|(bit, _)| exponent >> bit & 1 == 1).map(|(_, square)| square);
        return factors.reduce(|a, b| a * b).unwrap_or(one);
    }
    let shape = (base * exponent).shape();
    let start = [one, base, exponent.abs().cast(DType::U64)].map(|x| x.expand(&shape));
    let [power, ..] =
        graph.iterate(&(dtype.bits() as usize).into(), start, |_, [power, square, bits]| {
            [(bits & 1).eq(1).select(power * square, power), square * square, bits / 2]
        });
    match dtype.kind() {
        Kind::Signed => (exponent.lt(0) & !base.abs().eq(1)).select(0, power),
        _ => power,
    }
}

/// A logical shift.
fn shift<'g>(
    direction: &'static str,
    dtype: DType,
    x: Wire<'g>,
    count: Wire<'g>,
    known: Option<i128>,
) -> Wire<'g> {
    let (bits, wide) =
        (i128::from(dtype.bits()), if dtype.bits() > 32 { DType::U64 } else { DType::U32 });
    // A negative count becomes a long one.
    let count = count.cast(wide);
    x.via(wide, |x| {
        let by =
            |count| x.binary_with("BitShift", count, [("direction", Attribute::Text(direction))]);
        if known.is_some_and(|count| (0..bits).contains(&count)) {
            by(count)
        } else {
            by(count & (bits - 1)) * count.lt(bits).cast(wide)
        }
    })
}
