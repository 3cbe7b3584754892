//! Reads the log as it is stored, without checking or interpreting its entries.

use crate::state::format::{EntryRef, LogPage, ObjectKind, StoredEntry, TxnSecrets};
use crate::state::store::{Store, run_concurrently};
use crate::state::{Digest, Result, Snapshot};

/// The references to a log's entries, oldest first, and the pages that were read for them.
pub struct LogIndex {
    pub entries: Vec<EntryRef>,
    pub pages: Vec<Digest>,
}

impl LogIndex {
    pub async fn load(store: &dyn Store, snapshot: &Snapshot) -> Result<LogIndex> {
        let (head, codec) = (snapshot.head(), snapshot.codec());
        let mut entries: Vec<_> = head.log.iter().rev().cloned().collect();
        let mut pages = Vec::new();
        let mut older = head.older_log;
        while let Some(id) = older {
            let page: LogPage = codec.load_clear(store, ObjectKind::LogPage, id).await?;
            pages.push(id);
            entries.extend(page.entries.into_iter().rev());
            older = page.older;
        }
        entries.reverse();
        Ok(LogIndex { entries, pages })
    }
}

pub async fn read_entries(
    store: &dyn Store,
    snapshot: &Snapshot,
    entries: &[EntryRef],
) -> Result<Vec<(StoredEntry, TxnSecrets)>> {
    let (codec, kind) = (snapshot.codec(), ObjectKind::Transaction);
    run_concurrently(entries.iter().map(|entry| async move {
        let (entry, secrets) = codec.load(store, kind, entry.object).await?;
        Ok((entry, secrets.unwrap_or_default()))
    }))
    .await
}
