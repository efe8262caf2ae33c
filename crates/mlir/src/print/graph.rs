//! Walks a program node by node. A value that has one reader stays a rule for that reader to write
//! out; one that has more is stored, unless it is only a view.

use std::cell::RefCell;

use tensure_ir::op::{Elementwise, Source};
use tensure_ir::{DType, Literal, Node, Op, Program, Type};

use super::array::{Array, Work};
use super::carry::Arrays;
use super::checks::Failure;
use super::sizes::Symbols;
use super::var::Ty;
use super::writer::{Id, Writer, list};
use super::{factor, fold, hartley, indexing, layout, scalar, sort};

/// A constant with more elements is written in hexadecimal, or stays outside a library's text.
const SMALL_CONSTANT: usize = 64;

pub struct Printer<'w> {
    pub w: &'w Writer,
    pub failures: RefCell<Vec<Failure>>,
    /// The large constants of a library, each with the parameter that points to it.
    pub constants: RefCell<Vec<(Literal, Id)>>,
}

impl<'w> Printer<'w> {
    /// Zeros of a type, which also stand for the type itself.
    pub fn zeros(&self, ty: &Type, symbols: &Symbols<'w>) -> Array<'w> {
        Array::zeros(self.w, ty.dtype, &symbols.shape(&ty.shape))
    }

    pub fn run(
        &self,
        program: &Program,
        args: &[Array<'w>],
        symbols: &Symbols<'w>,
        status: &mut Arrays<'w>,
    ) -> Arrays<'w> {
        let mut readers = vec![0; program.value_count()];
        for node in program.nodes() {
            // An elementwise op reads an operand once, however often it names it.
            let is_repeat = |at: usize| {
                matches!(node.op, Op::Elementwise(_)) && node.args[..at].contains(&node.args[at])
            };
            let read = node.args.iter().enumerate().filter(|&(at, _)| !is_repeat(at));
            read.for_each(|(_, arg)| readers[arg.index()] += 1);
        }
        program.results().iter().for_each(|result| readers[result.index()] += 1);

        let mut values: Arrays = vec![];
        for (position, node) in program.nodes().iter().enumerate() {
            let like: Arrays =
                node.results().map(|it| self.zeros(program.ty(it), symbols)).collect();
            let results = if let Some(arg) = args.get(position) {
                vec![arg.clone()]
            } else if like.iter().all(Array::is_empty) && !node.op.can_fail() {
                like.clone()
            } else {
                self.apply((program, node), &values, &like, (symbols, status))
            };
            for (result, like) in results.iter().zip(&like) {
                let result = result.conformed(&like.shape).unwrapped();
                values.push(if readers[values.len()] > 1 { result.cheap() } else { result });
            }
        }
        program.results().iter().map(|result| values[result.index()].clone()).collect()
    }

    /// `like` has the types of the results.
    fn apply(
        &self,
        (program, node): (&Program, &Node),
        values: &[Array<'w>],
        like: &[Array<'w>],
        (symbols, status): (&Symbols<'w>, &mut Arrays<'w>),
    ) -> Arrays<'w> {
        let args: Arrays = node.args.iter().map(|arg| values[arg.index()].clone()).collect();
        let may_be_empty = || !program.ty(node.args[0]).shape.iter().all(|dim| dim.at_least(1));
        let result = match &node.op {
            Op::Source(source) => self.source(source, &like[0], symbols),
            Op::Elementwise(op) => elementwise(*op, node, &args, like[0].dtype),
            Op::Layout(op) => layout::apply(op, &args, &like[0].shape, symbols),
            Op::Reduce { monoid, axes } => fold::reduce(*monoid, &args[0], axes),
            Op::Cumulative { monoid, axis, reverse } => {
                fold::cumulative(*monoid, &args[0], *axis, *reverse)
            }
            Op::Contract(op) => fold::contract(op, &args[0], &args[1], &like[0].shape),
            Op::Gather { batch } => {
                indexing::gather(&args[0], &args[1..], *batch, (&like[0].shape, may_be_empty()))
            }
            Op::Scatter { batch, combine } => indexing::scatter(
                &args[0],
                &args[1],
                &args[2..],
                (*batch, *combine, may_be_empty()),
            ),
            Op::Argsort => sort::argsort(&args[0]),
            Op::Factor(op) => return factor::apply(*op, &args),
            Op::Hartley { axes } => hartley::transform(&args[0], axes),
            Op::Region(region) => return self.region(region, &args, like, (symbols, status)),
            Op::StopGradient => return args,
            Op::Check { code, message } => {
                let (message, location) = (message.clone(), node.location.clone());
                let failure = Failure { code: *code, message, witnesses: args.len() - 1, location };
                self.check(status, &args[0], failure, &args[1..]);
                return vec![];
            }
        };
        vec![result]
    }

    fn source(&self, source: &Source, like: &Array<'w>, symbols: &Symbols<'w>) -> Array<'w> {
        match source {
            Source::Param(_) => unreachable!("a parameter is no op to apply"),
            Source::Constant(literal) => self.constant(literal, like),
            Source::Iota(_) => {
                Array::deferred((self.w, DType::I64, &like.shape), Work::Moves, &[], |at| {
                    at[0].to(Ty::I64)
                })
            }
            Source::Size(dim) => Array::uniform(DType::I64, &[], symbols.dim(dim).to(Ty::I64)),
        }
    }

    fn constant(&self, literal: &Literal, like: &Array<'w>) -> Array<'w> {
        let (w, ty) = (self.w, self.w.element(like.dtype));
        if let Some(value) = literal.uniform() {
            return Array::uniform(like.dtype, &like.shape, w.value(value));
        }
        let is_small = literal.elements().len() <= SMALL_CONSTANT;
        if w.target.is_library() && !is_small {
            let mut constants = self.constants.borrow_mut();
            let known = constants.iter().position(|(known, _)| known == literal);
            let at = known.unwrap_or(constants.len());
            constants.extend(known.is_none().then(|| (literal.clone(), w.named("constant"))));
            return super::entry::borrow(like, constants[at].1, false).1;
        }
        // MLIR packs the hexadecimal form of `i1` in a way that has changed between versions.
        let elements = if is_small || ty == Ty::BOOL {
            let mut rows: Vec<_> = literal.elements().map(|x| ty.literal(x.bits())).collect();
            for &size in literal.shape().iter().rev() {
                rows = rows.chunks(size).map(|row| format!("[{}]", list(row))).collect();
            }
            rows.concat()
        } else {
            let digits = literal.bytes().iter().flat_map(|byte| [byte >> 4, byte & 15]);
            let digits = digits.map(|digit| char::from(b"0123456789ABCDEF"[usize::from(digit)]));
            format!("\"0x{}\"", digits.collect::<String>())
        };
        let id = w.hoisted(format!("dense<{elements}> : {}", like.ty()), || w.named("constant"));
        Array::of_tensor(w, like.dtype, &like.shape, id)
    }
}

fn elementwise<'w>(op: Elementwise, node: &Node, args: &[Array<'w>], result: DType) -> Array<'w> {
    let dtype = args[args.len() - 1].dtype;
    let first = |at: usize| node.args.iter().position(|arg| *arg == node.args[at]).unwrap_or(at);
    let firsts: Vec<_> = (0..args.len()).map(first).collect();
    // A repeated operand gives way to a stand-in, so that its rule runs only once.
    let once = |(at, arg): (usize, &Array<'w>)| {
        if firsts[at] == at { arg.clone() } else { Array::zeros(arg.w, arg.dtype, &arg.shape) }
    };
    let distinct: Arrays = args.iter().enumerate().map(once).collect();
    Array::map(result, &distinct, move |x| {
        scalar::apply(op, dtype, &firsts.iter().map(|&at| x[at]).collect::<Vec<_>>())
    })
}
