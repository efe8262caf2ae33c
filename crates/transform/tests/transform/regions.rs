//! Regions inside regions, and loops whose trips depend on the data.

use tensure_ir::op::{Binary, Compare, Region};
use tensure_ir::{Code, Op, Program};
use tensure_transform::{associative_scan, jvp};

use crate::harness::{
    Sampler, Spell, assert_close, check_batching, check_derivatives, function, grad, program, run,
    try_run, vmap,
};

/// The signature that every layer has, and keeps: `(weights, state) → state`.
const TYPES: [&str; 2] = ["f64 2 2", "f64 2"];

fn core() -> Program {
    function(&TYPES, |b, x| b.dot(x[0], x[1]).and_then(|y| b.sin(y)))
}

/// Wraps a layer in a region.
type Wrapper = fn(Program) -> Program;

const WRAPPERS: [(&str, Wrapper); 4] = [
    ("scan", |inner| {
        function(&TYPES, |b, x| {
            let body = program(&["f64 2 2", "f64 2", "f64 2"], |b, x| {
                let next = b.mul(x[1], x[2]).and_then(|gated| b.inline(&inner, &[x[0], gated]))?;
                Ok(vec![next[0], b.sum(x[1])?])
            });
            let results = b.scan(body, [1, 1], &[x[0], x[1], x[0]])?;
            b.mul(results[0], results[1])
        })
    }),
    ("while", |inner| {
        function(&TYPES, |b, x| {
            let types = ["f64 2 2", "f64 2", "f64"];
            let test = function(&types, |b, x| b.is(x[2], Compare::Lt, 1.2));
            let body = program(&types, |b, x| {
                Ok(vec![b.inline(&inner, &x[..2])?[0], b.with(Binary::Add, x[2], 0.5)?])
            });
            let start = b.sum(x[1])?;
            Ok(b.region(Region::While { test, body }, &[x[0], x[1], start])?[0])
        })
    }),
    ("cond", |inner| {
        function(&TYPES, |b, x| {
            let large = b.sum(x[1]).and_then(|sum| b.is(sum, Compare::Gt, 0.9))?;
            Ok(b.cond(large, [function(&TYPES, |b, x| b.mul(x[1], x[1])), inner], x)?[0])
        })
    }),
    ("checkpoint", |inner| program(&TYPES, |b, x| b.region(Region::Checkpoint(inner), x))),
];

fn nests() -> impl Iterator<Item = (String, Program)> {
    WRAPPERS.into_iter().flat_map(|(outer, around)| {
        WRAPPERS.map(|(inner, within)| (format!("{outer} of {inner}"), around(within(core()))))
    })
}

#[test]
fn every_pair_of_regions_differentiates_to_second_order() {
    for (name, f) in nests() {
        for (state, order) in [([0.3, 0.25], 1), ([0.45, 0.65], 2), ([0.7, 0.75], 1)] {
            check_derivatives(&name, &f, &vec![vec![0.9, 0.6, 0.7, 1.1], state.into()], order);
        }
    }
}

#[test]
fn every_pair_of_regions_batches_before_and_after_differentiation() {
    for (name, f) in nests() {
        check_batching(&name, &f);
        check_batching(&name, &grad(&f));
        let args = vec![vec![0.9, 0.6, 0.7, 1.1], vec![0.3, 0.25, 0.45, 0.65, 0.7, 0.75]];
        check_derivatives(&name, &vmap(&f, &[false, true]), &args, 1);
    }
}

/// The first power of `x` that reaches 20.
fn power_past_twenty() -> Program {
    function(&["f64"], |b, x| {
        let test = function(&["f64"; 2], |b, x| b.is(x[1], Compare::Lt, 20.0));
        let body = function(&["f64"; 2], |b, x| b.mul(x[1], x[0]));
        Ok(b.region(Region::While { test, body }, &[x[0], x[0]])?[0])
    })
}

#[test]
fn a_while_reverses_to_any_order_under_and_over_a_batch() {
    let (mut each, mut all) = (power_past_twenty(), vmap(&power_past_twenty(), &[true]));
    for wanted in [[80.0, 27.0, 1.0], [160.0, 18.0, 0.0], [240.0, 6.0, 0.0]] {
        (each, all) = (grad(&each), grad(&all));
        assert_eq!(run(&vmap(&each, &[true]), &[[2.0, 3.0, 30.0]]), [wanted]);
        assert_eq!(run(&all, &[[2.0, 3.0, 30.0]]), [wanted]);
    }
}

#[test]
fn a_tangent_reaches_a_carry_several_trips_away() {
    let f = program(&["f64", "f64", "f64 m"], |b, x| {
        let shift = program(&["f64"; 4], |b, x| Ok(vec![b.mul(x[2], x[3])?, b.sin(x[0])?, x[1]]));
        b.scan(shift, [0, 3], &[x[0], x[1], x[1], x[2]])
    });
    check_derivatives("a delay line", &f, &Sampler(1).arrays(&f.param_types()), 2);
    check_batching("a delay line", &f);
}

#[test]
fn a_scan_of_no_trips_passes_its_carry_through() {
    let f = program(&["f64", "f64", "f64 0"], |b, x| {
        b.scan(function(&["f64"; 3], |b, x| b.mul(x[0], x[1])), [1, 1], x)
    });
    check_derivatives("no trips", &f, &vec![vec![2.0], vec![3.0], vec![]], 2);
}

#[test]
fn a_check_survives_differentiation_in_any_region() {
    let checked = function(&TYPES, |b, x| {
        let ok = b.sum(x[0]).and_then(|sum| b.is(sum, Compare::Gt, 0.0))?;
        b.apply_all(Op::Check { code: Code::RequiresViolated, message: "no".into() }, &[ok])?;
        b.dot(x[0], x[1])
    });
    for (name, wrap) in WRAPPERS {
        let (f, args) = (wrap(checked.clone()), [&[-1.0; 4][..], &[0.5; 2], &[1.0; 2]]);
        let forward = try_run(&jvp(&f, &[1], &[0]).unwrap(), &args);
        for outcome in [forward, try_run(&grad(&f), &args[..2])] {
            assert_eq!(outcome.unwrap_err().code(), Code::RequiresViolated, "{name}");
        }
    }
}

#[test]
fn an_associative_scan_folds_from_either_end_of_any_axis() {
    // Appends digits: `(scale, value)` pairs compose as affine maps, which do not commute.
    let combine = program(&["f64 2 1"; 4], |b, x| {
        Ok(vec![b.mul(x[0], x[2])?, b.mul(x[1], x[2]).and_then(|high| b.add(high, x[3]))?])
    });
    let forward = [1.0, 12.0, 123.0, 4.0, 45.0, 456.0];
    for (reverse, wanted) in [(false, forward), (true, [321.0, 32.0, 3.0, 654.0, 65.0, 6.0])] {
        let f = program(&["f64 2 n"; 2], |b, x| associative_scan(b, &combine, &[], x, 1, reverse));
        let results = run(&f, &[[10.0; 6], [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]]);
        assert_close(&results[1..], &[wanted], 0.0, "digits");
        check_derivatives("associative_scan", &f, &Sampler(2).arrays(&f.param_types()), 1);
    }
    for (length, digits) in [("f64 2 0", &[][..]), ("f64 2 1", &[1.0, 2.0])] {
        let f = program(&[length; 2], |b, x| associative_scan(b, &combine, &[], x, 1, false));
        assert_eq!(run(&f, &[digits; 2]), [digits; 2]);
    }
}
