"""Writes a fixture for tests/upgrade.rs: a live XR, and the older release's response to it."""

import json
from pathlib import Path

from harness.functions import Rollout
from harness.manifests import OUR_PREFIX, Object, revision
from harness.needs import OLDER_RELEASE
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


def freeze(scenario: Scenario, step_input: Object, path: Path) -> None:
    xr, live = scenario.live(), scenario.resources()
    resources = {key: {"resource": each} for key, each in live.items()}
    request = {
        "input": step_input,
        "observed": {"composite": {"resource": xr}, "resources": resources},
    }
    with Rollout(name=OLDER_RELEASE) as older:
        answer = run("grpcurl", "-plaintext", "-d", _compact(request), older.address, METHOD)
    response = json.loads(answer)
    assert "requirements" not in response, "a fixture holds no required resources"
    desired = response["desired"]["resources"]
    (sequenced,) = (each for each in response["conditions"] if each["type"] == "Sequenced")
    parts = {
        "input": _compact(step_input),
        "xr": _compact(xr),
        "observed": _one_to_a_line(live),
        "sequenced": _compact(sequenced["reason"]),
        "responded": _one_to_a_line(
            {key: _essentials(each["resource"], live[key]) for key, each in desired.items()}
        ),
    }
    path.write_text("{\n" + ",\n".join(f'"{name}": {parts[name]}' for name in parts) + "\n}\n")
