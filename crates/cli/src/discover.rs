//! `discover`: its options and its report.

use std::path::PathBuf;

use clap::{Args, value_parser};
use tensure_discover::{Candidate, Discovery, Threads};
use tensure_driver::file;
use tensure_ir::Result;

use crate::ground::Ground;
use crate::meter::Meter;
use crate::show::print;

#[derive(Args)]
pub(crate) struct Discover {
    #[command(flatten)]
    ground: Ground,
    /// The SQLite file that keeps the evidence, from which a later run goes on
    #[arg(long, value_name = "FILE")]
    store: PathBuf,
    /// Judge the laws of this file, and propose none
    #[arg(long, value_name = "FILE")]
    candidates: Option<PathBuf>,
    /// The most ops in a left side, broadcasts aside
    #[arg(long, value_name = "N", default_value_t = 3)]
    #[arg(value_parser = value_parser!(u8).range(1..=Discovery::MOST_OPS as i64))]
    ops: u8,
    /// How many threads to use [default: TENSURE_THREADS, or else all CPUs]
    #[arg(long, value_parser = value_parser!(u32).range(1..=1024))]
    threads: Option<u32>,
    /// Also show the census, and each candidate that fell with its witness
    #[arg(long, short)]
    verbose: bool,
    /// Print the whole report as one JSON object
    #[arg(long)]
    json: bool,
}

pub(crate) fn execute(command: &Discover) -> Result<()> {
    let Discover { ground, store, .. } = command;
    let rules = ground.rules()?;
    let read = |path: &PathBuf| {
        Candidate::read(&file::read_text(path)?, &path.display().to_string(), &rules.library()?)
    };
    let candidates = command.candidates.as_ref().map(read).transpose()?;
    let discovery = Discovery { rules, ops: command.ops.into(), candidates };
    discovery.check(store)?;
    let others: Vec<_> = command.candidates.iter().chain([store]).map(PathBuf::as_path).collect();
    let corpus = ground.corpus(&others)?;

    // Other work would disturb the clock.
    let usual = if discovery.rules.measure { 1 } else { tensure_runtime::threads() };
    let mut workers = Threads(command.threads.map_or(usual, |count| count as usize));
    let mut meter = Meter::new();
    let report = discovery.run(&corpus, store, &mut workers, &mut |progress| meter.show(progress));
    drop(meter);
    let report = report?;
    ground.emit(&report.law_file())?;
    print(|out| {
        if command.json {
            return writeln!(out, "{}", serde_json::to_string(&report)?);
        }
        out.write_all(report.text(command.verbose || command.candidates.is_some()).as_bytes())
    })
}
