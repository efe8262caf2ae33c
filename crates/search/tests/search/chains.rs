//! The order of contractions.

use tensure_ir::{Dim, Program, Sizes};
use tensure_laws::Arithmetic;
use tensure_search::{Settings, candidates};

use crate::*;

/// A function of the square matrices `a` to `d`, the vectors `v` and `w`, and the thin `q`, `k`, `u`.
fn formula(body: &str) -> Program {
    parse(&format!(
        "(def f ((a (f64 40 40)) (b (f64 40 40)) (c (f64 40 40)) (d (f64 40 40)) (v (f64 40))
                 (w (f64 40)) (q (f64 90 3)) (k (f64 90 3)) (u (f64 90 3))) {body})
         (def main f)"
    ))
}

#[test]
fn a_vector_goes_first() {
    assert_saves(&formula("(matmul (matmul a b) v)"), 20.0);
    assert_saves(&formula("(matmul v (matmul a (matmul b c)))"), 25.0);
    assert_saves(&formula("(matmul (transpose (matmul a (transpose b))) v)"), 20.0);
    assert_saves(&formula("(matmul (neg (matmul a b)) (reshape v (40 1)))"), 20.0);
}

#[test]
fn sums_are_taken_early() {
    assert_saves(&formula("(reduce sum (matmul a b))"), 35.0);
    assert_saves(&formula("(reduce mean (matmul a b) (0))"), 20.0);
    assert_saves(&formula("(reduce sum (* (reshape v (40 1)) w))"), 20.0);
}

#[test]
fn a_diagonal_or_a_row_needs_no_whole_product() {
    let diagonal = "(gather (matmul a b) (iota 40) (iota 40))";
    assert_saves(&formula(diagonal), 35.0);
    assert_saves(&formula(&format!("(reduce sum {diagonal})")), 35.0);
    assert_saves(&formula("(slice (matmul (matmul a b) c) 0 3 4)"), 35.0);
    assert_unchanged(&formula("(gather (matmul a b) (iota 40) (reverse (iota 40) 0))"));
}

#[test]
fn attention_without_a_softmax_is_linear() {
    assert_saves(&formula("(matmul (matmul q (transpose k)) u)"), 25.0);
    assert_saves(&formula("(matmul (div (matmul q (transpose k)) 8.0) u)"), 25.0);
    assert_saves(&formula("(matmul (* (matmul q (transpose k)) (reduce sum q (1))) u)"), 15.0);
}

#[test]
fn an_outer_product_is_not_formed() {
    assert_saves(&formula("(matmul (* (reshape v (40 1)) w) a)"), 15.0);
}

#[test]
fn batches_keep_their_order() {
    let source = parse(
        "(def main ((q (f64 2 3 50 4)) (k (f64 2 3 50 4)) (v (f64 2 3 50 5)) (w (f64 5 2)))
           (matmul (matmul (matmul q (transpose k (0 1 3 2))) v) w))",
    );
    assert_saves(&source, 10.0);
}

#[test]
fn sums_of_products_are_factored_or_spread() {
    assert_saves(&formula("(+ (matmul a b) (matmul a c))"), 1.9);
    assert_saves(&formula("(- (matmul b a) (matmul c a))"), 1.9);
    assert_saves(&formula("(+ (+ (matmul a b) (matmul a c)) (matmul a d))"), 2.8);
    assert_saves(&formula("(matmul (+ (matmul a b) (matmul c d)) v)"), 15.0);
    assert_saves(&formula("(matmul (+ (matmul a b) c) v)"), 10.0);
    assert_saves(&formula("(matmul v (+ c (* 0.5 (matmul a b))))"), 10.0);
    assert_saves(&formula("(+ (+ (matmul a b) v) (matmul a c))"), 1.9);
    assert_saves(&formula("(+ (+ (matmul a b) v) (+ w (matmul a c)))"), 1.9);
    assert_saves(&formula("(reduce mean (+ (matmul a b) v))"), 10.0);
    assert_saves(&formula("(+ (* 2.0 (matmul a b)) (matmul a c))"), 1.9);
    assert_saves(&formula("(- (* 2.0 (matmul a b)) (* v (matmul a c)))"), 1.9);
}

#[test]
fn a_shared_product_goes_only_if_all_its_users_let_it() {
    assert_saves(&formula("(let ((p (matmul a b))) (tuple (matmul p v) (matmul w p)))"), 9.0);
    assert_saves(&formula("(let ((p (matmul a a)) (r (matmul p p))) (matmul r v))"), 15.0);
    let power =
        "(let ((p (matmul a a)) (p (matmul p p)) (p (matmul p p))) (matmul (matmul p p) v))";
    assert_saves(&formula(power), 3.0);
    assert_unchanged(&formula("(let ((p (matmul a b))) (tuple (matmul p v) (tanh p)))"));
}

#[test]
fn gradients_are_reordered_too() {
    let source = parse(
        "(def loss ((a (f64 40 40)) (b (f64 40 40)) (v (f64 40)))
           (reduce sum (tanh (* 0.01 (matmul (matmul a b) v)))))
         (def main (value_and_grad loss (0 1 2)))",
    );
    assert_saves(&source, 15.0);
}

#[test]
fn a_chain_longer_than_one_network_is_finished_in_turns() {
    let chain =
        (0..70).fold("a".to_string(), |chain, i| format!("(matmul {chain} {})", ["b", "a"][i % 2]));
    let source = parse(&format!(
        "(def main ((a (f64 12 12)) (b (f64 12 12)) (v (f64 12))) (matmul {chain} v))"
    ));
    assert_saves(&source, 11.0);
}

#[test]
fn typical_sizes_pick_the_order_and_all_sizes_stay_right() {
    let source =
        parse("(def main ((a (f64 m k)) (b (f64 k n)) (c (f64 n p))) (matmul (matmul a b) c))");
    let sizes = |values: [usize; 4]| -> Sizes {
        ["m", "k", "n", "p"].into_iter().map(Into::into).zip(values.map(Dim::from)).collect()
    };
    let typical = |values| Settings { sizes: sizes(values), ..settings(Arithmetic::Reorder) };
    assert!(certified(&source, &typical([2, 500, 500, 500])).program == source);
    let result = certified(&source, &typical([500, 500, 500, 2]));
    assert!(result.before.flops > 100.0 * result.after.flops);
    for values in [[3, 4, 5, 6], [1, 1, 1, 1], [2, 0, 3, 2]] {
        let [old, new] = [&source, &result.program].map(|p| p.specialize(&sizes(values)).unwrap());
        assert_same_values(&old, &new);
    }
}

#[test]
fn loop_bodies_are_reordered() {
    let source =
        formula("(scan (fn (h) (tanh (* 0.01 (matmul (matmul (* a h) b) h)))) (v) () :length 3)");
    assert_saves(&source, 10.0);
}

#[test]
fn a_product_that_a_loop_hoists_is_left_whole() {
    assert_unchanged(&formula("(scan (fn (h) (tanh (matmul (matmul a b) h))) (v) () :length 500)"));
}

#[test]
fn exact_math_keeps_the_order() {
    let source = formula("(matmul (matmul a b) v)");
    assert!(certified(&source, &settings(Arithmetic::Exact)).program == source);
}

#[test]
fn candidates_are_distinct_and_include_the_source() {
    let source = formula("(tuple (matmul (matmul a b) v) (+ (matmul c b) (matmul c d)))");
    let found = candidates(&source, &settings(Arithmetic::Reorder), 4).unwrap();
    assert_eq!(found.len(), 4);
    assert!(found.is_sorted_by_key(|each| each.after.time) && found[3].program == source);
    assert!(found.windows(2).all(|pair| pair[0].program != pair[1].program));
}
