//! The values that a binding is run on: ordinary ones, and those that programs seldom meet.

use fastrand::Rng;
use tensure_ir::{DType, Program, Result, Scalar, Type};
use tensure_runtime::Tensor;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    Ordinary,
    Positive,
    Negative,
    Ties,
    Zeros,
    /// At and around the numbers that the law names.
    Named,
    Large,
    Tiny,
    /// The odd floats, or the ends of an integer's range.
    Edges,
    /// Two of those, which makes their coincidences common.
    TwoEdges,
    Bits,
}

impl Style {
    /// What a trained model sees.
    pub const USUAL: &[Self] = &[Self::Ordinary, Self::Positive];
    /// Real numbers, the usual first.
    pub const REAL: &[Self] = &[
        Self::Ordinary,
        Self::Positive,
        Self::Negative,
        Self::Ties,
        Self::Zeros,
        Self::Named,
        Self::Large,
        Self::Tiny,
    ];
    /// What tells bits apart.
    pub const ODD: &[Self] =
        &[Self::Edges, Self::TwoEdges, Self::Bits, Self::Ordinary, Self::Named];

    pub fn name(self) -> &'static str {
        match self {
            Self::Ordinary => "ordinary values",
            Self::Positive => "positive values",
            Self::Negative => "negative values",
            Self::Ties => "ties",
            Self::Zeros => "zeros",
            Self::Named => "values near the law's numbers",
            Self::Large => "large values",
            Self::Tiny => "tiny values",
            Self::Edges | Self::TwoEdges => "signed zeros, NaN and the ends of the range",
            Self::Bits => "random bits",
        }
    }

    /// Arguments for `program`, whose law names `numbers`.
    pub fn arguments(
        self,
        program: &Program,
        numbers: &[f64],
        rng: &mut Rng,
    ) -> Result<Vec<Tensor>> {
        let pair = [rng.usize(..), rng.usize(..)];
        let argument = |ty: &Type| {
            let shape = ty.sizes().unwrap_or_default();
            let elements = (0..shape.iter().product())
                .map(|_: usize| self.element(ty.dtype, numbers, pair, rng));
            Tensor::from_scalars(ty.dtype, &shape, elements)
        };
        program.param_types().iter().map(argument).collect()
    }

    fn element(self, dtype: DType, numbers: &[f64], pair: [usize; 2], rng: &mut Rng) -> Scalar {
        if dtype == DType::Bool {
            return Scalar::from_int(dtype, rng.bool().into());
        }
        let sign = if rng.bool() { 1.0 } else { -1.0 };
        let magnitude = if dtype.is_float() { 0.1 + 2.0 * rng.f64() } else { rng.u8(1..8).into() };
        let either = pair[rng.usize(..2)];
        let number = match self {
            Self::Ordinary => sign * magnitude,
            Self::Positive => magnitude,
            Self::Negative => -magnitude,
            Self::Ties => (either % 7) as f64 - 3.0,
            Self::Zeros => sign * magnitude * f64::from(rng.u8(..3) / 2),
            Self::Named => {
                let near =
                    [1.0, 1.0, 1.0, -1.0, 0.0, 0.5, 0.999, 1.001, 3.0, -3.0][rng.usize(..10)];
                let finite = rng.choice(numbers).copied().filter(|number| number.is_finite());
                near * finite.unwrap_or(1.0)
            }
            Self::Large => sign * 10f64.powf(0.5 + (1 + pair[0] % 6) as f64 * rng.f64()),
            Self::Tiny => sign * magnitude * 0.001f64.powi(1 + (pair[0] % 3) as i32),
            Self::Edges => return edge(dtype, rng.usize(..)),
            Self::TwoEdges => return edge(dtype, either),
            Self::Bits => return Scalar::from_bits(dtype, rng.u64(..)),
        };
        Scalar::from_f64(dtype, number)
    }
}

fn edge(dtype: DType, choice: usize) -> Scalar {
    let (least, most) =
        (Scalar::from_bits(dtype, 1).to_f64(), Scalar::greatest_finite(dtype).to_f64());
    let edges = [0.0, 0.0, least, 1.0, 1.5, most.sqrt(), most, f64::INFINITY, f64::NAN];
    let sign = if choice.is_multiple_of(2) { 1.0 } else { -1.0 };
    Scalar::from_f64(dtype, sign * edges[choice / 2 % edges.len()])
}
