//! Where a state is kept.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use secrecy::SecretString;

#[derive(Clone, Debug)]
pub enum Location {
    Local(PathBuf),
    S3(S3Location),
}

/// The bucket, the prefix and the endpoint say which state it is. The rest says how to reach it.
#[derive(Clone, Debug, Default)]
pub struct S3Location {
    pub bucket: String,
    pub prefix: String,
    pub region: Option<String>,
    pub endpoint: Option<String>,
    pub path_style: Option<bool>,
    pub profile: Option<String>,
    pub access_key: Option<String>,
    pub secret_key: Option<SecretString>,
    pub assume_role: Option<Box<AssumeRole>>,
    pub kms_key_id: Option<String>,
}

/// The parameters of STS's `AssumeRole`.
#[derive(Clone, Debug, Default)]
pub struct AssumeRole {
    pub role_arn: String,
    pub session_name: Option<String>,
    pub external_id: Option<SecretString>,
    pub source_identity: Option<String>,
    pub duration: Option<Duration>,
    pub policy: Option<String>,
    pub policy_arns: Vec<String>,
    pub tags: Vec<(String, String)>,
    pub transitive_tag_keys: Vec<String>,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Location::Local(path) => path.strip_prefix(".").unwrap_or(path).display().fmt(f),
            Location::S3(bucket) => bucket.fmt(f),
        }
    }
}

impl fmt::Display for S3Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.prefix.trim_matches('/') {
            "" => write!(f, "s3://{}", self.bucket),
            prefix => write!(f, "s3://{}/{prefix}", self.bucket),
        }
    }
}
