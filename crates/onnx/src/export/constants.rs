//! Does the work on constants once, while exporting. It runs on the interpreter, whose bits are
//! the same on every machine, and it never makes the stored weights larger.

use tensure_ir::op::{Layout, Source};
use tensure_ir::{Builder, Literal, Node, Op, Program, Result, Type, Value};
use tensure_runtime::Tensor;

/// A result of this many bytes may be stored, however small its operands are.
const SMALL: usize = 64;
/// Larger work is left to the runtime, which is quicker at it than the interpreter.
const MOST_STEPS: usize = 1 << 28;

/// `op` of one constant.
pub(super) fn apply(op: Op, literal: Literal) -> Result<Literal> {
    let mut builder = Builder::new();
    let constant = builder.constant(literal)?;
    let result = builder.apply(op, &[constant])?;
    Ok(evaluate(&builder.finish(&[result]))?.remove(0))
}

fn evaluate(closed: &Program) -> Result<Vec<Literal>> {
    tensure_interp::run(closed, &[])?.iter().map(Tensor::to_literal).collect()
}

/// How many steps the interpreter takes for `node`, if it may be asked to.
fn steps(program: &Program, node: &Node) -> Option<usize> {
    let volume = |value: Value| program.ty(value).volume().as_usize();
    match &node.op {
        Op::Contract(contract) => {
            let summed = contract.summed.iter().map(|pair| &program.ty(node.args[0]).shape[pair.0]);
            volume(node.result())?.checked_mul(tensure_ir::Dim::product(summed).as_usize()?)
        }
        Op::Source(Source::Constant(_)) => Some(0),
        Op::Layout(Layout::Slice { start, .. } | Layout::Pad { start, .. })
            if start.as_constant().is_none() =>
        {
            None
        }
        Op::Source(Source::Iota(_))
        | Op::Elementwise(_)
        | Op::Layout(_)
        | Op::Reduce { .. }
        | Op::Cumulative { .. }
        | Op::Gather { .. }
        | Op::Scatter { .. }
        | Op::Argsort
        | Op::StopGradient => program.ty(node.result()).bytes(),
        // The bits of the library routines depend on the instruction set.
        Op::Source(Source::Param(_) | Source::Size(_))
        | Op::Factor(_)
        | Op::Hartley { .. }
        | Op::Region(_)
        | Op::Check { .. } => None,
    }
}

/// `program` with constants in place of the values that are computed from constants alone.
pub(super) fn fold(program: &Program) -> Result<Program> {
    // For each value that is known, the bytes of the constants that it comes from.
    let mut sources: Vec<Option<usize>> = vec![None; program.value_count()];
    for node in program.nodes() {
        if steps(program, node).is_some_and(|steps| steps <= MOST_STEPS) {
            sources[node.result().index()] = match &node.op {
                Op::Source(Source::Constant(literal)) => Some(literal.bytes().len()),
                _ => node
                    .args
                    .iter()
                    .try_fold(0_usize, |sum, arg| Some(sum.saturating_add(sources[arg.index()]?))),
            };
        }
    }

    let (mut needed, mut stored) = (vec![false; program.value_count()], vec![]);
    program.results().iter().for_each(|value| needed[value.index()] = true);
    for node in program.nodes().iter().rev() {
        if !node.op.can_fail() && !node.results().any(|value| needed[value.index()]) {
            continue;
        }
        // These cost nothing in the graph, or are folded in the layout that their user needs.
        let is_free = matches!(
            node.op,
            Op::Source(Source::Constant(_))
                | Op::Layout(
                    Layout::Broadcast { .. }
                        | Layout::Reshape(_)
                        | Layout::Transpose(_)
                        | Layout::Windows { .. }
                )
        );
        let is_smaller = |value: &Value| {
            sources[value.index()]
                .is_some_and(|bytes| program.ty(*value).bytes() <= Some(bytes.max(SMALL)))
        };
        match node.results().next().filter(|value| !is_free && is_smaller(value)) {
            Some(value) => stored.push(value),
            None => node.args.iter().for_each(|arg| needed[arg.index()] = true),
        }
    }
    if stored.is_empty() {
        return Ok(program.clone());
    }

    let (mut closed, mut copies) = (Builder::new(), vec![None; program.value_count()]);
    for node in program.nodes() {
        if let Some(value) = node.results().next().filter(|value| sources[value.index()].is_some())
        {
            let args: Vec<_> = node.args.iter().filter_map(|arg| copies[arg.index()]).collect();
            copies[value.index()] = Some(closed.apply(node.op.clone(), &args)?);
        }
    }
    let wanted: Vec<_> = stored.iter().filter_map(|value| copies[value.index()]).collect();
    let mut literals = vec![None; program.value_count()];
    for (value, literal) in stored.iter().zip(evaluate(&closed.finish(&wanted))?) {
        literals[value.index()] = Some(literal);
    }

    let mut builder = Builder::new();
    builder.inherit(program);
    let params = builder.params_of(program, Type::clone);
    let results = builder.rewrite(program, &params, |builder, node, args| {
        match node.results().next().and_then(|value| literals[value.index()].take()) {
            Some(literal) => Ok(vec![builder.constant(literal)?]),
            None => builder.apply_all(node.op.clone(), args),
        }
    })?;
    Ok(builder.finish(&results))
}
