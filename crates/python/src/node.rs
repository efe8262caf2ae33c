//! The immutable value behind a `Tracer`, and the calls from the driver into the user's function.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

use numpy::PyArrayDescr;
use pyo3::prelude::*;
use pyo3::types::{PyTuple, PyType};
use tensure_driver::Array;

use crate::failure::Fallible;
use crate::fork::{Kept, intern};
use crate::leaf::{self, Hold, Leaf};
use crate::memory::{self, Ndarray};
use crate::{dtype, size};

thread_local! {
    /// Names the innermost function that this thread is tracing; 0 if there is none.
    static FUNCTION: Cell<u64> = const { Cell::new(0) };
}

pub fn tracer_class(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static CLASS: Kept<Py<PyType>> = Kept::new();
    CLASS.import(py, "tensure._tracer", "Tracer")
}

/// Gives a tracer its `[]`, which calls its `_index`. Any class that defines `__getitem__` in Python
/// is a sequence, and NumPy would then hide the refusal of `plain[i] = traced` behind a `ValueError`.
#[pyclass(frozen, subclass, mapping, module = "tensure._native")]
pub struct Subscriptable;

#[pymethods]
impl Subscriptable {
    #[new]
    fn new(_node: &Bound<'_, PyAny>) -> Self {
        Self
    }

    fn __getitem__<'py>(
        this: &Bound<'py, Self>,
        key: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        this.call_method1(intern!(this.py(), "_index"), (key,))
    }
}

/// The contents of a tracer or a tape variable at one moment.
#[pyclass(frozen, module = "tensure._native")]
pub struct Node {
    pub array: Array,
    function: u64,
    /// Whether NumPy might lay this array out otherwise than densely by rows. That decides whether
    /// reshaping it would give a view or a copy.
    #[pyo3(get)]
    pub scrambled: bool,
}

impl Node {
    /// A new tracer or tape variable.
    pub fn wrap(py: Python<'_>, array: Array, scrambled: bool) -> PyResult<Bound<'_, PyAny>> {
        static VARIABLE: Kept<Py<PyType>> = Kept::new();
        let class = match array.is_variable() {
            true => VARIABLE.import(py, "tensure._tape", "Var")?,
            false => tracer_class(py)?,
        };
        let scrambled = scrambled && array.ty().rank() > 1;
        class.call1((Self { array, function: FUNCTION.get(), scrambled },))
    }

    /// What `tracer` holds now. A view has to catch up with its base first.
    pub fn of<'py>(tracer: &Bound<'py, PyAny>) -> Fallible<Bound<'py, Self>> {
        let py = tracer.py();
        let node = match tracer.getattr(intern!(py, "_link"))?.is_none() {
            true => tracer.getattr(intern!(py, "_node"))?,
            false => tracer.call_method0(intern!(py, "_read"))?,
        };
        Ok(node.cast::<Self>()?.clone())
    }
}

#[pymethods]
impl Node {
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        size::export_shape(py, self.array.ty().shape)
    }

    #[getter]
    fn ndim(&self) -> usize {
        self.array.ty().rank()
    }

    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArrayDescr>> {
        dtype::to_numpy(py, self.array.dtype())
    }

    /// NumPy's letter for the kind of the dtype, which `ml_dtypes` does not keep to.
    #[getter]
    fn kind(&self) -> char {
        dtype::kind(self.array.dtype()).into()
    }

    #[getter]
    fn weak(&self) -> bool {
        self.array.is_weak()
    }

    /// Whether it was made by the function that is now being traced, or with it outside any.
    #[getter]
    fn is_local(&self) -> bool {
        self.function == FUNCTION.get()
    }

    /// The same contents as an array that is strong, and scrambled or not.
    fn stored(&self, scrambled: bool) -> Self {
        Self { array: self.array.clone().weakened(false), function: FUNCTION.get(), scrambled }
    }

    /// A copy of the elements, unless they are traced.
    fn value<'py>(&self, py: Python<'py>) -> Fallible<Option<Bound<'py, PyAny>>> {
        let copy = |tensor: &_| Ok(Ndarray::from_tensor(py, Clone::clone(tensor))?.into_any());
        self.array.as_tensor().map(copy).transpose()
    }

    fn __str__(&self) -> String {
        self.array.ty().to_string()
    }
}

/// The node of any array or number, to ask for its type.
#[pyfunction]
pub fn describe(x: &Bound<'_, PyAny>) -> Fallible<Node> {
    let array = Leaf::read(x)?.array(Hold::Borrow)?;
    Ok(Node { array, function: FUNCTION.get(), scrambled: false })
}

/// Calls a function that is being traced with a list of tracers for each group of `args`, and hands
/// what it returns to `read`.
pub fn call_back<T>(
    function: &Py<PyAny>,
    args: &[&[Array]],
    read: impl FnOnce(&Bound<'_, PyAny>) -> Fallible<T>,
) -> Fallible<T> {
    struct Entered(u64);
    impl Drop for Entered {
        fn drop(&mut self) {
            FUNCTION.set(self.0);
            if self.0 == 0 {
                memory::forget_snapshots();
            }
        }
    }
    static NEXT: AtomicU64 = AtomicU64::new(1);
    Python::attach(|py| {
        let _entered = Entered(FUNCTION.replace(NEXT.fetch_add(1, Ordering::Relaxed)));
        let args = args.iter().map(|group| leaf::export(py, group.to_vec()));
        let args = PyTuple::new(py, args.collect::<Fallible<Vec<_>>>()?)?;
        read(&function.bind(py).call1(args)?)
    })
}

/// The arrays in a list that a traced function returns.
pub fn returned(leaves: &Bound<'_, PyAny>) -> Fallible<Vec<Array>> {
    leaf::import(leaves, Hold::Snapshot)
}

/// As [`returned`], for a pair of lists.
pub fn returned_pair(pair: &Bound<'_, PyAny>) -> Fallible<(Vec<Array>, Vec<Array>)> {
    Ok((returned(&pair.get_item(0)?)?, returned(&pair.get_item(1)?)?))
}
