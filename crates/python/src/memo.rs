//! Remembers facts about long-lived Python objects, by identity.

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// Each entry holds its object, so that no other can take the address.
pub struct Memo<V>(Mutex<FxHashMap<usize, (Py<PyAny>, V)>>);

impl<V: Clone> Memo<V> {
    /// Code that makes classes or files without end must not make the memo grow without end.
    const CAPACITY: usize = 1024;

    pub const fn new() -> Self {
        Self(Mutex::new(FxHashMap::with_hasher(FxBuildHasher)))
    }

    /// No Python code runs under the lock: neither `learn` nor a finalizer.
    pub fn get(&self, key: &Bound<'_, PyAny>, learn: impl FnOnce() -> PyResult<V>) -> PyResult<V> {
        let entries = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, fact)) = entries().get(&key.as_ptr().addr()) {
            return Ok(fact.clone());
        }
        let fact = learn()?;
        let mut entries = entries();
        let forgotten = (entries.len() >= Self::CAPACITY).then(|| std::mem::take(&mut *entries));
        let replaced = entries.insert(key.as_ptr().addr(), (key.clone().unbind(), fact.clone()));
        drop(entries);
        drop((forgotten, replaced));
        Ok(fact)
    }
}
