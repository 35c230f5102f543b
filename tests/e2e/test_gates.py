"""Only its own token or its own soak opens a gate."""

import time

import pytest
from harness import provider
from harness.features import Feature
from harness.pacing import GATE, IMAGE, members, overrule, start_change, stop_at_the_gate, web
from harness.provider import deployment

pytestmark = pytest.mark.usefixtures("kubectl")


def test_a_small_change_after_a_large_one_takes_the_stages(scenario):
    image = "${index <= 3 ? xr.spec.items[0] : xr.spec.image}"
    template = scenario.config_kind | {"data": {"image": image}}
    step_input = web(GATE, template, {"maxConcurrent": 200})

    # Reconciles of so many members are slow, so this causes as few as it can.
    def wait_until(reason, image, count):
        def holds():
            live = scenario.all(scenario.config_kind)
            images = [each["data"].get("image") for each in live]
            return images.count(image) == count and scenario.reason() == reason

        scenario.wait(f"{reason} with {count} on {image}", lambda: holds() or time.sleep(1))

    scenario.start(step_input, replicas=163, image="v1", items=["v1"])
    wait_until("Released", "v1", 163)
    scenario.edit(image="many")
    overrule(scenario)
    wait_until("Released", "many", 160)
    scenario.edit(replicas=159)
    wait_until("Released", "many", 156)

    scenario.change(items=["few"])
    assert (scenario.reason(), scenario.running("few")) == ("AwaitingApproval", members(1))


def test_the_token_of_a_deleted_stage_does_not_approve_the_next(scenario):
    second = {"count": 2, "approval": True}
    stop_at_the_gate(scenario, web([*GATE, second]), replicas=4)
    overrule(scenario)
    scenario.settle()
    scenario.make_ready("web-2")

    scenario.recompose(scenario.step(web([second])))
    scenario.settle()
    assert (scenario.reason(), scenario.running("v2")) == ("AwaitingApproval", members(1, 2))

    overrule(scenario)
    scenario.finish()
    assert scenario.running("v2") == members(1, 2, 3, 4)


def test_a_soak_starts_again_after_the_canary_was_unsynced(scenario):
    soak = 6
    start_change(scenario, web([{"count": 1, "soak": f"{soak}s"}]), replicas=3)
    canary = scenario.widgets()["web-1"]
    provider.make_ready(scenario.api, canary)
    scenario.wait("the soak", lambda: scenario.reason() == "Soaking")
    # `Ready` has no transition, so only a record of the failure can restart the clock.
    provider.make_unsynced(scenario.api, canary)
    scenario.outlast(soak)
    assert (scenario.reason(), scenario.running("v2")) == ("Paused", members(1))

    recovered = time.monotonic()
    provider.make_ready(scenario.api, canary)
    scenario.wait("the soak to end", lambda: len(scenario.running("v2")) > 1)
    assert time.monotonic() - recovered >= soak


@pytest.mark.crossplane_has(Feature.NAMESPACED_RESOURCES)
def test_a_member_that_scales_up_waits_for_its_location(scenario):
    labels = {"zone": "${index <= 2 ? 'a' : 'b'}"}
    template = deployment(IMAGE) | {"kind": "StatefulSet", "metadata": {"labels": labels}}
    del template["spec"]["replicas"]
    pacing = {"maxConcurrent": 3, "oneLocationAtATime": "object.metadata.labels.zone"}
    start_change(scenario, web([], template, pacing), replicas=4)
    scenario.make_ready("web-1")

    scaled = scenario.api.patch(scenario.resources()["web-3"], {"spec": {"replicas": 2}})
    provider.report_pods(scenario.api, scaled, ready=1)
    scenario.settle()
    assert scenario.running("v2") == members(1, 2)

    scenario.make_ready("web-2")
    assert scenario.running("v2") == members(1, 2, 3, 4)


def test_restored_members_that_are_starting_wait_for_the_approval(scenario):
    stop_at_the_gate(scenario, web(GATE), replicas=4)
    with scenario.paused():
        scenario.restore()
        for each in scenario.widgets().values():
            provider.make_unavailable(scenario.api, each)
    scenario.settle()
    assert scenario.running("v2") == members(1)

    scenario.make_ready(*members(1, 2, 3, 4))
    assert (scenario.reason(), scenario.ever_ran("v2")) == ("AwaitingApproval", ["web-1"])
    overrule(scenario)
    scenario.finish()
    assert scenario.running("v2") == members(1, 2, 3, 4)
