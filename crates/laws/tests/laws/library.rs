//! The shipped laws.

use tensure_laws::{Arithmetic, Library, Proof, check_law};

use crate::{REORDER, parse, rewrite};

fn survive_their_trials(arithmetic: Arithmetic) {
    let (library, mut failures) = (Library::shipped(), vec![]);
    for law in library.laws().iter().filter(|law| law.arithmetic == arithmetic) {
        match check_law(library, law) {
            Ok(trials) if trials.bindings >= 20 => {}
            Ok(trials) => failures.push(format!("{}: only {trials:?}", law.name)),
            Err(error) => failures.push(error.to_string()),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn exact_laws_survive_their_trials() {
    survive_their_trials(Arithmetic::Exact);
}

#[test]
fn reordering_laws_survive_their_trials() {
    survive_their_trials(Arithmetic::Reorder);
}

#[test]
fn real_laws_survive_their_trials() {
    survive_their_trials(Arithmetic::Real);
}

#[test]
fn the_export_states_the_same_laws() {
    let library = Library::shipped();
    assert!(library.with_file(&library.export(), "export.laws").unwrap() == *library);
}

#[test]
fn by_default_scalar_arithmetic_is_not_regrouped() {
    for body in [
        "(sub (sub (add x y) x) y)",
        "(exp (sub x (broadcast (reduce max x (0 1)) (4 4))))",
        "(sub (add (matmul x y) 8388608) 8388608)",
        "(matmul (sub x y) y)",
        "(reduce sum (div x 1e30) (0))",
        "(add x 0)",
        "(mul x 0)",
    ] {
        let source = parse(&format!("(def main ((x (f32 4 4)) (y (f32 4 4))) {body})"));
        assert!(rewrite(&source, Library::shipped(), REORDER).0 == source, "{body}");
    }
}

#[test]
fn narrow_floats_are_not_regrouped() {
    let source = parse("(def main ((a (f16 4 4)) (v (f16 4))) (matmul (matmul a a) v))");
    assert!(rewrite(&source, Library::shipped(), REORDER).0 == source);
}

/// Asserts that `law` takes the first result of the program to the second.
fn rewrites(law: &str, text: &str) {
    let mut proof = Proof::new(&parse(text)).unwrap();
    let roots = proof.roots();
    let rights = proof.rewrite(Library::shipped().law(law).unwrap(), roots[0]);
    assert!(rights.contains(&roots[1]), "{law} gives {} other terms", rights.len());
}

#[test]
fn a_batched_chain_reassociates_without_transposes() {
    rewrites(
        "contract-associate",
        "(def main ((q (f32 b n d)) (k (f32 b n d)) (v (f32 b n e)))
           (tuple (contract (contract q k ((2 2)) :batch ((0 0))) v ((2 1)) :batch ((0 0)))
                  (contract q (contract v k ((1 1)) :batch ((0 0))) ((2 2)) :batch ((0 0)))))",
    );
}

#[test]
fn a_scale_folds_into_a_convolution() {
    rewrites(
        "scale-weights",
        "(def main ((x (f32 2 3 9)) (w (f32 5 3 4)) (s (f32 5)))
           (let ((patches (windows x 2 4)))
             (tuple (mul (transpose (contract patches w ((1 1) (3 2))) (0 2 1))
                         (broadcast s (2 5 6) :axes (1)))
                    (transpose (contract (mul w (broadcast s (5 3 4) :axes (0))) patches
                                         ((1 1) (2 3)))
                               (1 0 2)))))",
    );
}

#[test]
fn a_slice_finds_its_piece_among_many() {
    rewrites(
        "slice-concat",
        "(def main ((a (f32 2)) (b (f32 n)) (c (f32 3)) (d (f32 1)))
           (tuple (slice (concat 0 a b c d) 0 (+ n 2) (+ n 5)) c))",
    );
}
