//! A pass along a strided axis.
//!
//! It rests on `cas(a + b) = cos a · cas b + sin a · cas(−b)`: if column `−s` mirrors column `s`
//! in the finished axes, the complex FFT of `H[:, s] + i H[:, −s]` has the new `H[k, s]` as its
//! real part and the new `H[−k, −s]` as its imaginary part. So there is no complex temporary.

use std::array;
use std::slice::from_raw_parts_mut;
use std::sync::Arc;

use rustfft::num_complex::Complex;
use rustfft::{Fft, FftPlanner};
use smallvec::SmallVec;
use tensure_ir::Result;

use super::lanes::{LaneFft, Lanes};
use super::{cached, cost};
use crate::routine::matrix::Real;
use crate::routine::{Batch, Shared, vectorized};

/// A task takes this many vectors of each row at once, so that it uses whole cache lines.
const GROUPS: usize = 4;

/// The transform along the middle axis of the data seen as `[outer, n, inner]`.
pub(super) struct Columns<T, const L: usize> {
    shape: [usize; 3],
    /// The size and stride of each axis that is already transformed, the outermost last.
    finished: Vec<(usize, usize)>,
    /// The lesser column of each pair is among the first `half` of a run of `span`.
    half: usize,
    span: usize,
    engine: Engine<T>,
}

enum Engine<T> {
    Together(Arc<LaneFft<T>>),
    /// For a length with a large prime factor, or too few columns to fill the lanes.
    OneByOne(Arc<dyn Fft<T>>),
}

/// The columns that fill the real and the imaginary lanes. The last pair repeats if `used < L`.
struct Group<const L: usize> {
    re: Run<L>,
    im: Run<L>,
    used: usize,
}

#[derive(Clone, Copy)]
enum Run<const L: usize> {
    /// Consecutive columns from this one on.
    Rising(usize),
    /// The same, in reverse.
    Falling(usize),
    Scattered([usize; L]),
}

impl<const L: usize> Run<L> {
    fn new(columns: [usize; L]) -> Self {
        if columns.is_sorted_by(|a, b| a + 1 == *b) {
            Self::Rising(columns[0])
        } else if columns.is_sorted_by(|a, b| *a == b + 1) {
            Self::Falling(columns[L - 1])
        } else {
            Self::Scattered(columns)
        }
    }

    /// # Safety
    /// The columns of `row` are readable.
    #[inline(always)]
    unsafe fn load<T: Copy>(&self, row: *const T, lanes: &mut [T; L]) {
        // SAFETY: each arm reads exactly the run's columns.
        unsafe {
            match self {
                Self::Rising(first) => *lanes = row.add(*first).cast::<[T; L]>().read(),
                Self::Falling(first) => *lanes = reversed(row.add(*first).cast::<[T; L]>().read()),
                Self::Scattered(columns) => {
                    (0..L).for_each(|i| lanes[i] = row.add(columns[i]).read())
                }
            }
        }
    }

    /// # Safety
    /// The columns of `row` are writable.
    #[inline(always)]
    unsafe fn store<T: Copy>(&self, row: *mut T, lanes: &[T; L]) {
        // SAFETY: each arm writes exactly the run's columns.
        unsafe {
            match self {
                Self::Rising(first) => row.add(*first).cast::<[T; L]>().write(*lanes),
                Self::Falling(first) => row.add(*first).cast::<[T; L]>().write(reversed(*lanes)),
                Self::Scattered(columns) => {
                    (0..L).for_each(|i| row.add(columns[i]).write(lanes[i]))
                }
            }
        }
    }
}

#[inline(always)]
fn reversed<T: Copy, const L: usize>(lanes: [T; L]) -> [T; L] {
    array::from_fn(|i| lanes[L - 1 - i])
}

impl<T: Real, const L: usize> Columns<T, L> {
    pub fn new(shape: [usize; 3], finished: Vec<(usize, usize)>) -> Result<Self> {
        let [_, n, inner] = shape;
        let (size, stride) = finished.last().copied().unwrap_or((1, inner));
        let (half, span) = ((size / 2 + 1) * stride, size * stride);
        let engine = if LaneFft::<T>::admits(n) && inner / span * half > L / 4 {
            Engine::Together(cached(n, LaneFft::new)?)
        } else {
            Engine::OneByOne(Arc::clone(&*cached(n, |n| FftPlanner::new().plan_fft_forward(n))?))
        };
        Ok(Self { shape, finished, half, span, engine })
    }

    /// The column whose index is the negative of this one's along each finished axis.
    fn mirror(&self, column: usize) -> usize {
        self.finished.iter().fold(column, |mirror, &(size, stride)| match column / stride % size {
            0 => mirror,
            index => mirror + (size - index) * stride - index * stride,
        })
    }

    /// The pairs whose lesser column is one of these candidates.
    fn groups(&self, candidates: impl Iterator<Item = usize>) -> SmallVec<[Group<L>; GROUPS]> {
        let columns = candidates.map(|c| c / self.half * self.span + c % self.half);
        let pairs: SmallVec<[_; 32]> =
            columns.map(|s| [s, self.mirror(s)]).filter(|[s, mirror]| s <= mirror).collect();
        let group = |pairs: &[[usize; 2]]| {
            let run =
                |side: usize| Run::new(array::from_fn(|i| pairs[i.min(pairs.len() - 1)][side]));
            Group { re: run(0), im: run(1), used: pairs.len() }
        };
        pairs.chunks(L).map(group).collect()
    }

    /// # Safety
    /// `x` and `y` hold the planned shape, and are the same or apart.
    pub unsafe fn run(&self, x: &Shared<T>, y: &Shared<T>) -> Result<()> {
        let [outer, n, inner] = self.shape;
        let candidates = inner / self.span * self.half;
        let (strips, groups) =
            (candidates.div_ceil(GROUPS * L), candidates.div_ceil(L).min(GROUPS));
        let working = match &self.engine {
            Engine::Together(_) => 0,
            Engine::OneByOne(fft) => n + fft.get_inplace_scratch_len(),
        };
        // The spare element keeps the groups out of each other's cache sets.
        let lanes = groups * (n + 1);
        let scratch = lanes * size_of::<Lanes<T, L>>() + working * size_of::<Complex<T>>();
        Batch { items: outer * strips, cost: groups * L * cost(n), scratch }.run(
            &|items, scratch| {
                for item in items {
                    let (plane, first) = (item / strips * n * inner, item % strips * GROUPS * L);
                    let groups = self.groups(first..candidates.min(first + GROUPS * L));
                    // SAFETY: each column is in one pair, so these are this task's own. The scratch
                    // memory holds both parts, which are written before they are read.
                    unsafe {
                        let scratch = scratch.cast::<Lanes<T, L>>();
                        let working = from_raw_parts_mut(scratch.add(lanes).cast(), working);
                        let lanes = from_raw_parts_mut(scratch, lanes);
                        vectorized(
                            #[inline(always)]
                            || self.strip(&groups, (x.at(plane), y.at(plane)), lanes, working),
                        );
                    }
                }
            },
        )
    }

    /// # Safety
    /// The groups' columns of the planes `x` and `y` are this thread's alone.
    #[inline(always)]
    unsafe fn strip(
        &self,
        groups: &[Group<L>],
        (x, y): (*const T, *mut T),
        lanes: &mut [Lanes<T, L>],
        working: &mut [Complex<T>],
    ) {
        let [_, n, inner] = self.shape;
        for j in 0..n {
            for (g, group) in groups.iter().enumerate() {
                let Lanes { re, im } = &mut lanes[g * (n + 1) + j];
                // SAFETY: the row and the columns are within the plane.
                unsafe {
                    group.re.load(x.add(j * inner), re);
                    group.im.load(x.add(j * inner), im);
                }
            }
        }
        for (group, lines) in groups.iter().zip(lanes.chunks_mut(n + 1)) {
            match &self.engine {
                Engine::Together(fft) => fft.run(&mut lines[..n]),
                Engine::OneByOne(fft) => one_by_one(&**fft, &mut lines[..n], group.used, working),
            }
        }
        let position = |k: usize| match &self.engine {
            Engine::Together(fft) => fft.positions[k],
            Engine::OneByOne(_) => k,
        };
        for k in 0..n {
            let (own, opposite) = (position(k), position(if k == 0 { 0 } else { n - k }));
            for (g, group) in groups.iter().enumerate() {
                // SAFETY: the row and the columns are within the plane.
                unsafe {
                    group.im.store(y.add(k * inner), &lanes[g * (n + 1) + opposite].im);
                    group.re.store(y.add(k * inner), &lanes[g * (n + 1) + own].re);
                }
            }
        }
    }
}

fn one_by_one<T: Real, const L: usize>(
    fft: &dyn Fft<T>,
    lines: &mut [Lanes<T, L>],
    used: usize,
    working: &mut [Complex<T>],
) {
    let (line, working) = working.split_at_mut(lines.len());
    for lane in 0..used {
        line.iter_mut().zip(&*lines).for_each(|(z, x)| *z = Complex::new(x.re[lane], x.im[lane]));
        fft.process_with_scratch(line, working);
        for copy in lane..if lane + 1 == used { L } else { lane + 1 } {
            lines.iter_mut().zip(&*line).for_each(|(y, z)| (y.re[copy], y.im[copy]) = (z.re, z.im));
        }
    }
}
