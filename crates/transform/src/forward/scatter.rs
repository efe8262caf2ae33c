//! The tangents of the scatters that are not linear: those that multiply, or keep an extremum.

use tensure_ir::op::{Monoid, Region, Scan};
use tensure_ir::{Builder, Dim, Op, Result, Type, Value};

use super::{Dual, Mode, Tangent, fold, primals, push_forward};
use crate::lean::Lean;
use crate::subprogram::{trace, types_of};

pub(super) fn rule(
    b: &mut Builder,
    batch: usize,
    monoid: Monoid,
    args: &[Dual],
    y: Value,
    mode: Mode,
) -> Result<Tangent> {
    let x = primals(args);
    let single = Dim::product(&b.ty(x[2]).shape[batch..]) == Dim::ONE;
    if !single && monoid != Monoid::Prod {
        return extremum(b, batch, monoid, args, y).map(Tangent::Live);
    }
    // Spelled as reads and writes, the work is in proportion to the updates alone.
    let spelled = trace(b, types_of(b, &x), |b, x| {
        let build = if single { read_and_write } else { one_by_one };
        Ok(vec![build(b, batch, monoid, x)?])
    })?;
    Ok(push_forward(b, &spelled, args, mode)?.remove(0).tangent)
}

/// The scatter, for indices that cannot repeat.
fn read_and_write(b: &mut Builder, batch: usize, monoid: Monoid, args: &[Value]) -> Result<Value> {
    let (x, updates, indices) = (args[0], args[1], &args[2..]);
    let old = b.apply(Op::Gather { batch }, &[&[x], indices].concat())?;
    let new = b.binary(monoid.binary(), old, updates)?;
    b.apply(Op::Scatter { batch, combine: None }, &[&[x, new], indices].concat())
}

/// The scatter, as a loop over its updates.
fn one_by_one(b: &mut Builder, batch: usize, monoid: Monoid, args: &[Value]) -> Result<Value> {
    let listed = batch..b.rank(args[2]);
    let length = Dim::product(&b.ty(args[2]).shape[listed.clone()]);
    let (mut operands, mut types) = (vec![args[0]], vec![b.ty(args[0]).clone()]);
    for &arg in &args[1..] {
        let mut shape = b.shape(arg);
        shape.splice(listed.clone(), [length.clone()]);
        operands.push(b.reshape(arg, &shape).and_then(|flat| b.move_axis(flat, batch, 0))?);
        shape.remove(batch);
        types.push(Type::new(b.dtype(arg), shape));
    }
    let body = trace(b, types, |b, params| Ok(vec![read_and_write(b, batch, monoid, params)?]))?;
    let scan = Scan { body, length, captures: 0, carries: 1, reverse: false };
    b.apply(Op::Region(Region::Scan(scan)), &operands)
}

/// The mean of the tangents of the old element and the updates that reach the new one.
fn extremum(
    b: &mut Builder,
    batch: usize,
    monoid: Monoid,
    args: &[Dual],
    y: Value,
) -> Result<Value> {
    let indices = primals(&args[2..]);
    let landed = b.apply(Op::Gather { batch }, &[&[y], &indices[..]].concat())?;
    let (mut ones, mut tangents) = (vec![], vec![]);
    for (arg, extremum) in args.iter().zip([y, landed]) {
        let (reaches, t) = (fold::attains(b, monoid, arg.primal, extremum)?, arg.dense(b)?);
        ones.push(b.cast(reaches, b.dtype(y).accumulator())?);
        tangents.push(b.masked(reaches, t)?);
    }
    let add = Op::Scatter { batch, combine: Some(Monoid::Sum) };
    let count = b.apply(add.clone(), &[ones, indices.clone()].concat())?;
    let sum = b.apply(add, &[tangents, indices].concat())?;
    fold::share(b, sum, count, y)
}
