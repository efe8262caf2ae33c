//! What must hold of each reader, whatever its bytes: it gives a program or a named error, and what
//! it accepts can be written and read again. Each function tells whether the bytes were accepted.
//!
//! cargo-fuzz drives these here, and `crates/driver/tests` does with seeded mutations.

use std::sync::LazyLock;

use tensure_ir::{Code, Condition, Program, Prover, Result, Verdict};
use tensure_laws::{Arithmetic, Library, Policy};
use tensure_onnx::export::export;
use tensure_onnx::import::Model;
use tensure_syntax::saved::{Image, Notes};

macro_rules! sample {
    ($path:literal) => {
        include_str!(concat!("../", $path))
    };
}

const PROGRAMS: [&str; 6] = [
    sample!("examples/attention.tsr"),
    sample!("examples/least_squares.tsr"),
    sample!("examples/pendulum.tsr"),
    sample!("tests/samples/version1.tsr"),
    sample!("tests/samples/version1.optimized.tsr"),
    sample!(".fuzz/every_op.tsr"),
];

/// Well-formed inputs of the reader of this name, to start mutating from.
pub fn seeds(reader: &str) -> Vec<Vec<u8>> {
    let programs = || PROGRAMS.iter().map(|text| tensure_syntax::parse(text, "seed").unwrap());
    let texts = |texts: &[&str]| texts.iter().map(|text| text.as_bytes().to_vec()).collect();
    match reader {
        "text" => texts(&PROGRAMS),
        "laws" => {
            texts(&[sample!("tests/samples/version1.laws"), sample!("tests/samples/atoms1.laws")])
        }
        "certificate" => texts(&[sample!("tests/samples/version1.json")]),
        "saved" => {
            let sample = include_bytes!("../tests/samples/version1.tsp").to_vec();
            programs().map(|program| image(&program)).chain([sample]).collect()
        }
        // The model of every op is too long to mutate well.
        "onnx" => programs().take(5).map(|program| export(&program, &[]).unwrap()).collect(),
        other => panic!("there is no reader {other}"),
    }
}

/// The value, unless the error is one that a user could be shown.
fn accepted<T>(outcome: Result<T>) -> Option<T> {
    outcome.inspect_err(|error| assert_ne!(error.code(), Code::Internal, "{error}")).ok()
}

fn image(program: &Program) -> Vec<u8> {
    let mut bytes = vec![];
    Image::new(program, &Notes::new()).unwrap().write(&mut bytes).unwrap();
    bytes
}

fn read_saved(mut bytes: &[u8]) -> Result<Program> {
    let length = bytes.len() as u64;
    tensure_syntax::saved::read(&mut bytes, length, "fuzz").map(|(program, _)| program)
}

/// Checks the program as loading does, and saves it.
fn survives(program: Result<Program>) -> bool {
    struct Undecided;

    impl Prover for Undecided {
        fn decide(&mut self, _: &[Condition], _: &Condition) -> Verdict {
            Verdict::Unknown(String::new())
        }
    }

    let checked = program.and_then(|program| program.check(&mut Undecided, false));
    let Some(program) = accepted(checked) else { return false };
    let again = read_saved(&image(&program)).expect("what was saved loads");
    assert_eq!(again.result_types(), program.result_types());
    assert_eq!(again.total_nodes(), program.total_nodes());
    accepted(tensure_syntax::print(&program));
    true
}

pub fn text(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    accepted(tensure_syntax::parse_spec(&text));
    accepted(tensure_syntax::parse_condition(&text));
    survives(tensure_syntax::parse(&text, "fuzz"))
}

/// Trials are slow, so only some files get them, as a user's would.
pub fn laws(bytes: &[u8]) -> bool {
    let (text, none) = (String::from_utf8_lossy(bytes), Library::default());
    let is_tried = crc32fast::hash(bytes).is_multiple_of(16);
    accepted(if is_tried { none.with_file(&text, "fuzz") } else { none.extended(&text, "fuzz") })
        .is_some()
}

pub fn certificate(bytes: &[u8]) -> bool {
    static CLAIM: LazyLock<([Program; 2], Library)> = LazyLock::new(|| {
        let programs = [3, 4].map(|at| tensure_syntax::parse(PROGRAMS[at], "sample").unwrap());
        let laws = Library::shipped().extended(sample!("tests/samples/version1.laws"), "sample");
        (programs, laws.unwrap())
    });
    let ([source, result], library) = &*CLAIM;
    let (text, policy) =
        (String::from_utf8_lossy(bytes), Policy { math: Arithmetic::Real, tolerance: None });
    let verdict = tensure_laws::verify(&text, source, result, library, policy);
    verdict.inspect_err(|error| assert_eq!(error.code(), Code::CertificateRejected)).is_ok()
}

pub fn onnx(bytes: &[u8]) -> bool {
    survives(Model::decode(bytes, "fuzz").and_then(|model| model.program()))
}

/// The bytes as they are, and then with the checksum that lets the reader go on.
pub fn saved(bytes: &[u8]) -> bool {
    accepted(read_saved(bytes));
    let contents = &bytes[..bytes.len().saturating_sub(4)];
    survives(read_saved(&[contents, &crc32fast::hash(contents).to_le_bytes()].concat()))
}
