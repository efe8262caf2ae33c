//! Steps that move, fold, multiply and index arrays.

use tensure_ir::op::{Binary, Compare, Contract, Factor, Layout, Monoid, Window};
use tensure_ir::{DType, Op, Result, Scalar, Type, Value};
use tensure_runtime::Tensor;

use super::elementwise::within_one;
use super::{Generator, dims};

/// `x`, with an axis added if it has none, and one of its axes.
fn with_axis(g: &mut Generator, mut x: Value) -> Result<(Value, usize)> {
    if g.b.rank(x) == 0 {
        x = broadcast(g, x)?;
    }
    Ok((x, g.rng.usize(..g.b.rank(x))))
}

fn some_axes(g: &mut Generator, x: Value, including: usize) -> Vec<usize> {
    (0..g.b.rank(x)).filter(|&axis| axis == including || g.one_in(3)).collect()
}

fn broadcast(g: &mut Generator, x: Value) -> Result<Value> {
    let mut shape = g.sizes(x);
    let new = g.rng.usize(..=shape.len());
    shape.insert(new, g.size(g.room(x)));
    g.b.broadcast(
        x,
        &dims(&shape),
        &(0..shape.len()).filter(|&axis| axis != new).collect::<Vec<_>>(),
    )
}

/// Gives `axis` the size `length`, by a slice or a pad with any start and step that fit.
pub(super) fn resize(g: &mut Generator, x: Value, axis: usize, length: usize) -> Result<Value> {
    let size = g.sizes(x)[axis];
    let (gaps, long) = (size.min(length).saturating_sub(1), size.max(length));
    if size == length {
        return Ok(x);
    }
    let step = g.pick(&[1, 1, 1, 2, 3, 7]).min((long - 1) / gaps.max(1)).max(1);
    let (slack, anywhere) = (long - 1 - gaps * step, g.rng.usize(..));
    let (start, shrinks) = (g.pick(&[0, slack, anywhere % (slack + 1)]).into(), length < size);
    let length = length.into();
    let op = if shrinks {
        Layout::Slice { axis, start, length, step }
    } else {
        Layout::Pad { axis, start, length, step }
    };
    g.layout(op, x)
}

/// Folds `axis` away, or keeps one position of it.
pub(super) fn drop_axis(g: &mut Generator, x: Value, axis: usize) -> Result<Value> {
    if g.one_in(2) {
        return fold(g, x, &[axis]);
    }
    let (one, mut shape) = (resize(g, x, axis, 1)?, g.b.shape(x));
    shape.remove(axis);
    g.b.reshape(one, &shape)
}

fn shuffled_axes(g: &mut Generator, x: Value) -> Vec<usize> {
    let mut order: Vec<_> = (0..g.b.rank(x)).collect();
    g.rng.shuffle(&mut order);
    order
}

pub(super) fn view(g: &mut Generator, x: Value) -> Result<Value> {
    let (x, axis) = with_axis(g, x)?;
    let mut shape = g.sizes(x);
    let size = shape[axis];
    match g.rng.usize(..10) {
        0 => broadcast(g, x),
        1 | 2 => {
            let order = shuffled_axes(g, x);
            g.b.transpose(x, &order)
        }
        3 => g.layout(Layout::Reverse(axis), x),
        4..7 => {
            let usual = g.size(size.max(1) * g.room(x));
            let length =
                g.pick(&[usual, size.div_ceil(2), size.max(2) - 1, size + 1, size + 2, 2 * size]);
            resize(g, x, axis, length)
        }
        _ => {
            // Merges some neighbouring axes, and splits the result anew.
            let end = g.rng.usize(axis + 1..=shape.len());
            let merged: usize = shape.drain(axis..end).product();
            let divisors: Vec<_> =
                (1..=merged.clamp(1, 300)).filter(|&d| merged.is_multiple_of(d)).collect();
            let divisor = g.pick(&divisors);
            shape.insert(axis, merged / divisor);
            if divisor > 1 || g.one_in(3) {
                shape.insert(axis + g.rng.usize(..2), divisor);
            }
            g.b.reshape(x, &dims(&shape))
        }
    }
}

pub(super) fn concat(g: &mut Generator, x: Value) -> Result<Value> {
    let (x, axis) = with_axis(g, x)?;
    let (mut shape, mut parts) = (g.sizes(x), vec![x]);
    let size = shape[axis];
    if size > 1 && g.one_in(3) {
        // A roll, which keeps the shape.
        let cut = g.rng.usize(1..size);
        let back = g.b.slice(x, axis, cut.into(), (size - cut).into())?;
        let front = g.b.slice(x, axis, 0_usize.into(), cut.into())?;
        return g.b.concat(&[back, front], axis);
    }
    for _ in 0..g.pick(&[1, 1, 2, 3, 9]) {
        shape[axis] = if g.one_in(3) { 1 } else { g.size(size.max(4)) };
        let part = g.operand(g.b.dtype(x), &shape)?;
        parts.insert(g.rng.usize(..=parts.len()), part);
    }
    g.b.concat(&parts, axis)
}

fn window(g: &mut Generator, axis: usize) -> Window {
    Window { axis, stride: g.pick(&[1, 1, 2, 3]), dilation: g.pick(&[1, 1, 2]) }
}

fn span(count: usize, step: usize) -> usize {
    count.saturating_sub(1) * step
}

/// Windows along `axis`, of up to `size` elements.
fn slide(g: &mut Generator, x: Value, axis: usize, size: usize) -> Result<Value> {
    let (window, length) = (window(g, axis), g.sizes(x)[axis]);
    let size = size.min(length.div_ceil(window.dilation));
    let count = (length - span(size, window.dilation)).div_ceil(window.stride);
    g.layout(Layout::Windows { window, count: count.into(), size: size.into() }, x)
}

pub(super) fn windows(g: &mut Generator, x: Value) -> Result<Value> {
    let (x, axis) = with_axis(g, x)?;
    let shape = g.sizes(x);
    if axis + 1 < shape.len() && g.one_in(2) {
        let window = window(g, axis);
        let least =
            span(shape[axis], window.stride) + span(shape[shape.len() - 1], window.dilation) + 1;
        let length = (least + g.rng.usize(..3)).into();
        return g.layout(Layout::Overlap { window, length }, x);
    }
    let size = g.pick(&[1, 2, 3, 3, 5, 19]);
    let windows = slide(g, x, axis, size)?;
    if g.one_in(2) { fold(g, windows, &[shape.len()]) } else { Ok(windows) }
}

/// A monoid for folding `x`, and `x` made tame enough for it.
fn foldable(g: &mut Generator, x: Value) -> Result<(Monoid, Value)> {
    match g.monoid(g.b.dtype(x)) {
        Monoid::Max | Monoid::Min if g.smooth() && g.sizes(x).contains(&0) => Ok((Monoid::Sum, x)),
        Monoid::Prod if g.smooth() => {
            let (small, one) = (within_one(g, x)?, g.b.full_like(x, 1.0)?);
            Ok((Monoid::Prod, g.b.add(small, one)?))
        }
        monoid => Ok((monoid, x)),
    }
}

fn fold(g: &mut Generator, x: Value, axes: &[usize]) -> Result<Value> {
    let (monoid, x) = foldable(g, x)?;
    g.b.reduce(monoid, x, axes)
}

pub(super) fn reduce(g: &mut Generator, x: Value) -> Result<Value> {
    let (x, axis) = with_axis(g, x)?;
    let axes = some_axes(g, x, axis);
    fold(g, x, &axes)
}

/// Reduces, broadcasts back and combines, as a softmax or a norm does.
pub(super) fn normalize(g: &mut Generator, x: Value) -> Result<Value> {
    let (mut x, axis) = with_axis(g, x)?;
    let (axes, shape) = (some_axes(g, x, axis), g.b.shape(x));
    let kept: Vec<_> = (0..shape.len()).filter(|axis| !axes.contains(axis)).collect();
    for _ in 0..g.rng.usize(1..3) {
        let folded = fold(g, x, &axes)?;
        g.keep(folded);
        let repeated = g.b.broadcast(folded, &shape, &kept)?;
        let op = if g.b.dtype(x) == DType::Bool {
            Binary::Xor
        } else {
            g.pick(&[Binary::Sub, Binary::Mul])
        };
        x = g.b.binary(op, x, repeated)?;
    }
    Ok(x)
}

pub(super) fn cumulative(g: &mut Generator, x: Value) -> Result<Value> {
    let (x, axis) = with_axis(g, x)?;
    let (monoid, x) = foldable(g, x)?;
    g.b.apply(Op::Cumulative { monoid, axis, reverse: g.rng.bool() }, &[x])
}

pub(super) fn contract(g: &mut Generator, x: Value) -> Result<Value> {
    let (order, summed) = (shuffled_axes(g, x), g.pick(&[0, 1, 1, 1, 1, 1, 2]));
    multiply(g, x, &order, summed.min(order.len()))
}

/// Multiplies windows along one or two axes, as a convolution or its gradient does.
pub(super) fn convolve(g: &mut Generator, x: Value) -> Result<Value> {
    let (mut x, _) = with_axis(g, x)?;
    let mut order = shuffled_axes(g, x);
    let sliding: Vec<_> = order.iter().rev().take(g.pick(&[1, 2, 2])).copied().collect();
    for &axis in &sliding {
        let length = g.sizes(x)[axis] + g.pick(&[0, 0, 2]);
        x = resize(g, x, axis, length)?;
    }
    for &axis in &sliding {
        order.insert(0, g.b.rank(x));
        let size = g.pick(&[1, 2, 3, 3, 5]).min(3 * g.room(x));
        x = slide(g, x, axis, size)?;
    }
    let summed = (sliding.len() + g.pick(&[0, 1, 1])).min(order.len());
    if g.one_in(4) {
        order.reverse();
    }
    multiply(g, x, &order, summed)
}

/// Sums over the first axes of `order`, and takes the next few as a batch.
fn multiply(g: &mut Generator, x: Value, order: &[usize], summed: usize) -> Result<Value> {
    let x = if g.b.dtype(x) == DType::Bool { g.b.cast(x, DType::F32)? } else { x };
    let left = g.sizes(x);
    let batch = g.pick(&[0, 0, 0, 1, 2]).min(left.len() - summed);
    let volume = |axes: &[usize]| axes.iter().map(|&axis| left[axis].max(1)).product::<usize>();
    // Each axis of the right operand: its size, and its place in `order` unless it is free.
    let mut right: Vec<_> = (0..summed + batch).map(|i| (left[order[i]], Some(i))).collect();
    let mut room =
        g.style.flavour.volume / volume(&order[summed..]).max(volume(&order[..summed + batch]));
    for _ in 0..g.pick(&[0, 1, 1, 1, 1, 2]) {
        let size = g.size(room.min(300 * g.room(x))).max(g.size(room.min(300)));
        room /= size.max(1);
        right.push((size, None));
    }
    if g.one_in(2) {
        g.rng.shuffle(&mut right);
    }
    let y = g.operand(g.b.dtype(x), &right.iter().map(|axis| axis.0).collect::<Vec<_>>())?;
    let swap = g.one_in(2);
    let pair = |i: usize| {
        let other = right.iter().position(|axis| axis.1 == Some(i)).expect("it was placed above");
        if swap { (other, order[i]) } else { (order[i], other) }
    };
    let op = Contract {
        summed: (0..summed).map(pair).collect(),
        batch: (summed..summed + batch).map(pair).collect(),
    };
    g.b.apply(Op::Contract(op), &if swap { [y, x] } else { [x, y] })
}

/// Indices into an axis of `size`, with repeats, and some out of range.
pub(super) fn index(g: &mut Generator, size: usize, shape: &[usize]) -> Result<Value> {
    if g.one_in(3) && !g.smooth() {
        return g.operand(DType::I64, shape);
    }
    let count: usize = shape.iter().product();
    let draw = |_| Scalar::from_int(DType::I64, g.rng.i128(-1..=size as i128));
    let drawn = Tensor::from_scalars(DType::I64, shape, (0..count).map(draw))?;
    if g.depth > 0 || g.one_in(4) {
        let fixed = g.b.constant(drawn.to_literal()?)?;
        let Some(counter) = g.counter else { return Ok(fixed) };
        let counter = g.b.broadcast(counter, &dims(shape), &[])?;
        return if g.one_in(2) { Ok(counter) } else { g.b.sub(fixed, counter) };
    }
    g.args.push(drawn);
    Ok(g.b.params([Type::concrete(DType::I64, shape)])[0])
}

/// A number of batch axes and indices for `x`, and the shape of what they select.
fn selection(g: &mut Generator, x: Value) -> Result<(usize, Vec<Value>, Vec<usize>)> {
    let shape = g.sizes(x);
    let batch = g.pick(&[0, 0, 1, 2]).min(shape.len() - 1);
    let end = (batch + g.pick(&[1, 1, 2, 3])).min(shape.len());
    let indexed: usize = shape[batch..end].iter().map(|&size| size.max(1)).product();
    let mut chosen = g.shape(g.room(x) * indexed);
    chosen.truncate(g.rng.usize(..3));
    let leading = [&shape[..batch], &chosen].concat();
    let indices = shape[batch..end].iter().map(|&size| index(g, size, &leading));
    Ok((batch, indices.collect::<Result<_>>()?, [&leading, &shape[end..]].concat()))
}

pub(super) fn gather(g: &mut Generator, x: Value) -> Result<Value> {
    let (x, _) = with_axis(g, x)?;
    let (batch, indices, _) = selection(g, x)?;
    g.b.apply(Op::Gather { batch }, &[vec![x], indices].concat())
}

pub(super) fn scatter(g: &mut Generator, x: Value) -> Result<Value> {
    let (x, _) = with_axis(g, x)?;
    let (batch, indices, shape) = selection(g, x)?;
    let updates = g.operand(g.b.dtype(x), &shape)?;
    let (monoid, updates) = foldable(g, updates)?;
    let combine = g.rng.bool().then_some(monoid);
    g.b.apply(Op::Scatter { batch, combine }, &[vec![x, updates], indices].concat())
}

pub(super) fn routine(g: &mut Generator, x: Value) -> Result<Value> {
    let (x, axis) = with_axis(g, x)?;
    if !matches!(g.b.dtype(x), DType::F32 | DType::F64) || g.one_in(3) {
        let order = g.b.apply(Op::Argsort, &[x])?;
        if !g.smooth() {
            g.keep(order);
        }
        return g.b.apply(Op::Gather { batch: g.b.rank(x) - 1 }, &[x, order]);
    }
    if g.one_in(2) {
        let axes = some_axes(g, x, axis);
        return g.b.apply(Op::Hartley { axes }, &[x]);
    }
    let (dtype, n) = (g.b.dtype(x), g.size(20));
    let mut shape = g.shape(g.style.flavour.volume / (n * n).max(1));
    shape.truncate(1);
    shape.extend([n, n]);
    let mut a = g.operand(dtype, &shape)?;
    if g.smooth() {
        a = within_one(g, a)?;
    }
    // A heavy diagonal makes the matrix regular, and its lower triangle positive definite.
    let [row, column] = [2, 1].map(|back| g.b.iota(&dims(&shape), shape.len() - back));
    let (diagonal, heavy) =
        (g.b.compare(Compare::Eq, row?, column?)?, g.b.full_like(a, 3.0 * n as f64)?);
    let heavy = g.b.add(a, heavy)?;
    let mut args = vec![g.b.select(diagonal, heavy, a)?];
    let op = g.pick(Factor::ALL);
    if matches!(op, Factor::Solve | Factor::SolveLower | Factor::SolveUpper) {
        *shape.last_mut().expect("a matrix has axes") = g.size(n);
        args.push(g.operand(dtype, &shape)?);
    }
    let results = g.b.apply_all(Op::Factor(op), &args)?;
    Ok(if g.smooth() { results[results.len() - 1] } else { g.pick(&results) })
}
