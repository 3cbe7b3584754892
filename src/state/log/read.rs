//! Reading the log from its newest transaction back, no further than is asked for.
//!
//! Entries are stored as they end and shown as they began, so a long transaction is read before
//! its turn. It waits until no unread entry can have begun after it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::LogEntry;
use crate::state::format::{EntryRef, LogPage, ObjectKind};
use crate::state::policies::Backfill;
use crate::state::{Digest, Result, Snapshot, State, TxnId};

/// How far apart two machines' clocks are allowed for.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_hours(24);
/// How many entries are asked for at once, at most.
const BATCH: usize = 32;

/// Which transactions to read.
pub(super) enum Filter {
    All,
    IdPrefix(String),
    /// Those that ran the plan with this digest, which was made at that time.
    Plan(Digest, Timestamp),
}

pub struct LogReader {
    state: State,
    snapshot: Snapshot,
    filter: Filter,
    /// How many more to yield.
    left: usize,
    /// Oldest first.
    unread: Vec<EntryRef>,
    older_page: Option<Digest>,
    /// That of the last reference taken from `unread`, which also bounds the older pages.
    latest_start: Option<u64>,
    /// By the head that each began on, then by the order in which they were read.
    waiting: BTreeMap<(u64, Reverse<usize>), LogEntry>,
    read: usize,
    /// The head on which the entry that was read last began, and when it ended.
    last: Option<(u64, Timestamp)>,
    backfill: Backfill,
}

impl Filter {
    fn admits(&self, id: &TxnId, plan: Option<Digest>) -> bool {
        match self {
            Filter::All => true,
            Filter::IdPrefix(prefix) => id.as_str().starts_with(prefix),
            Filter::Plan(digest, _) => plan == Some(*digest),
        }
    }

    fn reaches_beyond(&self, page: &LogPage) -> bool {
        match self {
            Filter::Plan(_, made) => made.duration_since(page.closed) <= CLOCK_SKEW,
            _ => true,
        }
    }
}

impl LogReader {
    pub(super) fn new(state: &State, filter: Filter, limit: usize) -> Result<LogReader> {
        let snapshot = state.snapshot();
        let mut reader = LogReader {
            state: state.clone(),
            snapshot: snapshot.clone(),
            filter,
            left: limit,
            unread: snapshot.head.log.clone(),
            older_page: snapshot.head.older_log,
            latest_start: None,
            waiting: BTreeMap::new(),
            read: 0,
            last: None,
            backfill: Backfill::new(&snapshot),
        };
        for holder in snapshot.holders.iter().rev() {
            if (reader.filter).admits(holder.id(), holder.beginning.plan_digest) {
                reader.hold(state.present_open(&snapshot, holder)?);
            }
        }
        Ok(reader)
    }

    /// An entry whose signatures do not hold is reported, and is no error here.
    pub async fn next(&mut self) -> Result<Option<LogEntry>> {
        while self.left > 0 {
            let is_all_read = self.unread.is_empty() && self.older_page.is_none();
            if is_all_read || self.has_next() {
                self.left -= 1;
                return Ok(self.waiting.pop_last().map(|(_, entry)| entry));
            }
            match self.older_page.filter(|_| self.unread.is_empty()) {
                Some(page) => self.turn_to(page).await?,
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

    /// Whether the newest of the waiting entries began after all that are unread.
    fn has_next(&self) -> bool {
        let Some((_, newest)) = self.waiting.last_key_value() else {
            return false;
        };
        match (self.unread.last()).map_or(self.latest_start, |entry| entry.latest_start) {
            Some(latest) => newest.after_head >= latest,
            // Format 1 does not say. But whatever is unread ended before the last that was read.
            None => self.last.is_some_and(|(after_head, ended)| {
                after_head < newest.after_head && ended <= newest.started
            }),
        }
    }

    async fn turn_to(&mut self, id: Digest) -> Result<()> {
        let (vault, store) = (&self.snapshot.vault, self.state.store());
        let page: LogPage = vault.load_clear(store, ObjectKind::LogPage, id).await?;
        self.older_page = page.older.filter(|_| self.filter.reaches_beyond(&page));
        self.unread = page.entries;
        Ok(())
    }

    async fn read_batch(&mut self) -> Result<()> {
        let wanted = self.left.saturating_sub(self.waiting.len()).clamp(1, BATCH);
        let mut batch = (self.unread).split_off(self.unread.len().saturating_sub(wanted));
        self.latest_start = batch.first().and_then(|entry| entry.latest_start);
        batch.reverse();
        self.backfill.pass(batch.iter().map(|entry| &entry.id));
        batch.retain(|entry| self.filter.admits(&entry.id, entry.plan_digest));
        let (state, snapshot) = (self.state.clone(), self.snapshot.clone());
        for (entry, secrets) in state.read_entries(&snapshot, &batch).await? {
            let mut entry = state.present(&snapshot, entry, secrets)?;
            if entry.omits_policy_changes {
                entry.policy_changes = self.backfill.changes_by(&entry.id, &state).await?;
            }
            if let Some(ended) = entry.finished {
                self.last = Some((entry.after_head, ended));
            }
            self.hold(entry);
        }
        Ok(())
    }

    fn hold(&mut self, entry: LogEntry) {
        self.read += 1;
        (self.waiting).insert((entry.after_head, Reverse(self.read)), entry);
    }
}
