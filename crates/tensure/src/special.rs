//! Special functions, as in `scipy.special`.

use crate::Tensor;
use crate::argument::tensor_functions;

tensor_functions! {
    /// The error function.
    erf(x);
    /// `1 - erf(x)`, accurate for large `x`.
    erfc(x);
    /// The inverse of [`erf`].
    erfinv(x);
    /// `Γ(x)`.
    gamma(x);
    /// `log |Γ(x)|`.
    gammaln(x);
    /// The derivative of [`gammaln`].
    digamma(x);
    /// Derivative `n` of [`digamma`].
    polygamma(n, x);
    /// `log |B(a, b)|`.
    betaln(a, b);
    /// `log(p / (1 - p))`.
    logit(p);
    /// `x * log(y)`, and 0 where `x` is.
    xlogy(x, y);
    /// `x * log(1 + y)`, and 0 where `x` is.
    xlog1py(x, y);
    /// The standard normal distribution function.
    ndtr(x);
    /// The logarithm of [`ndtr`], without underflow.
    log_ndtr(x);
    /// The inverse of [`ndtr`].
    ndtri(p);
}
