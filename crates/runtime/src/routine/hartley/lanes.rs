//! Several complex FFTs at once, one in each vector lane. Neighbouring columns of an array are
//! already laid out that way, so they need no transposition.

use std::array;
use std::ops::{Add, Sub};

use rustfft::num_complex::Complex;

use super::root_of_unity;
use crate::routine::matrix::Real;

/// One complex number in each of `L` lanes.
#[derive(Clone, Copy)]
pub(super) struct Lanes<T, const L: usize> {
    pub re: [T; L],
    pub im: [T; L],
}

impl<T: Real, const L: usize> Lanes<T, L> {
    #[inline(always)]
    fn zip(mut self, other: Self, combine: impl Fn(T, T) -> T) -> Self {
        for lane in 0..L {
            self.re[lane] = combine(self.re[lane], other.re[lane]);
            self.im[lane] = combine(self.im[lane], other.im[lane]);
        }
        self
    }

    #[inline(always)]
    fn scaled(self, factor: T) -> Self {
        self.zip(self, |x, _| x * factor)
    }

    /// `self ± i · other`.
    #[inline(always)]
    fn with_turned(self, other: Self) -> (Self, Self) {
        let swapped = Self { re: other.im, im: other.re };
        let (sum, difference) = (self + swapped, self - swapped);
        (Self { re: difference.re, im: sum.im }, Self { re: sum.re, im: difference.im })
    }

    #[inline(always)]
    fn times(self, factor: Complex<T>) -> Self {
        self.scaled(factor.re).with_turned(self.scaled(factor.im)).0
    }
}

impl<T: Real, const L: usize> Add for Lanes<T, L> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.zip(other, |a, b| a + b)
    }
}

impl<T: Real, const L: usize> Sub for Lanes<T, L> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.zip(other, |a, b| a - b)
    }
}

/// An in-place FFT by decimation in frequency, for a length without a prime factor above 7.
pub(super) struct LaneFft<T> {
    radices: Vec<usize>,
    roots: Vec<Complex<T>>,
    /// Where each frequency ends up. Whoever copies the result out undoes the order for free.
    pub positions: Vec<usize>,
}

/// The radices of `n`, and the factor that they leave.
fn factorize(mut n: usize) -> (Vec<usize>, usize) {
    let mut radices = vec![];
    for radix in [4, 2, 3, 5, 7] {
        while n.is_multiple_of(radix) {
            radices.push(radix);
            n /= radix;
        }
    }
    (radices, n)
}

impl<T: Real> LaneFft<T> {
    pub fn admits(n: usize) -> bool {
        factorize(n).1 == 1
    }

    pub fn new(n: usize) -> Self {
        let (radices, _) = factorize(n);
        let digits_reversed = |k: usize| {
            let shift = |(position, k), radix| (position * radix + k % radix, k / radix);
            radices.iter().copied().fold((0, k), shift).0
        };
        let positions = (0..n).map(digits_reversed).collect();
        Self { roots: (0..n).map(|k| root_of_unity(k, n)).collect(), positions, radices }
    }

    #[inline(always)]
    pub fn run<const L: usize>(&self, data: &mut [Lanes<T, L>]) {
        let mut span = data.len();
        for &radix in &self.radices {
            match radix {
                2 => self.stage::<2, L>(data, span),
                3 => self.stage::<3, L>(data, span),
                4 => self.stage::<4, L>(data, span),
                5 => self.stage::<5, L>(data, span),
                _ => self.stage::<7, L>(data, span),
            }
            span /= radix;
        }
    }

    /// Splits each transform of length `span` into `R` shorter ones.
    #[inline(always)]
    fn stage<const R: usize, const L: usize>(&self, data: &mut [Lanes<T, L>], span: usize) {
        let (n, gap) = (data.len(), span / R);
        let (turns, step) = (array::from_fn(|q| self.roots[q * (n / R)]), n / span);
        for block in data.chunks_exact_mut(span) {
            for j in 0..gap {
                let mut x = [block[j]; R];
                for q in 1..R {
                    x[q] = block[j + q * gap];
                }
                let y = butterfly(x, &turns);
                block[j] = y[0];
                for q in 1..R {
                    block[j + q * gap] =
                        if j == 0 { y[q] } else { y[q].times(self.roots[j * q * step]) };
                }
            }
        }
    }
}

/// The DFT of length `R`, whose roots of unity are `turns`.
#[inline(always)]
fn butterfly<T: Real, const R: usize, const L: usize>(
    x: [Lanes<T, L>; R],
    turns: &[Complex<T>; R],
) -> [Lanes<T, L>; R] {
    let mut y = x;
    match R {
        2 => (y[0], y[1]) = (x[0] + x[1], x[0] - x[1]),
        4 => {
            let (even, odd) = (x[0] + x[2], x[1] + x[3]);
            (y[0], y[2]) = (even + odd, even - odd);
            (y[3], y[1]) = (x[0] - x[2]).with_turned(x[1] - x[3]);
        }
        // Opposite samples meet conjugate roots, so their sums take the cosines and their
        // differences the sines.
        _ => {
            for q in 1..R.div_ceil(2) {
                y[0] = y[0] + (x[q] + x[R - q]);
                let mut real = x[0] + (x[1] + x[R - 1]).scaled(turns[q].re);
                let mut imaginary = (x[1] - x[R - 1]).scaled(turns[q].im);
                for p in 2..R.div_ceil(2) {
                    real = real + (x[p] + x[R - p]).scaled(turns[p * q % R].re);
                    imaginary = imaginary + (x[p] - x[R - p]).scaled(turns[p * q % R].im);
                }
                (y[q], y[R - q]) = real.with_turned(imaginary);
            }
        }
    }
    y
}
