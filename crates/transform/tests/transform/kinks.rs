//! Derivatives where finite differences say nothing: masks, ties, zeros and singular matrices.

use tensure_ir::op::{Binary, Compare, Factor, Layout, Monoid, Region, Unary, Window};
use tensure_ir::{Builder, Op, Program, Result, Value};
use tensure_transform::{jacfwd, jacrev, jvp};

use crate::harness::{Spell, assert_close, check_derivatives, function, grad, program, run};

/// `where(x > 0, sqrt(x), 0)`, with `carry` applied to both the condition's operand and the root.
fn guarded_root(carry: impl Fn(&mut Builder, Value) -> Result<Value>) -> Program {
    function(&["f64 n"], |b, x| {
        let positive = carry(b, x[0]).and_then(|x| b.is(x, Compare::Gt, 0.0))?;
        let root = b.sqrt(x[0]).and_then(|root| carry(b, root))?;
        b.or_zero(positive, root)
    })
}

const AWKWARD: [[f64; 3]; 1] = [[-1.0, 0.0, 4.0]];

#[test]
fn the_unselected_side_gives_exactly_zero_to_third_order() {
    let mut f = guarded_root(|_, x| Ok(x));
    for slope in [0.25, -1.0 / 32.0, 3.0 / 256.0] {
        let forward = jvp(&f, &[0], &[0]).unwrap();
        assert_eq!(run(&forward, &[AWKWARD[0], [1.0; 3]])[1], [0.0, 0.0, slope]);
        f = grad(&f);
        assert_eq!(run(&f, &AWKWARD), [[0.0, 0.0, slope]]);
    }
}

#[test]
fn a_mask_passes_through_broadcasts_views_and_gathers() {
    type Carry = fn(&mut Builder, Value) -> Result<Value>;
    fn view(b: &mut Builder, layout: Layout, x: Value) -> Result<Value> {
        b.apply(Op::Layout(layout), &[x])
    }
    // Each with the number of times that it repeats the last element.
    let carriers: [(Carry, f64); 8] = [
        (|b, x| b.broadcast(x, &[2.into(), b.shape(x).remove(0)], &[1]), 2.0),
        (|b, x| b.reshape(x, &[1.into(), 3.into()]).and_then(|x| b.transpose(x, &[1, 0])), 1.0),
        (|b, x| view(b, Layout::Reverse(0), x), 1.0),
        (|b, x| b.slice(x, 0, 1.into(), 2.into()), 1.0),
        (
            |b, x| view(b, Layout::Pad { axis: 0, start: 1.into(), length: 7.into(), step: 2 }, x),
            1.0,
        ),
        (|b, x| b.concat(&[x, x], 0), 2.0),
        (
            |b, x| {
                let window = Window { axis: 0, stride: 1, dilation: 1 };
                view(b, Layout::Windows { window, count: 2.into(), size: 2.into() }, x)
            },
            1.0,
        ),
        (
            |b, x| b.iota(&[5.into()], 0).and_then(|at| b.apply(Op::Gather { batch: 0 }, &[x, at])),
            3.0,
        ),
    ];
    for (carry, repeats) in carriers {
        let first = grad(&guarded_root(carry));
        assert_eq!(run(&first, &AWKWARD), [[0.0, 0.0, repeats / 4.0]]);
        assert_eq!(run(&grad(&first), &AWKWARD), [[0.0, 0.0, -repeats / 32.0]]);
    }
}

#[test]
fn a_value_that_two_masks_select_is_masked_by_their_union() {
    let f = function(&["f64 n"], |b, x| {
        let root = b.sqrt(x[0])?;
        let [low, high] = [0.0, 2.0]
            .map(|bound| b.is(x[0], Compare::Gt, bound).and_then(|above| b.or_zero(above, root)));
        b.add(low?, high?)
    });
    assert_eq!(run(&grad(&f), &[[0.0, 1.0, 4.0]]), [[0.0, 0.5, 0.5]]);
}

#[test]
fn a_mask_passes_into_and_out_of_regions() {
    let root = function(&["f64 n"], |b, x| b.sqrt(x[0]));
    let choose = function(&["f64 n"; 2], |b, x| {
        b.is(x[0], Compare::Gt, 0.0).and_then(|c| b.or_zero(c, x[1]))
    });
    let wrapped = function(&["f64 n"], |b, x| {
        let root = b.region(Region::Checkpoint(root), x)?[0];
        Ok(b.region(Region::Checkpoint(choose.clone()), &[x[0], root])?[0])
    });
    let looped = function(&["f64 n"], |b, x| {
        let roots = b.scan(function(&["f64"], |b, x| b.sqrt(x[0])), [0, 0], x)?[0];
        Ok(b.inline(&choose, &[x[0], roots])?[0])
    });
    for f in [wrapped, looped] {
        assert_eq!(run(&grad(&f), &AWKWARD), [[0.0, 0.0, 0.25]]);
    }
}

#[test]
fn a_branch_that_ignores_its_operand_gives_it_exactly_zero() {
    let f = function(&["f64"], |b, x| {
        let (positive, root) = (b.is(x[0], Compare::Gt, 0.0)?, b.sqrt(x[0])?);
        let ignore = function(&["f64"], |b, x| b.full_like(x[0], 0.0));
        Ok(b.cond(positive, [ignore, function(&["f64"], |_, x| Ok(x[0]))], &[root])?[0])
    });
    assert_eq!([0.0, 4.0].map(|x| run(&grad(&f), &[[x]])[0][0]), [0.0, 0.25]);
}

#[test]
fn any_other_zero_times_infinity_is_nan() {
    let square = function(&["f64"], |b, x| b.sqrt(x[0]).and_then(|root| b.mul(root, root)));
    let scaled = function(&["f64"], |b, x| b.sqrt(x[0]).and_then(|y| b.with(Binary::Mul, y, 0.0)));
    for f in [square, scaled] {
        assert!(run(&grad(&f), &[[0.0]])[0][0].is_nan());
    }
}

/// Holds the Jacobian of the first result in the first parameter to `wanted`, in both modes.
#[track_caller]
fn assert_jacobian(f: &Program, args: &[&[f64]], wanted: &[f64]) {
    for jacobian in [jacfwd, jacrev] {
        assert_close(
            &run(&jacobian(f, &[0], &[0]).unwrap(), args)[1..],
            &[wanted],
            1e-14,
            "Jacobian",
        );
    }
}

#[test]
fn abs_and_hypot_are_flat_at_zero() {
    let abs = function(&["f64 n"], |b, x| b.unary(Unary::Abs, x[0]));
    let hypot = function(&["f64 n"], |b, x| b.with(Binary::Hypot, x[0], 0.0));
    for f in [abs, hypot] {
        assert_eq!(run(&grad(&f), &AWKWARD), [[-1.0, 0.0, 1.0]]);
    }
}

#[test]
fn extrema_share_a_tie_evenly() {
    for (monoid, loser) in [(Monoid::Max, 1.0), (Monoid::Min, 9.0)] {
        let (x, third) = ([5.0, loser, 5.0, 5.0], 1.0 / 3.0);
        let reduce = function(&["f64 m"], |b, x| b.reduce(monoid, x[0], &[0]));
        assert_jacobian(&reduce, &[&x], &[third, 0.0, third, third]);

        let pair = function(&["f64 2"], |b, x| b.with(monoid.binary(), x[0], 5.0));
        assert_jacobian(&pair, &[&x[..2]], &[0.5, 0.0, 0.0, 0.0]);

        let running = function(&["f64 n"], |b, x| {
            b.apply(Op::Cumulative { monoid, axis: 0, reverse: false }, x)
        });
        assert_jacobian(&running, &[&x[1..]], &[1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.5, 0.5]);

        let scatter = function(&["f64 n", "f64 1", "i64 n"], |b, x| {
            b.apply(Op::Scatter { batch: 0, combine: Some(monoid) }, &[x[1], x[0], x[2]])
        });
        assert_jacobian(&scatter, &[&x[1..], &[5.0], &[0.0; 3]], &[0.0, third, third]);
    }
}

#[test]
fn a_clamped_root_is_flat_where_it_is_clamped() {
    let f = function(&["f64 n"], |b, x| b.with(Binary::Max, x[0], 0.0).and_then(|x| b.sqrt(x)));
    assert_eq!(run(&grad(&f), &[[-1.0, -2.0, 4.0]]), [[0.0, 0.0, 0.25]]);
}

#[test]
fn the_maximum_of_a_nan_has_nan_slopes_and_that_of_nothing_has_none() {
    let top = |types| function(types, |b, x| b.reduce(Monoid::Max, x[0], &[0]));
    assert!(run(&grad(&top(&["f64 2"])), &[[1.0, f64::NAN]])[0].iter().all(|slope| slope.is_nan()));
    assert_eq!(run(&jvp(&top(&["f64 0"]), &[0], &[0]).unwrap(), &[[]; 2])[1], [0.0]);
}

#[test]
fn products_are_right_at_zeros_to_third_order() {
    let product = function(&["f64 n"], |b, x| b.reduce(Monoid::Prod, x[0], &[0]));
    let running = Op::Cumulative { monoid: Monoid::Prod, axis: 0, reverse: false };
    let running = function(&["f64 n"], |b, x| b.apply(running, x));
    let scatter = function(&["f64 n"], |b, x| {
        let at = b.iota(&b.shape(x[0]), 0).and_then(|at| b.with(Binary::Div, at, 2.0))?;
        b.apply(Op::Scatter { batch: 0, combine: Some(Monoid::Prod) }, &[x[0], x[0], at])
    });
    assert_eq!(run(&grad(&running), &[[3.0, 0.0, 5.0]]), [[1.0, 18.0, 0.0]]);
    let hessian = [0.0, 7.0, 0.0, 7.0, 0.0, 0.0, 0.0, 0.0, 0.0];
    assert_jacobian(&grad(&product), &[&[0.0, 0.0, 7.0]], &hessian);
    for f in [product, running, scatter] {
        check_derivatives("a product", &f, &vec![vec![0.0, 2.0, 0.0]], 3);
    }
}

#[test]
fn powers_are_right_at_zero() {
    let by_base = function(&["f64 m"; 2], |b, x| b.binary(Binary::Pow, x[0], x[1]));
    let args = [[0.0; 4], [0.0, 1.0, 2.0, 3.0]];
    assert_eq!(run(&grad(&by_base), &args), [[0.0, 1.0, 0.0, 0.0]]);
    assert_eq!(run(&grad(&grad(&by_base)), &args), [[0.0, 0.0, 2.0, 0.0]]);
    let by_exponent = function(&["f64"; 2], |b, x| b.binary(Binary::Pow, x[1], x[0]));
    assert_eq!(run(&grad(&by_exponent), &[[2.0], [0.0]]), [[0.0]]);
    check_derivatives("x ** 0", &by_exponent, &vec![vec![0.0], vec![2.0]], 3);
}

#[test]
fn a_singular_matrix_has_its_cofactors_for_slopes() {
    let det = program(&["f64 n n"], |b, x| b.apply_all(Op::Factor(Factor::Det), x));
    let singular = [1.0, 2.0, 3.0, 2.0, 4.0, 6.0, 1.0, 0.0, 1.0];
    let cofactors = [4.0, 4.0, -4.0, -2.0, -2.0, 2.0, 0.0, 0.0, 0.0];
    assert_jacobian(&det, &[&singular], &cofactors);
    check_derivatives("det", &det, &vec![vec![0.0; 9]], 2);
}
