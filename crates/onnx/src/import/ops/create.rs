//! Operators that make tensors from attributes, shapes and numbers.

use tensure_ir::composite::{Arg, Array};
use tensure_ir::{DType, Dim, Literal, Result, Scalar, ensure, error};

use super::rules;
use crate::import::attribute::{Attribute, Sparse};
use crate::import::known::Known;
use crate::import::node::{Node, alike, call, sizes};

rules! {
    Constant(n) => constant(n);
    ConstantOfShape(n, shape) => match n.attribute::<&Literal>("value")? {
        Some(value) => {
            let only = value.elements().next().filter(|_| value.elements().len() == 1);
            let only = only.ok_or_else(|| error!(BadFile, "`value` must have one element"))?;
            n.scope.constant(only)?.broadcast_to(&n.dims(shape)?)
        }
        None => n.scope.full(DType::F32, &n.dims(shape)?, 0.0),
    };
    EyeLike(n, x) => {
        let [rows, columns] = sizes(x)?;
        call!(n, "eye", rows, columns, n.or("k", 0i64)?, n.dtype("dtype")?.unwrap_or(x.dtype()))
    };
    Range(n, start, limit, delta) => range(n, start, limit, delta);
}

fn constant(n: Node) -> Result<Array> {
    let [(name, attribute)] = n.attributes.0 else {
        return Err(error!(BadFile, "a Constant needs exactly one attribute"));
    };
    let float = |x: &f32| Scalar::from_f64(DType::F32, (*x).into());
    let integer = |x: &i64| Scalar::from_int(DType::I64, (*x).into());
    n.scope.constant(match attribute {
        Attribute::Tensor(literal) => literal.clone(),
        Attribute::Sparse(sparse) => return dense(n, sparse),
        Attribute::Float(x) => float(x).into(),
        Attribute::Int(x) => integer(x).into(),
        Attribute::Floats(x) => Literal::from_scalars(DType::F32, &[x.len()], x.iter().map(float))?,
        Attribute::Ints(x) => Literal::from_scalars(DType::I64, &[x.len()], x.iter().map(integer))?,
        Attribute::Text(_) | Attribute::Texts(_) => {
            return Err(error!(Unsupported, "the element type string is not supported"));
        }
        _ => return Err(error!(BadFile, "`{name}` is not a value")),
    })
}

/// A scatter into zeros, so that the declared shape takes no memory here.
fn dense<'s>(n: Node<'s>, sparse: &Sparse) -> Result<Array<'s>> {
    let values = n.scope.constant(sparse.values.clone())?;
    let indices = n.scope.constant(sparse.indices.clone())?;
    let shape: Vec<Dim> = sparse.shape.iter().map(|&size| size.into()).collect();
    let zeros = n.scope.full(values.dtype(), &shape, 0.0)?;
    match indices.rank() {
        1 => call!(n, "at_set", zeros.ravel()?, values, indices)?.reshape(&shape),
        _ => super::index::scatter_rows(n, zeros, indices, values),
    }
}

fn range<'s>(
    n: Node<'s>,
    start: Array<'s>,
    limit: Array<'s>,
    delta: Array<'s>,
) -> Result<Array<'s>> {
    alike(start, limit).and(alike(start, delta))?;
    let dtype = start.dtype();
    let is_symbolic = |x: &Array| {
        let known = n.scope.build(|builder| n.knowledge.evaluate(builder, x.value));
        matches!(known, Ok(Known::Sizes(_)))
    };
    if !dtype.is_float() || [start, limit].iter().any(is_symbolic) {
        let [start, limit, delta] = [start, limit, delta].map(|x| n.dim(x).map(Arg::Dim));
        if !dtype.is_float() || start.is_ok() && limit.is_ok() && delta.is_ok() {
            return call!(n, "arange", start?, limit?, delta?, dtype);
        }
    }
    let (first, last, step) = (n.number(start)?, n.number(limit)?, n.number(delta)?);
    let count = ((last - first) / step).ceil();
    ensure!(count.is_finite(), InvalidArgument, "the range has no finite length");
    let positions = n.scope.iota(&[(count.max(0.0) as i64).into()], 0)?;
    ((positions.cast(dtype.accumulator())? * step)? + first)?.cast(dtype)
}
