//! The grammar of the command line. The comments here are its `--help`.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, ValueEnum, value_parser};
use tensure_driver::{Backend, Math};

/// Compiles and runs differentiable tensor programs.
#[derive(Parser)]
#[command(name = "tensure", bin_name = "tensure", version)]
pub(crate) enum Command {
    /// Run a program and print its results
    Run {
        #[command(flatten)]
        call: Call,
        /// Save the results as result0, result1, …
        #[arg(short, long, value_name = "OUT.npz")]
        output: Option<PathBuf>,
        /// Print the results as one JSON list
        #[arg(long)]
        json: bool,
    },
    /// Prove a program's shapes for all sizes, and print its signature
    Check {
        /// A .tsr file
        program: PathBuf,
    },
    /// Print a program after its transforms, or its machine code
    Emit {
        #[command(flatten)]
        trial: Trial,
        #[arg(long, value_enum, default_value = "text")]
        to: Target,
        /// Write to a file
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Time a program; inputs that are left out are made up
    Bench {
        #[command(flatten)]
        trial: Trial,
        /// Print the figures as one JSON object
        #[arg(long)]
        json: bool,
    },
}

#[derive(Args)]
pub(crate) struct Call {
    /// A .tsr file
    pub program: PathBuf,
    /// x=FILE (.npy, .npz, .safetensors or .csv), x=FILE:ARRAY, x='[1, 2]', or one .npz or
    /// .safetensors file that gives several inputs by name
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<String>,
    /// The decimal mark of tables that do not show theirs
    #[arg(long, value_enum)]
    pub decimal: Option<Decimal>,
    /// Generated machine code, or the interpreter
    #[arg(long, default_value = "native")]
    #[arg(value_parser = PossibleValuesParser::new(["native", "reference"]).try_map(|name| name.parse::<Backend>()))]
    pub backend: Backend,
    /// Which equalities of arithmetic the compiler may use
    #[arg(long, default_value = "reorder")]
    #[arg(value_parser = PossibleValuesParser::new(["exact", "reorder", "real"]).try_map(|name| name.parse::<Math>()))]
    pub math: Math,
    /// How many threads to use [default: TENSURE_THREADS, or else all CPUs]
    #[arg(long, value_parser = value_parser!(u32).range(1..))]
    pub threads: Option<u32>,
}

/// A call for which sizes are enough.
#[derive(Args)]
pub(crate) struct Trial {
    #[command(flatten)]
    pub call: Call,
    /// The value of a size that no input gives
    #[arg(long = "size", value_name = "NAME=N", value_parser = size)]
    pub sizes: Vec<(String, i64)>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Target {
    /// The .tsr format
    Text,
    /// The generated machine code
    Asm,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(crate) enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

fn size(word: &str) -> Result<(String, i64), &'static str> {
    let pair =
        word.rsplit_once('=').and_then(|(name, size)| Some((name.into(), size.parse().ok()?)));
    pair.filter(|&(_, size)| size >= 1).ok_or("write a name and a size of at least 1, as in n=1000")
}

impl Command {
    pub fn program(&self) -> &Path {
        match self {
            Self::Check { program } => program,
            Self::Run { call, .. } => &call.program,
            Self::Emit { trial, .. } | Self::Bench { trial, .. } => &trial.call.program,
        }
    }
}
