"""A fleet after something has gone wrong."""

import pytest
from harness import provider
from harness.api import ref
from harness.features import Feature
from harness.fleet import REVISIONS
from harness.manifests import composition, condition
from harness.pacing import GATE

pytestmark = pytest.mark.crossplane_has(Feature.OPERATIONS)
APPROVED = {"pacing": {"maxConcurrent": 3, "stages": GATE}}
NAMES = ["t1", "t2", "t3"]


def finish(fleet, version):
    fleet.wait_until(version, "AwaitingApproval")
    assert fleet.on(version) == ["t1"]
    fleet.overrule(version)
    fleet.wait_until(version, "Released", updated=len(NAMES))


def revisions(fleet):
    every = fleet.api.all(REVISIONS)
    own = (each for each in every if each["metadata"]["name"].rpartition("-")[0] == fleet.name)
    return {each["metadata"]["name"] for each in own}


def test_bad_fixes_reach_only_the_failed_canary_and_a_good_one_takes_the_stages(fleet):
    fleet.enrol(**APPROVED)
    for attempt in range(3):
        version = f"${{xr.metadata.name == 't1' ? xr.spec.missing : 'try {attempt}'}}"
        fleet.publish(version)
        fleet.wait_until(version, "Paused", failed=1)
        fleet.let_run()
        assert fleet.on(version) == ["t1"]
    fleet.publish("v2")
    finish(fleet, "v2")


def test_a_recreated_composition_takes_the_stages(fleet):
    fleet.enrol(**APPROVED)
    fleet.api.delete(ref("apiextensions.crossplane.io/v1", "Composition", fleet.name))
    fleet.wait("the revisions to go", lambda: not revisions(fleet))
    for each in fleet.members().values():
        fleet.api.patch(each, {"metadata": {"labels": {"reconcile": "now"}}})

    def synced():
        return {condition(each, "Synced")["status"] for each in fleet.members().values()}

    fleet.wait("every XR to fail", lambda: synced() == {"False"})
    fleet.publish("v2")
    finish(fleet, "v2")
    assert synced() == {"True"}


def test_a_paced_group_shows_the_fleet_that_a_provider_refuses_a_change(scenario, fleet):
    def publish(image):
        before = revisions(fleet)
        resources = [{"name": "w", "resource": provider.widget(image=image)}]
        group = {"name": "all", "members": [".*"], "pacing": {"maxConcurrentPercent": 100}}
        steps = [scenario.step({"resources": resources, "groups": [group]})]
        fleet.api.apply(composition(fleet.name, fleet.kind, steps))
        fleet.wait("the revision", lambda: revisions(fleet) - before)
        (fleet.revisions[image],) = revisions(fleet) - before

    def widgets(image):
        every = fleet.api.all(provider.WIDGET | {"metadata": {"namespace": fleet.name}})
        return [each for each in every if provider.image_of(each) == image]

    publish("v1")
    fleet.wait("the widgets", lambda: len(widgets("v1")) == len(NAMES))
    for widget in widgets("v1"):
        provider.make_ready(fleet.api, widget, image="v1")
    fleet.enrol(**APPROVED)

    publish("refused")
    fleet.wait("the canary's widget", lambda: widgets("refused"))
    fleet.let_run()
    assert fleet.output()["inFlight"] == 1
    (widget,) = widgets("refused")
    provider.make_unsynced(fleet.api, widget)
    fleet.wait_until("refused", "Paused", failed=1)
    assert fleet.on("refused") == ["t1"]
