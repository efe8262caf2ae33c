//! What it takes to keep working in the child of a `fork`, which inherits every lock and none of
//! the threads that held them.

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// One more than the number of forks that led to this process, or 0 until forks are watched.
static GENERATION: AtomicUsize = AtomicUsize::new(0);

/// Has the child of each later `fork` forget what belongs to its parent's threads.
pub(crate) fn watch() {
    generation();
}

/// A number that differs between a process and its children, and is never 0.
#[inline]
fn generation() -> usize {
    match GENERATION.load(Acquire) {
        0 => add_handler(),
        generation => generation,
    }
}

/// Threads that race here each add a handler, which does no harm.
#[cold]
fn add_handler() -> usize {
    #[cfg(unix)]
    {
        extern "C" fn in_child() {
            GENERATION.fetch_add(1, Relaxed);
            crate::pool::forget();
        }
        // SAFETY: the handler only writes to atomics, which a forked child may do.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
    GENERATION.fetch_max(1, Release).max(1)
}

/// A lock for what can be made again, held for moments and never across a call of unknown code.
///
/// If it was held at a `fork`, the child abandons the contents, which may be half changed, and
/// starts from the default.
#[derive(Default)]
pub struct CacheLock<T> {
    /// The generation of the process that holds it, or 0.
    holder: AtomicUsize,
    contents: UnsafeCell<T>,
}

// SAFETY: only the holder of the lock reaches the contents.
unsafe impl<T: Send> Sync for CacheLock<T> {}

/// The contents of a [`CacheLock`], which is released when this is dropped.
pub struct Locked<'a, T> {
    holder: &'a AtomicUsize,
    contents: *mut T,
}

impl<T: Default> CacheLock<T> {
    pub const fn new(contents: T) -> Self {
        Self { holder: AtomicUsize::new(0), contents: UnsafeCell::new(contents) }
    }

    #[inline]
    pub fn lock(&self) -> Locked<'_, T> {
        let own = generation();
        if self.holder.compare_exchange(0, own, Acquire, Relaxed).is_err() {
            self.wait(own);
        }
        Locked { holder: &self.holder, contents: self.contents.get() }
    }

    #[cold]
    fn wait(&self, own: usize) {
        for attempt in 0_u64.. {
            match self.holder.fetch_update(Acquire, Relaxed, |by| (by != own).then_some(own)) {
                Ok(0) => return,
                // SAFETY: the lock is now ours, and its last holder is not in this process.
                Ok(_) => return unsafe { self.contents.get().write(T::default()) },
                Err(_) if attempt < 64 => std::hint::spin_loop(),
                // The holder may be waiting for this very core.
                Err(_) => std::thread::yield_now(),
            }
        }
    }
}

impl<T> Deref for Locked<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the lock is held for as long as `self` lives.
        unsafe { &*self.contents }
    }
}

impl<T> DerefMut for Locked<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as above, and `self` is borrowed exclusively.
        unsafe { &mut *self.contents }
    }
}

impl<T> Drop for Locked<'_, T> {
    fn drop(&mut self) {
        self.holder.store(0, Release);
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn threads_take_turns() {
        let count = CacheLock::new(0);
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..10_000).for_each(|_| *count.lock() += 1));
            }
        });
        assert_eq!(*count.lock(), 40_000);
    }

    #[test]
    fn a_child_starts_afresh_only_where_the_lock_was_held() {
        let (held, free) = (CacheLock::new(3), CacheLock::new(4));
        std::mem::forget(held.lock());
        let mut status = 0;
        // SAFETY: the child only uses atomics, and then leaves at once.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::alarm(30);
                libc::_exit(10 * *held.lock() + *free.lock());
            }
            assert_eq!(libc::waitpid(child, &mut status, 0), child);
        }
        assert!(libc::WIFEXITED(status));
        assert_eq!(libc::WEXITSTATUS(status), 4);
    }
}
