//! Finds the cluster and the credentials for it, as kubectl does.

use std::io::ErrorKind;
use std::path::PathBuf;

use kube::client::AuthError;
use kube::config::{Config, InClusterError, KubeConfigOptions, Kubeconfig, KubeconfigError};

use super::client::client;
use super::{Cluster, ClusterError};
use crate::model::text::one_line;

/// Selects a cluster, like kubectl's `--kubeconfig` and `--context`.
pub struct ClusterAccess {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
}

impl ClusterAccess {
    /// Builds a client for the cluster. No request is sent yet.
    pub async fn connect(&self) -> Result<Cluster, ClusterError> {
        let client = client(&self.config().await?);
        Ok(Cluster(client.map_err(|fault| {
            fault.during("use the cluster's credentials".to_owned())
        })?))
    }

    /// Reads the kubeconfig, or else uses the Pod's service account. A kubeconfig that exists but
    /// is broken is an error, since the Pod's cluster may not be the one that was meant.
    async fn config(&self) -> Result<Config, ClusterError> {
        let file = match &self.kubeconfig {
            Some(path) => Kubeconfig::read_from(path),
            None => Kubeconfig::read(),
        };
        let is_chosen = self.kubeconfig.is_some() || self.context.is_some();
        if !is_chosen && file.as_ref().is_err_and(is_absent) {
            return Config::incluster().map_err(|error| match error {
                InClusterError::ReadEnvironmentVariable(_) => ClusterError::NoCluster,
                other => ClusterError::Account(other),
            });
        }
        let options = KubeConfigOptions {
            context: self.context.clone(),
            ..KubeConfigOptions::default()
        };
        let config = Config::from_custom_kubeconfig(file.map_err(kubeconfig_error)?, &options);
        config.await.map_err(kubeconfig_error)
    }
}

fn is_absent(error: &KubeconfigError) -> bool {
    match error {
        KubeconfigError::ReadConfig(cause, _) => cause.kind() == ErrorKind::NotFound,
        other => matches!(other, KubeconfigError::FindPath),
    }
}

/// Words a kubeconfig error without the parser's own message, which quotes the lines around a
/// syntax error and so may hold a token.
fn kubeconfig_error(error: KubeconfigError) -> ClusterError {
    ClusterError::Kubeconfig(match error {
        KubeconfigError::Parse(cause) => match cause.location() {
            Some(place) => format!("it is malformed at line {}", place.line()),
            None => "it is malformed".to_owned(),
        },
        KubeconfigError::LoadContext(name) => format!("it has no context {name:?}"),
        KubeconfigError::CurrentContextNotSet => {
            "it has no current context; give --context".to_owned()
        }
        other => one_line(&other.to_string()),
    })
}

/// Words an authentication error without the credential plugin's stdout, which is a credential.
pub(super) fn without_credentials(error: &AuthError) -> String {
    one_line(&match error {
        AuthError::AuthExecRun { out, .. } => {
            let complaint = String::from_utf8_lossy(&out.stderr);
            let (status, complaint) = (out.status, complaint.trim());
            format!("the credential plugin failed ({status}) {complaint}")
        }
        AuthError::AuthExecParse(_) => "the credential plugin gave no ExecCredential".to_owned(),
        other => other.to_string(),
    })
}
