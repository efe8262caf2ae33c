//! The derivative of a whole program, in each of its signatures.
//!
//! `wrt` lists the parameters that vary and `outputs` the results that are differentiated, both by
//! position. The derivative of an integer, or with respect to one, is zero.

use tensure_ir::{Builder, Program, Result, Type, Value, ensure, error};

use crate::forward::{Dual, Mode, Tangent, push_forward};
use crate::lean::Lean;
use crate::prune::prune;
use crate::separate::{Stage, cut_at_cotangents, separate};
use crate::subprogram::successor;
use crate::transpose::{Cotangent, Operand, transpose};

/// `(parameters…, tangents of wrt…) → (results…, tangents of outputs…)`.
pub fn jvp(program: &Program, wrt: &[usize], outputs: &[usize]) -> Result<Program> {
    with_tangents(program, wrt, outputs, Mode::Forward)
}

/// `(parameters…, cotangents of outputs…) → (results…, cotangents of wrt…)`.
pub fn pullback(program: &Program, wrt: &[usize], outputs: &[usize]) -> Result<Program> {
    reverse(program, wrt, outputs, |b, position, ty| {
        Ok(b.param(format!("cotangent{position}"), ty.clone()))
    })
}

/// A pullback in two halves, so that the second can run later, or many times.
#[derive(Clone, Debug)]
pub struct Vjp {
    /// `parameters… → (results…, residuals…)`.
    pub forward: Program,
    /// `(residuals…, cotangents of outputs…) → cotangents of wrt…`.
    pub backward: Program,
}

pub fn vjp(program: &Program, wrt: &[usize], outputs: &[usize]) -> Result<Vjp> {
    let whole = pullback(program, wrt, outputs)?;
    cut_at_cotangents(&whole, program.params().len(), program.results().len())
}

/// `parameters… → (results…, gradients of wrt…)`. The first result is the scalar that is
/// differentiated, and the others only pass through.
pub fn value_and_grad(program: &Program, wrt: &[usize]) -> Result<Program> {
    let Some(&value) = program.results().first() else {
        return Err(error!(NotScalar, "grad needs a function that returns a scalar, not nothing"));
    };
    let (ty, location) = (program.ty(value), program.producer(value).location.as_ref());
    if ty.rank() > 0 {
        return Err(error!(NotScalar, "grad needs a function that returns a scalar, not {ty}")
            .with_help("sum the result, or use vjp or jacrev for all of its derivatives")
            .at(location));
    }
    require_floats(program, wrt, "grad")?;
    if !ty.dtype.is_float() {
        return Err(error!(
            NotDifferentiable,
            "grad needs a function that returns a float, not {ty}"
        )
        .with_help("compute the result in a float dtype")
        .at(location));
    }
    reverse(program, wrt, &[0], |b, _, ty| b.full(ty, 1.0))
}

/// The same values, with every derivative zero.
pub fn no_grad(program: &Program) -> Result<Program> {
    let (mut b, args) = successor(program);
    // Stopping the operands, not the results, means that no rule of the body is ever asked for.
    let args = args.into_iter().map(|arg| b.detached(arg)).collect::<Result<Vec<_>>>()?;
    let results = b.inline(program, &args)?;
    Ok(b.finish(&results))
}

/// Refuses a derivative with respect to an integer or a `bool`.
pub(crate) fn require_floats(program: &Program, wrt: &[usize], transform: &str) -> Result<()> {
    require_positions(wrt, program.params().len(), "parameter")?;
    for param in wrt.iter().map(|&position| &program.params()[position]) {
        let (name, ty) = (&param.name, program.ty(param.value));
        if !ty.dtype.is_float() {
            return Err(error!(NotDifferentiable, "{transform} needs floats, but {name} is {ty}")
                .with_help("pass a float, or leave this argument out of argnums"));
        }
    }
    Ok(())
}

fn require_positions(positions: &[usize], count: usize, noun: &str) -> Result<()> {
    for position in positions {
        ensure!(*position < count, InvalidArgument, "there is no {noun} {position} among {count}");
    }
    Ok(())
}

/// The signature of [`jvp`]. A parameter that `wrt` lists twice has the sum of its tangents.
fn with_tangents(
    program: &Program,
    wrt: &[usize],
    outputs: &[usize],
    mode: Mode,
) -> Result<Program> {
    require_positions(wrt, program.params().len(), "parameter")?;
    require_positions(outputs, program.results().len(), "result")?;
    let (mut b, args) = successor(program);
    let mut duals: Vec<_> = args.iter().map(|&arg| Dual::constant(arg)).collect();
    for &position in wrt {
        let name = format!("d{}", program.params()[position].name);
        let tangent = b.param(name, b.ty(args[position]).clone());
        if b.dtype(tangent).is_float() {
            let sum = b.total([duals[position].tangent.live(), Some(tangent)])?;
            duals[position].tangent = sum.into();
        }
    }
    // Pruning first finds the carries that never change, which then need no storing.
    let results = push_forward(&mut b, &prune(program)?, &duals, mode)?;
    let mut values: Vec<_> = results.iter().map(|dual| dual.primal).collect();
    for Dual { primal, tangent } in outputs.iter().map(|&position| &results[position]) {
        values.push(match tangent {
            Tangent::Poisoned(error) if b.dtype(*primal).is_float() => return Err(error.clone()),
            Tangent::Live(tangent) => b.reshape(*tangent, &b.shape(*primal))?,
            Tangent::Poisoned(_) | Tangent::Zero => b.full_like(*primal, 0.0)?,
        });
    }
    prune(&b.finish(&values))
}

/// `parameters… → (results…, cotangents of wrt…)`, where `seed` makes each output's cotangent.
fn reverse(
    program: &Program,
    wrt: &[usize],
    outputs: &[usize],
    mut seed: impl FnMut(&mut Builder, usize, &Type) -> Result<Value>,
) -> Result<Program> {
    let joint = with_tangents(program, wrt, outputs, Mode::Reverse)?;
    let (mut b, args) = successor(program);
    let mut stages = vec![Stage::Known; args.len()];
    stages.resize(joint.params().len(), Stage::Unknown);
    let mut operands: Vec<_> = args.iter().map(|&arg| Operand::Known(arg)).collect();
    operands.resize(stages.len(), Operand::Linear(None));

    let mut seeds = vec![None; program.results().len()];
    for &position in outputs {
        let value = seed(&mut b, position, program.ty(program.results()[position]))?;
        seeds.push(b.dtype(value).is_float().then(|| Cotangent::new(value)));
    }
    let transposed = transpose(&mut b, &separate(&joint, &stages)?, &operands, &seeds, None)?;

    let mut results = vec![];
    for result in &transposed.results[..program.results().len()] {
        results.push(result.ok_or_else(|| {
            error!(NotDifferentiable, "a custom_jvp rule computes its result from its tangents")
                .with_help("compute the first result of the rule from the primals alone")
        })?);
    }
    for (&position, cotangent) in wrt.iter().zip(&transposed.cotangents[args.len()..]) {
        let ty = b.ty(args[position]).clone();
        let value = Cotangent::or_zeros(&mut b, *cotangent, &ty)?;
        // Sizes that are equal only by an obligation keep the parameter's spelling.
        results.push(b.reshape(value, &ty.shape)?);
    }
    prune(&b.finish(&results))
}
