//! Views of matrices, and the recursive factorizations on them. Each halves its problem until
//! plain row operations are best, so that nearly all the work of a large one is matrix products.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Range;

use rustfft::FftNum;
use rustfft::num_traits::{Float, NumCast};

use super::vectorized;
use crate::parallel_for;

/// The side below which recursion stops.
const LEAF: usize = 16;
/// The rows of a band of a triangle.
const BAND: usize = 64;
/// The multiply-adds that are worth sharing out.
const TASK: usize = 1 << 16;

type Gemm<T> = unsafe fn(
    usize,
    usize,
    usize,
    T,
    *const T,
    isize,
    isize,
    *const T,
    isize,
    isize,
    T,
    *mut T,
    isize,
    isize,
);

/// `f32` or `f64`.
pub(super) trait Real: FftNum + Float {
    const GEMM: Gemm<Self>;

    fn narrow(value: f64) -> Self {
        NumCast::from(value).expect("floats always convert")
    }

    fn widen(self) -> f64 {
        self.to_f64().expect("floats always convert")
    }
}

impl Real for f32 {
    const GEMM: Gemm<Self> = matrixmultiply::sgemm;
}

impl Real for f64 {
    const GEMM: Gemm<Self> = matrixmultiply::dgemm;
}

/// A strided view. Like a slice of cells it may alias others, and stays on one thread.
#[derive(Clone, Copy)]
pub(super) struct Matrix<'a, T> {
    start: *mut T,
    rows: usize,
    columns: usize,
    down: isize,
    across: isize,
    memory: PhantomData<&'a [Cell<T>]>,
}

/// Views for the tasks of a parallel loop.
struct Lent<'a, T, const N: usize>([Matrix<'a, T>; N]);

// SAFETY: each task writes a part of its own, and reads only that and what none writes.
unsafe impl<T, const N: usize> Sync for Lent<'_, T, N> {}

impl<'a, T: Copy, const N: usize> Lent<'a, T, N> {
    fn get(&self) -> [Matrix<'a, T>; N] {
        self.0
    }
}

/// Into how many parts an `extent` is cut, whatever the number of threads. Each part packs the
/// other operand anew, so they are few.
fn shares(extent: usize, work: usize) -> usize {
    let most = if work < 2 * TASK || extent < 2 * LEAF { 1 } else { (extent / 128).max(2) };
    1 << most.ilog2()
}

/// One of `count` nearly equal parts, which begin at whole vectors.
fn share(extent: usize, part: usize, count: usize) -> Range<usize> {
    let bound = |part: usize| (extent * part / count).next_multiple_of(8).min(extent);
    bound(part)..bound(part + 1)
}

/// Where a side that is longer than a leaf is cut, so that most products are of whole vectors.
fn half(side: usize) -> usize {
    (side / 2).next_multiple_of(if side > 2 * LEAF { LEAF } else { 8 })
}

/// The matrix is singular, or not positive definite.
pub(super) struct Breakdown;

impl<T: Real> Matrix<'_, T> {
    /// # Safety
    /// `start` points to a dense row-major matrix, of which no other thread writes any element.
    /// If the view is written, the memory is writable and no other thread reads it.
    pub unsafe fn dense(start: *mut T, rows: usize, columns: usize) -> Self {
        Self { start, rows, columns, down: columns as isize, across: 1, memory: PhantomData }
    }

    fn address(self, row: usize, column: usize) -> *mut T {
        self.start.wrapping_offset(row as isize * self.down + column as isize * self.across)
    }

    pub fn get(self, row: usize, column: usize) -> T {
        assert!(row < self.rows && column < self.columns);
        // SAFETY: the element is within the view.
        unsafe { self.address(row, column).read() }
    }

    fn set(self, row: usize, column: usize, value: T) {
        assert!(row < self.rows && column < self.columns);
        // SAFETY: the element is within the view.
        unsafe { self.address(row, column).write(value) }
    }

    pub fn fill(self, value: impl Fn(usize, usize) -> T) {
        for row in 0..self.rows {
            (0..self.columns).for_each(|column| self.set(row, column, value(row, column)));
        }
    }

    /// As [`Matrix::fill`], a square at a time, for values that are read across rows.
    pub fn fill_by_squares(self, value: impl Fn(usize, usize) -> T) {
        for top in (0..self.rows).step_by(LEAF) {
            for left in (0..self.columns).step_by(LEAF) {
                let square =
                    self.block(top..self.rows.min(top + LEAF), left..self.columns.min(left + LEAF));
                square.fill(|row, column| value(top + row, left + column));
            }
        }
    }

    pub fn diagonal(self) -> impl Iterator<Item = T> + Clone {
        (0..self.rows).map(move |i| self.get(i, i))
    }

    fn block(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.end <= self.rows && columns.end <= self.columns);
        let start = self.address(rows.start, columns.start);
        Self { start, rows: rows.len(), columns: columns.len(), ..self }
    }

    fn band(self, rows: Range<usize>) -> Self {
        self.block(rows, 0..self.columns)
    }

    fn transposed(self) -> Self {
        let Self { rows, columns, down, across, .. } = self;
        Self { rows: columns, columns: rows, down: across, across: down, ..self }
    }

    fn upside_down(self) -> Self {
        Self { start: self.address(self.rows.saturating_sub(1), 0), down: -self.down, ..self }
    }

    /// Replaces each element of row `target` by `combine` of it and its match in row `source`.
    #[inline(always)]
    fn update_row(self, target: usize, source: usize, combine: impl Fn(T, T) -> T) {
        assert!(target < self.rows && source < self.rows && self.across == 1);
        let (target, source) = (self.address(target, 0), self.address(source, 0));
        for i in 0..self.columns {
            // SAFETY: both rows are contiguous and within the view.
            unsafe { target.add(i).write(combine(target.add(i).read(), source.add(i).read())) };
        }
    }

    fn swap_rows(self, first: usize, second: usize) {
        assert!(first != second && first.max(second) < self.rows && self.across == 1);
        let (first, second) = (self.address(first, 0), self.address(second, 0));
        // SAFETY: the rows are distinct, contiguous and within the view.
        unsafe { std::ptr::swap_nonoverlapping(first, second, self.columns) };
    }

    /// `self -= a b`; if `upper`, only as far as the upper triangle needs.
    ///
    /// # Safety
    /// `self` shares no element with `a` or `b`.
    unsafe fn subtract_product(self, a: Self, b: Self, upper: bool) {
        assert!((self.rows, self.columns, a.columns) == (a.rows, b.columns, b.rows));
        let (views, work) = (Lent([self, a, b]), self.rows * self.columns * b.rows);
        let bands = if upper { self.rows.div_ceil(BAND) } else { shares(self.rows, work) };
        parallel_for(bands, &|band| {
            let [c, a, b] = views.get();
            let rows = share(c.rows, band, bands);
            let columns = if upper { rows.start } else { 0 }..c.columns;
            let (c, b) = (c.block(rows.clone(), columns.clone()), b.block(0..b.rows, columns));
            let (a, m, k, n, one) = (a.band(rows), c.rows, b.rows, c.columns, T::one());
            // SAFETY: the views are valid, their shapes agree, and `c` is apart from the others.
            unsafe {
                T::GEMM(
                    m, k, n, -one, a.start, a.down, a.across, b.start, b.down, b.across, one,
                    c.start, c.down, c.across,
                );
            }
        });
    }

    /// Overwrites `b` with `x` such that `L x = b`, where `L` is the lower triangle of `self`,
    /// with ones on the diagonal if `unit`.
    ///
    /// # Safety
    /// `b` shares no element with `self`.
    pub unsafe fn solve_lower(self, b: Self, unit: bool) {
        // The right sides are independent, so each task takes some of them all the way.
        let (views, parts) = (Lent([self, b]), shares(b.columns, self.rows.pow(2) * b.columns));
        parallel_for(parts, &|part| {
            let [a, b] = views.get();
            // SAFETY: the caller's promise.
            unsafe { a.solve_by_halves(b.block(0..b.rows, share(b.columns, part, parts)), unit) }
        });
    }

    /// # Safety
    /// As for [`Matrix::solve_lower`].
    unsafe fn solve_by_halves(self, b: Self, unit: bool) {
        let n = self.rows;
        // A product would spend longer packing `self` than a few right sides take in all.
        if n <= LEAF || b.columns <= 2 {
            return vectorized(
                #[inline(always)]
                || self.substitute(b, unit),
            );
        }
        let (top, bottom) = (0..half(n), half(n)..n);
        let (known, rest) = (b.band(top.clone()), b.band(bottom.clone()));
        // SAFETY: the halves of `b` are apart from each other and from `self`.
        unsafe {
            self.block(top.clone(), top.clone()).solve_by_halves(known, unit);
            rest.subtract_product(self.block(bottom.clone(), top), known, false);
            self.block(bottom.clone(), bottom).solve_by_halves(rest, unit);
        }
    }

    #[inline(always)]
    fn substitute(self, b: Self, unit: bool) {
        for i in 0..self.rows {
            if b.columns == 1 {
                // Four sums, so that no addition waits for the one before.
                let (term, mut sums) = (|j| self.get(i, j) * b.get(j, 0), [T::zero(); 4]);
                for j in (0..i / 4).map(|quad| 4 * quad) {
                    sums = std::array::from_fn(|lane| sums[lane] + term(j + lane));
                }
                let known = sums.into_iter().chain((i / 4 * 4..i).map(term));
                b.set(i, 0, known.fold(b.get(i, 0), |rest, term| rest - term));
            } else {
                for j in 0..i {
                    let factor = self.get(i, j);
                    b.update_row(i, j, |x, known| x - factor * known);
                }
            }
            if !unit {
                let pivot = self.get(i, i);
                b.update_row(i, i, |x, _| x / pivot);
            }
        }
    }

    /// As [`Matrix::solve_lower`], with the upper triangle.
    ///
    /// # Safety
    /// `b` shares no element with `self`.
    pub unsafe fn solve_upper(self, b: Self) {
        let reversed = self.upside_down().transposed().upside_down().transposed();
        // SAFETY: the views cover the same elements as before.
        unsafe { reversed.solve_lower(b.upside_down(), false) }
    }

    /// Overwrites the upper triangle of a symmetric `A` with `U` such that `Uᵀ U = A`. The lower
    /// triangle does not affect the result, and is left unspecified.
    pub fn cholesky_upper(self) -> Result<(), Breakdown> {
        let n = self.rows;
        if n <= LEAF {
            for i in 0..n {
                let root = Some(self.get(i, i)).filter(|&d| d > T::zero()).ok_or(Breakdown)?.sqrt();
                self.set(i, i, root);
                self.block(0..n, i + 1..n).update_row(i, i, |x, _| x / root);
                for j in i + 1..n {
                    let factor = self.get(i, j);
                    self.block(0..n, j..n).update_row(j, i, |x, above| x - factor * above);
                }
            }
            return Ok(());
        }
        let half = half(n);
        let (corner, side) = (self.block(0..half, 0..half), self.block(0..half, half..n));
        let rest = self.block(half..n, half..n);
        corner.cholesky_upper()?;
        // SAFETY: the three blocks are apart.
        unsafe {
            corner.transposed().solve_lower(side, false);
            rest.subtract_product(side.transposed(), side, true);
        }
        rest.cholesky_upper()
    }

    /// Overwrites a square `A` with `L` below the diagonal and `U` on and above it, such that
    /// `P A = L U`, and applies `P` to `b`. Gives whether `P` is odd.
    pub fn lu(self, b: Self) -> Result<bool, Breakdown> {
        self.eliminate(0..self.rows, b)
    }

    /// Factors `columns`, which are up to date, and touches the others only to swap rows.
    fn eliminate(self, columns: Range<usize>, b: Self) -> Result<bool, Breakdown> {
        let (n, Range { start, end }) = (self.rows, columns);
        if end - start <= LEAF {
            return vectorized(
                #[inline(always)]
                || (start..end).try_fold(false, |odd, j| Ok(odd ^ self.pivot(j, end, b)?)),
            );
        }
        let middle = start + half(end - start);
        let odd = self.eliminate(start..middle, b)?;
        let side = self.block(start..middle, middle..end);
        // SAFETY: the four blocks are apart.
        unsafe {
            self.block(start..middle, start..middle).solve_lower(side, true);
            let below = self.block(middle..n, start..middle);
            self.block(middle..n, middle..end).subtract_product(below, side, false);
        }
        Ok(odd ^ self.eliminate(middle..end, b)?)
    }

    /// Clears column `j` below the diagonal and updates the columns before `end`. Gives whether
    /// rows were swapped.
    #[inline(always)]
    fn pivot(self, j: usize, end: usize, b: Self) -> Result<bool, Breakdown> {
        let (mut best, mut pivot) = (j, self.get(j, j));
        for i in j + 1..self.rows {
            // A NaN wins, so that it spreads rather than pass for a singular matrix.
            let candidate = self.get(i, j);
            if candidate.abs() > pivot.abs() || candidate.is_nan() {
                (best, pivot) = (i, candidate);
            }
        }
        if pivot == T::zero() {
            return Err(Breakdown);
        }
        if best != j {
            self.swap_rows(j, best);
            b.swap_rows(j, best);
        }
        let panel = self.block(0..self.rows, j + 1..end);
        for i in j + 1..self.rows {
            let factor = self.get(i, j) / pivot;
            self.set(i, j, factor);
            panel.update_row(i, j, |x, above| x - factor * above);
        }
        Ok(best != j)
    }
}
