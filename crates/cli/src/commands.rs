//! Loads a program with its inputs, and hands it to the command that was asked for.

use std::io::{self, Write};
use std::path::Path;

use tensure_driver::{Checked, Loaded, Options, ProgramFile};
use tensure_ir::{Code, Error, Result, Type};
use tensure_runtime::Tensor;

use crate::arguments::{Build, ProgramCommand};
use crate::show::print;
use crate::{certify, files, inputs, model, overwrite, show, trial};

pub(crate) fn execute(command: &ProgramCommand, source: &ProgramFile) -> Result<()> {
    overwrite::ensure_sources_survive(command)?;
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
            trial::explain(checked, source, trial, &given, output.as_deref())
        }
        ProgramCommand::Emit { trial, to, output } => {
            trial::emit(checked, trial, &given, *to, output.as_deref())
        }
        ProgramCommand::Build(arguments) => build(checked, arguments),
        ProgramCommand::Bench { trial, json } => trial::bench(checked, trial, given, *json),
    };
    outcome.map_err(|error| blame(error, &main))
}

/// What is wrong with a call as a whole points to `main`.
fn blame(error: Error, main: &Loaded) -> Error {
    match error.code() {
        Code::BadFile | Code::CertificateRejected => error,
        _ => error.at(main.location.as_ref()),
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

fn build(checked: &Checked, Build { output, sizes, rules, .. }: &Build) -> Result<()> {
    let header = checked.build(output, sizes, &rules.options()?)?;
    print(|out| writeln!(out, "{}\n{}", output.display(), header.display()))
}
