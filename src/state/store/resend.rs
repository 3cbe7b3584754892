//! Retries a conditional write whose response does not say whether it took effect.
//!
//! S3 answers 409 to a write that merely overlapped another, and asks for it to be sent again. A
//! response may be lost. And when the client retries a write that had succeeded, the retry fails
//! its condition. In each case only reading the key tells what happened.

use std::time::Duration;

use tokio::time::sleep;

use super::{Store, StoreError, VersionTag};
use crate::state::id::random_bytes;

const MAX_WRITE_ATTEMPTS: u32 = 3;

/// A write that takes effect only if the key's tag is `expected`.
pub struct ConditionalWrite<'a> {
    pub store: &'a dyn Store,
    pub key: &'a str,
    /// What errors call the key.
    pub place: &'a str,
    pub bytes: &'a [u8],
    pub expected: Option<&'a VersionTag>,
    /// Whether an error ends the write at once, without a look at the key.
    pub is_final: fn(&StoreError) -> bool,
}

pub enum WriteOutcome {
    /// The store answered with the new tag.
    Acknowledged(VersionTag),
    /// The store reported a failure, but a read showed that the write took effect.
    Confirmed,
    /// Another writer won.
    Lost,
}

impl ConditionalWrite<'_> {
    /// After a failure, `inspect` reads the store to find out what happened. It answers `None` if
    /// the key is unchanged. An earlier request may then still arrive, so the only safe retry is to
    /// send the same bytes under the same condition.
    pub async fn send<E, F>(&self, inspect: impl Fn() -> F) -> Result<WriteOutcome, E>
    where
        E: From<StoreError>,
        F: Future<Output = Result<Option<WriteOutcome>, E>>,
    {
        let place = self.place.into();
        let mut failure = StoreError::SpuriousConflict { place };
        for attempt in 0..MAX_WRITE_ATTEMPTS {
            let write = self
                .store
                .put_if(self.key, self.bytes.into(), self.expected);
            match write.await {
                Ok(Some(tag)) => return Ok(WriteOutcome::Acknowledged(tag)),
                Ok(None) => {}
                Err(error) if (self.is_final)(&error) => return Err(error.into()),
                Err(error) => failure = error,
            }
            if let Some(outcome) = inspect().await? {
                return Ok(outcome);
            }
            sleep(backoff(attempt)).await;
        }
        Err(failure.into())
    }
}

/// Writes conditionally, and returns whether the key now holds `bytes`. If not, another writer won.
pub async fn put_and_confirm(
    store: &dyn Store,
    key: &str,
    bytes: &[u8],
    expected: Option<&VersionTag>,
) -> Result<bool, StoreError> {
    let write = ConditionalWrite {
        store,
        key,
        place: key,
        bytes,
        expected,
        is_final: |error| !matches!(error, StoreError::Failed { denied: false, .. }),
    };
    let inspect = || async move {
        Ok::<_, StoreError>(match store.get_tagged(key).await? {
            Some((found, _)) if found == bytes => Some(WriteOutcome::Confirmed),
            found if found.as_ref().map(|(_, tag)| tag) != expected => Some(WriteOutcome::Lost),
            _ => None,
        })
    };
    Ok(!matches!(write.send(inspect).await?, WriteOutcome::Lost))
}

/// Exponential backoff with full jitter, so that writers that collided do not collide again.
pub fn backoff(failures: u32) -> Duration {
    let max_delay = Duration::from_millis(20 << failures.min(6));
    let [share] = random_bytes();
    max_delay * u32::from(share) / u32::from(u8::MAX)
}
