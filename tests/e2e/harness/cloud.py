"""The cloud of the provider in tests/e2e/upjet. An operation lasts until the test ends it."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CREATE, UPDATE, DELETE = "POST", "PATCH", "DELETE"
DEFAULTS = {"disk_type": "standard"}
VERSION_SUFFIX = ".5-gke.1"

Fields = dict[str, str]
Answer = tuple[HTTPStatus, Fields]


@dataclass
class Operation:
    method: str
    pool: str
    changes: Fields
    requests: int = 0
    """More than one if a provider asked again while it ran."""
    error: str = ""
    ended: threading.Event = field(default_factory=threading.Event)


class Cloud:
    def __init__(self) -> None:
        self.port = 0
        self.pools: dict[str, Fields] = {}
        self.slow = {UPDATE}
        """The methods whose operations wait for `end`."""
        self.refused: set[str] = set()
        """Values that fail an operation at once."""
        self.history: list[Operation] = []
        self.most_updates_at_once = 0
        self._lock = threading.RLock()

    def running(self) -> dict[str, Operation]:
        """By pool."""
        with self._lock:
            return {each.pool: each for each in self.history if not each.ended.is_set()}

    def end(self, operation: Operation, error: str = "") -> None:
        with self._lock:
            operation.error = error
            if not error:
                self._carry_out(operation)
            operation.ended.set()

    def _carry_out(self, operation: Operation) -> None:
        if operation.method == DELETE:
            del self.pools[operation.pool]
            return
        pool = self.pools.get(operation.pool, DEFAULTS) | operation.changes
        if "version" in operation.changes:
            pool["version"] += VERSION_SUFFIX
        self.pools[operation.pool] = pool

    def _start(self, method: str, pool: str, changes: Fields) -> Operation:
        operation = Operation(method, pool, changes)
        self.history.append(operation)
        updates = sum(each.method == UPDATE for each in self.running().values())
        self.most_updates_at_once = max(self.most_updates_at_once, updates)
        if refused := self.refused.intersection(changes.values()):
            self.end(operation, f"{min(refused)} is not allowed")
        elif method not in self.slow:
            self.end(operation)
        return operation

    def answer(self, method: str, pool: str, changes: Fields) -> Answer:
        with self._lock:
            if method != CREATE and pool not in self.pools:
                return HTTPStatus.NOT_FOUND, {}
            if method == "GET":
                return HTTPStatus.OK, self.pools[pool]
            operation = self.running().get(pool) or self._start(method, pool, changes)
            if (operation.method, operation.changes) != (method, changes):
                return HTTPStatus.CONFLICT, {"error": "another operation is running"}
            operation.requests += 1
        operation.ended.wait()
        if operation.error:
            return HTTPStatus.BAD_REQUEST, {"error": operation.error}
        return HTTPStatus.OK, {}


@contextmanager
def serve() -> Iterator[Cloud]:
    cloud = Cloud()

    class Handler(BaseHTTPRequestHandler):
        def respond(self) -> None:
            changes = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, body = cloud.answer(self.command, self.path.lstrip("/"), changes)
            # The provider that asked may have been killed since.
            with suppress(ConnectionError):
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

        do_GET = do_POST = do_PATCH = do_DELETE = respond

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        cloud.port = server.server_port
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield cloud
        finally:
            server.shutdown()
            for operation in cloud.running().values():
                cloud.end(operation, "the test is over")
