//! The errors of reading a cluster. None of them quotes an object or a credential.

use std::error::Error;
use std::fmt;
use std::process::ExitStatus;

use kube::client::AuthError;
use kube::config::{InClusterError, KubeconfigError};

use super::Kind;
use crate::model::text::one_line;

#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    #[error("cannot use the kubeconfig: {0}")]
    Kubeconfig(KubeconfigProblem),
    #[error("no cluster found: give --kubeconfig or set KUBECONFIG, or run in a Pod")]
    NoCluster,
    #[error("cannot use the Pod's service account: {0}")]
    Account(InClusterError),
    #[error(transparent)]
    Request(#[from] FailedRequest),
    #[error("the cluster has no kind {} that can be listed{hint}", .name.escape_debug())]
    NoSuchKind { name: String, hint: KindHint },
    #[error("the cluster has several kinds named {name}; say {}", .choices.join(" or "))]
    Ambiguous { name: String, choices: Vec<String> },
    #[error("{0} can be listed, but not watched")]
    Unwatchable(Kind),
    #[error("no object of any kind that the cluster has could fail these rules in an audit")]
    NothingToAudit,
}

#[derive(Debug, thiserror::Error)]
pub enum KubeconfigProblem {
    #[error("it is malformed")]
    Malformed,
    #[error("it is malformed at line {0}")]
    MalformedAt(u64),
    #[error("it has no context {0:?}")]
    NoContext(String),
    #[error("it has no current context; give --context")]
    NoCurrentContext,
    #[error("{}", one_line(&.0.to_string()))]
    Other(Box<KubeconfigError>),
}

/// Why a kind may not have been found.
#[derive(Debug)]
pub enum KindHint {
    None,
    Nearest(String),
    IncompleteDiscovery(Box<FailedRequest>),
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("cannot {action}: {cause}")]
pub struct FailedRequest {
    action: Action,
    cause: RequestError,
}

/// What a request was for.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Connect,
    DiscoverGroups,
    DiscoverKinds { api_version: String },
    ReadSchema(Kind),
    List(Kind),
    Watch(Kind),
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum RequestError {
    #[error("{message} ({code})")]
    Status { code: u16, message: String },
    /// The message of the library that reported the failure.
    #[error("{0}")]
    Connection(String),
    #[error("the credential plugin failed ({status}) {stderr}")]
    PluginFailed { status: ExitStatus, stderr: String },
    #[error("the credential plugin gave no ExecCredential")]
    NoCredential,
    #[error("tls-server-name is no host name")]
    BadServerName,
    #[error("the proxy is no http or https URL")]
    BadProxy,
    #[error("the API server did not answer in time")]
    Timeout,
    #[error("the answer is not one of a Kubernetes API server")]
    Malformed,
}

impl RequestError {
    pub(super) fn during(self, action: Action) -> FailedRequest {
        let cause = self;
        FailedRequest { action, cause }
    }

    /// Keeps the innermost cause of a transport error, since the outer errors only name the layers
    /// that it passed through.
    pub(super) fn connection(error: &(dyn Error + 'static)) -> RequestError {
        let mut last = error;
        for cause in std::iter::successors(Some(error), |&error| error.source()) {
            if let Some(error) = cause.downcast_ref::<AuthError>() {
                return error.into();
            }
            last = cause;
        }
        RequestError::Connection(one_line(&last.to_string()))
    }
}

impl From<kube::Error> for RequestError {
    fn from(error: kube::Error) -> RequestError {
        match error {
            kube::Error::Api(status) => RequestError::Status {
                code: status.code,
                message: one_line(&status.message),
            },
            other => RequestError::connection(&other),
        }
    }
}

/// Leaves out the credential plugin's stdout, which is a credential.
impl From<&AuthError> for RequestError {
    fn from(error: &AuthError) -> RequestError {
        match error {
            AuthError::AuthExecRun { out, .. } => RequestError::PluginFailed {
                status: out.status,
                stderr: one_line(String::from_utf8_lossy(&out.stderr).trim()),
            },
            AuthError::AuthExecParse(_) => RequestError::NoCredential,
            other => RequestError::Connection(one_line(&other.to_string())),
        }
    }
}

/// Leaves out the parser's own message, which quotes the lines around a syntax error and so may
/// hold a token.
impl From<KubeconfigError> for ClusterError {
    fn from(error: KubeconfigError) -> ClusterError {
        ClusterError::Kubeconfig(match error {
            KubeconfigError::Parse(cause) => match cause.location() {
                Some(place) => KubeconfigProblem::MalformedAt(place.line()),
                None => KubeconfigProblem::Malformed,
            },
            KubeconfigError::LoadContext(name) => KubeconfigProblem::NoContext(name),
            KubeconfigError::CurrentContextNotSet => KubeconfigProblem::NoCurrentContext,
            other => KubeconfigProblem::Other(other.into()),
        })
    }
}

/// Worded to follow "cannot".
impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Action::Connect => f.write_str("use the cluster's credentials"),
            Action::DiscoverGroups => f.write_str("reach the cluster"),
            Action::DiscoverKinds { api_version } => {
                write!(f, "tell which kinds {api_version} has")
            }
            Action::ReadSchema(kind) => write!(f, "read the schema of {kind}"),
            Action::List(kind) => write!(f, "list {kind}"),
            Action::Watch(kind) => write!(f, "watch {kind}"),
        }
    }
}

impl fmt::Display for KindHint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            KindHint::None => Ok(()),
            KindHint::Nearest(name) => write!(f, "; did you mean {name}?"),
            KindHint::IncompleteDiscovery(failure) => write!(f, "; {failure}"),
        }
    }
}
