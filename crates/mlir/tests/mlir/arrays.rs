//! The ops on whole arrays, and the regions. A library is compiled once, and run at many sizes.

use tensure_ir::DType;

use crate::{Backend, CPU, VULKAN, arguments, assert_close, interpret, parse, rounding, tensor};

pub const LAYOUT: &str = "
(def main ((x (f32 m n)) (flags (bool m)) (small (i4 (* 2 n))) (tiny (f8e5m2 m n)))
  (tuple (reshape x (n m)) (reshape small (n 2)) (reshape flags (1 m 1))
         (exp (transpose (reverse x 1))) (broadcast flags (n m)) (slice small 0 1 (* 2 n) :step 2)
         (pad x 1 2 1 :step 3) (concat 0 (slice x 0 1 m) x (slice x 0 0 0)) (pad flags 0 1 1)
         (windows small 0 2 :stride 2) (overlap (windows small 0 n) 0 (* 2 n))
         (reduce sum x (0)) (reduce max tiny (1)) (reduce any flags) (reduce prod small)
         (reduce min (slice x 0 1 m) (0)) (reduce sum (iota n)) (size (floor_div (- m n) 3))
         (cumulative sum x 0) (cumulative max tiny 1 :reverse) (cumulative sum small 0)
         (matmul x (transpose x)) (contract x x ((0 0))) (contract x x ((1 1)) :batch ((0 0)))
         (argsort x) (argsort tiny) (argsort flags) (argsort small)
         (argsort (rem (* 7 (iota n)) 5))))";

pub const INDEXING: &str = "
(def main ((x (f32 m n)) (i (i64 m k)) (half (f16 n)) (counts (u8 m n)))
  (let ((row (gather x (tensor i64 () (9)))) (rest (slice x 0 1 m)))
    (tuple row (gather x i) (gather x i :batch 1) (gather rest i) (gather x i i)
           (scatter x (cast i f32) i :batch 1) (scatter x (exp (gather x i)) i :combine sum)
           (scatter rest (gather x i) i) (scatter half (* 0.7 (gather half i)) i :combine prod)
           (scatter counts (cast i u8) i i :combine max))))";

pub const ALGEBRA: &str = "
(def main ((x (f64 b n n)) (y (f64 b n 2)) (z (f32 b n)))
  (let ((square (+ (matmul x (transpose x (0 2 1))) (eq (reshape (iota n) (n 1)) (iota n)))))
    (tuple (cholesky square) (cholesky (neg square)) (solve x y) (solve (* 0 x) y)
           (solve_lower square y) (solve_upper square y) (det (* 1e15 x)) (det (* 0 x))
           (slogdet (* 1e200 x)) (hartley z (1)) (hartley y (0 1 2)))))";

pub const REGIONS: &str = "
(def main ((x (f64 n)) (rows (f32 m n)) (which i64))
  (tuple (for (i m) ((a x) (b (neg x))) (tuple b (+ a b)))
         (for (i m) ((a x) (b (neg x))) (tuple b a))
         (for (i n) ((y x) (total 0.0)) (tuple (set_at y total i) (+ total (at y i))))
         (scan (fn (h row) (let ((g (tanh (+ h row)))) (tuple g (* g h) (reduce sum g))))
               ((at rows 0)) (rows) :reverse)
         (loop ((y (abs x)) (trips 0)) (< (reduce sum y) 100) (tuple (+ 1 (* y 1.5)) (+ trips 1)))
         (switch which (neg exp (fn (v) v)) x) (switch (- which 9) (neg exp) x)
         (if (> (reduce sum x) 0) (reduce max rows) (reduce min rows))
         (bind k (+ which 4) (fn (v) (* v (reduce sum (cumulative sum (iota k) 0)))) x)
         ((grad (fn (v) (reduce sum (loop ((y v)) (< (reduce sum (square y)) 50) (+ 1 (* y y)))))) x)))";

fn agree(backend: Backend, text: &str, sizes: &[&[(&str, usize)]]) {
    if !backend.is_here() {
        return;
    }
    let program = parse(text);
    let run = backend.compile(&program);
    for sizes in sizes {
        let args = arguments(&program, sizes);
        let found = run(&args).unwrap_or_else(|error| panic!("{backend:?} at {sizes:?}: {error}"));
        assert_close(&found, &interpret(&program, &args).unwrap(), |dtype| 100.0 * rounding(dtype));
    }
}

/// At the usual sizes on IREE, which compiles for each, and at the edges too in a library.
macro_rules! everywhere {
    ($($(#[$on_vulkan:meta])? $name:ident: $text:ident, $usual:expr, $($edge:expr),*;)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn in_a_library() {
                agree(Backend::Mlir, $text, &[&$usual, $(&$edge),*]);
            }

            #[test]
            fn on_the_cpu() {
                agree(CPU, $text, &[&$usual]);
            }

            #[test]
            $(#[$on_vulkan])?
            fn on_vulkan() {
                agree(VULKAN, $text, &[&$usual]);
            }
        }
    )*};
}

everywhere! {
    #[ignore = "slow to compile"]
    views_folds_and_sorts: LAYOUT, [("m", 5), ("n", 37)], [("m", 1), ("n", 1)], [("m", 64), ("n", 2)];
    gathers_and_scatters: INDEXING, [("m", 3), ("n", 4), ("k", 9)], [("m", 1), ("n", 1), ("k", 1)];
    #[ignore = "slow to compile"]
    factorizations_and_transforms: ALGEBRA, [("b", 4), ("n", 7)], [("b", 1), ("n", 1)], [("b", 3), ("n", 32)];
    loops_and_branches: REGIONS, [("m", 3), ("n", 5)], [("m", 1), ("n", 1)], [("m", 8), ("n", 40)];
}

#[test]
fn a_hartley_transform_of_a_large_prime_size_is_quick_and_accurate() {
    // The sum of the definition would take 10¹⁰ steps.
    agree(
        Backend::Mlir,
        "(def main ((x (f64 n))) (hartley x))",
        &[&[("n", 100_003)], &[("n", 1 << 16)]],
    );
}

#[test]
fn long_sums_do_not_stall() {
    if Backend::Mlir.is_here() {
        let text = "(def main ((x f32) (h f16))
                      (tuple (reduce sum (broadcast x (300000000))) (reduce sum (broadcast h (5000)))))";
        let args = [DType::F32, DType::F16].map(|dtype| tensor(dtype, &[], [1.0]));
        let sums = Backend::Mlir.compile(&parse(text))(&args).unwrap();
        assert_eq!(sums, [tensor(DType::F32, &[], [3e8]), tensor(DType::F16, &[], [5000.0])]);
    }
}
