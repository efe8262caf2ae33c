//! Envelopes of folds and contractions, valid for any order of evaluation. Each is worked out by
//! running the same op on `f64` tensors of radii and magnitudes.

use tensure_ir::op::Monoid;
use tensure_ir::{DType, Result};
use tensure_runtime::Tensor;

use super::{Envelope, Format, tabulate};

impl Envelope {
    /// `element` of each finite magnitude and its radius. Other elements count as 0: they settle
    /// a sum's value whatever its order.
    fn map(&self, element: impl Fn(f64, f64) -> f64) -> Tensor {
        let (radii, finite) = (self.radii(), |x: f64| if x.is_finite() { x.abs() } else { 0.0 });
        tabulate(self.value.shape(), |i| element(finite(self.value.get(i).to_f64()), radii[i]))
    }

    /// The largest power of two that divides every element.
    fn grain(&self) -> f64 {
        let lowest_bit = |x: f64| {
            let bits = x.to_bits();
            if bits << 12 == 0 { x } else { x - f64::from_bits(bits & (bits - 1)) }
        };
        let magnitudes = self.map(|x, _| x);
        let nonzero = magnitudes.as_slice::<f64>().iter().filter(|&&x| x != 0.0);
        nonzero.fold(1.0, |grain, &x| lowest_bit(x).min(grain))
    }
}

/// For each element of a result, totals over the terms that went into it.
struct Terms {
    count: Tensor,
    magnitude: Tensor,
    radius: Tensor,
}

impl Terms {
    /// The envelope of a sum that accumulates in `accumulator`. `is_exact` says whether exact terms
    /// of some total magnitude always give the interpreter's bits.
    fn sum(&self, value: Tensor, accumulator: DType, is_exact: impl Fn(f64) -> bool) -> Envelope {
        let [count, magnitude, radius] =
            [&self.count, &self.magnitude, &self.radius].map(Tensor::as_slice::<f64>);
        if !value.dtype().is_float() {
            return Envelope::new(value, |i| radius[i]);
        }
        let (wide, narrow, result) =
            (Format::of(accumulator), Format::of(value.dtype()), value.clone());
        Envelope::new(value, |i| {
            let (reach, y) = (magnitude[i] + radius[i], result.get(i).to_f64());
            let spread = radius[i] + count[i] * wide.ulp(reach);
            if radius[i] == 0.0 && is_exact(reach) {
                0.0
            } else if reach + spread >= narrow.largest || !y.is_finite() {
                f64::INFINITY
            } else {
                spread + narrow.ulp(y.abs() + spread)
            }
        })
    }
}

/// Whether every partial sum of multiples of `grain` is representable, given their total magnitude.
fn representable(dtype: DType, grain: f64) -> impl Fn(f64) -> bool {
    let format = Format::of(if dtype.is_float() { dtype.accumulator() } else { DType::F64 });
    move |magnitude| magnitude * format.epsilon < grain && grain >= format.tiniest
}

/// `fold` runs the op with any monoid on an `f64` operand.
pub(super) fn envelope(
    monoid: Monoid,
    x: &Envelope,
    value: Tensor,
    fold: impl Fn(Monoid, Tensor) -> Result<Tensor>,
) -> Result<Envelope> {
    let dtype = value.dtype();
    let total = |monoid, element: fn(f64, f64) -> f64| fold(monoid, x.map(element));
    if !dtype.is_float() || matches!(monoid, Monoid::Max | Monoid::Min) {
        let widest = fold(Monoid::Max, x.radius.clone())?;
        return Ok(Envelope::new(value, |i| widest.as_slice::<f64>()[i].max(0.0)));
    }
    let count = total(Monoid::Sum, |_, _| 1.0)?;
    if monoid == Monoid::Sum {
        let (magnitude, radius) = (total(monoid, |x, _| x)?, fold(monoid, x.radius.clone())?);
        return Ok(Terms { count, magnitude, radius }.sum(
            value,
            dtype.accumulator(),
            representable(dtype, x.grain()),
        ));
    }
    // Some order overflows if the large factors together do, and likewise for the small ones.
    let totals = [
        total(monoid, |x, _| x)?,
        total(monoid, |x, radius| x + radius)?,
        total(monoid, |x, radius| (x + radius).max(1.0))?,
        total(monoid, |x, radius| if x + radius > 0.0 { x.min(1.0) } else { 1.0 })?,
    ];
    let [centre, reach, large, small] = totals.each_ref().map(Tensor::as_slice::<f64>);
    let (wide, narrow, result) =
        (Format::of(dtype.accumulator()), Format::of(dtype), value.clone());
    Ok(Envelope::new(value, |i| {
        let in_range = large[i] < narrow.largest / 2.0 && small[i] * wide.epsilon > wide.tiniest;
        if !in_range || !result.get(i).to_f64().is_finite() {
            return f64::INFINITY;
        }
        reach[i] - centre[i]
            + count.as_slice::<f64>()[i] * wide.ulp(reach[i])
            + narrow.ulp(reach[i])
    }))
}

pub(super) fn contraction(
    a: &Envelope,
    b: &Envelope,
    value: Tensor,
    contract: impl Fn(Tensor, Tensor) -> Result<Tensor>,
) -> Result<Envelope> {
    let dtype = value.dtype();
    let radius = if a.is_exact() && b.is_exact() {
        Tensor::zeros(DType::F64, value.shape())?
    } else {
        let left = contract(a.radius.clone(), b.map(|x, radius| x + radius))?;
        let right = contract(a.map(|x, _| x), b.radius.clone())?;
        tabulate(value.shape(), |i| left.as_slice::<f64>()[i] + right.as_slice::<f64>()[i])
    };
    // The volumes are `b m k`, `b n k` and `b m n`, so this is at least the number of terms, `k`.
    let terms = (a.value.len() as f64 * b.value.len() as f64 / value.len() as f64).sqrt();
    let magnitude = contract(a.map(|x, _| x), b.map(|x, _| x))?;
    let terms = Terms { count: tabulate(value.shape(), |_| terms), magnitude, radius };
    Ok(terms.sum(value, dtype.accumulator(), representable(dtype, a.grain() * b.grain())))
}

/// `add` scatters `f64` updates by addition. The order is fixed, so exact operands leave no freedom.
pub(super) fn scatter(
    monoid: Monoid,
    x: &Envelope,
    updates: &Envelope,
    value: Tensor,
    add: impl Fn(Tensor, Tensor) -> Result<Tensor>,
) -> Result<Envelope> {
    let total = |element: fn(f64, f64) -> f64| add(x.map(element), updates.map(element));
    let (dtype, radius) = (value.dtype(), total(|_, radius| radius)?);
    Ok(match monoid {
        Monoid::Max | Monoid::Min => Envelope { value, radius },
        Monoid::Prod => Envelope::new(value, |i| {
            if radius.as_slice::<f64>()[i] == 0.0 { 0.0 } else { f64::INFINITY }
        }),
        Monoid::Sum => {
            let terms = Terms { count: total(|_, _| 1.0)?, magnitude: total(|x, _| x)?, radius };
            terms.sum(value, dtype, |_| true)
        }
    })
}

/// Each element of a Hartley transform is a sum over at most all of `x`, with weights below 2.
pub(super) fn transform(x: &Envelope, value: Tensor) -> Envelope {
    let magnitude: f64 = x.value.elements().map(|element| element.to_f64().abs()).sum();
    let (format, radius) = (Format::of(value.dtype()), x.radii().iter().sum::<f64>());
    let count = x.value.len() as f64;
    let rounding =
        if magnitude * count < format.largest { format.ulp(magnitude) } else { f64::INFINITY };
    Envelope::new(value, |_| 2.0 * (radius + (count + 8.0) * rounding))
}
