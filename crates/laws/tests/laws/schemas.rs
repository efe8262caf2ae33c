//! Whatever a schema concludes is true, for any arguments that a certificate may give it.

use tensure_ir::{Builder, DType, Literal, Program, Scalar, Value};
use tensure_laws::Arguments;
use tensure_laws::schema::SCHEMAS;
use tensure_runtime::Tensor;

const SCAN: &str = "
(region @step ((a (f64 2 2)) (h (f64 2)) (x (f64 2)))
  (tuple (add (contract a h ((1 0))) x) (tanh h)))
(def main ((a (f64 2 2)) (h (f64 2)) (x (f64 23 2)))
  (let (((last all) (scan (partial @step a) (h) (x) :length 23 :reverse)))
    (tuple last all)))";

const UNROLLED: &str = "
(def main ((a (f64 2)) (h (f64 2)) (x (f64 3 2)))
  (let ((h1 (add (mul a h) (reshape (slice x 0 0 1) (2))))
        (h2 (add (mul a h1) (reshape (slice x 0 1 2) (2))))
        (h3 (add (mul a h2) (reshape (slice x 0 2 3) (2)))))
    (tuple h h1 h2 h3 (concat 0 (reshape h3 (1 2)) (reshape h2 (1 2)) (reshape h1 (1 2))))))";

const DECAY: &str = "
(def main ((q (f64 7 2)) (k (f64 7 2)) (v (f64 7 3)) (ratio (f64)))
  (let ((i (broadcast (iota 7) (7 7) :axes (0)))
        (j (broadcast (iota 7) (7 7) :axes (1)))
        (decay (pow (broadcast ratio (7 7) :axes ()) (cast (sub i j) f64)))
        (zero (broadcast (tensor f64 () (0.0)) (7 7) :axes ())))
    (contract (mul (contract q k ((1 1))) (where (le j i) decay zero)) v ((1 0)))))";

const SOFTMAX: &str = "
(def main ((q (f64 3 2)) (k (f64 7 2)) (v (f64 7 3)))
  (let ((s (contract q k ((1 1))))
        (e (exp (sub s (broadcast (reduce max s (1)) (3 7) :axes (0))))))
    (contract (div e (broadcast (reduce sum e (1)) (3 7) :axes (0))) v ((1 0)))))";

/// Applies a schema to the terms at these positions of `program`. If it applies, holds each of
/// its equalities to the interpreter.
fn applies(name: &str, program: &Program, terms: &[Value], integers: &[i64]) -> bool {
    let mut b = Builder::new();
    let params = b.params(program.param_types());
    b.inline(program, &params).unwrap();
    let schema = SCHEMAS.iter().find(|schema| schema.name == name).unwrap();
    let arguments = Arguments { terms: terms.into(), integers: integers.into() };
    let Ok(conclusion) = (schema.conclude)(&mut b, &arguments) else { return false };
    let sides: Vec<_> = conclusion.equalities.iter().flat_map(|pair| [pair.0, pair.1]).collect();
    let mut random = fastrand::Rng::with_seed(7);
    let mut argument = |ty: tensure_ir::Type| {
        let shape = ty.sizes().unwrap();
        let elements: Vec<_> = (0..shape.iter().product()).map(|_| random.f64() - 0.5).collect();
        Tensor::from_slice(ty.dtype, &shape, &elements).unwrap()
    };
    let args: Vec<_> = program.param_types().into_iter().map(&mut argument).collect();
    for pair in tensure_interp::run(&b.finish(&sides), &args).unwrap().chunks(2) {
        assert_eq!(pair[0].ty(), pair[1].ty());
        for (left, right) in pair[0].elements().zip(pair[1].elements()) {
            assert!((left.to_f64() - right.to_f64()).abs() < 1e-12, "{name} {arguments:?}");
        }
    }
    true
}

fn parse(text: &str) -> Program {
    tensure_syntax::parse(text, "schema.tsr").unwrap()
}

#[test]
fn every_size_of_chunk_gives_the_same_values() {
    for (name, text) in
        [("affine-scan", SCAN), ("decay-recurrence", DECAY), ("online-softmax", SOFTMAX)]
    {
        let program = parse(text);
        (2..=7).for_each(|size| assert!(applies(name, &program, program.results(), &[size])));
        for size in [0, -1, i64::MAX, i64::MIN] {
            assert!(!applies(name, &program, program.results(), &[size]));
        }
    }
    let program = parse(SCAN);
    for levels in [&[][..], &[2, 2, 2, 2], &[3, 2, 5], &[23, 2], &[64]] {
        assert!(applies("affine-scan", &program, program.results(), levels));
    }
}

#[test]
fn steps_that_are_written_out_are_a_scan() {
    let program = parse(UNROLLED);
    assert!(applies("affine-unrolled", &program, program.results(), &[3]));
    assert!(!applies("affine-unrolled", &program, program.results(), &[4]));
}

#[test]
fn arbitrary_arguments_prove_nothing_false() {
    let (mut random, mut applied) = (fastrand::Rng::with_seed(1), 0);
    for program in [SCAN, UNROLLED, DECAY, SOFTMAX].map(parse) {
        let values: Vec<_> = program.nodes().iter().flat_map(|node| node.results()).collect();
        for schema in SCHEMAS.iter().cycle().take(1200) {
            let mut terms: Vec<_> =
                (0..random.usize(..5)).map(|_| values[random.usize(..values.len())]).collect();
            terms.sort();
            let integers: Vec<_> = (0..random.usize(..3)).map(|_| random.i64(-1..6)).collect();
            applied += usize::from(applies(schema.name, &program, &terms, &integers));
        }
    }
    assert!(applied > 0);
}

#[test]
fn the_error_of_factors_is_relative_and_from_their_entries() {
    let mut b = Builder::new();
    let mut matrix = |shape: [usize; 2], entries: &[f64]| {
        let entries = entries.iter().map(|&entry| Scalar::from_f64(DType::F64, entry));
        b.constant(Literal::from_scalars(DType::F64, &shape, entries).unwrap()).unwrap()
    };
    let whole = matrix([2, 2], &[4e200, 0.0, 0.0, 3e200]);
    let terms = vec![whole, matrix([2, 1], &[4e200, 0.0]), matrix([1, 2], &[1.0, 0.0])];
    let schema = SCHEMAS.iter().find(|schema| schema.name == "low-rank").unwrap();
    let conclusion = (schema.conclude)(&mut b, &Arguments { terms, integers: vec![] }).unwrap();
    assert!((conclusion.error.unwrap() - 0.6).abs() < 1e-15);
}
