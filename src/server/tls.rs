//! Mutual TLS, with the files that Crossplane mounts.

use std::{fs, path::Path, time::Duration};

use tonic::transport::{Certificate, Identity, Server, ServerTlsConfig};

use super::{ServeError, explain};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

pub fn require_client_certificates(server: Server, directory: &Path) -> Result<Server, ServeError> {
    let read = |name: &str| {
        let path = directory.join(name);
        fs::read(&path).map_err(|error| ServeError::Certificates { path, why: error.to_string() })
    };
    let config = ServerTlsConfig::new()
        .identity(Identity::from_pem(read("tls.crt")?, read("tls.key")?))
        .client_ca_root(Certificate::from_pem(read("ca.crt")?))
        .timeout(HANDSHAKE_TIMEOUT);
    server
        .tls_config(config)
        .map_err(|error| ServeError::Certificates { path: directory.into(), why: explain(error) })
}
