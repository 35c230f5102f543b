"""Stands in for Google's Terraform provider: one resource's schema, and nothing behind it.

It speaks the part of plugin protocol 5 that creates a resource, so tofu checks the module as it is.
"""

import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import grpc  # type: ignore[import-untyped, import-not-found, unused-ignore]
import msgpack  # type: ignore[import-untyped, import-not-found, unused-ignore]

from harness.protobuf import field, read_field

RESOURCE = "google_saas_runtime_rollout_kind"

# The numbers of an attribute's flags in the protocol.
REQUIRED, OPTIONAL, COMPUTED = 4, 5, 6
STRING_MAP = ["map", "string"]

# As in hashicorp/google-beta 7.45.0, less the attributes that only repeat labels and annotations.
ARGUMENTS: list[tuple[str, object, int]] = [
    ("location", "string", REQUIRED),
    ("rollout_kind_id", "string", REQUIRED),
    ("unit_kind", "string", REQUIRED),
    ("project", "string", OPTIONAL),
    ("rollout_orchestration_strategy", "string", OPTIONAL),
    ("update_unit_kind_strategy", "string", OPTIONAL),
    ("unit_filter", "string", OPTIONAL),
    ("labels", STRING_MAP, OPTIONAL),
    ("annotations", STRING_MAP, OPTIONAL),
]
ERROR_BUDGET = ["allowed_count", "allowed_percentage"]
REPORTED = {name: f"the {name}" for name in ["name", "uid", "create_time", "update_time"]}


def _attribute(name: str, kind: object, flag: int) -> bytes:
    return field(2, field(1, name) + field(2, json.dumps(kind)) + field(flag, 1))


def _schema(_: bytes) -> bytes:
    budget = b"".join(_attribute(name, "number", OPTIONAL) for name in ERROR_BUDGET)
    a_list_of_at_most_one = field(3, 2) + field(5, 1)
    block = b"".join(
        [
            *(_attribute(*argument) for argument in ARGUMENTS),
            *(_attribute(name, "string", COMPUTED) for name in REPORTED),
            field(3, field(1, "error_budget") + field(2, budget) + a_list_of_at_most_one),
        ]
    )
    no_settings = field(1, field(2, b""))
    return no_settings + field(2, field(1, RESOURCE) + field(2, field(2, block)))


def _planned(request: bytes) -> bytes:
    proposed = msgpack.unpackb(read_field(read_field(request, 3), 1))
    return field(1, field(1, msgpack.packb(proposed | REPORTED)))


METHODS: dict[str, Callable[[bytes], bytes]] = {
    "GetSchema": _schema,
    "PrepareProviderConfig": lambda _: b"",
    "ValidateResourceTypeConfig": lambda _: b"",
    "Configure": lambda _: b"",
    "PlanResourceChange": _planned,
    "ApplyResourceChange": lambda request: field(1, read_field(request, 3)),
}


@contextmanager
def serve(provider: str, socket: Path) -> Iterator[dict[str, str]]:
    """Gives the environment that makes tofu call this instead of installing `provider`."""
    handlers = {
        name: grpc.unary_unary_rpc_method_handler(lambda request, _, method=method: method(request))
        for name, method in METHODS.items()
    }
    service = grpc.method_handlers_generic_handler("tfplugin5.Provider", handlers)
    server = grpc.server(ThreadPoolExecutor(), handlers=[service])
    server.add_insecure_port(f"unix:{socket}")
    server.start()
    address = {"Network": "unix", "String": str(socket)}
    plugin = {"Protocol": "grpc", "ProtocolVersion": 5, "Test": True, "Pid": 1, "Addr": address}
    try:
        yield {"TF_REATTACH_PROVIDERS": json.dumps({f"hashicorp/{provider}": plugin})}
    finally:
        server.stop(None).wait()
