//! `discover`: its options, its progress and its report.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use indicatif::{ProgressBar, ProgressStyle};
use tensure_discover::{Candidate, Corpus, Discovery, Progress, Rules, Threads};
use tensure_driver::file;
use tensure_ir::{Result, error};
use tensure_laws::Arithmetic;

use crate::arguments::size;
use crate::show::print;

/// Where no terminal shows a bar, a line is written this often.
const PERIOD: Duration = Duration::from_secs(2);

/// The corpus and the known laws, as `discover`, `mint` and `arena` take them.
#[derive(Args)]
pub(crate) struct Ground {
    /// .onnx, .tsr and saved programs, or directories of them
    #[arg(required = true)]
    corpus: Vec<PathBuf>,
    /// The value of a symbolic size [default: 256]
    #[arg(long = "size", value_name = "NAME=N", value_parser = size)]
    sizes: Vec<(String, i64)>,
    /// Take a law away; may be repeated
    #[arg(long, value_name = "LAW", value_delimiter = ',')]
    without: Vec<String>,
    /// A file of laws to know beside the shipped ones; may be repeated
    #[arg(long, value_name = "FILE")]
    laws: Vec<PathBuf>,
    /// The weakest arithmetic that is admitted
    #[arg(long, default_value = "real")]
    #[arg(value_parser = PossibleValuesParser::new(["exact", "reorder", "real"]).try_map(|name| Arithmetic::from_name(&name).ok_or("no such math")))]
    math: Arithmetic,
    /// Admit a law only if the clock confirms its gain
    #[arg(long)]
    measure: bool,
    /// Write the admitted laws to a law file
    #[arg(long, value_name = "FILE")]
    emit: Option<PathBuf>,
}

impl Ground {
    pub fn rules(&self) -> Result<Rules> {
        let (without, math, measure) = (self.without.clone(), self.math, self.measure);
        Rules { files: vec![], without, math, measure }.with_files(&self.laws)
    }

    /// Loads the corpus, unless `--emit` would replace a file of it, a law file or one of `others`.
    pub fn corpus(&self, others: &[&Path]) -> Result<Corpus> {
        let files = Corpus::files(&self.corpus)?;
        let mut read =
            files.iter().chain(&self.laws).map(PathBuf::as_path).chain(others.iter().copied());
        if let Some(emit) =
            self.emit.as_ref().filter(|emit| read.any(|path| file::coincide(emit, path)))
        {
            let error =
                error!(BadFile, "cannot write {}: the command names it twice", emit.display());
            return Err(error.with_help("give `--emit` a file of its own"));
        }
        Corpus::load(&files, &self.sizes)
    }

    pub fn emit(&self, laws: &str) -> Result<()> {
        self.emit
            .iter()
            .try_for_each(|path| file::replace(path, |file| file.write_all(laws.as_bytes())))
    }
}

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
    let usual = if ground.measure { 1 } else { tensure_runtime::threads() };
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

/// Progress on standard error: a bar on a terminal, and elsewhere a line now and then.
pub(crate) struct Meter {
    bar: ProgressBar,
    last_line: Option<Instant>,
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

impl Meter {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{msg:26} {wide_bar} {pos}/{len} {elapsed}");
        let bar =
            ProgressBar::new(0).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        let last_line = (bar.is_hidden() || !io::stderr().is_terminal()).then(Instant::now);
        Self { bar, last_line }
    }

    pub fn show(&mut self, Progress { phase, done, total }: Progress) {
        match &mut self.last_line {
            Some(last) if last.elapsed() >= PERIOD => {
                *last = Instant::now();
                writeln!(io::stderr(), "{phase}: {done}/{total}").ok();
            }
            Some(_) => {}
            None => {
                self.bar.set_message(phase.to_owned());
                self.bar.set_length(total as u64);
                self.bar.set_position(done as u64);
            }
        }
    }
}
