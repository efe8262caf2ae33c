//! A softmax followed by a product is a fold over the running-maximum monoid, so it may take its
//! keys a block at a time and never hold all the scores.
//!
//! An element is `(top, total, mean)`: the greatest score, the sum of `exp(score − top)`, and the
//! mean of the values under those weights. A mean, unlike a sum, overflows no sooner than the source.

use rustc_hash::FxHashMap;
use tensure_ir::op::{Binary, Compare, Elementwise, Monoid, Region, Scan, Unary};
use tensure_ir::{Builder, Op, Program, Result, Type, Value, error};

use super::fallback::precision;
use super::labelled::{Label, Labelled, UNIT};
use crate::step::{Arguments, Conclusion};

const BLOCK: Label = UNIT - 1;
const KEY: Label = Type::MAX_RANK;
/// The most terms of the scores that are computed block by block, which bounds the recursion.
const MOST_TERMS: usize = 64;

/// `softmax(scores) · values`, normalized before or after the product.
pub struct Attention {
    root: Labelled,
    scores: Labelled,
    values: Labelled,
    /// Whether a row that is all `-inf` has the weights 0, rather than NaN.
    spares_empty_rows: bool,
    /// The operand of the product, and the exponentials.
    pub weights: [Value; 2],
    /// The terms that a block computes, each after its operands.
    inner: Vec<Labelled>,
    /// The terms that those start from.
    leaves: Vec<Labelled>,
}

impl Attention {
    pub fn of(b: &Builder, term: Value) -> Option<Self> {
        precision(b.dtype(term))?;
        let root = Labelled::root(b, term);
        let (product, late_total) = match binary(b, &root, Binary::Div) {
            Some([product, total]) => (product, Some(total)),
            None => (root.clone(), None),
        };
        let (operands, summed) = product.factors(b, KEY)?;
        (summed == [KEY] && product.labels_but(&[]).len() == root.labels_but(&[]).len())
            .then_some(())?;
        (0..2).find_map(|side| {
            let (weights, values) = (&operands[side], &operands[1 - side]);
            let [powers, total] = match &late_total {
                Some(total) => [weights.bare(b), total.clone()],
                None => binary(b, &weights.bare(b), Binary::Div)?,
            };
            let (scores, spares_empty_rows) = scores_of(b, &powers, &total)?;
            weights.labels_but(&scores.labels).is_empty().then_some(())?;
            let mut found = Self {
                root: root.clone(),
                scores: scores.clone(),
                values: values.clone(),
                spares_empty_rows,
                weights: [weights.value, powers.value],
                inner: vec![],
                leaves: vec![],
            };
            found.plan(b, &scores, 0);
            Some(found)
        })
    }

    /// The number of keys, the number of scores, and the elements of the largest array of which
    /// each block takes a part.
    pub fn sizes(&self, b: &Builder) -> Option<[usize; 3]> {
        let volume = |term: &Labelled| b.ty(term.value).volume().as_usize();
        let cut = self.leaves.iter().filter(|leaf| leaf.has(KEY)).map(volume);
        let largest = cut.collect::<Option<Vec<_>>>()?.into_iter().max()?;
        Some([self.scores.size(b, KEY).ok()?.as_usize()?, volume(&self.scores)?, largest])
    }

    /// The operands from which a block of `term` follows, if it is worth computing by blocks.
    fn operands(&self, b: &Builder, term: &Labelled) -> Option<(Vec<Labelled>, Vec<Label>)> {
        let queries = self.scores.labels_but(&self.values.labels);
        (term.has(KEY) && queries.iter().any(|&query| term.has(query))).then_some(())?;
        let fresh = term.labels_but(&[]).into_iter().fold(KEY, Label::max) + 1;
        match term.factors(b, fresh) {
            Some((operands, summed)) => {
                // A broadcast operand may be all that gives the product one of its axes.
                let bare = |operand: Labelled| {
                    let bare = operand.bare(b);
                    if operand.labels_but(&bare.labels).is_empty() { bare } else { operand }
                };
                Some((operands.map(bare).into(), summed))
            }
            None => Some((term.parts(b).1, vec![])).filter(|parts| !parts.0.is_empty()),
        }
    }

    fn plan(&mut self, b: &Builder, term: &Labelled, depth: usize) {
        if self.inner.contains(term) || self.leaves.contains(term) {
            return;
        }
        match self.operands(b, term).filter(|_| depth + self.inner.len() < MOST_TERMS) {
            Some((operands, _)) => {
                operands.iter().for_each(|operand| self.plan(b, operand, depth + 1));
                self.inner.push(term.clone());
            }
            None => self.leaves.push(term.clone()),
        }
    }

    /// `(shared…, top, total, mean, parts…) → (top, total, mean)`, for a block of `size` keys.
    /// The values are the last of the `parts`.
    fn step(&self, outer: &Builder, operands: &Operands, size: usize) -> Result<Program> {
        let mut b = Builder::new();
        b.locate(outer.location().cloned());
        let shape_of = |term: &Labelled| {
            let dim = |label| if label == KEY { Ok(size.into()) } else { term.size(outer, label) };
            term.labels_but(&[]).into_iter().map(dim).collect::<Result<Vec<_>>>()
        };
        let mut param = |term: &Labelled| {
            let ty = Type::new(outer.dtype(term.value), shape_of(term)?);
            Ok(Labelled::new(b.params([ty])[0], term.labels_but(&[])))
        };
        let all = operands.shared.iter().chain(&operands.state).chain(&operands.cut);
        let mut params = all.map(&mut param).collect::<Result<Vec<_>>>()?;
        let state: Vec<_> =
            params.drain(operands.shared.len()..operands.shared.len() + 3).collect();
        let leaves = operands.shared.iter().chain(&operands.cut);
        let mut built: FxHashMap<_, _> = leaves.cloned().zip(params.clone()).collect();
        for term in &self.inner {
            let (operands, summed) = self.operands(outer, term).unwrap_or_default();
            let args: Vec<_> = operands.iter().map(|operand| &built[operand]).collect();
            let block = match &outer.producer(term.value).op {
                Op::Contract(_) => args[0].times(&mut b, args[1], &summed)?,
                op => {
                    let (labels, shape) = (term.labels_but(&[]), shape_of(term)?);
                    let spread = |arg: &&Labelled| Ok(arg.spread(&mut b, &labels, &shape)?.value);
                    let args = args.iter().map(spread).collect::<Result<Vec<_>>>()?;
                    Labelled::new(b.apply(op.clone(), &args)?, labels)
                }
            };
            built.insert(term.clone(), block);
        }
        let scores = built[&self.scores].arranged(&mut b, &self.scores.labels)?;
        let values = params.pop().expect("the values are a part");
        let state = absorb(&mut b, &state, &scores, &values)?;
        Ok(b.finish(&state))
    }
}

/// The operands of the fold, by role.
struct Operands {
    shared: Vec<Labelled>,
    state: [Labelled; 3],
    cut: Vec<Labelled>,
}

/// The term is the attention, and the integer is the number of keys in a block.
pub fn conclude(b: &mut Builder, arguments: &Arguments) -> Result<Conclusion> {
    let refusal = || error!(CertificateRejected, "the term is no product with a softmax");
    let (&[term], &[block]) = (&arguments.terms[..], &arguments.integers[..]) else {
        return Err(refusal());
    };
    let found = Attention::of(b, term).ok_or_else(refusal)?;
    let length = found.scores.size(b, KEY)?.as_usize().ok_or_else(refusal)?;
    let block = usize::try_from(block).ok().filter(|n| (1..=length).contains(n));
    let block = block.ok_or_else(refusal)?;

    let rows = found.scores.labels_but(&[KEY]);
    let mut filled = |labels: Vec<Label>, value| {
        let shape = labels.iter().map(|&label| found.root.size(b, label));
        let ty = Type::new(b.dtype(term), shape.collect::<Result<Vec<_>>>()?);
        Ok::<_, tensure_ir::Error>(Labelled::new(b.full(&ty, value)?, labels))
    };
    let means = [rows.clone(), found.values.labels_but(&found.scores.labels)].concat();
    let state = [filled(rows.clone(), f64::NEG_INFINITY)?, filled(rows, 0.0)?, filled(means, 0.0)?];
    let (mut cut, shared): (Vec<_>, _) = found.leaves.iter().cloned().partition(|l| l.has(KEY));
    cut.push(found.values.clone());
    let operands = Operands { shared, state, cut };

    let squeezed = |term: &Labelled| Ok(term.squeezed(b)?.value);
    let shared = operands.shared.iter().map(squeezed).collect::<Result<Vec<_>>>()?;
    let mut state: Vec<_> = operands.state.iter().map(|part| part.value).collect();
    let whole = length / block * block;
    for (start, keys, size) in [(0, whole, block), (whole, length - whole, length - whole)] {
        if keys == 0 {
            continue;
        }
        let mut args = [&shared[..], &state].concat();
        for part in &operands.cut {
            let part = part.squeezed(b)?.slice(b, KEY, start, keys)?;
            args.push(part.cut(b, KEY, size, BLOCK)?.value);
        }
        let (body, length) = (found.step(b, &operands, size)?, (keys / size).into());
        let scan = Scan { body, length, captures: shared.len(), carries: 3, reverse: false };
        state = b.apply_all(Op::Region(Region::Scan(scan)), &args)?;
    }
    let [top, _, mean] = [0, 1, 2].map(|part| operands.state[part].with(state[part]));
    let mut new = mean.value;
    if !found.spares_empty_rows {
        let top = top.spread(b, &mean.labels, &b.shape(new))?;
        new = where_empty(b, top.value, f64::NAN, new)?;
    }
    let new = mean.with(new).shaped_as(b, &found.root)?;
    Ok(Conclusion { equalities: vec![(term, new)], error: None })
}

/// The monoid's product of `state` with a block.
fn absorb(
    b: &mut Builder,
    state: &[Labelled],
    scores: &Labelled,
    values: &Labelled,
) -> Result<[Value; 3]> {
    let (rows, along) = (&state[0], [scores.axis(KEY)?]);
    let greatest = b.reduce(Monoid::Max, scores.value, &along)?;
    let greatest = b.apply(Op::StopGradient, &[greatest])?;
    let top = b.binary(Binary::Max, rows.value, greatest)?;
    // While all scores are `-inf`, the weights so far must come out as 0.
    let shift = where_empty(b, top, 0.0, top)?;
    let shifted = scores.combined(b, Binary::Sub, &rows.with(shift))?;
    let powers = scores.with(b.unary(Unary::Exp, shifted.value)?);
    let drop = b.sub(rows.value, shift)?;
    let fading = b.unary(Unary::Exp, drop)?;
    let (kept, gained) =
        (b.mul(state[1].value, fading)?, b.reduce(Monoid::Sum, powers.value, &along)?);
    let total = b.add(kept, gained)?;
    let (one, divisor) = (b.full_like(total, 1.0)?, where_empty(b, top, 1.0, total)?);
    let share = rows.with(b.div(one, divisor)?);
    let kept = rows.with(b.mul(kept, share.value)?);
    let gained = powers.combined(b, Binary::Mul, &share)?.times(b, values, &[KEY])?;
    let mean = state[2].combined(b, Binary::Mul, &kept)?.combined(b, Binary::Add, &gained)?;
    Ok([top, total, mean.value])
}

/// `filler` where `top` is `-inf`, and `otherwise` elsewhere.
fn where_empty(b: &mut Builder, top: Value, filler: f64, otherwise: Value) -> Result<Value> {
    let (least, filler) = (b.full_like(top, f64::NEG_INFINITY)?, b.full_like(top, filler)?);
    let is_empty = b.compare(Compare::Eq, top, least)?;
    b.select(is_empty, filler, otherwise)
}

fn operands<const N: usize>(
    b: &Builder,
    term: &Labelled,
    op: Elementwise,
) -> Option<[Labelled; N]> {
    let (own, args) = term.parts(b);
    args.try_into().ok().filter(|_| own == Op::Elementwise(op))
}

fn binary(b: &Builder, term: &Labelled, op: Binary) -> Option<[Labelled; 2]> {
    operands(b, term, Elementwise::Binary(op))
}

/// Whether `term` is the fold of `of` over the keys.
fn is_fold(b: &Builder, term: &Labelled, wanted: Monoid, of: &Labelled) -> bool {
    let node = b.producer(term.value);
    let Op::Reduce { monoid, axes } = &node.op else { return false };
    let [axis] = axes[..] else { return false };
    let mut labels = term.labels.clone();
    labels.insert(axis, KEY);
    let is_plain = *monoid == wanted && !term.has(KEY) && of.has(KEY);
    // Only then are the labels those of the operand's axes, with no unit axis among the long ones.
    let is_long = b.ty(node.args[0]).shape[axis] != tensure_ir::Dim::ONE;
    is_plain && is_long && Labelled::new(node.args[0], labels).bare(b) == *of
}

/// The scores, if `powers / total` is their softmax, and whether it spares empty rows. It may
/// shift by 0 where the maximum is not finite, and divide by 1 where that is `-inf`.
fn scores_of(b: &Builder, powers: &Labelled, total: &Labelled) -> Option<(Labelled, bool)> {
    let [shifted] = operands(b, powers, Elementwise::Unary(Unary::Exp))?;
    let [scores, shift] = binary(b, &shifted, Binary::Sub)?;
    let is_top = |term: &Labelled| is_fold(b, term, Monoid::Max, &scores);
    let is_total = |term: &Labelled| is_fold(b, term, Monoid::Sum, powers);
    let is = |term: &Labelled, value| b.as_uniform(term.value).is_some_and(|x| x.to_f64() == value);
    let guards_shift = || {
        let [is_finite, top, zero] = operands(b, &shift, Elementwise::Select)?;
        let [size, bound] = operands(b, &is_finite, Elementwise::Compare(Compare::Lt))?;
        let [tested] = operands(b, &size, Elementwise::Unary(Unary::Abs))?;
        Some(is_top(&top) && is_top(&tested) && is(&zero, 0.0) && is(&bound, f64::INFINITY))
    };
    let guards_total = || {
        let [is_empty, one, total] = operands(b, total, Elementwise::Select)?;
        let [x, y] = operands(b, &is_empty, Elementwise::Compare(Compare::Eq))?;
        let tests = |top, least| is_top(top) && is(least, f64::NEG_INFINITY);
        Some(is_total(&total) && is(&one, 1.0) && (tests(&x, &y) || tests(&y, &x)))
    };
    let (guards_shift, guards_total) = (guards_shift() == Some(true), guards_total() == Some(true));
    let matches = (guards_shift || is_top(&shift)) && (guards_total || is_total(total));
    matches.then_some((scores, guards_shift && guards_total))
}
