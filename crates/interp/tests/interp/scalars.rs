use tensure_interp::elementwise;
use tensure_ir::op::{Binary, Compare, Elementwise, Unary};
use tensure_ir::{DType, Op, Scalar};
use tensure_runtime::Tensor;

use crate::apply;

fn unary(op: Unary, x: f64) -> f64 {
    elementwise(Elementwise::Unary(op), &[Scalar::from_f64(DType::F64, x)]).to_f64()
}

fn binary(op: Binary, dtype: DType, a: f64, b: f64) -> f64 {
    elementwise(Elementwise::Binary(op), &[a, b].map(|x| Scalar::from_f64(dtype, x))).to_f64()
}

#[test]
fn integers_wrap_and_never_trap() {
    use {Binary::*, DType::*};
    let (least, greatest) = (i128::from(i64::MIN), i128::from(u64::MAX));
    for (op, dtype, a, b, expected) in [
        (Add, I4, 7, 1, -8),
        (Sub, U8, 0, 1, 255),
        (Mul, U64, greatest, greatest, 1),
        (Div, I32, -7, 2, -3),
        (Div, I32, 7, 0, 0),
        (Div, I64, least, -1, least),
        (Rem, I32, -7, 2, -1),
        (Rem, U8, 7, 0, 0),
        (Pow, I8, 3, 5, -13),
        (Pow, I32, 0, 0, 1),
        (Pow, I32, 2, -1, 0),
        (Pow, I32, -1, -3, -1),
        (Pow, I64, -1, least, 1),
        (Pow, U64, greatest, greatest, greatest),
        (Shl, U64, greatest, 64, 0),
        (Shl, I8, 1, 7, -128),
        (Shl, I32, 1, -1, 0),
        (Shr, I16, -8, 99, -1),
        (Shr, U16, 65535, 16, 0),
        (Max, Bool, 0, 1, 1),
    ] {
        let args = [a, b].map(|x| Scalar::from_int(dtype, x));
        let found = elementwise(Elementwise::Binary(op), &args).to_int();
        assert_eq!(found, Some(expected), "{op}({a}, {b}) in {dtype}");
    }
    for (op, dtype, x, expected) in
        [(Unary::Not, Bool, 1, 0), (Unary::Not, U8, 1, 254), (Unary::Abs, I8, -128, -128)]
    {
        let found = elementwise(Elementwise::Unary(op), &[Scalar::from_int(dtype, x)]);
        assert_eq!(found.to_int(), Some(expected));
    }
}

#[test]
fn zeros_keep_their_sign_and_nans_spread() {
    let (nan, f64) = (f64::NAN, DType::F64);
    for (found, expected) in [
        (binary(Binary::Max, f64, -0.0, 0.0), 0.0),
        (binary(Binary::Max, f64, 0.0, -0.0), 0.0),
        (binary(Binary::Min, f64, 0.0, -0.0), -0.0),
        (binary(Binary::Max, f64, 1.0, -nan), nan),
        (binary(Binary::Min, f64, nan, 1.0), nan),
        (binary(Binary::Rem, f64, -4.0, 2.0), -0.0),
        (unary(Unary::Sign, -0.0), 0.0),
        (unary(Unary::Sign, nan), nan),
        (unary(Unary::Round, -0.5), -0.0),
        (unary(Unary::Sigmoid, nan), nan),
        (unary(Unary::Sigmoid, -740.0), (-740.0_f64).exp()),
        (unary(Unary::Acosh, -1e5), nan),
        (unary(Unary::Erfinv, -1.0), f64::NEG_INFINITY),
        (unary(Unary::Erfinv, 1.5), nan),
        (binary(Binary::Polygamma, f64, 0.0, -2.0), nan),
        (binary(Binary::Polygamma, f64, 1.0, -2.0), f64::INFINITY),
        (binary(Binary::Polygamma, f64, 0.5, 2.0), nan),
    ] {
        assert_eq!(format!("{found:?}"), format!("{expected:?}"));
    }
    let nans = [Scalar::from_f64(f64, nan); 2];
    let holds = |&&op: &&Compare| elementwise(Elementwise::Compare(op), &nans).bits() == 1;
    assert!(Compare::ALL.iter().filter(holds).eq([&Compare::Ne]));
}

#[test]
fn narrow_floats_round_after_each_op() {
    assert_eq!(binary(Binary::Add, DType::BF16, 256.0, 1.0), 256.0);
    assert_eq!(binary(Binary::Add, DType::F16, 2048.0, 3.0), 2052.0);
    assert!(binary(Binary::Mul, DType::F8E4M3FN, 256.0, 2.0).is_nan());
}

/// The expected values are from mpmath at 40 digits.
#[test]
fn special_functions_reach_full_precision() {
    let close = |found: f64, expected: f64, tolerance: f64| {
        assert!((found / expected - 1.0).abs() < tolerance, "{found} is not {expected}");
    };
    for (y, x) in [
        (1e-12, 8.86226925452758e-13),
        (1e-8, 8.86226925452758e-9),
        (1e-5, 8.862269254759594e-6),
        (0.3, 0.2724627147267543),
        (-0.5, -0.4769362762044699),
        (0.999, 2.3267537655135246),
        (0.9999999999999999, 5.8635847487551676),
    ] {
        close(unary(Unary::Erfinv, y), x, 5e-16);
    }
    for (n, x, value) in [
        (0.0, 3.0, 0.9227843350984671),
        (0.0, 0.001, -1000.5755719318103),
        (0.0, -2.25, 4.158583564657972),
        (0.0, 1e6, 13.815510057964191),
        (1.0, 0.5, 4.934802200544679),
        (1.0, -7.3, 14.951383181433922),
        (2.0, 30.0, -0.0011487652037286),
        (2.0, -0.2, 245.56988429157832),
        (5.0, 2.5, 0.5785691785671835),
        (40.0, 9.0, -621669108.8711169),
        (200.0, 150.0, -4.3209480046542493e-63),
    ] {
        close(binary(Binary::Polygamma, DType::F64, n, x), value, 2e-15 * (1.0 + n));
    }
}

#[test]
fn every_op_on_a_tensor_is_the_op_on_its_elements() {
    let unary = Unary::ALL.iter().map(|&op| Elementwise::Unary(op));
    let ops = unary.chain(Binary::ALL.iter().map(|&op| Elementwise::Binary(op)));
    let values = [0.0, -0.0, 0.3, -1.0, 2.0, 7.0, 1e30, f64::NEG_INFINITY, f64::NAN];
    for (op, &dtype) in ops.flat_map(|op| DType::ALL.iter().map(move |dtype| (op, dtype))) {
        if op.result(dtype).is_some() {
            let pair = |i: usize| [i / 9, i % 9].map(|j| Scalar::from_f64(dtype, values[j]));
            let [a, b] = [0, 1].map(|side| {
                Tensor::from_scalars(dtype, &[81], (0..81).map(|i| pair(i)[side])).unwrap()
            });
            let found = apply(Op::Elementwise(op), &[&a, &b][..op.arity()]);
            assert!(
                found.elements().eq((0..81).map(|i| elementwise(op, &pair(i)))),
                "{op:?} {dtype}"
            );
        }
    }
}
