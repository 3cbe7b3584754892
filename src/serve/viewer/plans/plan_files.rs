//! Tracks the plans that the state does not store: files in the root, and files dropped on the
//! page.

use std::collections::VecDeque;
use std::io::Read;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use parking_lot::Mutex;

use super::PlanKind;
use crate::policy::display_path;
use crate::serve::viewer::{Result, ViewerError};

/// The studio judges each dropped file at every keystroke, so their number is limited. One more is
/// refused, so that none is evicted without the user asking.
const MAX_DROPPED: usize = 50;
const MAX_DROPPED_MIB: usize = 512;

/// Enough of a file for its first two keys.
const OPENING_BYTES: usize = 256;

#[derive(Default)]
pub struct PlanFiles {
    /// The sorted names of the plan files that the last search found.
    files: Mutex<Vec<String>>,
    /// Newest first.
    dropped: Mutex<VecDeque<DroppedFile>>,
    /// Numbers are never reused, since they are the keys under which opened files are cached.
    last_number: AtomicU64,
}

#[derive(Clone)]
pub struct DroppedFile {
    pub number: u64,
    pub name: String,
    pub bytes: Bytes,
}

impl PlanFiles {
    /// The plans in a directory or one level down, and the one that the command line names.
    pub(super) fn find_files(&self, directory: &Path, named: Option<String>) -> Vec<String> {
        let walk = walkdir::WalkDir::new(directory).min_depth(1).max_depth(2);
        let is_visible = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        let entries = walk.into_iter().filter_entry(is_visible).flatten();
        let plans = entries.filter(|entry| entry.file_type().is_file() && is_plan(entry.path()));
        let mut files: Vec<_> = plans
            .map(|entry| display_path(entry.path()))
            .chain(named)
            .collect();
        files.sort();
        files.dedup();
        self.files.lock().clone_from(&files);
        files
    }

    pub(super) fn has_file(&self, name: &str) -> bool {
        self.files.lock().iter().any(|file| file == name)
    }

    /// Keeps a dropped file. Returns its number, and that of the file of the same name which it
    /// replaces.
    pub fn add_dropped(&self, name: String, bytes: Bytes) -> Result<(u64, Option<u64>)> {
        let mut dropped = self.dropped.lock();
        let others = dropped.iter().filter(|file| file.name != name);
        let size: usize = others.clone().map(|file| file.bytes.len()).sum();
        if others.count() >= MAX_DROPPED || size + bytes.len() > MAX_DROPPED_MIB << 20 {
            let limit = format!("{MAX_DROPPED} files and {MAX_DROPPED_MIB} MiB");
            return Err(ViewerError::NoRoom { name, limit });
        }
        let same_name = dropped.iter().position(|file| file.name == name);
        let replaced = same_name.and_then(|index| dropped.remove(index));
        let number = self.last_number.fetch_add(1, Ordering::Relaxed) + 1;
        dropped.push_front(DroppedFile {
            number,
            name,
            bytes,
        });
        Ok((number, replaced.map(|file| file.number)))
    }

    pub fn remove(&self, key: &str) {
        self.dropped
            .lock()
            .retain(|file| PlanKind::Dropped.key(file.number) != key);
    }

    pub fn all_dropped(&self) -> Vec<DroppedFile> {
        self.dropped.lock().iter().cloned().collect()
    }

    pub(super) fn dropped(&self, number: u64) -> Option<DroppedFile> {
        let dropped = self.dropped.lock();
        dropped.iter().find(|file| file.number == number).cloned()
    }
}

/// Recognises a plan by its first keys, since `--out` takes any file name. A `.plan` file always
/// counts, so that a damaged one is listed too.
fn is_plan(path: &Path) -> bool {
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path);
    let read = file.and_then(|file| file.take(OPENING_BYTES as u64).read_to_end(&mut bytes));
    path.extension().is_some_and(|ending| ending == "plan")
        || read.is_ok()
            && matches!(
                first_keys(&bytes).each_ref().map(String::as_str),
                ["format", "tags" | "created"] | ["format_version", "terraform_version"]
            )
}

pub(super) fn is_saved_plan(bytes: &[u8]) -> bool {
    first_keys(bytes) == ["format", "tags"]
}

/// The first two keys of a JSON object, provided that its first value is a number or a version.
fn first_keys(bytes: &[u8]) -> [String; 2] {
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(OPENING_BYTES)]);
    let members = text.trim_start().strip_prefix('{').unwrap_or_default();
    let mut keys = members.split(',').map(|member| member.split('"').nth(1));
    std::array::from_fn(|_| keys.next().flatten().unwrap_or_default().to_owned())
}
