#![allow(unsafe_code)]

use std::sync::Arc;

use tensure_driver::{
    Array, Backend, Input, Math, Options, Staged, associative_scan, custom_jvp, locate, stage,
};
use tensure_ir::{Code, DType, Location, Result, Type};

use crate::{call, vector};

fn staged(options: Options, f: impl FnOnce(&Array) -> Result<Array>) -> Staged {
    let input = Input::new("x", Type::concrete(DType::F64, &[2]), false);
    stage(&[input], &options, |args| f(&args[0]).map(|y| vec![y])).unwrap()
}

fn share_code(a: &Staged, b: &Staged) -> bool {
    Arc::ptr_eq(a.compile().unwrap(), b.compile().unwrap())
}

#[test]
fn equal_programs_share_code_unless_their_options_differ() {
    let cosine = |math| staged(Options { math, ..Options::default() }, |x| call("cos", &[x]));
    assert!(share_code(&cosine(Math::Reorder), &cosine(Math::Reorder)));
    assert!(!share_code(&cosine(Math::Reorder), &cosine(Math::Exact)));
}

#[test]
fn a_custom_rule_does_not_keep_equal_programs_apart() {
    let sine = |x: &Array| {
        let rule = |x: &[Array], dx: &[Array]| Ok((x.to_vec(), vec![Some(dx[0].clone())]));
        let f = |x: &[Array]| call("sin", &[&x[0]]).map(|y| vec![y]);
        Ok(custom_jvp(std::slice::from_ref(x), &[], f, rule)?.remove(0))
    };
    assert!(share_code(&staged(Options::default(), sine), &staged(Options::default(), sine)));
}

#[test]
fn equal_programs_report_failed_checks_at_their_own_lines() {
    let index = Array::from(tensure_ir::Scalar::from_int(DType::I64, 5));
    for line in [10, 20] {
        locate(Some(Location::new("user.py", line, 0)));
        let error = call("getitem", &[&vector(&[1.0, 2.0]), &index]).unwrap_err();
        assert_eq!((error.code(), error.location().unwrap().line), (Code::IndexOutOfRange, line));
    }
}

#[test]
fn an_inlined_function_keeps_its_exact_arithmetic() {
    let exact = Options { math: Math::Exact, ..Options::default() };
    let inner = staged(exact, |x| call("tan", &[x]));
    let outer = staged(Options::default(), |x| Ok(inner.call(std::slice::from_ref(x))?.remove(0)));
    assert!(share_code(&inner, &outer));
}

#[test]
fn a_combining_function_keeps_its_back_end() {
    let reference = Options { backend: Backend::Reference, ..Options::default() };
    let running = staged(Options::default(), |x| {
        let sums = associative_scan(std::slice::from_ref(x), 0, false, |a, b| {
            let add = |x: &[Array]| call("add", &[&x[0], &x[1]]).map(|y| vec![y]);
            let both = [a, b].concat();
            stage(&Input::like(&both), &reference, add)?.call(&both)
        });
        Ok(sums?.remove(0))
    });
    assert_eq!(running.compile().unwrap().disassemble().unwrap_err().code(), Code::Unsupported);
}

#[test]
fn the_raw_path_fills_every_result_even_one_that_is_an_argument() {
    let input = Input::new("x", Type::concrete(DType::F64, &[2]), false);
    let f = |x: &[Array]| call("square", &[&x[0]]).map(|y| vec![y, x[0].clone()]);
    let staged = stage(&[input], &Options::default(), f).unwrap();
    let (x, mut square, mut same) = ([3.0, 4.0], [0.0; 2], [0.0; 2]);
    let results = [square.as_mut_ptr().cast(), same.as_mut_ptr().cast()];
    // SAFETY: each array is two `f64`s of its own.
    unsafe { staged.compile().unwrap().run_raw(&[x.as_ptr().cast()], &results) }.unwrap();
    assert_eq!((square, same), ([9.0f64, 16.0], [3.0f64, 4.0]));
}
