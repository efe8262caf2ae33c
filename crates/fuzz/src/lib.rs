//! Random programs, and the means to judge and shrink them. The properties that are tested on
//! them are in `tests/random`.

mod envelope;
mod generate;
mod shrink;

pub use envelope::{Envelope, Math, envelopes};
pub use generate::{Flavour, Focus, generate, random_tensor};
pub use shrink::shrink;
use tensure_ir::{Builder, Op, Program, Result};
use tensure_runtime::Tensor;

/// A concrete program with arguments for it.
#[derive(Clone, Debug)]
pub struct Case {
    pub program: Program,
    pub args: Vec<Tensor>,
}

impl Case {
    pub fn interpret(&self) -> Result<Vec<Tensor>> {
        tensure_interp::run(&self.program, &self.args)
    }
}

/// Interprets one op.
pub fn interpret(op: &Op, args: &[Tensor]) -> Result<Vec<Tensor>> {
    let mut builder = Builder::new();
    let params = builder.params(args.iter().map(Tensor::ty));
    let results = builder.apply_all(op.clone(), &params)?;
    tensure_interp::run(&builder.finish(&results), args)
}
