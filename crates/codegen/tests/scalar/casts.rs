//! Casts give the bits of `Scalar::cast`, and bitcasts keep every bit.

use tensure_ir::op::Elementwise;
use tensure_ir::{DType, Scalar};

use crate::machine::Operand::{Constant, Each};
use crate::machine::{assert_matches_interpreter, run};
use crate::samples::{all, dtypes, edges, rounds, singles};

fn assert_casts(values: &[Scalar], targets: impl Iterator<Item = DType>) {
    targets.for_each(|to| assert_matches_interpreter(Elementwise::Cast(to), &[Each(values)]));
}

/// The value nearest `x` in `dtype`, and the bit patterns on either side.
fn neighbours(x: Scalar) -> [Scalar; 3] {
    [-1, 0, 1].map(|step| Scalar::from_bits(x.dtype(), x.bits().wrapping_add_signed(step)))
}

#[test]
fn every_small_integer_casts_to_every_dtype() {
    for from in dtypes(|dtype| dtype.bits() <= 16 && !dtype.is_float()) {
        assert_casts(&all(from), dtypes(|_| true));
    }
}

#[test]
fn every_narrow_float_casts_to_every_dtype() {
    for from in dtypes(|dtype| dtype.bits() <= 16 && dtype.is_float()) {
        assert_casts(&all(from), dtypes(|_| true));
    }
}

#[test]
fn wide_values_cast_to_every_dtype() {
    // Powers of two bound every integer range. Their sums are where wide integers tie as floats.
    let ties = [0, 8, 11, 24, 53].into_iter().flat_map(|precision| {
        (precision..=64).map(move |bit| (1_i128 << bit) + (1 << bit >> precision))
    });
    let hard: Vec<_> = ties.chain([1]).flat_map(|value| [value, -value]).collect();
    for mut rng in rounds() {
        for from in dtypes(|dtype| dtype.bits() > 16) {
            let mut values = singles(&mut rng, from, 1000);
            values.extend(hard.iter().flat_map(|&x| neighbours(Scalar::from_int(from, x))));
            assert_casts(&values, dtypes(|_| true));
        }
    }
}

#[test]
fn narrow_floats_round_right_beside_every_tie() {
    for to in dtypes(|dtype| dtype.bits() <= 16 && dtype.is_float()) {
        let finite = all(to).into_iter().map(Scalar::to_f64).take_while(|x| x.is_finite());
        let mut steps: Vec<_> = finite.collect();
        steps.push(2.0 * steps[steps.len() - 1] - steps[steps.len() - 2]);
        let ties = steps.windows(2).map(|pair| pair[0].midpoint(pair[1]));
        let signed = ties.flat_map(|tie| [tie, -tie]);
        let values: Vec<_> =
            signed.flat_map(|tie| neighbours(Scalar::from_f64(DType::F32, tie))).collect();
        assert_casts(&values, [to].into_iter());
    }
}

#[test]
fn bitcasts_keep_every_bit_even_of_nan() {
    let mut rng = rounds().next().unwrap();
    for from in dtypes(|dtype| dtype.bits() >= 8) {
        let values = if from.bits() <= 16 { all(from) } else { singles(&mut rng, from, 500) };
        for to in dtypes(|dtype| dtype.bits() == from.bits()) {
            let results = run(Elementwise::Bitcast(to), &[Each(&values)]);
            for (value, result) in values.iter().zip(results) {
                assert_eq!(value.bits(), result.bits(), "{from} to {to}");
            }
        }
    }
}

#[test]
fn constants_keep_every_bit() {
    for dtype in dtypes(|_| true) {
        for value in edges(dtype) {
            assert_eq!(run(Elementwise::Cast(dtype), &[Constant(value)]), [value]);
        }
    }
}
