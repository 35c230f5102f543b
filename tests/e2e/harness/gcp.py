"""A stand-in for GCP's RolloutKind API on loopback, written from Google's description of v1.

It is strict where the description is silent, and spells its answers as a protobuf server may.
"""

import json
import re
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

from harness.manifests import Object

PATH = re.compile(r"/v1/(projects/[^/]+/locations/[^/]+/rolloutKinds)(?:/([^/]+))?")
MUTABLE = {
    "annotations",
    "errorBudget",
    "labels",
    "rolloutOrchestrationStrategy",
    "unitFilter",
    "unitUpdatePacing",
    "updateUnitKindStrategy",
}
REQUIRED = {"rolloutOrchestrationStrategy", "unitKind"}
FIELDS = MUTABLE | REQUIRED | {"name"}


class RefusalError(Exception):
    def __init__(self, status: HTTPStatus, why: str) -> None:
        super().__init__(why)
        self.status = status


def _require(holds: object, why: str, status: HTTPStatus = HTTPStatus.BAD_REQUEST) -> None:
    if not holds:
        raise RefusalError(status, why)


def _respelt(fields: Object) -> Object:
    """Without zeros or empty values, and with another spelling of the decimal."""
    kept = {name: value for name, value in fields.items() if value or name == "errorBudget"}
    for message in kept.keys() & {"errorBudget", "unitUpdatePacing"}:
        kept[message] = {name: value for name, value in kept[message].items() if value}
    if percent := kept.get("unitUpdatePacing", {}).get("maxConcurrentOperationsPercent"):
        percent["value"] = f"{float(percent['value']):E}"
    return kept


@dataclass
class Gcp:
    token: str
    endpoint: str = ""
    rollout_kinds: dict[str, Object] = field(default_factory=dict)
    calls: list[tuple[str, int]] = field(default_factory=list)
    """Each method, with the status of its answer."""
    masks: list[str] = field(default_factory=list)
    failing: dict[str, HTTPStatus] = field(default_factory=dict)
    """By method."""

    def writes(self) -> list[tuple[str, int]]:
        return [call for call in self.calls if call[0] != "GET"]

    def store(self, name: str, fields: Object) -> Object:
        _require(all(fields.get(each) for each in REQUIRED), "a required field is missing")
        now = datetime.now(UTC).isoformat()
        first = {"uid": str(uuid.uuid4()), "createTime": now}
        latest = {"name": name, "etag": uuid.uuid4().hex, "updateTime": now}
        self.rollout_kinds[name] = first | _respelt(fields) | latest
        return self.rollout_kinds[name]

    def answer(self, method: str, url: str, authorization: str, body: Object) -> Object:
        _require(authorization == f"Bearer {self.token}", "bad token", HTTPStatus.UNAUTHORIZED)
        if status := self.failing.get(method):
            raise RefusalError(status, "the test says so")
        parts = urlsplit(url)
        path, query = PATH.fullmatch(parts.path), dict(parse_qsl(parts.query))
        if not path or (method == "POST") == bool(path[2]):
            raise RefusalError(HTTPStatus.NOT_IMPLEMENTED, "no such method")
        _require(body.keys() <= FIELDS, "an unknown or output-only field")
        name = f"{path[1]}/{path[2] or query.get('rolloutKindId', '')}"
        if method == "POST":
            _require(query.keys() == {"rolloutKindId"}, "rolloutKindId is required")
            _require(name not in self.rollout_kinds, "it exists", HTTPStatus.CONFLICT)
            return self.store(name, body)
        _require(name in self.rollout_kinds, "not found", HTTPStatus.NOT_FOUND)
        if method == "PATCH":
            return self._patch(name, query.get("updateMask", ""), body)
        _require(not body, "a body is not allowed")
        if method == "DELETE":
            del self.rollout_kinds[name]
        return self.rollout_kinds.get(name, {})

    def _patch(self, name: str, mask: str, body: Object) -> Object:
        """A field that is in the mask and not in the body is cleared."""
        self.masks.append(mask)
        paths, old = set(mask.split(",")), self.rollout_kinds[name]
        _require(paths <= MUTABLE, "updateMask must name mutable fields")
        _require(body.get("unitKind", old["unitKind"]) == old["unitKind"], "unitKind is immutable")
        return self.store(name, old | {path: body.get(path, "") for path in paths})


@contextmanager
def serve(token: str) -> Iterator[Gcp]:
    gcp = Gcp(token)

    class Handler(BaseHTTPRequestHandler):
        def respond(self) -> None:
            text = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status = HTTPStatus.OK
            try:
                _require(not text or self.headers["Content-Type"] == "application/json", "no JSON")
                authorization = self.headers.get("Authorization", "")
                body = gcp.answer(self.command, self.path, authorization, json.loads(text or "{}"))
            except RefusalError as refusal:
                status = refusal.status
                body = {"error": {"code": status, "message": str(refusal)}}
            gcp.calls.append((self.command, status))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body, indent=2).encode())

        do_GET = do_POST = do_PATCH = do_DELETE = respond

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        gcp.endpoint = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield gcp
        finally:
            server.shutdown()
