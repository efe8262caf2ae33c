use tensure::{
    Code, DType, Result, Tensor, associative_scan, cond, fori_loop, grad, jit, jvp, scan,
    scan_with, switch, vmap, while_loop,
};

use crate::{assert_close, code};

fn grow(x: Tensor) -> Result<Tensor> {
    while_loop(|y: Tensor| y.less(20), |y| y * &x, x.clone())
}

#[test]
fn a_while_loop_batches_and_differentiates_to_any_order() -> Result<()> {
    assert_close(&jit(vmap(grad(grow))).call([2.0, 3.0, 30.0].into())?, [80.0, 27.0, 1.0]);
    assert_close(&grad(grad(grow)).call(2.0.into())?, 160.0);
    assert_close(&jvp(grow, 2.0.into(), 1.0.into())?.1, 80.0);
    Ok(())
}

#[test]
fn a_branch_runs_inside_a_scan() -> Result<()> {
    let cube = |x: Tensor| {
        let step = |c: Tensor, ()| Ok((cond(c.greater(0), || &c * &x, || c.clone())?, ()));
        Ok(scan_with(step, 1.0.into(), (), Some(3.into()), false)?.0)
    };
    assert_close(&grad(cube).call(2.0.into())?, 12.0);
    assert_close(&grad(tensure::checkpoint(cube)).call(2.0.into())?, 12.0);
    Ok(())
}

#[test]
fn weak_carries_take_the_dtype_of_the_body_through_each_other() -> Result<()> {
    let shift = |(a, b, n): (Tensor, Tensor, Tensor), x: Tensor| ((x, &a + b, n + 1), a);
    let init = (0.into(), 0.5.into(), 0.into());
    let ((a, b, n), ys) = scan_with(shift, init, [1.0f32, 2.0, 3.0].into(), None, true)?;
    assert_eq!((a.item::<f32>()?, b.item::<f32>()?, n.item::<i64>()?), (1.0, 5.5, 3));
    assert_eq!(ys.to_vec::<f32>()?, [2.0, 3.0, 0.0]);
    let (reset, ()) = scan(|_, _: Tensor| (Tensor::from(7), ()), Tensor::from(1.0f32), [0].into())?;
    assert_eq!(reset.item::<f32>()?, 7.0);
    Ok(())
}

#[test]
fn stacked_numbers_are_arrays_and_no_longer_weak() -> Result<()> {
    let counts = |x: Tensor| Ok(scan(|n: Tensor, _| (&n + 1, n), 0.5.into(), x.clone())?.1 * x);
    assert_eq!(jit(counts).call([2.0f32, 2.0].into())?.to_vec::<f64>()?, [1.0, 3.0]);
    Ok(())
}

#[test]
fn weak_branches_give_way_to_the_others() -> Result<()> {
    let relu = jit(|x: Tensor| cond(x.greater(0), || Tensor::from(0), || x.clone()));
    assert_eq!(relu.call(1.5f32.into())?.item::<f32>()?, 0.0);
    assert_eq!(relu.call((-1.5f32).into())?.item::<f32>()?, -1.5);
    Ok(())
}

#[test]
fn an_index_is_clamped_and_a_predicate_is_any_number() -> Result<()> {
    let pick = |i: Tensor| switch(i, &[&|| Tensor::from(10), &|| Tensor::from(20)]);
    assert_close(&vmap(pick).call([-4, 0, 1, 9].into())?, [10, 10, 20, 20]);
    assert_close(&pick(Tensor::scalar(u64::MAX))?, 20);
    let gate = |x: Tensor| cond(&x, || x.square(), || 5 * &x);
    assert_close(&vmap(grad(gate)).call([0.0, 0.25].into())?, [5.0, 0.5]);
    Ok(())
}

#[test]
fn loop_bounds_may_be_known_traced_or_crossed() -> Result<()> {
    let falling = |(x, n): (Tensor, Tensor)| fori_loop(1, n, |i, y: Tensor| y * &x + i, 1.0.into());
    assert_close(&falling((2.0.into(), 4.into()))?, 19.0);
    assert_close(&falling((2.0.into(), (-4).into()))?, 1.0);
    let slopes = vmap(|n: Tensor| grad(|x| falling((x, n.clone()))).call(2.0.into()));
    assert_close(&slopes.call([4i32, 0, 2].into())?, [18.0, 0.0, 1.0]);
    let last = fori_loop(0, Tensor::scalar(255u8), |i, _| i, Tensor::scalar(0u8))?;
    assert_eq!(last.item::<u8>()?, 254);
    Ok(())
}

#[test]
fn an_associative_scan_keeps_the_order_of_its_operands() -> Result<()> {
    let compose = |(a, b): (Tensor, Tensor), (c, d): (Tensor, Tensor)| (a * &c, b * c + d);
    let steps = (Tensor::from([[2, 3, 4, 5, 6]]), Tensor::from([[1, 1, 1, 1, 1]]));
    assert_close(&associative_scan(compose, steps.clone(), false, -1)?.1, [[1, 4, 17, 86, 517]]);
    assert_close(&associative_scan(compose, steps, true, 1)?.1, [[153, 76, 25, 6, 1]]);
    Ok(())
}

#[test]
fn mismatched_carries_and_branches_are_named() {
    let (one, pair) = (|| Tensor::from(1.0f32), || Tensor::from([1.0f32, 2.0]));
    let once = |body: fn(Tensor) -> Tensor| fori_loop(0, 1, |_, c| body(c), one());
    let error = once(|c| c.astype(DType::F64)).unwrap_err();
    assert_eq!(error.message(), "carry 0 of fori_loop enters as f32[], but leaves as f64[]");
    assert_eq!(code(once(|c| c.reshape([1]))), Code::ShapeMismatch);
    assert_eq!(code(fori_loop(0, 1, |_, _| vec![], vec![one()])), Code::InvalidArgument);
    assert_eq!(code(fori_loop(0.5, 1, |_, c| c, one())), Code::DType);
    assert_eq!(code(cond(true, one, pair)), Code::ShapeMismatch);
    assert_eq!(code(cond(true, one, || Tensor::scalar(1.0))), Code::DType);
    assert_eq!(code(cond(true, || Some(one()), || None)), Code::InvalidArgument);
    assert_eq!(code(cond(pair(), one, one)), Code::ShapeMismatch);
    assert_eq!(code(switch::<Tensor>(0, &[])), Code::InvalidArgument);
    assert_eq!(code(while_loop(|c: Tensor| c, |c| c, one())), Code::DType);
    assert_eq!(code(scan(|(), ()| ((), ()), (), ())), Code::InvalidArgument);
    assert_eq!(code(scan(|(), _| ((), ()), (), one())), Code::ShapeMismatch);
    assert_eq!(code(scan(|(), _| ((), ()), (), (pair(), Tensor::from([1])))), Code::ShapeMismatch);
    assert_eq!(
        code(scan_with(|(), ()| ((), ()), (), (), Some((-1).into()), false)),
        Code::ShapeMismatch
    );
}
