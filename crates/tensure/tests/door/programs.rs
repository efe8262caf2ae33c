use tensure::{
    Backend, Code, Options, Result, Tape, Tensor, associative_scan, checkpoint, cond, custom_jvp,
    fori_loop, fuse, grad, hessian, jacfwd, jit, jvp, parse, scan, spec, trace, trace_with, vjp,
    vmap, while_loop,
};

use crate::{assert_close, code};

fn ramp(n: usize) -> Tensor {
    Tensor::new(&[n], (1..=n).map(|i| i as f64 / 2.0))
}

#[test]
fn a_symbolic_trace_of_each_transform_agrees_with_the_function_at_every_size() -> Result<()> {
    fn cubic(x: Tensor) -> Tensor {
        x.pow(3).mean(..)
    }
    let functions: [fn(Tensor) -> Result<Tensor>; 13] = [
        |x| grad(cubic).call(x),
        |x| grad(fuse(cubic)).call(x),
        |x| grad(checkpoint(cubic)).call(x),
        |x| hessian(cubic).call(x),
        |x| jacfwd(|x: Tensor| x.get(1..).sin()).call(x),
        |x| jvp(jit(cubic), x.clone(), x).map(|pair| pair.1),
        |x| vjp(|x: Tensor| x.square(), x.clone())?.1.call(x),
        |x| vmap(|a: Tensor| grad(|x: Tensor| cubic(x * &a)).call(x.clone())).call(x.clone()),
        |x| grad(|x| Ok(scan(|c: Tensor, x: Tensor| (c * x, ()), 1.0.into(), x)?.0)).call(x),
        |x| grad(|x: Tensor| Ok(cubic(fori_loop(0, x.dim(0), |_, y: Tensor| y.sin(), x)?))).call(x),
        |x| grad(|x| Ok(cubic(while_loop(|y: Tensor| y.sum(..).less(9), |y| y * 2, x)?))).call(x),
        |x| {
            cond(
                x.sum(..).greater(1),
                || associative_scan(|a, b| a * b, x.clone(), true, 0),
                || -&x,
            )
        },
        |x| grad(custom_jvp(cubic, |x: Tensor, dx: Tensor| (cubic(x), dx.mean(..)))).call(x),
    ];
    for f in functions {
        let program = trace(f, spec("f64[n]"))?;
        for n in [1, 2, 5] {
            assert_close(&program.call(ramp(n))?, f(ramp(n))?);
        }
    }
    Ok(())
}

#[test]
fn sizes_and_values_that_break_a_requirement_are_refused_at_the_call() -> Result<()> {
    let pairs = |(x, y): (Tensor, Tensor)| x.reshape([y.dim(0), 2.into()]).sum(1) / y;
    let program = trace(pairs, (spec("f64[2*n]"), spec("f64[n] > 0")))?;
    assert_close(&program.call((ramp(4), ramp(2)))?, [3.0, 3.5]);
    assert_eq!(code(program.call((ramp(5), ramp(2)))), Code::ShapeMismatch);
    assert_eq!(code(program.call((ramp(4), -ramp(2)))), Code::RequiresViolated);
    assert_eq!(code(program.call((ramp(4), [1, 2].into()))), Code::DType);
    assert_eq!(
        code(vmap(program).call(([[1.0, 2.0]].into(), [[0.0]].into()))),
        Code::RequiresViolated
    );

    let long = trace_with(|x: Tensor| x, spec("f64[n]"), &["n >= 3"], true)?;
    assert_eq!(code(long.call(ramp(2))), Code::RequiresViolated);
    assert_eq!(code(jit(long).call(ramp(2))), Code::RequiresViolated);
    Ok(())
}

#[test]
fn a_program_is_called_inside_transforms_on_tapes_and_at_other_symbols() -> Result<()> {
    let energy = trace(|x: Tensor| x.square().mean(..), spec("f64[n]"))?;
    assert_close(&grad(energy.clone()).call(ramp(2))?, [0.5, 1.0]);
    let rows = trace(vmap(energy.clone()), spec("f64[n, 2*m]"))?;
    assert_eq!(rows.result_types(), ["f64[n]"]);
    assert_close(&rows.call([[1.0, 3.0]].into())?, [5.0]);
    let tape = Tape::new();
    let x = tape.var(ramp(2));
    tape.backward(&energy.call(x.clone())?)?;
    assert_close(&tape.grad(&x)?, [0.5, 1.0]);
    Ok(())
}

#[test]
fn text_round_trips_and_a_number_takes_its_parameters_dtype() -> Result<()> {
    let program = trace(|(x, k): (Tensor, Tensor)| x * k, (spec("f32[n]"), spec("f32[]")))?;
    let parsed = parse(&program.to_string())?;
    assert_eq!(parsed.to_text()?, program.to_text()?);
    assert_eq!(parsed.call(vec![[1.5f32].into(), 2.into()])?[0].to_vec::<f32>()?, [3.0]);
    assert_eq!(code(parsed.call(vec![])), Code::InvalidArgument);
    assert_eq!(code(parse("(add 1")), Code::Syntax);
    Ok(())
}

#[test]
fn compiling_needs_sizes_and_reports_costs() -> Result<()> {
    let program = trace(|x: Tensor| &x * &x + &x, spec("f64[n]"))?;
    assert_eq!(code(program.compile(Options::new())), Code::InvalidArgument);
    let reference = program.compile_for(&ramp(4), Options::new().backend(Backend::Reference))?;
    assert_eq!((reference.stats().kernels, reference.stats().temporary_bytes), (2, 32));
    assert_close(&reference.call(ramp(2))?, [0.75, 2.0]);
    Ok(())
}

#[test]
fn a_symbolic_size_ends_with_its_trace() -> Result<()> {
    let kept = std::sync::OnceLock::new();
    trace(|x: Tensor| drop(kept.set(x.dim(0))), spec("f64[n]"))?;
    let n = kept.get().unwrap();
    assert_eq!(code(Tensor::from(n.clone()).check()), Code::LeakedTracer);
    assert_eq!(code(Tensor::from(1.0).broadcast_to([n]).check()), Code::LeakedTracer);
    Ok(())
}
