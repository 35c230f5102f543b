"""The EnvironmentConfig in which a Fleet remembers its rollout."""

import json

import pytest
from harness.features import Feature
from harness.fleet import MARK
from harness.manifests import LEDGER, OUR_PREFIX
from harness.pacing import GATE

pytestmark = pytest.mark.crossplane_has(Feature.OPERATIONS)


def stop_at_the_gate(fleet):
    fleet.enrol(pacing={"maxConcurrent": 2, "stages": GATE})
    fleet.publish("v2")
    fleet.wait_until("v2", "AwaitingApproval")


def labels(fleet):
    return fleet.api.get(fleet.ledger)["metadata"]["labels"]


def test_the_ledger_shows_the_state_and_gathers_no_managers(fleet):
    changes = fleet.api.watch(fleet.ledger, lambda it: it["metadata"]["name"].endswith(fleet.name))
    stop_at_the_gate(fleet)
    assert LEDGER in labels(fleet)
    assert labels(fleet)[f"{OUR_PREFIX}state"] == "AwaitingApproval"
    assert fleet.output()["stage"] == 1
    assert f"approve={fleet.output()['token']} " in fleet.output()["message"]

    fleet.overrule("v2")
    fleet.wait_until("v2", "Released", updated=3)
    assert labels(fleet)[f"{OUR_PREFIX}state"] == "Released"
    for each in fleet.members().values():
        mark = json.loads(each["metadata"]["annotations"][MARK])
        assert mark == {"v": 1, "revision": fleet.revisions["v2"]}

    # Each Operation is another manager. A few may share a label until its value changes.
    managers = [len(each["metadata"]["managedFields"]) for _, each in changes]
    assert len(managers) > 6
    assert managers[-1] <= 4, managers
    assert max(managers) <= 6, managers


def test_a_deleted_ledger_returns_and_opens_no_gate(fleet):
    stop_at_the_gate(fleet)
    fleet.api.delete(fleet.ledger)
    fleet.wait("a new ledger", lambda: fleet.api.get(fleet.ledger))
    fleet.let_run()
    fleet.wait_until("v2", "AwaitingApproval")
    assert fleet.on("v2") == ["t1"]

    fleet.overrule("v2")
    fleet.wait("the next XR", lambda: "t2" in fleet.on("v2"))


def test_a_corrupt_ledger_moves_no_xr_until_it_is_reset(fleet):
    fleet.enrol()
    fleet.api.patch(fleet.ledger, {"data": {"ledger": "{"}})
    fleet.publish("v2")
    fleet.let_run(5)
    assert fleet.on("v2") == []
    assert "kubectl delete" in fleet.output()["message"]

    fleet.api.delete(fleet.ledger)
    fleet.wait_until("v2", "Released", updated=3)
