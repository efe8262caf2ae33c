//! Finds the elements of a value while the program is still being built, for the operators that
//! take a shape, an axis or a count from another node.
//!
//! It evaluates the IR that is already there, on demand, so no operator has a second form for
//! shapes. Elements may be symbolic sizes. What only served as a shape is dead code afterwards.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tensure_ir::op::{Binary, Elementwise, Layout, Monoid, Source, Unary};
use tensure_ir::{Builder, Condition, DType, Dim, Error, Op, Result, Scalar, Type, Value, error};
use tensure_runtime::Tensor;

/// The largest input whose value a model is specialized on.
pub const MAX_SPECIALIZED: usize = 64;
/// The largest value that is computed here.
const MAX_ELEMENTS: usize = 1 << 14;

#[derive(Clone)]
pub enum Known {
    Tensor(Tensor),
    /// The elements in row-major order. At least one is symbolic.
    Sizes(Rc<[Dim]>),
}

/// Why the elements of a value are not known.
#[derive(Clone)]
pub enum Lack {
    /// They would be, given the sizes of a call and the values of these inputs of the model.
    Call(BTreeSet<usize>),
    /// They depend on data.
    Data,
}

const SIZES: Lack = Lack::Call(BTreeSet::new());

pub type Outcome = Result<Known, Lack>;

/// What has been found of the values of one builder.
#[derive(Default)]
pub struct Knowledge {
    outcomes: RefCell<FxHashMap<Value, Outcome>>,
    /// The inputs whose values were lacked, anywhere in the model.
    wanted: Rc<RefCell<BTreeSet<usize>>>,
}

/// Whether a value of type `ty` has, or can have, at most `limit` elements.
pub fn is_small(ty: &Type, limit: usize) -> bool {
    let sizes = ty.shape.iter().map(|size| size.as_usize().unwrap_or(1));
    sizes.fold(1, usize::saturating_mul) <= limit
}

fn whole(x: Scalar) -> Option<Dim> {
    match (x.to_int(), x.to_f64()) {
        (Some(value), _) => Some(i64::try_from(value).unwrap_or(i64::MAX).into()),
        (None, value) => (value.fract() == 0.0).then(|| (value as i64).into()),
    }
}

impl Known {
    /// The elements, if all are whole numbers.
    pub fn dims(&self) -> Option<Vec<Dim>> {
        match self {
            Self::Tensor(tensor) => tensor.elements().map(whole).collect(),
            Self::Sizes(sizes) => Some(sizes.to_vec()),
        }
    }

    fn of_dims(dims: Vec<Dim>, ty: &Type) -> Outcome {
        let scalar = |dim: &Dim| Some(Scalar::from_int(ty.dtype, dim.as_constant()?.into()));
        match dims.iter().map(scalar).collect::<Option<Vec<_>>>() {
            Some(scalars) => tensor(ty, scalars).map(Self::Tensor),
            None if dims.iter().any(Dim::overflowed) => Err(SIZES),
            None => Ok(Self::Sizes(dims.into())),
        }
    }
}

fn tensor(ty: &Type, elements: impl IntoIterator<Item = Scalar>) -> Result<Tensor, Lack> {
    Tensor::from_scalars(ty.dtype, &ty.sizes().ok_or(SIZES)?, elements).map_err(|_| Lack::Data)
}

impl Knowledge {
    /// Empty knowledge, for a region of the same model.
    pub fn nested(&self) -> Self {
        Self { outcomes: RefCell::default(), wanted: self.wanted.clone() }
    }

    pub fn wanted(&self) -> BTreeSet<usize> {
        self.wanted.borrow().clone()
    }

    /// States what is known of a parameter. Any other is data.
    pub fn assume(&self, param: Value, outcome: Outcome) {
        self.outcomes.borrow_mut().insert(param, outcome);
    }

    pub fn evaluate(&self, builder: &Builder, value: Value) -> Outcome {
        let mut outcomes = self.outcomes.borrow_mut();
        let mut pending = vec![value];
        while let Some(&next) = pending.last() {
            let args = &builder.producer(next).args;
            if outcomes.contains_key(&next) {
                pending.pop();
            } else if !is_small(builder.ty(next), MAX_ELEMENTS) {
                outcomes.insert(next, Err(Lack::Data));
            } else if args.iter().all(|arg| outcomes.contains_key(arg)) {
                let operands = all_known(args.iter().map(|arg| &outcomes[arg]));
                let outcome = operands.and_then(|operands| derive(builder, next, &operands));
                outcomes.insert(next, outcome);
            } else {
                pending.extend(args);
            }
        }
        outcomes[&value].clone()
    }

    /// The error for a value that is needed. `NOT_SPECIALIZABLE` asks for more to be given.
    pub fn refuse(&self, lack: Lack, ty: &Type) -> Error {
        match lack {
            Lack::Call(inputs) => {
                self.wanted.borrow_mut().extend(inputs);
                error!(NotSpecializable, "the value of {ty} is known only at a call")
            }
            Lack::Data => {
                error!(Unsupported, "the value of {ty} decides a shape, but depends on data")
                    .with_help(format!(
                        "a shape may depend on constants, on sizes, and on inputs of up to \
                         {MAX_SPECIALIZED} elements"
                    ))
            }
        }
    }

    pub fn scalars(&self, builder: &Builder, value: Value) -> Result<Vec<Scalar>> {
        match self.evaluate(builder, value) {
            Ok(Known::Tensor(tensor)) => Ok(tensor.elements().collect()),
            Ok(Known::Sizes(_)) => Err(self.refuse(SIZES, builder.ty(value))),
            Err(lack) => Err(self.refuse(lack, builder.ty(value))),
        }
    }

    pub fn dims(&self, builder: &Builder, value: Value) -> Result<Vec<Dim>> {
        let ty = builder.ty(value);
        let known = self.evaluate(builder, value).map_err(|lack| self.refuse(lack, ty))?;
        known.dims().ok_or_else(|| error!(DType, "{ty} must hold whole numbers"))
    }
}

/// The operands, or all that they lack.
fn all_known<'a>(outcomes: impl Iterator<Item = &'a Outcome>) -> Result<Vec<Known>, Lack> {
    let (mut operands, mut lacked) = (vec![], None::<BTreeSet<usize>>);
    for outcome in outcomes {
        match outcome {
            Ok(known) => operands.push(known.clone()),
            Err(Lack::Call(inputs)) => lacked.get_or_insert_default().extend(inputs),
            Err(Lack::Data) => return Err(Lack::Data),
        }
    }
    lacked.map_or(Ok(operands), |inputs| Err(Lack::Call(inputs)))
}

/// The elements of `value`, from those of its node's operands.
fn derive(builder: &Builder, value: Value, operands: &[Known]) -> Outcome {
    let (node, ty) = (builder.producer(value), builder.ty(value));
    let plain = |known: &Known| match known {
        Known::Tensor(tensor) => Some(tensor.clone()),
        Known::Sizes(_) => None,
    };
    let tensors: Vec<_> = operands.iter().map(plain).collect();
    // The operands whose elements the op only moves.
    let moved = match &node.op {
        // A loop may never end, so none is run here.
        Op::Source(Source::Param(_)) | Op::Region(_) => return Err(Lack::Data),
        Op::Source(Source::Size(dim)) => return Known::of_dims(vec![dim.clone()], ty),
        op if tensors.iter().all(Option::is_some) => {
            let tensors: Vec<_> = tensors.into_iter().flatten().collect();
            let position = value.index() - node.result().index();
            return interpret(op, &tensors).map(|results| Known::Tensor(results[position].clone()));
        }
        Op::Elementwise(Elementwise::Select) => 1..3,
        Op::Layout(Layout::Overlap { .. }) => return Err(SIZES),
        Op::Layout(_) | Op::StopGradient => 0..operands.len(),
        Op::Gather { .. } => 0..1,
        Op::Scatter { combine: None, .. } => 0..2,
        Op::Elementwise(op) => {
            let columns: Option<Vec<_>> = operands.iter().map(Known::dims).collect();
            let columns = columns.ok_or(SIZES)?;
            let (first, last) = (&columns[0], &columns[columns.len() - 1]);
            let dims = first.iter().zip(last).map(|(a, b)| arithmetic(*op, ty.dtype, a, b));
            return Known::of_dims(dims.collect::<Option<_>>().ok_or(SIZES)?, ty);
        }
        Op::Reduce { monoid, .. } if ty.volume() == Dim::ONE => {
            let dims = operands[0].dims().ok_or(SIZES)?.into_iter();
            let total = dims.reduce(|a, b| match monoid {
                Monoid::Sum => a + b,
                Monoid::Prod => a * b,
                Monoid::Max => a.greater(&b),
                Monoid::Min => a.lesser(&b),
            });
            return Known::of_dims(total.into_iter().collect(), ty);
        }
        Op::Source(Source::Constant(_) | Source::Iota(_))
        | Op::Reduce { .. }
        | Op::Cumulative { .. }
        | Op::Contract(_)
        | Op::Scatter { .. }
        | Op::Argsort
        | Op::Factor(_)
        | Op::Hartley { .. }
        | Op::Check { .. } => return Err(SIZES),
    };

    // The interpreter moves positions in a pool instead. A padding's zero stands for zero.
    let (mut pool, mut args) = (vec![Dim::ZERO], vec![]);
    for (position, (known, plain)) in operands.iter().zip(tensors).enumerate() {
        args.push(if moved.contains(&position) {
            let start = pool.len();
            pool.extend(known.dims().ok_or(SIZES)?);
            let places = (start..pool.len()).map(|at| Scalar::from_int(DType::I64, at as i128));
            tensor(&builder.ty(node.args[position]).with_dtype(DType::I64), places)?
        } else {
            plain.ok_or(SIZES)?
        });
    }
    let places = interpret(&node.op, &args)?.remove(0);
    Known::of_dims(places.elements().map(|at| pool[at.bits() as usize].clone()).collect(), ty)
}

fn interpret(op: &Op, args: &[Tensor]) -> Result<Vec<Tensor>, Lack> {
    let mut builder = Builder::new();
    let params = builder.params(args.iter().map(Tensor::ty));
    let results = builder.apply_all(op.clone(), &params).map_err(|_| SIZES)?;
    let program = builder.finish(&results);
    if !program.symbols().is_empty() {
        return Err(SIZES);
    }
    tensure_interp::run(&program, args).map_err(|_| Lack::Data)
}

/// An elementwise op on sizes, where its result of `dtype` is a size too. Exporters compute some
/// sizes in floats, which count as exact here.
fn arithmetic(op: Elementwise, dtype: DType, a: &Dim, b: &Dim) -> Option<Dim> {
    use {Binary::*, Unary::*};
    if let Elementwise::Compare(relation) = op {
        let holds = Condition::Compare(relation, a.clone(), b.clone()).decide()?;
        return Some(i64::from(holds).into());
    }
    let is_exact = matches!(dtype, DType::I32 | DType::I64 | DType::F32 | DType::F64);
    let is = |wanted| op == Elementwise::Binary(wanted);
    let keeps = [Floor, Ceil, Trunc, Round].map(Elementwise::Unary).contains(&op);
    Some(match () {
        () if op == Elementwise::Cast(DType::Bool) && a.at_least(1) => Dim::ONE,
        () if !is_exact => return None,
        () if keeps || op == Elementwise::Cast(dtype) => a.clone(),
        () if op == Elementwise::Unary(Neg) => -a,
        () if op == Elementwise::Unary(Abs) => a.greater(&-a),
        () if is(Add) => a + b,
        () if is(Sub) => a - b,
        () if is(Mul) => a * b,
        () if is(Max) => a.greater(b),
        () if is(Min) => a.lesser(b),
        () if is(Div) && dtype.is_integer() => a.trunc_div(b),
        () if is(Rem) && b.at_least(1) => a - a.trunc_div(b) * b,
        () => return None,
    })
}
