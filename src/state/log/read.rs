//! Reads the log backwards from its newest transaction, fetching no more than is asked for.
//!
//! Entries are stored in the order in which they ended, but shown in the order in which they began.
//! So a long transaction is read too early, and is buffered until no unread entry can have begun
//! after it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::{LogEntry, read_entries};
use crate::state::access::Trust;
use crate::state::format::{EntryRef, LogPage, ObjectKind};
use crate::state::policies::PolicyBackfill;
use crate::state::store::Store;
use crate::state::{Digest, Result, Snapshot, TxnId};

/// The largest difference between two machines' clocks that is tolerated.
const MAX_CLOCK_SKEW: SignedDuration = SignedDuration::from_hours(24);
/// How many entries are asked for at once, at most.
const MAX_BATCH: usize = 32;

/// Which transactions to read.
pub(super) enum LogFilter {
    All,
    IdPrefix(String),
    /// Those that ran the plan with this digest, which was made at that time.
    Plan(Digest, Timestamp),
}

pub struct LogReader<'a> {
    store: &'a dyn Store,
    trust: &'a Trust,
    snapshot: Snapshot,
    filter: LogFilter,
    /// How many more to yield.
    remaining: usize,
    /// References to the entries of the current page that have not been fetched, oldest first.
    unread: Vec<EntryRef>,
    older_page: Option<Digest>,
    /// The `latest_start` of the last reference taken from `unread`, which also bounds older pages.
    latest_start: Option<u64>,
    /// Entries that are fetched but not yet yielded, ordered by the head that each began on, then
    /// by the order in which they were read.
    buffered: BTreeMap<(u64, Reverse<usize>), LogEntry>,
    read_count: usize,
    /// The head on which the entry that was read last began, and when it ended.
    last: Option<(u64, Timestamp)>,
    backfill: PolicyBackfill,
}

impl LogFilter {
    fn matches(&self, id: &TxnId, plan: Option<Digest>) -> bool {
        match self {
            LogFilter::All => true,
            LogFilter::IdPrefix(prefix) => id.as_str().starts_with(prefix),
            LogFilter::Plan(digest, _) => plan == Some(*digest),
        }
    }

    /// Whether pages older than `page` may hold a match. A plan cannot run before it is made.
    fn may_match_before(&self, page: &LogPage) -> bool {
        match self {
            LogFilter::Plan(_, planned_at) => {
                planned_at.duration_since(page.closed) <= MAX_CLOCK_SKEW
            }
            _ => true,
        }
    }
}

impl<'a> LogReader<'a> {
    pub(super) fn new(
        store: &'a dyn Store,
        trust: &'a Trust,
        snapshot: Snapshot,
        filter: LogFilter,
        limit: usize,
    ) -> Result<LogReader<'a>> {
        let mut reader = LogReader {
            store,
            trust,
            snapshot: snapshot.clone(),
            filter,
            remaining: limit,
            unread: snapshot.head().log.clone(),
            older_page: snapshot.head().older_log,
            latest_start: None,
            buffered: BTreeMap::new(),
            read_count: 0,
            last: None,
            backfill: PolicyBackfill::new(&snapshot),
        };
        for holder in snapshot.locks().holders().iter().rev() {
            if (reader.filter).matches(holder.id(), holder.start().plan_digest) {
                reader.buffer(LogEntry::of_lease(trust, &snapshot, holder)?);
            }
        }
        Ok(reader)
    }

    /// The next entry. A bad signature is reported in the entry, and is not an error.
    pub async fn next(&mut self) -> Result<Option<LogEntry>> {
        while self.remaining > 0 {
            let is_all_read = self.unread.is_empty() && self.older_page.is_none();
            if is_all_read || self.has_next() {
                self.remaining -= 1;
                return Ok(self.buffered.pop_last().map(|(_, entry)| entry));
            }
            match self.older_page.filter(|_| self.unread.is_empty()) {
                Some(page) => self.load_page(page).await?,
                None => self.read_batch().await?,
            }
        }
        Ok(None)
    }

    pub(super) async fn collect(mut self) -> Result<Vec<LogEntry>> {
        let mut entries = Vec::new();
        while let Some(entry) = self.next().await? {
            entries.push(entry);
        }
        Ok(entries)
    }

    /// Whether the newest buffered entry can be yielded, because no unread entry began after it.
    fn has_next(&self) -> bool {
        let Some((_, newest)) = self.buffered.last_key_value() else {
            return false;
        };
        match (self.unread.last()).map_or(self.latest_start, |entry| entry.latest_start) {
            Some(latest) => newest.after_head >= latest,
            // Format 1 has no `latest_start`, but every unread entry ended before the last one
            // read.
            None => self.last.is_some_and(|(after_head, ended)| {
                after_head < newest.after_head && ended <= newest.started
            }),
        }
    }

    async fn load_page(&mut self, id: Digest) -> Result<()> {
        let (codec, store) = (self.snapshot.codec(), self.store);
        let page: LogPage = codec.load_clear(store, ObjectKind::LogPage, id).await?;
        self.older_page = page.older.filter(|_| self.filter.may_match_before(&page));
        self.unread = page.entries;
        Ok(())
    }

    async fn read_batch(&mut self) -> Result<()> {
        let wanted = self
            .remaining
            .saturating_sub(self.buffered.len())
            .clamp(1, MAX_BATCH);
        let mut batch = (self.unread).split_off(self.unread.len().saturating_sub(wanted));
        self.latest_start = batch.first().and_then(|entry| entry.latest_start);
        batch.reverse();
        self.backfill
            .mark_passed(batch.iter().map(|entry| &entry.id));
        batch.retain(|entry| self.filter.matches(&entry.id, entry.plan_digest));
        for (entry, secrets) in read_entries(self.store, &self.snapshot, &batch).await? {
            let mut entry = LogEntry::of_stored(self.trust, &self.snapshot, entry, secrets)?;
            if entry.omits_policy_changes {
                entry.policy_changes = self.backfill.changes_by(&entry.id, self.store).await?;
            }
            if let Some(ended) = entry.finished {
                self.last = Some((entry.after_head, ended));
            }
            self.buffer(entry);
        }
        Ok(())
    }

    fn buffer(&mut self, entry: LogEntry) {
        self.read_count += 1;
        (self.buffered).insert((entry.after_head, Reverse(self.read_count)), entry);
    }
}
