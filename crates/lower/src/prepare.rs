//! Rewrites one level of a concrete program into the forms that lowering expects, with the same
//! values.
//!
//! Afterwards no op but a region or routine has an empty operand or result, nothing accumulates
//! in a narrow float, every contraction is worth a matrix kernel, and elementwise work happens
//! before the broadcasts that would repeat it.

use tensure_ir::op::{Binary, Contract, Elementwise, Layout, Monoid, Source, Window};
use tensure_ir::{Builder, DType, Dim, Node, Op, Program, Result, Scalar, Shape, Value};

/// Below this size along any of its three axes, a product is cheaper as a fused reduction.
const LEAST_MATRIX_SIDE: usize = 5;

/// The widest window whose overlap is written as one term for each position.
const MOST_OVERLAP_TERMS: usize = 16;

pub fn prepare(program: &Program) -> Result<Program> {
    let mut builder = Builder::new();
    let args = builder.params(program.param_types());
    let results =
        builder.rewrite(program, &args, |b, node, args| rewrite(b, program, node, args))?;
    Ok(builder.finish(&results))
}

fn is_empty(b: &Builder, x: Value) -> bool {
    b.ty(x).shape.contains(&Dim::ZERO)
}

fn rewrite(b: &mut Builder, program: &Program, node: &Node, args: &[Value]) -> Result<Vec<Value>> {
    if matches!(node.op, Op::Region(_) | Op::Check { .. } | Op::Factor(_)) {
        return b.apply_all(node.op.clone(), args);
    }
    let ty = program.ty(node.result());
    let any_empty = args.iter().any(|&arg| is_empty(b, arg));
    let result = match &node.op {
        _ if ty.shape.contains(&Dim::ZERO) => b.full(ty, 0.0),
        Op::Reduce { monoid, .. } if any_empty => b.fill(monoid.identity(ty.dtype), &ty.shape),
        Op::Scatter { .. } if any_empty => Ok(args[0]),
        Op::Layout(Layout::Concat(axis)) => {
            let parts: Vec<_> = args.iter().copied().filter(|&part| !is_empty(b, part)).collect();
            b.concat(&parts, *axis)
        }
        _ if any_empty => b.full(ty, 0.0),
        Op::StopGradient => Ok(args[0]),
        Op::Source(Source::Constant(literal)) => match literal.uniform() {
            Some(value) => b.fill(value, &ty.shape),
            None => b.constant(literal.clone()),
        },
        Op::Source(Source::Size(dim)) => b.size(dim),
        Op::Elementwise(op) => elementwise(b, *op, args),
        Op::Layout(Layout::Overlap { window, length }) => {
            widened(b, args, |b, x| overlap(b, x[0], *window, length))
        }
        Op::Layout(layout) => view(b, layout, args[0], &ty.shape),
        Op::Reduce { .. } | Op::Cumulative { .. } => {
            widened(b, args, |b, x| b.apply(node.op.clone(), x))
        }
        Op::Contract(axes) => widened(b, args, |b, x| contract(b, axes, x[0], x[1])),
        Op::Source(Source::Param(_) | Source::Iota(_))
        | Op::Gather { .. }
        | Op::Scatter { .. }
        | Op::Argsort
        | Op::Factor(_)
        | Op::Hartley { .. }
        | Op::Region(_)
        | Op::Check { .. } => b.apply(node.op.clone(), args),
    };
    Ok(vec![result?])
}

/// Runs `build` in the operands' accumulator type, and rounds once.
fn widened(
    b: &mut Builder,
    args: &[Value],
    build: impl FnOnce(&mut Builder, &[Value]) -> Result<Value>,
) -> Result<Value> {
    let dtype = b.dtype(args[0]);
    let wide =
        args.iter().map(|&arg| b.cast(arg, dtype.accumulator())).collect::<Result<Vec<_>>>()?;
    let result = build(b, &wide)?;
    b.cast(result, dtype)
}

/// What `x` is a broadcast of, and along which of its axes that varies.
fn unbroadcast(b: &Builder, x: Value) -> (Value, Vec<usize>) {
    match b.producer(x) {
        Node { op: Op::Layout(Layout::Broadcast { axes, .. }), args, .. } => {
            (args[0], axes.clone())
        }
        _ => (x, (0..b.rank(x)).collect()),
    }
}

fn broadcast(b: &mut Builder, x: Value, shape: &[Dim], axes: &[usize]) -> Result<Value> {
    let (source, inner) = unbroadcast(b, x);
    let axes: Vec<_> = inner.iter().map(|&axis| axes[axis]).collect();
    b.broadcast(source, shape, &axes)
}

fn elementwise(b: &mut Builder, op: Elementwise, args: &[Value]) -> Result<Value> {
    let shape = b.shape(args[0]);
    let known: Vec<_> = args.iter().map(|&arg| b.as_uniform(arg)).collect();
    if let Some(scalars) = known.iter().copied().collect::<Option<Vec<_>>>() {
        return b.fill(tensure_interp::elementwise(op, &scalars), &shape);
    }
    let is_one = |position: usize| known[position].is_some_and(|value| value.to_f64() == 1.0);
    match op {
        Elementwise::Binary(Binary::Mul | Binary::Div) if is_one(1) => return Ok(args[0]),
        Elementwise::Binary(Binary::Mul) if is_one(0) => return Ok(args[1]),
        Elementwise::Binary(Binary::Div) => {
            if let Some(reciprocal) = known[1].and_then(exact_reciprocal) {
                let factor = b.fill(reciprocal, &shape)?;
                return elementwise(b, Elementwise::Binary(Binary::Mul), &[args[0], factor]);
            }
        }
        Elementwise::Select if known[0].is_some() => return Ok(args[if is_one(0) { 1 } else { 2 }]),
        _ => {}
    }
    let sources: Vec<_> = args.iter().map(|&arg| unbroadcast(b, arg)).collect();
    let varying: Vec<_> =
        (0..shape.len()).filter(|axis| sources.iter().any(|s| s.1.contains(axis))).collect();
    if varying.len() == shape.len() {
        return b.apply(Op::Elementwise(op), args);
    }
    let small: Shape = varying.iter().map(|&axis| shape[axis].clone()).collect();
    let shrink = |(source, axes): (Value, Vec<usize>)| {
        let axes: Vec<_> = (0..varying.len()).filter(|&i| axes.contains(&varying[i])).collect();
        b.broadcast(source, &small, &axes)
    };
    let args = sources.into_iter().map(shrink).collect::<Result<Vec<_>>>()?;
    let result = b.apply(Op::Elementwise(op), &args)?;
    b.broadcast(result, &shape, &varying)
}

/// The reciprocal of a power of two, where multiplying by it gives the very bits that dividing does.
fn exact_reciprocal(divisor: Scalar) -> Option<Scalar> {
    let (value, dtype) = (divisor.to_f64(), divisor.dtype());
    let reciprocal = Scalar::from_f64(dtype, 1.0 / value);
    let is_power_of_two = value.is_normal() && value.to_bits().trailing_zeros() >= 52;
    (dtype.is_float() && is_power_of_two && reciprocal.to_f64() * value == 1.0)
        .then_some(reciprocal)
}

fn view(b: &mut Builder, layout: &Layout, x: Value, shape: &[Dim]) -> Result<Value> {
    let (source, varying) = unbroadcast(b, x);
    let producer = b.producer(x).clone();
    match (layout, &producer.op) {
        (Layout::Pad { .. }, _) => b.apply(Op::Layout(layout.clone()), &[x]),
        _ if varying.is_empty() => b.broadcast(source, shape, &[]),
        (Layout::Broadcast { axes, .. }, _) => broadcast(b, x, shape, axes),
        (Layout::Reshape(_), Op::Layout(Layout::Reshape(_))) => b.reshape(producer.args[0], shape),
        (Layout::Transpose(outer), Op::Layout(Layout::Transpose(inner))) => b.transpose(
            producer.args[0],
            &outer.iter().map(|&axis| inner[axis]).collect::<Vec<_>>(),
        ),
        _ => b.apply(Op::Layout(layout.clone()), &[x]),
    }
}

fn contract(b: &mut Builder, axes: &Contract, x: Value, y: Value) -> Result<Value> {
    let (left, right) = axes.free_axes(b.rank(x), b.rank(y));
    let size = |value: Value, axes: &[usize]| {
        Dim::product(axes.iter().map(|&axis| &b.ty(value).shape[axis])).as_usize().unwrap_or(0)
    };
    let summed: Vec<_> = axes.summed.iter().map(|pair| pair.0).collect();
    let (m, n, k) = (size(x, &left), size(y, &right), size(x, &summed));
    if matches!(b.dtype(x), DType::F32 | DType::F64) && m.min(n).min(k) >= LEAST_MATRIX_SIDE {
        return b.apply(Op::Contract(axes.clone()), &[x, y]);
    }

    // The larger operand keeps its own order of axes, so that it fuses with what makes it.
    let swap = n > m;
    let (large, small, small_free) = if swap { (y, x, &left) } else { (x, y, &right) };
    let orient = |&(i, j): &(usize, usize)| if swap { (j, i) } else { (i, j) };
    let mut shape = b.shape(large);
    let mut placed: Vec<_> = axes.batch.iter().chain(&axes.summed).map(orient).collect();
    for &axis in small_free {
        placed.push((shape.len(), axis));
        shape.push(b.ty(small).shape[axis].clone());
    }
    placed.sort_unstable();
    let (targets, order): (Vec<_>, Vec<_>) = placed.into_iter().unzip();
    let rank = b.rank(large);
    let small = b.transpose(small, &order)?;
    let small = broadcast(b, small, &shape, &targets)?;
    let large = broadcast(b, large, &shape, &(0..rank).collect::<Vec<_>>())?;
    let products = b.mul(large, small)?;
    let mut summed: Vec<_> = axes.summed.iter().map(|pair| orient(pair).0).collect();
    summed.sort_unstable();
    let sums = b.reduce(Monoid::Sum, products, &summed)?;

    let appended: Vec<_> = (rank..shape.len()).collect();
    let free = if swap { [appended, right] } else { [left, appended] };
    let wanted = axes.batch.iter().map(|pair| orient(pair).0).chain(free.concat());
    let after_summing = |axis: usize| axis - summed.iter().filter(|&&gone| gone < axis).count();
    b.transpose(sums, &wanted.map(after_summing).collect::<Vec<_>>())
}

/// Adds up windows: as a sum of pads if they are narrow, else as one reduction over a skewed view.
fn overlap(b: &mut Builder, x: Value, window: Window, length: &Dim) -> Result<Value> {
    let Window { axis, stride, dilation } = window;
    let mut shape = b.shape(x);
    let size = shape.pop().and_then(|size| size.as_usize()).unwrap_or(0);
    let pad = |b: &mut Builder, x, axis, start: usize, length: Dim| {
        b.apply(Op::Layout(Layout::Pad { axis, start: start.into(), length, step: stride }), &[x])
    };
    if size <= MOST_OVERLAP_TERMS {
        let mut sum = b.full(
            &tensure_ir::Type::new(b.dtype(x), with(&shape, axis, std::slice::from_ref(length))),
            0.0,
        )?;
        for position in 0..size {
            let part = b.slice(x, shape.len(), position.into(), Dim::ONE)?;
            let part = b.reshape(part, &shape)?;
            let part = pad(b, part, axis, position * dilation, length.clone())?;
            sum = b.binary(
                if b.dtype(x) == DType::Bool { Binary::Or } else { Binary::Add },
                sum,
                part,
            )?;
        }
        return Ok(sum);
    }
    // Rows of `length + dilation`, read back as rows of `length`, each slip by `dilation`.
    let rows = b.move_axis(x, shape.len(), axis)?;
    let rows = pad(b, rows, axis + 1, 0, length + dilation)?;
    let flat = b.reshape(rows, &with(&shape, axis, &[(length + dilation) * size]))?;
    let flat = b.slice(flat, axis, Dim::ZERO, length * size)?;
    let skewed = b.reshape(flat, &with(&shape, axis, &[size.into(), length.clone()]))?;
    b.reduce(if b.dtype(x) == DType::Bool { Monoid::Max } else { Monoid::Sum }, skewed, &[axis])
}

/// `shape` with `dims` in place of one axis.
fn with(shape: &[Dim], axis: usize, dims: &[Dim]) -> Shape {
    [&shape[..axis], dims, &shape[axis + 1..]].concat()
}
