//! Generates the values that a law is tried on.

use fastrand::Rng;
use tensure_ir::{DType, Program, Result, Scalar};
use tensure_runtime::Tensor;

use crate::Law;
use crate::law::SiteForm;

/// Which floats are drawn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Floats {
    /// Up to 8 in magnitude.
    Moderate,
    /// Evenly in the exponent, from 2⁻⁶ to 2¹⁴, where random bits seldom fall.
    Spread,
    /// Every odd one too.
    All,
}

/// Arguments for `program`.
pub(super) fn arguments(
    program: &Program,
    law: &Law,
    floats: Floats,
    rng: &mut Rng,
) -> Result<Vec<Tensor>> {
    let style = rng.usize(..4);
    // Drawing from two values makes the rare coincidences common, such as -0 in every operand.
    let few = [rng.usize(..), rng.usize(..)];
    let argument = |ty: &tensure_ir::Type| {
        let (dtype, shape) = (ty.dtype, ty.sizes().unwrap_or_default());
        let edges = edges(dtype, law);
        let element = |_| match style {
            _ if dtype == DType::Bool => Scalar::from_int(dtype, rng.i128(0..2)),
            _ if dtype.is_float() && floats == Floats::Spread => {
                Scalar::from_f64(dtype, spread(rng))
            }
            _ if dtype.is_float() && floats == Floats::Moderate => {
                Scalar::from_f64(dtype, moderate(style, rng))
            }
            0 => edges[few[rng.usize(..2)] % edges.len()],
            1 => edges[rng.usize(..edges.len())],
            2 => Scalar::from_bits(dtype, rng.u64(..)),
            _ => Scalar::from_f64(dtype, moderate(3, rng)),
        };
        Tensor::from_scalars(dtype, &shape, (0..shape.iter().product::<usize>()).map(element))
    };
    program.param_types().iter().map(argument).collect()
}

fn spread(rng: &mut Rng) -> f64 {
    (20.0 * rng.f64() - 6.0).exp2().copysign(rng.f64() - 0.5)
}

fn moderate(style: usize, rng: &mut Rng) -> f64 {
    match style {
        0 => rng.i32(-2..=2).into(),
        1 => 0.25 + 2.0 * rng.f64(),
        2 => 4.0 * rng.f64() - 2.0,
        _ => 16.0 * rng.f64() - 8.0,
    }
}

/// Zeros, the ends of the range, subnormals, NaN, and the numbers that the law names.
fn edges(dtype: DType, law: &Law) -> Vec<Scalar> {
    let named = law.sites.iter().filter_map(|site| match site.form {
        SiteForm::Number(number) => Some(number),
        SiteForm::Term | SiteForm::Op { .. } => None,
    });
    let [tiny, huge] =
        [Scalar::from_bits(dtype, 1), Scalar::greatest_finite(dtype)].map(Scalar::to_f64);
    let magnitudes =
        [0.0, 1.0, 2.0, tiny, 3.0 * tiny, huge, f64::INFINITY].into_iter().chain(named);
    let numbers = magnitudes.flat_map(|x| [x, -x]).chain([f64::NAN]);
    numbers.map(|number| Scalar::from_f64(dtype, number)).collect()
}
