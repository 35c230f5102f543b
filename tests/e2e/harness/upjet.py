"""Runs the provider in tests/e2e/upjet for one namespace, against a cloud of its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from harness.api import Api
from harness.cloud import Cloud, serve
from harness.manifests import Object, read
from harness.needs import ROOT, UPJET_PROVIDER
from harness.processes import Server

POOL = {"apiVersion": "upjet.e2e.example.org/v1", "kind": "Pool"}


def pool(**for_provider: object) -> Object:
    return POOL | {"spec": {"forProvider": for_provider}}


@dataclass
class Upjet:
    cloud: Cloud
    process: Server

    def restart(self) -> None:
        """The provider forgets its operations and their errors. The cloud goes on with them."""
        self.process.restart(*self.process.arguments)


@contextmanager
def provide(api: Api, namespace: str) -> Iterator[Upjet]:
    api.define(*read(ROOT / "tests/e2e/upjet/crd.yaml"))
    flags = [f"--kubeconfig={api.kubeconfig}", f"--namespace={namespace}"]
    # The provider listens on nothing, so the cloud's port stands in for its own.
    with (
        serve() as cloud,
        Server(UPJET_PROVIDER, cloud.port, *flags, f"--cloud-port={cloud.port}") as process,
    ):
        yield Upjet(cloud, process)
