//! The arguments that name a cluster.

use std::path::PathBuf;

use rollout_cluster::{Connection, Scope};
use rollout_plan::Failure;

#[derive(clap::Args)]
pub struct Access {
    /// The kubeconfig [default: $KUBECONFIG, or else ~/.kube/config].
    #[arg(long, value_name = "FILE", help_heading = "Cluster")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context.
    #[arg(long, value_name = "NAME", help_heading = "Cluster")]
    context: Option<String>,
    /// The namespace of the XRs.
    #[arg(short, long, value_name = "NAME", help_heading = "Cluster")]
    pub namespace: Option<String>,
}

impl Access {
    pub fn open(&self) -> Result<Connection, Failure> {
        let (kubeconfig, context) = (self.kubeconfig.clone(), self.context.clone());
        Connection::open(&rollout_cluster::Access { kubeconfig, context })
    }

    pub fn scope(&self) -> Scope {
        self.namespace.clone().map_or(Scope::Default, Scope::Namespace)
    }
}
