use tensure_ir::{DType, Op, Scalar};
use tensure_runtime::Tensor;

use crate::{apply, floats, tensor};

#[test]
fn zeros_tie_and_nans_come_last() {
    let x = [f64::NAN, 0.0, -0.0, f64::INFINITY, -f64::NAN, 0.0, -1.0];
    let order = apply(Op::Argsort, &[tensor(DType::F32, &[7], x)]);
    assert_eq!(floats(&order[0]), [6.0, 1.0, 2.0, 5.0, 3.0, 0.0, 4.0]);
}

#[test]
fn every_dtype_sorts_stably_by_value() {
    let mut rng = fastrand::Rng::with_seed(3);
    for &dtype in DType::ALL {
        for (rows, length) in [(0, 3), (3, 0), (2, 1), (9, 300)] {
            let bytes: Vec<_> =
                (0..rows * length * dtype.bytes()).map(|_| rng.u8(..) & 0xfd).collect();
            let x = Tensor::from_bytes(dtype, &[rows, length], &bytes).unwrap();
            let key =
                |x: Scalar| (x.to_int(), x.to_f64().is_nan(), x.to_f64().max(f64::NEG_INFINITY));
            let expected = (0..rows).flat_map(|row| {
                let keys: Vec<_> = (0..length).map(|i| key(x.get(row * length + i))).collect();
                let mut order: Vec<_> = (0..length as i64).collect();
                order.sort_by(|&i, &j| keys[i as usize].partial_cmp(&keys[j as usize]).unwrap());
                order
            });
            let expected: Vec<_> = expected.collect();
            assert_eq!(apply(Op::Argsort, &[x])[0].as_slice::<i64>(), expected, "{dtype}");
        }
    }
}
