//! What the cost model knows.

use tensure_search::{Cost, estimate};

use crate::*;

fn cost(body: &str) -> Cost {
    let source = parse(&format!("(def main ((x (f32 100 100)) (w (f32 100 100))) {body})"));
    estimate(&with_weights(&source, 1), &Sizes::new())
}

#[test]
fn fused_work_moves_only_its_inputs_and_results() {
    let cost = cost("(- (+ (* x x) x) (sin x))");
    assert_eq!((cost.flops, cost.bytes), (4e4, 2.0 * 4e4));
}

#[test]
fn a_product_stores_its_operands() {
    let cost = cost("(matmul (sin x) w)");
    assert_eq!((cost.flops, cost.bytes), (2e6 + 1e4, 5.0 * 4e4));
}

#[test]
fn work_on_constants_and_on_repeats_is_not_counted() {
    assert_eq!(cost("(+ x (matmul (sin w) w))").flops, 1e4);
    assert_eq!(cost("(+ x (sin (broadcast (reduce sum x (0)) (100 100))))").flops, 2e4 + 100.0);
}

#[test]
fn a_loop_repeats_only_what_it_cannot_hoist() {
    assert_eq!(cost("(scan (fn (h) (+ h (sin x))) (x) () :length 7)").flops, 8e4);
}

#[test]
fn a_branch_costs_its_dearer_side() {
    assert_eq!(cost("(cond (> (reduce sum x) 0) (fn (y) y) (fn (y) (* y y)) x)").flops, 2e4 + 2.0);
}
