//! `debug_nans`: a call whose results hold a NaN fails, and says where that NaN was made.
//!
//! The program runs as usual, and only its results are searched. If one holds a NaN, the program as
//! written runs again with each NaN's origin beside it. So a NaN that reaches no result, such as
//! one that `where` leaves out, is never blamed.

mod origins;

use std::sync::Arc;

use tensure_ir::op::{Binary, Elementwise, Source, Unary};
use tensure_ir::{DType, Error, Op, Pass, Program, Result, Scalar, error};
use tensure_runtime::Tensor;

use crate::backend::Engine;
use crate::{Backend, Compiled, Math, Options, compile};
use origins::{Site, Stamp, Traced};

/// A compiled program whose results are searched after each call.
#[derive(Debug)]
pub(crate) struct Watched {
    pub compiled: Arc<Compiled>,
    /// As written, with its own locations: compiled code is shared with equal programs.
    pub program: Program,
    backend: Backend,
}

impl Watched {
    /// `program` has no custom rules left.
    pub fn new(program: &Program, options: &Options) -> Result<Self> {
        let compiled = compile(program, &Options { debug_nans: false, ..options.clone() })?;
        Ok(Self { compiled, program: program.clone(), backend: options.backend })
    }

    pub fn run(&self, args: &[Tensor]) -> Result<Vec<Tensor>> {
        let results = self.compiled.run(args)?;
        match results.iter().position(has_nan) {
            None => Ok(results),
            Some(position) => Err(self.blame(args, position)?),
        }
    }

    fn blame(&self, args: &[Tensor], result: usize) -> Result<Error> {
        let Traced { program, sites } = origins::trace(&self.program)?;
        let options = Options { math: Math::Exact, backend: self.backend, ..Options::default() };
        let engine = Engine::new(&program, &options)?;
        let run = |time: i64| -> Result<Vec<i64>> {
            let time = Tensor::scalar(Scalar::from_int(DType::I64, time.into()));
            let found = engine.run(&[args, &[time]].concat())?;
            Ok(found.iter().map(|number| number.as_slice::<i64>()[0]).collect())
        };
        let Some(Stamp { time, site }) = Stamp::read(run(0)?[0]) else {
            let error =
                error!(NotFinite, "result {result} holds NaN, but only once it is optimized");
            return Ok(error.with_help(r#"regrouped arithmetic overflowed: try math="exact""#));
        };
        let site = &sites[site];
        let mut iterations = if site.loops > 0 { run(time)?.split_off(1) } else { vec![] };
        iterations.truncate(site.loops);
        Ok(self.report(site, &iterations))
    }

    fn report(&self, site: &Site, iterations: &[i64]) -> Error {
        let (name, ty) = (site.op.name(), &site.ty);
        let pass = match site.location.as_ref().map_or(Pass::Primal, |location| location.pass) {
            Pass::Primal => "the forward pass",
            Pass::Tangent => "the forward pass's derivative",
            Pass::Backward => "the backward pass",
        };
        let iteration = match iterations {
            [] => String::new(),
            [only] => format!(", at iteration {only} of the loop"),
            [outer @ .., inner] => {
                let outer = outer.iter().rev().map(|at| format!(", within iteration {at}"));
                format!(", at iteration {inner} of the inner loop{}", String::from_iter(outer))
            }
        };
        let error = match &site.op {
            Op::Source(Source::Param(position)) => {
                error!(NotFinite, "the arguments already hold NaN, in array {position}, a {ty}")
                    .with_help("the arrays of all the arguments count from 0, in their order")
            }
            Op::Source(_) => error!(NotFinite, "a constant {ty} brings NaN into {pass}{iteration}"),
            _ => error!(NotFinite, "{name} makes the first NaN, in {pass}{iteration}"),
        };
        let is_derivative = site.location.as_ref().is_some_and(|at| at.pass != Pass::Primal);
        let slope = "the derivative of this line is infinite or undefined here, as those of sqrt \
                     and of a norm are at 0: keep its operand away from that point";
        let help = if is_derivative { Some(slope) } else { cause(&site.op) };
        help.into_iter().fold(error, Error::with_help).at(site.location.as_ref())
    }
}

fn has_nan(tensor: &Tensor) -> bool {
    match tensor.dtype() {
        DType::F32 => tensor.as_slice::<f32>().iter().fold(false, |any, x| any | x.is_nan()),
        DType::F64 => tensor.as_slice::<f64>().iter().fold(false, |any, x| any | x.is_nan()),
        dtype => dtype.is_float() && tensor.elements().any(|x| x.to_f64().is_nan()),
    }
}

/// How an op comes to make a NaN of operands that have none.
fn cause(op: &Op) -> Option<&'static str> {
    use {Binary as B, Unary as U};
    let unary = |ops: &[U]| ops.iter().any(|&it| *op == Op::Elementwise(Elementwise::Unary(it)));
    let binary = |ops: &[B]| ops.iter().any(|&it| *op == Op::Elementwise(Elementwise::Binary(it)));
    let is_sum = matches!(op, Op::Reduce { .. } | Op::Cumulative { .. } | Op::Contract(_));
    let causes = [
        (unary(&[U::Sqrt, U::Rsqrt, U::Log, U::Log2, U::Log10]), "its operand is negative"),
        (unary(&[U::Log1p]), "its operand is below -1"),
        (unary(&[U::Asin, U::Acos, U::Atanh, U::Erfinv]), "its operand lies outside [-1, 1]"),
        (unary(&[U::Acosh]), "its operand is below 1"),
        (unary(&[U::Sin, U::Cos, U::Tan]), "its operand is infinite"),
        (binary(&[B::Add, B::Sub]), "two infinities cancel: look for an overflow before it"),
        (binary(&[B::Mul]), "it multiplies 0 by an infinity"),
        (binary(&[B::Div]), "it divides 0 by 0, or one infinity by another"),
        (binary(&[B::Rem]), "its divisor is 0, or its dividend is infinite"),
        (binary(&[B::Pow]), "it raises a negative number to a fractional power"),
        (is_sum, "an infinity meets 0 or its opposite: look for an overflow before it"),
        (matches!(op, Op::Factor(_)), "the matrix is singular, or not positive definite"),
    ];
    causes.into_iter().find_map(|(applies, cause)| applies.then_some(cause))
}
