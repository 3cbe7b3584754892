//! Shares one copy of a key among the objects that have it.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

const SLOTS: usize = 256;

/// A cache of recent keys by hash. Documents repeat their keys, so most come from here.
#[derive(Default)]
pub struct KeyCache(Vec<Option<Arc<str>>>);

impl KeyCache {
    pub fn intern(&mut self, key: &str) -> Arc<str> {
        // Many readers are made for one scalar, and never meet a key.
        if self.0.is_empty() {
            self.0.resize(SLOTS, None);
        }
        let slot = &mut self.0[FxBuildHasher.hash_one(key) as usize % SLOTS];
        match slot {
            Some(recent) if &**recent == key => recent.clone(),
            _ => slot.insert(key.into()).clone(),
        }
    }
}
