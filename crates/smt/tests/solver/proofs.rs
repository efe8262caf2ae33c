use tensure_ir::Code;
use tensure_smt::Z3;

use crate::{program, prove, sum};

#[test]
fn inequalities_and_divisibility_are_used() {
    prove(&sum("(<= m n) (< n (+ m 1))")).unwrap();
    let quads = |divisor| {
        format!(
            "(def main ((x (f32 n))) (requires (= (mod n {divisor}) 0) (reshape x ((div n 4) 4))))"
        )
    };
    prove(&quads(8)).unwrap();
    assert!(prove(&quads(2)).unwrap_err().message().ends_with("counterexample: n = 2"));
}

#[test]
fn a_counterexample_is_small_and_located() {
    let error = prove(&sum("(>= n 3) (< n m) (or (= m 4) (> m 1000))")).unwrap_err();
    assert_eq!(error.code(), Code::ShapeMismatch);
    assert_eq!(
        error.message(),
        "add(f32[n], f32[m]): sizes n and m must be equal; counterexample: n = 3, m = 4"
    );
    assert_eq!(error.location().unwrap().to_string(), "test.tsr:2:2");
}

#[test]
fn a_claim_that_always_fails_has_a_counterexample_too() {
    for (requires, ending) in [
        ("", "counterexample: n = 1"),
        ("(> n 2) (= m (* 2 n))", "counterexample: m = 6, n = 3"),
        ("(> n 1000000)", "this fails at all sizes"),
    ] {
        for body in
            ["(add x (concat 0 x x))", "(add 1 (matmul x (concat 0 x x)))", "(reshape x (n 2))"]
        {
            let text = format!("(def main ((x (f32 n)) (y (f32 m))) (requires {requires} {body}))");
            let error = tensure_syntax::parse(&text, "test.tsr").unwrap_err();
            assert_eq!(error.code(), Code::ShapeMismatch);
            assert!(error.message().ends_with(ending), "{error}");
        }
    }
}

#[test]
fn the_way_out_names_only_what_is_open() {
    let error = prove("(def main ((x (f32 n))) (slice x 0 0 2))").unwrap_err();
    assert_eq!(error.help(), Some("change the shapes, or require 2 <= n"));
}

#[test]
fn nonlinear_volumes_are_proved_or_refuted() {
    let split = |requires| {
        format!(
            "(def main ((x (f32 b s e)) (like (f32 h d))) (requires {requires} (reshape x (b s h d))))"
        )
    };
    prove(&split("(<= e (* h d)) (>= e (* h d))")).unwrap();
    prove(&split("(= (mod e h) 0) (= d (div e h))")).unwrap();
    assert_eq!(prove(&split("(<= e (* h d))")).unwrap_err().code(), Code::ShapeMismatch);
}

#[test]
fn floored_and_truncated_division_stay_distinct() {
    let agree = |requires| {
        format!(
            "(def main ((x (f32 n))) (requires {requires} (assert (= (div (- n 4) 2) (floor_div (- n 4) 2)))))"
        )
    };
    prove(&agree("(>= n 4)")).unwrap();
    assert!(prove(&agree("")).unwrap_err().message().ends_with("n = 1"));
}

#[test]
fn contradictory_requirements_prove_nothing() {
    for requires in
        ["(< n m) (< m n)", "(= n m) (= n (+ m 1))", "(= (* 2 n) (+ (* 2 m) 1))", "(= (+ n m) 1)"]
    {
        let parsed = tensure_syntax::parse(&sum(requires), "test.tsr");
        let error = parsed.and_then(|program| program.check(&mut Z3::new(), false)).unwrap_err();
        assert_eq!(error.code(), Code::RequiresViolated, "{requires}");
    }
}

#[test]
fn the_size_of_a_parameter_is_known_not_to_be_negative() {
    prove("(def main ((x (f32 n)) (y (f32 (- n 3)))) (slice x 0 0 3))").unwrap();
}

#[test]
fn attention_and_its_gradient_check_without_a_solver() {
    let block = program(include_str!("../../../../examples/attention.tsr"));
    assert!(!block.obligations().is_empty());
    block.check(&mut Z3::at("no such solver"), true).unwrap();
}

#[test]
fn the_solver_compares_refinements() {
    let checks = |requires: &str| {
        let text = format!(
            "(def lookup ((x (f32 n)) (i (i64 k (>= 0) (< n)))) (at x i))
             (def main ((x (f32 n)) (y (f32 m)) (j (i64 k (>= 0) (< m)))) (requires {requires} (lookup x j)))"
        );
        tensure_syntax::print(&prove(&text).unwrap()).unwrap().matches("(check ").count()
    };
    assert_eq!((checks("(<= m n)"), checks("")), (2, 3));
    let never = prove("(def f ((x (f32 (> 0)))) x) (def main ((y (f32 (<= 0)))) (f y))");
    assert_eq!(never.unwrap_err().code(), Code::RequiresViolated);
}

#[test]
fn example_sizes_meet_the_requirements() {
    let sizes = program(&sum("(= (mod n 1000) 7) (> n m 5000)"))
        .example_sizes(&mut Z3::new(), &[], 64)
        .unwrap();
    let [n, m] = ["n", "m"].map(|name| sizes[name].as_constant().unwrap());
    assert!(n % 1000 == 7 && n > m && m > 5000);
}
