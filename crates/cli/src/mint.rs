//! `mint`: its options and its report.

use std::io::{self, Write};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use serde_json::json;
use tensure_discover::mint::{Minted, Order, law_file, mint};
use tensure_ir::Result;
use tensure_laws::AtomKind;

use crate::ground::Ground;
use crate::meter::Meter;
use crate::show::print;

const KINDS: [AtomKind; 4] =
    [AtomKind::Definitional, AtomKind::Handled, AtomKind::Algebraic, AtomKind::Induced];

#[derive(Args)]
pub(crate) struct Mint {
    #[command(flatten)]
    ground: Ground,
    /// Mint only this kind of atom; may be repeated
    #[arg(long = "kind", value_name = "KIND", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(KINDS.map(AtomKind::name)).try_map(kind))]
    kinds: Vec<AtomKind>,
    /// The most atoms of each kind, and of each handler
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u8).range(1..))]
    most: u8,
    /// The most error in an induced atom
    #[arg(long, value_name = "ERROR", default_value_t = 0.01, value_parser = error)]
    tolerance: f64,
    /// Print the whole report as one JSON object
    #[arg(long)]
    json: bool,
}

fn kind(name: String) -> Result<AtomKind, &'static str> {
    KINDS.into_iter().find(|kind| kind.name() == name).ok_or("no such kind")
}

fn error(word: &str) -> Result<f64, &'static str> {
    let error = word.parse().ok().filter(|error| 0.0 < *error && *error < 1.0);
    error.ok_or("write an error between 0 and 1, as in 1e-2")
}

pub(crate) fn execute(command: &Mint) -> Result<()> {
    let (rules, corpus) = (command.ground.rules()?, command.ground.corpus(&[])?);
    let kinds = if command.kinds.is_empty() { KINDS.into() } else { command.kinds.clone() };
    let order = Order { kinds, most: command.most.into(), error: command.tolerance };
    let mut meter = Meter::new();
    let minted = mint(&corpus, &rules, &order, &mut |progress| meter.show(progress));
    drop(meter);
    let minted = minted?;
    command.ground.emit(&law_file(&minted))?;
    print(|out| match command.json {
        true => writeln!(out, "{}", json!({ "version": 1, "atoms": minted })),
        false => text(out, &minted),
    })
}

fn text(out: &mut dyn Write, minted: &[Minted]) -> io::Result<()> {
    for Minted { name, kind, pattern, sites, saved, laws, fell, .. } in minted {
        let outcome = match fell {
            None => "admitted".into(),
            Some(fall) => format!("fell at {}: {}", fall.stage, fall.reason),
        };
        writeln!(out, "{name} ({kind}): {outcome}\n  for {pattern}")?;
        writeln!(out, "  {sites} sites; {saved} ops and numbers saved")?;
        for law in laws {
            let outcome = match (&law.fell, &law.gain) {
                (Some(fall), _) if law.is_true() => format!("true, but {}", fall.reason),
                (Some(fall), _) => format!("fell at {}: {}", fall.stage, fall.reason),
                (None, gain) => {
                    format!("pays at {} sites", gain.as_ref().map_or(0, |gain| gain.sites))
                }
            };
            writeln!(out, "  {} ({}): {outcome}", law.law.name, law.law.arithmetic)?;
        }
    }
    let admitted = minted.iter().filter(|atom| atom.fell.is_none()).count();
    writeln!(out, "{admitted} of {} atoms admitted", minted.len())
}
