//! The [`Factor`] ops over a batch of matrices. One that cannot be factored spoils only its own
//! result.

use std::marker::PhantomData;
use std::sync::Arc;

use tensure_ir::op::Factor;
use tensure_ir::{DType, Result};

use super::matrix::{Breakdown, Matrix, Real};
use super::{Batch, Kernel, Shared};

struct Factorization<T> {
    op: Factor,
    batch: usize,
    n: usize,
    /// The number of right sides; 0 for an op without any.
    sides: usize,
    element: PhantomData<T>,
}

pub(super) fn plan(op: Factor, dtype: DType, a: &[usize], b: Option<&[usize]>) -> Arc<dyn Kernel> {
    let (batch, n) = (a[..a.len() - 2].iter().product(), a[a.len() - 1]);
    let sides = b.map_or(0, |b| b[b.len() - 1]);
    match dtype {
        DType::F32 => Arc::new(Factorization::<f32> { op, batch, n, sides, element: PhantomData }),
        _ => Arc::new(Factorization::<f64> { op, batch, n, sides, element: PhantomData }),
    }
}

impl<T: Real> Kernel for Factorization<T> {
    unsafe fn run(&self, operands: &[*const u8], results: &[*mut u8]) -> Result<()> {
        let &Self { op, batch, n, sides, .. } = self;
        let [a, b] = [0, operands.len() - 1].map(|i| Shared::<T>::new(operands[i]));
        let [first, last] = [0, results.len() - 1].map(|i| Shared::<T>::new(results[i]));
        let cost = (n * n).saturating_mul(n + sides) + 256;
        Batch { items: batch, cost, scratch: n * n * size_of::<T>() }.run(&|items, scratch| {
            for item in items {
                // SAFETY: each item has its own part of every buffer, the operands are only read,
                // and the results and the scratch memory are apart from all else.
                unsafe {
                    let part = |of: &Shared<T>, k| Matrix::dense(of.at(item * n * k), n, k);
                    let (a, work) = (part(&a, n), Matrix::dense(scratch.cast(), n, n));
                    let determinant = || Determinant::of(a, work, part(&b, 0));
                    match op {
                        Factor::Cholesky => cholesky(a, work, part(&first, n)),
                        Factor::Solve | Factor::SolveLower | Factor::SolveUpper => {
                            let (b, x) = (part(&b, sides), part(&first, sides));
                            x.fill(|i, j| b.get(i, j));
                            solve(op, a, work, x).unwrap_or_else(|_| x.fill(|_, _| T::nan()));
                        }
                        Factor::Det => first.at(item).write(T::narrow(determinant().value())),
                        Factor::SlogDet => {
                            let determinant = determinant();
                            first.at(item).write(T::narrow(determinant.sign()));
                            last.at(item).write(T::narrow(determinant.log_magnitude()));
                        }
                    }
                }
            }
        })
    }
}

/// Works on the transpose, where every update runs along a row.
fn cholesky<T: Real>(a: Matrix<T>, work: Matrix<T>, lower: Matrix<T>) {
    work.fill_by_squares(|i, j| if i <= j { a.get(j, i) } else { T::zero() });
    match work.cholesky_upper() {
        Ok(()) => lower.fill_by_squares(|i, j| if j <= i { work.get(j, i) } else { T::zero() }),
        Err(Breakdown) => lower.fill(|_, _| T::nan()),
    }
}

/// Overwrites the right sides `x` with the solution.
///
/// # Safety
/// The three matrices are apart.
unsafe fn solve<'a, T: Real>(
    op: Factor,
    a: Matrix<'a, T>,
    work: Matrix<'a, T>,
    x: Matrix<'a, T>,
) -> Result<(), Breakdown> {
    // SAFETY: `x` is apart from `a` and `work`.
    unsafe {
        if op == Factor::Solve {
            work.fill(|i, j| a.get(i, j));
            work.lu(x)?;
            work.solve_lower(x, true);
            work.solve_upper(x);
        } else if a.diagonal().any(|pivot| pivot == T::zero()) {
            return Err(Breakdown);
        } else if op == Factor::SolveLower {
            a.solve_lower(x, false);
        } else {
            a.solve_upper(x);
        }
    }
    Ok(())
}

/// `fraction * SCALE.powi(exponent)`, so that no partial product overflows.
struct Determinant {
    fraction: f64,
    exponent: i32,
}

impl Determinant {
    /// 2²⁵⁶: a power of two, by which scaling is exact.
    const SCALE: f64 = f64::from_bits((1023 + 256) << 52);

    fn of<'a, T: Real>(a: Matrix<T>, work: Matrix<'a, T>, no_sides: Matrix<'a, T>) -> Self {
        work.fill(|i, j| a.get(i, j));
        let Ok(odd) = work.lu(no_sides) else { return Self { fraction: 0.0, exponent: 0 } };
        let sign = Self { fraction: if odd { -1.0 } else { 1.0 }, exponent: 0 };
        work.diagonal().fold(sign, |product, pivot| {
            let pivot = Self::scaled(pivot.widen(), product.exponent);
            Self::scaled(product.fraction * pivot.fraction, pivot.exponent)
        })
    }

    fn scaled(mut fraction: f64, mut exponent: i32) -> Self {
        while fraction.is_finite() && fraction.abs() > Self::SCALE {
            (fraction, exponent) = (fraction / Self::SCALE, exponent + 1);
        }
        while fraction != 0.0 && fraction.abs() < 1.0 / Self::SCALE {
            (fraction, exponent) = (fraction * Self::SCALE, exponent - 1);
        }
        Self { fraction, exponent }
    }

    fn value(&self) -> f64 {
        let step = if self.exponent < 0 { 1.0 / Self::SCALE } else { Self::SCALE };
        (0..self.exponent.abs()).fold(self.fraction, |value, _| value * step)
    }

    fn sign(&self) -> f64 {
        if self.fraction == 0.0 { 0.0 } else { self.fraction.signum() }
    }

    fn log_magnitude(&self) -> f64 {
        self.fraction.abs().ln() + f64::from(self.exponent) * Self::SCALE.ln()
    }
}
