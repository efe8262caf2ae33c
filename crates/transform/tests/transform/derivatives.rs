//! Both modes against finite differences, and the signatures built on them.

use tensure_ir::op::{Binary, Compare, Monoid, Unary};
use tensure_ir::{Condition, DType, Dim};
use tensure_transform::{jacfwd, jacrev, jvp, no_grad, pullback, value_and_grad};

use crate::catalogue::cases;
use crate::harness::{
    Sampler, Spell, assert_close, check_derivatives, function, grad, program, run, ty, vmap,
};

#[test]
fn every_primitive_matches_finite_differences_to_second_order() {
    for (seed, case) in cases().iter().enumerate() {
        let args = Sampler(seed as u64).arrays(&case.program.param_types());
        check_derivatives(&case.name, &case.program, &args, 2);
    }
}

#[test]
fn every_batched_primitive_matches_finite_differences() {
    for (seed, case) in cases().iter().enumerate() {
        let mapped: Vec<_> = (0..case.program.params().len()).map(|at| at != 1).collect();
        let batched = vmap(&case.program, &mapped);
        let args = Sampler(seed as u64).arrays(&batched.param_types());
        check_derivatives(&format!("vmap({})", case.name), &batched, &args, 1);
    }
}

#[test]
fn gradients_follow_the_chosen_parameters_and_pass_other_results_through() {
    let f = program(&["f64", "i64", "f64"], |b, x| {
        let product = b.mul(x[2], x[2]).and_then(|square| b.mul(square, x[0]))?;
        Ok(vec![product, b.cast(x[0], DType::I64)?, b.unary(Unary::Floor, x[0])?])
    });
    let results = run(&value_and_grad(&f, &[2, 0, 2]).unwrap(), &[[2.5], [7.0], [3.0]]);
    assert_eq!(results, [[22.5], [2.0], [2.0], [15.0], [9.0], [15.0]]);
}

#[test]
fn integers_have_zero_tangents_and_cotangents() {
    let f = program(&["f64", "i64"], |b, x| {
        let scale = b.cast(x[1], DType::F64)?;
        Ok(vec![b.mul(x[0], scale)?, b.cast(x[0], DType::I64)?])
    });
    let args = [[2.5], [3.0], [1.0], [1.0]];
    let wanted = [[7.5], [2.0], [3.0], [0.0]];
    assert_eq!(run(&jvp(&f, &[0, 1], &[0, 1]).unwrap(), &args), wanted);
    assert_eq!(run(&pullback(&f, &[0, 1], &[0, 1]).unwrap(), &args), wanted);
}

#[test]
fn a_gradient_has_its_parameters_dtype() {
    let f = function(&["f16 n"], |b, x| b.cast(x[0], DType::F64).and_then(|x| b.mul(x, x)));
    assert_eq!(grad(&f).result_types(), [ty("f16 n")]);
    assert_eq!(run(&grad(&f), &[[1.0, 0.25, -3.0]]), [[2.0, 0.5, -6.0]]);
}

#[test]
fn a_tie_among_more_elements_than_float8_can_count_is_shared() {
    let f = function(&["f8e4m3fn 512"], |b, x| b.reduce(Monoid::Max, x[0], &[0]));
    assert_eq!(run(&grad(&f), &[[1.0; 512]]), [[1.0 / 512.0; 512]]);
}

#[test]
fn no_grad_keeps_the_value_and_drops_the_slope() {
    let square = no_grad(&function(&["f64"], |b, x| b.mul(x[0], x[0]))).unwrap();
    let f = function(&["f64"], |b, x| b.inline(&square, x).and_then(|y| b.mul(y[0], x[0])));
    assert_eq!(run(&value_and_grad(&f, &[0]).unwrap(), &[[3.0]]), [[27.0], [9.0]]);
}

#[test]
fn jacobians_have_a_block_for_each_output_and_parameter() {
    let f = program(&["f64 2 n", "f64 n"], |b, x| Ok(vec![b.dot(x[0], x[1])?, b.sum(x[1])?]));
    let args = [&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0][..], &[7.0, 8.0, 9.0]];
    let by_matrix = [7.0, 8.0, 9.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 7.0, 8.0, 9.0];
    for jacobian in [jacfwd, jacrev] {
        let blocks = jacobian(&f, &[0, 1], &[0, 1]).unwrap();
        let types = ["f64 2", "f64", "f64 2 2 n", "f64 2 n", "f64 2 n", "f64 n"];
        assert_eq!(blocks.result_types(), types.map(ty));
        assert_close(
            &run(&blocks, &args)[2..],
            &[&by_matrix, args[0], &[0.0; 6], &[1.0; 3]],
            0.0,
            "blocks",
        );
    }
}

#[test]
fn requirements_and_obligations_survive() {
    let even = Condition::equal(Dim::symbol("n").modulo(&2.into()), 0);
    let f = function(&["f64 n", "f64 m"], |b, x| {
        b.require(even.clone());
        let chosen = b.is(x[1], Compare::Gt, 0.0)?;
        let product = b.on_line(7).binary(Binary::Mul, x[1], x[0])?;
        b.or_zero(chosen, product)
    });
    for derived in [grad(&f), jvp(&f, &[1], &[0]).unwrap(), vmap(&f, &[true, false])] {
        assert_eq!(derived.requires(), std::slice::from_ref(&even));
        let first = &derived.obligations()[0];
        assert_eq!(
            (&first.claim, first.location.as_ref().unwrap().line),
            (&f.obligations()[0].claim, 7)
        );
    }
    assert_eq!(grad(&f).result_types(), [ty("f64 n")]);
}
