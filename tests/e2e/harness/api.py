"""A small client for the Kubernetes API. Any object with a kind and a name addresses itself."""

import http.client
import json
import select
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from pathlib import Path

from harness.manifests import Object, is_true
from harness.processes import wait_for


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


@contextmanager
def _unless_absent() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise


def ref(api_version: str, kind: str, name: str = "", namespace: str = "") -> Object:
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata}


def ref_to(live: Object) -> Object:
    metadata = live["metadata"]
    return ref(live["apiVersion"], live["kind"], metadata["name"], metadata.get("namespace", ""))


def _base(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


class Api:
    def __init__(self, port: int, certificate: Path, token: str, kubeconfig: Path) -> None:
        self.kubeconfig = kubeconfig
        self._port, self._token = port, token
        self._tls = ssl.create_default_context(cafile=certificate)
        self._resources: dict[tuple[str, str], Object] = {}
        # Calls share it, because a TLS handshake costs the API server more than most calls do.
        self._connection = self._connect()

    def _connect(self) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection("127.0.0.1", self._port, context=self._tls)

    def _send(
        self,
        connection: http.client.HTTPSConnection,
        method: str,
        path: str,
        body: Object | None = None,
        form: str = "json",
    ) -> http.client.HTTPResponse:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": f"application/{form}"}

        def attempt() -> http.client.HTTPResponse | None:
            # Between calls there is something to read only if the API server has hung up.
            if connection.sock and select.select([connection.sock], [], [], 0)[0]:
                connection.close()
            connection.request(method, path, json.dumps(body) if body else None, headers)
            response = connection.getresponse()
            # The answer while the cache of a new kind fills.
            if response.status == HTTPStatus.TOO_MANY_REQUESTS:
                response.read()
                return None
            return response

        response = wait_for(f"{path} to be served", attempt)
        if response.status >= HTTPStatus.BAD_REQUEST:
            raise ApiError(response.status, response.read().decode())
        return response

    def _call(
        self, method: str, path: str, body: Object | None = None, form: str = "json"
    ) -> Object:
        return dict(json.load(self._send(self._connection, method, path, body, form)))

    def is_ready(self) -> bool:
        with closing(self._connect()) as connection, suppress(ApiError, OSError):
            self._send(connection, "GET", "/readyz").read()
            return True
        return False

    def _resource(self, of: Object) -> Object:
        version, kind = of["apiVersion"], of["kind"]

        def discover() -> Object | None:
            with suppress(ApiError):
                for each in self._call("GET", _base(version))["resources"]:
                    if "/" not in each["name"]:
                        self._resources[version, each["kind"]] = each
            return self._resources.get((version, kind))

        return self._resources.get((version, kind)) or wait_for(f"{kind} to exist", discover)

    def is_namespaced(self, like: Object) -> bool:
        return bool(self._resource(like)["namespaced"])

    def _collection(self, of: Object) -> str:
        resource = self._resource(of)
        scope = f"/namespaces/{of['metadata']['namespace']}" if resource["namespaced"] else ""
        return f"{_base(of['apiVersion'])}{scope}/{resource['name']}"

    def _path(self, of: Object) -> str:
        return f"{self._collection(of)}/{of['metadata']['name']}"

    def get(self, of: Object) -> Object:
        """The live object, or an empty one if there is none."""
        with _unless_absent():
            return self._call("GET", self._path(of))
        return {}

    def all(self, like: Object) -> list[Object]:
        kind = {"apiVersion": like["apiVersion"], "kind": like["kind"]}
        return [kind | each for each in self._call("GET", self._collection(like))["items"]]

    def apply(self, body: Object, manager: str = "test") -> Object:
        query = f"?fieldManager={manager}&force=true&fieldValidation=Strict"
        return self._call("PATCH", self._path(body) + query, body, "apply-patch+yaml")

    def create(self, of: Object, body: Object, subresource: str = "") -> Object:
        path = self._path(of) + subresource if subresource else self._collection(of)
        return self._call("POST", path, body)

    def dry_run(self, body: Object) -> Object:
        """What a creation would store. An unknown field is an error."""
        return self._call(
            "POST", f"{self._collection(body)}?dryRun=All&fieldValidation=Strict", body
        )

    def patch(self, of: Object, change: Object, subresource: str = "") -> Object:
        path = f"{self._path(of)}{subresource}?fieldManager=someone-else"
        return self._call("PATCH", path, change, "merge-patch+json")

    def dry_run_patch(self, of: Object, change: Object) -> None:
        self._call("PATCH", f"{self._path(of)}?dryRun=All", change, "merge-patch+json")

    def annotate(self, of: Object, name: str, value: str | None) -> None:
        self.patch(of, {"metadata": {"annotations": {name: value}}})

    def patch_if_present(self, of: Object, change: Object) -> None:
        with _unless_absent():
            self.patch(of, change)

    def set_status(self, of: Object, status: Object) -> Object:
        return self.patch(of, {"status": status}, "/status")

    def delete(self, of: Object, propagation: str = "") -> None:
        query = f"?propagationPolicy={propagation}" if propagation else ""
        self._call("DELETE", self._path(of) + query)

    def define(self, *definitions: Object) -> None:
        """Installs CRDs or XRDs."""
        for definition in definitions:
            self.apply(definition)
        wait_for(
            "the definitions to be established",
            lambda: all(is_true(self.get(each), "Established") for each in definitions),
        )

    def watch(
        self, like: Object, keeps: Callable[[Object], bool] = bool
    ) -> list[tuple[str, Object]]:
        """A list that grows by every change to such objects, until the API server ends."""
        changes: list[tuple[str, Object]] = []
        connection, query = self._connect(), "?watch=true&resourceVersion=0"
        response = self._send(connection, "GET", self._collection(like) + query)

        def follow() -> None:
            with closing(connection), suppress(OSError, http.client.HTTPException):
                for change in map(json.loads, response):
                    if keeps(change["object"]):
                        changes.append((change["type"], change["object"]))

        threading.Thread(target=follow, daemon=True).start()
        return changes
