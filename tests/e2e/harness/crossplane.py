"""Crossplane's own core, calling functions that run beside it."""

import base64
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import needs
from harness.api import Api, ref
from harness.features import Feature, has
from harness.manifests import read
from harness.processes import Server, free_port, run

NAMESPACE = "crossplane-system"
# Tests cause in seconds the changes that take a provider minutes, and would be throttled. In a
# large XR one change counts many times.
RAISED_BURST = "--circuit-breaker-burst=100000000"
FLAGS = {Feature.OPERATIONS: "--enable-operations", Feature.CIRCUIT_BREAKER: RAISED_BURST}


@dataclass
class Crossplane:
    api: Api
    server_certificates: Path
    """Issued by Crossplane, for the name localhost."""
    client_certificates: Path
    server: Server

    @contextmanager
    def default_circuit_breaker(self) -> Iterator[None]:
        """Restarts the core without the raised burst, and afterwards with it."""
        usual = self.server.arguments
        try:
            self.server.restart(*(each for each in usual if each != RAISED_BURST))
            yield
        finally:
            self.server.restart(*usual)

    def register(self, name: str, function: Server) -> None:
        """Stands in for the package manager, which would need a node to run the function."""
        revision = ref("pkg.crossplane.io/v1", "FunctionRevision", name)
        revision["metadata"] |= {
            "labels": {"pkg.crossplane.io/package": name},
            "annotations": {"crossplane.io/paused": "true"},
        }
        image = f"localhost:1/{name}:v0"
        self.api.apply(
            revision | {"spec": {"desiredState": "Active", "image": image, "revision": 1}}
        )
        endpoint = f"passthrough:///localhost:{function.port}"
        capabilities = ["composition", "operation"]
        self.api.set_status(revision, {"endpoint": endpoint, "capabilities": capabilities})


def mount_secret(api: Api, name: str, parent: Path) -> Path:
    folder = parent / name
    folder.mkdir()
    for file, content in api.get(ref("v1", "Secret", name, NAMESPACE))["data"].items():
        (folder / file).write_bytes(base64.b64decode(content))
    return folder


def _run_init(api: Api, cluster: Path, folder: Path, env: dict[str, str]) -> None:
    if has(Feature.INIT_PATHS):
        paths = {
            "KUBECONFIG": str(api.kubeconfig),
            "CRDS_PATH": str(cluster / "crds"),
            "WEBHOOK_CONFIGS_PATH": str(cluster / "webhookconfigurations"),
        }
        run("crossplane-core", "core", "init", env=env | paths)
        return
    # It reads them from the root of its image, so it gets a root like that.
    root = folder / "image"
    for name in ["crds", "webhookconfigurations"]:
        shutil.copytree(cluster / name, root / name)
    shutil.copy(needs.program("crossplane-core"), root / "crossplane")
    shutil.copy(api.kubeconfig, root / "kubeconfig")
    paths = {"KUBECONFIG": "/kubeconfig"}
    run("unshare", f"--root={root}", "/crossplane", "core", "init", env=env | paths)


def _initialize(api: Api, folder: Path, webhook_port: int) -> None:
    cluster = needs.folder("CROSSPLANE_SOURCE") / "cluster"
    # Init uses its CRDs without waiting for them, and counts on a restart.
    api.define(*read(*cluster.glob("crds/*.yaml")))
    api.apply(ref("v1", "Namespace", NAMESPACE))
    api.apply(ref("v1", "ServiceAccount", "crossplane", NAMESPACE))
    for secret in ["crossplane-root-ca", "server", "client"]:
        api.apply(ref("v1", "Secret", secret, NAMESPACE))
    _run_init(
        api,
        cluster,
        folder,
        {
            "WEBHOOK_SERVICE_NAME": "localhost",
            "WEBHOOK_SERVICE_NAMESPACE": NAMESPACE,
            "WEBHOOK_SERVICE_PORT": str(webhook_port),
            "TLS_CA_SECRET_NAME": "crossplane-root-ca",
            "TLS_SERVER_SECRET_NAME": "server",
            "TLS_CLIENT_SECRET_NAME": "client",
        },
    )
    # Without a node, a Service leads nowhere.
    kind = ref("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration")
    for configuration in api.all(kind):
        for webhook in configuration["webhooks"]:
            path = webhook["clientConfig"].pop("service")["path"]
            webhook["clientConfig"]["url"] = f"https://localhost:{webhook_port}{path}"
        api.patch(configuration, {"webhooks": configuration["webhooks"]})


@contextmanager
def core(api: Api, folder: Path) -> Iterator[Crossplane]:
    """It listens on every interface, so it needs ISOLATION."""
    webhook_port = free_port()
    _initialize(api, folder, webhook_port)
    server, client = (mount_secret(api, name, folder) for name in ["server", "client"])
    with Server(
        "crossplane-core",
        webhook_port,
        "core",
        "start",
        f"--webhook-port={webhook_port}",
        f"--metrics-port={free_port()}",
        f"--health-probe-port={free_port()}",
        f"--tls-server-certs-dir={server}",
        f"--tls-client-certs-dir={client}",
        f"--xpkg-cache-dir={folder}",
        *(flag for feature, flag in FLAGS.items() if has(feature)),
        env={"KUBECONFIG": str(api.kubeconfig)},
    ) as running:
        yield Crossplane(api, server, client, running)
