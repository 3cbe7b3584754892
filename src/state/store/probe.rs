//! Tests that a store really honours conditional writes, on which the locks depend.
//!
//! Some S3 servers accept `If-Match` and ignore it. On one of those two applies would both
//! believe that they hold a lock, and the later would erase the other's records.

use super::error::{ProbeFailure, StoreDefect};
use super::{Store, StoreError, VersionTag, put_and_confirm, run_concurrently};
use crate::state::id::random_hex;

const FOLDER: &str = "probe";
const RACERS: u8 = 8;

struct Probe<'a> {
    store: &'a dyn Store,
    place: &'a str,
    name: String,
    key: String,
}

/// Tests that conditional writes succeed when they should, and only then.
pub async fn probe_conditions(store: &dyn Store, place: &str) -> Result<(), StoreError> {
    let probe = Probe::new(store, place);
    let result = probe.conditions().await;
    result.and(store.delete(&probe.key).await)
}

/// Tests that a race has at most one winner, and that a listing shows a new key at once.
pub async fn probe_races(store: &dyn Store, place: &str) -> Result<(), StoreError> {
    let probe = Probe::new(store, place);
    let result = probe.races().await;
    result.and(store.delete(&probe.key).await)
}

impl<'a> Probe<'a> {
    fn new(store: &'a dyn Store, place: &'a str) -> Probe<'a> {
        let name = random_hex::<8>();
        Probe {
            store,
            place,
            key: format!("{FOLDER}/{name}"),
            name,
        }
    }

    async fn conditions(&self) -> Result<(), StoreError> {
        let first = self.must_write(1, None).await?;
        let again = self.write(2, None).await?;
        self.require(again.is_none(), ProbeFailure::IgnoresIfNoneMatch)?;
        let second = self.must_write(3, Some(&first)).await?;
        let late = self.write(4, Some(&first)).await?;
        self.require(late.is_none(), ProbeFailure::IgnoresIfMatch)?;
        self.store.delete(&self.key).await?;
        let revived = self.write(5, Some(&second)).await?;
        self.require(revived.is_none(), ProbeFailure::IgnoresIfMatchOnMissingKey)
    }

    async fn races(&self) -> Result<(), StoreError> {
        let start = self.must_write(0, None).await?;
        let listed = self.store.list(FOLDER).await?;
        let shown = listed.iter().any(|entry| entry.name == self.name);
        self.require(shown, ProbeFailure::StaleListing)?;
        let results =
            run_concurrently((1..=RACERS).map(|racer| self.write(racer, Some(&start)))).await?;
        let winners = results.iter().flatten().count();
        let racers = RACERS;
        self.require(
            winners <= 1,
            ProbeFailure::SeveralWinners { winners, racers },
        )
    }

    async fn write(
        &self,
        content: u8,
        expected: Option<&VersionTag>,
    ) -> Result<Option<VersionTag>, StoreError> {
        self.store.put_if(&self.key, vec![content], expected).await
    }

    /// Writes and reads back, since the response of a store under test cannot be trusted.
    async fn must_write(
        &self,
        content: u8,
        expected: Option<&VersionTag>,
    ) -> Result<VersionTag, StoreError> {
        put_and_confirm(self.store, &self.key, &[content], expected).await?;
        let found = self.store.get_tagged(&self.key).await?;
        let written = found.filter(|(bytes, _)| *bytes == [content]);
        (written.map(|(_, tag)| tag)).ok_or_else(|| self.unusable(ProbeFailure::DropsWrite))
    }

    fn require(&self, holds: bool, fault: ProbeFailure) -> Result<(), StoreError> {
        holds.then_some(()).ok_or_else(|| self.unusable(fault))
    }

    fn unusable(&self, fault: ProbeFailure) -> StoreError {
        StoreDefect::Probe(fault).at(self.place)
    }
}
