//! Working memory that stays with its thread, and so in its core's cache.

use std::cell::Cell;

use tensure_ir::Result;

use crate::{Block, Heap};

/// A thread keeps no larger block; the heap recycles those.
const MOST_KEPT: usize = 8 << 20;

thread_local! {
    static KEPT: Cell<Option<Block>> = const { Cell::new(None) };
}

/// Lends `work` at least `bytes` bytes with unspecified contents, aligned as a [`Block`] is.
/// Calls may nest. It fails only if memory is exhausted.
pub fn with_scratch<R>(bytes: usize, work: impl FnOnce(*mut u8) -> R) -> Result<R> {
    let block = match KEPT.try_with(Cell::take) {
        Ok(Some(block)) if block.capacity() >= bytes => block,
        _ => Heap::allocate(bytes)?,
    };
    let result = work(block.as_ptr());
    if block.capacity() <= MOST_KEPT {
        // A thread that is exiting keeps nothing.
        let _ = KEPT.try_with(|kept| kept.set(Some(block)));
    }
    Ok(result)
}
