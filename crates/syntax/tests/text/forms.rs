//! What each op's form means.

use crate::{gives, program, run};

const TENSORS: &str = "(def v (tensor f32 (3) (1 -2 4)))
                       (def m (tensor f32 (2 3) ((1 5 3) (4 2 6))))
                       (def k (tensor i32 (2) (-7 7)))";

#[track_caller]
fn all_give(cases: &[(&str, &str)]) {
    cases.iter().for_each(|(text, results)| gives(&format!("{TENSORS} {text}"), "", results));
}

#[test]
fn bare_numbers_take_the_dtype_of_the_tensors_they_meet() {
    all_give(&[
        ("1.5", "f64[] 1.5"),
        ("(add 1 2)", "i64[] 3"),
        ("(mul v (div 1.0 2))", "f32[3] 0.5 -1.0 2.0"),
        ("(let ((c 2)) (mul k c))", "i32[2] -14 14"),
        ("(mul k 0.5)", "f64[2] -3.5 3.5"),
        ("(mul v (cast 2 f64))", "f64[3] 2.0 -4.0 8.0"),
        ("(add m v)", "f32[2, 3] 2.0 3.0 7.0 5.0 0.0 10.0"),
        ("(where (> v 0) v 0)", "f32[3] 1.0 0.0 4.0"),
        ("(and true (lt k 0))", "bool[2] true false"),
    ]);
}

#[test]
fn div_and_rem_truncate_while_floor_div_and_mod_floor() {
    all_give(&[
        ("(tuple (div k 2) (rem k 2) (frem k 2))", "i32[2] -3 3; i32[2] -1 1; i32[2] -1 1"),
        ("(tuple (floor_div k 2) (mod k 2))", "i32[2] -4 3; i32[2] 1 1"),
        ("(tuple (div k 0) (frem -7.5 2))", "i32[2] 0 0; f64[] -1.5"),
        ("(tuple (size (div -7 2)) (size (rem -7 2)))", "i64[] -3; i64[] -1"),
        ("(tuple (size (floor_div -7 2)) (size (mod -7 2)))", "i64[] -4; i64[] 1"),
    ]);
}

#[test]
fn elementwise_composites() {
    all_give(&[
        ("(tuple (relu v) (square k))", "f32[3] 1.0 0.0 4.0; i32[2] 49 49"),
        ("(clip v -1 2)", "f32[3] 1.0 -1.0 2.0"),
        (
            "(tuple (isnan nan) (isinf -inf) (isfinite inf))",
            "bool[] true; bool[] true; bool[] false",
        ),
        // Just above a tie of f16, and on it once rounded to f32.
        ("(cast (cast (tensor f64 () (2049.00001)) f16) i32)", "i32[] 2050"),
        ("(cast (cast (add (at (cast v f64) 0) 2048.00001) f16) i32)", "i32[] 2050"),
        ("(cast (primitive cast (tensor f64 () (2049.00001)) f16) i32)", "i32[] 2048"),
        ("(bitcast (cast 1 f32) u32)", "u32[] 1065353216"),
        ("(softmax (tensor f32 (1 2) (3 3)))", "f32[1, 2] 0.5 0.5"),
    ]);
    for (text, value) in [
        ("(silu 1.0)", 0.731_058_578_630_004_9),
        ("(gelu 1.0)", 0.841_191_990_608_276_8),
        ("(softplus 0.0)", std::f64::consts::LN_2),
        ("(at (log_softmax (tensor f64 (2) (3 3)) 0) 0)", -std::f64::consts::LN_2),
        ("(reduce logsumexp (tensor f64 (2) (0 0)))", std::f64::consts::LN_2),
    ] {
        assert!(
            (run(&program(text), "").unwrap()[0].get(0).to_f64() - value).abs() < 1e-14,
            "{text}"
        );
    }
}

#[test]
fn reductions_with_and_without_kept_axes() {
    all_give(&[
        ("(reduce sum m (1 0))", "f32[] 21.0"),
        ("(reduce prod k)", "i32[] -49"),
        ("(reduce_keep max m (1))", "f32[2, 1] 5.0 6.0"),
        ("(reduce min m -2)", "f32[3] 1.0 2.0 3.0"),
        ("(reduce_keep mean m (0))", "f32[1, 3] 2.5 3.5 4.5"),
        ("(tuple (reduce var k) (reduce std k))", "f64[] 49.0; f64[] 7.0"),
        ("(reduce argmax m (1))", "i64[2] 1 2"),
        ("(reduce_keep argmax m (0 1))", "i64[1, 1] 5"),
        ("(reduce argmin v)", "i64[] 1"),
        ("(tuple (reduce any (> m 5) (1)) (reduce all v))", "bool[2] false true; bool[] true"),
        ("(reduce sum (> m 2))", "i64[] 4"),
        ("(reduce sum v ())", "f32[3] 1.0 -2.0 4.0"),
        ("(reduce max (tensor f8e4m3fn (0) ()) (0))", "f8e4m3fn[] -448.0"),
        ("(cumulative sum v 0 :reverse)", "f32[3] 3.0 2.0 4.0"),
    ]);
}

#[test]
fn layouts() {
    all_give(&[
        ("(transpose m (1 0))", "f32[3, 2] 1.0 4.0 5.0 2.0 3.0 6.0"),
        ("(reshape (transpose m) (-1))", "f32[6] 1.0 4.0 5.0 2.0 3.0 6.0"),
        ("(broadcast k (2 2))", "i32[2, 2] -7 7 -7 7"),
        ("(broadcast k (2 2) :axes (0))", "i32[2, 2] -7 -7 7 7"),
        ("(slice m 1 1 3)", "f32[2, 2] 5.0 3.0 2.0 6.0"),
        ("(tuple (slice v 0 0 -1) (slice v 0 0 3 :step 2))", "f32[2] 1.0 -2.0; f32[2] 1.0 4.0"),
        ("(slice v 0 3 3)", "f32[0]"),
        ("(pad k 0 1 0 :step 2)", "i32[4] 0 -7 0 7"),
        ("(concat 0 k (reverse k 0) (iota 1))", "i64[5] -7 7 7 -7 0"),
        ("(stack 1 k k)", "i32[2, 2] -7 -7 7 7"),
        ("(windows (iota 5) 0 2 :stride 2 :dilation 2)", "i64[2, 2] 0 2 2 4"),
        ("(overlap m 0 4)", "f32[4] 1.0 9.0 5.0 6.0"),
    ]);
}

#[test]
fn products_and_linear_algebra() {
    let a = "(tensor f64 (2 2) (4 2 2 2))";
    let b = "(tensor f64 (2 1) (8 6))";
    all_give(&[
        ("(matmul m v)", "f32[2] 3.0 24.0"),
        ("(einsum \"ij,j->i\" m v)", "f32[2] 3.0 24.0"),
        ("(contract m m ((1 1)) :batch ((0 0)))", "f32[2] 35.0 56.0"),
        (&format!("(cholesky {a})"), "f64[2, 2] 2.0 0.0 1.0 1.0"),
        (&format!("(solve {a} {b})"), "f64[2, 1] 1.0 2.0"),
        (&format!("(solve_lower {a} {b})"), "f64[2, 1] 2.0 1.0"),
        (&format!("(solve_upper {a} {b})"), "f64[2, 1] 0.5 3.0"),
        (
            &format!("(let (((sign _) (slogdet {a}))) (tuple sign (det {a})))"),
            "f64[] 1.0; f64[] 4.0",
        ),
        ("(hartley (tensor f64 (2) (3 1)))", "f64[2] 4.0 2.0"),
    ]);
}

#[test]
fn indexing_and_order() {
    all_give(&[
        ("(tuple (at m 1 -1) (at m _ 0))", "f32[] 6.0; f32[2] 1.0 4.0"),
        ("(at v (tensor i32 (2) (2 0)))", "f32[2] 4.0 1.0"),
        ("(add_at (set_at v 0 1) 1 (tensor i64 (2) (2 2)))", "f32[3] 1.0 0.0 6.0"),
        ("(gather v (cast k i64))", "f32[2] 1.0 4.0"),
        ("(scatter k k (iota 2) :combine prod)", "i32[2] 49 49"),
        ("(tuple (argsort v) (sort v))", "i64[3] 1 0 2; f32[3] -2.0 1.0 4.0"),
    ]);
}

#[test]
fn a_size_is_a_number_in_an_expression() {
    let text = "(def main ((x (f32 n))) (tuple (div x n) (iota (- (* 2 n) 1))))";
    gives(text, "(tensor f32 (2) (1 3))", "f32[2] 0.5 1.5; i64[3] 0 1 2");
}

#[test]
fn files_may_have_a_mark_any_line_ends_and_any_letters() {
    gives("\u{feff}; café\r\n(def main ((θ f64)) ; 角\r  (neg θ))\r\n", "1.0", "f64[] -1.0");
}

#[test]
fn the_manual_lists_every_form() {
    let manual = include_str!("../../../../docs/text.md");
    let missing: Vec<_> =
        tensure_syntax::forms().filter(|usage| !manual.contains(&format!("`({usage})`"))).collect();
    assert_eq!(missing, [""; 0]);
}
