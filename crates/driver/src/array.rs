//! The value that a door hands to the user's code: data, a stand-in for data, or a tape variable.

use tensure_ir::{DType, Kind, Scalar, Type};
use tensure_runtime::Tensor;

use crate::scope::Tracer;
use crate::tape::Variable;

/// An immutable array. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Array {
    pub(crate) data: Data,
    pub(crate) weak: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Data {
    Concrete(Tensor),
    Traced(Tracer),
    Variable(Variable),
}

impl Array {
    /// A weak `f64`, as a number in the host language is.
    pub fn float(value: f64) -> Self {
        Self::from(Scalar::from_f64(DType::F64, value)).weakened(true)
    }

    /// A weak `i64`.
    pub fn integer(value: i64) -> Self {
        Self::from(Scalar::from_int(DType::I64, value.into())).weakened(true)
    }

    /// Sets whether the array yields its dtype to the arrays that it meets.
    #[must_use]
    pub fn weakened(self, weak: bool) -> Self {
        Self { weak, ..self }
    }

    pub fn is_weak(&self) -> bool {
        self.weak
    }

    pub fn ty(&self) -> Type {
        match &self.data {
            Data::Concrete(tensor) => tensor.ty(),
            Data::Traced(tracer) => Type::clone(&tracer.ty),
            Data::Variable(variable) => variable.value.ty(),
        }
    }

    pub fn dtype(&self) -> DType {
        match &self.data {
            Data::Concrete(tensor) => tensor.dtype(),
            Data::Traced(tracer) => tracer.ty.dtype,
            Data::Variable(variable) => variable.value.dtype(),
        }
    }

    /// The elements, unless the array is traced.
    pub fn as_tensor(&self) -> Option<&Tensor> {
        match &self.data {
            Data::Concrete(tensor) => Some(tensor),
            Data::Traced(_) => None,
            Data::Variable(variable) => Some(&variable.value),
        }
    }

    pub(crate) fn is_concrete(&self) -> bool {
        matches!(self.data, Data::Concrete(_))
    }

    pub fn is_variable(&self) -> bool {
        matches!(self.data, Data::Variable(_))
    }

    /// The value of a scalar that is neither traced nor on a tape.
    pub(crate) fn as_scalar(&self) -> Option<Scalar> {
        match &self.data {
            Data::Concrete(tensor) if tensor.shape().is_empty() => Some(tensor.get(0)),
            _ => None,
        }
    }

    /// The value of a number that belongs in the text of a program even when the program runs only
    /// once: an integer, or one of the few floats that an op may treat apart, such as an exponent.
    /// Any other float is data, so that a changing one does not compile the program again.
    pub(crate) fn as_plain_number(&self) -> Option<Scalar> {
        self.as_scalar().filter(|number| {
            let halves = number.to_f64() * 2.0;
            let plain = halves.is_infinite() || halves.abs() <= 128.0 && halves.fract() == 0.0;
            self.weak && (number.dtype().kind() != Kind::Float || plain)
        })
    }
}

impl From<Tensor> for Array {
    fn from(tensor: Tensor) -> Self {
        Self { data: Data::Concrete(tensor), weak: false }
    }
}

impl From<Scalar> for Array {
    fn from(value: Scalar) -> Self {
        Tensor::scalar(value).into()
    }
}
