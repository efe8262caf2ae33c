//! Brings input elements to a parameter's dtype, without losing anything in silence.
//!
//! Fractions are rounded, as they must be. A value that the dtype cannot hold at all is an error,
//! and one that loses its last integer digits or vanishes is a warning.

use tensure_ir::{DType, Result, Scalar, error};
use tensure_runtime::Tensor;
use tensure_syntax::{read_scalar, write_scalar};

pub(crate) struct Conversion {
    pub dtype: DType,
    /// The first value that changed by more than the rounding of a fraction.
    pub warning: Option<String>,
}

/// NaN always stays NaN, but not every dtype has an infinity.
fn is_changed(value: f64, converted: Scalar) -> bool {
    !value.is_nan() && value != converted.to_f64()
}

impl Conversion {
    pub fn to(dtype: DType) -> Self {
        Self { dtype, warning: None }
    }

    pub fn word(&mut self, word: &str) -> Result<Scalar> {
        let converted = read_scalar(word, self.dtype)?;
        let Ok(value) = word.parse::<f64>() else { return Ok(converted) };
        let digits = word.split(['e', 'E']).next().unwrap_or(word);
        let has_digits = digits.contains(|c: char| c.is_ascii_digit());
        if self.dtype.is_float() && (has_digits || is_changed(value, converted)) {
            let is_zero = !digits.contains(|c| matches!(c, '1'..='9'));
            self.judge(converted, word.parse().ok(), is_zero, || word.into())?;
        }
        Ok(converted)
    }

    fn scalar(&mut self, original: Scalar) -> Result<Scalar> {
        let (converted, value) = (original.cast(self.dtype), original.to_f64());
        if self.dtype.is_float() {
            if is_changed(value, converted) || original.to_int().is_some() {
                self.judge(converted, original.to_int(), value == 0.0, || write_scalar(original))?;
            }
            return Ok(converted);
        }
        let whole = original.to_int().or((value.fract() == 0.0).then_some(value as i128));
        if whole == converted.to_int() {
            return Ok(converted);
        }
        Err(error!(DType, "{} is not a value of {}", write_scalar(original), self.dtype))
    }

    /// Judges the rounding of a number to a float, given its value if it is an integer.
    fn judge(
        &mut self,
        converted: Scalar,
        whole: Option<i128>,
        is_zero: bool,
        show: impl Fn() -> String,
    ) -> Result<()> {
        let (dtype, value) = (self.dtype, converted.to_f64());
        if !value.is_finite() {
            let greatest = write_scalar(Scalar::greatest_finite(dtype));
            return Err(error!(
                DType,
                "{} is beyond the range of {dtype}, which ends at {greatest}",
                show()
            ));
        }
        let is_lost = whole.is_some_and(|whole| whole != value as i128) || value == 0.0 && !is_zero;
        if is_lost && self.warning.is_none() {
            self.warning = Some(format!(
                "{dtype} cannot hold {}, which becomes {}",
                show(),
                write_scalar(converted)
            ));
        }
        Ok(())
    }

    pub fn tensor(&mut self, tensor: Tensor) -> Result<Tensor> {
        if tensor.dtype() == self.dtype {
            return Ok(tensor);
        }
        let mut converted = Tensor::zeros(self.dtype, tensor.shape())?;
        let places = converted.make_mut::<u8>()?.chunks_exact_mut(self.dtype.bytes());
        for (place, element) in places.zip(tensor.elements()) {
            place.copy_from_slice(&self.scalar(element)?.bits().to_le_bytes()[..place.len()]);
        }
        Ok(converted)
    }
}
