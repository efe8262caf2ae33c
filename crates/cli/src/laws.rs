//! `tensure laws`: lists, tries, measures and exports the library.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use serde_json::{Value as Json, json};
use tensure_discover::egglog;
use tensure_driver::Laws;
use tensure_ir::Result;
use tensure_laws::{Entry, Law, Library, Trials, check_laws};

use crate::coherence;
use crate::show::{print, table};

#[derive(Args)]
pub(crate) struct LawsCommand {
    #[command(subcommand)]
    action: Action,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    /// A file of laws to take beside the shipped ones; may be repeated
    #[arg(long, global = true, value_name = "FILE")]
    laws: Vec<PathBuf>,
}

#[derive(Subcommand)]
enum Action {
    /// The name, structure, kind and arithmetic of each law
    List,
    /// Try every law on generated values
    Check,
    /// Which laws follow from which, what each is needed for, and which pairs diverge
    Coherence {
        /// Measure only this law, and its pairs with all others; may be repeated
        #[arg(long, value_name = "LAW")]
        only: Vec<String>,
        /// Write the measured kinds and derivations into these law files, and report nothing else
        #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["only", "json"])]
        record: Vec<PathBuf>,
    },
    /// Every law in full
    Export {
        /// [default: laws, or json under --json]
        #[arg(long, value_enum, conflicts_with = "json")]
        to: Option<Format>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// One law file
    Laws,
    /// Rows for other rewrite engines, which --laws reads back
    Json,
    /// An egglog program
    Egglog,
}

pub(crate) fn execute(command: &LawsCommand) -> Result<()> {
    let laws = Laws::default().with_files(&command.laws)?;
    let (library, as_json) = (laws.library(), command.json);
    match &command.action {
        Action::List if as_json => {
            print(|out| json_list(out, library.entries().iter().map(Entry::row)))
        }
        Action::List => print(|out| list(out, &library.entries())),
        Action::Check => check(library, as_json),
        Action::Coherence { only, record } if record.is_empty() => {
            coherence::report(library, only, as_json)
        }
        Action::Coherence { record, .. } => coherence::record(library, record),
        Action::Export { to } => {
            export(library, to.unwrap_or(if as_json { Format::Json } else { Format::Laws }))
        }
    }
}

fn export(library: &Library, format: Format) -> Result<()> {
    let text = match format {
        Format::Laws => library.export(),
        Format::Egglog => egglog::export(library).program,
        Format::Json => {
            let rows = egglog::export(library).annotate(library.rows()?);
            return print(|out| json_list(out, rows.into_iter()));
        }
    };
    print(|out| out.write_all(text.as_bytes()))
}

/// One item on each line.
fn json_list(out: &mut dyn Write, items: impl Iterator<Item = Json>) -> io::Result<()> {
    let lines: Vec<_> = items.map(|item| format!("  {item}")).collect();
    writeln!(out, "[\n{}\n]", lines.join(",\n"))
}

fn list(out: &mut dyn Write, entries: &[Entry]) -> io::Result<()> {
    let rows = entries.iter().map(|entry| {
        let (kind, arithmetic) = (entry.kind.name(), entry.arithmetic.name());
        [entry.name, entry.structure, kind, arithmetic, entry.evidence(), entry.summary]
    });
    let header = ["name", "structure", "kind", "arithmetic", "evidence", "summary"];
    table(out, &[header].into_iter().chain(rows).collect::<Vec<_>>())
}

fn check(library: &Library, as_json: bool) -> Result<()> {
    let tried = check_laws(library)?;
    print(|out| {
        if as_json {
            let row = |(law, Trials { bindings, elements }): &(&Law, Trials)| json!({ "name": law.name, "bindings": bindings, "elements": elements });
            return json_list(out, tried.iter().map(row));
        }
        let bindings: usize = tried.iter().map(|(_, trials)| trials.bindings).sum();
        writeln!(out, "{} laws hold on {bindings} generated bindings", tried.len())
    })
}
