//! The log of transactions: `write` appends to it, and `Log` reads it for display.

mod entry;
mod follow;
mod index;
mod read;
mod redact;
mod run;
mod write;

use std::sync::Arc;

use jiff::Timestamp;

use super::access::Trust;
use super::error::LookupError;
use super::heads::HeadStore;
use super::store::Store;
use super::{Digest, Result};
pub use entry::{LogEntry, SignatureStatus};
pub use follow::last_change;
pub use index::{LogIndex, read_entries};
use read::{LogFilter, LogReader};
pub use run::{CommandWord, RunInfo};
pub use write::{append, append_at_once, append_edit, append_finished, new_start, replace_all};

/// Reads the transactions of the current snapshot, those that still run among them.
///
/// Invariant: every entry that it yields says whether its signatures hold, and entries come in the
/// order in which they began, whatever the clocks say.
pub struct Log {
    store: Arc<dyn Store>,
    trust: Arc<Trust>,
    heads: Arc<HeadStore>,
}

impl Log {
    pub(super) fn new(store: &Arc<dyn Store>, trust: &Arc<Trust>, heads: &Arc<HeadStore>) -> Log {
        Log {
            store: store.clone(),
            trust: trust.clone(),
            heads: heads.clone(),
        }
    }

    /// The whole log, newest first. A bad signature is reported in its entry, and is not an error.
    pub async fn entries(&self) -> Result<Vec<LogEntry>> {
        self.reader(None)?.collect().await
    }

    /// Like `entries`, but yields them one at a time, and at most `limit` of them.
    pub fn reader(&self, limit: Option<usize>) -> Result<LogReader<'_>> {
        self.filtered(LogFilter::All, limit)
    }

    /// The only transaction whose id starts with `prefix`. Fails if its signatures are invalid.
    pub async fn find(&self, prefix: &str) -> Result<LogEntry> {
        let filter = LogFilter::IdPrefix(prefix.into());
        let mut found = self.filtered(filter, None)?.collect().await?;
        let (prefix, count) = (prefix.into(), found.len());
        match found.pop() {
            Some(only) if count == 1 => only.require_intact().map(|()| only),
            Some(_) => Err(LookupError::SeveralTransactions { prefix, count }.into()),
            None => Err(LookupError::NoTransaction { prefix }.into()),
        }
    }

    /// The transactions that applied, or are applying, this plan. Oldest first.
    pub async fn runs_of_plan(&self, digest: Digest, created: Timestamp) -> Result<Vec<LogEntry>> {
        let filter = LogFilter::Plan(digest, created);
        let mut runs = self.filtered(filter, None)?.collect().await?;
        runs.reverse();
        runs.iter().try_for_each(LogEntry::require_intact)?;
        Ok(runs)
    }

    fn filtered(&self, filter: LogFilter, limit: Option<usize>) -> Result<LogReader<'_>> {
        let (snapshot, limit) = (self.heads.snapshot(), limit.unwrap_or(usize::MAX));
        LogReader::new(&*self.store, &self.trust, snapshot, filter, limit)
    }
}
