//! Named bytes, in a directory or a bucket.

mod aws;
mod directory;
mod probe;
mod resend;
mod s3;

use std::sync::Arc;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;

pub use aws::AwsEnvironment;
pub(super) use directory::{STAGED, unless_absent, write_durably};
pub(super) use probe::{probe_conditions, probe_races};
pub(super) use resend::{IDLE_CONFLICT, SENDS_OF_ONE_WRITE, backoff, put_and_confirm};

use super::Location;

/// How many requests one run keeps in flight.
const IN_FLIGHT: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot {action} {place}: {cause}")]
    Failed {
        action: &'static str,
        place: String,
        cause: String,
        denied: bool,
    },
    #[error("cannot use {place} for the state: {cause}")]
    Unusable { place: String, cause: String },
}

/// Stands for one content of a key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tag(String);

pub struct Listed {
    /// Without its folder.
    pub name: String,
    pub modified: Timestamp,
}

/// Every write is atomic, and durable once it has returned.
#[async_trait]
pub trait Store: Send + Sync {
    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, StoreError>;

    async fn get_tagged(&self, key: &str) -> Result<Option<(Vec<u8>, Tag)>, StoreError>;

    async fn put(&self, key: &str, bytes: Vec<u8>) -> Result<(), StoreError>;

    /// Writes if the key holds what `expected` stands for, or is absent when that is `None`.
    /// Returns no tag if the condition failed, or if the write collided with another.
    async fn put_if(
        &self,
        key: &str,
        bytes: Vec<u8>,
        expected: Option<&Tag>,
    ) -> Result<Option<Tag>, StoreError>;

    /// Succeeds for an absent key.
    async fn delete(&self, key: &str) -> Result<(), StoreError>;

    /// In no order, and with whatever others keep there: a state may share its place.
    async fn list(&self, folder: &str) -> Result<Vec<Listed>, StoreError>;

    /// Whether the store is known to keep what this key held before it was replaced or deleted.
    async fn keeps_versions(&self, _key: &str) -> bool {
        false
    }
}

/// Touches nothing yet.
pub fn connect(location: &Location, aws: &AwsEnvironment) -> Result<Arc<dyn Store>, StoreError> {
    Ok(match location {
        Location::Local(path) => Arc::new(directory::Directory::new(path)?),
        Location::S3(bucket) => Arc::new(s3::Bucket::new(bucket, aws)?),
    })
}

/// Runs requests a few at a time, and returns their results in order.
pub fn gather<T, E, F>(
    requests: impl IntoIterator<Item = F>,
) -> impl Future<Output = Result<Vec<T>, E>>
where
    F: Future<Output = Result<T, E>>,
{
    let requests: Vec<F> = requests.into_iter().collect();
    stream::iter(requests).buffered(IN_FLIGHT).try_collect()
}
