//! What every call of a program reads and none writes: its literals, and what its prologue makes
//! of them. The larger of those results are shared with every program that would make the same.

#![allow(unsafe_code)]

use std::sync::{Arc, Weak};

use rustc_hash::{FxBuildHasher, FxHashMap};
use tensure_ir::{Literal, Result};
use tensure_lower::{Plan, Recipe};
use tensure_runtime::{Block, CacheLock, Heap};

use crate::Isa;

type Key = (Isa, Recipe);

/// It owns nothing: a result lives as long as some program uses it.
static PANTRY: CacheLock<FxHashMap<Key, Weak<Derived>>> =
    CacheLock::new(FxHashMap::with_hasher(FxBuildHasher));

/// A part of a slab.
struct Derived {
    slab: Arc<Slab>,
    offset: usize,
}

/// What one prologue makes lies in one block, which can then have huge pages.
struct Slab {
    block: Block,
    /// The recipes know these by their addresses, which must not be used again meanwhile.
    _sources: Arc<[Literal]>,
}

/// A shared buffer that a plan asks for.
pub struct Order {
    key: Key,
    bytes: usize,
    found: Option<Arc<Derived>>,
}

impl Order {
    pub fn new(isa: Isa, recipe: Recipe, bytes: usize) -> Self {
        let found = PANTRY.lock().get(&(isa, recipe)).and_then(Weak::upgrade);
        Self { key: (isa, recipe), bytes, found }
    }

    pub fn is_filled(&self) -> bool {
        self.found.is_some()
    }
}

pub struct Constants {
    /// The bytes of each literal, and then of each shared buffer.
    table: Vec<*const u8>,
    _literals: Arc<[Literal]>,
    /// The bytes of the slab that this program's prologue fills.
    made_bytes: usize,
    /// Each has its key if this program's prologue is the one that fills it.
    shared: Vec<(Arc<Derived>, Option<Key>)>,
    persistent: Option<Block>,
}

// SAFETY: the table points into memory that is owned here, and that only the prologue writes.
unsafe impl Send for Constants {}
// SAFETY: as above.
unsafe impl Sync for Constants {}

impl Constants {
    pub fn new(plan: &Plan, orders: Vec<Order>) -> Result<Self> {
        let literals: Arc<[Literal]> = plan.literals.clone().into();
        let room = |order: &Order| order.bytes.next_multiple_of(Heap::ALIGNMENT);
        let missing = orders.iter().filter(|order| !order.is_filled());
        let made_bytes = missing.map(room).fold(0, usize::saturating_add);
        let slab =
            Arc::new(Slab { block: Heap::allocate(made_bytes)?, _sources: literals.clone() });
        let mut end = 0;
        let obtain = |order: Order| match order.found {
            Some(found) => (found, None),
            None => {
                let derived = Derived { slab: slab.clone(), offset: end };
                end += room(&order);
                (Arc::new(derived), Some(order.key))
            }
        };
        let shared: Vec<_> = orders.into_iter().map(obtain).collect();
        let table = (literals.iter().map(|literal| literal.bytes().as_ptr()))
            .chain(shared.iter().map(|(derived, _)| {
                derived.slab.block.as_ptr().wrapping_add(derived.offset).cast_const()
            }))
            .collect();
        let persistent = (plan.persistent_bytes > 0).then(|| Heap::allocate(plan.persistent_bytes));
        Ok(Self {
            table,
            _literals: literals,
            made_bytes,
            shared,
            persistent: persistent.transpose()?,
        })
    }

    /// Offers other programs what the prologue has now filled.
    pub fn publish(&self) {
        if self.made().next().is_some() {
            let mut pantry = PANTRY.lock();
            pantry.retain(|_, derived| derived.strong_count() > 0);
            pantry.extend(self.made().map(|(derived, key)| (key, Arc::downgrade(derived))));
        }
    }

    fn made(&self) -> impl Iterator<Item = (&Arc<Derived>, Key)> {
        self.shared.iter().filter_map(|(derived, key)| Some((derived, (*key)?)))
    }

    pub fn table(&self) -> *const *const u8 {
        self.table.as_ptr()
    }

    pub fn persistent(&self) -> *mut u8 {
        self.persistent.as_ref().map_or(std::ptr::null_mut(), Block::as_ptr)
    }

    /// The memory that this program added: what it found made already is not counted.
    pub fn added_bytes(&self) -> usize {
        self.made_bytes + self.persistent.as_ref().map_or(0, Block::capacity)
    }
}
