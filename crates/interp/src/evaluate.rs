//! Walks a program node by node. A value is handed over, not copied, at its last use, so memory
//! is freed early and an op that owns its operand may update it in place.

use tensure_ir::op::Source;
use tensure_ir::{
    Code, DType, Dim, Error, Node, Op, Program, Result, Scalar, Type, Value, ensure, error,
};
use tensure_runtime::{Routine, Tensor, interrupt};

use crate::{fold, indexing, layout, region, scalar};

/// Runs a program without symbolic sizes on arguments of its parameters' types.
pub fn run(program: &Program, args: &[Tensor]) -> Result<Vec<Tensor>> {
    let (given, needed) = (args.len(), program.params().len());
    ensure!(given == needed, InvalidArgument, "the program takes {needed} arguments, not {given}");
    for (param, arg) in program.params().iter().zip(args) {
        let (name, needed, given) = (&param.name, program.ty(param.value), arg.ty());
        let code = if given.dtype == needed.dtype { Code::ShapeMismatch } else { Code::DType };
        if given != *needed {
            return Err(Error::new(code, format!("{name} must be {needed}, but is {given}")));
        }
    }
    Evaluator::new(program).run(args.to_vec())
}

/// A program that is ready to run any number of times.
pub(crate) struct Evaluator<'a> {
    program: &'a Program,
    order: Vec<&'a Node>,
    /// How often each value is an operand or a result.
    uses: Vec<u32>,
}

/// Each value that has been computed and is still needed, with the number of its uses to come.
struct Environment(Vec<(Option<Tensor>, u32)>);

impl Environment {
    fn define(&mut self, value: Value, tensor: Tensor) {
        let (slot, uses) = &mut self.0[value.index()];
        *slot = (*uses > 0).then_some(tensor);
    }

    fn consume(&mut self, values: &[Value]) -> Vec<Tensor> {
        let consume = |value: &Value| {
            let (slot, uses) = &mut self.0[value.index()];
            *uses -= 1;
            if *uses == 0 { slot.take() } else { slot.clone() }.expect("defined before its uses")
        };
        values.iter().map(consume).collect()
    }
}

impl<'a> Evaluator<'a> {
    pub fn new(program: &'a Program) -> Self {
        let mut uses = vec![0; program.value_count()];
        let operands = program.nodes().iter().flat_map(|node| &node.args);
        operands.chain(program.results()).for_each(|value| uses[value.index()] += 1);
        Self { program, order: scatters_last(program), uses }
    }

    pub fn run(&self, args: Vec<Tensor>) -> Result<Vec<Tensor>> {
        // A loop polls even if its body has no node.
        interrupt::poll()?;
        let program = self.program;
        let mut values = Environment(self.uses.iter().map(|&uses| (None, uses)).collect());
        program.params().iter().zip(args).for_each(|(param, arg)| values.define(param.value, arg));
        for node in &self.order {
            let results = self.apply(node, values.consume(&node.args));
            let results = results.map_err(|error| error.at(node.location.as_ref()))?;
            node.results().zip(results).for_each(|(value, tensor)| values.define(value, tensor));
            interrupt::poll()?;
        }
        Ok(values.consume(program.results()))
    }

    fn apply(&self, node: &Node, mut args: Vec<Tensor>) -> Result<Vec<Tensor>> {
        let shape = || sizes(self.program.ty(node.result()));
        let result = match &node.op {
            Op::Source(op) => source(op),
            Op::Elementwise(op) => scalar::map(*op, &args),
            Op::Layout(op) => layout::apply(op, &args, &shape()?),
            Op::Reduce { monoid, axes } => fold::reduce(*monoid, &args[0], axes, &shape()?),
            Op::Cumulative { monoid, axis, reverse } => {
                fold::cumulative(*monoid, &args[0], *axis, *reverse)
            }
            Op::Contract(contract) => fold::contract(contract, &args[0], &args[1], &shape()?),
            Op::Gather { batch } => indexing::gather(&args[0], &args[1..], *batch, &shape()?),
            Op::Scatter { batch, combine } => {
                let x = args.remove(0);
                indexing::scatter(x, &args[0], &args[1..], *batch, *combine)
            }
            Op::Argsort | Op::Factor(_) | Op::Hartley { .. } => {
                let types: Vec<_> = node.args.iter().map(|&arg| self.program.ty(arg)).collect();
                return Routine::new(&node.op, &types)?.apply(&args);
            }
            Op::Region(op) => return region::apply(op, args),
            Op::StopGradient => return Ok(args),
            Op::Check { code, message } => return check(*code, message, &args).map(|()| vec![]),
        };
        Ok(vec![result?])
    }
}

/// The nodes after the parameters, with each scatter put off until its result is read. Other
/// readers of its operand then come first, and leave it free to be updated in place.
fn scatters_last(program: &Program) -> Vec<&Node> {
    let (mut order, mut waiting) = (vec![], Vec::<&Node>::new());
    for node in &program.nodes()[program.params().len()..] {
        let is_waiting =
            |arg: &Value| waiting.binary_search_by_key(arg, |node| node.result()).is_ok();
        if matches!(node.op, Op::Scatter { .. }) {
            waiting.push(node);
            continue;
        }
        if node.args.iter().any(is_waiting) {
            order.append(&mut waiting);
        }
        order.push(node);
    }
    order.append(&mut waiting);
    order
}

fn source(op: &Source) -> Result<Tensor> {
    let index = |value: i128| Scalar::from_int(DType::I64, value);
    match op {
        Source::Param(_) => Err(error!(Internal, "a parameter follows other nodes")),
        Source::Constant(literal) => Tensor::from_literal(literal),
        Source::Iota(length) => {
            let length = size(length)?;
            Tensor::from_scalars(DType::I64, &[length], (0..length as i128).map(index))
        }
        Source::Size(dim) => Ok(Tensor::scalar(index(constant(dim)?.into()))),
    }
}

fn check(code: Code, message: &str, args: &[Tensor]) -> Result<()> {
    if integer(&args[0]) != 0 {
        return Ok(());
    }
    Err(Error::of_check(code, message, args[1..].iter().map(integer)))
}

/// The value of a `bool` or `i64` scalar.
pub(crate) fn integer(scalar: &Tensor) -> i64 {
    scalar.get(0).to_int().expect("typed as an integer") as i64
}

pub(crate) fn constant(dim: &Dim) -> Result<i64> {
    dim.as_constant().ok_or_else(|| unknown(dim))
}

pub(crate) fn size(dim: &Dim) -> Result<usize> {
    dim.as_usize().ok_or_else(|| unknown(dim))
}

pub(crate) fn sizes(ty: &Type) -> Result<Vec<usize>> {
    ty.shape.iter().map(size).collect()
}

fn unknown(dim: &Dim) -> Error {
    error!(InvalidArgument, "size {dim} has no value")
        .with_help("make each symbol solvable from the shapes of the inputs")
}
