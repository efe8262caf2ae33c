//! A static that is computed at its first use, and that no thread waits for.

use std::ops::Deref;
use std::sync::OnceLock;

/// As `LazyLock`, except that threads which race each compute the value, and one of them wins. So
/// the child of a `fork` does not wait for a thread that it has not inherited.
pub struct Lazy<T> {
    value: OnceLock<T>,
    compute: fn() -> T,
}

impl<T> Lazy<T> {
    pub const fn new(compute: fn() -> T) -> Self {
        Self { value: OnceLock::new(), compute }
    }
}

impl<T> Deref for Lazy<T> {
    type Target = T;

    fn deref(&self) -> &T {
        get_or_race(&self.value, self.compute)
    }
}

/// The contents of `cell`, which is not locked while they are computed.
pub(crate) fn get_or_race<T>(cell: &OnceLock<T>, compute: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = compute();
        cell.get_or_init(|| value)
    })
}
