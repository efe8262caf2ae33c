//! Keeps a command from writing over a file that it reads.

use std::path::{Path, PathBuf};

use tensure_ir::{Result, error};

use crate::arguments::{ProgramCommand, Target};
use crate::files;

/// Refuses to write over a file that the command reads, unless with one of its kind: a program may
/// replace its source, and results an `.npz` file of inputs.
pub(crate) fn ensure_sources_survive(command: &ProgramCommand) -> Result<()> {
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
    read.try_for_each(|path| ensure_apart(&[path, output]))
}

/// Refuses to write one of the files over another.
pub(crate) fn ensure_apart(paths: &[&Path]) -> Result<()> {
    for (position, path) in paths.iter().enumerate() {
        if paths[..position].iter().any(|earlier| files::coincide(earlier, path)) {
            return Err(error!(
                BadFile,
                "cannot write {}: the command names it twice",
                path.display()
            )
            .with_help("give the program and each output a file of its own"));
        }
    }
    Ok(())
}
