//! Work that moves onto constants.

use tensure_ir::Program;
use tensure_laws::Arithmetic;

use crate::*;

/// A function of `x` with constant matrices `a`, `b`, `c` and vectors `s`, `t`, `m`.
fn layer(body: &str) -> Program {
    let text = format!(
        "(def main ((x (f64 20 16)) (a (f64 16 16)) (b (f64 16 16)) (c (f64 16 16))
                    (s (f64 16)) (t (f64 16)) (m (f64 16))) {body})"
    );
    with_weights(&parse(&text), 1)
}

const PRODUCT: f64 = 2.0 * 20.0 * 16.0 * 16.0;
const PASS: f64 = 20.0 * 16.0;

fn chain(length: usize, link: impl Fn(String, usize) -> String) -> Program {
    let weights = (0..length).map(|i| format!("(w{i} (f64 16 16)) (b{i} (f64 16))"));
    let (weights, body) = (weights.collect::<String>(), (0..length).fold("x".into(), link));
    with_weights(&parse(&format!("(def main ((x (f64 20 16)) {weights}) {body})")), 1)
}

#[test]
fn a_chain_of_weights_folds_into_one() {
    for length in [2, 16, 50] {
        let source = chain(length, |x, i| format!("(matmul {x} w{i})"));
        assert_eq!(optimized(&source).after.flops, PRODUCT, "{length}");
    }
    let scaled = chain(16, |x, i| format!("(* 0.5 (matmul {x} w{i}))"));
    assert_eq!(optimized(&scaled).after.flops, PRODUCT);
}

#[test]
fn a_chain_of_affine_layers_folds_into_one() {
    for length in [2, 3, 16] {
        let source = chain(length, |x, i| format!("(+ (matmul {x} w{i}) b{i})"));
        assert_eq!(optimized(&source).after.flops, PRODUCT + PASS, "{length}");
    }
}

#[test]
fn scales_fold_into_weights() {
    for body in ["(* (matmul x a) s)", "(matmul (* s x) a)", "(div (matmul x a) 3.0)"] {
        assert_eq!(optimized(&layer(body)).after.flops, PRODUCT, "{body}");
    }
}

#[test]
fn a_batch_norm_folds_into_a_product_and_a_bias() {
    for normalized in [
        "(* (- (matmul x a) m) (div s (sqrt (+ (* t t) 1e-5))))",
        "(* (div (- (+ (matmul x a) t) m) (sqrt (+ (* t t) 1e-5))) s)",
    ] {
        let result = optimized(&layer(&format!("(+ {normalized} t)")));
        assert_eq!(result.after.flops, PRODUCT + PASS, "{}", print(&result.program));
    }
}

#[test]
fn a_scale_folds_into_a_convolution() {
    let source = parse(
        "(def main ((x (f64 2 3 20)) (w (f64 6 3 4)) (s (f64 6 1)))
           (* (transpose (contract w (windows x 2 4) ((1 1) (2 3))) (1 0 2)) s))",
    );
    let result = optimized(&with_weights(&source, 1));
    assert_eq!(result.after.flops, 2.0 * 2.0 * 6.0 * 17.0 * 12.0);
}

#[test]
fn a_batch_norm_folds_into_a_convolution() {
    let source = parse(
        "(def main ((x (f64 2 3 20)) (w (f64 6 3 4)) (s (f64 6 1)) (m (f64 6 1)))
           (+ (* (- (transpose (contract w (windows x 2 4) ((1 1) (2 3))) (1 0 2)) m) s) s))",
    );
    let result = optimized(&with_weights(&source, 1));
    assert_eq!(result.after.flops, 2.0 * 6.0 * 17.0 * (2.0 * 12.0 + 1.0));
    let product = result.program.nodes().iter().find(|node| node.op.name() == "contract").unwrap();
    assert_eq!(result.program.ty(product.result()).sizes().unwrap(), [6, 2, 17]);
}

#[test]
fn weights_fold_across_a_reshape_of_the_batch() {
    let source = layer("(matmul (reshape (matmul x a) (4 5 16)) b)");
    assert_eq!(optimized(&source).after.flops, PRODUCT);
}

#[test]
fn thin_weights_stay_apart() {
    let source =
        parse("(def main ((x (f64 20 64)) (u (f64 64 2)) (v (f64 2 64))) (matmul (matmul x u) v))");
    assert_unchanged(&with_weights(&source, 1));
}

#[test]
fn weights_are_not_folded_out_of_range() {
    for size in ["1e25", "1e-25", "inf"] {
        let weight = format!("(tensor f32 (2 2) ({size} 0 0 {size}))");
        for body in ["(matmul (matmul x w) w)", "(+ (matmul (+ (matmul x w) 1.0) w) 1.0)"] {
            let source = parse(&format!("(def main ((x (f32 50 2))) (let ((w {weight})) {body}))"));
            let result = certified(&source, &settings(Arithmetic::Reorder));
            assert!(result.after.flops >= 2.0 * 400.0, "{}", print(&result.program));
        }
    }
}

#[test]
fn siblings_become_one_product() {
    let result = optimized(&layer("(+ (* (matmul x a) (matmul x b)) (tanh (matmul x c)))"));
    assert_eq!(count(&result.program, "contract"), 1);
    let result = optimized(&layer("(* (matmul a (transpose x)) (matmul b (transpose x)))"));
    assert_eq!(count(&result.program, "contract"), 1);
}

#[test]
fn large_weights_are_not_copied_at_each_call_to_merge_siblings() {
    assert_unchanged(&parse(
        "(def main ((x (f64 8 64)) (a (f64 64 64)) (b (f64 64 64))) (* (matmul x a) (matmul x b)))",
    ));
}

#[test]
fn an_approximated_matrix_is_replaced_at_every_use_unless_math_is_exact() {
    let entries: String = (0..32 * 32).map(|at| format!(" {}", at / 32 * (at % 7))).collect();
    let [exact, reorder] = [Arithmetic::Exact, Arithmetic::Reorder]
        .map(|math| Settings { policy: Policy { math, tolerance: Some(1e-9) }, ..settings(math) });
    for other in
        ["w", "(+ x w)", "(matmul w x)", "(matmul w w)", "(matmul (sin x) (slice w 1 0 4))"]
    {
        let source = parse(&format!(
            "(def main ((x (f64 32 32)))
               (let ((w (tensor f64 (32 32) ({entries})))) (tuple (matmul x w) {other})))"
        ));
        let result = optimized_with(&source, &reorder);
        assert!(result.certificate.laws().contains(&"low-rank"), "{other}");
        assert!(!optimized_with(&source, &exact).certificate.laws().contains(&"low-rank"));
    }
}

#[test]
fn of_two_matrices_with_the_same_factors_one_is_approximated() {
    let rest: String = (1..32 * 32).map(|at| format!(" {}", at / 32 * (at % 32))).collect();
    let product = |first| format!("(matmul x (tensor f32 (32 32) ({first}{rest})))");
    let [a, b] = ["0", "1e-40"].map(product);
    let source = parse(&format!("(def main ((x (f32 32 32))) (tuple {a} {b}))"));
    let mut settings = settings(Arithmetic::Reorder);
    settings.policy.tolerance = Some(1e-3);
    assert_eq!(count(&certified(&source, &settings).program, "contract"), 3);
}
