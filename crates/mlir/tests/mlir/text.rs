//! The text that users are given: the goldens, and what other people's tools make of it.

use std::path::Path;
use std::process::Command;

use tensure_ir::{Code, Program};
use tensure_mlir::{Tool, is_testable, to_mlir};

use crate::{arrays, failures, parse};

/// The usual way down from linalg, with no option that only Tensure would know to give.
const PLAIN_PASSES: [&str; 12] = [
    "--one-shot-bufferize=bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map",
    "--convert-linalg-to-loops",
    "--convert-scf-to-cf",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-math-to-libm",
    "--convert-arith-to-llvm",
    "--finalize-memref-to-llvm",
    "--convert-func-to-llvm",
    "--convert-cf-to-llvm",
    "--reconcile-unrealized-casts",
    "--mlir-print-op-on-diagnostic=false",
];

/// What `mlir-opt` makes of `text`, unless it is not installed.
fn optimized(text: &str, passes: &[&str]) -> Option<String> {
    let tool = Tool::MlirOpt.find();
    is_testable(tool.clone().map(drop)).then(|| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let output = Command::new(tool.unwrap()).args(passes).arg(file.path()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    })
}

fn lowers(program: &Program) {
    if let Some(lowered) = optimized(&to_mlir(program).unwrap(), &PLAIN_PASSES) {
        assert!(lowered.contains("llvm.func @main") && !lowered.contains("unrealized"));
    }
}

#[test]
fn each_example_prints_as_its_golden_file() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = root.join("../../examples").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let examples: Vec<_> = files.filter(|path| path.extension() == Some("tsr".as_ref())).collect();
    assert!(!examples.is_empty());
    for example in examples {
        let program = parse(&std::fs::read_to_string(&example).unwrap());
        let golden = root.join("tests/golden").join(example.file_name().unwrap());
        let (golden, text) = (golden.with_extension("mlir"), to_mlir(&program).unwrap());
        if std::env::var_os("TENSURE_BLESS").is_some() {
            std::fs::write(&golden, &text).unwrap();
        }
        let is_same = std::fs::read_to_string(&golden).is_ok_and(|golden| golden == text);
        assert!(is_same, "{golden:?} differs: run with TENSURE_BLESS=1, and read the difference");
        optimized(&text, &[]);
        lowers(&program);
    }
}

#[test]
fn every_op_lowers_by_the_usual_passes() {
    let texts = [arrays::LAYOUT, arrays::INDEXING, arrays::ALGEBRA, failures::CHECKED];
    texts.into_iter().for_each(|text| lowers(&parse(text)));
    optimized(&to_mlir(&parse(arrays::REGIONS)).unwrap(), &[]);
}

/// Runs `@main` by MLIR's own runner on vectors of ones. Gives whether it ended well, and what it
/// printed.
fn run_on_ones(program: &Program, [x, y]: [usize; 2]) -> Option<(bool, String)> {
    let (x, y) = (format!("tensor<{x}xf16>"), format!("tensor<{y}xi1>"));
    let caller = format!(
        "func.func @caller() -> i32 {{
           %x = arith.constant dense<1.0> : {x}
           %y = arith.constant dense<true> : {y}
           %a = tensor.cast %x : {x} to tensor<?xf16>
           %b = tensor.cast %y : {y} to tensor<?xi1>
           %r = call @main(%a, %b) : (tensor<?xf16>, tensor<?xi1>) -> tensor<i32>
           %status = tensor.extract %r[] : tensor<i32>
           return %status : i32
         }}"
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, optimized(&(to_mlir(program).unwrap() + &caller), &PLAIN_PASSES)?)
        .unwrap();
    let runner = Tool::MlirTranslate.find().unwrap().with_file_name("mlir-cpu-runner");
    let flags = ["-e", "caller", "--entry-point-result=i32"];
    let mut command = Command::new(runner);
    let output = command
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .args(flags)
        .arg(file.path())
        .output()
        .unwrap();
    Some((output.status.success(), String::from_utf8(output.stdout).unwrap()))
}

#[test]
fn the_text_finds_its_own_sizes_and_asserts_its_requirements() {
    let program = parse(
        "(def main ((x (f16 (+ (* 2 n) 1))) (y (bool (* m m))))
           (requires (< n m)
             (+ (cast (size (+ (* 10000 n) (* 100 m))) i32) (cast (reduce sum x) i32))))",
    );
    let Some(outcome) = run_on_ones(&program, [7, 25]) else { return };
    assert_eq!(outcome, (true, "30507\n".into()));
    for sizes in [[8, 25], [7, 24], [7, 9]] {
        assert!(!run_on_ones(&program, sizes).unwrap().0, "{sizes:?}");
    }
}

#[test]
fn a_program_that_would_print_without_end_is_refused() {
    let doubling = |level| {
        format!("(def f{} ((x f32)) ((checkpoint f{level}) ((checkpoint f{level}) x)))", level + 1)
    };
    let text =
        (0..21).map(doubling).collect::<String>() + "(def f0 ((x f32)) (exp x)) (def main f21)";
    assert_eq!(to_mlir(&parse(&text)).unwrap_err().code(), Code::Limit);
}
