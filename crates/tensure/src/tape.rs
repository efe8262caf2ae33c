//! The eager tape.

use tensure_driver as driver;

use crate::error::here;
use crate::{Result, Tensor, stop_gradient};

/// Records ops on its variables as they are computed, so any Rust control flow works. Each tape has
/// one backward pass, and tapes share nothing.
///
/// ```
/// let tape = tensure::Tape::new();
/// let x = tape.var(2.0);
/// let mut y = x.clone();
/// while y.item::<f64>()? < 20.0 {
///     y *= &x;
/// }
/// tape.backward(&y)?;
/// assert_eq!(tape.grad(&x)?.item::<f64>()?, 80.0);
/// # Ok::<(), tensure::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Tape(driver::Tape);

impl Tape {
    /// An empty tape.
    pub fn new() -> Self {
        Self::default()
    }

    /// A variable that holds the floats of `x`. [`Tensor::value`] takes a tensor off its tape
    /// again.
    #[track_caller]
    pub fn var(&self, x: impl Into<Tensor>) -> Tensor {
        let x = x.into();
        Tensor::attempt(|| self.0.var(x.array()?))
    }

    /// The same value, through which no gradient flows.
    #[track_caller]
    pub fn stop_grad(&self, x: &Tensor) -> Tensor {
        stop_gradient(x)
    }

    /// Differentiates the scalar `output`, and ends the recording.
    #[track_caller]
    pub fn backward(&self, output: &Tensor) -> Result<()> {
        here(|| self.0.backward(output.array()?))
    }

    /// The gradient in a variable, or in anything computed from one.
    #[track_caller]
    pub fn grad(&self, x: &Tensor) -> Result<Tensor> {
        here(|| self.0.grad(x.array()?).map(Tensor::wrap))
    }
}
