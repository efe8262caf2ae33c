//! The n-dimensional Hartley transform, one axis at a time from the last, in the result's own
//! memory. After each pass the data is the true transform over the axes done so far, and
//! independent samples never meet in one FFT.

mod columns;
mod lanes;
mod rows;

use std::any::Any;
use std::f64::consts::TAU;
use std::sync::Arc;

use rustfft::num_complex::Complex;
use tensure_ir::{DType, Result, error};

use self::columns::Columns;
use self::rows::Rows;
use super::matrix::Real;
use super::{Kernel, Shared};
use crate::CacheLock;

/// The tables kept for reuse cover at most this many points, at some tens of bytes each.
const MOST_CACHED_POINTS: usize = 1 << 22;
const MOST_CACHED_TABLES: usize = 64;

pub(super) fn plan(dtype: DType, shape: &[usize], axes: &[usize]) -> Result<Arc<dyn Kernel>> {
    Ok(match dtype {
        DType::F32 => Arc::new(Hartley::<f32, 8>::new(shape, axes)?),
        _ => Arc::new(Hartley::<f64, 4>::new(shape, axes)?),
    })
}

/// A plan whose column passes work on `L` lanes.
struct Hartley<T, const L: usize> {
    len: usize,
    /// The first pass and its number of lines, if they are contiguous.
    rows: Option<(Arc<Rows<T>>, usize)>,
    columns: Vec<Columns<T, L>>,
}

impl<T: Real, const L: usize> Hartley<T, L> {
    fn new(shape: &[usize], axes: &[usize]) -> Result<Self> {
        let len = shape.iter().product();
        let (mut plan, mut finished) = (Self { len, rows: None, columns: vec![] }, vec![]);
        for &axis in axes.iter().rev().filter(|&&axis| len > 0 && shape[axis] > 1) {
            let (n, inner) = (shape[axis], shape[axis + 1..].iter().product());
            if inner == 1 {
                plan.rows = Some((cached(n, Rows::new)?, len / n));
            } else {
                plan.columns.push(Columns::new([len / (n * inner), n, inner], finished.clone())?);
            }
            finished.push((n, inner));
        }
        Ok(plan)
    }
}

impl<T: Real, const L: usize> Kernel for Hartley<T, L> {
    unsafe fn run(&self, operands: &[*const u8], results: &[*mut u8]) -> Result<()> {
        let (x, y) = (Shared::<T>::new(operands[0]), Shared::<T>::new(results[0]));
        let mut columns = self.columns.iter();
        // SAFETY: both buffers hold the planned shape, and are the same or apart.
        unsafe {
            if let Some((rows, count)) = &self.rows {
                rows.run(*count, &x, &y)?;
            } else if let Some(first) = columns.next() {
                first.run(&x, &y)?;
            } else {
                x.at(0).copy_to(y.at(0), self.len);
            }
            columns.try_for_each(|pass| pass.run(&y, &y))
        }
    }
}

/// Tables with their lengths, the most recently used last.
static TABLES: CacheLock<Vec<(usize, Arc<dyn Any + Send + Sync>)>> = CacheLock::new(Vec::new());

/// The tables for length `n`, made only if no recent plan had them.
fn cached<T: Any + Send + Sync>(n: usize, make: fn(usize) -> T) -> Result<Arc<T>> {
    let found = {
        let mut cache = TABLES.lock();
        let position = cache.iter().position(|(length, tables)| *length == n && tables.is::<T>());
        position.and_then(|position| cache.remove(position).1.downcast().ok())
    };
    // Planning aborts if memory runs out, so ask for about as much beforehand.
    if found.is_none() && Vec::<Complex<f64>>::new().try_reserve_exact(2 * n).is_err() {
        return Err(error!(Limit, "out of memory: cannot plan a Hartley transform of length {n}")
            .with_help("transform shorter axes"));
    }
    let tables = found.unwrap_or_else(|| Arc::new(make(n)));
    if n <= MOST_CACHED_POINTS {
        let mut cache = TABLES.lock();
        cache.push((n, tables.clone()));
        while cache.len() > MOST_CACHED_TABLES
            || cache.iter().map(|(length, _)| length).sum::<usize>() > MOST_CACHED_POINTS
        {
            cache.remove(0);
        }
    }
    Ok(tables)
}

/// `exp(−2πik / n)`.
fn root_of_unity<T: Real>(k: usize, n: usize) -> Complex<T> {
    // The smaller the angle, the less its rounding matters.
    let turns = if 2 * k > n { (n - k) as f64 } else { -(k as f64) } / n as f64;
    let (sin, cos) = (TAU * turns).sin_cos();
    Complex::new(T::narrow(cos), T::narrow(sin))
}

/// The work in one line, in the units of a [`Batch`](super::Batch).
fn cost(n: usize) -> usize {
    n * (n.ilog2() as usize + 4)
}
