use std::sync::Mutex;

use tensure::{Code, Result, Tensor, grad, jit, jvp, scan, trace, vmap};

use crate::{assert_close, code};

#[test]
fn nested_derivatives_do_not_confuse_their_perturbations() -> Result<()> {
    let outer = |x: Tensor| Ok(&x * grad(|y: Tensor| &x + y).call(1.0.into())?);
    assert_close(&grad(outer).call(1.0.into())?, 1.0);
    let outer = |x: Tensor| Ok(&x * jvp(|y: Tensor| &x * y, 2.0.into(), 1.0.into())?.1);
    assert_close(&jvp(outer, 3.0.into(), 1.0.into())?.1, 6.0);
    Ok(())
}

#[test]
fn a_value_is_captured_through_every_scope_between() -> Result<()> {
    let data = Tensor::from([1.0, 2.0, 3.0]);
    let f = |a: Tensor| {
        let each = vmap(|b: Tensor| {
            let step = jit(|(c, x): (Tensor, Tensor)| (c + &a * &b * x + data.sum(..), ()));
            Ok(scan(|c, x| step.call((c, x)), Tensor::from(0.0), data.clone())?.0)
        });
        Ok(each.call([1.0, 10.0].into())?.sum(..))
    };
    assert_close(&grad(f).call(2.0.into())?, 66.0);
    assert_close(&jit(f).call(2.0.into())?, 132.0 + 36.0);
    Ok(())
}

#[test]
fn jit_does_not_keep_a_trace_that_closed_over_a_traced_value() -> Result<()> {
    let factor = Mutex::new(Tensor::from(0.0));
    let scale = jit(|x: Tensor| x * &*factor.lock().unwrap());
    let f = |x: Tensor| {
        *factor.lock().unwrap() = x.square();
        scale.call(x)
    };
    assert_close(&grad(f).call(2.0.into())?, 12.0);
    assert_close(&grad(f).call(3.0.into())?, 27.0);
    Ok(())
}

#[test]
fn a_traced_value_ends_with_its_scope_and_stays_on_its_thread() -> Result<()> {
    let kept = Mutex::new(Tensor::from(0.0));
    jit(|x: Tensor| *kept.lock().unwrap() = x).call(1.0.into())?;
    let leaked = kept.into_inner().unwrap();
    assert_eq!(code((&leaked + 1).check()), Code::LeakedTracer);
    assert_eq!(code(jit(|x: Tensor| x).call(leaked.clone())), Code::LeakedTracer);
    assert_eq!(code(jit(|_: Tensor| leaked.clone()).call(1.0.into())), Code::LeakedTracer);
    let elsewhere = |x: Tensor| std::thread::spawn(move || x.sin()).join().unwrap();
    assert_eq!(code(jit(elsewhere).call(1.0.into())), Code::LeakedTracer);
    let holds = |x: Tensor| trace(|y: Tensor| &x + y, 1.0.into()).map(drop);
    assert_eq!(code(jit(holds).call(1.0.into())), Code::LeakedTracer);
    Ok(())
}

#[test]
fn a_panic_in_a_traced_function_leaves_no_scope_open() {
    let fails =
        || jit(|_: Tensor| -> Tensor { std::panic::resume_unwind(Box::new(())) }).call(1.0.into());
    assert!(std::panic::catch_unwind(fails).is_err());
    assert_close(&(Tensor::from([1.0]) + 1), [2.0]);
}

#[test]
fn threads_share_one_function() {
    let total = jit(|x: Tensor| x.square().sum(..));
    std::thread::scope(|scope| {
        for n in (1..4).cycle().take(8) {
            let total = &total;
            scope.spawn(move || {
                assert_close(&total.call(vec![2.0; n].into()).unwrap(), 4.0 * n as f64)
            });
        }
    });
}
