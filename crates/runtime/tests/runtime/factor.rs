use tensure_ir::op::Factor;
use tensure_ir::{DType, Op};
use tensure_runtime::Tensor;

use crate::{apply, assert_close, epsilon, floats, noise, tensor};

/// Within a leaf, a few levels of recursion, and enough for a product of several bands.
const SIZES: [usize; 6] = [0, 1, 2, 5, 37, 200];
const FLOATS: [DType; 2] = [DType::F32, DType::F64];

fn factor(op: Factor, operands: &[Tensor]) -> Vec<Vec<f64>> {
    apply(Op::Factor(op), operands).iter().map(floats).collect()
}

fn square(n: usize, element: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    (0..n * n).map(|i| element(i / n, i % n)).collect()
}

fn product(a: &[f64], b: &[f64], n: usize, k: usize) -> Vec<f64> {
    (0..n * k).map(|i| (0..n).map(|j| a[i / k * n + j] * b[j * k + i % k]).sum()).collect()
}

/// A lower triangle that is well conditioned at any size.
fn lower(n: usize) -> Vec<f64> {
    let noise = floats(&noise(DType::F32, &[n, n], 5));
    square(
        n,
        |i, j| if j > i { 0.0 } else { noise[i * n + j] / n as f64 + f64::from(i == j) * 2.0 },
    )
}

#[test]
fn a_solution_leaves_a_tiny_residual() {
    for (dtype, n) in FLOATS.into_iter().flat_map(|dtype| SIZES.map(|n| (dtype, n))) {
        for k in if n < 100 { &[0, 1, 2, 19][..] } else { &[1, 70] } {
            let (a, b) = (noise(dtype, &[n, n], 1), noise(dtype, &[n, *k], 2));
            let x = &factor(Factor::Solve, &[a.clone(), b.clone()])[0];
            let size = x.iter().fold(1.0, |size, x| x.abs().max(size));
            let tolerance = 2.0 * n as f64 * size * epsilon(dtype);
            assert_close(&product(&floats(&a), x, n, *k), &floats(&b), tolerance, "a x");
        }
    }
}

#[test]
fn triangular_solves_read_only_their_triangle() {
    for (n, k) in SIZES.into_iter().flat_map(|n| [(n, 1), (n, 4)]) {
        let (l, b) = (lower(n), noise(DType::F64, &[n, k], 2));
        let u = square(n, |i, j| l[j * n + i]);
        for (op, a) in [(Factor::SolveLower, &l), (Factor::SolveUpper, &u)] {
            let spoiled = a.iter().map(|&x| if x == 0.0 { f64::NAN } else { x });
            let x = &factor(op, &[tensor(DType::F64, &[n, n], spoiled), b.clone()])[0];
            assert_close(&product(a, x, n, k), &floats(&b), 1e-14, op.name());
        }
    }
}

#[test]
fn cholesky_recovers_the_factor_from_the_lower_triangle() {
    for n in SIZES {
        let l = lower(n);
        let a = product(&l, &square(n, |i, j| l[j * n + i]), n, n);
        let a = square(n, |i, j| if j > i { f64::NAN } else { a[i * n + j] });
        for dtype in FLOATS {
            let found = &factor(Factor::Cholesky, &[tensor(dtype, &[n, n], a.clone())])[0];
            assert_close(found, &l, 16.0 * epsilon(dtype), "factor");
        }
    }
}

#[test]
fn the_determinant_has_the_sign_of_the_row_order() {
    for n in SIZES {
        // Reversing the rows takes n / 2 swaps.
        let (l, sign) = (lower(n), if n / 2 % 2 == 0 { 1.0 } else { -1.0 });
        let a = [tensor(DType::F64, &[n, n], square(n, |i, j| l[(n - 1 - i) * n + j]))];
        let size: f64 = (0..n).map(|i| l[i * n + i]).product();
        assert_close(&factor(Factor::Det, &a)[0], &[sign * size], 1e-13 * size, "det");
        assert_close(&factor(Factor::SlogDet, &a).concat(), &[sign, size.ln()], 1e-12, "slogdet");
    }
}

#[test]
fn a_determinant_survives_partial_products_that_overflow() {
    let diagonal = |values: [f64; 4]| {
        [tensor(DType::F64, &[4, 4], square(4, |i, j| if i == j { values[i] } else { 0.0 }))]
    };
    let balanced = factor(Factor::Det, &diagonal([1e300, 1e300, 1e-300, -1e-300]));
    assert_close(&balanced[0], &[-1.0], 1e-15, "det");
    assert_eq!(factor(Factor::Det, &diagonal([1e300; 4])), [[f64::INFINITY]]);
    let log = factor(Factor::SlogDet, &diagonal([1e300; 4])).concat();
    assert_close(&log, &[1.0, 1200.0 * 10_f64.ln()], 1e-11, "slogdet");
}

#[test]
fn a_bad_matrix_spoils_only_its_own_result() {
    let matrices = [[1.0, 0.0, 0.0, 0.0], [4.0, 0.0, 0.0, 1.0], [0.0, 1.0, f64::NAN, 1.0]];
    let a = tensor(DType::F64, &[3, 2, 2], matrices.concat());
    let b = tensor(DType::F64, &[3, 2, 1], [1.0; 6]);
    let shown = |op, operands: &[&Tensor]| {
        format!("{:?}", factor(op, &operands.iter().copied().cloned().collect::<Vec<_>>()).concat())
    };
    for op in [Factor::Solve, Factor::SolveLower, Factor::SolveUpper] {
        assert_eq!(shown(op, &[&a, &b]), "[NaN, NaN, 0.25, 1.0, NaN, NaN]");
    }
    assert_eq!(
        shown(Factor::Cholesky, &[&a]),
        "[NaN, NaN, NaN, NaN, 2.0, 0.0, 0.0, 1.0, NaN, NaN, NaN, NaN]"
    );
    assert_eq!(shown(Factor::Det, &[&a]), "[0.0, 4.0, NaN]");
    assert_eq!(shown(Factor::SlogDet, &[&a]), "[0.0, 1.0, NaN, -inf, 1.3862943611198906, NaN]");
}
