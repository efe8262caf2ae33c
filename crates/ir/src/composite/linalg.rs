//! Linear algebra on stacks of matrices. Integers compute in `f64`, and narrow floats in `f32`.

use super::Arg;
use super::arg::Parameter;
use super::array::Array;
use super::catalogue::functions;
use super::contract::matmul;
use super::create::band;
use super::elementwise::{power, repeated};
use super::promote::{promote_types, quotient_dtype};
use super::reduce::{Axes, Reduction};
use super::shape::{broadcast_shapes, distinct_axes, swapaxes};
use crate::op::{Compare, Factor, Monoid};
use crate::{Condition, DType, Dim, Op, Result, ensure, error};

functions! {
    cholesky(a, upper);
    solve(a, b) => solve(Factor::Solve, a, b);
    solve_triangular(a, b, transposed, lower, unit_diagonal);
    inv(a);
    det(a) => factor(Factor::Det, a);
    slogdet(a) => factor(Factor::SlogDet, a);
    matrix_power(a, n);
    norm(x, ord, axis, keepdims);
    vector_norm(x, ord, axis, keepdims) => vector_norm(Reduction::new(x, axis, keepdims)?, ord);
    matrix_norm(x, ord, keepdims) => norm(x, ord, Some(vec![-2, -1]), keepdims);
}

/// The size of the square matrices of `a`.
fn side(a: Array) -> Result<Dim> {
    a.demand_rank(2)?;
    let (rows, columns) = (a.size(a.rank() - 2), a.size(a.rank() - 1));
    let problem = || format!("the matrix must be square, not {rows} by {columns}");
    a.scope.oblige(Condition::equal(&rows, &columns), problem)?;
    Ok(rows)
}

fn identity_mask(a: Array) -> Result<Array> {
    let size = side(a)?;
    band(a.scope, &size, &size, Compare::Eq, None)
}

fn factor(op: Factor, a: Array) -> Result<Vec<Array>> {
    side(a)?;
    let dtype = quotient_dtype(a.dtype());
    let wide = a.cast(dtype.accumulator())?;
    let results = a.scope.build(|b| b.apply_all(Op::Factor(op), &[wide.value]))?;
    results.into_iter().map(|value| Array { value, ..wide }.cast(dtype)).collect()
}

fn cholesky(a: Array, upper: bool) -> Result<Array> {
    side(a)?;
    let turned = |x| if upper { swapaxes(x, -1, -2) } else { Ok(x) };
    turned(factor(Factor::Cholesky, turned(a)?)?[0])
}

/// `b` is one vector, or a stack of matrices that broadcasts against `a`.
fn solve<'s>(op: Factor, a: Array<'s>, b: Array<'s>) -> Result<Array<'s>> {
    let size = side(a)?;
    b.demand_rank(1)?;
    if b.rank() == 1 {
        return solve(op, a, b.insert_axis(1)?)?.remove_axis(a.rank() - 1);
    }
    let rows = b.rank() - 2;
    a.scope.same_size(&size, &b.size(rows))?;
    if a.rank() == 2 && rows > 0 {
        // One factorization serves all the right sides, set next to each other.
        let sides = b.move_axis(rows, 0)?;
        let x = solve(op, a, sides.reshape(&[size, Dim::product(&sides.shape()[1..])])?)?;
        return x.reshape(&sides.shape())?.move_axis(0, rows);
    }
    let dtype = promote_types(quotient_dtype(a.dtype()), quotient_dtype(b.dtype()));
    let batch = broadcast_shapes([a, b].map(|x| x.shape()[..x.rank() - 2].to_vec()));
    let stacked = |x: Array<'s>| {
        x.cast(dtype.accumulator())?.broadcast_to(&[&batch, &x.shape()[x.rank() - 2..]].concat())
    };
    stacked(a)?.apply(Op::Factor(op), &[stacked(b)?])?.cast(dtype)
}

/// Here `b` is also a stack of vectors, if it has one axis fewer than `a`.
fn solve_triangular<'s>(
    a: Array<'s>,
    b: Array<'s>,
    transposed: bool,
    lower: bool,
    unit_diagonal: bool,
) -> Result<Array<'s>> {
    let diagonal = identity_mask(a)?;
    let a = if unit_diagonal { diagonal.select(1, a)? } else { a };
    let a = if transposed { swapaxes(a, -1, -2)? } else { a };
    let op = if lower == transposed { Factor::SolveUpper } else { Factor::SolveLower };
    if b.rank() + 1 == a.rank() {
        return solve(op, a, b.insert_axis(b.rank())?)?.remove_axis(b.rank());
    }
    solve(op, a, b)
}

fn inv(a: Array) -> Result<Array> {
    solve(Factor::Solve, a, identity_mask(a)?.cast(quotient_dtype(a.dtype()))?)
}

fn matrix_power(a: Array, n: i64) -> Result<Array> {
    let identity = identity_mask(a)?.cast(a.dtype())?;
    let product = repeated(if n < 0 { inv(a)? } else { a }, n.unsigned_abs(), matmul)?;
    product.map_or_else(|| identity.broadcast_to(&a.shape()), Ok)
}

fn vector_norm(over: Reduction, ord: Option<f64>) -> Result<Array> {
    let dtype = quotient_dtype(over.x.dtype());
    let x = over.x.cast(dtype.accumulator())?;
    let norm = match ord.unwrap_or(2.0) {
        2.0 => over.fold(Monoid::Sum, (x * x)?)?.sqrt(),
        1.0 => over.fold(Monoid::Sum, x.abs()?),
        0.0 => over.fold(Monoid::Sum, x.truth()?.cast(DType::I64)?),
        f64::INFINITY if over.volume() == Dim::ZERO => over.fold(Monoid::Sum, x),
        f64::INFINITY => over.fold(Monoid::Max, x.abs()?),
        f64::NEG_INFINITY => over.demand_elements().and_then(|()| over.fold(Monoid::Min, x.abs()?)),
        p => power(over.fold(Monoid::Sum, power(x.abs()?, x.lift(p)?)?)?, x.lift(1.0 / p)?),
    };
    norm?.cast(dtype)
}

fn norm(x: Array, ord: Arg, axes: Option<Vec<i64>>, keepdims: bool) -> Result<Array> {
    let over = Reduction::new(x, Axes(axes.clone()), keepdims)?;
    let is_frobenius = matches!(&ord, Arg::Str(name) if name == "fro" || name == "f");
    if ord == Arg::None && axes.is_none()
        || (ord == Arg::None || is_frobenius) && over.axes.len() == 2
    {
        return vector_norm(over, None);
    }
    if over.axes.len() == 1 {
        return vector_norm(over, Parameter::read(x.scope, &ord)?);
    }
    ensure!(over.axes.len() == 2, InvalidArgument, "a norm is over one axis or two");
    let axes = distinct_axes(&axes.unwrap_or(vec![0, 1]), x.rank())?;
    let number = (!matches!(ord, Arg::Str(_))).then(|| f64::read(x.scope, &ord)).transpose()?;
    let (summed, ord) = match number {
        Some(ord) if ord.abs() == 1.0 => (0, ord),
        Some(ord) if ord.is_infinite() => (1, ord),
        _ => {
            let problem =
                error!(Unsupported, "there is no matrix norm of order {}", x.scope.show(&ord));
            return Err(
                problem.with_help("use \"fro\", 1, -1, inf or -inf; the others need an SVD")
            );
        }
    };
    let along = |x, axis: usize, ord| {
        vector_norm(Reduction::new(x, Axes::one(axes[axis] as i64), true)?, Some(ord))
    };
    along(along(x, summed, 1.0)?, 1 - summed, f64::INFINITY.copysign(ord))?.reshape(&over.shape())
}
