//! What a running program stands on: memory, tensors, threads, and the kernels that are called
//! rather than generated. Everything here keeps working in the child of a `fork`.
#![allow(unsafe_code)]

mod heap;
mod pool;
mod routine;
mod scratch;
mod strided;
mod tensor;

pub use heap::{Block, Heap};
pub use pool::{parallel_for, set_threads, threads};
pub use routine::Routine;
pub use scratch::with_scratch;
pub use tensor::Tensor;

/// Locks a cache, or gives up. After a `fork` the holder may no longer exist, and a cache can
/// always be done without.
fn lock_cache<T>(cache: &std::sync::Mutex<T>) -> Option<std::sync::MutexGuard<'_, T>> {
    (0..256).find_map(|_| cache.try_lock().inspect_err(|_| std::hint::spin_loop()).ok())
}
