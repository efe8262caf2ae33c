//! Buffers: the dense arrays that a plan reads and writes.

use std::ops::{Index, IndexMut};

use tensure_ir::DType;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BufferId(u32);

impl BufferId {
    pub fn at(position: usize) -> Self {
        Self(position as u32)
    }
}

/// Where a buffer lives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Home {
    Input(usize),
    Output(usize),
    /// One of the plan's constants, or after those one that it shares with other plans.
    Literal(usize),
    /// A temporary that has no place yet.
    Unplaced,
    /// At this offset in the memory that the prologue fills and every call reads.
    Persistent(usize),
    /// At this offset in the memory of one call.
    Arena(usize),
    /// At this offset in the memory of one tile.
    Scratch(usize),
    /// In one variable for each element.
    Registers,
}

#[derive(Clone, Debug)]
pub struct Buffer {
    pub dtype: DType,
    pub len: i64,
    pub home: Home,
    /// Whether stores to it should pass the cache by.
    pub is_streamed: bool,
}

impl Buffer {
    pub fn bytes(&self) -> usize {
        self.len as usize * self.dtype.bytes()
    }
}

#[derive(Debug, Default)]
pub struct Buffers(Vec<Buffer>);

impl Buffers {
    pub fn add(&mut self, dtype: DType, len: i64, home: Home) -> BufferId {
        self.0.push(Buffer { dtype, len, home, is_streamed: false });
        BufferId::at(self.0.len() - 1)
    }

    pub fn temporary(&mut self, dtype: DType, len: i64) -> BufferId {
        self.add(dtype, len, Home::Unplaced)
    }

    pub fn is_temporary(&self, id: BufferId) -> bool {
        self[id].home == Home::Unplaced
    }
}

impl Index<BufferId> for Buffers {
    type Output = Buffer;

    fn index(&self, id: BufferId) -> &Buffer {
        &self.0[id.0 as usize]
    }
}

impl IndexMut<BufferId> for Buffers {
    fn index_mut(&mut self, id: BufferId) -> &mut Buffer {
        &mut self.0[id.0 as usize]
    }
}
