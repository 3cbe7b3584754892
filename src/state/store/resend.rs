//! Retries a conditional write whose response does not say whether it took effect.
//!
//! S3 answers 409 to a write that merely overlapped another, and asks for it to be sent again. A
//! response may be lost. And when the client retries a write that had succeeded, the retry fails
//! its condition. In each case only reading the key tells what happened.

use std::time::Duration;

use tokio::time::sleep;

use super::{Store, StoreError, VersionTag};
use crate::state::id::random_bytes;

pub const MAX_WRITE_ATTEMPTS: u32 = 3;
pub const SPURIOUS_CONFLICT: &str = "the store reports a conflict, but has not changed";

/// Writes conditionally, and returns whether the key now holds `bytes`. If not, another writer won.
pub async fn put_and_confirm(
    store: &dyn Store,
    key: &str,
    bytes: &[u8],
    expected: Option<&VersionTag>,
) -> Result<bool, StoreError> {
    let mut failure = StoreError::Failed {
        action: "write",
        place: key.into(),
        cause: SPURIOUS_CONFLICT.into(),
        denied: false,
    };
    for send in 0..MAX_WRITE_ATTEMPTS {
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

/// Exponential backoff with full jitter, so that writers that collided do not collide again.
pub fn backoff(failures: u32) -> Duration {
    let longest = Duration::from_millis(20 << failures.min(6));
    let [share] = random_bytes();
    longest * u32::from(share) / u32::from(u8::MAX)
}
