//! The factorizations, one column at a time. Each step is a loop over the whole batch of matrices,
//! so the same text serves a device. The arithmetic is in the order of the interpreter's small cases.

use tensure_ir::DType;
use tensure_ir::op::{Factor, Unary};

use super::array::Array;
use super::carry::Arrays;
use super::scalar::function;
use super::var::{Ty, Var};

/// 2²⁵⁶: a power of two, by which scaling is exact.
const SCALE: f64 = f64::from_bits((1023 + 256) << 52);

type Position<'a, 'w> = &'a [Var<'w>];

impl<'w> Array<'w> {
    fn batch(&self) -> &[Var<'w>] {
        &self.shape[..self.rank() - 2]
    }

    /// An element of the matrix at `batch`, given its row and column, or of a vector likewise.
    fn of(&self, batch: Position<'_, 'w>, within: Position<'_, 'w>) -> Var<'w> {
        self.at(&[batch, within].concat())
    }

    /// A new array for each matrix of this one, from the position in the batch and that within.
    fn each<const N: usize>(
        &self,
        dtype: DType,
        within: [Var<'w>; N],
        rule: impl FnOnce(Position<'_, 'w>, [Var<'w>; N]) -> Var<'w>,
    ) -> Self {
        let (rank, shape) = (self.rank() - 2, [self.batch(), &within].concat());
        let [made] = self.w.tabulate([dtype], &shape, |at| {
            [rule(&at[..rank], std::array::from_fn(|i| at[rank + i]))]
        });
        made.unwrapped()
    }

    fn sides(&self) -> [Var<'w>; 2] {
        [self.shape[self.rank() - 2], self.shape[self.rank() - 1]]
    }

    /// NaN throughout each matrix for which `failed` holds.
    fn spoiled(&self, failed: &Self) -> Self {
        self.each(self.dtype, self.sides(), |b, at| self.of(b, &at).unless(failed.at(b), f64::NAN))
    }

    /// Whether `test` holds of any element on each matrix's diagonal.
    fn any_diagonal(&self, test: impl FnOnce(Var<'w>) -> Var<'w>) -> Self {
        let (w, [n, _]) = (self.w, self.sides());
        self.each(DType::Bool, [], |b, []| {
            w.fold((w.index(0), n), [w.truth(false)], |i, [any]| [any | test(self.of(b, &[i, i]))])
                [0]
        })
    }
}

pub fn apply<'w>(op: Factor, args: &[Array<'w>]) -> Arrays<'w> {
    let a = &args[0].cheap();
    let solve = |triangle: &Array<'w>, b: &Array<'w>, is_upper| {
        vec![substitute(triangle, b, is_upper).spoiled(&triangle.any_diagonal(|x| x.eq(0.0)))]
    };
    match op {
        Factor::Cholesky => vec![cholesky(a)],
        Factor::SolveLower | Factor::SolveUpper => solve(a, &args[1], op == Factor::SolveUpper),
        Factor::Solve => {
            let [upper, b, _] = eliminate(a, Some(&args[1]));
            solve(&upper, &b, true)
        }
        Factor::Det | Factor::SlogDet => {
            let [upper, _, is_odd] = eliminate(a, None);
            determinant(&upper, &is_odd, op == Factor::SlogDet)
        }
    }
}

fn cholesky<'w>(a: &Array<'w>) -> Array<'w> {
    let (w, [n, _]) = (a.w, a.sides());
    let [lower] = w.steps(n, [a.clone()], |j, [a]| {
        let column = a.each(a.dtype, [n], |b, [i]| {
            let root = function(Unary::Sqrt, a.of(b, &[j, j]));
            (a.of(b, &[i, j]) / root).unless(i.eq(j), root)
        });
        [a.each(a.dtype, [n, n], |b, [i, k]| {
            let (x, left) = (a.of(b, &[i, k]), column.of(b, &[i]));
            x.unless(k.gt(j), x - column.of(b, &[k]) * left)
                .unless(k.eq(j), left)
                .unless(i.lt(k), 0.0)
        })]
    });
    lower.spoiled(&lower.any_diagonal(|root| !root.gt(0.0)))
}

/// Gaussian elimination with partial pivoting. Gives the upper factor, with garbage below it; the
/// right sides, eliminated alike; and whether the permutation is odd. A pivot of zero stays on the
/// diagonal.
fn eliminate<'w>(a: &Array<'w>, sides: Option<&Array<'w>>) -> [Array<'w>; 3] {
    let (w, [n, _]) = (a.w, a.sides());
    let none = Array::zeros(w, a.dtype, &[a.batch(), &[n, w.index(0)]].concat());
    let initial =
        [a.clone(), sides.unwrap_or(&none).clone(), Array::zeros(w, DType::Bool, a.batch())];
    w.steps(n, initial, |j, [a, sides, is_odd]| {
        let best = a.each(DType::I64, [], |b, []| {
            let [best, _] = w.fold((j + 1, n), [j, a.of(b, &[j, j])], |i, [best, pivot]| {
                // A NaN wins, so that it spreads rather than pass for a singular matrix.
                let x = a.of(b, &[i, j]);
                let wins = x.abs().gt(pivot.abs()) | x.is_nan();
                [best.unless(wins, i), pivot.unless(wins, x)]
            });
            best.to(Ty::I64)
        });
        let best_of = |b: Position<'_, 'w>| best.at(b).to(Ty::Index);
        let swapped = |b: Position<'_, 'w>, i: Var<'w>| {
            i.unless(i.eq(best_of(b)), j).unless(i.eq(j), best_of(b))
        };
        let factors =
            a.each(a.dtype, [n], |b, [i]| a.of(b, &[swapped(b, i), j]) / a.of(b, &[best_of(b), j]));
        let [a_next, sides_next] = [a, sides].map(|x| {
            x.each(x.dtype, x.sides(), |b, [i, k]| {
                let own = x.of(b, &[swapped(b, i), k]);
                own.unless(i.gt(j), own - factors.of(b, &[i]) * x.of(b, &[best_of(b), k]))
            })
        });
        [a_next, sides_next, a.each(DType::Bool, [], |b, []| is_odd.at(b) ^ best_of(b).ne(j))]
    })
}

fn substitute<'w>(a: &Array<'w>, sides: &Array<'w>, is_upper: bool) -> Array<'w> {
    let [n, count] = sides.sides();
    let [x] = a.w.steps(n, [sides.clone()], |step, [x]| {
        let j = if is_upper { n - 1 - step } else { step };
        let known = x.each(x.dtype, [count], |b, [k]| x.of(b, &[j, k]) / a.of(b, &[j, j]));
        [x.each(x.dtype, [n, count], |b, [i, k]| {
            let (own, known) = (x.of(b, &[i, k]), known.of(b, &[k]));
            let is_open = if is_upper { i.lt(j) } else { i.gt(j) };
            own.unless(is_open, own - a.of(b, &[i, j]) * known).unless(i.eq(j), known)
        })]
    });
    x
}

/// Brings `fraction * SCALE^exponent` to a moderate fraction.
fn scaled<'w>(number: [Var<'w>; 2]) -> [Var<'w>; 2] {
    let is_large = |x: Var<'w>| x.abs().gt(SCALE) & x.abs().lt(f64::INFINITY);
    let is_small = |x: Var<'w>| x.abs().lt(1.0 / SCALE) & x.ne(0.0);
    number[0].w.iterate(
        number,
        |[fraction, _]| is_large(fraction) | is_small(fraction),
        |[fraction, exponent]| {
            let shrinks = is_large(fraction);
            [
                (fraction * SCALE).unless(shrinks, fraction / SCALE),
                (exponent - 1).unless(shrinks, exponent + 1),
            ]
        },
    )
}

/// The product of the pivots, formed so that no partial product overflows.
fn determinant<'w>(upper: &Array<'w>, is_odd: &Array<'w>, as_logarithm: bool) -> Arrays<'w> {
    let (w, [n, _], ty) = (upper.w, upper.sides(), upper.w.register(upper.dtype));
    let is_singular = upper.any_diagonal(|x| x.eq(0.0));
    let product = |b: Position<'_, 'w>| {
        let sign = w.float(Ty::F64, 1.0).unless(is_odd.at(b), -1.0);
        let [fraction, exponent] =
            w.fold((w.index(0), n), [sign, w.zero(DType::I32)], |i, [fraction, exponent]| {
                let [pivot, exponent] = scaled([upper.of(b, &[i, i]).to(Ty::F64), exponent]);
                scaled([fraction * pivot, exponent])
            });
        [fraction.unless(is_singular.at(b), 0.0), exponent]
    };
    if as_logarithm {
        let both = w.tabulate([upper.dtype; 2], upper.batch(), |b| {
            let [fraction, exponent] = product(b);
            let log = function(Unary::Log, fraction.abs()) + exponent.to(Ty::F64) * SCALE.ln();
            [function(Unary::Sign, fraction).to(ty), log.to(ty)]
        });
        return both.into();
    }
    vec![upper.each(upper.dtype, [], |b, []| {
        let [fraction, exponent] = product(b);
        let step = fraction.like(SCALE).unless(exponent.lt(0), 1.0 / SCALE);
        let steps = (w.index(0), exponent.max(-exponent).to(Ty::Index));
        w.fold(steps, [fraction], |_, [value]| [value * step])[0].to(ty)
    })]
}
