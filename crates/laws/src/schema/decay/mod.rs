//! Causal attention with geometric decay is a linear recurrence, so it may run in chunks:
//!
//! ```text
//! yᵢ = Σ_{j ≤ i} γ^(i−j) (qᵢ·kⱼ) vⱼ = qᵢ·Sᵢ      where Sᵢ = γ Sᵢ₋₁ + kᵢ ⊗ vᵢ
//! ```
//!
//! Within a chunk the quadratic formula holds as it is, and one `S` carries all earlier chunks. No
//! power is negative. The same with `j ≥ i`, as in a gradient, runs from the far end.

mod lag;
mod weights;

use lag::Square;
use tensure_ir::op::{Binary, Compare, Layout, Region, Scan, Unary};
use tensure_ir::{Builder, DType, Dim, Op, Result, Scalar, Shape, Type, Value, error};
use weights::{Decay, Ratio, Weights, quadratic_terms};

use super::fallback::{extract, is_finite, unless_failed};
use super::labelled::{Label, Labelled, UNIT};
use crate::step::{Arguments, Conclusion};

const CHUNK: Label = UNIT - 1;

/// A product of causal, decaying weights with values.
pub struct Retention {
    root: Labelled,
    matrix: Labelled,
    values: Labelled,
    weights: Weights,
    square: Square,
    query: Label,
    key: Label,
}

impl Retention {
    pub fn of(b: &Builder, term: Value) -> Option<Self> {
        let root = Labelled::root(b, term);
        let (operands, summed) = root.factors(b, Type::MAX_RANK)?;
        let [key] = summed[..] else { return None };
        let size = operands[0].size(b, key).ok()?;
        let length = size.as_usize().filter(|&length| length > 1)?;
        for (matrix, values) in [(&operands[0], &operands[1]), (&operands[1], &operands[0])] {
            let queries = matrix.labels_but(&values.labels).into_iter();
            for query in queries.filter(|&query| matrix.size(b, query).is_ok_and(|n| n == size)) {
                for (late, early) in [(query, key), (key, query)] {
                    let square = Square { late, early, length };
                    let Some(weights) = Weights::of(b, square, matrix, key + 1) else { continue };
                    let (matrix, values) = (matrix.clone(), values.clone());
                    let found = Self { root, matrix, values, weights, square, query, key };
                    return found.queries_and_keys().is_some().then_some(found);
                }
            }
        }
        None
    }

    /// The length, and the elements of one key and of one value.
    pub fn sizes(&self, b: &Builder) -> Option<[usize; 3]> {
        let volume = |term: &Labelled, labels: &[Label]| {
            labels.iter().map(|&label| term.size(b, label).ok()?.as_usize()).product::<Option<_>>()
        };
        let (_, keys, features) = self.queries_and_keys()?;
        let width = volume(&self.values, &self.values.labels_but(&self.matrix.labels))?;
        Some([self.square.length, volume(keys, features)?, width])
    }

    fn queries_and_keys(&self) -> Option<(&Labelled, &Labelled, &[Label])> {
        let ([x, y], features) = self.weights.scores.as_ref()?;
        let (queries, keys) = if x.has(self.query) { (x, y) } else { (y, x) };
        (!queries.has(self.key) && !keys.has(self.query)).then_some((queries, keys, features))
    }
}

/// The term is the product, and the integer is the length of a chunk.
pub fn conclude(b: &mut Builder, arguments: &Arguments) -> Result<Conclusion> {
    let refusal = || error!(CertificateRejected, "the term is no causal attention with decay");
    let (&[term], &[chunk]) = (&arguments.terms[..], &arguments.integers[..]) else {
        return Err(refusal());
    };
    let found = Retention::of(b, term).ok_or_else(refusal)?;
    let (Retention { query, key, square, .. }, dtype) = (&found, b.dtype(term));
    let chunk = usize::try_from(chunk).ok().filter(|n| (1..=square.length).contains(n));
    let chunks = Chunks { retention: &found, dtype, size: chunk.ok_or_else(refusal)? };
    let (queries, keys, features) = found.queries_and_keys().ok_or_else(refusal)?;

    let queries = chunks.operand(b, queries, *query)?;
    let mut keys = chunks.operand(b, keys, *key)?;
    let values = chunks.operand(b, &found.values, *key)?;
    let (early, late): (Vec<_>, Vec<_>) = found.weights.factors.iter().partition(|f| f.1.has(*key));
    for (op, factor) in early {
        let factor = factor.with(b.cast(factor.value, dtype)?);
        keys = keys.combined(b, *op, &factor)?;
    }
    let mut tests = vec![];
    let ratio = chunks.ratio(b, &mut tests)?;
    let operands = [chunks.cut(b, &queries)?, chunks.cut(b, &keys)?, chunks.cut(b, &values)?];
    let mixed = chunks.mix(b, operands, features, &ratio)?;
    let mut mixed = chunks.joined(b, &mixed)?;
    for (op, factor) in late {
        let factor = factor.with(b.cast(factor.value, dtype)?);
        mixed = mixed.combined(b, *op, &factor)?;
    }
    // Any input that is not finite reaches the result, since the chunks' masks multiply.
    let new = mixed.shaped_as(b, &found.root)?;
    tests.push(is_finite(b, new)?);

    let quadratic = quadratic_terms(b, *square, &found.matrix);
    let old = extract(b, &[term], |value| value != term && !quadratic.contains(&value))?;
    let new = unless_failed(b, &tests, &[new], old)?;
    Ok(Conclusion { equalities: vec![(term, new[0])], error: None })
}

struct Chunks<'r> {
    retention: &'r Retention,
    dtype: DType,
    size: usize,
}

impl Chunks<'_> {
    /// The axes of the weights other than the two positions, and their sizes.
    fn batch(&self, b: &Builder) -> Result<(Vec<Label>, Shape)> {
        let Retention { matrix, query, key, .. } = self.retention;
        let labels = matrix.labels_but(&[*query, *key]);
        let shape = labels.iter().map(|&label| matrix.size(b, label)).collect::<Result<_>>()?;
        Ok((labels, shape))
    }

    /// `term` as `[batch…, position, features…]`.
    fn operand(&self, b: &mut Builder, term: &Labelled, position: Label) -> Result<Labelled> {
        let (mut labels, mut shape) = self.batch(b)?;
        for label in [vec![position], term.labels_but(&self.retention.matrix.labels)].concat() {
            labels.push(label);
            shape.push(term.size(b, label)?);
        }
        let spread = term.bare(b).spread(b, &labels, &shape)?;
        Ok(spread.with(b.cast(spread.value, self.dtype)?))
    }

    /// Puts positions in the order in which keys come before their queries, and back.
    fn oriented(&self, b: &mut Builder, x: Value, axis: usize) -> Result<Value> {
        let is_causal = self.retention.square.late == self.retention.query;
        if is_causal { Ok(x) } else { b.apply(Op::Layout(Layout::Reverse(axis)), &[x]) }
    }

    /// An operand as `[chunk, batch…, position, features…]`, with zeros to fill the last chunk.
    fn cut(&self, b: &mut Builder, operand: &Labelled) -> Result<Labelled> {
        let (axis, length) = (self.batch(b)?.0.len(), self.retention.square.length);
        let mut x = self.oriented(b, operand.value, axis)?;
        if length % self.size != 0 {
            let length = length.next_multiple_of(self.size).into();
            x =
                b.apply(Op::Layout(Layout::Pad { axis, start: Dim::ZERO, length, step: 1 }), &[x])?;
        }
        operand.with(x).cut(b, operand.labels[axis], self.size, CHUNK)
    }

    /// Undoes [`Chunks::cut`] on the result.
    fn joined(&self, b: &mut Builder, chunks: &Labelled) -> Result<Labelled> {
        let (axis, length) = (self.batch(b)?.0.len(), self.retention.square.length);
        let mut shape = b.shape(chunks.value).split_off(1);
        shape[axis] = length.next_multiple_of(self.size).into();
        let x = b.move_axis(chunks.value, 0, axis)?;
        let x = b.reshape(x, &shape)?;
        let x = b.slice(x, axis, Dim::ZERO, length.into())?;
        Ok(Labelled::new(self.oriented(b, x, axis)?, &chunks.labels[1..]))
    }

    /// `γ` in `f64`, over the batch axes. The tests fail where the source's own powers overflow.
    fn ratio(&self, b: &mut Builder, tests: &mut Vec<Value>) -> Result<Labelled> {
        let (labels, shape) = self.batch(b)?;
        let filled = |b: &mut Builder, value| b.fill(Scalar::from_f64(DType::F64, value), &shape);
        let widened = |b: &mut Builder, term: &Labelled| {
            let spread = term.spread(b, &labels, &shape)?;
            b.cast(spread.value, DType::F64)
        };
        let mut product = filled(b, 1.0)?;
        for Decay { ratio, dtype, exposed } in &self.retention.weights.decays {
            let ratio = match ratio {
                Ratio::Base(base) => widened(b, base)?,
                Ratio::Table(ratios, labels) => {
                    let ratios = Labelled::new(b.constant(ratios.clone())?, labels.clone());
                    widened(b, &ratios)?
                }
                Ratio::Rate(sign, factors) => {
                    let mut rate = filled(b, *sign)?;
                    for (op, factor) in factors {
                        let factor = widened(b, factor)?;
                        rate = b.binary(*op, rate, factor)?;
                    }
                    tests.push(is_finite(b, rate)?);
                    b.unary(Unary::Exp, rate)?
                }
            };
            let farthest = (self.retention.square.length - 1) as f64;
            for lag in [farthest, -farthest].into_iter().take(1 + usize::from(*exposed)) {
                let lag = filled(b, lag)?;
                let power = b.binary(Binary::Pow, ratio, lag)?;
                let power = b.cast(power, *dtype)?;
                tests.push(is_finite(b, power)?);
            }
            product = b.mul(product, ratio)?;
        }
        Ok(Labelled::new(product, labels))
    }

    /// `γ^lags`, over the axes of both.
    fn powers(&self, b: &mut Builder, ratio: &Labelled, lags: &Labelled) -> Result<Labelled> {
        let labels = [&ratio.labels[..], &lags.labels].concat();
        let shape = [b.shape(ratio.value), b.shape(lags.value)].concat();
        let lags = lags.with(b.cast(lags.value, DType::F64)?);
        let powers = ratio.spread(b, &labels, &shape)?.combined(b, Binary::Pow, &lags)?;
        Ok(powers.with(b.cast(powers.value, self.dtype)?))
    }

    /// The weights within a chunk, less the scores.
    fn mask(&self, b: &mut Builder, ratio: &Labelled) -> Result<Labelled> {
        let Retention { query, key, weights, .. } = self.retention;
        let shape = [self.size.into(), self.size.into()];
        let (rows, columns) = (b.iota(&shape, 0)?, b.iota(&shape, 1)?);
        let lags = Labelled::new(b.sub(rows, columns)?, [*query, *key]);
        let least = b.full_like(rows, weights.least_lag.unwrap_or(0) as f64)?;
        let kept = b.compare(Compare::Ge, lags.value, least)?;
        let kept = lags.with(b.cast(kept, self.dtype)?);
        let clamped = lags.with(b.binary(Binary::Max, lags.value, least)?);
        self.powers(b, ratio, &clamped)?.combined(b, Binary::Mul, &kept)
    }

    fn mix(
        &self,
        b: &mut Builder,
        [queries, keys, values]: [Labelled; 3],
        features: &[Label],
        ratio: &Labelled,
    ) -> Result<Labelled> {
        let Retention { query, key, .. } = *self.retention;
        // Each state is as of the start of its chunk.
        let since_start = b.iota(&[self.size.into()], 0)?;
        let whole = b.size(&self.size.into())?;
        let wholes = b.broadcast(whole, &[self.size.into()], &[])?;
        let until_end = Labelled::new(b.sub(wholes, since_start)?, [key]);

        let fading = self.powers(b, ratio, &until_end)?;
        let gains = keys.combined(b, Binary::Mul, &fading)?.times(b, &values, &[key])?;
        let fading = self.powers(b, ratio, &Labelled::new(whole, []))?;
        let states = gains.with(carried(b, &gains, &fading)?);

        let mask = self.mask(b, ratio)?;
        let scores = queries.times(b, &keys, features)?.combined(b, Binary::Mul, &mask)?;
        let near = scores.times(b, &values, &[key])?;
        let fading = self.powers(b, ratio, &Labelled::new(since_start, [query]))?;
        let far = queries.times(b, &states, features)?.combined(b, Binary::Mul, &fading)?;
        near.combined(b, Binary::Add, &far)
    }
}

/// The states before each step of `S ← fading·S + gain`, from 0.
fn carried(b: &mut Builder, gains: &Labelled, fading: &Labelled) -> Result<Value> {
    let mut ty = b.ty(gains.value).clone();
    let length = ty.shape.remove(0);
    let mut body = Builder::new();
    let params = body.params([b.ty(fading.value).clone(), ty.clone(), ty.clone()]);
    let state = Labelled::new(params[1], &gains.labels[1..]);
    let faded = state.combined(&mut body, Binary::Mul, &fading.with(params[0]))?;
    let next = body.add(faded.value, params[2])?;
    let body = body.finish(&[next, state.value]);
    let scan = Scan { body, length, captures: 1, carries: 1, reverse: false };
    let zero = b.full(&ty, 0.0)?;
    Ok(b.apply_all(Op::Region(Region::Scan(scan)), &[fading.value, zero, gains.value])?[1])
}
