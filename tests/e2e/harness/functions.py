"""Composition functions as local servers."""

import re
import urllib.request
from pathlib import Path

from harness.processes import Server, free_port


def _security(certificates: Path | None) -> str:
    return f"--tls-certs-dir={certificates}" if certificates else "--insecure"


def page(address: str, path: str) -> str:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{address}{path}") as response:
        return str(response.read().decode())


def go_function(name: str, certificates: Path | None = None) -> Server:
    """It opens :8080 as well, so it needs ISOLATION."""
    port = free_port()
    return Server(name, port, f"--address=127.0.0.1:{port}", _security(certificates))


class Rollout(Server):
    def __init__(self, certificates: Path | None = None, name: str = "function-rollout") -> None:
        port, self._metrics = free_port(), f"127.0.0.1:{free_port()}"
        addresses = [f"--address=127.0.0.1:{port}", f"--metrics-address={self._metrics}"]
        super().__init__(name, port, *addresses, _security(certificates))

    def page(self, path: str) -> str:
        return page(self._metrics, path)

    def calls_answered(self) -> int:
        pattern = r'^grpc_server_handled_total\{grpc_code="OK".* (\d+)$'
        return sum(map(int, re.findall(pattern, self.page("/metrics"), re.MULTILINE)))
