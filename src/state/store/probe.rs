//! Tests that a store really honours conditional writes, on which the locks depend.
//!
//! Some S3 servers accept `If-Match` and ignore it. On one of those two applies would both
//! believe that they hold a lock, and the later would erase the other's records.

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
        self.require(again.is_none(), "it ignores If-None-Match: *")?;
        let second = self.must_write(3, Some(&first)).await?;
        let late = self.write(4, Some(&first)).await?;
        self.require(late.is_none(), "it ignores If-Match")?;
        self.store.delete(&self.key).await?;
        let revived = self.write(5, Some(&second)).await?;
        self.require(revived.is_none(), "it ignores If-Match on a missing key")
    }

    async fn races(&self) -> Result<(), StoreError> {
        let start = self.must_write(0, None).await?;
        let listed = self.store.list(FOLDER).await?;
        let shown = listed.iter().any(|entry| entry.name == self.name);
        self.require(shown, "a listing does not show a new key at once")?;
        let results =
            run_concurrently((1..=RACERS).map(|racer| self.write(racer, Some(&start)))).await?;
        let winners = results.iter().flatten().count();
        let fault = format!("{winners} of {RACERS} racing writes won, and only one may");
        self.require(winners <= 1, &fault)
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
        (written.map(|(_, tag)| tag))
            .ok_or_else(|| self.unusable("it drops a write whose condition holds"))
    }

    fn require(&self, holds: bool, fault: &str) -> Result<(), StoreError> {
        holds.then_some(()).ok_or_else(|| self.unusable(fault))
    }

    fn unusable(&self, fault: &str) -> StoreError {
        StoreError::Unusable {
            place: self.place.into(),
            cause: format!("{fault}, so two applies could overwrite each other"),
        }
    }
}
