//! `laws list`, `laws check` and `laws export`.

use std::io::{self, Write};

use serde_json::{Value as Json, json};
use tensure_driver::Laws;
use tensure_ir::Result;
use tensure_laws::{Entry, Law, Library, Trials, check_laws};

use crate::arguments::{LawsAction, LawsCommand};
use crate::commands::print;

pub(crate) fn execute(command: &LawsCommand) -> Result<()> {
    let laws = Laws::default().with_files(&command.laws)?;
    let library = laws.library();
    match command.action {
        LawsAction::Check => check(library, command.json),
        LawsAction::List | LawsAction::Export if command.json => {
            print(|out| json_list(out, library.entries().iter().map(describe)))
        }
        LawsAction::List => print(|out| list(out, &library.entries())),
        LawsAction::Export => print(|out| out.write_all(library.export().as_bytes())),
    }
}

fn describe(entry: &Entry) -> Json {
    json!({
        "name": entry.name,
        "structure": entry.structure,
        "kind": entry.kind.name(),
        "arithmetic": entry.arithmetic.name(),
        "derivation": entry.derivation,
        "evidence": entry.evidence(),
        "summary": entry.summary,
        "statement": (!entry.statement.is_empty()).then_some(entry.statement),
    })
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
    let rows: Vec<_> = [header].into_iter().chain(rows).collect();
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let [a, b, c, d, e] = [0, 1, 2, 3, 4].map(width);
    rows.iter().try_for_each(|[name, structure, kind, arithmetic, evidence, summary]| {
        writeln!(
            out,
            "{name:a$}  {structure:b$}  {kind:c$}  {arithmetic:d$}  {evidence:e$}  {summary}"
        )
    })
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
