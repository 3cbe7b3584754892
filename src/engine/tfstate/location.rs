//! Locates an OpenTofu state, in a file or a bucket, and fetches it.

use std::fmt;
use std::path::PathBuf;

use pravo_cue::Diagnostic;
use pravo_cue::load::{read_source, read_stream};

use crate::state::{self, AccessSearch, AwsEnvironment, Location, S3Location};

#[derive(Clone, Debug)]
pub enum TfstateLocation {
    File(PathBuf),
    /// The key lies below the bucket's prefix, if that has one.
    S3 {
        bucket: Box<S3Location>,
        key: String,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error("{0}")]
    Unreadable(Diagnostic),
    #[error(transparent)]
    Bucket(#[from] state::Error),
}

impl TfstateLocation {
    /// The OpenTofu state that a `#RemoteOutputs` names, if it names one: a key in a bucket, or a
    /// file, since pravo's own state is a directory.
    pub fn of_remote(
        location: &Location,
        key: Option<String>,
    ) -> state::Result<Option<TfstateLocation>> {
        let path = match location {
            Location::Local(path) if path.is_file() => path,
            Location::Local(_) => return Ok(None),
            Location::S3(bucket) => {
                let bucket = Box::new(bucket.clone());
                return Ok(key.map(|key| TfstateLocation::S3 { bucket, key }));
            }
        };
        // A tfstate is not signed, so it must not be accepted in place of a sealed state. Where a
        // readers file applies, only a file named `*.tfstate` is taken for one.
        let is_named_so = path.extension().is_some_and(|it| it == "tfstate");
        let folder = path.parent().unwrap_or(path);
        if !is_named_so && AccessSearch::From(folder.into()).find()?.is_some() {
            return Err(state::TrustFault::FileBesideReadersFile.into());
        }
        Ok(Some(TfstateLocation::File(path.clone())))
    }

    /// The state's text, or `None` if there is no state there. An empty file counts as none, since
    /// OpenTofu leaves one behind when it moves a state to another backend.
    pub async fn fetch(&self, aws: &AwsEnvironment) -> Result<Option<String>, FetchError> {
        let name = self.to_string();
        let source = match self {
            TfstateLocation::File(path) if path.try_exists().is_ok_and(|exists| !exists) => {
                return Ok(None);
            }
            TfstateLocation::File(path) => read_source(path, &name),
            TfstateLocation::S3 { bucket, key } => match bucket.read(key, aws).await? {
                Some(bytes) => read_stream(&*bytes, &name),
                None => return Ok(None),
            },
        };
        let source = source.map_err(FetchError::Unreadable)?;
        let text = source.text();
        Ok((!text.trim().is_empty()).then(|| text.to_owned()))
    }
}

impl fmt::Display for TfstateLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            TfstateLocation::File(path) => path.strip_prefix(".").unwrap_or(path).display().fmt(f),
            TfstateLocation::S3 { bucket, key } => write!(f, "{bucket}/{key}"),
        }
    }
}
