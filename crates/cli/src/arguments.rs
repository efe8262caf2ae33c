//! The grammar of the command line. The comments here are its `--help`.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use tensure_driver::{Backend, Device, Laws, Math, Options, Tolerance};

/// Compiles and runs differentiable tensor programs.
#[derive(Parser)]
#[command(name = "tensure", bin_name = "tensure", version)]
pub(crate) enum Command {
    #[command(flatten)]
    OnProgram(Box<ProgramCommand>),
    /// List, try, measure or print the laws that the optimizer may use
    Laws(crate::laws::LawsCommand),
    /// Find atoms, new names for what recurs in a corpus of programs
    Mint(crate::mint::Mint),
    /// Find laws that are true and that pay in a corpus of programs, or judge your own
    Discover(crate::discover::Discover),
    /// Play at building cheaper terms, with the gauntlet of `discover` keeping score
    Arena(crate::arena::Arena),
    /// Print a script that teaches a shell to complete these commands
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
pub(crate) enum ProgramCommand {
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
        /// Fail if a result holds NaN, and say where it was made
        #[arg(long)]
        debug_nans: bool,
    },
    /// Prove a program's shapes for all sizes, and print its signature
    Check {
        /// .tsr text, a saved program or an ONNX model
        program: PathBuf,
        /// A law file whose atoms the program calls; may be repeated
        #[arg(long, value_name = "FILE")]
        laws: Vec<PathBuf>,
    },
    /// Find a cheaper equal program, and a certificate that it is equal
    Opt(Opt),
    /// Replay a certificate
    Verify(Verify),
    /// Show the laws that make a program cheaper, its costs and its kernels
    Explain {
        #[command(flatten)]
        trial: Trial,
        /// Also write a page that draws both graphs and the kernels
        #[arg(short, long, value_name = "REPORT.html")]
        output: Option<PathBuf>,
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
    /// Compile a program to a shared library with a C header
    Build(Build),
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
    /// .tsr text, a saved program or an ONNX model
    pub program: PathBuf,
    /// x=FILE (.npy, .npz, .safetensors or .csv), x=FILE:ARRAY, x='[1, 2]', or one .npz or
    /// .safetensors file that gives several inputs by name
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<String>,
    /// The decimal mark of tables that do not show theirs
    #[arg(long, value_enum)]
    pub decimal: Option<Decimal>,
    #[command(flatten)]
    pub choices: Choices,
}

/// How to compile.
#[derive(Args)]
pub(crate) struct Choices {
    /// Generated machine code, the interpreter, the MLIR tools or IREE
    #[arg(long, default_value = "native")]
    #[arg(value_parser = PossibleValuesParser::new(["native", "reference", "mlir", "iree"]).try_map(|name| name.parse::<Backend>()))]
    backend: Backend,
    /// Where IREE runs the program
    #[arg(long, default_value = "cpu")]
    #[arg(value_parser = PossibleValuesParser::new(Device::ALL.map(Device::name)).try_map(|name| name.parse::<Device>()))]
    device: Device,
    #[command(flatten)]
    rules: Rules,
    /// Time the best few equal programs on made-up inputs, and keep the fastest
    #[arg(long)]
    measure: bool,
    /// How many threads to use [default: TENSURE_THREADS, or else all CPUs]
    #[arg(long, value_parser = value_parser!(u32).range(1..))]
    threads: Option<u32>,
}

/// What counts as equal.
#[derive(Args)]
pub(crate) struct Rules {
    /// Which equalities of arithmetic the compiler may use
    #[arg(long, default_value = "reorder")]
    #[arg(value_parser = PossibleValuesParser::new(["exact", "reorder", "real"]).try_map(|name| name.parse::<Math>()))]
    math: Math,
    /// The relative Frobenius error allowed in each constant that is replaced
    #[arg(long, value_name = "ERROR", value_parser = tolerance)]
    tolerance: Option<Tolerance>,
    /// A file of laws to use beside the shipped ones; may be repeated
    #[arg(long, value_name = "FILE")]
    pub laws: Vec<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Opt {
    /// .tsr text, a saved program or an ONNX model
    pub program: PathBuf,
    /// Write the optimized program to a file, and print what was gained. OUT.tsr is text, OUT.tsp
    /// a saved program and OUT.onnx a model; any other has the source's format
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// Write the certificate to a file
    #[arg(long, value_name = "FILE")]
    pub certificate: Option<PathBuf>,
    /// The typical value of a size [default: 256]; the result holds for all sizes
    #[arg(long = "size", value_name = "NAME=N", value_parser = size)]
    pub sizes: Vec<(String, i64)>,
    #[command(flatten)]
    pub choices: Choices,
}

#[derive(Args)]
pub(crate) struct Build {
    /// .tsr text, a saved program or an ONNX model
    pub program: PathBuf,
    /// The library: libNAME.so exports NAME_call, and its header is libNAME.h
    #[arg(short, long, value_name = "LIB.so")]
    pub output: PathBuf,
    /// Fix a size, which is otherwise a parameter of the function
    #[arg(long = "size", value_name = "NAME=N", value_parser = size)]
    pub sizes: Vec<(String, i64)>,
    #[command(flatten)]
    pub rules: Rules,
}

#[derive(Args)]
pub(crate) struct Verify {
    /// The certificate
    #[arg(value_name = "FILE")]
    pub certificate: PathBuf,
    /// The source
    pub program: PathBuf,
    /// The program that is claimed to equal it
    #[arg(value_name = "OUT")]
    pub optimized: PathBuf,
    #[command(flatten)]
    pub rules: Rules,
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
    /// An ONNX model
    Onnx,
    /// MLIR: linalg on tensors
    Mlir,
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

pub(crate) fn size(word: &str) -> Result<(String, i64), &'static str> {
    let pair =
        word.rsplit_once('=').and_then(|(name, size)| Some((name.into(), size.parse().ok()?)));
    pair.filter(|&(_, size)| size >= 1).ok_or("write a name and a size of at least 1, as in n=1000")
}

fn tolerance(word: &str) -> Result<Tolerance, &'static str> {
    let tolerance = word.parse().ok().and_then(|error| Tolerance::new(error).ok());
    tolerance.ok_or("write a relative error of at least 0, as in 1e-3")
}

impl ProgramCommand {
    /// The inputs and options, if the command takes any.
    pub fn call(&self) -> Option<&Call> {
        match self {
            Self::Run { call, .. } => Some(call),
            Self::Explain { trial, .. } | Self::Emit { trial, .. } | Self::Bench { trial, .. } => {
                Some(&trial.call)
            }
            Self::Check { .. } | Self::Opt(_) | Self::Verify(_) | Self::Build(_) => None,
        }
    }

    pub fn program(&self) -> &Path {
        match self {
            Self::Check { program, .. }
            | Self::Build(Build { program, .. })
            | Self::Opt(Opt { program, .. })
            | Self::Verify(Verify { program, .. }) => program,
            Self::Run { call, .. } => &call.program,
            Self::Explain { trial, .. } | Self::Emit { trial, .. } | Self::Bench { trial, .. } => {
                &trial.call.program
            }
        }
    }

    /// The law files, whose atoms the program may call.
    pub fn laws(&self) -> &[PathBuf] {
        match self {
            Self::Check { laws, .. } => laws,
            Self::Opt(opt) => &opt.choices.rules.laws,
            Self::Build(build) => &build.rules.laws,
            Self::Verify(verify) => &verify.rules.laws,
            Self::Run { call, .. } => &call.choices.rules.laws,
            Self::Explain { trial, .. } | Self::Emit { trial, .. } | Self::Bench { trial, .. } => {
                &trial.call.choices.rules.laws
            }
        }
    }
}

impl Rules {
    /// Reads and tries the law files.
    pub fn options(&self) -> tensure_ir::Result<Options> {
        let laws = Laws::default().with_files(&self.laws)?;
        Ok(Options { math: self.math, tolerance: self.tolerance, laws, ..Options::default() })
    }
}

impl Choices {
    /// Also sets the number of threads.
    pub fn options(&self) -> tensure_ir::Result<Options> {
        self.threads.map(|count| tensure_runtime::set_threads(count as usize)).transpose()?;
        Ok(Options {
            backend: self.backend.on(self.device)?,
            measure: self.measure,
            ..self.rules.options()?
        })
    }
}
