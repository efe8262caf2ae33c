use tensure_ir::op::{Contract, Layout, Monoid, Window};
use tensure_ir::{Code, DType, Op, Scalar};
use tensure_runtime::Tensor;

use crate::{apply, ints, tensor, try_apply};

fn matrix() -> Tensor {
    ints(&[2, 3], [1, 2, 3, 4, 5, 6])
}

#[test]
fn layouts_move_elements() {
    let window = Window { axis: 1, stride: 1, dilation: 1 };
    for (op, expected) in [
        (
            Layout::Broadcast { shape: vec![2.into(), 2.into(), 3.into()], axes: vec![0, 2] },
            ints(&[2, 2, 3], [1, 2, 3, 1, 2, 3, 4, 5, 6, 4, 5, 6]),
        ),
        (Layout::Reshape(vec![6.into()]), ints(&[6], [1, 2, 3, 4, 5, 6])),
        (Layout::Transpose(vec![1, 0]), ints(&[3, 2], [1, 4, 2, 5, 3, 6])),
        (Layout::Reverse(1), ints(&[2, 3], [3, 2, 1, 6, 5, 4])),
        (
            Layout::Slice { axis: 1, start: 0.into(), length: 2.into(), step: 2 },
            ints(&[2, 2], [1, 3, 4, 6]),
        ),
        (
            Layout::Slice { axis: 0, start: (-5).into(), length: 0.into(), step: 1 },
            ints(&[0, 3], []),
        ),
        (
            Layout::Pad { axis: 0, start: 1.into(), length: 4.into(), step: 2 },
            ints(&[4, 3], [0, 0, 0, 1, 2, 3, 0, 0, 0, 4, 5, 6]),
        ),
        (
            Layout::Windows { window, count: 2.into(), size: 2.into() },
            ints(&[2, 2, 2], [1, 2, 2, 3, 4, 5, 5, 6]),
        ),
        (
            Layout::Overlap {
                window: Window { axis: 0, stride: 2, dilation: 1 },
                length: 6.into(),
            },
            ints(&[6], [1, 2, 7, 5, 6, 0]),
        ),
    ] {
        assert_eq!(apply(Op::Layout(op.clone()), &[&matrix()]), expected, "{op:?}");
    }
    let parts = [&ints(&[2, 1], [7, 8]), &ints(&[2, 0], []), &matrix()];
    assert_eq!(
        apply(Op::Layout(Layout::Concat(1)), &parts),
        ints(&[2, 4], [7, 1, 2, 3, 8, 4, 5, 6])
    );
}

#[test]
fn folds_run_along_their_axes() {
    let reduce =
        |monoid, axes: &[usize]| apply(Op::Reduce { monoid, axes: axes.into() }, &[&matrix()]);
    assert_eq!(reduce(Monoid::Sum, &[0]), ints(&[3], [5, 7, 9]));
    assert_eq!(reduce(Monoid::Prod, &[0, 1]), ints(&[], [720]));
    assert_eq!(reduce(Monoid::Min, &[1]), ints(&[2], [1, 4]));
    let running =
        |axis, reverse| apply(Op::Cumulative { monoid: Monoid::Sum, axis, reverse }, &[&matrix()]);
    assert_eq!(running(0, false), ints(&[2, 3], [1, 2, 3, 5, 7, 9]));
    assert_eq!(running(1, true), ints(&[2, 3], [6, 5, 3, 15, 11, 6]));
}

#[test]
fn an_empty_fold_is_the_identity() {
    for (dtype, monoid, identity) in [
        (DType::F32, Monoid::Max, f64::NEG_INFINITY),
        (DType::F8E4M3FN, Monoid::Min, 448.0),
        (DType::I4, Monoid::Max, -8.0),
        (DType::Bool, Monoid::Min, 1.0),
        (DType::F16, Monoid::Prod, 1.0),
    ] {
        let found =
            apply(Op::Reduce { monoid, axes: vec![0] }, &[&Tensor::zeros(dtype, &[0, 2]).unwrap()]);
        assert_eq!(found, tensor(dtype, &[2], [identity; 2]));
    }
}

#[test]
fn float_sums_round_once() {
    let sum =
        |x: &Tensor| apply(Op::Reduce { monoid: Monoid::Sum, axes: vec![0] }, &[x]).get(0).to_f64();
    assert_eq!(sum(&tensor(DType::F64, &[4], [1.0, 1e100, 1.0, -1e100])), 2.0);
    assert_eq!(sum(&tensor(DType::F64, &[2], [f64::INFINITY, 1.0])), f64::INFINITY);
    assert_eq!(sum(&tensor(DType::BF16, &[1024], [1; 1024])), 1024.0);
}

#[test]
fn a_contraction_orders_batch_then_left_then_right() {
    for dtype in [DType::I8, DType::F32] {
        let a = tensor(dtype, &[2, 2, 2], [1, 2, 3, 4, 5, 6, 7, -8]);
        let b = tensor(dtype, &[3, 2, 2], [1, 0, 0, 1, 1, 1, 1, 1, 0, 2, -1, 0]);
        // out[z, i, j] = Σ a[k, i, z] b[j, z, k]
        let op = Op::Contract(Contract { batch: vec![(2, 1)], summed: vec![(0, 2)] });
        let expected = tensor(dtype, &[2, 2, 3], [1, 6, 10, 3, 10, 14, 6, 8, -2, -8, -4, -4]);
        assert_eq!(apply(op, &[&a, &b]), expected);
    }
    let (empty, op) = (ints(&[2, 0], []), Contract { batch: vec![], summed: vec![(1, 1)] });
    assert_eq!(apply(Op::Contract(op), &[&empty, &empty]), ints(&[2, 2], [0; 4]));
}

#[test]
fn a_gather_clamps_its_indices() {
    let gather = |batch, args: &[&Tensor]| apply(Op::Gather { batch }, args);
    let (x, i) = (matrix(), ints(&[2], [9, -1]));
    assert_eq!(gather(0, &[&x, &i]), ints(&[2, 3], [4, 5, 6, 1, 2, 3]));
    assert_eq!(gather(0, &[&x, &i, &i]), ints(&[2], [6, 1]));
    assert_eq!(gather(1, &[&x, &i]), ints(&[2], [3, 4]));
    assert_eq!(gather(0, &[&ints(&[0], []), &i]), ints(&[2], [0, 0]));
}

#[test]
fn a_scatter_applies_updates_in_order_and_spares_its_argument() {
    let (x, updates, i) = (matrix(), ints(&[2, 2], [10, 20, 30, 40]), ints(&[2, 2], [1, 1, 7, 0]));
    let scatter = |combine| apply(Op::Scatter { batch: 1, combine }, &[&x, &updates, &i]);
    assert_eq!(scatter(None), ints(&[2, 3], [1, 20, 3, 40, 5, 30]));
    assert_eq!(scatter(Some(Monoid::Sum)), ints(&[2, 3], [1, 32, 3, 44, 5, 36]));
    assert_eq!(x, matrix());
}

#[test]
fn arguments_of_the_wrong_type_are_refused() {
    let identity = crate::program([matrix().ty()], |_, args| Ok(args.into()));
    let code = |args: &[Tensor]| tensure_interp::run(&identity, args).unwrap_err().code();
    assert_eq!(code(&[]), Code::InvalidArgument);
    assert_eq!(code(&[ints(&[], [1])]), Code::ShapeMismatch);
    assert_eq!(code(&[Tensor::scalar(Scalar::from_int(DType::U8, 1))]), Code::DType);
}

#[test]
fn a_failed_check_names_its_witnesses() {
    let check = || Op::Check { code: Code::IndexOutOfRange, message: "{} is not below {}".into() };
    let run = |ok| {
        try_apply(check(), &[&tensor(DType::Bool, &[], [ok]), &ints(&[], [-7]), &ints(&[], [3])])
    };
    assert_eq!(run(1), Ok(vec![]));
    assert_eq!(run(0).unwrap_err().to_string(), "INDEX_OUT_OF_RANGE: -7 is not below 3");
}
