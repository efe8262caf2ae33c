//! Aligned memory that is recycled by size class, since the page faults of a fresh block cost
//! more than most kernels. The cache never holds more than [`Heap::CACHE_LIMIT`] bytes.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use tensure_ir::{Error, Result, Type, error};

use crate::CacheLock;

/// The process-wide source of [`Block`]s.
#[derive(Debug)]
pub struct Heap;

/// Memory aligned to [`Heap::ALIGNMENT`], which returns to the [`Heap`] when dropped.
#[derive(Debug)]
pub struct Block {
    start: NonNull<u8>,
    class: Class,
}

// SAFETY: a block owns its memory, and gives access to it only through a raw pointer.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

/// A size class. There are four to each doubling, so a large block wastes under a fifth of itself.
#[derive(Clone, Copy, Debug)]
struct Class(usize);

const CLASSES: usize = Class::holding(Type::MAX_BYTES).0 + 1;
/// Few programs have more live values of one size; a burst beyond it goes back to the system.
const MOST_IN_A_CLASS: usize = 1024;
const HUGE_PAGES_FROM: usize = 4 << 20;

impl Class {
    const fn holding(bytes: usize) -> Self {
        let last_line = bytes.saturating_sub(1) / Heap::ALIGNMENT;
        let shift = (last_line | 4).ilog2() as usize - 2;
        Self(4 * shift + (last_line >> shift))
    }

    fn bytes(self) -> usize {
        let shift = (self.0 / 4).saturating_sub(1);
        ((self.0 - 4 * shift + 1) << shift) * Heap::ALIGNMENT
    }

    fn layout(self) -> Layout {
        Layout::from_size_align(self.bytes(), Heap::ALIGNMENT).expect("no class is that large")
    }
}

struct Cache {
    /// For each class, its idle blocks, the warmest last.
    idle: [Vec<Block>; CLASSES],
    /// For each class, the reading of `clock` when a block last came back.
    used: [u64; CLASSES],
    clock: u64,
    bytes: usize,
}

static CACHE: CacheLock<Cache> = CacheLock::new(Cache::EMPTY);

impl Default for Cache {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Cache {
    const EMPTY: Self =
        Self { idle: [const { Vec::new() }; CLASSES], used: [0; CLASSES], clock: 0, bytes: 0 };

    fn take(&mut self, class: Class) -> Option<Block> {
        let block = self.idle[class.0].pop()?;
        self.bytes -= class.bytes();
        Some(block)
    }

    fn keep(&mut self, block: Block) {
        let class = block.class;
        self.shrink_to(Heap::CACHE_LIMIT - class.bytes());
        self.clock += 1;
        self.used[class.0] = self.clock;
        self.bytes += class.bytes();
        self.idle[class.0].push(block);
    }

    /// Frees blocks, from the classes that have rested longest.
    fn shrink_to(&mut self, bytes: usize) {
        while self.bytes > bytes {
            let stocked = (0..CLASSES).filter(|&class| !self.idle[class].is_empty());
            let stalest = stocked.min_by_key(|&class| self.used[class]);
            stalest.and_then(|class| self.take(Class(class))).expect("the bytes are held").free();
        }
    }
}

impl Heap {
    /// A cache line, and the widest vector.
    pub const ALIGNMENT: usize = 64;
    /// The most bytes that idle blocks may hold.
    pub const CACHE_LIMIT: usize = 512 << 20;

    /// A block of at least `bytes` bytes, with unspecified contents.
    pub fn allocate(bytes: usize) -> Result<Block> {
        if bytes > Type::MAX_BYTES {
            return Err(exhausted(bytes));
        }
        let class = Class::holding(bytes);
        let recycled = CACHE.lock().take(class);
        let after_release = || {
            Self::release();
            Block::fresh(class)
        };
        recycled
            .or_else(|| Block::fresh(class))
            .or_else(after_release)
            .ok_or_else(|| exhausted(bytes))
    }

    /// An empty vector with room for `count` items, for when data decides how many there are.
    pub fn vector<T>(count: usize) -> Result<Vec<T>> {
        let mut items = Vec::new();
        let outcome = items.try_reserve_exact(count).or_else(|_| {
            Self::release();
            items.try_reserve_exact(count)
        });
        outcome.map(|()| items).map_err(|_| exhausted(count.saturating_mul(size_of::<T>())))
    }

    /// Returns every idle block to the system.
    pub fn release() {
        CACHE.lock().shrink_to(0);
    }

    /// The bytes that idle blocks hold.
    pub fn cached_bytes() -> usize {
        CACHE.lock().bytes
    }
}

fn exhausted(bytes: usize) -> Error {
    error!(Limit, "out of memory: cannot allocate {bytes} bytes")
        .with_help("use smaller arrays, or work through them in pieces")
}

impl Block {
    fn fresh(class: Class) -> Option<Self> {
        // SAFETY: no class is empty.
        let start = NonNull::new(unsafe { alloc::alloc(class.layout()) })?;
        let block = Self { start, class };
        if block.capacity() >= HUGE_PAGES_FROM {
            block.advise_huge_pages();
        }
        Some(block)
    }

    fn advise_huge_pages(&self) {
        #[cfg(target_os = "linux")]
        // SAFETY: the range is whole pages within the block, and advice changes no contents.
        unsafe {
            let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let skipped = self.as_ptr().align_offset(page);
            let length = (self.capacity() - skipped) / page * page;
            libc::madvise(self.as_ptr().add(skipped).cast(), length, libc::MADV_HUGEPAGE);
        }
    }

    fn free(self) {
        // SAFETY: `fresh` allocated it with this layout, and forgetting it ends its use.
        unsafe { alloc::dealloc(self.as_ptr(), self.class.layout()) };
        std::mem::forget(self);
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    /// The usable size, which is at least what was asked for and a multiple of the alignment.
    pub fn capacity(&self) -> usize {
        self.class.bytes()
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let block = Block { start: self.start, class: self.class };
        let cache = (block.capacity() <= Heap::CACHE_LIMIT).then(|| CACHE.lock());
        match cache {
            Some(mut cache) if cache.idle[block.class.0].len() < MOST_IN_A_CLASS => {
                cache.keep(block);
            }
            cache => {
                drop(cache);
                block.free();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_gets_the_smallest_class_that_holds_it() {
        for bytes in (0..20_000).chain([1 << 30, (1 << 30) + 1, Type::MAX_BYTES]) {
            let class = Class::holding(bytes);
            assert!(class.bytes() >= bytes && class.0 < CLASSES);
            assert!(class.0 == 0 || Class(class.0 - 1).bytes() < bytes);
        }
    }
}
