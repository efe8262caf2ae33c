//! The public Rust API, and through it the driver.

mod attributes;
mod buffers;
mod closures;
mod control;
mod custom;
mod derivatives;
mod errors;
mod everyday;
#[path = "../../examples/fit.rs"]
mod fit;
mod hartley;
mod library;
mod onnx;
mod optimizer;
mod outside;
mod programs;
mod tape;

use tensure::{Code, DType, Result, Tensor};

fn floats(x: &Tensor) -> Vec<f64> {
    x.astype(DType::F64).to_vec().unwrap()
}

#[track_caller]
fn assert_close(found: &Tensor, expected: impl Into<Tensor>) {
    let expected = expected.into();
    assert_eq!(found.shape().unwrap(), expected.shape().unwrap());
    let near = |(a, b): (f64, f64)| (a - b).abs() <= 1e-10 * (1.0 + b.abs());
    assert!(
        floats(found).into_iter().zip(floats(&expected)).all(near),
        "{found:?} != {expected:?}"
    );
}

#[track_caller]
fn code<T>(outcome: Result<T>) -> Code {
    outcome.err().expect("it fails").code()
}

#[test]
fn the_example_recovers_its_model() {
    fit::main().unwrap();
}
