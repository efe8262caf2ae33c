//! Elements as words. What [`write_scalar`] writes, [`read_scalar`] reads to the same bits.

use tensure_ir::composite::Arg;
use tensure_ir::{DType, Result, Scalar, ensure, error};

/// A bare number, which has a kind but no dtype yet.
pub(crate) fn read_number(word: &str) -> Option<Arg> {
    let flag = word.parse().map(Arg::Bool);
    flag.ok().or(word.parse().map(Arg::Int).ok()).or_else(|| word.parse().map(Arg::Float).ok())
}

/// Reads `word` as an element of `dtype`. A float is rounded, as a cast would; an integer or a
/// `bool` must be exact.
pub fn read_scalar(word: &str, dtype: DType) -> Result<Scalar> {
    let not_a_number = || error!(Syntax, "`{word}` is not a number");
    if let Some(digits) = word.strip_prefix("#x") {
        let bits = u64::from_str_radix(digits, 16).map_err(|_| not_a_number())?;
        let scalar = Scalar::from_bits(dtype, bits);
        ensure!(scalar.bits() == bits, DType, "{word} has more bits than {dtype}");
        return Ok(scalar);
    }
    let whole = match read_number(word).ok_or_else(not_a_number)? {
        Arg::Bool(flag) => Some(flag.into()),
        // Straight from the digits, since going through `f64` would round twice.
        _ if dtype.is_float() => {
            let narrow = || word.parse::<f32>().map(f64::from);
            let value = if dtype == DType::F64 { word.parse() } else { narrow() };
            return Ok(Scalar::from_f64(dtype, value.map_err(|_| not_a_number())?));
        }
        Arg::Int(value) => Some(value),
        _ => whole_number(word),
    };
    let (least, greatest) = dtype.integer_range().unwrap_or((0, 1));
    match whole.filter(|value| (least..=greatest).contains(value)) {
        Some(value) => Ok(Scalar::from_int(dtype, value)),
        None => Err(error!(DType, "{word} is not a value of {dtype}")
            .with_help(format!("{dtype} holds the whole numbers from {least} to {greatest}"))),
    }
}

/// The exact value of a decimal such as `3.0` or `1.5e3`, if it is whole.
fn whole_number(word: &str) -> Option<i128> {
    let (mantissa, exponent) = word.split_once(['e', 'E']).unwrap_or((word, "0"));
    let (units, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [units, fraction].concat();
    let significant = digits.trim_end_matches('0');
    if matches!(significant, "" | "+" | "-") {
        return Some(0);
    }
    let zeros = (digits.len() - significant.len()) as i64 - fraction.len() as i64;
    let shift = exponent.parse::<i64>().ok()?.checked_add(zeros)?;
    significant.parse::<i128>().ok()?.checked_mul(10i128.checked_pow(shift.try_into().ok()?)?)
}

/// The shortest word that reads back as `scalar`. A NaN with an unusual payload is written as
/// its bits.
pub fn write_scalar(scalar: Scalar) -> String {
    let (dtype, value) = (scalar.dtype(), scalar.to_f64());
    let reads_back = |word: &String| read_scalar(word, dtype) == Ok(scalar);
    match scalar.to_int() {
        Some(flag) if dtype == DType::Bool => (flag != 0).to_string(),
        Some(whole) => whole.to_string(),
        None if value.is_nan() => ["nan", "-nan"]
            .map(String::from)
            .into_iter()
            .find(reads_back)
            .unwrap_or_else(|| format!("#x{:x}", scalar.bits())),
        None if dtype == DType::F64 => format!("{value:?}"),
        // A narrower float is written as the `f32` that it equals, so no digit misleads.
        None => format!("{:?}", value as f32),
    }
}
