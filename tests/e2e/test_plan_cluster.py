"""`plan --cluster` predicts what the control plane then does, and only reads."""

import json
from pathlib import Path

import pytest
from harness import provider
from harness.api import ref
from harness.commands import audited, command, guest, output
from harness.features import Feature
from harness.manifests import Object, composition, write
from harness.pacing import IMAGE, web
from harness.processes import wait_for
from harness.provider import widget
from harness.scenario import Scenario

pytestmark = pytest.mark.crossplane_has(Feature.NAMESPACED_XRS)

PASSWORD = "correct-horse-battery"
SPECS = {"old": (3, "v1"), "new": (2, "v2"), "big": (4, "v2")}
LOOKUP = {"name": "keys", "apiVersion": "v1", "kind": "Secret", "matchName": "keys"}


def before() -> Object:
    extra = {"name": "extra", "resource": provider.deployment("v1")}
    return web([], widget(image=IMAGE)) | {"resources": [extra]}


def after() -> Object:
    """Only v1 gets another image, and only a large XR trades `extra` for what has a password."""
    resources = [
        before()["resources"][0] | {"condition": "xr.spec.replicas < 4"},
        {
            "name": "login",
            "condition": "xr.spec.replicas == 4",
            "resource": widget(image="${lookups.keys.data.password}"),
        },
    ]
    template = widget(image="${xr.spec.image == 'v1' ? 'v1.1' : xr.spec.image}")
    return web([], template) | {"resources": resources, "lookups": [LOOKUP]}


def each_xr(scenario: Scenario):
    for name in SPECS:
        scenario.xr["metadata"]["name"] = name
        yield name


def state(scenario: Scenario) -> dict[str, str]:
    return {key: provider.image_of(each) for key, each in scenario.resources().items()}


def test_it_predicts_what_three_xrs_get(scenario: Scenario, tmp_path: Path) -> None:
    api, namespace, states = scenario.api, scenario.name, {}
    api.apply(ref("v1", "Secret", "keys", namespace) | {"stringData": {"password": PASSWORD}})
    scenario.compose(scenario.step(before()))
    for name in each_xr(scenario):
        scenario.create(replicas=SPECS[name][0], image=SPECS[name][1])
        scenario.finish()
        states[name] = state(scenario)

    def plan(step_input: Object, *flags: str) -> list[str | Path]:
        steps = [scenario.step(step_input)]
        file = write(tmp_path / "composition.yaml", composition(namespace, scenario.xr, steps))
        return ["plan", file, "--cluster", "-n", namespace, *flags]

    assert output(api.kubeconfig, *plan(before())).startswith("3 XRs: 3 unchanged\n")
    typo = command(api.kubeconfig, *plan(web([], provider.deployment("v1") | {"spce": {}})))
    assert 'did you mean "spec"?' in typo.stderr

    group = provider.WIDGET["apiVersion"].partition("/")[0]
    rights = [("e2e.example.org", "scenarios", "list"), (group, "widgets", "get")]
    rights += [("apps", "deployments", "get"), ("", "configmaps", "get")]
    tenant = guest(api, namespace, *rights)
    wait_for(
        "a refusal", lambda: 'secrets "keys" is forbidden' in command(tenant, *plan(after())).stderr
    )
    guest(api, namespace, *rights, ("", "secrets", "get"))
    wait_for("the right", lambda: command(tenant, *plan(after())).returncode == 0)
    known = len(audited(api))
    shown = output(tenant, *plan(after(), "--output=json"))
    assert {each["verb"] for each in audited(api)[known:]} == {"get", "list"}
    assert '"new": "(sensitive)"' in shown
    assert "Y29ycmVjd" not in shown + output(tenant, *plan(after(), "--output=yaml"))

    predicted = {
        each["xr"].rpartition("/")[2]: {it["key"]: it["action"] for it in each["changes"]}
        for each in json.loads(shown)
    }
    scenario.recompose(scenario.step(after()))
    actual = {}
    for name in each_xr(scenario):
        scenario.finish()
        old, new = states[name], state(scenario)
        actual[name] = (
            dict.fromkeys(old.keys() - new.keys(), "remove")
            | dict.fromkeys(new.keys() - old.keys(), "create")
            | {key: "change" for key in old.keys() & new.keys() if old[key] != new[key]}
        )
        scenario.pause()
    assert predicted == actual
    assert [len(actual[name]) for name in SPECS] == [3, 0, 2]


@pytest.mark.crossplane_has(Feature.OPERATIONS)
def test_it_shows_the_order_that_a_fleet_then_takes(scenario, fleet, tmp_path: Path) -> None:
    fleet.add_tenants("t4", "t5")
    zones = {"t1": "b", "t2": "b", "t3": "a", "t4": "c", "t5": "none"}
    for name, member in fleet.members().items():
        fleet.api.patch(member, {"metadata": {"labels": {"zone": zones[name]}}})
    zone = "object.metadata.labels.zone"
    stages = [{"count": 1, "approval": True}, {"percent": 75, "approval": True}]
    fleet.enrol(filter=f"{zone} != 'none'", pacing={"stages": stages, "oneLocationAtATime": zone})

    steps = [scenario.step({"composite": {"status": {"version": "v2"}}})]
    file = write(tmp_path / "composition.yaml", composition(fleet.name, fleet.kind, steps))
    shown = output(fleet.api.kubeconfig, "plan", file, "--cluster")
    order = ["stage 1: t3", "stage 2: t1, t2", "the rest: t4", "left where they are: t5"]
    assert "\n  ".join(order) in shown.replace(f"Tenant {fleet.name}/", "")
    plans = json.loads(output(fleet.api.kubeconfig, "plan", file, "--cluster", "--output=json"))
    assert [each.get("fleet", {}).get("position") for each in plans] == [2, 3, 1, 4, None]

    fleet.publish("v2")
    for moved in [["t3"], ["t1", "t2", "t3"]]:
        fleet.wait_until("v2", "AwaitingApproval", updated=len(moved))
        assert fleet.on("v2") == moved
        fleet.overrule("v2")
    fleet.wait_until("v2", "Released")
    assert fleet.on("v2") == ["t1", "t2", "t3", "t4"]
