//! What each command does with its program.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tensure_driver::file::coincide;
use tensure_driver::{Checked, Loaded, Options, ProgramFile, Stopwatch, TYPICAL_SIZE, made_up};
use tensure_ir::{Code, Condition, Error, Program, Result, Sizes, Type, ensure, error};
use tensure_runtime::Tensor;

use crate::arguments::{Build, ProgramCommand, Target, Trial};
use crate::{certify, explain, files, inputs, model, show};

/// The value of a size that `emit` and `bench` are not given, where the requirements allow.
const DEFAULT_SIZE: i64 = 64;
/// How long `bench` measures, unless one call takes longer.
const BENCH_TIME: Duration = Duration::from_millis(300);

pub(crate) fn execute(command: &ProgramCommand, source: &ProgramFile) -> Result<()> {
    ensure_sources_survive(command)?;
    let (main, given) = match (source.model()?, command.call()) {
        (Some(model), Some(call)) => model::load(&model, call)?,
        (Some(model), None) => (Loaded::imported(model.program()?.clone()), vec![]),
        (None, call) => {
            let main = source.load(matches!(command, ProgramCommand::Check { .. }))?;
            let given = call.map_or(Ok(vec![]), |call| inputs::read(main.checked.program(), call));
            let given = given.map_err(|error| blame(error, &main))?;
            (main, given)
        }
    };
    let checked = &main.checked;
    let outcome = match command {
        ProgramCommand::Run { call, output, json, debug_nans } => {
            let options = call.choices.options();
            let options = options.map(|options| Options { debug_nans: *debug_nans, ..options });
            options.and_then(|options| run(checked, given, &options, output.as_deref(), *json))
        }
        ProgramCommand::Check { .. } => print(|out| signature(out, &main)),
        ProgramCommand::Opt(opt) => certify::opt(source, &main, opt),
        ProgramCommand::Verify(verify) => certify::verify(checked, verify),
        ProgramCommand::Explain { trial, output } => {
            explain(checked, source, trial, &given, output.as_deref())
        }
        ProgramCommand::Emit { trial, to, output } => {
            emit(checked, trial, &given, *to, output.as_deref())
        }
        ProgramCommand::Build(arguments) => build(checked, arguments),
        ProgramCommand::Bench { trial, json } => bench(checked, trial, given, *json),
    };
    outcome.map_err(|error| blame(error, &main))
}

/// Refuses to write over a file that the command reads, unless with one of its kind: a program may
/// replace its source, and results an `.npz` file of inputs.
fn ensure_sources_survive(command: &ProgramCommand) -> Result<()> {
    let (output, is_program) = match command {
        ProgramCommand::Run { output, .. } | ProgramCommand::Explain { output, .. } => {
            (output.as_deref(), false)
        }
        ProgramCommand::Emit { output, to, .. } => {
            (output.as_deref(), matches!(to, Target::Text | Target::Onnx))
        }
        ProgramCommand::Opt(opt) => (opt.output.as_deref(), true),
        ProgramCommand::Build(_)
        | ProgramCommand::Check { .. }
        | ProgramCommand::Verify(_)
        | ProgramCommand::Bench { .. } => (None, false),
    };
    let Some(output) = output else { return Ok(()) };
    let is_run = matches!(command, ProgramCommand::Run { .. });
    let words = command.call().into_iter().flat_map(|call| &call.inputs);
    let inputs = words
        .map(|word| Path::new(word.split_once('=').map_or(word.as_str(), |(_, value)| value)))
        .filter(|path| path.is_file() && !(is_run && path.extension() == Some("npz".as_ref())));
    let laws = command.laws().iter().map(PathBuf::as_path);
    let mut read = inputs.chain(laws).chain((!is_program).then(|| command.program()));
    read.try_for_each(|path| certify::ensure_apart(&[path, output]))
}

/// What is wrong with a call as a whole points to `main`.
fn blame(error: Error, main: &Loaded) -> Error {
    match error.code() {
        Code::BadFile | Code::CertificateRejected => error,
        _ => error.at(main.location.as_ref()),
    }
}

/// Writes to standard output. A reader that has seen enough, such as `head`, is no failure.
pub(crate) fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(error!(BadFile, "cannot write to standard output: {cause}"))
        }
        _ => Ok(()),
    }
}

fn signature(out: &mut dyn Write, main: &Loaded) -> io::Result<()> {
    let program = main.checked.program();
    let params = program.params().iter().zip(&main.specs);
    let params: Vec<_> = params.map(|(param, spec)| format!("{}: {spec}", param.name)).collect();
    let results: Vec<_> = program.result_types().iter().map(Type::to_string).collect();
    let results =
        if let [only] = &results[..] { only.clone() } else { format!("({})", results.join(", ")) };
    writeln!(out, "main({}) -> {results}", params.join(", "))?;
    program.requires().iter().try_for_each(|condition| writeln!(out, "  requires {condition}"))
}

fn run(
    checked: &Checked,
    given: Vec<Option<Tensor>>,
    options: &Options,
    output: Option<&Path>,
    json: bool,
) -> Result<()> {
    let results = checked.run(&inputs::complete(checked.program(), given)?, options)?;
    if let Some(path) = output {
        files::replace(path, |file| files::npz::write(file, &results))?;
    }
    print(|out| match output {
        _ if json => show::json(out, &results),
        Some(_) => results.iter().enumerate().try_for_each(|(at, result)| {
            writeln!(out, "{}: {}", files::npz::result_name(at), result.ty())
        }),
        None => results.iter().try_for_each(|result| show::plain(out, result)),
    })
}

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

fn explain(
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

fn emit(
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

fn build(checked: &Checked, Build { program, output, sizes, rules }: &Build) -> Result<()> {
    let is_apart = [output, &output.with_extension("h")].iter().all(|it| !coincide(it, program));
    ensure!(is_apart, InvalidArgument, "the library would overwrite {}", program.display());
    let header = checked.build(output, sizes, &rules.options()?)?;
    print(|out| writeln!(out, "{}\n{}", output.display(), header.display()))
}

fn bench(checked: &Checked, trial: &Trial, given: Vec<Option<Tensor>>, json: bool) -> Result<()> {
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
