"""XRs that the last release without a ledger left behind carry on, and skip no gate."""

import pytest
from harness import provider
from harness.features import Feature
from harness.freeze import freeze
from harness.needs import PRE_LEDGER_RELEASE
from harness.pacing import GATE, IMAGE, members, overrule, web
from harness.provider import deployment, widget
from harness.upgrade import from_release, needs_release, snapshot

pytestmark = [
    needs_release(PRE_LEDGER_RELEASE),
    pytest.mark.crossplane_has(Feature.NAMESPACED_RESOURCES),
    pytest.mark.usefixtures("kubectl"),
]

SOAK = [{"count": 1, "soak": "1h"}]
TWO_APPROVALS = [*GATE, {"count": 2, "approval": True}]
EVERY_MEMBER = members(1, 2, 3, 4) | {"api-1", "api-2"}


def shop(stages):
    """The gates of `web` hold `api` too."""
    (gated,) = web(stages, pacing={"maxConcurrent": 1}, errorBudget={"allowedCount": 0})["groups"]
    api = {"name": "api", "replicas": 2, "template": deployment(IMAGE), "pacing": {}}
    return {
        "resources": [{"name": "db", "resource": widget(image="db")}],
        "groups": [gated, api],
        "rules": [
            {"sequence": ["db", "group/web"]},
            {"sequence": ["group/web", "group/api"], "createOnly": True},
        ],
        "enableDeletionSequencing": True,
        "orderRemovals": True,
        "statusField": "rollout",
    }


def running(scenario, image):
    live = scenario.resources()
    return {key for key in EVERY_MEMBER & live.keys() if provider.image_of(live[key]) == image}


def leave_at_rest(_):
    pass


def leave_at_the_first_gate(scenario):
    scenario.change(image="v2")
    scenario.make_ready("web-1")


def leave_at_the_second_gate(scenario):
    leave_at_the_first_gate(scenario)
    # Its token stays on the XR.
    overrule(scenario)
    scenario.settle()
    scenario.make_ready("web-2")


def leave_paused(scenario):
    scenario.change(image="v2")
    provider.make_unsynced(scenario.api, scenario.widgets()["web-1"])
    scenario.settle()


def leave_in_mid_removal(scenario):
    for each in scenario.widgets().values():
        scenario.api.patch(each, {"metadata": {"finalizers": ["e2e.example.org/slow"]}})
    scenario.change(replicas=1)


# The stages, how to get there, the members on v2, and the reason of `Sequenced` after the upgrade.
STATES = {
    "at-rest": (GATE, leave_at_rest, set(), "Released"),
    "soaking": (SOAK, leave_at_the_first_gate, members(1), "Soaking"),
    "awaiting-approval": (
        TWO_APPROVALS,
        leave_at_the_second_gate,
        members(1, 2),
        "AwaitingApproval",
    ),
    "paused": (GATE, leave_paused, members(1), "Paused"),
    "mid-removal": (GATE, leave_in_mid_removal, set(), "Waiting"),
}


@pytest.fixture
def upgraded(crossplane, request):
    """An XR that was upgraded in that state, which changed nothing but to give it a ledger."""
    state = request.param
    stages, leave, updated, reason = STATES[state]
    name = f"{state}-{'back' if 'revert' in request.node.name else 'on'}"
    with from_release(crossplane, PRE_LEDGER_RELEASE, name) as upgrade:
        scenario = upgrade.scenario
        scenario.start(shop(stages), replicas=4, image="v1")
        scenario.finish()
        leave(scenario)
        assert running(scenario, "v2") == updated
        before, was_ready = snapshot(scenario), scenario.is_ready()
        assert "web-1-db-usage" in before
        freeze(scenario, PRE_LEDGER_RELEASE, shop(stages), state)

        upgrade.switch_and_settle()
        scenario.outlast(1)
        assert snapshot(scenario) == before
        assert (scenario.reason(), scenario.is_ready()) == (reason, was_ready)
        assert scenario.ledger()
        yield scenario


def in_states(*states):
    return pytest.mark.parametrize("upgraded", states, indirect=True)


def assert_finishes(scenario, image):
    scenario.finish()
    assert running(scenario, image) == EVERY_MEMBER
    assert scenario.deleted() == []


def approve_until_finished(scenario):
    """An upgrade may ask again for an approval."""

    def is_finished():
        if scenario.reason() == "AwaitingApproval":
            overrule(scenario)
        scenario.make_ready(*EVERY_MEMBER)
        return scenario.reason() == "Released"

    scenario.wait("the rollout to finish", is_finished)
    assert_finishes(scenario, "v2")


@in_states("at-rest", "paused")
def test_the_canary_waits_at_its_gate(upgraded):
    upgraded.change(image="v2")
    upgraded.make_ready("web-1")
    assert (upgraded.reason(), running(upgraded, "v2")) == ("AwaitingApproval", members(1))
    approve_until_finished(upgraded)


@in_states("awaiting-approval")
def test_the_printed_tokens_finish_the_rollout(upgraded):
    approve_until_finished(upgraded)


@in_states("soaking")
def test_a_shorter_soak_finishes_the_rollout(upgraded):
    upgraded.recompose(upgraded.step(shop([{"count": 1, "soak": "1s"}])))
    assert_finishes(upgraded, "v2")


@in_states("soaking", "awaiting-approval", "paused")
def test_a_revert_is_still_a_rollback(upgraded):
    upgraded.change(image="v1")
    assert_finishes(upgraded, "v1")


@in_states("mid-removal")
def test_the_others_leave_one_at_a_time(upgraded):
    for key in ["web-4", "web-3", "web-2"]:
        live = upgraded.widgets()
        assert [it for it in live if "deletionTimestamp" in live[it]["metadata"]] == [key]
        upgraded.api.patch(live[key], {"metadata": {"finalizers": None}})
        upgraded.settle()
    upgraded.wait("the end", lambda: upgraded.reason() == "Released")
    assert upgraded.widgets().keys() == {"db", "web-1"}
