use fastrand::Rng;
use tensure_ir::op::Compare;
use tensure_ir::{Builder, Code, Condition, Dim, Sizes};

/// A random dimension, and its value when `n` and `m` have `values`.
fn random(rng: &mut Rng, values: [i64; 2], depth: usize) -> (Dim, i64) {
    if depth == 0 {
        let constant = rng.i64(-4..7);
        return match rng.usize(..3) {
            2 => (constant.into(), constant),
            at => (Dim::symbol(["n", "m"][at]), values[at]),
        };
    }
    let [(a, x), (b, y)] = [depth - 1, rng.usize(..depth)].map(|depth| random(rng, values, depth));
    let floor = if y == 0 { 0 } else { (x as f64 / y as f64).floor() as i64 };
    match rng.usize(..8) {
        0 => (a + b, x + y),
        1 => (a - b, x - y),
        2 => (a * b, x * y),
        3 => (a.floor_div(&b), floor),
        4 => (a.trunc_div(&b), x.checked_div(y).unwrap_or(0)),
        5 => (a.modulo(&b), x - floor * y),
        6 => (a.greater(&b), x.max(y)),
        _ => (a.lesser(&b), x.min(y)),
    }
}

#[test]
fn the_normal_form_agrees_with_integer_arithmetic() {
    let mut rng = Rng::with_seed(0);
    for _ in 0..5000 {
        let values = [rng.i64(1..9), rng.i64(1..4)];
        let sizes = Sizes::from([("n".into(), values[0].into()), ("m".into(), values[1].into())]);
        let [(a, x), (b, y)] = [3, 1].map(|depth| random(&mut rng, values, depth));
        assert_eq!(a.substitute(&sizes), x.into(), "{a} at {values:?}");
        assert!(!a.at_least(x + 1), "{a} at {values:?}");
        for &relation in Compare::ALL {
            let claim = Condition::Compare(relation, a.clone(), b.clone());
            assert_ne!(claim.decide(), Some(!relation.holds(x, y)), "{claim} at {values:?}");
        }
    }
}

#[test]
fn equal_polynomials_have_one_form() {
    let (n, m) = (Dim::symbol("n"), Dim::symbol("m"));
    assert_eq!((&n + &m) * (&n - &m), &n * &n - &m * &m);
    assert_eq!((&n * &m * 4 + 3).floor_div(&2.into()), &n * &m * 2 + 1);
    assert_eq!((&n * &m).floor_div(&m), n);
    assert_eq!((&n * 2 + 1).to_string(), "2*n + 1");
    assert_eq!((&n + 3 - n.greater(&3.into())).to_string(), "min(3, n)");
}

#[test]
fn floored_and_truncated_quotients_differ_below_zero() {
    let (gap, two) = (Dim::symbol("n") - 4, Dim::from(2));
    let sizes = Sizes::from([("n".into(), Dim::ONE)]);
    assert_eq!(gap.floor_div(&two).substitute(&sizes), Dim::from(-2));
    assert_eq!(gap.trunc_div(&two).substitute(&sizes), Dim::from(-1));
}

#[test]
fn a_chain_of_clamped_slices_stays_flat() {
    let n = Dim::symbol("n");
    let left = (0..1000).fold(n.clone(), |size, _| (size - 1).greater(&Dim::ZERO));
    assert_eq!(left, (n - 1000).greater(&Dim::ZERO));
}

#[test]
fn an_overflow_proves_nothing_and_is_refused() {
    let big = Dim::symbol("n") * i64::MAX;
    let claim = Condition::equal(&big * 2, &big * 3);
    assert_eq!(claim.decide(), None);
    assert_eq!(Builder::new().oblige(claim, String::new).unwrap_err().code(), Code::Limit);
    assert!((Dim::from(i64::MAX) + 1 - 1).overflowed() && (&big * 2 * Dim::ZERO).overflowed());
    assert!(Dim::from(i64::MIN).floor_div(&Dim::from(-1)).overflowed());
    assert_eq!(Condition::at_most(i64::MIN, i64::MAX).decide(), Some(true));
}

#[test]
fn polynomials_do_not_grow_without_bound() {
    let symbol = |at: usize| Dim::symbol(format!("n{at}"));
    assert!((0..64).fold(Dim::ONE, |product, at| product * (symbol(at) + 1)).overflowed());
    assert!((0..64).fold(symbol(0), |power, _| &power * &power).overflowed());
    assert!((1..1000).fold(symbol(0), |size, at| size.floor_div(&symbol(at))).overflowed());
}
