"""Writes a fixture for tests/upgrade.rs: a live XR, and the older release's response to it."""

import json
import os
import time
from pathlib import Path

from harness.api import ref
from harness.functions import Rollout
from harness.manifests import INPUT, OUR_PREFIX, Object, revision
from harness.processes import run
from harness.scenario import Scenario

METHOD = "apiextensions.fn.proto.v1.FunctionRunnerService/RunFunction"


def _essentials(body: Object, live: Object) -> Object:
    metadata = body.get("metadata", {})
    return {
        "apiVersion": body["apiVersion"],
        "kind": body["kind"],
        "name": metadata.get("name", live["metadata"]["name"]),
        "revision": revision({"metadata": metadata}),
        "pins": metadata.get("annotations", {}).get(f"{OUR_PREFIX}template.pins"),
        "spec": body["spec"],
    }


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), sort_keys=True)


def _one_to_a_line(objects: dict[str, Object]) -> str:
    lines = (f"  {_compact(key)}: {_compact(objects[key])}" for key in sorted(objects))
    return "{\n" + ",\n".join(lines) + "\n}"


def _selected(scenario: Scenario, selector: Object) -> list[Object]:
    labels = selector["matchLabels"]["labels"].items()
    every = scenario.all(ref(selector["apiVersion"], selector["kind"]))
    return [each for each in every if labels <= each["metadata"].get("labels", {}).items()]


def _call(server: Rollout, request: Object) -> Object:
    return dict(
        json.loads(run("grpcurl", "-plaintext", "-d", _compact(request), server.address, METHOD))
    )


def freeze(scenario: Scenario, release: str, step_input: Object, name: str) -> None:
    """Does nothing unless UPGRADE_FIXTURES names a folder."""
    if not (folder := os.environ.get("UPGRADE_FIXTURES")):
        return
    xr, live = scenario.live(), scenario.resources()
    resources = {key: {"resource": each} for key, each in live.items()}
    request = {
        "input": INPUT | step_input,
        "observed": {"composite": {"resource": xr}, "resources": resources},
    }
    with Rollout(name=release) as older:
        asked = _call(older, request).get("requirements", {}).get("extraResources", {})
        required = {key: _selected(scenario, selector) for key, selector in asked.items()}
        answers = {key: {"items": [{"resource": it} for it in required[key]]} for key in required}
        response = _call(older, request | {"extraResources": answers})
    desired = response["desired"]["resources"]
    (sequenced,) = (each for each in response["conditions"] if each["type"] == "Sequenced")
    parts = {
        "now": str(int(time.time())),
        "input": _compact(request["input"]),
        "xr": _compact(xr),
        "observed": _one_to_a_line(live),
        "required": _compact(required),
        "sequenced": _compact(sequenced["reason"]),
        "responded": _one_to_a_line(
            {key: _essentials(each["resource"], live[key]) for key, each in desired.items()}
        ),
    }
    text = ",\n".join(f'"{part}": {parts[part]}' for part in parts)
    (Path(folder) / f"upgrade-{name}.json").write_text("{\n" + text + "\n}\n")
