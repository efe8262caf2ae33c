//! `explain`, `emit` and `bench`: the commands for which sizes are enough, and inputs may be left
//! out.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use tensure_driver::{Checked, ProgramFile, Stopwatch, TYPICAL_SIZE, made_up};
use tensure_ir::{Condition, Program, Result, Sizes, Type, error};
use tensure_runtime::Tensor;

use crate::arguments::{Target, Trial};
use crate::show::print;
use crate::{explain, files};

/// The value of a size that `emit` and `bench` are not given, where the requirements allow.
const DEFAULT_SIZE: i64 = 64;
/// How long `bench` measures, unless one call takes longer.
const BENCH_TIME: Duration = Duration::from_millis(300);

/// The type of each argument of a trial. Sizes agree with the inputs and the `--size` options, and
/// are otherwise near `typical`.
fn argument_types(
    checked: &Checked,
    trial: &Trial,
    given: &[Option<Tensor>],
    typical: i64,
) -> Result<Vec<Type>> {
    let (program, mut facts) = (checked.program(), vec![]);
    for (ty, tensor) in program.param_types().iter().zip(given) {
        let sizes = tensor.iter().flat_map(Tensor::shape);
        facts.extend(ty.shape.iter().zip(sizes).map(|(dim, &size)| Condition::equal(dim, size)));
    }
    let is_complete = trial.sizes.is_empty() && given.iter().all(Option::is_some);
    let sizes = if is_complete {
        Sizes::new()
    } else {
        checked.choose_sizes(&trial.sizes, facts, typical)?
    };
    let types = program.param_types().into_iter().zip(given);
    Ok(types
        .map(|(ty, tensor)| tensor.as_ref().map_or_else(|| ty.substitute(&sizes), Tensor::ty))
        .collect())
}

fn describe_call(program: &Program, types: &[Type]) -> String {
    let args =
        program.params().iter().zip(types).map(|(param, ty)| format!("{}: {ty}", param.name));
    format!("main({})", args.collect::<Vec<_>>().join(", "))
}

pub(crate) fn explain(
    checked: &Checked,
    source: &ProgramFile,
    trial: &Trial,
    given: &[Option<Tensor>],
    output: Option<&Path>,
) -> Result<()> {
    let (program, options) = (checked.program(), trial.call.choices.options()?);
    let types = argument_types(checked, trial, given, TYPICAL_SIZE)?;
    let explanation = checked.explain(&types, &options)?;
    let call = describe_call(program, &types);
    let subject =
        explain::Subject { source, call: &call, options: &options, explanation: &explanation };
    if let Some(path) = output {
        files::replace(path, |file| explain::page(&mut BufWriter::new(file), &subject))?;
    }
    print(|out| explain::text(out, &subject))
}

pub(crate) fn emit(
    checked: &Checked,
    trial: &Trial,
    given: &[Option<Tensor>],
    to: Target,
    output: Option<&Path>,
) -> Result<()> {
    let program = checked.program();
    let types = || argument_types(checked, trial, given, DEFAULT_SIZE);
    let is_general = trial.call.inputs.is_empty() && trial.sizes.is_empty();
    let text = match to {
        Target::Text if is_general => tensure_syntax::print(program)?,
        Target::Text => tensure_syntax::print(&checked.specialize(&types()?)?)?,
        Target::Onnx if is_general => return write_model(&checked.to_onnx()?, output),
        Target::Onnx => return write_model(&checked.at(&types()?)?.to_onnx()?, output),
        Target::Mlir if is_general => checked.to_mlir()?,
        Target::Mlir => checked.at(&types()?)?.to_mlir()?,
        Target::Asm => {
            let types = types()?;
            let code =
                checked.compile_for(&types, &trial.call.choices.options()?)?.disassemble()?;
            format!("; {}\n{code}", describe_call(program, &types))
        }
    };
    match output {
        Some(path) => files::replace(path, |file| file.write_all(text.as_bytes())),
        None => print(|out| out.write_all(text.as_bytes())),
    }
}

fn write_model(bytes: &[u8], output: Option<&Path>) -> Result<()> {
    match output {
        Some(path) => files::replace(path, |file| file.write_all(bytes)),
        None if io::stdout().is_terminal() => {
            Err(error!(InvalidArgument, "an ONNX model is not text")
                .with_help("name a file with -o"))
        }
        None => print(|out| out.write_all(bytes)),
    }
}

pub(crate) fn bench(
    checked: &Checked,
    trial: &Trial,
    given: Vec<Option<Tensor>>,
    json: bool,
) -> Result<()> {
    let (program, options) = (checked.program(), trial.call.choices.options()?);
    let types = argument_types(checked, trial, &given, DEFAULT_SIZE)?;
    let start = Instant::now();
    let compiled = checked.compile_for(&types, &options)?;
    let compile = start.elapsed().as_secs_f64();
    let args =
        given.into_iter().zip(&types).map(|(tensor, ty)| tensor.map_or_else(|| made_up(ty), Ok));
    let args = args.collect::<Result<Vec<_>>>()?;

    let watch = Stopwatch::new(|| compiled.run(&args))?;
    let (start, mut samples) = (Instant::now(), vec![]);
    while samples.len() < 3 || start.elapsed() < BENCH_TIME {
        samples.push(watch.sample()?);
    }
    samples.sort_by(f64::total_cmp);

    let (median, best, calls) =
        (samples[samples.len() / 2], samples[0], samples.len() * watch.batch() as usize);
    let (stats, threads) = (compiled.stats(), tensure_runtime::threads());
    let (kernels, bytes) = (stats.kernels, stats.temporary_bytes);
    print(|out| {
        if json {
            write!(out, r#"{{"compile_seconds": {compile:e}, "median_seconds": {median:e}, "#)?;
            write!(out, r#""best_seconds": {best:e}, "calls": {calls}, "threads": {threads}, "#)?;
            return writeln!(out, r#""kernels": {kernels}, "temporary_bytes": {bytes}}}"#);
        }
        let [compile, median, best] = [compile, median, best].map(Duration::from_secs_f64);
        writeln!(out, "{}", describe_call(program, &types))?;
        writeln!(out, "compile      {compile:.2?}")?;
        writeln!(out, "run          {median:.2?} (median of {calls} calls; best {best:.2?})")?;
        writeln!(out, "threads      {threads}\nkernels      {kernels}\ntemporaries  {bytes} bytes")
    })
}
