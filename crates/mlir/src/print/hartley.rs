//! The Hartley transform, through a complex FFT along each axis: O(n log n) at any size.
//!
//! A power of two takes Stockham's passes, each of which only gathers. Any other size becomes a
//! convolution of such a size, by Bluestein's identity `2jk = j² + k² − (k − j)²`.

use std::f64::consts::PI;

use tensure_ir::op::Unary;

use super::array::Array;
use super::layout::replaced;
use super::scalar::circular_within_turn;
use super::sizes::{log2_ceiling, power_of_two};
use super::var::{Ty, Var};

/// The real and the imaginary part.
type Complex<T> = [T; 2];

fn at<'w>(z: &Complex<Array<'w>>, position: &[Var<'w>]) -> Complex<Var<'w>> {
    z.each_ref().map(|part| part.at(position))
}

fn times<'w>([a, b]: Complex<Var<'w>>, [c, d]: Complex<Var<'w>>) -> Complex<Var<'w>> {
    [a * c - b * d, a * d + b * c]
}

fn tabulate<'w>(
    like: &Array<'w>,
    shape: &[Var<'w>],
    rule: impl FnOnce(&[Var<'w>]) -> Complex<Var<'w>>,
) -> Complex<Array<'w>> {
    like.w.tabulate([like.dtype; 2], shape, rule)
}

/// `exp(−πi k / n)`, for `count` values of `k`, each of them less than `2n`.
fn rotations<'w>(
    like: &Array<'w>,
    (count, n): (Var<'w>, Var<'w>),
    k: impl FnOnce(Var<'w>) -> Var<'w>,
) -> Complex<Array<'w>> {
    let (w, n) = (like.w, n.to(Ty::I64));
    let (ty, precise) = (w.register(like.dtype), w.register(w.precise(like.dtype)));
    tabulate(like, &[count], |at| {
        let k = k(at[0].to(Ty::I64));
        let angle = k.unless(k.gt(n), k - n - n).to(precise) / n.to(precise) * -PI;
        [Unary::Cos, Unary::Sin].map(|op| circular_within_turn(op, angle).to(ty))
    })
}

pub fn transform<'w>(x: &Array<'w>, axes: &[usize]) -> Array<'w> {
    let w = x.w;
    let mut z = [x.cheap(), Array::zeros(w, x.dtype, &x.shape)];
    for &axis in axes.iter().filter(|&&axis| x.shape[axis].known() != Some(1)) {
        let n = x.shape[axis];
        let direct = || Plan::new(x, n).fft(z.clone(), axis).into();
        let is_power = power_of_two(log2_ceiling(n)).eq(n);
        let next = w.either(is_power, &z, direct, || bluestein(&z, axis).into());
        z = [next[0].clone(), next[1].clone()];
    }
    Array::map(x.dtype, &z, |z| z[0] - z[1])
}

/// For transforms of one size, a power of two.
struct Plan<'w> {
    size: Var<'w>,
    passes: Var<'w>,
    twiddles: Complex<Array<'w>>,
}

impl<'w> Plan<'w> {
    /// For the least size that is at least `least`.
    fn new(like: &Array<'w>, least: Var<'w>) -> Self {
        let passes = log2_ceiling(least);
        let size = power_of_two(passes);
        Self { size, passes, twiddles: rotations(like, (size / 2, size / 2), |k| k) }
    }

    /// Each pass joins pairs of transforms of length `run`.
    fn fft(&self, z: Complex<Array<'w>>, axis: usize) -> Complex<Array<'w>> {
        let half = self.size / 2;
        self.size.w.steps(self.passes, z, |pass, z| {
            let (z, run, stride) = (z.map(Array::clone), power_of_two(pass), half >> pass);
            tabulate(&z[0], &z[0].shape, |position| {
                let (j, k) = (position[axis], position[axis] & (run - 1));
                let first = (j >> 1 & -run) + k;
                let [even, odd] =
                    [first, first + half].map(|i| at(&z, &replaced(position, axis, i)));
                let odd = times(odd, at(&self.twiddles, &[k * stride]));
                [0, 1].map(|part| even[part] + odd[part].unless((j & run).ne(0), -odd[part]))
            })
        })
    }
}

fn bluestein<'w>(z: &Complex<Array<'w>>, axis: usize) -> Complex<Array<'w>> {
    let (like, n) = (&z[0], z[0].shape[axis]);
    let plan = Plan::new(like, n * 2 - 1);
    let (size, zero) = (plan.size, like.w.zero(like.dtype));
    let long = replaced(&like.shape, axis, size);
    let chirp = rotations(like, (n, n), |j| j * j % (n * 2).to(Ty::I64));

    let padded = |j: Var<'w>, value: &dyn Fn(Var<'w>) -> Complex<Var<'w>>| {
        let inside = j.lt(n);
        let chosen = like.w.branch(
            inside,
            || value(j + 0).map(Var::operand).into(),
            || vec![zero.operand(); 2],
        );
        [0, 1].map(|part| Var::new(like.w, chosen[part].id, zero.ty))
    };
    let signal = tabulate(like, &long, |position| {
        padded(position[axis], &|j| times(at(z, &replaced(position, axis, j)), at(&chirp, &[j])))
    });
    let filter = tabulate(like, &[size], |position| {
        let [real, imaginary] = padded(position[0].min(size - position[0]), &|j| at(&chirp, &[j]));
        [real, -imaginary]
    });
    let (signal, filter) = (plan.fft(signal, axis), plan.fft(filter, 0));
    let product = tabulate(like, &long, |position| {
        times(at(&signal, position), at(&filter, &position[axis..=axis]))
    });
    // The inverse transform is the forward one, read backward and scaled.
    let convolved = plan.fft(product, axis);
    tabulate(like, &like.shape, |position| {
        let sum = at(&convolved, &replaced(position, axis, (size - position[axis]) & (size - 1)));
        times(sum.map(|part| part / size.to(part.ty)), at(&chirp, &position[axis..=axis]))
    })
}
