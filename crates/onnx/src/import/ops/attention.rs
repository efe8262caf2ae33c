//! Attention, with a softmax or as a linear recurrence, and rotary position embeddings.

use tensure_ir::composite::Array;
use tensure_ir::op::{Monoid, Unary};
use tensure_ir::{DType, Dim, Result, ensure};

use super::recurrent::Steps;
use super::reduce::Over;
use super::rules;
use super::shape::parts;
use crate::import::node::{Node, alike, call, sizes};

rules! {
    Attention(n, query, key, value) => attention(n, query, key, value);
    LinearAttention(n, query, key, value) => linear_attention(n, query, key, value);
    RotaryEmbedding(n, x, cos, sin) => rotate(n, x, cos, sin);
}

/// `[batch, length, count * size]` as `[batch, count, length, size]`.
fn split_heads(x: Array, count: usize) -> Result<Array> {
    let [batch, length, width] = sizes(x)?;
    x.reshape(&[batch, length, count.into(), width.floor_div(&count.into())])?
        .permute(&[0, 2, 1, 3])
}

fn join_heads(x: Array) -> Result<Array> {
    let [batch, count, length, size] = sizes(x)?;
    x.permute(&[0, 2, 1, 3])?.reshape(&[batch, length, count * size])
}

/// `x` with an axis for its heads, of which the attribute `name` gives the count if it has none.
fn heads<'s>(n: Node, x: Array<'s>, name: &str) -> Result<Array<'s>> {
    if x.rank() == 4 { Ok(x) } else { split_heads(x, n.positive(name, None)?) }
}

/// Repeats each head of `x` so that there are `count`.
fn shared<'s>(x: Array<'s>, count: &Dim) -> Result<Array<'s>> {
    if x.size(1) == *count {
        return Ok(x);
    }
    let repeated = call!(x, "repeat", x, count.floor_div(&x.size(1)), 1)?;
    x.scope.same_size(&repeated.size(1), count).map(|()| repeated)
}

/// The attribute `scale`, or the inverse root of the size of a head of `x`, as an `f64`.
fn scale<'s>(given: Option<f64>, x: Array<'s>) -> Result<Array<'s>> {
    match given.or(x.size(3).as_constant().map(|size| (size as f64).sqrt().recip())) {
        Some(scale) => x.lift(scale),
        None => x.lift(x.size(3))?.cast(DType::F64)?.unary(Unary::Rsqrt),
    }
}

fn attention<'s>(
    n: Node<'s>,
    query: Array<'s>,
    key: Array<'s>,
    value: Array<'s>,
) -> Result<Vec<Array<'s>>> {
    alike(query, key)?;
    let (is_joined, dtype, query) =
        (query.rank() == 3, query.dtype(), heads(n, query, "q_num_heads")?);
    let present = |x, past| {
        let x = heads(n, x, "kv_num_heads")?;
        n.optional(past)?.map_or(Ok(x), |past| call!(n, "concatenate", vec![past, x], 2))
    };
    let (key, value, count) = (present(key, 4)?, present(value, 5)?, query.size(1));

    // Half of the scale goes to each side, so that narrow floats do not overflow.
    let scale = scale(n.attribute("scale")?, query)?;
    let root = scale.abs()?.sqrt()?;
    let left = (query * root.copysign(scale)?.cast(dtype))?;
    let right = shared((key * root.cast(dtype))?, &count)?.permute(&[0, 1, 3, 2])?;
    let products = call!(n, "matmul", left, right)?;
    let capped = match n.or("softcap", 0.0)? {
        cap if cap > 0.0 => ((products / cap)?.unary(Unary::Tanh)? * cap)?,
        _ => products,
    };
    let biased = masked(n, capped)?;
    let precision = n.dtype("softmax_precision")?.unwrap_or(dtype);
    let weights = softmax(biased.cast(precision)?, 3)?.cast(dtype)?;
    let y = call!(n, "matmul", weights, shared(value, &count)?)?.cast(dtype)?;

    let stage = n.or("qk_matmul_output_mode", 0usize)?;
    ensure!(stage < 4, BadFile, "`qk_matmul_output_mode` must be below 4");
    let y = if is_joined { join_heads(y)? } else { y };
    Ok(vec![y, key, value, [products, capped, biased, weights][stage]])
}

/// A softmax in the precision that `Attention` names. The library's would compute `f16` in `f32`,
/// so that is rounded after each step here; only a sum does not overflow.
fn softmax(x: Array, axis: usize) -> Result<Array> {
    if x.dtype() != DType::F16 {
        return call!(x, "softmax", x, axis);
    }
    let (over, most) = (Over { axes: vec![axis], keepdims: true }, f64::from(half::f16::MAX));
    let top = over.fold(Monoid::Max, x.stop_gradient()?)?.max(-most)?;
    let powers = (x - top)?.exp()?.cast(DType::F32)?;
    let total = over.fold(Monoid::Sum, powers)?;
    let rounded = total.le(most)?.select(total.cast(DType::F16)?.cast(DType::F32), total)?;
    (powers / total.eq(0)?.select(1.0, rounded))?.cast(DType::F16)
}

/// `scores` with the mask's bias, and `-inf` wherever a query may not see a key.
fn masked<'s>(n: Node<'s>, mut scores: Array<'s>) -> Result<Array<'s>> {
    let [batch, _, queries, keys] = sizes(scores)?;
    let mut visible = vec![];
    if let Some(mask) = n.optional(3)? {
        let (mask, is_flags) = (mask.with_rank(1)?, mask.dtype() == DType::Bool);
        let last = mask.rank() - 1;
        let hidden = if is_flags { mask.lift(false) } else { mask.lift(f64::NEG_INFINITY) }?;
        let mask = if is_flags { mask } else { mask.cast(scores.dtype())? };
        let mask = mask.pad_with(last, &[Dim::ZERO, &keys - mask.size(last)], [hidden; 2])?;
        match mask.broadcast_to(&scores.shape())? {
            flags if is_flags => visible.push(flags),
            bias => scores = (scores + bias)?,
        }
    }
    let [query, key] = [0, 1].map(|axis| n.scope.iota(&[queries.clone(), keys.clone()], axis));
    let (mut query, key) = (query?, key?);
    if let Some(past) = n.optional(4)? {
        query = (query + past.size(2))?;
    } else if let Some(lengths) = n.optional(6)? {
        let lengths = lengths.reshape(&[batch, Dim::ONE, Dim::ONE, Dim::ONE])?;
        visible.push(key.lt(lengths)?);
        query = (query + (lengths - queries))?;
    }
    if n.or("is_causal", false)? {
        visible.push(key.le(query)?);
    }
    for (name, distance) in [("left_window_size", query - key), ("right_window_size", key - query)]
    {
        if let reach @ 0.. = n.or(name, -1i64)? {
            visible.push(distance?.le(reach)?);
        }
    }
    let Some((&first, rest)) = visible.split_first() else { return Ok(scores) };
    rest.iter().try_fold(first, |all, &next| all & next)?.select(scores, f64::NEG_INFINITY)
}

fn linear_attention<'s>(
    n: Node<'s>,
    query: Array<'s>,
    key: Array<'s>,
    value: Array<'s>,
) -> Result<Vec<Array<'s>>> {
    let rule = n.choice("update_rule", &["gated_delta", "linear", "gated", "delta"])?;
    let (decay, rate, past) = (n.optional(4)?, n.optional(5)?, n.optional(3)?);
    let fits =
        decay.is_some() == rule.contains("gated") && rate.is_some() == rule.contains("delta");
    ensure!(fits, BadFile, "`decay` and `beta` must be given just where the rule {rule} uses them");
    let (query_heads, key_heads) =
        (n.positive("q_num_heads", None)?, n.positive("kv_num_heads", None)?);
    let count = Some(n.or("v_num_heads", 0)?).filter(|&count| count > 0).unwrap_or(key_heads);
    let (dtype, wide) = (query.dtype(), query.dtype().accumulator());
    let split = |x: Array<'s>, own| split_heads(x.cast(wide)?, own);
    let query = shared(split(query, query_heads)?, &query_heads.max(count).into())?;
    let (key, value) = (shared(split(key, key_heads)?, &count.into())?, split(value, count)?);

    let shape = [key.size(0), count.into(), key.size(3), value.size(3)];
    let state = past
        .map_or_else(|| n.scope.full(wide, &shape, 0.0), |past| past.cast(wide)?.reshape(&shape))?;
    let rate =
        rate.map(|rate| split(rate, if sizes::<3>(rate)?[2] == Dim::ONE { 1 } else { count }));
    let decay = decay.map(|decay| split(decay, count)?.exp());
    let (has_decay, has_rate) = (decay.is_some(), rate.is_some());
    let inputs = [query, key, value].map(Ok).into_iter().chain(decay).chain(rate);
    let inputs = &inputs.map(|x| x?.move_axis(2, 0)).collect::<Result<Vec<_>>>()?;

    let steps = Steps { captures: &[], carries: &[state], inputs, reverse: false };
    let results = steps.scan(|[_, state, row]| {
        let (query, key, mut value, mut state) = (row[0], row[1].insert_axis(3)?, row[2], state[0]);
        if has_decay {
            state = (state * row[3].insert_axis(3))?;
        }
        if has_rate {
            value = (row[row.len() - 1] * (value - (state * key)?.fold(Monoid::Sum, &[2])))?;
        }
        state = (state + (key * value.insert_axis(2)))?;
        let read = (shared(state, &query.size(1))? * query.insert_axis(3))?;
        Ok([state, read.fold(Monoid::Sum, &[2])?, state]
            .into_iter()
            .take(2 + usize::from(n.wants(2)))
            .collect())
    })?;
    let scale = scale(n.attribute("scale")?.filter(|&scale| scale != 0.0), key)?.cast(wide)?;
    let kept = past.map_or(dtype, Array::dtype);
    let y = join_heads((results[1] * scale)?.move_axis(0, 2)?)?.cast(dtype);
    let states = results.get(2).map(|states| states.move_axis(0, 1)?.cast(kept));
    [y, results[0].cast(kept)].into_iter().chain(states).collect()
}

fn rotate<'s>(n: Node<'s>, x: Array<'s>, cos: Array<'s>, sin: Array<'s>) -> Result<Array<'s>> {
    let (is_joined, x) = (x.rank() == 3, heads(n, x, "num_heads")?);
    let width = Some(n.or("rotary_embedding_dim", 0usize)?).filter(|&width| width > 0);
    let width = width.map_or(x.size(3), Dim::from);
    let halves = x.shape_with(3, width.floor_div(&2.into()));
    let table = |table: Array<'s>| {
        alike(x, table)?;
        let rows =
            n.optional(3)?.map_or(Ok(table), |positions| call!(n, "take", table, positions, 0))?;
        sizes::<3>(rows)?;
        rows.insert_axis(1)?.broadcast_to(&halves)
    };
    let (cos, sin, both) =
        (table(cos)?, table(sin)?, parts(x, 3, &[width.clone(), x.size(3) - width])?);

    // A pair is two neighbours, or one element of each half.
    let (axis, mut paired) = (3 + usize::from(n.or("interleaved", false)?), halves.clone());
    paired.insert(axis, 2.into());
    let [a, b] =
        [0, 1].map(|side| both[0].reshape(&paired)?.slice(axis, side, 1)?.reshape(&halves));
    let (a, b) = (a?, b?);
    let turned = vec![((cos * a)? - (sin * b))?, ((sin * a)? + (cos * b))?];
    let turned = call!(n, "stack", turned, axis)?.reshape(&both[0].shape())?;
    let y = call!(n, "concatenate", vec![turned, both[1]], 3)?;
    if is_joined { join_heads(y) } else { Ok(y) }
}
