//! Derivatives of code that overwrites its buffers. The door turns mutation into values, so this is
//! an ordinary derivative of `initial contents → (final contents, result)`. Nothing is written
//! until all has been checked and computed.

use tensure_ir::{Error, Result, Scalar, error};
use tensure_runtime::Tensor;

use crate::conform::mismatch;
use crate::scope::{Purpose, located};
use crate::staged::stage_for;
use crate::{Array, Buffer, Input, Staged, compile, is_tracing};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// A shadow holds the tangent of its buffer, before and after.
    Forward,
    /// A shadow enters as the cotangent of the final contents, and leaves as that of the initial.
    Reverse,
}

/// An array argument: `Duplicated` if it has a shadow, else `Const`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Activity {
    pub primal: Buffer,
    pub shadow: Option<Buffer>,
}

/// What tracing the user's function gives.
pub struct Mutation {
    /// The final contents of each distinct buffer; the array that it was given, if unchanged.
    pub contents: Vec<Array>,
    pub result: Option<Array>,
}

/// The function's result, if it has one; and in forward mode, the tangent of that.
#[derive(Debug)]
pub struct Outcome {
    pub result: Option<Tensor>,
    pub tangent: Option<Tensor>,
}

/// Differentiates `f(contents, positions)`, which gets the contents of each distinct buffer and,
/// for each of `args`, the position of its buffer among those.
pub fn autodiff<E: From<Error>>(
    mode: Mode,
    args: &[Activity],
    f: impl FnOnce(&[Array], &[usize]) -> Result<Mutation, E>,
) -> Result<Outcome, E> {
    let (buffers, positions) = distinct_buffers(args).map_err(located)?;
    let input = |buffer: &Named| Input::new("buffer", buffer.activity.primal.ty(), false);
    let inputs: Vec<_> = buffers.iter().map(input).collect();
    let mut written = vec![];
    let staged = stage_for(Purpose::Differentiate, &inputs, |initial| {
        let Mutation { contents, result } = f(initial, &positions)?;
        let mut results = vec![];
        for (position, (before, buffer)) in initial.iter().zip(&buffers).enumerate() {
            let after = contents.get(position).unwrap_or(before);
            written.push(!after.is(before));
            results.push(after.conform(&before.ty(), || {
                format!("what is left in argument {}", buffer.position)
            })?);
        }
        Ok::<_, E>([results, Vec::from_iter(result)].concat())
    })?;
    check_writes(mode, &buffers, &written).map_err(located)?;
    Ok(run(mode, &staged, &buffers, &written).map_err(located)?)
}

/// A distinct buffer, with the position of the first argument that names it.
struct Named<'a> {
    position: usize,
    activity: &'a Activity,
}

fn aliased(first: &str, second: &str) -> Error {
    error!(Aliased, "{first} shares memory with {second}")
        .with_help("copy one of them; only the very same Duplicated pair may be passed twice")
}

fn distinct_buffers(args: &[Activity]) -> Result<(Vec<Named<'_>>, Vec<usize>)> {
    if is_tracing() {
        return Err(error!(NotSpecializable, "autodiff writes to memory, so it cannot be traced")
            .with_help("use jvp or vjp inside a traced function"));
    }
    let (mut buffers, mut positions) = (Vec::<Named>::new(), vec![]);
    for (position, activity) in args.iter().enumerate() {
        let same = buffers.iter().position(|b| b.activity == activity && activity.shadow.is_some());
        positions.push(same.unwrap_or(buffers.len()));
        if same.is_some() {
            continue;
        }
        check_shadow(position, activity)?;
        // Two constants may overlap as long as both are only read, which is not yet known.
        for earlier in
            buffers.iter().filter(|b| b.activity.shadow.is_some() || activity.shadow.is_some())
        {
            for (name, buffer) in parts(position, activity) {
                let mut others = parts(earlier.position, earlier.activity);
                if let Some((other, _)) = others.find(|(_, other)| buffer.overlaps(other)) {
                    return Err(aliased(&name, &other));
                }
            }
        }
        buffers.push(Named { position, activity });
    }
    Ok((buffers, positions))
}

fn parts(position: usize, activity: &Activity) -> impl Iterator<Item = (String, &Buffer)> {
    let shadow =
        activity.shadow.iter().map(move |s| (format!("the shadow of argument {position}"), s));
    [(format!("argument {position}"), &activity.primal)].into_iter().chain(shadow)
}

fn check_shadow(position: usize, Activity { primal, shadow }: &Activity) -> Result<()> {
    let Some(shadow) = shadow else { return Ok(()) };
    let (ty, found) = (primal.ty(), shadow.ty());
    if let Some(code) = mismatch(&found, &ty) {
        let message = format!("argument {position} is {ty}, but its shadow is {found}");
        return Err(Error::new(code, message).with_help("give the shadow the type of its buffer"));
    }
    if !ty.dtype.is_float() {
        return Err(error!(DType, "argument {position} is {ty}, which has no derivative")
            .with_help("pass it as Const"));
    }
    if primal.overlaps(shadow) {
        return Err(aliased(&format!("argument {position}"), "its own shadow"));
    }
    Ok(())
}

fn check_writes(mode: Mode, buffers: &[Named], written: &[bool]) -> Result<()> {
    for (&Named { position, activity }, &written) in buffers.iter().zip(written) {
        let changes = [written, written || mode == Mode::Reverse];
        for ((name, buffer), _) in parts(position, activity).zip(changes).filter(|part| part.1) {
            buffer.ensure_writable(&name)?;
        }
        let overlaps = |other: &&Named| {
            other.position != position && other.activity.primal.overlaps(&activity.primal)
        };
        if written && let Some(other) = buffers.iter().find(overlaps) {
            return Err(aliased(
                &format!("argument {position}"),
                &format!("argument {}", other.position),
            ));
        }
    }
    Ok(())
}

fn run(mode: Mode, staged: &Staged, buffers: &[Named], written: &[bool]) -> Result<Outcome> {
    let result = staged.program.result_types().into_iter().nth(buffers.len());
    if let Some(ty) = result.as_ref().filter(|ty| ty.rank() > 0) {
        return Err(error!(NotScalar, "autodiff needs a scalar result or none, but got {ty}")
            .with_help("write an array result into a Duplicated buffer"));
    }
    let shadows =
        buffers.iter().enumerate().filter_map(|(i, b)| Some((i, b.activity.shadow.as_ref()?)));
    let (active, shadows): (Vec<_>, Vec<_>) = shadows.unzip();
    let mut args = buffers.iter().map(|b| b.activity.primal.read()).collect::<Result<Vec<_>>>()?;
    for capture in &staged.captures {
        let tensor = capture.as_tensor().filter(|_| capture.is_concrete()).ok_or_else(|| {
            error!(InvalidArgument, "the function given to autodiff closes over a tape variable")
                .with_help("use the variable's value")
        });
        args.push(tensor?.clone());
    }
    for shadow in &shadows {
        args.push(shadow.read()?);
    }
    let outputs: Vec<_> =
        active.iter().copied().chain(result.as_ref().map(|_| buffers.len())).collect();
    let program = match mode {
        Mode::Forward => tensure_transform::jvp(&staged.program, &active, &outputs)?,
        Mode::Reverse => {
            args.extend(result.as_ref().map(|ty| Tensor::scalar(Scalar::from_int(ty.dtype, 1))));
            tensure_transform::pullback(&staged.program, &active, &outputs)?
        }
    };
    let mut results = compile(&program, &staged.options)?.run(&args)?;
    let derivatives = results.split_off(staged.weak.len());
    for ((buffer, contents), _) in buffers.iter().zip(&results).zip(written).filter(|b| *b.1) {
        buffer.activity.primal.write(contents)?;
    }
    for ((shadow, derivative), &position) in shadows.iter().zip(&derivatives).zip(&active) {
        if written[position] || mode == Mode::Reverse {
            shadow.write(derivative)?;
        }
    }
    let (result, tangent) = (results.get(buffers.len()), derivatives.get(active.len()));
    Ok(Outcome { result: result.cloned(), tangent: tangent.cloned() })
}
