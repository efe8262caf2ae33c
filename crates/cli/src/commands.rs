//! What each command does.

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use tensure_driver::{Checked, Options};
use tensure_ir::{Code, Condition, Dim, Program, Result, Scalar, Sizes, Type, ensure, error};
use tensure_runtime::Tensor;
use tensure_smt::Z3;
use tensure_syntax::Main;

use crate::arguments::{Call, Command, Target, Trial};
use crate::report::Source;
use crate::{files, inputs, show};

/// The value of a size that `emit` and `bench` are not given, where the requirements allow.
const DEFAULT_SIZE: i64 = 64;
/// How long `bench` measures, unless one call takes longer.
const BENCH_TIME: Duration = Duration::from_millis(300);

pub(crate) fn execute(command: &Command, source: &Source) -> Result<()> {
    let main = tensure_syntax::parse_main(&source.text, &source.name)?;
    let is_strict = matches!(command, Command::Check { .. });
    let outcome = Checked::new(&main.program, is_strict).and_then(|checked| match command {
        Command::Run { call, output, json } => run(&checked, call, output.as_deref(), *json),
        Command::Check { .. } => print(|out| signature(out, &main)),
        Command::Emit { trial, to, output } => emit(&checked, trial, *to, output.as_deref()),
        Command::Bench { trial, json } => bench(&checked, trial, *json),
    });
    // What is wrong with a call as a whole points to `main`.
    outcome.map_err(|error| {
        if error.code() == Code::BadFile { error } else { error.at(Some(&main.location)) }
    })
}

/// Writes to standard output. A reader that has seen enough, such as `head`, is no failure.
fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(error!(BadFile, "cannot write to standard output: {cause}"))
        }
        _ => Ok(()),
    }
}

fn options(call: &Call) -> Result<Options> {
    call.threads.map(|count| tensure_runtime::set_threads(count as usize)).transpose()?;
    Ok(Options { math: call.math, backend: call.backend, ..Options::default() })
}

fn signature(out: &mut dyn Write, main: &Main) -> io::Result<()> {
    let params = main.program.params().iter().zip(&main.specs);
    let params: Vec<_> = params.map(|(param, spec)| format!("{}: {spec}", param.name)).collect();
    let results: Vec<_> = main.program.result_types().iter().map(Type::to_string).collect();
    let results =
        if let [only] = &results[..] { only.clone() } else { format!("({})", results.join(", ")) };
    writeln!(out, "main({}) -> {results}", params.join(", "))?;
    main.program.requires().iter().try_for_each(|condition| writeln!(out, "  requires {condition}"))
}

fn run(checked: &Checked, call: &Call, output: Option<&Path>, json: bool) -> Result<()> {
    let args = inputs::complete(checked.program(), inputs::read(checked.program(), call)?)?;
    let results = checked.run(&args, &options(call)?)?;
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

/// Sizes that agree with the inputs and the `--size` options, and that meet the requirements.
fn choose_sizes(program: &Program, trial: &Trial, given: &[Option<Tensor>]) -> Result<Sizes> {
    let (symbols, mut facts) = (program.symbols(), vec![]);
    for (name, size) in &trial.sizes {
        ensure!(
            symbols.contains(name.as_str()),
            InvalidArgument,
            "the program has no size `{name}`"
        );
        facts.push(Condition::equal(Dim::symbol(name.as_str()), *size));
    }
    for (ty, tensor) in program.param_types().iter().zip(given) {
        let sizes = tensor.iter().flat_map(Tensor::shape);
        facts.extend(ty.shape.iter().zip(sizes).map(|(dim, &size)| Condition::equal(dim, size)));
    }
    program.example_sizes(&mut Z3::new(), &facts, DEFAULT_SIZE)
}

/// The type of each argument of a trial.
fn argument_types(program: &Program, trial: &Trial, given: &[Option<Tensor>]) -> Result<Vec<Type>> {
    let is_complete = trial.sizes.is_empty() && given.iter().all(Option::is_some);
    let sizes = if is_complete { Sizes::new() } else { choose_sizes(program, trial, given)? };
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

fn emit(checked: &Checked, trial: &Trial, to: Target, output: Option<&Path>) -> Result<()> {
    let program = checked.program();
    let types = || argument_types(program, trial, &inputs::read(program, &trial.call)?);
    let text = match to {
        Target::Text if trial.call.inputs.is_empty() && trial.sizes.is_empty() => {
            tensure_syntax::print(program)?
        }
        Target::Text => tensure_syntax::print(&checked.specialize(&types()?)?)?,
        Target::Asm => {
            let types = types()?;
            let code = checked.compile_for(&types, &options(&trial.call)?)?.disassemble()?;
            format!("; {}\n{code}", describe_call(program, &types))
        }
    };
    match output {
        Some(path) => files::replace(path, |file| file.write_all(text.as_bytes())),
        None => print(|out| out.write_all(text.as_bytes())),
    }
}

/// Floats spread over (0, 1), and ones otherwise: values that most ops and refinements accept.
fn made_up(ty: &Type) -> Result<Tensor> {
    const GOLDEN: f64 = 0.618_033_988_749_895;
    let shape = ty.sizes().ok_or_else(|| error!(Internal, "{ty} has no sizes"))?;
    let mut tensor = Tensor::zeros(ty.dtype, &shape)?;
    for (at, element) in tensor.make_mut::<u8>()?.chunks_exact_mut(ty.dtype.bytes()).enumerate() {
        let value =
            if ty.dtype.is_float() { 0.1 + 0.8 * (at as f64 * GOLDEN).fract() } else { 1.0 };
        element.copy_from_slice(
            &Scalar::from_f64(ty.dtype, value).bits().to_le_bytes()[..element.len()],
        );
    }
    Ok(tensor)
}

fn bench(checked: &Checked, trial: &Trial, json: bool) -> Result<()> {
    let (program, options) = (checked.program(), options(&trial.call)?);
    let given = inputs::read(program, &trial.call)?;
    let types = argument_types(program, trial, &given)?;
    let start = Instant::now();
    let compiled = checked.compile_for(&types, &options)?;
    let compile = start.elapsed().as_secs_f64();
    let args =
        given.into_iter().zip(&types).map(|(tensor, ty)| tensor.map_or_else(|| made_up(ty), Ok));
    let args = args.collect::<Result<Vec<_>>>()?;

    let time = |calls: usize| -> Result<f64> {
        let start = Instant::now();
        (0..calls).try_for_each(|_| compiled.run(&args).map(drop))?;
        Ok(start.elapsed().as_secs_f64() / calls as f64)
    };
    // Short calls are timed in batches of about 0.1 ms, so that reading the clock does not count.
    let batch = (1e-4 / time(1)?.min(time(1)?)).clamp(1.0, 1e4) as usize;
    let (start, mut samples) = (Instant::now(), vec![]);
    while samples.len() < 3 || start.elapsed() < BENCH_TIME {
        samples.push(time(batch)?);
    }
    samples.sort_by(f64::total_cmp);

    let (median, best, calls) = (samples[samples.len() / 2], samples[0], samples.len() * batch);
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
