//! Prints a program as one function of MLIR: `linalg` on tensors, with `arith`, `math` and `scf`.
//!
//! One printer serves every target. They differ in their signature, in where scalars live, and in
//! the few ops that a device cannot run one element after another.

mod array;
mod carry;
mod checks;
mod control;
mod entry;
mod factor;
mod fold;
mod graph;
mod hartley;
mod indexing;
mod layout;
mod nest;
mod region;
mod scalar;
mod sizes;
mod sort;
mod stint;
mod var;
mod writer;

use std::cell::RefCell;
use std::collections::BTreeSet;

pub use checks::{Failure, outcome};
pub use entry::size_parameters;
use tensure_ir::{Literal, Program, Result, ensure};
pub use var::Ty;
pub use writer::{identifier, list, quoted};

use self::graph::Printer;
use self::writer::Writer;
use crate::{Device, Footprint};

/// Each use of a region is printed in full, so a small program can stand for an endless text.
const MAX_NODES: usize = 1 << 22;

/// Who reads the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// Any tool.
    Text,
    /// The pipeline that makes a shared library.
    Library {
        /// Whether loops ask the host if they should stop.
        polls: bool,
    },
    Iree(Device),
}

impl Target {
    /// Whether scalars, control flow and tensors all live on one processor.
    fn is_host(self) -> bool {
        matches!(self, Self::Text | Self::Library { .. })
    }

    fn is_library(self) -> bool {
        matches!(self, Self::Library { .. })
    }

    fn is_cpu(self) -> bool {
        self.is_host() || self == Self::Iree(Device::Cpu)
    }
}

pub struct Module {
    pub text: String,
    pub failures: Vec<Failure>,
    /// How many numbers the status has.
    pub status_width: usize,
    /// What a library takes through its last pointers.
    pub constants: Vec<Literal>,
    /// The scalar types that it computes or stores.
    pub types: BTreeSet<Ty>,
    kernels: usize,
    temporary_bytes: usize,
}

impl Module {
    pub fn footprint(&self, held_bytes: usize) -> Footprint {
        Footprint { kernels: self.kernels, temporary_bytes: self.temporary_bytes, held_bytes }
    }
}

pub fn print(program: &Program, target: Target) -> Result<Module> {
    let nodes = program.total_nodes();
    ensure!(
        nodes <= MAX_NODES,
        Limit,
        "the program has {nodes} ops, and MLIR's limit is {MAX_NODES}"
    );
    let w = Writer::new(target);
    let printer = Printer { w: &w, failures: RefCell::default(), constants: RefCell::default() };
    let (signature, status_width) = match target {
        Target::Text => printer.text(program)?,
        Target::Library { .. } => printer.library(program)?,
        Target::Iree(_) => {
            let is_concrete = program.symbols().is_empty();
            ensure!(is_concrete, Internal, "IREE was given a program whose sizes are not known");
            printer.device(program)
        }
    };
    let aliases =
        w.aliases.take().into_iter().enumerate().map(|(at, map)| format!("#map{at} = {map}\n"));
    let mut text: String =
        aliases.chain(w.externals.take().into_iter().map(|line| line + "\n")).collect();
    text.extend(["func.func ", &signature, " {\n", &w.body(), "}\n"]);
    Ok(Module {
        text,
        failures: printer.failures.take(),
        status_width,
        constants: printer.constants.take().into_iter().map(|(literal, _)| literal).collect(),
        types: w.types.take(),
        kernels: w.kernels.get(),
        temporary_bytes: w.bytes.get(),
    })
}
