//! The key-value store under a state: a directory or an S3 bucket, with conditional writes.

mod aws;
mod directory;
mod error;
mod probe;
mod resend;
mod s3;

use std::sync::Arc;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;

pub use aws::AwsEnvironment;
pub(super) use directory::unless_absent;
pub(super) use error::{StoreError, StoreOperation};
pub(super) use probe::{probe_conditions, probe_races};
pub(super) use resend::{ConditionalWrite, WriteOutcome, backoff, put_and_confirm};

use super::Location;

/// How many requests one run keeps in flight.
const MAX_IN_FLIGHT: usize = 16;

/// Identifies one version of a key's content: an ETag in S3, and a hash in a directory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VersionTag(String);

pub struct ListedFile {
    /// Without its folder.
    pub name: String,
    pub modified: Timestamp,
}

/// Every write is atomic, and durable once it has returned.
#[async_trait]
pub trait Store: Send + Sync {
    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, StoreError>;

    async fn get_tagged(&self, key: &str) -> Result<Option<(Vec<u8>, VersionTag)>, StoreError>;

    async fn put(&self, key: &str, bytes: Vec<u8>) -> Result<(), StoreError>;

    /// Writes only if the key's tag is `expected`, or if the key is absent when that is `None`.
    /// Returns the new tag, or `None` if the condition failed or the write collided with another.
    async fn put_if(
        &self,
        key: &str,
        bytes: Vec<u8>,
        expected: Option<&VersionTag>,
    ) -> Result<Option<VersionTag>, StoreError>;

    /// Succeeds for an absent key.
    async fn delete(&self, key: &str) -> Result<(), StoreError>;

    /// Lists a folder in no particular order. It may include files that do not belong to the state.
    async fn list(&self, folder: &str) -> Result<Vec<ListedFile>, StoreError>;

    /// Whether the store is known to keep what this key held before it was replaced or deleted.
    async fn keeps_versions(&self, _key: &str) -> bool {
        false
    }
}

/// Creates the store for a location, without reading or writing any of its content.
pub fn connect(location: &Location, aws: &AwsEnvironment) -> Result<Arc<dyn Store>, StoreError> {
    Ok(match location {
        Location::Local(path) => Arc::new(directory::Directory::new(path)?),
        Location::S3(bucket) => Arc::new(s3::Bucket::new(bucket, aws)?),
    })
}

/// Runs requests a few at a time, and returns their results in order.
pub fn run_concurrently<T, E, F>(
    requests: impl IntoIterator<Item = F>,
) -> impl Future<Output = Result<Vec<T>, E>>
where
    F: Future<Output = Result<T, E>>,
{
    let requests: Vec<F> = requests.into_iter().collect();
    stream::iter(requests).buffered(MAX_IN_FLIGHT).try_collect()
}
