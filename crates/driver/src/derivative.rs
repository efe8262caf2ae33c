//! Derivatives in both modes. Each is taken in all the arguments: a door closes over the others.

use std::iter::repeat;

use tensure_ir::{Builder, Error, Op, Program, Result, Type, ensure, error};
use tensure_transform as transform;

use crate::scope::{Purpose, located};
use crate::staged::stage_for;
use crate::{Array, Input, Staged};

/// The positions of the arguments, which must be floats.
fn positions(args: &[Array]) -> Result<Vec<usize>> {
    match args.iter().position(|arg| !arg.dtype().is_float()) {
        None => Ok(every(args.len())),
        Some(position) => {
            let ty = args[position].ty();
            Err(located(
                error!(
                    NotDifferentiable,
                    "cannot differentiate in input {position}, which is {ty}"
                )
                .with_help("pass a float, such as 2.0 for 2, or leave this argument out"),
            ))
        }
    }
}

fn every(count: usize) -> Vec<usize> {
    (0..count).collect()
}

/// Gives the results of `f`, and the gradient of the first in each argument. The other
/// results are auxiliary.
pub fn value_and_grad<E: From<Error>>(
    args: &[Array],
    f: impl FnOnce(&[Array]) -> Result<Vec<Array>, E>,
) -> Result<(Vec<Array>, Vec<Array>), E> {
    let wrt = positions(args)?;
    let staged = stage_for(Purpose::Differentiate, &Input::like(args), f)?;
    let program = transform::value_and_grad(&staged.program, &wrt);
    Ok(staged.call_derived(program, (args, &[]), args.iter().map(Array::is_weak))?)
}

/// Gives the results of `f` and their tangents.
pub fn jvp<E: From<Error>>(
    primals: &[Array],
    tangents: &[Array],
    f: impl FnOnce(&[Array]) -> Result<Vec<Array>, E>,
) -> Result<(Vec<Array>, Vec<Array>), E> {
    let (primals, tangents) = pair_up(primals, tangents).map_err(located)?;
    let staged = stage_for(Purpose::Differentiate, &Input::like(&primals), f)?;
    let program = transform::jvp(&staged.program, &every(primals.len()), &every(staged.weak.len()));
    Ok(staged.call_derived(program, (&primals, &tangents), staged.weak.clone())?)
}

/// Gives each primal and its tangent one type.
fn pair_up(primals: &[Array], tangents: &[Array]) -> Result<(Vec<Array>, Vec<Array>)> {
    let (count, given) = (primals.len(), tangents.len());
    ensure!(count == given, InvalidArgument, "jvp got {count} primals but {given} tangents");
    let pair = |(position, (primal, tangent)): (usize, (&Array, &Array))| {
        let primal = primal.yield_to(tangent.dtype())?;
        let tangent = tangent.conform(&primal.ty(), || format!("tangent {position}"))?;
        Ok((primal, tangent))
    };
    primals.iter().zip(tangents).enumerate().map(pair).collect()
}

/// Takes cotangents of a function's results to those of its arguments, any number of times.
#[derive(Debug)]
pub struct Pullback {
    backward: Staged,
    residuals: Vec<Array>,
    /// The type of each result that has a cotangent.
    results: Vec<Type>,
}

/// For `f` that gives `(outputs, auxiliary)`: all its results, and the pullback of the outputs.
pub fn vjp<E: From<Error>>(
    primals: &[Array],
    f: impl FnOnce(&[Array]) -> Result<(Vec<Array>, Vec<Array>), E>,
) -> Result<(Vec<Array>, Pullback), E> {
    let (staged, outputs) = stage_with_aux(primals, f)?;
    let (program, wrt) = (&staged.program, every(primals.len()));
    let (results, residuals, backward) = if staged.options.debug_nans {
        // A residual may hold a NaN that is later masked, and would not say where it was made.
        let backward = recomputing_pullback(program, &wrt, &outputs).map_err(located)?;
        (staged.call(primals)?, [primals, &staged.captures].concat(), backward)
    } else {
        let transform::Vjp { forward, backward } =
            transform::vjp(program, &wrt, &outputs).map_err(located)?;
        let (results, residuals) =
            staged.call_derived(Ok(forward), (primals, &[]), repeat(false))?;
        (results, residuals, backward)
    };
    let weak = primals.iter().map(Array::is_weak).collect();
    let backward = Staged::new(backward, vec![], weak, staged.options.clone());
    let types = results[..outputs.len()].iter().map(Array::ty).collect();
    Ok((results, Pullback { backward, residuals, results: types }))
}

/// `(parameters…, cotangents of outputs…) → cotangents of wrt…`.
fn recomputing_pullback(program: &Program, wrt: &[usize], outputs: &[usize]) -> Result<Program> {
    let (whole, mut builder) = (transform::pullback(program, wrt, outputs)?, Builder::new());
    let params = builder.params_of(&whole, Type::clone);
    let results = builder.inline(&whole, &params)?;
    Ok(builder.finish(&results[program.results().len()..]))
}

impl Pullback {
    pub fn call(&self, cotangents: &[Array]) -> Result<Vec<Array>> {
        let (given, needed) = (cotangents.len(), self.results.len());
        if given != needed {
            return Err(located(error!(
                InvalidArgument,
                "the pullback takes {needed} cotangents, not {given}"
            )));
        }
        let mut args = self.residuals.clone();
        for (position, (cotangent, ty)) in cotangents.iter().zip(&self.results).enumerate() {
            args.push(cotangent.conform(ty, || format!("cotangent {position}"))?);
        }
        self.backward.call(&args)
    }
}

/// Traces a function that gives `(outputs, auxiliary)`, and tells where the outputs are.
fn stage_with_aux<E: From<Error>>(
    args: &[Array],
    f: impl FnOnce(&[Array]) -> Result<(Vec<Array>, Vec<Array>), E>,
) -> Result<(Staged, Vec<usize>), E> {
    let mut count = 0;
    let staged = stage_for(Purpose::Differentiate, &Input::like(args), |args| {
        let (outputs, auxiliary) = f(args)?;
        count = outputs.len();
        Ok::<_, E>([outputs, auxiliary].concat())
    })?;
    Ok((staged, every(count)))
}

/// For `f` that gives `(outputs, auxiliary)`: all its results, and a block of the Jacobian for each
/// output and, within that, each argument. A block has the output's axes first.
pub fn jacfwd<E: From<Error>>(
    args: &[Array],
    f: impl FnOnce(&[Array]) -> Result<(Vec<Array>, Vec<Array>), E>,
) -> Result<(Vec<Array>, Vec<Array>), E> {
    jacobian(transform::jacfwd, args, f)
}

/// As [`jacfwd`], in reverse mode.
pub fn jacrev<E: From<Error>>(
    args: &[Array],
    f: impl FnOnce(&[Array]) -> Result<(Vec<Array>, Vec<Array>), E>,
) -> Result<(Vec<Array>, Vec<Array>), E> {
    jacobian(transform::jacrev, args, f)
}

fn jacobian<E: From<Error>>(
    mode: fn(&Program, &[usize], &[usize]) -> Result<Program>,
    args: &[Array],
    f: impl FnOnce(&[Array]) -> Result<(Vec<Array>, Vec<Array>), E>,
) -> Result<(Vec<Array>, Vec<Array>), E> {
    let wrt = positions(args)?;
    let (staged, outputs) = stage_with_aux(args, f)?;
    Ok(staged.call_derived(mode(&staged.program, &wrt, &outputs), (args, &[]), repeat(false))?)
}

/// The same value, with a zero derivative.
pub fn stop_gradient(x: &Array) -> Result<Array> {
    if x.is_concrete() {
        return Ok(x.clone());
    }
    x.map(|builder, x| builder.apply(Op::StopGradient, &[x]))
}

/// Calls `f` with no derivative flowing in or out. It is not traced apart, so on a tape it may
/// still branch on values.
pub fn no_grad<E: From<Error>>(
    args: &[Array],
    f: impl FnOnce(&[Array]) -> Result<Vec<Array>, E>,
) -> Result<Vec<Array>, E> {
    let stop = |arrays: &[Array]| arrays.iter().map(stop_gradient).collect::<Result<Vec<_>>>();
    Ok(stop(&f(&stop(args)?)?)?)
}
