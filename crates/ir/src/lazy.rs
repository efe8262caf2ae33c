//! A static that is computed at its first use, and that no thread waits for.

use std::ops::Deref;

use once_cell::race::OnceBox;

/// As `LazyLock`, except that threads which race each compute the value, and one of them wins. So
/// the child of a `fork` does not wait for a thread that it has not inherited.
pub struct Lazy<T> {
    value: OnceBox<T>,
    compute: fn() -> T,
}

impl<T> Lazy<T> {
    pub const fn new(compute: fn() -> T) -> Self {
        Self { value: OnceBox::new(), compute }
    }
}

impl<T> Deref for Lazy<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.get_or_init(|| Box::new((self.compute)()))
    }
}
