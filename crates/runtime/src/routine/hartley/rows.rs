//! The first pass, where its lines are contiguous: a real FFT of each.

use std::slice::{from_raw_parts, from_raw_parts_mut};
use std::sync::Arc;

use rustfft::num_complex::Complex;
use rustfft::{Fft, FftPlanner};
use tensure_ir::Result;

use super::{cost, root_of_unity};
use crate::routine::matrix::Real;
use crate::routine::{Batch, Shared, vectorized};

/// The transform of lines of one length.
pub(super) struct Rows<T> {
    n: usize,
    /// Half as long as a line of even length, whose samples it takes in pairs.
    fft: Arc<dyn Fft<T>>,
    /// Half the cosines and half the sines of `2πk / n`, for `k` from 1 to `n / 4`.
    twiddles: [Vec<T>; 2],
}

impl<T: Real> Rows<T> {
    pub fn new(n: usize) -> Self {
        let (length, turns) = if n.is_multiple_of(2) { (n / 2, n / 4) } else { (n, 0) };
        let halves = (1..=turns).map(|k| root_of_unity(k, n) * T::narrow(0.5));
        let twiddles = halves.map(|root: Complex<T>| (root.re, -root.im)).unzip().into();
        Self { n, fft: FftPlanner::new().plan_fft_forward(length), twiddles }
    }

    /// # Safety
    /// `x` and `y` hold `rows` lines each, and are the same or apart.
    pub unsafe fn run(&self, rows: usize, x: &Shared<T>, y: &Shared<T>) -> Result<()> {
        let Self { n, fft, twiddles } = self;
        let (n, length) = (*n, fft.len());
        let working = fft.get_immutable_scratch_len().max(fft.get_inplace_scratch_len());
        // The gap keeps the two parts aligned, and out of each other's cache sets.
        let working_at = length.next_multiple_of(8) + 8;
        let scratch = (working_at + working) * size_of::<Complex<T>>();
        Batch { items: rows, cost: cost(n), scratch }.run(&|rows, scratch| {
            // SAFETY: the rows are this task's own, and each `x` is done with before its `y` is
            // borrowed. A complex number is two reals. Scratch memory is written before it is read.
            unsafe {
                let z = from_raw_parts_mut(scratch.cast::<Complex<T>>(), length);
                let working =
                    from_raw_parts_mut(scratch.cast::<Complex<T>>().add(working_at), working);
                for (x, y) in rows.map(|row| (x.at(row * n), y.at(row * n))) {
                    if length < n {
                        fft.process_immutable_with_scratch(
                            from_raw_parts(x.cast(), length),
                            z,
                            working,
                        );
                        let y = from_raw_parts_mut(y, n);
                        vectorized(
                            #[inline(always)]
                            || unpack(z, twiddles, y),
                        );
                    } else {
                        z.iter_mut().zip(from_raw_parts(x, n)).for_each(|(z, &x)| *z = x.into());
                        fft.process_with_scratch(z, working);
                        from_raw_parts_mut(y, n)
                            .iter_mut()
                            .zip(&*z)
                            .for_each(|(y, z)| *y = z.re - z.im);
                    }
                }
            }
        })
    }
}

/// Turns the FFT `z` of a line's even samples plus `i` times its odd ones into its transform `y`.
/// With `m` the length of `z`, frequencies `k` and `m − k` give `y` at `±k` and `m ± k`.
#[inline(always)]
fn unpack<T: Real>(z: &[Complex<T>], [cosines, sines]: &[Vec<T>; 2], y: &mut [T]) {
    let (m, half) = (z.len(), T::narrow(0.5));
    let (low, high) = y.split_at_mut(m);
    (low[0], high[0]) = (z[0].re + z[0].im, z[0].re - z[0].im);
    if m % 2 == 0 {
        let middle = z[m / 2];
        (low[m / 2], high[m / 2]) = (middle.re + middle.im, middle.re - middle.im);
    }
    let count = (m - 1) / 2;
    let ((low_up, low_down), (high_up, high_down)) = (ends(low, count), ends(high, count));
    let (up, down) = (&z[1..][..count], &z[m - count..][..count]);
    let (cosines, sines) = (&cosines[..count], &sines[..count]);
    for k in 0..count {
        let back = count - 1 - k;
        let (a, b, cos, sin) = (up[k], down[back], cosines[k], sines[k]);
        let (even_re, even_im) = ((a.re + b.re) * half, (a.im - b.im) * half);
        let (odd_re, odd_im) = (a.im + b.im, b.re - a.re);
        let (turned_re, turned_im) = (cos * odd_re + sin * odd_im, cos * odd_im - sin * odd_re);
        let (even, turned) = (even_re - even_im, turned_re - turned_im);
        (low_up[k], high_up[k]) = (even + turned, even - turned);
        let (even, turned) = (even_re + even_im, turned_re + turned_im);
        (high_down[back], low_down[back]) = (even + turned, even - turned);
    }
}

/// The `count` elements after the first, and the last `count`.
#[inline(always)]
fn ends<T>(line: &mut [T], count: usize) -> (&mut [T], &mut [T]) {
    let (front, back) = line.split_at_mut(line.len() - count);
    (&mut front[1..][..count], &mut back[..count])
}
