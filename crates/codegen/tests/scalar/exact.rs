//! The ops that have one right answer give the interpreter's.

use fastrand::Rng;
use tensure_ir::op::{Binary, Compare, Elementwise, Unary};
use tensure_ir::{DType, Scalar};
use tensure_lower::scalar::cost;

use crate::accuracy::{binary_oracle, unary_oracle};
use crate::machine::Operand::{Constant, Each, Shared};
use crate::machine::assert_matches_interpreter;
use crate::samples::{all, draw, dtypes, edges, pairs, rounds, singles};

/// Each exact op of two operands, with each dtype that it admits.
fn binary_cases() -> impl Iterator<Item = (Elementwise, DType)> {
    let arithmetic = Binary::ALL.iter().flat_map(|&op| {
        let exact = move |dtype: DType| !dtype.is_float() || binary_oracle(op).is_none();
        dtypes(move |dtype| op.admits(dtype) && exact(dtype))
            .map(move |dtype| (Elementwise::Binary(op), dtype))
    });
    let comparisons = Compare::ALL.iter().map(|&op| Elementwise::Compare(op));
    arithmetic.chain(comparisons.flat_map(|op| dtypes(|_| true).map(move |dtype| (op, dtype))))
}

#[test]
fn unary_ops_match_the_interpreter() {
    for mut rng in rounds() {
        for &op in Unary::ALL.iter().filter(|&&op| unary_oracle(op).is_none()) {
            for dtype in dtypes(|dtype| op.admits(dtype)) {
                let x = if dtype.bits() <= 8 { all(dtype) } else { singles(&mut rng, dtype, 1000) };
                assert_matches_interpreter(Elementwise::Unary(op), &[Each(&x)]);
            }
        }
    }
}

#[test]
fn binary_ops_match_the_interpreter() {
    for mut rng in rounds() {
        for (op, dtype) in binary_cases() {
            let (a, b) = pairs(&mut rng, dtype, 500);
            assert_matches_interpreter(op, &[Each(&a), Each(&b)]);
        }
    }
}

#[test]
fn an_operand_of_one_lane_meets_every_lane_of_the_other() {
    for mut rng in rounds() {
        for (op, dtype) in binary_cases() {
            let (each, shared) = (singles(&mut rng, dtype, 10), Shared(draw(&mut rng, dtype)));
            let operands = if rng.bool() { [Each(&each), shared] } else { [shared, Each(&each)] };
            assert_matches_interpreter(op, &operands);
        }
    }
}

#[test]
fn shortcuts_for_constant_operands_change_nothing() {
    use Binary::{Div, Max, Min, Pow, Rem, Shl, Shr};
    let mut shortcuts = [Div, Rem, Pow, Max, Min, Shl, Shr].map(Elementwise::Binary).to_vec();
    shortcuts.push(Elementwise::Compare(Compare::Lt));
    for (round, mut rng) in rounds().enumerate() {
        for (op, dtype) in binary_cases().filter(|(op, _)| shortcuts.contains(op)) {
            let x = singles(&mut rng, dtype, 60);
            // The narrow dtypes share their shortcuts with the wide ones, so a few will do.
            let constants = match round == 0 && dtype.bits() >= 32 {
                true => edges(dtype),
                false => vec![draw(&mut rng, dtype), rng.choice(edges(dtype)).unwrap()],
            };
            for &constant in &constants {
                assert_matches_interpreter(op, &[Each(&x), Constant(constant)]);
            }
            assert_matches_interpreter(op, &[Constant(rng.choice(constants).unwrap()), Each(&x)]);
        }
    }
}

/// A quotient is hardest to get from floats at a multiple of the divisor, and just short of one.
#[test]
fn integer_division_is_exact_beside_multiples_of_the_divisor() {
    let div = Elementwise::Binary(Binary::Div);
    let beside_multiple = |rng: &mut Rng, divisor: Scalar| {
        let (dtype, divisor) = (divisor.dtype(), divisor.to_int().unwrap());
        let any = Scalar::from_bits(dtype, rng.u64(..)).to_int().unwrap();
        Scalar::from_int(dtype, any - any.checked_rem(divisor).unwrap_or(0) + rng.i128(-1..=1))
    };
    for mut rng in rounds() {
        for dtype in dtypes(DType::is_integer) {
            let divisors = singles(&mut rng, dtype, 3000);
            let dividends: Vec<_> =
                divisors.iter().map(|&b| beside_multiple(&mut rng, b)).collect();
            assert_matches_interpreter(div, &[Each(&dividends), Each(&divisors)]);
            for &divisor in divisors.iter().rev().take(4) {
                let dividends: Vec<_> =
                    (0..500).map(|_| beside_multiple(&mut rng, divisor)).collect();
                assert_matches_interpreter(div, &[Each(&dividends), Constant(divisor)]);
            }
        }
    }
}

#[test]
fn selection_takes_any_condition_and_dtype() {
    let mut rng = Rng::with_seed(0);
    for dtype in dtypes(|_| true) {
        let (a, b) = pairs(&mut rng, dtype, 20);
        let each: Vec<_> = a.iter().map(|_| draw(&mut rng, DType::Bool)).collect();
        let [no, yes] = [0, 1].map(|bits| Scalar::from_bits(DType::Bool, bits));
        for condition in [Each(&each), Shared(no), Shared(yes), Constant(no), Constant(yes)] {
            assert_matches_interpreter(Elementwise::Select, &[condition, Each(&a), Each(&b)]);
        }
        let constants = [Each(&each), Constant(a[a.len() - 1]), Constant(b[b.len() - 1])];
        assert_matches_interpreter(Elementwise::Select, &constants);
    }
}

#[test]
fn costs_rank_ops_by_their_work() {
    let (add, exp) = (Elementwise::Binary(Binary::Add), Elementwise::Unary(Unary::Exp));
    let pow = Elementwise::Binary(Binary::Pow);
    let ranked = [(add, DType::F32), (exp, DType::F32), (exp, DType::F64), (pow, DType::F64)];
    let costs = ranked.map(|(op, dtype)| cost(op, dtype));
    assert!(costs[0] == 1 && costs.is_sorted_by(|a, b| a < b), "{costs:?}");
    assert_eq!(cost(Elementwise::Cast(DType::F32), DType::BF16), 0);
    assert_eq!(cost(Elementwise::Select, DType::F64), 2);
}
