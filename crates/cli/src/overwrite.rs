//! Keeps a command from writing over a file that it reads, or writing one file twice.

use std::path::{Path, PathBuf};

use tensure_ir::{Result, error};

use crate::arguments::{Build, Opt, ProgramCommand, Target};
use crate::{files, inputs};

/// Refuses to write `output` over one of the `others`.
pub(crate) fn ensure_apart<'a>(
    output: &Path,
    others: impl IntoIterator<Item = &'a Path>,
) -> Result<()> {
    if others.into_iter().any(|other| files::coincide(output, other)) {
        let error =
            error!(BadFile, "cannot write {}: the command names it twice", output.display());
        return Err(error.with_help("give each output a file of its own"));
    }
    Ok(())
}

/// An output may replace only a file of its own kind: a program its source, and results an `.npz`
/// file of inputs.
pub(crate) fn ensure_sources_survive(command: &ProgramCommand) -> Result<()> {
    let is_run = matches!(command, ProgramCommand::Run { .. });
    let words = command.call().into_iter().flat_map(|call| &call.inputs);
    let inputs = words.flat_map(|word| inputs::files_in(word));
    let is_archive =
        |path: &Path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("npz"));
    let inputs = inputs.filter(|path| !(is_run && is_archive(path)));
    let data: Vec<_> = inputs.chain(command.laws().iter().map(PathBuf::as_path)).collect();
    let for_program = |path: &Path| ensure_apart(path, data.iter().copied());
    let for_other = |path: &Path| for_program(path).and(ensure_apart(path, [command.program()]));
    match command {
        ProgramCommand::Emit { output, to: Target::Text | Target::Onnx, .. } => {
            output.as_deref().map_or(Ok(()), for_program)
        }
        ProgramCommand::Emit { output, to: Target::Mlir | Target::Asm, .. }
        | ProgramCommand::Run { output, .. }
        | ProgramCommand::Explain { output, .. } => output.as_deref().map_or(Ok(()), for_other),
        ProgramCommand::Opt(Opt { output, certificate: None, .. }) => {
            output.as_deref().map_or(Ok(()), for_program)
        }
        ProgramCommand::Opt(Opt { output, certificate: Some(certificate), .. }) => {
            // A certificate is of no use once its source is gone.
            output.as_deref().map_or(Ok(()), for_other)?;
            for_other(certificate).and(ensure_apart(certificate, output.as_deref()))
        }
        ProgramCommand::Build(Build { output, .. }) => {
            for_other(output).and(for_other(&output.with_extension("h")))
        }
        ProgramCommand::Check { .. } | ProgramCommand::Verify(_) | ProgramCommand::Bench { .. } => {
            Ok(())
        }
    }
}
