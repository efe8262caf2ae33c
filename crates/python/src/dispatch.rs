//! The call of a jitted function. Once its signature has been seen, no Python code runs.

use std::hash::{Hash, Hasher};
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFrozenSet, PyTuple};
use pyo3::{PyTraverseError, PyVisit};
use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;
use tensure_driver::VERSIONS_BUDGET;
use tensure_ir::contain;

use crate::failure::Fallible;
use crate::fork::intern;
use crate::function::Function;
use crate::leaf::Leaf;
use crate::tree::{Flattened, Skeleton, Structure};

struct Entry {
    arguments: Py<Structure>,
    function: Py<Function>,
    bytes: usize,
    used: u64,
}

/// Traces by the digest of their signature. Signatures that share a digest take the next free keys.
#[derive(Default)]
struct Cache {
    entries: FxHashMap<u64, Entry>,
    bytes: usize,
    clock: u64,
}

impl Cache {
    /// Gives the entries that had to make room, to be dropped once the lock is released.
    fn insert(&mut self, key: u64, entry: Entry) -> Vec<Entry> {
        self.bytes += entry.bytes;
        let mut dropped = Vec::from_iter(self.entries.insert(key, entry));
        self.bytes -= dropped.first().map_or(0, |entry| entry.bytes);
        if self.bytes > VERSIONS_BUDGET {
            let mut ages: Vec<_> = self.entries.values().map(|entry| entry.used).collect();
            let median = *ages.select_nth_unstable(self.entries.len() / 2).1;
            dropped
                .extend(self.entries.extract_if(|_, entry| entry.used < median).map(|old| old.1));
            self.bytes = self.entries.values().map(|entry| entry.bytes).sum();
        }
        dropped
    }
}

/// Calls the trace for each signature. A subclass makes one with `_trace(arguments, leaves)`, or
/// gives `None` there to have `_inline(arguments, leaves)` called in its place.
#[pyclass(frozen, subclass, module = "tensure._native")]
pub struct Dispatcher {
    static_positions: Vec<isize>,
    static_names: Py<PyFrozenSet>,
    cache: Mutex<Cache>,
}

fn digest(py: Python<'_>, arguments: &Skeleton, leaves: &[Leaf]) -> Fallible<u64> {
    let mut state = FxHasher::default();
    arguments.hash(py, &mut state)?;
    for leaf in leaves {
        leaf.is_weak().hash(&mut state);
        if let Leaf::Ndarray(array) = leaf {
            array.dtype.hash(&mut state);
            array.shape().iter().for_each(|&size| Some(size).hash(&mut state));
        } else {
            let ty = leaf.ty();
            ty.dtype.hash(&mut state);
            ty.shape.iter().for_each(|dim| dim.as_usize().hash(&mut state));
        }
    }
    Ok(state.finish())
}

impl Dispatcher {
    /// Nothing that can run Python code happens under the lock.
    fn cache(&self) -> MutexGuard<'_, Cache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The trace for a signature, or else the key to keep it under.
    fn find(
        &self,
        py: Python<'_>,
        arguments: &Skeleton,
        leaves: &[Leaf],
    ) -> Fallible<Result<Py<Function>, u64>> {
        let mut key = digest(py, arguments, leaves)?;
        loop {
            let (seen, function) = {
                let cache = &mut *self.cache();
                let Some(entry) = cache.entries.get_mut(&key) else { return Ok(Err(key)) };
                cache.clock += 1;
                entry.used = cache.clock;
                (entry.arguments.clone_ref(py), entry.function.clone_ref(py))
            };
            if function.get().takes(leaves) && seen.get().0.matches(arguments, py)? {
                return Ok(Ok(function));
            }
            key = key.wrapping_add(1);
        }
    }

    fn call<'py>(
        this: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> Fallible<Bound<'py, PyAny>> {
        let (py, mut flat) = (this.py(), Flattened::default());
        this.get().flatten(&mut flat, args, keywords)?;
        let mut leaves = SmallVec::<[Leaf; 8]>::new();
        for object in &flat.leaves {
            leaves.push(Leaf::read(object)?);
        }
        let key = match this.get().find(py, &flat.skeleton, &leaves)? {
            Ok(function) => return function.bind(py).get().call(py, &leaves),
            Err(key) => key,
        };
        let arguments = Py::new(py, Structure(flat.skeleton))?;
        let call = (&arguments, flat.leaves.as_slice());
        let traced = this.call_method1(intern!(py, "_trace"), call)?;
        if traced.is_none() {
            return Ok(this.call_method1(intern!(py, "_inline"), call)?);
        }
        let function = traced.cast::<Function>()?;
        // Tracing ran the user's code, which could have changed an argument's shape in place.
        let unchanged = function.get().takes(&leaves);
        tensure_ir::ensure!(unchanged, ReadOnly, "an argument changed its type while being traced");
        if function.get().staged.is_closed() {
            let (latest, function) = (this.get()._latest(py), function.clone().unbind());
            let bytes = function.get().staged.charge(latest.as_ref().map(|it| &it.get().staged));
            let dropped = {
                let mut cache = this.get().cache();
                cache.clock += 1;
                let used = cache.clock;
                cache.insert(key, Entry { arguments, function, bytes, used })
            };
            drop(dropped);
        }
        function.get().call(py, &leaves)
    }

    /// Takes `(args, keywords)` apart.
    fn flatten<'py>(
        &self,
        flat: &mut Flattened<'py>,
        args: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> Fallible<()> {
        let count = args.len();
        flat.push_tuple(2);
        flat.push_tuple(count);
        for (position, arg) in (0..).zip(args.iter_borrowed()) {
            let names_it = |&chosen| chosen == position || chosen + count as isize == position;
            match self.static_positions.iter().any(names_it) {
                true => flat.push_static(&arg),
                false => flat.push(&arg)?,
            }
        }
        flat.push_keywords(keywords, |name| self.static_names.bind(args.py()).contains(name))
    }
}

#[pymethods]
impl Dispatcher {
    #[new]
    fn new(static_positions: Vec<isize>, static_names: Py<PyFrozenSet>) -> Self {
        Self { static_positions, static_names, cache: Mutex::default() }
    }

    #[pyo3(signature = (*args, **keywords))]
    fn __call__<'py>(
        this: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> Fallible<Bound<'py, PyAny>> {
        contain(|| Self::call(this, args, keywords))
    }

    /// The trace that was used last.
    fn _latest(&self, py: Python<'_>) -> Option<Py<Function>> {
        let cache = self.cache();
        cache.entries.values().max_by_key(|entry| entry.used).map(|e| e.function.clone_ref(py))
    }

    /// Forgets every trace, so that the next call reads closed-over values anew.
    fn clear_cache(&self) {
        let forgotten = std::mem::take(&mut *self.cache());
        drop(forgotten);
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        let Ok(cache) = self.cache.try_lock() else { return Ok(()) };
        cache.entries.values().try_for_each(|entry| visit.call(&entry.arguments))
    }

    fn __clear__(&self) {
        self.clear_cache();
    }
}
