"""`plan` runs the real Go functions, and predicts what the real control plane does with them."""

import json
import os
import re
import socket
from contextlib import ExitStack

import pytest
from harness.api import ref
from harness.features import Feature
from harness.functions import go_function
from harness.manifests import (
    FIXTURES,
    INPUT,
    OUR_PREFIX,
    by_key,
    composition,
    parse,
    plan,
    read,
    step,
    write,
)
from harness.needs import ISOLATION
from harness.processes import run, wait_for

(STEPS,) = read(FIXTURES / "mixed-pipeline.yaml")
FUNCTIONS = [each["functionRef"]["name"] for each in STEPS]
ORDER = {
    "groups": [{"name": "apps", "members": ["app-.*"], "pacing": {"maxConcurrent": 1}}],
    "rules": [{"sequence": ["network", "database", "group/apps"]}],
    "orderRemovals": True,
}
ENVIRONMENT = ref("apiextensions.crossplane.io/v1beta1", "EnvironmentConfig", "planned")
REQUIRED = [
    ENVIRONMENT | {"data": {"region": "north"}},
    ref("v1", "ConfigMap", "planned", "default") | {"data": {"app": "large"}},
]
CREDENTIALS = ref("v1", "Secret", "planned", "default") | {"stringData": {"token": "t0ken-of-ours"}}
REPORTED = "from-the-provider"
BEFORE = {"image": "v1", "items": ["a", "b", "c", "d"]}
AFTER = {"image": "v2", "items": ["a", "b", "e"]}


@pytest.fixture(scope="module")
def running(needs):
    """The flags that name the functions, which run without TLS."""
    needs(*FUNCTIONS, ISOLATION)
    with ExitStack() as stack:
        servers = {name: stack.enter_context(go_function(name)) for name in FUNCTIONS}
        yield [f"--function={name}={server.address}" for name, server in servers.items()]


@pytest.fixture(scope="module")
def installed(running, crossplane):
    with ExitStack() as stack:
        for name in FUNCTIONS:
            server = go_function(name, crossplane.server_certificates)
            crossplane.register(name, stack.enter_context(server))
        for each in [*REQUIRED, CREDENTIALS]:
            crossplane.api.apply(each)
        yield


def files(folder, xr, steps):
    """The arguments that plan this XR."""
    folder.mkdir(exist_ok=True)
    write(folder / "xr.yaml", xr)
    write(folder / "composition.yaml", composition("planned", xr, steps))
    write(folder / "required-resources.yaml", *REQUIRED)
    return [folder, f"--function-credentials={write(folder / 'credentials.yaml', CREDENTIALS)}"]


def start(scenario, steps):
    """Brings the XR to rest, and returns it as its author wrote it, but with its UID."""
    scenario.compose(*steps)
    scenario.create(**BEFORE)

    # Without our step the XR is Ready before the apps, which wait for its status, are composed.
    def has_apps():
        scenario.finish(id=REPORTED, host=REPORTED)
        return "app-a" in scenario.resources()

    scenario.wait("the apps", has_apps)
    metadata = scenario.xr["metadata"] | {"uid": scenario.live()["metadata"]["uid"]}
    return scenario.xr | {"metadata": metadata, "spec": BEFORE}


def comparable(resources):
    """All that the pipeline decides, with the provider's values in place of the placeholders."""

    def decided(resource):
        metadata = resource["metadata"]
        own = {
            key: value
            for key, value in (metadata.get("labels", {}) | metadata["annotations"]).items()
            if not key.startswith((OUR_PREFIX, "crossplane.io/composite"))
        }
        rest = {name: resource.get(name) for name in ["apiVersion", "kind", "spec", "data"]}
        return rest | {"name": metadata["name"], "namespace": metadata["namespace"], "own": own}

    text = json.dumps({key: decided(each) for key, each in resources.items()})
    return json.loads(re.sub(r"known-after-apply-\w{6}", REPORTED, text))


def planned_changes(*arguments):
    """The keys of each action, in their order."""
    changes = json.loads(run("function-rollout", "plan", *arguments, "--output=json"))["changes"]
    actions = ["create", "change", "remove"]
    return {name: [each["key"] for each in changes if each["action"] == name] for name in actions}


def real_changes(history, generations):
    kinds = {"create": [], "change": [], "remove": []}
    for kind, key, each in history:
        is_changed = key in generations and each["metadata"]["generation"] > generations[key]
        is_leaving = kind == "DELETED" or "deletionTimestamp" in each["metadata"]
        action = "create" if kind == "ADDED" else "remove" if is_leaving else "change"
        if key not in kinds[action] and (action != "change" or is_changed):
            kinds[action].append(key)
    return kinds


@pytest.mark.usefixtures("installed")
@pytest.mark.parametrize("ours", [[], [ORDER]], ids=["without-our-step", "with-our-step"])
@pytest.mark.crossplane_has(Feature.STEP_REQUIREMENTS)
def test_a_new_xr_ends_with_the_resources_of_its_plan(scenario, running, ours, tmp_path):
    steps = STEPS + [scenario.step(each) for each in ours]
    xr = start(scenario, steps)

    planned = plan(*files(tmp_path, xr, steps), *running, "--show-secrets")
    assert len(planned) == 7
    assert comparable(planned) == comparable(scenario.resources())


@pytest.mark.usefixtures("installed")
@pytest.mark.crossplane_has(Feature.STEP_REQUIREMENTS)
def test_a_change_happens_as_it_was_planned(scenario, running, tmp_path):
    steps = [*STEPS, scenario.step(ORDER)]
    xr = start(scenario, steps)
    before, seen = scenario.resources(), len(scenario.history())
    old, *_ = files(tmp_path / "old", xr, steps)
    new = [*files(tmp_path / "new", xr | {"spec": AFTER}, steps), *running, "--show-secrets"]
    live = write(tmp_path / "live.yaml", *before.values())
    live_and_xr = write(tmp_path / "all.yaml", scenario.live(), *before.values())

    scenario.change(**AFTER)
    scenario.finish(id=REPORTED, host=REPORTED)
    generations = {key: each["metadata"].get("generation", 0) for key, each in before.items()}
    happened = real_changes(scenario.history()[seen:], generations)
    assert happened["remove"] == ["app-d", "app-c"]
    for baseline in [f"--from={old}", f"-o={live}", f"-o={live_and_xr}"]:
        assert planned_changes(*new, baseline) == happened, baseline
        assert comparable(plan(*new, baseline)) == comparable(scenario.resources()), baseline


def refuses_connections(address):
    host, port = address.split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) != 0


def test_a_container_command_starts_and_stops_the_functions(running, tmp_path):
    xr = ref("e2e.example.org/v1", "Scenario", "shop", "default") | {"spec": BEFORE}
    arguments = files(tmp_path, xr, [*STEPS, step("function-rollout", INPUT | ORDER)])
    packages = [
        ref("pkg.crossplane.io/v1", "Function", name) | {"spec": {"package": f"local/{name}:v0"}}
        for name in FUNCTIONS
    ]
    (tmp_path / "docker").symlink_to(FIXTURES / "container_engine.py")
    output = run(
        "function-rollout",
        "plan",
        *arguments,
        f"--functions={write(tmp_path / 'functions.yaml', *packages)}",
        "--output=yaml",
        env={"PATH": f"{tmp_path}:{os.environ['PATH']}", "CONTAINERS": str(tmp_path)},
    )

    assert by_key(parse(output)) == plan(*arguments, *running)
    assert by_key(parse(output))["token"]["data"] == {"token": "(sensitive)"}
    removed = [json.loads(path.read_text())["address"] for path in tmp_path.glob("*.removed")]
    assert (len(removed), list(tmp_path.glob("*.json"))) == (len(FUNCTIONS), [])
    wait_for("the functions to end", lambda: all(map(refuses_connections, removed)))
