//! The Python objects that stand for arrays, as the driver's arrays, and back.

use numpy::PyUntypedArray;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyType};
use tensure_driver::{Array, is_tracing};
use tensure_ir::composite::{self, Arg};
use tensure_ir::{DType, Dim, Scalar, Type};

use crate::failure::Fallible;
use crate::fork::{Kept, intern};
use crate::memory::Ndarray;
use crate::node::{Node, tracer_class};
use crate::size::{self, Size};
use crate::tape;

pub enum Leaf<'py> {
    Ndarray(Ndarray<'py>),
    /// A Python number, which is weak.
    Number(Scalar),
    /// A traced value or a tape variable.
    Node(Bound<'py, Node>),
    /// A symbolic size, which is a weak integer.
    Size(Dim),
}

/// How the memory of a NumPy array is held.
#[derive(Clone, Copy)]
pub enum Hold {
    /// It is read before the user's code can change it.
    Borrow,
    Copy,
    Snapshot,
}

impl Hold {
    /// For the operands of a function that is not yet known: it may close over a tape's variable.
    pub fn for_operands() -> Self {
        match (is_tracing(), tape::any_is_open()) {
            (true, _) => Self::Snapshot,
            (false, true) => Self::Copy,
            (false, false) => Self::Borrow,
        }
    }

    /// For the operands of a function that closes over nothing.
    pub fn for_leaves(leaves: &[Leaf]) -> Self {
        let is_kept = is_tracing() || leaves.iter().any(|leaf| matches!(leaf, Leaf::Node(_)));
        if is_kept { Self::Snapshot } else { Self::Borrow }
    }
}

/// An integer too large for `i64` is held as `u64` if that fits, else as `f64`.
fn integer(number: &Bound<'_, PyAny>) -> PyResult<Scalar> {
    let signed = number.extract::<i64>().map(|value| Scalar::from_int(DType::I64, value.into()));
    signed
        .or_else(|_| {
            number.extract::<u64>().map(|value| Scalar::from_int(DType::U64, value.into()))
        })
        .or_else(|_| number.extract().map(|value| Scalar::from_f64(DType::F64, value)))
}

impl<'py> Leaf<'py> {
    pub fn read(object: &Bound<'py, PyAny>) -> Fallible<Self> {
        static COERCE: Kept<Py<PyAny>> = Kept::new();
        if let Some(leaf) = Self::recognize(object)? {
            return Ok(leaf);
        }
        let coerced = COERCE.import(object.py(), "tensure._foreign", "coerce")?.call1((object,))?;
        Self::read(&coerced)
    }

    /// Knows the common kinds of leaf, without running Python code.
    pub fn recognize(object: &Bound<'py, PyAny>) -> Fallible<Option<Self>> {
        let py = object.py();
        let is_a = |class: &Bound<'_, PyType>| {
            // SAFETY: both pointers are to live objects, the second to a type.
            unsafe { pyo3::ffi::PyObject_TypeCheck(object.as_ptr(), class.as_type_ptr()) != 0 }
        };
        Ok(Some(if let Ok(array) = object.cast_exact::<PyUntypedArray>() {
            Self::Ndarray(Ndarray::new(array.clone())?)
        } else if let Ok(number) = object.cast_exact::<PyFloat>() {
            Self::Number(Scalar::from_f64(DType::F64, number.value()))
        } else if object.is_exact_instance_of::<PyInt>() {
            Self::Number(integer(object)?)
        } else if let Ok(flag) = object.cast_exact::<PyBool>() {
            Self::Number(Scalar::from_int(DType::Bool, flag.is_true().into()))
        } else if is_a(tracer_class(py)?) {
            Self::Node(Node::of(object)?)
        } else if is_a(size::dim_class(py)?) {
            Self::Size(object.getattr(intern!(py, "_size"))?.cast::<Size>()?.get().0.clone())
        } else {
            return Ok(Ndarray::from_scalar(object)?.map(Self::Ndarray));
        }))
    }

    pub fn ty(&self) -> Type {
        match self {
            Self::Ndarray(array) => Type::concrete(array.dtype, array.shape()),
            Self::Number(number) => Type::scalar(number.dtype()),
            Self::Node(node) => node.get().array.ty(),
            Self::Size(_) => Type::scalar(DType::I64),
        }
    }

    pub fn is_weak(&self) -> bool {
        match self {
            Self::Ndarray(_) => false,
            Self::Number(_) | Self::Size(_) => true,
            Self::Node(node) => node.get().array.is_weak(),
        }
    }

    pub fn array(&self, hold: Hold) -> Fallible<Array> {
        Ok(match (self, hold) {
            (Self::Ndarray(array), Hold::Borrow) => array.borrow()?.into(),
            (Self::Ndarray(array), Hold::Copy) => array.copy()?.into(),
            (Self::Ndarray(array), Hold::Snapshot) => array.snapshot()?.into(),
            (Self::Number(number), _) => Array::from(*number).weakened(true),
            (Self::Node(node), _) => node.get().array.clone(),
            (Self::Size(dim), _) => {
                let size = Arg::Dim(dim.clone());
                tensure_driver::apply(&[], |builder, _| {
                    Ok(vec![composite::operand(builder, &size)?])
                })?
                .remove(0)
            }
        })
    }
}

/// The arrays that the items of `leaves` stand for.
pub fn import(leaves: &Bound<'_, PyAny>, hold: Hold) -> Fallible<Vec<Array>> {
    leaves.try_iter()?.map(|leaf| Leaf::read(&leaf?)?.array(hold)).collect()
}

/// A fresh NumPy array, tracer or tape variable. `scrambled` is as for a [`Node`].
pub fn export_one(py: Python<'_>, array: Array, scrambled: bool) -> Fallible<Bound<'_, PyAny>> {
    match array.as_tensor().filter(|_| !array.is_variable()).cloned() {
        Some(tensor) => {
            // With its last other handle gone, the tensor's memory need not be copied.
            drop(array);
            Ok(Ndarray::from_tensor(py, tensor)?.into_any())
        }
        None => Ok(Node::wrap(py, array, scrambled)?),
    }
}

pub fn export(py: Python<'_>, arrays: Vec<Array>) -> Fallible<Vec<Bound<'_, PyAny>>> {
    arrays.into_iter().map(|array| export_one(py, array, false)).collect()
}
