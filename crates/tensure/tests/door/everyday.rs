//! Files, NaNs, panics and the bound on a function's traces.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tensure::{Backend, Code, Options, Tensor, grad, jit, jit_with, load, spec, trace};

use crate::{assert_close, code};

#[test]
fn a_saved_program_loads_and_a_cut_one_does_not() {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("scaled.tsp");
    let scale = Tensor::from([2.0, 3.0]);
    trace(|x: Tensor| x * &scale, spec("f64[n, 2]")).unwrap().save(&path).unwrap();
    assert_close(&load(&path).unwrap().call(vec![[[1.0, 2.0]].into()]).unwrap()[0], [[2.0, 6.0]]);

    let bytes = std::fs::read(&path).unwrap();
    std::fs::write(&path, &bytes[..bytes.len() - 1]).unwrap();
    assert_eq!(code(load(&path)), Code::BadFile);
}

#[test]
fn what_python_saved_takes_a_flat_list() {
    let program = load(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/samples/version1.tsp"));
    let args = vec![[[1f32, 0.0], [0.0, 1.0]].into(), Tensor::from(1i64)];
    assert_close(&program.unwrap().call(args).unwrap()[0], [12.0, 16.0]);
}

#[test]
fn debug_nans_names_the_line_and_the_pass() {
    let (norm, line) = (|x: Tensor| (&x * &x).sum(..).sqrt(), line!());
    let slope = jit_with(grad(norm), Options::new().debug_nans(true));
    assert_close(&slope.call([3.0, 4.0].into()).unwrap(), [0.6, 0.8]);
    let error = slope.call([0.0, 0.0].into()).unwrap_err();
    assert_eq!((error.code(), error.line()), (Code::NotFinite, Some(line)));
    assert!(error.message().contains("backward pass"), "{error}");
}

#[test]
fn debug_nans_is_an_attribute_too() {
    #[jit(debug_nans = true)]
    fn root(x: Tensor) -> Tensor {
        x.sqrt()
    }
    assert_eq!(code(root(Tensor::from(-1.0))), Code::NotFinite);
}

#[test]
fn a_function_forgets_only_its_stale_traces() {
    let traces = AtomicUsize::new(0);
    let counting = |x: Tensor| {
        traces.fetch_add(1, Relaxed);
        x
    };
    let f = jit_with(counting, Options::new().backend(Backend::Reference));
    let traces_for = |size| {
        assert_eq!(f.call(vec![0.0; size].into()).unwrap().shape().unwrap(), [size]);
        traces.swap(0, Relaxed)
    };
    assert_eq!(traces_for(0), 1);
    for size in 1..600 {
        assert_eq!((traces_for(size), traces_for(0)), (1, 0));
    }
    assert_eq!((traces_for(300), traces_for(1)), (0, 1));
}

#[test]
#[should_panic = "the user's own"]
fn a_panic_in_the_users_function_goes_on() {
    drop(jit(grad(|_: Tensor| -> Tensor { panic!("the user's own") })).call(1.0.into()));
}
