"""A Kubernetes control plane without nodes."""

import base64
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.api import Api
from harness.manifests import write
from harness.processes import Server, free_port, run, wait_for

GUEST = "guest"
"""A user who has only the rights that a test grants, and whose requests are audited."""


def _etcd(folder: Path) -> Server:
    port, peers = free_port(), f"http://127.0.0.1:{free_port()}"
    return Server(
        "etcd",
        port,
        f"--data-dir={folder}/etcd",
        f"--listen-client-urls=http://127.0.0.1:{port}",
        f"--advertise-client-urls=http://127.0.0.1:{port}",
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
        "--unsafe-no-fsync",
    )


def _write_kubeconfig(path: Path, port: int, certificate: Path, token: str) -> Path:
    # Inline, because provider-kubernetes reads no file that a kubeconfig names.
    authority = base64.b64encode(certificate.read_bytes()).decode()
    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority-data": authority}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    return write(path, config)


@contextmanager
def api_server(folder: Path) -> Iterator[Api]:
    port, token = free_port(), secrets.token_hex()
    guest_token = secrets.token_hex()
    users = f"{token},admin,admin,system:masters\n{guest_token},{GUEST},{GUEST}\n"
    (folder / "tokens.csv").write_text(users)
    rule = {"level": "Metadata", "users": [GUEST], "omitStages": ["RequestReceived"]}
    policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [rule]}
    run("openssl", "genrsa", "-out", folder / "accounts.key", "2048")
    with (
        _etcd(folder) as etcd,
        Server(
            "kube-apiserver",
            port,
            f"--etcd-servers=http://{etcd.address}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={port}",
            f"--cert-dir={folder}",
            f"--token-auth-file={folder}/tokens.csv",
            "--authorization-mode=RBAC",
            f"--service-account-key-file={folder}/accounts.key",
            f"--service-account-signing-key-file={folder}/accounts.key",
            "--service-account-issuer=https://127.0.0.1",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--endpoint-reconciler-type=none",
            f"--audit-policy-file={write(folder / 'audit.yaml', policy)}",
            f"--audit-log-path={folder}/audit.log",
        ),
    ):
        certificate = folder / "apiserver.crt"
        wait_for("the API server's certificate", (folder / "apiserver.key").exists)
        kubeconfig = _write_kubeconfig(folder / "kubeconfig", port, certificate, token)
        _write_kubeconfig(folder / GUEST, port, certificate, guest_token)
        api = Api(port, certificate, token, kubeconfig)
        wait_for("the API server to be ready", api.is_ready)
        yield api


def controllers(api: Api) -> Server:
    """No workload's controller is among them, so that tests decide every status."""
    port = free_port()
    return Server(
        "kube-controller-manager",
        port,
        f"--kubeconfig={api.kubeconfig}",
        "--controllers=garbagecollector,clusterrole-aggregation",
        "--leader-elect=false",
        "--bind-address=127.0.0.1",
        f"--secure-port={port}",
    )
