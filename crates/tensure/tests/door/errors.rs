use tensure::{Code, DType, Error, Tensor, fuse, grad, jit, set_threads, spec, tree, zeros};

use crate::code;

fn matrix() -> Tensor {
    Tensor::new(&[3, 3], (0..9).map(f64::from))
}

#[track_caller]
fn assert_here(error: Error, code: Code) {
    let caller = std::panic::Location::caller();
    assert_eq!(
        (error.code(), error.file(), error.line()),
        (code, Some(caller.file()), Some(caller.line()))
    );
}

#[test]
fn errors_point_at_the_op_not_at_the_call() {
    let jitted = |f: fn(Tensor) -> Tensor| jit(f).call(matrix()).unwrap_err();
    let derived = |f: fn(Tensor) -> Tensor| grad(f).call(matrix()).unwrap_err();
    let fused = |f: fn(Tensor) -> Tensor| fuse(f).call(matrix()).unwrap_err();
    assert_here(jitted(|x| &x + x.get((.., ..2))), Code::ShapeMismatch);
    assert_here(jitted(|x| &x & &x), Code::DType);
    assert_here(jitted(|x| x.value()), Code::NotSpecializable);
    assert_here(jitted(|x| x.get(x.astype(DType::I64))), Code::IndexOutOfRange);
    assert_here(jitted(|x| x.reshape([x.dim(7)])), Code::InvalidArgument);
    assert_here(derived(|x| x.floor().sum(..)), Code::NotDifferentiable);
    assert_here(fused(|x| x.matmul(&x).tanh().matmul(&x)), Code::NotFusible);
}

#[test]
fn the_trace_returns_its_first_error_even_if_that_value_is_unused() {
    let f = |x: Tensor| {
        let _ = !&x;
        x.reshape([2])
    };
    assert_eq!(code(jit(f).call(matrix())), Code::DType);
}

#[test]
fn poison_spreads_to_everything_computed_from_it() {
    let poisoned = matrix().reshape([2]);
    let spread =
        [poisoned.exp().sum(..), zeros(poisoned.dims(), DType::F32), matrix().get(&poisoned)];
    for tensor in spread {
        assert_eq!(tensor.to_vec::<f64>(), poisoned.to_vec::<f64>());
    }
    assert_eq!(code(jit(|_: Tensor| ()).call(poisoned)), Code::ShapeMismatch);
}

#[test]
fn absurd_input_is_refused_without_a_panic() {
    let x = matrix();
    let cases = [
        (Tensor::new(&[usize::MAX, 2], [0u8]), Code::Limit),
        (Tensor::new(&[2], [0u8]), Code::ShapeMismatch),
        (Tensor::new(&[2], 0u64..), Code::ShapeMismatch),
        (Tensor::new(&[1; 100], [0u8]).square(), Code::Limit),
        (zeros([usize::MAX, usize::MAX], DType::F64), Code::Limit),
        (x.broadcast_to([1 << 30, 1 << 30, 3, 3]), Code::Limit),
        (x.sum(isize::MIN), Code::InvalidArgument),
        (x.dim(isize::MIN).into(), Code::InvalidArgument),
        (x.transpose([0, 0]), Code::InvalidArgument),
        (x.get(i64::MIN), Code::IndexOutOfRange),
        (x.get(tensure::index::step(.., 0)), Code::InvalidArgument),
        (Tensor::from([1u8]) + 300, Code::DType),
        (spec("f32[n]") + 1, Code::InvalidArgument),
        (spec("f32[n"), Code::Syntax),
    ];
    for (position, (tensor, expected)) in cases.into_iter().enumerate() {
        assert_eq!(code(tensor.check()), expected, "case {position}");
    }
    assert_eq!(code(x.to_vec::<f32>()), Code::DType);
    assert_eq!(code(x.item::<f64>()), Code::NotScalar);
    assert_eq!(code(x.to_ndarray::<f64, tensure::ndarray::Ix1>()), Code::ShapeMismatch);
    assert_eq!(code(grad(|x: Tensor| x).call(2.into())), Code::NotDifferentiable);
    assert_eq!(code(tree::unflatten(&x, vec![])), Code::InvalidArgument);
    assert_eq!(code(tree::zip_map(&Some(x), &None, |a, b| a + b)), Code::InvalidArgument);
    assert_eq!(code(set_threads(0)), Code::InvalidArgument);
}
