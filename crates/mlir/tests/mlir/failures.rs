//! A run that fails gives the interpreter's error, and the process lives on.

use tensure_ir::{Code, DType};
use tensure_mlir::{Device, Iree};

use crate::{Backend, CPU, VULKAN, interpret, parse, specialized, tensor};

/// Unless it is stopped by its check, the loop never ends.
pub const CHECKED: &str = r#"
(def main ((x (f32 n (> 0))) (i i64) (j i64) (k i64))
  (tuple (at x i)
         (loop ((at_most j)) (!= at_most 1)
           (let ((_ (check (< at_most 9) LIMIT "{} is far from {}" at_most j))) (+ at_most 1)))
         (bind m k (fn (v) (reduce sum (reshape (iota m) (2 (div m 2))))) x)))"#;

fn fails_alike(backend: Backend) {
    if !backend.is_here() {
        return;
    }
    let program = parse(CHECKED);
    let args = |first: f64, [i, j, k]: [f64; 3]| {
        let scalar = |value| tensor(DType::I64, &[], [value]);
        [tensor(DType::F32, &[3], [first, 2.0, 3.0]), scalar(i), scalar(j), scalar(k)]
    };
    let good = args(1.0, [-1.0, 0.0, 4.0]);
    let run: crate::Runner = match backend {
        Backend::Mlir => backend.compile(&program),
        Backend::Iree(device) => {
            let compiled = Iree::compile(&specialized(&program, &good).unwrap(), device).unwrap();
            Box::new(move |args| compiled.run(args))
        }
    };
    let trials = [
        (args(-1.0, [7.0, 0.0, 4.0]), Code::RequiresViolated),
        (args(1.0, [7.0, 0.0, 4.0]), Code::IndexOutOfRange),
        (args(1.0, [0.0, 2.0, 4.0]), Code::Limit),
        (args(1.0, [0.0, 0.0, 5.0]), Code::ShapeMismatch),
    ];
    for (args, code) in trials {
        let error = run(&args).unwrap_err();
        assert_eq!((error.code(), error.location().is_some()), (code, true), "{error}");
        assert_eq!(Err(error), interpret(&program, &args));
    }
    assert_eq!(run(&good), interpret(&program, &good));
}

#[test]
fn checks_fail_in_a_library_as_in_the_interpreter() {
    fails_alike(Backend::Mlir);
}

#[test]
fn checks_fail_on_iree_as_in_the_interpreter() {
    fails_alike(CPU);
    fails_alike(VULKAN);
}

#[test]
fn sizes_that_break_a_requirement_or_exhaust_memory_are_errors() {
    if !Backend::Mlir.is_here() {
        return;
    }
    let program = parse(
        "(def main ((x (f32 n)) (k i64))
           (requires (= (mod n 2) 0)
             (bind m k (fn (v) (reduce sum (argsort (broadcast v (m m n))))) x)))",
    );
    let run = Backend::Mlir.compile(&program);
    let args = |n, k| [tensor(DType::F32, &[n], vec![1.0; n]), tensor(DType::I64, &[], [k])];
    assert_eq!(run(&args(3, 1.0)), interpret(&program, &args(3, 1.0)));
    // The first is within the limit on a tensor, and the second wraps to 0.
    for (k, words) in [(2e6, "not enough memory"), (2f64.powi(32), "past the limit")] {
        let error = run(&args(2, k)).unwrap_err();
        assert!(error.code() == Code::Limit && error.message().contains(words), "{error}");
    }
    assert_eq!(run(&args(2, 3.0)), interpret(&program, &args(2, 3.0)));
}

#[test]
fn cuda_compiles_without_a_gpu() {
    if !CPU.is_here() {
        return;
    }
    let program = parse(CHECKED);
    let scalar = |value| tensor(DType::I64, &[], [value]);
    let args = [tensor(DType::F32, &[2], [1.0, 2.0]), scalar(1.0), scalar(0.0), scalar(2.0)];
    let compiled = Iree::compile(&specialized(&program, &args).unwrap(), Device::Cuda).unwrap();
    let expected = Device::Cuda.find().and_then(|()| interpret(&program, &args));
    assert_eq!(compiled.run(&args), expected);
}
