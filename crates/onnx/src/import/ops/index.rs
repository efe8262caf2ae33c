//! Operators that read or write elements by their positions. A position that is out of range
//! stops the program, as it does in the array library.

use tensure_ir::composite::{Arg, Array};
use tensure_ir::{Condition, DType, Dim, Literal, Result, Scalar, ensure};

use super::rules;
use crate::import::node::{Node, alike, call};

rules! {
    Gather(n, x, indices) => gather(n, x, indices);
    GatherElements(n, x, indices) => {
        let axis = element_axis(n, x, indices)?;
        let mut others = (0..x.rank()).filter(|&other| other != axis);
        let x = others.try_fold(x, |x, other| x.slice(other, 0, indices.size(other)))?;
        call!(n, "take_along_axis", x, indices, axis)
    };
    GatherND(n, x, indices) => {
        let items = components(n, x, indices, n.or("batch_dims", 0)?)?;
        Ok(n.scope.invoke("getitem", &[vec![x.into()], items].concat())?[0])
    };
    Scatter(n, x, indices, updates) => scatter_elements(n, x, indices, updates);
    ScatterElements(n, x, indices, updates) => scatter_elements(n, x, indices, updates);
    ScatterND(n, x, indices, updates) => scatter_rows(n, x, indices, updates);
    TensorScatter(n, cache, updates) => write_cache(n, cache, updates);

    TopK(n, x) => top(n, x);
    OneHot(n, labels, depth, values) => one_hot(n, labels, depth, values);
    Trilu(n, x) => {
        x.demand_rank(2)?;
        let (shape, k) = (&x.shape()[x.rank() - 2..], n.optional(1)?.map(|k| k.reshape(&[])));
        let above = (n.scope.iota(shape, 1)? - n.scope.iota(shape, 0))?;
        let k = k.unwrap_or_else(|| x.lift(0))?;
        if n.or("upper", true)? { above.ge(k) } else { above.le(k) }?.select(x, x.full_like(0.0))
    };
    ReverseSequence(n, x, lengths) => {
        let (batch, time) = (x.axis(n.or("batch_axis", 1)?)?, x.axis(n.or("time_axis", 0)?)?);
        let lengths = lengths.reshape(&[x.size(batch)])?.spread(&x.shape(), &[batch])?;
        let times = n.scope.iota(&x.shape(), time)?;
        call!(n, "take_along_axis", x, times.lt(lengths)?.select((lengths - 1)? - times, times)?, time)
    };

    Compress(n, x, condition) => {
        let (x, axis) = x.along(n.attribute("axis")?)?;
        let chosen = nonzero(n, condition.ravel()?)?;
        call!(n, "take", x, chosen.ravel()?, axis)
    };
    NonZero(n, x) => nonzero(n, x);
}

fn gather<'s>(n: Node<'s>, x: Array<'s>, indices: Array<'s>) -> Result<Array<'s>> {
    let axis = n.axis(x, 0)?;
    if indices.rank() > 0 || indices.uniform().is_none() {
        return call!(n, "take", x, indices, axis);
    }
    // One constant position is a view.
    let whole = Arg::Slice(Box::new([Arg::None, Arg::None, Arg::None]));
    let args = [vec![x.into()], vec![whole; axis], vec![indices.into()]].concat();
    Ok(n.scope.invoke("getitem", &args)?[0])
}

fn element_axis(n: Node, x: Array, indices: Array) -> Result<usize> {
    ensure!(x.rank() == indices.rank(), ShapeMismatch, "the indices need {} axes", x.rank());
    n.axis(x, 0)
}

/// The NumPy index whose arrays are the columns of `indices`, after `batch` shared axes.
fn components(n: Node, x: Array, indices: Array, batch: usize) -> Result<Vec<Arg>> {
    indices.demand_rank(batch + 1)?;
    let last = indices.rank() - 1;
    let (count, shape) = (indices.count(last)?, &indices.shape()[..last]);
    let fits = count >= 1 && batch + count <= x.rank() && indices.dtype().is_integer();
    ensure!(fits, ShapeMismatch, "{} does not hold positions in {}", indices.ty(), x.ty());
    let shared = (0..batch).map(|axis| {
        n.scope.same_size(&x.size(axis), &shape[axis])?;
        Ok(n.scope.iota(shape, axis)?.into())
    });
    let columns =
        (0..count).map(|column| Ok(indices.slice(last, column, 1)?.reshape(shape)?.into()));
    shared.chain(columns).collect()
}

fn scatter<'s>(
    n: Node<'s>,
    x: Array<'s>,
    items: Vec<Arg>,
    updates: Array<'s>,
) -> Result<Array<'s>> {
    alike(x, updates)?;
    let dtype = x.dtype();
    let update = |function, x: Array<'s>, updates: Array<'s>| {
        Ok(n.scope.invoke(function, &[&[x.into(), updates.into()], &items[..]].concat())?[0])
    };
    match n.choice("reduction", &["none", "add", "mul", "max", "min", "mean"])? {
        "add" => update("at_add", x, updates),
        "mul" => update("at_multiply", x, updates),
        "max" => update("at_max", x, updates),
        "min" => update("at_min", x, updates),
        "mean" => {
            let (wide, quotient) = match x.dtype() {
                dtype if dtype.is_float() => (dtype.accumulator(), "divide"),
                DType::U64 => (DType::U64, "floor_divide"),
                _ => (DType::I64, "floor_divide"),
            };
            let (x, updates) = (x.cast(wide)?, updates.cast(wide)?);
            let counts = update("at_add", x.full_like(1.0)?, updates.full_like(1.0)?)?;
            call!(n, quotient, update("at_add", x, updates)?, counts)?.cast(dtype)
        }
        _ => update("at_set", x, updates),
    }
}

pub(super) fn scatter_rows<'s>(
    n: Node<'s>,
    x: Array<'s>,
    indices: Array<'s>,
    updates: Array<'s>,
) -> Result<Array<'s>> {
    // A row without positions names the whole tensor.
    if let Some((width, rows)) = indices.shape().split_last()
        && *width == Dim::ZERO
    {
        let first = n.scope.full(DType::I64, rows, 0.0)?;
        return scatter(n, x.insert_axis(0)?, vec![first.into()], updates)?.remove_axis(0);
    }
    scatter(n, x, components(n, x, indices, 0)?, updates)
}

/// The index that takes `positions` along `axis`, and each element's own along the other axes.
fn along(positions: Array, axis: usize) -> Result<Vec<Arg>> {
    let own = |other| positions.scope.iota(&positions.shape(), other);
    let item = |other| Ok(if other == axis { positions } else { own(other)? }.into());
    (0..positions.rank()).map(item).collect()
}

fn scatter_elements<'s>(
    n: Node<'s>,
    x: Array<'s>,
    indices: Array<'s>,
    updates: Array<'s>,
) -> Result<Array<'s>> {
    scatter(n, x, along(indices, element_axis(n, x, indices)?)?, updates)
}

fn write_cache<'s>(n: Node<'s>, cache: Array<'s>, updates: Array<'s>) -> Result<Array<'s>> {
    let axis = n.axis(cache, -2)?;
    ensure!(axis > 0, InvalidArgument, "`axis` must not be the batch axis");
    ensure!(cache.rank() == updates.rank(), ShapeMismatch, "the update needs the cache's rank");
    let shape = &updates.shape()[..=axis];
    let mut positions = n.scope.iota(shape, axis)?;
    if let Some(starts) = n.optional(2)? {
        positions = (positions + starts.reshape(&shape[..1])?.spread(shape, &[0]))?;
    }
    if n.choice("mode", &["linear", "circular"])? == "circular" {
        positions = call!(n, "remainder", positions, cache.size(axis))?;
    }
    scatter(n, cache, along(positions, axis)?, updates)
}

fn top<'s>(n: Node<'s>, x: Array<'s>) -> Result<Vec<Array<'s>>> {
    let k = if n.opset >= 10 { n.dim(n.input(1)?)? } else { n.required::<usize>("k")?.into() };
    let (axis, size) = n.axis(x, -1).map(|axis| (axis, x.size(axis)))?;
    n.scope
        .oblige(Condition::at_most(&k, &size), || format!("k = {k} exceeds the size, {size}"))?;
    let positions = x.argsort(axis, n.or("largest", true)?)?.slice(axis, 0, k)?;
    Ok(vec![x.pick_along(axis, positions)?, positions])
}

fn one_hot<'s>(
    n: Node<'s>,
    labels: Array<'s>,
    depth: Array<'s>,
    values: Array<'s>,
) -> Result<Array<'s>> {
    let (labels, depth) = (labels.cast(DType::I64)?, n.dim(depth.cast(DType::I64)?)?);
    let labels = labels.lt(0)?.select(labels + depth.clone(), labels)?;
    let hits = call!(n, "one_hot", labels, depth, DType::Bool, n.or("axis", -1i64)?)?;
    let value = |position: usize| values.reshape(&[2.into()])?.slice(0, position, 1)?.reshape(&[]);
    hits.select(value(1), value(0))
}

/// The positions where `x` is not zero, as a row for each axis. Their number is a shape, so `x`
/// must be known.
fn nonzero<'s>(n: Node<'s>, x: Array<'s>) -> Result<Array<'s>> {
    let elements = n.scalars(x)?.into_iter().enumerate();
    let chosen: Vec<_> = elements.filter(|(_, x)| x.to_f64() != 0.0).map(|(at, _)| at).collect();
    let shape: Vec<_> = x.shape().iter().filter_map(Dim::as_usize).collect();
    let row = |axis: usize| {
        let (stride, size) = (shape[axis + 1..].iter().product::<usize>(), shape[axis]);
        chosen.iter().map(move |at| Scalar::from_int(DType::I64, (at / stride % size) as i128))
    };
    let rows = (0..shape.len()).flat_map(row);
    n.scope.constant(Literal::from_scalars(DType::I64, &[shape.len(), chosen.len()], rows)?)
}
