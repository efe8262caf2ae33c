//! Forward mode against finite differences, and reverse mode against forward mode.

use fastrand::Rng;
use tensure_fuzz::{Case, Flavour, Focus, random_tensor};
use tensure_ir::{Builder, DType, Op, Program, Result, Type};
use tensure_runtime::Tensor;
use tensure_transform::{jvp, pullback};

use crate::{Verdict, sweep};

const SMOOTH: Flavour = Flavour { volume: 40, focus: Focus::Smooth };

#[test]
fn derivatives_match_finite_differences() {
    sweep(300, SMOOTH, |case| case, derivatives_agree);
}

#[test]
fn derivatives_of_gradients_match_finite_differences() {
    sweep(120, SMOOTH, gradient, derivatives_agree);
}

#[test]
fn a_wrong_derivative_is_noticed() {
    let (mut b, ty) = (Builder::new(), Type::concrete(DType::F64, &[3]));
    let x = b.param("x", ty.clone());
    let frozen = b.apply(Op::StopGradient, &[x]).unwrap();
    let square = b.mul(x, frozen).unwrap();
    let case = Case {
        program: b.finish(&[square]),
        args: vec![random_tensor(&mut Rng::with_seed(0), &ty)],
    };
    assert!(derivatives_agree(&case).unwrap_err().contains("finite differences"));
}

fn float_positions(types: &[Type]) -> Vec<usize> {
    (0..types.len()).filter(|&i| types[i].dtype.is_float()).collect()
}

type Transform = fn(&Program, &[usize], &[usize]) -> Result<Program>;

/// The case differentiated in all its floats, with random tangents or cotangents.
fn differentiated(case: &Case, transform: Transform) -> Result<Case> {
    let Case { program, args } = case;
    let [wrt, outputs] =
        [program.param_types(), program.result_types()].map(|types| float_positions(&types));
    let (program, mut rng) = (transform(program, &wrt, &outputs)?, Rng::with_seed(1));
    let seeds =
        program.param_types().into_iter().skip(args.len()).map(|ty| random_tensor(&mut rng, &ty));
    Ok(Case { args: args.iter().cloned().chain(seeds).collect(), program })
}

/// The case's reverse-mode program. If there is none, the first-order test says why.
pub fn gradient(case: Case) -> Case {
    differentiated(&case, pullback).unwrap_or(case)
}

/// The elements of all the float tensors, end to end.
fn flatten(tensors: &[Tensor]) -> Vec<f64> {
    let floats = tensors.iter().filter(|tensor| tensor.dtype().is_float());
    floats.flat_map(|tensor| tensor.as_slice::<f64>()).copied().collect()
}

/// The float results, with the arguments moved along `direction`.
fn displaced(case: &Case, direction: &[f64], distance: f64) -> Result<Vec<f64>> {
    let (mut moved, mut direction) = (case.clone(), direction.iter());
    for arg in moved.args.iter_mut().filter(|arg| arg.dtype() == DType::F64) {
        arg.make_mut::<f64>()?
            .iter_mut()
            .zip(&mut direction)
            .for_each(|(x, dx)| *x += distance * dx);
    }
    Ok(flatten(&moved.interpret()?))
}

fn derivatives_agree(case: &Case) -> Verdict {
    const STEP: f64 = 1e-5;
    let text = |error: tensure_ir::Error| error.to_string();
    let results = case.interpret().map_err(text)?;
    let (inputs, outputs, values) = (case.args.len(), results.len(), flatten(&results));
    let run = |transform| {
        let case = differentiated(case, transform).map_err(text)?;
        let all = case.interpret().map_err(text)?;
        Ok::<_, String>([&all[..outputs], &case.args[inputs..], &all[outputs..]].map(flatten))
    };
    let [forward_values, direction, tangents] = run(jvp)?;
    let [reverse_values, cotangents, gradients] = run(pullback)?;
    let scale = values.iter().fold(1.0, |scale, x| x.abs().max(scale));
    if scale > 1e6 || values.iter().any(|x| x.is_nan()) {
        return Ok(0.0);
    }
    for again in [forward_values, reverse_values] {
        if !again.iter().zip(&values).all(|(a, b)| (a - b).abs() <= 1e-11 * scale) {
            return Err("differentiation changed the results".into());
        }
    }

    // Where the slopes on the two sides disagree, or change with the step, the function has a
    // kink or a jump there, or is too wild to measure.
    let at = [-1.0, -0.25, 0.25, 1.0].map(|steps| displaced(case, &direction, steps * STEP));
    let [far_left, left, right, far_right] =
        at.map(|values| values.expect("no check reads a float"));
    let mut judged = 0;
    for (i, &tangent) in tangents.iter().enumerate() {
        let (coarse, fine) =
            ((far_right[i] - far_left[i]) / (2.0 * STEP), (right[i] - left[i]) / (STEP / 2.0));
        let bend = (right[i] - 2.0 * values[i] + left[i]) / (STEP / 4.0);
        let tolerance = 1e-6 * (1.0 + fine.abs()) + 1e-8 * scale;
        if (coarse - fine).abs() < tolerance / 10.0 && bend.abs() < 1e3 * tolerance {
            judged += 1;
            if (tangent - fine).abs() > tolerance + bend.abs() || tangent.is_nan() {
                return Err(format!(
                    "tangent {i} is {tangent}, but finite differences give {fine}"
                ));
            }
        }
    }

    let dot = |a: &[f64], b: &[f64]| {
        a.iter().zip(b).fold((0.0, 0.0), |(sum, size), (x, y)| (sum + x * y, size + (x * y).abs()))
    };
    let ((forward, a), (reverse, b)) = (dot(&cotangents, &tangents), dot(&gradients, &direction));
    if forward.is_finite()
        && ((forward - reverse).abs() > 1e-9 * (scale + a + b) || reverse.is_nan())
    {
        return Err(format!("forward mode gives {forward}, but reverse mode {reverse}"));
    }
    Ok(if tangents.is_empty() { 1.0 } else { f64::from(judged) / tangents.len() as f64 })
}
