"""Stages, soaks, approvals and suspension, and what they cost, under Crossplane's core."""

import itertools
import re
import shlex
import time

import pytest
from harness import provider
from harness.features import Feature
from harness.manifests import OUR_PREFIX, by_key, condition
from harness.processes import run
from harness.provider import deployment, image_of, widget

IMAGE = "${xr.spec.image}"
SOAK_SECONDS = 4
SOAK_THEN_APPROVAL = [{"count": 1, "soak": f"{SOAK_SECONDS}s"}, {"percent": 50, "approval": True}]
RELEASED = ("Released", "nothing waits")


def web(stages, template=None):
    group = {
        "name": "web",
        "replicas": "${xr.spec.replicas}",
        "template": template or widget(image=IMAGE),
        "pacing": {"maxConcurrent": 2, "stages": stages},
        "errorBudget": {"allowedCount": 0},
    }
    return {"groups": [group]}


def members(*indexes):
    return {f"web-{index}" for index in indexes}


def running(scenario, image):
    return {key for key, each in scenario.resources().items() if image_of(each) == image}


def reason(scenario):
    return condition(scenario.live(), "Sequenced").get("reason")


def suspend(scenario, value):
    scenario.api.patch(scenario.xr, {"metadata": {"annotations": {f"{OUR_PREFIX}suspend": value}}})
    scenario.settle()


@pytest.fixture
def kubectl(needs, api, tmp_path):
    needs("kubectl")
    env = {"KUBECONFIG": str(api.kubeconfig), "HOME": str(tmp_path)}
    return lambda *arguments: run("kubectl", *arguments, env=env)


def approve(scenario, kubectl):
    """Runs the command in the condition's message."""
    commands = []

    def has_command():
        commands[:] = re.findall(r"kubectl (annotate .*? --overwrite)", scenario.sequenced()[1])
        return commands

    # A reconcile from a cache that lags may report an earlier state for a moment.
    scenario.wait("the command that approves", has_command)
    (arguments,) = commands
    kubectl(*shlex.split(arguments))


def provide_until(scenario, what, holds):
    """Reports on each new generation, and never pokes the XR, as in a real cluster."""

    def has_report(each):
        status = each.get("status", {})
        seen = status.get("observedGeneration", condition(each, "Ready").get("observedGeneration"))
        return seen == each["metadata"]["generation"]

    def provide():
        for each in scenario.resources().values():
            if not has_report(each):
                provider.make_ready(scenario.api, each, image=image_of(each))
        return holds()

    scenario.wait(what, provide)


def provide_until_released(scenario, image, count):
    def is_released():
        is_sent = len(running(scenario, image)) == count
        return is_sent and reason(scenario) == "Released" and scenario.is_ready()

    provide_until(scenario, f"{image} to be released", is_released)


def roll_out_in_stages(scenario, kubectl, image, count):
    """Returns the seconds between the canary's report and the next update."""
    scenario.edit(image=image)
    scenario.wait("the canary", lambda: running(scenario, image))
    assert running(scenario, image) == members(1)

    canary, reported = scenario.resources()["web-1"], time.time()
    provider.make_ready(scenario.api, canary, image=image)
    scenario.wait("the soak to end", lambda: len(running(scenario, image)) > 1)
    soaked = time.time() - reported

    provide_until(scenario, "the gate", lambda: reason(scenario) == "AwaitingApproval")
    assert running(scenario, image) == members(*range(1, count // 2 + 1))
    approve(scenario, kubectl)
    provide_until_released(scenario, image, count)
    return soaked


@pytest.mark.claimed_if_legacy
def test_a_soak_ends_by_itself_and_never_early(kubectl, scenario):
    # So that only the soak's own TTL can bring the next reconcile in time.
    patient = {"cacheTTL": "1h", "waitingTTL": "1h"}
    scenario.start(web(SOAK_THEN_APPROVAL) | patient, replicas=6, image="v1")
    provide_until_released(scenario, "v1", 6)

    soaked = roll_out_in_stages(scenario, kubectl, "v2", 6)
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
        assert reason(scenario) == "AwaitingApproval"
        assert running(scenario, image) == members(*indexes)

    scenario.change(image="v2")
    assert_awaits_approval("v2", 1)
    approve(scenario, kubectl)
    scenario.settle()
    assert_awaits_approval("v2", 1, 2)

    scenario.change(image="v3")
    assert_awaits_approval("v3", 1)


@pytest.mark.claimed_if_legacy
def test_a_suspended_rollout_creates_but_starts_no_update(scenario):
    scenario.start(web([]), replicas=4, image="v1")
    scenario.finish()
    scenario.change(image="v2")
    suspend(scenario, "true")
    scenario.make_ready("web-1", "web-2")
    assert reason(scenario) == "Suspended"
    assert running(scenario, "v1") == members(3, 4)

    scenario.change(replicas=5)
    scenario.make_ready("web-5")
    assert running(scenario, "v2") == members(1, 2, 5)

    suspend(scenario, None)
    assert running(scenario, "v1") == set()
    scenario.make_ready("web-3", "web-4")
    assert scenario.sequenced() == RELEASED


def test_a_rollback_skips_the_stages_and_keeps_to_the_cap(kubectl, scenario):
    stages = [{"count": 1, "approval": True}, {"count": 3, "soak": "1h"}]
    scenario.start(web(stages), replicas=4, image="v1")
    scenario.finish()
    scenario.change(image="v2")
    scenario.make_ready("web-1")
    approve(scenario, kubectl)
    scenario.settle()
    scenario.make_ready("web-2", "web-3")
    assert "is soaking until" in scenario.sequenced()[1]
    assert running(scenario, "v2") == members(1, 2, 3)

    scenario.change(image="v1")
    assert running(scenario, "v2") == members(3)
    scenario.make_ready("web-1", "web-2")
    assert running(scenario, "v2") == set()
    scenario.make_ready("web-3")
    assert scenario.sequenced() == RELEASED


@pytest.mark.parametrize(
    "template",
    [
        widget(image=IMAGE),
        pytest.param(
            deployment(IMAGE), marks=pytest.mark.crossplane_has(Feature.NAMESPACED_RESOURCES)
        ),
    ],
    ids=lambda t: t["kind"],
)
def test_the_record_costs_two_writes_at_most_and_none_at_rest(kubectl, scenario, template):
    changes = scenario.watch(template)

    def writes():
        """To each member so far. The test's own are those that change the status."""
        scenario.settle()
        live = scenario.resources()
        scenario.wait("the watch", lambda: by_key(each for _, each in list(changes)) == live)
        counts = dict.fromkeys(live, 0)
        for key in live:
            statuses = [each.get("status") for _, each in changes if key in by_key([each])]
            counts[key] = 1 + sum(old == new for old, new in itertools.pairwise(statuses))
        return counts

    scenario.start(web(SOAK_THEN_APPROVAL, template), replicas=6, image="v1")
    provide_until_released(scenario, "v1", 6)
    created = writes()
    roll_out_in_stages(scenario, kubectl, "v2", 6)
    updated = writes()

    spent = {key: updated[key] - created[key] for key in sorted(updated)}
    print(f"writes to create: {created}; to update: {spent}")
    # One write brings the revision.
    assert {*created.values(), *spent.values()} <= {1, 2, 3}
    assert {each["metadata"]["generation"] for each in scenario.resources().values()} == {2}

    # The record counts in seconds, so a time that is rewritten would show only after one.
    later = time.time() + 1
    scenario.wait("the next second", lambda: time.time() > later)
    assert writes() == updated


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
        assert roll_out_in_stages(scenario, kubectl, "v2", 6) >= SOAK_SECONDS
        print(f"throttled by the first rollout: {is_throttled()}")

        scenario.wait("the breaker to open", lambda: is_throttled() or make_noise())
        assert roll_out_in_stages(scenario, kubectl, "v3", 6) >= SOAK_SECONDS
        assert is_throttled()
    assert scenario.deleted() == []


@pytest.mark.crossplane_has(Feature.NAMESPACED_RESOURCES)
def test_a_soak_starts_anew_when_a_stateful_set_recovers(scenario):
    def report(key, ready):
        live = scenario.resources()[key]
        status = {"observedGeneration": live["metadata"]["generation"], "replicas": 3}
        status |= {"readyReplicas": ready, "currentReplicas": 3, "updatedReplicas": 3}
        scenario.api.set_status(live, status | {"currentRevision": "a", "updateRevision": "a"})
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
    scenario.wait("the soak to end", lambda: running(scenario, "v2") == members(1, 2))
    assert time.monotonic() - recovered >= soak
