//! How far a correct back end may stray from the interpreter, element by element.
//!
//! The program is interpreted once more, carrying a radius beside each element. Radii come only
//! from the freedoms that a back end has: the order of a fold, a fused multiply-add, and a few
//! ulps in a transcendental. So the radius is 0, and the comparison exact, wherever arithmetic is;
//! and it is infinite where rounding could tip a comparison, an index or an overflow.
//!
//! The sign of a zero and the bits of a NaN are not tracked, since a sum's order can change them.

mod fold;
mod printed;
mod scalar;

use tensure_ir::op::{Layout, Monoid, Region, Scan, Source};
use tensure_ir::{DType, Dim, Error, Op, Program, Result, Scalar, Sizes};
use tensure_runtime::Tensor;

use crate::{Case, interpret};

/// The freedoms that a back end has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Math {
    Exact,
    /// A product may be fused into the sum that uses it.
    Contracted,
    /// As `Contracted`, in another project's runtime, which has its own routines and less accurate
    /// functions.
    Foreign,
    /// As `Exact`, with the factorizations and Hartley transforms that are printed as MLIR.
    Printed,
    /// As `Printed`, and a subnormal number may count as zero.
    Flushed,
}

/// The interpreter's value, and for each element the distance within which any right one lies.
#[derive(Clone, Debug)]
pub struct Envelope {
    pub value: Tensor,
    /// Of `f64`. For an integer or a value that is not finite, it is 0 or infinite.
    radius: Tensor,
}

/// The envelopes of the results, or the error that the program must raise; `None` if rounding
/// could change which branch it takes or whether it fails.
pub fn envelopes(case: &Case, math: Math) -> Option<Result<Vec<Envelope>>> {
    match run(&case.program, case.args.iter().cloned().map(Envelope::exact).collect(), math) {
        Ok(results) => Some(Ok(results)),
        Err(Stop::Failed(error)) => Some(Err(error)),
        Err(Stop::Undecided) => None,
    }
}

impl Envelope {
    fn new(value: Tensor, radius: impl Fn(usize) -> f64) -> Self {
        let unknown_if_nan = |radius: f64| if radius.is_nan() { f64::INFINITY } else { radius };
        Self { radius: tabulate(value.shape(), |i| unknown_if_nan(radius(i))), value }
    }

    fn exact(value: Tensor) -> Self {
        Self { radius: Tensor::zeros(DType::F64, value.shape()).expect("a small tensor"), value }
    }

    fn radii(&self) -> &[f64] {
        self.radius.as_slice()
    }

    fn is_exact(&self) -> bool {
        self.radii().iter().all(|&radius| radius == 0.0)
    }

    /// How many elements are pinned down to three digits or better.
    pub fn tight_elements(&self) -> usize {
        let tight = |(x, &radius): (Scalar, &f64)| {
            radius <= 1e-3 * x.to_f64().abs().clamp(1.0, 1e300) || radius == 0.0
        };
        self.value.elements().zip(self.radii()).filter(|&pair| tight(pair)).count()
    }

    /// Describes how `found` leaves the envelope, if it does.
    pub fn check(&self, found: &Tensor) -> Result<(), String> {
        if found.ty() != self.value.ty() {
            return Err(format!("{} should be {}", found.ty(), self.value.ty()));
        }
        let strays = |&i: &usize| {
            let (found, expected, radius) = (found.get(i), self.value.get(i), self.radii()[i]);
            let (x, y) = (found.to_f64(), expected.to_f64());
            let near =
                found.dtype().is_float() && ((x - y).abs() <= radius || x.is_nan() && y.is_nan());
            !(found == expected || near || radius == f64::INFINITY)
        };
        let mut wrong = (0..found.len()).filter(strays);
        let Some(i) = wrong.next() else { return Ok(()) };
        let (x, y) = (Tensor::scalar(found.get(i)), Tensor::scalar(self.value.get(i)));
        let (radius, others) = (self.radii()[i], wrong.count());
        Err(format!(
            "element {i} of {} is {x:?}, not {y:?} ± {radius:e}; {others} more are wrong",
            found.ty()
        ))
    }

    /// A scalar that decides what runs next.
    fn decision(&self) -> Result<i64, Stop> {
        self.value
            .get(0)
            .to_int()
            .filter(|_| self.is_exact())
            .map(|x| x as i64)
            .ok_or(Stop::Undecided)
    }

    /// Does the same to the value and to the radii.
    fn moved(parts: &[Self], by: impl Fn(Vec<Tensor>) -> Result<Tensor>) -> Result<Self> {
        let value = by(parts.iter().map(|part| part.value.clone()).collect())?;
        Ok(Self { value, radius: by(parts.iter().map(|part| part.radius.clone()).collect())? })
    }
}

fn tabulate(shape: &[usize], element: impl Fn(usize) -> f64) -> Tensor {
    let elements: Vec<_> = (0..shape.iter().product()).map(element).collect();
    Tensor::from_slice(DType::F64, shape, &elements).expect("a small tensor")
}

fn single(op: &Op, args: &[Tensor]) -> Result<Tensor> {
    Ok(interpret(op, args)?.remove(0))
}

enum Stop {
    Failed(Error),
    Undecided,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

fn run(program: &Program, mut values: Vec<Envelope>, math: Math) -> Result<Vec<Envelope>, Stop> {
    let loosen = |x| if math == Math::Flushed { printed::flushed(x) } else { x };
    values = values.into_iter().map(loosen).collect();
    for node in &program.nodes()[program.params().len()..] {
        let args = node.args.iter().map(|arg| values[arg.index()].clone()).collect();
        values.extend(apply(&node.op, args, math)?.into_iter().map(loosen));
    }
    Ok(program.results().iter().map(|result| values[result.index()].clone()).collect())
}

fn apply(op: &Op, args: Vec<Envelope>, math: Math) -> Result<Vec<Envelope>, Stop> {
    let values: Vec<_> = args.iter().map(|arg| arg.value.clone()).collect();
    let exact_from = |first: usize| args[first..].iter().all(Envelope::is_exact);
    let all_or_nothing = |exact: bool| {
        let radius = if exact { 0.0 } else { f64::INFINITY };
        Ok(interpret(op, &values)?
            .into_iter()
            .map(|value| Envelope::new(value, |_| radius))
            .collect())
    };
    let value = || single(op, &values);
    let result = match op {
        Op::Region(region) => return self::region(region, args, math),
        Op::Check { .. } if !exact_from(0) => return Err(Stop::Undecided),
        Op::Gather { .. } if !exact_from(1) => return all_or_nothing(false),
        Op::Scatter { .. } if !exact_from(2) => return all_or_nothing(false),
        Op::Factor(_) if math == Math::Foreign => return all_or_nothing(false),
        Op::Hartley { .. } if math == Math::Foreign => fold::transform(&args[0], value()?),
        Op::Factor(_) | Op::Hartley { .. }
            if matches!(math, Math::Printed | Math::Flushed) && exact_from(0) =>
        {
            let results = interpret(op, &values)?.into_iter();
            return Ok(results.map(|value| printed::routine(op, &values[0], value)).collect());
        }
        // Every other back end calls the same routines.
        Op::Argsort | Op::Factor(_) | Op::Hartley { .. } | Op::Check { .. } => {
            return all_or_nothing(exact_from(0));
        }
        Op::Source(Source::Constant(literal)) => Envelope::exact(Tensor::from_literal(literal)?),
        Op::Source(_) => Envelope::exact(value()?),
        Op::Elementwise(op) => scalar::envelope(*op, &args, value()?, math),
        Op::Layout(Layout::Overlap { .. }) => {
            fold::envelope(Monoid::Sum, &args[0], value()?, |_, x| single(op, &[x]))?
        }
        Op::Layout(_) | Op::StopGradient => Envelope::moved(&args, |parts| single(op, &parts))?,
        Op::Reduce { monoid, axes } => fold::envelope(*monoid, &args[0], value()?, |monoid, x| {
            single(&Op::Reduce { monoid, axes: axes.clone() }, &[x])
        })?,
        &Op::Cumulative { monoid, axis, reverse } => {
            fold::envelope(monoid, &args[0], value()?, |monoid, x| {
                single(&Op::Cumulative { monoid, axis, reverse }, &[x])
            })?
        }
        Op::Contract(_) => {
            fold::contraction(&args[0], &args[1], value()?, |a, b| single(op, &[a, b]))?
        }
        Op::Gather { .. } => {
            Envelope::moved(&args[..1], |x| single(op, &[&x, &values[1..]].concat()))?
        }
        Op::Scatter { combine: None, .. } => {
            Envelope::moved(&args[..2], |parts| single(op, &[&parts, &values[2..]].concat()))?
        }
        &Op::Scatter { batch, combine: Some(monoid) } => {
            let add = Op::Scatter { batch, combine: Some(Monoid::Sum) };
            fold::scatter(monoid, &args[0], &args[1], value()?, |x, updates| {
                single(&add, &[&[x, updates], &values[2..]].concat())
            })?
        }
    };
    Ok(vec![result])
}

fn region(region: &Region, mut args: Vec<Envelope>, math: Math) -> Result<Vec<Envelope>, Stop> {
    match region {
        Region::Scan(op) => scan(op, args, math),
        Region::While { test, body } => {
            let captures = args.len() - body.results().len();
            while run(test, args.clone(), math)?[0].decision()? != 0 {
                args.splice(captures.., run(body, args.clone(), math)?);
            }
            Ok(args.split_off(captures))
        }
        Region::Switch(branches) => {
            let index = args.remove(0).decision()?.clamp(0, branches.len() as i64 - 1);
            run(&branches[index as usize], args, math)
        }
        Region::Checkpoint(body) | Region::Custom { body, .. } => run(body, args, math),
        Region::Bind { symbol, body } => {
            let size = Dim::from(args.remove(0).decision()?.max(1));
            run(&body.specialize(&Sizes::from([(symbol.clone(), size)]))?, args, math)
        }
    }
}

fn scan(op: &Scan, mut args: Vec<Envelope>, math: Math) -> Result<Vec<Envelope>, Stop> {
    let inputs = args.split_off(op.captures + op.carries);
    let (length, mut rows) = (op.length.as_usize().expect("a concrete program"), vec![]);
    for step in 0..length {
        let (index, mut operands) =
            (if op.reverse { length - 1 - step } else { step }, args.clone());
        for input in inputs.chunks(1) {
            operands.push(Envelope::moved(input, |x| {
                let (x, width) = (&x[0], x[0].byte_len() / length);
                Tensor::from_bytes(x.dtype(), &x.shape()[1..], &x.bytes()[index * width..][..width])
            })?);
        }
        let mut results = run(&op.body, operands, math)?;
        rows.insert(if op.reverse { 0 } else { step }, results.split_off(op.carries));
        args.splice(op.captures.., results);
    }
    for (output, ty) in op.body.result_types()[op.carries..].iter().enumerate() {
        let shape = [vec![length], ty.sizes().expect("a concrete program")].concat();
        let stack = |dtype, part: fn(&Envelope) -> &Tensor| {
            let bytes: Vec<_> = rows.iter().map(|row| part(&row[output]).bytes()).collect();
            Tensor::from_bytes(dtype, &shape, &bytes.concat())
        };
        args.push(Envelope {
            value: stack(ty.dtype, |x| &x.value)?,
            radius: stack(DType::F64, |x| &x.radius)?,
        });
    }
    Ok(args.split_off(op.captures))
}

/// The limits of a float dtype.
#[derive(Clone, Copy)]
struct Format {
    epsilon: f64,
    tiniest: f64,
    largest: f64,
}

impl Format {
    fn of(dtype: DType) -> Self {
        let at = |bits: u64| Scalar::from_bits(dtype, bits).to_f64();
        let largest = Scalar::greatest_finite(dtype).to_f64();
        Self { epsilon: at(Scalar::from_f64(dtype, 1.0).bits() + 1) - 1.0, tiniest: at(1), largest }
    }

    /// At least the spacing of the numbers near `x`.
    fn ulp(self, x: f64) -> f64 {
        (x.abs() * self.epsilon).max(self.tiniest)
    }
}
