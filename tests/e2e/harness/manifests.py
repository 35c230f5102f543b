"""Reads, writes and builds Kubernetes objects."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from harness.needs import ROOT
from harness.processes import run

Object = dict[str, Any]

EXAMPLES = sorted(path.parent for path in ROOT.glob("examples/*/composition.yaml"))
FIXTURES = ROOT / "tests/e2e/fixtures"
KEY = "crossplane.io/composition-resource-name"
OUR_PREFIX = "rollout.fn.crossplane.io/"
LEDGER = f"{OUR_PREFIX}ledger"
"""The key of an XR's ledger, and a label of every ledger."""
INPUT = {"apiVersion": "rollout.fn.crossplane.io/v1beta1", "kind": "Input"}


def parse(text: str) -> list[Object]:
    return [each for each in yaml.load_all(text, yaml.CSafeLoader) if each]


def read(*paths: Path) -> list[Object]:
    return [each for path in paths for each in parse(path.read_text())]


def write(path: Path, *objects: Object) -> Path:
    path.write_text(yaml.safe_dump_all(objects))
    return path


def by_key(objects: Iterable[Object]) -> dict[str, Object]:
    """The composed resources among `objects`, under their keys, but for the ledger."""
    keyed = ((each.get("metadata", {}).get("annotations", {}).get(KEY), each) for each in objects)
    return {key: each for key, each in keyed if key and key != LEDGER}


def condition(of: Object, kind: str) -> Object:
    conditions = of.get("status", {}).get("conditions") or []
    return next((each for each in conditions if each["type"] == kind), {})


def is_true(of: Object, kind: str) -> bool:
    return condition(of, kind).get("status") == "True"


def machinery(xr: Object) -> Object:
    """Crossplane's own fields of an XR or a claim."""
    return dict(xr["spec"].get("crossplane", xr["spec"]))


def revision(of: Object) -> str | None:
    annotations: dict[str, str] = of["metadata"].get("annotations", {})
    return annotations.get(f"{OUR_PREFIX}revision")


def content(of: Object) -> Object:
    """All but the record of who owns what, and the function's marks other than the revision."""
    bookkeeping = ["managedFields", "resourceVersion"]
    metadata = {name: value for name, value in of["metadata"].items() if name not in bookkeeping}
    for name in ["labels", "annotations"]:
        marks = metadata.get(name, {})
        metadata[name] = {key: marks[key] for key in marks if not key.startswith(OUR_PREFIX)}
    return of | {"metadata": metadata, "revision": revision(of)}


def switchable(key: str, resource: Object) -> Object:
    """An entry of `resources` that the XR's `spec.without` can switch off."""
    return {"name": key, "condition": f"!('{key}' in xr.spec.without)", "resource": resource}


def step(function: str, step_input: Object) -> Object:
    return {"step": function, "functionRef": {"name": function}, "input": step_input}


def composition(name: str, xr: Object, steps: list[Object]) -> Object:
    return {
        "apiVersion": "apiextensions.crossplane.io/v1",
        "kind": "Composition",
        "metadata": {"name": name},
        "spec": {
            "compositeTypeRef": {"apiVersion": xr["apiVersion"], "kind": xr["kind"]},
            "mode": "Pipeline",
            "pipeline": steps,
        },
    }


def plan(*arguments: str | Path) -> dict[str, Object]:
    """The resources at the end of `function-rollout plan`."""
    return by_key(parse(run("function-rollout", "plan", *arguments, "--output=yaml")))


def plan_input(
    folder: Path, sections: Object, *, spec: Object | None = None, namespaced: bool = True
) -> dict[str, Object]:
    """The resources that one input composes."""
    metadata = {"name": "shop", "namespace": "default"} if namespaced else {"name": "shop"}
    xr = {"apiVersion": "example.org/v1", "kind": "Shop", "metadata": metadata, "spec": spec or {}}
    steps = [step("function-rollout", INPUT | sections)]
    write(folder / "xr.yaml", xr)
    write(folder / "composition.yaml", composition("shop", xr, steps))
    return plan(folder)
