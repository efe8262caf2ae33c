//! Argsort, as a bitonic network in which every comparison ascends. Such a network sorts any
//! length: an element whose partner would lie past the end stays where it is. Ties go by position,
//! so the sort is stable.

use tensure_ir::op::Compare;
use tensure_ir::{DType, Kind, Scalar};

use super::array::Array;
use super::layout::replaced;
use super::scalar;
use super::sizes::{log2_ceiling, power_of_two};
use super::var::{Ty, Var};

/// An integer of type `key` that orders as the element does.
fn rank(x: Var, dtype: DType, key: DType) -> Var {
    if !dtype.is_float() {
        return scalar::cast(x, dtype, key);
    }
    let bits = x.bits().to(x.w.register(key));
    let magnitude = bits & (u64::MAX >> (65 - dtype.bits())) as i64;
    let greatest = Scalar::greatest(dtype).bits() as i64;
    magnitude.unless(bits.lt(0), -magnitude).unless(magnitude.gt(greatest), greatest + 1)
}

pub fn argsort<'w>(x: &Array<'w>) -> Array<'w> {
    let (w, axis) = (x.w, x.rank() - 1);
    let key = match (x.dtype.kind(), x.dtype.bits()) {
        (Kind::Unsigned, 32..) => x.dtype,
        (_, 64) => DType::I64,
        _ => DType::I32,
    };
    let (length, dtypes) = (x.shape[axis], [key, DType::I64]);
    let initial =
        w.tabulate(dtypes, &x.shape, |at| [rank(x.at(at), x.dtype, key), at[axis].to(Ty::I64)]);
    let [_, positions] = w.steps(log2_ceiling(length), initial, |stage, sorted| {
        w.steps(stage + 1, sorted.map(Array::clone), |pass, [keys, positions]| {
            // The first pass of a stage mirrors each block, and the others halve it.
            let distance = power_of_two(stage - pass);
            let mask = distance.unless(pass.eq(0), distance * 2 - 1);
            w.tabulate(dtypes, &x.shape, |at| {
                let partner = (at[axis] ^ mask).unless((at[axis] ^ mask).ge(length), at[axis]);
                let there = replaced(at, axis, partner);
                let [own, other] = [at, &there].map(|at| [keys.at(at), positions.at(at)]);
                let is_less = other[0].compare(Compare::Lt, own[0], key.kind() == Kind::Signed)
                    | other[0].eq(own[0]) & other[1].lt(own[1]);
                let swaps = is_less ^ partner.lt(at[axis]);
                [0, 1].map(|i| own[i].unless(swaps, other[i]))
            })
        })
    });
    positions
}
