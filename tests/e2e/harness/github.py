"""As much of GitHub's API as the action uses, for the real gh, on a Unix socket."""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingUnixStreamServer

from harness.manifests import Object

API = "http://api.github.localhost"
BOT = {"login": "github-actions[bot]", "type": "Bot"}
PAGE = 2


@dataclass
class GitHub:
    environment: dict[str, str]
    """It leads gh here."""
    assets: dict[str, bytes] = field(default_factory=dict)
    """Of the release v1."""
    comments: list[Object] = field(default_factory=list)

    def add_comment(self, user: Object, body: str) -> None:
        self.comments.append({"id": len(self.comments), "user": user, "body": body})

    def answer(self, method: str, path: str, sent: Object) -> tuple[object, str]:
        """The body, or None for no such thing, and the next page if there is one."""
        place, _, query = path.partition("?")
        last = place.rpartition("/")[2]
        if place.endswith("/releases/tags/v1"):
            assets = [{"name": name, "url": f"{API}/assets/{name}"} for name in self.assets]
            return {"id": 1, "tag_name": "v1", "assets": assets}, ""
        if place.startswith("/assets/"):
            return self.assets[last], ""
        if method == "PATCH":
            self.comments[int(last)] |= sent
            return {}, ""
        if method == "POST" and last == "comments":
            self.add_comment(BOT, sent["body"])
            return {}, ""
        if last == "comments":
            start = int(found[1]) if (found := re.search(r"start=(\d+)", query)) else 0
            more = f"{API}{place}?start={start + PAGE}" if start + PAGE < len(self.comments) else ""
            return self.comments[start : start + PAGE], more
        return None, ""


@contextmanager
def serve(folder: Path) -> Iterator[GitHub]:
    socket = folder / "api"
    (folder / "config.yml").write_text(f"version: 1\nhttp_unix_socket: {socket}\n")
    settings = {"GH_CONFIG_DIR": str(folder), "GH_HOST": "github.localhost"}
    github = GitHub(settings | {"GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "false"})

    class Handler(BaseHTTPRequestHandler):
        def respond(self) -> None:
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
            body, more = github.answer(self.command, self.path, sent)
            self.send_response(HTTPStatus.NOT_FOUND if body is None else HTTPStatus.OK)
            self.send_header("Content-Type", "application/json")
            if more:
                self.send_header("Link", f'<{more}>; rel="next"')
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        do_GET = do_POST = do_PATCH = respond

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingUnixStreamServer(str(socket), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield github
        finally:
            server.shutdown()
