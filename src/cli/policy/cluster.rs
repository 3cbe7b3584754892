//! The flags that select a Kubernetes cluster.

use std::path::PathBuf;

use crate::cli::Failure;
use crate::cluster::{ClusterAccess, ClusterError};

/// A command that has these puts the flag which asks for a cluster in the group `in_cluster`.
#[derive(clap::Args)]
pub struct ClusterFlags {
    /// The kubeconfig to use [default: KUBECONFIG, ~/.kube/config, or the Pod's service account]
    #[arg(long, value_name = "FILE", requires = "in_cluster")]
    kubeconfig: Option<PathBuf>,
    /// The context of the kubeconfig to use [default: its current one]
    #[arg(long, value_name = "NAME", requires = "in_cluster")]
    context: Option<String>,
}

impl ClusterFlags {
    pub fn access(self) -> ClusterAccess {
        ClusterAccess {
            kubeconfig: self.kubeconfig,
            context: self.context,
        }
    }
}

impl From<ClusterError> for Failure {
    fn from(error: ClusterError) -> Failure {
        Failure::error(error)
    }
}
