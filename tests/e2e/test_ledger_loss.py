"""Without a ledger that can be read and written, a rollout goes no further."""

import time

import pytest
from harness import provider
from harness.admission import frozen
from harness.cluster_scoped import in_each_scope
from harness.pacing import GATE, members, overrule, stop_at_the_gate, web

pytestmark = [in_each_scope, pytest.mark.usefixtures("kubectl")]


def start_at_rest(scenario):
    """Returns the ledger. There are no stages, so only the ledger can stop a change."""
    scenario.start(web([]) | {"orderRemovals": True}, replicas=4, image="v1")
    scenario.finish()
    return scenario.ledger()


def assert_holds_a_change(scenario):
    scenario.change(image="v2", replicas=3)
    assert scenario.running("v1") == members(1, 2, 3, 4)
    reason, message = scenario.sequenced()
    assert reason != "Released"
    assert "ledger" in message


def assert_finishes(scenario, ledger):
    scenario.finish()
    assert scenario.settings("image") == dict.fromkeys(members(1, 2, 3), "v2")
    assert scenario.ledger()["metadata"]["uid"] != ledger["metadata"]["uid"]


def test_a_deleted_ledger_returns_and_opens_no_gate(scenario):
    stop_at_the_gate(scenario, web(GATE), replicas=4)
    before = scenario.ledger()
    with scenario.paused():
        scenario.api.delete(before)
    scenario.settle()
    assert scenario.ledger()["metadata"]["uid"] != before["metadata"]["uid"]
    assert (scenario.reason(), scenario.ever_ran("v2")) == ("AwaitingApproval", ["web-1"])

    # The stages start again once the member on trial has passed.
    overrule(scenario)
    scenario.settle()
    scenario.make_ready("web-2")
    assert (scenario.reason(), scenario.running("v2")) == ("AwaitingApproval", members(1, 2))
    overrule(scenario)
    scenario.finish()
    assert scenario.running("v2") == members(1, 2, 3, 4)


def test_a_creation_keeps_its_slot_when_the_ledger_is_deleted(scenario):
    scenario.start(web([]), replicas=4, image="v1")
    scenario.settle()
    with scenario.paused():
        scenario.api.delete(scenario.ledger())
    scenario.settle()
    assert scenario.widgets().keys() == members(1, 2)


def test_a_terminating_ledger_holds_updates_and_removals(scenario):
    ledger = start_at_rest(scenario)
    scenario.api.patch(ledger, {"metadata": {"finalizers": ["e2e.example.org/slow"]}})
    scenario.api.delete(ledger)
    scenario.settle()
    assert_holds_a_change(scenario)

    scenario.api.patch(ledger, {"metadata": {"finalizers": None}})
    assert_finishes(scenario, ledger)


@pytest.mark.parametrize("text", ["{", '{"v":999}'], ids=["corrupt", "newer"])
def test_an_unreadable_ledger_holds_them_until_it_is_reset(scenario, text):
    ledger = start_at_rest(scenario)
    # A reconcile that is under way could write over it.
    with scenario.paused():
        scenario.api.patch(ledger, {"data": {"ledger": text}})
    scenario.settle()
    assert_holds_a_change(scenario)
    assert scenario.ledger()["data"]["ledger"] == text
    assert "kubectl delete" in scenario.sequenced()[1]

    # A reconcile that has read the old ledger must not bring it back.
    scenario.function.stall()
    scenario.edit(poke=0)
    time.sleep(1)
    scenario.api.delete(ledger)
    scenario.function.resume()
    assert_finishes(scenario, ledger)


@pytest.mark.parametrize("reason", ["Invalid", "Forbidden"])
def test_a_refused_ledger_lets_out_no_more_than_the_first_batch(scenario, reason):
    with frozen(scenario.api, start_at_rest(scenario), "data", reason):
        scenario.edit(image="v2")
        for _ in range(2):
            scenario.settle(refused=True)
            for each in scenario.widgets().values():
                provider.make_ready(scenario.api, each)
        scenario.settle(refused=True)
        assert set(scenario.ever_ran("v2")) <= members(1, 2)
        # After `Forbidden`, Crossplane reports its own error in place of our conditions.
        assert "ledger" in (scenario.sequenced()[1] if reason == "Invalid" else scenario.failure())

    scenario.finish()
    assert scenario.running("v2") == members(1, 2, 3, 4)


def test_an_approval_that_cannot_be_recorded_opens_no_gate(scenario):
    stop_at_the_gate(scenario, web(GATE), replicas=3)
    with frozen(scenario.api, scenario.ledger(), "data"):
        overrule(scenario)
        scenario.settle(refused=True)
        assert scenario.ever_ran("v2") == ["web-1"]

    scenario.finish()
    assert scenario.running("v2") == members(1, 2, 3)
