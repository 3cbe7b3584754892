//! Why a bucket's client could not be made, or could not log in.

use std::error::Error;
use std::io;
use std::path::PathBuf;

use aws_smithy_types::error::ErrorMetadata;

/// No variant holds a credential.
#[derive(Debug, thiserror::Error)]
pub enum AwsError {
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error("{}: {cause}", path.display())]
    MalformedFile { path: PathBuf, cause: String },
    #[error("the endpoint is not a URL such as https://s3.example.com")]
    MalformedEndpoint,
    #[error("this endpoint needs path_style")]
    NeedsPathStyle,
    #[error("{0} has a stray character")]
    StrayCharacter(String),
    #[error(transparent)]
    Client(#[from] object_store::Error),
    #[error("there is no AWS profile {0}")]
    NoProfile(String),
    #[error("the AWS profile {profile} {fault}")]
    Profile {
        profile: String,
        fault: ProfileFault,
    },
    #[error("{0} has only half of an access key")]
    HalfKey(String),
    #[error("{variable} {fault}")]
    Variable {
        variable: &'static str,
        fault: VariableFault,
    },
    #[error(
        "there are no AWS credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, \
         or name a profile"
    )]
    NoCredentials,
    #[error("cannot get AWS credentials from {origin}: {cause}")]
    Login { origin: String, cause: String },
    #[error(
        "cannot get AWS credentials from SSO: {cause}; run \"aws sso login --profile {profile}\""
    )]
    Sso { profile: String, cause: String },
    #[error("cannot assume the role {role}: {cause}")]
    AssumeRole { role: String, cause: String },
}

/// What is wrong with a profile. The message follows its name.
#[derive(Debug, thiserror::Error)]
pub enum ProfileFault {
    #[error("is a source_profile without credentials")]
    EmptySourceProfile,
    #[error("has an unknown credential_source")]
    UnknownCredentialSource,
    #[error("has the credential_source {kind}, which has no credentials")]
    EmptyCredentialSource { kind: String },
    #[error(
        "uses \"aws login\"; name a profile whose credential_process is \"aws configure \
         export-credentials\" for it"
    )]
    UsesLogin,
    #[error("has {key} but no role_arn")]
    NoRoleArn { key: &'static str },
    #[error("names the sso-session {name}, which does not exist")]
    NoSsoSession { name: String },
    #[error("uses SSO but has no {key}")]
    IncompleteSso { key: &'static str },
    #[error(
        "has mfa_serial, and pravo asks for no codes; put its keys in the environment with \"aws \
         configure export-credentials --format env\""
    )]
    NeedsMfa,
    #[error("has a duration_seconds that is no whole number")]
    BadDuration,
}

/// What is wrong with an environment variable. The message follows its name.
#[derive(Debug, thiserror::Error)]
pub enum VariableFault {
    #[error("is set, but AWS_ROLE_ARN is not")]
    NoRoleArn,
    #[error("must start with /")]
    NotAPath,
    #[error("is not a URL")]
    NotAUrl,
}

/// An error, followed by its chain of sources.
pub fn causes<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

/// The innermost error's message. The errors that the SDK wraps around it add no information.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    let root = causes(error).last().unwrap_or(error);
    let answer = root.downcast_ref::<ErrorMetadata>();
    match answer.map(|answer| (answer.code(), answer.message())) {
        Some((Some(code), Some(message))) => format!("{code}: {message}"),
        _ => root.to_string().trim_end().into(),
    }
}
