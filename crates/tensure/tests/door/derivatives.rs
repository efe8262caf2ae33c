use std::collections::BTreeMap;

use tensure::{
    Code, DType, Result, Tensor, grad, hessian, jacfwd, jacrev, jit, jvp, no_grad, stop_gradient,
    value_and_grad_with_aux, vjp, vmap, vmap_with,
};

use crate::{assert_close, code};

#[test]
fn gradients_have_the_structure_and_dtypes_of_the_argument() -> Result<()> {
    type Named = BTreeMap<String, Tensor>;
    let f = |p: Named| ((&p["w"] * &p["b"]).sum(..), p["w"].argmax(..));
    let named = [("w", Tensor::from([1.0f32, 2.0])), ("b", 3.0.into()), ("idle", [1.0].into())];
    let result = value_and_grad_with_aux(f).call(named.map(|(k, v)| (k.to_owned(), v)).into())?;
    assert_eq!((result.value.0.item::<f32>()?, result.value.1.item::<i64>()?), (9.0, 1));
    assert_eq!(result.grads["w"].to_vec::<f32>()?, [3.0, 3.0]);
    assert_eq!(result.grads["b"].item::<f64>()?, 3.0);
    assert_close(&result.grads["idle"], [0.0]);
    Ok(())
}

#[test]
fn jacobians_put_the_result_axes_first() -> Result<()> {
    let f = |x: Tensor| Tensor::from([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]).matmul(x.square());
    for jacobian in [jacfwd(f), jacrev(f)] {
        assert_close(&jacobian.call([1.0, 2.0].into())?, [[2, 8], [6, 16], [10, 24]]);
    }
    let product = hessian(|x: Tensor| x.prod(..)).call([0.0, 0.0, 7.0].into())?;
    assert_close(&product, [[0, 7, 0], [7, 0, 0], [0, 0, 0]]);
    Ok(())
}

#[test]
fn a_pullback_serves_many_cotangents_also_under_a_transform() -> Result<()> {
    let (_, pullback) = vjp(|x: Tensor| x.square(), Tensor::from([1.0, 2.0]))?;
    assert_close(&vmap(pullback.clone()).call([[1.0, 0.0], [0.0, 1.0]].into())?, [[2, 0], [0, 4]]);
    assert_eq!(code(pullback.call([1.0].into())), Code::ShapeMismatch);
    let slope = |x: Tensor| vjp(|x: Tensor| x.pow(3), x)?.1.call(1.0.into());
    assert_eq!(jit(grad(slope)).call(2.0f32.into())?.item::<f32>()?, 12.0);
    Ok(())
}

#[test]
fn a_weak_tangent_takes_the_dtype_of_its_primal() -> Result<()> {
    assert_eq!(jvp(|x: Tensor| x.square(), 3.0f32.into(), 1.into())?.1.item::<f32>()?, 6.0);
    assert_eq!(code(jvp(|x: Tensor| x, 3.0f32.into(), Tensor::scalar(1.0))), Code::DType);
    Ok(())
}

#[test]
fn no_grad_also_stops_what_it_closes_over() -> Result<()> {
    let f = |x: Tensor| Ok(&x * no_grad(|y: Tensor| y.floor() * &x).call(x.clone())?);
    assert_close(&grad(f).call(3.5.into())?, 10.5);
    assert_close(&grad(|x: Tensor| stop_gradient(x.floor()) * x).call(3.5.into())?, 3.0);
    Ok(())
}

#[test]
fn narrow_floats_keep_their_dtype_and_round_after_each_op() -> Result<()> {
    for (dtype, rounded) in [(DType::BF16, 256.0), (DType::F16, 257.0), (DType::F8E5M2, 256.0)] {
        let x = Tensor::from(16.0).astype(dtype);
        let result = tensure::value_and_grad(|x: Tensor| &x * &x + 1).call(x)?;
        assert_eq!((result.value.dtype()?, result.grads.dtype()?), (dtype, dtype));
        assert_close(&result.value, rounded);
        assert_close(&result.grads, 32.0);
    }
    Ok(())
}

#[test]
fn mapped_axes_are_checked() -> Result<()> {
    let (add, x) = (|(a, b): (Tensor, Tensor)| a + b, Tensor::new(&[2, 3], 0..6i32));
    let both = || (x.clone(), x.transpose([1, 0]));
    assert_close(&vmap_with(add, (0, -1), -1).call(both())?, [[0, 6], [2, 8], [4, 10]]);
    assert_eq!(code(vmap(add).call(both())), Code::ShapeMismatch);
    assert_eq!(code(vmap_with(add, (0, 2), 0).call(both())), Code::InvalidArgument);
    assert_eq!(code(vmap_with(add, (0, 1), 2).call(both())), Code::InvalidArgument);
    assert_eq!(code(vmap_with(add, (0, 1), None).call(both())), Code::InvalidArgument);
    assert_eq!(code(vmap_with(add, (0, 1, 0), 0).call(both())), Code::InvalidArgument);
    assert_eq!(code(vmap_with(add, None, 0).call(both())), Code::InvalidArgument);
    Ok(())
}
