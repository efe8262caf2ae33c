//! Rewrites one level of a concrete program into the forms that lowering expects, with the same
//! values.
//!
//! Afterwards no op but a region or routine has an empty operand or result, nothing accumulates
//! in a narrow float, every contraction is worth a matrix kernel, and elementwise work happens
//! before the broadcasts that would repeat it. One op changes its meaning: see [`integers`].

mod contract;
mod elementwise;
mod integers;
mod order;
mod overlap;
mod view;

use rustc_hash::FxHashSet;
use tensure_ir::op::{Layout, Monoid, Source};
use tensure_ir::{Builder, Dim, Node, Op, Program, Result, Value};

use crate::kernel::Target;

/// `varying` tells for each parameter whether it changes from one run of the program to the next.
pub fn prepare(program: &Program, varying: &[bool], target: Target) -> Result<Program> {
    let mut builder = Builder::new();
    let args = builder.params(program.param_types());
    let given = args.iter().zip(varying).filter_map(|(&arg, &varies)| varies.then_some(arg));
    let (mut varying, mut laid_out): (FxHashSet<_>, _) = (given.collect(), FxHashSet::default());
    let results = builder.rewrite(program, &args, |b, node, args| {
        let mut preparer = Preparer { b, varying: &varying, laid_out: &mut laid_out, target };
        let results = preparer.rewrite(program, node, args)?;
        if args.iter().any(|arg| varying.contains(arg)) {
            varying.extend(&results);
        }
        Ok(results)
    })?;
    Ok(builder.finish(&results))
}

struct Preparer<'a> {
    b: &'a mut Builder,
    /// The operands that cannot be computed ahead.
    varying: &'a FxHashSet<Value>,
    /// The transposes that only present a chosen [`order`] of axes as the one that was written.
    laid_out: &'a mut FxHashSet<Value>,
    target: Target,
}

impl Preparer<'_> {
    fn is_empty(&self, x: Value) -> bool {
        self.b.ty(x).shape.contains(&Dim::ZERO)
    }

    fn size(&self, x: Value, axis: usize) -> usize {
        self.b.ty(x).shape[axis].as_usize().expect("only concrete programs are lowered")
    }

    fn rewrite(&mut self, program: &Program, node: &Node, args: &[Value]) -> Result<Vec<Value>> {
        if matches!(node.op, Op::Region(_) | Op::Check { .. } | Op::Factor(_)) {
            return self.b.apply_all(node.op.clone(), args);
        }
        let ty = program.ty(node.result());
        let any_empty = args.iter().any(|&arg| self.is_empty(arg));
        let result = match &node.op {
            _ if ty.shape.contains(&Dim::ZERO) => self.b.full(ty, 0.0),
            Op::Reduce { monoid, .. } if any_empty => {
                self.b.fill(monoid.identity(ty.dtype), &ty.shape)
            }
            Op::Scatter { .. } if any_empty => Ok(args[0]),
            Op::Layout(Layout::Concat(axis)) => {
                let parts: Vec<_> = args.iter().copied().filter(|&x| !self.is_empty(x)).collect();
                self.concat(&parts, *axis)
            }
            _ if any_empty => self.b.full(ty, 0.0),
            Op::StopGradient => Ok(args[0]),
            Op::Source(Source::Constant(literal)) => match literal.uniform() {
                Some(value) => self.b.fill(value, &ty.shape),
                None => self.b.constant(literal.clone()),
            },
            Op::Source(Source::Size(dim)) => self.b.size(dim),
            Op::Elementwise(op) => self.elementwise(*op, args),
            Op::Layout(Layout::Overlap { window, length }) => {
                self.widened(args, |this, x| this.overlap(x[0], *window, length))
            }
            Op::Layout(layout) => self.view(layout.clone(), args[0]),
            Op::Reduce { monoid, axes } => {
                self.widened(args, |this, x| this.reduce(*monoid, x[0], axes))
            }
            // The running extreme of a repeated number is that number.
            Op::Cumulative { monoid: Monoid::Max | Monoid::Min, axis, .. }
                if !self.unbroadcast(args[0]).1.contains(axis) =>
            {
                Ok(args[0])
            }
            Op::Cumulative { .. } => self.widened(args, |this, x| this.b.apply(node.op.clone(), x)),
            Op::Contract(axes) => self.widened(args, |this, x| this.contract(axes, x[0], x[1])),
            Op::Source(Source::Param(_) | Source::Iota(_))
            | Op::Gather { .. }
            | Op::Scatter { .. }
            | Op::Argsort
            | Op::Factor(_)
            | Op::Hartley { .. }
            | Op::Region(_)
            | Op::Check { .. } => self.b.apply(node.op.clone(), args),
        };
        Ok(vec![result?])
    }

    /// Runs `build` in the operands' accumulator type, and rounds once.
    fn widened(
        &mut self,
        args: &[Value],
        build: impl FnOnce(&mut Self, &[Value]) -> Result<Value>,
    ) -> Result<Value> {
        let dtype = self.b.dtype(args[0]);
        let wide = args.iter().map(|&arg| self.cast(arg, dtype.accumulator()));
        let wide = wide.collect::<Result<Vec<_>>>()?;
        let result = build(self, &wide)?;
        self.cast(result, dtype)
    }
}
