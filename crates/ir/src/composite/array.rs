//! The notation that the library is written in: an [`Array`] knows its builder, so that a formula
//! reads as it does in NumPy, with a `?` wherever a step can fail.

use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

use super::{Arg, Operand, elementwise};
use crate::op::{Binary, Compare, Elementwise, Layout, Source, Unary};
use crate::{
    Builder, Condition, DType, Dim, Error, Literal, Op, Result, Scalar, Shape, Type, Value,
};

/// One call of a library function.
pub struct Scope<'s> {
    builder: RefCell<Builder>,
    name: &'s str,
    args: &'s [Arg],
}

impl<'s> Scope<'s> {
    /// Lends `builder` to `body`. An error comes back located, and opens with the user's call.
    pub fn enter<T>(
        builder: &mut Builder,
        name: &str,
        args: &[Arg],
        body: impl for<'a> FnOnce(&'a Scope<'a>) -> Result<T>,
    ) -> Result<T> {
        let scope = Scope { builder: RefCell::new(std::mem::take(builder)), name, args };
        let outcome = body(&scope).map_err(|error| scope.reword(error, &scope.call()));
        *builder = scope.builder.into_inner();
        outcome
    }

    fn call(&self) -> String {
        let given = self.args.iter().rposition(|arg| !matches!(arg, Arg::None | Arg::Bool(false)));
        format!("{}({})", self.name, self.show_all(&self.args[..given.map_or(0, |last| last + 1)]))
    }

    /// An argument that is an integer, but that only a float can hold.
    pub fn huge_integer(&self) -> Option<i128> {
        self.args.iter().find_map(|arg| match *arg {
            Arg::Int(value) if value < i64::MIN.into() || value > u64::MAX.into() => Some(value),
            _ => None,
        })
    }

    /// `error`, located, with `context` in place of the primitive that it may open with.
    pub fn reword(&self, error: Error, context: &str) -> Error {
        let of_primitive = error
            .message()
            .split_once("): ")
            .filter(|(call, _)| call.split_once('(').is_some_and(|(name, _)| !name.contains(' ')));
        let problem = of_primitive.map_or(error.message(), |(_, problem)| problem);
        let reworded = Error::new(error.code(), format!("{context}: {problem}"));
        let reworded = self.build(|builder| reworded.at(builder.location()));
        match error.help() {
            Some(help) => reworded.with_help(help),
            None => reworded,
        }
    }

    /// `step` must not touch an [`Array`], since the builder is borrowed while it runs.
    pub fn build<T>(&self, step: impl FnOnce(&mut Builder) -> T) -> T {
        step(&mut self.builder.borrow_mut())
    }

    pub fn make(&'s self, step: impl FnOnce(&mut Builder) -> Result<Value>) -> Result<Array<'s>> {
        Ok(self.wrap(Operand::strong(self.build(step)?)))
    }

    /// Applies the library function `name`, as a step of this call.
    pub fn invoke(&'s self, name: &str, args: &[Arg]) -> Result<Vec<Array<'s>>> {
        let results = self.build(|builder| super::call(builder, name, args))?;
        Ok(results.into_iter().map(|result| self.wrap(result)).collect())
    }

    pub fn wrap(&'s self, Operand { value, weak }: Operand) -> Array<'s> {
        Array { scope: self, value, weak }
    }

    pub fn constant(&'s self, literal: impl Into<Literal>) -> Result<Array<'s>> {
        self.make(|b| b.constant(literal))
    }

    pub fn full(&'s self, dtype: DType, shape: &[Dim], value: f64) -> Result<Array<'s>> {
        self.make(|b| b.fill(Scalar::from_f64(dtype, value), shape))
    }

    /// An `i64` array of `shape` whose elements are their own position along `axis`.
    pub fn iota(&'s self, shape: &[Dim], axis: usize) -> Result<Array<'s>> {
        self.make(|b| b.iota(shape, axis))
    }

    /// Demands `claim` of the sizes; `problem` says what is wrong without it.
    pub fn oblige(&self, claim: Condition, problem: impl FnOnce() -> String) -> Result<()> {
        match claim.decide() {
            Some(true) => Ok(()),
            Some(false) => {
                let problem = problem();
                Err(self.build(|builder| claim.refutation(problem, builder.requires())))
            }
            None => {
                let failure = format!("{}: {}", self.call(), problem());
                self.build(|builder| builder.oblige(claim, || failure))
            }
        }
    }

    pub fn same_size(&self, a: &Dim, b: &Dim) -> Result<()> {
        if a == b {
            return Ok(());
        }
        self.oblige(Condition::equal(a, b), || format!("sizes {a} and {b} must be equal"))
    }
}

/// An operand, with the call that it belongs to.
#[derive(Clone, Copy)]
pub struct Array<'s> {
    pub scope: &'s Scope<'s>,
    pub value: Value,
    pub weak: bool,
}

impl From<Array<'_>> for Arg {
    fn from(array: Array) -> Self {
        array.operand().into()
    }
}

impl<'s> Array<'s> {
    pub fn operand(self) -> Operand {
        Operand { value: self.value, weak: self.weak }
    }

    pub fn weak_if(self, weak: bool) -> Self {
        Self { weak, ..self }
    }

    pub fn strong(self) -> Self {
        self.weak_if(false)
    }

    pub fn ty(self) -> Type {
        self.scope.build(|b| b.ty(self.value).clone())
    }

    pub fn dtype(self) -> DType {
        self.scope.build(|b| b.dtype(self.value))
    }

    pub fn shape(self) -> Shape {
        self.scope.build(|b| b.shape(self.value))
    }

    pub fn rank(self) -> usize {
        self.scope.build(|b| b.rank(self.value))
    }

    /// The size of an axis that is known to exist.
    pub fn size(self, axis: usize) -> Dim {
        self.scope.build(|b| b.ty(self.value).shape[axis].clone())
    }

    /// The value of every element, if the array is plainly one constant repeated.
    pub fn uniform(self) -> Option<Scalar> {
        self.scope.build(|b| b.as_uniform(self.value))
    }

    /// The elements, if the array is a constant.
    pub fn literal(self) -> Option<Literal> {
        self.scope.build(|b| match &b.producer(self.value).op {
            Op::Source(Source::Constant(literal)) => Some(literal.clone()),
            _ => None,
        })
    }

    /// Applies a primitive, with `self` as its first operand.
    pub fn apply(self, op: Op, others: &[Self]) -> Result<Self> {
        let args: Vec<_> = [self].iter().chain(others).map(|array| array.value).collect();
        self.scope.make(|b| b.apply(op, &args))
    }

    pub fn layout(self, layout: Layout) -> Result<Self> {
        self.apply(Op::Layout(layout), &[])
    }

    pub fn full_like(self, value: f64) -> Result<Self> {
        Ok(self.scope.make(|b| b.full_like(self.value, value))?.weak_if(self.weak))
    }

    pub fn stop_gradient(self) -> Result<Self> {
        Ok(self.apply(Op::StopGradient, &[])?.weak_if(self.weak))
    }

    /// `term` as an array of the same call.
    pub fn lift(self, term: impl Term<'s>) -> Result<Self> {
        term.into_array(self.scope)
    }

    pub fn unary(self, op: Unary) -> Result<Self> {
        elementwise::primitive(Elementwise::Unary(op), &[self])
    }

    pub fn binary(self, op: Binary, other: impl Term<'s>) -> Result<Self> {
        elementwise::primitive(Elementwise::Binary(op), &[self, self.lift(other)?])
    }

    pub fn compare(self, op: Compare, other: impl Term<'s>) -> Result<Self> {
        elementwise::primitive(Elementwise::Compare(op), &[self, self.lift(other)?])
    }

    /// `then` where `self` is true, else `otherwise`.
    pub fn select(self, then: impl Term<'s>, otherwise: impl Term<'s>) -> Result<Self> {
        let operands = [self, self.lift(then)?, self.lift(otherwise)?];
        elementwise::primitive(Elementwise::Select, &operands)
    }

    pub fn is_nan(self) -> Result<Self> {
        self.ne(self)
    }
}

/// What may stand in a formula: an array, a step that may have failed, or a weak number.
pub trait Term<'s> {
    fn into_array(self, scope: &'s Scope<'s>) -> Result<Array<'s>>;
}

impl<'s> Term<'s> for Array<'s> {
    fn into_array(self, _: &Scope) -> Result<Self> {
        Ok(self)
    }
}

impl<'s> Term<'s> for Result<Array<'s>> {
    fn into_array(self, _: &Scope) -> Self {
        self
    }
}

macro_rules! numbers {
    ($($ty:ty),*) => {$(
        impl<'s> Term<'s> for $ty {
            fn into_array(self, scope: &'s Scope<'s>) -> Result<Array<'s>> {
                scope.array(&self.into())
            }
        }
    )*};
}
numbers!(bool, i64, f64, Dim);

macro_rules! methods {
    ($apply:ident($family:ident): $($method:ident $op:ident),*) => {
        impl Array<'_> {$(
            pub fn $method(self) -> Result<Self> { self.$apply($family::$op) }
        )*}
    };
    ($apply:ident($family:ident, other): $($method:ident $op:ident),*) => {
        // `rem` truncates, and `%` would suggest Python's, which floors.
        #[allow(clippy::should_implement_trait)]
        impl<'s> Array<'s> {$(
            pub fn $method(self, other: impl Term<'s>) -> Result<Self> {
                self.$apply($family::$op, other)
            }
        )*}
    };
}
methods!(unary(Unary): abs Abs, floor Floor, sqrt Sqrt, exp Exp, log Log, log1p Log1p);
methods!(binary(Binary, other): max Max, min Min, rem Rem, copysign Copysign);
methods!(compare(Compare, other): eq Eq, ne Ne, lt Lt, le Le, gt Gt, ge Ge);

/// The operators are the primitives, so `/` truncates integers.
macro_rules! operators {
    ($($operator:ident $method:ident $op:ident),*) => {$(
        impl<'s, T: Term<'s>> $operator<T> for Array<'s> {
            type Output = Result<Self>;
            fn $method(self, other: T) -> Result<Self> { self.binary(Binary::$op, other) }
        }
        impl<'s> $operator<Array<'s>> for Result<Array<'s>> {
            type Output = Self;
            fn $method(self, other: Array<'s>) -> Self { self?.binary(Binary::$op, other) }
        }
        impl<'s> $operator<Array<'s>> for f64 {
            type Output = Result<Array<'s>>;
            fn $method(self, other: Array<'s>) -> Self::Output {
                other.lift(self)?.binary(Binary::$op, other)
            }
        }
    )*};
}
operators!(
    Add add Add, Sub sub Sub, Mul mul Mul, Div div Div,
    BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor
);

impl Neg for Array<'_> {
    type Output = Result<Self>;
    fn neg(self) -> Result<Self> {
        self.unary(Unary::Neg)
    }
}

impl Not for Array<'_> {
    type Output = Result<Self>;
    fn not(self) -> Result<Self> {
        self.unary(Unary::Not)
    }
}
