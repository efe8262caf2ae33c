//! Prices an op by building it and counting, so that no table can fall out of step.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use tensure_ir::DType;
use tensure_ir::op::{Binary, Elementwise};

use super::{apply, lane};
use crate::kernel::{BinaryOp, Builder, Expr, Lane, Stmt, Target, Ty, UnaryOp};

/// Costs do not depend on the processor, so neither does what is fused.
const TARGET: Target = Target {
    vector_bytes: 64,
    vector_registers: 32,
    splits_floats: false,
    converts_f16: true,
    dots_bytes: false,
};

/// A division or a square root, in the time of simple instructions.
const DIVISION: u32 = 10;

/// A host call for every lane.
const HOST_CALLS: u32 = 2000;

/// Roughly the number of vector instructions in `op`, given the dtype of its last operand.
pub fn cost(op: Elementwise, dtype: DType) -> u32 {
    thread_local! {
        static KNOWN: RefCell<FxHashMap<(Elementwise, DType), u32>> = RefCell::default();
    }
    KNOWN.with_borrow_mut(|known| *known.entry((op, dtype)).or_insert_with(|| count(op, dtype)))
}

fn count(op: Elementwise, dtype: DType) -> u32 {
    if op == Elementwise::Binary(Binary::Polygamma) {
        return HOST_CALLS;
    }
    let mut b = Builder::new(TARGET, 0);
    let widest = lane(dtype).bytes().max(lane(op.result(dtype).unwrap_or(dtype)).bytes());
    let operand = |position| {
        let is_condition = op == Elementwise::Select && position == 0;
        let lane = if is_condition { Lane::M32 } else { lane(dtype) };
        b.define_here(Expr::LaneNumbers, Ty::Vector(lane, TARGET.vector_bytes / widest))
    };
    let args: Vec<_> = (0..op.arity()).map(operand).collect();
    apply(&mut b, op, dtype, &args);
    let weight = |stmt: &Stmt| match stmt {
        Stmt::Let(_, Expr::Constant(_) | Expr::LaneNumbers | Expr::Bitcast(_)) => 0,
        Stmt::Let(_, Expr::Binary(BinaryOp::Div, ..) | Expr::Unary(UnaryOp::Sqrt, _)) => DIVISION,
        _ => 1,
    };
    b.finish().body.iter().map(weight).sum()
}
