//! A map that searches a list while it is small, and adds a hash table when it grows.

use std::cmp::Ordering;
use std::hash::Hash;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

const MAX_SCAN_LEN: usize = 16;

/// A map that keeps its entries in the order in which they were added. The first four need no
/// allocation.
pub struct SmallMap<K, V> {
    list: SmallVec<[(K, V); 4]>,
    /// A hash table of the same entries, which is built once the list is longer than
    /// `MAX_SCAN_LEN`.
    index: Option<Box<FxHashMap<K, V>>>,
}

pub type SmallSet<K> = SmallMap<K, ()>;

impl<K, V> Default for SmallMap<K, V> {
    fn default() -> Self {
        SmallMap {
            list: SmallVec::new(),
            index: None,
        }
    }
}

impl<K: Copy + Eq + Hash, V: Copy> SmallMap<K, V> {
    pub fn entries(&self) -> &[(K, V)] {
        &self.list
    }

    pub fn get(&self, key: K) -> Option<V> {
        if let Some(index) = &self.index {
            return index.get(&key).copied();
        }
        let found = self.list.iter().find(|(known, _)| *known == key);
        found.map(|&(_, value)| value)
    }

    /// Adds an entry whose key must be new.
    pub fn push(&mut self, key: K, value: V) {
        self.list.push((key, value));
        if self.list.len() > MAX_SCAN_LEN {
            let index = self.index.get_or_insert_default();
            index.extend(self.list[index.len()..].iter().copied());
        }
    }

    /// Adds an entry unless there is one with this key, and says whether it did.
    pub fn insert_new(&mut self, key: K, value: V) -> bool {
        let is_new = self.get(key).is_none();
        if is_new {
            self.push(key, value);
        }
        is_new
    }

    pub fn sort_by(&mut self, compare: impl Fn(K, K) -> Ordering) {
        self.list.sort_by(|a, b| compare(a.0, b.0));
    }
}

impl<K: Copy + Eq + Hash> SmallSet<K> {
    /// Adds a key, and says whether it is new.
    pub fn insert(&mut self, key: K) -> bool {
        self.insert_new(key, ())
    }
}
