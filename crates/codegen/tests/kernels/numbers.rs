//! The operations that the back end builds from others are exact at their edges.

use fastrand::Rng;
use tensure_codegen::Isa;
use tensure_lower::kernel::{
    Address, BinaryOp, Builder, Expr, IndexOp, Lane, Span, Structure, Ty, Var,
};

use crate::evaluator::rounded;
use crate::harness::{Arena, lane_counts, whole};

const RESULTS: usize = 2 * Arena::GRAIN;

/// Maps `build` over `values`, a vector at a time, at every number of 64-bit lanes.
fn check_map(lane: Lane, values: &[u64], case: &str, build: impl Fn(&mut Builder, Var) -> Var) {
    let mut arena = Arena::new(4);
    arena.fill(0, lane, values.iter().copied());
    for (isa, lanes) in Isa::generated()
        .into_iter()
        .flat_map(|isa| lane_counts(isa, Lane::I64).map(move |n| (isa, n)))
    {
        let mut b = Builder::new(isa.target(), 1);
        let trips = values.len().div_ceil(lanes) as i64;
        b.repeat((0, trips, lanes as i64), &[], |b, position, _| {
            let at = |b: &Builder, offset, lane: Lane| {
                let span = whole(b.param(0), offset, lane, lanes);
                let index = Some((position, lane.bytes() as u8));
                Span { address: Address { index, ..span.address }, ..span }
            };
            let x = b.define_here(Expr::Load(at(b, 0, lane)), Ty::Vector(lane, lanes));
            let y = build(b, x);
            b.store(at(b, RESULTS, b.lane(y)), y);
            vec![]
        });
        arena.check(b.finish(), isa, &format!("{case}, {lanes} lanes"));
    }
}

/// Each power of two, plus something on or beside a tie of `f32` or `f64`, with either sign.
fn integers_near_ties() -> Vec<u64> {
    let mut values = vec![];
    for power in (0..64).map(|exponent| 1u64 << exponent) {
        for tie in [0, power >> 24, 3 * (power >> 24), power >> 53, 3 * (power >> 53)] {
            for nudge in [-1, 0, 1] {
                let value = (power + tie).wrapping_add_signed(nudge);
                values.extend([value, value.wrapping_neg()]);
            }
        }
    }
    values
}

#[test]
fn long_integers_round_once_to_floats() {
    for to in [Lane::F32, Lane::F64] {
        check_map(Lane::I64, &integers_near_ties(), "to float", |b, x| b.convert(x, to));
    }
}

#[test]
fn floats_truncate_to_long_integers() {
    for from in [Lane::F32, Lane::F64] {
        let wholes = integers_near_ties().into_iter().map(|bits| bits as i64 as f64);
        let numbers =
            wholes.flat_map(|x| [x, x * 0.999_999_9]).filter(|&x| (x as f32) < 2f32.powi(63));
        let values: Vec<_> = numbers.map(|x| rounded(from, x)).collect();
        check_map(from, &values, "to integer", |b, x| b.convert(x, Lane::I64));
    }
}

#[test]
fn products_of_halves_skip_only_what_is_zero() {
    let mut rng = Rng::with_seed(2);
    let values: Vec<_> = (0..64).map(|_| rng.u64(..)).collect();
    let narrowings = [
        (BinaryOp::And, 0xffff_ffff),
        (BinaryOp::And, 0x1_ffff_ffff),
        (BinaryOp::ShrLogical, 32),
        (BinaryOp::ShrLogical, 31),
    ];
    for pair in narrowings.into_iter().flat_map(|a| narrowings.map(|b| [a, b])) {
        check_map(Lane::I64, &values, &format!("{pair:?}"), |b, x| {
            let [x, y] = pair.map(|(op, bits)| {
                let bits = b.bits(Lane::I64, bits);
                b.binary(op, x, bits)
            });
            b.binary(BinaryOp::Mul, x, y)
        });
    }
}

#[test]
fn indices_multiply_and_divide_by_any_constant() {
    let (mut arena, mut rng) = (Arena::new(1), Rng::with_seed(3));
    let powers = (5..64)
        .flat_map(|exponent| [-1, 0, 1].map(|nudge| (1u64 << exponent).wrapping_add_signed(nudge)));
    let random: Vec<_> = (0..60).map(|shift| rng.u64(..) >> shift | 1).collect();
    for constant in (1..30).chain(powers).chain(random).chain([u64::MAX]) {
        // A reciprocal's error is greatest just below the largest multiples.
        let top = u64::MAX / constant * constant;
        let values = [0, constant - 1, constant, top - 1, top, u64::MAX, 1 << 63, rng.u64(..)];
        arena.fill(0, Lane::I64, values);
        let mut b = Builder::new(Isa::Avx2.target(), 1);
        b.repeat((0, values.len() as i64, 8), &[], |b, offset, _| {
            let (at, constant) =
                (b.index(IndexOp::Add, b.param(0), offset), b.integer(constant as i64));
            let x = b.define_here(Expr::LoadIndex(Address::new(at, 0)), Ty::Index);
            for (op, offset) in [(IndexOp::Mul, 256), (IndexOp::Div, 512)] {
                let result = b.define(Expr::Index(op, x, constant), Ty::Index);
                let result = b.define(Expr::FromIndex(result), Ty::Vector(Lane::I64, 1));
                b.store(whole(at, offset, Lane::I64, 1), result);
            }
            vec![]
        });
        arena.check(b.finish(), Isa::Avx2, &format!("by {constant}"));
    }
}
