//! Batching against a loop over the lanes, and lanes that disagree about control flow.

use tensure_ir::op::{Binary, Compare, Region};
use tensure_ir::{Builder, Code, Dim, Op, Program, Result, Value};
use tensure_transform::{batch, pullback};

use crate::catalogue::cases;
use crate::harness::{
    Spell, assert_close, check_batching, function, grad, program, run, try_run, ty, vmap,
};

#[test]
fn every_primitive_matches_a_loop() {
    cases().iter().for_each(|case| check_batching(&case.name, &case.program));
}

#[test]
fn every_pullback_matches_a_loop() {
    for case in cases() {
        let [wrt, outputs] = [case.program.params().len(), case.program.results().len()]
            .map(|count| (0..count).collect::<Vec<_>>());
        check_batching(&case.name, &pullback(&case.program, &wrt, &outputs).unwrap());
    }
}

#[test]
fn every_batched_primitive_batches_again() {
    for case in cases() {
        let mapped: Vec<_> = (0..case.program.params().len()).map(|at| at != 1).collect();
        check_batching(&case.name, &vmap(&case.program, &mapped));
    }
}

#[test]
fn lanes_may_lie_on_any_axis() {
    let f = program(&["f64 2", "f64 2"], |b, x| Ok(vec![b.add(x[0], x[1])?, x[1], x[1]]));
    let g = batch(&f, &3.into(), &[Some(1), None], &[Some(0), None, Some(1)]).unwrap();
    assert_eq!(g.result_types(), ["f64 3 2", "f64 2", "f64 2 3"].map(ty));
    let results = run(&g, &[&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0][..], &[10.0, 20.0]]);
    assert_eq!(results[0], [11.0, 24.0, 12.0, 25.0, 13.0, 26.0]);
    assert_eq!(results[2], [10.0, 10.0, 10.0, 20.0, 20.0, 20.0]);
}

#[test]
fn every_primitive_takes_an_empty_batch() {
    for case in cases() {
        let [inputs, outputs] =
            [case.program.params().len(), case.program.results().len()].map(|n| vec![Some(0); n]);
        let batched = batch(&case.program, &Dim::ZERO, &inputs, &outputs).unwrap();
        assert_eq!(
            run(&batched, &vec![[]; inputs.len()]),
            vec![[]; outputs.len()],
            "{}",
            case.name
        );
    }
}

/// Stops the program unless `index < 3`.
fn check_below_three(b: &mut Builder, index: Value) -> Result<()> {
    let ok = b.is(index, Compare::Lt, 3.0)?;
    let check = Op::Check { code: Code::IndexOutOfRange, message: "index {}".into() };
    b.apply_all(check, &[ok, index]).map(drop)
}

#[test]
fn a_check_reports_the_first_lane_that_fails() {
    let f = function(&["i64"], |b, x| check_below_three(b, x[0]).map(|()| x[0]));
    assert_eq!(try_run(&vmap(&f, &[true]), &[[1.0, 7.0, 5.0]]).unwrap_err().message(), "index 7");
}

/// `if taken: check(index); index + 1 else: 0`.
fn checked_branch() -> Program {
    function(&["bool", "i64"], |b, x| {
        let skip = function(&["i64"], |b, x| b.full_like(x[0], 0.0));
        let read = function(&["i64"], |b, x| {
            check_below_three(b, x[0]).and_then(|()| b.with(Binary::Add, x[0], 1.0))
        });
        Ok(b.cond(x[0], [skip, read], &x[1..])?[0])
    })
}

#[test]
fn only_the_lanes_that_take_a_branch_are_checked() {
    let each = vmap(&checked_branch(), &[true, true]);
    assert_eq!(run(&each, &[[0.0, 1.0, 1.0], [9.0, 1.0, 2.0]]), [[0.0, 2.0, 3.0]]);
    assert_eq!(
        try_run(&each, &[[0.0, 1.0, 1.0], [9.0, 1.0, 4.0]]).unwrap_err().message(),
        "index 4"
    );
    let shared = vmap(&checked_branch(), &[true, false]);
    assert_eq!(run(&shared, &[&[0.0; 3][..], &[9.0]]), [[0.0; 3]]);
}

#[test]
fn a_lane_that_has_left_a_loop_is_not_checked() {
    let f = function(&["i64"], |b, x| {
        let test = function(&["i64"], |b, x| b.is(x[0], Compare::Lt, 3.0));
        let body = function(&["i64"], |b, x| {
            check_below_three(b, x[0]).and_then(|()| b.with(Binary::Add, x[0], 2.0))
        });
        Ok(b.region(Region::While { test, body }, x)?[0])
    });
    assert_eq!(run(&vmap(&f, &[true]), &[[8.0, -5.0, 2.0]]), [[8.0, 3.0, 4.0]]);
    assert_eq!(run(&vmap(&f, &[true]), &[[8.0, 9.0, 3.0]]), [[8.0, 9.0, 3.0]]);
}

#[test]
fn a_loop_does_not_spin_in_a_lane_that_skips_it() {
    let countdown = function(&["i64"], |b, x| {
        let test = function(&["i64"], |b, x| b.is(x[0], Compare::Ne, 0.0));
        let body = function(&["i64"], |b, x| b.with(Binary::Sub, x[0], 1.0));
        Ok(b.region(Region::While { test, body }, x)?[0])
    });
    let f = function(&["i64"], |b, x| {
        let (positive, keep) = (b.is(x[0], Compare::Gt, 0.0)?, function(&["i64"], |_, x| Ok(x[0])));
        Ok(b.cond(positive, [keep, countdown], x)?[0])
    });
    assert_eq!(run(&vmap(&f, &[true]), &[[-1.0, 4.0, 2.0]]), [[-1.0, 0.0, 0.0]]);
}

#[test]
fn an_untaken_branch_leaks_no_nan_into_a_gradient() {
    let types = ["f64 1", "f64 1"];
    let by_product = function(&types, |b, x| {
        b.sqrt(x[1]).and_then(|root| b.mul(root, x[0])).and_then(|y| b.sum(y))
    });
    let by_contraction = function(&types, |b, x| b.sqrt(x[1]).and_then(|root| b.dot(root, x[0])));
    for root in [by_product, by_contraction] {
        let f = function(&types, |b, x| {
            let positive = b.sum(x[1]).and_then(|sum| b.is(sum, Compare::Gt, 0.0))?;
            Ok(b.cond(positive, [function(&types, |b, x| b.sum(x[1])), root], x)?[0])
        });
        let both = pullback(&vmap(&f, &[false, true]), &[0, 1], &[0]).unwrap();
        let results = run(&both, &[&[3.0][..], &[-1.0, 4.0, 0.0], &[1.0; 3]]);
        assert_close(&results[1..], &[&[2.0][..], &[1.0, 0.75, 1.0]], 0.0, "some lanes");
        let results = run(&both, &[&[3.0][..], &[-1.0, -4.0, 0.0], &[1.0; 3]]);
        assert_close(&results[1..], &[&[0.0][..], &[1.0; 3]], 0.0, "no lane");
    }
}

#[test]
fn a_finished_lane_leaks_no_nan_into_a_gradient() {
    // Every lane ends at a negative number, whose root is NaN.
    let f = function(&["f64 1", "f64"], |b, x| {
        let types = ["f64 1", "f64"];
        let test = function(&types, |b, x| b.is(x[1], Compare::Gt, 0.0));
        let body = function(&types, |b, x| {
            let root = b.sqrt(x[1]).and_then(|root| b.reshape(root, &[Dim::ONE]))?;
            b.dot(root, x[0]).and_then(|y| b.with(Binary::Sub, y, 2.0))
        });
        Ok(b.region(Region::While { test, body }, x)?[0])
    });
    let starts = [1.0, -3.0, 50.0];
    let each: f64 = starts.iter().map(|&start| run(&grad(&f), &[[1.0], [start]])[0][0]).sum();
    assert_close(
        &run(&grad(&vmap(&f, &[false, true])), &[&[1.0][..], &starts]),
        &[[each]],
        1e-12,
        "sum",
    );
}

#[test]
fn an_index_beyond_the_branches_is_clamped_in_each_lane() {
    let f = function(&["i64"], |b, x| {
        let constant = |value| function(&[], |b, _| b.full(&ty("f64"), value));
        Ok(b.region(Region::Switch([1.0, 2.0, 3.0].map(constant).into()), x)?[0])
    });
    assert_eq!(run(&vmap(&f, &[true]), &[[-4.0, 1.0, 9.0]]), [[1.0, 2.0, 3.0]]);
}

#[test]
fn a_bound_symbol_does_not_capture_the_batch_size() {
    let body =
        function(&["i64"], |b, x| b.size(&Dim::symbol("lanes")).and_then(|k| b.add(k, x[0])));
    let f = function(&["i64", "i64"], |b, x| {
        Ok(b.region(Region::Bind { symbol: "lanes".into(), body }, x)?[0])
    });
    assert_eq!(
        run(&vmap(&f, &[false, true]), &[&[10.0][..], &[1.0, 2.0, 3.0]]),
        [[11.0, 12.0, 13.0]]
    );
}
