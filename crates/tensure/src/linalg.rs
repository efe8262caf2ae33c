//! Linear algebra on the last two axes, batched over the others. A matrix that cannot be factored
//! gives NaN.

use crate::argument::{call_for, library, tensor_functions};
use crate::{Over, Tensor};

tensor_functions! {
    /// `x` with `a x = b`; `b` is a matrix, or one vector.
    solve(a, b);
    /// The lower factor of a positive definite matrix.
    cholesky(a);
    /// The inverse.
    inv(a);
    /// The determinant.
    det(a);
}

/// As [`solve`], reading only the `lower` triangle of `a`, or else only the upper.
#[track_caller]
pub fn solve_triangular(a: impl Into<Tensor>, b: impl Into<Tensor>, lower: bool) -> Tensor {
    library!("solve_triangular", a.into(), b.into(), false, lower)
}

/// The sign of the determinant, and the logarithm of its magnitude.
#[track_caller]
pub fn slogdet(a: impl Into<Tensor>) -> (Tensor, Tensor) {
    call_for("slogdet", &[a.into().into()]).into()
}

/// The square root of the sum of squares.
#[track_caller]
pub fn norm(x: impl Into<Tensor>, over: impl Into<Over>) -> Tensor {
    let over = over.into();
    let keep = over.keep;
    library!("vector_norm", x.into(), 2usize, over, keep)
}
