//! Calls the array library by name, on Python's own values.

use numpy::PyArrayDescr;
use pyo3::prelude::*;
use pyo3::types::{PyEllipsis, PyInt, PyList, PyRange, PySlice, PyString, PyTuple};
use tensure_driver::{Array, is_tracing};
use tensure_ir::composite::{self, Arg, Operand};
use tensure_ir::{Builder, Code, DType, Result, Scalar, contain, ensure};

use crate::failure::Fallible;
use crate::fork::intern;
use crate::leaf::{self, Hold, Leaf};
use crate::tree::MAX_DEPTH;
use crate::{dtype, source};

/// An argument whose arrays have yet to become operands.
enum Pending {
    Ready(Arg),
    Leaf(usize),
    List(Vec<Pending>),
    Slice(Box<[Pending; 3]>),
}

fn number(scalar: Scalar) -> Arg {
    match scalar.to_int() {
        Some(flag) if scalar.dtype() == DType::Bool => Arg::Bool(flag != 0),
        Some(integer) => Arg::Int(integer),
        None => Arg::Float(scalar.to_f64()),
    }
}

impl Pending {
    fn read<'py>(
        arg: &Bound<'py, PyAny>,
        leaves: &mut Vec<Leaf<'py>>,
        depth: usize,
    ) -> Fallible<Self> {
        ensure!(depth < MAX_DEPTH, Limit, "lists are nested more than {MAX_DEPTH} deep");
        let py = arg.py();
        let mut inner = |item: PyResult<Bound<'py, PyAny>>| Self::read(&item?, leaves, depth + 1);
        let leaf = if arg.is_none() {
            return Ok(Self::Ready(Arg::None));
        } else if arg.is_exact_instance_of::<PyInt>()
            && let Ok(integer) = arg.extract()
        {
            // As a leaf, an integer past 64 bits would already be a float.
            return Ok(Self::Ready(Arg::Int(integer)));
        } else if let Some(leaf) = Leaf::recognize(arg).or_else(|error| {
            // NumPy's strings are scalars too.
            if arg.is_instance_of::<PyString>() { Ok(None) } else { Err(error) }
        })? {
            leaf
        } else if arg.is_instance_of::<PyTuple>()
            || arg.is_instance_of::<PyList>()
            || arg.is_instance_of::<PyRange>()
        {
            return arg.try_iter()?.map(inner).collect::<Fallible<_>>().map(Self::List);
        } else if arg.is_instance_of::<PySlice>() {
            let parts = [intern!(py, "start"), intern!(py, "stop"), intern!(py, "step")];
            let [start, stop, step] = parts.map(|part| inner(arg.getattr(part)));
            return Ok(Self::Slice(Box::new([start?, stop?, step?])));
        } else if arg.is_instance_of::<PyEllipsis>() {
            return Ok(Self::Ready(Arg::Ellipsis));
        } else if let Ok(descriptor) = arg.cast::<PyArrayDescr>() {
            return Ok(Self::Ready(Arg::DType(dtype::from_numpy(descriptor)?)));
        } else if let Ok(text) = arg.cast::<PyString>() {
            return Ok(Self::Ready(Arg::Str(text.to_string_lossy().into())));
        } else {
            Leaf::read(arg)?
        };
        Ok(match leaf {
            // Outside a trace a float is data, or each new one would be compiled for.
            Leaf::Number(x) if depth > 0 || !x.dtype().is_float() || is_tracing() => {
                Self::Ready(number(x))
            }
            Leaf::Size(dim) => Self::Ready(Arg::Dim(dim)),
            leaf => {
                leaves.push(leaf);
                Self::Leaf(leaves.len() - 1)
            }
        })
    }

    fn resolve(&self, operands: &[Operand]) -> Arg {
        match self {
            Self::Ready(arg) => arg.clone(),
            Self::Leaf(position) => Arg::Operand(operands[*position]),
            Self::List(items) => items.iter().map(|item| item.resolve(operands)).collect(),
            Self::Slice(parts) => {
                Arg::Slice(Box::new(parts.each_ref().map(|part| part.resolve(operands))))
            }
        }
    }
}

/// Plain arrays enter as data, so that one program serves any contents. If the function has to know
/// one, such as a mask that decides a shape, they all become constants.
fn call(name: &str, args: &[Pending], arrays: &[Array]) -> Result<Vec<Array>> {
    let call = |builder: &mut Builder, operands: &[Operand]| {
        let args: Vec<_> = args.iter().map(|arg| arg.resolve(operands)).collect();
        composite::call(builder, name, &args)
    };
    let known = |array: &Array| {
        // A variable's floats stay on their tape.
        let is_data = array.dtype().is_float() && (array.is_variable() || array.ty().rank() > 0);
        array.as_tensor().filter(|_| !is_data).cloned()
    };
    match tensure_driver::apply(arrays, call) {
        Err(error) if error.code() == Code::NotSpecializable => {
            tensure_driver::apply(arrays, |builder, operands| {
                let mut operands = operands.to_vec();
                for (operand, array) in operands.iter_mut().zip(arrays) {
                    if let Some(tensor) = known(array) {
                        operand.value = builder.constant(tensor.to_literal()?)?;
                    }
                }
                call(builder, &operands)
            })
        }
        outcome => outcome,
    }
}

/// Applies the library's function `name`: staged inside a trace, recorded if an argument is a tape
/// variable, and otherwise computed at once. Several results come as a tuple.
#[pyfunction]
#[pyo3(signature = (name, *args))]
pub fn apply<'py>(name: &str, args: &Bound<'py, PyTuple>) -> Fallible<Bound<'py, PyAny>> {
    let (py, mut leaves) = (args.py(), vec![]);
    let args = args.iter().map(|arg| Pending::read(&arg, &mut leaves, 0));
    let args = args.collect::<Fallible<Vec<_>>>()?;
    let hold = Hold::for_leaves(&leaves);
    let arrays = leaves.iter().map(|leaf| leaf.array(hold)).collect::<Fallible<Vec<_>>>()?;
    let scrambled = leaves.iter().any(|leaf| match leaf {
        Leaf::Ndarray(array) => array.shape().len() > 1 && !array.is_row_major(),
        Leaf::Node(node) => node.get().scrambled,
        Leaf::Number(_) | Leaf::Size(_) => false,
    });
    source::locate(py);
    let run = || contain(|| call(name, &args, &arrays));
    let mut results = if is_tracing() { run() } else { py.detach(run) }?;
    if results.len() == 1 {
        return leaf::export_one(py, results.remove(0), scrambled);
    }
    let results = results.into_iter().map(|array| leaf::export_one(py, array, scrambled));
    Ok(PyTuple::new(py, results.collect::<Fallible<Vec<_>>>()?)?.into_any())
}

/// Inside a trace, a tracer that holds the value of `x` and is as weak as it.
#[pyfunction]
pub fn lift<'py>(x: &Bound<'py, PyAny>) -> Fallible<Bound<'py, PyAny>> {
    let leaf = [Leaf::read(x)?];
    let array = leaf[0].array(Hold::for_leaves(&leaf))?;
    source::locate(x.py());
    let lifted = tensure_driver::apply(&[array], |_, operands| Ok(operands.to_vec()))?.remove(0);
    leaf::export_one(x.py(), lifted, false)
}
