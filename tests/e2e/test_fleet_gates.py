"""What happens to one XR of a Fleet lets no revision through to the others."""

import hashlib
import json

import pytest
from harness import provider
from harness.api import ref
from harness.features import Feature
from harness.fleet import BAD, MARK
from harness.manifests import composition, is_true, machinery
from harness.pacing import GATE, IMAGE
from harness.provider import image_of, widget
from harness.tokens import ACCEPTANCE

pytestmark = pytest.mark.crossplane_has(Feature.OPERATIONS)


@pytest.mark.parametrize("is_nested", [False, True], ids=["own", "nested"])
def test_a_resource_that_its_provider_refuses_fails_the_canary(scenario, fleet, is_nested):
    inner = f"{scenario.name}-inner"
    step = scenario.step({"resources": [{"name": "db", "resource": widget(image=IMAGE)}]})
    fleet.api.apply(composition(inner, scenario.xr, [step]))

    def publish(image):
        spec = {"crossplane": {"compositionRef": {"name": inner}}, "image": image}
        nested = {"apiVersion": scenario.xr["apiVersion"], "kind": "Scenario", "spec": spec}
        resource = nested if is_nested else widget(image=image)
        fleet.publish(image, resources=[{"name": "db", "resource": resource}])

    def widgets(image):
        return [each for each in scenario.all(provider.WIDGET) if image_of(each) == image]

    publish("v1")
    fleet.wait("the widgets", lambda: len(widgets("v1")) == 3)
    for each in widgets("v1"):
        provider.make_ready(fleet.api, each)
    fleet.wait("the XRs", lambda: all(is_true(xr, "Ready") for xr in fleet.members().values()))
    fleet.enrol(settleTime="3s")

    publish("v2")
    fleet.wait("the canary's widget", lambda: widgets("v2"))
    provider.make_unsynced(fleet.api, *widgets("v2"))
    fleet.wait_until("v2", "Paused", failed=1)
    fleet.let_run(5)
    assert (fleet.output()["state"], fleet.on("v2")) == ("Paused", ["t1"])

    provider.make_ready(fleet.api, *widgets("v2"))
    fleet.wait("the next XR", lambda: fleet.on("v2") == ["t1", "t2"])


def test_deleting_a_failed_canary_does_not_clear_its_failure(fleet):
    fleet.enrol()
    fleet.publish(BAD)
    fleet.wait_until(BAD, "Paused", failed=1)

    fleet.api.delete(fleet.members()["t1"])
    fleet.wait("the deletion", lambda: "t1" not in fleet.members())
    fleet.let_run()
    assert (fleet.output()["state"], fleet.on(BAD)) == ("Paused", [])

    fleet.overrule(BAD, ACCEPTANCE)
    fleet.wait("the next canary", lambda: fleet.on(BAD) == ["t2"])


def passed_mark(fleet, xr):
    """A mark of version 1 which says that every gate has passed, with a seal that fits."""
    mark = json.loads(xr["metadata"]["annotations"][MARK])
    admission = {"change": 1, "since": 1, "base": fleet.revisions["v1"], "stage": 0, "gated": True}
    fields = {
        "revision": mark["revision"],
        "admission": mark.get("admission", admission),
        "moved": 1,
        "settled": 1,
        "passed": True,
    }
    owner = fleet.api.get(ref("apiextensions.crossplane.io/v1", "Composition", fleet.name))
    uids = [each["metadata"]["uid"] for each in [owner, xr]]
    sealed = "\0".join([*uids, json.dumps(fields, separators=(",", ":"))])
    return json.dumps(
        {"v": 1} | fields | {"seal": hashlib.sha256(sealed.encode()).hexdigest()[:16]}
    )


def test_the_owner_of_the_canary_cannot_pass_the_gate_with_its_mark(fleet):
    fleet.enrol(pacing={"stages": GATE})
    fleet.publish("v2")
    fleet.wait_until("v2", "AwaitingApproval")

    canary = fleet.members()["t1"]
    fleet.api.annotate(canary, MARK, passed_mark(fleet, canary))
    fleet.let_run(5)
    assert (fleet.output()["state"], fleet.on("v2")) == ("AwaitingApproval", ["t1"])


def test_an_xr_that_picks_another_composition_loses_its_pin(scenario, fleet):
    other = f"{fleet.name}-other"
    shows_itself = scenario.step({"composite": {"status": {"version": "other"}}})
    fleet.api.apply(composition(other, fleet.kind, [shows_itself]))
    fleet.enrol()

    chosen = {"crossplane": {"compositionRef": {"name": other}}}
    fleet.api.patch(fleet.members()["t2"], {"spec": chosen})
    fleet.wait("its move", lambda: fleet.members()["t2"]["status"]["version"] == "other")
    assert machinery(fleet.members()["t2"])["compositionUpdatePolicy"] == "Automatic"
    fleet.wait_until("v1", "Released", total=2)
