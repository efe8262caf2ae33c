//! The `tensure` command, as a function that the binary and the wheel's script both call.
//!
//! Results go to standard output, and all else to standard error.

mod arena;
mod arguments;
mod certify;
mod coherence;
mod commands;
mod convert;
mod discover;
mod explain;
mod files;
mod ground;
mod help;
mod inputs;
mod laws;
mod meter;
mod mint;
mod model;
mod overwrite;
mod report;
mod show;
mod trial;

use std::ffi::OsString;
use std::io::{self, Write};

use clap::FromArgMatches;
use tensure_driver::ProgramFile;
use tensure_ir::contain;

use crate::arguments::Command;

/// Runs the command line `args`, whose first word is the program's name. Returns the exit status:
/// 0, or 1 for a diagnosed error, or 2 for wrong usage.
pub fn main(args: impl IntoIterator<Item = OsString>) -> u8 {
    let command = match help::grammar()
        .try_get_matches_from(args)
        .and_then(|words| Command::from_arg_matches(&words))
    {
        Ok(command) => command,
        Err(usage) => {
            usage.print().ok();
            return if usage.use_stderr() { 2 } else { 0 };
        }
    };
    let (source, outcome) = match command {
        Command::Laws(command) => (None, contain(|| laws::execute(&command))),
        Command::Discover(command) => (None, contain(|| discover::execute(&command))),
        Command::Mint(command) => (None, contain(|| mint::execute(&command))),
        Command::Arena(command) => (None, contain(|| arena::execute(&command))),
        Command::Completions { shell } => (None, help::completions(shell)),
        Command::OnProgram(command) => {
            match contain(|| ProgramFile::open(command.program())?.with_laws(command.laws())) {
                Ok(source) => {
                    let outcome = contain(|| commands::execute(&command, &source));
                    (Some(source), outcome)
                }
                Err(error) => (None, Err(error)),
            }
        }
    };
    let Err(error) = outcome else { return 0 };
    io::stderr().write_all(report::render(&error, source.as_ref()).as_bytes()).ok();
    1
}
