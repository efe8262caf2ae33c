//! The text format, from the outside: text in, values or an error out.

mod control;
mod errors;
mod forms;
mod functions;
mod infix;
mod limits;
mod refinements;
mod round_trip;
mod saved;

use tensure_ir::{Code, Error, Program, Result};
use tensure_runtime::Tensor;
use tensure_syntax::{parse, print, write_scalar};

fn program(text: &str) -> Program {
    parse(text, "test.tsr").unwrap_or_else(|error| panic!("{text}\n{error}"))
}

/// Runs `program` on the results of the expression `args`.
fn run(program: &Program, args: &str) -> Result<Vec<Tensor>> {
    let args = tensure_interp::run(&self::program(&format!("(tuple {args})")), &[])?;
    let shapes: Vec<_> = args.iter().map(Tensor::shape).collect();
    tensure_interp::run(&program.specialize(&program.sizes_for(&shapes)?)?, &args)
}

/// Writes each tensor as `f32[2] 1.0 2.0`.
fn show(tensors: &[Tensor]) -> String {
    let show = |tensor: &Tensor| {
        let elements = tensor.elements().map(|x| format!(" {}", write_scalar(x)));
        tensor.ty().to_string() + &elements.collect::<String>()
    };
    tensors.iter().map(show).collect::<Vec<_>>().join("; ")
}

/// The program that the text of `program` parses to, whose own text is the same.
fn reparse(program: &Program) -> Program {
    let text = print(program).unwrap();
    let again = self::program(&text);
    assert_eq!(print(&again).unwrap(), text);
    again
}

/// Holds `text` to its results, also after printing and parsing.
#[track_caller]
fn gives(text: &str, args: &str, results: &str) {
    let program = program(text);
    for program in [reparse(&program), program] {
        let found = run(&program, args).unwrap_or_else(|error| panic!("{text}\n{error}"));
        assert_eq!(show(&found), results, "{text}");
    }
}

#[track_caller]
fn refusal(text: &str, code: Code) -> Error {
    let shown: String = text.chars().take(300).collect();
    let Err(error) = parse(text, "test.tsr") else { panic!("{shown} parses") };
    assert_eq!(error.code(), code, "{shown}\n{error}");
    assert!(error.location().is_some_and(|place| place.column > 0), "{shown}\n{error}");
    error
}
