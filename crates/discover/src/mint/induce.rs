//! Induced atoms: the cheapest rational function that stays within an error of a function of the
//! corpus. A bound must hold for every argument, so only a function that levels off on both sides
//! is fitted, and the atom clamps its operand to where the fit was made.

use tensure_ir::{DType, Scalar};
use tensure_laws::parts::Family;

use super::fragment::{Fragment, is_pointwise};
use super::{Draft, DraftLaw};
use crate::pattern::{Pattern, family};

/// The degrees of the numerator and the denominator, from the cheapest up.
const DEGREES: [(usize, usize); 8] =
    [(0, 0), (1, 0), (2, 0), (1, 1), (2, 1), (2, 2), (3, 2), (4, 4)];
const RADII: [f64; 12] = [1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 5.0, 6.0, 7.0, 8.0, 10.0];
/// A fit is made on so many points, and its error measured on a grid so many times finer.
const POINTS: i32 = 24;
const FINER: i32 = 8;
const REWEIGHTINGS: usize = 12;
const TAILS: [f64; 6] = [1.25, 1.5, 2.0, 4.0, 16.0, 1e6];
/// The stated error leaves room for what lies between the points, and for rounding in `f32`.
const MARGIN: f64 = 1.05;
const ROUNDING: f64 = 1e-6;

pub(super) fn suits(fragment: &Fragment) -> bool {
    let (pattern, is_unary) = (&fragment.pattern, fragment.is_float && fragment.arity() == 1);
    let is_level = |far: f64| (value(pattern, far) - value(pattern, 1e6 * far)).abs() < 1e-9;
    is_unary && is_pointwise(pattern) && is_level(40.0) && is_level(-40.0)
}

pub(super) fn draft(fragment: &Fragment, most_error: f64) -> Option<Draft> {
    let (pattern, f) = (&fragment.pattern, |x| value(&fragment.pattern, x));
    let (fit, error) = DEGREES.into_iter().find_map(|degrees| {
        let fits = RADII.into_iter().filter_map(|radius| Fit::new(&f, radius, degrees));
        let errors = fits.map(|fit| (fit.error(&f), fit));
        let (error, fit) = errors.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let error = digits(MARGIN * MARGIN * error + ROUNDING, 2);
        (error <= most_error).then_some((fit, error))
    })?;
    let statement = format!("{pattern} => (@ x) :when (is x f32 f64)");
    Some(Draft {
        summary: format!("Within {error} of {pattern}."),
        meaning: format!(":induced {}", fit.body()),
        laws: vec![DraftLaw {
            suffix: "fit",
            summary: "The fit for its function.",
            statement,
            error: Some(error),
            is_draft: false,
        }],
    })
}

/// An elementwise pattern of one variable at `x`. It is NaN where the pattern has no float.
fn value(pattern: &Pattern, x: f64) -> f64 {
    fn at(pattern: &Pattern, x: f64) -> Option<Scalar> {
        match pattern {
            Pattern::Variable(_) => Some(Scalar::from_f64(DType::F64, x)),
            Pattern::Word(word) => Some(Scalar::from_f64(DType::F64, word.parse().ok()?)),
            Pattern::Op(head, operands) => {
                let Family::Scalar(op) = family(head)? else { return None };
                let args =
                    operands.iter().map(|operand| at(operand, x)).collect::<Option<Vec<_>>>()?;
                op.result(args.last()?.dtype()).map(|_| tensure_interp::elementwise(op, &args))
            }
        }
    }
    at(pattern, x).map_or(f64::NAN, Scalar::to_f64)
}

/// `x` with so many significant digits.
fn digits(x: f64, count: usize) -> f64 {
    format!("{x:.0$e}", count - 1).parse().unwrap_or(x)
}

/// `centre + t · P(u) / Q(u)`, where `t` is the clamped operand and `u` is `t`, or `t²` if the
/// function is odd about its centre.
struct Fit {
    radius: f64,
    centre: f64,
    is_odd: bool,
    /// The coefficients, from the constant up. That of `Q` is 1.
    p: Vec<f64>,
    q: Vec<f64>,
}

impl Fit {
    /// Least squares on `t·P − (f − centre)·Q`, reweighted by Lawson's rule toward the least
    /// greatest error.
    fn new(f: &dyn Fn(f64) -> f64, radius: f64, (m, n): (usize, usize)) -> Option<Self> {
        let centre = f(0.0);
        let points = grid(radius, POINTS).map(|t| (t, f(t) - centre)).collect::<Vec<_>>();
        let is_odd = points.iter().zip(points.iter().rev()).all(|(a, b)| (a.1 + b.1).abs() < 1e-9);
        let mut fit = Self { radius, centre: digits(centre, 7), is_odd, p: vec![], q: vec![] };
        let mut weights = vec![1.0; points.len()];
        for _ in 0..REWEIGHTINGS {
            let row = |(&(t, y), weight): (&(f64, f64), &f64)| {
                let power = |k: usize| fit.argument(t).powi(k as i32);
                let scale = weight.sqrt()
                    / if fit.q.is_empty() { 1.0 } else { horner(&fit.q, fit.argument(t)) };
                let terms = (0..=m).map(|k| t * power(k)).chain((1..=n).map(|k| -y * power(k)));
                terms.chain([y]).map(|term| scale * term).collect()
            };
            let rows: Vec<_> = points.iter().zip(&weights).map(row).collect();
            let solution: Vec<_> =
                least_squares(&rows)?.into_iter().map(|c| digits(c, 7)).collect();
            (fit.p, fit.q) = (solution[..=m].to_vec(), [&[1.0], &solution[m + 1..]].concat());
            for (weight, &(t, y)) in weights.iter_mut().zip(&points) {
                *weight *= (fit.at(t) - centre - y).abs() + 1e-12;
            }
            let total: f64 = weights.iter().sum();
            weights.iter_mut().for_each(|weight| *weight /= total);
        }
        Some(fit)
    }

    fn argument(&self, t: f64) -> f64 {
        if self.is_odd { t * t } else { t }
    }

    fn at(&self, x: f64) -> f64 {
        let t = x.clamp(-self.radius, self.radius);
        self.centre + t * horner(&self.p, self.argument(t)) / horner(&self.q, self.argument(t))
    }

    /// As a bounded law counts it. A pole within the radius makes it infinite.
    fn error(&self, f: &dyn Fn(f64) -> f64) -> f64 {
        let inner = || grid(self.radius, FINER * POINTS);
        let tails = TAILS.into_iter().flat_map(|far| [far * self.radius, -far * self.radius]);
        let error = |x| (self.at(x) - f(x)).abs() / f(x).abs().max(1.0);
        let is_sound =
            inner().all(|t| horner(&self.q, self.argument(t)) > 0.0 && error(t).is_finite());
        if is_sound { inner().chain(tails).map(error).fold(0.0, f64::max) } else { f64::INFINITY }
    }

    fn body(&self) -> Pattern {
        let op = |head, a, b| Pattern::op(head, [a, b]);
        let number = |number: f64| Pattern::Word(format!("{number:?}"));
        let x = Pattern::Variable("x".into());
        let t = op("max", op("min", x, number(self.radius)), number(-self.radius));
        let u = if self.is_odd { op("mul", t.clone(), t.clone()) } else { t.clone() };
        let polynomial = |coefficients: &[f64]| {
            let terms = coefficients.iter().rev().map(|&c| number(c));
            terms.reduce(|sum, c| op("add", op("mul", sum, u.clone()), c)).unwrap_or(number(0.0))
        };
        let mut body = op("mul", t, polynomial(&self.p));
        if self.q.len() > 1 {
            body = op("div", body, polynomial(&self.q));
        }
        if self.centre == 0.0 { body } else { op("add", body, number(self.centre)) }
    }
}

/// Evenly spaced points from `-radius` to `radius`, `count` on each side of 0.
fn grid(radius: f64, count: i32) -> impl Iterator<Item = f64> {
    (-count..=count).map(move |at| radius * f64::from(at) / f64::from(count))
}

fn horner(coefficients: &[f64], u: f64) -> f64 {
    coefficients.iter().rev().fold(0.0, |sum, c| sum * u + c)
}

/// Solves the rows, each of which ends in its right side, by modified Gram–Schmidt.
fn least_squares(rows: &[Vec<f64>]) -> Option<Vec<f64>> {
    let count = rows.first()?.len() - 1;
    let mut columns: Vec<Vec<f64>> =
        (0..=count).map(|j| rows.iter().map(|row| row[j]).collect()).collect();
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    // How much of each orthogonal column there is in each later column.
    let mut shares = vec![];
    for i in 0..count {
        let (own, later) = columns[i..].split_first_mut()?;
        let remove = |column: &mut Vec<f64>| {
            let share = dot(own, column) / dot(own, own);
            column.iter_mut().zip(&*own).for_each(|(x, y)| *x -= share * y);
            share
        };
        shares.push(later.iter_mut().map(remove).collect::<Vec<_>>());
    }
    let mut solution = vec![];
    for row in shares.iter().rev() {
        solution.insert(0, row.last()? - dot(row, &solution));
    }
    solution.iter().all(|x| x.is_finite()).then_some(solution)
}
