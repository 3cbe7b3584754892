//! Caches a value for as long as what it was made from stays the same.

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;

use super::Result;

/// A cache of one value, with the key that it was computed for.
pub struct Memo<Key, T>(Mutex<Option<(Key, Arc<T>)>>);

impl<Key, T> Default for Memo<Key, T> {
    fn default() -> Self {
        Memo(Mutex::new(None))
    }
}

impl<Key: PartialEq, T> Memo<Key, T> {
    /// The cached value if its key is `key`, and otherwise the result of `make`. Other callers wait
    /// meanwhile, so nothing is made twice. A failure is not cached.
    pub fn get(&self, key: Key, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let mut kept = self.0.lock();
        match &*kept {
            Some((known, value)) if *known == key => Ok(value.clone()),
            _ => Ok(kept.insert((key, make()?.into())).1.clone()),
        }
    }
}

/// A file's modification time and size, to detect changes. `None` if there is no such file.
pub type FileStamp = Option<(SystemTime, u64)>;

pub fn stamp(path: &Path) -> FileStamp {
    let found = path.metadata().ok()?;
    Some((found.modified().ok()?, found.len()))
}
