"""The simulator's server-side apply stores what a real API server does, write by write."""

import json
import os
import subprocess
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from random import Random

from harness.api import Api, ApiError, ref
from harness.manifests import FIXTURES, Object, read
from harness.needs import ROOT

CASES = int(os.environ.get("APPLY_CASES", "100"))
WRITES_PER_CASE = 12
MANAGERS = ["one", "two", "three"]
REPLAY = "the_simulator_stores_what_a_real_api_server_did"

Maker = Callable[[Random], object]


def number(rng: Random) -> object:
    return rng.randint(1, 2)


def text(rng: Random) -> object:
    return rng.choice("xy")


def some(**fields: Maker) -> Callable[[Random], Object]:
    return lambda rng: {name: make(rng) for name, make in fields.items() if rng.randrange(2)}


def distinct(*items: object) -> Maker:
    return lambda rng: rng.sample(items, rng.randint(0, len(items)))


def keyed(keys: list[Object], rest: Callable[[Random], Object]) -> Maker:
    return lambda rng: [key | rest(rng) for key in rng.sample(keys, rng.randint(0, len(keys)))]


PAIR = some(a=number, b=number)
SPEC: dict[str, Maker] = {
    "scalar": number,
    "struct": some(a=number, inner=PAIR),
    "map": PAIR,
    "mapOfStructs": some(x=PAIR, y=PAIR),
    "atomicMap": PAIR,
    "atomicList": distinct({"a": 1}, {"b": 2}),
    "set": distinct("p", "q", "r", "s"),
    "keyed": keyed(
        [{"name": name} for name in "pqr"], some(a=number, inner=PAIR, set=distinct("p", "q"))
    ),
    "twoKeys": keyed(
        [{"port": 53, "protocol": "TCP"}, {"port": 53, "protocol": "UDP"}], some(a=number)
    ),
    "free": some(a=number, list=distinct(1, 2), deep=some(a=number, deeper=PAIR)),
}
METADATA: dict[str, Maker] = {
    "labels": some(a=text, b=text),
    "annotations": some(a=text, b=text),
    "finalizers": distinct("example.org/p", "example.org/q"),
}


def random_writes(rng: Random, sample: Object) -> list[Object]:
    """Each case keeps to a few fields, so that its managers meet."""
    spec = {name: SPEC[name] for name in rng.sample(sorted(SPEC), 3)}
    metadata = {name: METADATA[name] for name in rng.sample(sorted(METADATA), 1)}

    def write(verb: str) -> Object:
        common = {"verb": verb, "manager": rng.choice(MANAGERS)}
        if verb == "apply":
            body = sample | some(spec=some(**spec))(rng) | some(spec=some(**spec))(rng)
            body["metadata"] = sample["metadata"] | some(**metadata)(rng)
            return common | {"body": body, "force": rng.randrange(4) > 0}
        if verb == "update":
            section, makers = rng.choice([("spec", spec), ("spec", spec), ("metadata", metadata)])
            name = rng.choice(sorted(makers))
            value = makers[name](rng) if rng.randrange(4) else None
            return common | {"path": [section, name], "body": value}
        return common | ({"manager": "before-first-apply"} if verb == "forget" else {})

    verbs = rng.choices(
        ["apply", "update", "clear", "forget"], [12, 5, 1, 2], k=WRITES_PER_CASE - 1
    )
    return [write(verb) for verb in ["apply", *verbs]]


def send(api: Api, target: Object, write: Object) -> None:
    """Past the client's own verbs, which choose the manager and always force."""
    path = f"{api._path(target)}?fieldManager={write['manager']}"
    if write["verb"] == "apply":
        path += f"&force={json.dumps(write['force'])}"
        api._call("PATCH", path, write["body"], "apply-patch+yaml")
        return
    live = api.get(target)
    if write["verb"] == "update":
        section, name = write["path"]
        if write["body"] is None:
            live.get(section, {}).pop(name, None)
        else:
            live.setdefault(section, {})[name] = write["body"]
    else:
        entries = live["metadata"].get("managedFields", []) if write["verb"] == "forget" else []
        kept = [entry for entry in entries if entry["manager"] != write["manager"]]
        live["metadata"]["managedFields"] = kept or [{}]
    api._call("PUT", path, live)


def record(api: Api, target: Object, writes: list[Object]) -> list[Object]:
    for write in writes:
        try:
            send(api, target, write)
            write["status"] = HTTPStatus.OK
        except ApiError as error:
            write["status"], write["error"] = error.status, str(error)
        write["stored"] = api.get(target)
    return writes


def replay(cases: list[list[Object]], folder: Path) -> None:
    file = folder / "writes.json"
    file.write_text(json.dumps(cases))
    command = ["cargo", "test", "--frozen", "--lib", REPLAY, "--", "--ignored", "--nocapture"]
    environment = os.environ | {"RECORDED_WRITES": str(file)}
    run = subprocess.run(
        command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False
    )
    assert f"{sum(map(len, cases))} writes agree" in run.stdout, run.stdout + run.stderr


def test_generated_writes_by_several_managers(needs, api, tmp_path):
    needs("cargo")
    api.define(*read(FIXTURES / "sample-crd.yaml"))
    cases = []
    for seed in range(CASES):
        sample = ref("e2e.example.org/v1", "Sample", f"sample-{seed}")
        cases.append(record(api, sample, random_writes(Random(seed), sample)))
    replay(cases, tmp_path)


def test_an_annotation_moves_a_deployments_generation_and_a_label_does_not(needs, api, tmp_path):
    needs("cargo")
    target = ref("apps/v1", "Deployment", "generations", "default")
    pod = {"containers": [{"name": "app", "image": "app"}]}
    labels = {"app": "generations"}
    template = {"metadata": {"labels": labels}, "spec": pod}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    bodies = [
        target | {"metadata": target["metadata"] | metadata, "spec": spec}
        for metadata in [{}, {"labels": labels}, {"annotations": labels}]
    ]
    writes = [{"verb": "apply", "manager": "one", "force": True, "body": body} for body in bodies]
    recorded = record(api, target, writes)
    api.delete(target)
    assert [write["stored"]["metadata"]["generation"] for write in recorded] == [1, 1, 2]
    replay([recorded], tmp_path)
