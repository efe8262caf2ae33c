//! The constants that a function reads from memory, each stored once.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The bytes of at most one register.
pub type Bytes = SmallVec<[u8; 64]>;

#[derive(Default)]
pub struct Pool {
    bytes: Vec<u8>,
    offsets: FxHashMap<Bytes, i32>,
}

impl Pool {
    /// The offset of a constant. It is aligned to its size, so no read of it splits a cache line.
    pub fn intern(&mut self, constant: Bytes) -> i32 {
        *self.offsets.entry(constant).or_insert_with_key(|constant| {
            let offset = self.bytes.len().next_multiple_of(constant.len());
            self.bytes.resize(offset, 0);
            self.bytes.extend_from_slice(constant);
            offset as i32
        })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

/// Integers side by side, each cut to `size` bytes.
pub fn pack(size: usize, values: impl IntoIterator<Item = u64>) -> Bytes {
    // Writing whole words that overlap is much faster than copying `size` bytes at a time.
    let (mut bytes, mut end) = ([0; 64 + 8], 0);
    for value in values {
        bytes[end..end + 8].copy_from_slice(&value.to_le_bytes());
        end += size;
    }
    Bytes::from_slice(&bytes[..end])
}
