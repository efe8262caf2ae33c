//! The further freedoms of the outside compilers, which have routines of their own, and may run
//! with subnormal numbers flushed to zero.

use tensure_ir::op::Factor;
use tensure_ir::{DType, Op};
use tensure_runtime::Tensor;

use super::{Envelope, Format};

/// Up to this side, the interpreter eliminates column by column, as the printed loops do.
const SMALL_MATRIX: usize = 16;

/// The envelope of a result of `op`, a factorization or a transform, on exact operands.
pub(super) fn routine(op: &Op, operand: &Tensor, value: Tensor) -> Envelope {
    let magnitudes = || value.elements().map(|x| x.to_f64().abs());
    let format = Format::of(value.dtype());
    let radius = match op {
        Op::Factor(_) if operand.shape().last() > Some(&SMALL_MATRIX) => f64::INFINITY,
        Op::Factor(Factor::SlogDet) => {
            8.0 * format.ulp(magnitudes().filter(|x| x.is_finite()).fold(1.0, f64::max))
        }
        Op::Factor(_) => 0.0,
        // A transform's error is relative to its largest element, if no partial sum overflows.
        _ => match magnitudes().max_by(f64::total_cmp).unwrap_or(0.0) {
            largest if largest < format.largest.sqrt() => 32.0 * format.ulp(largest),
            _ => f64::INFINITY,
        },
    };
    Envelope::new(value, |_| radius)
}

/// Lets an element be lost if it, or a term of it, may be subnormal.
pub(super) fn flushed(x: Envelope) -> Envelope {
    let tiny = match x.value.dtype() {
        DType::F64 => 1e6 * f64::MIN_POSITIVE,
        DType::F32 | DType::BF16 => 1e6 * f64::from(f32::MIN_POSITIVE),
        _ => return x,
    };
    Envelope::new(x.value.clone(), |i| {
        let (magnitude, radius) = (x.value.get(i).to_f64().abs(), x.radii()[i]);
        if magnitude < tiny && magnitude + radius > 0.0 { radius + tiny } else { radius }
    })
}
