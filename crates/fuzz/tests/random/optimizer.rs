//! Optimized programs against their sources, both on the interpreter.

use tensure_fuzz::{Case, Flavour, Focus};
use tensure_ir::{Result, Scalar, Sizes};
use tensure_laws::{Arithmetic, Library, Policy};
use tensure_runtime::Tensor;
use tensure_search::{Settings, optimize};

use crate::derivatives::gradient;
use crate::{Verdict, sweep};

#[test]
fn exact_math_keeps_every_bit() {
    for focus in [Focus::Everything, Focus::Loops] {
        sweep(100, Flavour { volume: 60, focus }, |case| case, same_bits);
    }
    sweep(40, Flavour { volume: 60, focus: Focus::Smooth }, gradient, same_bits);
}

#[test]
fn default_math_changes_only_rounding() {
    for (volume, focus) in [(60, Focus::Everything), (400, Focus::Products), (60, Focus::Loops)] {
        sweep(60, Flavour { volume, focus }, |case| case, |case| close(case, Arithmetic::Reorder));
    }
}

#[test]
fn smooth_programs_and_their_gradients_survive_any_math() {
    let smooth = Flavour { volume: 60, focus: Focus::Smooth };
    for math in [Arithmetic::Reorder, Arithmetic::Real] {
        sweep(50, smooth, gradient, |case| close(case, math));
    }
}

/// The results of the source and of its optimized form; none if both fail alike.
fn outcomes(case: &Case, math: Arithmetic) -> Result<Vec<(Tensor, Tensor)>, String> {
    let (policy, library) = (Policy { math, tolerance: None }, Library::shipped().clone());
    let result = optimize(&case.program, &Settings { policy, library, sizes: Sizes::new() });
    let program = result.map_err(|error| error.to_string())?.program;
    match (case.interpret(), tensure_interp::run(&program, &case.args)) {
        (Ok(expected), Ok(found)) => Ok(expected.into_iter().zip(found).collect()),
        (Err(expected), Err(found)) if expected.code() == found.code() => Ok(vec![]),
        (expected, found) => {
            Err(format!("the error is {:?}, not {:?}", found.err(), expected.err()))
        }
    }
}

fn is_same(x: Scalar, y: Scalar) -> bool {
    x == y || x.to_f64().is_nan() && y.to_f64().is_nan()
}

fn compare(expected: &Tensor, found: &Tensor, agree: impl Fn(Scalar, Scalar) -> bool) -> Verdict {
    let pairs = || expected.elements().zip(found.elements());
    let agrees = expected.ty() == found.ty() && pairs().all(|(x, y)| agree(x, y));
    if agrees { Ok(1.0) } else { Err(format!("{found:?} should be {expected:?}")) }
}

fn same_bits(case: &Case) -> Verdict {
    let outcomes = outcomes(case, Arithmetic::Exact)?;
    outcomes.iter().try_fold(1.0, |_, (expected, found)| compare(expected, found, is_same))
}

/// Regrouping moves the error of a sum's largest terms, so the tolerance is for a whole result. It
/// may also move an infinity or a NaN, so data that has one is not judged.
fn close(case: &Case, math: Arithmetic) -> Verdict {
    let outcomes = outcomes(case, math)?;
    let data = case.args.iter().chain(outcomes.iter().map(|(expected, _)| expected));
    if !data.flat_map(Tensor::elements).all(|x| x.to_f64().abs() < 1e20) {
        return Ok(0.0);
    }
    outcomes.iter().try_fold(1.0, |_, (expected, found)| {
        let scale = expected.elements().fold(1.0, |most, x| x.to_f64().abs().max(most));
        let is_near = |x: Scalar, y: Scalar| (x.to_f64() - y.to_f64()).abs() <= 1e-4 * scale;
        compare(expected, found, |x, y| x == y || x.dtype().is_float() && is_near(x, y))
    })
}
