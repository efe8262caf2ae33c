//! What a running program stands on: memory, tensors, threads, and the kernels that are called
//! rather than generated. Everything here keeps working in the child of a `fork`.
#![allow(unsafe_code)]

mod fork;
mod heap;
pub mod interrupt;
mod pool;
mod routine;
mod scratch;
mod strided;
mod tensor;

pub use fork::CacheLock;
pub use heap::{Block, Heap};
pub use pool::{parallel_for, set_threads, threads};
pub use routine::Routine;
pub use scratch::with_scratch;
pub use tensor::Tensor;
