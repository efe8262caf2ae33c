//! Shapes proved and refuted by Z3, which must be on `PATH`, and solvers that misbehave.

#[cfg(unix)]
mod failures;
mod proofs;
mod random;

use tensure_ir::{Program, Result};
use tensure_smt::Z3;

fn program(text: &str) -> Program {
    tensure_syntax::parse(text, "test.tsr").unwrap_or_else(|error| panic!("{text}\n{error}"))
}

fn prove(text: &str) -> Result<Program> {
    program(text).check(&mut Z3::new(), true)
}

/// The sum of two vectors, whose sizes are equal only if `requires` says so.
fn sum(requires: &str) -> String {
    format!("(def main ((x (f32 n)) (y (f32 m))) (requires {requires}\n (add x y)))")
}
