//! Factors the constant matrices that are multiplied by, as thinly as the tolerance allows.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};
use tensure_ir::op::Layout;
use tensure_ir::{Builder, DType, Literal, Op, Result, Scalar, Value};
use tensure_laws::Arguments;
use tensure_laws::schema::entries;

use super::Replacements;
use crate::scope::Scope;

/// Rounds of power iteration for each singular vector. Any vector is sound; a better one saves rank.
const ITERATIONS: usize = 3;

pub(super) fn find(scope: &mut Scope, tolerance: f64) -> Result<Replacements> {
    let (mut factored, mut replacements) = (FxHashMap::default(), vec![]);
    let mut taken = FxHashSet::default();
    for term in scope.live() {
        let node = scope.terms().producer(term).clone();
        if !matches!(node.op, Op::Contract(_)) || scope.is_constant(term) {
            continue;
        }
        for side in 0..2 {
            let matrix = untransposed(scope.terms(), node.args[side]);
            if let Entry::Vacant(entry) = factored.entry(matrix) {
                entry.insert(factor(scope, matrix, tolerance, &mut taken)?);
            }
            if let Some(product) = factored[&matrix] {
                replacements.extend(through_factors(scope, term, side, product)?);
                // A result with both the matrix and its factors could magnify their difference.
                replacements.push((matrix, product));
                break;
            }
        }
    }
    Ok(replacements)
}

/// A product of two thin constants that is proved to be within the tolerance of `matrix`.
/// The factors are none that are `taken`: the proof would equate the two matrices that have them.
fn factor(
    scope: &mut Scope,
    matrix: Value,
    tolerance: f64,
    taken: &mut FxHashSet<[Value; 2]>,
) -> Result<Option<Value>> {
    let Some((entries, columns)) = entries(scope.terms(), matrix) else { return Ok(None) };
    let (rows, dtype) = (entries.len() / columns, scope.terms().dtype(matrix));
    // Rounding the factors must not carry the error past the tolerance.
    let rounding = if dtype == DType::F32 { f32::EPSILON.into() } else { f64::EPSILON };
    let Some(pairs) = deflate(entries, columns, tolerance - 4.0 * rounding) else {
        return Ok(None);
    };
    let terms = scope.proof.terms_mut();
    let left = (0..rows).flat_map(|row| pairs.iter().map(move |pair| pair.0[row]));
    let left = constant(terms, dtype, [rows, pairs.len()], left)?;
    let right = pairs.iter().flat_map(|pair| pair.1.iter().copied());
    let right = constant(terms, dtype, [pairs.len(), columns], right)?;
    if !taken.insert([left, right]) {
        return Ok(None);
    }
    let arguments = Arguments { terms: vec![matrix, left, right], integers: vec![] };
    Ok(scope.proof.schema("low-rank", arguments).ok().map(|equalities| equalities[0].1))
}

fn constant(
    terms: &mut Builder,
    dtype: DType,
    shape: [usize; 2],
    entries: impl Iterator<Item = f64>,
) -> Result<Value> {
    terms.constant(Literal::from_scalars(
        dtype,
        &shape,
        entries.map(|x| Scalar::from_f64(dtype, x)),
    )?)
}

/// Takes the strongest direction out of `rest` until what is left is within `tolerance`. Gives
/// each direction's column and row, unless there are too many to save a third of the work.
fn deflate(
    mut rest: Vec<f64>,
    columns: usize,
    tolerance: f64,
) -> Option<Vec<(Vec<f64>, Vec<f64>)>> {
    let dot = |x: &[f64], y: &[f64]| x.iter().zip(y).map(|(x, y)| x * y).sum::<f64>();
    let rows = rest.len() / columns;
    let most = 2 * rows * columns / (3 * (rows + columns));
    let mut left = dot(&rest, &rest);
    let allowed =
        Some(left * tolerance * tolerance).filter(|n| n.is_normal() && tolerance > 0.0)?;
    let mut pairs = vec![];
    while pairs.is_empty() || left > allowed {
        let weighed = rest.chunks(columns).map(|row| (dot(row, row), row));
        let mut direction = weighed.max_by(|a, b| a.0.total_cmp(&b.0))?.1.to_vec();
        let mut column = vec![];
        for round in 0..=ITERATIONS {
            if round > 0 {
                direction.fill(0.0);
                let scale = dot(&column, &column).sqrt();
                rest.chunks(columns)
                    .zip(&column)
                    .for_each(|(row, w)| add(&mut direction, w / scale, row));
            }
            let length = dot(&direction, &direction).sqrt();
            direction.iter_mut().for_each(|entry| *entry /= length);
            column = rest.chunks(columns).map(|row| dot(row, &direction)).collect();
        }
        // Later directions are hardly stronger, so a matrix of full rank is given up at once.
        let reach = 1.5 * dot(&column, &column) * (most - pairs.len()) as f64;
        (pairs.len() < most && reach >= left - allowed).then_some(())?;
        rest.chunks_mut(columns).zip(&column).for_each(|(row, w)| add(row, -w, &direction));
        left = dot(&rest, &rest);
        pairs.push((column, direction));
    }
    Some(pairs)
}

fn add(sum: &mut [f64], weight: f64, row: &[f64]) {
    sum.iter_mut().zip(row).for_each(|(sum, entry)| *sum += weight * entry);
}

/// The contraction `term`, taking the factors of `product` one at a time for its operand `side`.
fn through_factors(
    scope: &mut Scope,
    term: Value,
    side: usize,
    product: Value,
) -> Result<Option<(Value, Value)>> {
    let Some(law) = scope.settings.library.law("contract-associate") else { return Ok(None) };
    let mut args = scope.terms().producer(term).args.clone();
    args[side] = match scope.terms().producer(args[side]).op {
        Op::Layout(Layout::Transpose(_)) => scope.rebuild(args[side], &[product])?,
        _ => product,
    };
    let whole = scope.rebuild(term, &args)?;
    let rotations = scope.proof.rewrite(law, whole);
    let (terms, factors) = (scope.terms(), &scope.terms().producer(product).args);
    // Of the two ways to take a factor last, one makes an outer product of the rest.
    let rest = |new: Value| {
        let operands = &terms.producer(untransposed(terms, new)).args;
        let last = operands.iter().position(|&x| factors.contains(&untransposed(terms, x)))?;
        Some((new, scope.size(&terms.ty(*operands.get(1 - last)?).volume())))
    };
    let best = rotations.into_iter().filter_map(rest).min_by(|a, b| a.1.total_cmp(&b.1));
    Ok(best.map(|(new, _)| (term, new)))
}

fn untransposed(terms: &Builder, term: Value) -> Value {
    let node = terms.producer(term);
    if matches!(node.op, Op::Layout(Layout::Transpose(_))) { node.args[0] } else { term }
}
