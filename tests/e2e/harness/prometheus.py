"""A real Prometheus on loopback, and the servers whose requests it counts."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import yaml

from harness.manifests import write
from harness.processes import Server, free_port, wait_for


@dataclass
class Prometheus:
    url: str
    traffic: dict[str, float]
    """By a series' labels, since when it has had ten requests a second."""

    def count_requests(self, namespace: str, service: str, code: int) -> None:
        """Starts such traffic, and waits until it has a rate."""
        labels = f'{{namespace="{namespace}",service="{service}",code="{code}"}}'
        self.traffic[labels] = time.monotonic()
        wait_for("a rate", lambda: self.has(f"rate(http_requests_total{labels}[5m]) > 0"))

    def has(self, query: str) -> bool:
        url = f"{self.url}/api/v1/query?{urlencode({'query': query})}"
        try:
            with build_opener(ProxyHandler({})).open(url) as response:
                return bool(yaml.safe_load(response)["data"]["result"])
        except HTTPError as error:
            if error.code != HTTPStatus.SERVICE_UNAVAILABLE:
                raise
            return False


@contextmanager
def serve(folder: Path) -> Iterator[Prometheus]:
    traffic: dict[str, float] = {}

    class Metrics(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.end_headers()
            for labels, since in list(traffic.items()):
                count = int(10 * (time.monotonic() - since))
                self.wfile.write(f"http_requests_total{labels} {count}\n".encode())

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", free_port()), Metrics) as servers:
        threading.Thread(target=servers.serve_forever, daemon=True).start()
        targets = [{"targets": [f"127.0.0.1:{servers.server_port}"]}]
        job = {"job_name": "servers", "scrape_interval": "1s", "static_configs": targets}
        config, port = write(folder / "prometheus.yaml", {"scrape_configs": [job]}), free_port()
        flags = [f"--config.file={config}", f"--storage.tsdb.path={folder / 'data'}"]
        try:
            with Server("prometheus", port, *flags, f"--web.listen-address=127.0.0.1:{port}") as it:
                prometheus = Prometheus(f"http://{it.address}", traffic)
                wait_for("the first scrape", lambda: prometheus.has("up == 1"))
                yield prometheus
        finally:
            servers.shutdown()
