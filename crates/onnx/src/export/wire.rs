//! The notation that the exporter is written in. A [`Wire`] is a tensor of the ONNX graph, and its
//! operators are ONNX's, which broadcast as NumPy's do.
//!
//! Each method here takes every dtype that a wire may have, and goes through a wider one where
//! ONNX Runtime has no kernel.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

use tensure_ir::{DType, Dim, Kind, Literal, Scalar, Shape, Type};

use super::graph::{Attribute, Call, Graph, Id, Origin};
use crate::dtype;

#[derive(Clone, Copy)]
pub(super) struct Wire<'g> {
    pub graph: &'g Graph,
    pub id: Id,
}

/// What may stand beside a wire in a formula. A number takes the wire's dtype.
pub(super) trait Term<'g>: Copy {
    fn beside(self, other: Wire<'g>) -> Wire<'g>;
}

impl<'g> Term<'g> for Wire<'g> {
    fn beside(self, _: Wire<'g>) -> Wire<'g> {
        self
    }
}

impl<'g> Term<'g> for f64 {
    fn beside(self, other: Wire<'g>) -> Wire<'g> {
        other.graph.constant(Scalar::from_f64(other.dtype(), self))
    }
}

impl<'g> Term<'g> for i128 {
    fn beside(self, other: Wire<'g>) -> Wire<'g> {
        other.graph.constant(Scalar::from_int(other.dtype(), self))
    }
}

impl Graph {
    /// A constant `i64` vector.
    pub fn integers(&self, values: impl IntoIterator<Item = i64>) -> Wire<'_> {
        let bytes: Vec<_> = values.into_iter().flat_map(i64::to_le_bytes).collect();
        let literal = Literal::new(DType::I64, &[bytes.len() / 8], bytes);
        self.constant(literal.expect("the length is that of the bytes"))
    }

    pub fn axes(&self, axes: impl IntoIterator<Item = usize>) -> Wire<'_> {
        self.integers(axes.into_iter().map(|axis| axis as i64))
    }

    pub fn number(&self, dtype: DType, value: f64) -> Wire<'_> {
        self.constant(Scalar::from_f64(dtype, value))
    }
}

/// The dtype, among those that every op has a kernel for, which holds all the bits of `dtype`.
pub(super) fn common(dtype: DType) -> DType {
    use DType::*;
    match dtype {
        Bool | I4 | I8 | I16 | I32 | U8 | U16 => I32,
        I64 | U32 | U64 => I64,
        F8E4M3FN | F8E5M2 | F16 | BF16 | F32 => F32,
        F64 => F64,
    }
}

fn broadcast(wires: &[Wire]) -> Shape {
    let shapes: Vec<_> = wires.iter().map(|wire| wire.shape()).collect();
    let size = |back: usize| {
        let mut sizes = shapes.iter().filter_map(|shape| shape.iter().rev().nth(back));
        sizes.find(|&size| *size != Dim::ONE).cloned().unwrap_or(Dim::ONE)
    };
    (0..shapes.iter().map(Vec::len).max().unwrap_or(0)).rev().map(size).collect()
}

impl<'g> Wire<'g> {
    pub fn ty(self) -> Type {
        self.graph.inspect(self.id, |wire| wire.ty.clone())
    }

    pub fn dtype(self) -> DType {
        self.graph.inspect(self.id, |wire| wire.ty.dtype)
    }

    pub fn shape(self) -> Shape {
        self.ty().shape
    }

    pub fn rank(self) -> usize {
        self.graph.inspect(self.id, |wire| wire.ty.rank())
    }

    pub fn size(self, axis: usize) -> Dim {
        self.graph.inspect(self.id, |wire| wire.ty.shape[axis].clone())
    }

    pub fn shape_with(self, axis: usize, size: impl Into<Dim>) -> Shape {
        let mut shape = self.shape();
        shape[axis] = size.into();
        shape
    }

    /// The elements, if they are constant and may be stored in another form.
    pub fn literal(self) -> Option<Literal> {
        self.graph.inspect(self.id, |wire| match &wire.origin {
            Origin::Constant(literal) => Some(literal.clone()),
            Origin::Input | Origin::Shared(_) | Origin::Step(_) => None,
        })
    }

    pub fn uniform(self) -> Option<Scalar> {
        self.literal()?.uniform()
    }

    /// The first input of the node that gives this wire, if that is one of `ops`.
    pub fn behind(self, ops: &[&str]) -> Option<Self> {
        self.graph.producer(self.id, |op| ops.contains(&op))?.inputs[0]
            .map(|id| self.graph.wire(id))
    }

    /// The inputs of the node that gives this wire, if that is `op` and has `N` of them.
    pub fn operands<const N: usize>(self, op: &str) -> Option<[Self; N]> {
        let inputs = self.graph.producer(self.id, |own| own == op)?.inputs.into_iter();
        inputs.map(|id| Some(self.graph.wire(id?))).collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    /// What the node that gives this wire would give, with `input` at `position`.
    pub fn with_input(self, position: usize, input: Self) -> Self {
        let mut call = self.graph.producer(self.id, |_| true).expect("a node gives the wire");
        call.inputs.resize(call.inputs.len().max(position + 1), None);
        call.inputs[position] = Some(input.id);
        self.graph.apply(call)[0]
    }

    pub fn call(
        self,
        op: &'static str,
        others: &[Self],
        attributes: impl Into<Vec<(&'static str, Attribute)>>,
        result: Type,
    ) -> Call {
        let inputs = [self].iter().chain(others).map(|wire| Some(wire.id)).collect();
        Call { op, inputs, attributes: attributes.into(), results: vec![result] }
    }

    /// Applies an op whose result has the dtype of `self`, its first input.
    pub fn apply(
        self,
        op: &'static str,
        others: &[Self],
        attributes: impl Into<Vec<(&'static str, Attribute)>>,
        shape: impl Into<Shape>,
    ) -> Self {
        self.graph.apply(self.call(op, others, attributes, Type::new(self.dtype(), shape)))[0]
    }

    pub fn unary(self, op: &'static str) -> Self {
        self.apply(op, &[], [], self.shape())
    }

    pub fn binary(self, op: &'static str, other: impl Term<'g>) -> Self {
        self.binary_with(op, other, [])
    }

    pub fn binary_with(
        self,
        op: &'static str,
        other: impl Term<'g>,
        attributes: impl Into<Vec<(&'static str, Attribute)>>,
    ) -> Self {
        let other = other.beside(self);
        self.apply(op, &[other], attributes, broadcast(&[self, other]))
    }

    fn test(self, op: &'static str, other: impl Term<'g>) -> Self {
        let other = other.beside(self);
        let ty = Type::new(DType::Bool, broadcast(&[self, other]));
        self.graph.apply(self.call(op, &[other], [], ty))[0]
    }

    pub fn is_nan(self) -> Self {
        self.graph.apply(self.call("IsNaN", &[], [], self.ty().with_dtype(DType::Bool)))[0]
    }

    /// ONNX's own `Cast`, which wraps integers and is undefined for floats out of range.
    pub fn cast(self, to: DType) -> Self {
        if self.dtype() == to {
            return self;
        }
        if let Some(value) = self.uniform().filter(|_| self.rank() == 0) {
            return self.graph.constant(value.cast(to));
        }
        let mut attributes = vec![("to", Attribute::Int(dtype::code(to).into()))];
        attributes
            .extend((to.is_float() && to.bits() == 8).then_some(("saturate", Attribute::Int(0))));
        self.graph.apply(self.call("Cast", &[], attributes, self.ty().with_dtype(to)))[0]
    }

    /// A call that gives the same elements. ONNX Runtime has no `Identity` of 4-bit integers.
    pub fn copy(self) -> Call {
        let to = [("to", Attribute::Int(dtype::code(self.dtype()).into()))];
        match self.dtype() {
            DType::I4 => self.cast(DType::I8).call("Cast", &[], to, self.ty()),
            _ => self.call("Identity", &[], [], self.ty()),
        }
    }

    /// Does `work` in another dtype.
    pub fn via(self, dtype: DType, work: impl FnOnce(Self) -> Self) -> Self {
        work(self.cast(dtype)).cast(self.dtype())
    }

    /// The same order of elements, in a [`common`] dtype.
    pub fn ordered(self) -> Self {
        let x = self.cast(common(self.dtype()));
        if self.dtype() == DType::U64 { x ^ i128::from(i64::MIN) } else { x }
    }

    /// Undoes [`Wire::ordered`].
    pub fn unordered(self, dtype: DType) -> Self {
        if dtype == DType::U64 { self ^ i128::from(i64::MIN) } else { self }.cast(dtype)
    }

    /// `then` where `self` is true, else `otherwise`. ONNX Runtime keeps a negative zero only in
    /// `otherwise`.
    pub fn select(self, then: impl Term<'g>, otherwise: Self) -> Self {
        let (then, dtype) = (then.beside(otherwise), otherwise.dtype());
        if dtype == DType::Bool {
            return (self & then) | (!self & otherwise);
        }
        let ty = Type::new(common(dtype), broadcast(&[self, then, otherwise]));
        let cases = [then, otherwise].map(|case| case.cast(ty.dtype));
        self.graph.apply(self.call("Where", &cases, [], ty))[0].cast(dtype)
    }

    /// One of two numbers.
    pub fn choose(self, dtype: DType, then: f64, otherwise: f64) -> Self {
        self.select(then, self.graph.number(dtype, otherwise))
    }

    fn extreme(self, op: &'static str, logical: &'static str, other: impl Term<'g>) -> Self {
        let other = other.beside(self);
        match self.dtype() {
            DType::Bool => self.binary(logical, other),
            dtype => self.ordered().binary(op, other.ordered()).unordered(dtype),
        }
    }

    pub fn max(self, other: impl Term<'g>) -> Self {
        self.extreme("Max", "Or", other)
    }

    pub fn min(self, other: impl Term<'g>) -> Self {
        self.extreme("Min", "And", other)
    }

    fn logical(self, on_bools: &'static str, on_integers: &'static str) -> &'static str {
        if self.dtype() == DType::Bool { on_bools } else { on_integers }
    }
}

macro_rules! methods {
    (unary: $($method:ident $op:literal),*) => {
        impl Wire<'_> {$( pub fn $method(self) -> Self { self.unary($op) } )*}
    };
    (test: $($method:ident $op:literal),*) => {
        impl<'g> Wire<'g> {$(
            pub fn $method(self, other: impl Term<'g>) -> Self { self.test($op, other) }
        )*}
    };
    (arithmetic: $($operator:ident $method:ident),*) => {$(
        impl<'g, T: Term<'g>> $operator<T> for Wire<'g> {
            type Output = Self;
            fn $method(self, other: T) -> Self { self.binary(stringify!($operator), other) }
        }
        impl<'g> $operator<Wire<'g>> for f64 {
            type Output = Wire<'g>;
            fn $method(self, other: Wire<'g>) -> Wire<'g> { self.beside(other).$method(other) }
        }
    )*};
    (logic: $($operator:ident $method:ident $op:literal),*) => {$(
        impl<'g, T: Term<'g>> $operator<T> for Wire<'g> {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                self.binary(self.logical($op, concat!("Bitwise", $op)), other)
            }
        }
    )*};
}
methods!(unary: abs "Abs", floor "Floor", round "Round", sqrt "Sqrt", exp "Exp", log "Log");
methods!(unary: sin "Sin", cos "Cos", tanh "Tanh", sign "Sign");
methods!(test: eq "Equal", lt "Less", le "LessOrEqual", gt "Greater", ge "GreaterOrEqual");
methods!(arithmetic: Add add, Sub sub, Mul mul, Div div);
methods!(logic: BitAnd bitand "And", BitOr bitor "Or", BitXor bitxor "Xor");

impl Neg for Wire<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        if self.dtype().kind() == Kind::Unsigned { 0.0 - self } else { self.unary("Neg") }
    }
}

impl Not for Wire<'_> {
    type Output = Self;
    fn not(self) -> Self {
        self.unary(self.logical("Not", "BitwiseNot"))
    }
}
