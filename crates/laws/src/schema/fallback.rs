//! Lifts that can lose range where their source did not keep the source as a fallback.

use rustc_hash::{FxHashMap, FxHashSet};
use tensure_ir::op::{Binary, Compare, Monoid, Region, Source, Unary};
use tensure_ir::{Builder, DType, Op, Program, Result, Scalar, Value};

/// The program that computes `wanted`, and the terms that its parameters stand for: the first
/// ones on each path that `is_leaf` accepts. Scalar constants are copied instead.
pub fn extract(
    from: &Builder,
    wanted: &[Value],
    is_leaf: impl Fn(Value) -> bool,
) -> Result<(Program, Vec<Value>)> {
    let is_leaf = |value| match &from.producer(value).op {
        Op::Source(Source::Constant(literal)) if literal.shape().is_empty() => false,
        Op::Source(Source::Param(_)) => true,
        _ => is_leaf(value),
    };
    // The order follows the terms, not their numbers, which differ from one table to another.
    let mut pending: Vec<_> = wanted.iter().rev().map(|&value| (value, false)).collect();
    let (mut order, mut seen) = (vec![], FxHashSet::default());
    while let Some((value, is_ready)) = pending.pop() {
        if is_ready {
            order.push(value);
        } else if seen.insert(value) {
            pending.push((value, true));
            let args = if is_leaf(value) { &[] } else { &from.producer(value).args[..] };
            pending.extend(args.iter().rev().map(|&arg| (arg, false)));
        }
    }
    let (leaves, inner): (Vec<_>, Vec<_>) = order.into_iter().partition(|&value| is_leaf(value));

    let mut b = Builder::new();
    let params = b.params(leaves.iter().map(|&leaf| from.ty(leaf).clone()));
    let mut copies: FxHashMap<_, _> = leaves.iter().copied().zip(params).collect();
    for value in inner {
        let node = from.producer(value);
        let args: Vec<_> = node.args.iter().map(|arg| copies[arg]).collect();
        b.locate(node.location.clone());
        let results = b.apply_all(node.op.clone(), &args)?;
        copies.insert(value, results[value.index() - node.result().index()]);
    }
    let results: Vec<_> = wanted.iter().map(|value| copies[value]).collect();
    Ok((b.finish(&results), leaves))
}

/// `cond(all(tests), new, old)`. The old terms are computed from their leaves inside the branch,
/// so they cost nothing unless it is taken.
pub fn unless_failed(
    b: &mut Builder,
    tests: &[Value],
    new: &[Value],
    (old, leaves): (Program, Vec<Value>),
) -> Result<Vec<Value>> {
    let mut passed = b.constant(Scalar::from_int(DType::Bool, 1))?;
    for (position, &test) in tests.iter().enumerate() {
        let all = b.reduce(Monoid::Min, test, &(0..b.rank(test)).collect::<Vec<_>>())?;
        passed = if position == 0 { all } else { b.binary(Binary::And, passed, all)? };
    }
    let operands = [new, &leaves].concat();
    let branch = |passed: bool| {
        let mut inner = Builder::new();
        let params = inner.params(operands.iter().map(|&operand| b.ty(operand).clone()));
        let (new, leaves) = params.split_at(new.len());
        let results = if passed { new.to_vec() } else { inner.inline(&old, leaves)? };
        Ok(inner.finish(&results))
    };
    let branches = [false, true].into_iter().map(branch).collect::<Result<_>>()?;
    let index = b.cast(passed, DType::I64)?;
    b.apply_all(Op::Region(Region::Switch(branches)), &[&[index], &operands[..]].concat())
}

pub fn is_finite(b: &mut Builder, x: Value) -> Result<Value> {
    let (magnitude, infinity) = (b.unary(Unary::Abs, x)?, b.full_like(x, f64::INFINITY)?);
    b.compare(Compare::Lt, magnitude, infinity)
}

/// The gap above 1 and the least normal number, for the dtypes that lifts regroup. Narrower
/// floats round too coarsely for two groupings to agree.
pub fn precision(dtype: DType) -> Option<(f64, f64)> {
    match dtype {
        DType::F32 => Some((f32::EPSILON.into(), f32::MIN_POSITIVE.into())),
        DType::F64 => Some((f64::EPSILON, f64::MIN_POSITIVE)),
        _ => None,
    }
}
