//! The n-dimensional Hartley transform, one axis at a time from the last, in the result's own
//! memory. After each pass the data is the true transform over the axes done so far.
//!
//! The first pass is a real FFT of each line. A later one rests on
//! `cas(a + b) = cos a · cas b + sin a · cas(−b)`: if column `−s` mirrors column `s` in the
//! finished axes, the complex FFT of `H[:, s] + i H[:, −s]` has the new `H[k, s]` as its real part
//! and the new `H[−k, −s]` as its imaginary part. So there is no complex temporary, and
//! independent samples never meet in one FFT.

use std::any::Any;
use std::f64::consts::TAU;
use std::slice::{from_raw_parts, from_raw_parts_mut};
use std::sync::{Arc, Mutex};

use rustfft::num_complex::Complex;
use rustfft::{Fft, FftPlanner};
use smallvec::SmallVec;
use tensure_ir::{DType, Result, error};

use super::matrix::Real;
use super::{Batch, Kernel, Shared, vectorized};
use crate::lock_cache;

/// A strided pass gathers this many bytes of each row at once, so that it uses whole cache lines.
const STRIP_BYTES: usize = 128;
/// Gathered lines lie this many elements more than their length apart, lest they share cache sets.
const STAGGER: usize = 8;
/// The tables kept for reuse cover at most this many points, at some tens of bytes each.
const MOST_CACHED_POINTS: usize = 1 << 22;
const MOST_CACHED_TABLES: usize = 64;

pub(super) fn plan(dtype: DType, shape: &[usize], axes: &[usize]) -> Result<Arc<dyn Kernel>> {
    Ok(match dtype {
        DType::F32 => Arc::new(Hartley::<f32>::new(shape, axes)?),
        _ => Arc::new(Hartley::<f64>::new(shape, axes)?),
    })
}

struct Hartley<T> {
    len: usize,
    passes: Vec<Pass<T>>,
}

/// The transform along the middle axis of the data seen as `[outer, n, inner]`.
struct Pass<T> {
    outer: usize,
    n: usize,
    inner: usize,
    /// The size and stride of each axis that is already transformed, the outermost last.
    finished: Vec<(usize, usize)>,
    tables: Arc<Tables<T>>,
}

/// A complex FFT, and what turns it into the real transform of twice its length.
struct Tables<T> {
    fft: Arc<dyn Fft<T>>,
    /// Half the cosines and half the sines of `πk / length`, for `k` from 1 to `length / 2`.
    twiddles: [Vec<T>; 2],
}

/// Tables with their lengths, the most recently used last.
static TABLES: Mutex<Vec<(usize, Arc<dyn Any + Send + Sync>)>> = Mutex::new(Vec::new());

impl<T: Real> Tables<T> {
    fn shared(length: usize) -> Result<Arc<Self>> {
        let cached = lock_cache(&TABLES).and_then(|mut cache| {
            let position = cache.iter().position(|entry| entry.0 == length && entry.1.is::<Self>());
            cache.remove(position?).1.downcast().ok()
        });
        let tables = cached.map_or_else(|| Self::new(length).map(Arc::new), Ok)?;
        if let Some(mut cache) = lock_cache(&TABLES).filter(|_| length <= MOST_CACHED_POINTS) {
            cache.push((length, tables.clone()));
            while cache.len() > MOST_CACHED_TABLES
                || cache.iter().map(|entry| entry.0).sum::<usize>() > MOST_CACHED_POINTS
            {
                cache.remove(0);
            }
        }
        Ok(tables)
    }

    fn new(length: usize) -> Result<Self> {
        // The planner aborts if memory runs out, so ask for as much beforehand.
        Vec::<Complex<T>>::new().try_reserve_exact(4 * length).map_err(|_| {
            error!(Limit, "out of memory: cannot plan a Hartley transform this long")
                .with_help("transform shorter axes")
        })?;
        let angles = (1..=length / 2).map(|k| TAU * k as f64 / (2 * length) as f64);
        let halves =
            angles.map(|angle| (T::narrow(angle.cos() / 2.0), T::narrow(angle.sin() / 2.0)));
        let twiddles = halves.unzip().into();
        Ok(Self { fft: FftPlanner::new().plan_fft_forward(length), twiddles })
    }
}

impl<T: Real> Hartley<T> {
    fn new(shape: &[usize], axes: &[usize]) -> Result<Self> {
        let len = shape.iter().product();
        let (mut passes, mut finished) = (vec![], vec![]);
        for &axis in axes.iter().rev().filter(|&&axis| len > 0 && shape[axis] > 1) {
            let (n, inner) = (shape[axis], shape[axis + 1..].iter().product());
            let halved = finished.is_empty() && n % 2 == 0;
            let tables = Tables::shared(if halved { n / 2 } else { n })?;
            let outer = len / (n * inner);
            passes.push(Pass { outer, n, inner, finished: finished.clone(), tables });
            finished.push((n, inner));
        }
        Ok(Self { len, passes })
    }
}

impl<T: Real> Kernel for Hartley<T> {
    unsafe fn run(&self, operands: &[*const u8], results: &[*mut u8]) -> Result<()> {
        let (x, y) = (Shared::<T>::new(operands[0]), Shared::<T>::new(results[0]));
        // SAFETY: both buffers hold the planned shape, and are the same or apart.
        unsafe {
            match self.passes.first() {
                None => x.at(0).copy_to(y.at(0), self.len),
                Some(first) if first.inner == 1 => first.real_rows(&x, &y)?,
                Some(first) => first.real_columns(&x, &y)?,
            }
            self.passes.iter().skip(1).try_for_each(|pass| pass.mirrored_columns(&y))
        }
    }
}

/// A task's scratch memory.
struct Workspace<'a, T> {
    /// Gathered lines, [`Pass::pitch`] apart.
    lines: *mut Complex<T>,
    spectrum: &'a mut [Complex<T>],
    fft: &'a mut [Complex<T>],
}

impl<T: Real> Pass<T> {
    fn strip(&self) -> usize {
        self.inner.min(STRIP_BYTES / size_of::<T>())
    }

    fn pitch(&self) -> usize {
        self.n.next_multiple_of(STAGGER) + STAGGER
    }

    /// Calls `task` on each item, which is a strip of `lines` gathered lines or else one row.
    fn each(
        &self,
        items: usize,
        lines: usize,
        task: impl Fn(usize, &mut Workspace<T>) + Sync,
    ) -> Result<()> {
        let fft = &self.tables.fft;
        let working = fft.get_immutable_scratch_len().max(fft.get_inplace_scratch_len());
        let spectrum_at = lines * self.pitch();
        let working_at = spectrum_at + fft.len().next_multiple_of(STAGGER) + STAGGER;
        let cost = lines.max(1) * self.n * (self.n.ilog2() as usize + 4);
        let scratch = (working_at + working) * size_of::<Complex<T>>();
        Batch { items, cost, scratch }.run(&|items, scratch| {
            let lines = scratch.cast::<Complex<T>>();
            // SAFETY: the parts are apart and within the scratch block; an FFT writes each before
            // it reads it.
            let mut workspace = unsafe {
                let spectrum = from_raw_parts_mut(lines.add(spectrum_at), fft.len());
                Workspace {
                    lines,
                    spectrum,
                    fft: from_raw_parts_mut(lines.add(working_at), working),
                }
            };
            items.for_each(|item| task(item, &mut workspace));
        })
    }

    /// The one-dimensional transform of a contiguous line.
    ///
    /// # Safety
    /// `x` and `y` hold `n` elements each, and are the same or apart.
    unsafe fn real_line(&self, x: *const T, y: *mut T, workspace: &mut Workspace<T>) {
        let (n, Workspace { spectrum, fft: working, .. }) = (self.n, workspace);
        let Tables { fft, twiddles } = &*self.tables;
        // SAFETY: a complex number is two reals, and `x` is done with before `y` is borrowed.
        unsafe {
            if n % 2 == 0 {
                fft.process_immutable_with_scratch(
                    from_raw_parts(x.cast(), n / 2),
                    spectrum,
                    working,
                );
                let y = from_raw_parts_mut(y, n);
                vectorized(
                    #[inline(always)]
                    || unpack(spectrum, twiddles, y),
                );
            } else {
                spectrum.iter_mut().zip(from_raw_parts(x, n)).for_each(|(z, &x)| *z = x.into());
                fft.process_with_scratch(spectrum, working);
                let y = from_raw_parts_mut(y, n);
                y.iter_mut().zip(&**spectrum).for_each(|(y, z)| *y = z.re - z.im);
            }
        }
    }

    /// # Safety
    /// As for [`Kernel::run`]; `inner` is 1.
    unsafe fn real_rows(&self, x: &Shared<T>, y: &Shared<T>) -> Result<()> {
        self.each(self.outer, 0, |row, workspace| {
            // SAFETY: the row is this task's own.
            unsafe { self.real_line(x.at(row * self.n), y.at(row * self.n), workspace) };
        })
    }

    /// # Safety
    /// As for [`Kernel::run`].
    unsafe fn real_columns(&self, x: &Shared<T>, y: &Shared<T>) -> Result<()> {
        let (n, inner, strip, pitch) = (self.n, self.inner, self.strip(), self.pitch());
        let strips = inner.div_ceil(strip);
        self.each(self.outer * strips, strip, |item, workspace| {
            let first = item % strips * strip;
            let (corner, width) = (item / strips * n * inner + first, strip.min(inner - first));
            let lines = workspace.lines.cast::<T>();
            // SAFETY: the columns are this task's own, and the workspace has a line for each.
            unsafe {
                for j in 0..n {
                    let row = x.at(corner + j * inner);
                    (0..width).for_each(|c| lines.add(c * pitch + j).write(row.add(c).read()));
                }
                for line in (0..width).map(|c| lines.add(c * pitch)) {
                    self.real_line(line, line, workspace);
                }
                for k in 0..n {
                    let row = y.at(corner + k * inner);
                    (0..width).for_each(|c| row.add(c).write(lines.add(c * pitch + k).read()));
                }
            }
        })
    }

    /// The column whose index is the negative of this one's along each finished axis.
    fn mirror(&self, column: usize) -> usize {
        self.finished.iter().fold(column, |mirror, &(size, stride)| match column / stride % size {
            0 => mirror,
            index => mirror + (size - index) * stride - index * stride,
        })
    }

    /// # Safety
    /// `y` holds the planned shape, transformed along the finished axes.
    unsafe fn mirrored_columns(&self, y: &Shared<T>) -> Result<()> {
        let (n, inner, strip, pitch) = (self.n, self.inner, self.strip(), self.pitch());
        // The lesser column of a pair lies in the first half of the outermost finished axis.
        let &(size, stride) = self.finished.last().expect("the first pass is not mirrored");
        let (span, half) = (size * stride, (size / 2 + 1) * stride);
        let candidates = inner / span * half;
        let strips = candidates.div_ceil(strip);
        self.each(self.outer * strips, strip, |item, workspace| {
            let first = item % strips * strip;
            let columns =
                (first..candidates.min(first + strip)).map(|c| c / half * span + c % half);
            let pairs: SmallVec<[(usize, usize); STRIP_BYTES / 4]> =
                columns.map(|s| (s, self.mirror(s))).filter(|(s, mirror)| s <= mirror).collect();
            let (plane, lines) = (y.at(item / strips * n * inner), workspace.lines);
            // SAFETY: each column is in one pair, so these are this task's own, and the workspace
            // has a line for each pair.
            unsafe {
                for j in 0..n {
                    let row = plane.add(j * inner);
                    for (c, &(s, mirror)) in pairs.iter().enumerate() {
                        let z = Complex::new(row.add(s).read(), row.add(mirror).read());
                        lines.add(c * pitch + j).write(z);
                    }
                }
                for line in (0..pairs.len()).map(|c| from_raw_parts_mut(lines.add(c * pitch), n)) {
                    self.tables.fft.process_with_scratch(line, workspace.fft);
                }
                for k in 0..n {
                    let (row, opposite) = (plane.add(k * inner), if k == 0 { 0 } else { n - k });
                    for (c, &(s, mirror)) in pairs.iter().enumerate() {
                        row.add(mirror).write((*lines.add(c * pitch + opposite)).im);
                        row.add(s).write((*lines.add(c * pitch + k)).re);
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
