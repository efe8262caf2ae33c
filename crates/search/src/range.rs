//! Bounds on the size of constants, so that folding weights never makes an infinity, or flushes
//! to zero, where the program as written may have stayed in range.

use rustc_hash::{FxHashMap, FxHashSet};
use tensure_ir::op::{Binary, Elementwise, Layout, Source, Unary};
use tensure_ir::{Builder, DType, Op, Scalar, Value};

/// The most terms, and elements in all of them, that are interpreted to learn one range.
const MOST_TERMS: usize = 64;
const MOST_ELEMENTS: usize = 1 << 18;
/// How far a moderate scale may move the exponent of what it multiplies.
const MODERATE_BITS: f64 = 24.0;
/// The deepest expression that is looked into.
const MOST_DEPTH: usize = 96;

/// Base-2 logarithms of a constant's magnitude. The default, a magnitude of 1, also stands for a
/// constant that cannot be seen.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Range {
    /// A bound on the Frobenius norm.
    norm: f64,
    /// An estimate of the largest element.
    peak: f64,
}

impl Range {
    fn of(elements: impl Iterator<Item = f64> + Clone) -> Self {
        let peak = elements.clone().fold(0.0, |peak, x| x.abs().max(peak));
        let squares: f64 = elements.map(|x| (x / peak).powi(2)).sum();
        let norm = if peak == 0.0 { f64::NEG_INFINITY } else { peak.log2() + squares.log2() / 2.0 };
        Self { norm, peak: peak.log2() }
    }

    /// The range of any contraction of two constants.
    pub fn times(self, other: Self) -> Self {
        Self { norm: self.norm + other.norm, peak: self.peak + other.peak }
    }

    /// Whether a product with it stays near its other factor's range.
    pub fn is_moderate(self) -> bool {
        self.norm.is_finite() && self.peak.abs() <= MODERATE_BITS
    }

    /// Whether `dtype` holds the constant with all its precision. Zeros are held exactly.
    pub fn fits(self, dtype: DType) -> bool {
        if !dtype.is_float() || self.norm == f64::NEG_INFINITY {
            return true;
        }
        let top = Scalar::greatest_finite(dtype).to_f64().log2();
        self.norm < top && self.peak > -0.8 * top
    }
}

/// The ranges of the constant terms of one table, each found when it is first needed.
#[derive(Default)]
pub(crate) struct Ranges(FxHashMap<(Value, bool), Range>);

impl Ranges {
    /// The range of `term`, or of its reciprocal.
    pub fn of(&mut self, terms: &Builder, term: Value, inverted: bool) -> Range {
        self.within(terms, term, inverted, MOST_DEPTH)
    }

    fn within(&mut self, terms: &Builder, term: Value, inverted: bool, depth: usize) -> Range {
        if let Some(&range) = self.0.get(&(term, inverted)) {
            return range;
        }
        let Some(depth) = depth.checked_sub(1) else { return Range::default() };
        let node = terms.producer(term);
        let mut operand =
            |at: usize, flip: bool| self.within(terms, node.args[at], inverted != flip, depth);
        let measure = |x: f64| if inverted { x.recip() } else { x };
        let range = match &node.op {
            Op::Source(Source::Constant(literal)) => {
                let (bytes, dtype) = (literal.bytes(), literal.dtype());
                match dtype {
                    // Most weights are these, and there are many.
                    DType::F32 => {
                        let words = bytes.as_chunks().0.iter();
                        Range::of(words.map(|&word| measure(f32::from_le_bytes(word).into())))
                    }
                    _ => of_scalars(literal.elements(), measure),
                }
            }
            // Repeats are ignored: a broadcast factor is a scale, whose norm is its largest element.
            Op::Layout(Layout::Broadcast { .. } | Layout::Reshape(_) | Layout::Transpose(_))
            | Op::Elementwise(Elementwise::Unary(Unary::Neg))
            | Op::StopGradient => operand(0, false),
            Op::Elementwise(Elementwise::Cast(_)) if terms.dtype(node.args[0]).is_float() => {
                operand(0, false)
            }
            Op::Elementwise(Elementwise::Binary(op @ (Binary::Mul | Binary::Div))) => {
                operand(0, false).times(operand(1, *op == Binary::Div))
            }
            Op::Contract(_) if !inverted => operand(0, false).times(operand(1, false)),
            Op::Elementwise(Elementwise::Binary(Binary::Add | Binary::Sub)) if !inverted => {
                let (a, b) = (operand(0, false), operand(1, false));
                Range { norm: (a.norm.exp2() + b.norm.exp2()).log2(), peak: a.peak.max(b.peak) }
            }
            _ => interpret(terms, term)
                .map_or_else(Range::default, |elements| of_scalars(elements.into_iter(), measure)),
        };
        self.0.insert((term, inverted), range);
        range
    }
}

fn of_scalars(elements: impl Iterator<Item = Scalar>, measure: impl Fn(f64) -> f64) -> Range {
    let elements: Vec<_> = elements.map(|element| measure(element.to_f64())).collect();
    Range::of(elements.iter().copied())
}

/// The elements of `term`, if it is closed and little work.
fn interpret(terms: &Builder, term: Value) -> Option<Vec<Scalar>> {
    let (mut cone, mut seen, mut elements) = (vec![term], FxHashSet::default(), 0usize);
    let mut next = 0;
    while let Some(&value) = cone.get(next) {
        let (node, ty) = (terms.producer(value), terms.ty(value));
        elements = elements.saturating_add(ty.bytes()? / ty.dtype.bytes());
        let is_light = match node.op {
            Op::Source(Source::Param(_) | Source::Size(_)) => false,
            _ => matches!(node.op, Op::Source(_) | Op::Elementwise(_) | Op::Layout(_)),
        };
        if !is_light || cone.len() > MOST_TERMS || elements > MOST_ELEMENTS {
            return None;
        }
        cone.extend(node.args.iter().filter(|&&arg| seen.insert(arg)));
        next += 1;
    }
    cone.sort_unstable();
    let (mut builder, mut copies) = (Builder::new(), FxHashMap::default());
    for value in cone {
        let node = terms.producer(value);
        let args: Vec<_> = node.args.iter().map(|arg| copies[arg]).collect();
        copies.insert(value, builder.apply(node.op.clone(), &args).ok()?);
    }
    let results = tensure_interp::run(&builder.finish(&[copies[&term]]), &[]).ok()?;
    Some(results[0].elements().collect())
}
