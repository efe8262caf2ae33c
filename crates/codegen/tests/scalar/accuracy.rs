//! The transcendental functions are within 4 ulp, and right at zeros, infinities and NaN.
//!
//! The oracle is `pxfm`, which rounds to the nearest `f64`. For `f64` results that may hide half
//! a unit, which is added to the measured error. It departs from C at some special values, and
//! has faults near underflow, so it counts only where it refines what the interpreter says.

use std::f64::consts::FRAC_PI_2;

use fastrand::Rng;
use tensure_ir::op::{Binary, Elementwise, Unary};
use tensure_ir::{DType, Scalar};

use crate::machine::Operand::{self, Constant, Each, Shared};
use crate::machine::{arguments, run};
use crate::samples::{DIGAMMA_ZERO, all, draw, dtypes, edges, pairs, rounds, singles, uniform};

const WIDE: [DType; 2] = [DType::F32, DType::F64];
const POLYGAMMA: Elementwise = Elementwise::Binary(Binary::Polygamma);
const POW: Elementwise = Elementwise::Binary(Binary::Pow);

/// `None` for an op that has one right answer.
pub fn unary_oracle(op: Unary) -> Option<fn(f64) -> f64> {
    use Unary::*;
    Some(match op {
        Neg | Abs | Sign | Not | Floor | Ceil | Trunc | Round | Sqrt | Rsqrt => return None,
        Cbrt => pxfm::f_cbrt,
        Exp => pxfm::f_exp,
        Exp2 => pxfm::f_exp2,
        Expm1 => pxfm::f_expm1,
        Log => pxfm::f_log,
        Log2 => pxfm::f_log2,
        Log10 => pxfm::f_log10,
        Log1p => pxfm::f_log1p,
        Sigmoid => pxfm::f_logistic,
        Sin => pxfm::f_sin,
        Cos => pxfm::f_cos,
        Tan => pxfm::f_tan,
        Asin => pxfm::f_asin,
        Acos => pxfm::f_acos,
        Atan => pxfm::f_atan,
        Sinh => pxfm::f_sinh,
        Cosh => pxfm::f_cosh,
        Tanh => pxfm::f_tanh,
        Asinh => pxfm::f_asinh,
        Acosh => pxfm::f_acosh,
        Atanh => pxfm::f_atanh,
        Erf => pxfm::f_erf,
        Erfc => pxfm::f_erfc,
        Erfinv => pxfm::f_erfinv,
        Lgamma => pxfm::f_lgamma,
    })
}

/// `None` for an op that has one right answer, and for `polygamma` of any order, which the
/// interpreter itself computes.
pub fn binary_oracle(op: Binary) -> Option<fn(f64, f64) -> f64> {
    use Binary::*;
    match op {
        Pow => Some(pxfm::f_pow),
        Atan2 => Some(pxfm::f_atan2),
        Hypot => Some(pxfm::f_hypot),
        Add | Sub | Mul | Div | Rem | Max | Min | Copysign | Polygamma | And | Or | Xor | Shl
        | Shr => None,
    }
}

/// Beside the zero, two terms of the Taylor series are more precise than `pxfm`.
fn digamma(x: f64) -> f64 {
    let offset = x - DIGAMMA_ZERO - 9.549995429965697e-17;
    let series = offset * (0.9676722454476212 - 0.4427631689835921 * offset);
    if offset.abs() < 1e-9 { series } else { pxfm::f_digamma(x) }
}

fn expected(op: Elementwise, args: &[f64]) -> f64 {
    let plain = tensure_interp::elementwise(op, &floats(DType::F64, args.iter().copied())).to_f64();
    let refined = match op {
        // Left of 0, the promise is only the interpreter's value.
        Elementwise::Unary(Unary::Lgamma) | POLYGAMMA if args[args.len() - 1] < 0.0 => plain,
        POLYGAMMA => digamma(args[1]),
        Elementwise::Unary(op) => unary_oracle(op).unwrap()(args[0]),
        Elementwise::Binary(op) => binary_oracle(op).unwrap()(args[0], args[1]),
        _ => unreachable!("{op:?} is exact"),
    };
    // The interpreter's digamma has a small absolute error, even beside its zero.
    let scale = if op == POLYGAMMA { plain.abs().max(1.0) } else { plain.abs() };
    if plain.is_finite() && (refined - plain).abs() < 1e-13 * scale { refined } else { plain }
}

/// The distance in units of the last place of `expected`. A wrong sign, a wrong NaN, and
/// overflow on one side alone are infinitely far.
fn ulps(actual: Scalar, expected: f64) -> f64 {
    let (dtype, value) = (actual.dtype(), actual.to_f64());
    let nearest = Scalar::from_f64(dtype, expected);
    if nearest.to_f64().is_nan() || value.is_nan() {
        return if nearest.to_f64().is_nan() == value.is_nan() { 0.0 } else { f64::INFINITY };
    }
    if nearest.to_f64().is_infinite() || value.is_sign_negative() != expected.is_sign_negative() {
        return if actual == nearest { 0.0 } else { f64::INFINITY };
    }
    let magnitude = |bits| Scalar::from_bits(dtype, bits).to_f64().abs();
    let mut below = Scalar::from_f64(dtype, expected.abs()).bits();
    below -= u64::from(magnitude(below) > expected.abs() || !magnitude(below + 1).is_finite());
    let uncertainty = if dtype == DType::F64 { 0.5 } else { 0.0 };
    (value - expected).abs() / (magnitude(below + 1) - magnitude(below)) + uncertainty
}

/// The worst error that a sweep has met.
#[derive(Default)]
struct Worst {
    ulps: f64,
    case: String,
}

impl Worst {
    fn measure(&mut self, op: Elementwise, operands: &[Operand]) {
        for (position, actual) in run(op, operands).into_iter().enumerate() {
            let args: Vec<_> = arguments(operands, position).iter().map(|x| x.to_f64()).collect();
            let expected = expected(op, &args);
            let ulps = ulps(actual, expected);
            if ulps > self.ulps {
                let (name, dtype, actual) = (op.name(), actual.dtype(), actual.to_f64());
                let case = format!("{dtype} {name} of {args:?} is {actual:?}, not {expected:?}");
                *self = Self { ulps, case };
            }
        }
    }

    fn assert_within(self, bound: f64) {
        println!("{:.2} ulp: {}", self.ulps, self.case);
        assert!(self.ulps <= bound, "{:.2} ulp: {}", self.ulps, self.case);
    }
}

fn floats(dtype: DType, values: impl IntoIterator<Item = f64>) -> Vec<Scalar> {
    values.into_iter().map(|value| Scalar::from_f64(dtype, value)).collect()
}

fn assert_accurate(op: Elementwise) {
    for dtype in WIDE {
        let mut worst = Worst::default();
        for mut rng in rounds() {
            if op.arity() == 1 {
                worst.measure(op, &[Each(&singles(&mut rng, dtype, 10_000))]);
            } else {
                let (a, b) = pairs(&mut rng, dtype, 10_000);
                worst.measure(op, &[Each(&a), Each(&b)]);
            }
        }
        worst.assert_within(4.0);
    }
}

macro_rules! sweeps {
    ($family:ident: $($name:ident $op:ident),*) => {$(
        #[test]
        fn $name() {
            assert_accurate(Elementwise::$family($family::$op));
        }
    )*};
}

mod within_4_ulp {
    use super::*;

    sweeps!(Unary: exp Exp, exp2 Exp2, expm1 Expm1, sigmoid Sigmoid);
    sweeps!(Unary: log Log, log2 Log2, log10 Log10, log1p Log1p);
    sweeps!(Unary: sin Sin, cos Cos, tan Tan, asin Asin, acos Acos, atan Atan);
    sweeps!(Unary: sinh Sinh, cosh Cosh, tanh Tanh, asinh Asinh, acosh Acosh, atanh Atanh);
    sweeps!(Unary: erf Erf, erfc Erfc, erfinv Erfinv, lgamma Lgamma, cbrt Cbrt);
    sweeps!(Binary: pow Pow, atan2 Atan2, hypot Hypot);
}

#[test]
fn digamma_is_within_4_ulp() {
    for dtype in WIDE {
        let mut worst = Worst::default();
        for mut rng in rounds() {
            let x = singles(&mut rng, dtype, 10_000);
            worst.measure(POLYGAMMA, &[Constant(Scalar::from_int(dtype, 0)), Each(&x)]);
        }
        worst.assert_within(4.0);
    }
}

#[test]
fn narrow_floats_are_all_but_correctly_rounded() {
    for dtype in dtypes(|dtype| dtype.is_float() && dtype.bits() < 32) {
        let (mut worst, mut rng) = (Worst::default(), Rng::with_seed(0));
        let x = if dtype.bits() == 8 { all(dtype) } else { singles(&mut rng, dtype, 500) };
        for &op in Unary::ALL.iter().filter(|&&op| unary_oracle(op).is_some()) {
            worst.measure(Elementwise::Unary(op), &[Each(&x)]);
        }
        let (a, b) = pairs(&mut rng, dtype, 500);
        for &op in Binary::ALL.iter().filter(|&&op| binary_oracle(op).is_some()) {
            worst.measure(Elementwise::Binary(op), &[Each(&a), Each(&b)]);
        }
        worst.assert_within(0.501);
    }
}

#[test]
fn angles_keep_their_precision_beside_quarter_turns() {
    for (dtype, bits) in [(DType::F32, 19), (DType::F64, 41)] {
        let mut worst = Worst::default();
        for mut rng in rounds() {
            let turns = (0..4000).map(|_| (rng.u64(..1 << bits) >> rng.u32(..bits)) as f64);
            let x = floats(dtype, turns.map(|turns| turns * FRAC_PI_2));
            for op in [Unary::Sin, Unary::Cos, Unary::Tan] {
                worst.measure(Elementwise::Unary(op), &[Each(&x)]);
            }
        }
        worst.assert_within(4.0);
    }
}

/// A large exponent magnifies the error of the logarithm.
#[test]
fn powers_are_accurate_up_to_overflow() {
    for (dtype, range) in [(DType::F32, 150.0), (DType::F64, 1075.0)] {
        let mut worst = Worst::default();
        for mut rng in rounds() {
            let mut x = singles(&mut rng, dtype, 5000);
            x.extend(floats(dtype, (0..5000).map(|_| 1.25 + uniform(&mut rng, 0.75))));
            let y = floats(dtype, x.iter().map(|x| uniform(&mut rng, range) / x.to_f64().log2()));
            worst.measure(POW, &[Each(&x), Each(&y)]);
        }
        worst.assert_within(4.0);
    }
}

#[test]
fn powers_with_a_constant_operand_are_accurate() {
    for dtype in WIDE {
        let mut worst = Worst::default();
        let mut constants = edges(dtype);
        constants.extend(floats(dtype, [5.0, -6.0, 10.0, 12.0, 63.0, -63.0, 64.0, 65.0]));
        for mut rng in rounds() {
            let x = singles(&mut rng, dtype, 400);
            for &constant in &constants {
                worst.measure(POW, &[Each(&x), Constant(constant)]);
                worst.measure(POW, &[Constant(constant), Each(&x)]);
            }
            worst.measure(POW, &[Shared(draw(&mut rng, dtype)), Each(&x)]);
        }
        worst.assert_within(4.0);
    }
}

fn assert_exact(op: Elementwise, operands: &[Operand], expected: &[Scalar]) {
    for (position, (actual, expected)) in run(op, operands).into_iter().zip(expected).enumerate() {
        let args: Vec<_> = arguments(operands, position).iter().map(|x| x.to_f64()).collect();
        assert_eq!(actual.to_f64(), expected.to_f64(), "{op:?} of {args:?} in {}", actual.dtype());
    }
}

#[test]
fn powers_that_fit_are_exact() {
    for (dtype, precision) in [(DType::F32, 24), (DType::F64, 53)] {
        for exponent in 1..precision {
            let fits = |base: &u64| base.checked_pow(exponent).is_some_and(|p| p >> precision == 0);
            let bases = || (1..300).take_while(fits);
            let roots = floats(dtype, bases().map(|base| base as f64 / -4.0));
            let scale = (-0.25f64).powi(exponent as i32);
            let powers = floats(dtype, bases().map(|base| base.pow(exponent) as f64 * scale));
            let y = Scalar::from_int(dtype, exponent.into());
            assert_exact(POW, &[Each(&roots), Shared(y)], &powers);
            assert_exact(POW, &[Each(&roots), Constant(y)], &powers);
        }
        for mut rng in rounds() {
            let mut x = singles(&mut rng, dtype, 10_000);
            x.retain(|x| !x.to_f64().is_nan());
            assert_exact(POW, &[Each(&x), Shared(Scalar::from_int(dtype, 1))], &x);
        }
    }
}

#[test]
fn roots_and_logarithms_of_exact_powers_are_exact() {
    for (dtype, tens, twos) in [(DType::F32, 10, -149..128), (DType::F64, 22, -1074..1024)] {
        let unary = |op, x: &[Scalar], y| assert_exact(Elementwise::Unary(op), &[Each(x)], y);
        let constant = |value| Constant(Scalar::from_f64(dtype, value));

        let exponents = floats(dtype, twos.clone().map(f64::from));
        let powers = floats(dtype, twos.map(|exponent| pxfm::f_exp2(exponent.into())));
        unary(Unary::Exp2, &exponents, &powers);
        unary(Unary::Log2, &powers, &exponents);
        assert_exact(POW, &[Shared(Scalar::from_int(dtype, 2)), Each(&exponents)], &powers);

        let exponents = floats(dtype, (0..=tens).map(f64::from));
        let powers = floats(dtype, (0..=tens).map(|exponent| 10u128.pow(exponent) as f64));
        unary(Unary::Log10, &powers, &exponents);
        assert_exact(POW, &[constant(10.0), Each(&exponents)], &powers);

        let times =
            |factor: f64, power| floats(dtype, (0..256).map(|n| factor * f64::from(n).powi(power)));
        let whole = times(1.0, 1);
        unary(Unary::Cbrt, &times(1.0, 3), &whole);
        assert_exact(POW, &[Each(&times(1.0, 2)), Shared(Scalar::from_f64(dtype, 0.5))], &whole);
        let legs = [3.0, 4.0].map(|factor| times(factor, 1));
        let hypot = Elementwise::Binary(Binary::Hypot);
        assert_exact(hypot, &[Each(&legs[0]), Each(&legs[1])], &times(5.0, 1));
    }
}

/// Four units of error would allow `exp(0) ≠ 1`, or a small nonzero `exp(-∞)`.
#[test]
fn values_at_zero_one_and_infinity_are_exact_where_they_are_round() {
    for dtype in WIDE {
        for &op in Unary::ALL.iter().filter(|&&op| unary_oracle(op).is_some()) {
            let oracle = |x| expected(Elementwise::Unary(op), &[x]);
            let points = [0.0, 1.0, 1e30, f64::INFINITY].into_iter().flat_map(|x| [x, -x]);
            let is_round = |y: f64| y.is_infinite() || (y.abs() <= 2.0 && (2.0 * y).fract() == 0.0);
            let x = floats(dtype, points.filter(|&x| is_round(oracle(x))));
            let y = floats(dtype, x.iter().map(|x| oracle(x.to_f64())));
            assert_exact(Elementwise::Unary(op), &[Each(&x)], &y);
        }
    }
}

#[test]
fn bounded_functions_keep_their_bounds() {
    for mut rng in rounds() {
        for dtype in WIDE {
            let x = singles(&mut rng, dtype, 5000);
            for op in [Unary::Sin, Unary::Cos, Unary::Tanh, Unary::Erf, Unary::Sigmoid] {
                let y = run(Elementwise::Unary(op), &[Each(&x)]);
                assert_eq!(y.iter().position(|y| y.to_f64().abs() > 1.0), None, "{op} in {dtype}");
            }
        }
    }
}
