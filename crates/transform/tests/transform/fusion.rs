//! What `fuse` admits, and where it points when it refuses.

use tensure_ir::op::{Contract, Monoid, Region};
use tensure_ir::{Builder, Code, Op, Program, Result, Value};
use tensure_transform::check_fusible;

use crate::harness::{Spell, function};
use crate::refusals::refusal;

type Body = fn(&mut Builder, Value, Value) -> Result<Value>;

fn of_matrix_and_vector(body: Body) -> Program {
    function(&["f64 n n", "f64 n"], |b, x| body(b, x[0], x[1]))
}

fn outer(b: &mut Builder, v: Value) -> Result<Value> {
    b.apply(Op::Contract(Contract { batch: vec![], summed: vec![] }), &[v, v])
}

#[test]
fn staged_reductions_and_thin_products_are_fusible() {
    let bodies: [Body; 5] = [
        |b, a, _| {
            let total = b.sum(a).and_then(|total| b.broadcast(total, &b.shape(a), &[]))?;
            b.div(a, total).and_then(|y| b.reduce(Monoid::Max, y, &[1]))
        },
        |b, a, v| b.dot(a, v).and_then(|y| b.sin(y)),
        |b, a, v| b.dot(a, v).and_then(|y| b.dot(y, v)),
        |b, a, v| outer(b, v).and_then(|y| b.add(y, a)).and_then(|y| b.sum(y)),
        |b, a, v| b.reshape(v, &[b.shape(v).remove(0), 1.into()]).and_then(|v| b.dot(a, v)),
    ];
    bodies.into_iter().for_each(|body| check_fusible(&of_matrix_and_vector(body)).unwrap());
}

#[test]
fn what_needs_a_temporary_is_refused_at_its_op() {
    let bodies: [Body; 7] = [
        |b, a, _| b.on_line(2).dot(a, a),
        |b, a, v| b.dot(a, v).and_then(|y| b.sin(y)).and_then(|y| b.on_line(2).dot(a, y)),
        |b, _, v| outer(b, v).and_then(|y| b.on_line(2).reduce(Monoid::Sum, y, &[0])),
        |b, _, v| b.on_line(2).apply(Op::Argsort, &[v]),
        |b, _, v| b.on_line(2).apply(Op::Hartley { axes: vec![0] }, &[v]),
        |b, _, v| Ok(b.on_line(2).scan(function(&["f64"], |b, x| b.sin(x[0])), [0, 0], &[v])?[0]),
        |b, a, _| {
            let body = function(&["f64 n n"], |b, x| b.on_line(2).dot(x[0], x[0]));
            Ok(b.on_line(1).region(Region::Checkpoint(body), &[a])?[0])
        },
    ];
    for body in bodies {
        assert_eq!(
            refusal(check_fusible(&of_matrix_and_vector(body))),
            (Code::NotFusible, Some(2))
        );
    }
}
