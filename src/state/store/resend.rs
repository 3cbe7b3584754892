//! A conditional write whose answer does not say what happened.
//!
//! S3 answers 409 to a write that merely overlapped another, and asks for it to be sent again. An
//! answer may be lost. And a write that the client repeats fails its condition against itself. In
//! each case only the key's content tells.

use std::time::Duration;

use tokio::time::sleep;

use super::{Store, StoreError, Tag};
use crate::state::id::random_bytes;

pub const SENDS_OF_ONE_WRITE: u32 = 3;
pub const IDLE_CONFLICT: &str = "the store reports a conflict, but has not changed";

/// Whether the key came to hold `bytes`. If not, another writer was first.
pub async fn put_and_confirm(
    store: &dyn Store,
    key: &str,
    bytes: &[u8],
    expected: Option<&Tag>,
) -> Result<bool, StoreError> {
    let mut failure = StoreError::Failed {
        action: "write",
        place: key.into(),
        cause: IDLE_CONFLICT.into(),
        denied: false,
    };
    for send in 0..SENDS_OF_ONE_WRITE {
        match store.put_if(key, bytes.into(), expected).await {
            Ok(Some(_)) => return Ok(true),
            Ok(None) => {}
            Err(error @ StoreError::Failed { denied: false, .. }) => failure = error,
            Err(lasting) => return Err(lasting),
        }
        match store.get_tagged(key).await? {
            Some((found, _)) if found == bytes => return Ok(true),
            found if found.as_ref().map(|(_, tag)| tag) != expected => return Ok(false),
            _ => sleep(backoff(send)).await,
        }
    }
    Err(failure)
}

/// Random, so that those who collided do not collide again.
pub fn backoff(failures: u32) -> Duration {
    let longest = Duration::from_millis(20 << failures.min(6));
    let [share] = random_bytes();
    longest * u32::from(share) / u32::from(u8::MAX)
}
