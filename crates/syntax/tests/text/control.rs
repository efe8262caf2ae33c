//! Branches and loops.

use tensure_ir::Code;

use crate::{gives, program, run};

const X: &str = "(tensor f32 (3) (1 2 3))";

#[test]
fn only_the_chosen_branch_runs() {
    let text = "(def main ((x (f32 n)) (i i64)) (if (< i n) (at x i) -1))";
    gives(text, &format!("{X} 1"), "f32[] 2.0");
    gives(text, &format!("{X} 9"), "f32[] -1.0");
    let error = run(&program(text), &format!("{X} -9")).unwrap_err();
    assert_eq!(error.code(), Code::IndexOutOfRange);
}

#[test]
fn branches_may_close_over_different_values() {
    let text = "(def main ((a f64) (b f64) (i i32))
                  (tuple (switch i (neg (fn (x) (add x a)) (fn (x) (mul x b))) 10.0)
                         (cond (= i 0) (fn () a) (fn () b))))";
    gives(text, "2.0 3.0 (cast 0 i32)", "f64[] -10.0; f64[] 2.0");
    gives(text, "2.0 3.0 (cast 1 i32)", "f64[] 12.0; f64[] 3.0");
    gives(text, "2.0 3.0 (cast 7 i32)", "f64[] 30.0; f64[] 3.0");
}

#[test]
fn a_bare_number_as_a_carry_takes_the_dtype_of_the_body() {
    gives("(def main ((x (f32 n))) (for (i n) ((sum 0)) (+ sum (* i (at x i)))))", X, "f32[] 8.0");
    gives(
        "(def main ((x (f32 n))) (for (i 2) ((a 0) (b 0)) (tuple b (at x i))))",
        X,
        "f32[] 1.0; f32[] 2.0",
    );
    gives("(for (i 3) ((a 1) (b (cast 1 f32))) (tuple (* a 0.5) 7))", "", "f64[] 0.125; f32[] 7.0");
}

#[test]
fn scan_gives_carries_and_then_stacked_outputs() {
    let text =
        "(def main ((x (f32 n))) (scan (fn (sum x) (tuple (+ sum x) sum)) (0.0) (x) :reverse))";
    gives(text, X, "f32[] 6.0; f32[3] 5.0 3.0 0.0");
    gives("(scan (partial mul 2) (1) () :length 10)", "", "i64[] 1024");
}

#[test]
fn nested_loops_reach_outer_values() {
    let text = "(def main ((x (f32 n)))
                  (for (i n) ((sum 0.0)) (for (j n) ((sum sum)) (+ sum (* (at x i) (at x j))))))";
    gives(text, X, "f32[] 36.0");
}

#[test]
fn a_while_loop_differentiates_in_reverse() {
    let written = "(loop ((y x)) (< y limit) (* y x))";
    let over_functions = "(while (fn (y) (< y limit)) (partial mul x) x)";
    for body in [written, over_functions] {
        let text = format!("(def f ((x f64) (limit f64)) {body}) (def main (value_and_grad f))");
        gives(&text, "2.0 10.0", "f64[] 16.0; f64[] 32.0");
    }
}

#[test]
fn bind_makes_a_size_of_a_value() {
    gives("(def main ((k i64)) (bind count k (fn () (reduce sum (iota count)))))", "5", "i64[] 10");
}

#[test]
fn a_bound_symbol_does_not_capture_the_callers() {
    let text = "(def f ((x (f32 n))) (bind k 2 (fn () (tuple (size k) (size n)))))
                (def main ((x (f32 k))) (f x))";
    gives(text, X, "i64[] 2; i64[] 3");
}
