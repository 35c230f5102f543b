"""Stages, soaks, approvals and suspension, under Crossplane's core."""

import time

import pytest
from harness import provider
from harness.features import Feature
from harness.manifests import OUR_PREFIX, condition
from harness.pacing import (
    IMAGE,
    RELEASED,
    members,
    overrule,
    provide_until,
    provide_until_released,
    web,
)
from harness.provider import deployment

SOAK_SECONDS = 4
SOAK_THEN_APPROVAL = [{"count": 1, "soak": f"{SOAK_SECONDS}s"}, {"percent": 50, "approval": True}]


def suspend(scenario, value):
    scenario.api.annotate(scenario.xr, f"{OUR_PREFIX}suspend", value)
    scenario.settle()


def roll_out_in_stages(scenario, image, count):
    """Returns the seconds between the canary's report and the next update."""
    scenario.edit(image=image)
    scenario.wait("the canary", lambda: scenario.running(image))
    assert scenario.running(image) == members(1)

    canary, reported = scenario.resources()["web-1"], time.time()
    provider.make_ready(scenario.api, canary, image=image)
    scenario.wait("the soak to end", lambda: len(scenario.running(image)) > 1)
    soaked = time.time() - reported

    provide_until(scenario, "the gate", lambda: scenario.reason() == "AwaitingApproval")
    assert scenario.running(image) == members(*range(1, count // 2 + 1))
    overrule(scenario)
    provide_until_released(scenario, image, count)
    return soaked


@pytest.mark.claimed_if_legacy
def test_a_soak_ends_by_itself_and_never_early(kubectl, scenario):
    # So that only the soak's own TTL can bring the next reconcile in time.
    patient = {"cacheTTL": "1h", "waitingTTL": "1h"}
    scenario.start(web(SOAK_THEN_APPROVAL) | patient, replicas=6, image="v1")
    provide_until_released(scenario, "v1", 6)

    soaked = roll_out_in_stages(scenario, "v2", 6)
    print(f"a soak of {SOAK_SECONDS} s took {soaked:.2f} s")
    assert soaked >= SOAK_SECONDS
    assert scenario.deleted() == []


@pytest.mark.claimed_if_legacy
def test_an_approval_opens_one_stage_of_one_change(kubectl, scenario):
    stages = [{"count": 1, "approval": True}, {"count": 2, "approval": True}]
    scenario.start(web(stages), replicas=3, image="v1")
    scenario.finish()

    def assert_awaits_approval(image, *indexes):
        scenario.make_ready(f"web-{indexes[-1]}")
        assert scenario.reason() == "AwaitingApproval"
        assert scenario.running(image) == members(*indexes)

    scenario.change(image="v2")
    assert_awaits_approval("v2", 1)
    overrule(scenario)
    scenario.settle()
    assert_awaits_approval("v2", 1, 2)

    scenario.change(image="v3")
    assert_awaits_approval("v3", 1)


@pytest.mark.claimed_if_legacy
def test_a_suspension_stops_a_change_but_no_creation_outside_one(scenario):
    scenario.start(web([]), replicas=3, image="v1")
    scenario.finish()
    suspend(scenario, "true")
    scenario.change(replicas=4)
    scenario.make_ready("web-4")
    suspend(scenario, None)

    scenario.change(image="v2")
    suspend(scenario, "true")
    scenario.make_ready("web-1", "web-2")
    assert scenario.reason() == "Suspended"
    assert scenario.running("v1") == members(3, 4)

    scenario.change(replicas=5)
    assert scenario.resources().keys() == members(1, 2, 3, 4)

    suspend(scenario, None)
    assert len(scenario.running("v2")) == 4
    scenario.finish()
    assert scenario.running("v2") == members(1, 2, 3, 4, 5)
    assert scenario.sequenced() == RELEASED


def test_a_rollback_skips_the_stages_and_keeps_to_the_cap(kubectl, scenario):
    stages = [{"count": 1, "approval": True}, {"count": 3, "soak": "1h"}]
    scenario.start(web(stages), replicas=4, image="v1")
    scenario.finish()
    scenario.change(image="v2")
    scenario.make_ready("web-1")
    overrule(scenario)
    scenario.settle()
    scenario.make_ready("web-2", "web-3")
    assert scenario.reason() == "Soaking"
    assert scenario.running("v2") == members(1, 2, 3)

    scenario.change(image="v1")
    assert scenario.running("v2") == members(3)
    scenario.make_ready("web-1", "web-2")
    assert scenario.running("v2") == set()
    scenario.make_ready("web-3")
    assert scenario.sequenced() == RELEASED


@pytest.mark.crossplane_has(Feature.CIRCUIT_BREAKER)
def test_a_rollout_finishes_under_the_default_circuit_breaker(kubectl, crossplane, scenario):
    def is_throttled():
        return condition(scenario.live(), "Responsive").get("status") == "False"

    def make_noise():
        scenario.api.set_status(scenario.widgets()["web-6"], {"noise": time.time()})

    # An open breaker drops events, even those of the XR, so the TTLs set the pace.
    brisk = {"cacheTTL": "2s", "waitingTTL": "1s"}
    with crossplane.default_circuit_breaker():
        scenario.start(web(SOAK_THEN_APPROVAL) | brisk, replicas=6, image="v1")
        provide_until_released(scenario, "v1", 6)
        assert roll_out_in_stages(scenario, "v2", 6) >= SOAK_SECONDS
        print(f"throttled by the first rollout: {is_throttled()}")

        scenario.wait("the breaker to open", lambda: is_throttled() or make_noise())
        assert roll_out_in_stages(scenario, "v3", 6) >= SOAK_SECONDS
        assert is_throttled()
    assert scenario.deleted() == []


@pytest.mark.crossplane_has(Feature.NAMESPACED_RESOURCES)
def test_a_soak_starts_anew_when_a_stateful_set_recovers(scenario):
    def report(key, ready):
        provider.report_pods(scenario.api, scenario.resources()[key], ready)
        scenario.settle()

    soak = 10
    template = deployment(IMAGE) | {"kind": "StatefulSet"}
    scenario.start(web([{"count": 1, "soak": f"{soak}s"}], template), image="v1", replicas=2)
    scenario.settle()
    for key in members(1, 2):
        report(key, ready=3)
    scenario.change(image="v2")
    report("web-1", ready=3)
    report("web-1", ready=0)
    time.sleep(soak + 1)
    recovered = time.monotonic()
    report("web-1", ready=3)
    scenario.wait("the soak to end", lambda: scenario.running("v2") == members(1, 2))
    assert time.monotonic() - recovered >= soak
