//! Absurd text is refused, and merely large text is not.

use tensure_ir::Code::Limit;

use crate::{gives, program, refusal, reparse};

fn nested(open: &str, core: &str, close: &str, depth: usize) -> String {
    open.repeat(depth) + core + &close.repeat(depth)
}

/// `count` definitions, each made by `link` from the name of the one before.
fn chain(count: usize, link: impl Fn(&str) -> String) -> Vec<String> {
    let links = (1..=count).map(|at| format!("(def f{at} {})", link(&format!("f{}", at - 1))));
    ["(def f0 ((x f64)) (sin x))".into()]
        .into_iter()
        .chain(links)
        .chain([format!("(def main f{count})")])
        .collect()
}

#[test]
fn nesting_has_a_limit() {
    gives(&nested("(neg ", "1.0", ")", 4096), "", "f64[] 1.0");
    gives(&nested("(let ((x 1)) ", "x", ")", 4000), "", "i64[] 1");
    refusal(&nested("(neg ", "1.0", ")", 1_000_000), Limit);
    refusal(&nested("(if true 1 ", "2", ")", 4000), Limit);
    refusal(&format!("(requires {} 1)", nested("(and ", "(= 1 1)", ")", 100)), Limit);
}

#[test]
fn chains_of_definitions_do_not_overflow_the_stack() {
    let mut calls = chain(5000, |inner| format!("((x f64)) ({inner} x)"));
    gives(&calls.concat(), "0.0", "f64[] 0.0");
    calls.reverse();
    refusal(&calls.concat(), Limit);
    refusal(&chain(200, |inner| format!("(checkpoint {inner})")).concat(), Limit);
    let rule = |inner: &str| format!("(custom_jvp f0 (fn (x dx) (tuple ({inner} x) dx)))");
    refusal(&chain(200, rule).concat(), Limit);
}

#[test]
fn values_that_double_at_each_step_are_refused() {
    refusal(&format!("(let ((x 1) {}) x)", "(x (tuple x x))".repeat(64)), Limit);
}

#[test]
fn sizes_have_limits() {
    refusal("(broadcast 1.0 (1000000000 1000000000))", Limit);
    refusal("(iota 99999999999999999999)", Limit);
    refusal("(iota (* 4294967296 4294967296))", Limit);
    refusal("(tensor f32 (1000000000000 1000000000000) ())", Limit);
    refusal("(def main ((x (f32 1000000000 1000000000))) x)", Limit);
    let sums = (0..20).map(|at| format!("(+ n{at} 1)")).collect::<String>();
    refusal(&format!("(def main ((x (f32 (* {sums})))) x)"), Limit);
}

#[test]
fn a_long_program_prints_and_parses() {
    let long =
        program(&format!("(def main ((x f32)) (let ({}) x))", "(x (sin x))".repeat(100_000)));
    assert_eq!(long.nodes().len(), 100_001);
    assert!(reparse(&long) == long);
}

#[test]
fn a_shared_region_prints_once() {
    let twice = |inner: &str| format!("(checkpoint (fn ((x f64)) ({inner} ({inner} x))))");
    refusal(&chain(40, twice).concat(), Limit);
    let text = chain(20, twice).concat().replace("f64", "(f64 n)");
    let text = tensure_syntax::print(&program(&text)).unwrap();
    assert_eq!(text.matches("(region").count(), 20);
}
