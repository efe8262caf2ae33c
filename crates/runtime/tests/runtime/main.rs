//! Tests of the runtime, by subject.
#![allow(unsafe_code)]

mod argsort;
mod factor;
mod hartley;
mod memory;
mod pool;

use std::sync::{Mutex, PoisonError};

use tensure_ir::{DType, Op, Scalar};
use tensure_runtime::{Routine, Tensor, set_threads};

/// Runs `work` on this many threads. The setting is process-wide, so such tests take turns.
fn with_threads<R>(count: usize, work: impl FnOnce() -> R) -> R {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    set_threads(count).unwrap();
    work()
}

fn tensor(dtype: DType, shape: &[usize], values: impl IntoIterator<Item = f64>) -> Tensor {
    Tensor::from_scalars(dtype, shape, values.into_iter().map(|x| Scalar::from_f64(dtype, x)))
        .unwrap()
}

/// Uniform between -1 and 1.
fn noise(dtype: DType, shape: &[usize], seed: u64) -> Tensor {
    let mut rng = fastrand::Rng::with_seed(seed);
    tensor(dtype, shape, (0..shape.iter().product()).map(|_: usize| 2.0 * rng.f64() - 1.0))
}

fn floats(tensor: &Tensor) -> Vec<f64> {
    tensor.elements().map(Scalar::to_f64).collect()
}

/// Runs a routine on one thread and on three, and demands the same bits.
fn apply(op: Op, operands: &[Tensor]) -> Vec<Tensor> {
    let types: Vec<_> = operands.iter().map(Tensor::ty).collect();
    let routine = Routine::new(&op, &types.iter().collect::<Vec<_>>()).unwrap();
    let [one, three] = [1, 3].map(|count| with_threads(count, || routine.apply(operands).unwrap()));
    assert_eq!(one, three, "{routine:?} depends on the number of threads");
    one
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64, what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}");
    for (position, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "{what}[{position}]: {found} ≠ {expected}");
    }
}

fn epsilon(dtype: DType) -> f64 {
    if dtype == DType::F32 { f32::EPSILON.into() } else { f64::EPSILON }
}
