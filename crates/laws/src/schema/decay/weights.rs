//! Takes the weights of an attention apart: scores × geometric decay × causal mask × factors that
//! depend on one position at most.

use rustc_hash::FxHashSet;
use tensure_ir::op::{Binary, Elementwise, Source, Unary};
use tensure_ir::{Builder, DType, Literal, Op, Scalar, Value};

use super::lag::{Square, is_uniform};
use crate::schema::fallback::precision;
use crate::schema::labelled::{Label, Labelled};

/// The most terms in the weights, which bounds the recursion.
const MOST_TERMS: usize = 32;

/// The ratio of the weights at successive lags.
pub enum Ratio {
    Base(Labelled),
    /// The exponential of a sign, multiplied or divided by each of these in turn.
    Rate(f64, Vec<(Binary, Labelled)>),
    /// One for each element of these axes.
    Table(Literal, Vec<Label>),
}

pub struct Decay {
    pub ratio: Ratio,
    /// What the source computes the powers in.
    pub dtype: DType,
    /// Whether the source multiplies negative powers by zero, so that it matters if they overflow.
    pub exposed: bool,
}

#[derive(Default)]
pub struct Weights {
    /// The operands of the contraction that makes the scores, and what it sums over.
    pub scores: Option<([Labelled; 2], Vec<Label>)>,
    pub decays: Vec<Decay>,
    pub least_lag: Option<usize>,
    /// To multiply or divide by.
    pub factors: Vec<(Binary, Labelled)>,
    visits: usize,
}

impl Weights {
    /// Labels from `fresh` on are free for the scores to sum over.
    pub fn of(b: &Builder, square: Square, term: &Labelled, fresh: Label) -> Option<Self> {
        let mut reader =
            Reader { b, square, fresh, dtype: b.dtype(term.value), weights: Self::default() };
        reader.factor(&term.bare(b), true)?;
        let weights = reader.weights;
        (weights.scores.is_some() && weights.least_lag.is_some()).then_some(weights)
    }
}

struct Reader<'b> {
    b: &'b Builder,
    square: Square,
    fresh: Label,
    dtype: DType,
    weights: Weights,
}

impl Reader<'_> {
    fn mask(&mut self, least: usize) {
        self.weights.least_lag = self.weights.least_lag.max(Some(least));
    }

    fn is_side_factor(&self, term: &Labelled) -> bool {
        !(term.has(self.square.late) && term.has(self.square.early))
    }

    /// Reads one factor. It is `exposed` unless a `where` hides its values at negative lags.
    fn factor(&mut self, term: &Labelled, exposed: bool) -> Option<()> {
        let (b, square, dtype) = (self.b, self.square, self.b.dtype(term.value));
        self.weights.visits += 1;
        precision(dtype).filter(|_| self.weights.visits <= MOST_TERMS)?;
        // A wider operand may not be rounded before the product that the source rounds.
        let fits = dtype.bits() <= self.dtype.bits();
        if self.is_side_factor(term) {
            self.weights.factors.push((Binary::Mul, term.clone()));
            return fits.then_some(());
        }
        let (op, args) = term.parts(b);
        let (ratio, exposed) = match op {
            Op::Contract(_) if fits && self.weights.scores.is_none() => {
                self.weights.scores = term.factors(b, self.fresh);
                return Some(());
            }
            Op::Elementwise(Elementwise::Binary(Binary::Mul)) => {
                return args.iter().try_for_each(|arg| self.factor(arg, exposed));
            }
            Op::Elementwise(Elementwise::Binary(Binary::Div))
                if fits && self.is_side_factor(&args[1]) =>
            {
                self.weights.factors.push((Binary::Div, args[1].clone()));
                return self.factor(&args[0], exposed);
            }
            Op::Elementwise(Elementwise::Cast(_)) if b.dtype(args[0].value) == DType::Bool => {
                self.mask(square.least_lag(b, &args[0], true)?);
                return Some(());
            }
            Op::Elementwise(Elementwise::Cast(_)) => return self.factor(&args[0], exposed),
            Op::Elementwise(Elementwise::Select) => {
                let (least, kept) = square.masked(b, &args, 0.0)?;
                self.mask(least);
                return if is_uniform(b, kept, 1.0) { Some(()) } else { self.factor(kept, false) };
            }
            Op::Elementwise(Elementwise::Binary(Binary::Pow)) if !square.varies(&args[0]) => {
                let clamped = self.exponent(&args[1]).filter(|lag| lag.0 > 0.0)?.1;
                (Ratio::Base(args[0].clone()), exposed && !clamped)
            }
            Op::Elementwise(Elementwise::Unary(Unary::Exp)) => {
                let (rate, clamped) = self.rate(&args[0])?;
                (rate, exposed && !clamped)
            }
            Op::Source(Source::Constant(table)) => {
                let ratios = square.ratios(term, &table)?;
                let labels = term.labels_but(&[square.late, square.early]);
                let shape = labels.iter().map(|&label| term.size(b, label).ok()?.as_usize());
                let shape = shape.collect::<Option<Vec<_>>>()?;
                let ratios = ratios.into_iter().map(|ratio| Scalar::from_f64(DType::F64, ratio));
                self.mask(0);
                (
                    Ratio::Table(Literal::from_scalars(DType::F64, &shape, ratios).ok()?, labels),
                    false,
                )
            }
            _ => return None,
        };
        let dtype = if fits { dtype } else { self.dtype };
        self.weights.decays.push(Decay { ratio, dtype, exposed });
        Some(())
    }

    /// As [`Square::multiple`].
    fn exponent(&self, term: &Labelled) -> Option<(f64, bool)> {
        self.square.multiple(self.b, term)
    }

    /// Reads the argument of an exponential, and says whether it is clamped.
    fn rate(&mut self, term: &Labelled) -> Option<(Ratio, bool)> {
        let (mut term, mut sign, mut factors, mut hidden) = (term.clone(), 1.0, vec![], false);
        if let (Op::Elementwise(Elementwise::Select), args) = term.parts(self.b)
            && let Some((least, kept)) = self.square.masked(self.b, &args, f64::NEG_INFINITY)
        {
            self.mask(least);
            (term, hidden) = (kept.clone(), true);
        }
        for _ in 0..MOST_TERMS {
            if let Some((own, clamped)) = self.exponent(&term) {
                return Some((Ratio::Rate(sign * own, factors), hidden || clamped));
            }
            let (op, args) = term.parts(self.b);
            let side = args.iter().position(|arg| self.square.varies(arg))?;
            match op {
                Op::Elementwise(Elementwise::Unary(Unary::Neg)) => sign = -sign,
                Op::Elementwise(Elementwise::Binary(op @ (Binary::Mul | Binary::Div)))
                    if !self.square.varies(&args[1 - side]) && (op == Binary::Mul || side == 0) =>
                {
                    factors.push((op, args[1 - side].clone()));
                }
                _ => return None,
            }
            term = args[side].clone();
        }
        None
    }
}

/// The terms beneath `weights` that span the square, down to the scores.
pub fn quadratic_terms(b: &Builder, square: Square, weights: &Labelled) -> FxHashSet<Value> {
    let (mut pending, mut found) = (vec![weights.clone()], FxHashSet::default());
    while let Some(term) = pending.pop() {
        let bare = term.bare(b);
        let mut view = term.value;
        while view != bare.value {
            found.insert(view);
            view = b.producer(view).args[0];
        }
        let node = b.producer(bare.value);
        let spans = bare.has(square.late) && bare.has(square.early);
        if spans && found.insert(bare.value) && matches!(node.op, Op::Elementwise(_)) {
            pending.extend(node.args.iter().map(|&arg| bare.with(arg)));
        }
    }
    found
}
