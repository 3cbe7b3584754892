//! A store under a prefix of an S3 bucket.

use async_trait::async_trait;
use futures::TryStreamExt;
use jiff::Timestamp;
use object_store::aws::AmazonS3;
use object_store::path::Path;
use object_store::{Error, ObjectStore, ObjectStoreExt, PutMode, UpdateVersion};
use tokio::sync::OnceCell;

use super::aws::{AwsError, causes};
use super::error::StoreDefect;
use super::{AwsEnvironment, ListedFile, Store, StoreError, StoreOperation, VersionTag};
use crate::state::{self, S3Location};

pub struct Bucket {
    location: S3Location,
    aws: AwsEnvironment,
    client: OnceCell<AmazonS3>,
    prefix: Path,
    place: String,
}

impl S3Location {
    /// Reads an object that is not part of a pravo state. `None` if the key is absent.
    pub async fn read(&self, key: &str, aws: &AwsEnvironment) -> state::Result<Option<Vec<u8>>> {
        Ok(Bucket::new(self, aws)?.get(key).await?)
    }
}

impl Bucket {
    pub fn new(location: &S3Location, aws: &AwsEnvironment) -> Result<Bucket, StoreError> {
        let place = location.to_string();
        let prefix = Path::parse(location.prefix.trim_matches('/'));
        Ok(Bucket {
            prefix: prefix.map_err(|error| StoreDefect::BadPrefix(error).at(&place))?,
            location: location.clone(),
            aws: aws.clone(),
            client: OnceCell::new(),
            place,
        })
    }

    async fn client(&self) -> Result<&AmazonS3, StoreError> {
        let client = (self.client).get_or_try_init(|| self.aws.client(&self.location));
        client
            .await
            .map_err(|error| StoreDefect::Login(error.to_string()).at(&self.place))
    }

    fn path(&self, key: &str) -> Result<Path, StoreError> {
        let path = Path::parse(format!("{}/{key}", self.prefix));
        path.map_err(|error| self.failed(StoreOperation::Name, key, error.into()))
    }

    fn failed(&self, operation: StoreOperation, key: &str, error: Error) -> StoreError {
        if let Some(login) = causes(&error).find_map(|cause| cause.downcast_ref::<AwsError>()) {
            return StoreDefect::Login(login.to_string()).at(&self.place);
        }
        if lacks_bucket(&error) {
            return StoreDefect::NoBucket.at(&self.place);
        }
        let mut cause = error.to_string();
        if let Some(root) = causes(&error).last()
            && !cause.contains(&root.to_string())
        {
            cause = format!("{cause}: {root}");
        }
        let denied = matches!(error, Error::PermissionDenied { .. });
        let mut cause = summarize_error_body(&cause);
        if denied && operation == StoreOperation::Read {
            cause += "; S3 also answers so for a key that is not there yet, \
                      unless s3:ListBucket is granted";
        }
        StoreError::Failed {
            operation,
            place: format!("{}/{key}", self.place),
            cause,
            denied,
        }
    }

    fn tag(&self, etag: Option<String>) -> Result<VersionTag, StoreError> {
        (etag.map(VersionTag)).ok_or_else(|| StoreDefect::NoEtag.at(&self.place))
    }
}

/// Keeps only the code and message of a server's error document. The rest may repeat the
/// request, with its session token.
fn summarize_error_body(error: &str) -> String {
    let Some((request, document)) = error.split_once('<') else {
        return error.into();
    };
    let fields = ["Code", "Message"].into_iter().filter_map(|name| {
        let (_, rest) = document.split_once(&format!("<{name}>"))?;
        rest.split('<').next()
    });
    request.to_owned() + &Vec::from_iter(fields).join(": ")
}

/// A missing bucket and a missing key are both 404; only the body's error code differs.
fn lacks_bucket(error: &Error) -> bool {
    error.to_string().contains("NoSuchBucket")
}

#[async_trait]
impl Store for Bucket {
    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.get_tagged(key).await?.map(|(bytes, _)| bytes))
    }

    async fn get_tagged(&self, key: &str) -> Result<Option<(Vec<u8>, VersionTag)>, StoreError> {
        let failed = |error| self.failed(StoreOperation::Read, key, error);
        let answer = match self.client().await?.get(&self.path(key)?).await {
            Err(error @ Error::NotFound { .. }) if !lacks_bucket(&error) => return Ok(None),
            other => other.map_err(failed)?,
        };
        let tag = self.tag(answer.meta.e_tag.clone())?;
        Ok(Some((answer.bytes().await.map_err(failed)?.into(), tag)))
    }

    async fn put(&self, key: &str, bytes: Vec<u8>) -> Result<(), StoreError> {
        let (client, path) = (self.client().await?, self.path(key)?);
        let answer = client.put(&path, bytes.into()).await;
        (answer.map(drop)).map_err(|error| self.failed(StoreOperation::Write, key, error))
    }

    async fn put_if(
        &self,
        key: &str,
        bytes: Vec<u8>,
        expected: Option<&VersionTag>,
    ) -> Result<Option<VersionTag>, StoreError> {
        let mode = expected.map_or(PutMode::Create, |tag| {
            PutMode::Update(UpdateVersion {
                e_tag: Some(tag.0.clone()),
                version: None,
            })
        });
        let (client, path) = (self.client().await?, self.path(key)?);
        match client.put_opts(&path, bytes.into(), mode.into()).await {
            Ok(written) => self.tag(written.e_tag).map(Some),
            Err(Error::Precondition { .. } | Error::AlreadyExists { .. }) => Ok(None),
            Err(error) => Err(self.failed(StoreOperation::Write, key, error)),
        }
    }

    async fn delete(&self, key: &str) -> Result<(), StoreError> {
        match self.client().await?.delete(&self.path(key)?).await {
            Ok(()) | Err(Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(self.failed(StoreOperation::Delete, key, error)),
        }
    }

    async fn list(&self, folder: &str) -> Result<Vec<ListedFile>, StoreError> {
        let (client, path) = (self.client().await?, self.path(folder)?);
        let objects: Vec<_> = (client.list(Some(&path)).try_collect().await)
            .map_err(|error| self.failed(StoreOperation::List, folder, error))?;
        // Anything deeper belongs to another state, whose prefix lies inside this one's.
        let depth = path.parts().count() + 1;
        let own = (objects.into_iter()).filter(|object| object.location.parts().count() == depth);
        let listed = own.map(|object| ListedFile {
            name: object.location.filename().unwrap_or_default().into(),
            modified: Timestamp::from_second(object.last_modified.timestamp()).unwrap_or_default(),
        });
        Ok(listed.collect())
    }

    async fn keeps_versions(&self, key: &str) -> bool {
        let (Ok(client), Ok(path)) = (self.client().await, self.path(key)) else {
            return false;
        };
        let version = client.head(&path).await.ok().and_then(|it| it.version);
        version.is_some_and(|version| version != "null")
    }
}
