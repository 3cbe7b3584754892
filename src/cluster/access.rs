//! Finds the cluster and the credentials for it, as kubectl does.

use std::io::ErrorKind;
use std::path::PathBuf;

use kube::config::{Config, InClusterError, KubeConfigOptions, Kubeconfig, KubeconfigError};

use super::client::client;
use super::{Action, Cluster, ClusterError};

/// Selects a cluster, like kubectl's `--kubeconfig` and `--context`.
pub struct ClusterAccess {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
}

impl ClusterAccess {
    /// Builds a client for the cluster. No request is sent yet.
    pub async fn connect(&self) -> Result<Cluster, ClusterError> {
        let client = client(&self.config().await?);
        Ok(Cluster(
            client.map_err(|fault| fault.during(Action::Connect))?,
        ))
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
        let config = Config::from_custom_kubeconfig(file?, &options);
        Ok(config.await?)
    }
}

fn is_absent(error: &KubeconfigError) -> bool {
    match error {
        KubeconfigError::ReadConfig(cause, _) => cause.kind() == ErrorKind::NotFound,
        other => matches!(other, KubeconfigError::FindPath),
    }
}
