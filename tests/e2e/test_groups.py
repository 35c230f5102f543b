"""Scaling and paced rollouts, under Crossplane's core."""

import time

import pytest
from harness import provider
from harness.manifests import condition, is_true
from harness.provider import widget

MEMBERS = [f"web-{index}" for index in range(1, 11)]
PAIRS = [MEMBERS[at : at + 2] for at in range(0, 10, 2)]


def web(**options):
    template = widget(image="${xr.spec.image}")
    group = {"name": "web", "replicas": "${xr.spec.replicas}", "template": template}
    return {"groups": [group | options], "statusField": "rollout"}


def running(scenario, image):
    widgets = scenario.widgets()
    return [
        k for k in MEMBERS if k in widgets and widgets[k]["spec"]["forProvider"]["image"] == image
    ]


def most_in_flight(scenario):
    """The most members that, at any one moment, had a spec which was not reported healthy."""
    in_flight, most = set(), 0
    for _, key, each in scenario.history():
        seen = condition(each, "Ready").get("observedGeneration")
        is_settled = seen == each["metadata"]["generation"] and is_true(each, "Ready")
        (in_flight.discard if is_settled else in_flight.add)(key)
        most = max(most, len(in_flight))
    return most


def roll_out_in_pairs(scenario, image):
    for done, pair in enumerate(PAIRS):
        assert running(scenario, image) == MEMBERS[: 2 * done + 2]
        reason, message = scenario.sequenced()
        assert reason == "Waiting"
        assert message.startswith(f"web: {2 * done} of 10 updated, 2 in flight, 0 failed")
        scenario.make_ready(*pair)
    assert scenario.sequenced() == ("Released", "nothing waits")
    assert scenario.is_ready()


def test_scaling_down_removes_the_highest_members(scenario):
    scenario.start(web(), replicas=11, image="v1")
    scenario.finish()
    before = scenario.uids()
    assert len(before) == 11

    scenario.change(replicas=2)
    assert scenario.uids() == {key: before[key] for key in ["web-1", "web-2"]}
    assert set(scenario.deleted()) == {f"web-{index}" for index in range(3, 12)}
    status = scenario.live()["status"]["rollout"]["groups"]["web"]
    assert status == {"replicas": 2, "allocated": 2, "ready": 2}


def test_a_missing_count_deletes_nothing(scenario):
    scenario.start(web(), replicas=3, image="v1")
    scenario.finish()

    scenario.edit(replicas=None)
    scenario.reconcile()
    assert "groups[0].replicas" in scenario.failure()
    assert len(scenario.uids()) == 3
    assert scenario.deleted() == []


@pytest.mark.claimed_if_legacy
def test_ten_members_update_two_at_a_time(scenario):
    scenario.start(web(pacing={"maxConcurrent": 2}), replicas=10, image="v1")
    scenario.settle()
    roll_out_in_pairs(scenario, "v1")

    scenario.change(image="v2")
    roll_out_in_pairs(scenario, "v2")
    assert most_in_flight(scenario) == 2
    assert {each["metadata"]["generation"] for each in scenario.widgets().values()} == {2}
    assert scenario.deleted() == []


@pytest.mark.claimed_if_legacy
def test_a_bad_revision_pauses_and_a_good_one_finishes(scenario):
    paced = web(pacing={"maxConcurrent": 2}, errorBudget={"allowedCount": 1})
    scenario.start(paced, replicas=10, image="v1")
    scenario.finish()

    scenario.change(image="bad")
    provider.make_failed(scenario.api, scenario.widgets()["web-1"])
    scenario.settle()
    assert running(scenario, "bad") == MEMBERS[:3], "a failure within the budget frees its slot"

    provider.make_failed(scenario.api, scenario.widgets()["web-2"])
    scenario.settle()
    scenario.make_ready("web-3")
    reason, message = scenario.sequenced()
    assert reason == "Paused"
    assert message.startswith("web: 1 of 10 updated, 0 in flight, 2 failed")
    assert running(scenario, "v1") == MEMBERS[3:]

    scenario.change(image="good")
    roll_out_in_pairs(scenario, "good")
    assert scenario.deleted() == []


@pytest.mark.parametrize("remedy", ["recovery", "larger-budget", "revert"])
def test_a_paused_rollout_resumes(scenario, remedy):
    def paced(allowed):
        return web(pacing={"maxConcurrent": 1}, errorBudget={"allowedCount": allowed})

    scenario.start(paced(0), replicas=3, image="v1")
    scenario.finish()
    scenario.change(image="v2")
    provider.make_failed(scenario.api, scenario.widgets()["web-1"])
    scenario.settle()
    assert scenario.sequenced()[0] == "Paused"

    if remedy == "recovery":
        scenario.make_ready("web-1")
    elif remedy == "larger-budget":
        scenario.recompose(scenario.step(paced(1)))
        scenario.settle()
    else:
        scenario.change(image="v1")
    assert scenario.sequenced()[0] == "Waiting"
    assert running(scenario, "v2") == ([] if remedy == "revert" else MEMBERS[:2])


def test_killing_the_function_mid_rollout_loses_nothing(scenario):
    scenario.start(web(pacing={"maxConcurrent": 2}), replicas=6, image="v1")
    scenario.finish()
    before = scenario.uids()
    scenario.change(image="v2")
    scenario.make_ready("web-1", "web-2")

    scenario.function.kill()
    for key in ["web-3", "web-4"]:
        provider.make_ready(scenario.api, scenario.widgets()[key])
    # Crossplane's call blocks meanwhile, and leaves no trace to wait for.
    time.sleep(2)
    assert running(scenario, "v2") == MEMBERS[:4]
    assert scenario.uids() == before

    scenario.function.start()
    scenario.finish()
    assert running(scenario, "v2") == MEMBERS[:6]
    assert scenario.uids() == before
    assert most_in_flight(scenario) == 2
    assert {each["metadata"]["generation"] for each in scenario.widgets().values()} == {2}
