//! What cannot be transformed is a named error, located at its cause.

use tensure_ir::op::{Binary, Compare, Elementwise, Region, Unary};
use tensure_ir::{Builder, Code, DType, Op, Program, Result, Value};
use tensure_transform::{batch, jacfwd, jacrev, jvp, pullback, value_and_grad};

use crate::harness::{Spell, function, grad, program, run};

pub fn refusal(outcome: Result<impl std::fmt::Debug>) -> (Code, Option<u32>) {
    let error = outcome.unwrap_err();
    (error.code(), error.location().map(|location| location.line))
}

type Step = fn(&mut Builder, Value) -> Result<Value>;

const STEPS: [Step; 7] = [
    |b, x| b.unary(Unary::Floor, x),
    |b, x| b.unary(Unary::Ceil, x),
    |b, x| b.unary(Unary::Trunc, x),
    |b, x| b.unary(Unary::Round, x),
    |b, x| b.unary(Unary::Sign, x),
    |b, x| b.cast(x, DType::I32),
    |b, x| b.apply(Op::Elementwise(Elementwise::Bitcast(DType::I64)), &[x]),
];

/// `step(x) * 2`, as a float, with the step on line 5.
fn doubled(step: Step) -> Program {
    function(&["f64"], |b, x| {
        let stepped = step(b.on_line(5), x[0])?;
        b.on_line(6).with(Binary::Mul, stepped, 2.0).and_then(|y| b.cast(y, DType::F64))
    })
}

#[test]
fn a_step_function_that_reaches_the_result_is_refused_where_it_stands() {
    for f in STEPS.map(doubled) {
        for transform in [jvp, pullback, jacfwd, jacrev] {
            assert_eq!(refusal(transform(&f, &[0], &[0])), (Code::NotDifferentiable, Some(5)));
        }
    }
}

#[test]
fn a_step_function_is_harmless_in_a_comparison_an_index_or_a_stopped_value() {
    for step in STEPS.map(doubled) {
        let f = function(&["f64"], |b, x| {
            let stepped = b.inline(&step, x)?[0];
            let positive = b.is(stepped, Compare::Gt, 0.0)?;
            let (table, index) =
                (b.broadcast(x[0], &[2.into()], &[])?, b.cast(stepped, DType::I64)?);
            let read = b.apply(Op::Gather { batch: 0 }, &[table, index])?;
            let stopped = b.apply(Op::StopGradient, &[stepped])?;
            b.or_zero(positive, read).and_then(|y| b.add(y, stopped))
        });
        assert_eq!(run(&grad(&f), &[[1.5]]), [[1.0]]);
    }
}

#[test]
fn a_step_function_in_a_loop_is_refused_only_through_the_carries_that_it_reaches() {
    // The step reaches the second carry on the second trip, and never the third.
    let f = program(&["f64", "f64 n"], |b, x| {
        let body = program(&["f64"; 4], |b, x| {
            Ok(vec![b.on_line(5).unary(Unary::Floor, x[0])?, x[0], b.on_line(6).mul(x[2], x[3])?])
        });
        b.scan(body, [0, 3], &[x[0], x[0], x[0], x[1]])
    });
    assert_eq!(refusal(pullback(&f, &[0], &[1])), (Code::NotDifferentiable, Some(5)));
    let results = run(&pullback(&f, &[0], &[2]).unwrap(), &[&[1.5][..], &[2.0, 3.0, 4.0], &[1.0]]);
    assert_eq!(results[3], [24.0]);
}

#[test]
fn a_step_function_in_any_branch_is_refused() {
    let f = function(&["f64", "i64"], |b, x| {
        let branches = vec![function(&["f64"], |_, x| Ok(x[0])), doubled(STEPS[0])];
        Ok(b.region(Region::Switch(branches), &[x[1], x[0]])?[0])
    });
    assert_eq!(refusal(value_and_grad(&f, &[0])), (Code::NotDifferentiable, Some(5)));
}

#[test]
fn a_gradient_needs_a_float_scalar_of_floats() {
    let vector = function(&["f64 1"], |b, x| b.on_line(3).sin(x[0]));
    assert_eq!(refusal(value_and_grad(&vector, &[0])), (Code::NotScalar, Some(3)));
    assert_eq!(
        refusal(value_and_grad(&program(&["f64"], |_, _| Ok(vec![])), &[0])).0,
        Code::NotScalar
    );
    for (from, to) in [("i64", DType::F64), ("f64", DType::Bool)] {
        let cast = function(&[from], |b, x| b.cast(x[0], to));
        assert_eq!(refusal(value_and_grad(&cast, &[0])).0, Code::NotDifferentiable);
    }
}

#[test]
fn positions_and_axes_are_validated() {
    let f = function(&["f64"], |b, x| b.sin(x[0]));
    let outcomes = [
        value_and_grad(&f, &[1]),
        jvp(&f, &[0], &[1]),
        pullback(&f, &[1], &[0]),
        jacrev(&f, &[0], &[1]),
        batch(&f, &3.into(), &[], &[Some(0)]),
        batch(&f, &3.into(), &[Some(1)], &[Some(0)]),
        batch(&f, &3.into(), &[Some(0)], &[Some(1)]),
        batch(&f, &3.into(), &[Some(0)], &[None]),
    ];
    assert_eq!(outcomes.map(|outcome| refusal(outcome).0), [Code::InvalidArgument; 8]);
}
