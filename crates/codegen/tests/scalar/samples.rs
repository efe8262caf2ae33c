//! Arguments: the edges of each dtype, and seeded draws that crowd around the hard places.

use std::f64::consts::{FRAC_PI_4, LN_2};

use fastrand::Rng;
use tensure_ir::{DType, Scalar};

pub const DIGAMMA_ZERO: f64 = 1.4616321449683622;

/// One generator for each round of a sweep.
pub fn rounds() -> impl Iterator<Item = Rng> {
    let setting = std::env::var("TENSURE_SWEEP");
    (0..setting.map_or(1, |count| count.parse().expect("a number of seeds"))).map(Rng::with_seed)
}

pub fn dtypes(admitted: impl Fn(DType) -> bool) -> impl Iterator<Item = DType> {
    DType::ALL.iter().copied().filter(move |&dtype| admitted(dtype))
}

fn distinct(mut values: Vec<Scalar>) -> Vec<Scalar> {
    values.sort_by_key(|value| value.bits());
    values.dedup();
    values
}

/// Every element of a dtype of up to 16 bits.
pub fn all(dtype: DType) -> Vec<Scalar> {
    (0..1 << dtype.bits()).map(|bits| Scalar::from_bits(dtype, bits)).collect()
}

/// Zeros, small numbers, extremes, infinities and NaN, of both signs.
pub fn edges(dtype: DType) -> Vec<Scalar> {
    let (width, top) = (i128::from(dtype.bits()), 1 << (dtype.bits() - 1));
    if !dtype.is_float() {
        let magnitudes = [0, 1, 2, 3, 7, 10, width - 1, width, top / 2, top - 1, top];
        let signed = magnitudes.into_iter().flat_map(|value| [value, -value]);
        return distinct(signed.map(|value| Scalar::from_int(dtype, value)).collect());
    }
    let numbers = [0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 7.0, 0.1, f64::INFINITY, f64::NAN];
    let greatest = Scalar::greatest(dtype).bits();
    let magnitudes = numbers.map(|value| Scalar::from_f64(dtype, value).bits());
    let magnitudes = magnitudes.into_iter().chain([0, 1, greatest - 1, greatest + 1]);
    let signed = magnitudes.flat_map(|bits| [bits, bits | top as u64]);
    distinct(signed.map(|bits| Scalar::from_bits(dtype, bits)).collect())
}

pub fn uniform(rng: &mut Rng, bound: f64) -> f64 {
    // A second draw fills the low bits of the small ones.
    (2.0 * rng.f64() - 1.0) * bound * (1.0 - rng.f64() * 1e-3)
}

/// Where a formula changes, a reduction cancels, or a result leaves the range of floats.
fn landmark(rng: &mut Rng, dtype: DType) -> f64 {
    let multiple = f64::from(rng.u32(..1 << 22) >> rng.u32(..22));
    let exponents =
        if dtype == DType::F64 { [1022, 1024, 1025, 1075] } else { [126, 128, 129, 150] };
    let exponent = f64::from(rng.choice(exponents).unwrap());
    let places = [0.25, 0.5, 0.75, 1.0, 1.0, 1.5, 2.0, 3.0, 4.0, DIGAMMA_ZERO];
    match rng.u8(..6) {
        0 => multiple * FRAC_PI_4,
        1 => f64::from(rng.u8(1..8)) * LN_2 / 4.0,
        2 => rng.choice([exponent, exponent * LN_2, (exponent * LN_2).sqrt()]).unwrap(),
        _ => rng.choice(places).unwrap(),
    }
}

pub fn draw(rng: &mut Rng, dtype: DType) -> Scalar {
    if !dtype.is_float() {
        let magnitude = i128::from(rng.u64(..) >> (64 - rng.u32(1..=dtype.bits())));
        return Scalar::from_int(dtype, if rng.bool() { magnitude } else { -magnitude });
    }
    let value = match rng.u8(..8) {
        0 => return Scalar::from_bits(dtype, rng.u64(..)),
        1 => return Scalar::from_bits(dtype, rng.u64(..) >> rng.u32(..64)),
        2 => uniform(rng, 1.0) * 2f64.powi(rng.i32(-64..66)),
        3..6 => {
            let bound = rng.choice([1.0, 1.0, 2.0, 4.0, 10.0, 30.0, 160.0, 1100.0]).unwrap();
            uniform(rng, bound)
        }
        _ => {
            let nearness = 0.5f64.powi(rng.i32(2..dtype.bits() as i32));
            landmark(rng, dtype) * (1.0 + uniform(rng, nearness)) * uniform(rng, 1.0).signum()
        }
    };
    Scalar::from_f64(dtype, value)
}

/// The edges, then `count` draws.
pub fn singles(rng: &mut Rng, dtype: DType, count: usize) -> Vec<Scalar> {
    edges(dtype).into_iter().chain((0..count).map(|_| draw(rng, dtype))).collect()
}

/// Every pair of edges, then `count` pairs of draws.
pub fn pairs(rng: &mut Rng, dtype: DType, count: usize) -> (Vec<Scalar>, Vec<Scalar>) {
    let edges = edges(dtype);
    let crossed = edges.iter().flat_map(|&a| edges.iter().map(move |&b| (a, b)));
    crossed.chain((0..count).map(|_| (draw(rng, dtype), draw(rng, dtype)))).unzip()
}
