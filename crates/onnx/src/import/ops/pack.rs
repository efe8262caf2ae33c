//! Packs small codes into words, and unpacks them. Groups of codes are the digits of one number,
//! and the numbers' bits follow each other, least significant first.

use tensure_ir::composite::Array;
use tensure_ir::op::{Binary, Monoid};
use tensure_ir::{DType, Dim, Result, ensure, error};

use super::rules;
use crate::import::node::{Node, ceil_div};

rules! {
    Pack(n, x) => {
        let (axis, last, code) = (n.axis(x, -1)?, x.rank() - 1, Code::read(n)?);
        let word = word(n.dtype("output_type")?.unwrap_or(DType::U8))?;
        let numbers = join(x.move_axis(axis, last)?.cast(DType::I64)?, code.radix, code.digits)?;
        join(part(numbers, 2, code.bits)?, 2, word.bits().into())?.cast(word)?.move_axis(last, axis)
    };
    Unpack(n, x, count) => {
        let (axis, last, code, count) = (n.axis(x, -1)?, x.rank() - 1, Code::read(n)?, n.dim(count)?);
        let (used, width) = (ceil_div(&count, code.digits) * code.bits, i64::from(word(x.dtype())?.bits()));
        n.scope.same_size(&x.size(axis), &ceil_div(&used, width))?;
        let bits = part(x.move_axis(axis, last)?.cast(DType::I64)?, 2, width)?.slice(last, 0, used)?;
        let codes = part(join(bits, 2, code.bits)?, code.radix, code.digits)?;
        codes.slice(last, 0, count)?.cast(DType::U8)?.move_axis(last, axis)
    };
}

/// A group is `digits` codes below `radix`, and takes `bits`.
struct Code {
    radix: i64,
    digits: i64,
    bits: i64,
}

impl Code {
    fn read(n: Node) -> Result<Self> {
        let group: (Option<i64>, Option<i64>) = (n.attribute("radix")?, n.attribute("group_size")?);
        let code = match (n.attribute::<i64>("bits")?, group) {
            (Some(bits @ 1..=8), (None, None)) => Some((1 << bits, 1)),
            (None, (Some(radix @ 2..=256), Some(digits @ 1..=63))) => Some((radix, digits)),
            _ => None,
        };
        let sized = |(radix, digits): (i64, i64)| {
            let bits = (radix.checked_pow(digits as u32)? - 1).ilog2() + 1;
            Some(Self { radix, digits, bits: bits.into() })
        };
        code.and_then(sized).ok_or_else(|| {
            error!(
                BadFile,
                "it needs `bits` from 1 to 8, or a `radix` and `group_size` within 63 bits"
            )
        })
    }
}

fn word(dtype: DType) -> Result<DType> {
    ensure!(matches!(dtype, DType::U8 | DType::U32), DType, "a word is u8 or u32, not {dtype}");
    Ok(dtype)
}

fn powers(like: Array, radix: i64, count: i64) -> Result<Array> {
    like.lift(radix)?.binary(Binary::Pow, like.scope.iota(&[count.into()], 0))
}

/// Each run of `count` digits along the last axis as one number. The last run is filled with zeros.
fn join(digits: Array, radix: i64, count: i64) -> Result<Array> {
    let (last, size) = (digits.rank() - 1, digits.size(digits.rank() - 1));
    let runs = ceil_div(&size, count);
    let padded = digits.pad_zeros(last, &Dim::ZERO, &(&runs * count - size))?;
    let grouped = padded.reshape(&[digits.shape_with(last, runs), vec![count.into()]].concat())?;
    (grouped * powers(digits, radix, count))?.fold(Monoid::Sum, &[last + 1])
}

/// The `count` digits of each number, in its place along the last axis.
fn part(numbers: Array, radix: i64, count: i64) -> Result<Array> {
    let last = numbers.rank() - 1;
    let digits = (numbers.insert_axis(last + 1)? / powers(numbers, radix, count))?.rem(radix)?;
    digits.reshape(&numbers.shape_with(last, numbers.size(last) * count))
}
