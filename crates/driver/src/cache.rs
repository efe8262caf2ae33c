//! A map bounded by the bytes of its values, which forgets the least recently used.

use std::hash::Hash;
use std::sync::{Mutex, MutexGuard};

use rustc_hash::{FxBuildHasher, FxHashMap};

pub(crate) struct Cache<K, V> {
    budget: usize,
    contents: Mutex<Contents<K, V>>,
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
        let entries = FxHashMap::with_hasher(FxBuildHasher);
        Self { budget, contents: Mutex::new(Contents { entries, bytes: 0, clock: 0 }) }
    }

    /// Gives up after a while: in the child of a `fork` the holder may no longer exist.
    fn lock(&self) -> Option<MutexGuard<'_, Contents<K, V>>> {
        (0..1000)
            .find_map(|_| self.contents.try_lock().inspect_err(|_| std::thread::yield_now()).ok())
    }

    pub fn get(&self, key: &K) -> Option<V> {
        let contents = &mut *self.lock()?;
        let entry = contents.entries.get_mut(key)?;
        contents.clock += 1;
        entry.used = contents.clock;
        Some(entry.value.clone())
    }

    /// The newest entry stays even if it alone is over the budget.
    pub fn insert(&self, key: K, value: V, bytes: usize) {
        let Some(mut contents) = self.lock() else { return };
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
