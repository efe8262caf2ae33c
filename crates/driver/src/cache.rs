//! A map bounded by the bytes of its values, which forgets the least recently used.

use std::fmt;
use std::hash::Hash;

use rustc_hash::{FxBuildHasher, FxHashMap};
use tensure_ir::op::Source;
use tensure_ir::{Op, Program};
use tensure_runtime::CacheLock;

use crate::Staged;
use crate::pipeline::each_node;

pub struct Cache<K, V> {
    budget: usize,
    contents: CacheLock<Contents<K, V>>,
}

struct Contents<K, V> {
    entries: FxHashMap<K, Entry<V>>,
    bytes: usize,
    clock: u64,
}

struct Entry<V> {
    value: V,
    bytes: usize,
    used: u64,
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    pub const fn new(budget: usize) -> Self {
        Self { budget, contents: CacheLock::new(Contents::EMPTY) }
    }

    pub fn get(&self, key: &K) -> Option<V> {
        let contents = &mut *self.contents.lock();
        let entry = contents.entries.get_mut(key)?;
        contents.clock += 1;
        entry.used = contents.clock;
        Some(entry.value.clone())
    }

    /// The value that was used last.
    pub fn latest(&self) -> Option<V> {
        let contents = self.contents.lock();
        contents.entries.values().max_by_key(|entry| entry.used).map(|entry| entry.value.clone())
    }

    /// The newest entry stays even if it alone is over the budget.
    pub fn insert(&self, key: K, value: V, bytes: usize) {
        let mut contents = self.contents.lock();
        // Making room for many entries at once keeps the cost of each constant.
        let forgotten = if contents.bytes + bytes > self.budget {
            contents.shrink((self.budget / 4 * 3).saturating_sub(bytes))
        } else {
            vec![]
        };
        contents.clock += 1;
        let used = contents.clock;
        let replaced = contents.entries.insert(key, Entry { value, bytes, used });
        contents.bytes += bytes;
        contents.bytes -= replaced.as_ref().map_or(0, |entry| entry.bytes);
        // Unmapping code and freeing constants need not hold the other threads up.
        drop(contents);
        drop((forgotten, replaced));
    }
}

impl<K, V> fmt::Debug for Cache<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cache").field("budget", &self.budget).finish_non_exhaustive()
    }
}

impl<K, V> Contents<K, V> {
    const EMPTY: Self = Self { entries: FxHashMap::with_hasher(FxBuildHasher), bytes: 0, clock: 0 };
}

impl<K, V> Default for Contents<K, V> {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl<K: Hash + Eq, V> Contents<K, V> {
    fn shrink(&mut self, target: usize) -> Vec<(K, Entry<V>)> {
        let mut ages: Vec<_> = self.entries.values().map(|e| (e.used, e.bytes)).collect();
        ages.sort_unstable();
        let mut newest_forgotten = 0;
        for (used, bytes) in ages {
            if self.bytes <= target {
                break;
            }
            self.bytes -= bytes;
            newest_forgotten = used;
        }
        self.entries.extract_if(|_, entry| entry.used <= newest_forgotten).collect()
    }
}

/// The bytes that the versions of one function or program may hold: its traces, or its code.
pub const VERSIONS_BUDGET: usize = 256 << 20;

/// What a version of this many bytes counts as. So at most 512 are kept, and about a dozen however
/// large they are.
pub(crate) fn charge(bytes: usize) -> usize {
    bytes.clamp(VERSIONS_BUDGET / 512, VERSIONS_BUDGET / 16)
}

/// The bytes of each distinct constant in the program, by their address.
pub(crate) fn constants(program: &Program) -> FxHashMap<usize, usize> {
    let mut found = FxHashMap::default();
    each_node(program, &mut |node| {
        if let Op::Source(Source::Constant(literal)) = &node.op {
            found.insert(literal.bytes().as_ptr().addr(), literal.bytes().len());
        }
    });
    found
}

impl Staged {
    /// What keeping this trace counts against [`VERSIONS_BUDGET`]. The constants that it shares
    /// with the function's `latest` trace, such as a model's weights, are already paid for.
    pub fn charge(&self, latest: Option<&Staged>) -> usize {
        const NODE_BYTES: usize = 512;
        let paid = latest.map(|latest| constants(&latest.program)).unwrap_or_default();
        let own = constants(&self.program).into_iter().filter(|(at, _)| !paid.contains_key(at));
        charge(own.map(|(_, bytes)| bytes).sum::<usize>() + NODE_BYTES * self.program.total_nodes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_entries_are_forgotten() {
        let cache = Cache::new(40);
        (0..4).for_each(|key| cache.insert(key, key, 10));
        assert_eq!(cache.get(&0), Some(0));
        cache.insert(4, 4, 10);
        assert_eq!((0..5).filter_map(|key| cache.get(&key)).collect::<Vec<_>>(), [0, 3, 4]);
        cache.insert(5, 5, 100);
        assert_eq!((0..6).filter_map(|key| cache.get(&key)).collect::<Vec<_>>(), [5]);
    }
}
