//! Programs as text and in files: the `.tsr` format, the infix notation of specs and requirements,
//! and [`saved`] programs.
//!
//! [`parse`] of [`print`] gives the same program, and no text, however large or deep, causes a
//! panic or overflows the stack.

mod elaborate;
pub mod file;
mod infix;
mod number;
mod printer;
pub mod reader;
pub mod saved;
mod sizes;

pub use infix::{parse_condition, parse_spec};
pub use number::{read_scalar, write_scalar};
pub use printer::print;

use tensure_ir::composite::Operand;
use tensure_ir::{Builder, Location, Program, Result, Spec, error};

/// Room for the deepest text that the limits allow. Only the pages that are touched cost anything.
const STACK_BYTES: usize = 256 << 20;

/// What a `.tsr` file defines as `main`.
#[derive(Clone, Debug)]
pub struct Main {
    pub program: Program,
    /// The type of each parameter, with the refinement that the text gave it.
    pub specs: Vec<Spec>,
    pub location: Location,
}

/// Functions that a text may call without defining them: the atoms of law files.
pub trait Vocabulary: Sync {
    fn has(&self, name: &str) -> bool;

    fn apply(&self, name: &str, builder: &mut Builder, operands: &[Operand]) -> Result<Operand>;
}

/// Reads `.tsr` text; `file` names it in locations. The program's obligations are still open: see
/// [`Program::check`].
pub fn parse(text: &str, file: &str) -> Result<Program> {
    parse_main(text, file).map(|main| main.program)
}

/// Like [`parse`], with what is needed to show the signature.
pub fn parse_main(text: &str, file: &str) -> Result<Main> {
    parse_with(text, file, None)
}

/// Like [`parse_main`], for a text that may use `atoms`.
pub fn parse_with(text: &str, file: &str, atoms: Option<&dyn Vocabulary>) -> Result<Main> {
    // Elaboration recurses on nesting, so it must not depend on the size of the caller's stack.
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let work = thread.spawn_scoped(scope, || elaborate::file(text, file.into(), atoms));
        let work = work.map_err(|cause| error!(Limit, "the parser could not start: {cause}"))?;
        work.join().unwrap_or_else(|_| Err(error!(Internal, "the parser failed on {file}")))
    })
}

/// The usage of each built-in form that is not a plain elementwise op, as the manual lists it.
pub fn forms() -> impl Iterator<Item = &'static str> {
    elaborate::usages()
}
