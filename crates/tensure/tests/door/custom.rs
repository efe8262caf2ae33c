use tensure::{Code, Result, Tape, Tensor, custom_jvp, custom_vjp, grad, jit, jvp, vmap};

use crate::{assert_close, code};

/// `exp`, said to have twice its slope, by a rule that calls the function itself.
fn eager_exp(x: Tensor) -> Result<Tensor> {
    let rule = |x: Tensor, dx: Tensor| {
        let y = eager_exp(x)?;
        Ok((y.clone(), 2 * y * dx))
    };
    custom_jvp(|x: Tensor| x.exp(), rule).call(x)
}

#[test]
fn a_recursive_rule_serves_every_order_and_every_route() -> Result<()> {
    assert_close(&eager_exp(0.0.into())?, 1.0);
    assert_close(&grad(grad(grad(eager_exp))).call(0.0.into())?, 8.0);
    assert_close(&grad(jit(eager_exp)).call(0.0.into())?, 2.0);
    assert_close(&jvp(vmap(eager_exp), [0.0].into(), [3.0].into())?.1, [6.0]);
    let tape = Tape::new();
    let x = tape.var(0.0);
    tape.backward(&eager_exp(x.clone())?)?;
    assert_close(&tape.grad(&x)?, 2.0);
    Ok(())
}

#[test]
fn a_rule_may_close_over_what_its_function_does_not() -> Result<()> {
    let clipped_slope = |bound: Tensor| {
        let clip = custom_vjp(|x: Tensor| x, |x| (x, ()), move |(), g: Tensor| g.minimum(&bound));
        grad(|x: Tensor| Ok(clip.call(x)? * 5)).call(1.0.into())
    };
    assert_close(&jit(vmap(clipped_slope)).call([2.0, 9.0].into())?, [2.0, 5.0]);
    Ok(())
}

#[test]
fn residuals_reach_the_backward_function() -> Result<()> {
    let product = custom_vjp(
        |(a, b): (Tensor, Tensor)| a * b,
        |(a, b): (Tensor, Tensor)| (&a * &b, (a, b)),
        |(a, b): (Tensor, Tensor), g: Tensor| (10 * &g * b, g * a),
    );
    let (da, db) = grad(product.clone()).call((2.0f32.into(), 3.0f32.into()))?;
    assert_eq!((da.item::<f32>()?, db.item::<f32>()?), (30.0, 2.0));
    let ones = || (1.0.into(), 1.0.into());
    assert_eq!(code(jvp(product, ones(), ones())), Code::NotDifferentiable);
    Ok(())
}

#[test]
fn a_wrong_rule_is_an_error_only_where_it_is_used() -> Result<()> {
    let wrong = custom_jvp(|x: Tensor| x, |x: Tensor, dx: Tensor| (x, dx.reshape([1])));
    assert_close(&jit(wrong.clone()).call(1.0.into())?, 1.0);
    let constant = |x: Tensor| Ok(x * wrong.call(3.0.into())?);
    assert_close(&grad(constant).call(1.0.into())?, 3.0);
    assert_eq!(code(grad(wrong).call(1.0.into())), Code::ShapeMismatch);
    Ok(())
}
