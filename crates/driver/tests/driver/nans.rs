//! `debug_nans` on random programs: it fails exactly when a result holds a NaN, and finds its origin.

use tensure_driver::{Backend, Options, compile};
use tensure_fuzz::{Flavour, Focus, generate};
use tensure_ir::{Code, Scalar};
use tensure_runtime::Tensor;

fn has_nan(tensor: &Tensor) -> bool {
    tensor.elements().any(|element| element.to_f64().is_nan())
}

/// The tensor with a NaN for its last element, if that is a float.
fn spoiled(tensor: &Tensor) -> Tensor {
    let (dtype, last) = (tensor.dtype(), tensor.len().wrapping_sub(1));
    let spoil = |(at, element)| match at == last && dtype.is_float() {
        true => Scalar::from_f64(dtype, f64::NAN),
        false => element,
    };
    Tensor::from_scalars(dtype, tensor.shape(), tensor.elements().enumerate().map(spoil)).unwrap()
}

#[test]
fn every_nan_in_a_result_has_an_origin() {
    let (mut failed, seeds) = (0, 120);
    for seed in 0..seeds {
        let focus = [Focus::Everything, Focus::Loops][seed as usize % 2];
        let mut case = generate(seed, Flavour { volume: 24, focus });
        case.args = case.args.iter().map(spoiled).collect();
        let Ok(results) = case.interpret() else { continue };
        let options =
            Options { backend: Backend::Reference, debug_nans: true, ..Options::default() };
        match compile(&case.program, &options).unwrap().run(&case.args) {
            Ok(same) => assert!(same == results && !results.iter().any(has_nan), "seed {seed}"),
            Err(error) => {
                assert_eq!(error.code(), Code::NotFinite, "seed {seed}: {error}");
                assert!(!error.message().contains("optimized"), "seed {seed}: {error}");
                assert!(results.iter().any(has_nan), "seed {seed}");
                failed += 1;
            }
        }
    }
    assert!((seeds / 10..seeds * 9 / 10).contains(&failed), "{failed} of {seeds} hold a NaN");
}
